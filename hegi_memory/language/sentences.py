"""Cuts a text into sentences, and tells its writer's own from those that it quotes."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from hegi_memory.language.patterns import either, vocabulary
from hegi_memory.language.terms import STOP
from hegi_memory.util.text import split as cut

# In the middle of a line, it is a part of the sentence.
_INLINE = r"(?<=\S )(?P<inline>```[^`\n]+```|<\w+>[^<\n]*</\w+>(?= \w|[.,]))"
_FENCED = re.compile(
    _INLINE + r"|(```|~~~|\"\"\").*?(?:\2|\Z)|<(\w[\w-]*)[^<>\n]{0,200}>.*?</\3>", re.DOTALL
)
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
    r"|(?<!\w)'[^\n]*?'(?![A-Za-z])|(?<!\S)~~[^~\n]+~~|<\w+>[^<\n]*</\w+>"
)
_QUOTATION_MARK = re.compile("[\"'`“«「‘’~<]")
# A longer message is mostly something pasted: only its two ends are likely to be typed.
_TYPED_CHARS = 2000


def own_words(text: str) -> str:
    """The message without code blocks, quoted lines, and what it forwards or hands over."""
    if len(text) > _TYPED_CHARS:
        first, *rest = text.split("\n\n")
        text = "\n\n".join(end for end in (first, *rest[-1:]) if len(end) <= _TYPED_CHARS)
    if "`" in text or "<" in text or '"""' in text or "~~~" in text:
        text = _FENCED.sub(_unless_inline, text)
    if ("\n" in text or ": " in text) and (found := _HANDED_OVER.search(text)):
        is_rules = re.search(r"rules?|conventions?|prefer|how (?:i|we)|규칙|правил", found[0], re.I)
        text = text if is_rules else text[: found.start()]
    return _FOREIGN_LINE.sub("", text) if "\n" in text or not text[:1].isalpha() else text


def _unless_inline(block: re.Match[str]) -> str:
    return block["inline"] or "\n"


def masked(sentence: str) -> str:
    """In lower case, and with a blank for each quotation, so that no rule reads inside one."""
    if _has_quotes(sentence):
        sentence = _QUOTED.sub("_", sentence).replace("’", "'")
    return sentence.lower()


def _has_quotes(text: str) -> bool:
    if text.isascii():
        return '"' in text or "`" in text or "~~" in text or "</" in text or text.count("'") > 1
    return bool(_QUOTATION_MARK.search(text))


_PLAIN_WORDS = vocabulary("""
    the we all a an our my every each no it if let lets always never do don stop call when whenever
    use send write draft prepare book check review run rerun update add fix share ask email order
    submit upload read finish collect compare test revise label plot clean post take help
""")


def capitalised(text: str) -> str:
    """Any other first word may be a name, such as `npm` or `pandas`, and keeps its case."""
    is_plain = re.split("[ '’]", text, maxsplit=1)[0] in _PLAIN_WORDS
    return text[0].upper() + text[1:] if is_plain else text


def quotations(text: str) -> list[str]:
    return _QUOTED.findall(text)


_CODE = re.compile(_INLINE + r"|```.*?(?:```|\Z)", re.DOTALL)
_WRAPPED = re.compile(r"(?<=\S,)\n(?=(?:and|but|or|so|unless|except|if|because|not|which) )")
_BULLET = re.compile(r"\s*(?:[-*•·–]|\(?\d{1,2}[.)]|[①-⑩])\s+(?:\[ \] )?")
_BREAK = re.compile(r"(?<=[.!?。？！])\s+|(?<=[니시]다|세요)\s+(?!라[고는]|하고 )(?=\w)")
_ABBREVIATION = re.compile(
    r"(?:\b(?:e\.g|i\.e|vs|cf|al|dr|prof|mrs?|ms|fig|eq|sec|approx|st|asst|assoc)"
    r"|\d{4}\. \d\d?|(?<!\S)\d{4}(?=\. \d))\.$",
    re.IGNORECASE,
)
# These can end a sentence too, so what follows must tell: "E. coli", "9 a.m. on Mondays".
# Whoever gives "Inc." or "Fri." its capital would give one to a new sentence.
_SHORTENED = re.compile(
    r"(?:\b(?:[A-Z]|[a-z]\.[a-z]|etc|spp?|pp?|ch|vol|min|max|avg|hrs?|incl|excl|dept"
    r"|jan|feb|aug|sept?|oct|nov|dec|(?:[A-Z][a-z]{1,3}|\d\d?)(?=\. \d))"
    r"|\w,? [A-Z][a-z]{1,3}|\w\.\.)\. [a-z\d]\Z"
)
# An initial, unless the letter labels something or is a unit: "J. Kim", but "plan B. Kim agrees."
_INITIAL = re.compile(
    r"(?<![^ .(])(?<!\d )(?i:(?<!plan |room |type )(?<!option )(?<!group |model |panel ))"
    r"[A-Z]\. (?P<name>[A-Z](?:\.|[a-z]+))"
)
_OPENERS = STOP | _PLAIN_WORDS | vocabulary("anyone everyone please thanks now next decision")
_LONGEST = 1000


class Sentence(NamedTuple):
    text: str
    """Exactly as it stands in the message."""
    line: int
    is_item: bool
    """It opens an item of a list."""


def spoken(text: str) -> list[Sentence]:
    """Code and quoted lines are somebody else's words, and a table's rows are no sentences."""
    found = []
    for number, line in enumerate(_lines(_CODE.sub(_unless_inline, text))):
        if line.lstrip().startswith((">", "|")):
            continue
        bullet = _BULLET.match(line)
        pieces = (
            p
            for whole in _of_line(line[bullet.end() if bullet else 0 :])
            for p in cut(whole, _LONGEST)
        )
        found += [Sentence(p.strip(), number, bool(bullet) and not n) for n, p in enumerate(pieces)]
    return found


def sentences(text: str) -> list[str]:
    """Without the marks of a list. A stop inside quotation marks ends nothing."""
    lines = _lines(text)
    if lines[1:]:
        lines = [line[mark.end() :] if (mark := _BULLET.match(line)) else line for line in lines]
    return [part for line in lines for piece in _of_line(line) if (part := piece.strip())]


def _lines(text: str) -> list[str]:
    return (_WRAPPED.sub(" ", text) if ",\n" in text else text).split("\n")


def _of_line(line: str) -> Iterator[str]:
    start = 0
    if ". " in line or "? " in line or "! " in line or not line.isascii():
        hidden = _QUOTED.sub(_blanked, line) if _has_quotes(line) else line
        for gap in _BREAK.finditer(hidden):
            since = max(start, gap.start() - 12)
            goes_on = _SHORTENED.search(line, since, gap.end() + 1)
            if initial := _INITIAL.match(line, max(gap.start() - 2, 0)):
                goes_on = None if initial["name"].lower() in _OPENERS else initial
            if not (goes_on or _ABBREVIATION.search(line[since : gap.start()])):
                yield line[start : gap.start()]
                start = gap.end()
    yield line[start:]


def _blanked(quote: re.Match[str]) -> str:
    return "_" * len(quote[0])
