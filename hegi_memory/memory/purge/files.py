"""Erases what a trace leads to from the files that HEGI wrote, other than the live `state.db`."""

import json
import os
import re
import shutil
import sqlite3
import stat
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hegi_memory.errors import InputError
from hegi_memory.hermes import memory_files, profiles, skills
from hegi_memory.home import Home
from hegi_memory.memory import backup, increments
from hegi_memory.memory import saved_homes as sealed
from hegi_memory.memory.context import Context
from hegi_memory.memory.purge import database
from hegi_memory.memory.purge.eraser import Eraser
from hegi_memory.memory.purge.trace import SHORTEST_LINE, Trace
from hegi_memory.runtime import Runtime
from hegi_memory.stores.external import mcp
from hegi_memory.stores.forest import document
from hegi_memory.stores.forest.layout import Folder
from hegi_memory.stores.forest.reader import content_of
from hegi_memory.stores.profile import base
from hegi_memory.util.files import write_atomic
from hegi_memory.util.text import digest
from hegi_memory.util.textfile import decode


@dataclass
class Sweep:
    rt: Runtime
    trace: Trace
    erased: int = 0
    missed: list[str] = field(default_factory=list)
    """Files that may still hold the text, each with the reason."""

    def run(self) -> dict[str, Any]:
        """Safe to repeat."""
        home = self.rt.home
        spool = self.rt.config.archive_folder(home)
        self._forests()
        self._profiles()
        self._nas(spool)
        self._delete(home.view)
        for file in _below(home.drafts):
            text = file.read_text("utf-8", "replace")
            if self.trace.leads_to(file.name + text) and self.trace.erase(text) != text:
                self._delete(file)
        for content in self.trace.contents:
            self._delete(home.data / mcp.CLAIMS / f"{digest(content)}.json")
        with sealed.resealing(home):
            self._scrub(home.backups.glob(f"*/{sealed.STATE}"))
        self._scrub(increments.every_file(home), self._increment)
        self._scrub(_below(spool))
        self._scrub(home.data.glob(f"{home.log.name}*"), _by_line(self._erased))
        return {"erased": self.erased, "missed": self.missed}

    def _forests(self) -> None:
        if self.trace.store.name != "embedded":
            return
        root = Folder(self.rt.home, self.rt.config).root
        for path in self.trace.archived:
            self._delete(root / path)
        names = [name for _, name in self.trace.places]
        own = re.compile(rf"^id: \W?({'|'.join(map(re.escape, names))})\b".encode(), re.M)
        listed = {n for o in self.trace.others if o.found for n in (o.id, o.found.memory.path)}
        for file in _below(root):  # where an editor keeps what was deleted, such as `.trash`
            content = content_of(root, path := file.relative_to(root).as_posix())
            if document.declared_id(content) in names and listed.isdisjoint((path, file.stem)):
                if any(document.says(content, text) for text in self.trace.texts):
                    self._delete(file)
                else:
                    self.missed.append(f"{file}: it began as a copy, and was edited")
        for copy in (folder / "forest" for folder in backup.folders(self.rt.home)):
            for path in (*self.trace.paths, *self.trace.archived):
                self._delete(copy / path)
            for file in _below(copy):  # under a name that someone gave it for a while
                if not (root / file.relative_to(copy)).exists() and own.search(file.read_bytes()):
                    self._delete(file)

    def _profiles(self) -> None:
        trace = self.trace
        if trace.store.name == "skills":
            home = self.rt.path(trace.store.profile)
            for folder in (self.rt.path(p, trace.store.profile).parent for p in trace.archived):
                if folder.parent == skills.folder_of(home) / ".archive" and folder.exists():
                    self.erased += 1
                    folder.unlink() if folder.is_symlink() else shutil.rmtree(folder)
        documents = Eraser(trace.texts | trace.contents)
        for path in map(Path, trace.paths if trace.store.name in ("skills", "error-bank") else ()):
            for snapshot in base.newest_first(self.rt.path(trace.store.profile), path):
                # Only a skill's main file is saved under a name that no other file has.
                if path.name == "SKILL.md" or documents.is_copy(
                    snapshot.read_text("utf-8", "replace")
                ):
                    self._delete(snapshot)
        whole = Eraser(trace.texts)
        sentences = Eraser(text for text in trace.texts if len(text) >= SHORTEST_LINE)

        def entries(text: str) -> str:
            parts = re.split(r"(\s*\n§\s*\n)", text)
            return "".join(whole.erase(part) if whole.is_copy(part) else part for part in parts)

        for store in {store for store, _ in trace.places if store.name in memory_files.FILE_NAMES}:
            home = self.rt.path(store.profile)
            self._scrub(base.newest_first(home, memory_files.path_of(home, store.name)), entries)
        # A checkpoint retells a session, so it has the evidence that came from there.
        sources = {source for source, _ in trace.said}
        homes = {a.db_path.resolve().parent for a in self.rt.config.agents if a.name in sources}
        retold = _by_line(lambda line: (whole if whole.is_copy(line) else sentences).erase(line))
        for profile in profiles.under(profiles.root_of(self.rt.home.root)):
            context = Context(Home(profile.home))
            if profile.name in sources or profile.home in homes:
                self._scrub(context.root.glob("sessions/*/checkpoint.md*"), retold)
                for index in context.root.glob(f"{context.index_path.name}*"):
                    self._delete(index)

    def _nas(self, spool: Path) -> None:
        """Only the files that were copied there: the rest of that folder is not ours."""
        nas = self.rt.config.archive.nas_root
        if nas is None:
            return
        copies = [nas / file.relative_to(spool) for file in _below(spool)]
        if copies and not any(map(os.path.exists, copies)):
            self.missed.append(
                f"{nas}: the NAS copy is not there now; search it once it is mounted"
            )
        self._scrub(filter(os.path.exists, copies))

    def _scrub(self, files: Iterable[Path], erase: Callable[[str], str] | None = None) -> None:
        for path in list(files):
            try:
                if path.name == sealed.STATE:
                    self.erased += bool(database.erase_file(path, self.trace))
                    continue
                text = decode(path.read_bytes(), path)
                if (erased := (erase or self._erased)(text)) != text:
                    write_atomic(path, erased, mode=stat.S_IMODE(path.stat().st_mode))
                    self.erased += 1
            except FileNotFoundError:
                continue
            except (OSError, sqlite3.Error, InputError) as error:
                reason = getattr(error, "strerror", None) or str(error).removeprefix(str(path))
                self.missed.append(f"{path}: {reason.lstrip(':, ')}")

    def _erased(self, text: str) -> str:
        return self.trace.erase(text) if self.trace.leads_to(text) else text

    def _increment(self, text: str) -> str:
        try:
            saved = json.loads(text)
            if saved["text"] and self.trace.is_in(saved["entry"], saved["text"]["body"]):
                return json.dumps({**saved, "text": None})
        except (ValueError, KeyError, TypeError):  # damaged, so no restore would use it
            return self.trace.erase(text)
        return text

    def _delete(self, path: Path) -> None:
        try:
            path.unlink()
            self.erased += 1
        except FileNotFoundError:
            pass
        except OSError as error:
            self.missed.append(f"{path}: {error.strerror}")


def _by_line(erase: Callable[[str], str]) -> Callable[[str], str]:
    return lambda text: "\n".join(map(erase, text.split("\n")))


def _below(folder: Path) -> list[Path]:
    return sorted(p for p in folder.rglob("*") if p.is_file() and not p.is_symlink())
