"""Failures that the tool rows show being overcome: workarounds, and fixed errors.

Only exit codes and output count. An agent that says "fixed" proves nothing.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from hegi_memory.extract import shell
from hegi_memory.language import failures, sentences
from hegi_memory.language.failures import Failure
from hegi_memory.language.patterns import pieces
from hegi_memory.language.secrets import redact
from hegi_memory.model.lessons import Call, Event, Lesson, Utterance
from hegi_memory.model.sources import Evidence
from hegi_memory.util.text import one_line

_CALLS_TO_A_FIX = 40
_CALLS_TO_A_WORKAROUND = 8
_COMMAND_CHARS = 240
_TIMED_OUT, _BLOCKED = 124, -1
_PASSING = pieces(
    r"""
    timed? ?out | temporar | try again | too many requests | rate.?limit | \b(?:429|50[0234])\b
    | unavailable | connection (?:reset|refused|closed) | could not resolve | unreachable
    | is locked | could not get lock
    """,
    re.IGNORECASE,
)
_PATIENCE = re.compile(r"timeout|retr(?:y|ies)|max-time", re.IGNORECASE)
# These make a command pass without making it work.
_DODGE = re.compile(
    r"\|\||--no-verify|--deselect|--ignore|--skip|--exit-zero|--dry-run|--collect-only| -k "
    r"|--insecure|--no-check-certificate|--force\b"
)
_INSTALL = re.compile(r"\b(?:install|add|sync|ci|get)\b")
_EXPLAINS = re.compile(
    r"because|cause|due to|the (?:problem|issue|bug) (?:is|was)|원인|때문|причин|потому", re.I
)


@dataclass(frozen=True)
class _Repair:
    failed: Call
    passed: Call
    changes: tuple[Call, ...]
    """The edits and commands between the two."""

    @property
    def is_rerun(self) -> bool:
        return shell.command_of(self.failed) == shell.command_of(self.passed)


def find(
    events: Sequence[Event], source: str, local_time: Callable[[float], datetime], is_cron: bool
) -> Iterator[Lesson]:
    """A cron job gets a workaround even for an error that the bank has, so as not to meet it."""
    calls = [event for event in events if isinstance(event, Call)]
    taken = set()
    for place, call in enumerate(calls):
        command = shell.command_of(call)
        if call.exit_code == _BLOCKED or not (has_failed(call) and shell.doings(command)):
            continue
        failure = failures.identify(call.output, command)
        repair = _repair(call, calls[place + 1 : place + 1 + _CALLS_TO_A_FIX], failure)
        if repair is None or (key := (repair.passed.row, failure and failure.id)) in taken:
            continue
        taken.add(key)
        if failure:
            yield _fixed_error(repair, failure, events, source)
        is_by_hand = any(change.tool != "terminal" for change in repair.changes)
        if (is_cron or not failure) and not (is_by_hand and repair.is_rerun):
            yield _workaround(repair, failure, source, local_time(repair.passed.at))


def has_failed(call: Call) -> bool:
    """A pipe hides the exit code, and leaves the output to tell."""
    if call.exit_code or "|" not in str(call.arguments.get("command")):
        return call.exit_code != 0
    return failures.identify(call.output, shell.command_of(call)) is not None


def _repair(failed: Call, later: Sequence[Call], failure: Failure | None) -> _Repair | None:
    command, changes = shell.command_of(failed), list[Call]()
    is_passing = failed.exit_code == _TIMED_OUT or bool(_PASSING.search(_symptom(failed, failure)))
    is_gone, tries = False, 1
    for distance, call in enumerate(later if failure else later[:_CALLS_TO_A_WORKAROUND]):
        other = shell.command_of(call)
        is_rerun = other == command or _covers(other, command)
        is_variant = distance < _CALLS_TO_A_WORKAROUND and _is_variant(command, other, failure)
        if not (is_rerun or is_variant):
            if not is_gone and _changes_something(call):
                changes.append(call)
        elif has_failed(call):
            tries += 1
            # Once another error has taken its place, later changes are for that one.
            now = failures.identify(call.output, other)
            is_gone = bool(failure and now and now.id != failure.id and changes)
        elif is_rerun:
            # With nothing changed, or after a wait for the network, it passed by itself.
            is_mended = changes and (not is_passing or tries > 1)
            return _Repair(failed, call, tuple(changes)) if is_mended else None
        else:
            is_shown = not is_passing or tries > 1 or _PATIENCE.search(other)
            recovered = any(
                shell.command_of(again) == command and not has_failed(again) for again in later
            )
            is_needed = is_shown and not recovered
            return _Repair(failed, call, tuple(changes)) if is_needed else None
    return None


def _covers(other: str, command: str) -> bool:
    """Whether `other` runs the same tests or more: `pytest` after `pytest -x tests/test_a.py`."""
    ours, theirs = shell.doings(command), shell.doings(other)
    if not theirs or not re.search("test", " ".join(ours[-1][:2])) or len(theirs) > 1:
        return False
    same_launch = command.partition(ours[-1][0])[0] == other.partition(ours[-1][0])[0]
    targets = [word for word in theirs[-1][1:] if not re.fullmatch("-[qvxs]+", word)]
    within = all(any(word.startswith(target) for word in ours[-1]) for target in targets)
    return same_launch and ours[-1][0] == theirs[-1][0] and within


def _is_variant(command: str, other: str, failure: Failure | None) -> bool:
    """Whether `other` goes about the same piece of work in another way."""
    if not shell.doings(other) or (_DODGE.search(other) and not _DODGE.search(command)):
        return False
    ours, theirs = shell.doings(command)[-1], shell.doings(other)[-1]
    if ours[0] != theirs[0] and sorted(ours[0]) == sorted(theirs[0]):  # a typing mistake
        return False
    asked, given = ({w for w in words[1:] if not w.startswith("-")} for words in (ours, theirs))
    if failure:  # other input that does not meet the error has not fixed it
        return asked <= given and (bool(asked) or ours[0] == theirs[0])
    if ours[0] != theirs[0]:
        return bool(asked) and asked <= given and not _INSTALL.fullmatch(theirs[1])
    return asked <= given or _are_alike(asked - given, given - asked)


def _are_alike(gone: set[str], added: set[str]) -> bool:
    """One argument was put right, as `/v1/prices` to `/v2/prices`, and the work is the same."""
    if len(gone) != 1 or len(added) != 1:
        return False
    ours, theirs = (set(re.findall(r"\w+", min(words))) for words in (gone, added))
    return len(ours & theirs) >= max(2, len(ours) / 2)


def _changes_something(call: Call) -> bool:
    is_edit = call.tool in ("patch", "write_file")
    return call.exit_code == 0 and (is_edit or bool(shell.doings(shell.command_of(call))))


def _workaround(repair: _Repair, failure: Failure | None, source: str, when: datetime) -> Lesson:
    failed, passed = _shown(repair.failed), _shown(repair.passed)
    first = ", ".join(_shown(call) for call in repair.changes[-2:] if call.tool == "terminal")
    outcome = f"it worked after {first}" if repair.is_rerun else f"{passed} worked"
    if first and not repair.is_rerun:
        outcome += f" after {first}"
    symptom = _symptom(repair.failed, failure)
    text = f"On {when.date()}, {failed} failed ({symptom}); {outcome}."
    shapes = [shell.shape(shell.command_of(call)) for call in (repair.failed, repair.passed)]
    key = " → ".join([*shapes, re.sub(r"\d+", "", symptom)])
    evidence = _evidence(repair, symptom, source)
    return Lesson(
        "workaround", key, repair.passed.id, text, repair.passed.at, evidence, "work", "environment"
    )


def _fixed_error(repair: _Repair, failure: Failure, events: Sequence[Event], source: str) -> Lesson:
    symptom = _symptom(repair.failed, failure)
    steps = [_described(call) for call in repair.changes[-4:]]
    if not repair.is_rerun and not _covers(*map(shell.command_of, (repair.passed, repair.failed))):
        steps.append(f"ran it as {_shown(repair.passed)}")
    details = {
        "code": failure.code,
        "symptom": f"{_shown(repair.failed)} failed with: {symptom}",
        "cause": _cause(repair, events) or f"Not stated; the error was: {symptom}",
        "fix": f"{'; '.join(dict.fromkeys(steps))}. Then it passed.",
    }
    passed, evidence = repair.passed, _evidence(repair, symptom, source)
    return Lesson(
        "fixed_error", failure.id, passed.id, symptom, passed.at, evidence, details=details
    )


def _cause(repair: _Repair, events: Sequence[Event]) -> str:
    """The agent's own explanation, from the failure up to its first words after the pass."""
    said = [e for e in events if isinstance(e, Utterance) and e.by == "agent"]
    during = [e for e in said if repair.failed.row < e.row < repair.passed.row]
    after = [e for e in said if e.row > repair.passed.row][:1]
    told = [s for e in during + after for s in sentences.sentences(sentences.own_words(e.text))]
    explained = next(filter(_EXPLAINS.search, told), told[0] if during and told else "")
    return one_line(redact(explained), 240)


def _symptom(call: Call, failure: Failure | None) -> str:
    """One sentence of the output at most: what follows an error may be addressed to the agent."""
    line = failure.line if failure else failures.complaint(call.output)
    first = next(iter(sentences.sentences(redact(line))), "").partition("; ")[0].rstrip(".!")
    return one_line(first, 140) or f"exit code {call.exit_code}"


def _described(call: Call) -> str:
    if call.tool == "terminal":
        return f"ran {_shown(call)}"
    old, new, path = (call.arguments.get(name) for name in ("old_string", "new_string", "path"))
    if call.tool == "write_file" or not (isinstance(old, str) and isinstance(new, str)):
        return f"edited {_code(str(path or 'files'))}"
    gone = [line for line in old.splitlines() if line not in new.splitlines()]
    added = [line for line in new.splitlines() if line not in old.splitlines()]
    before, after, file = _code(" ".join(gone)), _code(" ".join(added)), _code(str(path))
    if gone and added:
        return f"in {file}, changed {before} to {after}"
    return f"in {file}, " + (f"removed {before}" if gone else f"added {after}")


def _evidence(repair: _Repair, symptom: str, source: str) -> tuple[Evidence, ...]:
    quotes = [(repair.failed, symptom)]
    quotes += [(call, _described(call)) for call in repair.changes[-4:]]
    quotes.append((repair.passed, f"{_shown(repair.passed)} exited with 0"))
    return tuple(
        Evidence(source, str(call.row), quote, call.tool, call.at) for call, quote in quotes
    )


def _shown(call: Call) -> str:
    return _code(shell.command_of(call))


def _code(text: str) -> str:
    return f"`{one_line(redact(text), _COMMAND_CHARS)}`"
