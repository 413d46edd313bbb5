"""A lab's week and a solo operator's in a real gateway. Run it with `-s` to read every message."""

import itertools
import json
import re
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from hegi_memory.db.inbox import Inbox
from support import fleets
from support.bot_api import PROFESSOR, BotApi, private, user
from support.lab import OBSERVING, Lab
from support.minutes import answer, claim, is_minutes_call
from support.model_server import ToolCall

pytestmark = pytest.mark.gateway

MINJUN = user(700000002, "Minjun")
JARGON = r"\[m\d|\b(?:p|mtg)-[0-9a-f]{4}|embedded|forest|no_memory|draft\b|Topic:|\(을\)|7000000"
DAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")


class Week(Lab):
    """The gateway's clock is set back to a past Monday. `at` and `wait` move it on."""

    def __init__(self, home, **how):
        today = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
        self.monday, self._polls = today - timedelta(today.weekday() + 14), itertools.count()
        self._file = home.with_name("clock")
        self._set(self.monday.timestamp() + 10 * 3600)
        api = BotApi(lambda: time.time() + self._offset)
        super().__init__(home, api, env={"HEGI_TEST_CLOCK": str(self._file)}, **how)
        self._own.enter_context(api)
        self.model.always(_judge, when=lambda request: "A new claim is about" in request.text)

    def begin(self, **settings):
        usual = {"episode": {"quiet_minutes": 10}, "daemon": {"poll_seconds": 3600}}
        self.configure(analysis={"engine": "hermes"}, **usual, **settings)
        self.start()
        self.until((self.home / "hegi/policy.json").exists, "the configuration")
        assert self.wait(0) == []

    def at(self, day, hour):
        return self.wait(
            (self.monday.timestamp() + DAYS.index(day) * 86400 + hour * 3600 - self.api.clock())
            / 60
        )

    def wait(self, minutes):
        """Let time pass and the worker look, and return what HEGI sent."""
        self._set(self.api.clock() + minutes * 60)
        before, order = len(self.api.sent), {"kind": "poll", "payload": {}}
        with closing(Inbox(self.home / "hegi/inbox.db")) as inbox:
            inbox.put(f"poll:{next(self._polls)}", "job", order)
            self.until(lambda: not inbox.letters(), "the worker")
        self.until_idle()
        return self._ours(before)

    def send(self, text, *sender, **how):
        """Returns what HEGI answered."""
        before = len(self.api.sent)
        self.handle(lambda: self.bot.say(text, *sender, **how))
        return self._ours(before)

    def tap(self, report):
        return self.send(re.search(r"/[a-z]+_\w+@\w+", report["text"])[0], chat=report["chat"])

    def meet(self, title, *talk):
        """Each line is a speaker, their words, and the claims that a model finds in them."""
        found = [claim(*one[:2], text, **dict(*one[2:])) for _, text, *of in talk for one in of]
        self.claims = [*getattr(self, "claims", ()), *found]
        self.model.always(answer(*self.claims, title=title), when=is_minutes_call)
        stored = "SELECT 1 FROM messages WHERE observed"
        before = len(self.rows(stored, db="state.db"))
        for speaker, text, *_ in talk:
            self.bot.say(text, speaker)
        self.until(lambda: len(self.rows(stored, db="state.db")) == before + len(talk), "the talk")
        return self.wait(11)

    def read_all(self):
        """Every message of HEGI's fits a phone's screen or two, and has no jargon."""
        sent = self._ours(0)
        for message in sent:
            print(f"\n──── {datetime.fromtimestamp(message['date'], UTC):%a %H:%M}")
            print(message["text"])
        assert [m["text"] for m in sent if re.search(JARGON, m["text"]) or m["text"][1400:]] == []
        assert self.rows("SELECT kind, error FROM jobs WHERE state != 'done'") == []
        return sent

    def _ours(self, since):
        ids = {int(name) for (name,) in self.rows("SELECT message_id FROM delivered")}
        return [message for message in self.api.sent[since:] if message["message_id"] in ids]

    def _set(self, now):
        self._offset = now - time.time()
        self._file.with_suffix(".new").write_text(str(self._offset))
        self._file.with_suffix(".new").replace(self._file)


def _judge(request):
    """Two texts that start alike contradict each other."""
    asked = json.loads("\n".join(request.last.splitlines()[1:-1]))
    return {
        "judgements": [
            {
                "entry": entry["entry"],
                "relation": "contradicts"
                if entry["text"][:9] == asked["claim"][:9]
                else "different",
                "claim_quote": asked["claim"],
                "entry_quote": entry["text"],
            }
            for entry in asked["entries"]
        ]
    }


def decides(words, text):
    return PROFESSOR, words, ("decision", text)


def test_a_labs_week(tmp_path):
    with Week(tmp_path / "home", config=OBSERVING) as lab:
        lab.begin(lessons={"enabled": False})
        try:
            in_english(lab, f"/hegi@{lab.bot.username}")
            in_korean(lab, f"/hegi@{lab.bot.username}")
        finally:
            sent = lab.read_all()
        assert (len(sent), lab.model.turns()) == (22, [])


def in_english(lab, hegi):
    lunch = ["Lunch, anyone?", "Noodles again?", "Fine by me.", "Noon, then.", "Coming."]
    assert lab.meet("Lunch", *zip(itertools.cycle((MINJUN, PROFESSOR)), lunch)) == []

    assert lab.at("Mon", 14) == []
    task = ("action", "Rerun the baseline", {"owner": "Minjun", "deadline": "by Wednesday"})
    (report,) = lab.meet(
        "Setting up the experiments",
        (MINJUN, "SQLite chokes on the JSON columns."),
        decides("Then let's go with PostgreSQL.", "The experiment database is PostgreSQL."),
        decides("Seminar on Tuesdays from now on.", "The seminar is on Tuesdays."),
        decides("And fix the seeds at 42, all of them.", "All random seeds are fixed at 42."),
        (PROFESSOR, "Minjun, rerun the baseline by Wednesday please.", task),
    )
    (receipt,) = lab.tap(report)
    assert receipt["text"].startswith("✓ Remembered proposals 1, 2 and 3.")
    assert lab.meet("Setting up the experiments", (MINJUN, "Will do. Bye!")) == []
    (update,) = lab.meet(
        "Setting up the experiments",
        decides("Oh, and figures as PDF.", "Figures are saved as PDF."),
    )
    assert "4. Figures" in update["text"] and not re.search("Postgre|baseline", update["text"])
    (receipt,) = lab.send("save it", reply_to=update)
    assert lab.send("thanks!", reply_to=receipt) == []

    assert lab.at("Tue", 10) == []
    (report,) = lab.meet(
        "The seminar's day",
        (MINJUN, "The room is taken on Tuesdays."),
        decides("OK, we move the seminar to Thursdays.", "The seminar is on Thursdays."),
    )
    assert re.search(r"on Tuesdays\. \(.*\)\n +→ The seminar is on Thursdays", report["text"])
    lab.send("remember", reply_to=report)
    (found,) = lab.send(f"{hegi} find when is the seminar", MINJUN)
    assert "Thursdays" in found["text"] and "Tuesdays" not in found["text"]
    (why,) = lab.send(f"{hegi} why {found['text'].split()[-1]}", MINJUN)
    assert "Approved by Professor" in why["text"] and "on Tuesdays" in why["text"]

    assert lab.at("Wed", 8) == []
    (due,) = lab.at("Wed", 9.5)
    assert lab.at("Wed", 15) == []
    (late,) = lab.at("Thu", 9.5)
    assert "due today" in due["text"] and "overdue" in late["text"]
    (moved,) = lab.send("next Friday", MINJUN, reply_to=late)
    assert moved["text"].startswith("✓ Moved")


def in_korean(lab, hegi):
    assert lab.at("Thu", 14) == []
    task = ("action", "결과 표 정리", {"owner": "Minjun", "deadline": "내일까지"})
    (report,) = lab.meet(
        "논문 초고 준비",
        (MINJUN, "교수님, 형태소 분석기는 뭘 쓸까요?"),
        decides("Mecab으로 갑시다.", "형태소 분석기는 Mecab을 쓴다."),
        decides("초록은 200단어로 하죠.", "초록은 200단어로 쓴다."),
        decides("투고는 ACL로 합시다.", "논문은 ACL에 투고한다."),
        (PROFESSOR, "Minjun 씨는 내일까지 결과 표 정리해 주세요.", task),
    )
    (receipt,) = lab.send("2번은 빼고 저장해줘", reply_to=report)
    assert lab.send("고마워요", reply_to=receipt) == []
    (waiting,) = lab.send(f"{hegi} 대기", MINJUN)
    assert "초록" in waiting["text"] and "Mecab" not in waiting["text"]
    lab.send("2번 기억하지 마", reply_to=report)
    lab.send("3번 되돌려", reply_to=receipt)
    assert lab.states(report) == ["committed", "rejected", "undone"]

    (due,) = lab.at("Fri", 9.5)
    lab.send("냈습니다", MINJUN, reply_to=due)
    # In private, since a 21st message to the group would wait a real minute.
    (left,) = lab.send("/hegi 할일", chat=private(PROFESSOR))
    assert "baseline" in left["text"] and "결과 표" not in left["text"]
    (whole,) = lab.send("/hegi 회의록", chat=private(PROFESSOR))
    (asked,) = lab.send(f"{hegi} 기억해 냉동고는 영하 80도로 유지한다", MINJUN)
    lab.tap(asked)
    assert "Mecab" in whole["text"] and lab.states(asked) == ["committed"]
    assert lab.at("Sun", 12) == []


PIP, UV = "Use pip to install packages.", "Use uv to install packages, never pip."
LOG, CI = "Migrated the billing service to the new cluster.", "The CI runs on Forgejo."
KEYS, POLITE = "Rotated the keys of the staging cluster.", "답변은 항상 존댓말로 한다."
LESSONS = {"use uv": UV, "metric": "Give distances in metric units.", "존댓말": POLITE}


def _lessons(request):
    said = [json.loads(line) for line in request.last.splitlines()[1:-1]]
    return {
        "lessons": [
            {"messages": [line["id"]], "quote": quote, "text": text}
            for line in said
            for quote, text in LESSONS.items()
            if quote in line.get("operator", "")
        ]
    }


def test_a_solo_operators_week(tmp_path):
    alone = {"TELEGRAM_ALLOWED_USERS": PROFESSOR["id"], "TELEGRAM_HOME_CHANNEL": PROFESSOR["id"]}
    memory = {"write_approval": True, "nudge_interval": 0, "user_char_limit": 60}
    with Week(tmp_path / "home", config={"memory": memory}, dotenv=alone) as solo:
        fleets.remember(solo.home, PIP, LOG)
        solo.model.always(_lessons, when=lambda request: "from the `operator`" in request.text)
        solo.model.always({}, when=lambda request: "These numbered notes" in request.text)
        promise = claim("action", "Send the invoice", "I'll send the invoice", owner="Professor")
        solo.model.always(answer(promise | {"deadline": "by Friday"}), when=is_minutes_call)
        solo.begin(telegram={"chat_id": None}, upkeep={"every_days": 2})
        try:
            alone_with_an_agent(solo)
        finally:
            sent = solo.read_all()
        assert len(sent) == 11


def alone_with_an_agent(solo):
    def say(text, **how):
        return solo.send(text, chat=private(PROFESSOR), **how)

    say("Good morning! How is the weather?")
    assert solo.wait(60) == []
    say("Not miles. Always metric, please. And I'll send the invoice by Friday.")
    (first,) = solo.at("Tue", 10)
    solo.tap(first)

    # All of a day waits for the next plan.
    note = {"action": "add", "target": "memory", "content": CI}
    solo.model.script(ToolCall("memory", note), when="Forgejo")
    say("We moved the CI to Forgejo. And use uv here, never pip.")
    assert solo.at("Tue", 16) == []
    fleets.remember(solo.home, KEYS, "Works on the billing team.", file="USER.md")
    (plan,) = solo.at("Wed", 10.5)
    kinds = solo.rows("SELECT kind FROM proposals WHERE state = 'pending' ORDER BY number")
    assert kinds == [("correction",), ("upkeep",), ("staged",)]
    solo.tap(plan)
    assert solo.states(plan) == ["committed"] * 3
    assert {UV, CI} <= {*fleets.remembered(solo.home)} and PIP not in fleets.remembered(solo.home)

    say("앞으로는 항상 존댓말로 답해 줘.")
    (plan,) = solo.at("Thu", 11)
    (receipt,) = say("기억해 주세요", reply_to=plan)
    say("되돌려", reply_to=receipt)
    assert solo.states(plan) == ["undone"]

    (due,) = solo.at("Fri", 9.5)
    (done,) = say("done", reply_to=due)
    assert "Send the invoice" in done["text"]
    (found,) = say("/hegi find staging keys")
    assert KEYS in found["text"]
    assert len(say("/hegi pending")) == 1
    assert solo.at("Sun", 12) == []
