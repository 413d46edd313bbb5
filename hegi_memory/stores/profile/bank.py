"""The text of an error bank file. Standard library only.

An update changes `Count` and `Last seen` and appends a case, so that what a person or
self-ershov-memory wrote there stays.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

_ADVICE_CHARS = 700
_CASE = re.compile(r"^## Case .*\n", re.MULTILINE)
_WHAT = re.compile(r"^## What\s*\n(.*?)(?=^## |\Z)", re.MULTILINE | re.DOTALL)
_FIELD = re.compile(r"^\*\*[\w ]+:\*\*.*\n", re.MULTILINE)


class Case(NamedTuple):
    seen: str
    """As YYYY-MM-DD HH:MM:SS."""
    symptom: str
    cause: str
    fix: str


def count(text: str) -> int:
    """A file without a count stands for one sighting."""
    value = _field(text, "Count")
    return int(value) if re.fullmatch("[0-9]{1,9}", value) else int(bool(text.strip()))


def last_seen(text: str) -> str:
    seen = _field(text, "Last seen") or _field(text, "Source").rpartition("@ ")[2]
    return seen if re.match(r"\d{4}-\d\d-\d\d", seen) else ""


def updated(text: str, entry_id: str, code: str, cases: Iterable[Case]) -> str:
    """`text`, empty for a new entry, with every sighting in `cases` counted once."""
    seen, known = sorted(cases), last_seen(text)
    newer = [case for case in seen if not known or case.seen[: len(known)] > known]
    total = max(count(text) + len(newer), len(seen))
    text = text.strip() + "\n" if text.strip() else _heading(entry_id, code)
    text = _with_field(text, "Count", str(total))
    text = _with_field(text, "Last seen", max(known, seen[-1].seen))
    for case in seen:
        if f"**Fix:** {case.fix}\n" not in text or case.symptom not in text:
            text += (
                f"\n## Case of {case.seen[:10]}\n\n**Symptom:** {case.symptom}\n\n"
                f"**Cause:** {case.cause}\n\n**Fix:** {case.fix}\n"
            )
    return text.strip()


def advice(text: str, line: str = "") -> str:
    """The case that is closest to this error line, or else the newest."""
    head, *cases = _CASE.split(text)
    cases = _WHAT.findall(head) + cases
    asked = set(re.findall(r"\w+", line.lower()))

    def closeness(case: str) -> int:
        return len(asked.intersection(re.findall(r"\w+", case.partition("**Cause")[0].lower())))

    best = max(reversed(cases), key=closeness, default=text)
    parts = [" ".join(part.replace("**", "").split()) for part in best.split("\n\n")]
    # The fix comes last, so it is the parts before it that give way.
    *before, last = [part for part in parts if part] or [""]
    return " ".join([*(part[:170] for part in before), last])[:_ADVICE_CHARS]


def _heading(entry_id: str, code: str) -> str:
    return (
        f"# {code}\n\n**Type:** bugfix\n**Topic key:** error_bank/{entry_id}\n"
        f"**Language:** {entry_id.partition('/')[0]}\n"
    )


def _field(text: str, name: str) -> str:
    found = re.search(rf"^\*\*{name}:\*\*(.*)$", text, re.MULTILINE)
    return found[1].strip() if found else ""


def _with_field(text: str, name: str, value: str) -> str:
    line = f"**{name}:** {value}\n"
    if found := re.search(rf"^\*\*{name}:\*\*.*\n", text, re.MULTILINE):
        return text[: found.start()] + line + text[found.end() :]
    fields = list(_FIELD.finditer(text.partition("\n## ")[0] + "\n"))
    end = fields[-1].end() if fields else text.index("\n") + 1
    return text[:end] + line + text[end:]
