"""Commands that change what is kept: `edit`, `forget` and `undo`."""

import os
import secrets
import shlex
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from hegi_memory import limits
from hegi_memory.api.queries import as_json
from hegi_memory.api.requests import may_approve
from hegi_memory.cli import session
from hegi_memory.cli.invocation import Invocation
from hegi_memory.errors import InputError
from hegi_memory.jobs import queue
from hegi_memory.memory import ledger, revise
from hegi_memory.memory.listing import Found
from hegi_memory.model import orders
from hegi_memory.model.proposals import Candidate, Proposal
from hegi_memory.model.sources import Evidence
from hegi_memory.records import cards
from hegi_memory.util.files import write_atomic
from hegi_memory.util.textfile import decode, read_text

_MOST_BYTES = 4 * limits.MESSAGE_CHARS
_SNAPSHOT = (
    "Hermes reads this file when a session starts, so a running session keeps the old text "
    "until /new."
)
_WHEN = {
    "memory": _SNAPSHOT,
    "user": _SNAPSHOT,
    "skills": "It holds from the next time an agent opens the skill. The list of skills in its "
    "prompt follows after a gateway restart, in new sessions.",
}
_NEXT_TURN = (
    "It holds from the agents' next turn. A session that was already reminded of the old text "
    "is told to disregard it, but may keep it in its history until /new."
)


def edit(inv: Invocation) -> int:
    with session.queries(inv, own=True) as ask:
        found = _live(revise.find(ask.rt, inv.args.id, ask.viewer), inv.args.id)
        candidate = revise.editing(ask.rt, found, _wording(inv, found.memory.text))
    (proposal,) = session.offer(inv, f"Edit {found.memory.id}", [candidate])
    return _finish(inv, found, proposal, {})


def remember(inv: Invocation) -> int:
    with session.queries(inv, own=True) as ask:
        said = Evidence("terminal", secrets.token_hex(4), "")
        candidate = revise.remembering(ask.rt, " ".join(inv.args.words), session.origin(inv), said)
    return _offer(inv, "Remember", candidate)


def pin(inv: Invocation) -> int:
    with session.queries(inv, own=True) as ask:
        found = _live(revise.find(ask.rt, inv.args.id, ask.viewer), inv.args.id)
        candidate = revise.pinning(ask.rt, found, inv.args.hegi_command == "pin")
    return _offer(inv, f"{inv.args.hegi_command.capitalize()} {found.memory.id}", candidate)


def _offer(inv: Invocation, title: str, candidate: Candidate) -> int:
    (proposal,) = session.offer(inv, title, [candidate])
    inv.emit([as_json(inv.home, proposal)])
    return 0 if proposal.state in ("committed", "pending") else 1


def forget(inv: Invocation) -> int:
    with session.queries(inv, own=True) as ask:
        found, acts_now = revise.find(ask.rt, inv.args.id, ask.viewer), may_approve(ask.rt.config)
        if inv.args.purge:
            candidates = revise.purging(ask.rt, found, in_terminal=acts_now)
        else:
            candidates = [revise.forgetting(ask.rt, _live(found, inv.args.id))]
    if acts_now and candidates[1:]:
        _choose(inv, candidates)
    title = f"{'Purge' if inv.args.purge else 'Forget'} {found.memory.id}"
    proposal, *others = session.offer(inv, title, candidates)
    outcome: dict[str, Any] = {}
    if inv.args.purge and proposal.state == "committed":
        with session.client(inv).reading() as rt, rt.db.read() as conn:
            jobs = queue.find(conn, ["done"], kind=orders.Purge.kind)
        results = [job.result for job in jobs if job.order(orders.Purge).proposal == proposal.id]
        outcome = {"purged": True, **results[0]} if results else {"purged": False, "ok": False}
        outcome["related"] = [as_json(inv.home, other) for other in others]
        if left := [str(other.number) for other in others if other.state == "pending"]:
            again = f"hegi reply {proposal.report} forget {' '.join(left)}"
            inv.say(f"The related records stay. To purge them too, or some: {again}")
    return _finish(inv, found, proposal, outcome)


def _choose(inv: Invocation, candidates: list[Candidate]) -> None:
    """Here the command is the approval, so the related records are listed before it is given."""
    for number, one in enumerate(candidates, 1):
        inv.say(cards.proposal(inv.home, number, one.changes, "en", one.notes))
    asked = inv.interactive and inv.ask("Numbers to purge with 1, or Enter for none: ")
    if asked is None:
        raise InputError("no answer was given; nothing was changed")
    places = {str(n + 1): n for n in range(len(candidates))}
    for word in (asked or "").replace(",", " ").split():
        if word not in places:
            raise InputError(f"{word} is not one of the numbers; nothing was changed")
        candidates[places[word]] = replace(candidates[places[word]], optional=False)


def _finish(inv: Invocation, found: Found, proposal: Proposal, outcome: dict[str, Any]) -> int:
    with session.client(inv).reading() as rt, rt.db.read() as conn:
        made = ledger.entries(conn, proposal_id=proposal.id)
    when = _WHEN.get(found.store.name, _NEXT_TURN)
    result = {
        "ok": proposal.state in ("committed", "pending"),
        "id": made[-1].memory_id if made else found.memory.id,
        "takes_effect": when,
        "proposals": [as_json(inv.home, proposal)],
        **outcome,
    }
    inv.emit(result)
    if result["ok"] and found.live:
        inv.say(when if made else f"Once it is approved: {when}")
    return 0 if result["ok"] else 1


def _live(found: Found, name: str) -> Found:
    if not found.live:
        raise InputError(
            f"{name} is archived: `hegi undo {name}` brings it back, "
            f"and `hegi forget {name} --purge` erases it"
        )
    return found


def _wording(inv: Invocation, old: str) -> str:
    args, editor = inv.args, os.environ.get("VISUAL") or os.environ.get("EDITOR")
    if sum((bool(args.words), args.text is not None, args.file is not None)) > 1:
        raise InputError("give the new text once: as words, with --text or with --file")
    if args.words or args.text is not None:
        return " ".join(args.words) or str(args.text)
    if args.file:
        return read_text(Path(args.file).expanduser(), _MOST_BYTES, piped=True)
    if not inv.interactive and sys.stdin:
        raw = getattr(sys.stdin, "buffer", None)
        piped = decode(raw.read(_MOST_BYTES + 4), "standard input") if raw else sys.stdin.read()
        if piped or not editor:
            return piped
    return _from_editor(editor or "vi", old)


def _from_editor(editor: str, old: str) -> str:
    with tempfile.TemporaryDirectory(prefix="hegi-") as folder:
        path = Path(folder, "memory.md")
        write_atomic(path, old + "\n")
        try:
            status = subprocess.call([*shlex.split(editor), str(path)])
        except (OSError, ValueError) as error:
            raise InputError(f"the editor `{editor}` cannot be run: {error}") from None
        if status:
            raise InputError(f"`{editor}` exited with status {status}; nothing was changed")
        return read_text(path, _MOST_BYTES)


def undo(inv: Invocation) -> int:
    with session.queries(inv, own=True) as ask:
        proposal, changes = ask.last_change(inv.args.id)
    if may_approve(ask.rt.config):
        session.answer(inv, proposal.report, "undo", proposal.id)
        ended = session.client(inv).now([proposal.id])
        ok = ended[0].state == "undone"
    else:
        candidate = Candidate("edit", changes[-1], first=tuple(changes[:-1]), gated=False)
        ended, ok = session.offer(inv, f"Undo {inv.args.id}", [candidate]), True
    inv.emit({"ok": ok, "proposals": [as_json(inv.home, proposal) for proposal in ended]})
    return 0 if ok else 1
