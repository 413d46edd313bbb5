"""A staged write as the exact changes that Hermes's own tool would have made of it."""

import operator
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from hegi_memory.errors import RefusedError
from hegi_memory.hermes import memory_files, settings, skills, threats
from hegi_memory.hermes.staged import Staged
from hegi_memory.model.audience import EVERYONE
from hegi_memory.model.memory import Change, Memory, StoreRef
from hegi_memory.records import daily, filing
from hegi_memory.runtime import Runtime
from hegi_memory.stores.profile.room import Room
from hegi_memory.util.text import clean, digest

FILE = "requires_file"
"""The field that ties a change to its pending file. A store refuses it once that file is gone."""
_PRUNED = "[SKILL_PRUNED"


class NotYetError(Exception):
    """It builds on an entry that an earlier staged write has yet to change."""


class Replay:
    """Give it a profile's writes oldest first: each sees the skills as the earlier leave them."""

    def __init__(self, rt: Runtime, home: Path) -> None:
        self._rt, self._home = rt, home
        self._settings = settings.read_or_defaults(home)
        self._today = rt.config.local_day(rt.clock())
        self._rooms: dict[StoreRef, Room] = {}
        self._files: dict[str, Memory | None] = {}
        self._promised: dict[str, list[str]] = {name: [] for name in memory_files.FILE_NAMES}

    def changes(self, write: Staged) -> list[Change]:
        """None if all is as it asks already. `RefusedError` says why it no longer applies."""
        if write.problem:
            raise RefusedError(write.problem)
        plan = self._of_memory if write.subsystem == "memory" else self._of_skills
        planned = plan(write.payload)
        for change in planned:
            if harm := threats.attack_in(change.text):
                raise RefusedError(f"its text {harm}")
            if _PRUNED in change.text and not any(_PRUNED in t.text for t in change.targets):
                raise RefusedError("it was written from a skill that compression had cut short")
        day, file = self._rt.config.local_day(write.at), self._rt.address(write.path)
        return [
            replace(c, date=day, audience=EVERYONE, fields={**c.fields, FILE: file})
            for c in planned
        ]

    def room_for(self, changes: list[Change]) -> tuple[Change, ...]:
        """What must leave the file first. If nothing would do, the store says so at the commit."""
        ref = changes[0].store
        if ref.name == "skills":
            return ()
        if ref not in self._rooms:
            entries, limit = self._rt.store(ref).entries(), self._settings.limit(ref.name)
            self._rooms[ref] = Room(ref, entries, limit, self._rt.forest, self._today)
            with self._rt.db.read() as conn:
                self._rooms[ref].reserve(daily.spoken_for(conn, ref, "staged"))
        text = memory_files.DELIMITER.join(change.text for change in changes if change.text)
        targets = tuple(target for change in changes for target in change.targets)
        return self._rooms[ref].make(Change(ref, "replace", text, targets=targets)) or ()

    def expect(self, change: Change) -> None:
        """Plan later writes as if this change had been made."""
        if change.store.name in self._promised:
            self._promised[change.store.name] += [change.text, *(t.text for t in change.targets)]
        elif change.store.name == "skills":
            name, text = change.title, filing.safe(change.text)
            self._files[name] = (
                Memory(name, text, digest(text + "\n"), title=name) if text else None
            )

    def _of_memory(self, payload: dict[str, Any]) -> list[Change]:
        name = str(payload.get("target") or "memory")
        if name not in memory_files.FILE_NAMES:
            raise RefusedError("its target is not a memory store")
        if not self._settings.is_on(name):
            raise RefusedError(f"{memory_files.FILE_NAMES[name]} is switched off")
        ref = StoreRef(name, self._rt.address(self._home))
        rows: list[tuple[Memory | None, str]] = [(e, e.text) for e in self._rt.store(ref).entries()]
        for step in _steps(payload):
            self._apply(step, rows, self._promised[name])
        changed = [
            Change(ref, "replace" if text else "remove", text, targets=(was,))
            if was
            else Change(ref, "add", text)
            for was, text in rows
            if text != (was.text if was else "")
        ]
        # Hermes checks the budget once, at the end. Here what frees room must come first.
        return sorted(changed, key=lambda c: len(c.text) - sum(len(t.text) for t in c.targets))

    def _apply(
        self, step: dict[str, Any], rows: list[tuple[Memory | None, str]], promised: list[str]
    ) -> None:
        action = step.get("action")
        if action not in ("add", "replace", "remove"):
            raise RefusedError("it names no action of the memory tool")
        key = "new_text" if step.get("new_text") and not step.get("content") else "content"
        content = "" if action == "remove" else filing.safe(_text(step, key))
        if action != "remove" and not memory_files.is_one_entry(content):
            raise RefusedError("its text is empty, or has a line that holds only `§`")
        if action == "add":
            if all(text != content for _, text in rows):
                rows.append((None, content))
            return
        # Newer Hermes pins the whole entry that was meant, and then no other will do.
        is_pinned = bool(step.get("matched_entry"))
        old = clean(_text(step, "matched_entry" if is_pinned else "old_text"))
        matches = operator.eq if is_pinned else operator.contains
        if any(matches(text, old) for text in promised):
            raise NotYetError
        places = [place for place, (_, text) in enumerate(rows) if old and matches(text, old)]
        if len(places) != 1:
            how = "several entries match" if places else "no entry matches"
            raise RefusedError(f"{how} the text that it changes")
        rows[places[0]] = (rows[places[0]][0], content)

    def _of_skills(self, payload: dict[str, Any]) -> list[Change]:
        """One change for each file, however many steps touch it. All steps apply, or none."""
        before, net = dict(self._files), dict[str, Change]()
        try:
            for step in _steps(payload):
                name = step.get("name") or payload.get("name")
                for change in self._of_skill({**step, "name": name}):
                    self.expect(change)
                    if first := net.get(change.title):
                        if "remove" in (first.op, change.op):
                            raise RefusedError("it both writes and removes one file")
                        change = replace(first, text=change.text)
                    net[change.title] = change
        finally:
            self._files = before
        return list(net.values())

    def _of_skill(self, payload: dict[str, Any]) -> list[Change]:
        action, name = payload.get("action"), _text(payload, "name")
        ref = StoreRef("skills", self._rt.address(self._home))
        if action == "create":
            if self._file(ref, name):
                raise RefusedError(f"a skill named `{name}` exists already")
            fields = {"name": name, "category": str(payload.get("category") or "")}
            return [Change(ref, "add", _skill_text(payload), name, fields=fields)]
        self._require_changeable(ref, name)
        if action == "patch" and payload.get("content") and not payload.get("old_string"):
            action, payload = "edit", {**payload, "action": "edit"}
        file = "" if action in ("edit", "delete") else str(payload.get("file_path") or "")
        title = name if file in ("", "SKILL.md") else f"{name}/{file}"
        target = self._file(ref, title)
        if action == "write_file" and target is None:
            text = _text(payload, "file_content")
            return [Change(ref, "add", text, title, fields={"name": name, "file": file})]
        if target is None:
            raise RefusedError(f"that file of `{name}` no longer exists")
        if action == "delete" or (action == "remove_file" and title != name):
            return [Change(ref, "remove", title=title, targets=(target,))]
        text = _rewritten(payload, target.text)
        is_same = clean(text) == target.text
        return [] if is_same else [Change(ref, "replace", text, title, targets=(target,))]

    def _require_changeable(self, ref: StoreRef, name: str) -> None:
        if self._file(ref, name) is None:
            raise RefusedError("the skill that it names no longer exists")
        installed = skills.installed(self._home, self._settings.external_skill_dirs)
        if (skill := skills.named(installed, name)) and skill.protection:
            raise RefusedError(f"`{name}` is a {skill.protection} skill, which HEGI never changes")

    def _file(self, ref: StoreRef, name: str) -> Memory | None:
        return self._files[name] if name in self._files else self._rt.store(ref).get(name)


def _steps(payload: dict[str, Any]) -> list[dict[str, Any]]:
    steps = payload.get("operations") if payload.get("action") == "batch" else [payload]
    if not (isinstance(steps, list) and steps and all(isinstance(s, dict) for s in steps)):
        raise RefusedError("its list of operations is empty or malformed")
    return steps


def _rewritten(payload: dict[str, Any], text: str) -> str:
    action = payload.get("action")
    if action == "edit":
        return _skill_text(payload)
    if action == "write_file":
        return _text(payload, "file_content")
    if action != "patch":
        raise RefusedError("it names no action of the skill tool")
    old, new = _text(payload, "old_string"), str(payload.get("new_string") or "")
    pattern = re.escape(old)
    if old not in text:  # Hermes forgives spacing too
        pattern, new = r"\s+".join(map(re.escape, old.split())), new.strip()
    # A patch that keeps its anchor would match again, and land once for each time it was staged.
    made = clean(new)
    if made in text and re.search(pattern, new) and not re.search(pattern, text.replace(made, "")):
        return text
    patched, count = re.subn(pattern, lambda _: new, text)
    if count == 0 or (count > 1 and not payload.get("replace_all")):
        how = "several places match" if count else "nothing matches"
        raise RefusedError(f"{how} the text that it changes")
    return patched


def _skill_text(payload: dict[str, Any]) -> str:
    text = clean(_text(payload, "content"))
    try:
        skills.parse(text)
    except ValueError as error:
        raise RefusedError(f"Hermes would not load this skill: {error}") from None
    return text


def _text(payload: dict[str, Any], key: str) -> str:
    value = payload.get(key)
    if not isinstance(value, str) or not value.strip():
        raise RefusedError(f"it has no `{key}`")
    return value
