"""The install tests run `hermes gateway restart`, perhaps beside a contributor's own gateway."""

import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from support.gateway import Hermes


@contextmanager
def idle_process():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True) as process:
        yield process


@pytest.mark.parametrize("call", ["kill", "killpg"])
def test_a_restart_can_signal_only_the_gateway_that_it_replaces(tmp_path, call):
    with Hermes(tmp_path / "home") as hermes, idle_process() as ours, idle_process() as other:
        code = f"import os; os.{call}({ours.pid}, 15); os.{call}({other.pid}, 15)"
        env = hermes.env | {"HEGI_TEST_MAY_SIGNAL": str(ours.pid)}

        done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)

    assert f"the test did not start process {other.pid}" in done.stderr
    assert (ours.returncode, other.returncode) == (-signal.SIGTERM, 0)


def test_only_a_profile_with_a_unique_name_is_restarted(tmp_path):
    with Hermes(tmp_path / "profiles" / "critic") as hermes, pytest.raises(AssertionError):
        hermes.restart()
