"""The first check of a message, as Telegram sent it or as `hermes.adapters` has shaped it."""

import time
from dataclasses import replace
from typing import Any, Literal

from hegi_memory.hermes.policy import Policy
from hegi_memory.model import commands, questions
from hegi_memory.model.approvals import Reply
from hegi_memory.model.audience import TELEGRAM, Place
from hegi_memory.model.questions import Question

_QUOTING = ("blockquote", "expandable_blockquote", "strikethrough", "pre", "code")


def may_be_command(message: Any) -> bool:
    """The cheap test that lets ordinary talk pass with no I/O."""
    text = getattr(message, "text", None)
    if not isinstance(text, str):
        return False
    if not (_replied_to(message) or commands.named_in(text)):
        return False
    if commands.is_plain_talk(text):
        return False
    return commands.parse(text) is not None or commands.is_near_miss(text)


def is_about_a_report(message: Any, policy: Policy) -> bool:
    """Whether it replies to a report or names one. Only then is a command ours."""
    replied = _replied_to(message)
    return bool(
        commands.named_in(message.text)
        or (replied and commands.report_in(replied.text or ""))
        or _unmarked_report(message, policy)
    )


def screen(message: Any, policy: Policy | None, *, merged: bool = False) -> Reply | None:
    """The inbox row for a command that an approver wrote in person, in a chat that counts.

    With no policy yet, who wrote it and where is left to the worker, which always checks.
    """
    user, place = message.from_user, place_of(message)
    if user is None or user.is_bot or message.sender_chat or message.forward_origin:
        return None
    if message.via_bot or not message.message_id:
        return None
    if policy and not policy.accepts(str(user.id), place):
        return None
    replied = _replied_to(message)
    return Reply(
        text=message.text,
        arrived_at=time.time(),
        via="telegram" if place.platform == TELEGRAM else "gateway",
        user_id=str(user.id),
        bot_id=_bot_id(message),
        chat_id=place.id,
        thread_id=place.thread,
        message_id=str(message.message_id),
        replied_id=str(replied.message_id) if replied else "",
        replied_text=(replied.text or "") if replied else "",
        sent_at=message.date.timestamp() if message.date else 0,
        flaw=_flaw(message),
        merged=merged,
        report=_unmarked_report(message, policy) if policy else "",
    )


def talk_under_a_report(message: Any) -> Reply | None:
    """What is no command goes to the agent, and its writer may believe that it was one.

    The worker tells an approver that it changed nothing, and needs none of its words for that.
    """
    replied = _replied_to(message)
    is_ours = replied and commands.report_in(replied.text or "") and getattr(message, "text", None)
    reply = screen(message, None) if is_ours and not message.edit_date else None
    return reply and replace(reply, text="", flaw="")


def question_in(message: Any) -> Question | None:
    """As cheap as `may_be_command`."""
    text, replied = getattr(message, "text", None), _replied_to(message)
    return (
        questions.parse(text, (replied and replied.text) or "") if isinstance(text, str) else None
    )


def asked(message: Any, question: Question, profile: str = "") -> tuple[str, str, Any] | None:
    """The inbox row for a question that someone wrote in person. The worker checks who."""
    reply = screen(message, None)
    if reply is None or reply.flaw == "edited" or (reply.flaw and question.verb == "reply"):
        return None
    bot = getattr(message.get_bot(), "username", "") if reply.bot_id else ""
    name = message.from_user.full_name or reply.user_id
    return questions.letter(question, reply, name, bot, profile)


def place_of(message: Any) -> Place:
    thread = str(message.message_thread_id) if message.is_topic_message else ""
    sender = str(getattr(message.from_user, "id", ""))
    return Place.stored(str(message.chat.id), getattr(message, "thread", thread), (sender,))


def key_of(reply: Reply) -> str:
    """In a basic group each bot numbers the messages itself."""
    edited = ":edited" if reply.flaw == "edited" else ""
    return f"{reply.place.platform}:{reply.bot_id}:{reply.chat_id}:{reply.message_id}{edited}"


def _replied_to(message: Any) -> Any:
    """In a forum, a message that answers nothing is shown as answering the topic's root."""
    replied = getattr(message, "reply_to_message", None)
    if replied is None or replied.forum_topic_created:
        return None
    if message.is_topic_message and replied.message_id == message.message_thread_id:
        return None
    return replied


def _unmarked_report(message: Any, policy: Policy) -> str:
    replied = _replied_to(message)
    if replied and str(message.chat.id) in policy.conversations.first.chats:
        return policy.unmarked.get(str(replied.message_id), "")
    return ""


def _flaw(message: Any) -> Literal["", "edited", "quoted"]:
    if message.edit_date:
        return "edited"
    command = message.text.partition(":")[0]
    for entity in message.entities or ():
        # A report id pasted as code is harmless, and so is formatting inside own wording.
        quoting = entity.type in _QUOTING and entity.offset < len(command)
        if quoting and not commands.REPORT_ID.fullmatch(message.parse_entity(entity)):
            return "quoted"
    return ""


def _bot_id(message: Any) -> str:
    try:
        return str(message.get_bot().id)
    except RuntimeError:
        return ""
