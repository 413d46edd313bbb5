"""How a proposal, and what the gate found for it, is put into words."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

from hegi_memory.errors import HegiError
from hegi_memory.hermes import profiles
from hegi_memory.hermes.memory_files import FILE_NAMES
from hegi_memory.home import Home
from hegi_memory.model.approvals import ANSWERS, Action
from hegi_memory.model.memory import Change, Memory, Operation, StoreRef
from hegi_memory.model.phrases import Language, Phrase
from hegi_memory.model.proposals import Finding, Proposal
from hegi_memory.runtime import Runtime
from hegi_memory.stores.forest import layout
from hegi_memory.util import addresses
from hegi_memory.util.text import one_line

_WORDS: dict[Action, Phrase] = {
    "remember": Phrase("remember", "기억해"),
    "forget": Phrase("forget", "지워"),
    "move": Phrase("move", "옮겨"),
    "apply": Phrase("apply", "적용해"),
    "draft": Phrase("draft", "초안 만들어"),
    "merge": Phrase("merge", "기존 기억에 합쳐"),
    "replace": Phrase("replace", "교체해"),
    "keep_both": Phrase("keep both", "둘 다 기억해"),
    "reject": Phrase("reject", "기억하지 마"),
    "undo": Phrase("undo", "되돌려"),
}
# "기억하지 마" under a removal would read as consent to it.
_LEAVE = Phrase("reject", "그대로 둬")
_NEEDS: dict[Action, Operation] = {"merge": "merge", "replace": "replace", "keep_both": "add"}
_OPERATIONS: dict[Operation, Phrase] = {
    "replace": Phrase("Replaces", "교체 대상"),
    "merge": Phrase("Adds evidence to", "근거를 더할 기억"),
    "remove": Phrase("Remove", "삭제"),
    "revert": Phrase("Undo", "되돌리기"),
    "adopt": Phrase("Accept as it is now", "현재 상태로 인정"),
}
_VERDICTS = {
    "duplicate": Phrase("Already kept:", "이미 기억하고 있습니다:"),
    "conflict": Phrase("Contradicts what is kept:", "기존 기억과 어긋납니다:"),
    "ambiguous": Phrase("Close to what is kept:", "기존 기억과 비슷합니다:"),
    "low_recall": Phrase(
        "The search cannot be trusted now, so this may not be new.",
        "지금은 검색을 믿을 수 없어 새 내용인지 알 수 없습니다.",
    ),
    "no_memory": Phrase("Nothing durable here.", "오래 기억할 내용이 없습니다."),
}
_HIDDEN = Phrase(
    "a memory that cannot be shown in this chat. To see it, send the bot this privately: {command}",
    "이 대화방에는 보여 드릴 수 없는 기억입니다. 보시려면 봇에게 개인 메시지로 보내세요: {command}",
)
_NEAREST = Phrase("Nearest memory: {memory}", "가장 가까운 기억: {memory}")
_ANSWER = Phrase("Reply: {answers}", "답장: {answers}")
_FIRST_ONLY = Phrase("(acts on the first)", "(첫 번째 기억에 적용)")
_BEFORE = Phrase("First, under the same reply:", "같은 답장으로 먼저 할 일:")
_MOVE = Phrase("Move to long-term memory: {memory}", "장기 기억으로 옮기기: {memory}")
_FOR = Phrase("For {profile}", "대상: {profile}")
_DOCUMENTS = {
    "skills": Phrase("Skill: {name}", "스킬: {name}"),
    "error-bank": Phrase("Known error: {name}", "알려진 오류: {name}"),
}
_BESIDE = Phrase("To keep the old one too, reply: {both}", "예전 것도 남기려면 답장하세요: {both}")
_BY_NAME = Phrase(
    "Reply to the report, or to this message with its name, as in: {command}",
    "보고서에 답장하거나, 이 메시지에 보고서 이름을 적어 답장하세요. 예: {command}",
)
MORE = Phrase("…and {count} more", "…외 {count}건")
WORDING = Phrase(": your wording", ": 고친 문장")
_LISTED = 10
_BOOKKEEPING = re.compile(
    r"@@.*|.(?:\*\*(?:Type|Topic key|Language|Count|Last seen):\*\* [\w/.: -]{1,60})?"
)


class Effect(NamedTuple):
    """What approving a proposal does, and the reply that says so."""

    verb: Action
    does: Phrase
    takes_away: bool = False
    """`remember` would say the opposite."""


KEEP = Effect("remember", Phrase("keep {it}", "{it}저장하려면"))
REPLACE = Effect(
    "remember", Phrase("keep {it} in place of the old text", "기존 내용 대신 {it}저장하려면")
)
_ADOPT = Effect("remember", Phrase("accept {it} as found", "현재 상태로 {it}인정하려면"))
_MERGE = Effect("apply", Phrase("add the evidence to what is kept", "기존 기억에 근거를 더하려면"))
_PINS = {
    "pin": Phrase("Give this in every session", "모든 세션에 전달할 기억"),
    "unpin": Phrase("Give this only when it fits", "관련 있을 때만 전달할 기억"),
}
_PIN = Effect("apply", Phrase("do that", "적용하려면"))
_MOVING = Effect("move", Phrase("move {it}", "{it}옮기려면"))
_NARROW = Effect("move", Phrase("keep {it} from other chats", "다른 대화가 못 보게 {it}옮기려면"))
_REMOVE = Effect("forget", Phrase("remove {it} from memory", "기억에서 {it}지우려면"), True)
_PURGE = Effect("forget", Phrase("erase {it} for good", "되돌릴 수 없게 {it}지우려면"), True)
_GONE = Effect("forget", Phrase("accept the deletion", "삭제를 {it}인정하려면"), True)
_REVERT = Effect("apply", Phrase("undo {it}", "{it}되돌리려면"), True)


def effect(changes: Sequence[Change]) -> Effect:
    change = changes[-1]
    if change.op == "merge" and "pin" in change.fields:
        return _PIN
    if change.op == "remove":
        return _MOVING if is_move(changes) else _PURGE if "purge" in change.fields else _REMOVE
    if change.op == "adopt":
        return _ADOPT if all(target.hash for target in change.targets) else _GONE
    if change.op == "replace":
        is_same = [target.text for target in change.targets] == [change.text]
        return _NARROW if is_same and not change.store.profile else REPLACE
    return {"add": KEEP, "merge": _MERGE, "revert": _REVERT}[change.op]


def verb(shown: Sequence[Proposal]) -> Action:
    """The one reply that approves all of these."""
    first, *others = {effect(one.candidate.changes).verb for one in shown} or {KEEP.verb}
    return "apply" if others else first


def command(action: Action, language: Language, *numbers: int, under: Action = "remember") -> str:
    """The reply as a person types it, under a card that asks for the verb `under`."""
    word = (_LEAVE if action == "reject" and under != "remember" else _WORDS[action])(language)
    if language == "ko":
        return " ".join([*(f"{number}번" for number in numbers), word])
    return " ".join([word, *map(str, numbers)])


def by_name(waiting: Sequence[Proposal], language: Language, *numbers: int) -> str:
    """How to answer from under another message, in the form that a busy agent lets through."""
    word = command(verb(waiting), language, *numbers)
    return _BY_NAME(language, command=f"/memory {word} {waiting[0].report}")


def button(
    action: Action, language: Language, *numbers: int, under: Action = "remember"
) -> tuple[str, str]:
    label = command(action, language, *numbers, under=under)
    return label.capitalize(), command(action, "en", *numbers)


def proposal(
    home: Home,
    number: int,
    changes: Sequence[Change],
    language: Language,
    below: Sequence[str] = (),
) -> str:
    """Every change in full. Only the number starts a line, so no text can pose as a proposal."""
    *first, main = changes
    lines = _change(home, main, language)
    if is_move(changes):
        lines[0] = _MOVE(language, memory=_memory(replace(main.targets[0], text=first[0].text)))
    elif first:
        lines.append(_BEFORE(language))
        lines += [f"• {_indented(step, 2)}" for step in _steps(home, first, language)]
    return f"{number}. {_indented([*lines, *below], 3)}"


def _steps(home: Home, changes: Sequence[Change], language: Language) -> list[list[str]]:
    """An entry that is copied to the forest and then removed is shown once, as a move."""
    pairs = [(a, b) for a, b in combinations(changes, 2) if is_move((a, b))]
    moves = [(a, b) for a, b in pairs if a.text == b.targets[0].text]
    moved = [change for pair in moves for change in pair]
    others = [_change(home, change, language) for change in changes if change not in moved]
    return others + [[_MOVE(language, memory=_memory(b.targets[0]))] for _, b in moves]


def is_move(changes: Sequence[Change]) -> bool:
    """A whole copy of one entry into the forest, and then its removal."""
    copy, removal = changes[0], changes[-1]
    is_pair = [change.op for change in changes] == ["add", "remove"] and not copy.store.profile
    return is_pair and len(removal.targets) == 1 and copy.text.startswith(removal.targets[0].text)


def finding(
    found: Finding,
    offered: Sequence[Action],
    language: Language,
    number: int,
    report: str,
) -> list[str]:
    """What the search found, and the answers that will work."""
    if found.verdict == "novel":
        return [_NEAREST(language, memory=one_line(near.text, 160)) for near in found.nearest]
    lines = [_VERDICTS[found.verdict](language)]
    if found.verdict in ANSWERS and not found.neighbours:
        privately = f"{command('remember', language, number)} {report}"
        return [f"{lines[0]} {_HIDDEN(language, command=privately)}"]
    lines += [f"• {_indented([_memory(memory)], 2)}" for memory in found.neighbours]
    if found.reason and found.verdict != "low_recall":  # that one is an error
        lines.append(f"({one_line(found.reason)})")
    lines.append(replies(found, offered, language, number))
    if len(found.neighbours) > 1 and {"merge", "replace"} & set(offered):
        lines[-1] += " " + _FIRST_ONLY(language)
    return lines


def replies(found: Finding, offered: Sequence[Action], language: Language, number: int) -> str:
    again: list[Action] = ["remember"] if found.verdict == "low_recall" else []
    words = [command(action, language, number) for action in (*again, *offered, "reject")]
    return _ANSWER(language, answers=" · ".join(words))


def changed(number: int, old: Memory, new: str, below: Sequence[str]) -> str:
    return f"{number}. {_indented([_memory(old), f'→ {new}', *below], 3)}"


def beside(language: Language, number: int) -> str:
    return _BESIDE(language, both=command("keep_both", language, number))


def listed(numbers: Sequence[int], language: Language) -> str:
    *first, last = (f"{n}번" if language == "ko" else str(n) for n in sorted(set(numbers)))
    return (
        ", ".join([*first, last])
        if language == "ko" or not first
        else f"{', '.join(first)} and {last}"
    )


def named(numbers: Sequence[int], language: Language) -> str:
    """In English a bare number reads as a count."""
    noun = "" if language == "ko" else "proposals " if len({*numbers}) > 1 else "proposal "
    return noun + listed(numbers, language)


def more(items: Sequence[object], shown: int, language: Language) -> list[str]:
    return [MORE(language, count=len(items) - shown)] if items[shown:] else []


def answers(rt: Runtime, change: Change, found: Finding) -> list[Action]:
    """The answers that fit the verdict, and that this store can carry out."""
    try:
        operations = rt.store(change.store).operations
    except HegiError:
        return []
    fitting = ANSWERS.get(found.verdict, ()) if found.neighbours else ()
    files = (*change.targets, *found.neighbours[:1]) if change.op == "adopt" else ()
    if not all(file.path.startswith(layout.STM) for file in files):
        operations -= {"merge", "replace"}  # only a leaf can go to the archive
    is_new = change.op in ("add", "adopt")
    return [a for a in fitting if _NEEDS[a] in operations and (a != "merge" or is_new)]


def file_diffs(home: Home, changes: Sequence[Change]) -> list[str]:
    """What the changes do to `MEMORY.md` and `USER.md`. A document's card is a diff already."""
    lines = []
    for store in dict.fromkeys(c.store for c in changes if c.store.name in FILE_NAMES):
        own = [c for c in changes if c.store == store and c.op in ("add", "replace", "remove")]
        old = "\n".join(target.text for c in own if c.op != "add" for target in c.targets)
        if diff := _diff(old, "\n".join(c.text for c in own if c.op != "remove")):
            body = [line for line in diff if not line.startswith("@@")]
            name = store_name(home, store)
            lines += [f"--- {name}", f"+++ {name}", *body]
    return lines


def store_name(home: Home, store: StoreRef) -> str:
    name = FILE_NAMES.get(store.name, store.name)
    owner = store.profile and profiles.at(addresses.path(home, store.profile)).name
    return f"{name} ({owner})" if owner else name


def _change(home: Home, change: Change, language: Language) -> list[str]:
    label = _OPERATIONS[change.op](language) if change.op in _OPERATIONS else ""
    label = _PINS[change.fields["pin"]](language) if effect([change]) is _PIN else label
    kind = _DOCUMENTS.get(change.store.name, Phrase("{name}", "{name}"))
    if change.op == "add" and change.title and change.store.name in _DOCUMENTS:
        lines = [kind(language, name=change.title), *_diff("", change.text)[1:]]
    elif change.op == "add":
        lines = [change.text]
    elif change.op == "revert":
        lines = [f"{label}: {change.text}"]
    elif change.op == "replace" and _is_document(change):
        (old,) = change.targets
        lines = [kind(language, name=change.title or old.id), *_diff(old.text, change.text)]
    elif change.op == "replace" and len(change.targets) == 1 and effect([change]) != _NARROW:
        lines = [_memory(change.targets[0]), f"→ {change.text}"]
    else:
        # A file that someone else changed is known to them by its name.
        named = [_memory(t, by_name=change.op == "adopt") for t in change.targets]
        if change.op == "adopt":
            named[_LISTED:] = more(named, _LISTED, language)
        says_more = change.text and all(change.text != target.text for target in change.targets)
        lines = [change.text] if says_more or change.op == "replace" else []
        lines += [f"{label}: {target}" for target in named]
    if change.store.name == "error-bank":
        lines = [line for line in lines if not _BOOKKEEPING.fullmatch(line)]
    learner = change.fields.get("profile") if "origin" in change.fields else ""
    owner = addresses.path(home, at) if (at := change.store.profile or learner) else home.root
    return (
        lines if owner == home.root else [*lines, _FOR(language, profile=profiles.at(owner).name)]
    )


def _is_document(change: Change) -> bool:
    return len(change.targets) == 1 and change.targets[0].text.count("\n") > 3


def _diff(old: str, new: str) -> list[str]:
    return list(difflib.unified_diff(old.splitlines(), new.splitlines(), lineterm=""))[2:]


def _memory(memory: Memory, *, by_name: bool = False) -> str:
    details = ", ".join(
        filter(None, (memory.id if by_name or not memory.text else "", memory.date))
    )
    return f"{memory.text} ({details})".lstrip() if details else memory.text


def _indented(lines: Sequence[str], width: int) -> str:
    return "\n".join(lines).replace("\n", "\n" + " " * width)
