"""From the hook to the receipt, with every check on, at 100, 5,000 and 50,000 memories.

The baseline is the three `memory-forest` calls that commit one memory to the same forest of 5,000,
where that command is on PATH. Otherwise it is a bare `stat` walk of the forest of 50,000.
"""

import os
import random
import shutil
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path
from unittest import mock

from hegi_memory.model.memory import Change, Draft, Provenance, StoreRef
from hegi_memory.stores.external.program import Program
from rows import stock
from support.world import World

_SIZES = (100, 5_000, 50_000)
_COMMITS = 9


def measure(scale: float = 1.0) -> dict:
    found = {}
    for size in _SIZES:
        claims = stock.claims(random.Random(5), max(10, round(size * scale)) + _COMMITS + 3)
        texts = list(map(stock.sentence, claims))
        with tempfile.TemporaryDirectory() as folder, closing(World(Path(folder, "home"))) as world:
            world.drain()
            stock.fill(world.home, texts[_COMMITS + 3 :])
            world.rt.store(world.rt.forest).index(None)
            pairs = [(_ours(world, text), _walk(world.home.forest)) for text in texts[:_COMMITS]]
            found[f"ours_{size}"] = statistics.median(ours for ours, _ in pairs)
            found[f"walk_{size}"] = statistics.median(walk for _, walk in pairs)
            if size < 10_000 and (command := shutil.which("memory-forest")):
                found[f"memory_forest_{size}"] = _theirs(world, command, texts[_COMMITS:][:3])
    against = "memory_forest_5000" if "memory_forest_5000" in found else "walk_50000"
    ours, baseline = found[f"ours_{against.rpartition('_')[2]}"], found[against]
    headline = {"ours": ours, "baseline": baseline, "ratio": ours / baseline, "unit": "ms"}
    return {**headline, "against": against, **found}


def _ours(world: World, text: str) -> float:
    world.propose(text)
    words = "keep both" if "keep both" in world.chat.last.text else "remember"
    start = time.perf_counter()
    (receipt,) = world.reply(words)
    taken = (time.perf_counter() - start) * 1000
    assert receipt.text.startswith("✓"), receipt.text
    return taken


def _walk(root: Path) -> float:
    start, todo = time.perf_counter(), [root]
    while todo:
        with os.scandir(todo.pop()) as entries:
            for entry in entries:
                if entry.is_dir():
                    todo.append(entry.path)
                else:
                    entry.stat()
    return (time.perf_counter() - start) * 1000


def _theirs(world: World, command: str, texts: list[str]) -> float:
    """Only the time inside the command. The first commit also builds its index."""
    approval = {"forest_root": world.home.forest, "forest_cli": command}
    world.configure(memory={"store": "forest-cli", "approval": approval})
    store, run, times = world.rt.store(world.rt.forest), Program.run, []

    def timed(*arguments, **options):
        start = time.perf_counter()
        finished = run(*arguments, **options)
        times[-1] += (time.perf_counter() - start) * 1000
        return finished

    for number, text in enumerate(texts):
        why = Provenance(f"p-{number}", "r-0", "decision", "terminal", 0, "terminal:0")
        change = Change(StoreRef("forest-cli"), "add", text, text, "2026-03-06", "lab")
        draft_id = store.draft(Draft(f"p-{number}", change, why))
        store.approve(draft_id, "")
        times.append(0.0)
        with mock.patch.object(Program, "run", timed):
            store.commit(draft_id)
    return min(times)
