"""Picks the sentences that tell how the talk went: topics, positions, doubts and results."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby

from hegi_memory.analysis.minutes.claims import Claim, Conversation, Kind
from hegi_memory.analysis.minutes.rules.patterns import any_of, pattern
from hegi_memory.analysis.minutes.rules.utterances import Utterance
from hegi_memory.util.text import one_line

_DID = any_of("""
    (re)?ran | searched | checked | looked | fetched | downloaded | uploaded | saved | wrote
    created | updated | computed | plotted | restarted | executed | queried | opened | tested
    installed | generated | deleted | cleared | reviewed | pulled
""")
_DID_IN_KOREAN = any_of("""
    검색 | 실행 | 확인 | 저장 | 작성 | 조회 | 계산 | 수정 | 생성 | 재시작 | 업로드 | 다운로드
    정리 | 삭제 | 검토 | 완료
""")
_ACTIVITY = pattern(rf"""
    ^(i('ve| have)?( just| also)? )?{_DID}\b | ^i (read|found)\b
    {_DID_IN_KOREAN}(했|하였|해 ?[봤보두]) | 돌렸 | 돌려 ?봤 | 찾았 | 찾아 ?봤 | 읽었 | 올렸
""")
_KINDS: dict[Kind, re.Pattern[str]] = {
    "evidence": pattern(r"""
        https?:// | \b(doi|arxiv|et al|according to)\b | 에 따르면
        (?<![\w.])0\.\d+ | \d ?% | \bp ?[<=]
    """),
    "concept": pattern(r"""
        \b(we|i|let's|i'll|we'll) call (this|it|that)\b(?! a day)
        \b(is (called|defined as)|known as|new (concept|term))\b
        라고 (부[르릅]|정의) | 라는 (개념|용어)
    """),
    "direction": pattern(r"""
        \b(next step|long[ -]term|future work|follow-up (study|paper))\b
        \b(our|the) (goal|aim|focus|direction) (is|will)\b
        향후 | 다음 단계 | 장기적 | 후속 연구 | 연구 방향 | 목표는
    """),
}
_YES = pattern(r"(?:yes|네|예)[,.]")
_NO_IDEA = pattern(r"\b(?:don't know|not sure|no idea|good question)\b|모르겠|글쎄")
_LONGEST = 300


def claims(
    talk: Conversation, utterances: Sequence[Utterance], taken: Collection[int]
) -> list[Claim]:
    """`taken` are the places of the utterances that are already a decision or a task."""
    turns = [[*said] for _, said in groupby(utterances, lambda said: said.turn)]
    spent = {id(utterances[place]) for place in taken}
    found = _agenda(utterances)
    opening = next((said for said in utterances if len(said.words) > 2), None)
    if opening and opening.act.move in ("remark", "done") and opening.cite != found[0].cites[0]:
        found.append(_quoted("background", opening))
    for n, turn in enumerate(turns):
        free = [said for said in turn if id(said) not in spent and said.act.move != "agenda"]
        found += _contribution(talk, free)
        found += _disagreement(turn, turns[n - 1]) if n else []
        found += _open_questions(free, turns[n + 1 : n + 4])
        found += [
            _quoted(kind, said)
            for said in free
            for kind, cue in _KINDS.items()
            if said.act.move != "question" and cue.search(said.raw)
        ]
    return found


def _quoted(kind: Kind, *said: Utterance) -> Claim:
    text = " ".join(one.raw if one.reaction else one.said for one in said)
    return Claim(kind, one_line(text, _LONGEST), tuple(one.cite for one in said))


def _agenda(utterances: Sequence[Utterance]) -> list[Claim]:
    """What was announced; failing that, what the meeting opened with."""
    full = [said for said in utterances if len(said.words) > 1]
    people = [said for said in full if said.is_human]
    if announced := [said for said in people if said.act.move == "agenda"]:
        return [
            Claim("agenda", one_line(said.act.text, _LONGEST), (said.cite,)) for said in announced
        ]
    opening = [said for said in people[:3] if said.act.move == "question"]
    opening += [said for said in people if len(said.words) > 2] + full
    return [_quoted("agenda", said) for said in opening[:1]]


def _contribution(talk: Conversation, turn: Sequence[Utterance]) -> Iterator[Claim]:
    """The gist of one message. What an agent did is kept apart from what it argued."""
    did = [said for said in turn if not said.is_human and _ACTIVITY.search(said.said)]
    yield from (_quoted("activity", said) for said in did[:3])
    rest = [said for said in turn if said not in did and said.act.move != "open"]
    full = [said for said in rest if len(said.words) > 2]
    if not full:
        return
    lead = full[0]
    # "No." or "Most likely leakage." is the answer, and the next sentence its reason.
    short = rest[:1] if rest[0] is not lead and not lead.is_human else []
    advice = [
        said
        for said in full[1:]
        if said.act.move in ("suggestion", "question" if lead.is_human else "ruling")
    ]
    gist = [*short, lead, *advice[:1]]
    asks = any(said.act.move in ("question", "request") for said in gist)
    argues = not lead.is_human or talk.is_professor(lead.message)
    yield _quoted("position" if argues and not asks else "discussion", *gist)


def _disagreement(turn: Sequence[Utterance], before: Sequence[Utterance]) -> list[Claim]:
    """An objection, or a yes straight after another's no. A "no" to a question is an answer."""
    first, other = turn[0], before[0]
    if first.message.speaker == other.message.speaker:
        return []
    is_answer = before[-1].raw.endswith("?") and not pattern("disagree|반대|동의").search(first.raw)
    is_opposed = (
        other.reaction == "objection"
        and not other.is_human
        and not first.is_human
        and _YES.match(first.raw)
    )
    if not (is_opposed or (first.reaction == "objection" and not is_answer)):
        return []
    sides = [before[:2], turn[:2]] if is_opposed else [turn[:2]]
    text = " / ".join(
        f"{side[0].message.speaker}: {one_line(' '.join(s.raw for s in side), _LONGEST)}"
        for side in sides
    )
    return [Claim("disagreement", text, (first.cite, other.cite))]


def _open_questions(
    turn: Sequence[Utterance], after: Sequence[Sequence[Utterance]]
) -> Iterator[Claim]:
    is_told = False
    for n, said in enumerate(turn):
        if said.act.move == "open" and not is_told:
            is_told = True
            # "That is still open" needs the sentence before it.
            yield _quoted("question", *turn[max(0, n - (len(said.words) < 3)) : n + 1])
        elif said.act.move == "question" and said.is_human and len(said.words) > 1:
            replies = [t[0] for t in after if t[0].message.speaker != said.message.speaker]
            if (not replies and said is turn[-1] and len(after) < 3) or (
                replies and _NO_IDEA.search(replies[0].raw)
            ):
                yield _quoted("question", said)
