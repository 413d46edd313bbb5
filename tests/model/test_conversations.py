import pytest

from hegi_memory.model.audience import Place, of_chat
from hegi_memory.model.conversations import Conversation, Conversations

KNOWN = Conversations(
    (Conversation(("-1",), ("11",), ("12",)), Conversation(("-2",), ("21",))),
    Conversation(approvers=("11",)),
).following({"-1": "-1001"})


@pytest.mark.parametrize(
    ("origin", "readers"),
    [
        ("-1", {"-1", "-1001", "11", "12"}),
        ("-1001", {"-1", "-1001", "11", "12"}),
        ("-2", {"-2", "21"}),
        ("21", {"21"}),
        ("", {"11"}),
    ],
)
def test_a_second_group_shares_nothing_with_the_first(origin, readers):
    chats = ("-1", "-1001", "-2", "-3", "11", "12", "21", "99")

    assert {chat for chat in chats if KNOWN.viewer_in(chat).may_see(of_chat(origin))} == readers


def test_an_approver_decides_only_in_their_own_conversations():
    chats = ("-1", "-1001", "-2", "11", "21")

    assert [chat for chat in chats if KNOWN.may_approve("21", Place.stored(chat))] == ["-2", "21"]


@pytest.mark.parametrize("chat", ["C024BE91L", "slack:C024BE91L", "discord:118000000000000001"])
def test_an_id_with_no_minus_sign_is_no_private_chat_elsewhere(chat):
    assert of_chat(chat) == f"group:{chat}"
