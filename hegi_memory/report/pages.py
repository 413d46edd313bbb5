"""Lays a report out as messages."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from sqlalchemy import Connection, select

from hegi_memory.db import marks
from hegi_memory.db.schema import deliveries, reports
from hegi_memory.hermes import adapters
from hegi_memory.language.relate import relate
from hegi_memory.memory import catalogue
from hegi_memory.model import commands
from hegi_memory.model.approvals import ANSWERS, Action, Shown
from hegi_memory.model.memory import Change, Memory
from hegi_memory.model.minutes import Minutes, Point
from hegi_memory.model.phrases import Language, Phrase
from hegi_memory.model.proposals import Finding, Proposal, Report
from hegi_memory.records import cards, cues, findings, notices, proposals
from hegi_memory.records.filing import safe
from hegi_memory.records.notices import Page
from hegi_memory.report import minutes as wording
from hegi_memory.runtime import Runtime
from hegi_memory.util import codec
from hegi_memory.util.text import comparable, one_line, split, utf16_length

_HEADING = Phrase("Proposed for memory", "기억 제안")
_UPDATE = Phrase("Update: {title}", "바뀐 내용: {title}")
_AS_BEFORE = Phrase(
    "Unchanged, and still waiting: {numbers}.", "{numbers}은 그대로이며 답을 기다립니다."
)
_WITHDRAWN = Phrase("No longer proposed: {text}", "제안에서 뺐습니다: {text}")
_REST = Phrase("Full minutes: /hegi minutes", "전체 회의록: /hegi 회의록")
_NOTHING = Phrase(
    "Nothing was decided, assigned or left open.", "결정, 할 일, 미해결 질문이 없습니다."
)
_OFF = Phrase(
    "Memory is turned off, so nothing is proposed.", "기억 기능이 꺼져 있어 제안하지 않습니다."
)
_UNCHECKED = Phrase(
    "Contradictions with what is kept were not checked: that needs a model.",
    "모델이 없어 기존 기억과 어긋나는지는 확인하지 못했습니다.",
)
_PIN = Phrase(
    "To give it in every session, reply: remember {number} always",
    "모든 세션에 알리려면 답장하세요: {number}번 항상 기억해",
)
_TAP = Phrase("To {does}, tap {word}", "{does} 누르세요: {word}")
_REPLY = Phrase("To {does}, reply: {word}", "{does} 답장하세요: {word}")
_OR = Phrase("Or reply: {replies}", "또는 답장: {replies}")
_AT_ONCE = Phrase(
    "To take all, with {numbers} beside what is kept, reply: {reply}",
    "{numbers}은 기존 기억과 함께 두고 모두 반영하려면 답장하세요: {reply}",
)
_ALL, _IT = Phrase("all", "모두 "), Phrase("it", "")
_SOME = Phrase("only {numbers}", "{numbers}만 ")
_EVERYTHING = Phrase("carry out {it}", "{it}실행하려면")
_BUT = Phrase("{word} all but {number}", "{number}번 빼고 {word}")
_BUSY = Phrase(
    "If the agent is busy, reply: /memory {word}", "에이전트가 작업 중이면 답장: /memory {word}"
)
_MOST_BUTTON_ROWS = 8


def pages(
    rt: Runtime, conn: Connection, report: Report, shown: Sequence[Proposal], *, asked: bool = False
) -> list[Page]:
    """No pages if a meeting brought nothing new, unless somebody `asked` for its report."""
    if not report.minutes:
        blocks = [Page(report.title), Page(report.intro)]
        blocks += [card(rt, conn, report, proposal) for proposal in shown]
        return _numbered([_last_part(rt, report, blocks, shown)])
    minutes, language = codec.load(Minutes, report.minutes), report.language
    told, seen = ([], {}) if asked else _told_before(conn, report)
    if not (blocks := _brief(rt, conn, report, shown, told, seen)) and not asked:
        return []
    # A home that HEGI ran in is used to its four parts.
    is_unset = "style" not in rt.config.reports.model_fields_set
    is_hegis = is_unset and marks.get(conn, "legacy:carried")
    if (rt.config.reports.style == "full" or is_hegis) and not told:
        return in_full(rt, conn, report, shown)
    title = one_line(minutes.title)
    head = [_UPDATE(language, title=title)] if told else [title, report.intro, *minutes.warnings]
    blocks = [Page("\n".join(filter(None, head))), *(blocks or [Page(_NOTHING(language))])]
    rest = "" if report.destination.channel == "terminal" or told else _REST(language)
    return _numbered([_last_part(rt, report, blocks, shown, rest)])


def in_full(
    rt: Runtime,
    conn: Connection,
    report: Report,
    shown: Sequence[Proposal],
    only: Collection[int] = (),
) -> list[Page]:
    """HEGI's four parts, or `only` some under their own numbers. An empty part is not sent."""
    room = notices.room(rt, report.destination)
    parts = [_fill([Page(text)], room) for text in wording.sections(report)]
    blocks = [Page(_HEADING(report.language)), Page(report.intro)]
    blocks += [card(rt, conn, report, proposal) for proposal in shown]
    has_more = shown or report.intro or not rt.config.memory.enabled
    parts.append(_last_part(rt, report, blocks, shown) if has_more else [])
    if only:
        return _numbered([part if n in only else [] for n, part in enumerate(parts, 1)])
    return _numbered(list(filter(None, parts)))


def card(rt: Runtime, conn: Connection, report: Report, proposal: Proposal, was: str = "") -> Page:
    """One proposal as the report's readers may see it. `was` is what it revises."""
    change, language, number = proposal.change, report.language, proposal.number
    below = [*proposal.candidate.notes, *_quote(report, proposal)]
    found = proposal.finding or Finding("novel")
    reader = rt.conversations.viewer_in(report.destination.chat_id)
    found = findings.as_seen_by(conn, found, change.store, reader)
    is_gated = proposal.candidate.gated and change.op in ("add", "replace", "adopt")
    offered = cards.answers(rt, change, found) if is_gated and found.neighbours else []
    is_plain = proposal.state == "pending" and not proposal.candidate.first
    replaces = is_plain and "replace" in offered and _is_a_change(rt, conn, change, found)
    if replaces:
        below.append(cards.beside(language, number))
        found = replace(found, neighbours=found.neighbours[:1])
    elif is_gated:
        below += cards.finding(found, offered, language, number, report.id)
    if found.verdict == "novel" and cues.suggests_pin(conn, change):
        below.append(_PIN(language, number=number))
    if replaces or was:
        old = found.neighbours[0] if replaces else Memory("", was, "")
        text = cards.changed(number, old, change.text, below)
    else:
        text = cards.proposal(rt.home, number, proposal.candidate.changes, language, below)
    shown = Shown(proposal.hash, found.verdict, found.neighbours, replaces=replaces)
    return Page(text, {proposal.id: shown})


def _is_a_change(rt: Runtime, conn: Connection, change: Change, found: Finding) -> bool:
    """What is merely close, or was kept for other people, is replaced only in so many words."""
    old, *others = found.neighbours
    is_clash = found.verdict == "conflict" or (
        not others and relate(change.text, old.text) == "opposite"
    )
    seen_by = catalogue.of(conn).audience_of(rt.conversations, change.store, old)
    return change.op == "add" and is_clash and seen_by == change.audience


def _quote(report: Report, proposal: Proposal) -> list[str]:
    """The words that a meeting's decision rests on, and the way to their message."""
    if not (report.minutes and proposal.candidate.evidence):
        return []
    said, cited = proposal.candidate.evidence[0], report.minutes.get("cited_messages", ())
    links = (
        c["link"] for c in cited if (c["source"], c["message_id"]) == (said.source, said.message_id)
    )
    quote, link = one_line(said.quote, 300), next(links, "")
    if any(quote in note for note in proposal.candidate.notes):
        return [link] if link else []
    words = "" if comparable(quote) == comparable(proposal.text) else f"“{quote}”"
    return [one_line(f"{words} — {said.speaker} {link}")]


def _told_before(conn: Connection, report: Report) -> tuple[list[Report], dict[str, Shown]]:
    """The earlier revisions that were sent here, and the proposals that they showed."""
    rows = conn.execute(
        select(reports.c.body, deliveries.c.shows)
        .join(deliveries, deliveries.c.report_id == reports.c.id)
        .where(reports.c.subject == report.subject, reports.c.revision < report.revision)
        .where(deliveries.c.kind == "part", deliveries.c.state == "sent")
        .where(deliveries.c.channel == report.destination.channel)
        .order_by(deliveries.c.id)
    ).all()
    seen = {name: codec.load(Shown, shown) for row in rows for name, shown in row.shows.items()}
    return [codec.load(Report, row.body) for row in rows], seen


def _brief(
    rt: Runtime,
    conn: Connection,
    report: Report,
    shown: Sequence[Proposal],
    told: Sequence[Report],
    seen: dict[str, Shown],
) -> list[Page]:
    """What the chat does not know yet, with each decision once."""
    *earlier, minutes = (codec.load(Minutes, one.minutes) for one in (*told, report))
    language, minutes = report.language, wording.news(minutes, earlier)
    ids = {(cited.source, cited.message_id): cited.id for cited in minutes.cited_messages}

    def rests_on(point: Point, proposal: Proposal) -> bool:
        cited = {ids.get((item.source, item.message_id)) for item in proposal.candidate.evidence}
        return not cited.isdisjoint(point.source_message_ids)

    before = proposals.find(conn, subject=report.subject) if told else []
    gone = [
        p for p in before if p.state == "superseded" and p.id in seen and p.report == told[-1].id
    ]
    new, blocks = [proposal for proposal in shown if proposal.id not in seen], []
    for proposal in new:
        turns = [point for point in minutes.temporal_conflicts if rests_on(point, proposal)]
        old = [p for p in gone if any(rests_on(point, p) for point in turns)][:1]
        gone = [p for p in gone if p not in old]
        blocks.append(card(rt, conn, report, proposal, "".join(p.text for p in old)))
    blocks += [Page(_WITHDRAWN(language, text=one_line(p.text))) for p in gone]
    decided = [*before, *shown, *proposals.of_report(conn, report.id)]
    texts = {comparable(proposal.text) for proposal in decided}
    left = replace(
        minutes,
        agreements=tuple(p for p in minutes.agreements if comparable(p.text) not in texts),
        # What was said and changed before anyone was told of it is for the full minutes.
        temporal_conflicts=tuple(
            p
            for p in minutes.temporal_conflicts
            if told and not any(rests_on(p, d) for d in (*new, *gone))
        ),
    )
    rest = list(map(Page, wording.brief(left, language)))
    if (blocks or rest) and (same := [p for p in shown if p.id in seen]):
        numbers = cards.named([proposal.number for proposal in same], language)
        blocks.append(Page(_AS_BEFORE(language, numbers=numbers), {p.id: seen[p.id] for p in same}))
    return [*([Page(_HEADING(language))] if new and not told else []), *blocks, *rest]


def _last_part(
    rt: Runtime, report: Report, blocks: list[Page], shown: Sequence[Proposal], rest: str = ""
) -> list[Page]:
    shows = {name: one for block in blocks for name, one in block.shows.items()}
    how = _how(rt, report, shown, shows) if shown else []
    how = how if rt.config.memory.enabled else [_OFF(report.language)]
    # Where there is a model, the commit will ask it.
    if rt.engine == "rules" and any(
        p.finding.unchecked or p.finding.verdict != shows[p.id].verdict
        for p in shown
        if p.finding and p.id in shows
    ):
        blocks = [*blocks, Page(_UNCHECKED(report.language))]
    room = notices.room(rt, report.destination)
    *first, last = _fill([*blocks, Page("\n".join([*how, rest]))], room)
    return [*first, replace(last, buttons=_buttons(shown, report.language))]


def _how(
    rt: Runtime, report: Report, shown: Sequence[Proposal], shows: dict[str, Shown]
) -> list[str]:
    """The one move that approves, with what it really does, and then the other replies that fit."""
    language, last, is_many = report.language, shown[-1], len(shown) > 1
    asking = [p for p in shown if shows[p.id].verdict in ANSWERS and not shows[p.id].replaces]
    ready = [p for p in shown if p not in asking and not p.candidate.optional]
    verb, numbers = cards.verb(ready or shown), [proposal.number for proposal in ready]
    close = [
        p.number for p in asking if shows[p.id].neighbours and shows[p.id].verdict != "duplicate"
    ]
    both = cards.command("keep_both", language, *close)
    whole = f"{cards.command(verb, language, *numbers)}, {both}" if ready else both
    which = cards.named(close, language) if close and is_many else ""
    settle = [_AT_ONCE(language, numbers=which, reply=whole)] if which else []
    if len(asking) == len(shown):  # each card lists its own answers
        return settle

    def typed(action: Action, *picked: int) -> str:
        picked = picked if is_many or not ready else ()
        return cards.command(action, language, *picked, under=verb)

    effects = {
        cards.REPLACE if shows[p.id].replaces else cards.effect(p.candidate.changes)
        for p in ready or [last]
    }
    mixed = cards.KEEP.does if verb == "remember" else _EVERYTHING
    does = effects.pop().does if len(effects) == 1 else mixed
    it = (_ALL if is_many else _IT)(language)
    if len(ready) < len(shown):
        it = _SOME(language, numbers=cards.named(numbers or [last.number], language))
    word = typed(verb) if ready else typed(verb, last.number)
    is_telegram = report.destination.channel == "telegram"
    can_tap = ready and is_telegram and not rt.config.telegram.approval_bot_token_env
    move = commands.tap(verb, report.id) if can_tap else word
    if not adapters.hears_replies(report.destination):
        move += f" {report.id}"
    lines = [*settle]
    lines += [(_TAP if can_tap else _REPLY)(language, does=does(language, it=it), word=move)]
    others = [word] if can_tap else []
    others += [_BUT(language, word=word, number=numbers[-1])] if numbers[1:] else []
    others.append(typed("reject", last.number))
    if verb == "remember" and last.change.op != "adopt":
        others.append(typed(verb, last.number) + cards.WORDING(language))
    lines.append(_OR(language, replies=" · ".join(others)))
    return [*lines, _BUSY(language, word=whole if settle else word)] if is_telegram else lines


def _numbered(parts: Sequence[Sequence[Page]]) -> list[Page]:
    """A long part takes several messages."""
    return [
        replace(page, place=_place(number, len(parts), piece, len(part)))
        for number, part in enumerate(parts, 1)
        for piece, page in enumerate(part, 1)
    ]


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
