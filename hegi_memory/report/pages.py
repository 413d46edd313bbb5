"""Lays a report out as messages."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection

from hegi_memory.model.approvals import Action, Shown
from hegi_memory.model.phrases import Language, Phrase
from hegi_memory.model.proposals import Finding, Proposal, Report
from hegi_memory.records import cards, findings, notices
from hegi_memory.records.filing import safe
from hegi_memory.records.notices import Page
from hegi_memory.report.minutes import sections
from hegi_memory.runtime import Runtime
from hegi_memory.util.text import split, utf16_length

_HEADING = Phrase("Proposed for memory", "기억 제안")
_NOTHING = Phrase(
    "Nothing new to keep from this. To keep something anyway, reply:\nremember: your wording",
    "새로 기억할 내용이 없습니다. 그래도 남기시려면 답장하세요:\n기억해: 남길 문장",
)
_OFF = Phrase(
    "Memory is turned off, so nothing is proposed.", "기억 기능이 꺼져 있어 제안하지 않습니다."
)
_REPEATS = Phrase(
    "Left out: {count} that repeat what is kept, as you were told before.",
    "이미 기억하고 있다고 알려 드린 {count}건은 뺐습니다.",
)
_UNTIL = Phrase("Nothing changes until you reply:", "답장하시기 전에는 아무것도 바꾸지 않습니다:")
_ALL, _IT, _THESE = Phrase("all", "모두 "), Phrase("it", ""), Phrase("these", "")
_EVERYTHING = Phrase("do all of the following", "아래를 모두 실행")
_ONLY = Phrase("only these", "고른 것만")
_WORDING = Phrase(": your wording — keep your wording instead", ": 고친 문장 — 그 문장으로 저장")
_DRAFT = Phrase("only prepare {it}", "초안까지만")
_NEVER = Phrase("never propose it again", "다시 제안하지 않음")
_LEAVE = Phrase("leave it as it is", "바꾸지 않음")
_BUSY = Phrase(
    "While an agent is working, start the reply with /memory, as in: /memory {word}",
    "에이전트가 작업 중일 때는 답장을 /memory 로 시작하세요. 예: /memory {word}",
)
_MOST_BUTTON_ROWS = 8


def pages(
    rt: Runtime, conn: Connection, report: Report, shown: Sequence[Proposal], repeats: int = 0
) -> list[Page]:
    """A meeting has four parts and any other report one. A long part takes several messages."""
    room = notices.room(rt, report.destination)
    parts = [_fill([Page(text)], room) for text in sections(report)] if report.minutes else []
    last = _fill(_proposal_blocks(rt, conn, report, shown, repeats), room)
    last[-1] = replace(last[-1], buttons=_buttons(shown, report.language))
    parts.append(last)
    return [
        replace(page, place=_place(number, len(parts), piece, len(part)))
        for number, part in enumerate(parts, 1)
        for piece, page in enumerate(part, 1)
    ]


def card(rt: Runtime, conn: Connection, report: Report, proposal: Proposal) -> Page:
    """One proposal as the report's readers may see it."""
    change, language = proposal.change, report.language
    below = list(proposal.candidate.notes)
    found = proposal.finding or Finding("novel")
    reader = rt.conversations.viewer_in(report.destination.chat_id)
    found = findings.as_seen_by(conn, found, change.store, reader)
    if proposal.finding and proposal.candidate.gated and change.op in ("add", "replace", "adopt"):
        offered = cards.answers(rt, change, found)
        below += cards.finding(found, offered, language, proposal.number, report.id)
    text = cards.proposal(rt.home, proposal.number, proposal.candidate.changes, language, below)
    return Page(text, {proposal.id: Shown(proposal.hash, found.verdict, found.neighbours)})


def _proposal_blocks(
    rt: Runtime, conn: Connection, report: Report, shown: Sequence[Proposal], repeats: int
) -> list[Page]:
    language = report.language
    blocks = [Page(_HEADING(language) if report.minutes else report.title), Page(report.intro)]
    blocks += [card(rt, conn, report, proposal) for proposal in shown]
    if repeats:
        blocks.append(Page(_REPEATS(language, count=repeats)))
    if not rt.config.memory.enabled:
        return [*blocks, Page(_OFF(language))]
    how = _how(shown, language) if shown else _NOTHING(language)
    if report.destination.channel == "telegram":
        how += "\n" + _BUSY(language, word=cards.command(cards.verb(shown), language))
    return [*blocks, Page(how)]


def _how(shown: Sequence[Proposal], language: Language) -> str:
    """The replies that fit, each with what it really does."""
    verb, last, is_many = cards.verb(shown), shown[-1], len(shown) > 1
    it = (_ALL if is_many else _IT)(language)
    numbers: dict[cards.Effect, list[int]] = {}
    for one in (one for one in shown if not one.candidate.optional):
        numbers.setdefault(cards.effect(one.candidate.changes), []).append(one.number)

    def typed(action: Action, *picked: int) -> str:
        return cards.command(action, language, *(picked if is_many else ()), under=verb)

    lines = [f"{typed(verb)} — {_EVERYTHING(language)}"] if len(numbers) > 1 else []
    for effect, some in numbers.items():
        if len(some) == len(shown):
            lines.append(f"{typed(effect.verb)} — {effect.does(language, it=it)}")
        else:
            does = effect.does(language, it=(_THESE if some[1:] else _IT)(language))
            lines.append(f"{typed(effect.verb, *some)} — {does}")
    if is_many and len(numbers) < 2:
        lines.append(f"{typed(verb, shown[0].number, last.number)} — {_ONLY(language)}")
    if verb == "remember" and last.change.op != "adopt":
        lines.append(typed(verb, last.number) + _WORDING(language))
        lines.append(f"{typed('draft')} — {_DRAFT(language, it=it)}")
    refusal = _NEVER if cards.effect(last.candidate.changes) == cards.KEEP else _LEAVE
    lines.append(f"{typed('reject', last.number)} — {refusal(language)}")
    return "\n• ".join([_UNTIL(language), *lines])


def _fill(blocks: Sequence[Page], room: int) -> list[Page]:
    """Pack blocks into messages. A proposal counts as shown by the message in which it ends."""
    filled: list[Page] = []
    for block in blocks:
        pieces = split(safe(block.text), room)
        for left, piece in zip(range(len(pieces), 0, -1), pieces, strict=True):
            shows = block.shows if left == 1 else {}
            if filled and utf16_length(joined := f"{filled[-1].text}\n\n{piece}") <= room:
                filled[-1] = Page(joined, {**filled[-1].shows, **shows})
            else:
                filled.append(Page(piece, shows))
    return filled


def _place(number: int, parts: int, piece: int, pieces: int) -> str:
    if parts == 1:
        return f"{piece}/{pieces}" if pieces > 1 else ""
    return f"{number}.{piece}/{parts}" if pieces > 1 else f"{number}/{parts}"


def _buttons(shown: Sequence[Proposal], language: Language) -> list[list[tuple[str, str]]]:
    rows: list[tuple[Action, list[int]]] = [(cards.verb(shown), [])] if shown else []
    if 1 < len(shown) <= _MOST_BUTTON_ROWS:
        rows += [(cards.verb([proposal]), [proposal.number]) for proposal in shown]
    return [
        [cards.button(verb, language, *which), cards.button("reject", language, *which, under=verb)]
        for verb, which in rows
    ]
