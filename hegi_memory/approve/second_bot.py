"""A second bot that listens for itself, so that no reply is lost while Hermes is busy or down."""

from collections.abc import Callable

from hegi_memory.errors import HegiError
from hegi_memory.home import Home
from hegi_memory.jobs.service import Duty, Service
from hegi_memory.runtime import Runtime

_troubles: dict[Home, Callable[[], str]] = {}


def _start(rt: Runtime) -> Callable[[], None] | None:
    if not (rt.config.uses_telegram and rt.config.telegram.approval_bot_token_env):
        return None
    # Only now: python-telegram-bot is slow to load, and every command loads this module.
    from hegi_memory.telegram.listener import Listener, Receiver

    receiver = Receiver(rt.home, rt.config, rt.clock, rt.wake)
    listener = Listener(rt.home, rt.config, receiver.receive)
    _troubles[rt.home] = lambda: listener.trouble

    def stop() -> None:
        del _troubles[rt.home]
        listener.stop()
        receiver.close()

    return stop


def _check(rt: Runtime) -> None:
    """The listener has a thread of its own, and only the worker writes down problems."""
    if rt.home in _troubles and (trouble := _troubles[rt.home]()):
        raise HegiError(f"the second bot cannot receive replies: {trouble}")


SERVICE = Service[Runtime](duties=(Duty("second bot", _check),), background=_start)
