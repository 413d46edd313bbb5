"""The reply grammar, and the footer that ties a reply to a report."""

import difflib
import re
import unicodedata

from hegi_memory.model.approvals import Action, Command

REPORT_ID = re.compile(r"(?<![0-9a-z_-])r-[0-9a-f]{8}(?![0-9a-z_-])", re.IGNORECASE)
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
    "keep_both": rf"keep both|둘 ?다 ?기억 ?해{_POLITELY}",
    "reject": (
        rf"reject|그대로 ?(?:둬{_POLITELY}|두세요)"
        rf"|기억 ?하지 ?(?:마(?:요|세요)?|말아{_POLITELY})"
    ),
    "undo": rf"undo|되돌려{_POLITELY}",
}
_NUMBER = r"#?[0-9]{1,4}(?![0-9])(?: ?번[만을은도]?)?"
_NUMBERS = rf"{_NUMBER}(?:(?:,? and |, ?| ?& ?|(?:과|와|이랑|하고) ?| |(?<=번)){_NUMBER})*"
_SCOPES = {
    "everywhere": "everywhere|모든 ?곳에|모든 ?프로필에",
    "shared": "shared|공유 ?해서",
    "pinned": "always|항상",
}
_SCOPE = f"(?:{'|'.join(_SCOPES.values())})"
_HEAD = re.compile(
    rf"(?:please,? )?(?:(?P<before>{_NUMBERS}) ?)?(?:{_SCOPE} ){{0,3}}"
    rf"(?:{'|'.join(f'(?P<{action}>{words})' for action, words in _VERBS.items())})"
    rf"(?: (?P<after>{_NUMBERS}))?(?:(?:,? and|,)? {_SCOPE}){{0,3}}(?:,? please)?"
)
_KEEPING = ("remember", "keep_both", "replace")
_LONGEST_HEAD = 400
# No question mark: "기억해?" asks whether you remember.
_CLOSING = " .!~。！…"
_BOT = r"@(?:[a-z0-9_]{1,29}bot|hegi|헤기[야아]?)(?![a-z0-9_])"
_OPENING = re.compile(rf"(?:{_BOT}[,:]?\s*)*(?:/memory(?:{_BOT})?\s+)?(?:{_BOT}[,:]?\s*)*", re.I)
_COLON = re.compile("[:：]")
_LAST_MENTION = re.compile(rf"\s{_BOT}[.!]?\Z", re.IGNORECASE)

_ASSENT = frozenset(
    (
        "yes",
        "y",
        "ok",
        "okay",
        "sure",
        "confirm",
        "always",
        "lgtm",
        "👍",
        "네",
        "예",
        "응",
        "좋아요",
    )
)
_LOOKALIKES = (*(action.partition("_")[0] for action in _VERBS), "approve", "save", "commit")
_KOREAN_STEMS = re.compile(
    "기[억엌얶역]|승인|저장|합[쳐치]|교체|되돌|초안.?만|지워|잊어|삭제.?해|옮겨|적용.?해"
)
# Six words. A command has its verb among them, and a near miss this long starts with it.
_PLAIN_OPENING = re.compile(r"(?:[A-Za-z가-힣]+(?:, |\. |['’ ])){6}")
_COMMAND_OPENING = re.compile(
    r"(?i)^\S*(?:rem|mem|mb|ber)|기억|승인|초안|교체|되돌|remember|draft|merge|replace|keep|reject|undo"
    rf"|forget|move|apply|지워|잊어|삭제|옮겨|적용|그대로|{_SCOPE} {_SCOPE}"
)


def footer(report_id: str, place: str = "") -> str:
    """The last line of every message about a report."""
    return f"HEGI {place} · {report_id}" if place else f"HEGI · {report_id}"


def report_in(text: str) -> str:
    """The report whose footer ends `text`; anyone can type one, so it proves nothing."""
    found = _FOOTER.search(text, max(0, len(text) - 80))
    return found[1] if found else ""


def parse(text: str) -> Command | None:
    """The command that `text` is as a whole, if it is one."""
    head, *rest = _COLON.split(_without_address(text), maxsplit=1)
    wording = rest[0].strip() if rest else ""
    reports = {name.lower() for name in REPORT_ID.findall(head)}
    if len(head) > _LONGEST_HEAD or len(reports) > 1 or (rest and not wording):
        return None
    words = " ".join(REPORT_ID.sub(" ", head).lower().split())
    match = _HEAD.fullmatch(words.rstrip(_CLOSING))
    if not match:
        return None
    action = next(action for action in _VERBS if match[action])
    scopes = {scope: bool(re.search(said, words)) for scope, said in _SCOPES.items()}
    if action != "remember" and (wording or scopes["everywhere"]):
        return None
    if (any(scopes.values()) and action not in _KEEPING) or (match["before"] and match["after"]):
        return None
    numbers = map(int, re.findall("[0-9]+", match["before"] or match["after"] or ""))
    return Command(action, tuple(dict.fromkeys(numbers)), wording, "".join(reports), **scopes)


def is_plain_talk(text: str) -> bool:
    """Surely neither a command nor a near miss. It settles most messages in a few microseconds."""
    opening = _PLAIN_OPENING.match(text)
    return bool(opening and not _COMMAND_OPENING.search(opening[0]))


def is_assent(text: str) -> bool:
    """A bare "ok". Hermes takes these as consent to a shell command, so they never approve."""
    return _without_address(text).lower().rstrip(_CLOSING) in _ASSENT


def is_near_miss(text: str) -> bool:
    """Whether a message about a report was probably meant as a command, and not for the agent."""
    if is_assent(text) or text.lstrip().lower().startswith(("/memory", "/approve")):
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
    # After a colon, a mention is part of the person's own wording.
    return (body if _COLON.search(body) else _LAST_MENTION.sub("", body)).strip()
