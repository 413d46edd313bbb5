"""Recall inside an agent's process. Whatever goes wrong here costs a turn only its block."""

import json
import logging
import threading
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from hegi_memory.errors import cause_of
from hegi_memory.hermes import turn as turns
from hegi_memory.hermes.turn import Turn
from hegi_memory.home import Home
from hegi_memory.memory import reach
from hegi_memory.recall import block, lessons, notice, relevance
from hegi_memory.recall.library import Library, Visit
from hegi_memory.util.deadline import Deadline

T = TypeVar("T")

_logger = logging.getLogger(__name__)
_SESSIONS = 1000
# A model that asks is waiting for the answer, and can wait longer than a turn should.
_TOOL_PATIENCE = 10


@dataclass
class _Session:
    turn: Turn
    length: int = 0
    given: dict[str, str] = field(default_factory=dict)
    """What the transcript may not show: Hermes 0.18 keeps no injected text."""


class Turns:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._libraries: dict[Home, Library] = {}
        self._sessions: OrderedDict[str, _Session] = OrderedDict()
        self._lock = threading.Lock()
        self._deadline = Deadline("recall", 0)
        self._failure = ""

    def before(
        self,
        profile: Home,
        /,
        session_id: str = "",
        user_message: object = "",
        conversation_history: Sequence[Mapping[str, Any]] | None = None,
        platform: str = "",
        **_: Any,
    ) -> dict[str, str] | None:
        turn = turns.current(profile.root, platform, session_id or "", user_message)
        if turn is None:
            return None
        history = conversation_history or ()
        session = self._enter(session_id, turn, history)
        replayed = block.found_in(history)
        seen = replayed | session.given

        def compose(visit: Visit) -> block.Block:
            topics, marked = relevance.under_way(turn.text, history), visit.history.marked
            found = visit.answer(turn.text, relevance.for_turn, topics, [*seen][:-4:-1])
            wanted = [*lessons.for_cron(visit), *lessons.fix_for(visit, turn.text), *found]
            withdrawn = visit.catalogue.withdrawn(seen)
            new = marked(item for name in withdrawn for item in visit.history.instead_of(name))
            pins = marked(lessons.pinned(visit))
            pinned = [item for item in pins if replayed.get(item.memory.id) != item.status]
            # Hermes 0.18 needs the pins in every turn, and the first must not keep the rest out.
            pinned.sort(key=lambda item: item.memory.id in seen)
            return block.compose(marked(wanted), visit.limits, seen, withdrawn, new, pinned)

        made = self._quietly(turn, compose) or block.Block()
        kept = {name: how for name, how in seen.items() if name not in made.withdrawn}
        session.given = block.in_force(kept | {**made.ids})
        reach.note(turn, session_id, block.in_force(made.ids))
        told = turn.is_terminal_chat and notice.for_terminal(self._library(turn), self._failure)
        text = "\n\n".join(filter(None, (made.text, told or "")))
        return {"context": text} if text else None

    def after_command(
        self, result: object = "", args: Any = None, session_id: str = "", **_: Any
    ) -> str | None:
        """A failed command's result, followed by the fix that worked the last time."""
        session = self._sessions.get(session_id)
        output = lessons.failed_output(result)
        if session is None or not output:
            return None
        command = str(args.get("command", "")) if isinstance(args, dict) else ""

        def compose(visit: Visit) -> block.Block:
            fixes = lessons.fix_for(visit, output, command)
            return block.compose(fixes, visit.limits, seen=session.given)

        made = self._quietly(session.turn, compose)
        if not (made and made.text):
            return None
        session.given |= made.ids
        reach.note(session.turn, session_id, made.ids)
        return f"{result}\n\n{made.text}"

    def search(self, args: Any, session_id: str) -> str:
        """The `hegi_recall` tool. Its audience is the turn's, whatever the model asks for."""
        query = args.get("query") if isinstance(args, dict) else None
        if not isinstance(query, str) or not query.strip():
            return json.dumps({"error": "`query` must be a question or a few words"})

        def find(visit: Visit) -> dict[str, Any]:
            found = [*lessons.fix_for(visit, query), *visit.answer(query, relevance.for_search)]
            found = visit.history.marked(found[: visit.limits.max_memories])
            given = block.in_force({item.memory.id: item.status for item in found})
            reach.note(visit.turn, session_id, given)
            return {"note": block.NOTE, "memories": list(map(block.entry, found))}

        return self._for_tool(session_id, find, {"note": block.NOTE, "memories": []})

    def look_up(self, args: Mapping[str, Any], session_id: str) -> str:
        """The same tool, for tasks and minutes. They need libraries that no turn waits for."""
        from hegi_memory.recall.lookup import on_record

        return self._for_tool(session_id, partial(on_record, args), {args["source"]: []})

    def _for_tool(self, name: str, work: Callable[[Visit], object], nothing: object) -> str:
        session = self._sessions.get(name)
        try:
            found = session and self._visit(session.turn, work, _TOOL_PATIENCE)
        except Exception as error:
            # The cause names paths on this machine, which are not for every chat.
            _logger.warning("hegi-memory: hegi_recall failed (%s)", cause_of(error))
            return json.dumps({"error": "the memory cannot be searched now; see `hegi status`"})
        return json.dumps(found or nothing, ensure_ascii=False)

    def _enter(self, name: str, turn: Turn, history: Sequence[Mapping[str, Any]]) -> _Session:
        length = sum(message.get("role") == "user" for message in history)
        with self._lock:
            session = self._sessions.pop(name, None)
            # After a compaction, `/undo` or `/retry`, only the transcript knows what is left.
            if session is None or 0 < length <= session.length:
                session = _Session(turn)
            session.turn, session.length = turn, length
            self._sessions[name] = session
            if len(self._sessions) > _SESSIONS:
                self._sessions.popitem(last=False)
        return session

    def _library(self, turn: Turn) -> Library:
        home = Home(turn.profile)
        return self._libraries.get(home) or self._libraries.setdefault(home, Library(home))

    def _visit(self, turn: Turn, work: Callable[[Visit], T], patience: int = 1) -> T | None:
        library = self._library(turn)
        own = library.settings()
        if not (turn.places and own and own.enabled and own.recall.enabled):
            return None

        def run() -> T | None:
            with library.visit(turn, own) as visit:
                return work(visit) if visit else None

        self._deadline.seconds = own.recall.timeout_seconds * patience
        return self._deadline.call(run)

    def _quietly(self, turn: Turn, work: Callable[[Visit], T]) -> T | None:
        try:
            result, self._failure = self._visit(turn, work), ""
        except Exception as error:
            cause = cause_of(error)
            if cause != self._failure:
                _logger.warning("hegi-memory: a turn goes without recall (%s)", cause)
            result, self._failure = None, cause
        return result
