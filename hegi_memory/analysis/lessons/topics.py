"""What a lesson is about, and so where it belongs."""

import re

from hegi_memory.analysis.lessons.patterns import either, pieces
from hegi_memory.model.lessons import About


def _starts(listed: str) -> re.Pattern[str]:
    """Matches a word that starts with any of these."""
    return re.compile(rf"\b{either(listed)}")


_IDENTITY = _starts(r"""
    call me | address me | i go by | my (?:\w+ )?(?:name|time ?zone|pronouns|role|title|birthday)
    | my \w+ hours | ^i(?:'m| am) | ^i (?:work|live|speak|teach|don't (?:eat|drink))
    | \S*불러 | [내제] (?:이름|시간대|전공) | ^(?:나는|난|저는|전) .*(?:살아|먹|마[셔십])
    | называй | зови | меня зовут | я (?:живу|работаю) | часовой пояс
""")
_PREFERENCE = _starts(r"""
    ^i(?:'d| would| really)? (?:prefer|rather|like|love|hate|dislike|can't stand|don't like)
    | 선호 | 싫 | 좋아 | 편해 | предпочита | нравится | люблю | ненавижу | раздража | бесит
""")
_VERSION_CONTROL = _starts(r"""
    git | commit | (?:force-)?push | branch | rebas | pull request | prs?\b | merge | changelog
    | 커밋 | 푸시 | 브랜치 | 머지 | коммит | пуш | ветк
""")
_TESTING = _starts(r"(?:py)?test | lint | ci\b | 테스트 | 린트 | тест | линтер")
_ENVIRONMENT = _starts(r"""
    server | database | db\b | port\b | vpn | proxy | docker | deploy | staging | prod(?:uction)?\b
    | sudo | api\b | network | cluster | backup | laptop | machine | host | gpu | nas\b
    | 서버 | 포트 | 배포 | 도커 | 노트북 | 백업 | сервер | порт\b | баз[аеуы]\b | депло | прод\b
""")
_CODE = _starts(r"""
    code | repo\b | repositor | project | function | librar | import\b | indent | tabs | migration
    | schema | python | script | p?npm | pip\b | uv\b | director[yi] | variable
    | 코드 | 프로젝트 | 주석 | 들여쓰기 | 함수 | 변수 | код | проект | миграци
""")
_COMMUNICATION = _starts(r"""
    answer | repl[yi] | respon | tone | emoji | apolog | bullet | summar | explain | concise | short
    | brief | verbose | english | korean | russian | spelling | units | jargon | ask | me\b | my\b
    | i\b | 답 | 대답 | 말투 | 존댓말 | 반말 | 이모지 | 사과 | 요약 | 설명 | 한국어 | 영어 | 물어
    | 나는 | 저는 | отвеча | ответ | эмодзи | извин | спрашива | русском | мне\b | меня\b | я\b
""")
_DOCUMENTS = _starts(r"""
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

_SENSITIVE = _starts(r"""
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
    | 비밀인데 | 비밀이야 | 우리끼리 | между нами | по секрету
""")
_LEAD_IN = r"(?:(?:fyi|note|remember|between (?:you and me|us)|confidentially)\W+(?:that )?)?"
_SOMEONE = r"(?:my |our )?(?!(?:the|this|that|it|there|what|how) )(?:[\w'.-]++ ){1,3}"
_IN_KOREAN = r"(?:\S++ ){0,3}\S+[은는이가] .*(?:중|중이\S+|있\S+|[이였했]\S+|야|예요|입니다)\W*$"
_SAYS_OF_SOMEONE = pieces(rf"""
    {_LEAD_IN}{_SOMEONE}(?:is|am|has|have|takes?|suffers?|earns?|was diagnosed)\b | i'm\s
    | (?=.*[은는이가] ){_IN_KOREAN} | у \w+\s
""")


def classify(text: str) -> tuple[str, About]:
    """Its topic, and whether it is about the person, the work, or someone's private life."""
    plain = text.lower().replace("’", "'")
    if is_private(plain):
        return "personal", "private"
    for topic, (about, pattern) in _TOPICS.items():
        if pattern.search(plain):
            return topic, about
    return "workflow", "work"


def is_private(text: str) -> bool:
    """Health, money, family, standing, or what was told in confidence."""
    plain = text.lower()
    return bool(_SENSITIVE.search(plain) or _CONFIDED.search(plain))


def is_private_fact(sentence: str) -> bool:
    """A statement of such a thing about someone. It needs no other sign that it will last."""
    return sentence[-1] != "?" and bool(_SAYS_OF_SOMEONE.match(sentence)) and is_private(sentence)
