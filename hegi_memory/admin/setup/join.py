"""Makes other profiles recall from the curator's store."""

import os
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from hegi_memory.admin.setup.draft import Draft, current_config, draft
from hegi_memory.config import load_config
from hegi_memory.errors import InputError
from hegi_memory.hermes import activation, profiles
from hegi_memory.hermes.dependencies import OLD_PLUGIN, PLUGIN
from hegi_memory.hermes.profiles import Profile
from hegi_memory.hermes.settings import Rewrite
from hegi_memory.home import Home


@dataclass(frozen=True)
class Joining:
    """All that one profile needs."""

    profile: Profile
    config: Draft | None
    enabling: Rewrite
    link_to: Path | None
    """A folder install is seen by one profile only, so the others get a link to it."""

    def apply(self) -> None:
        if self.link_to:
            link = self.profile.home / "plugins" / PLUGIN
            link.parent.mkdir(exist_ok=True)
            is_inside = self.link_to.is_relative_to(profiles.root_of(self.profile.home))
            near = os.path.relpath(self.link_to, link.parent.resolve())
            link.symlink_to(near if is_inside else self.link_to, target_is_directory=True)
        if self.config:
            self.config.apply()
        self.enabling.apply()


def join(home: Home, curator: Home) -> Draft:
    """Given a curator and a profile that has no store, either way round, the profile joins."""
    if curator == home:
        raise InputError("--join takes the other home, of the curator or of the profile that joins")
    current_config(home)
    is_profile = (curator.root / "config.yaml").exists()
    if is_profile and curator_of(home) == home.root and curator_of(curator) in (None, home.root):
        home, curator = curator, home
    if not curator.config.exists():
        raise InputError(f"{curator.root} has no hegi/config.yaml; run setup there first")
    if further := load_config(curator).recall.home:
        raise InputError(f"{curator.root} is itself joined to {further}; join that one")
    return draft(home, {"recall.home": str(curator.root)})


def curator_of(home: Home) -> Path | None:
    """The home that this one recalls from, which may be itself; None if it has not been set up."""
    return (load_config(home).recall.home or home.root).resolve() if home.config.exists() else None


def is_installed(home: Path) -> bool:
    packaged = metadata.entry_points(group="hermes_agent.plugins", name=PLUGIN)
    return bool(packaged or activation.folder_of(home, PLUGIN))


def join_all(curator: Home, root: Path) -> tuple[list[Joining], list[str]]:
    """What to do for each profile, the curator included, and why some are left alone."""
    planned, left = [], []
    folder = activation.folder_of(curator.root, PLUGIN)
    for profile in profiles.under(root):
        home = Home(profile.home)
        try:
            if home != curator and curator_of(home) not in (None, curator.root):
                raise InputError("it is set up for another store; use --join to change that")
            if activation.is_enabled(home.root, OLD_PLUGIN):
                raise InputError(f"it has {OLD_PLUGIN} enabled")
            config = None if home == curator else draft(home, {"recall.home": str(curator.root)})
            enabling = activation.switch(home.root, on=[PLUGIN])
        except InputError as error:
            left.append(f"Left profile {profile.name} alone: {error}")
            continue
        needs_link = folder and not activation.folder_of(home.root, PLUGIN)
        planned.append(Joining(profile, config, enabling, folder if needs_link else None))
    return planned, left
