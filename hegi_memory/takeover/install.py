"""Replaces an installed HEGI with this plugin, and hands a home back from the backup made then."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path

from hegi_memory.errors import HegiError, InputError
from hegi_memory.hermes import activation, dependencies, profiles, programs
from hegi_memory.hermes.dependencies import OLD_PLUGIN, PLUGIN
from hegi_memory.hermes.settings import Rewrite
from hegi_memory.home import Home
from hegi_memory.jobs import heartbeat
from hegi_memory.memory import saved_homes
from hegi_memory.memory.backup import copy_database
from hegi_memory.takeover import migration
from hegi_memory.util.files import write_atomic

# Asked of Hermes's own Python, which may not have this package.
_PROBE = """
import json, sys
from importlib.metadata import entry_points, version
version("hermes-agent")
packaged = bool(entry_points(group="hermes_agent.plugins", name="hegi-memory"))
sys.path.insert(0, sys.argv[1])
from hegi_memory.hermes import dependencies
lacking = dependencies.missing()
print(json.dumps([packaged, dependencies.install_command(lacking) if lacking else []]))
"""
_PARTS = ("__init__.py", "plugin.yaml", "pyproject.toml", "hegi_memory", "migrations")


class Takeover:
    def __init__(self, home: Home, *, keep_service: bool, python: Path | None) -> None:
        """Changes nothing. Whatever would make the migration fail is met here first."""
        if (source := dependencies.checkout()) is None:
            raise InputError("run scripts/migrate-existing-install.sh from a clone of this plugin")
        if not home.config.exists():
            raise InputError(f"{home.config} does not exist, so HEGI is not installed in this home")
        activation.switch(home.root, on=[PLUGIN], off=[OLD_PLUGIN])
        self.home, self.source, self.folder = home, source, home.root / "plugins" / PLUGIN
        self.old_plugin = activation.folder_of(home.root, OLD_PLUGIN)
        self.service = programs.old_service()
        self.stops_service = self.service.competes and not keep_service
        self.python, self.is_packaged, self.install_libraries = _ask_hermes(home, source, python)
        # A repeat keeps the backup of the first time: a new one would not hold HEGI.
        earlier = _earlier_backup(home)
        self.is_repeat = earlier is not None
        self.backup = earlier or saved_homes.new_folder(home, "takeover")
        self.rehearsal = migration.rehearse(home)

    @property
    def rollback_command(self) -> str:
        command: list[str | Path] = [self.source / "scripts" / "rollback.sh", "--apply"]
        command += ["--runtime-home", self.home.root, "--backup-dir", self.backup]
        service = self.service
        if self.is_repeat:
            service = programs.OldService(**saved_homes.verify(self.backup)["service"])
        is_stopped = service.competes and (self.stops_service or not self.service.competes)
        return programs.written([*command, "--enable-old-service"] if is_stopped else command)

    def apply(self) -> Iterator[str]:
        """Yields each step as it is done. HEGI is turned off only once all else is in place."""
        root = self.home.root
        if not self.is_repeat:
            saved_homes.create(
                self.home,
                self.backup,
                self.old_plugin,
                plugin_folder=self.old_plugin and self.old_plugin.name,
                plugin_enabled=activation.is_enabled(root, OLD_PLUGIN),
                service=asdict(self.service),
            )
            yield f"Backed up to {self.backup}"
        if self.install_libraries:
            programs.require("installing the libraries", self.install_libraries)
            yield "Installed the libraries"
        if not self.is_packaged and not self.folder.exists():
            self._install()
            yield f"Installed {self.folder}"
        if self.stops_service:
            command = self.service.command("disable")
            programs.require(f"`{programs.written(command)}`", command, 120)
            yield f"Stopped and disabled {programs.OLD_UNIT}"
        activation.switch(root, on=[PLUGIN], off=[OLD_PLUGIN]).apply()
        yield f"Enabled {PLUGIN} and disabled {OLD_PLUGIN}"
        steps = ["hermes gateway restart", "hermes hegi doctor"]
        try:
            migration.apply(self.home)
        except migration.BusyError:
            steps.insert(1, "hermes hegi migrate --apply")
            holder = "the gateway"
            if self.service.active and not self.stops_service:
                holder = programs.OLD_UNIT
                steps.insert(0, programs.written(self.service.command("disable")))
            yield f"state.db is not migrated yet, since HEGI still runs in {holder}"
        else:
            yield "Migrated state.db"
        yield programs.next_steps(steps, self.home, inside_hermes=True)

    def _install(self) -> None:
        """A clone keeps its history, so that `hermes plugins update` works."""
        partial = self.home.data / ".partial-plugin"
        shutil.rmtree(partial, ignore_errors=True)
        if (self.source / ".git").exists() and shutil.which("git"):
            programs.require("cloning", ["git", "clone", "--quiet", "--", self.source, partial])
            origin = programs.run(["git", "-C", self.source, "remote", "get-url", "origin"])
            if origin.returncode == 0:
                url = origin.stdout.strip()
                programs.run(["git", "-C", partial, "remote", "set-url", "origin", url])
        else:
            partial.mkdir()
            for name in _PARTS:
                copy = shutil.copytree if (self.source / name).is_dir() else shutil.copy
                copy(self.source / name, partial / name)
        self.folder.parent.mkdir(exist_ok=True)
        shutil.move(partial, self.folder)


def _earlier_backup(home: Home) -> Path | None:
    if activation.is_enabled(home.root, OLD_PLUGIN) or not activation.is_enabled(home.root, PLUGIN):
        return None
    return max(home.backups.glob("takeover-*"), default=None)


def _ask_hermes(
    home: Home, source: Path, given: Path | None
) -> tuple[Path | None, bool, list[str]]:
    """Its Python if that is found, whether it has this plugin through pip (it would then ignore a
    folder), and the command that installs what it lacks."""
    on_path = shutil.which("hermes")
    guesses = [Path(on_path).resolve().with_name("python")] if on_path else []
    guesses.append(profiles.root_of(home.root) / "hermes-agent" / "venv" / "bin" / "python")
    for python in [given] if given else guesses:
        answer = programs.run([python, "-I", "-B", "-c", _PROBE, source], 60)
        if answer.returncode == 0:
            is_packaged, command = json.loads(answer.stdout)
            return python, is_packaged, command
    if given:
        raise HegiError(f"{given} is not a Python that has Hermes")
    return None, False, []


class Rollback:
    def __init__(self, home: Home, source: Path, *, restore_db: bool, enable_service: bool) -> None:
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
        self.home, self.source, self.restores_db, self.service = home, source, restore_db, service
        self.plugin_folder = home.root / "plugins" / Path(name).name if name else None
        self.enables_plugin = bool(manifest["plugin_enabled"])
        self.switch()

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
