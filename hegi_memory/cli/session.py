"""The API as a command uses it: as the viewer that its output reaches, and aloud."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from hegi_memory.api.queries import Queries
from hegi_memory.api.requests import Client, Outcome, may_approve
from hegi_memory.cli.invocation import Invocation
from hegi_memory.config import load_config
from hegi_memory.errors import HegiError, InputError
from hegi_memory.hermes import turn
from hegi_memory.model import commands
from hegi_memory.model.audience import TERMINAL
from hegi_memory.model.orders import Order
from hegi_memory.model.proposals import Candidate, Proposal
from hegi_memory.records import audiences


def client(inv: Invocation) -> Client:
    return Client(inv.home, inv.host)


@contextmanager
def queries(
    inv: Invocation, *also: str, own: bool = False, curator: bool = False
) -> Iterator[Queries]:
    """An agent's shell answers into a chat. `also` are further places, and can only narrow it."""
    places = tuple(dict.fromkeys((*turn.of_this_command(), *also)))
    with (client(inv).curator() if curator else client(inv)).reading(own=own) as rt:
        yield Queries(rt, audiences.viewer_at(rt, places, inv.home.root))


def places(inv: Invocation) -> list[str]:
    """The audiences that `--for` names."""
    chats = [chat.strip() for chat in inv.args.chats]
    if wrong := [chat for chat in chats if not re.fullmatch(r"-?[0-9]+|[a-z][\w-]*:\S+", chat)]:
        raise InputError(
            f"--for takes a group's id, or a person's for their private chat: {wrong[0]}"
        )
    return [load_config(client(inv).curator().home).conversations.place(c).audience for c in chats]


def origin(inv: Invocation) -> str:
    """Whom new text is for: where it is typed, unless a person at a terminal names a chat."""
    here, named = turn.of_this_command(), places(inv)
    if named[1:] or (named and is_in_a_chat() and here != (named[0],)):
        raise InputError("--for takes one chat here, and in an agent's shell only its own")
    return named[0] if named else here[0] if len(here) == 1 else TERMINAL


def is_in_a_chat() -> bool:
    return turn.of_this_command() != (TERMINAL,)


def require_terminal(what: str) -> None:
    if is_in_a_chat():
        raise HegiError(f"{what} can show text from any chat, so run it yourself, at a terminal")


def run(inv: Invocation, order: Order) -> Outcome:
    with inv.progress("Working"):
        return client(inv).run(order)


def request(inv: Invocation, order: Order) -> Any:
    outcome = run(inv, order)
    result = outcome.value
    inv.complain(outcome.failures)
    return result


def answer(inv: Invocation, report: str, words: str, proposal: str = "") -> Outcome:
    with inv.progress("Working"):
        outcome = client(inv).answer(report, words, proposal)
    for message in outcome.messages:
        show(inv, message)
    inv.complain(outcome.failures)
    return outcome


def show(inv: Invocation, message: str) -> None:
    """It was worded for a chat, and a terminal has no message to reply to."""
    if report := commands.report_in(message):
        message += f"\nTo reply from here: {inv.args.hegi_parser.prog} reply {report} WORDS"
    inv.say(message + "\n")


def offer(inv: Invocation, title: str, candidates: Sequence[Candidate]) -> list[Proposal]:
    """File what the person asked for, and approve it if the terminal may. Returns it as it ends."""
    with inv.progress("Working"):
        filed, outcome = client(inv).offer(title, candidates)
    inv.complain(outcome.failures)
    if may_approve(load_config(inv.home)):
        answer(inv, filed[0].report, "remember")
        return client(inv).now([proposal.id for proposal in filed])
    inv.say(f"Filed as report {filed[0].report}. Nothing changes until the approver replies to it.")
    return filed
