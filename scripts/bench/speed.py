#!/usr/bin/env python3
"""Measures each row beside its baseline, in one run. `ratio` is ours divided by the baseline.

Each module in `rows/` says what it measures. Use a quiet machine: these are wall-clock times.
"""

import argparse
import importlib
import json
import sys
from contextlib import redirect_stdout
from pathlib import Path

from rich.console import Console

ROWS = ("hook", "queue", "commit", "collect", "lessons", "recall", "load", "fleet", "growth")

# The stand-ins for Telegram and Hermes's files are the tests' own.
sys.path.append(str(Path(__file__).resolve().parents[2] / "tests"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of: {', '.join(ROWS)}")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--scale", type=float, default=1, help="a share of the work, for a trial")
    args = parser.parse_args()
    if unknown := set(args.names) - set(ROWS):
        parser.error(f"no row is named {', '.join(sorted(unknown))}; there are {', '.join(ROWS)}")
    results = {}
    for name in args.names or ROWS:
        # No spinner: its thread would compete with what is measured.
        print(f"Measuring {name} ...", file=sys.stderr, flush=True)
        with redirect_stdout(sys.stderr):
            results[name] = importlib.import_module(f"rows.{name}").measure(args.scale)
    if args.json:
        print(json.dumps(results, indent=2))
        return
    for name, figures in results.items():
        Console().print(
            name, {k: round(v, 3) if type(v) is float else v for k, v in figures.items()}
        )


if __name__ == "__main__":
    main()
