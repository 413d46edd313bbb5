"""What `hegi setup` finds and writes. A flag wins, then the present file, then what is found."""

import os
import re
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from importlib import metadata
from pathlib import Path
from typing import Any

import yaml

from hegi_memory import limits
from hegi_memory.config import Config, load_config, parse_config
from hegi_memory.config.values import as_list
from hegi_memory.errors import ConfigError, InputError
from hegi_memory.hermes import activation, conversations, profiles, transcript
from hegi_memory.hermes.bots import PREFIX, TOKEN, Bot, masked
from hegi_memory.hermes.dependencies import OLD_PLUGIN, PLUGIN
from hegi_memory.hermes.profiles import Profile
from hegi_memory.hermes.settings import Rewrite
from hegi_memory.home import Home
from hegi_memory.language import detect as spoken
from hegi_memory.model.audience import Place
from hegi_memory.model.phrases import Phrase
from hegi_memory.model.sources import Said
from hegi_memory.stores import detect
from hegi_memory.util import addresses
from hegi_memory.util.envfile import mistyped, read_env
from hegi_memory.util.files import private_dir, write_atomic
from hegi_memory.util.text import one_line
from hegi_memory.util.textfile import read_text
from hegi_memory.util.yamlfile import parse_yaml, set_key

_NEW = "# HEGI Memory. Every key has a default; docs/configuration.md lists them.\nenabled: true\n"
# Elsewhere an allowlist holds a name or a phone number, and a message comes under another id.
_EXACT_ID = re.compile(r"discord:[0-9]+\Z|(?:slack|matrix|mattermost|signal):")
_TO_GROUP = Phrase(
    "HEGI Memory is set up. When a discussion here has been quiet for {minutes} minutes, its "
    "minutes will follow. Nothing goes into the agents' memory until an approver replies to them.",
    "HEGI Memory 설정을 마쳤습니다. 이곳의 논의가 {minutes}분 동안 멈추면 회의록을 보내 드립니다. "
    "승인자가 회의록에 답장하기 전에는 에이전트의 기억에 아무것도 저장하지 않습니다.",
)
_TO_PERSON = Phrase(
    "HEGI Memory is set up. What your agent should remember will be proposed here. Nothing is "
    "saved until you reply to a proposal.",
    "HEGI Memory 설정을 마쳤습니다. 에이전트가 기억할 만한 내용을 이곳으로 제안해 드립니다. "
    "제안에 답장하시기 전에는 아무것도 저장하지 않습니다.",
)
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
    text = read_text(home.config, limits.YAML_BYTES) if exists else _NEW
    try:
        for key, value in values.items():
            if isinstance(value, list) and exists:  # a list is replaced, not merged
                text = set_key(text, key.split("."), None)
            text = set_key(text, key.split("."), _portable(home, key, value))
    except (ValueError, yaml.YAMLError) as error:
        raise ConfigError(f"{home.config}: {error}; set it by hand") from None
    config = parse_config(parse_yaml(text, home.config).data, home)
    return Draft(home, text, config, is_change=not exists or config != load_config(home))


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
    groups: tuple[str, ...] = ()


@dataclass(frozen=True)
class Question:
    """A script is told `hint`. A person is asked `prompt`, and the answer becomes the flag."""

    flag: str
    prompt: str
    hint: str
    options: Mapping[str, str]
    """Each value, with how it is shown."""
    how: str

    def __str__(self) -> str:
        return _listing(self.hint, list(self.options.values()))

    def answered(self, flags: Flags, typed: str) -> Flags:
        """Options are chosen by number. A name may hold spaces, so only a comma ends one."""
        numbered = {str(number): value for number, value in enumerate(self.options, 1)}
        words = as_list(re.sub(r"\s+", ",", typed) if re.fullmatch(r"[-\d\s,]+", typed) else typed)
        for word in words:
            if word.isdecimal() and len(word) < 3 and word not in numbered:
                raise InputError(f"there is no number {word}")
        values = [numbered.get(word, word) for word in words]
        if self.flag == "approvers" and values:
            return replace(flags, approvers=tuple(values))
        if self.flag == "groups" and values:
            first, *others = self.options if typed.lower() == "all" else values
            return replace(flags, chat_id=first, groups=tuple(others))
        if len(values) != 1 or values[0] not in self.options:
            raise InputError("give one of the numbers")
        return replace(flags, curator_env=Path(values[0]))


@dataclass
class Discovery:
    values: dict[str, Any] = field(default_factory=dict)
    """Dotted keys to set."""
    questions: list[Question] = field(default_factory=list)
    """While there is one, nothing may be written."""
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Agent:
    profile: Profile
    bot: Bot
    groups: dict[str, str]
    """Each group that it knows, on any platform, with how."""
    names: dict[str, str]


def discover(home: Home, root: Path, flags: Flags) -> Discovery:
    config, found = current_config(home), Discovery()
    names_telegram = bool(flags.chat_id or flags.approvers or flags.curator_env)
    if flags.no_telegram and names_telegram:
        raise InputError("--no-telegram does not go with a chat, an approver or an env file")
    if config.recall.home:
        if names_telegram or flags.project or flags.forest or flags.groups:
            raise InputError(f"this profile is joined to {config.recall.home}; set up that one")
        return found
    if flags.no_telegram or names_telegram:
        found.values["telegram.enabled"] = names_telegram
    agents = [] if flags.no_telegram and not flags.groups else _agents(home, root, found)
    if names_telegram or (config.telegram.enabled and not flags.no_telegram):
        _telegram(home, agents, config, flags, found)
    if agents:
        _further(home, agents, config, flags, found)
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
        heard, path = [], Home(profile.home).hermes_state
        if path.exists():
            try:
                with conversations.open_state(path, dry=True) as state:
                    heard = state.groups()
            except InputError as error:
                found.notes.append(str(error))
        for one in heard:
            groups[one.chat_id] = f"{one.name} (messages in {profile.name}: {one.messages:,})"
        agents.append(_Agent(profile, bot, groups, {one.chat_id: one.name for one in heard}))
    return agents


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
    chat = flags.chat_id or config.telegram.chat_id
    if chat or not (flags.groups or config.groups):
        chat = _chat(agents, chat, found)
    if chat != config.telegram.chat_id and ":" not in chat:
        found.values["telegram.chat_id"] = chat
    if flags.approvers or not config.conversations.approvers:
        found.values["memory.professor_user_ids"] = _approvers(agents, bot, env, flags, found)


def _further(
    home: Home, agents: list[_Agent], config: Config, flags: Flags, found: Discovery
) -> None:
    """The groups beside the first, on any platform, and the agents that are in any of them."""
    known = {chat: None for agent in agents for chat in agent.groups}
    first = found.values.get("telegram.chat_id", config.telegram.chat_id)
    served = [first, *(group.id for group in config.groups)]
    asked = [one for one in (flags.chat_id, *flags.groups) if one]
    chosen = known if "all" in asked else dict.fromkeys(_chat(agents, one, found) for one in asked)
    if added := [chat for chat in chosen if chat and chat not in served]:
        listed = [group.model_dump(mode="json", exclude_defaults=True) for group in config.groups]
        new = ({"platform": p.platform, "chat_id": p.chat} for p in map(Place.stored, added))
        found.values["groups"] = [*listed, *new]
    if left := [chat for chat in known if chat not in (*served, *added)]:
        offer = "These groups get no minutes yet. Add one with --group NAME, or --group all:"
        found.notes.append(_listing(offer, [_described(agents, chat) for chat in left]))
    if not (flags.approvers or flags.no_telegram or config.conversations.approvers):
        sole = filter(_EXACT_ID.match, agents[0].bot.sole_users)
        everyone = [*found.values.get("memory.professor_user_ids", ()), *sole]
        # A Telegram group ends approval at the terminal, even in a home with no bot yet.
        is_telegram = config.telegram.enabled and any(":" not in chat for chat in added)
        if is_telegram and not (everyone or found.questions):
            everyone = _approvers(agents, agents[0].bot, home.root / ".env", flags, found)
        if everyone:
            found.values["memory.professor_user_ids"] = everyone
    members = [agent.profile for agent in agents if {*served, *added} & {*agent.groups}]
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
        hint, options = f"{question} with --curator-env:", {str(f): str(f) for f in files}
        prompt = "Which profile's bot should report?"
        found.questions.append(Question("env", prompt, hint, options, "One number"))
    return None


def _chat(agents: list[_Agent], given: str, found: Discovery) -> str:
    """The group with this id, name or end of an id. With none given, the only one on Telegram."""
    names = {chat: agent.names.get(chat, "") for agent in agents for chat in agent.groups}
    fitting = [chat for chat in names if given and names[chat].casefold() == given.casefold()]
    if not fitting and re.fullmatch(r"-\S+|[a-z_]+:\S+", given):
        return given.removeprefix("telegram:")
    ends = (chat for chat in names if chat.endswith(given.lstrip("*")))
    fitting = fitting or [chat for chat in ends if given or ":" not in chat]
    if len(fitting) == 1:
        return fitting[0]
    if given and not fitting:
        raise InputError(
            "no known group has that name, or ends so; "
            "give the whole id, with its minus sign or as platform:id"
        )
    if fitting:
        options = {chat: _described(agents, chat) for chat in (fitting if given else names)}
        hint = (
            "There are several groups. Give --chat-id the name or the last digits of one, and "
            "--group those of each other one, or give --group all:"
        )
        question = Question("groups", "Which groups get minutes?", hint, options, "Numbers, or all")
        if given:
            raise InputError(f"{question}\nNothing was written.")
        found.questions.append(question)
    else:
        found.notes.append("No group was found, so no meetings are collected. Add it: --chat-id.")
    return ""


def _described(agents: list[_Agent], chat: str) -> str:
    how = "; ".join(agent.groups[chat].strip() for agent in agents if chat in agent.groups)
    return f"{Place.stored(chat).platform} {masked(chat)}  {how}"


def _approvers(
    agents: list[_Agent], bot: Bot, env: Path, flags: Flags, found: Discovery
) -> list[str]:
    users = bot.named_users
    if not flags.approvers and len(users) == 1 and users[0].isdecimal():
        return users
    people = dict.fromkeys(filter(str.isdecimal, users), "")
    for agent in agents:
        people |= {s.speaker_id: s.speaker for s in _lately(agent.profile.home) if s.speaker_id}
    if named := [one for given in flags.approvers for one in as_list(given)]:
        return list(dict.fromkeys(_person(one, people) for one in named))
    if flags.approvers:
        raise InputError("--professor-user-id is empty; give a numeric Telegram user id")
    hint = "Say who may approve, with --professor-user-id (or choose --no-telegram)."
    if people:
        hint += f" Give an id, or a name or last digits from the allowlist in {env} and the talk:"
    options = {user: f"{masked(user)}  {one_line(name)}".strip() for user, name in people.items()}
    how = "Numbers, or ids" if people else "A numeric Telegram user id"
    found.questions.append(Question("approvers", "Who may approve memories?", hint, options, how))
    return []


def _person(given: str, people: Mapping[str, str]) -> str:
    """The id that a name or the end of an id stands for. A guess would hand someone the say."""
    if given in people or ":" in given:
        return given
    fitting = [user for user, name in people.items() if name.casefold() == given.casefold()]
    if re.fullmatch(r"\**\d+", given):
        ends = [user for user in people if user.endswith(given.lstrip("*"))]
        if given[0] not in "*0" and len(given) > (6 if ends else 4):
            return given
        fitting = ends
    if len(fitting) != 1:
        how = "several people" if fitting else "nobody known"
        raise InputError(f"`{given}` fits {how}; give the whole numeric Telegram user id")
    return fitting[0]


def _lately(home: Path) -> list[Said]:
    """What people said last on Telegram. A database that cannot be read is named elsewhere."""
    with suppress(InputError), conversations.open_state(Home(home).hermes_state, dry=True) as db:
        last = transcript.newest_row(db)
        said = transcript.said_between(db, last - 5000, last, "", lambda s: s.source == "telegram")
        return [one for one in said if one.role == "person"]
    return []


def greeted_chat(config: Config) -> str:
    """The Telegram chat that reports go to first, if any does."""
    known, reports = config.conversations, config.reports
    if config.recall.home or reports.channel or not (config.uses_telegram and reports.telegram):
        return ""
    return next((chat for chat in (*known.by_chat, *known.approvers) if ":" not in chat), "")


def greet(home: Home, config: Config) -> None:
    """Send one message by the way that reports will take."""
    from hegi_memory.telegram import accounts, client

    chat = greeted_chat(config)
    language = config.conversations.at(chat).language
    talk = [said.text for said in _lately(home.root) if said.chat_id == chat]
    words = _TO_GROUP if Place.stored(chat).is_group else _TO_PERSON
    text = words(spoken.detect(talk, language), minutes=f"{config.episode.quiet_minutes:g}")
    with closing(client.Client(accounts.gateway_bot(home, config), timeout=5)) as sender:
        sender.call(lambda bot: bot.send_message(chat, text))


def _listing(heading: str, lines: list[str]) -> str:
    return "\n  ".join([heading, *lines])
