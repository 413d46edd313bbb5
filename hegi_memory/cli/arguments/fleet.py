"""Commands that look after profiles and what they have learned."""

from hegi_memory.cli.arguments.declare import Commands


def declare(commands: Commands) -> None:
    pass
