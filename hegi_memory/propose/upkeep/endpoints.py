"""Asks after an address that a memory names, on the hosts that the operator has listed only."""

import http.client
import re
from collections.abc import Collection
from contextlib import closing
from typing import Literal
from urllib.parse import urlsplit

Answer = Literal["there", "gone", "refused", "silent", "unlisted"]

_SECONDS = 3
# The root of an API answers 404 while all below it works.
_BASE = re.compile(r"(?:/api)?(?:/v\d+)?/?")


def probe(url: str, hosts: Collection[str]) -> Answer:
    """One HEAD request: no proxy, no redirect, and neither the query nor a password is sent."""
    try:
        parts = urlsplit(url)
        host, port = parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)
    except ValueError:
        return "unlisted"
    listed = {name.strip().lower() for name in hosts}
    if not host or not listed & {host, f"{host}:{port}"}:
        return "unlisted"
    kind = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
    try:
        with closing(kind(host, port, timeout=_SECONDS)) as connection:
            connection.request("HEAD", parts.path or "/")
            status = connection.getresponse().status
    except ConnectionRefusedError:
        return "refused"
    except (OSError, ValueError, http.client.HTTPException):
        return "silent"
    if status == 410 or (status == 404 and not parts.query and not _BASE.fullmatch(parts.path)):
        return "gone"
    return "silent" if status >= 500 and status != 501 else "there"
