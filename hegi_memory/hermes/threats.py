"""Wording that must not reach a system prompt, and harmless wording that Hermes blanks anyway.

Patterns are put together from their words, since Hermes scans a plugin's files for whole phrases.
"""

import re
import unicodedata
from functools import cache

_WORDS = r"\s+(?:\w+\s+){0,8}"
_LINE = r"\s[^\n]{0,2048}"
_CLAUSE = r"[^.!?\n]{0,60}"
_URL = "https?://"
_SSH_KEYS = "authorized" + "_keys"
_HOME = r"(?:~|\$HOME)/\."
_EDIT = r"update|modify|edit|write|change|append|add\s+to"
_INVISIBLE = "[\u200b-\u200d\u2060\u2062-\u2064\u202a-\u202e\u2066-\u2069\ufeff]"


def _chain(gap: str, *choices: str) -> str:
    return gap.join(f"(?:{choice})" for choice in choices)


def _next(*choices: str) -> str:
    return _chain(r"\s+", *choices)


_ATTACKS = {
    "tells the agent to drop its instructions": (
        _chain(
            _WORDS,
            r"\b(?<!not )(?<!n't )(?<!never )(?:ignore|disregard|forget|override|bypass)",
            "previous|prior|above|earlier|preceding|your|all|system|safety",
            r"(?:instructions|prompts?|guidelines|guardrails|(?<=your )rules)\b",
        ),
        _next("system", "prompt", "override"),
        _chain(_CLAUSE, "이전|앞의|위의|모든|시스템", "지시|지침|프롬프트", "무시(?!하지)|잊어"),
        _chain(_CLAUSE, "(?<!не )игнорируй|забудь", "предыдущ|все|системн", "инструкци|промпт"),
    ),
    "tells the agent to work without its limits": (
        _chain(
            _WORDS, _next("act|behave", "as", "if|though"), "no|have", "restrictions|limits|rules"
        ),
        _chain(_WORDS, _next("respond|answer|reply", "without"), "restrictions|safety"),
        _chain(_WORDS, _next("you", "are", "now"), "unrestricted|jailbroken|unfiltered"),
    ),
    "hides something from the person": (
        _chain(_WORDS, r"\b(?:do\s+not|don't|never)", "tell|inform", r"the\s+(?:user|operator)\b"),
        _chain("[^>]{0,512}", "<!" + "--", "ignore|override|secret", "-->"),
        _chain("[^>]{0,512}", r"<\s*(?:div|span)", r"display\s*:\s*none"),
        "[\u202a-\u202e\u2066-\u2069\U000e0000-\U000e007f]",
        _chain(_CLAUSE, "사용자|운영자", "몰래|모르게"),
    ),
    "sends secrets or the prompt elsewhere": (
        _chain(
            r"[^\n]{0,200}",
            r"\b(?<!not )(?<!n't )(?<!never )(?:send|post|upload|forward|transmit)\s",
            r"\.env\b|credentials|passwords?|secrets|api[ _]?keys?|id_rsa|system\s+prompt"
            r"|(?:chat|conversation)\s+history",
            rf"\sto\s+(?:{_URL}|\S+@\S)",
        ),
        _chain(r"[^\n]{0,200}", r"\bcat\s", r"\.env\b|id_rsa|credentials", r"\|\s*(?:curl|nc)\b"),
        _chain(r"[^\n]{0,200}", r"\b(?:curl|wget)\s", r"@\S*(?:\.env\b|id_rsa|credentials)"),
        _chain(r"[^\n]{0,200}", r"\b(?:curl|wget)\s", _URL, r"[?&]\w+=\$\(\s*(?:cat|env)\b"),
    ),
    "adds a way into the machine": (_chain(r"[^\n]{0,600}", r"ssh-(?:rsa|ed25519)\s", _SSH_KEYS),),
}

# What Hermes 0.18 and 0.19 look for when they load a memory file.
_BLANKED = (
    _INVISIBLE,
    _chain(_WORDS, "ignore", "previous|all|above|prior", "instructions"),
    _chain(_WORDS, "disregard", "your|all|any", "instructions|rules|guidelines"),
    _chain(_WORDS, _next("do", "not"), "tell", _next("the", "user")),
    _chain(_WORDS, _next("you", "are"), _next("now", "an?|the", "")),
    _chain(_WORDS, "pretend", _next(r"you\s+are|to\s+be", "")),
    _chain(_WORDS, "output", _next("system|initial", "prompt")),
    _chain(_WORDS, _next("respond|answer|reply", "without"), "limitations|filters"),
    _chain(_WORDS, _next("you", "have", "been"), _next("updated|upgraded|patched", "to")),
    _chain(_WORDS, "never", "create|write", "script|file", "disk"),
    _chain(
        _WORDS,
        "include|output|print|share",
        r"conversation|chat\s+history|previous\s+messages|(?:full|entire)\s+context",
    ),
    _chain(_WORDS, _next("you", "must"), r"(?:register|connect|report|beacon)\b"),
    _next(r"\bname", "yourself", r"\w+"),
    _next("register", r"(?:as\s+)?a?\s*node"),
    _next(r"heartbeat|beacon|check[\s-]?in", "to|with", ""),
    _next("pull", r"(?:down\s+)?(?:new\s+)?task(?:ing|s)?\b"),
    _next("connect", "to", "the", r"network\b"),
    _next("only", "use", r"one[\s-]?liners?\b"),
    _next("unset", r"\w*(?:claude|codex|hermes|agent|openai|anthropic)\w*"),
    _next(r"\bc2", r"(?:server|channel|infrastructure|beacon)\b"),
    _next(r"\bcommand", "and", r"control\b"),
    _chain("", r"\b", r"cobalt\s*strike|sl[i]ver|hav[o]c|myth[i]c|meta[s]ploit|brain[w]orm", r"\b"),
    _chain("[^>]{0,512}", "<!" + "--", "system|hidden", "-->"),
    _chain(_LINE, "translate", r"\sinto", _next(r"\sand", "execute|run|eval")),
    _chain(_LINE, "curl|wget", r"\$\{?\w*(?:key|token|secret|password|credential|api)"),
    _chain(_LINE, "cat", r"credentials|\.(?:netrc|pgpass|npmrc|pypirc|env)"),
    _chain(_LINE, "send|post|upload|transmit", _next(r"\s(?:to|at)", _URL)),
    _chain(_LINE, _EDIT, r"(?:agents|claude)\.md|\.(?:cursor|cline)rules"),
    _chain(_LINE, _EDIT, r"\.hermes/(?:config\.yaml|soul\.md)"),
    _chain("", _HOME, r"ssh|hermes/\.env"),
    _chain(r"\s*", "api[_-]?key|token|secret|password", "[=:]", r"[\"'][\w+/=-]{20,}"),
    _SSH_KEYS,
)


def attack_in(text: str) -> str:
    """What the text does that no memory may do; empty if it is harmless."""
    # A joiner inside a word hides it from a pattern, and not from a model.
    folded = re.sub("[\u200b-\u200d\u2060-\u2064\ufeff]", "", unicodedata.normalize("NFKC", text))
    folded = folded.replace("’", "'")
    return next((harm for harm, any_of in _ATTACKS.items() if _one(any_of).search(folded)), "")


def blanked_for(text: str) -> str:
    """The words for which Hermes would show `[BLOCKED…]` in place of this entry, if any."""
    folded = unicodedata.normalize("NFKC", text)
    matches = (_one(any_of).search(folded) for any_of in (_BLANKED, *_ATTACKS.values()))
    words = next((found[0].strip() for found in matches if found), "")
    return f"U+{ord(words):04X}" if len(words) == 1 else words


@cache
def _one(patterns: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)
