"""Finds a text however it was laid out: wrapped, indented, escaped or cut short."""

import re
from collections.abc import Iterable, Iterator

MARK = "[purged]"

_WORD = re.compile(r"[^\W_]+")
_CUT = re.compile(r"\W{0,3}…")
_FEWEST_WORDS_BEFORE_A_CUT = 2


def words_of(text: str) -> list[str]:
    return [word.casefold() for word in _WORD.findall(text.replace(MARK, ""))]


class Eraser:
    """It cannot tell a copy from a mention, so it is given only what provenance has led to.

    A page shows several records, so words that stand inside one of `kept` are left there.
    """

    def __init__(self, texts: Iterable[str], kept: Iterable[str] = ()) -> None:
        self._texts, self._kept = set(texts) - {"", MARK}, set(kept)
        self.anchors = [max(_WORD.findall(t)[:2], key=len, default=t) for t in self._texts]
        """For each text, a word that every copy has."""

    def holds(self, value: str) -> bool:
        return self.erase(value) != value

    def is_copy(self, value: str) -> bool:
        return self.holds(value) and not words_of(self.erase(value))

    def erase(self, value: str) -> str:
        folded = value.casefold()
        if not any(anchor.casefold() in folded for anchor in self.anchors):
            return value
        spans = sorted(_spans(value, self._texts), key=lambda span: (span[0], -span[1]))
        theirs = set(_spans(value, self._kept)) - set(spans) if spans else ()
        parts, done = [], 0
        for start, end in spans:
            if end > done and not any(a <= start and end <= b for a, b in theirs):
                parts += [value[done:start], MARK] if start >= done else []
                done = end
        return "".join([*parts, value[done:]])


def _spans(value: str, texts: Iterable[str]) -> Iterator[tuple[int, int]]:
    found = list(_WORD.finditer(value.replace(MARK, " " * len(MARK))))
    words = [match[0].casefold() for match in found]
    for text in texts:
        if not (wanted := words_of(text)):
            yield from (match.span() for match in re.finditer(re.escape(text), value))
        for start in (n for n, word in enumerate(words) if wanted and word[0] == wanted[0][0]):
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
