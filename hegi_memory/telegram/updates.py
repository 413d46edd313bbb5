"""What the second bot hears goes through the hook's checks, into the hook's inbox."""

from dataclasses import asdict, replace

from telegram import CallbackQuery, Message, Update

from hegi_memory.db.inbox import Inbox
from hegi_memory.hermes import policy as policies
from hegi_memory.hermes.policy import Policy
from hegi_memory.model import commands
from hegi_memory.model.approvals import Reply
from hegi_memory.model.phrases import Phrase
from hegi_memory.runtime import Runtime
from hegi_memory.telegram import screen
from hegi_memory.telegram.follow_ups import FollowUps

_RECEIVED = Phrase("Received.", "받았습니다.")
_NOT_YOURS = Phrase("Only an approver can answer this.", "승인자만 답할 수 있습니다.")
_UNUSABLE = Phrase(
    "This button no longer works. Reply to the report instead.",
    "이 버튼은 더 이상 쓸 수 없습니다. 보고서에 답장해 주세요.",
)
# Telegram's times are whole seconds, and its clock is not this machine's.
_CLOCK_SLACK = 2


class Receiver:
    def __init__(self, rt: Runtime) -> None:
        self._rt = rt
        self._inbox = Inbox(rt.home.inbox)
        self._follow_ups = FollowUps(self._inbox)

    def receive(self, bot_id: str, update: Update) -> str:
        """Durable once it returns. For a button, it returns what its presser is told."""
        policy = policies.current(self._rt.home)
        if query := update.callback_query:
            language = self._rt.config.language
            if language == "auto":
                language = "ko" if query.from_user.language_code == "ko" else "en"
            return self._press(bot_id, query, policy)(language)
        if message := update.message or update.edited_message:
            self._hear(bot_id, message, policy)
        return ""

    def close(self) -> None:
        self._inbox.close()

    def _hear(self, bot_id: str, message: Message, policy: Policy | None) -> None:
        self._follow_ups.notice(message)
        if not screen.may_be_command(message):
            return
        if not screen.is_about_a_report(message, policy or Policy()):
            return
        if reply := screen.screen(message, policy):
            # It may have waited a day at Telegram, and cannot cover what was sent meanwhile.
            written = min(self._rt.clock(), reply.sent_at + _CLOCK_SLACK)
            reply = replace(reply, bot_id=bot_id, arrived_at=written)
            self._put(screen.key_of(reply), self._follow_ups.hold(reply))

    def _press(self, bot_id: str, query: CallbackQuery, policy: Policy | None) -> Phrase:
        message, user = query.message, query.from_user
        if not isinstance(message, Message) or not _is_on(message, query.data):
            return _UNUSABLE
        if user.is_bot or (policy and not policy.accepts(str(user.id), str(message.chat.id))):
            return _NOT_YOURS
        reply = Reply(
            text=query.data or "",
            arrived_at=self._rt.clock(),
            via="button",
            user_id=str(user.id),
            bot_id=bot_id,
            chat_id=str(message.chat.id),
            thread_id=str(message.message_thread_id) if message.is_topic_message else "",
            message_id=str(message.message_id),
            replied_id=str(message.message_id),
            replied_text=message.text or "",
        )
        self._put(f"button:{bot_id}:{query.id}", reply)
        return _RECEIVED

    def _put(self, key: str, reply: Reply) -> None:
        self._inbox.put(key, "reply", asdict(reply))
        self._rt.wake()


def _is_on(message: Message, data: str | None) -> bool:
    """A client can send any data for any message."""
    rows = message.reply_markup.inline_keyboard if message.reply_markup else ()
    offered = [button.callback_data for row in rows for button in row]
    return bool(data and data in offered and commands.report_in(message.text or ""))
