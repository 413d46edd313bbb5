"""`memory.store: mcp`. MCP servers search and draft, and an approval command commits."""

import json
import re
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hegi_memory.errors import InDoubtError, RefusedError, TransientError, UnavailableError
from hegi_memory.hookspecs import Setup
from hegi_memory.model import audience
from hegi_memory.model.memory import Commit, Draft, Edit, Hit, Memory, Operation
from hegi_memory.search.opening import search_among
from hegi_memory.stores.external.base import ExternalForest
from hegi_memory.stores.external.program import Program
from hegi_memory.stores.forest import document, layout
from hegi_memory.stores.forest.reader import content_of, walk
from hegi_memory.stores.journaled import Staged
from hegi_memory.util.codec import mapping
from hegi_memory.util.crashpoints import crashpoint
from hegi_memory.util.files import private_dir, write_atomic
from hegi_memory.util.text import clean, digest, one_line

_WRAPPERS = ("draft", "record", "payload", "result")


@dataclass(frozen=True, slots=True)
class Shown:
    """A draft, as the command shows it."""

    text: str
    status: str
    written: str
    """The path of its memory, if the command says that it has been committed."""


@dataclass(frozen=True)
class ApprovalCommand:
    program: Program
    queue: Path | None

    def show(self, draft_id: str) -> Shown:
        reply = self._require("show", draft_id)
        text = _field(reply, "current_judgment")
        if not isinstance(text, str):
            raise TransientError(f"`{self.program.command} show` gave no `current_judgment`")
        status = _field(reply, "state") or _field(reply, "status") or ""
        return Shown(text, str(status).lower(), written_path(reply))

    def approve(self, draft_id: str, note: str) -> None:
        self._require("approve", draft_id, "--note", note, "--no-commit", alone=True)

    def commit(self, draft_id: str, keep: Path) -> str:
        """The path that it wrote. Its answer is also left in `keep`."""
        finished = self.program.run("commit", draft_id, alone=True, keep=keep)
        path = written_path(finished.reply)
        if not path:
            said = finished.complaint
            raise TransientError(f"`{self.program.command} commit` confirmed nothing ({said})")
        return path

    def wait(self) -> None:
        """Until a call that a dead worker left running has ended."""
        with self.program.alone():
            return

    def look_up(self, mark: str, since: float) -> str | None:
        """The id of the draft that holds `mark`: empty if there is none, None if we cannot see."""
        if not (self.queue and self.queue.is_dir()):
            return None
        for path in sorted(self.queue.rglob("*")):
            if path.is_file() and path.stat().st_mtime >= since:
                if path.stat().st_size > layout.FILE_BYTES:
                    return None
                if mark.encode() in (content := path.read_bytes()):
                    named = draft_id_in(mapping(content))
                    is_one_draft = re.fullmatch(r"\.(json|md|ya?ml)", path.suffix)
                    return named or (is_one_draft and draft_id_in({"id": path.stem})) or None
        return ""

    def _require(self, *arguments: str, alone: bool = False) -> dict[str, Any]:
        finished = self.program.run(*arguments, alone=alone)
        reply = finished.reply
        if finished.status or reply.get("ok") is False or reply.get("error"):
            what = f"`{self.program.command} {arguments[0]}`"
            raise TransientError(f"{what} ended with {finished.complaint}")
        return reply


def written_path(reply: dict[str, Any]) -> str:
    """A commit counts only with `ok`, a path, and an id or a hash."""
    result = _field(reply, "forest_result")
    if not (isinstance(result, dict) and result.get("ok") is True):
        return ""
    path = result.get("path")
    is_named = result.get("memory_id") or result.get("sha256")
    return path if isinstance(path, str) and is_named else ""


def _field(reply: dict[str, Any], name: str) -> Any:
    """The outermost value of that name: the draft itself may be wrapped."""
    levels = [reply]
    for level in levels:
        if name in level:
            return level[name]
        levels += [level[key] for key in _WRAPPERS if isinstance(level.get(key), dict)]
    return None


_ROWS = ("results", "matches", "memories", "items")
# A gateway starts its plugins before it has connected to its MCP servers.
_STARTUP_SECONDS = 30
# Hermes's words for a call that it never sent.
_NOT_SENT = re.compile(r"Unknown tool|MCP server '.*' (is not connected|is unreach|transport is)")


class NotSentError(TransientError):
    """The server never heard the call."""


class Tools:
    def __init__(self, setup: Setup) -> None:
        self._dispatch = setup.dispatch_tool
        self._settings = settings = setup.config.memory
        self._ready_by = time.monotonic() + min(_STARTUP_SECONDS, settings.approval.timeout_seconds)

    def require_gateway(self) -> None:
        if self._dispatch is None:
            raise UnavailableError(
                "the mcp store works only in a running gateway, since no other process has "
                "Hermes's MCP tools; start it with `hermes gateway run`"
            )

    def search(self, query: str, limit: int) -> list[dict[str, Any]]:
        tool = self._settings.search_tool
        arguments = {"query": query, "limit": limit, "include_body": True}
        reply = self._call(self._settings.read_server, tool, arguments)
        rows = next((reply[name] for name in _ROWS if name in reply), None)
        if not (isinstance(rows, list) and all(isinstance(row, dict) for row in rows)):
            raise TransientError(f"{tool} did not answer with a list under {', '.join(_ROWS)}")
        return rows

    def create_draft(self, fields: dict[str, Any]) -> str:
        tool = self._settings.draft_tool
        draft_id = draft_id_in(self._call(self._settings.draft_server, tool, fields))
        if not draft_id:
            raise TransientError(f"{tool} did not answer with a usable `draft_id`")
        return draft_id

    def _call(self, server: str, tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
        self.require_gateway()
        assert self._dispatch
        name = "__".join(re.sub(r"[^A-Za-z0-9_]", "_", part) for part in ("mcp", server, tool))
        while True:
            outer = mapping(self._dispatch(name, arguments))
            error = str(outer.get("error") or "")
            if not error.startswith("Unknown tool") or time.monotonic() > self._ready_by:
                break
            time.sleep(0.1)
        if _NOT_SENT.match(error):
            raise NotSentError(f"{tool} is not connected; see `{server}` in Hermes's `mcp_servers`")
        reply = mapping(outer.get("structuredContent")) or mapping(outer.get("result"))
        # The SDK wraps a tool that returns text in one more `result`.
        reply = mapping(reply["result"]) if set(reply) == {"result"} else reply
        if error or reply.get("error") or reply.get("ok") is False:
            raise TransientError(f"{tool} failed; see the log of the MCP server `{server}`")
        return reply


def draft_id_in(reply: dict[str, Any]) -> str:
    """It becomes an argument of the approval command, so it must not look like an option."""
    value = reply.get("draft_id", reply.get("id"))
    is_usable = type(value) in (str, int) and re.fullmatch(r"\w[\w.:+@-]{0,199}", str(value))
    return str(value) if is_usable else ""


# File times are coarse, and a network drive has its own clock.
_CLOCK_SLACK = 600
_QUERY_WORDS = 24
_ROW_TEXT = ("body", "content", "text", "current_judgment", "summary", "snippet", "title")
CLAIMS = "claims"
"""The folder in `hegi/` that says which part of each file is its claim."""


class McpStore(ExternalForest):
    """The server has no idempotency key, so each call is noted before it is made.

    asked      when the draft was asked for
    id         the server's name for it
    sent       when it was approved: a commit can have happened only after that
    """

    name = "mcp"
    operations: frozenset[Operation] = frozenset({"add"})

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._tools = Tools(setup)
        self._claims = setup.home.data / CLAIMS
        queue = self._settings.queue_root
        variables = {"MEMORY_FOREST_QUEUE_ROOT": str(queue)} if queue else {}
        program = self._program("cli", self._settings.cli, **variables)
        self._approval = ApprovalCommand(program, queue)

    @property
    def programs(self) -> list[Program]:
        return [self._approval.program, *super().programs]

    def search(self, query: str, limit: int) -> list[Hit]:
        """The server's search may need every word to match, so our index searches as well."""
        rows = self._tools.search(" ".join(query.split()[:_QUERY_WORDS]), min(limit, 100))
        hits = super().search(query, limit)
        found = {hit.memory.id for hit in hits}
        theirs = {memory.id: memory for row in rows if (memory := self._memory_in(row))}
        if theirs.keys() <= found:
            return hits
        # Scores from two indexes do not compare, so rank them all together.
        return search_among([*theirs.values(), *(hit.memory for hit in hits)], query, limit)

    def draft(self, draft: Draft) -> str:
        self._tools.require_gateway()
        change = draft.change
        is_lesson = "origin" in change.fields and change.audience == audience.TERMINAL
        is_private = audience.person_of(change.audience) and self._setup.config.conversations.groups
        if is_private or is_lesson:
            raise RefusedError(
                "the group's agents can search this forest themselves, so it cannot keep a "
                "memory private; approve it in the group, or reply: remember shared"
            )
        staged = self.drafts.require(super().draft(draft))
        if "id" not in staged.notes:
            draft_id = self._earlier_draft(staged) or self._new_draft(staged)
            self.drafts.save(staged, notes={"id": draft_id})
        return draft.key

    def read_draft(self, draft_id: str) -> str:
        return document.unescape(self._approval.show(self._remote_id(draft_id)).text)

    def approve(self, draft_id: str, note: str) -> None:
        staged, remote_id = self.drafts.require(draft_id), self._remote_id(draft_id)
        if staged.approved:
            return
        self.drafts.save(staged, notes={"sent": time.time(), **staged.notes})
        self._approval.wait()
        status = self._approval.show(remote_id).status
        if status == "rejected":
            raise RefusedError(f"draft {remote_id} was rejected in the forest's own queue")
        if status not in ("approved", "committed"):
            self._approval.approve(remote_id, note)
        crashpoint("mcp.approve.after")
        super().approve(draft_id, note)

    def commit(self, draft_id: str) -> Commit:
        staged = self.drafts.approved(draft_id)
        if earlier := self.find(draft_id):
            return earlier
        crashpoint("mcp.commit.before")
        path = self._approval.commit(staged.notes["id"], self.drafts.beside(draft_id))
        crashpoint("mcp.commit.after")
        return self._committed(staged, path)

    def find(self, key: str) -> Commit | None:
        staged = self.drafts.get(key)
        if staged is None or staged.done or "sent" not in staged.notes:
            return staged.plan if staged else None
        self._approval.wait()
        kept = self.drafts.beside(key)
        answered = written_path(mapping(kept.read_bytes())) if kept.exists() else ""
        path = answered or self._earlier_commit(staged)
        return self._committed(staged, path) if path else None

    def validate(self, commit: Commit | None) -> list[str]:
        unproven = [
            f"the approval command wrote {edit.path}, but in {self.root} "
            "(`memory.approval.forest_root`) no such file holds the approved text"
            for edit in (commit.edits if commit else ())
            if not self._claim_file(self._stored(edit.path)).exists()
        ]
        return unproven + super().validate(commit)

    def index(self, commit: Commit | None) -> None:
        super().index(commit)
        self.command.index()

    def _remote_id(self, key: str) -> str:
        remote_id: str | None = self.drafts.require(key).notes.get("id")
        if remote_id is None:
            raise RefusedError(f"draft {key} never reached the server")
        return remote_id

    def _new_draft(self, staged: Staged) -> str:
        self.drafts.save(staged, notes={"asked": time.time()})
        crashpoint("mcp.draft.before")
        try:
            draft_id = self._tools.create_draft(_fields(staged.draft))
        except NotSentError:
            self.drafts.save(staged, notes={})
            raise
        crashpoint("mcp.draft.after")
        return draft_id

    def _earlier_draft(self, staged: Staged) -> str:
        if "asked" not in staged.notes:
            return ""
        mark = _mark(staged.draft)
        found = self._approval.look_up(mark, staged.notes["asked"] - _CLOCK_SLACK)
        if found is None:
            # A draft that nobody approves is no memory, so a person's retry may make another.
            self.drafts.save(staged, notes={})
            raise InDoubtError(
                f"the server may hold a draft that mentions {mark}, and it cannot be looked up in "
                "`memory.approval.queue_root`. Nothing is committed: reject any such draft, then "
                "retry"
            )
        return found

    def _earlier_commit(self, staged: Staged) -> str:
        """Its path; empty only if the queue and the forest agree that there was none."""
        shown = self._approval.show(staged.notes["id"])
        if shown.written:
            return shown.written
        self.require_forest()
        since, mark = (staged.notes["sent"] - _CLOCK_SLACK) * 1e9, _mark(staged.draft)
        stamps = walk(self.root, layout.LIVE)
        recent = {path: self._stored(path) for path in stamps if stamps[path][0] >= since}
        beside = {target.path for target in staged.draft.change.targets}
        alike = [p for p, content in recent.items() if p not in beside and _says(content, staged)]
        marked = [path for path, content in recent.items() if mark in content]
        if len(marked) == 1 or (len(alike) == 1 and shown.status == "committed"):
            return (marked or alike)[0]
        # Until `commit` has been called, a file with the same words is someone else's.
        was_called = self.drafts.beside(staged.draft.key).exists()
        is_absent = not (marked or alike) and shown.status == "approved"
        if is_absent or not (was_called or marked or shown.status == "committed"):
            return ""
        place = alike[0] if alike else self.root
        raise InDoubtError(
            f"draft {staged.notes['id']} is `{shown.status}`, and neither the queue nor the forest "
            f"proves a commit or rules one out. Look in {place}: if the memory "
            "is there, discard this; if it is not, make the draft `approved` again and retry"
        )

    def _committed(self, staged: Staged, reported: str) -> Commit:
        path, change = self._inside(reported) or reported, staged.draft.change
        content = self._stored(path)
        if content and _says(content, staged):
            # The server's template wraps the claim, and only we know where it starts and ends.
            claim = {"text": change.text, "date": change.date, "project": change.project}
            private_dir(self._claims)
            write_atomic(self._claim_file(content), json.dumps(claim, ensure_ascii=False))
        edit = Edit(layout.id_of(path), path, None, content or change.text)
        commit = Commit(staged.draft.key, edit.id, path, (edit,))
        self.drafts.save(staged, plan=commit, done=True)
        return commit

    def parse(self, path: str, content: str) -> Memory | None:
        memory = document.parse(path, content)
        try:
            return memory and replace(memory, **json.loads(self._claim_file(content).read_bytes()))
        except (OSError, ValueError):
            return memory

    def _stored(self, path: str) -> str:
        return content_of(self.root, path) if self._inside(path) else ""

    def _claim_file(self, content: str) -> Path:
        return self._claims / f"{digest(content)}.json"

    def _inside(self, path: str) -> str:
        """The path from the forest's root; empty if it leads elsewhere."""
        file = (self.root / path.replace("\0", "")).resolve()
        return file.relative_to(self.root).as_posix() if self.root in file.parents else ""

    def _memory_in(self, row: dict[str, Any]) -> Memory | None:
        route = row.get("route")
        named = (route if isinstance(route, dict) else row).get("path")
        path = self._inside(named) if isinstance(named, str) else ""
        if path and (content := self._stored(path)):
            return self.parse(path, content) if path.startswith(layout.LIVE) else None
        text = next((row[key] for key in _ROW_TEXT if row.get(key)), None)
        if not isinstance(text, str):
            raise TransientError("the search answered with a row that has no text and no file")
        name = str(named or row.get("memory_id") or row.get("id") or digest(text))
        return document.parse(f"{layout.STM}/{clean(name).removesuffix('.md')}.md", clean(text))


def _mark(draft: Draft) -> str:
    return f"hegi:{draft.key}"


def _says(content: str, staged: Staged) -> bool:
    """Whether a file holds the claim, however its template has quoted or wrapped the lines."""
    claim = document.escape(staged.draft.change.text)
    return all(one_line(line) in one_line(content) for line in claim.split("\n"))


def _fields(draft: Draft) -> dict[str, Any]:
    """Text is escaped: one stray `[[link]]` would make the whole forest fail its audit."""
    change, why = draft.change, draft.provenance
    return {
        "project": change.project,
        "title": document.escape(one_line(clean(change.title) or change.text, 80)),
        "observed_facts": [document.escape(one_line(item.quote)) for item in why.evidence],
        "current_judgment": document.escape(change.text),
        "status": "active",
        "unresolved_risks": [],
        "sources": [
            _mark(draft),
            *(document.escape(f"{item.source} {item.message_id}") for item in why.evidence),
        ],
        "conversation_id": why.subject or why.report,
        "rationale": f"Said on {change.date or 'an unknown day'}; approved by {why.approved_by}.",
    }
