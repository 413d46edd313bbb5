"""A loopback stand-in for Telegram's Bot API. Messages, users and chats are its JSON, as dicts."""

import itertools
import json
import re
import time
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote

from support.loopback import LoopbackServer


def user(user_id, name, **fields):
    return {"id": user_id, "is_bot": False, "first_name": name, **fields}


def private(person):
    return {"id": person["id"], "type": "private", "first_name": person["first_name"]}


PROFESSOR = user(700000001, "Professor")
STUDENT = user(700000002, "Student")
ANONYMOUS_ADMIN = user(1087968824, "Group", is_bot=True, username="GroupAnonymousBot")
GROUP = {"id": -1001000000001, "type": "supergroup", "title": "Lab"}
FORUM = {**GROUP, "is_forum": True}

_TEXT_FIELDS = ("text", "callback_query_id")


@dataclass(frozen=True)
class Fault:
    status: int = 0
    """0 gives no answer: the connection hangs, or is dropped."""
    description: str = ""
    parameters: dict = field(default_factory=dict)
    arrives: bool = False
    """The call takes effect all the same."""
    hangs: bool = False
    body: bytes = b""


def bad_request(description):
    return Fault(400, f"Bad Request: {description}")


def retry_after(seconds):
    return Fault(429, f"Too Many Requests: retry after {seconds}", {"retry_after": seconds})


def migrated(new_id):
    description = "Bad Request: group chat was upgraded to a supergroup chat"
    return Fault(400, description, {"migrate_to_chat_id": new_id})


UNAUTHORIZED = Fault(401, "Unauthorized")
KICKED = Fault(403, "Forbidden: bot was kicked from the supergroup chat")
CONFLICT = Fault(409, "Conflict: terminated by other getUpdates request")
TOPIC_CLOSED = bad_request("TOPIC_CLOSED")
BAD_GATEWAY = Fault(502, "Bad Gateway")
DROPPED = Fault(arrives=True)
NEVER_ANSWERED = Fault(arrives=True, hangs=True)
UNREADABLE = Fault(200, arrives=True, body=b"<html>")


@dataclass
class Call:
    bot: "Bot"
    method: str
    params: dict


class Bot:
    """One bot's queue of updates. Tests speak to it as people would."""

    def __init__(self, api, bot_id, username):
        self.api, self.id, self.username = api, bot_id, username
        self.token = f"{bot_id}:" + "Ab_-" * 8 + str(bot_id)[-3:]
        self.user = user(bot_id, username, is_bot=True, username=username)
        self.privacy_mode = False
        self.updates = []
        """Those not yet confirmed."""
        self.polls = 0

    def push(self, **update):
        """Queue an update of any shape. `push(message=m)` delivers a message once more."""
        with self.api.changed:
            self.updates.append({"update_id": next(self.api.ids), **update})
            self.api.changed.notify_all()

    def say(self, text, sender=PROFESSOR, chat=GROUP, reply_to=None, topic=None, **fields):
        """Deliver a new message and return it. A reply takes its target's chat and topic."""
        if reply_to:
            chat, topic = reply_to["chat"], reply_to.get("message_thread_id")
        message = self.api.message(sender, chat, text, reply_to, topic) | fields
        self.push(message=message)
        return message

    def edit(self, message, text):
        edited = {**message, "text": text, "entities": _entities(text)}
        self.push(edited_message={**edited, "edit_date": int(self.api.clock())})

    def press(self, message, label=None, sender=PROFESSOR, data=None):
        """Press the first button whose label holds `label`, and return the callback query."""
        if data is None:
            buttons = itertools.chain(*message["reply_markup"]["inline_keyboard"])
            data = next(button["callback_data"] for button in buttons if label in button["text"])
        query = {"id": str(next(self.api.ids)), "from": sender, "chat_instance": "1"}
        query |= {"message": message, "data": data}
        self.push(callback_query=query)
        return query

    def wait_until_confirmed(self):
        self.api.wait(lambda: not self.updates)


class BotApi(LoopbackServer):
    def __init__(self, clock=time.time):
        self.clock = clock
        self.ids = itertools.count(1000)
        self.bots = {}
        self.calls = []
        """Every call but `getUpdates`, failed ones too."""
        self.sent = []
        """The messages that bots posted, in order."""
        self.chats = {GROUP["id"]: GROUP}
        self.members = 3
        self.deleted = set()
        """Ids of messages that can no longer be replied to."""
        self._messages = {}
        self._faults = []
        self.bot = self.add_bot(800000001, "lab_analyst_bot")
        super().__init__()
        self.url = f"http://127.0.0.1:{self.port}/bot"

    def add_bot(self, bot_id, username):
        bot = Bot(self, bot_id, username)
        return self.bots.setdefault(bot.token, bot)

    def fail(self, fault, method="sendMessage", times=1, when=lambda params: True):
        """Spoil the next `times` calls that match; every one for None. See also `stop`."""
        left = itertools.repeat(fault) if times is None else itertools.repeat(fault, times)
        self._faults.append((method, when, left))

    def mend(self):
        self._faults.clear()

    def texts(self):
        return [message["text"] for message in self.sent]

    def called(self, method):
        return [call.params for call in self.calls if call.method == method]

    def wait_for(self, text, after=None):
        """The first posted message that holds `text` and is newer than the message `after`."""
        floor = after["message_id"] if after else 0
        return self.wait(
            lambda: next(
                (m for m in self.sent if m["message_id"] > floor and text in m["text"]), None
            )
        )

    def describe(self):
        return "\n---\n".join(self.texts()) or "nothing was posted"

    def message(self, sender, chat, text, reply_to=None, topic=None):
        self.chats[chat["id"]] = chat
        message = {"message_id": next(self.ids), "date": int(self.clock()), "chat": chat}
        message |= {"from": sender, "text": text, "entities": _entities(text)}
        if topic:
            message |= {"message_thread_id": topic, "is_topic_message": True}
            # Telegram shows a message in a topic as a reply to the topic's first message.
            root = {"message_id": topic, "date": 1, "chat": chat, "from": self.bot.user}
            root["forum_topic_created"] = {"name": "Topic", "icon_color": 0}
            reply_to = reply_to or root
        if reply_to:
            message["reply_to_message"] = {
                key: value for key, value in reply_to.items() if key != "reply_to_message"
            }
        self._messages[message["message_id"]] = message
        return message

    def serve(self, exchange):
        path, _, query = exchange.path.partition("?")
        token, _, method = unquote(path).removeprefix("/bot").rpartition("/")
        params = _params(exchange, query)
        with self.changed:
            bot = self.bots.get(token)
            if method != "getUpdates":
                self.calls.append(Call(bot, method, params))
            result = fault = self._fault(method, params) if bot else UNAUTHORIZED
            if fault is None or fault.arrives:
                result = getattr(self, f"_{method}", lambda *_: True)(bot, params)
            fault = fault or (result if isinstance(result, Fault) else None)
            self.changed.notify_all()
            if fault and fault.hangs:
                self.changed.wait_for(lambda: self.stopped)
        if fault is None:
            exchange.answer({"ok": True, "result": result})
        elif fault.status:
            error = {"ok": False, "error_code": fault.status, "description": fault.description}
            error |= {"parameters": fault.parameters} if fault.parameters else {}
            exchange.answer(fault.body or error, fault.status)
        else:
            exchange.hang_up()

    def _fault(self, method, params):
        for name, when, left in self._faults:
            if name == method and when(params) and (fault := next(left, None)):
                return fault
        return None

    def _getMe(self, bot, params):
        reads_all = not bot.privacy_mode
        return {**bot.user, "can_join_groups": True, "can_read_all_group_messages": reads_all}

    def _getChat(self, bot, params):
        chat = self._chat(params["chat_id"])
        gifts = ("unlimited_gifts", "limited_gifts", "unique_gifts", "premium_subscription")
        full = {"accent_color_id": 0, "max_reaction_count": 1}
        full["accepted_gift_types"] = dict.fromkeys((*gifts, "gifts_from_channels"), False)
        return {**chat, **full} if chat else bad_request("chat not found")

    def _getChatMember(self, bot, params):
        return {"status": "member", "user": bot.user}

    def _getChatMemberCount(self, bot, params):
        return self.members

    def _getWebhookInfo(self, bot, params):
        waiting = len(bot.updates)
        return {"url": "", "has_custom_certificate": False, "pending_update_count": waiting}

    def _deleteWebhook(self, bot, params):
        if params.get("drop_pending_updates"):
            bot.updates.clear()
        return True

    def _getUpdates(self, bot, params):
        bot.polls += 1
        mine = bot.polls
        bot.updates[:] = [u for u in bot.updates if u["update_id"] >= params.get("offset", 0)]
        self.changed.notify_all()
        # Short, because Hermes holds back its own sends until its first poll has returned.
        patience = min(params.get("timeout", 0), 0.5)
        self.changed.wait_for(lambda: bot.updates or bot.polls != mine or self.stopped, patience)
        return bot.updates[: params.get("limit", 100)] if bot.polls == mine else CONFLICT

    def _sendMessage(self, bot, params):
        text, chat = _shown(params), self._chat(params["chat_id"])
        reply = params.get("reply_parameters", {})
        target = reply.get("message_id")
        target = None if target in self.deleted else self._messages.get(target)
        rows = params.get("reply_markup", {}).get("inline_keyboard", [])
        sizes = [len(b.get("callback_data", "").encode()) for b in itertools.chain(*rows)]
        refusals = {
            "chat not found": not chat,
            "message text is empty": not text,
            "message is too long": len(text.encode("utf-16-le")) > 2 * 4096,
            "message thread not found": params.get("message_thread_id") == 1,
            "BUTTON_DATA_INVALID": max(sizes, default=0) > 64,
            "message to be replied not found": reply
            and not (target or reply.get("allow_sending_without_reply")),
        }
        for description, applies in refusals.items():
            if applies:
                return bad_request(description)
        message = self.message(bot.user, chat, text, target, params.get("message_thread_id"))
        message |= {key: params[key] for key in ("entities", "reply_markup") if key in params}
        self.sent.append(message)
        return message

    def _editMessageText(self, bot, params):
        message = self._messages[params["message_id"]]
        message["text"] = _shown(params)
        return message

    def _chat(self, chat_id):
        if isinstance(chat_id, int) and chat_id > 0:
            return private(user(chat_id, "Someone"))
        return self.chats.get(chat_id)


def _params(exchange, query):
    if "json" in exchange.headers.get("Content-Type", ""):
        return json.loads(exchange.body)
    params = dict(parse_qsl(query or exchange.body.decode(errors="replace")))
    for key in params.keys() - _TEXT_FIELDS:
        if re.match(r'-?\d+$|true$|false$|[{\["]', params[key]):
            params[key] = json.loads(params[key])
    return params


def _shown(params):
    """Telegram trims a text. Of markup, only the escapes in Hermes's answers are understood."""
    text = params.get("text", "").strip()
    return re.sub(r"\\(.)", r"\1", text) if params.get("parse_mode") == "MarkdownV2" else text


def _entities(text):
    return [
        {
            "type": "mention" if found[0].startswith("@") else "bot_command",
            "offset": len(text[: found.start()].encode("utf-16-le")) // 2,
            "length": len(found[0]),
        }
        for found in re.finditer(r"(?<!\S)(/\w+(@\w+)?|@\w{5,})", text, re.ASCII)
    ]
