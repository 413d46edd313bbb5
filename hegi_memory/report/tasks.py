"""Numbered lists of tasks: the daily reminder, and what a reply to such a list asks for."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from sqlalchemy import Connection, select

from hegi_memory.db import marks
from hegi_memory.db.schema import deliveries
from hegi_memory.jobs.service import Duty, Service
from hegi_memory.language import dates
from hegi_memory.model.audience import TERMINAL
from hegi_memory.model.conversations import Conversation
from hegi_memory.model.minutes import ActionStatus
from hegi_memory.model.phrases import Language, Phrase
from hegi_memory.model.proposals import Destination
from hegi_memory.model.questions import TASK_FOOTER
from hegi_memory.records import actions, cards, destinations, meetings, notices
from hegi_memory.records.actions import Task
from hegi_memory.runtime import Runtime
from hegi_memory.util.text import digest, one_line

_DUE = Phrase("Tasks that are due", "기한이 된 할 일")
_DEAD = Phrase("Nobody has touched these tasks for a long time", "오랫동안 소식이 없는 할 일")
_HOW = Phrase("Reply: done · or a new date", "답장: 완료 · 또는 새 날짜")
_HOW_EACH = Phrase("Reply: done 1 · 1 next Friday", "답장: 1번 완료 · 1번 다음 주 금요일")
_HOW_DEAD = Phrase(
    "Reply “close” to drop them all, or: close 1 · done 1 · 1 next Friday",
    "모두 정리하려면 “닫아”라고 답장하세요. 하나씩: 1번 닫아 · 1번 완료 · 1번 다음 주 금요일",
)
_TODAY = Phrase("due today", "오늘까지")
_BY = Phrase("due {day}", "{day}까지")
_LATE = Phrase("overdue since {day}", "{day} 기한 지남")
_KIND, _DEAD_KIND = "tasks", "dead-tasks"
# A list must fit one message, on any platform.
_LISTED = 12
_LAST_HOUR = 20


def line(task: Task, language: Language) -> str:
    item, left = task.item, task.days_left
    text = ": ".join(filter(None, (one_line(item.owner, 30), one_line(item.title, 70))))
    if left is None or item.status != "open":
        return text
    day = date.fromisoformat(item.deadline or "")
    short = Phrase(f"{day:%a, %b} {day.day}", f"{day.month}월 {day.day}일")(language)
    when = _LATE if left < 0 else _BY if left else _TODAY
    return f"{text} ({when(language, day=short if abs(left) < 180 else day)})"


def send(
    rt: Runtime,
    conn: Connection,
    heading: Phrase,
    tasks: Sequence[Task],
    to: Destination,
    language: Language,
    occasion: str,
    *,
    with_ids: bool = False,
) -> Sequence[Task]:
    """Returns those that fitted. The row's key names them, for a reply and for a purge."""
    shown = tasks[:_LISTED]
    lines = [
        f"{number}. {line(task, language)}" + f" {task.item.action_id}" * with_ids
        for number, task in enumerate(shown, 1)
    ]
    lines += cards.more(tasks, _LISTED, language)
    how = _HOW_DEAD if heading is _DEAD else _HOW_EACH if shown[1:] else _HOW
    text = "\n".join([heading(language), *lines, "", how(language), "", TASK_FOOTER(language)])
    key = " ".join([occasion, *(task.item.action_id for task in shown)])
    kind, page = _DEAD_KIND if heading is _DEAD else _KIND, notices.Page(text)
    notices.notify(rt, conn, page, kind=kind, destination=to, language=language, key=key)
    return shown


def sent_in(conn: Connection, talk: Conversation, under: str) -> tuple[list[str], bool]:
    """The tasks of the list with that digest, or of the last, and whether it offered to close them.

    The agent can copy a footer, but its text is not on record.
    """
    lists = select(deliveries).where(
        deliveries.c.kind.in_((_KIND, _DEAD_KIND)), deliveries.c.chat_id.in_(talk.chats)
    )
    for row in conn.execute(lists.order_by(deliveries.c.id.desc()).limit(200)):
        if under in ("", digest(row.text), digest(notices.REPEAT(row.language) + row.text)):
            return (row.key or "").split()[1:], row.kind == _DEAD_KIND
    return [], False


class Wish(NamedTuple):
    status: ActionStatus
    deadline: str | None = None
    names: Sequence[str] = ()
    """Ids, or numbers in a list."""
    is_all: bool = False


_NAME = re.compile(r"\b(?:a-)?[0-9a-f]{8}\b|#?(?<![\w-])\d{1,2}(?:번[은도]?|\b)")
_ALL = re.compile(r"\b(?:all|both|everything|모두|전부|둘 다|다)\b")
_FILLER = re.compile(r"\b(?:and|please|thanks|yes|just|네|예|방금|이미)\b|[,.!~]|(?<=\w) ?[✅👍]")
_PAST = re.compile(r"\b(?:did|sent|finished|completed|submitted)\b|[했냈났쳤]")
_POLITE = "(?:요|습니다|어요?|음|다|줘요?|주세요|합니다|입니다|할게요|하겠습니다)?"
_WISHES: dict[ActionStatus, str] = {
    "done": r"(?:i(?:['’]ve| have)? |(?:it|that)['’]s |(?:it |that )?is |are )?(?:already )?"
    r"(?:done|did|finished|completed?|sent|submitted)(?: it| that| them)?(?: now| already)?"
    rf"|(?:(?:완료|제출|처리|마무리)? ?(?:완료|했)|끝|냈|끝냈|끝났|보냈|마쳤){_POLITE}|✅",
    "cancelled": rf"(?:close|cancel|drop)(?: it| them)?|(?:닫아|취소해?) ?{_POLITE}",
    "open": r"(?:(?:move|push|postpone|make|(?:i['’]ll|(?:i )?will) (?:do|finish|send|submit))"
    r"(?: it| them)? ?)?(?:to|by|until|due|on)?"
    rf"|(?:까지로?|으?로|에)? ?(?:미뤄|연기해?|옮겨|바꿔|제출(?=하겠|할))? ?{_POLITE}",
}


def wish_in(words: str, today: date) -> Wish | None:
    """The whole of it must be one wish: "not done", or "done by Friday?", changes nothing."""
    text, deadline = words.lower(), None
    ids = re.findall(r"\ba-[\w-]+", text)
    text = re.sub(r"\ba-[\w-]+", " ", text)
    for mention in dates.find(text, today)[:1]:
        if re.match(r"[ ,]*\d++(?!번)", text[mention.end :]):
            return None  # "Friday 2" may be an hour
        text = f"{text[: mention.start]} {text[mention.end :]}"
        # A day that has passed can only say when it was done, and so does today after a past verb.
        is_past = mention.day < today or (mention.day == today and _PAST.search(text))
        deadline = None if is_past else mention.day.isoformat()
    if re.search(r"(?:\b(?:by|until|all) |\d\.)\d", text):
        return None  # an hour, a count or a version, and not a task's number
    names = [*ids, *(name.strip("#번은도") for name in _NAME.findall(text))]
    rest = _FILLER.sub(" ", _ALL.sub(" ", _NAME.sub(" ", text)))
    for status, form in _WISHES.items():
        if bool(deadline) == (status == "open") and re.fullmatch(form, " ".join(rest.split())):
            return Wish(status, deadline, names, bool(_ALL.search(text)))
    return None


def _remind(rt: Runtime) -> None:
    """One message a day at most, and each task once when it is due and once when it is overdue."""
    known, now, by_chat = rt.conversations, rt.clock(), defaultdict(list)
    with rt.db.write() as conn:
        # Years of open tasks are read as some chat's day begins, not at every look.
        times = [one.local_time(now) for one in (known.at(""), *known.groups)]
        days = [f"{at.date()} {at.hour >= rt.config.reports.task_hour}" for at in times]
        if marks.get(conn, "tasks read") == days:
            return
        marks.put(conn, "tasks read", days)
        for task in actions.listed(conn, known.viewer(TERMINAL), now, only_open=True):
            by_chat[known.at(task.chat_id).id].append(task)
        for chat, tasks in by_chat.items():
            local, mark = known.at(chat).local_time(now), f"tasks told:{chat}"
            to = destinations.for_chat(rt.config, chat or next(iter(known.terminal.approvers), ""))
            told, hour = marks.get(conn, mark, {}), rt.config.reports.task_hour
            is_civil = hour <= local.hour <= max(hour, _LAST_HOUR)
            is_away = to.channel == TERMINAL or known.has_left(chat)
            if not is_civil or told.get("day") == str(local.date()) or is_away:
                continue
            news = [t for t in tasks if _stage(t) not in ("", told.get(t.item.action_id))]
            due = [task for task in news if not task.is_dead]
            # The dead are gathered for a week, so that they are offered together.
            is_offer = not due and marks.is_due(conn, f"{mark}:dead", 7 * 86400, now)
            if not (due or (news and is_offer)):
                continue
            language = meetings.language_of(conn, known.at(to.chat_id))
            heading, occasion = _DUE if due else _DEAD, f"tasks:{chat}:{local.date()}"
            shown = send(rt, conn, heading, due or news, to, language, occasion)
            told = {name: told[name] for t in tasks if (name := t.item.action_id) in told}
            told |= {task.item.action_id: _stage(task) for task in shown}
            marks.put(conn, mark, told | {"day": str(local.date())})
            if is_offer:
                marks.put(conn, f"{mark}:dead", now)


def _stage(task: Task) -> str:
    """What there is to tell of it. One that was set or moved today needs no reminder."""
    left = task.days_left
    if task.is_dead:
        return f"dead {task.changed_at}"
    is_due = left is not None and left <= 0 and task.idle_days > 0
    return f"{'overdue' if left else 'due'} {task.item.deadline}" if is_due else ""


def _how_often(rt: Runtime) -> float | None:
    return 900 if rt.config.reports.remind_tasks else None


SERVICE = Service[Runtime](duties=(Duty("task reminders", _remind, every=_how_often),))
