"""Hermes's way in. `register` runs in every `hermes` command, so it loads almost nothing."""

import importlib
import logging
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

    def __init__(self, home: Home, ctx: Any) -> None:
        self.home, self.ctx = home, ctx
        self._wake = threading.Event()
        self._hook: Any = None
        self._thread: threading.Thread | None = None

    def on_message(self, event: Any = None, **_: Any) -> dict[str, str] | None:
        self.watch()
        outcome: dict[str, str] | None = self._approval_hook()(event)
        return outcome

    def watch(self) -> None:
        if self._thread is None or not self._thread.is_alive():
            self._thread = threading.Thread(target=self._work, name="hegi-worker", daemon=True)
            self._thread.start()

    def _approval_hook(self) -> Any:
        if self._hook is None:
            from hegi_memory.approve.hook import ApprovalHook

            self._hook = ApprovalHook(self.home, self._wake.set)
        return self._hook

    def _work(self) -> None:
        deadline = time.monotonic() + _GATEWAY_PATIENCE
        while not host.is_this_process(self.home):
            if time.monotonic() > deadline:
                return
            time.sleep(0.25)
        self._approval_hook()
        while not self.home.config.exists():
            time.sleep(0.5)
        self._load_daemon().Daemon(self.home, Host(self.ctx, in_gateway=True), self._wake).run()

    def _load_daemon(self) -> Any:
        """A directory install brings no dependencies, and they may be installed at any time."""
        from hegi_memory.jobs import heartbeat

        told = ""
        while True:
            try:
                return importlib.import_module("hegi_memory.daemon")
            except Exception as error:
                detail = f"the worker cannot load ({error}); run `hermes hegi doctor`"
                heartbeat.beat(self.home, running=False, detail=detail, in_gateway=True)
                if detail != told:
                    _logger.warning("hegi-memory: %s", told := detail)
            time.sleep(heartbeat.EVERY_SECONDS)
            importlib.invalidate_caches()


_plugins: dict[Home, _Plugin] = {}


def register(ctx: Any) -> None:
    home = Home.resolve()
    plugin = _plugins.setdefault(home, _Plugin(home, ctx))
    plugin.ctx = ctx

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
    ctx.register_hook("pre_llm_call", lambda **_: host.keep_credentials(home))
    try:
        importlib.import_module("hegi_memory.recall.hook").register(ctx, home)
    except Exception as error:
        _logger.warning("hegi-memory: recall is off (%s); run `hermes hegi doctor`", error)
    plugin.watch()
