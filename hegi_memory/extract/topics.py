"""What a lesson is about, and so where it belongs."""

import re

from hegi_memory.extract import privacy
from hegi_memory.language.patterns import starts
from hegi_memory.model.lessons import About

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
    if privacy.is_private(plain):
        return "personal", "private"
    for topic, (about, pattern) in _TOPICS.items():
        if pattern.search(plain):
            return topic, about
    return ("personal", "private") if privacy.tells_of_someone(text) else ("workflow", "work")
