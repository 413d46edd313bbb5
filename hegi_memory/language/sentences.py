"""Cuts a message into the sentences that are its writer's own."""

import re
from enum import IntEnum

from hegi_memory.language.patterns import either

_FENCED = re.compile(r"(```|~~~|\"\"\").*?(?:\1|\Z)|<(\w[\w-]*)[^<>\n]{0,200}>.*?</\2>", re.DOTALL)
_FOREIGN_LINE = re.compile(
    r"^(?:\s*>|\s*\$ |\s*#|\s*//|\[?\d{4}-\d\d-\d\d[ T]\d|\[\d\d?:\d\d|\t| {4}(?![-*\d])).*$",
    re.MULTILINE,
)
_FORWARDED = either(r"""
    forwarded (?:message|from) | begin forwarded | original message | from:\s | 전달된 메시지
    | пересланное сообщение | переслано от | (?:user|human|assistant):\s
    | [^\n,]{1,60},\s\[\d[\d./ :-]{8,20}(?:[ap]m)?\]
""")
_INTRODUCES = either(r"""
    says? | said | wrote | writes | reads | sent(?: me)? | here(?:'s| is| are) | below | following
    | pasted? | translate | summari[sz]e | proofread | rewrite | rephrase | review | check this
    | look at | fix this | got this
    | переведи | перескажи | проверь | вот | пишет | написала? | написано
""")
_INTRODUCES_IN_KOREAN = either(
    "번역 | 요약해 | 교정 | 검토해 | 다듬어 | 아래 | 다음 [글문내] | 보낸 | 받은"
)
# From here to the end, the text is someone else's, or material to work on.
_HANDED_OVER = re.compile(
    rf"^\W*{_FORWARDED}"
    rf"|(?:\b(?<!\bi ){_INTRODUCES}\b|{_INTRODUCES_IN_KOREAN})[^\n:.!?]{{0,60}}[.?]?(?::\s|\n\n)",
    re.IGNORECASE | re.MULTILINE,
)
_QUOTED = re.compile(
    r"\"[^\"\n]*\"|“[^”\n]*”|«[^»\n]*»|「[^」\n]*」|`[^`\n]*`|‘[^’\n]*’"
    r"|(?<!\w)'[^\n]*?'(?![A-Za-z])"
)
_QUOTATION_MARK = re.compile("[\"'`“«「‘’]")
_END = re.compile(
    r"[.!?。\n](?:(?<=\n)|(?<!\b[a-z]\.[a-z]\.)(?<!\b[DM]r\.)(?<!\bvs\.)(?<!Prof\.)\s)"
)
_BULLET = re.compile(r"^[ \t]*(?:[-*•]|\d{1,2}[.)])[ \t]+", re.MULTILINE)
# A longer message is mostly something pasted: only its two ends are likely to be typed.
_TYPED_CHARS = 2000


class Strength(IntEnum):
    """How surely a sentence is meant to outlast its conversation."""

    NONE = 0
    STEERING = 1
    """About the manner of one answer. It is a lesson once it has been said often."""
    IF_CORRECTING = 2
    """A lesson when it puts the agent right, and otherwise part of a task."""
    GENERAL = 3
    """A lesson, unless it only sets the terms of a task in the same message."""
    STANDING = 4


def own_words(text: str) -> str:
    """The message without code blocks, quoted lines, and what it forwards or hands over."""
    if len(text) > _TYPED_CHARS:
        first, *rest = text.split("\n\n")
        text = "\n\n".join(end for end in (first, *rest[-1:]) if len(end) <= _TYPED_CHARS)
    if "`" in text or "<" in text or '"""' in text or "~~~" in text:
        text = _FENCED.sub("\n", text)
    if ("\n" in text or ": " in text) and (found := _HANDED_OVER.search(text)):
        is_rules = re.search(r"rules?|conventions?|prefer|how (?:i|we)|규칙|правил", found[0], re.I)
        text = text if is_rules else text[: found.start()]
    return _FOREIGN_LINE.sub("", text) if "\n" in text or not text[:1].isalpha() else text


def sentences(text: str) -> list[str]:
    """A stop inside quotation marks ends nothing."""
    if "\n" in text:
        text = _BULLET.sub("", text)
    elif ". " not in text and "? " not in text and "! " not in text:
        return [only] if (only := text.strip()) else []
    hidden = _QUOTED.sub(lambda quote: "_" * len(quote[0]), text) if _has_quotes(text) else text
    found, start = [], 0
    for end in _END.finditer(hidden):
        found.append(text[start : end.end()])
        start = end.end()
    return list(filter(None, map(str.strip, (*found, text[start:]))))


def masked(sentence: str) -> str:
    """In lower case, and with a blank for each quotation, so that no rule reads inside one."""
    if _has_quotes(sentence):
        sentence = _QUOTED.sub("_", sentence).replace("’", "'")
    return sentence.lower()


def _has_quotes(text: str) -> bool:
    if text.isascii():
        return '"' in text or "`" in text or text.count("'") > 1
    return bool(_QUOTATION_MARK.search(text))


def quotations(text: str) -> list[str]:
    return _QUOTED.findall(text)
