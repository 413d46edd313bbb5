"""Who reads a command's output. An agent's shell answers into a chat."""

from hegi_memory.cli.invocation import Invocation
from hegi_memory.errors import HegiError
from hegi_memory.hermes import turn
from hegi_memory.memory.recalled import Viewer
from hegi_memory.model.audience import TERMINAL
from hegi_memory.recall import lookup
from hegi_memory.runtime import Runtime


def viewer_of(inv: Invocation, rt: Runtime, *also: str) -> Viewer:
    """`also` are further places where the output will be shown. They can only narrow it."""
    places = dict.fromkeys((*turn.of_this_command(), *also))
    return lookup.viewer_at(rt, tuple(places), inv.home.root)


def is_in_a_chat() -> bool:
    return turn.of_this_command() != (TERMINAL,)


def require_terminal(what: str) -> None:
    if is_in_a_chat():
        raise HegiError(f"{what} can show text from any chat, so run it yourself, at a terminal")
