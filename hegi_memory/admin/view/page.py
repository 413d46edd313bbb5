"""Renders the page and writes it."""

import base64
import hashlib
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from hegi_memory.admin.fleet import NEARLY_FULL
from hegi_memory.admin.view import arcs
from hegi_memory.admin.view.content import Content
from hegi_memory.errors import InputError
from hegi_memory.model.audience import TERMINAL
from hegi_memory.model.phrases import Phrase
from hegi_memory.records.filing import safe
from hegi_memory.runtime import Runtime
from hegi_memory.util.files import write_atomic
from hegi_memory.util.text import in_bytes, one_line

WORDS = {
    "title": Phrase("What we have learned", "우리가 배운 것"),
    "as_of": Phrase("As of {when}", "{when} 기준"),
    "waiting": Phrase("Waiting for you", "승인 대기"),
    "actions": Phrase("Open actions", "남은 할 일"),
    "meetings": Phrase("Minutes", "회의록"),
    "memories": Phrase("Memories", "기억"),
    "graph": Phrase("Learning graph", "학습 그래프"),
    "links": Phrase("Links", "연결"),
    "fleet": Phrase("Profiles", "프로필"),
    "skills": Phrase("Skills", "스킬"),
    "no.content": Phrase(
        "Nothing yet. Minutes, proposals and memories will appear here.",
        "아직 아무것도 없습니다. 회의록과 제안, 기억이 생기면 여기에 나옵니다.",
    ),
    "no.match": Phrase("Nothing here matches.", "맞는 항목이 없습니다."),
    "proposed": Phrase("{count} proposed", "제안 {count}건"),
    "reply": Phrase("To approve, send the bot", "승인하려면 봇에게 보내세요:"),
    "reply.terminal": Phrase("To approve, run", "승인하려면 실행하세요:"),
    "exact": Phrase("The exact change", "바뀌는 내용"),
    "do.replace": Phrase("Replace", "교체"),
    "do.merge": Phrase("Add evidence", "근거 추가"),
    "do.remove": Phrase("Remove", "삭제"),
    "do.revert": Phrase("Undo", "되돌리기"),
    "do.adopt": Phrase("Accept", "인정"),
    "do.move": Phrase("Move to the forest", "포레스트로 옮기기"),
    "do.purge": Phrase("Erase for good", "완전 삭제"),
    "unassigned": Phrase("Unassigned", "담당 미정"),
    "overdue": Phrase("overdue", "기한 지남"),
    "urgent": Phrase("urgent", "긴급"),
    "undated": Phrase("no date", "기한 없음"),
    "search": Phrase("Search this page", "이 페이지에서 검색"),
    "anywhere": Phrase("All conversations", "모든 대화"),
    "in.group": Phrase("Group {name}", "그룹 {name}"),
    "in.private": Phrase("Private chat {name}", "개인 대화 {name}"),
    "in.terminal": Phrase("Terminal", "터미널"),
    "in.everyone": Phrase("Shared with every chat", "모든 대화에 공유"),
    "everywhere": Phrase("All profiles", "모든 프로필"),
    "more": Phrase("Show more", "더 보기"),
    "archived": Phrase("Archived", "보관됨"),
    "stage.stale": Phrase("stale", "오래 안 씀"),
    "pinned": Phrase("pinned", "고정"),
    "private": Phrase("private", "비공개"),
    "used": Phrase("used {count}×", "{count}회 사용"),
    "or_earlier": Phrase("{day} or earlier", "{day} 또는 그 전"),
    "approved": Phrase("Approved by {who} on {day}.", "{day}에 {who} 님이 승인했습니다."),
    "approved.terminal": Phrase(
        "Approved in the terminal on {day}.", "{day}에 터미널에서 승인했습니다."
    ),
    "unapproved": Phrase("No approval is on record.", "승인 기록이 없습니다."),
    "origin.decision": Phrase("decided in a meeting", "회의에서 결정"),
    "origin.correction": Phrase("from a correction", "지적에서 배움"),
    "origin.fixed_error": Phrase("from a fixed error", "고친 오류에서 배움"),
    "origin.skill": Phrase("from repeated work", "반복 작업에서 배움"),
    "origin.staged": Phrase("asked for by the agent", "에이전트가 요청"),
    "origin.upkeep": Phrase("from upkeep", "정리 결과"),
    "origin.edit": Phrase("edited", "직접 수정"),
    "origin.adopt": Phrase("adopted", "외부 변경 인정"),
    "origin.agent": Phrase("written by the agent", "에이전트가 작성"),
    "origin.external": Phrase("added from outside", "외부에서 추가"),
    "store.embedded": Phrase("forest", "포레스트"),
    "store.memory": Phrase("MEMORY.md", "MEMORY.md"),
    "store.user": Phrase("USER.md", "USER.md"),
    "store.skills": Phrase("skill", "스킬"),
    "store.error-bank": Phrase("error bank", "오류 기록"),
    "density": Phrase(
        "Links: {skill_skill_edges:,} among skills, {memory_skill_edges:,} from memories to "
        "skills. {isolated_pct:.0f}% of all entries have none. The largest groups are drawn.",
        "스킬 사이의 연결은 {skill_skill_edges:,}개, 기억에서 스킬로 가는 연결은 "
        "{memory_skill_edges:,}개입니다. {isolated_pct:.0f}%는 연결이 없습니다. "
        "큰 묶음부터 그립니다.",
    ),
    "left_out": Phrase("and {count} more", "외 {count}개"),
    "budget": Phrase(
        "A bar shows how full a memory file is. Past the mark, Hermes refuses new entries. "
        "The line follows the fuller file from week to week.",
        "막대는 기억 파일이 얼마나 찼는지 보여 줍니다. 눈금을 넘으면 Hermes가 새 항목을 받지 "
        "않습니다. 선은 더 많이 찬 파일의 주간 변화입니다.",
    ),
    "posture.open": Phrase("writes unasked", "승인 없이 기록"),
    "posture.governed": Phrase("governed", "승인 후 기록"),
    "posture.off": Phrase("learning off", "학습 꺼짐"),
    "posture.partial": Phrase("partly governed", "일부만 승인"),
    "posture.unknown": Phrase("unknown", "알 수 없음"),
    "since": Phrase("{points:+.0f} points since {day}", "{day} 이후 {points:+.0f}%p"),
    "sizes": Phrase(
        "Skills: {skills} ({skill_size}) · Messages: {messages} ({state_size})",
        "스킬 {skills}개({skill_size}) · 메시지 {messages}개({state_size})",
    ),
    "staged": Phrase("{count} staged", "보류 {count}건"),
    "findings": Phrase("{count} to look at", "살펴볼 것 {count}건"),
    "unread": Phrase("Could not be read", "읽지 못한 것"),
    "footer": Phrase(
        "This page changes nothing and loads nothing. It holds private memories too: share it with "
        "care. To renew it, run",
        "이 페이지는 아무것도 바꾸거나 불러오지 않습니다. 비공개 기억도 들어 있으니 공유할 때 "
        "주의하세요. 새로 만들려면 실행하세요:",
    ),
}


_HERE = Path(__file__).parent
_DOCTYPE = b"<!doctype html"


def render(rt: Runtime, content: Content) -> str:
    """Every value is escaped and loses its secrets. The policy allows only our style and script."""

    def say(key: str, **values: object) -> str:
        return WORDS[key](content.language, **values) if key in WORDS else key.rpartition(".")[2]

    def place(entry_id: str) -> str:
        kind, _, chat = content.places.get(entry_id, TERMINAL).partition(":")
        known = rt.conversations.by_chat.get(chat)  # a group may have had several ids
        return say(f"in.{kind}", name=f"{known.project} ({known.id})" if known else chat)

    environment = Environment(
        loader=FileSystemLoader(_HERE),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: safe(value) if type(value) is str else value,
    )
    environment.filters.update(
        day=lambda at: f"{rt.config.local_time(at):%Y-%m-%d}",
        size=in_bytes,
        number="{:,}".format,
        percent="{:.0%}".format,
        # Secrets go first: half of one would not be recognised.
        line=lambda text, limit: one_line(safe(text), limit),
        sparkline=_sparkline,
    )
    style, script = ((_HERE / name).read_text("utf-8") for name in ("page.css", "page.js"))
    used = [share for profile in content.fleet for share in profile.trend]
    return environment.get_template("page.html").render(
        page=content,
        t=say,
        place=place,
        places=sorted(set(map(place, content.places))),
        project=rt.config.memory.default_project,
        now=rt.config.local_time(rt.clock()),
        in_terminal=rt.config.terminal_may_approve,
        anchors={item.id: f"i{number}" for number, item in enumerate(content.items)},
        scale=min(2.0, max([1.0, *used])),
        nearly_full=NEARLY_FULL,
        arcs=arcs,
        style=Markup(style),
        script=Markup(script),
        style_hash=Markup(_hash(style)),
        script_hash=Markup(_hash(script)),
    )


def write(path: Path, html: str) -> None:
    """It replaces only a page, so that a slip of the hand cannot cost another file."""
    try:
        if path.exists() and not _is_page(path):
            raise InputError(f"{path} exists, and is not an HTML page; name another file")
        write_atomic(path.resolve(), html)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}") from None


def _is_page(path: Path) -> bool:
    if not path.is_file():
        return False
    if path.suffix.lower() in (".html", ".htm"):
        return True
    with path.open("rb") as file:
        return file.read(len(_DOCTYPE)) in (b"", _DOCTYPE)


def _hash(source: str) -> str:
    return base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()


def _sparkline(values: Sequence[float], top: float) -> str:
    """Points in a box of 100 by 24, on the scale of the bars."""
    step = 100 / (len(values) - 1)
    heights = (22 - 20 * min(value / top, 1) for value in values)
    return " ".join(f"{place * step:.1f},{height:.1f}" for place, height in enumerate(heights))
