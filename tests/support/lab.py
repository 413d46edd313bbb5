"""A real gateway with the plugin, and ways to see what the plugin made of a message."""

import itertools
import sqlite3
import time
from contextlib import closing

from hegi_memory.db.inbox import Inbox
from hegi_memory.model import commands
from hegi_memory.model.memory import Change, StoreRef
from hegi_memory.model.proposals import Candidate
from hegi_memory.util import codec
from support.bot_api import GROUP
from support.gateway import Hermes

OBSERVING = {
    "telegram": {
        "require_mention": True,
        "observe_unmentioned_group_messages": True,
        "group_allowed_chats": [str(GROUP["id"])],
    }
}
"""Hermes's settings for an agent that stores the group's talk and answers only when addressed."""

_keys = itertools.count()


class Lab(Hermes):
    def rows(self, query, *values, db="hegi/state.db"):
        uri = (self.home / db).as_uri() + "?mode=ro"
        with closing(sqlite3.connect(uri, uri=True, timeout=30)) as conn:
            return conn.execute(query, values).fetchall()

    def states(self, message):
        """Of the proposals of the report that `message` is about."""
        query = "SELECT state FROM proposals WHERE report_id = ? ORDER BY number"
        return [state for (state,) in self.rows(query, commands.report_in(message["text"]))]

    def memories(self):
        return sorted((self.home / "hegi/forest/04 stm").rglob("*.md"))

    def offer(self, text, store="embedded", audience="terminal"):
        """File a proposal as a command would. Returns its report, in the professor's chat."""
        self.file(text, store, audience)
        return self.posted(text)

    def file(self, text, store="embedded", audience="terminal"):
        change = Change(StoreRef(store), "add", text, text, "2026-03-06", "lab", audience)
        payload = {"title": "Proposed", "candidates": codec.dump([Candidate("edit", change)])}
        with closing(Inbox(self.home / "hegi/inbox.db")) as inbox:
            inbox.put(f"test:{next(_keys)}", "job", {"kind": "offer", "payload": payload})

    def posted(self, text, after=None):
        """The first message that holds `text`, and is newer than the message `after`."""
        floor = after["message_id"] if after else 0
        return self.until(
            lambda: next(
                (m for m in self.api.sent if m["message_id"] > floor and text in m["text"]), None
            ),
            f"a message with {text!r}, after:\n{self.api.describe()}",
        )

    def handle(self, send):
        """Call `send`, and wait until the plugin or the agent has finished with that message."""
        skipped, finished = (
            self._logged("pre_gateway_dispatch skip"),
            self._logged("response ready"),
        )
        posted = len(self.api.calls)
        send()
        # Until its answer is out the agent counts as busy, and a next message would miss the hook.
        self.until(
            lambda: (
                self._logged("pre_gateway_dispatch skip") > skipped
                or (self._logged("response ready") > finished and self._has_answered(posted))
            ),
            "Hermes to dispatch the message",
        )
        self.until_idle()

    def until_idle(self):
        unfinished = "SELECT 1 FROM jobs WHERE state IN ('queued', 'running')"
        with closing(Inbox(self.home / "hegi/inbox.db")) as inbox:
            self.until(lambda: not inbox.letters() and not self.rows(unfinished), "the worker")

    def until_in_force(self, **changes):
        """Write a configuration that differs from the last, and wait until the hook has it."""
        policy = self.home / "hegi/policy.json"
        label = f"{time.time_ns()}"
        self.configure(version=label, **changes)
        self.until(lambda: policy.exists() and label in policy.read_text(), "the configuration")

    def _has_answered(self, since):
        """Only Hermes sends markup."""
        return any(call.params.get("parse_mode") for call in self.api.calls[since:])

    def _logged(self, words):
        return (self.home / "logs/gateway.log").read_text("utf-8", "replace").count(words)
