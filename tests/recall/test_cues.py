import json
from dataclasses import replace

import pytest

from hegi_memory.model import audience
from hegi_memory.search.opening import index_file
from support.agent import Agent, ids_in
from support.model_server import HttpError
from support.world import GROUP, PROFESSOR

NAS = "Recordings never leave the NAS."
CUES = "upload, cloud, Dropbox, data, share, zanzibarite, 녹음, 반출, 업로드"
MAY_I = "May I upload the data to Dropbox?"
LUNCH = "Lunch is catered by the canteen."


@pytest.fixture
def model(model):
    model.cues, model.default = {NAS: CUES}, {"judgements": []}
    return model


def kept_with_no_model(world, *texts):
    world.configure(analysis={"engine": "rules"})
    kept = [world.remember(text) for text in texts]
    assert Agent(world.home).ask(MAY_I) == ""
    world.configure(analysis={"engine": "endpoint"})
    return kept


def holders(world, word="zanzibar"):
    world.stop()
    files = (path for path in world.home.root.rglob("*") if path.is_file())
    return {path.name for path in files if word.encode() in path.read_bytes()}


def test_a_memory_is_recalled_in_other_words_and_languages_and_its_cues_are_never_shown(
    world, model
):
    memory = world.remember(NAS)
    world.remember(LUNCH)
    world.run_once()

    assert len(model.cue_requests) == 2
    for question in (MAY_I, "녹음 파일을 업로드해도 되나요?"):
        block = Agent(world.home).ask(question)
        assert ids_in(block) == [memory.id] and "cloud" not in block
    found = world.hegi("recall", "dropbox", "--json")
    assert [row["text"] for row in found.json] == [NAS]
    assert "zanzibar" not in found.out + world.hegi("why", memory.id).out
    assert not world.chat.texts("zanzibar") and len(model.cue_requests) == 2
    assert Agent(world.home, chat="-1009").ask(MAY_I) == ""


def test_what_was_kept_before_gets_its_cues_quietly_and_reindex_needs_no_model(world, model):
    memory, _ = kept_with_no_model(world, NAS, LUNCH)
    posted = len(world.chat.posted)

    world.run_once()
    world.run_once()

    assert len(model.cue_requests) == 1 and len(world.chat.posted) == posted
    assert world.rt.store(world.rt.forest).get(memory.id) == memory
    file = index_file(world.home, world.rt.forest)
    world.configure(analysis={"engine": "rules"})
    file.unlink()
    assert world.hegi("reindex").status == 0
    assert NAS in Agent(world.home).ask(MAY_I)
    assert world.hegi("audit", "--json").json["ok"]


@pytest.mark.parametrize("answer", [HttpError(400), "I would rather not.", '{"cues": [7]}'])
def test_a_failure_blocks_no_commit_troubles_nobody_and_is_made_up_for_later(world, model, answer):
    model.cues = answer
    world.remember(NAS)
    for _ in range(3):
        world.run_once()

    assert len(model.cue_requests) == 2
    assert not world.problems() and not world.jobs("dead", "queued", "waiting")
    model.cues = {NAS: CUES}
    world.clock.now += 3601
    world.run_once()
    assert NAS in Agent(world.home).ask(MAY_I)


@pytest.mark.parametrize("is_late", [False, True])
def test_a_purge_erases_the_cues_from_the_state_the_index_and_the_backups(world, model, is_late):
    world.configure(memory={"terminal_approval": True})
    memory = kept_with_no_model(world, NAS)[0] if is_late else world.remember(NAS)
    world.run_once()
    world.hegi("backup")
    assert holders(world) == {"state.db", "embedded.db"}

    assert world.hegi("forget", memory.id, "--purge").status == 0

    assert holders(world) == set()


def test_the_model_may_suggest_a_pin_and_only_a_person_sets_it(world, model):
    rule = "Never delete raw scans."
    model.cues = {text: {"same": "harm", "always": True} for text in (NAS, rule)}
    world.propose(NAS, LUNCH, rule)

    card = world.chat.last
    assert "remember 1 always" in card.text and "remember 2 always" not in card.text
    world.reply("remember 1 2", card)
    assert Agent(world.home).ask("hello") == ""
    world.reply("remember 3 always", card)
    assert rule in Agent(world.home).ask("hello")


@pytest.mark.parametrize("replayed", [True, False])
def test_every_pin_reaches_a_session_and_no_turn_is_over_its_budget(world, replayed):
    world.configure(recall={"budget_chars": 400})
    rules = [f"{word.title()} {f'{word}x ' * 12}matter." for word in ("alpha", "beta", "gamma")]
    world.propose(*rules)
    world.reply("remember always")
    agent = Agent(world.home)

    blocks = [agent.ask("hello", replayed=replayed) for _ in range(4)]

    given = [name for block in blocks for name in ids_in(block)]
    assert len(ids_in(blocks[0])) < 3 == len(set(given)) and max(map(len, blocks)) <= 400
    assert len(given) == 3 or not replayed
    assert ids_in(Agent(world.home).ask("hello")) == ids_in(blocks[0])
    assert Agent(world.home, chat="-1009").ask("hello") == ""


@pytest.mark.parametrize(
    "reply", ["yes, go ahead", "ok do it", "응 진행해", "sounds good, the second"]
)
def test_a_follow_up_recalls_for_the_topic_under_way(world, reply):
    world.remember(NAS)
    agent = Agent(world.home)
    agent.ask("The disk is nearly full. What now?")
    agent.history[-1]["content"] = "Shall I copy the recordings from the NAS to a laptop?"

    assert NAS in agent.ask(reply)


def test_a_new_topic_does_not_recall_for_the_last_one(world):
    world.remember(NAS)
    agent = Agent(world.home)
    agent.history.append({"role": "assistant", "content": "The recordings are on the NAS."})

    assert agent.ask("Translate this poem about autumn into French") == ""


def test_one_everyday_word_in_common_is_no_relevance_unless_it_is_the_question(world):
    pilot, report = "Test the survey on five students first.", "The report is due in June."
    world.propose(pilot, report, "설문 테스트는 학생 다섯 명에게 먼저 한다")
    world.reply("remember")

    for message in ("test the model connection", "report a printer jam", "모델 연결 테스트 해줘"):
        assert Agent(world.home).ask(message) == ""
    assert report in Agent(world.home).ask("When is the report?")
    assert pilot in Agent(world.home).ask("Can I send the survey now?")


def test_with_no_judge_a_card_says_so_and_shows_the_nearest_that_its_chat_may_see(world):
    world.configure(memory={"terminal_approval": True})
    shell = world.remember("Uses zsh in quokkaterm.")
    world.remember("The appraisal of Bo is overdue.", chat=PROFESSOR)

    world.propose("Sam uses fish.", "Bo brings pastries to the Monday standup meetings.")

    card = world.chat.last.text
    assert "not checked" in card and "nothing kept" not in card
    assert shell.text in card and "appraisal" not in card
    world.reply("remember")
    assert len(world.kept()) == 4
    world.hegi("forget", shell.id, "--purge")
    assert holders(world, "quokkaterm") == set()


def test_a_judge_is_shown_a_whole_memory_file(world, model):
    file = world.home.root / "memories/USER.md"
    file.parent.mkdir()
    file.write_text("Prefers zsh\n§\nLives in Lyon")
    clash = {"relation": "contradicts", "claim_quote": "fish", "entry_quote": "zsh"}

    def judge(request):
        entries = json.loads(request.last[6:-7])["entries"]
        return {"judgements": [{**e, **clash} for e in entries if "zsh" in e["text"]]}

    model.default = judge
    offer = world.decision("Sam runs fish", audience=audience.group(GROUP))
    store = replace(world.rt.forest, name="user", profile=world.rt.address(world.home.root))
    world.propose(replace(offer, change=replace(offer.change, store=store)))

    assert [proposal.finding.verdict for proposal in world.proposals()] == ["conflict"]


def test_two_cues_that_are_lost_in_a_long_message_recall_nothing(world, model):
    memory = world.remember(NAS)
    world.run_once()
    passing = (
        "The mural shows a cloud over mountains, painted beside the entrance, and visitors upload "
        "photographs of its purple horses."
    )

    assert Agent(world.home).ask(passing) == ""
    assert ids_in(Agent(world.home).ask("Can I upload these to the cloud?")) == [memory.id]
