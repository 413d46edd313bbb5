"""Keeps tokens, keys and passwords out of everything that is stored or shown.

A secret is known by its shape or by the words before it. Randomness alone is not enough: hashes
and ids are what a lab talks about. Every pattern takes time linear in the text.
"""

import re
import string
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import AnyStr

REDACTED = "[redacted]"

_DASHES = "-" * 5
_PEM = re.compile(
    rf"{_DASHES}BEGIN [A-Z0-9 ]{{0,30}}PRIVATE KEY[A-Z ]{{0,10}}{_DASHES}"
    r"(?:\s++|\\[rn]|(?:Proc-Type|DEK-Info|Version|Comment): .*+|[A-Za-z0-9+/=]{16,}+"
    rf"|[A-Za-z0-9+/=]++(?=(?:\s|\\[rn]|=[A-Za-z0-9+/]{{4}}){{0,12}}{_DASHES}END))*+"
    rf"(?:{_DASHES}END [A-Z0-9 ]{{0,50}}{_DASHES})?"
)
_SHAPES = re.compile(
    r"(?<![0-9])[0-9]{6,12}(?::|%3[Aa])(?:[\w-]{30,}+)"  # a Telegram bot
    r"|(?<![\w-])(?:"
    r"(?:sk|pplx|xai|tvly|glpat|xapp|xox[a-z]|pypi|nvapi|GOCSPX)-(?=[\w-]{0,40}[0-9A-Z])[\w-]{16,}+"
    r"|sk-[a-z-]{0,12}[a-z]{20,}+[\w-]*+"
    r"|(?:gh[pousr]|hf|npm|gsk|r8|whsec|ntn|do[op]_v1|[sr]k_(?:live|test))_[A-Za-z0-9]{16,}+"
    r"|github_pat_\w{20,}+"
    r"|(?:AKIA|ASIA)[A-Z0-9]{16}(?![A-Za-z0-9])"
    r"|(?:AIza|ya29\.)[\w-]{30,}+"
    r"|[MNO][\w-]{23,27}+\.[\w-]{6}\.[\w-]{27,}+"  # a Discord bot
    r"|SG\.[\w-]{16,}+\.[\w-]{16,}+"
    r"|eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+"
    r")",
    re.ASCII,
)
_IN_PLACE = re.compile(
    r"(?=[:abcdhms])(?:"
    r"(://[^\s/:@\[]{0,200}+:)(?!\[redacted\]@)(?:[^\s/@]{1,200}+@){0,3}[^\s/@]{1,200}+(?=@)"
    r"|(hooks\.slack\.com/services/|discord(?:app)?\.com/api/webhooks/)[\w/-]{20,}+"
    r"|(authorization[\"']?[:=] ?[\"']?(?:bearer|basic|token) )[\w.~+/=-]{8,}+"
    r"|(\b(?:curl\b[^\n|;]{0,300}? (?:-u ?|--user[ =])[\"']?[^\s:]{1,100}+:|sshpass -p ?[\"']?"
    r"|mysql\w{0,5}\b[^\n|;]{0,300}? (?-i:-p)[\"']?))(?![\[$<])[^\s\"'`]{1,200}+"
    r"|(\bbearer )(?=[\w.~+/-]{0,40}[0-9])[\w.~+/=-]{12,}+)",
    re.ASCII | re.IGNORECASE,
)
_NAMED = re.compile(
    r"(?=[ackpst비패암토시인액키]|li)"  # a quick no for most places in a text
    r"(?:(?P<password>pass(?:word|wd|phrase|code)|(?<![a-z])pw(?:d(?=:))?|(?<=_)(?:pass|pwd)"
    r"|비밀 ?번호|비번|패스워드|암호)"
    r"|(?P<token>(?:api|access|secret|private|license|auth)[ _-]?(?:key|키)|(?<=[_?&])key"
    r"|token|secret|credentials?|토큰|시크릿|(?:인증|비밀|액세스) ?키)"
    r"|(?<![a-z])key|(?-i:Key)|(?<=[?&])sig|(?<![가-힣])키)(?![a-z])"
    r"(?P<link>[\"'*`]{0,2}[ \t]{0,3}(?P<sign>=>|:=|[:=：])\*{0,2}[ \t]{0,8}"
    r"|(?(password)(?::\n| ?-?[>→] ?| [-–—] )(?=[a-z!@#$%^&*]{0,40}+\d)(?!\d{1,3}\b|\d+-)|(?!))"
    r"|(?: (?:for|of|to|on)(?: [\w.@'-]{1,40}+){1,4}?| \([^()\n]{1,40}+\))?"
    r"(?: is| was| will be|'s"
    r"|(?: (?:is|was|has been))?(?: (?:changed|set|reset))? to)(?: now| still)?:?\s"
    r"|(?:[은는이가을를도]|\s)[: ]{0,2})"
    r"(?:(?P<quote>[\"'`“‘])(?P<quoted>(?:[^\n\"'`”’]|'(?=[a-z0-9])){1,200}+)[\"'`”’]"
    r"|(?P<bare>(?:[!#-&(-;=-_a-~]|<(?!/)|'(?=[a-z0-9])){1,4000}+))",
    re.IGNORECASE,
)
# A shell variable or a flag, whose name has the telling word anywhere: BW_SESSION, --session.
_IN_SHELL = re.compile(
    r"((?:(?:SESS|COOKIE|AUTH(?!OR)|SECRET|TOKEN|KEY|PASS)\w{0,40}+(?<!_ID)(?<!_SHA)(?<!_HASH)"
    r"(?:=| (?=[\"']))|--(?:session|cookie|auth)(?:-key)?[ =]"
    r"|(?i:session[ _-]?key[=:] ?|cookie: \w+=))"
    r"\\?[\"']?)((?![/.])[\w+/=.%:-]{16,}+)",
    re.ASCII,
)
# Words and numbers, as columns and files are named. No generator makes these.
_WORD = re.compile(
    r"[a-z]{0,15}+(?:[A-Z][a-z]{1,15}+){0,5}+\d{0,4}|[A-Z]{1,12}\d?|\d{1,8}"
    r"|[a-z]++(?:19|20)\d\d[a-z]++"  # a citation
)
_OF_DATA = re.compile(
    r"(?:primary|foreign|unique|composite|sort|partition|shard|join|cache|cite|citation)[_-]\Z",
    re.IGNORECASE,
)
_NOT_A_VALUE = re.compile(
    r"\[redacted|\$[{(]|\$[A-Z_]+$|[<{%(\[].*[>}%)\]]$|[*x.•_-]+$|~?/|\./|https?://|=|your[_-]"
    r"|[a-z_.]+[(\[]|(?:self|os|args|config|settings|process)\.|[A-Z]+(?:_[A-Z]+)+$"
    r"|[\w-]+\.(?:json|ya?ml|pem|txt)$"
)
_PROSE = re.compile(
    r"[a-z-]+(?:ed|ing|ly|ble|ive|ory|ent|less)|none|null|true|false|str|string|not|the|too|wrong"
    r"|(?:in)?(?:correct|valid|secure)|empty|blank|weak|strong|long|short|same|fine|safe|secret"
    r"|private|public|unknown|optional|here|there|below|above|gone|lost|stolen|broken|hidden|old"
    r"|new|good|bad|okay|set|unset|reset|ready|right|simple|easy|hard|what|this|that|mine|yours"
    r"|forgotten|necessary|important|enough|case-\w+|again|manager|default|unique|random|login",
    re.IGNORECASE,
)
# After a bare "key", this names something: a topic key, or an object in a bucket.
_PATH = re.compile(r"[a-z_-]++(?:/[a-z0-9_.+#-]++)++")
_SENTENCE_END = re.compile(r"[ \t]*+(?:$|[\n,;(가-힣]|and\b|but\b|if\b|for\b|so\b|[-—] )")

_HINTS = b"pass pw key token secret credential bearer auth sess cookie curl mysql ://".split()
_KOREAN_HINTS = ("비밀", "비번", "패스워드", "암호", "토큰", "릿", "키")
_TOKEN_BYTES = (string.ascii_letters + string.digits + "_-.").encode()
_RUNS = bytes(byte in _TOKEN_BYTES for byte in range(256))
_LONG_RUN = b"\1" * 19


def redact(text: str) -> str:
    """`text` with each secret replaced by `[redacted]`. Doing it twice changes nothing."""
    return redact_all([text])[0]


def redact_all(texts: Sequence[str]) -> list[str]:
    """`redact` for many texts. One search of them all finds the few that need a closer look."""
    text = "".join(texts)
    ends = list(accumulate(map(len, texts)))
    # One byte for each character, so that a place in either is the same place.
    plain = text.encode("ascii", "replace").lower()
    suspects = {
        *_holding(plain, _HINTS, ends),
        *_holding(plain.translate(_RUNS), [_LONG_RUN], ends),
        *_holding(text, _KOREAN_HINTS, ends),
    }
    result = list(texts)
    for index in suspects:
        result[index] = _redact(texts[index])
    return result


def _holding(joined: AnyStr, needles: Iterable[AnyStr], ends: list[int]) -> Iterator[int]:
    """The numbers of the texts that hold a needle, given where each of them ends."""
    for needle in needles:
        # A search for one character is many times faster, and a Korean syllable is rare enough.
        start = needle[:1] if isinstance(needle, str) else needle
        found = joined.find(start)
        while found >= 0:
            if joined.startswith(needle, found):
                index = bisect_right(ends, found)
                yield index
                found = ends[index] - 1
            found = joined.find(start, found + 1)


def _redact(text: str) -> str:
    # A replacement can bring a word and a value together, or end a run of token characters.
    for _ in range(4):
        before = text
        text = _SHAPES.sub(REDACTED, _PEM.sub(_without_key, text))
        text = _IN_PLACE.sub(lambda match: match[match.lastindex or 0] + REDACTED, text)
        text = _without_named(_IN_SHELL.sub(_without_value, text))
        if text == before:
            break
    return text


def _without_key(match: re.Match[str]) -> str:
    return REDACTED + match[0][len(match[0].rstrip()) :]


def _without_value(match: re.Match[str]) -> str:
    return match[0] if _is_a_name(match[2]) or "://" in match[2] else match[1] + REDACTED


def _is_a_name(value: str) -> bool:
    return all(map(_WORD.fullmatch, re.split("[_.:/+-]", value)))


def _without_named(text: str) -> str:
    pieces, done, position = [], 0, 0
    while match := _NAMED.search(text, position):
        group = "quoted" if match["quote"] else "bare"
        value = match[group]
        if group == "bare":
            in_url = text[match.end("link") - 1] == "=" and not match["password"]
            value = (value.partition("&")[0] if in_url else value).rstrip(".,;:)}?")
        position = match.start(group)
        if _is_secret(match, value):
            pieces += [text[done:position], REDACTED]
            done = position = position + len(value)
        elif len(value) > 200:
            position += len(value) - 100
    return "".join((*pieces, text[done:]))


def _is_secret(match: re.Match[str], value: str) -> bool:
    if len(value) < 4 or _NOT_A_VALUE.match(value):
        return False
    has_digit = any(map(str.isdigit, value))
    if not match["password"]:
        if " " in value or not value.isascii() or not any(map(str.isalpha, value)):
            return False
        start = match.start()
        is_of_data = not match["token"] or _OF_DATA.search(match.string, max(start - 10, 0), start)
        if is_of_data and _is_a_name(value):
            return False
        if match["token"]:
            assigned = match["sign"] and len(value) >= 16
            return bool(assigned or (has_digit and len(value) >= 8 + 4 * match["link"].isspace()))
        is_long = len(value) >= 20 and not _PATH.fullmatch(value)
        return has_digit and is_long and not match["link"].isspace()
    if match["quote"] or has_digit:
        return True
    if _PROSE.fullmatch(value.rstrip("!")):
        return False
    if match["link"].isspace() or (match["link"].endswith("to ") and value.islower()):
        return bool(re.search(r"[!@#$%^&*+]\w", value))
    if match["sign"] == "=" or not (value.isalpha() and value[1:].islower()):
        return True
    # A plain word is a password only where the sentence ends with it.
    end = match.start("bare") + len(value)
    return end < match.end() or bool(_SENTENCE_END.match(match.string, end))
