"""Offers what someone else did to the embedded forest for approval."""

from collections.abc import Sequence
from typing import get_args

from sqlalchemy import Connection

from hegi_memory.db import marks
from hegi_memory.hookspecs import hookimpl
from hegi_memory.jobs.queue import Priority
from hegi_memory.jobs.run import Run
from hegi_memory.jobs.service import Duty, Service, Workflow
from hegi_memory.model import audience
from hegi_memory.model.memory import Change
from hegi_memory.model.phrases import Language, Phrase
from hegi_memory.model.proposals import OPEN_STATES, Candidate
from hegi_memory.records import destinations, filing, notices, outside, proposals
from hegi_memory.records.outside import Difference, How
from hegi_memory.runtime import Runtime

_SUBJECT = "adopt"
_EVERY_SECONDS = 3600
_ONE_BY_ONE = 10
_TITLE = Phrase("The forest was changed outside HEGI", "HEGI 밖에서 바뀐 기억이 있습니다")
_NOTES: dict[How, Phrase] = {
    "added": Phrase(
        "{what}: never approved, so not recalled until you accept it.",
        "{what}: 승인한 적이 없어, 인정하시기 전에는 떠올리지 않습니다.",
    ),
    "edited": Phrase(
        "{what}: edited since it was approved, so not recalled until you accept it.",
        "{what}: 승인 뒤에 고쳐져, 인정하시기 전에는 떠올리지 않습니다.",
    ),
    "removed": Phrase(
        "{what}: deleted. Accept the deletion, or get it back with `hegi restore`.",
        "{what}: 삭제되었습니다. 삭제를 인정하거나 `hegi restore`로 되살리세요.",
    ),
}
_FILES = Phrase("{count:,} files", "파일 {count:,}개")


def offer(rt: Runtime, request: str | None = None) -> str | None:
    """File one report if there is something new to accept, and return its id."""
    if rt.forest.name != "embedded" or not rt.config.memory.enabled:
        return None
    found = outside.differences(rt, rt.forest, list(rt.store(rt.forest).entries()))
    destination = destinations.for_approver(rt.config)
    place, approvers = audience.of_chat(destination.chat_id), rt.config.approvers
    found = [d for d in found if audience.may_see(d.audience, place, approvers)]
    with rt.db.write() as conn:
        language = notices.usual_language(rt, conn)
        candidates = [_candidate(rt, group, language) for group in _groups(conn, found)]
        if not filing.unseen(conn, candidates):
            _withdraw_others(conn, candidates)
            return None
        return filing.file_report(
            rt,
            conn,
            kind=_SUBJECT,
            title=_TITLE(language),
            candidates=candidates,
            destination=destination,
            language=language,
            subject=_SUBJECT,
            request=request,
        ).id


def _groups(conn: Connection, found: Sequence[Difference]) -> list[Sequence[Difference]]:
    """A forest that was there before HEGI, or a flood of files, takes one approval."""
    groups: list[Sequence[Difference]] = []
    for how in get_args(How):
        alike = sorted((d for d in found if d.how == how), key=lambda d: d.memory.path)
        is_first = how == "added" and not outside.has_written(conn, "embedded")
        if how != "edited" and alike and (is_first or len(alike) > _ONE_BY_ONE):
            groups.append(alike)
        else:
            groups += [[difference] for difference in alike]
    return groups


def _candidate(rt: Runtime, group: Sequence[Difference], language: Language) -> Candidate:
    targets = tuple(difference.memory for difference in group)
    seen_by = group[0].audience if len(group) == 1 else ""
    seen_by = seen_by or audience.of_chat(rt.config.telegram.chat_id)
    what = targets[0].path if len(group) == 1 else _FILES(language, count=len(group))
    return Candidate(
        "adopt",
        Change(rt.forest, "adopt", audience=seen_by, targets=targets),
        notes=(_NOTES[group[0].how](language, what=what),),
        identity=" ".join(f"adopt:{d.memory.id}:{d.memory.hash}:{d.seq}" for d in group),
        gated=False,
    )


def _withdraw_others(conn: Connection, candidates: Sequence[Candidate]) -> None:
    """The file was put back as it was, or is gone again."""
    current = {candidate.identity for candidate in candidates}
    for proposal in proposals.find(conn, OPEN_STATES, subject=_SUBJECT):
        if proposal.candidate.identity not in current:
            proposals.move(conn, proposal.id, OPEN_STATES, "superseded")


def _look(rt: Runtime) -> None:
    """It reads the whole forest, so a gateway does it once an hour and not at every poll."""
    mark = f"adopt:{rt.config.memory.approval.forest_root or ''}"
    with rt.db.read() as conn:
        if rt.host.in_gateway and not marks.is_due(conn, mark, _EVERY_SECONDS, rt.clock()):
            return
    offer(rt)
    with rt.db.write() as conn:
        marks.put(conn, mark, rt.clock())


def _on_request(rt: Runtime, run: Run) -> object:
    return run.step("offer", lambda: offer(rt, run.job.request))


@hookimpl
def hegi_proposers() -> list[Service[Runtime]]:
    job = Workflow("adopt", _on_request, on_request=Priority.REPORT)
    return [Service(workflows=[job], duties=[Duty("forest", _look)])]
