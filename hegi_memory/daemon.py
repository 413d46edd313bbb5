"""The worker's life in a gateway: it waits for a configuration and the lock, then works."""

import sqlite3
import threading
import time
from collections import ChainMap
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from os.path import samestat

from hegi_memory.app import App, extensions, open_worker, takeover_of
from hegi_memory.config import Config, load_config
from hegi_memory.db import inbox, migrate
from hegi_memory.db.database import Database
from hegi_memory.errors import ConfigError, describe
from hegi_memory.hermes import policy
from hegi_memory.hermes.host import Host
from hegi_memory.home import Home
from hegi_memory.hookspecs import Setup
from hegi_memory.jobs import heartbeat
from hegi_memory.memory import backup, saved_homes
from hegi_memory.model.phrases import Phrase
from hegi_memory.model.ports import Outgoing
from hegi_memory.records import destinations, problems
from hegi_memory.util import addresses
from hegi_memory.util.files import stamp
from hegi_memory.util.locks import FileLock
from hegi_memory.util.log import open_log

# How soon it notices a command's request, a changed configuration or a job that has come due.
_TICK_SECONDS = 0.5
_RESTART_SECONDS = 2
_LOOK_SECONDS, _TELL_SECONDS = 600, 86400
_DAMAGED = Phrase(
    "HEGI cannot work, because {path} is damaged. Its backups are kept. Stop the gateway, and "
    "run `hegi restore`.",
    "{path} 파일이 손상되어 HEGI가 일할 수 없습니다. 백업은 그대로 있습니다. 게이트웨이를 멈추고 "
    "`hegi restore`를 실행해 주세요.",
)

_UNWRITABLE = Phrase(
    "HEGI has stopped, because it cannot use its files: {cause}. Is the disk full? It goes on by "
    "itself once that is mended.",
    "파일을 쓸 수 없어 HEGI가 멈췄습니다: {cause}. 디스크가 가득 찼는지 확인해 주세요. "
    "고치면 저절로 이어집니다.",
)
_UNSAVED = Phrase(
    "A reply could not be saved, so it changed nothing: {cause}. Mend that, and send it again.",
    "답장을 저장하지 못해 아무것도 바꾸지 않았습니다: {cause}. 고친 뒤 다시 보내 주세요.",
)


class Daemon:
    def __init__(
        self, home: Home, host: Host, wake: threading.Event, stop: threading.Event | None = None
    ) -> None:
        self.stop = stop or threading.Event()
        self._home, self._host, self._wake = home, host, wake
        self._log = open_log(home.log)
        self._config: Config | None = None
        self._config_stamp: object = None
        self._config_error: str | None = None
        self._failure = ""
        self._next_look = self._next_lost = float("-inf")
        self._last_beat: tuple[float, object] = (0, None)

    def run(self) -> None:
        """Returns only once `stop` is set."""
        while not self.stop.is_set():
            try:
                self._try_to_work()
                self.stop.wait(_TICK_SECONDS)
            except BaseException as error:
                if describe(error) != self._failure:
                    self._log.error("the worker stopped, and will try again", exc_info=error)
                self._failure = describe(error)
                self._beat(running=False, detail=self._failure)
                self._tell_of_failure(error)
                self.stop.wait(_RESTART_SECONDS)

    def _tell_of_failure(self, error: BaseException) -> None:
        self._tell_of_lost_reply()
        if time.monotonic() < self._next_look or self._look_for_damage():
            return
        cause = getattr(error, "orig", error)
        if isinstance(cause, OSError | sqlite3.Error) and "locked" not in str(cause):
            self._next_look += _TELL_SECONDS * self._tell(_UNWRITABLE, cause=describe(error))

    def _look_for_damage(self) -> bool:
        """Tells of any that it finds."""
        state = self._home.state
        self._next_look = time.monotonic() + _LOOK_SECONDS
        with suppress(Exception):
            if state.exists() and backup.damage(state):
                self._next_look += _TELL_SECONDS * self._tell(_DAMAGED, path=state)
                return True
        return False

    def _tell_of_lost_reply(self) -> None:
        cause = inbox.refused.pop(self._home.inbox, "")
        if cause and time.monotonic() >= self._next_lost:
            self._next_lost = time.monotonic() + _LOOK_SECONDS * self._tell(_UNSAVED, cause=cause)

    def _tell(self, said: Phrase, **values: object) -> bool:
        """Straight to the channel: every other message passes through the disk."""
        if (config := self._config) is None:
            return False
        try:
            to = destinations.for_alerts(config)
            channels = ChainMap(*extensions().hook.hegi_channels())
            with closing(channels[to.channel](Setup(self._home, config))) as channel:
                channel.send(Outgoing(to, said(config.language, **values)))
        except Exception as error:
            self._log.error("a failure could not be told of", error=describe(error))
            return False
        return True

    def _try_to_work(self) -> None:
        self._reload()
        config = self._config
        if config is None:
            if self._config_error:
                self._beat(running=False, detail=self._config_error)
            return
        if not config.enabled or config.recall.home:
            policy.publish(self._home, policy.of(self._home, config))
            return
        lock = FileLock(self._home.lock)
        if policy.current(self._home) is None:
            policy.publish(
                self._home, replace(policy.of(self._home, config), unmarked=self._unmarked())
            )
        if not lock.acquire():
            return
        with ExitStack() as stack:
            stack.callback(lock.release)
            self._upgrade()
            app = stack.enter_context(open_worker(self._home, self._host, config=config))
            app.rt.wake = self._wake.set
            for service in app.services:
                if service.background and (stop := service.background(app.rt)):
                    stack.callback(stop)
            self._work(app)
            self._beat(running=False)

    def _unmarked(self) -> dict[str, str]:
        """Replies to HEGI's reports must be kept while its state waits for `hegi migrate`."""
        if migrate.inspect(self._home.state) != "older":
            return {}
        takeover = takeover_of(db := Database(self._home.state, readonly=True))
        return dict(takeover.unmigrated(db)) if takeover else {}

    def _upgrade(self) -> None:
        """The state of an earlier release needs nobody's help. HEGI's own waits for a person."""
        home = self._home
        if migrate.inspect(home.state) == "older":
            with Database(home.state, readonly=True).read() as conn:
                if migrate.revision_of(conn) is None:
                    return
            addresses.record(home)
            saved_homes.create(home, saved_homes.new_folder(home, "migrate"))
            with closing(Database(home.state)) as db, db.write() as conn:
                migrate.upgrade(conn)

    def _work(self, app: App) -> None:
        """Until the configuration changes, or the state is no longer the file that is open."""
        next_poll, told = 0.0, self._config_error
        opened = self._home.state.stat()
        problems.report(app.rt, "config", told)
        if self._failure:
            problems.tell_once(app.rt, "worker", self._failure)
            self._failure = ""
        while not self.stop.is_set() and self._config is app.rt.config:
            if not (self._home.state.exists() and samestat(opened, self._home.state.stat())):
                return
            if policy.current(self._home) is None:
                app.publish_policy()
            self._beat(running=True, detail=self._config_error or "")
            self._wake.clear()
            busy = app.step()
            if time.monotonic() >= next_poll:
                more = app.worker.poll()
                next_poll = 0 if more else time.monotonic() + app.rt.config.daemon.poll_seconds
            elif not busy:
                self._wake.wait(min(_TICK_SECONDS, max(0, next_poll - time.monotonic())))
            if app.worker.was_surprised and time.monotonic() >= self._next_look:
                app.worker.was_surprised = False
                self._look_for_damage()
            self._tell_of_lost_reply()
            self._reload()
            if self._config_error != told:
                told = self._config_error
                problems.report(app.rt, "config", told)

    def _reload(self) -> None:
        """A wrong or vanished file leaves the last good configuration in force."""
        # Hermes's own file may name the time zone.
        found, beside = stamp(self._home.config), stamp(self._home.root / "config.yaml")
        if (found, beside) == self._config_stamp:
            return
        self._config_stamp = found, beside
        try:
            if found is None:
                raise ConfigError(f"{self._home.config} is gone")
            config = load_config(self._home)
            if stamp(self._home.config) != found:
                return  # still being written; the next tick reads it again
        except ConfigError as error:
            kept = " (the last good configuration stays in force)" if self._config else ""
            self._config_error = describe(error) + kept
            self._log.error("wrong configuration", error=self._config_error)
        else:
            self._config_error = None
            if config != self._config:
                self._config = config

    def _beat(self, *, running: bool, detail: str = "") -> None:
        then, said = self._last_beat
        if said != (running, detail) or time.monotonic() - then > heartbeat.EVERY_SECONDS:
            heartbeat.beat(self._home, running=running, detail=detail, in_gateway=True)
            self._last_beat = time.monotonic(), (running, detail)
