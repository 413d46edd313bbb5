"""Picks the sentences that tell how the talk went: topics, positions, doubts and results."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from hegi_memory.extract.rules.acts import capitalised
from hegi_memory.extract.rules.utterances import Utterance
from hegi_memory.language import terms
from hegi_memory.language.patterns import any_line, pattern
from hegi_memory.model.claims import Claim, Kind, Talk
from hegi_memory.model.minutes import MeetingType
from hegi_memory.model.phrases import Phrase
from hegi_memory.model.sources import Message
from hegi_memory.util.text import one_line

_FAILURE = any_line(r"""
    outage | (^|(an|the|this) )incident(?![ -](level|report|rate)) | traceback | segfault
    (is|are|was|went|still|been|'s) down | crash(ed|ing) | (it|server|gateway|bot|job) crashes
    unreachable | unresponsive | not responding | stopped (responding|working) | tim(ed|ing) out
    connection refused | (disk|volume) (is |was )?full | no space left | out of (memory|disk) | oom
    (http|returns?|returning|error) [45]\d\d | 50[0234]s? errors? | 50[234]s
    (token|cert\w*|key) (has |had )?expired
""")
_BROKEN = pattern(rf"""
    \b{_FAILURE}\b | 먹통 | 다운(?!로드|샘플|스트림) | 죽었 | 죽어 | 멈[췄춰춘] | 뻗 | 터졌
    (접속|연결|응답|로그인)[이가]? ?(안|없|끊|불가|실패) | (꽉|가득) ?[찼차] | 만료
    (서버|시스템|서비스|네트워크|게이트웨이|접속|봇) ?장애 | 장애가? ?(났|발생|복구|대응|원인|보고)
    (오류|에러)[가를]? ?(나|납|났|발생|뜨|떠)
""")
_MENDING = pattern(r"""
    \b(restart\w*|reboot\w*|roll(ed|ing)? ?back|hotfix|back (up|online)|restored|recovered)\b
    \b(root cause|failover|logs? shows?|freed)\b
    재시작 | 재부팅 | 재기동 | 롤백 | 복구 | 정상화 | 정상 (동작|작동) | 로그[를에]
""")
_STUDY = any_line(r"""
    paper | experiment | hypothes[ie]s | dataset | baseline | analysis | manuscript | literature
    evaluat\w+ | survey | thesis | ablation | accuracy | benchmark | abstract | reviewer | study
    theory | seminar | conference | research | cohort | holdout | chapter | participant
""")
_RESEARCH = pattern(rf"""
    \b{_STUDY}s?\b | 논문 | 실험 | 가설 | 데이터셋 | 분석 | 연구(?!실) | 평가 | 초록 | 초고 | 학회
    세미나 | 문헌 | 설문 | 베이스라인 | 정확도 | 이론 | 표본
""")


def is_operational(text: str) -> bool:
    return bool(_BROKEN.search(text) or _MENDING.search(text))


def meeting_type(messages: Sequence[Message], has_outcome: bool) -> MeetingType:
    """One crash that is mentioned in passing makes no incident."""
    texts = [message.text[:2000] for message in messages if len(message.text.encode()) > 12]
    operational = sum(map(is_operational, texts))
    research = sum(bool(_RESEARCH.search(text)) and not is_operational(text) for text in texts)
    if operational >= max(2, len(texts) / 5) and any(map(_BROKEN.search, texts)):
        return "mixed" if research >= max(2, operational / 3) else "operational_incident"
    return "research_meeting" if research > 1 or has_outcome else "other"


def best(claims: Sequence[Claim], most: int) -> list[Claim]:
    """Those whose words recur in the talk. A word counts less once told, so topics take turns."""
    if len(claims) <= most:
        return list(claims)
    left = {n: terms.content(claim.text) for n, claim in enumerate(claims)}
    counts = Counter(word for said in left.values() for word in said)
    weights = {word: math.log(count) for word, count in counts.items()}

    def score(n: int) -> float:
        return math.fsum(weights[word] for word in left[n]) / math.sqrt(len(left[n]) + 1)

    for _ in range(most):
        for word in left.pop(max(left, key=score)):
            weights[word] /= 2
    return [claim for n, claim in enumerate(claims) if n not in left]


_DID = any_line("""
    (re)?ran | searched | checked | looked | fetched | downloaded | uploaded | saved | wrote
    created | updated | computed | plotted | restarted | executed | queried | opened | tested
    installed | generated | deleted | cleared | reviewed | pulled
""")
_DID_IN_KOREAN = any_line("""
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
_YES = pattern(r"(yes|네|예)[,.]")
_OBJECTS = pattern("disagree | don't agree | push back | 반대 | 동의")
_UNABLE = pattern(r"i (can't|cannot|won't) (?!agree|accept)")
_NO_IDEA = pattern(r"\b(don't know|not sure|no idea|good question)\b | 모르겠 | 글쎄")
# Greetings, offers of help, headings and what only announces a list.
_COURTESY = pattern(r"""
    ^(hi|hello|good (morning|afternoon|evening)|welcome|thanks?|see you)\b[^,:]*$ | \bagenda\b
    \blet's (get started|start|begin|wrap up)\W*$ | 안녕 | 안건 | 수고 | 감사합 | 시작(합|하[죠겠])
    ^(great|good|excellent) (question|point)\W*$ | ^(let me know|feel free|hope this helps)\b
    \b(happy|glad) to\b | \bwould you like me\b | ^좋은 (질문|지적) | ^필요하시면 | 다음과 같습니다
    ^#+\s | ^\*\*\d+\.$ | ^[^*.!?]*\*\*$ | ^\*\*[^*.!?]*\*\*$ | :\**$
""")
_STILL_OPEN = pattern(r"^[^:?]{0,40}(open|unresolved|남은|미해결)[^:?]{0,20}: *")
_DIFFERS = Phrase("{one} against {other}: {words}", "{one} ↔ {other}: {words}")
_LONGEST = 300
_MOST_LINES = 15
_TURNS_BACK = 3

Turn = Sequence[Utterance]


def claims(talk: Talk, utterances: Sequence[Utterance], taken: Collection[int]) -> list[Claim]:
    """`taken` are the places of the utterances that are already a decision or a task."""
    turns = [[*said] for _, said in groupby(utterances, lambda said: said.turn)]
    spent = {utterances[place] for place in taken}
    found = _agenda(utterances)
    spent |= {said for said in utterances if _COURTESY.search(said.raw)}
    opening = next((u for u in utterances if len(u.words) > 2 and u not in spent), None)
    is_scene = opening and opening.is_human and opening.turn < 3 and _is_told(opening, turns)
    if opening and is_scene and all(opening.cite not in claim.cites for claim in found):
        found.append(_quoted("background", opening))
        spent.add(opening)
    for n, turn in enumerate(turns):
        free = [said for said in turn if said not in spent and said.act.move != "agenda"]
        found += _contribution(talk, free)
        found += _disagreement(talk, turn, turns[max(0, n - _TURNS_BACK) : n][::-1])
        found += _open_questions(free, turns[n - 1] if n else (), turns[n + 1 : n + 4])
        found += [
            _quoted(kind, said)
            for said in free
            for kind, cue in _KINDS.items()
            if said.act.move != "question" and cue.search(said.raw)
        ]
    sections: dict[tuple[str, str], list[Claim]] = defaultdict(list)
    for claim in found:
        role = talk.by_id[claim.cites[0].id].role if claim.kind == "position" else ""
        sections[claim.kind, role].append(claim)
    return [claim for lines in sections.values() for claim in best(lines, _MOST_LINES)]


def _quoted(kind: Kind, *said: Utterance) -> Claim:
    return Claim(kind, _words(said), tuple(one.cite for one in said))


def _words(said: Turn) -> str:
    """The items of a list have no full stops to keep them apart."""
    *first, last = (one.shown for one in said)
    ended = (f"{text};" if text[-1:].isalnum() or text.endswith(")") else text for text in first)
    return one_line(" ".join((*ended, last)), _LONGEST)


def _agenda(utterances: Sequence[Utterance]) -> list[Claim]:
    """What was announced; failing that, what the meeting opened with."""
    full = [said for said in utterances if len(said.words) > 1]
    people = [said for said in full if said.is_human]
    if announced := [said for said in people if said.act.move == "agenda"]:
        return [
            Claim("agenda", one_line(said.act.text, _LONGEST), (said.cite,)) for said in announced
        ]
    people = [said for said in people if not _COURTESY.search(said.raw)]
    opening = [said for said in people[:3] if said.act.move == "question"]
    opening += [said for said in people if len(said.words) > 2] + full
    return [_quoted("agenda", said) for said in opening[:1]]


def _contribution(talk: Talk, turn: Turn) -> Iterator[Claim]:
    """The gist of one message. What an agent did is kept apart from what it argued."""
    did = [said for said in turn if not said.is_human and _ACTIVITY.search(said.said)]
    yield from (_quoted("activity", said) for said in did[:3])
    rest = [said for said in turn if said not in did and said.act.move != "open"]
    if not any(len(said.words) > 2 for said in rest):
        return
    gist, lead = _gist(rest), rest[0]
    asks = any(said.is_question or said.act.move == "request" for said in gist)
    argues = not lead.is_human or (talk.is_professor(lead.message) and not asks)
    yield _quoted("position" if argues else "discussion", *gist)


def _gist(turn: Turn) -> list[Utterance]:
    """All of a short message. Of a long one, how it opens and what it asks for or advises."""
    pointed = [said for said in turn[1:] if said.act.move in ("suggestion", "ruling", "question")]
    chosen, room = [turn[0]], _LONGEST - len(turn[0].shown)
    for said in dict.fromkeys([*pointed[:1], *turn[1:]]):
        room -= len(said.shown) + 1
        if room < 0 and any(len(one.words) > 2 for one in chosen):
            break
        chosen.append(said)
    return [said for said in turn if said in chosen]


def _disagreement(talk: Talk, turn: Turn, earlier: Sequence[Turn]) -> list[Claim]:
    """An objection, or a yes straight after another's no. A "no" to a question is an answer."""
    first = turn[0]
    others = [before for before in earlier if before[0].message.speaker != first.message.speaker]
    if not others or _UNABLE.match(first.raw):
        return []
    last = others[0][0]
    is_both_ways = last.reaction == "objection" and not (last.is_human or first.is_human)
    objects = first.reaction == "objection" and (_OBJECTS.search(first.raw) or not _asks(others[0]))
    if not (objects or (is_both_ways and _YES.match(first.raw))):
        return []
    # Whoever asked "do you agree?" is not the other side.
    other = next((before for before in others if not _asks(before)), others[0])[0]
    reasons = [said for said in turn if len(said.words) > 2] or turn
    names = {"one": first.message.speaker, "other": other.message.speaker}
    text = _DIFFERS(talk.language, **names, words=_words(reasons[:2]))
    return [Claim("disagreement", text, (first.cite, other.cite))]


def _is_told(said: Utterance, turns: Sequence[Turn]) -> bool:
    """Whether it states a fact for its own sake, not on the way to a question."""
    turn = next(turn for turn in turns if said in turn)
    return said.act.move in ("remark", "done") and not _asks(turn)


def _asks(turn: Turn) -> bool:
    return any(said.is_question for said in turn)


def _is_put_off(reply: Utterance) -> bool:
    return bool(_NO_IDEA.search(reply.raw)) or (reply.act.move == "open" and len(reply.words) < 3)


def _open_questions(turn: Turn, before: Turn, after: Sequence[Turn]) -> Iterator[Claim]:
    is_told = False
    for n, said in enumerate(turn):
        if said.act.move == "open" and not is_told:
            is_told = True
            if n == 0 and len(said.words) < 3 and before and _asks(before):
                continue  # "let's decide that later": the question itself is listed
            # "That is still open" needs the sentence before it.
            claim = _quoted("question", *turn[max(0, n - (len(said.words) < 3)) : n + 1])
            yield replace(claim, text=capitalised(_STILL_OPEN.sub("", claim.text)) or claim.text)
        elif said.act.move == "question" and said.is_human and len(said.words) > 1:
            replies = [t[0] for t in after if t[0].message.speaker != said.message.speaker]
            is_last_word = not replies and said is turn[-1] and len(after) < 3
            if is_last_word or (replies and _is_put_off(replies[0])):
                yield _quoted("question", said)
