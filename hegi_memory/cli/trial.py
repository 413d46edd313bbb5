"""`hegi try`: a conversation goes through the real queue, worker and store in a throwaway home."""

import math
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml
from sqlalchemy import func, select, update

from hegi_memory.admin import trial as inputs
from hegi_memory.admin.trial import Inputs
from hegi_memory.api.queries import as_json
from hegi_memory.app import open_worker
from hegi_memory.approve.answers import NEAR_MISS
from hegi_memory.cli import session
from hegi_memory.cli.invocation import Invocation
from hegi_memory.cli.trial_view import View
from hegi_memory.collect import sessions
from hegi_memory.collect.duties import collect
from hegi_memory.config.loader import parse_config
from hegi_memory.db.schema import deliveries, job_steps, jobs, messages
from hegi_memory.errors import ConfigError, InputError
from hegi_memory.home import Home
from hegi_memory.jobs import queue
from hegi_memory.memory import ledger
from hegi_memory.model import commands, orders
from hegi_memory.model.audience import TELEGRAM, TERMINAL, Place
from hegi_memory.model.conversations import Viewer
from hegi_memory.model.proposals import OPEN_STATES, Report
from hegi_memory.model.sources import Group
from hegi_memory.propose import episodes, recorded
from hegi_memory.propose.lessons import jobs as lessons
from hegi_memory.recall import lookup
from hegi_memory.records import actions, cards, meetings, problems, proposals
from hegi_memory.runtime import Runtime
from hegi_memory.util import codec
from hegi_memory.util.files import private_dir, write_atomic

_ALL_OF_TIME_MINUTES = 100 * 366 * 24 * 60
_MOST_SHOWN = 3
_TRIES = 3
_MODEL = ("base_url", "model", "api_key_env")


def run(inv: Invocation) -> int:
    args, view = inv.args, View(inv)
    if args.reply is not None and commands.parse(args.reply) is None:
        raise InputError(f"--reply: {NEAR_MISS('en')}")
    if args.paths:
        session.require_terminal("a trial on your own conversations")
    paths = [Path(path).expanduser() for path in args.paths]
    with inv.progress("Looking at the input"):
        found = inputs.find(paths) if paths else None
    group = found.group(args.chat_id) if found else None
    if (args.model or args.api_key_env) and not (args.base_url or inv.host.llm):
        raise InputError("--model and --api-key-env need --base-url")
    with _home(args.keep) as home:
        if found is None:
            found = inputs.find(inputs.write_sample(home.root / "sample", args.language or "en"))
            group = found.group(args.chat_id)
        result = _Trial(replace(inv, home=home), view, found, group).run()
    view.closing(home.root if args.keep else None)
    inv.emit(result)
    return 0 if result["ok"] else 1


class _Trial:
    def __init__(self, inv: Invocation, view: View, found: Inputs, group: Group | None) -> None:
        self.inv, self.view, self.found, self.group = inv, view, found, group
        self.copies = inputs.copy_profiles(found, inv.home.root)
        self.client, self.has_replied = session.client(inv), False
        agents = found.holding(group).items()
        place = Place.stored(group.chat_id if group else "")
        is_telegram = place.platform in (TELEGRAM, TERMINAL)
        self.settings: dict[str, Any] = {
            "timezone": found.config.timezone,
            "language": inv.args.language or found.config.language,
            "telegram": {"enabled": False, "chat_id": place.chat if is_telegram else ""},
            "agents": [{"name": name, "db_path": str(path)} for name, path in agents],
            "episode": {
                "initial_lookback_minutes": _ALL_OF_TIME_MINUTES,
                "minimum_agents": 0,
                "minimum_messages": 1,
            },
            "analysis": {key: value for key in _MODEL if (value := getattr(inv.args, key))},
            "upkeep": {"enabled": False},
            "memory": {"default_project": found.config.memory.default_project},
        }
        if not is_telegram:
            self.settings["groups"] = [{"platform": place.platform, "chat_id": place.chat}]
            self.settings["reports"] = {"telegram": False}
            self.settings["memory"]["terminal_approval"] = True

    def run(self) -> dict[str, Any]:
        count = self._collect()
        reports = self._propose()
        meetings_ = [report for report in reports if report.kind == "meeting"]
        for report in reports:
            self._present(report, is_main=report is (meetings_ or reports)[-1])
        with self.client.reading() as rt:
            memories = self._show_memories(rt)
            with rt.db.read() as conn:
                tasks = actions.listed(conn, Viewer((TERMINAL,)), time.time())
                filed, items = proposals.find(conn), [task.item for task in tasks]
                unfinished = queue.find(conn, ["dead", *queue.UNFINISHED])
                failures = [f"{job.kind}, at {job.step}: {job.error}" for job in unfinished]
                troubles = [*problems.current(conn).values(), *failures]
        self.inv.complain(troubles)
        if not (reports or failures):
            self.view.note("Nothing to report: no meeting, and no lesson.")
        return {
            "ok": not failures,
            "chat_id": self.group and self.group.chat_id,
            "professor": next(iter(self.settings["memory"].get("professor_user_ids", ())), None),
            "messages": count,
            "meetings": len(meetings_),
            "proposals": [as_json(rt.home, proposal) for proposal in filed],
            "actions": codec.dump(items),
            "memories": memories,
            "problems": [*self.found.troubles, *troubles],
        }

    def _collect(self) -> int:
        self.inv.complain(self.found.troubles)
        self._configure()
        with open_worker(self.inv.home, self.inv.host) as app, self.inv.progress("Reading") as show:
            while collect(app.rt):
                with app.rt.db.read() as conn:
                    show(f"Reading: {conn.scalar(select(func.max(messages.c.id))) or 0:,} messages")
            with app.rt.db.read() as conn:
                count = conn.scalar(select(func.count()).select_from(messages)) or 0
                count += sum(self.found.transcripts.values())
                known = self.found.config.conversations.approvers
                chosen = inputs.choose(conn, self.inv.args.professor_user_id, known)
            engine = app.rt.engine
        self.settings["memory"]["professor_user_ids"] = [chosen.user_id] if chosen else []
        self._configure()
        self.view.opening(self.found, self.group, count, chosen, engine)
        return count

    def _configure(self) -> None:
        try:
            parse_config(self.settings, self.inv.home)
        except ConfigError as error:
            raise InputError(str(error).removeprefix(f"{self.inv.home.config}: ")) from None
        text = yaml.safe_dump(self.settings, allow_unicode=True, sort_keys=False)
        write_atomic(self.inv.home.config, text)

    def _propose(self) -> list[Report]:
        inv = self.inv
        with open_worker(inv.home, inv.host) as app, inv.progress("Finding the meetings") as show:

            def sessions_of(path: Path) -> orders.ReadSessions:
                order = sessions.foreign(app.rt, self.copies, path)
                show(f"Looking for lessons in {len(order.spans):,} sessions of {order.source.name}")
                return order

            passed_over = self._end_meetings(app.rt)
            with app.rt.db.write() as conn:
                for path in self.found.transcripts:
                    order = orders.ReadTranscript(str(path), app.rt.conversations.first.id)
                    recorded.take(app.rt, conn, order, None)
            show("Writing the minutes")
            for _ in range(_TRIES):
                with app.rt.db.write() as conn:  # nobody waits out a retry's pause at a terminal
                    conn.execute(update(jobs).filter_by(state="queued").values(run_after=0))
                app.drain()
            digests = lessons.trial(app.rt, self.found.databases, sessions_of)
            app.drain()
            with app.rt.db.read() as conn:
                held = [meeting.report_id or "" for meeting in meetings.find(conn, ["reported"])]
                reports = [proposals.require_report(conn, name) for name in (*held, *digests)]
        if passed_over:
            self.view.note(f"Left out {passed_over} older or shorter; --meetings N takes more.")
        return reports

    def _end_meetings(self, rt: Runtime) -> int:
        """Analyse only the latest, those of a usual size first. Returns how many were left out."""
        with rt.db.write() as conn:
            while ended := episodes.due(rt, conn, math.inf):
                for episode in ended:
                    reason = "`hegi try` analyses only the latest"
                    skipped = replace(episode.meeting, state="skipped", reason=reason, revision=0)
                    episodes.consume(rt, conn, replace(episode, meeting=skipped))
            held = meetings.find(conn)
            usual = self.found.config.episode.minimum_messages or episodes.SHORT
            chosen = ([m for m in held if m.messages >= usual] or held)[-self.inv.args.meetings :]
            for meeting in chosen:
                meeting = replace(meeting, state="analyzing", reason="", revision=1)
                episodes.consume(rt, conn, episodes.Episode(meeting, ()))
        return len(held) - len(chosen)

    def _present(self, report: Report, *, is_main: bool) -> None:
        parts = select(deliveries.c.text).filter_by(report_id=report.id, kind="part")
        with self.client.reading() as rt, rt.db.read() as conn:
            texts = list(conn.scalars(parts.order_by(deliveries.c.id)))
        self.view.report(report, texts)
        given = self.inv.args.reply
        if given is None:
            self._converse(report)
            return
        # Numbers and own wording fit one report only.
        command = commands.parse(given)
        is_general = command and not (command.numbers or command.wording)
        if self._is_open(report) if is_general else is_main:
            self.view.replied(given)
            self._answer(report, given)

    def _converse(self, report: Report) -> None:
        while self._is_open(report):
            # The sample goes to its end unaided. What is the person's own waits for their word.
            is_led = not (self.inv.args.paths or self.has_replied)
            usual = cards.command("remember", report.language) if is_led else ""
            if not (words := self.view.ask(usual)):
                if usual:
                    self._answer(report, usual)
                return
            self.has_replied = True
            if commands.parse(words):
                self._answer(report, words)
            else:
                self.view.note(NEAR_MISS(report.language))

    def _is_open(self, report: Report) -> bool:
        with self.client.reading() as rt, rt.db.read() as conn:
            return any(p.state in OPEN_STATES for p in proposals.of_report(conn, report.id))

    def _answer(self, report: Report, words: str) -> None:
        with self.inv.progress("Working"):
            outcome = self.client.answer(report.id, words, in_trial=not self.inv.args.keep)
        done = select(job_steps.c.name).filter_by(state="done").order_by(job_steps.c.at)
        with self.client.reading() as rt, rt.db.read() as conn:
            commits = (job.id for job in outcome.jobs if job.kind == orders.Commit.kind)
            steps = [list(conn.scalars(done.filter_by(job_id=job))) for job in commits]
        self.view.outcome(steps, outcome.messages)

    def _show_memories(self, rt: Runtime) -> list[dict[str, Any]]:
        with rt.db.read() as conn:
            records = [entry.record for entry in ledger.entries(conn) if entry.record]
        kept = [
            (record, memory)
            for record in records
            if (memory := rt.store(record.draft.change.store).get(record.commit.memory_id))
        ]
        if kept:
            record, memory = kept[0]
            self.view.file(record.commit.path, record.commit.edits[0].after or "", rt.home.root)
            query = _some_words(memory.text)
            self.view.recalled(query, lookup.find(rt, query, Viewer((TERMINAL,)), _MOST_SHOWN))
        memories = {memory.id: memory for _, memory in kept}.values()
        return [{"id": memory.id, "text": memory.text, "path": memory.path} for memory in memories]


def _some_words(text: str) -> str:
    """What someone might search for: the claim's three longest words."""
    words = list(dict.fromkeys(word.strip(".,:;!?()\"'") for word in text.split()))
    longest = sorted(words, key=len, reverse=True)[:3]
    return " ".join(word for word in words if word in longest)


@contextmanager
def _home(keep: str | None) -> Iterator[Home]:
    place = tempfile.TemporaryDirectory(prefix="hegi-try-") if keep is None else nullcontext(keep)
    with place as folder:
        home = Home.resolve(folder)
        if home.root.exists() and (not home.root.is_dir() or any(home.root.iterdir())):
            raise InputError(f"--keep: {home.root} is in use; name a new or empty folder")
        private_dir(home.data)
        yield home
