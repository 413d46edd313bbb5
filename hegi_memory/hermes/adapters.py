"""Every platform but Telegram, through the gateway's own adapters. Standard library only."""

import html
import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from types import SimpleNamespace as Bag
from typing import Any

from hegi_memory import errors
from hegi_memory.hermes import conversations, policy
from hegi_memory.home import Home
from hegi_memory.model import commands
from hegi_memory.model.audience import TELEGRAM, Place
from hegi_memory.model.conversations import Conversations
from hegi_memory.model.ports import Outgoing, Sent
from hegi_memory.model.proposals import Destination
from hegi_memory.util.files import private_file

_LIMITS = {"signal": 8000, "matrix": 4000, "slack": 4000, "whatsapp": 4000, "sms": 1600}
_USUAL_LIMIT = 2000
_TIMEOUT = 30
_BY_OWN_ID = ("slack", "signal", "whatsapp")
"""Where a person's id is also the address of their private chat."""
_REFUSED = re.compile(
    r"\b40[34]\b|forbidden|not[ _]found|not_in_channel|missing[ _](?:access|permissions|scope)",
    re.IGNORECASE,
)
_PUBLIC_THREADS = ("10", "11")  # Discord's types of channel
_FENCE = "```"
_FOOTER = re.compile(r"\n\nHEGI[ 0-9/.]* · [\w -]{1,12}\Z")
# What some platform acts on even inside a fence. Each gives way to a look-alike of one character.
_ACTIVE = re.compile(r"`(?=``)|(?<=`)`|(?<!\w)@(?=\S)|<(?=[@#!]|at |users/|\w+:)")
_INERT = {"`": "ˋ", "@": "＠", "<": "＜"}
_MENTION = re.compile(r"\A\s*<@!?\w+>|<@!?\w+>\s*\Z")

channels: dict[str, str] = {}
"""The channel of each public thread that has an id of its own. A turn is told only the thread."""


@dataclass
class Link:
    """What this process has learnt of its gateway. Hermes hands it over only with a message."""

    home: Home
    gateway: Any = None
    loop: Any = None
    own: dict[str, Any] = field(default_factory=dict)
    """The profile's own adapters, which a newer Hermes hands over as they connect."""
    private: dict[str, str] = field(default_factory=dict)
    """The address of each person's private chat."""
    reports: dict[tuple[str, str], str] = field(default_factory=dict)
    """By chat and message, for a platform that tells which message is answered but not its text."""

    def keep(self, gateway: Any = None, **own: Any) -> None:
        """Call it on the gateway's event loop."""
        import asyncio  # slow to load, and a gateway has done so

        self.gateway = gateway or self.gateway
        self.own |= own
        with suppress(RuntimeError):
            self.loop = asyncio.get_running_loop()

    def adapter(self, platform: str) -> Any:
        shared = dict(getattr(self.gateway, "adapters", {}))
        found = self.own.get(platform) or {name_of(k): v for k, v in shared.items()}.get(platform)
        if found and self.loop:
            return found
        if self.gateway:
            raise errors.OutageError(f"the gateway is not connected to {platform}")
        raise errors.UnavailableError(
            f"Hermes lends its {platform} adapter only inside the gateway, and only once a message "
            "has arrived there; send the agent any message"
        )

    def heard(self, event: Any) -> Any:
        """The event in the shape of Telegram's, so that one screen checks every platform."""
        source, raw = event.source, event.raw_message
        platform, user = name_of(source.platform), str(source.user_id or "")
        person = user if source.chat_type == "dm" else ""
        own = Place.of(platform, str(source.chat_id), str(source.thread_id or ""), person)
        if own.person:
            self.private[own.id] = own.chat
        elif source.parent_chat_id and own.id not in channels and _is_public(source, raw):
            channels[own.id] = own.named(str(source.parent_chat_id))
            with suppress(OSError), private_file(self.home.threads).open("a") as listed:
                listed.write(f"{own.chat}\n")
        chat = channels.get(own.id, own.id)
        if not user or name_of(event.message_type) not in ("text", "command"):
            return None
        text, whole = _own_words(event, platform, is_alone=bool(own.person))
        replied = None
        if answered := str(event.reply_to_message_id or ""):
            report = self.reports.get((chat, answered))
            shown = event.reply_to_text or (commands.footer(report) if report else "")
            replied = Bag(message_id=answered, text=unfenced(shown), forum_topic_created=None)
        message = Bag(
            text=text,
            # Signal numbers no message, and tells them apart by their times.
            message_id=event.message_id or f"{user}-{event.timestamp.timestamp():.3f}",
            date=event.timestamp,
            from_user=Bag(id=own.named(user), is_bot=source.is_bot, full_name=source.user_name),
            chat=Bag(id=chat),
            # Not `is_topic_message`: a thread's root can be a report.
            thread=own.thread,
            reply_to_message=replied,
            forward_origin=getattr(raw, "message_snapshots", None),
            get_bot=lambda: Bag(id="", username=""),
            **dict.fromkeys(
                ("sender_chat", "via_bot", "edit_date", "entities", "is_topic_message")
            ),
        )
        return Bag(raw_message=message, text=whole)


@cache
def link(home: Home) -> Link:
    return Link(home)


def ask_for(ctx: Any, home: Home) -> None:
    """A newer Hermes hands each adapter over as it connects, so no report waits for a message."""
    known = (policy.current(home) or policy.Policy()).conversations
    for name in {known.place(one).platform for one in (*known.by_chat, *known.people)} - {TELEGRAM}:
        ctx.register_platform_handler(name, partial(_connected, link(home), name))


def _connected(ours: Link, platform: str, native: Any, adapter: Any) -> None:
    ours.keep(**{platform: adapter})


def hears_replies(to: Destination) -> bool:
    """Where Hermes does not say which message is answered, a reply must name its report."""
    return to.channel != "mattermost" and not (to.channel == "slack" and to.thread_id)


def name_of(member: Any) -> str:
    """Of one of Hermes's enumerations."""
    return str(getattr(member, "value", member))


def _is_public(source: Any, raw: Any) -> bool:
    """Any other thread is a chat of its own. Hermes opens only public ones."""
    kind = getattr(getattr(raw, "channel", None), "type", None)
    return getattr(source, "auto_thread_created", False) or name_of(kind) in _PUBLIC_THREADS


def _own_words(event: Any, platform: str, *, is_alone: bool) -> tuple[str, str]:
    """What its sender surely wrote, and that with whatever Hermes has joined to it."""
    whole = event.text or ""
    if platform == "slack":
        text = whole = html.unescape(_MENTION.sub("", event.raw_message.get("text", ""))).strip()
    elif platform == "discord":
        text = _MENTION.sub("", getattr(event.raw_message, "content", "")).strip()
    else:
        text = whole if is_alone else whole.partition("\n")[0]
    return text, whole


@dataclass(frozen=True)
class GatewayChannel:
    home: Home
    known: Conversations
    platform: str

    @property
    def limit(self) -> int:
        return _LIMITS.get(self.platform, _USUAL_LIMIT)

    def send(self, message: Outgoing) -> Sent:
        import asyncio

        ours, to = link(self.home), message.destination
        adapter, chat = ours.adapter(self.platform), self._address(to.chat_id)
        thread = {"thread_id": to.thread_id} if to.thread_id else None
        call = adapter.send(chat, inert(message.text), message.reply_to or None, thread)
        try:
            result = asyncio.run_coroutine_threadsafe(call, ours.loop).result(_TIMEOUT)
        except Exception as error:
            cause = errors.cause_of(error)
            raise errors.UncertainSendError(f"{self.platform} gave no answer ({cause})") from None
        if not result.success:
            raise self._failure(result)
        number = str(result.message_id or "")
        ours.reports[to.chat_id, number] = commands.report_in(message.text)
        return Sent("", to.chat_id, number)

    def close(self) -> None:
        pass

    def _address(self, chat_id: str) -> str:
        place, private = self.known.place(chat_id), link(self.home).private
        if place.person and chat_id not in private and self.home.hermes_state.exists():
            with conversations.open_state(self.home.hermes_state, traceless=True) as db:
                found = db.sessions("source = ? ORDER BY rowid", self.platform).values()
            private |= {s.chat_id: s.address for s in found if s.place.person and s.address}
        if place.person and chat_id not in private and self.platform not in _BY_OWN_ID:
            raise errors.UnavailableError(
                f"the approver has no private chat with the bot on {self.platform} yet; "
                "they can open one by sending it any message"
            )
        return private.get(chat_id, place.chat)

    def _failure(self, result: Any) -> errors.HegiError:
        """An adapter's error may quote the message, so only our own words of it are repeated."""
        if seconds := getattr(result, "retry_after", None):
            return errors.RetryLaterError(f"{self.platform} asked the bot to wait", seconds)
        if refused := _REFUSED.search(result.error or ""):
            return errors.PermanentError(
                f"{self.platform} refused the message ({refused[0].lower()}); check the chat's id, "
                "and that the bot may post there"
            )
        return errors.UncertainSendError(f"{self.platform} gave no clear answer")


def unfenced(text: str) -> str:
    return text.removeprefix(f"{_FENCE}\n").replace(f"\n{_FENCE}", "")


def inert(text: str) -> str:
    """An adapter reads Markdown, and a fence is the one escape that all of them honour."""
    end = footer.start() if (footer := _FOOTER.search(text)) else len(text)
    body = _ACTIVE.sub(lambda found: _INERT[found[0]], text[:end])
    return f"{_FENCE}\n{body}\n{_FENCE}{text[end:]}"
