"""The channels that come with the package."""

from collections.abc import Callable, Mapping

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

    return TelegramChannel(setup.home, setup.config)


@hookimpl
def hegi_channels() -> Mapping[str, Callable[[Setup], Channel]]:
    return {"terminal": lambda setup: TerminalChannel(), "telegram": _telegram}
