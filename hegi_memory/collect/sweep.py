"""One pass over all sources, merged by time so that the copies of a message arrive together."""

import re
from bisect import bisect_right
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

from sqlalchemy import Connection, func, select

from hegi_memory import limits
from hegi_memory.collect import buffer, prune
from hegi_memory.db import marks
from hegi_memory.db.schema import jobs
from hegi_memory.errors import HegiError, describe
from hegi_memory.language.secrets import redact, redact_all
from hegi_memory.model import commands
from hegi_memory.model.sources import Said, Scope, Source
from hegi_memory.records import meetings, problems
from hegi_memory.runtime import Runtime
from hegi_memory.util.crashpoints import crashpoint
from hegi_memory.util.text import clean

_SLASH_COMMAND = re.compile(
    r"/[a-z][a-z0-9_]{0,31}(?:@\w+bot\b|\Z)|/(?:memory|hegi|헤기|approve|deny)\b", re.IGNORECASE
)
# Parsing every message would take longer than storing it. Each command starts in one of these ways.
_MAYBE_COMMAND = re.compile(
    r"[/@#\d]|please|r-|re[mpj]|draft|merge|keep|undo|everyw|forget|move|apply|shared|always"
    r"|기억|기존|승인|초안|교체|둘|되돌|모[든두]|전부|나머지|다 "
    r"|지워|잊어|삭제|옮겨|적용|그대로|저장|항상|공유",
    re.IGNORECASE,
)
_LEFT_OUT = "[a message of {:,} characters was left out]"


@dataclass
class Admitted:
    messages: list[Said]
    oversized: list[Said]
    hushed: list[str]
    """The agents whose current turn began with a command to HEGI. What they answer is no speech."""


def admit(
    batch: Sequence[Said], since: float, approvers: Collection[str], hushed: Collection[str] = ()
) -> Admitted:
    """Speech only, with no secret in it and nothing that a reader would not see."""
    batch = [said for said in batch if said.at >= since]
    texts, oversized = [said.text for said in batch], []
    if max(map(len, texts), default=0) > limits.MESSAGE_CHARS:
        for place, said in enumerate(batch):
            if len(said.text) > limits.MESSAGE_CHARS:
                oversized.append(said)
                texts[place] = _LEFT_OUT.format(len(said.text))
    names = {said.speaker for said in batch}
    renamed = {name: shown for name in names if (shown := _shown(name)) != name}
    messages, silent = [], set(hushed)
    for said, text in zip(batch, redact_all(list(map(clean, texts))), strict=True):
        if said.role == "agent":
            if silent and _turn(said) in silent:
                continue
        elif _MAYBE_COMMAND.match(text) and _is_command(said, text, approvers):
            silent.update([_turn(said)] if said.addressed else [])
            continue
        elif silent and said.addressed:
            silent.discard(_turn(said))
        if not text or ("·" in text and commands.report_in(text)):
            continue
        if text is not said.text or said.quoted or (renamed and said.speaker in renamed):
            speaker = renamed.get(said.speaker, said.speaker)
            said = said._replace(text=text, speaker=speaker, quoted=redact(clean(said.quoted)))
        messages.append(said)
    return Admitted(messages, oversized, sorted(silent))


def _turn(said: Said) -> str:
    """An agent answers in several groups at once."""
    return f"{said.source} {said.chat_id}"


def _shown(name: str) -> str:
    return " ".join(redact(clean(name)).split()) or "someone"


def _is_command(said: Said, text: str, approvers: Collection[str]) -> bool:
    """An overheard copy does not show what it replies to, so the words must decide."""
    if _SLASH_COMMAND.match(text):
        return True
    command = commands.parse(text)
    if command is None or command.is_casual:  # "10-12" may well be the answer to "when?"
        return False
    # From anyone else, "Remember: the seminar is on Tuesday" is a reminder to the group.
    return not command.wording or bool(command.report) or said.speaker_id in approvers


BATCH = 4000
_SOURCE, _OVERSIZED = "source:", "oversized-message"
_NO_CHAT = "agents are configured, but no group: set `telegram.chat_id`, or run `hegi setup`"
_AT = attrgetter("at")
# How far ahead of our clock a message that was just said may be stamped.
_SKEW_SECONDS = 3600


@dataclass
class _Feed:
    source: Source
    saved: dict[str, Any] | None
    mark: dict[str, Any]
    """Where it will stand once `waiting` is stored."""
    waiting: list[Said] = field(default_factory=list)
    withdrawn: list[Said] = field(default_factory=list)
    more: bool = True
    trouble: str | None = None
    joins: "_Feed | None" = None
    """Set if it only catches up on added groups, for that feed. Its own mark is never saved."""


class Sweep:
    """It holds no `Runtime`, so that one which is left unfinished goes with its database."""

    def __init__(self, rt: Runtime) -> None:
        self._chats = sorted(rt.conversations.by_chat)
        self._oversized: list[Said] = []
        self._now = rt.clock() + rt.config.episode.timestamp_bucket_seconds
        with rt.db.read() as conn:
            self._floor = prune.floor(conn)
            self._feeds = [self._feed(rt, conn, source) for source in rt.sources() if self._chats]
        self._feeds += filter(None, [self._catching_up(feed) for feed in self._feeds])

    def advance(self, rt: Runtime) -> bool:
        """Store the oldest messages that are left. False means that all sources are read."""
        for feed in self._feeds:
            if feed.more and not feed.waiting:
                self._fill(rt, feed)
        batch = self._oldest()
        more = any(feed.more or feed.waiting for feed in self._feeds)
        bucket = rt.config.episode.timestamp_bucket_seconds
        for feed in self._feeds:
            if feed.joins and not (feed.more or feed.waiting or feed.trouble):
                feed.joins.mark = {**feed.joins.mark, "chats": self._chats}
        crashpoint("collect.store.before")
        with rt.db.write() as conn:
            for feed in self._feeds:
                if feed.withdrawn:
                    buffer.withdraw(conn, feed.withdrawn, bucket)
                    feed.withdrawn = []
            is_paused = meetings.off_the_record(conn, rt.conversations)
            buffer.store(conn, [s for s in batch if not is_paused(s.chat_id, s.at)], bucket)
            crashpoint("collect.store.after")
            for feed in self._feeds:
                if not (feed.waiting or feed.joins) and feed.mark != feed.saved:
                    marks.put(conn, _SOURCE + feed.source.name, feed.mark)
                    feed.saved = feed.mark
            meetings.set_collecting(conn, more)
            self._tell(rt, conn, is_done=not more)
        crashpoint("collect.store.recorded")
        return more

    def _feed(self, rt: Runtime, conn: Connection, source: Source) -> _Feed:
        saved = marks.get(conn, _SOURCE + source.name)
        since = rt.clock() - rt.config.episode.initial_lookback_minutes * 60
        mark: dict[str, Any]
        mark = {"chats": self._chats, "since": max(since, 0), "cursor": None, "hushed": []}
        mark["began"] = {}
        if saved and (kept := [chat for chat in saved["chats"] if chat in self._chats]):
            # A group that is added starts now. A supergroup starts where its basic group did.
            began = saved.get("began", {})
            began = {c: at for c, at in began.items() if c in self._chats and at <= self._now}
            for chat in set(self._chats) - {*kept, *began}:
                old = [one for one in rt.conversations.at(chat).chats if one in kept]
                began[chat] = began.get(old[0], saved["since"]) if old else mark["since"]
            mark = {**saved, "chats": kept, "began": began}
        if max(mark["since"], self._floor) > self._now and "instead" not in mark:
            # Either clock may be the wrong one, so `since` stays, and the source is read again.
            start, slack = _unread_since(rt, conn), rt.config.episode.timestamp_bucket_seconds
            had = [[a - slack, b + slack] for a, b in prune.pruned_spans(conn, start)]
            mark = {**mark, "instead": start, "had": had, "cursor": None, "hushed": []}
        return _Feed(source, saved, mark)

    def _catching_up(self, feed: _Feed) -> _Feed | None:
        """Rows of added groups were passed over until now. The others keep their cursor."""
        added = [chat for chat in self._chats if chat not in feed.mark["chats"]]
        if not added:
            return None
        since = min(feed.mark["began"][chat] for chat in added)
        mark = {**feed.mark, "chats": added, "since": since, "cursor": None, "hushed": []}
        return _Feed(feed.source, None, mark, joins=feed)

    def _fill(self, rt: Runtime, feed: _Feed) -> None:
        since = max(feed.mark["since"], self._floor)
        start = min(since, feed.mark.get("instead", since))
        try:
            scope = Scope(frozenset(feed.mark["chats"] if feed.joins else self._chats), start)
            batch = feed.source.read(feed.mark["cursor"], scope, BATCH)
            present = self._now + _SKEW_SECONDS
            messages = [said for said in batch.messages if not present < said.at < since]
            for first, last in feed.mark.get("had", ()):  # pruned, so no copy would stop them
                messages = [said for said in messages if not first <= said.at <= last]
            if began := feed.mark.get("began"):
                messages = [said for said in messages if said.at >= began.get(said.chat_id, 0)]
            admitted = admit(messages, start, rt.conversations.approvers, feed.mark["hushed"])
        except Exception as error:
            if not isinstance(error, HegiError):
                rt.log.error("source failed", source=feed.source.name, exc_info=error)
            feed.more, feed.trouble = False, f"{feed.source.name}: {describe(error)}"
            return
        feed.waiting, feed.withdrawn = sorted(admitted.messages, key=_AT), list(batch.withdrawn)
        feed.mark = {**feed.mark, "cursor": batch.cursor, "hushed": admitted.hushed}
        if not batch.more:
            feed.mark.pop("had", None)
        if since <= self._now and not batch.more:
            feed.mark.pop("instead", None)
        feed.more = batch.more
        self._oversized += admitted.oversized

    def _oldest(self) -> list[Said]:
        """All up to the time that every source has been read to."""
        ends = [
            feed.waiting[min(BATCH, len(feed.waiting)) - 1].at
            for feed in self._feeds
            if feed.waiting and (feed.more or len(feed.waiting) > BATCH)
        ]
        horizon, batch = min(ends, default=float("inf")), []
        for feed in self._feeds:
            count = bisect_right(feed.waiting, horizon, key=_AT)
            batch += feed.waiting[:count]
            del feed.waiting[:count]
        return sorted(batch, key=_AT)

    def _tell(self, rt: Runtime, conn: Connection, *, is_done: bool) -> None:
        for said in self._oversized:
            detail = (
                f"{said.source}: message {said.source_id} was left out: {len(said.text):,} "
                f"characters is over the limit of {limits.MESSAGE_CHARS:,}"
            )
            problems.note(rt, conn, _OVERSIZED, detail)
            marks.put(conn, _OVERSIZED, rt.clock())
        self._oversized = []
        if not is_done:
            return
        troubles = {_SOURCE + feed.source.name: feed.trouble for feed in self._feeds}
        if rt.config.agents and not self._chats:
            troubles[_SOURCE] = _NO_CHAT
        for name in problems.current(conn):
            is_mended = name.startswith(_SOURCE) and not troubles.get(name)
            if is_mended or (name == _OVERSIZED and marks.is_due(conn, name, 86400, rt.clock())):
                problems.clear(conn, name)
        for name, trouble in troubles.items():
            if trouble:
                problems.note(rt, conn, name, trouble)


def _unread_since(rt: Runtime, conn: Connection) -> float:
    """Where to start in place of a time in the future: the oldest job dates the worker's start."""
    now, settings = rt.clock(), rt.config.episode
    recent = jobs.c.created_at.between(now - rt.config.retention.jobs_days * 86400, now)
    began = conn.scalar(select(func.min(jobs.c.created_at)).where(recent)) or now
    ends = (meeting.ended_at for meeting in meetings.find(conn) if meeting.ended_at <= now)
    taken = max(ends, default=0) + settings.timestamp_bucket_seconds
    return max(began - settings.initial_lookback_minutes * 60, taken)


def resume_at(
    conn: Connection, source: str, chats: Sequence[str], since: float, cursor: Any
) -> None:
    """Have a source go on from `cursor`, and pass over what was said before `since`."""
    mark = {"chats": sorted(chats), "since": since, "cursor": cursor, "began": {}}
    marks.put(conn, _SOURCE + source, {**mark, "hushed": []})
