"""What a lesson is about, and so where it belongs."""

import re

from hegi_memory.extract.rules import english_words as w
from hegi_memory.language.patterns import any_of, either, pieces, starts
from hegi_memory.model.lessons import About

_SENSITIVE = starts(r"""
    allerg | diabet | pregnan | depress | anxiety | adhd | autis | dyslex | cancer | chemo | therap
    | counsell?ing | medication | diagnosed | surgery | disabilit | colou?r.?blind | epilep | hiv\b
    | bipolar | miscarr | divorc | salary | in debt | probation | rehab | being (?:fired|let go)
    | (?:medical|sick|maternity|parental) leave | leave of absence | visa (?:status|expir)
    | home address | phone number
    | \w*알레르기 | 당뇨 | 임신 | 우울증 | 공황 | 투병 | \w*암 ?(?:진단|치료) | 입원 | 수술 | 복용
    | 색약 | 색맹 | 상담 ?(?:중|을 받|받) | 휴학 | 자퇴 | 병가 | 이혼 | 연봉 | 월급 | 징계 | 집 주소
    | 전화번호
    | аллерги | диабет | беремен | депресси | развод | зарплат | больничн | диагноз | дальтоник
""")
_CONFIDED = pieces(r"""
    between (?:you and me|us) | confidential(?:ly)?[,:] | keep (?:this|it) (?:private|to yourself)
    | (?:don't|do not|never) (?:tell|(?:mention|repeat) (?:it|this|that) to) (?:any|the other)
    | off the record | in confidence | (?:this|that|it)(?: is|'s) (?:private|confidential|a secret)
    | 비밀인데 | 비밀이야 | 비밀로 | 우리끼리 | (?:아무|사람들?)(?:한테|에게)[도는]? 말하지
    | между нами | по секрету | никому не (?:говори|рассказывай)
""")
# Too loose to make a lesson of a sentence, but enough to keep one out of the shared files.
_KIN = any_of("""
    wife husband spouse mother mom mum father dad parents son daughter kids? baby brother sister
    girlfriend boyfriend fianc\\w+ grand(?:m|p|fa)\\w+ family marriage
""")
_HEALTH = either(r"""
    psychiatr | psychologist | asthma | migraine | insomnia | arthritis | dementia | alzheimer
    | schizo | ptsd | ocd\b | anorexi | bulimi | (?:eating|sleep|mood) disorder | panic attack
    | mental health | burn(?:ed|t)[ -]?out | suicid | illness | disease | tumou?r | covid | ivf\b
    | heart (?:attack|condition) | had a stroke | blood pressure | hospitali[sz] | insulin
    | in (?:the )?hospital | antidepress | wheelchair | (?:is|was|been) (?:\w+ )?(?:ill|sick)\b
    | (?:drinking|drug|gambling) problem | alcoholi | addict | sober | passed away | funeral
    | 정신과 | 정신 ?건강 | 불면증 | 천식 | 지병 | 질환 | 장애인 | 난임 | 유산했 | 출산 | 중독
    | 병원에? ?다[녀니] | 약을? 먹 | 치료 ?(?:중|[를을]? ?받) | 돌아가[셨신] | 장례 | [부모]친상
    | психиатр | психолог | астм | болеет | болезн | больниц | алкогол | похорон | онколог
""")
_STANDING = either(r"""
    gay\b | lesbian | bisexual | transgender | religio | muslim | jewish | catholic | atheist
    | undocumented | arrested | criminal record | lawsuit | harass | misconduct | disciplinary
    | under investigation | improvement plan | laid off | (?:was|got|be) (?:fired|expelled)
    | resign | is (?:quitting|leaving the) | (?:another|a new) job\b | dropping out | gpa\b
    | (?:fail|flunk)\w* (?:his|her|their|my) | affair\b | is dating | broke up | bankrupt | mortgage
    | (?:makes?|earns?|owes?|is paid) (?:about |over )?(?:[$€£]\d|\d+k\b)
    | 학사 ?경고 | 학점 | 낙제 | 퇴사 | 이직 | 해고 | 파산 | 빚 | 대출 | 소송 | 성소수자 | 종교
    | 사귀 | 헤어[졌진] | уволи | увольн | отчисл | судимост | долг(?:и|ов|ах)\b | ипотек
""")
_IDENTIFIER = either(r"""
    ssn\b | social security | (?:passport|card|bank account|licen[cs]e) number\b | iban\b
    | date of birth | lives? at \d | \d{3}-\d\d-\d{4}\b | (?:\d{4}[ -]){3}\d{4}\b
    | \d{6}-[1-4]\d{6} | 01\d-\d{3,4}-\d{4} | 주민(?:등록)? ?번호 | (?:계좌|카드|여권) ?번호
    | паспорт | номер (?:карты|телефона)
""")
_FAMILY = either(rf"""
    (?:my|his|her|their|\w+'s) {_KIN}\b | 아내 | 남편 | 와이프 | 어머[니님] | 아버[지님] | 엄마
    | 아빠 | 부모님 | [남여]자 ?친구 | (?:жен[аыеу]|муж[ау]?|мам[аыеу]|отец|отца|сына?|дочь)\b
""")
_DELICATE = starts(f"{_HEALTH} | {_STANDING} | {_IDENTIFIER} | {_FAMILY}")
# "The salary column" is about a program, and tells nothing of anybody.
_DATA = re.compile(r"\b(?:\w+ ){1,2}(?:(?:field|column)s?\b|필드|컬럼)")
_LEAD_IN = r"(?:(?:fyi|note|remember|between (?:you and me|us)|confidentially)\W+(?:that )?)?"
_SOMEONE = r"(?:my |our )?(?!(?:the|this|that|it|there|what|how) )(?:[\w'.-]++ ){1,3}"
_IN_KOREAN = r"(?:\S++ ){0,3}\S+[은는이가] .*(?:중|중이\S+|있\S+|[이였했]\S+|야|예요|입니다)\W*$"
_SAYS_OF_SOMEONE = pieces(rf"""
    {_LEAD_IN}{_SOMEONE}(?:is|am|has|have|takes?|suffers?|earns?|was diagnosed)\b | i'm\s
    | (?=.*[은는이가] ){_IN_KOREAN} | у \w+\s | [나난저전] .*있\S+$
""")
_OF_A_NAME = pieces(r"""
    ([A-Z][a-z]+)(?: [A-Z][a-z]+)?(?:'s \w+)? (?:is|isn't|was|has|had|got|lost|can't|\w+ed)\s
    | ([A-Z][a-z]+) (?:sees|takes|lives|goes|struggles|suffers|drinks|smokes|feels)\s
    | (?:[가-힣]{2}이는|[가-힣]{2,3} ?(?:씨는|님은|학생은))\s | У [А-Я][а-я]+\s
""")
_AT_WORK = pieces(r"""
    \b(?:we|our|my|the \w+ (?:of|for)|in charge|responsible|owner|lead|contact|admin\w*)\b
    | \b(?:deprecated|read-only|banned|forbidden|required|allowed|installed|preferred|default)\b
    | \b(?:renamed|replaced|moved|used|only)\b | [\d/_`] | 담당 | 책임 | 맡
""")


def tells_of_someone(entry: str) -> bool:
    """No list holds all that is private, so a fact about a name that shows no work is taken so."""
    text = entry.replace("’", "'")
    found = _OF_A_NAME.match(text)
    if found is None or _AT_WORK.search(text.lower()):
        return False
    name = (found[1] or found[2] or "").lower()
    is_a_word = name in w.VERBS | w.PRONOUNS | w.DETERMINERS | w.QUANTIFIERS | w.ADVERBS
    return not (is_a_word or w.is_plural(name) or w.in_setting(text.lower().rstrip(".").split()))


def is_private(text: str) -> bool:
    """Health, money, family, standing, a personal number, or what was told in confidence."""
    return is_sensitive(text) or bool(_DELICATE.search(_plain(text)))


def is_sensitive(text: str) -> bool:
    """So plainly private that the rest of its message is too."""
    plain = _plain(text)
    return bool(_SENSITIVE.search(plain) or _CONFIDED.search(plain))


def is_private_fact(sentence: str) -> bool:
    """A statement of such a thing about someone. It needs no other sign that it will last."""
    return sentence[-1] != "?" and bool(_SAYS_OF_SOMEONE.match(sentence)) and is_sensitive(sentence)


def _plain(text: str) -> str:
    return _DATA.sub("", text.lower().replace("’", "'"))


_IDENTITY = starts(r"""
    call me | address me | i go by | my (?:\w+ )?(?:name|time ?zone|pronouns|role|title|birthday)
    | my \w+ hours | ^i(?:'m| am) | ^i (?:work|live|speak|teach|don't (?:eat|drink))
    | \S*불러 | [내제] (?:이름|시간대|전공) | ^(?:나는|난|저는|전) .*(?:살아|먹|마[셔십])
    | называй | зови | меня зовут | я (?:живу|работаю) | часовой пояс
""")
_PREFERENCE = starts(r"""
    ^i(?:'d| would| really)? (?:prefer|rather|like|love|hate|dislike|can't stand|don't like)
    | 선호 | 싫 | 좋아 | 편해 | предпочита | нравится | люблю | ненавижу | раздража | бесит
""")
_VERSION_CONTROL = starts(r"""
    git | commit | (?:force-)?push | branch | rebas | pull request | prs?\b | merge | changelog
    | 커밋 | 푸시 | 브랜치 | 머지 | коммит | пуш | ветк
""")
_TESTING = starts(r"(?:py)?test | lint | ci\b | 테스트 | 린트 | тест | линтер")
_ENVIRONMENT = starts(r"""
    server | database | db\b | port\b | vpn | proxy | docker | deploy | staging | prod(?:uction)?\b
    | sudo | api\b | network | cluster | backup | laptop | machine | host | gpu | nas\b
    | 서버 | 포트 | 배포 | 도커 | 노트북 | 백업 | сервер | порт\b | баз[аеуы]\b | депло | прод\b
""")
_CODE = starts(r"""
    code | repo\b | repositor | project | function | librar | import\b | indent | tabs | migration
    | schema | python | script | p?npm | pip\b | uv\b | director[yi] | variable
    | 코드 | 프로젝트 | 주석 | 들여쓰기 | 함수 | 변수 | код | проект | миграци
""")
_COMMUNICATION = starts(r"""
    answer | repl[yi] | respon | tone | emoji | apolog | bullet | summar | explain | concise | short
    | brief | verbose | english | korean | russian | spelling | units | jargon | ask | me\b | my\b
    | i\b | 답 | 대답 | 말투 | 존댓말 | 반말 | 이모지 | 사과 | 요약 | 설명 | 한국어 | 영어 | 물어
    | 나는 | 저는 | отвеча | ответ | эмодзи | извин | спрашива | русском | мне\b | меня\b | я\b
""")
_DOCUMENTS = starts(r"""
    report | document | paper | cit[ei] | slide | figure | date | format | invoice | email
    | 보고서 | 문서 | 논문 | 참고문헌 | 날짜 | 회의록 | отч[её]т | документ | дат[аыу] | формат
""")
# The first that matches. Each is about the person or about the work.
_TOPICS: dict[str, tuple[About, re.Pattern[str]]] = {
    "identity": ("person", _IDENTITY),
    "preference": ("person", _PREFERENCE),
    "version control": ("work", _VERSION_CONTROL),
    "testing": ("work", _TESTING),
    "environment": ("work", _ENVIRONMENT),
    "code": ("work", _CODE),
    "communication": ("person", _COMMUNICATION),
    "documents": ("work", _DOCUMENTS),
}
NAMES = (*_TOPICS, "workflow", "personal")


def classify(text: str) -> tuple[str, About]:
    """Its topic, and whether it is about the person, the work, or someone's private life."""
    plain = text.lower().replace("’", "'")
    if is_private(plain):
        return "personal", "private"
    for topic, (about, pattern) in _TOPICS.items():
        if pattern.search(plain):
            return topic, about
    return ("personal", "private") if tells_of_someone(text) else ("workflow", "work")
