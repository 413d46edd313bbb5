"""Scripted answers to the calls that write minutes, and meetings to write them of."""

import re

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
