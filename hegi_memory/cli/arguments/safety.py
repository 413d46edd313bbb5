"""Commands that check, mend and restore."""

from hegi_memory.cli.arguments.declare import Commands


def declare(commands: Commands) -> None:
    pass
