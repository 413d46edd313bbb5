"""`MEMORY.md` and `USER.md`: Hermes's delimiter, lock and way of counting."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from hegi_memory.errors import InputError
from hegi_memory.util.locks import FileLock
from hegi_memory.util.textfile import encoding_of, read_bytes

DELIMITER = "\n§\n"
FILE_NAMES = {"memory": "MEMORY.md", "user": "USER.md"}
"""By the name that both Hermes's memory tool and our stores give them."""

_MOST_BYTES = 4 * 1024 * 1024
_LINE_END = re.compile(r"\r\n?|\n")
_SPLIT = re.compile(r"((?:\r\n?|\n)§(?:\r\n?|\n))")
_STRAY_MARK = re.compile(r"^[ \t]*§[ \t]*$", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class MemoryFile:
    """One reading of a file. `entries` are what Hermes would load: stripped, with LF line ends."""

    path: Path
    entries: tuple[str, ...] = ()
    encoding: str = "utf-8"
    text: str = ""
    """As it was saved, line ends and all."""

    @property
    def problems(self) -> list[str]:
        """How Hermes would misread the file, each with its fix."""
        found = []
        if self.encoding != "utf-8":
            harm = f"is saved as {self.encoding.upper()}, which Hermes cannot read"
            if self.encoding == "utf-8-sig":
                harm = "starts with a byte order mark, so Hermes blanks its first entry"
            found.append(f"{self.path} {harm}; the next approved change saves it as plain UTF-8")
        text = _LINE_END.sub("\n", self.text)
        for mark in _STRAY_MARK.finditer(text):
            if mark.group() != "§":
                line = text.count("\n", 0, mark.start()) + 1
                found.append(
                    f"{self.path}, line {line}: Hermes reads the entries around this § as one; "
                    "remove the spaces beside it"
                )
        return found

    def render(self, entries: Iterable[str]) -> str:
        """The file with these entries. Those that it has keep their bytes, and their delimiter."""
        newline = "\r\n" if "\r\n" in self.text else "\n"
        saved, tail = _pieces(self.text)
        head, body = saved[0][1] if saved else "", ""
        if saved:
            saved[0] = (saved[0][0], "", saved[0][2])
        for entry in entries:
            held = next((piece for piece in saved if piece[0] == entry), None)
            _, gap, text = held or (entry, "", entry.replace("\n", newline))
            if held:
                saved.remove(held)
            body += (gap or f"{newline}§{newline}") + text if body else text
        return body and head + body + tail


def path_of(profile: Path, name: str) -> Path:
    return profile / "memories" / FILE_NAMES[name]


def read(path: Path) -> MemoryFile:
    """A missing file is empty. One that cannot be read raises: it must never be overwritten."""
    text, encoding = read_saved(path) or ("", "utf-8")
    return MemoryFile(path, tuple(piece[0] for piece in _pieces(text)[0]), encoding, text)


def read_saved(path: Path) -> tuple[str, str] | None:
    """A file's text, with its own line ends and normal form, and its encoding."""
    try:
        data = read_bytes(path, _MOST_BYTES)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None
    encoding = encoding_of(data, path)
    return data.decode(encoding).lstrip("\ufeff"), encoding


def size(entries: Sequence[str]) -> int:
    """The characters that Hermes holds against the budget. It counts a repeated entry once."""
    return len(DELIMITER.join(dict.fromkeys(entries)))


def is_one_entry(text: str) -> bool:
    return bool(text.strip()) and not _STRAY_MARK.search(text)


def lock(path: Path) -> FileLock:
    """Held by Hermes's memory tool from its read to its rename."""
    return FileLock(path.with_name(path.name + ".lock"))


def _pieces(text: str) -> tuple[list[tuple[str, str, str]], str]:
    """Each entry with what stands before it and its own bytes, and what ends the file."""
    found, gap = [], ""
    for place, part in enumerate(_SPLIT.split(text)):
        if place % 2 or not part.strip():
            gap += part
        else:
            found.append((_LINE_END.sub("\n", part.strip()), gap, part))
            gap = ""
    if found and not gap:
        entry, before, last = found[-1]
        if end := _LINE_END.search(last, len(last.rstrip())):
            found[-1], gap = (entry, before, last[: end.start()]), last[end.start() :]
    return found, gap
