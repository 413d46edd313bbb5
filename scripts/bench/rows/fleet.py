"""The scan behind `hegi fleet`, beside a bare `os.walk` of the same tree.

The tree is the tests' generated fleet: 13 profiles, up to 2,300 skill files each, and 400,000
messages. The baseline only lists names. `with_sizes` is a walk that also adds up the files' sizes,
as the scan must.
"""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from hegi_memory.admin.fleet import scan

sys.path.append(str(Path(__file__).resolve().parents[3] / "tests"))
from support import fleets


def measure(scale: float = 1.0, clock=time.perf_counter) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        root, most = Path(folder).resolve(), round(2300 * scale)
        fleets.generate(root, most_skill_files=most, messages=round(400_000 * scale))
        sides = {"ours": _scan, "baseline": _walk, "with_sizes": _walk_with_sizes}
        times = {side: [] for side in sides}
        # The first round warms the caches. The order alternates, so that drift hits all alike.
        for turn in range(12):
            for side in sorted(sides, reverse=turn % 2):
                start = clock()
                sides[side](root)
                times[side].append((clock() - start) * 1000)
        fleet = _scan(root)
    median = {side: statistics.median(taken[1:]) for side, taken in times.items()}
    return {
        **median,
        "ratio": median["ours"] / median["baseline"],
        "unit": "ms",
        "ratio_with_sizes": median["ours"] / median["with_sizes"],
        "skill_files": sum(health.skill_files for health in fleet),
        "messages": sum(health.messages for health in fleet),
    }


def _scan(root: Path) -> list:
    return scan(root, (), time.time())


def _walk(root: Path) -> int:
    return sum(len(files) for _, _, files in os.walk(root))


def _walk_with_sizes(root: Path) -> int:
    paths = (os.path.join(folder, name) for folder, _, files in os.walk(root) for name in files)
    return sum(map(os.path.getsize, paths))
