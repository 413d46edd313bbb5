"""Which libraries this Python lacks. A folder install brings none, so this imports none."""

import importlib.util
import shutil
import sys
import tomllib
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

PLUGIN = "hegi-memory"
OLD_PLUGIN = "hegi-telegram"


def checkout() -> Path | None:
    """The repository that this code runs from, unless it was installed as a package."""
    folder = Path(__file__).resolve().parents[2]
    is_ours = (folder / "plugin.yaml").is_file() and (folder / "pyproject.toml").is_file()
    return folder if is_ours else None


def version_of(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None


def missing(extra: str = "") -> list[str]:
    """As pip's arguments. Where Hermes pins a library, that is the version asked for."""
    pinned = {canonicalize_name(r.name): r for r in _requirements_of("hermes-agent")}
    lacking = []
    for need in _ours(extra):
        if need.marker and not need.marker.evaluate({"extra": extra}):
            continue
        version = version_of(need.name)
        if version is None or not need.specifier.contains(version, prereleases=True):
            wanted = pinned.get(canonicalize_name(need.name), need)
            lacking.append(f"{need.name}{wanted.specifier}")
    return lacking


def install_command(requirements: list[str]) -> list[str]:
    """An environment that uv made, as Hermes's installer does, has no pip."""
    if importlib.util.find_spec("pip"):
        return [sys.executable, "-m", "pip", "install", *requirements]
    return [shutil.which("uv") or "uv", "pip", "install", "--python", sys.executable, *requirements]


def _ours(extra: str) -> list[Requirement]:
    folder = checkout()
    if folder is None:
        return _requirements_of(PLUGIN)
    project = tomllib.loads((folder / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    optional = project.get("optional-dependencies", {}).get(extra, [])
    return [Requirement(line) for line in (*project["dependencies"], *optional)]


def _requirements_of(name: str) -> list[Requirement]:
    return [Requirement(line) for line in (version_of(name) and metadata.requires(name)) or ()]
