"""Offers what someone else did to the embedded forest for approval."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from sqlalchemy import Connection

from hegi_memory.hookspecs import hookimpl
from hegi_memory.jobs import queue
from hegi_memory.jobs.run import Run
from hegi_memory.jobs.service import Duty, Service, Workflow
from hegi_memory.memory import catalogue, ledger
from hegi_memory.model import orders
from hegi_memory.model.memory import Change
from hegi_memory.model.phrases import Language, Phrase
from hegi_memory.model.proposals import OPEN_STATES, Candidate
from hegi_memory.propose.lessons.plan import grouped
from hegi_memory.records import destinations, filing, notices, outside, proposals
from hegi_memory.records.outside import GATED_AT, Difference, How
from hegi_memory.runtime import Runtime, in_a_gateway_every
from hegi_memory.search.opening import one_look

_ONE_BY_ONE = 10
_TITLE = Phrase("Memory was changed outside HEGI", "HEGI 밖에서 바뀐 기억이 있습니다")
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


def _offer(rt: Runtime, run: Run[orders.Adopt]) -> object:
    """File a report for each approver who has something new to accept. Returns the first's id."""
    start: int = run.transaction("start", lambda conn: ledger.head(conn)[0])
    with one_look():
        found = _differences(rt)
        with rt.db.read() as conn:
            language, groups = notices.usual_language(rt, conn), _groups(conn, found)
        candidates = [c for group in groups for c in _gated(rt, run, group, start, language)]
    return run.transaction("offer", partial(_file, rt, candidates, run.job.request))


def _differences(rt: Runtime) -> list[Difference]:
    if rt.forest.name != "embedded" or not rt.config.memory.enabled:
        return []
    return outside.differences(rt, rt.forest, list(rt.store(rt.forest).entries()))


def _groups(conn: Connection, found: Sequence[Difference]) -> list[list[Difference]]:
    """A forest that was there before HEGI, or a flood of files, takes one approval."""
    # A copy's name is longer than its original's, and of the two the first is the one kept.
    in_order, groups = sorted(found, key=lambda d: (len(d.memory.path), d.memory.path)), []
    for alike in grouped(in_order, lambda d: (d.how, d.audience, *d.fields.items())).values():
        is_first = alike[0].how == "added" and not outside.has_written(conn, "embedded")
        is_batch = alike[0].how != "edited" and (is_first or len(alike) > _ONE_BY_ONE)
        groups += [alike] if is_batch else [[difference] for difference in alike]
    return sorted(groups, key=len, reverse=True)


def _gated(
    rt: Runtime, run: Run[orders.Adopt], group: list[Difference], start: int, language: Language
) -> list[Candidate]:
    """A file that the gate would stop leaves its batch, so that it can be answered."""
    if len(group) == 1 or group[0].how == "removed":
        return [_candidate(rt, group, language)]
    present = list(rt.store(rt.forest).entries())
    with rt.db.read() as conn:
        kept = {m.id for m in present if catalogue.of(conn).is_approved(rt.forest, m)}
        earlier = [p.change for p in proposals.find(conn, (*OPEN_STATES, "rejected"), kind="adopt")]
    # What an earlier offer settled costs no second model call.
    passed = {(t.id, t.hash): c.fields.get(GATED_AT) for c in earlier for t in c.targets}
    alone = {(c.targets[0].id, c.targets[0].hash) for c in earlier if len(c.targets) == 1}
    names, batch, apart = {d.memory.id for d in group}, [], []
    for difference in group:
        memory, key = difference.memory, (difference.memory.id, difference.memory.hash)
        ask = partial(outside.clashes, rt, memory, names, kept, rt.engine)
        if key in alone or (not passed.get(key) and run.step(f"gate-{'-'.join(key)}", ask)):
            apart.append(_candidate(rt, [difference], language))
        else:
            batch.append(difference)
            start = min(start, int(passed.get(key) or start))
    return [_candidate(rt, batch, language, **{GATED_AT: str(start)}), *apart] if batch else apart


def _candidate(rt: Runtime, group: list[Difference], language: Language, **more: str) -> Candidate:
    first = group[0]
    # What a file says of its readers has been weighed. The ledger takes the change's word.
    private = first.audience if first.audience.startswith("private:") else ""
    targets = tuple(replace(difference.memory, audience=private) for difference in group)
    change = Change(rt.forest, "adopt", audience=first.audience, targets=targets)
    what = targets[0].path if len(group) == 1 else _FILES(language, count=len(group))
    return Candidate(
        "adopt",
        replace(change, fields={**first.fields, **more}),
        notes=(_NOTES[first.how](language, what=what),),
        identity=" ".join(sorted(f"adopt:{d.memory.id}:{d.memory.hash}:{d.seq}" for d in group)),
        gated=len(group) == 1 and first.how != "removed",
    )


def _file(
    rt: Runtime, candidates: list[Candidate], request: str | None, conn: Connection
) -> str | None:
    # The file was put back as it was, or is gone again.
    current = {candidate.identity for candidate in candidates}
    for proposal in proposals.find(conn, OPEN_STATES, kind="adopt"):
        if proposal.candidate.identity not in current:
            proposals.move(conn, proposal.id, "withdraw")
    filed, language = [], notices.usual_language(rt, conn)
    for number, reader in enumerate((*rt.conversations.approvers, "")):
        where = destinations.for_chat(rt.config, reader)
        viewer = rt.conversations.viewer_in(where.chat_id)
        theirs = [c for c in candidates if viewer.may_see(c.change.audience)]
        candidates = [c for c in candidates if c not in theirs]
        if filing.unseen(conn, theirs):
            subject, title = f"adopt:{reader}" if number else "adopt", _TITLE(language)
            report = filing.file_report(
                rt, conn, "adopt", title, theirs, where, language, subject=subject, request=request
            )
            filed.append(report.id)
    return next(iter(filed), None)


def _look(rt: Runtime) -> None:
    found = _differences(rt)
    with rt.db.write() as conn:
        is_needed = found or proposals.find(conn, OPEN_STATES, kind="adopt")
        if is_needed and not queue.unfinished(conn, orders.Adopt):
            queue.enqueue(conn, orders.Adopt(), rt.clock())


@hookimpl
def hegi_proposers() -> list[Service[Runtime]]:
    look = Duty("forest", _look, in_a_gateway_every(3600))  # it reads the whole forest
    return [Service([Workflow(orders.Adopt, _offer)], [look])]
