"""What `hegi setup` finds and writes. A flag wins, then the present file, then what is found."""

import os
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any

import yaml

from hegi_memory import limits
from hegi_memory.config import Config, load_config, parse_config
from hegi_memory.config.values import as_list
from hegi_memory.errors import ConfigError, InputError
from hegi_memory.hermes import activation, conversations, profiles
from hegi_memory.hermes.bots import PREFIX, TOKEN, Bot, masked
from hegi_memory.hermes.dependencies import OLD_PLUGIN, PLUGIN
from hegi_memory.hermes.profiles import Profile
from hegi_memory.hermes.settings import Rewrite
from hegi_memory.home import Home
from hegi_memory.stores import detect
from hegi_memory.util import addresses
from hegi_memory.util.envfile import mistyped, read_env
from hegi_memory.util.files import private_dir, write_atomic
from hegi_memory.util.textfile import read_text
from hegi_memory.util.yamlfile import parse_yaml, set_key

_NEW = "# HEGI Memory. Every key has a default; docs/configuration.md lists them.\nenabled: true\n"
_PATHS = ("telegram.curator_env", "recall.home", "memory.approval.forest_root")


@dataclass(frozen=True)
class Draft:
    home: Home
    text: str
    config: Config
    is_change: bool

    def apply(self) -> Path | None:
        """Write it, and return the backup of the file that it replaces."""
        backup = None
        private_dir(self.home.data)
        if self.is_change and self.home.config.exists():
            stamp = f"{time.strftime('%Y%m%d-%H%M%S')}-{time.time_ns() % 10**9:09}"
            backup = self.home.config.with_name(f"config.yaml.{stamp}.bak")
            write_atomic(backup, self.home.config.read_bytes())
        if self.is_change:
            write_atomic(self.home.config.resolve(), self.text)
        self.home.config.chmod(0o600)
        return backup


def current_config(home: Home) -> Config:
    try:
        return load_config(home)
    except ConfigError as error:
        raise ConfigError(f"{error}\nMend that, or move the file away to start afresh.") from None


def _portable(home: Home, key: str, value: Any) -> Any:
    """A path inside the Hermes root is written from the home, so that it moves with it."""
    if key == "agents":
        return [{**one, "db_path": addresses.relative(home, Path(one["db_path"]))} for one in value]
    return addresses.relative(home, Path(value)) if value and key in _PATHS else value


def draft(home: Home, values: Mapping[str, Any]) -> Draft:
    """Set these dotted keys. The file's other keys and its comments stay."""
    exists = home.config.exists()
    before = text = read_text(home.config, limits.YAML_BYTES) if exists else _NEW
    try:
        for key, value in values.items():
            if isinstance(value, list) and exists:  # a list is replaced, not merged
                text = set_key(text, key.split("."), None)
            text = set_key(text, key.split("."), _portable(home, key, value))
    except (ValueError, yaml.YAMLError) as error:
        raise ConfigError(f"{home.config}: {error}; set it by hand") from None
    config = parse_config(parse_yaml(text, home.config).data, home)
    if exists and config == load_config(home):
        return Draft(home, before, config, is_change=False)
    return Draft(home, text, config, is_change=True)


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


@dataclass(frozen=True)
class Flags:
    chat_id: str = ""
    approvers: tuple[str, ...] = ()
    curator_env: Path | None = None
    project: str = ""
    no_telegram: bool = False
    forest: Path | None = None


@dataclass
class Discovery:
    values: dict[str, Any] = field(default_factory=dict)
    """Dotted keys to set."""
    questions: list[str] = field(default_factory=list)
    """While there is one, nothing may be written."""
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Agent:
    profile: Profile
    bot: Bot
    groups: dict[str, str]
    """Each group that it knows, with how."""


def discover(home: Home, root: Path, flags: Flags) -> Discovery:
    config, found = current_config(home), Discovery()
    names_telegram = bool(flags.chat_id or flags.approvers or flags.curator_env)
    if flags.no_telegram and names_telegram:
        raise InputError("--no-telegram does not go with a chat, an approver or an env file")
    if config.recall.home:
        if names_telegram or flags.project or flags.forest:
            raise InputError(f"this profile is joined to {config.recall.home}; set up that one")
        return found
    if flags.no_telegram or names_telegram:
        found.values["telegram.enabled"] = names_telegram
    if names_telegram or (config.telegram.enabled and not flags.no_telegram):
        _telegram(home, _agents(home, root, found), config, flags, found)
    if flags.forest:
        store = detect.adopt(home, flags.forest, config.memory)
        found.values |= {f"memory.{key}": value for key, value in store.items()}
        found.notes.append(f"Approved memory goes to the Memory Forest at {flags.forest}.")
        if config.memory.store == "embedded" and home.forest.exists():
            found.notes.append(f"What {home.forest} holds stays there, and is no longer recalled.")
    elif not config.memory.approval.forest_root:
        found.notes += detect.notice(home)
    if flags.project:
        found.values["memory.default_project"] = flags.project
    return found


def _agents(home: Home, root: Path, found: Discovery) -> list[_Agent]:
    """This home's agent first."""
    known = {profile.home: profile for profile in [profiles.at(home.root), *profiles.under(root)]}
    agents = []
    for profile in known.values():
        try:
            bot = Bot.of(profile.home)
        except InputError as error:
            if profile.home == home.root:
                raise
            found.notes.append(f"Left out profile {profile.name}: {error}")
            continue
        groups = dict.fromkeys(bot.groups, f"in the settings of {profile.name}")
        agents.append(_Agent(profile, bot, groups | _groups_heard(profile, found)))
    return agents


def _groups_heard(profile: Profile, found: Discovery) -> dict[str, str]:
    path = Home(profile.home).hermes_state
    if not path.exists():
        return {}
    try:
        with conversations.open_state(path, dry=True) as state:
            groups = state.groups()
    except InputError as error:
        found.notes.append(str(error))
        return {}
    return {
        group.chat_id: f"{group.name} ({group.messages:,} messages with {profile.name})".strip()
        for group in groups
    }


def _telegram(
    home: Home, agents: list[_Agent], config: Config, flags: Flags, found: Discovery
) -> None:
    named = flags.curator_env or config.telegram.curator_env
    # Taking a mistyped token for none would turn terminal approval on.
    if mistake := mistyped(named or home.root / ".env", PREFIX, TOKEN):
        raise InputError(mistake)
    env = named or _env_file(agents, found)
    if env is None and not (flags.chat_id or flags.approvers or config.uses_telegram):
        return
    env = env or home.root / ".env"
    if flags.curator_env and TOKEN not in read_env(env):
        raise InputError(f"{env} does not set {TOKEN}")
    if env != config.env_file(home):
        found.values["telegram.curator_env"] = str(env)
    if env.parent != home.root and env.parent in [agent.profile.home for agent in agents]:
        found.notes.append(
            f"Replies to that bot reach the gateway of {env.parent}, not this one. Unless this"
            " gateway serves that profile too, run setup there, with --runtime-home."
        )
    bot = Bot(agents[0].bot.config, read_env(env)) if env.name != ".env" else Bot.of(env.parent)
    if bot.api_base_url and not config.telegram.api_base_url:
        found.values["telegram.api_base_url"] = bot.api_base_url
    chat = _chat(agents, flags.chat_id or config.telegram.chat_id, found)
    if chat != config.telegram.chat_id:
        found.values["telegram.chat_id"] = chat
    if flags.approvers or not config.conversations.approvers:
        found.values["memory.professor_user_ids"] = _approvers(bot, env, flags, found)
    members = [agent.profile for agent in agents if chat in agent.groups]
    if not config.agents and any(profile.home != home.root for profile in members):
        found.values["agents"] = [
            {"name": profile.name, "db_path": str(Home(profile.home).hermes_state)}
            for profile in members
        ]


def _env_file(agents: list[_Agent], found: Discovery) -> Path | None:
    files = [agent.profile.home / ".env" for agent in agents if agent.bot.token]
    if agents[0].bot.token or len(files) == 1:
        return files[0]
    if files:
        question = "Several profiles have a bot. Run setup in one with --runtime-home, or choose"
        found.questions.append(_listing(f"{question} with --curator-env:", list(map(str, files))))
    return None


def _chat(agents: list[_Agent], given: str, found: Discovery) -> str:
    candidates: dict[str, list[str]] = {}
    for agent in agents:
        for chat, how in agent.groups.items():
            candidates.setdefault(chat, []).append(how)
    # A group's id is negative, so anything else is the end of one that was listed.
    if given.startswith("-"):
        return given
    fitting = [chat for chat in candidates if chat.endswith(given.lstrip("*"))]
    if len(fitting) == 1:
        return fitting[0]
    if given and not fitting:
        raise InputError("no known group ends so; give --chat-id the whole id, with its minus sign")
    if fitting:
        lines = [f"{masked(chat)}  {'; '.join(candidates[chat])}" for chat in fitting]
        question = "There are several groups. Give --chat-id the id of one, or its last digits:"
        found.questions.append(_listing(question, lines))
    else:
        found.notes.append("No group was found, so no meetings are collected. Add it: --chat-id.")
    return ""


def _approvers(bot: Bot, env: Path, flags: Flags, found: Discovery) -> list[str]:
    if named := [one for given in flags.approvers for one in as_list(given)]:
        return list(dict.fromkeys(named))
    if flags.approvers:
        raise InputError("--professor-user-id is empty; give a numeric Telegram user id")
    users = bot.named_users
    if len(users) == 1 and users[0].isdecimal():
        return users
    question = "Say who may approve, with --professor-user-id (or choose --no-telegram)."
    if users:
        question += f" The allowlist in {env} or the config.yaml beside it holds:"
    lines = ["everyone" if user == "*" else masked(user) for user in users]
    found.questions.append(_listing(question, lines))
    return []


def _listing(heading: str, lines: list[str]) -> str:
    return "\n  ".join([heading, *lines])
