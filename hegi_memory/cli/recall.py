"""`hegi recall` and `hegi reindex`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from hegi_memory.cli import session
from hegi_memory.cli.invocation import Invocation
from hegi_memory.cli.viewer import viewer_of
from hegi_memory.config import load_config
from hegi_memory.errors import InputError
from hegi_memory.home import Home
from hegi_memory.memory.recalled import Recalled
from hegi_memory.model.memory import Hit
from hegi_memory.recall.lookup import find
from hegi_memory.runtime import Runtime
from hegi_memory.search.opening import excerpt
from hegi_memory.util.text import one_line


def search(inv: Invocation) -> int:
    if inv.args.limit < 1:
        raise InputError("--limit must be 1 or more")
    query = " ".join(inv.args.query)
    with reading_curator(inv) as rt, inv.progress("Searching"):
        found = find(rt, query, viewer_of(inv, rt), inv.args.limit)
    inv.emit([item.as_json() for item in found])
    if not inv.json:
        _show(inv, found, query)
    return 0


def reindex(inv: Invocation) -> int:
    count = session.request(inv, "reindex", {})
    inv.emit({"memories": count})
    inv.say(f"The search index was rebuilt. Memories in it: {count:,}.")
    return 0


def _show(inv: Invocation, found: Sequence[Recalled], query: str) -> None:
    for item in found:
        origin = f"approved by {item.approved_by}" if item.approved_by else "external"
        details = (item.memory.id, item.date, origin, item.memory.path)
        text = excerpt(Hit(item.memory, item.score), query).memory.text
        inv.say(f"{one_line(text)}\n  {' · '.join(filter(None, details))}")
    if not found:
        inv.say("No approved memory matches.")


@contextmanager
def reading_curator(inv: Invocation) -> Iterator[Runtime]:
    """A joined profile has no memory of its own."""
    curator = load_config(inv.home).recall.home
    if curator and not Home.resolve(curator).data.is_dir():
        raise InputError(f"{inv.home.config}: `recall.home` is {curator}, which has no memory")
    with session.reading(replace(inv, home=Home.resolve(curator)) if curator else inv) as rt:
        yield rt
