"""Tells work from the handling of an outage, by how much of the talk is about each."""

from collections.abc import Sequence

from hegi_memory.extract.rules.patterns import any_of, pattern
from hegi_memory.model.messages import Message
from hegi_memory.model.minutes import MeetingType

_FAILURE = any_of(r"""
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
_STUDY = any_of(r"""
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
