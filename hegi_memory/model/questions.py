"""The grammar of `/hegi VERB`, and of a reply to a list of tasks. Standard library only."""

import re
import unicodedata
from dataclasses import asdict, replace
from typing import Any, NamedTuple

from hegi_memory.model import commands
from hegi_memory.model.approvals import Reply
from hegi_memory.model.phrases import Phrase
from hegi_memory.util.text import digest

VERBS = {
    "find": "search|찾기|찾아|검색해?",
    "why": "왜|근거|출처",
    "pending": "대기",
    "tasks": "task|할 ?일",
    "minutes": "회의록",
    "remember": "기억해?",
    "forget": "잊어|지워|삭제해?",
    "done": "완료|끝",
    "due": "기한|마감",
    "pause": "일시 ?정지|중지|멈춰",
    "resume": "재개|계속",
    "help": "도움말",
}
TASK_FOOTER = Phrase("HEGI · tasks", "HEGI · 할 일")
_BOT = r"@\w{1,29}bot\b"
_OPENING = re.compile(rf"\s*(?:{_BOT}[,:]?\s*)?/(hegi|헤기|memory)(?:{_BOT})?(?:\s+|\Z)", re.I)
_MENTION = re.compile(rf"\A{_BOT}\s*|\s{_BOT}\s*\Z", re.I)
_VERB = re.compile(
    f"(?:{'|'.join(f'(?P<{verb}>{verb}|{others})' for verb, others in VERBS.items())})"
    r"(?: ?(?:줘요?|주세요))?(?:[\s:：]+|[.!?]*\Z)",
    re.I,
)
_LONGEST_ANSWER = 8


class Question(NamedTuple):
    verb: str
    """One of `VERBS`, or `reply` for words under a list of tasks."""
    words: str = ""
    is_korean: bool = False
    is_hermes_too: bool = False
    """Hermes has this verb as well, so both answer."""


def parse(text: str, replied_text: str = "") -> Question | None:
    """None for talk, for a reply to a report, and for Hermes's own `/memory`."""
    opening = _OPENING.match(text)
    if not (opening or replied_text.endswith((TASK_FOOTER.en, TASK_FOOTER.ko))):
        return None
    rest = unicodedata.normalize("NFC", text[opening.end() if opening else 0 :])
    rest = _MENTION.sub("", rest).strip()
    if not opening:
        # Anything longer, and any question, is for the agent.
        is_ours = len(rest.split()) <= _LONGEST_ANSWER and not re.search("^/|[?？]", rest)
        return Question("reply", rest) if is_ours else None
    found, is_shared = _VERB.match(rest), opening[1].lower() == "memory"
    if not (found and found.lastgroup):
        return None if is_shared else Question("help")
    verb, words = found.lastgroup, rest[found.end() :]
    is_about_a_report = commands.report_in(replied_text) or commands.REPORT_ID.search(words)
    if is_shared and verb in ("remember", "forget") and is_about_a_report:
        return None
    return Question(verb, words, not found[0].isascii(), is_shared and verb == "pending")


def letter(
    question: Question, reply: Reply, name: str, bot: str, home: str
) -> tuple[str, str, Any]:
    """The inbox row that asks for an `orders.Ask`. It keeps no copy of what was replied to."""
    payload = {
        "verb": question.verb,
        "reply": asdict(replace(reply, text=question.words, replied_text="")),
        "in_korean": question.is_korean,
        "name": name,
        "bot": bot,
        "profile": home,
        "under": digest(reply.replied_text.strip()) if reply.replied_text else "",
    }
    return f"ask:{reply.identity}:{reply.message_id}", "job", {"kind": "ask", "payload": payload}
