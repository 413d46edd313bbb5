"""A loopback stand-in for Discord: enough of its REST API and gateway for Hermes's own adapter."""

import itertools
import json
import re
import threading
import time
from contextlib import suppress

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from support.loopback import LoopbackServer

GUILD, CHANNEL, OTHER_CHANNEL = "117000000000000001", "118000000000000001", "118000000000000002"
LIMIT = 2000


def _user(number, name, **more):
    return {"id": str(number), "username": name, "discriminator": "0", "avatar": None, **more}


BOT = _user(900000000000000001, "lab", bot=True)
LEAD, GUEST = _user(4455667788, "Dana"), _user(4455667799, "Eli")
OTHER_BOT = _user(900000000000000002, "helper", bot=True)
# Hermes has no setting for Discord's address, so a plugin points the library here.
_REDIRECT = """import discord, yarl
def register(ctx):
    discord.http.Route.BASE = "http://127.0.0.1:{}"
    discord.gateway.DiscordWebSocket.DEFAULT_GATEWAY = yarl.URL("ws://127.0.0.1:{}/")
"""


class DiscordApi(LoopbackServer):
    """Messages are dicts as Discord's own. `sent` holds the bot's."""

    def __init__(self):
        self.messages, self.sent, self._socket = {}, [], None
        self._numbers = itertools.count(1)
        place = {"type": 0, "guild_id": GUILD, "position": 0}
        self.channels = {c: {**place, "id": c, "name": "ops"} for c in (CHANNEL, OTHER_CHANNEL)}
        self._gateway = serve(self._talk, "127.0.0.1", 0)
        threading.Thread(target=self._gateway.serve_forever, daemon=True).start()
        super().__init__()

    def install(self, home):
        folder = home / "plugins" / "discord-stand-in"
        folder.mkdir(parents=True)
        (folder / "plugin.yaml").write_text("name: discord-stand-in\nkind: standalone\n")
        ports = self.port, self._gateway.socket.getsockname()[1]
        (folder / "__init__.py").write_text(_REDIRECT.format(*ports))

    def private(self, user):
        chat = str(int(user["id"]) + 10**17)
        self.channels[chat] = {"id": chat, "type": 1, "recipients": [user]}
        return chat

    def say(self, text, sender=LEAD, chat=CHANNEL, reply_to=None, **more):
        """It mentions the bot, as a reply to the bot does."""
        chat = reply_to["channel_id"] if reply_to else chat
        return self.push(self.message(sender, chat, text, reply_to, mentions=[BOT], **more))

    def push(self, message, event="MESSAGE_CREATE"):
        self._socket.send(json.dumps({"op": 0, "t": event, "s": 1, "d": message}))
        return message

    def message(self, sender, chat, text, reply_to=None, **more):
        number = (int(time.time() * 1000) - 1420070400000 << 22) + next(self._numbers)
        message = {"id": str(number), "channel_id": chat, "author": sender, "content": text}
        message |= {"type": 0, "timestamp": "2026-01-01T00:00:00+00:00", "edited_timestamp": None}
        message |= {"attachments": [], "embeds": [], "mentions": [], "mention_roles": []}
        message |= {"guild_id": GUILD} if "guild_id" in self.channels[chat] else {}
        if reply_to:
            reference = {"message_id": reply_to["id"], "channel_id": chat}
            message |= {"type": 19, "message_reference": reference, "referenced_message": reply_to}
        self.messages[message["id"]] = message = message | more
        return message

    def posted(self, text, after=None):
        floor = int(after["id"]) if after else 0
        return self.wait(
            lambda: next((m for m in self.sent if int(m["id"]) > floor and text in m["content"]), 0)
        )

    def describe(self):
        return "\n---\n".join(message["content"] for message in self.sent)

    def serve(self, exchange):
        with self.changed:
            body = json.loads(exchange.body) if exchange.body else None
            exchange.answer(*self._answer(exchange.path.partition("?")[0], body))
            self.changed.notify_all()

    def _answer(self, path, body):
        if path == "/users/@me":
            return BOT, 200
        if path.endswith("/applications/@me"):
            flags = dict.fromkeys(("icon", "bot_public", "bot_require_code_grant", "verify_key"))
            return {"id": BOT["id"], "name": "lab", "description": "", "owner": LEAD, **flags}, 200
        found = re.fullmatch(r"/channels/(\d+)(/\w+)?(?:/(\d+))?(/threads)?", path)
        if not found or found[1] not in self.channels:
            return {"code": 10003, "message": "Unknown Channel"}, 404
        chat, part, number, thread = found.groups()
        if thread:
            return self._thread(chat, number), 200
        if part != "/messages":
            return self.channels[chat], 200
        if number:
            return self.messages[number], 200
        if body is None:
            return [m for m in reversed(self.messages.values()) if m["channel_id"] == chat], 200
        if len(body["content"]) > LIMIT:
            return {"code": 50035, "message": "Invalid Form Body"}, 400
        answered = self.messages.get(str(body.get("message_reference", {}).get("message_id")))
        self.sent.append(self.message(BOT, chat, body["content"], answered))
        return self.sent[-1], 200

    def _thread(self, chat, number):
        times = {"auto_archive_duration": 60, "archive_timestamp": "2026-01-01T00:00:00+00:00"}
        thread = {**self.channels[chat], "id": number, "type": 11, "parent_id": chat}
        thread |= {"owner_id": BOT["id"], "message_count": 0, "member_count": 1}
        self.channels[number] = thread | {"thread_metadata": {"archived": False, **times}}
        return self.push(self.channels[number], "THREAD_CREATE")

    def _talk(self, socket):
        with suppress(ConnectionClosed):
            socket.send(json.dumps({"op": 10, "d": {"heartbeat_interval": 40000}}))
            for frame in socket:
                if json.loads(frame)["op"] == 1:
                    socket.send(json.dumps({"op": 11}))
                elif json.loads(frame)["op"] == 2:
                    self._socket = socket
                    channels = [one for one in self.channels.values() if one["type"] == 0]
                    guild = {"id": GUILD, "name": "Lab", "channels": channels, "member_count": 3}
                    session = {"session_id": "s", "resume_gateway_url": "ws://127.0.0.1"}
                    self.push({"user": BOT, "guilds": [guild], **session}, "READY")

    def __exit__(self, *exc):
        self._gateway.shutdown()
        self.stop()
