"""Text files as people's editors save them."""

import codecs
import stat
import unicodedata
from pathlib import Path

from hegi_memory.errors import InputError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def encoding_of(data: bytes, name: object) -> str:
    """The codec that reads `data`: UTF-8, UTF-16 or CP949. Anything else is refused."""
    marked = next((codec for mark, codec in _MARKS if data.startswith(mark)), None)
    head = data[:4096]
    if not marked and head.count(0) > len(head) // 8:
        marked = "utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be"
    try:
        data.decode(marked or "utf-8")
    except UnicodeDecodeError as error:
        if not marked and _is_korean(data):
            return "cp949"
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{name}, line {line}: this is not UTF-8, UTF-16 or CP949 text; save it as UTF-8"
        ) from None
    return marked or "utf-8"


def _is_korean(data: bytes) -> bool:
    """Western and Cyrillic bytes often decode as CP949 too, but to rare syllables and hanja."""
    try:
        letters = [c for c in data.decode("cp949") if not c.isascii() and c.isalpha()]
    except UnicodeDecodeError:
        return False
    common = sum("가" <= c <= "힣" and len(c.encode("euc-kr")) == 2 for c in letters)
    return common >= 0.9 * len(letters)


def decode(data: bytes, name: object) -> str:
    """NFC text with LF line ends."""
    text = data.decode(encoding_of(data, name)).lstrip("\ufeff")
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n").replace("\r", "\n"))


def read_bytes(path: Path, limit: int, *, piped: bool = False) -> bytes:
    """Read a file of at most `limit` bytes. Only with `piped` may it be a pipe or a device."""
    found = path.stat()
    # Reading a pipe waits for a writer that may never come.
    if not (piped or stat.S_ISREG(found.st_mode) or stat.S_ISDIR(found.st_mode)):
        raise InputError(f"{path}: this is a pipe or a device; put a plain file in its place")
    if found.st_size > limit:
        raise InputError(f"{path}: {found.st_size:,} bytes is over the limit of {limit:,}")
    return path.read_bytes()


def read_text(path: Path, limit: int, *, piped: bool = False) -> str:
    """The text of what `read_bytes` reads, or an `InputError` that names the file."""
    try:
        return decode(read_bytes(path, limit, piped=piped), path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None
