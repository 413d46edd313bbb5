"""Normal forms, hashes, lengths and pieces of text."""

import hashlib
import re
import unicodedata
from datetime import UTC, datetime

# Controls and direction overrides make shown text differ from stored text.
_INVISIBLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069\ufeff\ud800-\udfff"
    "\U000e0000-\U000e007f]"
)
_LINE_BREAK = re.compile("\r\n?|[\u2028\u2029\x85]")


def clean(text: str) -> str:
    """NFC text with LF line ends and nothing that a reader would not see."""
    if not text.isprintable():  # most text is, and this is faster than the patterns
        text = _INVISIBLE.sub("", _LINE_BREAK.sub("\n", text))
    return unicodedata.normalize("NFC", text).strip()


def one_line(text: str, limit: int | None = None) -> str:
    line = " ".join(text.split())
    return line if limit is None or len(line) <= limit else line[: limit - 1].rstrip() + "…"


def comparable(text: str) -> str:
    """The form in which two wordings count as equal: case, spacing and the full stop aside."""
    return one_line(unicodedata.normalize("NFC", text)).casefold().rstrip(".。! ")


def digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def printable(text: str) -> str:
    """Text that cannot move a terminal's cursor or change its colours."""
    return _INVISIBLE.sub("\ufffd", text)


def split(text: str, limit: int) -> list[str]:
    """Cut at a blank line, a line end or a space where one is near; lose only white space."""
    pieces = []
    while utf16_length(text[: limit + 1]) > limit:
        fits = text[:limit].encode("utf-16-le")[: limit * 2].decode("utf-16-le", "ignore")
        breaks = (fits.rfind(gap) for gap in ("\n\n", "\n", " "))
        end = next((place for place in breaks if place > len(fits) // 2), len(fits))
        pieces.append(text[:end].rstrip())
        text = text[end:].lstrip("\n")
    return [piece for piece in (*pieces, text) if piece.strip()]


def in_bytes(count: float) -> str:
    for unit in ("B", "KB", "MB"):
        if abs(count) < 999.5:
            decimals = 1 if unit != "B" and abs(count) < 10 else 0
            return f"{count:.{decimals}f} {unit}"
        count /= 1000
    return f"{count:,.1f} GB"


def timestamp(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
