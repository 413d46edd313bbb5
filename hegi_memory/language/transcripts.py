"""Who said what in the transcript of a spoken meeting: WebVTT, SRT, or `Name: text` lines."""

import html
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import NamedTuple

import filetype
import webvtt

from hegi_memory import limits
from hegi_memory.errors import InputError
from hegi_memory.util.text import clean
from hegi_memory.util.textfile import decode, read_bytes

_WANTED = "give a transcript: WebVTT, SRT, or lines of `Name: text`"
_PLAIN = ("", ".txt", ".text", ".md", ".log", ".vtt", ".srt")
_CLOCK = r"[\[(]?\d\d?(?::\d\d){1,2}(?:[.,]\d+)?(?: ?[AP]M)?[\])]?"
# People call themselves anything in a call: "Yuna | KAIST", a student number, a telephone's.
_NAME = r"(?!\d+[.)] )(?P<name>[\w+\[][^:：?!\"*]{0,60}?)"
_LABELS = (
    re.compile(
        rf"(?:>> |- )?(?:{_CLOCK}[ \t-]*)?+\**{_NAME}\**"
        rf"(?: {_CLOCK})?\** ?[:：](?!//|\\|(?<=\d:)\d)\**\s*"
    ),
    # On a line of its own, above the words.
    re.compile(rf"{_NAME} +{_CLOCK}$"),
    re.compile(rf"\({_NAME}\)$"),
)
_NO_WORDS = re.compile(r"(?:\d\d:\d\d:\d\d|-)?")
# These head a line of the notes, or of what someone says. Nobody is called that.
_HEADING = re.compile(
    r"(?:decision|decided|agreed|action(?: item)?|to-?do|task|note|question|agenda|attendee"
    r"|participant|present|date|time|title|topic|subject|meeting|location|summary|deadline|owner"
    r"|due|next step|conclusion|update|example|결정|합의|결론|할 ?일|안건|참석자?|일시|날짜"
    r"|장소|제목|주제|담당|기한|참고|요약)(?:s| ?사항)?",
    re.IGNORECASE,
)
_TIMING = re.compile(r"^[\d:.,x \t]*-->.*(?=\n.*\S)", re.MULTILINE)
_VOICE = re.compile(r"(?:^- )?<v(?:\.[\w.-]+)?\s+([^>]+)>")
_WEBEX = re.compile(r'\d+ "(.+)"')
# The library's own would take "p < 0.05 and n > 9" for a tag.
_TAG = re.compile(r"</?(?:[cibuv]|lang|ruby|rt|font)(?:[. ][^<>]*)?>|<[\d:.]+>|\{\\an\d\}")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_TURN_CHARS = 1000
_HEADER_LINES = 30


class Turn(NamedTuple):
    seconds: float
    """From the start of the recording."""
    speaker: str
    text: str


def read(path: Path) -> list[Turn]:
    """Any other file is refused, with what it seems to be."""
    try:
        text = decode(read_bytes(path, limits.TRANSCRIPT_BYTES), path)
        return _read(clean(_COLOUR.sub("", text)).replace("\xa0", " ").strip(), path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; {_WANTED}") from None
    except InputError:
        if not path.is_file() or (kind := filetype.guess(path)) is None:
            raise
    if kind.mime.startswith(("audio/", "video/")):
        raise InputError(f"{path}: this seems to be a recording; transcribe it, and {_WANTED}")
    raise InputError(f"{path}: this seems to be a .{kind.extension} file; {_WANTED}")


def day_in(path: Path) -> date | None:
    """The day that a file's name gives, year first, as Zoom and Meet write it."""
    for found in re.finditer(r"(?<!\d)(20\d\d)([-_. ]?)(\d\d)\2(\d\d)(?!\d)", path.name):
        with suppress(ValueError):
            return date(int(found[1]), int(found[3]), int(found[4]))
    return None


def _read(text: str, path: Path) -> list[Turn]:
    is_timed = text.startswith("WEBVTT") or bool(re.match(r"\d+\s*\n[\d:., ]+-->", text))
    if is_timed:
        lines = list(_cues(text, path))
    else:
        lines = [Turn(0, "", line.strip()) for line in text.split("\n")]
    lines = _attributed([line for line in lines if not _NO_WORDS.fullmatch(line.text)])
    if not is_timed:
        start = next((n for n, line in enumerate(lines) if line.speaker), len(lines))
        is_talk = start <= _HEADER_LINES and sum(bool(n.speaker) for n in lines) * 10 > len(lines)
        if text and (not is_talk or path.suffix.lower() not in _PLAIN or text[0] in "<{"):
            raise InputError(f"{path}: this seems to be {_kind(text, path)}; {_WANTED}")
        lines = lines[start:]
    if turns := _joined(lines, " " if is_timed else "\n"):
        return turns
    raise InputError(f"{path}: nothing is said in it; {_WANTED}")


def _kind(text: str, path: Path) -> str:
    if path.suffix.lower() not in _PLAIN:
        return f"a {path.suffix} file"
    return {"<": "HTML or XML", "{": "JSON"}.get(text[0], "text that names no speakers")


def _cues(text: str, path: Path) -> Iterator[Turn]:
    parser = webvtt.vtt if text.startswith("WEBVTT") else webvtt.srt
    try:
        parsed = parser.parse([line.rstrip() for line in text.split("\n")])
    except (webvtt.errors.MalformedFileError, webvtt.errors.MalformedCaptionError):
        parsed = []
    cues = [cue for cue in getattr(parsed, "captions", parsed) if cue.lines]
    # The library passes over a cue that it cannot read.
    if lost := max(len(_TIMING.findall(text)) - len(cues), 0):
        raise InputError(f"{path}: {lost} cue(s) have a broken number or time; export it again")
    # Captions that roll, as YouTube's do, show each line again above the next.
    is_rolling, last = "><c>" in text, ""
    for cue in cues:
        named = _WEBEX.match(getattr(cue, "identifier", None) or "")
        for line in cue.lines:
            parts = [named[1] if named else "", *_VOICE.split(line)]
            for voice, said in zip(parts[::2], parts[1::2], strict=True):
                words = html.unescape(_TAG.sub("", said)).strip()
                if words and not (is_rolling and words == last):
                    yield Turn(cue.start_in_seconds, html.unescape(voice), last := words)


def _attributed(lines: list[Turn]) -> list[Turn]:
    """A label names a speaker if it looks like a name, or keeps coming back."""
    if any(line.speaker for line in lines):
        return lines
    forms = ([form.match(line.text) for line in lines] for form in _LABELS)
    labels = max(forms, key=lambda found: sum(map(bool, found)))
    uses = Counter(label["name"] for label in labels if label)
    # A few among many, of which none comes back, are words that were said: "Remember: …".
    if len(uses) == uses.total() <= len(lines) / 10 and not any(labels[:1]):
        return lines
    names = {
        name
        for name, count in uses.items()
        if not _HEADING.fullmatch(name)
        and len(words := name.partition(" (")[0].split()) <= 5
        and (count > 1 or len(words) == 1 or not (words[0].islower() or words[-1].islower()))
    }
    return [
        Turn(line.seconds, label["name"], line.text[label.end() :])
        if label and label["name"] in names
        else line
        for line, label in zip(lines, labels, strict=True)
    ]


def _joined(lines: list[Turn], gap: str) -> list[Turn]:
    """Captions cut a sentence anywhere, so one speaker's run of them is one turn."""
    turns: list[Turn] = []
    for seconds, speaker, text in lines:
        last = turns[-1] if turns else Turn(0, "", "")
        # A comma stands between the owners of a task, so "Kim, Minjun" would be two.
        speaker = re.sub(r"^\[(.+)\]$", r"\1", speaker.replace(", ", " "))
        speaker = speaker or last.speaker or "someone"
        room = _TURN_CHARS * (1 if last.text.endswith((".", "?", "!")) else 2)
        if speaker == last.speaker and len(last.text) < room:
            turns[-1] = last._replace(text=f"{last.text}{gap}{text}".lstrip())
        else:
            turns.append(Turn(max(seconds, last.seconds), speaker, text))
    return [turn for turn in turns if turn.text]
