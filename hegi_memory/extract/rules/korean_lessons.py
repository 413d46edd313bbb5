"""How Korean marks an instruction or a fact as lasting: by adverbs, particles and verb endings.

A topic (은/는) with a verb in the plain present says how things are. An order lasts if an adverb
says so, or if its topic is a kind of thing (날짜는, 주석은) and not one at hand.
"""

import re

from hegi_memory.language.detect import syllables_ending_in
from hegi_memory.language.patterns import any_of, either, pieces
from hegi_memory.language.sentences import Strength

_SMALL_TALK = any_of(r"아 야 음 응 네 아참 참 고마워요? 좋아요? 그리고 근데 그런데 @\w+")
_OBJECTION = either(r"""
    아니[야요지]? | 아뇨 | 아냐 | 틀렸[어잖]\S*? | 그게 아니[라고야] | 그렇게 말고 | 다시 말하지만
    | 몇 번을 말\S*? | (?:전에도 |아까 |내가 )?말했(?:잖아|지만|듯이)요?
""")
FILLER = re.compile(
    rf"(?:{_SMALL_TALK}(?:[,.!]\s*|\s+(?=아니))|(?:그리고|근데|그런데|@\w+)\s+"
    rf"|(?P<corrective>{_OBJECTION}(?:[,.!?]+\s*|\s+|$)))+"
)
REPROACH = re.compile(r"왜 (?:또|자꾸) |(?:또|자꾸) .*(?:네|어|니|냐|잖아|구나|야)요?\W*$")
_MAKING = any_of("만들어 작성해 써 그려 찾아 정리해 요약해 번역해 고쳐 짜 보여 알려 보내")
TASK = re.compile(rf".*{_MAKING} ?(?:줘|주세요|봐)")

_ASKED = either(r"""
    줘요? | 주세요 | 주십시오 | 주라 | [가-힣]세요 | 십시오 | 바랍니다 | 바래 | 부탁\S*
    | [어아해여]라 | 라고 | 라니까 | [가-힣]자 | 시다 | \s것 | [하쓰]기 | 도록
""")
_BARE = r"(?:[해써봐춰려켜워꿔겨러둬쳐내떠빼]|(?<![있없싶좋같많])[어아])요?"
_ASKS = re.compile(f"{_ASKED}$")
_ORDERS = re.compile(f"(?:{_ASKED}|{_BARE})$")
_FORBIDS = pieces(r"""
    지[는도]? ?(?:좀 )?(?:마|말아|말 것|말라|말자|말고) | 면 안 ?[돼됩된] | 금지 | 삼가 | 자제
    | 그만(?:해|둬|하|\s(?![됐할])) | (?:빼|생략해|피해)(?: ?줘| ?주세요)?요?$ | 지 않았으면
""")
_ALLOWS = pieces(r"[어아해써여]도 (?:돼|됩|된다|괜찮) | 필요 ?(?:는 )?없")
_CUSTOM = pieces("필수 | 원칙 | 규칙 | 관례 | 방침")
_MUST = re.compile(
    rf"야(?:만)? ?{any_of('해 돼 한다 된다 합니다 됩니다 함 하고')}|{_CUSTOM.pattern}"
)
_FROM_NOW = pieces(r"""
    앞으로는 | (?:이제|다음|담|지금|오늘|다음 ?번)부[터턴] | 다음(?:에|번에|번엔)는 | 다음엔 | 향후
    | 이후로는 | 이제는 | 기억해 ?[둬두] | 명심 | 알아 ?[둬두] | 잊지 ?마.*[,:]
    | ^기억해(?: ?줘)?[,:] | (?:거|것|걸|점) (?:꼭 )?(?:기억해|잊지)
""")
_ALWAYS = pieces(r"""
    항상 | 언제나 | (?<![가-힣])늘\s | 매번 | 반드시 | 무조건 | 기본값 | 기본적?으로 | 마다
    | 웬만하면 | 가급적 | 되도록 | 절대(?! ?(?:경로|값|좌표|안 |못 ))
    | 앞으로(?!의|도 잘| 일정| 계획| 할| 남은| ?\d| [한두세몇] ?[달주해년]| 어떻)
""")
_WHEN = pieces(r"""
    [가-힣] ?(?:때는|때에는|땐)\s | \s(?:경우|경우에는|시|시에는)\s | 전에는?\s | 통일
    | [한난은] (?:후|뒤|다음)에 | (?:모르|애매하|않으|없으|쓰려|하려)면\s
""")
_TOPIC = re.compile(r"(?:\S+ ){0,4}?\S*(?:[^하되있없않쓰다라]는|[^않같좋많작짧]은|에선|엔) ")
_TASTE = pieces(r"""
    선호 | 싫어 | 싫습 | 질색 | 좋아(?:해|합|한다|하니) | 편해 | 편합 | 거슬 | 좋겠 | 별로[야예에입]
    | (?:게|것이|편이|쪽이|걸) (?:더 |제일 )?(?:좋|편|낫|나아)
""")
_ATTRIBUTE = any_of("""
    이름 시간대 전공 직업 생일 직함 직책 호칭 아이디 이메일 모국어 근무.?시간 지도교수 소속 분야
""")
_IDENTITY = pieces(rf"""
    [라이]고 불러 | (?:^|\s)(?:내|제) (?:\S+ )?{_ATTRIBUTE}\S*\s | 라고? 하면 .*(?:뜻|말|의미)
""")
_I = re.compile(r"(?:나는|난|저는|전) ")
_PLACE = any_of(
    "프로젝트 서버 저장소 레포 리포 팀 머신 컴퓨터 환경 장비 클러스터 노트북 맥 피시 pc"
)
_OURS = pieces(rf"우리 | 저희 | (?:^|\s)[이내제] {_PLACE} | 사내 | 회사 | 연구실 | 여기서?는")
_SETTING = pieces("""
    서버 | db | 디비 | 데이터베이스 | 포트 | 브랜치 | 저장소 | 배포 | 스테이징 | 운영 | vpn | 프록시
    | 방화벽 | api | ci | 클러스터 | 백업 | nas | 프린터 | 도커 | gpu | 로그 | 폴더 | 경로 | 환경
    | 설정 | 버전 | 계정 | 패키지 | 빌드
""")
_KIND = pieces("""
    답변 | 대답 | 응답 | 설명 | 코드 | 주석 | 커밋 | 변수 | 함수 | 파일 ?[명이] | 들여쓰기 | 테스트
    | 날짜 | 시간 | 숫자 | 금액 | 단위 | 통화 | 인용 | 출처 | 참고문헌 | 용어 | 약어 | 호칭 | 맞춤법
    | 보고 | 문서 | 논문 | 회의록 | 메일 | 요약 | 그래프 | 그림 | 링크 | 알림 | 일정 | 리뷰 | pr
    | 나한테 | 저한테 | 제게 | 내게 | 모든
""")
_HABIT = pieces(r"매[일주달월년] | 주로 | 보통 | 평소 | 원래 | 주말 | 평일 | 요일에 | 밤 | 새벽")
_LIMITED = pieces(r"(?:에서|으로|로|에)만\s | [가이] 아니라 | 아니고 | \s대신 | \s말고 | 밖에")
_STYLE = pieces(r"""
    짧게 | 간결 | 길어 | 길다 | 장황 | 존댓말 | 반말 | 높임말 | 한국어로 | 영어로 | 한글로 | 이모지
    | 이모티콘 | 말투 | 불릿 | \b표로 | 결론부터 | 서론 | 칭찬 | 사과 | 인사말 | 케이스로 | 존칭
""")
_POINTING = pieces(rf"""
    (?:^|\s)[이그저][거건걸것게] | (?:^|\s)(?:이|그|저|위|해당) (?!{_PLACE})
    | [첫두세네] ?번째 | 여기서\s | 좀 더
    | (?:^|\s)\d+ ?(?:개|페이지|쪽|행)(?:\s|[은는을를이])
""")
_PASSING = pieces(r"""
    오늘 | 내일 | 어제 | 모레 | 아까 | 방금 | 지금 | 당장 | 아직 | 일단 | 우선은?\s | 이번 | 잠깐
    | 잠시 | 당분간 | 임시 | 나중에 | 이따 | 현재 | 다음 ?주 | 요즘 | 이제\s
    | 끝나면 | 되면\s | 다 하면
""")
_HEARSAY = pieces(r"""
    (?:[라다자]고|라며) ?(?:하셨|했(?!잖)|하더|하던|한다|합니다|들었)
    | (?:[라다자]고|라며) ?(?:적혀|써 ?있|되어|돼 있|나와)
    | [한는된신]대요?$ | [달으하]래요?$ | 더라 | 던데 | [다라]는 \S+ (?:써|만들|작성)
""")
_NOT_MEANT = pieces(r"""
    것 같 | 듯 | 아마 | [을일할]지도 | 려나 | 걱정 | 신경 ?쓰지 | 고마 | 감사 | 수고 | 미안
    | 죄송 | 부담 | 무리 | 농담 | 장난 | ㅋㅋ | 헷갈 | 까먹 | 번역해 | 잘 부탁
    | [할볼을줄갈둘]게요?$ | 모르겠 | 배고 | 네요?$ | 싶[어다습] | 거야$ | 중이[야에]
""")
_QUESTION = pieces(r"""
    (?<!라니)(?:까|나요|가요|니|냐|는지|건가|을래|줄래|어때)요?$
    | (?:^|\s)(?:왜|뭐|어떻게|어디|언제|누가)\s
""")
_REQUEST = re.compile(r"(?:줄래|주겠|주실래|줄 수|주실 수|말아 ?줄)\S* ?\S*\?$")
_TROUBLE = pieces(r"""
    (?<!면 )안 ?[돼됩] | 죽 | 느려 | 실패 | 오류 | 에러 | 다운 | 문제 | 이상해 | 고장 | 버그 | 멈춰
    | 어려워 | 피곤
""")
# A failure that is stated with its lasting cause is how things are.
_CONSTRAINT = pieces(r"(?:없으면|없이는|안 [하켜쓰]면|않으면|전용이라서?|정책상)\s")
_STATES = re.compile(r"(?:[다요야어아해돼써워려여와가라져혀겨셔임음함됨]|거든)$")


# The past tense closes a syllable with ㅆ. So do 있 and 겠, and "I told you" is an order.
_PAST = re.compile(rf"[{syllables_ending_in(20)}](?<![있겠])(?!(?<=했)잖)[^ ]*$")
# After a verb, which ends in ㄹ (쓸 때), 때 means "whenever"; after a noun, one occasion.
_WHENEVER = re.compile(f"[{syllables_ending_in(8)}] 때 ")


def strength(sentence: str) -> Strength:
    text = sentence.rstrip(".!~ ")
    if text.endswith("?"):
        is_lasting = _REQUEST.search(text) and (_FROM_NOW.search(text) or _ALWAYS.search(text))
        return Strength.STANDING if is_lasting else Strength.NONE
    if _QUESTION.search(text) or _HEARSAY.search(text):
        return Strength.NONE
    if _FROM_NOW.search(text) and text.count(" ") > 1:
        return Strength.NONE if re.search("[할볼을]게요?$|것 같", text) else Strength.STANDING
    if _PAST.search(text) or _NOT_MEANT.search(text) or _PASSING.search(text):
        return Strength.NONE
    found = _strength(text.removeprefix("참고로 "), text.startswith("참고로"))
    if found and found < Strength.STANDING and _POINTING.search(text):
        return Strength.STEERING if _STYLE.search(text) else Strength.NONE
    return found


def _strength(text: str, is_notice: bool) -> Strength:
    if _IDENTITY.search(text):
        return Strength.STANDING
    is_trouble = _TROUBLE.search(text.rpartition(", ")[2][-12:]) and not (
        _LIMITED.search(text) or _CONSTRAINT.search(text)
    )
    forbids, must = _FORBIDS.search(text), _MUST.search(text)
    if is_trouble and not (forbids or must or _ASKS.search(text)):
        return Strength.NONE
    orders = forbids or must or _ORDERS.search(text)
    if orders and _ALWAYS.search(text):
        return Strength.STANDING
    if _TASTE.search(text) or (forbids and text.count(" ") > 1) or (orders and _WHEN.search(text)):
        return Strength.GENERAL
    is_asked = forbids or must or _ASKS.search(text) or _ALLOWS.search(text)
    found = Strength.NONE if is_asked else _fact(text, is_notice)
    if found < Strength.GENERAL and (orders or is_asked or text.endswith("로")):
        found = max(found, _order(text, bool(must or _ALLOWS.search(text))))
    if found < Strength.GENERAL and _STYLE.search(text) and len(text) < 30:
        is_manner = re.search("답|말해|존댓말|반말|라니까", text)
        return Strength.GENERAL if is_manner else Strength.STEERING
    return found


def _order(text: str, is_norm: bool) -> Strength:
    topic = _TOPIC.match(text)
    if topic:
        subject = topic[0]
        is_kind = (
            _KIND.search(text[: topic.end() + 4])
            or _OURS.search(subject)
            or _SETTING.search(subject)
        )
        says_how = is_norm or re.search(r"로(?:만| |$)|[게히에서] |꼭 |까지만|부터 ", text)
        is_custom = is_norm and (_HABIT.search(text) or _CUSTOM.search(text))
        if (is_kind and says_how) or is_custom or _STYLE.search(text):
            return Strength.GENERAL
    if _LIMITED.search(text):
        return Strength.GENERAL if re.search("써|쓰|사용", text) else Strength.IF_CORRECTING
    if _WHENEVER.search(text):
        return Strength.GENERAL
    return Strength.IF_CORRECTING if topic else Strength.NONE


def _fact(text: str, is_notice: bool) -> Strength:
    if not _STATES.search(text):
        return Strength.NONE
    is_topical = _TOPIC.match(text) or _I.match(text)
    is_placed = _OURS.search(text) or _SETTING.search(text)
    if is_notice or (is_placed and _LIMITED.search(text)):
        return Strength.GENERAL
    is_practice = _KIND.search(text) and re.search("로 .*(?:니다|[린한쓴는]다)$", text)
    if is_topical and (is_placed or is_practice or _I.match(text) or _HABIT.search(text)):
        return Strength.GENERAL
    return Strength.IF_CORRECTING if is_topical else Strength.NONE
