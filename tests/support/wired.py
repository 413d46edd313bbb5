"""The in-process worker, wired to the Bot API's stand-in through python-telegram-bot."""

from contextlib import ExitStack
from types import SimpleNamespace
from unittest import mock

import telegram

from hegi_memory.hermes.host import Host
from hegi_memory.telegram.channel import TelegramChannel
from support.bot_api import PROFESSOR, BotApi
from support.world import World


class Wired(World):
    """Messages are the stand-in's, as dicts. `boot` starts what a gateway's worker would."""

    def __init__(self, root):
        super().__init__(root)
        self._own = ExitStack()
        self.api = self._own.enter_context(BotApi(self.clock))
        self.timeout = 60
        self.host = Host(in_gateway=True)
        self._own.enter_context(
            mock.patch(
                "hegi_memory.telegram.channel.TelegramChannel",
                lambda *args: TelegramChannel(*args, self.timeout, self.clock),
            )
        )
        self._own.enter_context(mock.patch.dict("os.environ", no_proxy="*"))
        self.write_env()
        self.configure(telegram={"api_base_url": self.api.url})

    def write_env(self, **more):
        variables = {"TELEGRAM_BOT_TOKEN": self.api.bot.token, **more}
        (self.home.root / ".env").write_text("".join(f"{k}={v}\n" for k, v in variables.items()))

    def boot(self):
        self.stop()
        for service in self.app.services:
            if service.background and (stop := service.background(self.rt)):
                self._running.callback(stop)

    def answer(self, text, to=None, sender=PROFESSOR):
        """Reply through the gateway's hook, and return the texts that came back."""
        to, before = to or self.api.sent[-1], len(self.api.sent)
        body = self.api.message(sender, to["chat"], text, to, to.get("message_thread_id"))
        self.hear_through(self.api.bot, body)
        self.drain()
        return self.api.texts()[before:]

    def hear_through(self, bot, body):
        message = telegram.Message.de_json(body, None)
        message.set_bot(SimpleNamespace(id=bot.id))
        return self.hear(message)

    def close(self):
        self.stop()
        self._own.close()
        super().close()
