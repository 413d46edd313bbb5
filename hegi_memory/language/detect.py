"""Which language a conversation is in."""

import re
from collections.abc import Iterable

from hegi_memory.model.phrases import Language

_NOT_PROSE = re.compile(r"```.*?```|`[^`\n]*`|https?://\S+|@\w+", re.DOTALL)
_KOREAN_WORD = re.compile(r"[가-힣\u1100-\u11ff]+")
_ENGLISH_WORD = re.compile(r"[A-Za-z]{2,}")


def detect(texts: Iterable[str], setting: str = "auto") -> Language:
    """The language that most of the texts are in, unless `setting` names one."""
    if setting != "auto":
        return "ko" if setting == "ko" else "en"
    lead = 0
    for text in texts:
        prose = _NOT_PROSE.sub(" ", text[:2000])
        # Korean sentences are full of English terms, and the reverse is rare.
        balance = 3 * len(_KOREAN_WORD.findall(prose)) - len(_ENGLISH_WORD.findall(prose))
        lead += (balance > 0) - (balance < 0)
    return "ko" if lead > 0 else "en"


def is_korean(text: str) -> bool:
    return re.search("[가-힣]", text) is not None
