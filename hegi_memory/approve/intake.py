"""Empties the inbox, in the order of arrival and exactly once for each row."""

import json
import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection
from sqlalchemy.exc import OperationalError

from hegi_memory.approve import replies
from hegi_memory.approve.decide import NotYetError
from hegi_memory.approve.replies import Heard
from hegi_memory.db.inbox import Inbox, Letter
from hegi_memory.errors import InputError, describe
from hegi_memory.jobs import queue
from hegi_memory.jobs.service import Workflow
from hegi_memory.model.approvals import Reply
from hegi_memory.model.phrases import Phrase
from hegi_memory.records import notices
from hegi_memory.runtime import Runtime
from hegi_memory.telegram import follow_ups
from hegi_memory.util import codec
from hegi_memory.util.crashpoints import crashpoint

_UNREADABLE = Phrase(
    "A reply or request could not be carried out, and changed nothing: {error}",
    "답장 또는 요청을 처리하지 못해 아무것도 바꾸지 않았습니다: {error}",
)


class Intake:
    def __init__(self, rt: Runtime, workflows: Mapping[str, Workflow[Runtime]]) -> None:
        self.inbox = Inbox(rt.home.inbox)
        self._rt = rt
        self._workflows = workflows
        self._held: set[str] = set()

    def has_news(self) -> bool:
        try:
            return any(letter.key not in self._held for letter in self.inbox.letters())
        except sqlite3.Error:
            return False  # `take_all` reports it; the job in hand is not to blame

    def take_all(self) -> bool:
        """True if a row was taken. One that must wait holds back later ones about its report."""
        taken, waiting = False, set()
        self._held = set()
        for letter, heard in self._read():
            about = (heard and heard.report) or letter.key
            try:
                if about in waiting:
                    raise NotYetError
                self._take(letter, heard)
                taken = True
            except NotYetError:
                waiting.add(about)
                self._held.add(letter.key)
        return taken

    def _read(self) -> Iterator[tuple[Letter, Heard | None]]:
        """The rows, once a follow-up to any of them has had its moment to arrive."""
        letters = later = self.inbox.letters()
        found = list(map(_reply_in, letters))
        if (wait := max((r.held_until for r in found if r), default=0) - time.time()) > 0:
            time.sleep(min(wait, follow_ups.HOLD_SECONDS))
            later = self.inbox.letters()
        followed = {letter.key for letter in later if letter.kind == follow_ups.KIND}
        for letter, reply in zip(letters, found, strict=True):
            if reply and reply.held_until and follow_ups.key_of(reply) in followed:
                reply = replace(reply, flaw="followed")
            yield letter, Heard.of(letter.key, reply) if reply else None

    def _take(self, letter: Letter, heard: Heard | None) -> None:
        crashpoint("inbox.take.before")
        with self._rt.db.write() as conn:
            if queue.outcome_of(conn, letter.key) is None:
                outcome = self._outcome(conn, letter, heard)
                queue.record_outcome(conn, letter.key, outcome, self._rt.clock())
        crashpoint("inbox.take.recorded")
        self.inbox.remove(letter.key)
        crashpoint("inbox.remove.after")

    def _outcome(self, conn: Connection, letter: Letter, heard: Heard | None) -> dict[str, Any]:
        try:
            with conn.begin_nested():
                if heard:
                    self._rt.outages.heard_from(heard.reply.place.platform)
                    return replies.handle(self._rt, conn, heard)
                return {} if letter.kind == follow_ups.KIND else self._start_job(conn, letter)
        except (NotYetError, OperationalError):
            raise
        except Exception as error:
            # One bad row must not block the approvals behind it.
            self._rt.log.error("inbox row failed", key=letter.key, exc_info=error)
            notices.alert(self._rt, conn, f"inbox:{letter.key}", _UNREADABLE, error=describe(error))
            return {"error": describe(error)}

    def _start_job(self, conn: Connection, letter: Letter) -> dict[str, Any]:
        body = json.loads(letter.body)
        workflow = self._workflows.get(body["kind"])
        if workflow is None or not workflow.order.on_request:
            raise InputError(f"no command may ask for a `{body['kind']}` job")
        order = codec.load(workflow.order, body["payload"])
        return {"job": queue.enqueue(conn, order, self._rt.clock(), letter.key)}


def _reply_in(letter: Letter) -> Reply | None:
    with suppress(ValueError):  # it then fails as a row of no known kind
        return codec.load(Reply, json.loads(letter.body)) if letter.kind == "reply" else None
    return None
