"""`status`, `run-once` and the diagnostics. Each loads only the parts that it needs."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from hegi_memory.cli.invocation import Invocation
from hegi_memory.errors import InputError, describe
from hegi_memory.jobs import heartbeat
from hegi_memory.util.files import private_dir, write_atomic

_COUNTED = ("meetings", "proposals", "jobs", "notifications")


def gather(inv: Invocation) -> dict[str, Any]:
    try:
        from hegi_memory.admin.status import gather
    except ImportError as error:  # a folder install that lacks its libraries
        nothing = {"messages": 0, "dead_letters": 0, "delayed": [], "skipped": [], "model": {}}
        found = {"problems": [describe(error)], "worker": heartbeat.read(inv.home)}
        return {**nothing, **{name: {} for name in _COUNTED}, **found}
    return gather(inv.home)


def status(inv: Invocation) -> None:
    inv.emit(found := gather(inv), _in_words(found))


def _in_words(status: dict[str, Any]) -> Iterator[str]:
    worker = status["worker"]
    state = f"running (pid {worker['pid']})" if worker["running"] else "not running"
    yield f"{'Worker':<15}{state}\n{'Messages':<15}{status['messages']:,}"
    yield from (f"{name.capitalize():<15}{_counts(status[name])}" for name in _COUNTED)
    hint = " (see `hegi dead-letters`)" if status["dead_letters"] else ""
    yield f"{'Dead letters':<15}{status['dead_letters']}{hint}"
    for span, used in status["model"].items():
        if status["model"]["week"]["calls"]:
            tokens = f"{used['input_tokens']:,} tokens in, {used['output_tokens']:,} out"
            calls = f"{used['calls']:,} call{'s' * (used['calls'] != 1)}"
            yield f"{f'Model, 1 {span}':<15}{calls}, {tokens}"
    yield from (f"Problem: {problem}" for problem in status["problems"])
    yield from map("Delayed: job {id} ({job}), at {step}: {error}".format_map, status["delayed"])
    for episode in status["skipped"]:
        yield f"Skipped: the talk that ended {episode.get('ended', '')}: {episode['reason']}"


def _counts(by_state: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {state}" for state, count in by_state.items()) or "none"


def run_once(inv: Invocation) -> int:
    # The diagnostic must build no pipeline, so each mode imports only its own parts.
    if inv.args.diagnostic:
        return _diagnose(inv)
    from hegi_memory.cli import worker

    return worker.send(inv) if inv.args.send else worker.rehearse(inv)


def _diagnose(inv: Invocation) -> int:
    from hegi_memory.admin.diagnostic import diagnose

    with inv.progress("Inspecting a copy"):
        found = diagnose(inv.home)
    schema = found.schema + (f" ({found.revision})" if found.revision else "")
    inv.fields({"schema": schema, **{name: _counts(n) for name, n in found.queues.items()}}, 12)
    for problem in found.problems:
        inv.say(f"{'problem':<12}{problem}")
    if not found.changed:
        count = found.files_compared
        inv.say(f"Nothing was written: all {count:,} files and folders are unchanged.")
    elif not found.problems:
        inv.say(f"Only a copy was opened. The running worker changed {len(found.changed):,} files.")
    inv.emit({"ok": not found.problems, **asdict(found)})
    return int(bool(found.problems))


def export(inv: Invocation) -> None:
    from hegi_memory.admin.bug_report import report

    with inv.progress("Collecting"):
        collected = report(inv.home, inv.host)
    given = inv.args.output
    path = Path(given).expanduser() if given else private_dir(inv.home.data) / "diagnostics.json"
    if path.exists() and not (path.is_file() and path.suffix == ".json"):
        raise InputError(f"{path} exists and is not a .json file; name another")
    try:
        write_atomic(path, json.dumps(collected, indent=2) + "\n")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    inv.say(f"Wrote {path}. It holds no token, id, path or message text.")
    inv.emit({"output": path, **collected})
