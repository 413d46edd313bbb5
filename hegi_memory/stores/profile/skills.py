"""The `skills` store: each skill's `SKILL.md`, and its supporting files."""

from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path, PurePosixPath

from hegi_memory.errors import InputError, RefusedError
from hegi_memory.hermes import settings, skills
from hegi_memory.model.memory import Change, Commit, Edit, Memory
from hegi_memory.stores.profile.base import FilePerEntryStore, file_memory, saved_text
from hegi_memory.util.files import private_dir, sync_dir

_ARCHIVED = ".archive/"


class SkillStore(FilePerEntryStore):
    """An id is a skill's name, or `<name>/<folder>/<file>` for a supporting file.

    A new entry is named by `fields`: `name`, and perhaps `category` or `file`. A skill that is
    removed goes to `.archive` with its whole folder, as with Hermes's curator.
    """

    @property
    def root(self) -> Path:
        return skills.folder_of(self.profile)

    def entries(self) -> Iterator[Memory]:
        first = {skill.name: skill for skill in reversed(self._installed()) if skill.text}
        for name, skill in sorted(first.items()):
            place = self.place_of(skill.path)
            if skill.origin != "external" and (memory := file_memory(name, skill.path, place)):
                yield memory

    def get(self, memory_id: str) -> Memory | None:
        name, _, file = memory_id.partition("/")
        skill = skills.named(self._installed(), name)
        try:
            path = skill and (_supporting(skill, file) if file else skill.path)
            return file_memory(memory_id, path, self.place_of(path)) if path else None
        except (RefusedError, InputError):
            return None

    def edits_for(self, change: Change) -> list[Edit]:
        if change.op == "add":
            return [self._checked(self.rewrite(*self._new_place(change), change))]
        edits = []
        for place, target in enumerate(change.targets[: 1 if change.op == "merge" else None]):
            name, _, file = target.id.partition("/")
            skill = self._changeable(name)
            path = _supporting(skill, file) if file else skill.path
            if place == 0 and change.op != "remove":
                edits.append(self._checked(self.rewrite(target.id, path, change)))
                continue
            text = saved_text(path)
            edits.append(Edit(target.id, self.place_of(path), text, None))
            if not file:
                edits.append(Edit(_ARCHIVED + target.id, self._archive(skill), None, text, False))
        return edits

    def plan_revert(self, key: str, commit: Commit) -> Commit:
        for edit in commit.edits:
            if edit.after is not None and not edit.id.startswith(_ARCHIVED):
                self._changeable(edit.id.partition("/")[0])
            elif edit.after is not None and (back := self._partner(edit, commit.edits)).exists():
                raise RefusedError(f"{back} exists again, so this cannot be undone")
        return super().plan_revert(key, commit)

    def write(self, edits: Sequence[Edit]) -> None:
        moves = [edit for edit in edits if edit.id.startswith(_ARCHIVED)]
        moved = {name for edit in moves for name in (edit.id, edit.id.removeprefix(_ARCHIVED))}
        super().write([edit for edit in edits if edit.id not in moved])
        for edit in moves:
            ends = (self._partner(edit, edits), self.file_of(edit).parent)
            source, goal = reversed(ends) if edit.after is None else ends
            private_dir(goal.parent)
            source.rename(goal)
            sync_dir(goal.parent)

    def _installed(self) -> list[skills.Skill]:
        external = settings.read_or_defaults(self.profile).external_skill_dirs
        return skills.installed(self.profile, external)

    def _changeable(self, name: str) -> skills.Skill:
        skill = skills.named(self._installed(), name)
        if skill is None:
            raise RefusedError("this profile has no skill of that name")
        if skill.protection:
            raise RefusedError(f"`{name}` is never changed: it is a {skill.protection} skill")
        return skill

    def _new_place(self, change: Change) -> tuple[str, Path]:
        name, category = change.fields.get("name", ""), change.fields.get("category", "")
        if file := change.fields.get("file"):
            return f"{name}/{file}", _supporting(self._changeable(name), file)
        for part in (name, category) if category else (name,):
            if not skills.NAME.fullmatch(part):
                raise RefusedError("that is not a name that Hermes allows for a skill")
        if skills.named(self._installed(), name):
            raise RefusedError(f"a skill named `{name}` exists already")
        path = self.root / category / name / "SKILL.md"
        if not path.resolve().is_relative_to(self.root.resolve()):
            raise RefusedError(f"{path.parent} leads out of this profile's skills")
        return name, path

    def _checked(self, edit: Edit) -> Edit:
        if "/" not in edit.id and edit.after != edit.before:
            try:
                front, _ = skills.parse((edit.after or "").replace("\r\n", "\n"))
            except ValueError as error:
                raise RefusedError(f"Hermes would not load this skill: {error}") from None
            if edit.id not in (str(front["name"]), Path(edit.path).parent.name):
                raise RefusedError(f"its front matter must keep the name `{edit.id}`")
        return edit

    def _archive(self, skill: skills.Skill) -> str:
        folder = skill.path.parent
        if any(s != skill and s.path.is_relative_to(folder) for s in self._installed()):
            raise RefusedError(f"{folder} holds other skills too")
        names = (folder.name if n == 1 else f"{folder.name}-{n}" for n in count(1))
        free = next(name for name in names if not (self.root / _ARCHIVED / name).exists())
        return self.place_of(self.root / _ARCHIVED / free / "SKILL.md")

    def _partner(self, archived: Edit, edits: Sequence[Edit]) -> Path:
        """The live folder of the skill that this edit moves into or out of the archive."""
        return self.file_of(next(e for e in edits if _ARCHIVED + e.id == archived.id)).parent


def _supporting(skill: skills.Skill, file: str) -> Path:
    parts, folder = PurePosixPath(file).parts, skill.path.parent
    inside = "\0" not in file and (folder / file).resolve().is_relative_to(folder.resolve())
    if len(parts) < 2 or parts[0] not in skills.SUPPORT_FOLDERS or ".." in parts or not inside:
        allowed = ", ".join(skills.SUPPORT_FOLDERS)
        raise RefusedError(f"that is not a file below one of the skill's folders: {allowed}")
    return folder / file
