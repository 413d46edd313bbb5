"""Whether what an entry names is still so. What cannot be checked is never called stale."""

import http.client
import os
import re
import shutil
import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any, Literal, NamedTuple
from urllib.parse import urlsplit

from hegi_memory.hermes.settings import Settings
from hegi_memory.language import dates
from hegi_memory.language.sentences import sentences
from hegi_memory.model.phrases import Language, Phrase
from hegi_memory.util.text import digest

Answer = Literal["there", "gone", "refused", "silent", "unlisted"]

_SECONDS = 3
# The root of an API answers 404 while all below it works.
_BASE = re.compile(r"(?:/api)?(?:/v\d+)?/?")


class Reference(NamedTuple):
    """Something that an entry names and that can be looked up."""

    kind: Literal["path", "command", "model", "endpoint"]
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
_REMOTE = _words(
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


def _references(text: str) -> list[Reference]:
    """Each once. What is only quoted as an example or a warning is left out."""
    found: list[Reference] = []
    for whole in (part for one in sentences(text.replace("\xa0", " ")) for part in one.split("; ")):
        sentence = _REPLACED.split(whole)[0]
        plain = _URL.sub(" ", sentence)
        prose = _CODE.sub(" ", _PATH.sub(" ", plain))
        if _NOT_THERE.search(prose):
            continue
        elsewhere = bool(_REMOTE.search(prose))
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


def probe(url: str, hosts: Collection[str]) -> Answer:
    """One HEAD request: no proxy, no redirect, and neither the query nor a password is sent."""
    try:
        parts = urlsplit(url)
        host, port = parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)
    except ValueError:
        return "unlisted"
    listed = {name.strip().lower() for name in hosts}
    if not host or not listed & {host, f"{host}:{port}"}:
        return "unlisted"
    kind = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
    try:
        with closing(kind(host, port, timeout=_SECONDS)) as connection:
            connection.request("HEAD", parts.path or "/")
            status = connection.getresponse().status
    except ConnectionRefusedError:
        return "refused"
    except (OSError, ValueError, http.client.HTTPException):
        return "silent"
    if status == 410 or (status == 404 and not parts.query and not _BASE.fullmatch(parts.path)):
        return "gone"
    return "silent" if status >= 500 and status != 501 else "there"


_NO_PATH = Phrase("{name} no longer exists", "{name} 경로가 이제 없습니다")
_NO_COMMAND = Phrase("`{name}` is not on PATH", "`{name}` 명령이 PATH에 없습니다")
_NO_MODEL = Phrase("the model {name} is no longer configured", "{name} 모델이 이제 설정에 없습니다")
_NO_ENDPOINT = Phrase("{name} is no longer there", "{name} 주소가 이제 없습니다")
_PASSED = Phrase("its date, {name}, has passed", "날짜({name})가 지났습니다")
_STALE = (_NO_PATH, _NO_COMMAND, _NO_MODEL, _NO_ENDPOINT, _PASSED)
_ELSEWHERE = Phrase("{name} may be on another machine", "{name}: 다른 컴퓨터에 있을 수 있습니다")
_UNREADABLE = Phrase("{name} cannot be looked at", "{name}: 들여다볼 수 없습니다")
_UNMOUNTED = Phrase("{name} may not be mounted", "{name}: 마운트되지 않았을 수 있습니다")
_NO_MODELS = Phrase("{name}: config.yaml names no model", "{name}: config.yaml에 모델이 없습니다")
_UNLISTED = Phrase(
    "{name} is not on a host in `upkeep.check_hosts`",
    "{name}: `upkeep.check_hosts`에 없는 호스트입니다",
)
_NO_ANSWER = Phrase("{name} did not answer", "{name}: 응답이 없습니다")

_MOUNTS = ("/mnt", "/media", "/Volumes", "/net", "/nfs", "/run/media")
# A service's PATH is shorter than that of the login shell in which an agent works.
_USUAL_BINS = (
    *("~/.local/bin", "~/bin", "~/.cargo/bin", "~/go/bin", "~/.npm-global/bin", "~/.bun/bin"),
    *("/usr/local/bin", "/usr/local/sbin", "/usr/sbin", "/opt/homebrew/bin", "/snap/bin"),
)
_AHEAD = re.compile(
    r"\b(?:deadline|due|scheduled|upcoming|planned|expires?|will|until|is on|are on)\b"
    r"|마감|예정|까지|만료",
    re.IGNORECASE,
)
_BEHIND = re.compile(r"\b(?:was|were|had|since|ago|birthday|anniversary)\b|[했었았였됐]|생일", re.I)
_PARTICLE = re.compile("(?:에서?|으?로)[는도만]?$|[을를은는이가의와과임]$|이?다$|입니다$")
_DAY = 86400


class Doubt(NamedTuple):
    reason: str
    stale: bool
    """False means that it could not be checked."""


@dataclass
class Checker:
    profile: Settings
    language: Language
    today: date
    now: float
    hosts: Collection[str] = ()
    refused_before: Mapping[str, float] = field(default_factory=dict)
    """By the digest of an address: since when nothing has listened there."""
    skills: Collection[str] = ()
    """Their names. "Run `tidy-clips`" can mean a skill."""
    refused: dict[str, float] = field(default_factory=dict)
    """The same, as of this pass."""
    _known: dict[Reference, Doubt | None] = field(default_factory=dict)

    def doubts(self, text: str, written_by: date | None = None) -> list[Doubt]:
        """`written_by` is the last day on which the text can have been written."""
        named = _references(text)
        for reference in named:
            if reference not in self._known:
                self._known[reference] = getattr(self, f"_{reference.kind}")(reference)
        found = [*map(self._known.get, named), written_by and self._date(text, written_by)]
        return [doubt for doubt in found if doubt]

    def _path(self, reference: Reference) -> Doubt | None:
        name = reference.name
        places = [Path(os.path.expanduser(name))]
        if name.startswith("~/"):  # Hermes can give a profile's shell a home of its own
            places.append(self.profile.home / "home" / name[2:])
        try:
            if any(map(_exists, places)):
                return None
            if self._is_remote(reference) or _is_foreign(name):
                return self._doubt(_ELSEWHERE, name)
            if _is_unmounted(places[0]):
                return self._doubt(_UNMOUNTED, name)
        except (OSError, ValueError):
            return self._doubt(_UNREADABLE, name)
        return self._doubt(_NO_PATH, name)

    def _command(self, reference: Reference) -> Doubt | None:
        if reference.name in self.skills:
            return None
        usual = (*map(os.path.expanduser, _USUAL_BINS), str(Path(sys.executable).parent))
        if shutil.which(reference.name, path=os.pathsep.join((*os.get_exec_path(), *usual))):
            return None
        if self._is_remote(reference):
            return self._doubt(_ELSEWHERE, f"`{reference.name}`")
        return self._doubt(_NO_COMMAND, reference.name)

    def _model(self, reference: Reference) -> Doubt | None:
        configured = list(map(_plain, _model_names(self.profile.data)))
        if not configured:
            return self._doubt(_NO_MODELS, reference.name)
        if any(_plain(reference.name) in name for name in configured):
            return None
        return self._doubt(_NO_MODEL, reference.name)

    def _endpoint(self, reference: Reference) -> Doubt | None:
        url = reference.name
        answer = probe(url, self.hosts)
        if answer == "refused":  # a server that is restarting refuses too
            since = self.refused[digest(url)] = self.refused_before.get(digest(url), self.now)
            answer = "gone" if self.now - since >= _DAY else "silent"
        if answer == "gone":
            return self._doubt(_NO_ENDPOINT, url)
        if answer == "there":
            return None
        return self._doubt(_UNLISTED if answer == "unlisted" else _NO_ANSWER, url)

    def _date(self, text: str, written_by: date) -> Doubt | None:
        """A plan whose every date is past. The date of something that happened never goes stale."""
        named = [m for m in dates.find(text, written_by) if m.kind not in ("weekday", "period")]
        if not named or max(mention.day for mention in named) >= self.today:
            return None
        if _BEHIND.search(text) or not (dates.due(text, written_by) or _AHEAD.search(text)):
            return None
        last = max(named, key=lambda mention: mention.day)
        if last.kind == "yearless" and re.search(r"\b(?:every|each|annual)|매년", text, re.I):
            return None
        return self._doubt(_PASSED, text[last.start : last.end])

    def _is_remote(self, reference: Reference) -> bool:
        return reference.elsewhere or (self.profile.get("terminal.backend") or "local") != "local"

    def _doubt(self, phrase: Phrase, name: str) -> Doubt:
        return Doubt(phrase(self.language, name=name), phrase in _STALE)


def _exists(path: Path) -> bool:
    """Prose does not mark where a path ends: it may go on after a space, or bear a particle."""
    try:
        path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        if not path.parent.is_dir():
            return False
        stem = _PARTICLE.sub("", path.name)
        return os.path.lexists(path.parent / stem) or any(
            name.startswith(path.name + " ") for name in os.listdir(path.parent)
        )
    return True


def _is_foreign(name: str) -> bool:
    return name.startswith("/home/" if sys.platform == "darwin" else "/Users/")


def _is_unmounted(path: Path) -> bool:
    nearest = next(parent for parent in path.parents if os.path.lexists(parent))
    if nearest.is_symlink() and not nearest.exists():
        return True
    mounts = next(filter(path.is_relative_to, map(Path, _MOUNTS)), None)
    return mounts is not None and not (mounts in nearest.parents and os.listdir(nearest))


def _model_names(value: Any, inside: bool = False) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _model_names(item, inside or "model" in str(key))
    elif isinstance(value, list):
        for item in value:
            yield from _model_names(item, inside)
    elif inside and isinstance(value, str) and value:
        yield value


def _plain(model: str) -> str:
    return re.sub(r"[^a-z0-9]", "", model.lower().rpartition("/")[2])
