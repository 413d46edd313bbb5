"""Scripted answers to the calls that write minutes, and meetings to write them of."""

import re
from datetime import datetime
from functools import partial
from textwrap import dedent
from zoneinfo import ZoneInfo

from hegi_memory.language import detect
from hegi_memory.model.claims import Talk
from hegi_memory.model.sources import Message
from support.hermes_db import GROUP, PROFESSOR, STUDENT

FRIDAY = datetime.fromisoformat("2026-03-06T10:00+09:00").timestamp()
_PEOPLE = {"P": PROFESSOR, "S": STUDENT, "J": ("Jisoo", "700000003")}
_SPEAKER = re.compile(r"^(P|S|J|analyst|critic): ", re.MULTILINE)
_ENTRY = re.compile(r"^\[(\d+)\] [^|]+\| \w+ \| ([^|]+) \| (.*(?:\n  .*)*)", re.MULTILINE)


def is_minutes_call(request):
    return "You write the minutes" in request.text


def is_merge_call(request):
    return "was read in pieces" in request.text


def claim(kind, text, quote, **fields):
    return {"kind": kind, "text": text, "quote": quote, **fields}


def answer(*claims, title="Lab meeting", meeting_type="research_meeting"):
    """Each claim cites the message that holds its quote, unless it gives `messages` itself.

    One whose quote is not in the request is left out, as for another piece of a long meeting.
    """

    def respond(request):
        entries = _ENTRY.findall(request.last)
        cited = []
        for given in claims:
            holder = next((entry for entry in entries if given["quote"] in entry[2]), None)
            if holder:
                cited.append({"messages": [int(holder[0])], "speaker": holder[1], **given})
            elif "messages" in given:
                cited.append(given)
        return {"title": title, "meeting_type": meeting_type, "claims": cited}

    return respond


def conversation(script, open_items=()):
    """From lines such as `P: text` (or ` // ` between them), said a minute apart on `FRIDAY`."""
    messages = [
        Message("analyst", str(n), GROUP, role, name, text, FRIDAY + 60 * n, user_id, id=n)
        for n, (role, name, user_id, text) in enumerate(lines(script), 1)
    ]
    spoken = detect.detect(message.text for message in messages)
    seoul = partial(datetime.fromtimestamp, tz=ZoneInfo("Asia/Seoul"))
    return Talk(messages, spoken, seoul, (PROFESSOR[1],), open_items)


def lines(script):
    """Role, name, user id and text. A line that names no speaker goes on with the message."""
    parts = _SPEAKER.split(dedent(script).strip().replace(" // ", "\n"))[1:]
    for who, text in zip(parts[::2], parts[1::2], strict=True):
        yield ("person" if who in _PEOPLE else "agent", *_PEOPLE.get(who, (who, "")), text.strip())
