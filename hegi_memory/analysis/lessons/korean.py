"""How Korean marks an instruction or a fact as lasting: mostly by adverbs and verb endings."""

import re

from hegi_memory.analysis.lessons.wording import Strength

FILLER = re.compile(
    r"(?:(?:아|야|음|응|네|그리고|근데|그런데|아참|참|고마워요?|좋아요?|@\w+)(?:[,.!]\s*|\s+(?=아니))"
    r"|(?:그리고|근데|그런데|@\w+)\s+"
    r"|(?P<corrective>(?:아니[야요지]?|아뇨|아냐|틀렸[어잖]\S*?|그게 아니[라고야]|몇 번을 말\S*?"
    r"|(?:전에도 |아까 |내가 )?말했(?:잖아|지만|듯이)요?|다시 말하지만)(?:[,.!?]+\s*|\s+|$)))+"
)
REPROACH = re.compile(r"(?:왜 )?(?:또|자꾸) .*(?:네|어|니|냐|잖아|구나|야)요?\W*$")

_ORDER = (
    r"(?:줘요?|주세요|주십시오|주라|[가-힣]세요|십시오|바랍니다|바래|부탁\S*|[해써봐춰려켜워꿔겨러둬쳐내]요?"
    r"|(?<![있없었았했됐겠싶])[어아]요?(?<!좋아)(?<!같아)(?<!많아)|[어아해여]라|라고|라니까|[하쓰]자|시다| 것|[하쓰]기|도록)$"
)
TASK = re.compile(
    r".*(?:만들어|작성해|써|그려|찾아|정리해|요약해|번역해|고쳐|짜) ?(?:줘|주세요|봐)"
)

_ORDERS = re.compile(_ORDER)
_FORBIDS = re.compile(
    r"지[는도]? ?(?:좀 )?(?:마|말아|말 것|말라|말자|말고)|면 안 ?[돼됩된]|금지|그만(?:해|둬|하|\s?좀)|삼가|자제"
    r"|(?:빼|생략해|피해)(?: ?줘| ?주세요)?요?$"
)
_MUST = re.compile(r"야(?:만)? ?(?:해|돼|한다|된다|합니다|됩니다|함|하고)|필수|원칙|규칙|관례|방침")
_FROM_NOW = re.compile(
    r"앞으로(?:는|도)|(?:이제|다음|담|지금|오늘|다음 ?번)부터|다음(?:에|번에|번엔)는|다음엔|향후|이후로는|이제는"
    r"|기억해 ?[둬두]|명심|알아 ?[둬두]|잊지 ?마.*[,:]|^기억해(?: ?줘)?[,:]|(?:거|것|걸|점) (?:꼭 )?(?:기억해|잊지)"
)
_ALWAYS = re.compile(
    r"항상|언제나|(?<![가-힣])늘 |매번|절대|반드시|무조건|기본적?으로|기본값|마다|앞으로|웬만하면|가급적|되도록"
)
_WHEN = re.compile(
    r" (?:때|땐|때는|때에는|경우|경우에는|시|시에는) |[기] 전에|[한난은] (?:후|뒤|다음)에|모든 |전부 |통일"
)
_TOPIC = re.compile(r"^(?:\S+ ){0,3}\S+(?:[은는]|에는|에선|엔) ")
_TASTE = re.compile(
    r"선호|싫어|싫습|질색|좋아(?:해|합|한다|하니)|(?:게|것이|편이|쪽이|걸) (?:더 |제일 )?(?:좋|편|낫|나아)|편해|편합|거슬|좋겠"
)
_SELF = re.compile(
    r"[라이]고 불러|(?:^| )(?:내|제) (?:\S+ )?(?:이름|시간대|전공|직업|생일|직함|호칭|아이디|이메일|모국어|근무 ?시간|지도교수)\S* "
    r"|^(?:나는|난|저는|전) .*(?:알레르기|채식|비건|색약|색맹|못 먹|안 먹|안 마|살아|살고|삽니다|근무|일해|일합|전공|[을를] 써|씁니다|써요|사용"
    r"|(?:자|생|수|원|사|너|어|가)(?:야|이야|예요|이에요|입니다)$)|(?:라고|라) 하면 .*(?:뜻|말|의미)"
)
_OURS = re.compile(
    r"우리|저희|(?:^| )이 (?:프로젝트|서버|저장소|레포|리포|팀|머신|컴퓨터|환경)|사내|회사|연구실|여기서?는|[내제] (?:노트북|컴퓨터|맥|피시|pc)"
)
_SETTING = re.compile(
    r"서버|db|디비|포트|브랜치|저장소|배포|스테이징|운영|vpn|프록시|방화벽|api|ci|클러스터|백업|nas|프린터|도커|gpu|로그|폴더|경로|환경"
)
_STATES = re.compile(
    r"(?:써|써요|쓴다|씁니다|쓰고 있\S+|사용\S*|필요\S*|없어요?|없습니다|없다|있어요?|있습니다|있다|돌아가\S*|돌아간다"
    r"|이?야|이에요|예요|입니다|이다|[가-힣](?:한다|된다|합니다|됩니다|해요|돼요?|거든|해)|열려\S*|막혀\S*|끊겨\S*)$"
)
_ONLY = re.compile(r"(?:에서|으로|로|에)만 |[가이] 아니라|아니고| 대신| 말고")
_STYLE = re.compile(
    r"짧게|간결|길어|길다|장황|존댓말|반말|높임말|한국어로|영어로|한글로|이모지|이모티콘|말투|불릿|표로"
)
_POINTS = re.compile(
    r"(?:^| )(?:이거|그거|저거|이건|그건|저건|이걸|그걸|이것|그것|(?:이|그|저|위|해당) (?!프로젝트|서버|저장소|레포|리포|팀|머신|컴퓨터|환경)"
    r"|[첫두세네] ?번째|\d+ ?(?:번|개|페이지|쪽|행)(?: |[은는을를이]))"
)
_PASSING = re.compile(
    r"오늘|내일|어제|모레|아까|방금|지금|당장|아직|일단|우선은?\s|이번|잠깐|잠시|당분간|임시|나중에|이따|현재|다음 ?주|요일까지|끝나면|되면 |다 하면"
)
_NOT_MEANT = re.compile(
    r"(?:[라다자]고|라며) ?(?:하셨|했|하더|하던|적혀|써 ?있|되어|돼 있|나와|한다|합니다|들었)|[한는다]대요?$|래요?$|더라|것 같|듯|아마|[을일할]지도|려나"
    r"|걱정|신경 ?쓰지|고마|감사|수고|미안|죄송|부담|[할볼을]게요?$|헷갈|까먹|[었았했됐였났졌렸왔갔봤](?:어|다|습니다|네|는데|지)요?$|번역해|네요?$"
)
_QUESTION = re.compile(
    r"(?:까|나요|가요|니|냐|는지|건가|을래|줄래|어때)요?$|(?:^| )(?:왜|뭐|어떻게|어디|언제|누가) "
)
_TROUBLE = re.compile(r"안 ?돼|안 ?됩|죽|느려|실패|오류|에러|다운|문제|이상해|고장|버그")


def strength(sentence: str) -> Strength:
    text = sentence.rstrip(".!~ ")
    is_request = re.search(r"(?:줄래|주겠|주실래|줄 수|주실 수|말아 ?줄)\S* ?\S*\?$", text)
    if is_request and (_FROM_NOW.search(text) or "항상" in text):
        return Strength.STANDING
    if text.endswith("?") or _QUESTION.search(text) or _NOT_MEANT.search(text):
        return Strength.NONE
    if _FROM_NOW.search(text) and text.count(" ") > 1:
        return Strength.STANDING
    found = _strength(text.removeprefix("참고로 "), text.startswith("참고로"))
    if not found or _PASSING.search(text):
        return Strength.NONE
    if _POINTS.search(text) and found < Strength.STANDING:
        return Strength.STEERING if _STYLE.search(text) else Strength.NONE
    return found


def _strength(text: str, is_notice: bool) -> Strength:
    forbids, must = _FORBIDS.search(text), _MUST.search(text)
    orders = forbids or must or _ORDERS.search(text)
    if _SELF.search(text):
        return Strength.STANDING
    # Bare 앞으로 also means "upcoming", as in 앞으로 일정.
    is_upcoming = re.match(r"앞으로(?:의| 일정| 계획| 할| 남은)", text)
    if orders and _ALWAYS.search(text) and not is_upcoming and not _is_trouble(text):
        return Strength.STANDING
    if _TASTE.search(text) or (forbids and text.count(" ") > 0):
        return Strength.GENERAL
    is_topical = _TOPIC.match(text)
    if orders and (
        _WHEN.search(text) or (is_topical and (must or re.search(r"로 |[게히] |에 |꼭 ", text)))
    ):
        return Strength.NONE if _is_trouble(text) else Strength.GENERAL
    return _fact(text, is_notice, bool(is_topical), bool(orders))


def _fact(text: str, is_notice: bool, is_topical: bool, orders: bool) -> Strength:
    is_limited = _ONLY.search(text)
    if _STATES.search(text) and (is_limited or not _TROUBLE.search(text)):
        is_placed = _OURS.search(text) or _SETTING.search(text)
        if is_notice or (is_placed and (is_topical or is_limited)):
            return Strength.GENERAL
        if is_topical:
            return Strength.IF_CORRECTING
    if orders and is_limited:
        return Strength.GENERAL if re.search("써|쓰|사용", text) else Strength.IF_CORRECTING
    if _STYLE.search(text) and len(text) < 30:
        return Strength.GENERAL if re.search("답|대답|말해|존댓말", text) else Strength.STEERING
    return Strength.NONE


def _is_trouble(text: str) -> bool:
    """ "늘 실패해" ends as an order does, and only complains."""
    return bool(
        re.search(r"(?:실패해|느려|죽어|이상해|멈춰|걸려|어려워|피곤해|(?<!면 )안 ?돼)요?$", text)
    )
