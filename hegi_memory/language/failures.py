"""Names a compiler, runtime or test failure from a command's output. Standard library only."""

import re
from typing import NamedTuple

from hegi_memory.language.patterns import pieces

_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_TAIL_CHARS = 8000
_LINE_CHARS = 200
_JAVASCRIPT = re.compile(r"^\s+at .*(?:\.[cm]?[jt]sx?|node:\S+):\d+", re.MULTILINE)
_JAVA_PACKAGE = r"(?:[a-z]\w*\.){2,}"
# Where the output has several, the first kind wins. Names follow self-ershov-memory's files.
_KINDS = tuple(
    (language, re.compile(pattern, re.MULTILINE))
    for language, pattern in (
        ("typescript", r"\b(?P<code>TS\d{4,5}):"),
        ("rust", r"^(?P<code>error\[E\d{4}\])"),
        ("csharp", r"\berror (?P<code>CS\d{4}):"),
        ("sqlite", r"^(?:E +)?(?P<code>sqlite3\.\w+Error)\b"),
        ("java", rf"(?:^|\" |: ){_JAVA_PACKAGE}(?P<code>[A-Z]\w*Exception)\b(?=(?s:.*)\n\s+at )"),
        ("java", r"\.java:\d+: error: (?P<code>[a-z]+(?: [a-z]+){0,2})"),
        ("go", r"\.go:\d+:\d+: (?P<code>undefined|cannot use|declared and not used|syntax error)"),
        ("go", r"^(?P<code>panic): "),
        ("c", r"\.[ch](?:pp|c)?:\d+(?::\d+)?: (?:fatal )?(?P<code>error): "),
        ("c", r"(?P<code>undefined reference) to"),
        ("ruby", r"\.rb:\d+:in .*\((?P<code>[A-Z]\w*Error)\)"),
        (
            "python",
            r"(?:^(?:E +)?|^(?:FAILED|ERROR) \S+ - )(?:\w+\.)*"
            r"(?P<code>[A-Z]\w*(?:Error|Exception))(?:[: ]|$)",
        ),
    )
)
_TOOL = re.compile(r"\b(pytest|mypy|ruff|eslint|tsc|jest|vitest|go test|cargo test)\b")
_TOOL_FAILED = re.compile(
    r"^(?:E {2,}\S|FAILED |FAIL\b|--- FAIL|\S+:\d+(?::\d+)?: (?:error|[A-Z]+\d+ )|[A-Z]+\d{3,4} "
    r"| +\d+:\d+ +error|test .* FAILED)|\b[1-9]\d* failed\b",
    re.MULTILINE,
)
_COMPLAINT = pieces(
    """
    error | fatal | denied | not found | no such | cannot | can't | could not | unable | invalid
    | unknown | refused | forbidden | unauthori | fail | requir | missing | unrecogni | timed out
    | not (?:allowed|permitted|supported)
    """,
    re.IGNORECASE,
)


class Failure(NamedTuple):
    language: str
    code: str
    line: str

    @property
    def id(self) -> str:
        """Its entry in the error bank."""
        return f"{self.language}/{re.sub('[^a-z0-9]+', '-', self.code.lower()).strip('-')[:100]}"


def identify(output: str, command: str = "") -> Failure | None:
    text = _tail(output)
    for language, pattern in _KINDS:
        if found := list(pattern.finditer(text)):
            # A compiler's first error causes the rest; a traceback ends with the one that counts.
            match = found[-1] if language in ("python", "sqlite") else found[0]
            is_node = language == "python" and _JAVASCRIPT.search(text)
            return Failure("javascript" if is_node else language, match["code"], _line(match))
    if (tool := _TOOL.search(command)) and (failed := _TOOL_FAILED.search(text)):
        return Failure("tooling", tool[1], _line(failed))
    return None


def complaint(output: str) -> str:
    """The line that says what went wrong; empty if there is no output."""
    text = _tail(output).strip()
    found = _COMPLAINT.search(text)
    return _line(found) if found else text.rpartition("\n")[2].strip()[:_LINE_CHARS]


def _tail(output: str) -> str:
    lines = _COLOUR.sub("", output[-_TAIL_CHARS:]).splitlines()
    return "\n".join(line[: 2 * _LINE_CHARS] for line in lines)


def _line(match: re.Match[str]) -> str:
    start = match.string.rfind("\n", 0, match.start()) + 1
    line = match.string[start:].partition("\n")[0].strip()
    return re.sub("^E +", "", line)[:_LINE_CHARS]
