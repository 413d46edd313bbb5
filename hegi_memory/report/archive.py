"""Keeps every report as Markdown and JSON. A file, once written, is never written again."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from hegi_memory.model.minutes import Minutes, Recommendation
from hegi_memory.model.phrases import Phrase
from hegi_memory.model.proposals import Proposal, Report
from hegi_memory.report.minutes import outline, particulars
from hegi_memory.runtime import Runtime
from hegi_memory.util import codec
from hegi_memory.util.files import private_dir, write_atomic
from hegi_memory.util.text import one_line

PRIVATE = "private"
"""The folder of reports other than minutes. They may quote private chats, so they stay local."""

_PROPOSALS = Phrase("Proposed for memory", "기억 제안")
_CITED = Phrase("Cited messages", "인용한 메시지")
_MARKUP = re.compile(r"[\\`*<\[]|(?<!\w)_|_(?!\w)|&(?=#?\w+;)|^[#>+=~-]")
_CITES = re.compile(r"\\(\[m\d+(?:, m\d+)*\])$")


def folder(rt: Runtime) -> Path:
    return rt.config.archive_folder(rt.home)


def write(rt: Runtime, report: Report, proposals: Sequence[Proposal]) -> list[str]:
    """Returns the addresses of the report's files. Safe to repeat."""
    contents = {}
    if rt.config.archive.markdown:
        contents[".md"] = _markdown(report, proposals)
    if rt.config.archive.json_:
        contents[".json"] = json.dumps(document(report, proposals), ensure_ascii=False, indent=2)
    stem = _stem(rt, report)
    for suffix, content in contents.items():
        path = stem.with_name(stem.name + suffix)
        if not path.exists():
            private_dir(path.parent)
            write_atomic(path, content)
    return [rt.address(Path(f"{stem}{suffix}")) for suffix in contents]


def files(rt: Runtime, report: Report) -> list[Path]:
    """The files that hold this report now."""
    return _written(_stem(rt, report))


def _stem(rt: Runtime, report: Report) -> Path:
    """Made of ids and the date alone: no title has a say in a path."""
    day = _slug(report.date)
    if not report.minutes:
        return folder(rt) / PRIVATE / day[:7] / f"{day}_{_slug(report.kind)}_{report.id}"
    revision = f"_r{report.revision}" if report.revision > 1 else ""
    stem = folder(rt) / day[:7] / f"{day}_{_slug(report.subject or report.id)}{revision}"
    # After a restore, a revision's number can come round again.
    is_taken = any(report.id.encode() not in path.read_bytes() for path in _written(stem))
    return stem.with_name(f"{stem.name}_{report.id}") if is_taken else stem


def _written(stem: Path) -> list[Path]:
    return [path for end in (".md", ".json") if (path := stem.with_name(stem.name + end)).exists()]


def _slug(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9-]+", "-", name)[:80]


def _minutes(report: Report, proposals: Sequence[Proposal]) -> Minutes | None:
    """With the recommendation that the search, which comes after the analysis, has led to."""
    if not report.minutes:
        return None
    minutes = codec.load(Minutes, report.minutes)
    verdicts = {proposal.finding.verdict if proposal.finding else "" for proposal in proposals}
    advice: Recommendation = "needs_professor_review" if verdicts else "no_memory"
    if verdicts == {"novel"}:
        advice = "create_stm_draft"
    elif verdicts == {"duplicate"}:
        advice = "merge_existing"
    evaluation = replace(minutes.memory_evaluation, recommendation=advice)
    return replace(minutes, memory_evaluation=evaluation)


def document(report: Report, proposals: Sequence[Proposal]) -> dict[str, Any]:
    """A neighbour is named but not quoted: the archive's readers may not be its audience."""
    minutes = _minutes(report, proposals)
    return {
        **(codec.dump(minutes) if minutes else {"title": report.title}),
        "report_id": report.id,
        "kind": report.kind,
        "revision": report.revision,
        "date": report.date,
        "language": report.language,
        "proposals": [
            {
                "id": proposal.id,
                "number": proposal.number,
                "kind": proposal.candidate.kind,
                "store": proposal.change.store.name,
                "operation": proposal.change.op,
                "text": proposal.text,
                "verdict": proposal.finding and proposal.finding.verdict,
                "neighbours": [m.id for m in proposal.finding.neighbours]
                if proposal.finding
                else [],
                "evidence": codec.dump(proposal.candidate.evidence),
            }
            for proposal in proposals
        ],
    }


def _markdown(report: Report, proposals: Sequence[Proposal]) -> str:
    language, minutes = report.language, _minutes(report, proposals)
    under = particulars(report, minutes) if minutes else [report.date]
    blocks = [f"# {_text(report.title)}", _bullets([*under, report.id])]
    for part in outline(minutes, language) if minutes else ():
        blocks += [f"## {section.heading}\n\n{_bullets(section.lines)}" for section in part]
    if proposals or report.intro:
        blocks += [f"## {_PROPOSALS(language)}", _text(report.intro), *map(_proposal, proposals)]
    if minutes and minutes.cited_messages:
        cited = [
            f"- m{c.id}: {_text(f'{c.speaker}, {c.at} ({c.source} {c.message_id})')}"
            + (f" <{c.link}>" if c.link else "")
            for c in minutes.cited_messages
        ]
        blocks += [f"## {_CITED(language)}", "\n".join(cited)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _proposal(proposal: Proposal) -> str:
    verdict = proposal.finding.verdict if proposal.finding else ""
    about = ", ".join(filter(None, (proposal.id, proposal.change.op, verdict)))
    lines = [f"{proposal.number}. {_text(proposal.text)} ({about})"]
    lines += [
        f"    - {_text(f'{item.speaker or item.source}: “{item.quote}”')}"
        for item in proposal.candidate.evidence
    ]
    return "\n".join(lines)


def _bullets(lines: Sequence[str]) -> str:
    return "\n".join("- " + _CITES.sub(r"\1", _text(line)) for line in lines)


def _text(text: str) -> str:
    """One line that a Markdown viewer shows as it is: no HTML, link or image."""
    return _MARKUP.sub(lambda match: "\\" + match[0], one_line(text))
