"""Replaces an installed HEGI with this plugin, in a way that `rollback` can take back."""

import json
import shutil
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from hegi_memory.errors import HegiError, InputError
from hegi_memory.hermes import activation, dependencies, profiles, programs
from hegi_memory.hermes.dependencies import OLD_PLUGIN, PLUGIN
from hegi_memory.home import Home
from hegi_memory.memory import saved_homes
from hegi_memory.takeover import migration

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


@dataclass(frozen=True)
class Takeover:
    home: Home
    source: Path
    backup: Path
    is_repeat: bool
    """It was done before, and `backup` is the one from then: a new one would not hold HEGI."""
    old_plugin: Path | None
    service: programs.OldService
    stops_service: bool
    python: Path | None
    """Hermes's, if it was found."""
    is_packaged: bool
    """Hermes already has this plugin through pip, and would ignore a folder."""
    install_libraries: list[str]
    rehearsal: migration.Outcome

    @property
    def folder(self) -> Path:
        return self.home.root / "plugins" / PLUGIN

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
                programs.run(
                    ["git", "-C", partial, "remote", "set-url", "origin", origin.stdout.strip()]
                )
        else:
            partial.mkdir()
            for name in _PARTS:
                copy = shutil.copytree if (self.source / name).is_dir() else shutil.copy
                copy(self.source / name, partial / name)
        self.folder.parent.mkdir(exist_ok=True)
        shutil.move(partial, self.folder)


def plan(home: Home, *, keep_service: bool = False, python: Path | None = None) -> Takeover:
    """Changes nothing. Whatever would make the migration fail is met here first."""
    source = dependencies.checkout()
    if source is None:
        raise InputError("run scripts/migrate-existing-install.sh from a clone of the repository")
    if not home.config.exists():
        raise InputError(f"{home.config} does not exist, so HEGI is not installed in this home")
    activation.switch(home.root, on=[PLUGIN], off=[OLD_PLUGIN])
    service = programs.old_service()
    python, is_packaged, command = _ask_hermes(home, source, python)
    earlier = _earlier_backup(home)
    return Takeover(
        home=home,
        source=source,
        backup=earlier or saved_homes.new_folder(home, "takeover"),
        is_repeat=earlier is not None,
        old_plugin=activation.folder_of(home.root, OLD_PLUGIN),
        service=service,
        stops_service=service.competes and not keep_service,
        python=python,
        is_packaged=is_packaged,
        install_libraries=command,
        rehearsal=migration.rehearse(home),
    )


def _earlier_backup(home: Home) -> Path | None:
    if activation.is_enabled(home.root, OLD_PLUGIN) or not activation.is_enabled(home.root, PLUGIN):
        return None
    return max(home.backups.glob("takeover-*"), default=None)


def _ask_hermes(
    home: Home, source: Path, given: Path | None
) -> tuple[Path | None, bool, list[str]]:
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
