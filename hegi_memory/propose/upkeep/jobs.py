"""The `upkeep` and `staged` jobs, and the duties that queue them."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import Connection

from hegi_memory.db import marks
from hegi_memory.errors import HegiError, InputError
from hegi_memory.hermes import memory_files, profiles, settings
from hegi_memory.hermes.profiles import Profile
from hegi_memory.hookspecs import hookimpl
from hegi_memory.jobs import queue
from hegi_memory.jobs.run import Run
from hegi_memory.jobs.service import Duty, Service, Workflow
from hegi_memory.memory import catalogue, listing, revise
from hegi_memory.model import orders
from hegi_memory.model.orders import Priority
from hegi_memory.model.phrases import Phrase
from hegi_memory.model.proposals import OPEN_STATES, Candidate, Destination, Proposal
from hegi_memory.propose.upkeep import drain, plan
from hegi_memory.propose.upkeep.plan import Plan
from hegi_memory.records import approvals, daily, destinations, filing, notices, proposals
from hegi_memory.runtime import Runtime
from hegi_memory.util import codec

_TITLE = Phrase("Upkeep: {profile}", "기억 정리: {profile}")
_UNCHECKED = Phrase(
    "Could not be checked, and left alone: {count}. `hegi upkeep {profile}` lists them.",
    "확인할 수 없어 그대로 둔 것: {count}건. `hegi upkeep {profile}`에서 볼 수 있습니다.",
)
_LAPSED = Phrase("Memories that have lapsed", "기한이 지난 기억")
_HELD_UNTIL = Phrase("It held only until {day}.", "{day}까지만 유효했습니다.")
_LAST_PASS = "upkeep.at"
_MOST_REMARKS = 8


def _upkeep(rt: Runtime, run: Run[orders.Upkeep]) -> dict[str, Any]:
    """The homes are in the payload: nothing is looked up in the environment when it runs."""
    return {address: _tend(rt, run, address) for address in run.order.homes}


def _tend(rt: Runtime, run: Run[orders.Upkeep], address: str) -> dict[str, Any]:
    home, request, engine = rt.path(address), run.job.request, run.order.engine or rt.engine
    made = run.step(f"plan {address}", lambda: codec.dump(plan.make(rt, home, rt.model(engine))))
    found = codec.load(Plan, made)
    run.transaction(f"file {address}", partial(_file, rt, home, found, request))
    lapsed = run.step(f"staged {address}", partial(drain.catch_up, rt, home, request))
    return {"remarks": found.remarks, "unchecked": found.unchecked, "lapsed": lapsed}


def _file(rt: Runtime, home: Path, found: Plan, request: str | None, conn: Connection) -> None:
    """What already waits for an answer is not sent again unless something new has joined it."""
    marks.put(conn, plan.refusals(rt.address(home)), found.refused)
    subject, offers = f"upkeep:{rt.address(home)}", found.candidates
    offered = set(map(filing.identity_of, offers))
    for proposal in proposals.find(conn, OPEN_STATES, subject=subject):
        if filing.identity_of(proposal.candidate) not in offered:
            approvals.withdraw(conn, proposal, "no longer needed")
    if not filing.unseen(conn, offers):
        return
    language, name = notices.usual_language(rt, conn), profiles.at(home).name
    lines = found.remarks[:_MOST_REMARKS]
    if found.unchecked:
        lines.append(_UNCHECKED(language, count=len(found.unchecked), profile=name))
    title, where = _TITLE(language, profile=name), destinations.for_approver(rt.config)
    more: dict[str, Any] = {"subject": subject, "intro": "\n".join(lines), "request": request}
    filing.file_report(rt, conn, "upkeep", title, offers, where, language, **more)


def _staged(rt: Runtime, run: Run[orders.DrainStaged]) -> None:
    """Queued by an answer to a staged write, so that its pending file goes at once."""
    home = rt.path(run.order.home)
    with rt.db.read() as conn:
        has_news = drain.has_news(rt, conn, home)
    if has_news:
        drain.catch_up(rt, home)


def _join(rt: Runtime, run: Run[orders.JoinPlan]) -> None:
    run.transaction("join", lambda conn: daily.join(rt, conn, run.job))


def _period(rt: Runtime) -> float | None:
    return rt.config.upkeep.every_days * 86400 if _homes(rt) else None


def _queue_weekly(rt: Runtime) -> None:
    with rt.db.write() as conn:
        homes, queued = _homes(rt), [one.homes for one in queue.unfinished(conn, orders.Upkeep)]
        # A new install is left in peace for a week, unless Hermes is already refusing entries.
        if marks.get(conn, _LAST_PASS) is None:
            homes = list(filter(_is_over_budget, homes))
        if homes and rt.config.lessons.enabled:  # corrections go first, so they do not wait
            queue.enqueue(conn, orders.Digest(rt.engine), rt.clock())
        # A job each, so that one profile's failure holds up no other.
        for order in (orders.Upkeep((rt.address(home),), rt.engine) for home in homes):
            if order.homes not in queued:
                queue.enqueue(conn, order, rt.clock(), priority=Priority.BACKGROUND)


def _retire_lapsed(rt: Runtime) -> None:
    """Each is offered once. One that is kept is still recalled as lapsed."""
    offers = defaultdict[Destination, list[Candidate]](list)
    with rt.db.read() as conn:
        language, known = notices.usual_language(rt, conn), catalogue.of(conn)
        rows = known.lapsed(str(rt.config.local_time(rt.clock()).date())) if _homes(rt) else []
    for row in rows:
        with suppress(HegiError):  # a store that is away, or cannot remove
            if memory := rt.store(row.store).get(row.id):
                note, name = _HELD_UNTIL(language, day=row.valid_until), f"lapsed:{row.seq}"
                removal = revise.forgetting(rt, listing.Found(row.store, memory))
                offer = replace(removal, notes=(note,), identity=name)
                offers[destinations.for_audience(rt, row.audience)].append(offer)
    for where, listed in offers.items():
        with rt.db.write() as conn:
            if new := filing.unseen(conn, listed)[:_MOST_REMARKS]:
                filing.file_report(rt, conn, "upkeep", _LAPSED(language), new, where, language)


def _watch_staged(rt: Runtime) -> None:
    with rt.db.read() as conn:
        changed = [home for home in _homes(rt) if drain.has_news(rt, conn, home)]
    failures = []
    for home in changed:
        try:
            drain.catch_up(rt, home, hold=rt.config.lessons.enabled)
        except OSError as error:
            failures.append(f"{error.filename}: {error.strerror}")
    with rt.db.write() as conn:
        if marks.get(conn, filing.HELD) and daily.is_due(rt, conn):
            daily.release(rt, conn)
    if failures:
        raise InputError(f"staged writes cannot be drained: {'; '.join(failures)}")


def _homes(rt: Runtime) -> list[Path]:
    if not (rt.config.upkeep.enabled and rt.config.memory.enabled):
        return []
    return [profile.home for profile in profiles.selected(rt.home.root, rt.config.profiles)]


def _is_over_budget(home: Path) -> bool:
    own = settings.read_or_defaults(home)
    try:
        return any(
            memory_files.size(memory_files.read(memory_files.path_of(home, name)).entries)
            > own.limit(name)
            for name in memory_files.FILE_NAMES
        )
    except InputError:
        return False


@hookimpl
def hegi_proposers() -> Iterable[Service[Runtime]]:
    workflows = (
        Workflow(orders.Upkeep, _upkeep),
        Workflow(orders.DrainStaged, _staged),
        Workflow(orders.JoinPlan, _join),
    )
    duties = (
        Duty("staged writes", _watch_staged),
        Duty("lapsed memories", _retire_lapsed, 3600),
        Duty("upkeep", _queue_weekly, _period, _LAST_PASS),
    )
    return [Service(workflows, duties)]


def waiting(rt: Runtime, profile: Profile) -> list[Proposal]:
    with rt.db.read() as conn:
        return [
            proposal
            for proposal in proposals.find(conn, OPEN_STATES)
            if proposal.candidate.kind in ("upkeep", "staged")
            and proposal.change.store.profile == rt.address(profile.home)
        ]


def rehearse(rt: Runtime, profile: Profile) -> tuple[list[Proposal], dict[str, Any]]:
    made = plan.make(rt, profile.home, rt.model(rt.engine))
    backlog = drain.review(rt, profile.home)
    filed = {
        filing.identity_of(proposal.candidate): proposal
        for proposal in waiting(rt, profile)
        if proposal.id not in backlog.withdrawn
    }

    def proposal(number: int, candidate: Candidate) -> Proposal:
        unfiled = filing.rehearsed(rt, number, candidate)
        return filed.get(filing.identity_of(candidate), unfiled)

    found = [proposal(n, c) for n, c in enumerate((*made.candidates, *backlog.new), 1)]
    found += [p for p in filed.values() if p.candidate.kind == "staged" and p not in found]
    lapsed = list(backlog.lapsed.values())
    return found, {"remarks": made.remarks, "unchecked": made.unchecked, "lapsed": lapsed}
