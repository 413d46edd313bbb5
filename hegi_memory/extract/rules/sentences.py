"""Cuts a message into the sentences that its speaker said in their own voice."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from hegi_memory.util.split import split as cut

_CODE = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_BULLET = re.compile(r"\s*(?:[-*•·–]|\(?\d{1,2}[.)]|[①-⑩])\s+(?:\[ \] )?")
_BREAK = re.compile(r"(?<=[.!?。？！])\s+|(?:(?<=[니시]다)|(?<=세요))\s+(?!라고|하고 )(?=\w)")
_ABBREVIATION = re.compile(
    r"(?:\b(?:e\.g|i\.e|vs|cf|al|dr|prof|mrs?|ms|fig|eq|sec|approx|jan|feb|aug|sept?|oct|nov|dec)"
    r"|\d{4}\. \d\d?|(?<!\S)\d{4}(?=\. \d))\.$",
    re.IGNORECASE,
)
_LONGEST = 1000


class Sentence(NamedTuple):
    text: str
    """Exactly as it stands in the message."""
    line: int
    is_item: bool
    """It opens an item of a list."""


def split(text: str) -> list[Sentence]:
    """Code and quoted lines are somebody else's words, and a table's rows are no sentences."""
    found = []
    for number, line in enumerate(_CODE.sub("\n", text).split("\n")):
        if line.lstrip().startswith((">", "|")):
            continue
        bullet = _BULLET.match(line)
        pieces = (
            p
            for whole in _of_line(line[bullet.end() if bullet else 0 :])
            for p in cut(whole, _LONGEST)
        )
        found += [Sentence(p.strip(), number, bool(bullet) and not n) for n, p in enumerate(pieces)]
    return found


def _of_line(line: str) -> Iterator[str]:
    start = 0
    for gap in _BREAK.finditer(line):
        before = line[max(start, gap.start() - _LONGEST) : gap.start()]
        is_in_quotes = before.count('"') % 2 or before.count("“") > before.count("”")
        is_closed_later = re.search('["”]', line[gap.end() : gap.end() + 200])
        if not (_ABBREVIATION.search(before[-12:]) or (is_in_quotes and is_closed_later)):
            yield line[start : gap.start()]
            start = gap.end()
    yield line[start:]
