"""Failures that the tool rows show being overcome: workarounds, and fixed errors.

Exit codes only nominate one. An agent that says "fixed" proves nothing.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from hegi_memory.extract import shell
from hegi_memory.language import failures, sentences
from hegi_memory.language.failures import Failure
from hegi_memory.language.patterns import pieces
from hegi_memory.language.secrets import redact
from hegi_memory.model.lessons import Call, Event, Lesson, Sitting, Sittings
from hegi_memory.util.text import one_line

_CALLS_TO_A_FIX = 40
_CALLS_TO_A_WORKAROUND = 8
_COMMAND_CHARS = 120
_TIMED_OUT, _NOT_FOUND, _BLOCKED = 124, 127, -1
# It may have passed by itself.
_PASSING = pieces(r"""
    timed? ?out | temporar | try again | too many requests | rate.?limit | \b(?:429|50[0234])\b
    | unavailable | connection (?:reset|refused|closed) | could not resolve | unreachable | lock
""")
# Several programs or a variable hide what mattered, and some flags pass without mending.
_UNCLEAR = pieces(r"""
    [|;&<>$`\n] | (?:^|\s)\w+= | \s-[kf]\b
    | --(?:no-verify|deselect|ignore|exclude|skip|exit-zero|dry-run|collect|insecure|no-check|force)
""")


@dataclass(frozen=True)
class Repair:
    failed: Call
    passed: Call
    changes: tuple[Call, ...]
    """The edits and commands between the two."""
    failure: Failure | None

    @property
    def calls(self) -> tuple[Call, ...]:
        return (self.failed, *self.changes[-6:], self.passed)

    @property
    def is_rerun(self) -> bool:
        failed, passed = shell.command_of(self.failed), shell.command_of(self.passed)
        return failed == passed or _covers(passed, failed)

    @property
    def symptom(self) -> str:
        """One sentence at most: what follows an error may be addressed to the agent."""
        line = self.failure.line if self.failure else failures.complaint(self.failed.output)
        first = next(iter(sentences.sentences(redact(line))), "").partition("; ")[0].rstrip(".!")
        return one_line(first, 140) or f"exit code {self.failed.exit_code}"

    @property
    def steps(self) -> str:
        done = self.calls[1 : -1 if self.is_rerun else None]
        return "; ".join(dict.fromkeys(map(described, done)))


def nominate(events: Sequence[Event]) -> Iterator[Repair]:
    calls = [event for event in events if isinstance(event, Call)]
    taken = set()
    for place, call in enumerate(calls):
        if call.exit_code == _BLOCKED or not has_failed(call):
            continue
        if shell.doings(command := shell.command_of(call)):
            failure = failures.identify(call.output, command)
            repair = _repair(call, calls[place + 1 : place + 1 + _CALLS_TO_A_FIX], failure)
            if repair and (key := (repair.passed.row, failure and failure.id)) not in taken:
                taken.add(key)
                yield repair


def is_beyond_doubt(repair: Repair) -> bool:
    """One thing differs between two runs of a plain command, and it bears on the failure."""
    commands, symptom = [shell.command_of(call) for call in repair.calls], repair.symptom.lower()
    if any(len(c) > _COMMAND_CHARS or _UNCLEAR.search(c) or redact(c) != c for c in commands):
        return False
    if repair.failed.exit_code == _TIMED_OUT or _PASSING.search(symptom):
        return False
    failed, *between, passed = (command.split() for command in commands)
    if not repair.is_rerun:
        is_typo = sorted(failed[0]) == sorted(passed[0])
        is_renamed = repair.failed.exit_code == _NOT_FOUND and failed[1:] == passed[1:]
        return not between and ((is_renamed and not is_typo) or set(failed) < set(passed))
    if not any(between):
        return len({str(call.arguments.get("path")) for call in repair.changes}) == 1
    is_install = len(between) == 1 and not {"install", "add"}.isdisjoint(between[0])
    return is_install and between[0][-1].lower() in re.findall(r"[\w-]+", symptom)


def has_failed(call: Call) -> bool:
    """A pipe hides the exit code, and leaves the output to tell."""
    if call.exit_code or "|" not in str(call.arguments.get("command")):
        return call.exit_code != 0
    return failures.identify(call.output, shell.command_of(call)) is not None


def _repair(failed: Call, later: Sequence[Call], failure: Failure | None) -> Repair | None:
    command, changes = shell.command_of(failed), list[Call]()
    variant, is_gone = None, False
    for distance, call in enumerate(later if failure else later[:_CALLS_TO_A_WORKAROUND]):
        other = shell.command_of(call)
        is_rerun = other == command or _covers(other, command)
        if has_failed(call):
            # Once another error has taken its place, later changes are for that one.
            now = failures.identify(call.output, other) if is_rerun else None
            is_gone = is_gone or bool(failure and now and now.id != failure.id and changes)
        elif is_rerun:  # with nothing changed, it passed by itself
            return Repair(failed, call, tuple(changes), failure) if changes else None
        elif call.tool in ("patch", "write_file") or shell.doings(other):
            if not variant and distance < _CALLS_TO_A_WORKAROUND and _is_variant(command, other):
                variant = Repair(failed, call, tuple(changes), failure)
            changes += [] if is_gone else [call]
    return variant


def _covers(other: str, command: str) -> bool:
    """Whether `other` runs the same tests or more: `pytest` after `pytest -x tests/test_a.py`."""
    ours, theirs = shell.doings(command), shell.doings(other)
    if not theirs or not re.search("test", " ".join(ours[-1][:2])) or len(theirs) > 1:
        return False
    same_launch = command.partition(ours[-1][0])[0] == other.partition(ours[-1][0])[0]
    targets = [word for word in theirs[-1][1:] if not re.fullmatch("-[qvxs]+", word)]
    within = all(any(word.startswith(target) for word in ours[-1]) for target in targets)
    return same_launch and ours[-1][0] == theirs[-1][0] and within


def _is_variant(command: str, other: str) -> bool:
    """Whether `other` runs the same program, or gives another the same work."""
    ours, theirs = shell.doings(command)[-1], (shell.doings(other) or [("",)])[-1]
    asked, given = ({w for w in words[1:] if not w.startswith("-")} for words in (ours, theirs))
    return ours[0] == theirs[0] or (bool(asked) and asked <= given)


def as_lessons(
    episode: Sittings, part: Sitting, repair: Repair, worded: str = "", cause: str = ""
) -> Iterator[Lesson]:
    """A cron job gets a workaround even for an error that the bank has, so as not to meet it."""
    failure, passed, symptom, job = repair.failure, repair.passed, repair.symptom, part.cron_job
    quotes = [symptom, *map(described, repair.calls[1:-1]), f"{_shown(passed)} exited with 0"]
    evidence = tuple(map(episode.cite, repair.calls, quotes))
    found = Lesson("workaround", "", passed.id, symptom, passed.at, evidence, weight=1)
    failed, day = _shown(repair.failed), episode.local_time(passed.at).date()
    if failure:
        details = {
            "code": failure.code,
            "symptom": f"{failed} failed with: {symptom}",
            "cause": cause or f"Not stated; the error was: {symptom}",
            "fix": worded or f"{repair.steps}. Then it passed.",
        }
        yield replace(found, kind="fixed_error", key=failure.id, details=details)
    is_by_hand = repair.is_rerun and any(call.tool != "terminal" for call in repair.changes)
    if (job or not failure) and (worded or not is_by_hand):
        after = f"it worked after {_shown(repair.calls[-2])}"
        outcome = after if repair.is_rerun else f"{_shown(passed)} worked"
        text = f"On {day}, {failed} failed ({symptom}); {outcome}."
        text = f"{worded} ({day})" if worded else text
        shapes = [shell.shape(shell.command_of(call)) for call in (repair.failed, passed)]
        key = " → ".join([*shapes, re.sub(r"\d+", "", symptom)])
        text, key = (f"Cron job {job}: {text}", f"{job} {key}") if job else (text, key)
        details = {"cron_job": job} if job else {}
        yield replace(found, key=key, text=text, topic="environment", details=details)


def described(call: Call) -> str:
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


def _shown(call: Call) -> str:
    return _code(shell.command_of(call))


def _code(text: str) -> str:
    return f"`{one_line(redact(text), _COMMAND_CHARS)}`"
