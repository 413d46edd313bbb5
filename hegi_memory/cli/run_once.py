"""`hegi run-once`."""

from hegi_memory.cli.invocation import Invocation


def run(inv: Invocation) -> int:
    # The diagnostic must build no pipeline, so each mode imports only its own parts.
    if inv.args.diagnostic:
        from hegi_memory.cli import diagnostic

        return diagnostic.run(inv)
    from hegi_memory.cli import cycle

    return cycle.send(inv) if inv.args.send else cycle.rehearse(inv)
