"""Commands about meetings and their action items."""

from hegi_memory.cli.arguments.declare import Commands


def declare(commands: Commands) -> None:
    pass
