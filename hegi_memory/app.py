"""Builds the parts from the configuration and the host."""

import importlib
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from types import ModuleType
from typing import Any

import pluggy
from sqlalchemy import Connection, select

from hegi_memory import chat, hookspecs
from hegi_memory.admin import fleet
from hegi_memory.approve import missed, second_bot
from hegi_memory.approve.intake import Intake
from hegi_memory.collect import duties as collect
from hegi_memory.commit import workflow as commit
from hegi_memory.config import Config, load_config
from hegi_memory.db import marks, migrate
from hegi_memory.db.database import Database, EmptyDatabase
from hegi_memory.db.schema import delivered, deliveries, metadata
from hegi_memory.errors import HegiError, PermanentError, describe
from hegi_memory.hermes import policy
from hegi_memory.hermes.host import Host
from hegi_memory.home import Home
from hegi_memory.jobs import heartbeat, queue
from hegi_memory.jobs.run import Run
from hegi_memory.jobs.service import Service, Workflow
from hegi_memory.jobs.worker import Worker
from hegi_memory.memory import maintenance
from hegi_memory.memory.purge import job as purge
from hegi_memory.memory.restore import settle
from hegi_memory.model import orders
from hegi_memory.model.conversations import Conversations
from hegi_memory.propose import adopt, exposure, minutes, offer
from hegi_memory.propose.lessons import jobs as lessons
from hegi_memory.propose.upkeep import jobs as upkeep
from hegi_memory.recall import indexing
from hegi_memory.records import problems
from hegi_memory.report import channels, deliver, nas, reminders, supergroup, tasks
from hegi_memory.report import workflow as report
from hegi_memory.runtime import EVER, Runtime
from hegi_memory.stores import builtin
from hegi_memory.util import addresses
from hegi_memory.util.log import open_log

_BUILT_IN = (collect, minutes, exposure, lessons, upkeep, adopt, builtin, channels)
"""Modules of hooks, registered as another package's would be."""
_AFTER_PROPOSERS = (
    chat,
    tasks,
    nas,
    reminders,
    supergroup,
    second_bot,
    missed,
    indexing,
    fleet,
    purge,
    maintenance,
)


@cache
def extensions() -> pluggy.PluginManager:
    manager = pluggy.PluginManager("hegi_memory")
    manager.add_hookspecs(hookspecs)
    for module in _BUILT_IN:
        manager.register(module)
    try:
        manager.load_setuptools_entrypoints("hegi_memory")
    except Exception as error:
        raise HegiError(f"an extension failed to load: {describe(error)}") from error
    return manager


def open_runtime(
    home: Home,
    host: Host | None = None,
    *,
    config: Config | None = None,
    readonly: bool = False,
    clock: Callable[[], float] = time.time,
) -> Runtime:
    """To write, hold `daemon.lock`. Reading a home that has no state yet creates none."""
    config = config or load_config(home)
    if not readonly:
        addresses.record(home)
    hook = extensions().hook
    return Runtime(
        home=home,
        config=config,
        store_factories=_by_name(hook.hegi_stores(), "store"),
        channel_factories=_by_name(hook.hegi_channels(), "channel"),
        find_sources=lambda setup: _in_order(hook.hegi_sources(setup=setup)),
        db=_open_database(home, readonly),
        log=open_log(None if readonly else home.log),
        host=host or Host(),
        clock=clock,
    )


class App:
    """The worker with its inbox. Only the holder of `daemon.lock` may build one."""

    def __init__(self, rt: Runtime) -> None:
        self.rt = rt
        own = Service[Runtime](
            workflows=(
                commit.WORKFLOW,
                report.WORKFLOW,
                deliver.WORKFLOW,
                offer.WORKFLOW,
                Workflow(orders.Poll, self._poll_job),
                Workflow(orders.SettleDeadLetter, self._settle_dead_letter),
            )
        )
        proposers = _in_order(extensions().hook.hegi_proposers())
        self._takeover = takeover_of(rt.db)
        last = [*_AFTER_PROPOSERS, *filter(None, [self._takeover])]
        # Duties run in this order.
        self.services = [own, collect.SERVICE, *proposers, *(module.SERVICE for module in last)]
        self.worker = Worker(
            rt,
            self.services,
            on_dead=problems.tell,
            on_trouble=problems.report,
            is_called_away=lambda: self.intake.has_news(),
            take_inbox=lambda: self.intake.has_news() and self.intake.take_all(),
        )
        rt.outages.tell = partial(problems.follow_outage, rt)
        self.intake = Intake(rt, self.worker.workflows)
        self._inbox_error: str | None = "not read yet"
        self._published: Conversations | None = None

    def start(self) -> None:
        problems.cut(self.rt)
        settle.with_backups(self.rt)
        if self._takeover:
            self._takeover.catch_up(self.rt)
        self.worker.recover()
        problems.follow_engine(self.rt)
        problems.report(self.rt, "journal", self.rt.db.warning or None)
        self.publish_policy()

    def step(self) -> bool:
        """Take what is in the inbox, then run one job. False means that there was nothing to do."""
        took, error = False, None
        try:
            took = self.intake.take_all()
        except sqlite3.Error as failure:
            error = describe(failure)
        if error != self._inbox_error:
            problems.report(self.rt, "inbox", error)
            self._inbox_error = error
        ran = self.worker.run_next()
        if self.rt.conversations is not self._published:
            self.publish_policy()
        return ran or took

    def drain(self) -> None:
        while self.step():
            pass

    def run_once(self) -> None:
        """Read the sources to their end, and do all that is due."""
        while self.worker.poll():
            pass
        self.drain()

    def publish_policy(self) -> None:
        unmarked = select(delivered.c.message_id, deliveries.c.report_id).join(deliveries)
        known = self._published = self.rt.conversations
        with self.rt.db.write() as conn:
            rows = conn.execute(unmarked.where(deliveries.c.kind == "legacy")).all()
            if marks.get(conn, EVER, {}) != known.ever:
                marks.put(conn, EVER, known.ever)
        made = policy.of(self.rt.home, self.rt.config)
        policy.publish(
            self.rt.home,
            replace(made, conversations=known, unmarked={row[0]: row[1] for row in rows}),
        )

    def close(self) -> None:
        self.intake.inbox.close()
        self.rt.close()

    def _poll_job(self, rt: Runtime, run: Run[orders.Poll]) -> None:
        while self.worker.poll():
            pass

    def _settle_dead_letter(self, rt: Runtime, run: Run[orders.SettleDeadLetter]) -> object:
        def settle(conn: Connection) -> bool:
            job = queue.get(conn, run.order.id)
            if job is None or job.state != "dead":
                return False
            if run.order.action == "retry":
                return queue.revive(conn, job.id, rt.clock(), run.job.request)
            workflow = self.worker.workflows.get(job.kind)
            if workflow and workflow.on_discard:
                workflow.on_discard(rt, conn, job)
            return queue.move(conn, job.id, "dead", "discarded", rt.clock())

        return run.transaction("settle", settle)


@contextmanager
def open_worker(
    home: Home,
    host: Host | None = None,
    *,
    config: Config | None = None,
    clock: Callable[[], float] = time.time,
) -> Iterator[App]:
    """A started worker. The caller holds `daemon.lock`, or has the home to itself."""
    rt = open_runtime(home, host, config=config, clock=clock)
    try:
        app = App(rt)
    except BaseException:
        rt.close()
        raise
    try:
        app.start()
        yield app
    finally:
        app.close()


def takeover_of(db: Database) -> ModuleType | None:
    """The code that knows HEGI's tables is loaded only for a state that has them."""
    with db.read() as conn:
        is_hegis = migrate.table_names(conn) - {
            *metadata.tables,
            "alembic_version",
            "sqlite_sequence",
        }
    return importlib.import_module("hegi_memory.takeover.carry") if is_hegis else None


def _open_database(home: Home, readonly: bool) -> Database:
    dry = readonly and heartbeat.is_absent(home)
    is_new = migrate.require_usable(home.state, dry=dry) == "empty"
    if readonly:
        return EmptyDatabase() if is_new else Database(home.state, readonly=True, dry=dry)
    db = Database(home.state)
    if is_new:
        with db.write() as conn:
            migrate.upgrade(conn)
    return db


def _in_order(results: list[Any]) -> list[Any]:
    """pluggy answers last registered first."""
    return [item for result in reversed(results) for item in result]


def _by_name(results: list[Any], what: str) -> dict[str, Any]:
    factories: dict[str, Any] = {}
    for result in results:
        for name, factory in result.items():
            if factories.setdefault(name, factory) is not factory:
                raise PermanentError(f"two packages both provide a {what} named `{name}`")
    return factories
