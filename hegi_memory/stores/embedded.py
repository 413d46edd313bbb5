"""The default store: Markdown files in the Memory Forest layout, with no server."""

import itertools
import os
from collections.abc import Sequence
from dataclasses import replace

from hegi_memory.errors import ChangedError, InputError, RefusedError
from hegi_memory.hookspecs import Setup
from hegi_memory.model.memory import Commit, Draft, Edit, Memory
from hegi_memory.stores.forest import document, layout, reader
from hegi_memory.stores.forest.layout import Folder
from hegi_memory.stores.forest.reader import Reader, content_of, read, walk
from hegi_memory.stores.journaled import JournaledStore
from hegi_memory.util.text import digest


class EmbeddedStore(Reader, JournaledStore):
    operations = frozenset({"add", "replace", "merge", "remove", "revert", "adopt"})

    def __init__(self, setup: Setup) -> None:
        JournaledStore.__init__(self, setup, "embedded")
        self._folder = Folder(setup.home, setup.config)
        Reader.__init__(self, setup, self.name, self._folder.root)

    def require_forest(self) -> None:
        self._folder.check()

    def check_targets(self, draft: Draft) -> None:
        if draft.change.op != "adopt":
            super().check_targets(draft)

    def plan(self, draft: Draft) -> Commit:
        self.require_forest()
        change = draft.change
        if change.op == "adopt":
            edits = self._adopt(change.targets)
        elif change.op == "merge":
            path, before = self.unchanged(change.targets[0])
            after = document.with_evidence(before, draft.provenance)
            edits = [Edit(change.targets[0].id, path, before, after)]
            edits += self._retire(draft, change.targets[1:], edits[0].id)
        elif change.op == "remove":
            edits = self._retire(draft, change.targets, "")
        else:
            edits = [self._written_before(draft) or self.new_leaf(draft)]
            if change.op == "replace":
                edits += self._retire(draft, change.targets, edits[0].id)
        for edit in edits:
            self._folder.file(edit.path)
            if len((edit.after or "").encode()) > layout.FILE_BYTES:
                raise RefusedError(f"{edit.path} would be larger than a forest allows")
        return Commit(draft.key, edits[0].id, edits[0].path, tuple(edits))

    def plan_revert(self, key: str, commit: Commit) -> Commit:
        edits = tuple(map(self._as_it_is_now, commit.edits))
        plan = super().plan_revert(key, replace(commit, edits=edits))
        # Someone may have linked to a leaf since it was added.
        gone = {edit.path for edit in plan.edits if edit.after is None and edit.live}
        edited = {edit.path for edit in plan.edits}
        unlinked = [edit for edit in self._unlink(gone) if edit.path not in edited]
        return Commit(key, plan.memory_id, plan.path, (*plan.edits, *unlinked))

    def stored(self, edit: Edit) -> str | None:
        self.require_forest()
        try:
            return read(self.root, edit.path)
        except InputError:
            return ""

    def write(self, edits: Sequence[Edit]) -> None:
        self._folder.apply(edits)

    def validate(self, commit: Commit | None) -> list[str]:
        return [*super().validate(commit), *reader.form(self.root, *self._paths(commit))]

    def audit(self, commit: Commit | None) -> list[str]:
        return list(reader.links(self.root, *self._paths(commit)))

    def index(self, commit: Commit | None) -> None:
        if commit and any(edit.before == edit.after for edit in commit.edits):
            self.sync()
            self._folder.remember()
        else:
            super().index(commit)

    def _paths(self, commit: Commit | None) -> tuple[list[str], set[str]]:
        """A commit answers only for the files that it made, not for faults that were there."""
        self.require_forest()
        if commit is None:
            return list(walk(self.root, layout.LAYERS)), self.approved_paths()
        # An undo brings back a file as it was, which may be someone else's.
        returned = {edit.id for edit in commit.edits if edit.after is None and not edit.live}
        made = (edit for edit in commit.edits if edit.before is None and edit.after)
        return [edit.path for edit in made if edit.id not in returned], set()

    def _written_before(self, draft: Draft) -> Edit | None:
        """Our own file with these very words, if the ledger has lost the commit that wrote it."""
        for memory in self.unrecorded(draft.change.text):
            content = content_of(self.root, memory.path)
            is_ours = document.declared_id(content) == memory.id and digest(content) == memory.hash
            if is_ours and not any(reader.links(self.root, [memory.path], ())):
                return Edit(memory.id, memory.path, None, content)
        return None

    def _as_it_is_now(self, edit: Edit) -> Edit:
        """The edit as if made to today's file, if that has the same words and the same merges."""
        if edit.after is None or self.stored(edit) == edit.after:
            return edit
        now = self.get(edit.id) if edit.live else None
        path = now.path if now else edit.path
        content = content_of(self.root, path)
        is_approved = now and now.hash == digest(edit.after)
        written = now if is_approved else document.parse(edit.path, edit.after)
        if not (written and document.says(content, written.text)):
            return edit
        if document.merges(content) != document.merges(edit.after):
            return edit
        before = edit.before
        if before and (added := edit.after.removeprefix(before.rstrip()).rstrip()) in content:
            before = content.replace(added, "")
        return Edit(edit.id, path, before, content, edit.live)

    def _retire(self, draft: Draft, targets: Sequence[Memory], successor: str) -> list[Edit]:
        edits = []
        for target in targets:
            path, content = self.unchanged(target)
            is_leaf = path.startswith(layout.STM) or document.declared_id(content) == target.id
            if not is_leaf and path.startswith(layout.LIVE):
                raise RefusedError(f"other memories hang from {path}; edit that file by hand")
            folder = "/".join([layout.ARCHIVE, *path.split("/")[1:-1][:2]])
            names = (f"{folder}/{target.id}{f'-{n}' if n else ''}.md" for n in itertools.count())
            place = next(name for name in names if not os.path.lexists(self.root / name))
            history = document.archived(content, draft.provenance, successor)
            edits += [
                Edit(target.id, path, content, None),
                Edit(target.id, place, None, history, live=False),
            ]
        return edits + self._unlink({edit.path for edit in edits if edit.live})

    def _unlink(self, gone: set[str]) -> list[Edit]:
        """We never link down to a leaf, but in other people's forests its neighbours do."""
        edits = []
        for path in sorted(walk(self.root, (layout.MTM, layout.DAILY))) if gone else ():
            before = content_of(self.root, path)
            if gone.intersection(document.links(path, before)):
                after = document.without_links(path, before, gone)
                live = path.startswith(layout.MTM) and document.parse(path, after) is not None
                edits.append(Edit(layout.id_of(path), path, before, after, live))
        return edits

    def _adopt(self, targets: Sequence[Memory]) -> list[Edit]:
        present = {memory.id: memory for memory in self.entries()}
        edits = []
        for target in targets:
            if target.hash:
                path = present.get(target.id, target).path
                content = content_of(self.root, path)
                if digest(content) != target.hash:
                    raise ChangedError(target.id)
                edits.append(Edit(target.id, path, content, content))
            elif target.id in present:
                raise RefusedError(f"{target.id} was shown as deleted, but it is back")
            else:
                # The file may be there still, emptied of its claim.
                left = self.stored(Edit(target.id, target.path, None, None))
                edits.append(Edit(target.id, target.path, left, left, live=left is None))
        return edits
