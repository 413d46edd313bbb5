"""The wordings that state a decision, a task or a topic outright, in English and Korean."""

from hegi_memory.language.patterns import any_line, pattern
from hegi_memory.model.claims import Kind

COMMAND = pattern(r"\s*(?:#(?P<hash>[a-z]+)\b|\[(?P<square>[a-z]+)\](?!\()):?\s*(?P<rest>.*)")
"""MeetBot's `#agreed`, and Mootbot's `[agreed]`."""
BALLOT = pattern(r"#vote\s+(.+) | (?:[+-]1|\+0)(?!\w)")
_COMMANDS: dict[Kind, str] = {
    "decision": "agreed agree accepted accept rejected reject failed",
    "action": "action",
    "agenda": "topic subtopic progress meetingtopic",
    "discussion": "info",
    "direction": "idea",
    "question": "help halp",
    "evidence": "link",
}
COMMANDS = {name: kind for kind, listed in _COMMANDS.items() for name in listed.split()}

_HEADINGS: dict[Kind, str] = {
    "decision": r"""
        (final |my |our )?decisions?( made)? | (decided|agreed)(?=\W*:) | final call
        it['’]s (official|decided)
        (최종 )?결정( ?사항|합니다|하겠습니다)? | 확정 | 합의( ?사항)?
    """,
    "action": r"action( items?| points?)? | to-?dos? | tasks? | 할 ?일 | 액션 ?아이템",
    "agenda": r"(today['’]s |the )?(agenda|topics?) | (오늘의? )?(안건|주제)",
    "question": r"([\w ]{0,20} )?(still open|open questions?) | 남은 (질문|문제) | 미해결",
}
_DECORATION = r"(?:_|[^\w`~\"'“‘«「])*"  # what is quoted or struck out heads nothing
HEADINGS = {
    kind: pattern(rf"{_DECORATION}{any_line(words)}\**(?:\s*:|\s[—–-]\s|(?<=니다)[.!]|$)\**\s*")
    for kind, words in _HEADINGS.items()
}
OPENING = pattern(r"(?:@\w+bot\b[,:]? *|(?:ok(?:ay)?|so|then|그럼),? |(?:alright|great|자), )*")

DECIDED = pattern(r"""
    ^([\w' ]{1,30}, )?we(['’]ve| have)?( all| just)? (decided|agreed(?! with)|settled on) \w
    ^we(['’]ll| will|['’]re going to| are going to) go with \w
    (로|기로) (최종 )?(결정|확정|합의)(합니다|(했|하였)(습니다|어요)|(하도록 )?하겠습니다|함)?\W*$
    기로 (합시다|합니다|했습니다|했어요|하겠습니다|하자|해요|하죠|함)\W*$
""")
RULED = pattern(r"""
    ^(actually,? )?(let['’]?s|we(['’]ll| will)) (go with|use|adopt|switch to|stick with) \w
    ^(actually,? )?let['’]?s (move|change) .* instead\W*$ | ^from now on,? \w
    로 (갑시다|가겠습니다|합시다|하죠|바꿉시다|변경합니다|통일합니다|정합니다|정했습니다)\W*$
""")
"""A decision when the professor says it, and otherwise only a wish."""
UNSURE = pattern(r"""
    \?\W*$ | \b(if|unless|maybe|perhaps|probably|might|whether|nothing|said|says)\b
    \b(last (year|month|week|time|term|meeting)|ago|back then|previously|originally)\b
    \b(lunch|dinner|a break)\b
    \b(with|use|on|to|do) (it|that|this|those|them|(option|plan) \w)\W*$
    만약 | 아마 | 작년 | 지난 ?(번|주|달|학기) | 예전 | 점심 | 회식 | 여기까지
    (그|이|저)(걸|것으)로 | (다음|나중)에 \S*(정하|결정|논의|얘기)
""")
NOT_YET = pattern(
    r"(none|pending|postponed|deferred|not yet|tb[ad]|없음|없습니다|보류|미정)( yet)?\W*$"
)
ASIDE = pattern(
    r".*\?\W*$ | thank | see you | good (work|job) | that['’]s all | 수고 | 감사 | 이상입"
)
CHANGE = pattern(r"\b(actually|instead|switch to)\b | 바꿉 | 바꾸 | 변경 | 말고 | 대신")
RETRACTION = pattern(r"""
    (no,? |actually,? )?(scratch|cancel|forget) that(?=\W*$|[,:;]) | 방금 (결정|건|말)[은는]? 취소
""")

_NAME = r"@?[^\W\d](?:[\w.-]*(?:\w|\.(?= )))?(?: (?-i:[A-Z])[a-z]+){0,2}"
_NAMES = rf"(?P<who>{_NAME}(?:(?:,? and\s|,\s|\s&\s|/|\s(?=@)){_NAME})*?)"
TITLE = r" ?(?:씨|님)| (?:학생|박사|선생|교수)님?|[아야](?=,|$)"
_KO_NAME = rf"@?\w+?(?:{TITLE})?"
_KO_NAMES = rf"(?P<who>{_KO_NAME}(?:(?:, |[와과] |이?랑 |하고 ){_KO_NAME})*?)"
_KO_PLEASE = r"(?:주세요|주십시오|줘요?|세요|부탁\w*|바랍니다|맡기로 \w+)\W*$"
_ALONE = r"(?!.*(?:씨가|님이|께서) )"  # nobody else is the subject of what follows
ASKED = (
    pattern(rf"{_NAMES}[,:]? (?:please|(?:can|could|would) you(?: please)?) (?P<what>.+)"),
    pattern(rf"(?:please|(?:can|could) you) (?P<what>.+), (?P<who>{_NAME})\W*$"),
    # With 가, a name may be the subject of a clause: 민준 씨가 만든 표.
    pattern(
        rf"{_KO_NAMES}(?:,|(?:이?는|은|께서|(?:이?가|이)(?!.*[든한준낸쓴린던신] )){_ALONE}) "
        rf"(?P<what>.+{_KO_PLEASE})"
    ),
)
NO_OBJECT = pattern(r"\w+(?: (?:it|them|these|those|by)\b|\W*$)")
"""Then the word before the request may be its object: "Figures, please redo them"."""
# A verb follows someone's name. In "Upload to Zenodo" a place follows a verb.
_TO = r" to(?= (?-i:[^A-Z@]))(?! (?:the|an?|our|my|be) )"
_ORDER = (
    r"(?!(?:be|not|never|need|want|i|we|it|the|this|that|is|are|did|do|you|my|our|your|thanks?"
    r"|he|she|they|there|have|has|was|\w+ will)\b)(?P<what>[^?]+)$"
)
TOLD = pattern(rf"(?![^,]+, \S+ will ){_NAMES}(?: will|{_TO}|,(?! (?-i:[A-Z]))|:) {_ORDER}")
"""Too common to be a task, unless it has a deadline or stands in a list of tasks."""
LISTED = pattern(rf"{_NAMES}(?: will|{_TO}|:| [—–-]) (?P<what>.+)")
LED = pattern(rf"(?P<who>{_NAME}(?: and {_NAME})?) (?!(?:\w+ed|\w+[^\Ws]s|said|and|to) ){_ORDER}")
"""MeetBot needs no "to": `#action minjun redo the figures`."""
IN_CHARGE = pattern(r"(?:담당자?|owners?|assignee) ?: ?(?P<who>[^,()]+)")
PLEASE = pattern(rf"""
    (?:[^,]+, )?(?:please|(?:can|could) (?:you|someone|anyone)(?: please)?) (?P<what>.+)
    .+{_KO_PLEASE}
""")
_NO_PROMISE = "be|not|never|need|want|expect|ask|let|have|wait|see|try|think|know|require|assume"
_KO_NO_PROMISE = "(부탁|요청|기다리|기다릴|받|시키|맡기|좋겠|모르겠)"
PROMISED = pattern(rf"""
    i(?:['’]ll| will) (?!(?:{_NO_PROMISE}|get \w+ to)\b)(?P<what>.+)
    (?!.*{_KO_NO_PROMISE})(.* )?(제가|내가){_ALONE} .+(겠습니다|게요|게)\W*$
""")
NO_TASK = pattern(
    r"(note|see|be|don['’]t|do not|remember that|keep in mind|let me|tell me|explain)\b"
)
NO_NAME = pattern(r"""
    i | we | you | it | this | that | and | but | also | now | yes | no | well | thanks | sorry | hi
    hey | next | first | finally | remember | need | talk | reply | write | try | go | move | switch
    good | fine | perfect | right | sure | guys | folks | again | meanwhile | otherwise | however
    anyway | instead | later | second | plus | oh | just | pls | can | could | would | how | what
    migrate | upgrade | add | note | someone | today | tomorrow | \w+ly | \w{3,6}day
""")
TAKEN = pattern(r"""
    (sure,? |yes,? )?i(['’]ll| will| can) (do|take|handle) (it|that)\b | will do\W*$
    (네,? )?제가 (할게|하겠|맡)
""")
REFUSED = pattern(
    r"(no|sorry)\b(?! problem| worries) | i (can['’]t|cannot|won['’]t) | .*(못 ?[하할합]|어렵)"
)
URGENT = pattern(r"\b(urgent(ly)?|asap|immediately|top priority)\b | 급[히하합해] | 긴급 | 최우선")
HANDED_OVER = pattern(r"\btakes? over\b | 이어받 | 넘겨받")
_PROGRESS: dict[Kind, str] = {
    "done": r"""
        ^i(['’]ve| have)?( just)? (finished|completed)\b | \b(is|are) (done|finished|complete)\W*$
        (끝냈|끝났|완료했|마쳤)(습니다|어요|어)\W*$ | 완료\W*$
    """,
    "cancelled": r"^no need to\b | \bis cancell?ed\W*$ | 취소(합니다|합시다) | 안 해도 (됩|돼)",
}
PROGRESS = {kind: pattern(listing) for kind, listing in _PROGRESS.items()}
NOT_DONE = pattern(r"\b(not|almost|nearly|half|when|once|until)\b | (?<!\w)(못|안|거의) (?!해도)")
MOVED = pattern(r"""
    ^(let['’]?s |please )?(move|push|postpone|extend)\b
    \b(is|was|been) (moved|postponed|extended)\b
    (미룹|연기합|연장합|연기했|연장했|연장됐|연장되었|미루겠)
""")
DEADLINE = pattern(r"""
    \bdeadline( for [^,]+?)? (is|has (been )?(moved|changed)|(was )?(moved|extended))\b(?! not)
    \b(move|push|extend)\w* .*\bdeadline\b
    (마감|기한)일?[은이을]? .*(입니다|이에요|예요|미룹|연기|연장|변경|바뀌)
""")

ANNOUNCED = pattern(r"^(today['’]s topic|the agenda) is\b | ^오늘의? (안건|주제)[은는]")
STILL_OPEN = pattern(r"\b(is|remains) (still )?(open|unresolved)\W*$ | 아직 미정 | 미해결")
OBJECTION = pattern(r"i (disagree|don['’]t agree) | (저는 )?(반대[합입]|동의하지 않)")
DID = pattern(r"""
    ^i(['’]ve| have)?( just| also)? ((re)?ran|wrote|(search|check|sav|creat|updat|restart|test)ed)\b
    (검색|실행|확인|저장|작성|조회|수정|재시작)(했|하였)
""")

_FAILURE = any_line(r"""
    outage | (^|(an|the|this) )incident(?![ -](level|report|rate)) | traceback | segfault
    (is|are|was|went|still|been|'s) down | crash(ed|ing) | (it|server|gateway|bot|job) crashes
    unreachable | unresponsive | not responding | stopped (responding|working) | tim(ed|ing) out
    connection refused | (disk|volume) (is |was )?full | no space left | out of (memory|disk) | oom
    (http|returns?|returning|error) [45]\d\d | 50[0234]s? errors? | 50[234]s
    (token|cert\w*|key) (has |had )?expired
""")
BROKEN = pattern(rf"""
    \b{_FAILURE}\b | 먹통 | 다운(?!로드|샘플|스트림) | 죽었 | 죽어 | 멈[췄춰춘] | 뻗 | 터졌
    (접속|연결|응답|로그인)[이가]? ?(안|없|끊|불가|실패) | (꽉|가득) ?[찼차] | 만료
    (서버|시스템|서비스|네트워크|게이트웨이|접속|봇) ?장애 | 장애가? ?(났|발생|복구|대응|원인|보고)
    (오류|에러)[가를]? ?(나|납|났|발생|뜨|떠)
""")
MENDING = pattern(r"""
    \b(restart\w*|reboot\w*|roll(ed|ing)? ?back|hotfix|back (up|online)|restored|recovered)\b
    \b(root cause|failover|logs? shows?|freed)\b
    재시작 | 재부팅 | 재기동 | 롤백 | 복구 | 정상화 | 정상 (동작|작동) | 로그[를에]
""")
_STUDY = any_line(r"""
    paper | experiment | hypothes[ie]s | dataset | baseline | analysis | manuscript | literature
    evaluat\w+ | survey | thesis | ablation | accuracy | benchmark | abstract | reviewer | study
    theory | seminar | conference | research | cohort | holdout | chapter | participant
""")
RESEARCH = pattern(rf"""
    \b{_STUDY}s?\b | 논문 | 실험 | 가설 | 데이터셋 | 분석 | 연구(?!실) | 평가 | 초록 | 초고 | 학회
    세미나 | 문헌 | 설문 | 베이스라인 | 정확도 | 이론 | 표본
""")
