"""What a Korean sentence does."""

import re

from hegi_memory.extract.rules import korean_cues as cues
from hegi_memory.extract.rules.acts import Act, Known, Move, Reaction, sentence, task

_HEADINGS: dict[Move, re.Pattern[str]] = {
    "heading": cues.DECISION_HEADING,
    "task_heading": cues.TASK_HEADING,
}


def tidy(text: str) -> str:
    return cues.PREAMBLE.sub("", text.replace("**", "")).strip()


def reaction(text: str) -> Reaction:
    if cues.OBJECTION.search(text):
        return "objection"
    plain = cues.TAIL.sub("", text)
    if not cues.ONLY_AGREEING.fullmatch(plain) or plain.startswith("감사"):
        return ""
    return "assent" if cues.ASSENT.search(plain) else "noted"


def clauses(text: str, known: Known) -> list[str]:
    """ "민준은 표를 만들고, 지수는 그림을 그려 주세요" is two requests."""
    found, start = [], 0
    for gap in re.finditer(r"(?<=[가-힣]고),? ", text):
        later = text[gap.end() :]
        if cues.MYSELF.search(" ".join(later.split()[:2]) + " ") or _owner(later, known)[0]:
            first = text[start : gap.start()]
            if _owner(first, known)[0] or cues.MYSELF.search(first) or cues.DECIDED.search(first):
                found.append(first)
                start = gap.end()
    return [*found, text[start:]]


def classify(raw: str, known: Known) -> Act:
    text = tidy(raw)
    bare = cues.TAIL.sub("", text)
    for move, heading in _HEADINGS.items():
        if found := heading.fullmatch(text if text.rstrip().endswith(":") else bare):
            return Act(move, found["rest"] or found.groupdict().get("after") or "")
    if cues.ADOPTION.fullmatch(bare):
        return Act("adoption", text)
    if cues.RETRACTION.search(bare) and not cues.DECIDED.search(re.sub("없던 .*", "", bare)):
        return Act("retraction", text)
    if cues.OPEN.search(bare):
        return Act("open", text)
    if act := _assignment(bare, known) or _suggestion(bare):
        return act
    if cues.QUESTION.search(bare):
        return Act("question", text)
    if cues.HEDGE.search(bare):
        return Act("remark", text)
    return _settlement(bare) or _statement(text, bare)


def listed_task(text: str, known: Known) -> Act:
    """An item under "할 일:", where a name and a noun are enough."""
    if named := re.match(r"([가-힣]{2,4}|[A-Za-z]+) ?[:–—-] +(.+)", text):
        return Act("request", _as_task(named[2]), known(named[1]) or named[1])
    owner, rest = _owner(text, known, is_listed=True)
    return Act("request", _as_task(rest), owner)


def is_rule(text: str) -> bool:
    bare = cues.TAIL.sub("", text)
    return bool(cues.RULE.search(bare) or cues.DUE_NOUN.search(bare)) and not cues.HEDGE.search(
        bare
    )


def _settlement(bare: str) -> Act | None:
    if cues.IDLE.search(bare) and not re.search("기로|로 (?:결정|확정)", bare):
        return None
    if cues.DECIDED.search(bare):
        return Act("decision", sentence(re.sub("(?<=[했됐었였])고$", "습니다", bare)))
    if cues.AGENDA.search(bare):
        return None
    if cues.LET_US.search(bare) or (
        cues.STANDING.search(bare) and re.search("(?:[다요것]|금지)$", bare)
    ):
        return Act("ruling", sentence(bare))
    return None


def _suggestion(bare: str) -> Act | None:
    if cues.ASKS_WHICH.search(re.sub(r"(?:좋|나)을까|어떻습니까", "", bare)) or cues.IDLE.search(
        re.sub(r"좋겠\S+$", "", bare)
    ):
        return None
    for form, wording in cues.SUGGESTIONS.items():
        if found := form.fullmatch(bare):
            return Act("suggestion", sentence(wording.format(found["body"])))
    return None


def _assignment(bare: str, known: Known) -> Act | None:
    if labelled := cues.LABELLED_OWNER.search(bare):
        rest = bare[: labelled.start()] + bare[labelled.end() :]
        return Act("request", _as_task(rest), known(labelled["who"]) or labelled["who"])
    owner, rest = _owner(bare, known)
    has_limit = "까지" in bare.replace("여기까지", "")
    if cues.IDLE.search(bare) and not has_limit:
        return None
    if cues.REQUEST.fullmatch(rest):
        is_rule = (
            cues.STANDING.search(bare)
            or bare.endswith("마세요")
            or (not owner and re.search("항상|반드시|모든", bare) and not has_limit)
        )
        return Act("rule", sentence(bare)) if is_rule else Act("request", _as_task(rest), owner)
    if cues.QUESTION.search(bare) or cues.HEDGE.search(bare):
        return None
    if cues.MYSELF.search(bare) and (
        cues.WILL.search(bare) or cues.IN_CHARGE.search(bare) or bare.endswith("고")
    ):
        return Act("promise", _as_task(cues.MYSELF.sub("", bare)))
    is_planned = (
        cues.DECIDED.search(bare)
        or cues.LET_US.search(bare)
        or bare.endswith("고")
        or (has_limit and not cues.DONE.search(bare))
    )
    if owner and (is_planned or cues.IN_CHARGE.search(bare)):
        return Act("request", _as_task(rest), owner)
    is_choice = cues.DECIDED.search(bare) or cues.STANDING.search(bare) or cues.AGENDA.search(bare)
    if cues.WILL.search(bare) and not is_choice and (has_limit or not _is_choice(bare)):
        return Act("promise", _as_task(bare))
    return None


def _is_choice(bare: str) -> bool:
    """ "분할은 부록에 넣겠습니다" says how a thing will be, not who does it."""
    return bool(cues.RULE.search(bare) and re.search(r"[은는로] |대신|말고", bare))


def _owner(text: str, known: Known, is_listed: bool = False) -> tuple[str, str]:
    """Who is given the work, and the sentence without them."""
    for found in cues.CALLED.finditer(text + " "):
        name, particle = found["tag"] or found["name"], found["particle"] or ""
        is_first = found.start() == 0
        if particle in ("에게", "한테") and "맡" not in text:
            continue
        is_marked = (
            particle
            or found["pause"]
            or found["title"]
            or found["tag"]
            or is_listed
            or "담당" in text
        )
        is_person = (
            found["tag"]
            or (found["title"] and name not in ("교수", "선생", "모든", "다른"))
            or (particle in ("이는", "이가") and is_first)
        )
        speaker = known(name) or (known(name + particle[:1]) if particle else "")
        if (is_marked and (speaker or is_person)) or (is_first and cues.EVERYONE.fullmatch(name)):
            return speaker or name, (text[: found.start()] + text[found.end() :]).strip()
    return "", text


def _as_task(text: str) -> str:
    """As in a to-do list: 표를 정리해 주세요 is 표 정리, and 그려 주세요 is 그리기."""
    said = cues.TAIL.sub("", text).rstrip("?")
    noun = _as_noun(said)
    return task(said if noun == said else cues.OBJECT_MARK.sub("", noun))


def _as_noun(said: str) -> str:
    for ending, noun in cues.TASK_ENDINGS.items():
        if found := ending.search(said):
            return said[: found.start()] + noun
    if (found := cues.FAVOUR.search(said)) and found["last"] in cues.STEMS:
        return f"{said[: found.start()]}{cues.STEMS[found['last']]}기"
    if found := cues.PROMISED.search(said):
        last = found["last"]
        # Its final ㄹ belongs to the ending, except in 만들다 and the like.
        stem = last if last in "들열풀" else "" if last == "을" else chr(ord(last) - 8)
        return f"{said[: found.start()]}{stem}기"
    return said


def _telling(topic: str | None) -> str:
    return topic if topic and len(topic.split()) > 1 else ""


def _statement(text: str, bare: str) -> Act:
    if found := cues.AGENDA.search(bare):
        return Act("agenda", task(found["rest"] or _telling(found["what"]) or bare))
    if cues.CANCELLED.search(bare):
        return Act("cancelled", text)
    if cues.DONE.search(bare) and not cues.UNFINISHED.search(bare):
        return Act("done", text)
    return Act("rule", sentence(bare)) if is_rule(bare) else Act("remark", text)
