"""Text files as people's editors save them."""

import math
import stat
import unicodedata
from pathlib import Path

from charset_normalizer import from_bytes

from hegi_memory.errors import InputError

_CODECS = ["utf_8", "utf_16", "utf_32", "cp949"]


def encoding_of(data: bytes, name: object) -> str:
    """The codec that reads `data`: UTF-8, UTF-16 or CP949. Anything else is refused."""
    matches = from_bytes(data, cp_isolation=_CODECS, threshold=math.inf, preemptive_behaviour=False)
    # Not `best()`, which takes a `§` in UTF-8 for a Korean syllable.
    found = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
    if found is None:
        line = data.decode("utf-8", "replace").partition("\ufffd")[0].count("\n") + 1
        raise InputError(
            f"{name}, line {line}: this is not UTF-8, UTF-16 or CP949 text; save it as UTF-8"
        )
    return found.encoding.replace("_", "-") + "-sig" * (found.bom and found.encoding == "utf_8")


def decode(data: bytes, name: object) -> str:
    """NFC text with LF line ends."""
    text = data.decode(encoding_of(data, name)).lstrip("\ufeff")
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n").replace("\r", "\n"))


def read_bytes(path: Path, limit: int, *, piped: bool = False) -> bytes:
    require_size(path, limit, piped=piped)
    return path.read_bytes()


def require_size(path: Path, limit: int, *, piped: bool = False) -> None:
    """A file of at most `limit` bytes. Only with `piped` may it be a pipe or a device."""
    found = path.stat()
    # Reading a pipe waits for a writer that may never come.
    if not (piped or stat.S_ISREG(found.st_mode) or stat.S_ISDIR(found.st_mode)):
        raise InputError(f"{path}: this is a pipe or a device; put a plain file in its place")
    if found.st_size > limit:
        raise InputError(f"{path}: {found.st_size:,} bytes is over the limit of {limit:,}")


def read_text(path: Path, limit: int, *, piped: bool = False) -> str:
    """The text of what `read_bytes` reads, or an `InputError` that names the file."""
    try:
        return decode(read_bytes(path, limit, piped=piped), path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None
