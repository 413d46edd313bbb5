"""What a lesson is about, and so where it belongs."""

import re

from hegi_memory.model.lessons import About

# The first that matches. Each is about the person or about the work.
_TOPICS: dict[str, tuple[About, str]] = {
    "identity": (
        "person",
        r"call me|address me|\bmy (?:name|time ?zone|pronouns|role|title|birthday|\w+ hours)|i go by"
        r"|^i(?:'m| am) (?:an?|based|not|veg)|^i (?:work|live|speak|teach|don't (?:eat|drink))"
        r"|불러|[내제] (?:이름|시간대|전공)|называй|зови|меня зовут|я (?:живу|работаю)|часовой пояс",
    ),
    "preference": (
        "person",
        r"^i(?:'d| would| really)? (?:prefer|rather|like|love|hate|dislike|can't stand|don't like)"
        r"|선호|싫|좋아|편해|предпочита|нравится|люблю|ненавижу|раздража|бесит",
    ),
    "version control": (
        "work",
        r"\b(?:git|commit|push|branch|rebas|pull request|prs?\b|merge|changelog)|커밋|푸시|브랜치"
        r"|коммит|пуш|ветк",
    ),
    "testing": ("work", r"\b(?:py)?test|\blint|\bci\b|테스트|린트|тест|линтер"),
    "environment": (
        "work",
        r"\b(?:server|database|db\b|port\b|vpn|proxy|docker|deploy|staging|prod(?:uction)?\b|sudo|api\b"
        r"|network|cluster|backup|laptop|machine|host|gpu|nas\b)|서버|포트|배포|도커|노트북|백업|сервер|порт\b"
        r"|баз[аеуы]\b|депло|прод\b",
    ),
    "code": (
        "work",
        r"\b(?:code|repo|project|function|librar|import|indent|tabs|migration|schema|python|script"
        r"|p?npm|pip|uv\b|director|variable)|코드|프로젝트|주석|들여쓰기|함수|\bкод|проект|миграци",
    ),
    "communication": (
        "person",
        r"\b(?:answer|repl[yi]|respon|tone|emoji|apolog|bullet|summar|explain|concise|short|brief|verbose"
        r"|english|korean|russian|spelling|units|jargon|ask|me\b|my\b|i\b)|답|말투|존댓말|반말|이모지|사과|요약"
        r"|설명|한국어|영어|물어|나는|저는|отвеча|ответ|эмодзи|извин|спрашива|русском|\bмне\b|\bменя\b|\bя\b",
    ),
    "documents": (
        "work",
        r"\b(?:report|document|paper|cit[ei]|slide|date|format|invoice|email)|보고서|문서|논문|참고문헌|날짜"
        r"|회의록|отч[её]т|документ|дат[аыу]|формат",
    ),
}
_PATTERNS = {topic: re.compile(pattern) for topic, (_, pattern) in _TOPICS.items()}
NAMES = (*_TOPICS, "workflow", "personal")

_SENSITIVE = re.compile(
    r"\b(?:allerg|diabet|pregnan|depress|anxiety|adhd|autis|dyslex|cancer|chemo|therap|counsell?ing"
    r"|medication|diagnosed|surgery|disabilit|colou?r.?blind|divorc|salary|in debt|probation|rehab"
    r"|(?:medical|sick|maternity|parental) leave|leave of absence|visa (?:status|expir)|home address"
    r"|phone number|being (?:fired|let go)|epilep|bipolar|miscarr|hiv\b)"
    r"|알레르기|당뇨|임신|우울증|공황|투병|암 ?(?:진단|치료)|상담 ?(?:중|을 받|받)|휴학|자퇴|병가|입원|수술|이혼|연봉|월급|징계"
    r"|색약|색맹|집 주소|전화번호|복용|аллерги|диабет|беремен|депресси|развод|зарплат|больничн|диагноз|дальтоник"
)
_CONFIDED = re.compile(
    r"between (?:you and me|us)|confidential(?:ly)?[,:]|keep (?:this|it) (?:private|to yourself)"
    r"|비밀인데|비밀이야|우리끼리|между нами|по секрету"
)
_SAYS_OF_SOMEONE = re.compile(
    r"(?:(?:fyi|note|remember)\W+(?:that )?)?(?:my |our )?(?!the |this |that |it |there |what |how )"
    r"(?:[\w'.-]+ ){1,3}(?:is|am|has|have|takes?|suffers?|earns?|was diagnosed)\b|i'm "
    r"|(?:\S+ ){0,3}\S+[은는이가] .*(?:중|중이\S+|중입니다|있\S+|[이였했]\S+|야|예요|입니다)\W*$|у \w+ "
)


def classify(text: str) -> tuple[str, About]:
    """Its topic, and whether it is about the person, the work, or someone's private life."""
    plain = text.lower().replace("’", "'")
    if is_private(plain):
        return "personal", "private"
    topic = next((name for name, pattern in _PATTERNS.items() if pattern.search(plain)), None)
    return (topic, _TOPICS[topic][0]) if topic else ("workflow", "work")


def is_private(text: str) -> bool:
    """Health, money, family, standing, or what was told in confidence."""
    plain = text.lower()
    return bool(_SENSITIVE.search(plain) or _CONFIDED.search(plain))


def is_private_fact(sentence: str) -> bool:
    """A statement of such a thing about someone. It needs no other sign that it will last."""
    if sentence.endswith("?") or not _SAYS_OF_SOMEONE.match(sentence):
        return False
    return is_private(sentence)
