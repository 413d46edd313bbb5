"""`status`, `run-once` and the diagnostics. Each loads only the parts that it needs."""

import json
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


def status(inv: Invocation) -> int:
    status = gather(inv)
    inv.emit(status)
    if inv.json:
        return 0
    worker = status["worker"]
    state = f"running (pid {worker['pid']})" if worker["running"] else "not running"
    inv.say(f"{'Worker':<15}{state}\n{'Messages':<15}{status['messages']:,}")
    for name in _COUNTED:
        counts = ", ".join(f"{count:,} {state}" for state, count in status[name].items())
        inv.say(f"{name.capitalize():<15}{counts or 'none'}")
    hint = " (see `hegi dead-letters`)" if status["dead_letters"] else ""
    inv.say(f"{'Dead letters':<15}{status['dead_letters']}{hint}")
    for span, used in status["model"].items():
        if status["model"]["week"]["calls"]:
            tokens = f"{used['input_tokens']:,} tokens in, {used['output_tokens']:,} out"
            calls = f"{used['calls']:,} call{'s' * (used['calls'] != 1)}"
            inv.say(f"{f'Model, 1 {span}':<15}{calls}, {tokens}")
    for problem in status["problems"]:
        inv.say(f"Problem: {problem}")
    for job in status["delayed"]:
        inv.say(f"Delayed: job {job['id']} ({job['job']}), at {job['step']}: {job['error']}")
    for episode in status["skipped"]:
        inv.say(f"Skipped: the talk that ended {episode.get('ended', '')}: {episode['reason']}")
    return 0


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
    inv.say(f"{'schema':<12}{found.schema}" + (f" ({found.revision})" if found.revision else ""))
    for name, counts in found.queues.items():
        inv.say(
            f"{name:<12}" + (", ".join(f"{n:,} {state}" for state, n in counts.items()) or "none")
        )
    for problem in found.problems:
        inv.say(f"{'problem':<12}{problem}")
    if not found.changed:
        inv.say(
            f"Nothing was written: all {found.files_compared:,} files and folders are unchanged."
        )
    elif not found.problems:
        inv.say(f"Only a copy was opened. The running worker changed {len(found.changed):,} files.")
    inv.emit({"ok": not found.problems, **asdict(found)})
    return int(bool(found.problems))


def export(inv: Invocation) -> int:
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
    return 0
