"""The channels that come with the package."""

from collections.abc import Callable, Mapping
from pathlib import Path

from hegi_memory.hookspecs import Setup, hookimpl
from hegi_memory.model.ports import Channel, Outgoing, Sent


class TerminalChannel:
    """Nothing travels: commands print the recorded deliveries."""

    limit = 10**9

    def send(self, message: Outgoing) -> Sent:
        return Sent()

    def close(self) -> None:
        pass


def _telegram(setup: Setup) -> Channel:
    from hegi_memory.telegram.channel import TelegramChannel  # slow to load

    config = setup.config
    if setup.profile:
        own = {"curator_env": Path(setup.profile, ".env"), "approval_bot_token_env": ""}
        config = config.model_copy(update={"telegram": config.telegram.model_copy(update=own)})
    return TelegramChannel(setup.home, config)


@hookimpl
def hegi_channels() -> Mapping[str, Callable[[Setup], Channel]]:
    return {"terminal": lambda setup: TerminalChannel(), "telegram": _telegram}
