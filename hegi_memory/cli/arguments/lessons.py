"""Commands that learn from sessions, and the context sidecar."""

from hegi_memory.cli.arguments.declare import Commands


def declare(commands: Commands) -> None:
    pass
