"""Builds patterns from word lists, so that a rule reads as a list of what it accepts."""

import re

_BAR = re.compile(r"\s+\|\s+")


def vocabulary(words: str) -> frozenset[str]:
    return frozenset(words.split())


def either(phrases: str) -> str:
    """A pattern for any one of these phrases, which a bar between spaces separates."""
    return f"(?:{'|'.join(_BAR.split(phrases.strip()))})"


def pieces(listed: str, flags: int = 0) -> re.Pattern[str]:
    """Matches any one of these, even inside a word: stems, and Korean with its particles."""
    return re.compile(either(listed), flags)


def starts(listed: str) -> re.Pattern[str]:
    """Matches a word that starts with any of these."""
    return re.compile(rf"\b{either(listed)}")


def any_line(listing: str) -> str:
    """One of these phrases, which a line end or a bar with a space on each side keeps apart."""
    phrases = (phrase for line in listing.split("\n") for phrase in line.strip().split(" | "))
    return f"(?:{'|'.join(filter(None, phrases))})"


def pattern(listing: str) -> re.Pattern[str]:
    return re.compile(any_line(listing), re.IGNORECASE)
