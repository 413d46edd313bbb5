"""Commands that look for proposals: `lessons` and `upkeep`."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from hegi_memory.api.queries import as_json
from hegi_memory.api.requests import may_approve
from hegi_memory.cli import proposals as review
from hegi_memory.cli import session
from hegi_memory.cli.invocation import Invocation
from hegi_memory.collect import sessions
from hegi_memory.config import load_config
from hegi_memory.errors import HegiError, InputError
from hegi_memory.hermes import profiles
from hegi_memory.model import orders
from hegi_memory.model.lessons import Lesson
from hegi_memory.model.proposals import OPEN_STATES, Proposal
from hegi_memory.propose.lessons import digest, jobs
from hegi_memory.propose.upkeep.jobs import rehearse, waiting
from hegi_memory.records import cards, filing, proposals


def lessons(inv: Invocation) -> int:
    days, is_dry = 30 if inv.args.full else 1, inv.args.dry_run or not inv.args.execute
    is_approver = _may_approve(inv)
    with session.client(inv).reading() as rt:
        if not sessions.sources(rt):
            raise HegiError(f"{inv.home.hermes_state} does not exist: there is no session to read")
        since, engine = rt.clock() - days * 86400, rt.engine
    found, told = _rehearsed(inv, since) if is_dry else _filed(inv, since, engine)
    with session.queries(inv) as ask, ask.rt.db.read() as conn:
        waiting, found = digest.filed(conn, OPEN_STATES), ask.readable(found)
    period = "the last day" if days == 1 else f"the last {days} days"
    outcome = f"{len(found)} to propose" if found else "nothing new to propose"
    inv.say(f"Read {told['rows']:,} new rows from {period}, by the `{engine}` engine: {outcome}.")
    for line, seen_by in told["remarks"].items():
        if ask.viewer.may_see(seen_by):
            inv.say(filing.safe(line))
    inv.complain(told["troubles"])
    if not is_dry and is_approver and inv.interactive:
        ended = {proposal.id: proposal for proposal in review.walk(inv, waiting)}
        found = [ended.get(proposal.id, proposal) for proposal in found]
    else:
        _describe(inv, found)
        if found and is_dry:
            inv.say("\nNothing was filed. --execute files these for approval.")
        if count := len(waiting):
            how = "with `hegi review`" if is_approver else "from the approver"
            inv.say(f"\nWaiting for an answer, {how}: {count}. Nothing changes until then.")
    inv.emit([{**as_json(inv.home, p), "topic": p.change.fields.get("topic", "")} for p in found])
    return int(bool(told["troubles"]) or (not is_dry and session.client(inv).has_failed(found)))


def _rehearsed(inv: Invocation, since: float) -> tuple[list[Proposal], dict[str, Any]]:
    with session.client(inv).reading() as rt, inv.progress("Reading sessions"):
        learnt, rows, troubles = list[Lesson](), 0, []
        for source in sessions.sources(rt):
            try:
                order, _ = sessions.unread(rt, source, since)
                learnt += jobs.learn(rt, order)
                rows += order.rows
            except InputError as error:
                troubles.append(str(error))
        made = digest.make(rt, since, learnt)
        found = [
            filing.rehearsed(rt, number, offer.candidate)
            for number, offer in enumerate(made.offers, 1)
        ]
    return found, {"rows": rows, "remarks": made.remarks, "troubles": made.troubles + troubles}


def _filed(inv: Invocation, since: float, engine: str) -> tuple[list[Proposal], dict[str, Any]]:
    outcome = session.run(inv, orders.FindLessons(since, engine))
    told = replace(outcome, jobs=[job for job in outcome.jobs if job.id == outcome.value]).value
    inv.complain(outcome.failures)
    with session.client(inv).reading() as rt, rt.db.read() as conn:
        return [p for report in told["reports"] for p in proposals.of_report(conn, report)], told


def _may_approve(inv: Invocation) -> bool:
    """Refuses a home in which nothing may be proposed."""
    config = load_config(inv.home)
    if not config.memory.enabled:
        raise InputError(f"{inv.home.config} says `memory.enabled: false`")
    return may_approve(config)


def _describe(inv: Invocation, found: Sequence[Proposal]) -> None:
    for report, listed in groupby(() if inv.json else found, lambda one: one.report):
        inv.say(f"\nReport {report}" if report else "\nNot filed yet")
        for one in listed:
            changes, notes = one.candidate.changes, one.candidate.notes
            inv.say(filing.safe(cards.proposal(inv.home, one.number, changes, "en", notes)))


_HEADINGS = {"remarks": "", "unchecked": "Could not check: ", "lapsed": "No longer applies: "}


def upkeep(inv: Invocation) -> None:
    is_approver = _may_approve(inv)
    with session.client(inv).reading() as rt:
        chosen = profiles.selected(inv.home.root, inv.args.names or rt.config.profiles)
        homes = tuple(rt.address(profile.home) for profile in chosen)
    told = session.request(inv, orders.Upkeep(homes)) if inv.args.execute else {}
    listed: list[Proposal] = []
    with session.queries(inv) as ask:
        for profile, address in zip(chosen, homes, strict=True):
            if inv.args.execute:
                found, lines = waiting(ask.rt, profile), told[address]
            else:
                with inv.progress(f"Looking at {profile.name}"):
                    found, lines = rehearse(ask.rt, profile)
            # Other profiles' files, and what Hermes staged in any chat, are the approvers' to see.
            if not ask.is_approvers:
                inv.say(f"{profile.name}: {len(found)} for the approver to decide")
                continue
            found = ask.readable(found)
            outcome = f"{len(found)} to decide" if found else "nothing to propose"
            notes = (f"  {top}{line}" for name, top in _HEADINGS.items() for line in lines[name])
            inv.say("\n".join([f"{profile.name}: {outcome}", *map(filing.safe, notes)]))
            _describe(inv, found)
            inv.say()
            listed += found
    inv.emit([as_json(inv.home, proposal) for proposal in listed])
    if listed and not inv.args.execute:
        inv.say("Nothing was filed. --execute sends these for approval.")
    elif listed:
        how = "`hegi review`, or `hegi reply REPORT_ID apply`" if is_approver else "Telegram"
        inv.say(f"Nothing changes until it is approved, in {how}.")
