"""What the plugin adds to starting Hermes: whole processes, with it enabled and without.

`hermes --help` loads no plugin at all, so the row is the sum of that and of a start that does
load them, and so calls `register()`.
"""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

_HELP = [str(Path(sys.executable).with_name("hermes")), "--help"]
_DISCOVER = """
import sys, hermes_cli.main
from hermes_cli.plugins import discover_plugins, get_plugin_manager
discover_plugins()
assert ("hegi" in get_plugin_manager()._cli_commands) == (sys.argv[1] == "ours")
"""
_ENABLED = {"ours": "[hegi-memory]", "baseline": "[]"}


def measure(scale: float = 1.0) -> dict:
    rounds = max(3, round(21 * scale))
    times = {(side, work): [] for side in _ENABLED for work in ("help", "register")}
    with tempfile.TemporaryDirectory() as folder:
        homes = {side: _home(Path(folder, side), names) for side, names in _ENABLED.items()}
        # The first round warms the caches. The order alternates, so that drift hits both alike.
        for turn in range(rounds + 1):
            for side, work in sorted(times, reverse=turn % 2):
                command = _HELP if work == "help" else [sys.executable, "-c", _DISCOVER, side]
                times[side, work].append(_milliseconds(command, homes[side]))
    median, cpu = (
        {key: statistics.median(pair[clock] for pair in taken[1:]) for key, taken in times.items()}
        for clock in (0, 1)
    )
    ours, baseline = (median[side, "help"] + median[side, "register"] for side in _ENABLED)
    return {
        "ours": ours,
        "baseline": baseline,
        "ratio": ours / baseline,
        "unit": "ms",
        "cpu_ratio": (cpu["ours", "help"] + cpu["ours", "register"])
        / (cpu["baseline", "help"] + cpu["baseline", "register"]),
        **{f"{work}_{side}": value for (side, work), value in median.items()},
        "help_ratio": median["ours", "help"] / median["baseline", "help"],
        "register_ratio": median["ours", "register"] / median["baseline", "register"],
    }


def _home(path: Path, enabled: str) -> Path:
    (path / "hegi").mkdir(parents=True)
    (path / "hegi" / "config.yaml").write_text("enabled: true\n")
    (path / "config.yaml").write_text(f"plugins: {{enabled: {enabled}}}\n")
    return path


def _milliseconds(command: list[str], home: Path) -> tuple[float, float]:
    """On the clock, and of processor time, which a busy machine disturbs less."""
    env = {"HERMES_HOME": str(home), "HOME": str(home), "PATH": os.defpath, "LANG": "C.UTF-8"}
    start, used = time.perf_counter(), _processor_seconds()
    subprocess.run(command, env=env, cwd=home, stdout=subprocess.DEVNULL, check=True)
    return (time.perf_counter() - start) * 1000, (_processor_seconds() - used) * 1000


def _processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
