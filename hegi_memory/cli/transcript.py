"""`hegi minutes FILE`."""

from pathlib import Path

from hegi_memory.api.queries import as_json
from hegi_memory.cli import session
from hegi_memory.cli.invocation import Invocation
from hegi_memory.errors import InputError
from hegi_memory.language import transcripts
from hegi_memory.model import orders
from hegi_memory.report.minutes import sections


def minutes(inv: Invocation) -> int:
    session.require_terminal("a transcript's minutes")
    path, day = Path(inv.args.file).expanduser().absolute(), inv.args.date
    transcripts.read(path)
    with session.client(inv).reading(own=True) as rt:
        known = rt.conversations
    chat_id = inv.args.chat_id or known.first.id
    # The conversation decides who may see it, so that is never guessed.
    if chat_id not in known.by_chat if inv.args.chat_id else len(known.groups) > 1:
        held = ", ".join(group.id for group in known.groups) or "none is configured"
        raise InputError(f"--chat-id must name the group whose meeting this was: {held}")
    order = orders.ReadTranscript(str(path), known.at(chat_id).id, str(day or ""))
    name = session.request(inv, order)
    with session.queries(inv, own=True) as ask:
        meeting = ask.minutes(name)
    listed = [as_json(inv.home, proposal) for proposal in meeting.proposals]
    report = meeting.report
    inv.emit({**meeting.summary, "report": report and report.id, "proposals": listed})
    if report is None:
        inv.warn(f"hegi: {name} has no minutes yet; see `hegi status`")
        return 1
    inv.say("\n\n".join(sections(report, whole=True)) + "\n")
    for proposal in meeting.proposals:
        inv.say(f"{proposal.number}. [{proposal.state}] {proposal.text}")
    if not day:
        inv.say(f"The meeting is dated {report.date}. If that is wrong, give --date.")
    inv.say(f"Filed as report {report.id}. Nothing is kept until an approver replies to it.")
    return 0
