"""`hegi run-once --diagnostic` and `hegi export-diagnostics`."""

import json
from dataclasses import asdict
from pathlib import Path

from hegi_memory.admin.diagnostic import diagnose
from hegi_memory.cli.invocation import Invocation
from hegi_memory.errors import InputError
from hegi_memory.util.files import private_dir, write_atomic


def run(inv: Invocation) -> int:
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
