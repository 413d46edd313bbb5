"""The second bot. What it hears goes through the hook's checks, into the hook's inbox."""

import asyncio
import contextlib
import threading
from collections.abc import Callable
from dataclasses import asdict, replace

from telegram import CallbackQuery, Message, Update

from hegi_memory.config import Config
from hegi_memory.db.inbox import Inbox
from hegi_memory.errors import HegiError, RetryLaterError, TransientError, describe
from hegi_memory.hermes import policy as policies
from hegi_memory.hermes.policy import Policy
from hegi_memory.home import Home
from hegi_memory.jobs.worker import backoff
from hegi_memory.model import commands
from hegi_memory.model.approvals import Reply
from hegi_memory.model.phrases import Phrase
from hegi_memory.telegram import accounts, screen
from hegi_memory.telegram.client import Client
from hegi_memory.telegram.follow_ups import FollowUps

_HELD_SECONDS = 25
_LONGEST_PAUSE = 30
# A long poll is cut now and then on any network, and that is not worth a message.
_PASSING_FAILURES = 5
_WANTED = (Update.MESSAGE, Update.EDITED_MESSAGE, Update.CALLBACK_QUERY)


class Listener:
    """Telegram keeps an update until a later poll confirms it, which is after `receive` returned.

    So after a crash `receive` may get one again. What it returns answers a pressed button.
    """

    def __init__(self, home: Home, config: Config, receive: Callable[[str, Update], str]) -> None:
        self.trouble = ""
        """Why it cannot listen, while it cannot."""
        self._home, self._config, self._receive = home, config, receive
        self._client: Client | None = None
        self._offset: int | None = None
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._listen, name="hegi-second-bot", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        while self._thread.is_alive():
            if client := self._client:
                client.interrupt()
            self._thread.join(0.05)

    def _listen(self) -> None:
        failures = 0
        with contextlib.suppress(asyncio.CancelledError):
            while not self._stopped.is_set():
                try:
                    self._poll(wait=not failures)
                    failures, self.trouble = 0, ""
                except RetryLaterError as error:
                    self._stopped.wait(error.seconds)
                except Exception as error:
                    failures += 1
                    if failures >= _PASSING_FAILURES or not isinstance(error, TransientError):
                        self.trouble = describe(error)
                    self._stopped.wait(min(backoff(failures), _LONGEST_PAUSE))
        self._disconnect()

    def _poll(self, *, wait: bool) -> None:
        client, held = self._connect(), _HELD_SECONDS if wait else 0
        updates = client.call(
            lambda bot: bot.get_updates(self._offset, timeout=held, allowed_updates=_WANTED), held
        )
        # After a quiet week Telegram numbers updates afresh, perhaps below an old offset.
        self._offset = None
        for update in updates:
            answer = self._receive(client.account.bot_id, update)
            self._offset = update.update_id + 1
            if update.callback_query:
                _answer(client, update.callback_query.id, answer)

    def _connect(self) -> Client:
        account = accounts.second_bot(self._home, self._config)
        assert account, "a listener is made only for a second bot"
        if self._client is None or self._client.account != account:
            self._disconnect()
            self._client, self._offset = Client(account), None
        return self._client

    def _disconnect(self) -> None:
        client, self._client = self._client, None
        if client:
            client.close()


def _answer(client: Client, query_id: str, text: str) -> None:
    """It only stops the button's spinner, and is refused for a press that had to wait."""
    with contextlib.suppress(HegiError):
        client.call(lambda bot: bot.answer_callback_query(query_id, text))


_RECEIVED = Phrase("Received.", "받았습니다.")
_NOT_YOURS = Phrase("Only an approver can answer this.", "승인자만 답할 수 있습니다.")
_UNUSABLE = Phrase(
    "This button no longer works. Reply to the report instead.",
    "이 버튼은 더 이상 쓸 수 없습니다. 보고서에 답장해 주세요.",
)
# Telegram's times are whole seconds, and its clock is not this machine's.
_CLOCK_SLACK = 2


class Receiver:
    def __init__(
        self, home: Home, config: Config, clock: Callable[[], float], wake: Callable[[], None]
    ) -> None:
        self._home, self._config, self._clock, self._wake = home, config, clock, wake
        self._inbox = Inbox(home.inbox)
        self._follow_ups = FollowUps(self._inbox)

    def receive(self, bot_id: str, update: Update) -> str:
        """Durable once it returns. For a button, it returns what its presser is told."""
        policy = policies.current(self._home)
        if query := update.callback_query:
            language = self._config.language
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
        if question := screen.question_in(message):
            if letter := screen.asked(message, question):
                self._inbox.put(*letter)
                self._wake()
            return
        if not screen.may_be_command(message):
            talk = screen.talk_under_a_report(message)
            if talk and policy and policy.accepts(talk.user_id, talk.place):
                self._put(screen.key_of(talk := replace(talk, bot_id=bot_id)), talk)
            return
        if not screen.is_about_a_report(message, policy or Policy()):
            return
        if reply := screen.screen(message, policy):
            # It may have waited a day at Telegram, and cannot cover what was sent meanwhile.
            written = min(self._clock(), reply.sent_at + _CLOCK_SLACK)
            reply = replace(reply, bot_id=bot_id, arrived_at=written)
            self._put(screen.key_of(reply), self._follow_ups.hold(reply))

    def _press(self, bot_id: str, query: CallbackQuery, policy: Policy | None) -> Phrase:
        message, user = query.message, query.from_user
        if not isinstance(message, Message) or not _is_on(message, query.data):
            return _UNUSABLE
        place = screen.place_of(message)
        if user.is_bot or (policy and not policy.accepts(str(user.id), place)):
            return _NOT_YOURS
        reply = Reply(
            text=query.data or "",
            arrived_at=self._clock(),
            via="button",
            user_id=str(user.id),
            bot_id=bot_id,
            chat_id=place.id,
            thread_id=place.thread,
            message_id=str(message.message_id),
            replied_id=str(message.message_id),
            replied_text=message.text or "",
        )
        self._put(f"button:{bot_id}:{query.id}", reply)
        return _RECEIVED

    def _put(self, key: str, reply: Reply) -> None:
        self._inbox.put(key, "reply", asdict(reply))
        self._wake()


def _is_on(message: Message, data: str | None) -> bool:
    """A client can send any data for any message."""
    rows = message.reply_markup.inline_keyboard if message.reply_markup else ()
    offered = [button.callback_data for row in rows for button in row]
    return bool(data and data in offered and commands.report_in(message.text or ""))
