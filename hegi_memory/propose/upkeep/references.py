"""The things that an entry names and that can be looked up: paths, commands, models, addresses."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from hegi_memory.language.sentences import sentences

Kind = Literal["path", "command", "model", "endpoint"]


@dataclass(frozen=True, slots=True)
class Reference:
    kind: Kind
    name: str
    elsewhere: bool = False
    """Its sentence places it on another machine, or in an environment that is not this one."""


def _words(english: str, korean: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{english})(?![a-z])|{korean}", re.IGNORECASE)


_URL = re.compile(r"https?://[!#-&(*-;=?-_a-z~]+", re.IGNORECASE)
_QUOTED_PATH = re.compile(r"""([`"'])((?:~|\$HOME)?/(?:(?! -| [/~|>&])[^`"'\n])+?)\1""")
_PATH = re.compile(r"""(?<![^\s(\[`"'=])(?:~|\$HOME)?/[^\s`"'(),;|\]]+""")
_CODE = re.compile(r"`([^`\n]+)`")
_PROGRAM = re.compile(r"(?:\$ |sudo |[A-Z_]+=\S* )*([a-z][a-z0-9_+-]+)(?: +(.+))?")
_MODEL = re.compile(
    r"(?<![\w/.-])(?:[a-z0-9-]+/)?(?:gpt|claude|gemini|gemma|llama|qwen|mi[sx]tral|deepseek|kimi"
    r"|glm|grok|minimax|hermes(?=-\d)|o(?=[1-9]-))[a-z0-9.:-]*[a-z0-9]",
    re.IGNORECASE | re.ASCII,
)

# A sentence that says a thing is absent, forbidden or yet to be made is still true without it.
_NOT_THERE = _words(
    r"never|not|no longer|\w+n[’']t|avoid|removed|deleted|deprecated|missing|used to|formerly"
    r"|previously|create[sd]?|mkdir|if|e\.g|for example",
    "지 ?마|지 ?말|지 ?않|금지|없|삭제|예전|이전에|만들|생성",
)
_REPLACED = _words("instead of|rather than|moved from|renamed from", "(?!)")
_ELSEWHERE = _words(
    r"ssh|remote|container|docker|pod|cluster|vm|laptop|nas|conda|module load|(?:v|virtual)env"
    r"|on (?:the |our |my )?(?:[\w-]+ )?(?:server|host|node|box|machine)|on [a-z-]+\d+",
    "서버|원격|컨테이너|도커|클러스터|노트북",
)
_ROUTE = _words(r"(?-i:GET|POST|PUT|PATCH|DELETE)|endpoints?|routes?|urls?|webhook", "엔드포인트")
_RUN = _words(r"run|runs|running|execute|invoke|command|cli|binary", "명령|실행")
_SHELL_WORK = _words(
    r"deploy\w*|builds?|install|lint\w*|format|compile|sync|back ?up|restart|convert|launch"
    r"|release|publish",
    "배포|빌드|설치|변환",
)
_NOT_A_PROGRAM = _words(
    r"library|package|module|function|method|class|branch|variable|flag|key|folder|directory"
    r"|table|column|tag|target|job|skill|tool|user|profile|service",
    "라이브러리|패키지|모듈|함수|브랜치|변수|폴더|스킬",
)
_OWN_MODEL = _words(
    r"default|configured|primary|fallback|main model|current model|model is|model:|runs? on"
    r"|(?:agent|profile|we|i) (?:uses?|runs?)|use",
    "기본 ?모델|모델은|모델로|설정",
)
_STUDIED = _words(
    r"baselines?|experiments?|paper|fine-?tun\w+|benchmarks?|eval\w*|train\w*|ablation",
    "실험|논문|학습|평가|베이스라인",
)
_SHELL_WORDS = frozenset(
    """alias cd declare eval exec exit export for if local module popd pushd read return set source
    ulimit umask unset until while case import from def class const let var select async await
    with lambda assert raise try type remember reject undo draft merge replace keep""".split()  # noqa: SIM905
)


def find(text: str) -> list[Reference]:
    """Each once. What is only quoted as an example or a warning is left out."""
    found: list[Reference] = []
    for whole in (part for one in sentences(text.replace("\xa0", " ")) for part in one.split("; ")):
        sentence = _REPLACED.split(whole)[0]
        plain = _URL.sub(" ", sentence)
        prose = _CODE.sub(" ", _PATH.sub(" ", plain))
        if _NOT_THERE.search(prose):
            continue
        elsewhere = bool(_ELSEWHERE.search(prose))
        found += [Reference("endpoint", url.rstrip(".,:;!?]")) for url in _URL.findall(sentence)]
        if not _ROUTE.search(prose):
            found += [Reference("path", path, elsewhere) for path in _paths(plain)]
        found += [Reference("command", name, elsewhere) for name in _commands(sentence, prose)]
        if _OWN_MODEL.search(prose) and not _STUDIED.search(prose):
            names = _MODEL.findall(_PATH.sub(" ", plain))
            found += [Reference("model", name) for name in names if re.search(r"\d", name)]
    return list(dict.fromkeys(found))


def _paths(sentence: str) -> Iterator[str]:
    quoted = [match[2] for match in _QUOTED_PATH.finditer(sentence)]
    for path in (*quoted, *_PATH.findall(_QUOTED_PATH.sub(" ", sentence))):
        path = re.sub(r"(?::\d+)*[.:!?]*$", "", path).replace("$HOME", "~", 1)
        # Of a pattern, only the folder before the first wildcard must exist.
        path = re.split(r"(?<=/)[^/]*(?:[*?<{$\[%…]|YYYY|\.\.\.)", path)[0]
        # `/memory` is a chat command, and `/api/…` a route.
        if re.match(r"~/.|/(?!api/|v\d+/)[^/]+/.", path):
            yield path


def _commands(sentence: str, prose: str) -> Iterator[str]:
    for code in _CODE.findall(sentence):
        match = _PROGRAM.fullmatch(code.strip())
        if not match or match[1] in _SHELL_WORDS or re.match(r"[=:(]", match[2] or ""):
            continue
        name, arguments = match[1], match[2] or ""
        is_meant = _RUN.search(prose) or _SHELL_WORK.search(prose)
        if arguments:
            is_meant = is_meant or re.search(r"(?:^| )--?[a-z]", arguments)
        elif "_" in name or name in sys.stdlib_module_names or _NOT_A_PROGRAM.search(prose):
            continue
        if is_meant:
            yield name
