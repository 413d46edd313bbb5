"""Commands beside each other, on a home that cannot be written, and on an emptied state."""

import os
import subprocess
import sys
from contextlib import redirect_stdout
from io import StringIO

import pytest

from hegi_memory.cli.main import main
from support import crash, homes

TUESDAYS = "Releases go out on Tuesdays."
READERS = (
    *(["status"], ["meetings"], ["actions"], ["audit"], ["journey"], ["dead-letters"]),
    *(["recall", "releases"], ["actions", "--json"]),
)
_READ_ALL = f"""import sys
from hegi_memory.cli.main import main
sys.exit(str([a for a in {READERS} if main(["--runtime-home", sys.argv[1], *a])] or "") or 0)"""
_MOUNT = 'mount --bind "$0" "$0" && mount -o remount,bind,ro "$0" && exec "$@"'


def run_each(root, commands, together):
    for command in commands:
        together.wait()
        with redirect_stdout(StringIO()):
            if main(["--runtime-home", str(root), *command]):
                together.abort()
                sys.exit(1)


def test_sixteen_pairs_of_simultaneous_commands_all_succeed(world):
    world.remember(TUESDAYS)
    world.stop()
    together, writers = crash._PROCESSES.Barrier(2), (["backup"], ["status"]) * 4
    pair = [
        crash.start(run_each, world.home.root, commands, together)
        for commands in (READERS * 2, (*READERS, *writers))
    ]
    for process in pair:
        process.join()
    assert [process.exitcode for process in pair] == [0, 0]


@pytest.mark.parametrize("is_killed", [False, True])
def test_commands_that_only_read_work_on_a_read_only_home(world, is_killed):
    world.remember(TUESDAYS)
    world.run_once()
    left = {file: file.read_bytes() for file in world.home.data.glob("state.db*") if is_killed}
    world.stop()
    for file, content in left.items():
        file.write_bytes(content)
    root, before = world.home.root, homes.contents(world.home.root)
    read_only = ["unshare", "-m" if os.getuid() == 0 else "-rm", "sh", "-c", _MOUNT, root]
    if sys.platform != "linux" or subprocess.call([*read_only, "true"]):
        pytest.skip("no mount namespace is available here")
    command = [*read_only, sys.executable, "-c", _READ_ALL, root]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0 and "hegi:" not in done.stderr, done.stderr
    assert done.stdout.count(TUESDAYS) >= 2 and not homes.changed(root, before)


@pytest.mark.parametrize("has_commits", [False, True])
def test_doctor_fails_on_an_emptied_state(world, has_commits):
    (world.remember if has_commits else world.propose)(TUESDAYS)
    world.stop()
    world.home.state.write_bytes(b"")
    result = world.hegi("doctor", "--json")
    (schema,) = [check for check in result.json["checks"] if check["name"] == "schema"]
    assert result.status == 1 and schema["status"] == "fail" and "restore" in schema["fix"]
