"""Loaded by each Python that a test's Hermes starts: it can reach only what the test set up."""

import os
import sys
import time

_LOOPBACK = (None, "", "localhost", "127.0.0.1", "::1", b"localhost", b"127.0.0.1", b"::1")


def _refuse_other_hosts(event, args):
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = args[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(args[1], tuple):
        host = args[1][0]
    else:
        return
    if host not in _LOOPBACK:
        with open(os.environ["HEGI_TEST_REFUSED"], "a") as record:
            record.write(f"{host}\n")
        raise OSError(f"tests are offline: {host}")


def _refuse_other_processes(event, args):
    """Signal 0 only asks whether a process lives."""
    if event in ("os.kill", "os.killpg") and args[1] != 0:
        target = args[0]
        if target != int(_MAY_SIGNAL) and (target <= 0 or os.getsid(target) != os.getsid(0)):
            raise PermissionError(f"the test did not start process {target}")


sys.addaudithook(_refuse_other_hosts)
if _MAY_SIGNAL := os.environ.get("HEGI_TEST_MAY_SIGNAL"):
    sys.addaudithook(_refuse_other_processes)


def _shifted(real=time.time):
    """The file holds an offset in seconds, which a test changes to let days pass."""
    with open(_CLOCK) as offset:
        return real() + float(offset.read())


if _CLOCK := os.environ.get("HEGI_TEST_CLOCK"):
    time.time = _shifted
