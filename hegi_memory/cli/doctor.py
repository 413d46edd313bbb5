"""`hegi doctor`."""

from dataclasses import asdict

from hegi_memory.admin.doctor.examine import examine
from hegi_memory.cli.invocation import Invocation


def run(inv: Invocation) -> int:
    checks = examine(inv.home, inv.host)
    # Plain lines: a table would wrap the commands that are there to be copied.
    for check in checks:
        inv.say(f"{check.status:<5}{check.name:<14}" + check.detail.replace("\n", "\n" + " " * 19))
        if check.status != "ok":
            inv.say(f"{'fix:':>18} {check.fix}")
    statuses = [check.status for check in checks]
    inv.say(f"\nFailures: {statuses.count('fail')}. Warnings: {statuses.count('warn')}.")
    inv.emit({"ok": "fail" not in statuses, "checks": [asdict(check) for check in checks]})
    return int("fail" in statuses)
