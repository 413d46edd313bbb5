"""A home with the real worker in this process, a clock that tests set, and a chat that records."""

import io
import itertools
import json
import time
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from types import SimpleNamespace
from unittest import mock

import telegram
import yaml

from hegi_memory.app import open_worker
from hegi_memory.approve.hook import ApprovalHook
from hegi_memory.cli.main import main
from hegi_memory.home import Home
from hegi_memory.jobs import queue
from hegi_memory.memory import ledger
from hegi_memory.model import audience, commands
from hegi_memory.model.memory import Change
from hegi_memory.model.ports import Sent
from hegi_memory.model.proposals import Candidate
from hegi_memory.model.sources import Evidence
from hegi_memory.records import destinations, filing, problems, proposals
from hegi_memory.util.files import private_dir

GROUP, PROFESSOR, STUDENT, BOT = "-1001000000001", "700000001", "700000002", "800000001"
SETTINGS = {
    "timezone": "Asia/Seoul",
    "telegram": {"chat_id": GROUP},
    "analysis": {"engine": "rules"},
    "memory": {"professor_user_ids": [PROFESSOR], "default_project": "lab"},
}


class Clock:
    def __init__(self):
        self.now = time.time()

    def __call__(self):
        return self.now


@dataclass
class Posted:
    id: int
    chat_id: str
    thread_id: str
    text: str
    reply_to: str = ""
    buttons: tuple = ()

    @property
    def report(self):
        return commands.report_in(self.text)


class Chat:
    """Stands where the Telegram channel would. Put errors in `faults` to fail the next sends."""

    limit = 4096

    def __init__(self):
        self.ids = itertools.count(100)
        self.posted = []
        self.faults = []

    def send(self, message):
        if self.faults and (fault := self.faults.pop(0)):
            raise fault
        to = message.destination
        details = (message.text, message.reply_to, message.buttons)
        self.posted.append(Posted(next(self.ids), to.chat_id, to.thread_id, *details))
        return Sent(BOT, to.chat_id, str(self.posted[-1].id))

    def close(self):
        pass

    @property
    def last(self):
        return self.posted[-1]

    def texts(self, holding=""):
        return [message.text for message in self.posted if holding in message.text]


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class World:
    """It starts with Telegram, one professor and the `rules` engine. See `configure`."""

    def __init__(self, root):
        self.home = Home.resolve(root)
        self.clock, self.chat, self.host = Clock(), Chat(), None
        self.settings = {}
        self._app, self._running = None, ExitStack()
        self._patch = mock.patch(
            "hegi_memory.telegram.channel.TelegramChannel", lambda *_, **__: self.chat
        )
        self._patch.start()
        self.configure(**SETTINGS)

    def close(self):
        self.stop()
        self._patch.stop()

    def configure(self, **sections):
        """Merge these into `config.yaml`. The next use of the worker reads it again."""
        self.stop()
        self.settings = _merged(self.settings, json.loads(json.dumps(sections, default=str)))
        private_dir(self.home.data)
        self.home.config.write_text(yaml.safe_dump(self.settings), encoding="utf-8")

    def without_telegram(self):
        """Reports go to the terminal, which may approve."""
        self.configure(telegram={"chat_id": None}, memory={"professor_user_ids": None})

    @property
    def app(self):
        if self._app is None:
            worker = open_worker(self.home, self.host, clock=self.clock)
            self._app = self._running.enter_context(worker)
        return self._app

    @property
    def rt(self):
        return self.app.rt

    def stop(self):
        """The next use of the worker is a restart."""
        self._running.close()
        self._app = None

    def drain(self):
        self.app.drain()

    def run_once(self):
        """Every duty, then every job that is due."""
        self.app.run_once()

    def retry_all(self, rounds=12):
        """Move the clock past each wait, until no job is left to try again."""
        for _ in range(rounds):
            self.drain()
            if not self.jobs("queued") and not any("is down" in one for one in self._problems()):
                return
            self.clock.now += 601

    def _problems(self):
        with self.rt.db.read() as conn:
            return problems.current(conn).values()

    def decision(self, text, **fields):
        fields = {"audience": audience.group(GROUP), "date": "2026-03-06", **fields}
        change = Change(self.rt.forest, "add", text, title=text[:60], project="lab", **fields)
        return Candidate("decision", change, (Evidence("analyst", "1", text, "Professor"),))

    def propose(self, *offers, chat=GROUP, subject="", language="en", drain=True):
        """Report texts or candidates, and return the report's id."""
        seen_by = audience.of_chat(chat)
        candidates = [
            self.decision(offer, audience=seen_by) if isinstance(offer, str) else offer
            for offer in offers
        ]
        about = {"kind": "command", "title": "Proposed", "subject": subject, "language": language}
        where = destinations.for_chat(self.rt.config, chat)
        with self.rt.db.write() as conn:
            report = filing.file_report(
                self.rt, conn, candidates=candidates, destination=where, **about
            )
        if drain:
            self.drain()
        return report.id

    def message(self, text, to=None, *, user=PROFESSOR, chat=None, **fields):
        """A real python-telegram-bot message; with `to`, a reply to that `Posted`."""
        chat = int(chat or (to.chat_id if to else GROUP))
        place = {"id": chat, "type": "supergroup" if chat < 0 else "private"}
        common = {"date": int(self.clock.now), "chat": place}
        body = {**common, "message_id": next(self.chat.ids), "text": text}
        body["from"] = {"id": int(user), "is_bot": False, "first_name": "Someone"}
        if to:
            bot = {"id": int(BOT), "is_bot": True, "first_name": "Bot"}
            replied = {"message_id": to.id, "text": to.text, "from": bot}
            body["reply_to_message"] = {**common, **replied}
        message = telegram.Message.de_json(body | fields, None)
        message.set_bot(SimpleNamespace(id=int(BOT)))
        return message

    def hear(self, message):
        """Give a message to the real hook, and return what Hermes would be told."""
        source = SimpleNamespace(platform="telegram")
        event = SimpleNamespace(raw_message=message, text=message.text, source=source)
        with mock.patch("hegi_memory.telegram.screen.time", SimpleNamespace(time=self.clock)):
            return ApprovalHook(self.home, lambda: None)(event)

    def reply(self, text, to=None, *, drain=True, **fields):
        """Answer `to`, or else the last message. Returns the messages that came back."""
        before = len(self.chat.posted)
        self.hear(self.message(text, to or self.chat.last, **fields))
        if drain:
            self.drain()
        return self.chat.posted[before:]

    def remember(self, text, chat=GROUP):
        """Take one text all the way, and return its memory."""
        self.propose(text, chat=chat)
        self.reply("remember")
        (memory,) = [memory for memory in self.memories() if memory.text == text]
        return memory

    def hegi(self, *args, typed=""):
        """The real command, with no worker running. It keeps the real time, not `clock`."""
        self.stop()
        out, err = io.StringIO(), io.StringIO()
        with (
            redirect_stdout(out),
            redirect_stderr(err),
            mock.patch("sys.stdin", io.StringIO(typed)),
        ):
            try:
                status = main(["--runtime-home", str(self.home.root), *map(str, args)])
            except SystemExit as stop:
                status = stop.code
        return Result(status, out.getvalue(), err.getvalue())

    def memories(self, store=None):
        return list(self.rt.store(store or self.rt.forest).entries())

    def kept(self, store=None):
        return sorted(memory.text for memory in self.memories(store))

    def proposals(self, *states):
        with self.rt.db.read() as conn:
            return proposals.find(conn, states or None)

    def states(self):
        return [proposal.state for proposal in self.proposals()]

    def ledger(self):
        with self.rt.db.read() as conn:
            return ledger.entries(conn)

    def jobs(self, *states, **equal):
        with self.rt.db.read() as conn:
            return queue.find(conn, states or None, **equal)

    def problems(self):
        with self.rt.db.read() as conn:
            return problems.current(conn)


def _merged(old, new):
    both = {k: _merged(old[k], v) for k, v in new.items() if _is_section(old.get(k), v)}
    return {**old, **new, **both}


def _is_section(*values):
    return all(isinstance(value, dict) for value in values)
