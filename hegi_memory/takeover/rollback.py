"""Hands a home back to HEGI, from the backup that the takeover made."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from hegi_memory.errors import HegiError, InputError
from hegi_memory.hermes import activation, programs
from hegi_memory.hermes.dependencies import OLD_PLUGIN, PLUGIN
from hegi_memory.hermes.settings import Rewrite
from hegi_memory.home import Home
from hegi_memory.jobs import heartbeat
from hegi_memory.memory import saved_homes
from hegi_memory.memory.backup import copy_database
from hegi_memory.takeover import migration
from hegi_memory.util.files import write_atomic


@dataclass(frozen=True)
class Rollback:
    home: Home
    source: Path
    plugin_folder: Path | None
    enables_plugin: bool
    restores_db: bool
    service: programs.OldService | None
    """The service to enable, if that was asked for."""

    def apply(self) -> Iterator[str]:
        """Yields each step as it is done."""
        needs_lock = self.restores_db or (self.service and not programs.old_service().active)
        with migration.sole_writer(self.home) if needs_lock else nullcontext():
            yield from self._restore()
        if self.service:
            command = self.service.command("enable")
            programs.require(f"`{programs.written(command)}`", command, 120)
            yield f"Enabled and started {programs.OLD_UNIT}"

    def _restore(self) -> Iterator[str]:
        home, folder = self.home, self.plugin_folder
        saved = saved_homes.new_folder(home, "rollback")
        saved_homes.create(home, saved, folder if folder and folder.is_dir() else None)
        yield f"Saved the present files in {saved}"
        self.switch().apply()
        yield f"Disabled {PLUGIN}" + (f" and enabled {OLD_PLUGIN}" if self.enables_plugin else "")
        write_atomic(home.config.resolve(), (self.source / saved_homes.CONFIG).read_bytes())
        yield f"Restored {home.config}"
        kept = self.source / saved_homes.PLUGIN_FOLDER
        if folder and saved_homes.hashes(folder) != saved_homes.hashes(kept):
            if folder.is_symlink():
                folder.unlink()
            shutil.rmtree(folder, ignore_errors=True)
            shutil.copytree(kept, folder, symlinks=True)
            yield f"Restored {folder}"
        if self.restores_db:
            # Opening the backup itself could change it.
            with tempfile.TemporaryDirectory() as scratch:
                copy = shutil.copy(self.source / saved_homes.STATE, scratch)
                copy_database(Path(copy), home.state)
            home.policy.unlink(missing_ok=True)  # it was derived from the other database
            yield f"Restored {home.state}"

    def switch(self) -> Rewrite:
        old = [OLD_PLUGIN] if self.enables_plugin else []
        return activation.switch(self.home.root, on=old, off=[PLUGIN])


def plan(home: Home, source: Path, *, restore_db: bool, enable_service: bool) -> Rollback:
    """Changes nothing. Every reason to refuse is met here first."""
    manifest = saved_homes.verify(source)
    if "service" not in manifest:
        raise InputError(f"{source} is not from a takeover; its folder starts with `takeover-`")
    if Path(manifest["home"]) != home.root:
        raise InputError(f"{source} is a backup of {manifest['home']}, not of {home.root}")
    if restore_db and saved_homes.STATE not in manifest["files"]:
        raise InputError(f"{source} holds no state.db; leave out --restore-db")
    service = programs.OldService(**manifest["service"]) if enable_service else None
    if service and not service.scope:
        raise InputError(f"there was no {programs.OLD_UNIT}; leave out --enable-old-service")
    if (enable_service or restore_db) and (pid := heartbeat.read(home)["pid"]):
        raise HegiError(
            f"the {PLUGIN} worker is alive (process {pid}), so nothing was changed. "
            "Run `hermes gateway stop`, then this command again."
        )
    name = manifest["plugin_folder"]
    folder = home.root / "plugins" / Path(name).name if name else None
    planned = Rollback(home, source, folder, manifest["plugin_enabled"], restore_db, service)
    planned.switch()
    return planned
