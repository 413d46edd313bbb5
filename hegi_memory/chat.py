"""`/hegi VERB`: the door in the chat. It answers as that chat's viewer, with no agent turn."""

from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from sqlalchemy import Connection

from hegi_memory.api.queries import Queries
from hegi_memory.collect import duties
from hegi_memory.db import marks
from hegi_memory.errors import InputError
from hegi_memory.hermes.bots import Bot
from hegi_memory.jobs import queue
from hegi_memory.jobs.run import Run
from hegi_memory.jobs.service import Service, Workflow
from hegi_memory.language import detect
from hegi_memory.memory import revise
from hegi_memory.model import audience, commands, orders
from hegi_memory.model.phrases import Language, Phrase
from hegi_memory.model.proposals import OPEN_STATES, Candidate, Destination, Proposal, Report
from hegi_memory.model.sources import Evidence
from hegi_memory.propose import episodes
from hegi_memory.records import actions, audiences, cards, daily, filing, meetings, notices
from hegi_memory.report import tasks
from hegi_memory.report.minutes import sections
from hegi_memory.runtime import Runtime
from hegi_memory.util.text import one_line

PER_MINUTE = 10
"""For each sender. A bot may send a group twenty messages a minute, reports included."""
_HELP = Phrase(
    "Send {hegi} and one of these:\n"
    "find WORDS: search what is kept\nwhy ID: who said it, and who approved\n"
    "pending: what waits for an answer\nminutes: of the talk so far, or the last in full\n"
    "tasks: what is open\ndone ID, due ID DATE: close or move a task\n"
    "remember TEXT, forget ID: propose it\npause, resume: go off the record (approvers)\n\n"
    "While the agent is busy, reply to this message with /memory and the same words.",
    "{hegi} 뒤에 적어 보내세요.\n"
    "찾기 낱말: 기억 검색\n근거 ID: 누가 말하고 누가 승인했는지\n"
    "대기: 답을 기다리는 제안\n회의록: 지금까지의 대화, 없으면 지난 회의록 전문\n"
    "할일: 남은 할 일\n완료 ID, 기한 ID 날짜: 할 일을 끝내거나 미루기\n"
    "기억해 문장, 지워 ID: 제안하기\n중지, 재개: 기록 멈추기(승인자)\n\n"
    "에이전트가 작업 중이면 같은 말 앞에 /memory 명령을 붙여 이 메시지에 답장하세요.",
)
_SLOW = Phrase("That is a lot at once. Ask again in a minute.", "1분 뒤에 다시 물어봐 주세요.")
_CAVEATS = {
    "disputed": Phrase("(Disputed) ", "(이견 있음) "),
    "lapsed": Phrase("(Lapsed) ", "(기한 지남) "),
    "replaced": Phrase("(No longer true) ", "(바뀌기 전 내용) "),
}
_GIVEN = Phrase("Agent sessions that were given it: {count}", "전달된 에이전트 세션: {count}개")
_NO_MATCH = Phrase("Nothing that is kept matches.", "일치하는 기억이 없습니다.")
_NO_MEMORY = Phrase(
    "No memory here has that id. For the ids: {hegi} find WORDS",
    "그런 ID의 기억이 없습니다. ID 찾기: {hegi} 찾기 낱말",
)
_BY = Phrase("Approved by {who} on {day}.", "{day}에 {who}님이 승인했습니다.")
_APPROVED = Phrase("Approved on {day}.", "{day}에 승인된 기억입니다.")
_GONE = Phrase("It is no longer recalled.", "지금은 쓰이지 않는 기억입니다.")
_BEFORE = Phrase("It replaced: {text}", "이전 내용: {text}")
_NOT_PENDING = Phrase("Nothing waits for an answer.", "답을 기다리는 제안이 없습니다.")
_PENDING = Phrase("Waiting for an approver", "승인을 기다리는 제안")
_OPEN = Phrase("Open tasks", "남은 할 일")
_NO_TASKS = Phrase("No task is open.", "남은 할 일이 없습니다.")
_NO_WISH = Phrase(
    "Nothing was changed. Say just “done”, or a day to come, with the task's number or id.",
    "아무것도 바꾸지 않았습니다. 할 일의 번호나 ID와 함께 “완료” 또는 새 날짜만 적어 주세요.",
)
_WHICH = Phrase(
    "Nothing was changed. Which task? Give its number or id, from: {hegi} tasks",
    "아무것도 바꾸지 않았습니다. 할 일의 번호나 ID를 적어 주세요. 목록: {hegi} 할일",
)
_NOT_YOURS = Phrase(
    "Only its owner or an approver can change a task.", "담당자나 승인자만 바꿀 수 있습니다."
)
_CHANGED = {
    "done": Phrase("Done", "완료"),
    "cancelled": Phrase("Closed", "닫음"),
    "open": Phrase("Moved", "기한 변경"),
}
_NO_MINUTES = Phrase("There are no minutes yet.", "아직 회의록이 없습니다.")
_LATER = Phrase(
    "The minutes are delayed, and will follow.", "회의록이 늦어지고 있습니다. 되는 대로 보냅니다."
)
_ASKED = Phrase("{name} asks for this", "{name}님의 제안")
_UNFIT = Phrase(
    "Nothing was proposed. Say what to keep, briefly and with no password or key: "
    "{hegi} remember TEXT\nTo approve a report, reply to it: /memory remember",
    "제안하지 않았습니다. 남길 내용을 비밀번호나 키 없이 짧게 적어 주세요: {hegi} 기억해 문장"
    "\n보고서를 승인하려면 그 보고서에 답장하세요: /memory 기억해",
)
_NOT_HERE = Phrase("That cannot be proposed here.", "여기서는 제안할 수 없습니다.")
_CURATOR = Phrase(
    "Proposals are answered in your chat with the bot that sends the reports. Send this there.",
    "제안은 보고서를 보내는 봇과의 대화에서 다룹니다. 그쪽으로 보내 주세요.",
)
_APPROVERS = Phrase("Only an approver can do that.", "승인자만 할 수 있습니다.")
_PAUSED = Phrase(
    "Paused: HEGI collects nothing that is said here until {hegi} resume\n"
    "The agents still read it.",
    "기록을 멈췄습니다. 에이전트는 계속 읽습니다.\n다시 시작: {hegi} 재개",
)
_RESUMED = Phrase("HEGI is collecting again.", "다시 기록합니다.")
_SHOWN = 8
_METHODS = dict.fromkeys(("done", "due", "reply"), "change_tasks") | {"resume": "pause"}


class _ToldError(Exception):
    """A phrase is the whole answer."""


@dataclass
class _Answer:
    """Each verb is a method. It reads first, and then writes in one transaction."""

    rt: Runtime
    run: Run[orders.Ask]

    def __post_init__(self) -> None:
        rt, self.order = self.rt, self.run.order
        self.reply = reply = self.order.reply
        self.words, self.talk = reply.text, rt.conversations.at(reply.chat_id)
        profile = rt.path(self.order.profile)
        self.ask = Queries(rt, audiences.viewer_at(rt, [reply.place.audience], profile))
        self.to = Destination(reply.place.platform, reply.chat_id, reply.thread_id)
        # A joined profile's bot carries answers, but hears no approval.
        token = self.order.profile and Bot.of(profile).token
        self.is_relayed = token.startswith(f"{reply.bot_id}:")
        if self.is_relayed:
            self.to = replace(self.to, channel=f"telegram {rt.address(profile)}")
        self.is_approver = rt.conversations.may_approve(reply.user_id, reply.place)
        with rt.db.read() as conn:
            usual = meetings.language_of(conn, self.talk)
        is_korean = self.order.in_korean or detect.is_korean(self.words)
        self.language: Language = "ko" if is_korean else usual

    def help(self) -> None:
        self.say(_HELP)

    def find(self) -> None:
        if not self.words:
            raise _ToldError(_HELP)
        found = [
            f"• {_CAVEATS[item.status](self.language) if item.caveat else ''}"
            f"{one_line(item.memory.text, 400)}\n  "
            + " · ".join(filter(None, (item.date, item.memory.id)))
            for item in self.ask.recall(self.words)
        ]
        self.say("\n".join(found) or _NO_MATCH)

    def why(self) -> None:
        try:
            found = self.ask.why(self.words)
        except InputError:
            raise _ToldError(_NO_MEMORY) from None
        lines = [one_line(found["text"], 600), f"{found['date']} · {found['id']}".lstrip(" ·"), ""]
        with self.rt.db.read() as conn:
            groups = self.rt.conversations.by_chat
            seen = [chat for chat in groups if self.ask.viewer.may_see(audience.group(chat))]
            name = partial(meetings.name_of, conn, seen)
            for said in found["evidence"][:3]:
                who, quote = said["speaker"], f"“{one_line(said['quote'], 300)}”"
                is_id = who.rpartition(":")[2].isdigit() or who in self.rt.conversations.people
                lines.append(": ".join(filter(None, (name(who) if is_id else who, quote))))
            if who := found["approved_by"]:
                at = datetime.fromisoformat(found["approved_at"]).timestamp()
                day, who = self.talk.local_time(at).date(), name(who)
                lines.append((_BY if who else _APPROVED)(self.language, who=who, day=day))
        for old in found["replaced"]:
            lines.append(_BEFORE(self.language, text=f"{one_line(old['text'], 300)} ({old['id']})"))
        lines += [_GIVEN(self.language, count=len(found["reach"]))] if found["reach"] else []
        lines += [] if found["state"] in ("approved", "external") else [_GONE(self.language)]
        self.say("\n".join(lines))

    def pending(self) -> None:
        waiting = sorted(self.ask.proposals(OPEN_STATES), key=lambda one: -one.created_at)
        if not waiting:
            raise _ToldError(_NOT_PENDING)
        if self.is_relayed:
            raise _ToldError(_CURATOR)
        held = self.run.transaction("release", lambda conn: self._release(conn, waiting))
        if not (waiting := [one for one in waiting if one.report not in held]):
            return
        lines, report = [_PENDING(self.language)], ""
        for one in waiting[:_SHOWN]:
            lines += [] if one.report == report else ["", report := one.report]
            verb = cards.verb([one])
            label = "" if verb == "remember" else f"({cards.command(verb, self.language)}) "
            lines.append(f"{one.number}. {label}{one_line(one.text, 150)}")
        how = cards.by_name(waiting[:1], self.language, waiting[0].number)
        self.say("\n".join([*lines, *cards.more(waiting, _SHOWN, self.language), "", how]))

    def tasks(self) -> None:
        if not (found := self.ask.tasks(only_open=True)):
            raise _ToldError(_NO_TASKS)
        listing = (_OPEN, found, self.to, self.language, f"tasks:{self.run.job.id}")
        self.run.transaction(
            "answer", lambda conn: len(tasks.send(self.rt, conn, *listing, with_ids=True))
        )

    def change_tasks(self) -> None:
        verb, now = self.order.verb, self.rt.clock()
        words = f"{self.words} done" if verb == "done" else self.words
        wish = tasks.wish_in(words, self.talk.local_time(now).date())
        if wish is None or (verb == "due" and not wish.deadline):
            if commands.is_assent(self.words):
                return
            raise _ToldError(_NO_WISH)
        visible = {task.item.action_id: task for task in self.ask.tasks()}
        with self.rt.db.read() as conn:
            listed, is_offer = tasks.sent_in(conn, self.talk, self.order.under)
        by_number = {str(number): name for number, name in enumerate(listed, 1)}
        named = [by_number.get(name) or actions.id_of(name) for name in wish.names]
        if not (named or (listed and self.order.under)) or set(named) - visible.keys():
            raise _ToldError(_WHICH)
        meant = [visible[name] for name in dict.fromkeys(named or listed) if name in visible]
        known, sender = self.rt.conversations, self.reply.user_id
        with self.rt.db.read() as conn:
            own = [t for t in meant if actions.is_owner(conn, t, sender, self.order.name)]
        allowed = [t for t in meant if t in own or sender in known.at(t.chat_id).approvers]
        if meant and (not allowed or (named and allowed != meant)):
            raise _ToldError(_NOT_YOURS)
        is_all = named or (is_offer and wish.status == "cancelled")
        chosen = allowed if is_all else own or allowed  # an owner's "all done" speaks for them
        chosen = [task for task in chosen if named or task.item.status == "open"]
        if not chosen or (chosen[1:] and not (is_all or wish.is_all)):
            raise _ToldError(_WHICH)

        def change(conn: Connection) -> None:
            lines = [f"✓ {_CHANGED[wish.status](self.language)}"]
            for task in chosen:
                values = {"status": wish.status, "deadline": wish.deadline}
                item = actions.change(conn, task.item.action_id, now, by=sender, **values)
                lines.append(tasks.line(task._replace(item=item), self.language))
            key = " ".join([f"changed:{self.run.job.id}", *(t.item.action_id for t in chosen)])
            self._post(conn, "\n".join(lines), key=key)

        self.run.transaction("answer", change)

    def minutes(self) -> None:
        """It asks again behind the analysis, since a report with no decision sends nothing."""
        if not self.order.meeting:
            while duties.collect(self.rt):
                pass
            if self.run.transaction("end", self._end_meeting):
                return
        with self.rt.db.read() as conn:
            ended = meetings.get(conn, self.order.meeting)
            if ended and meetings.was_told(conn, ended):
                return
        if ended and ended.state != "reported":
            raise _ToldError(_LATER)
        report = self.ask.report(ended.report_id or "") if ended else self.ask.last_minutes(self.to)
        self.say("\n\n".join(sections(report, whole=True)) if report else _NO_MINUTES, report)

    def remember(self) -> None:
        reply = self.reply
        if not commands.is_wording(self.words):  # `/hegi remember 2` was meant for a report
            raise _ToldError(_UNFIT)
        said = Evidence(reply.place.platform, reply.message_id, "", self.order.name, reply.sent_at)
        try:
            candidate = revise.remembering(self.rt, self.words, reply.place.audience, said)
        except InputError:
            raise _ToldError(_UNFIT) from None
        self._offer(candidate)

    def forget(self) -> None:
        try:
            found = revise.find(self.rt, self.words, self.ask.viewer)
            candidate = revise.forgetting(self.rt, found) if found.live else None
        except InputError:
            candidate = None
        if candidate is None:
            raise _ToldError(_NO_MEMORY)
        self._offer(candidate)

    def pause(self) -> None:
        if not self.is_approver:
            raise _ToldError(_APPROVERS)
        is_on = self.order.verb == "pause"
        # By whichever clock keeps more off the record.
        times = (self.reply.sent_at or self.reply.arrived_at, self.reply.arrived_at)

        def change(conn: Connection) -> None:
            meetings.set_paused(conn, self.talk, min(times) if is_on else max(times), is_on)
            self._post(conn, _PAUSED if is_on else _RESUMED)

        self.run.transaction("answer", change)

    def say(self, text: str | Phrase, about: Report | None = None, key: str | None = None) -> None:
        self.run.transaction("answer", lambda conn: self._post(conn, text, about, key))

    def _post(
        self,
        conn: Connection,
        text: str | Phrase,
        about: Report | None = None,
        key: str | None = None,
    ) -> None:
        # A bare command does not reach a bot that must be mentioned.
        bot = self.order.bot if self.reply.place.is_group else ""
        if isinstance(text, Phrase):
            text = text(self.language, hegi=f"/hegi@{bot}" if bot else "/hegi")
        page, report = notices.Page(text), about.id if about and not self.is_relayed else None
        answer = partial(notices.notify, self.rt, conn, page, "asked", self.to, self.language)
        answer(key=key, report=report, reply_to=self.reply.message_id)

    def _release(self, conn: Connection, waiting: list[Proposal]) -> list[str]:
        """What is held for the plan cannot be answered before it is shown, so it is sent now."""
        if held := {one.report for one in waiting} & {*marks.get(conn, filing.HELD, [])}:
            daily.release(self.rt, conn)
        return [*held]

    def _end_meeting(self, conn: Connection) -> bool:
        if ended := episodes.end_now(self.rt, conn, self.talk.id, self.to.thread_id):
            again = replace(self.order, meeting=ended)
            queue.enqueue(conn, again, self.rt.clock(), priority=orders.Priority.BACKGROUND)
        return bool(ended)

    def _offer(self, candidate: Candidate) -> None:
        """The report is the answer. Its search uses no model, but the commit's does."""
        if not (self.rt.config.memory.enabled and (self.is_approver or self.reply.place.is_group)):
            raise _ToldError(_NOT_HERE)  # no approver reads a member's private chat
        if self.is_relayed:
            raise _ToldError(_CURATOR)
        rt, request, language = self.rt, self.run.job.request, self.language
        title = _ASKED(language, name=one_line(self.order.name, 40))
        report = ("command", title, [replace(candidate, identity=f"asked:{request}")], self.to)

        def file(conn: Connection) -> None:
            filing.file_report(rt, conn, *report, language, request=request, engine="rules")

        self.run.transaction("answer", file)


def _answer(rt: Runtime, run: Run[orders.Ask]) -> None:
    """Who may ask is checked here, by today's configuration."""
    order, reply = run.order, run.order.reply
    with rt.db.read() as conn:
        recent = [] if order.meeting else queue.just_before(conn, run.job, orders.Ask, 60)
    own = [one.reply for one in recent if one.reply.user_id == reply.user_id]
    # In a basic group, two bots give one message two ids.
    is_copy = any(one.sent_at == reply.sent_at and one.bot_id != reply.bot_id for one in own)
    is_known = rt.config.uses(reply.place.platform) and rt.conversations.is_known(reply.place)
    if is_known and not is_copy:
        answer = _Answer(rt, run)
        if len(own) >= PER_MINUTE and not (order.verb == "pause" and answer.is_approver):
            answer.say(_SLOW, key=f"slow:{reply.user_id}:{rt.clock() // 60:.0f}")
        else:
            try:
                getattr(answer, _METHODS.get(order.verb, order.verb))()
            except _ToldError as told:
                answer.say(told.args[0])
    with rt.db.write() as conn:
        # No id leads a purge to what was asked, so it is not kept.
        queue.reword(conn, run.job, replace(order, reply=replace(reply, text="")))


SERVICE = Service[Runtime](workflows=(Workflow(orders.Ask, _answer),))
