"""Finds a text however it was laid out: wrapped, indented, escaped, in JSON, or cut short."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

MARK = "[purged]"

_WORD = re.compile(r"[^\W_]+")
_CUT = re.compile(r"\W{0,3}…")
_TOKEN = re.compile(r"[\w:./@+-]*", re.ASCII)
# The fields that hold what was said. Elsewhere a bare word is an id, a state or a path.
_PROSE = frozenset({"text", "title", "quote", "before", "after", "description", "notes"})
_FEWEST_WORDS_BEFORE_A_CUT = 2


class Eraser:
    def __init__(self, texts: Iterable[str]) -> None:
        self.texts = sorted(set(filter(None, texts)), key=len, reverse=True)
        self._words = [[word.casefold() for word in _WORD.findall(text)] for text in self.texts]
        self.anchors = [max(_WORD.findall(t)[:2], key=len, default=t) for t in self.texts]
        """For each text, a word that every copy has. Most rows are ruled out by these alone."""

    def holds(self, value: str) -> bool:
        return self.erase(value) != value

    def erase(self, value: str, field: str = "text") -> str:
        """A value that is JSON stays JSON."""
        if value[:1] in ("{", "[", '"'):
            try:
                parsed = json.loads(value)
            except (ValueError, RecursionError):
                pass
            else:
                erased = self._within(parsed, field)
                indent = 2 if value[1:2] == "\n" else None
                is_same = erased == parsed
                return value if is_same else json.dumps(erased, ensure_ascii=False, indent=indent)
        if field not in _PROSE and _TOKEN.fullmatch(value):
            return value
        for text, words, anchor in zip(self.texts, self._words, self.anchors, strict=True):
            if not words:
                value = value.replace(text, MARK)
            elif anchor.casefold() in value.casefold():
                for start, end in reversed(list(_spans(value, words))):
                    value = value[:start] + MARK + value[end:]
        return value

    def _within(self, value: Any, field: str) -> Any:
        if isinstance(value, dict):
            return {key: self._within(item, key) for key, item in value.items()}
        if isinstance(value, list):
            return [self._within(item, field) for item in value]
        return self.erase(value, field) if isinstance(value, str) else value


def _spans(value: str, wanted: list[str]) -> Iterator[tuple[int, int]]:
    found = list(_WORD.finditer(value))
    words = [match[0].casefold() for match in found]
    start = 0
    while start < len(words):
        most = min(len(wanted), len(words) - start)
        same = next((n for n in range(most) if words[start + n] != wanted[n]), most)
        if same < most:
            here, word = words[start + same], wanted[same]
            is_cut = word.startswith(here) and value.startswith("…", found[start + same].end())
            has_particle = same == len(wanted) - 1 and word >= "가" and here.startswith(word)
            same += is_cut or has_particle
        end = found[start + same - 1].end() if same else 0
        trails_off = same >= _FEWEST_WORDS_BEFORE_A_CUT and _CUT.match(value, end)
        if same == len(wanted) or trails_off:
            yield found[start].start(), end
            start += same
        else:
            start += 1
