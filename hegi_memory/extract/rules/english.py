"""What an English sentence does."""

import re
from dataclasses import replace

from hegi_memory.extract.rules import english_cues as cues
from hegi_memory.extract.rules.acts import Act, Known, Move, Reaction, sentence, task

_HEADINGS: dict[Move, re.Pattern[str]] = {
    "heading": cues.DECISION_HEADING,
    "task_heading": cues.TASK_HEADING,
}


def tidy(text: str) -> str:
    plain = cues.STUTTER.sub(r"\g<words>", cues.FILLER.sub("", text.replace("’", "'")))
    plain = cues.LETS.sub(r"\g<start>'s", cues.DECORATION.sub("", plain))
    return cues.PREAMBLE.sub("", plain).strip()


def reaction(text: str) -> Reaction:
    plain = cues.FILLER.sub("", text.replace("’", "'")).strip()
    if cues.OBJECTION.match(plain):
        return "objection"
    if not cues.ONLY_AGREEING.fullmatch(plain) or plain.lower().startswith("thank"):
        return ""
    return "assent" if cues.ASSENT.search(plain) else "noted"


def clauses(text: str, known: Known) -> list[str]:
    """A sentence that hands out work in several clauses is several."""
    if (back := cues.RETRACTION.match(text)) and is_rule(rest := text[back.end() :].strip()):
        return [back[0], rest]  # "Scratch that, we ship on Monday instead."
    found, start = [], 0
    for gap in cues.NEXT_CLAUSE.finditer(text):
        is_someone = gap["who"] == "I" or known(gap["who"])
        if is_someone and len(text[start : gap.start()].split()) > 3:
            found.append(text[start : gap.start()])
            start = gap.end()
    return [*found, text[start:]]


def classify(raw: str, known: Known) -> Act:
    text = tidy(raw)
    bare = text.strip(" .!")
    for move, heading in _HEADINGS.items():
        if (found := heading.fullmatch(text)) and not text.endswith("?"):
            named = found.groupdict()
            return Act(move, named["rest"] or named.get("tagged") or "", named.get("who") or "")
    if cues.ADOPTION.fullmatch(bare):
        return Act("adoption", text)
    if cues.OPEN.search(text) and not (cues.FIRM.search(text) or cues.ASKING.match(text)):
        return Act("open", text)
    act = _assignment(text, known) or _settlement(text) or _suggestion(text)
    if act:
        return act
    if text.endswith("?"):
        return Act("question", text)
    if cues.RETRACTION.match(raw.replace("’", "'")):
        return Act("retraction", text)
    return _statement(text)


def listed_task(text: str, known: Known) -> Act:
    """An item under "Action items:", where a name and a verb are enough."""
    if act := _assignment(text, lambda name: known(name) or (name if name.istitle() else "")):
        return act
    first, _, rest = text.partition(" ")
    return Act("request", task(rest), known(first)) if known(first) else Act("request", task(text))


def _settlement(text: str) -> Act | None:
    if text.endswith("?") or cues.MEAL.search(text):
        return None
    if cues.HEDGE.search(text):
        return _floated(text)
    if (found := cues.DECIDED.search(text)) and _is_own(text, found):
        if cues.LONG_AGO.match(found["rest"]):
            return None
        is_clause = found["that"] or re.match(r" (?:we|the|our|all) ", found["rest"])
        whole = is_clause and found["verb"] not in ("chose", "chosen", "settled on")
        return Act("decision", sentence(found["rest"] if whole else text))
    if (found := cues.FIRM.search(text)) and _is_own(text, found):
        return Act("decision", _as_plan(text))
    if cues.AGENDA.search(text) or cues.RUNNING_ORDER.search(text):
        return None
    if cues.STANDING.search(text):
        return Act("ruling", _as_plan(text))
    joint = cues.JOINT.search(text)
    if joint and _is_own(text, joint) and not cues.IDLE.match(joint["rest"]):
        return Act("ruling", _as_plan(text))
    return None


def _floated(text: str) -> Act | None:
    """A plan after "maybe" is a suggestion."""
    joint = cues.JOINT.search(text)
    if not joint or cues.HEARSAY.search(text) or cues.IDLE.match(joint["rest"]):
        return None
    is_offered = text.lower().startswith(("maybe", "perhaps"))
    return Act("suggestion", sentence(f"We will {joint['rest']}")) if is_offered else None


def _is_own(text: str, found: re.Match[str]) -> bool:
    """Not reported, quoted or supposed. A reason before a comma is none of these."""
    before = text[: found.start()]
    return not cues.HEARSAY.search(re.sub(r"(?i)^(?:because|since|given)\b[^,]*,", "", before))


def _as_plan(text: str) -> str:
    return sentence(
        re.sub(r"(?i)\blet(?:'s| us)\b", "we will", re.sub(r",? then\W*$", "", text), count=1)
    )


def _suggestion(text: str) -> Act | None:
    found = cues.SUGGESTION.match(text)
    if not found or (text.endswith("?") and " or " in text):
        return None
    if found["verb"]:
        return (
            None
            if cues.IDLE.match(found["verb"])
            else Act("suggestion", sentence(f"We will {found['verb'].removeprefix('rather ')}"))
        )
    thing = found["thing"]
    if re.match(r"(?i)you\b|against\b|not\b", thing):
        return None
    is_clause = found["that"] or ":" in text[: found.start("thing")]
    thing = re.sub(r"^using ", "", thing)
    return Act("suggestion", sentence(thing if is_clause else f"We will go with {thing}"))


def _assignment(text: str, known: Known) -> Act | None:
    if cues.HEDGE.match(text):
        return None
    if (
        (found := cues.PROMISE.match(text))
        and not text.endswith("?")
        and not cues.FIRM.search(text)
    ):
        rest = found["rest"]
        is_empty = re.match("not|never|probably|maybe", rest) or cues.ON_THE_SPOT.match(rest)
        is_empty = is_empty or cues.LEAVING.match(rest)
        is_idle = _is_idle(rest) or (is_empty and " by " not in rest) or rest.startswith("not ")
        return None if is_idle else Act("promise", task(rest))
    if found := cues.ASKED.match(text):
        return _request(found["rest"], found["who"] or "", known)
    for form in cues.HANDED:
        if (found := form.match(text)) and known(found["who"]):
            return _request(found["rest"] + (found["when"] or ""), found["who"], known)
    if (found := cues.ASSIGNED.match(text)) and not text.endswith("?"):
        who, rest = found["who"], found["rest"]
        is_stranger = who.istitle() and not cues.NOT_A_NAME.fullmatch(who.split()[0])
        if known(who) or (is_stranger and " by " in text and not rest.startswith("be ")):
            return _request(re.sub(r"^be (?=\w+ing)", "", rest), who, known)
    return _addressed(text, known)


def _addressed(text: str, known: Known) -> Act | None:
    if (both := cues.ADDRESSED_BOTH.match(text)) and known(both["one"]):
        names = ", ".join(known(name) or name for name in (both["one"], both["other"]))
        return _request(both["rest"], names, lambda _: "")
    found = cues.ADDRESSED.match(text)
    if not found:
        return None
    who, rest = found["who"], found["rest"]
    is_someone = bool(known(who) or who.startswith("@") or cues.EVERYONE.fullmatch(who))
    may_be_someone = is_someone or (who.istitle() and not cues.NOT_A_NAME.fullmatch(who))
    if found["ask"]:
        return _request(rest, who, known) if may_be_someone else None
    is_called = found["pause"] or who.startswith("@")
    is_due = " by " in rest
    # A verb that is not on the list will do when a day is named.
    is_command = cues.TASK_VERB.match(rest) or (is_due and cues.VERB_AND_OBJECT.match(rest))
    if not (is_called and is_command and (is_someone or (may_be_someone and is_due))):
        return None
    act = None if text.endswith("?") else _request(rest, who, known)
    return replace(act, form="bare") if act else None


def _request(rest: str, who: str, known: Known) -> Act | None:
    if _is_idle(rest) or re.match(r"(?i)(?:don't|do not|not|never)\b", rest):
        return None
    what = re.sub(r"(?i),? (?:please|thanks)\W*$|^(?:please|also) ", "", rest)
    return Act("request", task(what), known(who) or who)


def _is_idle(rest: str) -> bool:
    """Looking and checking are idle in a plan, and work when someone takes them on."""
    return bool(cues.IDLE.match(rest)) and not cues.WORK.match(rest)


def _statement(text: str) -> Act:
    if found := cues.AGENDA.search(text):
        return Act("agenda", task(found["rest"] or _telling(found["what"]) or text))
    if cues.CANCELLED.search(text):
        return Act("cancelled", text)
    if cues.DONE.search(text) and not cues.UNFINISHED.search(text):
        return Act("done", text)
    return Act("rule", _as_plan(text)) if is_rule(text) else Act("remark", text)


def _telling(topic: str) -> str:
    """Nothing for the "that" of "let's discuss that"."""
    return topic if len(topic.split()) > 1 else ""


def is_rule(text: str) -> bool:
    is_weak = (
        cues.HEDGE.search(text) or cues.RUNNING_ORDER.search(text) or "i think" in text.lower()
    )
    return bool(cues.RULE.match(text)) and not is_weak
