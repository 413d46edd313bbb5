"""Where one session stands, as its rows show it. No model is used, and nothing is invented."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from hegi_memory.config import Config
from hegi_memory.errors import HegiError
from hegi_memory.extract import repairs, shell
from hegi_memory.extract.rules import lessons
from hegi_memory.hermes import history
from hegi_memory.hermes.conversations import open_state
from hegi_memory.home import Home
from hegi_memory.language import failures, sentences, terms
from hegi_memory.language.patterns import pieces
from hegi_memory.memory.context import Context
from hegi_memory.model.conversations import Viewer
from hegi_memory.model.lessons import Call, Event, Utterance
from hegi_memory.records.filing import safe
from hegi_memory.util.files import private_dir, write_atomic
from hegi_memory.util.text import clean, one_line

_NEXT = pieces(
    r"\bnext\b | \bto-?do\b | \bi(?:'ll| will)\b | \bremain | 다음 | 겠습니다 | дальше | следующ",
    re.IGNORECASE,
)
_DECIDED = pieces(
    r"\bdecid | \bdecision | \bagreed | \bgo with | \bchose | 결정 | 기로 [하했합] | реш(?:ил|ени)",
    re.IGNORECASE,
)
_FOUND = pieces(
    r"\bfound\b | \bturns out | \bcause | \bbecause | 원인 | 때문 | 발견 | причин | оказал",
    re.IGNORECASE,
)
_PATH = re.compile(r"(?<![\w/:.-])(?:[~.]{0,2}/)?(?:[\w.-]+/)*[\w-]{2,}\.[a-z]{1,5}\b(?![/(@])")
_ADDRESS = re.compile(r"https?://[^\s`'\")>\]]*[\w/]|\blocalhost:\d+")
_LINE_CHARS = 400


@dataclass(frozen=True)
class State:
    """Each list is in the order in which things happened."""

    session: str
    places: tuple[str, ...]
    """The session's own, and wherever this is about to be shown."""
    events: list[Event]

    @cached_property
    def said(self) -> list[Utterance]:
        return [event for event in self.events if isinstance(event, Utterance)]

    @cached_property
    def _calls(self) -> list[Call]:
        return [event for event in self.events if isinstance(event, Call)]

    @cached_property
    def requests(self) -> list[str]:
        return [safe(said.text) for said in self.said if said.by != "agent"]

    @cached_property
    def _acted_on(self) -> list[str]:
        """The requests that name some work, and that set the agent's tools going."""
        turns = [e for e in self.events if not (isinstance(e, Utterance) and e.by == "agent")]
        asked = (a for a, b in pairwise(turns) if isinstance(a, Utterance) and isinstance(b, Call))
        return [safe(said.text) for said in asked if len(terms.content(said.text)) > 1]

    @property
    def intent(self) -> list[str]:
        """A bare "go on" states none."""
        work = set(self._acted_on)
        stated = [text for text in self.requests if text in work or len(terms.content(text)) > 2]
        return _lines((stated or self.requests)[-1:])

    @property
    def next_action(self) -> list[str]:
        if self.said and self.said[-1].by != "agent":
            return ["Answer the user's last message."]
        return _matching(_NEXT, self.said[-1:])[-1:]

    @property
    def tasks(self) -> list[str]:
        """The agent's own list if it kept one, and otherwise what it was set to do."""
        return _lines(self._todo() or self._acted_on)

    @property
    def current_work(self) -> list[str]:
        answers = [said.text for said in self.said if said.by == "agent"]
        ran = [f"Ran `{command}`: exit code {call.exit_code}" for call, command in self._ran]
        return _lines([*ran[-3:], *answers[-1:]])

    @property
    def files(self) -> list[str]:
        edits = (call for call in self._calls if call.tool in ("patch", "write_file"))
        edited = [str(call.arguments["path"]) for call in edits if call.arguments.get("path")]
        named = (path for text in self.texts for path in _PATH.findall(_ADDRESS.sub("", text)))
        return _lines([*(p for p in named if p not in edited), *(f"{p} (edited)" for p in edited)])

    @property
    def errors(self) -> list[str]:
        found = repairs.nominate(self.events)
        mended = [repair for repair in found if repair.is_rerun or repairs.is_beyond_doubt(repair)]
        rows = {repair.failed.row for repair in mended}
        lines = [f"{repair.symptom} Passed after: {repair.steps}" for repair in mended]
        last_runs = {command: call for call, command in self._ran}
        for command, call in last_runs.items():
            if call.exit_code and call.row not in rows and shell.doings(command):
                complaint = failures.complaint(call.output) or call.exit_code
                lines.append(f"Not fixed: `{command}`: {complaint}")
        return _lines(lines)

    @property
    def failure_ids(self) -> list[str]:
        """The error bank's entries for what went wrong."""
        outputs = [(call.output, command) for call, command in self._ran if call.exit_code]
        found = (failures.identify(*pair) for pair in [*((t, "") for t in self.requests), *outputs])
        return list(dict.fromkeys(failure.id for failure in found if failure))

    @cached_property
    def _ran(self) -> list[tuple[Call, str]]:
        return [(call, command) for call in self._calls if (command := shell.command_of(call))]

    @property
    def texts(self) -> list[str]:
        return [*(said.text for said in self.said), *(command for _, command in self._ran)]

    def _todo(self) -> list[str]:
        items: dict[str, dict[str, object]] = {}
        for call in (call for call in self._calls if call.tool == "todo"):
            if isinstance(given := call.arguments.get("todos"), list):
                items = items if call.arguments.get("merge") else {}
                for item in (item for item in given if isinstance(item, dict)):
                    items.setdefault(str(item.get("id")), {}).update(item)
        return [f"[{i.get('status', 'pending')}] {i.get('content', '')}" for i in items.values()]


def _matching(pattern: re.Pattern[str], said: Iterable[Utterance]) -> list[str]:
    parts = (part for one in said for part in sentences.sentences(sentences.own_words(one.text)))
    return _lines(filter(pattern.search, parts))


def read(home: Home, config: Config, session_id: str, viewer: Viewer) -> State:
    if not home.hermes_state.exists():
        raise HegiError(f"{home.hermes_state} does not exist: there is no session to read")
    with open_state(home.hermes_state, dry=True) as db:
        session = history.sessions_of(db, [session_id]).get(session_id)
        if session is None:
            raise HegiError(f"there is no session `{session_id}`; see `hermes sessions list`")
        seen_by = history.audience_of(db, session)
        if not viewer.may_see(seen_by):
            raise HegiError(f"the session `{session_id}` is another chat's, and is not shown here")
        chats = history.chats(db, session.profile)
        known = history.operators(chats, config.conversations.approvers)
        events = history.events(db, session, history.whole(session_id), known)
    # Compaction leaves a person's words twice, with one time.
    once = {(e.at, e.text) if isinstance(e, Utterance) else e.id or e.row: e for e in events[::-1]}
    in_order = sorted(once.values(), key=lambda event: event.row)
    return State(session_id, tuple({seen_by, *viewer.places}), in_order)


def _lines(texts: Iterable[str]) -> list[str]:
    """Each once, at its last place."""
    lines = [one_line(safe(text), _LINE_CHARS) for text in texts]
    return list(dict.fromkeys(lines[::-1]))[::-1]


_MOST_LINES = 20


def checkpoint(state: State) -> str:
    own = (clean(said.text) for said in state.said if said.by == "operator")
    answers = [said for said in state.said if said.by == "agent"]
    unanswered = [said for said in state.said[-1:] if said.by == "agent"]
    sections = {
        "Active intent": state.intent,
        "Next concrete action": state.next_action,
        "Directives (this session)": _lines(rule.text for t in own for rule in lessons.find(t)),
        "Task tree": state.tasks,
        "Current work": state.current_work,
        "Files and code sections": state.files,
        "Discovered knowledge": _matching(_FOUND, answers),
        "Errors and fixes": state.errors,
        "Live resources": _lines(url for text in state.texts for url in _ADDRESS.findall(text)),
        "Design decisions and discussion outcomes": _matching(_DECIDED, state.said),
        "Open notes": _matching(re.compile(r"\?$"), unanswered),
    }
    parts = [f"# Session checkpoint: {one_line(state.session)}"]
    for number, (heading, lines) in enumerate(sections.items(), 1):
        body = [f"- {line}" for line in lines[-_MOST_LINES:]] or ["(none)"]
        if len(lines) > _MOST_LINES:
            body.insert(0, f"({len(lines) - _MOST_LINES} earlier left out)")
        parts += [f"## §{number} {heading}", "\n".join(body)]
    return "\n\n".join(parts) + "\n"


def checkpoint_path(context: Context, session: str) -> Path:
    return context.folder_of(session) / "checkpoint.md"


def write_checkpoint(path: Path, text: str) -> None:
    """The last one stays beside it, since it may have been edited by hand."""
    private_dir(path.parent)
    if path.exists() and (before := path.read_bytes()) != text.encode():
        write_atomic(path.with_suffix(".md.bak"), before)
    write_atomic(path, text)
