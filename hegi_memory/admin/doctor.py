"""What `doctor` checks. It writes nothing, and must load with only the libraries of Hermes."""

import os
import re
import shutil
import sqlite3
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from packaging.version import Version

from hegi_memory import __version__
from hegi_memory.admin import setup
from hegi_memory.config import Config, load_config
from hegi_memory.errors import ConfigError, HegiError, InputError, describe
from hegi_memory.hermes import (
    activation,
    conversations,
    dependencies,
    history,
    posture,
    profiles,
    programs,
    settings,
)
from hegi_memory.hermes.bots import PREFIX, TOKEN, Bot, masked
from hegi_memory.hermes.dependencies import OLD_PLUGIN, PLUGIN
from hegi_memory.hermes.host import Host, shared_gateway
from hegi_memory.home import Home
from hegi_memory.jobs import heartbeat
from hegi_memory.language.secrets import redact
from hegi_memory.model.audience import TELEGRAM, Place
from hegi_memory.model.conversations import Conversation
from hegi_memory.util import mounts
from hegi_memory.util.envfile import mistyped, variable

if TYPE_CHECKING:
    from hegi_memory.db.database import Database


@dataclass(frozen=True)
class Check:
    name: str
    status: str
    """`ok`, `warn` or `fail`."""
    detail: str
    fix: str = ""


@dataclass(frozen=True)
class Patient:
    home: Home
    host: Host

    @cached_property
    def config(self) -> Config:
        return load_config(self.home)

    @property
    def config_or_defaults(self) -> Config:
        """For the checks that are made even if the file is wrong."""
        try:
            return self.config
        except ConfigError:
            return Config()

    @property
    def env_file(self) -> Path:
        return self.config.env_file(self.home)

    def state(self) -> "Database | None":
        """To read, if its schema is the current one. If not, the schema's check says so."""
        from hegi_memory.db import migrate
        from hegi_memory.db.database import Database

        path, dry = self.home.state, heartbeat.is_absent(self.home)
        with suppress(HegiError):
            if migrate.inspect(path, dry=dry) == "current":
                return Database(path, readonly=True, dry=dry)
        return None

    @property
    def sources(self) -> list[Path]:
        return [agent.db_path for agent in self.config.agents] or [self.home.hermes_state]


# Checks of Hermes, the libraries and the processes. They need no configuration.

_OLDEST, _NEWEST = Version("0.18.1"), Version("0.19.0")
_CALLS = ("register_hook", "register_cli_command", "register_tool", "dispatch_tool")
_HOOKS = ("pre_gateway_dispatch", "pre_llm_call", "transform_tool_result")
_INSIDE = "Run `hermes hegi doctor` to check it from inside Hermes."
# State that changed this recently is probably being worked on from cron.
_CRON_SECONDS = 3600
_SUPPORTED = "Use Hermes 0.18.1 or 0.19.0."


def hermes(patient: Patient) -> Iterator[Check]:
    version = dependencies.version_of("hermes-agent")
    if version is None:
        yield Check("hermes", "warn", "this Python does not have Hermes", _INSIDE)
    elif _is_newer(version):
        detail = f"Hermes {version} is newer than any that we ran; the newest was {_NEWEST}"
        fix = (
            "Nothing, if the other checks pass. Its formats are read as its source describes them."
        )
        yield Check("hermes", "warn", detail, fix)
    elif Version(version) < _OLDEST:
        yield Check("hermes", "fail", f"Hermes {version} is too old", "hermes update")
    else:
        yield Check("hermes", "ok", f"Hermes {version}, {PLUGIN} {__version__}")


def _is_newer(version: str | None) -> bool:
    """A Hermes that runs from git may call itself 0.0.0."""
    return version is not None and not Version("0.0.0") < Version(version) <= _NEWEST


def plugin_api(patient: Patient) -> Iterator[Check]:
    ctx = patient.host.ctx
    if ctx is None:
        yield Check("plugin_api", "warn", "not checked outside Hermes", _INSIDE)
        return
    known_hooks = getattr(sys.modules.get(type(ctx).__module__), "VALID_HOOKS", _HOOKS)
    offered = {name: callable(getattr(ctx, name, None)) for name in _CALLS}
    offered["llm.complete"] = hasattr(patient.host.llm, "complete")
    offered |= {name: name in known_hooks for name in _HOOKS}
    if lacking := [name for name, is_there in offered.items() if not is_there]:
        yield Check("plugin_api", "fail", f"Hermes lacks {', '.join(lacking)}", _SUPPORTED)
    else:
        yield Check("plugin_api", "ok", ", ".join(offered))


def libraries(patient: Patient) -> Iterator[Check]:
    extra = "semantic" if patient.config_or_defaults.search.semantic else ""
    if lacking := dependencies.missing(extra):
        fix = programs.written(dependencies.install_command(lacking))
        if _is_newer(dependencies.version_of("hermes-agent")):
            fix = (
                "This Hermes manages its own Python, and installs the libraries with the plugin: "
                "run `hermes plugins install URL --force`. See “Newer Hermes” in docs/install.md."
            )
        yield Check("dependencies", "fail", f"missing or unsuitable: {' '.join(lacking)}", fix)
    else:
        yield Check("dependencies", "ok", f"all installed for {sys.executable}")


def plugin(patient: Patient) -> Iterator[Check]:
    root = patient.home.root
    settings.read(root)
    fix = activation.ENABLE
    gateway = profiles.root_of(root)
    # A 0.19 gateway loads only its own profile's plugins, whomever it serves.
    if (
        gateway != root
        and settings.read_or_defaults(gateway).serves_all_profiles
        and not _is_newer(dependencies.version_of("hermes-agent"))
        and not activation.is_enabled(gateway, PLUGIN)
    ):
        detail = f"the gateway of {gateway} serves this profile, and does not load the plugin"
        yield Check("plugin", "fail", detail, f"Install it there too, and run `{fix}` there.")
    elif activation.is_enabled(root, PLUGIN):
        yield Check("plugin", "ok", f"enabled in {root}")
    elif (root / "config.yaml").exists():
        yield Check("plugin", "fail", f"not enabled in {root / 'config.yaml'}", fix)
    else:
        yield Check("plugin", "warn", f"{root} has no Hermes configuration", fix)


def worker(patient: Patient) -> Iterator[Check]:
    home = patient.home
    beat = heartbeat.read(home)
    if beat["running"] and not beat["detail"]:
        yield Check("worker", "ok", f"running in process {beat['pid']}")
    elif beat["detail"]:
        fix = "Do as that says. The worker notices by itself."
        yield Check("worker", "warn" if beat["running"] else "fail", beat["detail"], fix)
    elif not (home.config.exists() and patient.config_or_defaults.enabled):
        fix = "See the configuration check. The worker notices by itself."
        yield Check("worker", "warn", "none runs until the configuration turns it on", fix)
    elif programs.gateway_runs(home):
        yield Check("worker", "fail", "the gateway runs without it", "hermes gateway restart")
    else:
        fix = f"Run `hermes gateway start`. With no gateway, add to cron: {cron_line(patient)}"
        idle = time.time() - home.state.stat().st_mtime if home.state.exists() else None
        if idle is not None and idle < _CRON_SECONDS:
            detail = f"no gateway is running; the last work was {max(idle, 0) // 60:.0f} min ago"
            yield Check("worker", "warn", detail, fix)
        else:
            status = "fail" if patient.config_or_defaults.uses_telegram else "warn"
            yield Check("worker", status, "no gateway is running, so nothing is collected", fix)


def cron_line(patient: Patient) -> str:
    """Through `hermes` where that is how it was called, because that brings the model."""
    name = "hegi" if patient.host.ctx is None else "hermes"
    beside = shutil.which(name, path=str(Path(sys.executable).parent))
    command = [beside or shutil.which(name) or name, *(["hegi"] if name == "hermes" else [])]
    home = programs.written([patient.home.root])
    line = f"*/5 * * * * HERMES_HOME={home} {programs.written(command)} run-once --send"
    return line.replace("%", r"\%")


def competitors(patient: Patient) -> Iterator[Check]:
    service = programs.old_service()
    fix = programs.written(service.command("disable")) if service.competes else ""
    yield Check("old_service", "fail" if fix else "ok", f"{programs.OLD_UNIT} is {service}", fix)
    if activation.is_enabled(patient.home.root, OLD_PLUGIN):
        detail = f"{OLD_PLUGIN} is enabled, and takes the same command, lock and replies"
        yield Check("old_plugin", "fail", detail, f"hermes plugins disable {OLD_PLUGIN}")
    elif dependencies.version_of("hermes-hegi"):
        detail = "hermes-hegi is installed too, so the `hegi` script may be its own"
        fix = f"Uninstall hermes-hegi, then install {PLUGIN} again. `hermes hegi` works meanwhile."
        yield Check("old_plugin", "warn", detail, fix)
    else:
        yield Check("old_plugin", "ok", f"{OLD_PLUGIN} is not enabled")


# Checks of files, databases and the drive that they are on.

_WSL = ("9p", "drvfs", "v9fs")
_NETWORK = ("nfs", "cifs", "smb", "afs", "ceph", "glusterfs", "lustre", "sshfs", "davfs", "rclone")


def sqlite(patient: Patient) -> Iterator[Check]:
    named = f"SQLite {sqlite3.sqlite_version}"
    try:
        with closing(sqlite3.connect(":memory:")) as conn:
            conn.execute("CREATE VIRTUAL TABLE probe USING fts5(text)")
            conn.execute("SELECT json('1')")
    except sqlite3.Error as error:
        yield Check("sqlite", "fail", f"{named}: {error}", "Use a Python with FTS5 and JSON.")
        return
    if sqlite3.sqlite_version_info < (3, 35):
        yield Check("sqlite", "fail", f"{named} is too old", "Use a Python with 3.35 or newer.")
    elif sqlite3.sqlite_version_info < (3, 51, 3):
        detail = f"{named} has a rare fault when several processes write one WAL database"
        fix = "HEGI has one writer, but Hermes may not. Prefer a Python with SQLite 3.51.3."
        yield Check("sqlite", "warn", detail, fix)
    else:
        yield Check("sqlite", "ok", named)


def drive(patient: Patient) -> Iterator[Check]:
    data = patient.home.data.resolve()
    kind = _file_system(data)
    fix = "Move the home to a local disk; under WSL, to the Linux file system."
    if kind in _WSL or kind.removeprefix("fuse.").startswith(_NETWORK):
        where = "a WSL-mounted" if kind in _WSL else "a network"
        yield Check("drive", "warn", f"{data} is on {where} drive ({kind}): locks may fail", fix)
    else:
        yield Check("drive", "ok", kind or "this system does not tell its kind")


def _file_system(path: Path) -> str:
    if path.drive.startswith("\\\\"):
        return "smb"
    mounted = mounts.mounted()
    return next((mounted[folder] for folder in (path, *path.parents) if folder in mounted), "")


def modes(patient: Patient) -> Iterator[Check]:
    home = patient.home
    private = [home.data, home.config, home.state, home.inbox, home.log, home.root / ".env"]
    exposed = [path for path in private if path.exists() and path.stat().st_mode & 0o077]
    if sys.platform == "win32":
        yield Check("modes", "ok", "not checked on Windows")
    elif exposed:
        detail = f"other users have access to {', '.join(map(str, exposed))}"
        yield Check("modes", "warn", detail, programs.written(["chmod", "go=", *exposed]))
    else:
        yield Check("modes", "ok", "only the owner has access")


def paths(patient: Patient) -> Iterator[Check]:
    archive = patient.config.archive
    found = []
    for folder in (patient.home.data, patient.config.archive_folder(patient.home)):
        nearest = next(path for path in (folder, *folder.parents) if path.exists())
        if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
            fix = f"Make {nearest} a folder that this user can write to."
            found.append(Check("paths", "fail", f"{folder} cannot be written", fix))
    nas = archive.nas_root if archive.sync_when_available else None
    if nas and (not nas.is_dir() or mounts.absent(nas)):
        fix = "Mount it. The copies catch up when it is back."
        found.append(Check("paths", "warn", f"{nas} is not there", fix))
    yield from found or [Check("paths", "ok", f"{patient.home.data} and the archive are writable")]


def schema(patient: Patient) -> Iterator[Check]:
    from hegi_memory.db import migrate
    from hegi_memory.memory import backup

    path, dry = patient.home.state, heartbeat.is_absent(patient.home)
    fix = "Stop the gateway, then see what `hegi restore --dry-run` offers."
    if path.exists() and (harm := backup.damage(path, dry=dry)):
        yield Check("schema", "fail", f"{path} is damaged: {harm}", fix)
        return
    state = migrate.inspect(path, dry=dry)
    if state == "older":
        yield Check("schema", "fail", f"{path} is from an earlier release", "hegi migrate --apply")
    elif state == "newer":
        yield Check("schema", "fail", f"{path} is from a newer release", "Upgrade hegi-memory.")
    elif gap := backup.missing_from(patient.home, patient.state()):
        yield Check("schema", "fail", gap, fix)
    elif state == "empty" and path.exists() and any(patient.home.archive.rglob("*.*")):
        yield Check("schema", "fail", f"{path} is empty, though the archive has reports", fix)
    else:
        yield Check("schema", "ok", "current" if state == "current" else "no state yet")


def health(patient: Patient) -> Iterator[Check]:
    """Whatever `status` calls a problem."""
    from hegi_memory.admin import status

    found = status.gather(patient.home)
    # The checks of the worker, the schema and the configuration say those better.
    theirs = (str(patient.home.state), str(patient.home.config))
    listed = [p for p in found["problems"] if p != found["worker"]["detail"]]
    fix = "Mend that; `hegi status` follows it."
    checks = [Check("health", "fail", line, fix) for line in listed if not line.startswith(theirs)]
    if count := found["dead_letters"]:
        checks.append(Check("health", "fail", f"jobs that gave up: {count}", "hegi dead-letters"))
    yield from checks or [Check("health", "ok", "no problem and no dead letter")]


def backups(patient: Patient) -> Iterator[Check]:
    from hegi_memory.memory import backup

    fix = "Check the disk, and run `hegi backup`. If the state is damaged too, restore first."
    damaged = backup.damaged(patient.home).items()
    found = [Check("backups", "fail", f"{path} is damaged: {why}", fix) for path, why in damaged]
    yield from found or [Check("backups", "ok", "none is damaged")]


def sources(patient: Patient) -> Iterator[Check]:
    shared = shared_gateway(patient.home)
    for path in patient.sources:
        is_unused = path == patient.home.hermes_state and not path.exists()
        if is_unused and shared:
            yield _source(shared.hermes_state)
        elif is_unused:
            yield Check("sources", "warn", f"{path} is not there yet", "Talk to the agent once.")
        elif path.suffix.lower() == ".json" and path.is_file():
            yield Check("sources", "ok", f"{path}: a Telegram export")
        else:
            yield _source(path)


def _source(path: Path) -> Check:
    try:
        with conversations.open_state(path, dry=True):
            return Check("sources", "ok", str(path))
    except InputError as error:
        return Check("sources", "fail", str(error), "Mend it, or its `db_path` under `agents`.")


# Checks of the configuration, and of what it turns on.


def configuration(patient: Patient) -> Iterator[Check]:
    path = patient.home.config
    try:
        config = patient.config
        profiles.selected(patient.home.root, config.profiles)
    except ConfigError as error:
        yield Check("configuration", "fail", str(error), f"Mend {path}.")
        return
    if not path.exists():
        yield Check("configuration", "fail", f"{path} does not exist", "hegi setup --apply")
    elif not config.enabled:
        yield Check("configuration", "warn", "`enabled` is false", f"Set it to true in {path}.")
    else:
        yield Check("configuration", "ok", str(path))


def engine(patient: Patient) -> Iterator[Check]:
    analysis, root = patient.config.analysis, patient.home.root
    if analysis.engine == "endpoint" or (analysis.engine == "auto" and analysis.base_url):
        name = analysis.api_key_env
        if name and not variable(name, root / ".env"):
            yield Check("engine", "fail", f"{name} is not set", f"Set it in {root / '.env'}.")
            return
    elif analysis.engine != "rules":
        hermes = settings.read_or_defaults(root)
        for key in ("model", "provider"):
            grant = f"plugins.entries.{PLUGIN}.llm.allow_{key}_override"
            if getattr(analysis, key) and not hermes.get(grant):
                fix = f"Run `hermes config set {grant} true`, or remove `analysis.{key}`."
                yield Check("engine", "fail", f"Hermes does not allow `analysis.{key}`", fix)
                return
    yield Check("engine", "ok", analysis.engine)


def store(patient: Patient) -> Iterator[Check]:
    from hegi_memory.stores.health import check

    yield from (Check("store", *found) for found in check(patient.home, patient.config))


def curator(patient: Patient) -> Iterator[Check]:
    home = Home.resolve(patient.config.recall.home)
    if setup.curator_of(home) == home.root:
        yield Check("curator", "ok", f"recalls from {home.root}")
    else:
        fix = "hegi setup --apply --join HOME"
        yield Check("curator", "fail", f"{home.root} is not set up as a curator", fix)


def joined(patient: Patient) -> Iterator[Check]:
    root = patient.home.root
    others = [p for p in profiles.under(profiles.root_of(root)) if p.home != root]
    if missing := [profile.name for profile in others if not _recalls(Home(profile.home))]:
        detail = f"these profiles do not recall approved memory: {', '.join(missing)}"
        yield Check("profiles", "warn", detail, "hegi setup --apply --all-profiles")
    elif others:
        yield Check("profiles", "ok", f"the other {len(others)} recall approved memory")


def _recalls(home: Home) -> bool:
    try:
        is_set_up = setup.curator_of(home) is not None
    except ConfigError:
        return False
    return is_set_up and activation.is_enabled(home.root, PLUGIN) and setup.is_installed(home.root)


def postures(patient: Patient) -> Iterator[Check]:
    from hegi_memory.admin import fleet

    root, drained = patient.home.root, fleet.drained(patient.home, patient.config)
    found = [
        Check("posture", "warn", f"{profile.name}: {concern.detail}", concern.fix)
        for profile in profiles.under(profiles.root_of(root))
        for concern in posture.half_way(profile.home, profile.home in drained, time.time())
    ]
    yield from found or [Check("posture", "ok", "no profile is half-way governed")]


def privacy(patient: Patient) -> Iterator[Check]:
    from hegi_memory.propose import exposure
    from hegi_memory.runtime import Runtime
    from hegi_memory.stores import builtin

    if not (db := patient.state()):
        return
    rt = Runtime(patient.home, patient.config, db, None, store_factories=builtin.hegi_stores())
    with suppress(HegiError), closing(rt):  # the store's check names what is wrong
        counts = Counter(name for name, _ in exposure.find(rt))
        for name, count in counts.items():
            detail = (
                f"{name} also talks to a group or to other people, and every chat reads "
                f"{count} lesson(s) that were said in private"
            )
            fix = "Answer the report that offers to move them: `hegi proposals --open`."
            yield Check("privacy", "warn", detail, fix)


# Checks that a meeting can be heard, reported and answered. They send no message.

_BOT_TOKEN = re.compile(r"[0-9]+:[\w-]+")
_GUIDE = "“The Telegram group” in docs/install.md"
_NO_PEOPLE = {"api_server", "webhook", "homeassistant", "msgraph_webhook"}


def token(patient: Patient) -> Iterator[Check]:
    config, env = patient.config, patient.env_file
    if mistake := mistyped(env, PREFIX, TOKEN):
        yield Check("token", "fail" if config.uses_telegram else "warn", mistake, "Mend that line.")
        return
    if not config.uses_telegram:
        yield Check("token", "ok", "Telegram is not used")
        return
    names = [name for name in (TOKEN, config.telegram.approval_bot_token_env) if name]
    tokens = {name: variable(name, env) for name in names}
    for name, value in tokens.items():
        if not _BOT_TOKEN.fullmatch(value):
            problem = "is not a bot's token" if value else "is not set"
            yield Check("token", "fail", f"{name} {problem}", f"Set it in {env}, from @BotFather.")
        elif name != TOKEN and value == tokens[TOKEN]:
            fix = "Make a second bot with @BotFather: two listeners cannot share one token."
            yield Check("token", "fail", f"{name} is the gateway's own token", fix)
        else:
            yield Check("token", "ok", f"{name} is set")


def approvers(patient: Patient) -> Iterator[Check]:
    config = patient.config
    if not config.uses_telegram:
        return
    bot = Bot.of(patient.home.root)
    known = config.conversations
    # Other platforms' people carry a prefix, and allowlists of their own.
    asked = {(u, one.id) for one in _groups(patient) or [known.terminal] for u in one.approvers}
    unheard = sorted({masked(u) for u, chat in asked if ":" not in u and bot.ignores(u, chat)})
    if not known.approvers:
        fix = "hegi setup --apply --professor-user-id ID"
        yield Check("approvers", "fail", "nobody may approve in Telegram", fix)
    elif unheard and not config.telegram.approval_bot_token_env:
        fix = (
            "A second bot (`telegram.approval_bot_token_env`) takes their replies, and opens "
            f"nothing else. Or add them to TELEGRAM_ALLOWED_USERS in {patient.home.root / '.env'}"
            " (to `allow_from` in Hermes's config.yaml, if that is set), which also lets them use "
            "the agent and its tools, in every chat."
        )
        yield Check("approvers", "fail", f"Hermes drops the replies of {', '.join(unheard)}", fix)
    else:
        yield Check("approvers", "ok", ", ".join(map(masked, known.approvers)))


def operators(patient: Patient) -> Iterator[Check]:
    """Only an operator's words become lessons, so a platform with none teaches nothing."""
    home, places = patient.home, set[str]()
    for owner in filter(None, (home, shared_gateway(home))):
        with suppress(HegiError), conversations.open_state(owner.hermes_state, dry=True) as db:
            places |= history.chats(db, "" if owner == home else home.root.name)
    people = history.operators(places, patient.config.conversations.approvers)
    talked = {Place.stored(place.partition(":")[2]).platform for place in places}
    for name in sorted(talked - {Place.stored(one).platform for one in people} - _NO_PEOPLE):
        detail = f"{name} has conversations and no operator, so a rule given there is not learnt"
        identity = "ID" if name == TELEGRAM else f"{name}:ID"
        fix = f"Add your own id there, as {identity}, to `memory.professor_user_ids`."
        yield Check("operators", "warn", detail, fix)


def group(patient: Patient) -> Iterator[Check]:
    # A database that was copied out of its profile has no settings beside it.
    files = [path.with_name("config.yaml") for path in patient.sources]
    bots = {file: Bot.of(file.parent) for file in files if file.exists()}
    for one in _groups(patient) if bots else ():
        chat = masked(one.id)
        if opened := [str(path) for path, bot in bots.items() if bot.obeys_all_of(one.id)]:
            detail = f"every member of {chat} may use the agent and its tools, shell included"
            fix = (
                f"Under `telegram` in {', '.join(opened)}, remove `group_allowed_chats`, or list "
                f"the people whom you trust in `allow_from`. See {_GUIDE}."
            )
            yield Check("group", "warn", detail, fix)
        if listeners := {path: bot for path, bot in bots.items() if bot.stores_all_of(one.id)}:
            gaps = list(_gaps(patient, one, listeners))
            yield from gaps or [Check("group", "ok", f"an agent stores what is said in {chat}")]
        elif not opened:
            fix = (
                f"Under `telegram` in {next(iter(bots))}, set `require_mention: false` (and add "
                "the group to `allowed_chats`, if that is set), and turn the bot's privacy mode "
                "off. That lets nobody new in: the agent stores and answers all that its allowed "
                "users say. Listening in silence needs `group_allowed_chats`, which lets every "
                f"member use the agent and its tools: read {_GUIDE} first."
            )
            detail = f"no agent stores the messages in {chat} that do not address it"
            yield Check("group", "warn", detail, fix)


def _groups(patient: Patient) -> list[Conversation]:
    return [one for one in patient.config.conversations.groups if ":" not in one.id]


def _gaps(patient: Patient, one: Conversation, listeners: dict[Path, Bot]) -> Iterator[Check]:
    """What keeps some of the group's talk from every agent that is set to store it."""
    chat, files, size = masked(one.id), ", ".join(map(str, listeners)), 0
    bots = list(listeners.values())
    try:
        hearing, size = _ask_telegram(patient, one.id, bots)
    except (HegiError, ModuleNotFoundError) as error:
        detail = f"privacy mode in {chat} was not checked: {error}"
        if any(_BOT_TOKEN.fullmatch(bot.token) for bot in bots):  # or the token's check tells of it
            yield Check("privacy_mode", "warn", detail, "Mend that, and run this again.")
    else:
        if not hearing:
            detail = f"privacy mode is on, so Telegram keeps plain talk in {chat} from the bot"
            fix = (
                "Send /setprivacy to @BotFather and choose Disable. Then remove the bot from the "
                "group and add it again."
            )
            yield Check("privacy_mode", "warn", detail, fix)
        bots = hearing or bots

    def is_dropped(user: str) -> bool:
        return all(bot.ignores(user, one.id) for bot in bots)

    heard = {user for bot in bots for user in bot.named_users if not is_dropped(user)}
    dropped = [masked(user) for user in one.members if is_dropped(user)]
    has_more = size > len(heard) + len(patient.sources) if size else heard <= {*one.approvers}
    if dropped or (is_dropped("anyone else") and has_more):
        who = ", ".join(dropped) or f"everyone but {', '.join(map(masked, sorted(heard)))}"
        fix = (
            f"Add those whom you trust to `allow_from` under `telegram` in {files} if it is set, "
            f"or else to `group_allow_from`. That also lets them use the agent: see {_GUIDE}."
        )
        yield Check("allowlist", "warn", f"Hermes drops the messages in {chat} of {who}", fix)
    if topics := _unheard_topics(bots):
        fix = f"Unless you mean it, change `ignored_threads` and `allowed_topics` in {files}."
        yield Check("topics", "warn", f"no agent hears {topics} in {chat}", fix)


def _unheard_topics(bots: list[Bot]) -> str:
    named = {topic for bot in bots for topic in bot.named_topics}
    heard = {t for t in (*named, "any other") if any(bot.hears_topic(t) for bot in bots)}
    if "any other" not in heard:
        return f"any topic but {', '.join(sorted(heard)) or 'the ignored ones'}"
    return ", ".join(f"topic {topic}" for topic in sorted(named - heard))


def _ask_telegram(patient: Patient, chat: str, bots: list[Bot]) -> tuple[list[Bot], int]:
    """The bots that Telegram sends all of the group's messages, and its number of members."""
    from hegi_memory.telegram import accounts, client

    async def ask(api: Any) -> tuple[bool, int]:
        me = await api.get_me()
        # An administrator is sent everything, whatever its privacy mode.
        is_admin = (await api.get_chat_member(chat, me.id)).status == "administrator"
        return me.can_read_all_group_messages or is_admin, await api.get_chat_member_count(chat)

    usual, hearing, size = accounts.gateway_bot(patient.home, patient.config), [], 0
    for bot in bots:
        account = replace(usual, token=bot.token or usual.token)
        with closing(client.Client(account, timeout=3)) as asked:
            reads_all, size = asked.call(ask)
        hearing += [bot] * reads_all
    return hearing, size


def private_chat(patient: Patient) -> Iterator[Check]:
    """Digests and alerts go to the first approver alone, and a bot cannot open a chat itself."""
    config = patient.config
    if not (config.uses_telegram and config.conversations.approvers and config.reports.telegram):
        return
    user = config.conversations.approvers[0]
    if config.reports.channel or ":" in user:
        return
    last = _last_private_delivery(patient, user)
    if last == "sent" or (last is None and _has_written_privately(patient, user)):
        yield Check("private_chat", "ok", f"digests and alerts go to {masked(user)}")
        return
    detail = f"{masked(user)} has no private chat with the bot on record, so digests may not arrive"
    fix = "Have them open the bot in Telegram, press Start and say something."
    if last == "failed":
        detail = f"the last private message to {masked(user)} could not be sent"
        fix += " Then retry it: see `hegi dead-letters`."
    yield Check("private_chat", "warn", detail, fix)


def _last_private_delivery(patient: Patient, user: str) -> str | None:
    query = "SELECT state FROM deliveries WHERE chat_id = ? AND state IN ('sent', 'failed')"
    if db := patient.state():
        with db.read() as conn:
            return conn.exec_driver_sql(f"{query} ORDER BY id DESC LIMIT 1", (user,)).scalar()
    return None


def _has_written_privately(patient: Patient, user: str) -> bool:
    path = patient.env_file.with_name("state.db")
    if not path.exists() and (shared := shared_gateway(patient.home)):
        path = shared.hermes_state
    with suppress(HegiError), conversations.open_state(path, dry=True) as db:
        return any(one.chat_id == user for one in db.sessions("source = 'telegram'").values())
    return False


Probe = Callable[[Patient], Iterable[Check]]

_INSTALLATION = (hermes, plugin_api, libraries, configuration, plugin, competitors)
_ALWAYS: tuple[Probe, ...] = (*_INSTALLATION, sqlite, drive, modes)
_STATE: tuple[Probe, ...] = (schema, backups, health, worker)
_CHAT = (operators, token, approvers, group, private_chat, sources)
_CURATOR: tuple[Probe, ...] = (*_CHAT, paths, engine, store, joined, postures, privacy)


def examine(home: Home, host: Host) -> list[Check]:
    patient = Patient(home, host)
    try:
        rest = (curator,) if patient.config.recall.home else (*_STATE, *_CURATOR)
    except ConfigError:
        rest = _STATE
    return [
        replace(check, fix=programs.aimed(check.fix, home, inside_hermes=host.ctx is not None))
        for probe in (*_ALWAYS, *rest)
        for check in _run(probe, patient)
    ]


def _run(probe: Probe, patient: Patient) -> list[Check]:
    """One check that cannot be made must not hide the others."""
    try:
        return list(probe(patient))
    except ModuleNotFoundError as error:
        detail = f"not checked without {error.name}"
        return [Check(probe.__name__, "warn", detail, "Install the dependencies first.")]
    except (HegiError, OSError) as error:
        return [Check(probe.__name__, "fail", redact(str(error)), "Mend that file.")]
    except Exception as error:
        fix = "Report this, with the file that `hegi export-diagnostics` writes."
        return [Check(probe.__name__, "fail", describe(error), fix)]
