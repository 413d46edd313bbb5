"""Which approved memory a file holds. Its words decide, not its name, place or front matter."""

import json
import posixpath
import sqlite3
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from hegi_memory.errors import TransientError
from hegi_memory.jobs import heartbeat
from hegi_memory.model.memory import Memory
from hegi_memory.stores.forest import document, layout
from hegi_memory.util.sqlite import read_only

if TYPE_CHECKING:
    from hegi_memory.hookspecs import Setup

_LIVE = "SELECT id, path, hash, seq FROM memories WHERE store = ? AND live"


class Owner(NamedTuple):
    """Whose file it is. With no `hash`, it is no approved memory's."""

    id: str
    path: str = ""
    hash: str = ""
    seq: int = 0


class Identities:
    def __init__(self, setup: "Setup", store: str, read: Callable[[str], str]) -> None:
        self._setup, self._store, self._read = setup, store, read
        self._head: object = None
        self._by_path: dict[str, Owner] = {}
        self._changes: dict[int, dict[str, Any]] = {}
        self._strays: dict[str, tuple[object, str, list[str]]] = {}

    def by_path(self) -> Mapping[str, Owner]:
        """The live memories, each at the path where the ledger last saw it."""
        head = self._ask("SELECT hash FROM ledger ORDER BY seq DESC LIMIT 1")
        if head != self._head:
            rows = self._ask(f"{_LIVE} ORDER BY seq", self._store)
            self._by_path = {row[1]: Owner(*row) for row in rows}
            self._head = head
        return self._by_path

    def at(self, paths: list[str]) -> Mapping[str, Owner]:
        """A part of `by_path`, which a commit need not read whole."""
        query = f"{_LIVE} AND path IN (SELECT value FROM json_each(?)) ORDER BY +seq"
        return {row[1]: Owner(*row) for row in self._ask(query, self._store, json.dumps(paths))}

    def owners(
        self, files: Mapping[str, object], elsewhere: Callable[[], Mapping[str, object]]
    ) -> dict[str, Owner]:
        """One file for each id. `elsewhere` is looked through only for a memory that is missing."""
        known = self.by_path()
        if files.keys() == known.keys():
            return dict(known)
        found = {path: known[path] for path in files if path in known}
        if missing := {row.id: row for path, row in known.items() if path not in found}:
            strays = {p: stamp for p, stamp in {**files, **elsewhere()}.items() if p not in found}
            found |= self._follow(missing, strays)
        if others := sorted(files.keys() - found.keys()):
            taken = {row.id for row in known.values()}
            for path in others:
                name = layout.id_of(path)
                found[path] = Owner(layout.new_id(path) if name in taken else name)
                taken.add(name)
        return found

    def as_approved(self, owner: Owner, path: str, content: str) -> Memory | None:
        """The memory as it was approved, if the file still has those words."""
        approved = self._approved(owner)
        return replace(approved, path=path) if document.says(content, approved.text) else None

    def _follow(self, missing: dict[str, Owner], strays: Mapping[str, object]) -> dict[str, Owner]:
        before, self._strays = self._strays, {}
        by_words: dict[str, list[tuple[str, str]]] = {}
        # A copy's name is longer than its original's.
        for path in sorted(strays, key=lambda path: (len(posixpath.basename(path)), path)):
            seen = before.get(path)
            if seen is None or seen[0] != strays[path]:
                content = self._read(path)
                seen = strays[path], document.declared_id(content), document.claims(content)
            self._strays[path] = seen
            for claim in seen[2]:
                by_words.setdefault(document.bare(claim), []).append((path, claim))
        found: dict[str, Owner] = {}
        for row in list(missing.values()):
            text = self._approved(row).text
            alike = by_words.get(document.bare(text), ())
            held = [p for p, claim in alike if p not in found and document.is_same(claim, text)]
            if held:
                found[min(held, key=lambda p: self._strays[p][1] != row.id)] = missing.pop(row.id)
        # Moved and reworded: it is still that memory's file, and so keeps its audience.
        for path, (_, declared, _) in self._strays.items():
            if path not in found and (moved := missing.pop(declared or layout.id_of(path), None)):
                found[path] = moved
        return found

    def _approved(self, owner: Owner) -> Memory:
        if owner.seq not in self._changes:
            rows = self._ask(f"SELECT {_CHANGE} FROM (SELECT ? AS seq) m", owner.seq)
            change = json.loads(rows[0][0] or "{}") if rows else {}
            adopted = change["targets"] if change.get("op") == "adopt" else ()
            self._changes[owner.seq] = {"": change, **{target["id"]: target for target in adopted}}
        held = self._changes[owner.seq]
        said = held.get(owner.id, held[""])
        labels = {name: said.get(name, "") for name in ("text", "title", "date", "project")}
        return Memory(owner.id, hash=owner.hash, **labels)

    def _ask(self, query: str, *values: object) -> list[Any]:
        home = self._setup.home
        if not home.state.exists():
            return []
        dry = self._setup.readonly and heartbeat.is_absent(home)
        try:
            with closing(read_only(home.state, dry=dry)) as db:
                has_tables = db.execute("PRAGMA table_info(memories)").fetchall()
                return db.execute(query, values).fetchall() if has_tables else []
        except sqlite3.Error as error:
            raise TransientError(f"{home.state} could not be read: {error}") from error


# The change that wrote `m`. A purge takes the record of every neighbour that quoted its text,
# and the approval, which is only blanked in places, then stands in.
_CHANGE = """coalesce(
    (SELECT json_extract(body, '$.draft.change') FROM ledger_texts WHERE seq = m.seq),
    (SELECT c.value FROM ledger l JOIN approvals a USING (proposal_id),
        json_each(a.body, '$.changes') c
     WHERE l.seq = m.seq AND json_extract(c.value, '$.op') = l.op
     AND json_extract(c.value, '$.store.name') = l.store ORDER BY a.id DESC))"""
