"""Commands that set up, diagnose and migrate."""

from hegi_memory.cli.arguments.declare import Commands


def declare(commands: Commands) -> None:
    pass
