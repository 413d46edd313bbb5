"""Empties the inbox, in the order of arrival and exactly once for each row."""

import json
import sqlite3
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection
from sqlalchemy.exc import OperationalError

from hegi_memory.approve import replies
from hegi_memory.approve.decide import NotYetError
from hegi_memory.db import requests
from hegi_memory.db.inbox import Inbox, Letter
from hegi_memory.errors import InputError
from hegi_memory.jobs import queue
from hegi_memory.jobs.service import Workflow
from hegi_memory.jobs.worker import describe
from hegi_memory.model import commands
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
        self._followed: set[str] = set()

    def has_news(self) -> bool:
        try:
            return any(letter.key not in self._held for letter in self.inbox.letters())
        except sqlite3.Error:
            return False  # `take_all` reports it; the job in hand is not to blame

    def take_all(self) -> bool:
        """True if a row was taken. One that must wait holds back later ones about its report."""
        taken, waiting = False, set()
        self._held = set()
        for letter in self._settled():
            about = _report_of(letter)
            try:
                if about in waiting:
                    raise NotYetError
                self._take(letter)
                taken = True
            except NotYetError:
                waiting.add(about)
                self._held.add(letter.key)
        return taken

    def _settled(self) -> list[Letter]:
        """The rows, once a follow-up to any of them has had its moment to arrive."""
        letters = later = self.inbox.letters()
        if (wait := max(map(_held_until, letters), default=0) - time.time()) > 0:
            time.sleep(min(wait, follow_ups.HOLD_SECONDS))
            later = self.inbox.letters()
        self._followed = {letter.key for letter in later if letter.kind == follow_ups.KIND}
        return letters

    def _take(self, letter: Letter) -> None:
        crashpoint("inbox.take.before")
        with self._rt.db.write() as conn:
            if requests.outcome(conn, letter.key) is None:
                requests.record(conn, letter.key, self._outcome(conn, letter), self._rt.clock())
        crashpoint("inbox.take.recorded")
        self.inbox.remove(letter.key)
        crashpoint("inbox.remove.after")

    def _outcome(self, conn: Connection, letter: Letter) -> dict[str, Any]:
        try:
            with conn.begin_nested():
                body = json.loads(letter.body)
                if letter.kind == follow_ups.KIND:
                    return {}
                if letter.kind == "reply":
                    reply = codec.load(Reply, body)
                    if reply.held_until and follow_ups.key_of(reply) in self._followed:
                        reply = replace(reply, flaw="followed")
                    return replies.handle(self._rt, conn, letter.key, reply)
                return self._start_job(conn, letter.key, body)
        except (NotYetError, OperationalError):
            raise
        except Exception as error:
            # One bad row must not block the approvals behind it.
            self._rt.log.error("inbox row failed", key=letter.key, exc_info=error)
            notices.alert(self._rt, conn, f"inbox:{letter.key}", _UNREADABLE, error=describe(error))
            return {"error": describe(error)}

    def _start_job(self, conn: Connection, key: str, body: dict[str, Any]) -> dict[str, Any]:
        workflow = self._workflows.get(body["kind"])
        if workflow is None or workflow.on_request is None:
            raise InputError(f"no command may ask for a `{body['kind']}` job")
        now, priority = self._rt.clock(), workflow.on_request
        job = queue.enqueue(
            conn, workflow.kind, body["payload"], now=now, priority=priority, request=key
        )
        return {"job": job}


def _held_until(letter: Letter) -> float:
    try:
        return float(json.loads(letter.body)["held_until"])
    except (ValueError, KeyError, TypeError):
        return 0


def _report_of(letter: Letter) -> str:
    """The report that a reply is about; for any other row, something that is its alone."""
    try:
        body = json.loads(letter.body)
        named = commands.REPORT_ID.search(body["text"])
        about = commands.report_in(body.get("replied_text", "")) or body.get("report")
        return about or (named[0].lower() if named else letter.key)
    except (ValueError, KeyError, TypeError):
        return letter.key
