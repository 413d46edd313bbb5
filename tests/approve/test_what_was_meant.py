"""A card says what its reply does, evidence stays with its matter, and a receipt says who sees."""

from dataclasses import replace

import pytest

from hegi_memory.model import commands
from hegi_memory.model.memory import Change, Commit, Memory, StoreRef
from hegi_memory.model.proposals import Candidate
from hegi_memory.records.gate import is_rewording
from support.world import PROFESSOR

SEEDS, MEETS = "Every experiment runs with five random seeds.", "the lab meets on Thursdays"
ZOTERO = "The codebook lives in Zotero."
FOREST, FILE = StoreRef("embedded"), StoreRef("memory", ".")
OLD = (Memory("m-1", ZOTERO, "hash"),)
REMOVAL = Change(FILE, "remove", targets=OLD)


def replies(card):
    move, others = card.text.split("\n\n")[-2].splitlines()[:2]
    return [move.split()[-1], *others.partition(": ")[2].split(" · ")]


@pytest.mark.parametrize(
    ("changes", "verb", "does"),
    [
        ([Change(FOREST, "add", SEEDS)], "remember", "keep it"),
        ([Change(StoreRef("skills", "."), "add", SEEDS, "seeds")], "remember", "keep it"),
        ([Change(FILE, "replace", SEEDS, targets=OLD)], "remember", "keep it in place of"),
        ([Change(FOREST, "merge", targets=OLD)], "apply", "add the evidence"),
        ([REMOVAL], "forget", "remove it"),
        ([replace(REMOVAL, fields={"purge": "true"})], "forget", "erase it for good"),
        ([Change(FOREST, "add", ZOTERO), REMOVAL], "move", "move it"),
        ([Change(FOREST, "replace", ZOTERO, targets=OLD)], "move", "keep it from other chats"),
        ([Change(FOREST, "revert", ZOTERO, reverts=Commit("k", "m", "", ()))], "apply", "undo it"),
        ([Change(FOREST, "adopt", targets=OLD)], "remember", "accept it"),
        ([Change(FOREST, "adopt", targets=(Memory("m", ZOTERO, ""),))], "forget", "accept the del"),
    ],
)
def test_a_card_names_its_effect_in_words_that_the_grammar_takes(world, changes, verb, does):
    candidate = Candidate("edit", changes[-1], first=tuple(changes[:-1]), gated=False)
    world.propose(candidate, chat=PROFESSOR)
    english = replies(world.chat.last)
    assert f"\nTo {does}" in world.chat.last.text and english[1] == verb
    world.propose(candidate, chat=PROFESSOR, language="ko")
    korean = replies(world.chat.last)

    assert [commands.parse(word) and commands.parse(word).action for word in korean] == [
        commands.parse(word).action for word in english
    ]
    assert ("기억하지 마" in korean) == (verb == "remember")
    assert [data for _, data in world.chat.last.buttons[0]] == [verb, "reject"]


@pytest.mark.parametrize("command", [["forget"], ["forget", "--purge"], ["undo"]])
def test_in_a_chat_remember_takes_nothing_away(world, command):
    world.hegi(*command, world.remember(SEEDS).id)
    world.drain()
    card = world.chat.last
    verb = replies(card)[1]

    for unfit in ("remember", "move", "ok"):
        (hint,) = world.reply(unfit, card)
        assert (f": {verb} " in hint.text, world.kept()) == (True, [SEEDS])
    world.reply(verb, card)

    assert world.kept() == []


def test_a_script_still_approves_a_removal_with_remember(world):
    memory = world.remember(SEEDS)
    report = world.hegi("forget", memory.id, "--json").json["proposals"][0]["report"]
    world.configure(memory={"terminal_approval": True})

    assert (world.hegi("reply", report, "remember").status, world.kept()) == (0, [])


@pytest.mark.parametrize(
    ("reply", "kept"),
    [
        ("remember", [SEEDS, ZOTERO]),
        ("forget", []),
        ("forget 1", [ZOTERO]),
        ("옮겨", [ZOTERO]),
        ("적용해", [SEEDS]),
    ],
)
def test_a_verb_approves_only_the_proposals_that_it_fits(world, reply, kept):
    old = world.remember(ZOTERO)
    removal = replace(world.decision("").change, op="remove", targets=(old,))
    world.propose(SEEDS, Candidate("edit", removal, gated=False))
    assert replies(world.chat.last)[1:] == ["apply", "apply all but 2", "reject 2"]

    told = world.reply(reply)

    assert world.kept() == kept
    assert any("does not fit" in message.text for message in told) == (reply != "적용해")


def test_wording_about_another_matter_has_its_own_evidence_and_leaves_the_proposal_open(world):
    world.propose(ZOTERO, SEEDS)
    report = world.chat.last

    (receipt,) = world.reply(f"remember 2: {MEETS}")
    (again,) = world.reply(f"remember 2: {MEETS}", report)

    assert "Proposal 2 is still open" in receipt.text and "already kept" in again.text
    assert (world.states(), world.kept()) == (["pending", "pending", "committed"], [MEETS])
    world.reply("remember 2", receipt)
    drafts = [entry.record.draft for entry in world.ledger()]
    quoted = {d.change.text: [item.quote for item in d.provenance.evidence] for d in drafts}
    assert quoted == {MEETS: [MEETS], SEEDS: [SEEDS]}


def test_another_matter_typed_in_private_stays_there(world):
    report = world.propose(SEEDS)
    world.clock.now += 1

    world.hear(world.message(f"remember {report}: {MEETS}", chat=PROFESSOR))
    world.drain()

    assert world.proposals()[-1].change.audience == f"private:{PROFESSOR}"
    assert [(m.chat_id, "Private:" in m.text) for m in world.chat.posted[1:]] == [(PROFESSOR, True)]


@pytest.mark.parametrize(
    ("wording", "claim", "is_same"),
    [
        ("Run each experiment with ten seeds.", SEEDS, True),
        ("Five seeds.", SEEDS, True),
        ("The codebook lives in Zotero, in the shared folder that Mina looks after.", ZOTERO, True),
        ("세미나는 수요일 오후에 한다", "연구실 세미나는 화요일 오후로 결정합니다.", True),
        (MEETS, SEEDS, False),
        (MEETS, "The lab uses five seeds.", False),
        ("Every experiment is logged in the wiki by its owner.", SEEDS, False),
        ("연구실 회식은 금요일에 한다", "연구실 실험은 시드 다섯 개로 한다", False),
    ],
)
def test_a_word_in_common_is_not_a_matter_in_common(wording, claim, is_same):
    assert is_rewording(wording, claim) == is_same


@pytest.mark.parametrize(
    ("reply", "where", "said"),
    [
        ("remember", {}, []),
        ("remember always", {}, ["Pinned"]),
        ("remember", {"chat": PROFESSOR}, ["Private"]),
        ("remember always", {"chat": PROFESSOR}, ["Private", "Pinned"]),
        ("remember shared", {"chat": PROFESSOR}, ["Shared"]),
    ],
)
def test_a_receipt_says_who_sees_it(world, reply, where, said):
    world.propose(SEEDS, **where)

    (receipt,) = world.reply(reply)

    assert [word for word in ("Private", "Shared", "Pinned") if f"{word}:" in receipt.text] == said
