"""Hermes's way in. `register` runs in every `hermes` command, so it loads almost nothing."""

import contextvars
import importlib
import logging
import os
import threading
import time
from typing import Any

from hegi_memory.hermes import host
from hegi_memory.hermes.host import Host
from hegi_memory.home import Home

_logger = logging.getLogger(__name__)
# A gateway writes its pid within seconds of loading its plugins.
_GATEWAY_PATIENCE = 300


class _Plugin:
    """One for each home in a process, however often Hermes calls `register`."""

    def __init__(self, home: Home, ctx: Any, gateway: Home) -> None:
        self.home, self.ctx = home, ctx
        self._gateway = gateway
        self._wake, self._stop = threading.Event(), threading.Event()
        self._hook: Any = None
        self._lent: Any = None
        self._has_context = False
        self._thread: threading.Thread | None = None
        self._guests: dict[str, _Plugin] = {}
        """By name: the other profiles that it runs, where Hermes does not register them itself."""

    def on_message(self, event: Any = None, **more: Any) -> dict[str, str] | None:
        self.watch()
        if self._guests and (guest := self._guests.get(event.source.profile)):
            return self._for_guest(guest, event, more)
        if self.home != self._gateway:
            self._borrow_context()
        return self._take(event, **more)

    def on_turn(self) -> None:
        """A turn's context also holds that turn's choice of model, so it is the last resort."""
        if not self._has_context and (self.home != self._gateway or host.served(self.home)):
            host.keep_credentials(self.home)

    def watch(self) -> None:
        if not (self._stop.is_set() or (self._thread and self._thread.is_alive())):
            # A new thread would start outside the profile that Hermes is acting for.
            run = contextvars.copy_context().run
            self._thread = threading.Thread(None, run, "hegi-worker", [self._work], daemon=True)
            self._thread.start()

    def unload(self) -> None:
        if _plugins.get(self.home) is self:
            del _plugins[self.home]
        self._stop.set()
        self._wake.set()

    def _borrow_context(self) -> None:
        host.keep_credentials(self.home)
        self._has_context = True

    def _take(self, event: Any, gateway: Any = None, **_: Any) -> dict[str, str] | None:
        if gateway is not self._lent:
            importlib.import_module("hegi_memory.hermes.adapters").link(self.home).keep(gateway)
            self._lent = gateway
        outcome: dict[str, str] | None = self._approval_hook()(event)
        return outcome

    def _for_guest(self, guest: "_Plugin", event: Any, more: Any) -> dict[str, str] | None:
        from hegi_memory.hermes import policy

        # A chat that is routed to a profile through another's bot is not yet in its context.
        if self.ctx.profile_name == event.source.profile:
            guest._borrow_context()
        # A joined profile only drops a reply, which its curator must have had first.
        has_joined = getattr(policy.current(guest.home), "curator", "")
        first, second = (self, guest) if has_joined else (guest, self)
        return first._take(event, **more) or second._take(event, **more)

    def _host_guests(self) -> None:
        """A 0.19 gateway that serves all profiles loads only its own profile's plugins."""
        from hegi_memory.hermes import settings

        if not settings.read_or_defaults(self.home.root).serves_all_profiles:
            return
        while not self._stop.wait(0.5):
            for name in set(host.served(self.home)) - set(self._guests):
                home = host.named(self.home, name)
                if home not in _plugins and home.config.exists():
                    host.require_credentials(home)
                    self._guests[name] = _plugins[home] = _Plugin(home, self.ctx, self.home)
                    self._guests[name].watch()

    def _approval_hook(self) -> Any:
        if self._hook is None:
            from hegi_memory.approve.hook import ApprovalHook

            self._hook = ApprovalHook(self.home, self._wake.set)
        return self._hook

    def _work(self) -> None:
        deadline = time.monotonic() + _GATEWAY_PATIENCE
        homes = {self.home, self._gateway}
        while os.getpid() not in map(host.recorded_pid, homes):
            if self._stop.wait(0.25) or time.monotonic() > deadline:
                return
        self._approval_hook()
        # `on_unload` came to Hermes together with one `register` for each profile.
        if self.home == self._gateway and not hasattr(self.ctx, "on_unload"):
            threading.Thread(target=self._host_guests, name="hegi-profiles", daemon=True).start()
        while not self.home.config.exists():
            if self._stop.wait(0.5):
                return
        if daemon := self._load_daemon():
            daemon.Daemon(self.home, Host(self.ctx, in_gateway=True), self._wake, self._stop).run()

    def _load_daemon(self) -> Any:
        """A directory install brings no dependencies, and they may be installed at any time."""
        from hegi_memory.jobs import heartbeat

        told = ""
        while not self._stop.is_set():
            try:
                return importlib.import_module("hegi_memory.daemon")
            except Exception as error:
                detail = f"the worker cannot load ({error}); run `hermes hegi doctor`"
                heartbeat.beat(self.home, running=False, detail=detail, in_gateway=True)
                if detail != told:
                    _logger.warning("hegi-memory: %s", told := detail)
            self._stop.wait(heartbeat.EVERY_SECONDS)
            importlib.invalidate_caches()
        return None


_plugins: dict[Home, _Plugin] = {}


def register(ctx: Any) -> None:
    home = host.registered_home(ctx)
    plugin = _plugins.setdefault(home, _Plugin(home, ctx, Home.resolve()))
    plugin.ctx = ctx
    whose_turn = host.follower(ctx, home)
    if hasattr(ctx, "on_unload"):
        ctx.on_unload(plugin.unload)

    if hasattr(ctx, "register_platform_handler"):
        importlib.import_module("hegi_memory.hermes.adapters").ask_for(ctx, home)

    def on_turn(**_: Any) -> None:
        if owner := _plugins.get(whose_turn()):
            owner.on_turn()

    def declare(parser: Any) -> None:
        from hegi_memory.cli.parser import declare

        declare(parser)

    def run(args: Any) -> None:
        from hegi_memory.cli.main import run

        # Hermes ignores a handler's return value.
        raise SystemExit(run(args, Host(ctx)))

    summary = "Minutes, lessons and approved memory"
    ctx.register_cli_command("hegi", summary, declare, run, description=summary)
    ctx.register_hook("pre_gateway_dispatch", plugin.on_message)
    ctx.register_hook("pre_llm_call", on_turn)
    try:
        importlib.import_module("hegi_memory.recall.hook").register(ctx, home)
    except Exception as error:
        _logger.warning("hegi-memory: recall is off (%s); run `hermes hegi doctor`", error)
    plugin.watch()
