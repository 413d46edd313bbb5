"""Loaded by each Python that a test's Hermes starts: only loopback can be reached."""

import os
import sys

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


sys.addaudithook(_refuse_other_hosts)
