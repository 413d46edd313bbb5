"""Regular expressions written as lists of phrases. Only named groups are ever read."""

import re


def any_of(listing: str) -> str:
    """One of these phrases, which a line end or a bar with a space on each side keeps apart."""
    phrases = (phrase for line in listing.split("\n") for phrase in line.strip().split(" | "))
    return f"(?:{'|'.join(filter(None, phrases))})"


def pattern(listing: str) -> re.Pattern[str]:
    return re.compile(any_of(listing), re.IGNORECASE)


def whole_words(listing: str) -> re.Pattern[str]:
    return pattern(rf"\b{any_of(listing)}\b")
