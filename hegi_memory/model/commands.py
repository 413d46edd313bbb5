"""The reply grammar, and the footer that ties a reply to a report."""

import difflib
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace

from hegi_memory.model.approvals import Action, Command

REPORT_ID = re.compile(r"(?<![0-9a-z_-])r-[0-9a-f]{8}(?![0-9a-z_-])", re.IGNORECASE)
TAP = re.compile(r"/(remember|forget|move|apply)_([0-9a-f]{8})(?:@\w*)?(?!\w)")
"""A verb and a report in one word, which Telegram sends when it is tapped."""
LAST_HINT = re.compile(r"(?<=: )/hegi(?:@\w+)?(?= \w+\n\nHEGI[^\n]*\Z)")
"""The `/hegi` command with which a report ends."""
_FOOTER = re.compile(r"(?:^|\n)HEGI(?: [0-9/.]+)? · (r-[0-9a-f]{8})\s*\Z")

_POLITELY = r"(?: ?(?:줘요?|주세요|주십시오|주라)|요)?"
_VERBS: dict[Action, str] = {
    "remember": rf"remember|(?:기억 ?해|기억 ?승인 ?해|승인하고 ?저장 ?해){_POLITELY}",
    "forget": rf"forget|(?:지워|잊어|삭제 ?해){_POLITELY}",
    "move": rf"move|옮겨{_POLITELY}",
    "apply": rf"apply|적용 ?해{_POLITELY}",
    "draft": rf"draft|초안을? ?만들어{_POLITELY}",
    "merge": rf"merge|기존 ?기억에 ?합쳐{_POLITELY}",
    "replace": rf"replace|교체 ?해{_POLITELY}",
    "keep_both": rf"(?:keep|remember|save) both|둘 ?다 ?(?:기억 ?해|저장(?: ?해)?){_POLITELY}",
    "reject": (
        rf"reject|그대로 ?(?:둬{_POLITELY}|두세요)"
        rf"|(?:기억|저장) ?하지 ?(?:마(?:요|세요)?|말아{_POLITELY})"
    ),
    "undo": rf"undo|되돌려{_POLITELY}",
}
# These mean `remember` only in a reply to a report: anywhere else they are said to the agent.
_CASUAL = rf"(?P<keep>keep)|save|저장(?: ?해{_POLITELY})?"
_NUMBER = r"#?[0-9]{1,4}(?![0-9])(?: ?번[만을은도]?)?"
_THROUGH = r"[-–~] ?| [-–~] | to | through |(?:부터|에서) ?"
_SPAN = rf"{_NUMBER}(?:(?:{_THROUGH}){_NUMBER}(?:까지만?)?)?"
_NUMBERS = rf"{_SPAN}(?:(?:,? and |, ?| ?& ?|(?:과|와|이랑|하고) ?| |(?<=번)){_SPAN})*"
_ALL = r"(?:them |these )?all(?: of them| of these)?|everything"
_PICKED = re.compile(rf"([0-9]+)(?: ?번)?(?:(?:{_THROUGH})#?([0-9]+))?")
_SCOPES = {
    "everywhere": "everywhere|모든 ?곳에|모든 ?프로필에",
    "shared": "shared|공유 ?해서",
    "pinned": "always|항상",
}
_SCOPE = f"(?:{'|'.join(_SCOPES.values())})"
_YES = "yes|ok|okay|sure|lgtm|네|예|응|좋아요"
_THANKS = "thanks|thank you|고마워요?|고맙습니다|감사(?:해요|합니다)?"
_COURTESY = re.compile(rf"\A(?:(?:{_YES})[,.!]? ){{1,2}}|[,.!] (?:{_THANKS})\Z")
_HEAD = re.compile(
    rf"(?:please,? )?(?:(?P<without>{_NUMBERS})[은는만]? ?(?:빼고|제외하고|말고)는?,? ?)?"
    rf"(?:(?P<before>{_NUMBERS}) ?)?(?:나머지[는만]? ?)?(?:(?:전부|모두) ?)?(?:다 ?)?"
    rf"(?:{_SCOPE} ){{0,3}}"
    rf"(?:{'|'.join(f'(?P<{action}>{words})' for action, words in _VERBS.items())}|{_CASUAL})"
    rf"(?: (?:only |just )?(?P<after>{_NUMBERS})(?: only)?| (?P<all>{_ALL})"
    rf"|(?P<it>(?<!forget) it| them| these)| the rest)?"
    rf"(?:,? (?:but not|except(?: for)?|apart from|(?(all)but|(?!))) (?P<but>{_NUMBERS}))?"
    rf"(?:(?:,? and|,)? {_SCOPE}){{0,3}}(?:,? please)?"
)
# A choice with no verb. One number alone may answer something else, and so is none.
_CHOICE = re.compile(
    rf"(?:(?:{_ALL})(?:,? [a-z ]+ {_NUMBERS})?|(?:only|just) {_NUMBERS}|{_NUMBER}(?: only|(?<=만))"
    rf"|(?=\D*[0-9]+\D+[0-9]){_NUMBERS}(?: except {_NUMBERS})?)(?:,? please)?"
    rf"|(?P<korean>(?:{_NUMBERS}[은는만]? ?빼고 ?)?(?:전부|모두))"
)
_NEXT = re.compile(
    r"(?i)(?<=[0-9])(?:[,;.]|,? and) (?=[a-z])(?=rem|rej|rep|keep|save|forget|merge|move|undo)"
    r"|(?:(?<=remember)|(?<=all))(?:[,;.]|,? and) (?=(?:keep both|replace|merge) #?[0-9])"
    r"|(?<=[해마워])[,;.] (?=[0-9나])"
)
_MOST_PICKED = 200
_KEEPING = ("remember", "keep_both", "replace")
_LONGEST_HEAD = 400
# No question mark: "기억해?" asks whether you remember.
_CLOSING = " .!~。！…"
_BOT = r"@(?:[a-z0-9_]{1,29}bot|hegi|헤기[야아]?)(?![a-z0-9_])"
_OPENING = re.compile(rf"(?:{_BOT}[,:]?\s*)*(?:/memory(?:{_BOT})?\s+)?(?:{_BOT}[,:]?\s*)*", re.I)
_COLON = re.compile("[:：]")
_LAST_MENTION = re.compile(rf"\s{_BOT}[.!]?\Z", re.IGNORECASE)

_ASSENT = re.compile(rf"{_YES}|y|confirm|always|👍|(?:ok,? |네,? ?)?(?:{_THANKS})")
_LOOKALIKES = (*(action.partition("_")[0] for action in _VERBS), "approve", "save", "commit")
_KOREAN_STEMS = re.compile(
    "기[억엌얶역]|승인|저장|합[쳐치]|교체|되돌|초안.?만|지워|잊어|삭제.?해|옮겨|적용.?해"
)
_ALMOST = re.compile(
    r"(?i)(?:save|keep|all but|all except)\b.{0,30}\Z|[0-9][-0-9번 ,~]*(?:빼고)?\Z"
)
# Six words. A command has its verb among them, and a near miss this long starts with it.
_PLAIN_OPENING = re.compile(r"(?:[A-Za-z가-힣]+(?:, |\. |['’ ])){6}")
_COMMAND_OPENING = re.compile(
    r"(?i)^\S*(?:rem|mem|mb|ber)|기억|승인|초안|교체|되돌|remember|draft|merge|replace|keep|reject|undo"
    r"|save|\ball\b|everything|저장|나머지"
    rf"|forget|move|apply|지워|잊어|삭제|옮겨|적용|그대로|{_SCOPE} {_SCOPE}"
)


def footer(report_id: str, place: str = "") -> str:
    """The last line of every message about a report."""
    return f"HEGI {place} · {report_id}" if place else f"HEGI · {report_id}"


def report_in(text: str) -> str:
    """The report whose footer ends `text`; anyone can type one, so it proves nothing."""
    found = _FOOTER.search(text, max(0, len(text) - 80))
    return found[1] if found else ""


def named_in(text: str) -> str:
    """The report that a message names, by its id or by a tap."""
    tapped, found = TAP.match(text), REPORT_ID.search(text)
    return f"r-{tapped[2]}" if tapped else found[0].lower() if found else ""


def tap(action: Action, report_id: str) -> str:
    return f"/{action}_{report_id.removeprefix('r-')}"


def parse(text: str) -> Command | None:
    """The command that `text` is as a whole, if it is one. Each line may be one of its own."""
    body = _without_address(text)
    head, *rest = _COLON.split(body, maxsplit=1)
    reports = {name.lower() for name in REPORT_ID.findall(head)}
    if len(head) > _LONGEST_HEAD or len(reports) > 1:
        return None
    lines = [
        line
        for whole in body.split("\n", _MOST_PICKED)
        for line in ([whole] if _COLON.search(whole) else _NEXT.split(whole))
        if REPORT_ID.sub("", line).strip()
    ]
    each: list[Command | None] = []
    for line in lines if lines[1:] else ():
        named = [n for one in each if one for n in one.numbers if n not in one.excepted]
        each.append(_one(_without_address(line), named))
    if not any(each[1:]):  # own wording may run over several lines
        command = _one(body, is_alone=True) if rest or not each else None
    else:
        first, *others = filter(None, each)
        command = replace(first, then=tuple(others)) if all(each) else None
        reports |= {other.report for other in others} - {""}
    if command is None or len(reports) > 1:
        return None
    form = "tap" if TAP.match(text) and command.action == "remember" else command.form
    return replace(command, report="".join(reports), form=form)


def _one(text: str, named: Sequence[int] = (), *, is_alone: bool = False) -> Command | None:
    head, *rest = _COLON.split(text, maxsplit=1)
    wording = rest[0].strip() if rest else ""
    if len(head) > _LONGEST_HEAD or (rest and not wording):
        return None
    words = " ".join(REPORT_ID.sub(" ", head).lower().split()).rstrip(_CLOSING)
    words, is_chatty = _COURTESY.subn("", words)
    # With no verb, "ok all" and "ok, 2-3" may well be said to the group.
    is_talk = is_chatty and not re.search("but|except|빼고", words)
    if is_alone and not (rest or is_talk) and (choice := _CHOICE.fullmatch(words)):
        words = f"{words} 저장" if choice["korean"] else f"save {words}"
    match = _HEAD.fullmatch(words)
    if not match:
        return None
    verb = next((action for action in _VERBS if match[action]), None)
    action = verb or "remember"
    scopes = {scope: bool(re.search(said, words)) for scope, said in _SCOPES.items()}
    if (wording and not verb) or (action != "remember" and (wording or scopes["everywhere"])):
        return None
    if (any(scopes.values()) and action not in _KEEPING) or (match["before"] and match["after"]):
        return None
    numbers = _numbers(match["before"] or match["after"] or "")
    excepted = _numbers(f"{match['without'] or ''} {match['but'] or ''}")
    # "The rest" of what was said in another message may hold the very one that was objected to.
    is_rest = "나머지" in words or "the rest" in words
    if numbers is None or excepted is None or (is_rest and not (excepted or named)):
        return None
    is_casual = not verb or is_chatty or match["it"] or re.search("save|다 ?저장", words)
    return Command(
        action,
        numbers,
        wording,
        named_in(head),
        everywhere=scopes["everywhere"],
        shared=scopes["shared"],
        pinned=scopes["pinned"],
        excepted=(*excepted, *named) if is_rest else excepted,
        form="keep" if match["keep"] else "casual" if is_casual else "",
    )


def _numbers(said: str) -> tuple[int, ...] | None:
    """None for a range that runs backwards, or is too long to be meant."""
    spans = [range(int(first), int(last or first) + 1) for first, last in _PICKED.findall(said)]
    if not all(0 < len(span) <= _MOST_PICKED for span in spans):
        return None
    return tuple(dict.fromkeys(number for span in spans for number in span))


def is_wording(text: str) -> bool:
    """Not a smiley, a choice of proposals, or words that end in another command."""
    end = re.split(r"[,;.]\s|\n", text)[-1]
    choice, last = parse(f"remember {text}"), parse(end)
    but = parse(f"remember {end}") or parse(f"{end} 저장")  # "but not 2"
    is_command = (choice and not choice.wording) or (last and last.numbers and not last.form)
    is_typo = re.search(r"\n\w+ [0-9]+\Z", text) and is_near_miss(end)
    is_command = is_command or (but and but.excepted) or is_typo
    return not is_command and len(re.findall(r"[^\W\d_]", text)) > 1


def is_plain_talk(text: str) -> bool:
    """Surely neither a command nor a near miss. It settles most messages in a few microseconds."""
    opening = _PLAIN_OPENING.match(text)
    return bool(opening and not _COMMAND_OPENING.search(opening[0]))


def is_assent(text: str) -> bool:
    """A bare "ok" or "thanks". None approves: Hermes takes some as consent to a command."""
    return bool(_ASSENT.fullmatch(_without_address(text).lower().rstrip(_CLOSING)))


def is_near_miss(text: str) -> bool:
    """Whether a message about a report was probably meant as a command, and not for the agent."""
    if is_assent(text) or text.lstrip().lower().startswith(("/memory", "/approve")):
        return True
    if TAP.match(text) or _ALMOST.match(_without_address(text)):
        return True
    body = REPORT_ID.sub(" ", _without_address(text)[:_LONGEST_HEAD]).lower()
    words = [word for word in re.findall(r"[^\W\d]+", body.partition(":")[0]) if word != "번"]
    if not words or (body.rstrip().endswith("?") and len(words) > 2):
        return False
    if _resembles(words[0], ("remember",)) or words[0].startswith("기억해"):
        return True
    if len(words) > 5:
        return False
    verbs = _LOOKALIKES if len(words) <= 2 else ("remember", "approve")
    return bool(_KOREAN_STEMS.search(body)) or any(_resembles(word, verbs) for word in words)


def _resembles(word: str, verbs: tuple[str, ...]) -> bool:
    return bool(difflib.get_close_matches(word, verbs, 1, 0.78))


def _without_address(text: str) -> str:
    body = _OPENING.sub("", unicodedata.normalize("NFC", text).strip(), count=1)
    body = TAP.sub(r"\1 r-\2", body, count=1) if TAP.match(body) else body
    # After a colon, a mention is part of the person's own wording.
    return (body if _COLON.search(body) else _LAST_MENTION.sub("", body)).strip()
