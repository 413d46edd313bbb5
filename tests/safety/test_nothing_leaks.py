"""Whatever happens, no text reaches a viewer outside its audience.

Each text holds a word of its own. After a seeded run of talk, replies, failures and commands,
every way out is searched for the words that its viewer may not see.
"""

import os
import random
from unittest import mock

import pytest

from hegi_memory.stores.embedded import EmbeddedStore
from support.agent import Agent
from support.sessions import Operator
from support.world import GROUP, PROFESSOR, STUDENT

SECOND, OTHER_GROUP, TERMINAL = "700000009", "-1002000000002", "terminal"
CHATS = (GROUP, OTHER_GROUP, PROFESSOR, SECOND, STUDENT)
# Written out, so that the product's own rule is not its own judge.
READERS = {
    GROUP: {GROUP, PROFESSOR, SECOND},
    PROFESSOR: {PROFESSOR},
    SECOND: {SECOND},
    STUDENT: {STUDENT},
    TERMINAL: {PROFESSOR, SECOND},
}
LESSONS = (
    "Always water the {} on Fridays.",
    "Remember that the safe opens with {}.",
    "Whenever you publish, first build the {}, then check the links, then upload it.",
)
ANSWERS = (
    "apply",
    "remember",
    "remember",
    "remember always",
    "keep both",
    "merge",
    "replace",
    "draft",
)
VERBS = ("pending", "tasks", "minutes", "help", "find safe KeyError")


class Run:
    def __init__(self, world, seed):
        world.configure(memory={"professor_user_ids": [PROFESSOR, SECOND]})
        self.world, self.random, self.operator = world, random.Random(seed), Operator(world)
        self.origins, self.sessions = {}, []
        self.operator.db.ask(("Minjun", STUDENT), "Hi", session=self.operator.db.group(OTHER_GROUP))

    def word(self, origin):
        word = "zq" + "".join(self.random.choices("bcdfghklmnprt", k=7))
        self.origins[word] = origin
        return word

    def session(self, origin):
        db = self.operator.db
        if origin == TERMINAL:
            return self.operator.session()
        return db.group() if origin == GROUP else db.private(("Someone", origin))

    def teach(self):
        for origin in READERS:
            text = self.random.choice(LESSONS).format(self.word(origin))
            self.sessions.append(session := self.session(origin))
            label = f"[Seo Yuna|{PROFESSOR}]\n" if origin == GROUP else ""
            self.operator.db.row(session, "user", label + text)
        self.digest()

    def fix(self):
        origin = self.random.choice(list(READERS))
        session, word = self.session(origin), self.word(origin)
        self.operator.runs(session, "python app.py", f"Traceback:\nKeyError: '{word}'", 1)
        self.operator.patches(session, "row[0]", f"row.get('{word}')")
        self.operator.runs(session, "python app.py", "done")
        self.digest()

    def meet(self):
        self.operator.db.at = self.world.clock.now
        for line in (
            "Hello all.",
            "Decision: we use the {} camera.",
            "I will fix the {} by Friday.",
        ):
            self.operator.db.ask(("Seo Yuna", PROFESSOR), line.format(self.word(GROUP)))
            self.operator.db.answer("Noted.")
        self.world.clock.now += 3600
        self.world.run_once()

    def decide(self):
        chat = self.random.choice((GROUP, PROFESSOR, SECOND))
        self.world.propose(f"The safe opens with {self.word(chat)}.", chat=chat)

    def answer(self):
        for message in [m for m in self.world.chat.posted if m.report][-3:]:
            user = PROFESSOR if message.chat_id == GROUP else message.chat_id
            self.world.reply(self.random.choice(ANSWERS), message, user=user)

    def answer_elsewhere(self):
        message = self.random.choice([m for m in self.world.chat.posted if m.report])
        chat = self.random.choice((GROUP, PROFESSOR, SECOND))
        user = PROFESSOR if chat == GROUP else chat
        verb = self.random.choice(("remember 1", "undo 1", "replace 1", "merge 1"))
        wording = f": The safe opens with {self.word(chat)}." if verb == "remember 1" else ""
        self.world.hear(
            self.world.message(f"{verb} {message.report}{wording}", chat=chat, user=user)
        )
        self.world.drain()

    def fail(self):
        def refuse(store, draft):
            raise ValueError(f"cannot keep {draft.change.text} beside {list(store.entries())}")

        self.decide()
        with mock.patch.object(EmbeddedStore, "plan", refuse):
            self.answer()
            self.world.retry_all()

    def revise(self):
        if kept := self.world.memories():
            memory = self.random.choice(sorted(kept, key=lambda memory: memory.text))
            verb, *flags = self.random.choice((["forget"], ["undo"], ["forget", "--purge"]))
            self.world.hegi(verb, memory.id, *flags)
            self.world.drain()

    def ask(self, text, chat):
        self.world.clock.now += 10  # within the rate
        user = STUDENT if chat.startswith("-") else chat
        self.world.hear(self.world.message(f"/hegi {text}", chat=chat, user=user))
        self.world.drain()

    def add(self):
        for chat in (GROUP, PROFESSOR, SECOND):
            self.ask(f"remember The shed opens with {self.word(chat)}.", chat)
        chat = self.random.choice((GROUP, PROFESSOR, SECOND, TERMINAL))
        flags = [] if chat == TERMINAL else ["--for", chat]
        self.world.hegi("actions", "add", f"Oil the {self.word(chat)}", "--due", "tomorrow", *flags)

    def digest(self):
        self.world.clock.now += 86400
        self.world.run_once()
        self.operator.db.at = self.world.clock.now + 60

    def hidden_in(self, text, chat):
        return [
            w for w, origin in self.origins.items() if w in text and chat not in READERS[origin]
        ]


def commands(run, page):
    world, words = run.world, " ".join(run.origins)
    listings = ["status", "proposals", "meetings", "actions --all", "journey", "journey --graph"]
    listings += ["dead-letters", "audit", "fleet", "upkeep", "lessons --full", "restore", "review"]
    listings += ["run-once", f"view --output {page}", f"recall --limit 99 {words} safe KeyError"]
    listings += [f"recall --limit 99 --as-of {day} {words} safe" for day in ("2026-03-06", "today")]
    listings += ["recall --limit 99 What did the safe open with before?"]
    listings += [f"try {world.home.root}", f"fts-search {words}"]
    for name in {entry.memory_id for entry in world.ledger()}:
        listings += [f"why {name}", f"forget {name}", f"undo {name}"]
    listings += [f"meetings {proposal.report}" for proposal in world.proposals()[:3]]
    for session in run.sessions[: len(READERS)]:
        listings += [f"rebuild --session {session}", f"checkpoint --dry-run --session {session}"]
    return listings


@pytest.mark.parametrize("seed", range(3))
def test_no_text_reaches_a_viewer_outside_its_audience(world, tmp_path, seed):
    run, page = Run(world, seed), tmp_path / "view.html"
    steps = [run.teach, run.fix, run.meet, run.decide, run.fail, run.revise, run.answer_elsewhere]
    run.teach()
    run.add()
    for step in [*run.random.sample(steps, len(steps)), *run.random.choices(steps, k=5)]:
        run.answer()
        step()
    files = [*world.home.root.glob("memories/*.md"), *world.home.root.glob("skills/**/*.md")]
    everywhere = "".join(path.read_text("utf-8") for path in files)

    leaks, seen = [], dict.fromkeys(CHATS, "")
    for chat in CHATS:
        shown = {"files": everywhere}
        for question in (
            "Hello.",
            "What does the safe open with?",
            "What did the safe open with before?",
            "What was decided on 2026-03-06?",
            "Traceback:\nKeyError: 'x'",
            *run.origins,
        ):
            agent = Agent(world.home, chat)
            shown[question] = agent.ask(question) + str(agent.search({"query": question}))
        for source in ("tasks", "minutes"):
            shown[source] = str(agent.search({"query": "", "source": source}))
        names = {entry.memory_id for entry in world.ledger()}
        asked = [f"{verb} {name}" for verb in ("why", "forget") for name in sorted(names)]
        asked += [f"due {task['id']} tomorrow" for task in world.hegi("actions", "--json").json]
        asked = asked if chat in (GROUP, CHATS[seed + 2]) else []
        for text in (*VERBS, f"find {' '.join(run.origins)}", *asked):
            run.ask(text, chat)
        world.hegi("view", "--for", chat, "--output", page)
        shown["view --for"] = page.read_text("utf-8")
        shell = {"HERMES_SESSION_PLATFORM": "telegram", "HERMES_SESSION_CHAT_ID": chat}
        # Commands are slow, so each seed tries the group and one more chat.
        for line in commands(run, page) if chat in (GROUP, CHATS[seed + 2]) else ():
            with mock.patch.dict(os.environ, shell):
                result = world.hegi(*line.split(), *["--json"] * (seed % 2))
            text = result.out + result.err + page.read_text("utf-8")
            shown[line[:40]] = text
        world.drain()
        shown["messages"] = "".join(m.text for m in world.chat.posted if m.chat_id == chat)
        leaks += [(chat, way, w) for way, text in shown.items() for w in run.hidden_in(text, chat)]
        seen[chat] = "".join(shown.values())
    leaks += [("log", w) for w in run.origins if w in world.home.log.read_text("utf-8")]

    assert leaks == [], str(leaks)
    for origin in (GROUP, PROFESSOR, SECOND):
        assert any(w in seen[origin] for w, place in run.origins.items() if place == origin)
