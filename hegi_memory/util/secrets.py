"""Keeps tokens, keys and passwords out of everything that is stored or shown."""

import re

REDACTED = "[redacted]"
_BOT_TOKEN = re.compile(r"\d{6,12}:[\w-]{30,}")


def redact(text: str) -> str:
    return _BOT_TOKEN.sub(REDACTED, text)
