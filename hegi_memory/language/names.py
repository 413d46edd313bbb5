"""Finds the speaker whom a name means: "Yuna", "@minjun" or 민준."""

import re
from collections.abc import Iterable
from functools import lru_cache

from hegi_memory.language.grounding import same_name

_INITIALS = "g,g,n,d,d,l,m,b,b,s,s,,j,j,ch,g,d,b,h"
_VOWELS = "a,ae,ya,yae,u,e,yu,ye,o,wa,wae,oi,yo,u,wo,we,wi,yu,u,i,i"
_FINALS = ",g,g,g,n,n,n,d,l,l,l,l,l,l,l,l,m,b,b,d,d,ng,d,d,g,d,b,d"
# People romanise their own names freely: Jisoo, Jisu; Hyun, Hyeon.
_SPELLINGS = {"woo": "u", "oo": "u", "eo": "u", "ou": "u", "eu": "u", "ee": "i", "ui": "i"}
_SPELLINGS |= {"k": "g", "t": "d", "p": "b", "r": "l", "-": ""}
_SPELLING = re.compile("|".join(_SPELLINGS))


def find(name: str, known: Iterable[str]) -> str:
    """The one known name that fits, or ""."""
    names = list(dict.fromkeys(known))
    exact = [other for other in names if other.casefold() == name.casefold()]
    fitting = exact or [other for other in names if is_same(name, other)]
    return fitting[0] if len(fitting) == 1 else ""


def is_same(one: str, other: str) -> bool:
    if not (one and other):
        return False
    if same_name(one, other) or same_name(other, one):
        return True
    return _sound(one) in _calls(other) or _sound(other) in _calls(one)


@lru_cache(4096)  # each name that is said is compared with every speaker's
def _calls(name: str) -> set[str]:
    """What someone may be called: any word of the name, or a Korean one without its surname."""
    words = name.split()
    given = [word[1:] for word in words if re.fullmatch("[가-힣]{3}", word)]
    return {_sound(word) for word in (*words, *given)}


@lru_cache(4096)
def _sound(name: str) -> str:
    latin = re.sub("[가-힣]", lambda match: _syllable(match[0]), name.casefold().lstrip("@"))
    return _SPELLING.sub(lambda match: _SPELLINGS[match[0]], latin)


def _syllable(syllable: str) -> str:
    rest, final = divmod(ord(syllable) - ord("가"), 28)
    initial, vowel = divmod(rest, 21)
    return _INITIALS.split(",")[initial] + _VOWELS.split(",")[vowel] + _FINALS.split(",")[final]
