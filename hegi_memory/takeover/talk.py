"""HEGI's buffer and cursors: what it had not reported is reported, and nothing else is."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict
from itertools import chain
from pathlib import Path

from sqlalchemy import Connection, false, func, insert, select, update

from hegi_memory.collect import buffer, prune, sweep
from hegi_memory.collect.duties import hegi_sources
from hegi_memory.collect.sweep import admit
from hegi_memory.db.schema import meetings as meeting_rows
from hegi_memory.db.schema import messages
from hegi_memory.errors import InputError
from hegi_memory.hermes.conversations import Session, open_state
from hegi_memory.hermes.speech import agent_speech, person_speech
from hegi_memory.hermes.transcript import HermesSource
from hegi_memory.model.sources import Said
from hegi_memory.records import meetings
from hegi_memory.records.meetings import Meeting
from hegi_memory.runtime import Runtime
from hegi_memory.takeover.tables import Episode, OldTables, Row, report_id, seconds
from hegi_memory.util.codec import mapping

_PASSED_OVER = "HEGI had dealt with it before the migration"


class Talk:
    def __init__(self, rt: Runtime, conn: Connection, carried: Counter[str], notes: list[str]):
        self.rt, self.conn, self.carried, self.notes = rt, conn, carried, notes
        self.chat = rt.conversations.first.id
        self._sources = {
            source.path.resolve(): source
            for source in hegi_sources(rt.setup())
            if isinstance(source, HermesSource)
        }
        self._known: dict[str, tuple[str, dict[str, Session]]] = {}

    def carry(self, old: OldTables, episodes: Sequence[Episode]) -> None:
        unfinished = [episode for episode in episodes if not episode.was_analysed]
        spans = [episode.span for episode in unfinished if episode.span]
        rows = [self._payload(row) for row in old.rows("message_buffer")]
        done = [
            row["timestamp"]
            for row in rows
            if row["consumed"] and not any(start <= row["timestamp"] <= end for start, end in spans)
        ]
        self._store(chain(rows, *(episode.messages for episode in unfinished)))
        for episode in episodes:
            if episode.was_analysed:
                self._meeting(episode)
                done += episode.span or ()
        self._pass_over(set(done))
        first = min((row["timestamp"] for row in rows if row["timestamp"]), default=math.inf)
        for cursor in old.rows("collector_cursor"):
            self._cursor(cursor, max(done, default=None), first)

    def _payload(self, row: Row) -> Row:
        payload = mapping(row["payload_json"])
        if "content" not in payload:
            self.notes.append(f"buffered message {row['message_id']} was not recognised")
        at = seconds(row["timestamp"]) or seconds(payload.get("timestamp"))
        if not at:
            self.notes.append(f"the time of buffered message {row['message_id']} is not known")
        return payload | row | {"payload_json": None, "timestamp": at}

    def _store(self, rows: Iterable[Row]) -> None:
        config, counted = self.rt.config, select(func.count()).select_from(messages)
        by_source = defaultdict(list)
        for said in sorted(filter(None, map(self._said, rows))):
            by_source[said.source].append(said)
        since, before = prune.floor(self.conn), self.conn.execute(counted).scalar_one()
        approvers = self.rt.conversations.approvers
        batch = [s for said in by_source.values() for s in admit(said, since, approvers).messages]
        buffer.store(self.conn, sorted(batch), config.episode.timestamp_bucket_seconds)
        self.carried["messages"] += self.conn.execute(counted).scalar_one() - before

    def _said(self, row: Row) -> Said | None:
        if row.get("active") == 0 and not row.get("compacted"):
            return None
        name, sessions = self._source(str(row.get("source_db")))
        # The session knows the topic, and who speaks in it; HEGI kept neither.
        session = sessions.get(str(row.get("session_id"))) or Session("", "telegram")
        agent = session.profile or name or str(row.get("source_agent") or "agent")
        at, chat = seconds(row.get("timestamp")), str(row.get("chat_id") or self.chat)
        place = (at, agent, str(row.get("message_id")), chat)
        if row.get("role") == "assistant" and (text := agent_speech(row.get("content"))):
            return Said(*place, "agent", agent, text, "", session.thread_id)
        if row.get("role") == "user" and (speech := person_speech(row.get("content"), session)):
            platform_id = str(row.get("platform_message_id") or "")
            who = speech.speaker or speech.speaker_id or "someone"
            about = (session.thread_id, platform_id, speech.quoted, not platform_id)
            return Said(*place, "person", who, speech.text, speech.speaker_id, *about)
        return None

    def _source(self, database: str) -> tuple[str, dict[str, Session]]:
        """The configured agent that has this database, and its sessions if they can be read."""
        if database not in self._known:
            path = (self.rt.home.root / Path(database).expanduser()).resolve()
            source, sessions = self._sources.get(path), {}
            if source:
                dry = not self.rt.host.in_gateway
                with suppress(InputError), open_state(path, traceless=True, dry=dry) as db:
                    sessions = db.sessions("source = 'telegram'")
            self._known[database] = source.name if source else "", sessions
        return self._known[database]

    def _meeting(self, episode: Episode) -> None:
        if meetings.get(self.conn, episode.id) is None:
            start, end = episode.span or (episode.at, episode.at)
            slack = self.rt.config.episode.timestamp_bucket_seconds
            inside = messages.c.at.between(start - slack, end + slack) if episode.span else false()
            taken = list(self.conn.scalars(select(messages.c.id).where(inside, _LOOSE)))
            self._add(episode.id, start, end, taken, len(episode.messages), report_id(episode.id))
            self.carried["meetings"] += 1

    def _pass_over(self, consumed: set[float]) -> None:
        """Talk that HEGI consumed and made no meeting of, in runs as it would be skipped today."""
        gap = self.rt.config.episode.max_gap_minutes * 60
        runs: list[list[tuple[int, float]]] = [[]]
        loose = select(messages.c.id, messages.c.at).where(_LOOSE).order_by(messages.c.at)
        for number, at in self.conn.execute(loose).all():
            if runs[-1] and (at not in consumed or at - runs[-1][-1][1] > gap):
                runs.append([])
            if at in consumed:
                runs[-1].append((number, at))
        for run in filter(None, runs):
            taken = [number for number, _ in run]
            self._add(meetings.new_id(repr(run[0])), run[0][1], run[-1][1], taken, 0, None)

    def _add(
        self, name: str, start: float, end: float, taken: list[int], size: int, report: str | None
    ) -> None:
        meeting = Meeting(
            id=name,
            chat_id=self.chat,
            thread_id="",
            state="reported" if report else "skipped",
            reason="" if report else _PASSED_OVER,
            started_at=start,
            ended_at=end,
            messages=len(taken) or size,
            revision=1 if report else 0,
            closed=True,
            report_id=report,
            consumed_at=self.rt.clock() if taken else None,
        )
        self.conn.execute(insert(meeting_rows).values(asdict(meeting)))
        self.conn.execute(update(messages).where(meetings.has_id(taken)).values(meeting_id=name))

    def _cursor(self, cursor: Row, done_until: float | None, first_buffered: float) -> None:
        name, at = self._source(str(cursor["source_db"]))[0], seconds(cursor["timestamp"])
        if not name:
            self.notes.append(f"no agent has {cursor['source_db']}, so its cursor was left out")
            return
        # A source that lagged still holds its copies of what was reported from the others.
        slack = self.rt.config.episode.timestamp_bucket_seconds
        since = min(at, first_buffered) if done_until is None else done_until + slack
        lookback = self.rt.clock() - self.rt.config.episode.initial_lookback_minutes * 60
        place = HermesSource.cursor_at(int(seconds(cursor["message_id"])), at)
        chats = self.rt.conversations.first.chats
        sweep.resume_at(self.conn, name, chats, since or lookback, place)
        self.carried["cursors"] += 1


_LOOSE = messages.c.meeting_id.is_(None)
