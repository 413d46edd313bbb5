"""Checks that a meeting can be heard, reported and answered. They send no message."""

import re
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from hegi_memory.admin.doctor.check import Check, Patient
from hegi_memory.errors import HegiError
from hegi_memory.hermes import conversations, history, host
from hegi_memory.hermes.bots import PREFIX, TOKEN, Bot, masked
from hegi_memory.jobs import heartbeat
from hegi_memory.model.audience import TELEGRAM, Place
from hegi_memory.model.conversations import Conversation
from hegi_memory.util.envfile import mistyped, variable

_TOKEN = re.compile(r"[0-9]+:[\w-]+")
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
        if not _TOKEN.fullmatch(value):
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
    for owner in filter(None, (home, host.shared_gateway(home))):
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
        if any(_TOKEN.fullmatch(bot.token) for bot in bots):  # or the token's check tells of it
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
    from hegi_memory.db import migrate
    from hegi_memory.db.database import Database

    query = (
        "SELECT state FROM deliveries WHERE chat_id = ? AND state IN ('sent', 'failed') "
        "ORDER BY id DESC LIMIT 1"
    )
    path, dry = patient.home.state, heartbeat.is_absent(patient.home)
    with suppress(HegiError):  # the schema check tells of it
        if migrate.inspect(path, dry=dry) == "current":
            with Database(path, readonly=True, dry=dry).read() as conn:
                return conn.exec_driver_sql(query, (user,)).scalar()
    return None


def _has_written_privately(patient: Patient, user: str) -> bool:
    path = patient.env_file.with_name("state.db")
    if not path.exists() and (shared := host.shared_gateway(patient.home)):
        path = shared.hermes_state
    with suppress(HegiError), conversations.open_state(path, dry=True) as db:
        return any(
            session.chat_id == user for session in db.sessions("source = 'telegram'").values()
        )
    return False
