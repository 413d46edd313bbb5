"""`hegi upkeep`."""

from typing import Any

from hegi_memory.cli import session
from hegi_memory.cli.invocation import Invocation
from hegi_memory.cli.proposals import as_json
from hegi_memory.cli.viewer import viewer_of
from hegi_memory.errors import InputError
from hegi_memory.hermes import profiles
from hegi_memory.hermes.profiles import Profile
from hegi_memory.model.audience import TERMINAL
from hegi_memory.model.proposals import OPEN_STATES, Candidate, Proposal
from hegi_memory.propose.upkeep import drain, plan
from hegi_memory.records import audiences, cards, filing, proposals
from hegi_memory.runtime import Runtime

_HEADINGS = {"remarks": "", "unchecked": "Could not check: ", "lapsed": "No longer applies: "}


def run(inv: Invocation) -> int:
    with session.reading(inv) as rt:
        chosen = profiles.selected(inv.home.root, inv.args.names or rt.config.profiles)
        if not rt.config.memory.enabled:
            raise InputError(f"{inv.home.config} says `memory.enabled: false`")
        may_approve = session.may_approve(rt.config)
        homes = [rt.address(profile.home) for profile in chosen]
    told = {}
    if inv.args.execute:
        told = session.request(inv, "upkeep", {"homes": homes})
    listed: list[Proposal] = []
    with session.reading(inv) as rt:
        for profile in chosen:
            if inv.args.execute:
                found, lines = _waiting(rt, profile), told[rt.address(profile.home)]
            else:
                with inv.progress(f"Looking at {profile.name}"):
                    found, lines = _rehearsed(rt, profile)
            # Other profiles' files, and what Hermes staged in any chat, are the approvers' to see.
            if not viewer_of(inv, rt).may_see(TERMINAL):
                inv.say(f"{profile.name}: {len(found)} for the approver to decide")
                continue
            with rt.db.read() as conn:
                found = [p for p in found if audiences.may_read(viewer_of(inv, rt), conn, p)]
            _describe(inv, profile, found, lines)
            listed += found
    inv.emit([as_json(inv.home, proposal) for proposal in listed])
    if listed and not inv.args.execute:
        inv.say("Nothing was filed. --execute sends these for approval.")
    elif listed:
        how = "`hegi review`, or `hegi reply REPORT_ID apply`" if may_approve else "Telegram"
        inv.say(f"Nothing changes until it is approved, in {how}.")
    return 0


def _waiting(rt: Runtime, profile: Profile) -> list[Proposal]:
    with rt.db.read() as conn:
        return [
            proposal
            for proposal in proposals.find(conn, OPEN_STATES)
            if proposal.candidate.kind in ("upkeep", "staged")
            and proposal.change.store.profile == rt.address(profile.home)
        ]


def _rehearsed(rt: Runtime, profile: Profile) -> tuple[list[Proposal], dict[str, Any]]:
    made = plan.make(rt, profile.home, rt.model(rt.engine))
    backlog = drain.review(rt, profile.home)
    filed = {
        filing.identity_of(proposal.candidate): proposal
        for proposal in _waiting(rt, profile)
        if proposal.id not in backlog.withdrawn
    }

    def proposal(number: int, candidate: Candidate) -> Proposal:
        unfiled = filing.rehearsed(rt, number, candidate)
        return filed.get(filing.identity_of(candidate), unfiled)

    found = [proposal(n, c) for n, c in enumerate((*made.candidates, *backlog.new), 1)]
    found += [p for p in filed.values() if p.candidate.kind == "staged" and p not in found]
    lapsed = list(backlog.lapsed.values())
    return found, {"remarks": made.remarks, "unchecked": made.unchecked, "lapsed": lapsed}


def _describe(
    inv: Invocation, profile: Profile, found: list[Proposal], lines: dict[str, list[str]]
) -> None:
    inv.say(f"{profile.name}: {f'{len(found)} to decide' if found else 'nothing to propose'}")
    for name, heading in _HEADINGS.items():
        for line in lines[name]:
            inv.say(f"  {heading}{filing.safe(line)}")
    report = ""
    for proposal in () if inv.json else found:
        if proposal.report != report:
            report = proposal.report
            inv.say(f"\nReport {report}" if report else "\nNot filed yet")
        candidate = proposal.candidate
        inv.say(
            filing.safe(
                cards.proposal(inv.home, proposal.number, candidate.changes, "en", candidate.notes)
            )
        )
    inv.say()
