"""What a shell command runs, as far as its text shows."""

import re
from functools import lru_cache

from hegi_memory.language.patterns import either, pieces, vocabulary
from hegi_memory.model.lessons import Call

_JOINT = re.compile(r"&&|;|\n")
_PLUMBING = re.compile(r"\s*\d?>&\d|\s*\|\s*(?:head|tail|tee|cat|less)\b[^|;&]*")
_LAUNCHERS = ("sudo", "env", "time", "nice", "npx", r"timeout \S+", "(?:uv|poetry|pipenv) run")
_LAUNCHER = either(" | ".join((r"\w+=\S*", *_LAUNCHERS, r"\S*python[\d.]* -m")))
_WRAPPER = re.compile(f"(?:{_LAUNCHER} )+")
_LOOKS = vocabulary("""
    ls cat head tail less grep rg find fd which type whereis pwd echo printf wc stat file tree du df
    ps top env whoami id date sleep true test [ cd diff sort awk man uname ping command wait
""")
_LOOKS |= {"printenv"}
_LOOKING = pieces(r"""
    git (?:status|log|diff|show|branch|blame)\b | sed -n | pip3? (?:list|show|freeze)\b
    | .* --(?:version|help)$
""")


def command_of(call: Call) -> str:
    """The command without the plumbing of its output; empty for any other tool."""
    command = call.arguments.get("command") if call.tool == "terminal" else None
    return _PLUMBING.sub("", command).strip() if isinstance(command, str) else ""


@lru_cache(maxsize=4096)
def doings(command: str) -> tuple[tuple[str, ...], ...]:
    """The words of each part that does more than look, from its program on."""
    found = []
    for part in _JOINT.split(command):
        part = " ".join(part.split())
        wrapper = _WRAPPER.match(part)
        words = part[wrapper.end() if wrapper else 0 :].split()
        if words and (">" in part or not (words[0] in _LOOKS or _LOOKING.match(" ".join(words)))):
            found.append((words[0].rpartition("/")[2], *words[1:]))
    return tuple(found)


def shape(command: str) -> str:
    """The same for two runs that differ only in options, messages, versions or dates."""
    return "; ".join(
        " ".join([words[0], *(w for w in words[1:3] if re.fullmatch(r"[a-z./][a-z_./:-]*", w))])
        for words in doings(command)
    )
