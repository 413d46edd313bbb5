"""`hegi undo`."""

from sqlalchemy import Connection

from hegi_memory.cli import session
from hegi_memory.cli.invocation import Invocation
from hegi_memory.cli.proposals import as_json
from hegi_memory.cli.viewer import viewer_of
from hegi_memory.errors import HegiError, InputError
from hegi_memory.hermes import profiles
from hegi_memory.home import Home
from hegi_memory.memory import ledger
from hegi_memory.model.proposals import Candidate, Proposal
from hegi_memory.records import approvals, proposals
from hegi_memory.util import addresses

_UNKNOWN = "the ledger has no memory or proposal {name}; `hegi recall` shows the ids"


def undo(inv: Invocation) -> int:
    with session.reading_own(inv) as rt, rt.db.read() as conn:
        proposal = _last_change(conn, inv.args.id, inv.home)
        changes = approvals.reverts(conn, proposal.id)
        if not all(viewer_of(inv, rt).may_see(change.audience) for change in changes):
            raise InputError(_UNKNOWN.format(name=inv.args.id))
        may_approve = session.may_approve(rt.config)
        for store in {change.store for change in changes}:
            if "revert" not in rt.store(store).operations:
                raise HegiError(f"the {store.name} store cannot undo; change it there by hand")
    if not changes:
        raise HegiError(f"{inv.args.id} was adopted or purged, and that cannot be undone")
    if may_approve:
        session.answer(inv, proposal.report, "undo", proposal.id)
        with session.reading(inv) as rt, rt.db.read() as conn:
            ended = [proposals.require(conn, proposal.id)]
        ok = ended[0].state == "undone"
    else:
        candidate = Candidate("edit", changes[-1], first=tuple(changes[:-1]), gated=False)
        ended, ok = session.offer(inv, f"Undo {inv.args.id}", [candidate]), True
    inv.emit({"ok": ok, "proposals": [as_json(inv.home, proposal) for proposal in ended]})
    return 0 if ok else 1


def _last_change(conn: Connection, name: str, home: Home) -> Proposal:
    """The newest proposal on this memory that still stands. Another profile's is `ID@PROFILE`."""
    memory_id, _, profile = name.partition("@")
    (owner,) = profiles.selected(home.root, [profile] if profile else ())
    entries = ledger.entries(conn, memory_id=memory_id, profile=addresses.of(home, owner.home))
    if not (entries or profile):
        entries = ledger.entries(conn, memory_id=name) or ledger.entries(conn, proposal_id=name)
    if not entries:
        raise InputError(_UNKNOWN.format(name=name))
    for entry in reversed(entries):
        proposal = proposals.get(conn, entry.proposal_id)
        if proposal and proposal.state == "committed" and entry.op != "revert":
            return proposal
    raise HegiError(f"{name} is already undone")
