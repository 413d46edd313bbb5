"""Checks that a meeting can be heard, reported and answered. None of them calls Telegram."""

import re
from collections.abc import Iterator
from contextlib import suppress

from hegi_memory.admin.doctor.check import Check, Patient
from hegi_memory.errors import HegiError
from hegi_memory.hermes import conversations
from hegi_memory.hermes.bots import PREFIX, TOKEN, Bot, masked
from hegi_memory.jobs import heartbeat
from hegi_memory.util.envfile import mistyped, variable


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
        if not re.fullmatch(r"[0-9]+:[\w-]+", value):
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
    unheard = [masked(u) for u in known.approvers if bot.ignores(u, known.first.id)]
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


def group(patient: Patient) -> Iterator[Check]:
    chat = patient.config.conversations.first.id
    # A database that was copied out of its profile has no settings beside it.
    homes = [path.parent for path in patient.sources if (path.parent / "config.yaml").exists()]
    if not chat or not homes:
        return
    bots = {home / "config.yaml": Bot.of(home) for home in homes}
    if opened := [str(path) for path, bot in bots.items() if bot.obeys_all_of(chat)]:
        detail = f"every member of {masked(chat)} may use the agent and its tools, shell included"
        fix = (
            f"Under `telegram` in {', '.join(opened)}, remove `group_allowed_chats`, or list the "
            "people whom you trust in `allow_from`. See “The Telegram group” in docs/install.md."
        )
        yield Check("group", "warn", detail, fix)
    elif any(bot.stores_all_of(chat) for bot in bots.values()):
        detail = (
            f"an agent stores what its allowed users say in {masked(chat)}, "
            "if its bot's privacy mode is off"
        )
        yield Check("group", "ok", detail)
    else:
        fix = (
            f"Under `telegram` in {homes[0] / 'config.yaml'}, set `require_mention: false` (and "
            "add the group to `allowed_chats`, if that is set), and turn the bot's privacy mode "
            "off. That lets nobody new in: the agent stores and answers all that its allowed users "
            "say. Listening in silence needs `group_allowed_chats`, which lets every member use "
            "the agent and its tools: read “The Telegram group” in docs/install.md first."
        )
        detail = f"no agent stores the messages in {masked(chat)} that do not address it"
        yield Check("group", "warn", detail, fix)


def private_chat(patient: Patient) -> Iterator[Check]:
    """Digests and alerts go to the first approver alone, and a bot cannot open a chat itself."""
    config = patient.config
    if not (config.uses_telegram and config.conversations.approvers and config.reports.telegram):
        return
    if config.reports.channel:
        return
    user = config.conversations.approvers[0]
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
    with suppress(HegiError), conversations.open_state(path, dry=True) as db:
        return any(
            session.chat_id == user for session in db.sessions("source = 'telegram'").values()
        )
    return False
