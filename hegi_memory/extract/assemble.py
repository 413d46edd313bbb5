"""Sorts an engine's claims into the fields of the minutes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from hegi_memory.extract import tasks
from hegi_memory.language.secrets import redact
from hegi_memory.model.claims import Claim, Reading, Talk
from hegi_memory.model.minutes import ActionItem, Citation, MemoryEvaluation, Minutes, Point
from hegi_memory.model.phrases import Phrase
from hegi_memory.model.sources import Message
from hegi_memory.util.text import comparable, one_line

_FIELDS = {
    "agenda": "agenda",
    "discussion": "discussion_flow",
    "activity": "agent_activity_log",
    "decision": "agreements",
    "agreement": "agreements",
    "reversal": "temporal_conflicts",
    "disagreement": "disagreements",
    "question": "unresolved_questions",
    "concept": "new_concepts",
    "evidence": "evidence_and_sources",
    "direction": "research_direction",
}
_UNTITLED = Phrase("Meeting of {day}", "{day} 회의")
_NO_MODEL = Phrase(
    "No model was used: rules picked these sentences, and may have missed some.",
    "모델을 사용하지 않았습니다. 규칙으로 고른 문장이라 빠진 내용이 있을 수 있습니다.",
)
_DROPPED = Phrase(
    "Dropped {count} of the model's {total} claims, which the messages did not bear out: {why}.",
    "모델의 주장 {total}건 중 {count}건은 메시지로 확인되지 않아 뺐습니다: {why}.",
)
_FAULTS = {
    "form": Phrase("malformed", "형식 오류"),
    "source": Phrase("no such message", "없는 메시지"),
    "quote": Phrase("quote not found", "인용 불일치"),
    "speaker": Phrase("wrong speaker", "발언자 불일치"),
    "number": Phrase("number or date not given", "근거 없는 숫자나 날짜"),
}


def decisions(talk: Talk, reading: Reading) -> list[Claim]:
    """What may become memory. An incident has none."""
    if reading.meeting_type == "operational_incident":
        return []
    found = [_redacted(claim) for claim in reading.claims if claim.kind == "decision"]
    return list({comparable(claim.text): claim for claim in found}.values())


def minutes(
    talk: Talk, reading: Reading, meeting_id: str, earlier: Sequence[ActionItem] = ()
) -> Minutes:
    """`earlier` are the action items of the meeting's last revision."""
    claims = [_redacted(claim) for claim in reading.claims]
    points: dict[str, dict[tuple[str, str], Point]] = defaultdict(dict)
    for claim in claims:
        said = talk.by_id[claim.cites[0].id]
        if name := _field(talk, claim, said):
            point = Point(claim.text, claim.ids, claim.cites[0].quote, said.speaker)
            points[name].setdefault((said.speaker, comparable(claim.text)), point)
    fields: dict[str, Any] = {name: tuple(found.values()) for name, found in points.items()}
    changed, left = tasks.settle(talk, claims, meeting_id, earlier)
    background = [claim for claim in claims if claim.kind == "background"][:3]
    cited = {number for claim in claims for number in claim.ids}
    first, last = talk.messages[0], talk.messages[-1]
    agenda = [point.text for point in fields.get("agenda", ())]
    title = reading.title or next(iter(agenda), _UNTITLED(talk.language, day=talk.day(first)))
    title = one_line(redact(title), 100)
    decided = "\n".join(claim.text for claim in decisions(talk, reading))
    if decided:
        fields["memory_evaluation"] = MemoryEvaluation("needs_professor_review", title, decided)
    total = len(claims) + sum(reading.dropped.values())
    return Minutes(
        meeting_id=meeting_id,
        title=title,
        meeting_type=reading.meeting_type,
        started_at=_time(talk, first),
        ended_at=_time(talk, last),
        participants=talk.speakers,
        message_count=len(talk.messages),
        background=" ".join(claim.text for claim in background),
        background_message_ids=tuple(sorted({n for claim in background for n in claim.ids})),
        action_items=tuple(changed),
        open_action_items=tuple(left),
        confidence=round(len(claims) / total, 2) if reading.model and total else None,
        dropped_claims=reading.dropped,
        warnings=_warnings(talk, reading, total),
        model=reading.model,
        cited_messages=tuple(_citation(talk, m) for m in talk.messages if m.id in cited),
        **fields,
    )


def _field(talk: Talk, claim: Claim, said: Message) -> str | None:
    """Whose position it is follows from who spoke, whatever an engine thinks."""
    if claim.kind != "position":
        return _FIELDS.get(claim.kind)
    if said.role == "agent":
        return "agent_positions"
    return "professor_positions" if talk.is_professor(said) else "discussion_flow"


def _redacted(claim: Claim) -> Claim:
    cites = tuple(replace(cite, quote=redact(cite.quote)) for cite in claim.cites)
    return replace(claim, text=redact(claim.text), cites=cites)


def _warnings(talk: Talk, reading: Reading, total: int) -> tuple[str, ...]:
    language, dropped = talk.language, reading.dropped
    if not reading.model:
        return (_NO_MODEL(language),)
    why = ", ".join(f"{_FAULTS[fault](language)} {count}" for fault, count in dropped.items())
    return (_DROPPED(language, count=sum(dropped.values()), total=total, why=why),) if why else ()


def _citation(talk: Talk, message: Message) -> Citation:
    # Only a supergroup's messages have an address.
    has_link = message.chat_id.startswith("-100") and message.platform_id.isdigit()
    link = f"https://t.me/c/{message.chat_id[4:]}/{message.platform_id}" if has_link else ""
    at = _time(talk, message)
    return Citation(message.id, message.source, message.source_id, message.speaker, at, link)


def _time(talk: Talk, message: Message) -> str:
    return talk.local_time(message.at).isoformat(timespec="seconds")
