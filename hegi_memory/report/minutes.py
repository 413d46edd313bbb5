"""Puts minutes into words: an outline, which the chat and the archive each lay out."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from hegi_memory.model.minutes import ActionItem, Minutes, Point
from hegi_memory.model.phrases import Language, Phrase
from hegi_memory.model.proposals import Report
from hegi_memory.records import cards
from hegi_memory.util import codec
from hegi_memory.util.text import one_line

_TYPES = {
    "research_meeting": Phrase("Research meeting", "연구 회의"),
    "operational_incident": Phrase("Operational incident", "운영 장애"),
    "mixed": Phrase("Research meeting with an incident", "연구 회의 및 운영 장애"),
    "other": Phrase("Conversation", "대화"),
}
_HEADINGS = {
    "warnings": Phrase("Note", "참고"),
    "background": Phrase("Background", "배경"),
    "agenda": Phrase("Agenda", "안건"),
    "professor_positions": Phrase("The professor's position", "교수 의견"),
    "discussion_flow": Phrase("Discussion", "논의 흐름"),
    "agent_positions": Phrase("What the agents argued", "에이전트 의견"),
    "agent_activity_log": Phrase("What the agents did", "에이전트 활동"),
    "new_concepts": Phrase("New concepts", "새 개념"),
    "evidence_and_sources": Phrase("Evidence and sources", "근거와 출처"),
    "agreements": Phrase("Agreed", "합의 사항"),
    "temporal_conflicts": Phrase("Changed during the meeting", "회의 중 바뀐 내용"),
    "disagreements": Phrase("Disagreements", "이견"),
    "unresolved_questions": Phrase("Open questions", "미해결 질문"),
    "research_direction": Phrase("Research direction", "연구 방향"),
    "action_items": Phrase("Action items", "할 일"),
    "open_action_items": Phrase("Still open from earlier meetings", "지난 회의에서 남은 할 일"),
}
_PARTS = (
    ("background", "agenda", "professor_positions", "warnings"),
    (
        "discussion_flow",
        "agent_positions",
        "agent_activity_log",
        "new_concepts",
        "evidence_and_sources",
    ),
    (
        "agreements",
        "temporal_conflicts",
        "disagreements",
        "unresolved_questions",
        "research_direction",
        "action_items",
        "open_action_items",
    ),
)
_SIGNED = ("discussion_flow", "agent_positions", "agent_activity_log", "evidence_and_sources")
_MESSAGES = Phrase("{count} message{s}", "메시지 {count}개")
_REVISION = Phrase(
    "Revision {number}: it replaces the earlier report.",
    "수정본 {number}: 이전 보고서를 대신합니다.",
)
_MORE = Phrase("…and {count} more, in the archive.", "…외 {count}개는 보관된 회의록에 있습니다.")
_NOBODY = Phrase("Unassigned", "담당 미정")
_DUE = Phrase("due {day}", "기한 {day}")
_MARKS = {
    "overdue": Phrase("OVERDUE", "기한 지남"),
    "high": Phrase("urgent", "긴급"),
    "updated": Phrase("updated", "변경"),
    "done": Phrase("done", "완료"),
    "cancelled": Phrase("cancelled", "취소"),
}
# A chat takes twenty messages a minute. What was agreed or assigned is never shortened.
_MOST_IN_CHAT = 15
_REFERENCES = re.compile(r"(?:, a-\w+(?=\))| \(a-\w+\))|(?<= )\[m(\d+)[m\d, ]*\]$")
_BRIEF = ("agreements", "temporal_conflicts", "action_items", "unresolved_questions")


class Section(NamedTuple):
    name: str
    heading: str
    lines: list[str]


def sections(report: Report, *, whole: bool = False, with_ids: bool = False) -> list[str]:
    """The first three parts of a meeting's report, as plain text. The `whole` has no empty one."""
    minutes, language = codec.load(Minutes, report.minutes), report.language
    minutes = minutes if whole else _without_repeats(minutes)
    links = {str(cited.id): cited.link for cited in minutes.cited_messages}
    parts = [
        [_plain(section, language, whole, None if with_ids else links) for section in part]
        for part in outline(minutes, language)
    ]
    under = [
        line.removesuffix("" if with_ids else f" · {minutes.meeting_id}")
        for line in particulars(report, minutes)
    ]
    parts[0].insert(0, "\n".join([one_line(minutes.title), *under]))
    return ["\n\n".join(part) for part in parts if part or not whole]


def brief(minutes: Minutes, language: Language) -> list[str]:
    """What was agreed or taken back, who does what by when, and what is open."""
    found = {section.name: section for part in outline(minutes, language) for section in part}
    return [_plain(found[name], language, False, {}) for name in _BRIEF if name in found]


def news(minutes: Minutes, told: Sequence[Minutes]) -> Minutes:
    """Without what earlier revisions told. A model rewords, so a point is known by its messages."""

    def fresh(name: str) -> tuple[Point, ...]:
        old = [point for one in told for point in getattr(one, name)]
        cited, texts = {n for p in old for n in p.source_message_ids}, {p.text for p in old}
        points = (point for point in getattr(minutes, name) if point.text not in texts)
        return tuple(p for p in points if not (old and cited.issuperset(p.source_message_ids)))

    def gist(item: ActionItem) -> tuple[object, ...]:
        return item.action_id, item.owner, item.deadline, item.status

    known = {gist(item) for one in told[-1:] for item in one.action_items}
    return replace(
        minutes,
        agreements=fresh("agreements"),
        temporal_conflicts=fresh("temporal_conflicts"),
        unresolved_questions=fresh("unresolved_questions"),
        action_items=tuple(item for item in minutes.action_items if gist(item) not in known),
    )


def particulars(report: Report, minutes: Minutes) -> list[str]:
    """The lines under the title."""
    language, start, end = report.language, minutes.started_at, minutes.ended_at
    until = end[11:16] if end[:10] == start[:10] else f"{end[:10]} {end[11:16]}"
    when = f"{start[:10]} {start[11:16]}–{until}" if start else report.date
    count = _MESSAGES(language, count=minutes.message_count, s="s" * (minutes.message_count != 1))
    lines = [
        " · ".join((_TYPES[minutes.meeting_type](language), when, count, minutes.meeting_id)),
        one_line(", ".join(minutes.participants), 200),
        _REVISION(language, number=report.revision) if report.revision > 1 else "",
    ]
    return [line for line in lines if line]


def outline(minutes: Minutes, language: Language) -> list[list[Section]]:
    """Each entry is one line, so that nobody's words can pose as a heading or a footer."""
    return [
        [
            Section(name, _HEADINGS[name](language), [*map(one_line, lines)])
            for name in names
            if (lines := _lines(minutes, name, language))
        ]
        for names in _PARTS
    ]


def _without_repeats(minutes: Minutes) -> Minutes:
    """A chat need not be told a result again, under a heading of its own."""
    told = (minutes.discussion_flow, minutes.agent_positions, minutes.agent_activity_log)
    lines = "\n".join(point.text for points in told for point in points[:_MOST_IN_CHAT])
    fresh = tuple(point for point in minutes.evidence_and_sources if point.text not in lines)
    return replace(minutes, evidence_and_sources=fresh)


def _lines(minutes: Minutes, name: str, language: Language) -> list[str]:
    if name == "warnings":
        return list(minutes.warnings)
    if name == "background":
        text = minutes.background
        return [text + _cites(minutes.background_message_ids)] if text else []
    if name.endswith("action_items"):
        is_earlier = name == "open_action_items"
        lines = [_action(item, minutes, language, is_earlier) for item in getattr(minutes, name)]
        more = minutes.more_open_action_items if is_earlier else 0
        return [*lines, cards.MORE(language, count=more)] if more else lines
    points: Sequence[Point] = getattr(minutes, name)
    return [
        (f"{point.speaker}: " if name in _SIGNED and point.speaker else "")
        + point.text
        + _cites(point.source_message_ids)
        for point in points
    ]


def _action(item: ActionItem, minutes: Minutes, language: Language, is_earlier: bool) -> str:
    is_changed = not is_earlier and item.meeting_id not in ("", minutes.meeting_id)
    marks = {
        "overdue": item.is_overdue(minutes.ended_at[:10]),
        "high": item.priority == "high" and item.status == "open",
        "updated": is_changed and item.status == "open",
        item.status: item.status != "open",
    }
    details = [_DUE(language, day=item.deadline)] if item.deadline else []
    details += [_MARKS[mark](language) for mark, holds in marks.items() if holds]
    line = (
        f"{item.owner or _NOBODY(language)}: {item.title} ({', '.join([*details, item.action_id])})"
    )
    return line if is_earlier else line + _cites(item.source_message_ids)


def _cites(ids: Iterable[int]) -> str:
    listed = ", ".join(f"m{number}" for number in ids)
    return f" [{listed}]" if listed else ""


def _plain(
    section: Section, language: Language, whole: bool, links: Mapping[str, str] | None
) -> str:
    """In a chat an id is of no use, and a message's link stands for it where there is one."""
    lines = [f"• {line}" for line in section.lines]
    if links is not None:
        lines = [
            _REFERENCES.sub(lambda cite: links.get(cite[1], ""), line).rstrip() for line in lines
        ]
    left = len(lines) - _MOST_IN_CHAT
    if left > 1 and not whole and section.name not in ("agreements", "action_items"):
        lines[_MOST_IN_CHAT:] = [_MORE(language, count=left)]
    return "\n".join([section.heading, *lines])
