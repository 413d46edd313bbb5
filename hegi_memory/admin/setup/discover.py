"""Finds a curator's settings. A flag wins, then the present file, then a sole candidate."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hegi_memory.admin.setup.draft import current_config
from hegi_memory.config import Config
from hegi_memory.config.values import as_list
from hegi_memory.errors import InputError
from hegi_memory.hermes import conversations, profiles
from hegi_memory.hermes.bots import PREFIX, TOKEN, Bot, masked
from hegi_memory.hermes.profiles import Profile
from hegi_memory.home import Home
from hegi_memory.stores import health
from hegi_memory.util.envfile import mistyped, read_env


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
        store = health.adopt(home, flags.forest, config.memory)
        found.values |= {f"memory.{key}": value for key, value in store.items()}
        found.notes.append(f"Approved memory goes to the Memory Forest at {flags.forest}.")
        if config.memory.store == "embedded" and home.forest.exists():
            found.notes.append(f"What {home.forest} holds stays there, and is no longer recalled.")
    elif not config.memory.approval.forest_root:
        found.notes += health.notice(home)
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
    if flags.approvers or not config.approvers:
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
