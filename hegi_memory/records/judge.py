"""Asks a model how a claim relates to its neighbours, and believes only what it can quote."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from hegi_memory.language.grounding import quoted
from hegi_memory.language.terms import fold
from hegi_memory.model.ports import Model
from hegi_memory.util.text import one_line

Relation = Literal["same", "contradicts", "different", "unsure"]

INSTRUCTIONS = """\
A new claim is about to be added to a memory that already holds the numbered entries.
For each entry, give the claim's relation to it:
- same: the entry already says all that the claim says, in any wording or language.
- contradicts: both cannot hold at once, or the claim changes or reverses the entry. Another \
number, date, name or place for the same thing is a contradiction.
- different: both can hold, and the claim says something that the entry does not.
- unsure: you cannot tell.
For `same` and `contradicts`, copy the deciding words exactly: `claim_quote` from the claim and \
`entry_quote` from the entry."""

_TEXT = {"type": "string"}
_ITEM = {
    "entry": {"type": "integer"},
    "relation": {"enum": ["same", "contradicts", "different", "unsure"]},
    "claim_quote": _TEXT,
    "entry_quote": _TEXT,
}
_ITEMS = {"type": "object", "properties": _ITEM, "required": ["entry", "relation"]}
_SCHEMA = {
    "type": "object",
    "properties": {"judgements": {"type": "array", "items": _ITEMS}},
    "required": ["judgements"],
}
_NUMBER = re.compile(r"\d+(?:[.,:]\d+)*")
_NEGATION = re.compile(r"\b(?:not|no|never|cannot|without)\b|n['’]t\b|않|없|금지|\b(?:안|못)\b")


@dataclass(frozen=True)
class Judgement:
    relation: Relation
    clash: str = ""


def judge(model: Model, claim: str, entries: Sequence[str]) -> dict[int, Judgement]:
    """A judgement for each position in `entries` that the model spoke of.

    It sees numbers and no ids, so it has no way to name a memory that it was not shown.
    """
    numbered = [{"entry": at + 1, "text": text} for at, text in enumerate(entries)]
    data = json.dumps({"claim": claim, "entries": numbered}, ensure_ascii=False, indent=1)
    items = model.ask(INSTRUCTIONS, data, _SCHEMA).get("judgements")
    places = {str(at + 1): at for at in range(len(entries))}
    found: dict[int, Judgement] = {}
    for item in items if isinstance(items, list) else ():
        if isinstance(item, dict) and (at := places.get(str(item.get("entry")))) is not None:
            checked = _checked(item, claim, entries[at])
            if found.setdefault(at, checked).relation != checked.relation:
                found[at] = Judgement("unsure")
    return found


def _checked(item: dict[str, Any], claim: str, entry: str) -> Judgement:
    relation = str(item.get("relation")).strip().lower()
    if relation == "different":
        return Judgement("different")
    new, kept = (str(item.get(name) or "") for name in ("claim_quote", "entry_quote"))
    if _quotes(new, claim) and _quotes(kept, entry):
        if relation == "contradicts":
            return Judgement("contradicts", f"“{one_line(new, 120)}” ≠ “{one_line(kept, 120)}”")
        if relation == "same" and _may_repeat(fold(claim), fold(entry)):
            return Judgement("same")
    return Judgement("unsure")


def _quotes(quote: str, text: str) -> bool:
    """A clash can be a single digit, which is too short to be evidence elsewhere."""
    return quoted(quote, text) or quote.strip() in _NUMBER.findall(text)


def _may_repeat(claim: str, entry: str) -> bool:
    """A contradiction taken for a repeat would be lost, so a new number or a "not" overrules."""
    same_numbers = {*_NUMBER.findall(claim)} <= {*_NUMBER.findall(entry)}
    return same_numbers and bool(_NEGATION.search(claim)) == bool(_NEGATION.search(entry))
