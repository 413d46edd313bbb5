"""Erases a text from every file that HEGI wrote, other than the live `state.db`."""

import json
import os
import shutil
import sqlite3
import stat
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from hegi_memory.errors import InputError
from hegi_memory.hermes import profiles, skills
from hegi_memory.home import Home
from hegi_memory.ops import backup
from hegi_memory.ops.context.files import Context
from hegi_memory.ops.legacy import backup as sealed
from hegi_memory.ops.purge import database
from hegi_memory.ops.purge.trace import Trace
from hegi_memory.records import increments
from hegi_memory.runtime import Runtime
from hegi_memory.stores import drafts
from hegi_memory.stores.external import mcp
from hegi_memory.stores.forest import layout
from hegi_memory.stores.forest.folder import Folder
from hegi_memory.stores.profile import snapshots
from hegi_memory.util.files import write_atomic
from hegi_memory.util.textfile import decode

_SQLITE = b"SQLite format 3\0"


@dataclass
class Sweep:
    rt: Runtime
    trace: Trace
    erased: int = 0
    missed: list[str] = field(default_factory=list)
    """Files that may still hold the text, each with the reason."""

    def run(self) -> None:
        """Safe to repeat."""
        home = self.rt.home
        spool = self.rt.config.archive_folder(home)
        self.erased += drafts.erase(home, self.trace.texts)
        self._forests()
        self._profiles()
        self._nas(spool)
        self._delete(home.view)
        # Deleted, not edited: a live memory with the same words must not be read as purged.
        for claim in _below(home.data / mcp.CLAIMS):
            if self.trace.eraser.holds(claim.read_text("utf-8", "replace")):
                self._delete(claim)
        apart = [folder / "forest" for folder in backup.folders(home)]
        apart += home.backups.glob(f"*/{sealed.PLUGIN_FOLDER}")  # HEGI's code
        apart += (path for name in sealed.SEALING for path in home.backups.glob(f"*/{name}"))
        rest = _below(spool, home.backups, home.drafts)
        with sealed.resealing(home):
            self._scrub(file for file in rest if not any(map(file.is_relative_to, apart)))
        self._scrub(home.data.glob(f"{home.log.name}*"))

    def _forests(self) -> None:
        """A live memory that has the same words is left whole, in the backups too."""
        root = Folder(self.rt.home, self.rt.config).root
        copies = [folder / "forest" for folder in backup.folders(self.rt.home)]
        if self.trace.store.name == "embedded":
            for path in self.trace.archived:
                self._delete(root / path)
            for path in (*self.trace.paths, *self.trace.archived):
                for copy in copies:
                    self._delete(copy / path)
        if self.rt.forest.name == "embedded":
            self._scrub(_below(root / layout.ARCHIVE))
        for copy in copies:
            for file in _below(copy):
                inside = file.relative_to(copy)
                if inside.parts[0] not in layout.LIVE or not (root / inside).exists():
                    self._scrub([file])

    def _profiles(self) -> None:
        trace = self.trace
        if trace.store.name == "skills":
            home = Path(trace.store.profile)
            for folder in (Path(path).parent for path in trace.archived):
                if folder.parent == skills.folder_of(home) / ".archive" and folder.exists():
                    self.erased += 1
                    folder.unlink() if folder.is_symlink() else shutil.rmtree(folder)
            for path in trace.paths:
                if Path(path).name == "SKILL.md":
                    for snapshot in snapshots.newest_first(home, Path(path)):
                        self._delete(snapshot)
        for profile in profiles.under(profiles.root_of(self.rt.home.root)):
            context = Context(Home(profile.home))
            self._scrub(_below(snapshots.folder_of(profile.home)))
            self._scrub(context.root.glob("sessions/*/checkpoint.md*"))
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

    def _scrub(self, files: Iterable[Path]) -> None:
        for path in list(files):
            try:
                self.erased += self._scrub_one(path)
            except FileNotFoundError:
                continue
            except (OSError, sqlite3.Error, InputError) as error:
                reason = getattr(error, "strerror", None) or str(error).removeprefix(str(path))
                self.missed.append(f"{path}: {reason.lstrip(':, ')}")

    def _scrub_one(self, path: Path) -> bool:
        with path.open("rb") as file:
            data = file.read(len(_SQLITE))
            data += b"" if data == _SQLITE else file.read()
        if data == _SQLITE:
            return bool(database.erase_file(path, self.trace))
        if path.name.endswith(("-wal", "-shm", "-journal")):
            return False  # folded into its database, which sorts before it
        text = decode(data, path)
        if path.parent.name == increments.folder(self.rt.home).name:
            erased = self._increment(text)
        elif ".log" in path.name:
            erased = "\n".join(map(self.trace.eraser.erase, text.split("\n")))
        else:
            erased = self.trace.eraser.erase(text)
        if erased != text:
            write_atomic(path, erased, mode=stat.S_IMODE(path.stat().st_mode))
        return erased != text

    def _increment(self, text: str) -> str:
        try:
            saved = json.loads(text)
            if saved["text"] and database.is_about(
                self.trace, saved["entry"], saved["text"]["body"]
            ):
                return json.dumps({**saved, "text": None})
        except (ValueError, KeyError, TypeError):  # damaged, so no restore would use it
            return self.trace.eraser.erase(text)
        return text

    def _delete(self, path: Path) -> None:
        try:
            path.unlink()
            self.erased += 1
        except FileNotFoundError:
            pass
        except OSError as error:
            self.missed.append(f"{path}: {error.strerror}")


def _below(*folders: Path) -> Iterator[Path]:
    for folder in folders:
        yield from sorted(p for p in folder.rglob("*") if p.is_file() and not p.is_symlink())
