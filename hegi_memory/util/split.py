"""Cuts text into pieces that fit a limit in UTF-16 units."""

from hegi_memory.util.text import utf16_length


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
