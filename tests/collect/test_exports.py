"""Telegram Desktop exports, as people save them."""

import json
import unicodedata
from contextlib import suppress
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hegi_memory import limits
from hegi_memory.errors import InputError
from hegi_memory.model.sources import Scope
from hegi_memory.telegram.export import ExportSource
from support.hermes_db import GROUP, PROFESSOR

TEN = 1772758800  # 2026-03-06, ten in Seoul
SAID = "세미나는 화요일로 결정합니다."


def message(number, text, at=TEN, **fields):
    sender = {"from": PROFESSOR[0], "from_id": f"user{PROFESSOR[1]}"}
    when = {"date": "2026-03-06T10:00:00", "date_unixtime": str(at)}
    return {"id": number, "type": "message", **when, **sender, "text": text, **fields}


def chat(*messages, **fields):
    about = {"name": "Lab", "type": "private_supergroup", "id": 1000000001}
    return {**about, "messages": list(messages), **fields}


def dumped(value, **options):
    return json.dumps(value, **{"ensure_ascii": False, "indent": 1, **options})


def without(key, value):
    return {name: item for name, item in value.items() if name != key}


@pytest.fixture
def read(tmp_path):
    def read(content, group=GROUP):
        path = tmp_path / "result.json"
        path.write_bytes(content if isinstance(content, bytes) else dumped(content).encode())
        source = ExportSource("export", path, ZoneInfo("Asia/Seoul"))
        return source.read(None, Scope(frozenset([group])), 100).messages

    return read


ONE = message(1, SAID)
PLAIN = dumped(chat(ONE))
PRIVATE = chat(message(1, "In private."), type="personal_chat", id=5)
SERVICE = {"id": 2, "type": "service", "actor": "Minjun", "action": "pin_message", "text": ""}
VARIANTS = {
    "plain": PLAIN.encode(),
    "bom": PLAIN.encode("utf-8-sig"),
    "crlf": PLAIN.replace("\n", "\r\n").encode(),
    "utf-16": PLAIN.encode("utf-16"),
    "utf-16 with no mark": PLAIN.encode("utf-16-le"),
    "cp949": PLAIN.encode("cp949"),
    "decomposed": unicodedata.normalize("NFD", PLAIN).encode(),
    "escaped": dumped(chat(ONE), ensure_ascii=True, indent=None).encode(),
    "a bare path": dumped(chat(message(1, [{"text": SAID, "document_id": "?"}])))
    .replace('"?"', "stickers/sticker (1).webp")
    .encode(),
    "a file left out": dumped(chat(message(1, [{"document_id": "?", "text": SAID}])))
    .replace('"?"', "(File not included. Change data exporting settings to download.)")
    .encode(),
    "sorted keys": dumped(chat(ONE), sort_keys=True).encode(),
    "ids as strings": chat(ONE | {"id": "1"}, id="1000000001"),
    "ids as numbers": chat(ONE | {"from_id": 700000001, "date_unixtime": TEN}),
    "a bot's id": chat(ONE, id=int(GROUP)),
    "local time only": chat(without("date_unixtime", ONE)),
    "no name": without("name", chat(ONE)),
    "whole account": {"chats": {"list": [PRIVATE, chat(ONE), chat(message(1, "Other."), id=7)]}},
    "a chat that was left": {"chats": {"list": []}, "left_chats": {"list": [chat(ONE)]}},
    "formatted": chat(message(1, ["세미나는 ", {"type": "bold", "text": "화요일"}, SAID[8:]])),
    "rich": chat(without("text", ONE) | {"rich_message": {"blocks": [{"text": SAID}]}}),
    "edited": chat(ONE | {"edited": "2026-03-07T09:00:00", "edited_unixtime": str(TEN + 9999)}),
    "a kind that is new": chat(ONE | {"type": "ephemeral"}),
    "caption": chat(ONE | {"photo": "photos/1.jpg"}),
    "reply to elsewhere": chat(ONE | {"reply_to_message_id": 9, "reply_to_peer_id": "channel1"}),
    "service and media": chat(
        SERVICE, ONE, message(3, "", photo="1.jpg"), {"id": 4, "type": "unsupported"}
    ),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_each_way_of_saving_gives_the_same_message(read, variant):
    (said,) = read(VARIANTS[variant])

    assert (said.text, said.at, said.source_id) == (SAID, TEN, "1")
    assert (said.role, said.speaker, said.speaker_id) == ("person", *PROFESSOR)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"from": "Analyst Bot"}, ("agent", "Analyst Bot", PROFESSOR[1])),
        ({"from": "Talbot"}, ("person", "Talbot", PROFESSOR[1])),
        ({"from": None}, ("person", f"user{PROFESSOR[1]}", PROFESSOR[1])),
        ({"from": "Lab", "from_id": "channel1000000001"}, ("person", "Lab", "")),
        ({"forwarded_from": "Kim"}, ("person", "Kim (forwarded by Seo Yuna)", "")),
    ],
)
def test_a_forward_or_a_channel_is_not_taken_for_the_person(read, fields, expected):
    (said,) = read(chat(ONE | fields))

    assert (said.role, said.speaker, said.speaker_id) == expected


def test_a_basic_groups_id_is_the_one_that_bots_use(read):
    assert len(read(chat(ONE, type="private_group", id=4242), "-4242")) == 1


def test_messages_are_in_the_topic_that_their_replies_lead_to(read):
    topic = SERVICE | {"action": "topic_created"}
    replies = [message(n, f"In {n}.", reply_to_message_id=n - 1) for n in (3, 4)]

    found = read(chat(ONE, topic, *replies))

    assert [(said.thread_id, said.quoted) for said in found] == [
        ("", ""),
        ("2", ""),
        ("2", "In 3."),
    ]


def test_telegrams_own_escapes_are_read_and_a_typed_backslash_stays(read):
    (said,) = read(dumped(chat(message(1, "a? C:\\x41"))).replace("?", "\\x1B").encode())

    assert said.text == "a\x1b C:\\x41"


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("strikethrough", "Before  after"),
        ("blockquote", "Before \n> We use MySQL.\n after"),
        ("code", "Before `We use MySQL.` after"),
        ("pre", "Before ```We use MySQL.``` after"),
    ],
)
def test_struck_quoted_and_code_text_is_not_the_speakers_own(read, kind, expected):
    (said,) = read(chat(message(1, ["Before ", {"type": kind, "text": "We use MySQL."}, " after"])))

    assert said.text == expected


@pytest.mark.parametrize("restarts", [False, True])
def test_an_export_is_read_a_batch_at_a_time(tmp_path, restarts):
    path, scope = tmp_path / "result.json", Scope(frozenset([GROUP]))
    many = chat(*(message(n, f"Number {n}") for n in range(1, 8)))
    path.write_text(dumped({"chats": {"list": [PRIVATE, many, PRIVATE]}}))
    source = ExportSource("export", path)

    batches = [source.read(None, scope, 3)]
    while batches[-1].more:
        source = ExportSource("export", path) if restarts else source
        batches.append(source.read(batches[-1].cursor, scope, 3))

    assert ["".join(s.source_id for s in batch.messages) for batch in batches] == [
        "123",
        "456",
        "7",
    ]
    assert not source.read(batches[-1].cursor, scope, 3).messages


def nested(depth):
    return [nested(depth - 1)] if depth else "x"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "it is empty"),
        (b"<!DOCTYPE html><html>", "an HTML export; in Telegram Desktop choose"),
        (PLAIN.encode()[:100], "the file ends too early"),
        (PLAIN.replace('"Lab",', '"Lab"').encode(), "line 3: this is not valid JSON"),
        ({"name": "package"}, "not a Telegram export"),
        (PRIVATE, "its `type` is personal_chat"),
        (chat(ONE, id=7), f"chat {GROUP} is not in it; it holds -1000000000007"),
        (chat(ONE, "text"), "message 2 of chat"),
        (chat(without("date_unixtime", ONE) | {"date": "06/03/2026"}), "its date is '06/03/2026'"),
        (chat(message(1, nested(limits.JSON_DEPTH + 1))), "nested deeper than the limit of 100"),
        (b'{"messages": ' + b"[" * 200_000, "nested deeper than the limit of 100"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_refused_with_the_place_and_the_cause(read, content, cause):
    with pytest.raises(InputError) as refusal:
        read(content)

    assert cause in str(refusal.value) and "result.json" in str(refusal.value)


def test_an_export_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "result.json").open("wb") as file:
        file.truncate(limits.EXPORT_BYTES + 1)

    with pytest.raises(InputError, match="over the limit of 536,870,912"):
        ExportSource("export", tmp_path / "result.json").groups()


def test_an_export_saved_again_or_beside_a_database_adds_only_what_is_new(lab, tmp_path):
    path, start = tmp_path / "Chat Export" / "result.json", lab.start
    path.parent.mkdir()
    first = [message(1, SAID, start), message(2, "네", start + 9), message(3, "네", start + 9)]
    path.write_text(dumped(chat(*first)))
    lab.a.hear(PROFESSOR, "네", start + 9.4, message_id="2")
    lab.use(analyst=lab.a.path, export=path)
    assert lab.collect() == [SAID, "네", "네"]

    edited = first[0] | {"text": "세미나는 목요일로 결정합니다.", "edited": "2026-03-06T11:00:00"}
    path.write_text(dumped(chat(edited, *first[1:], message(4, "끝.", start + 20))))

    assert lab.collect() == [edited["text"], "네", "네", "끝."]


@given(st.lists(st.tuples(st.text("ab 한\n😀", max_size=5), st.booleans()), max_size=6))
def test_formatting_never_changes_the_words(read, parts):
    text = [{"type": "italic", "text": words} if is_marked else words for words, is_marked in parts]

    found = [said.text for said in read(chat(message(1, text)))]

    assert "".join(found) == "".join(words for words, _ in parts).strip()


JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("text"), inner),
    max_leaves=3,
)
KEYS = [*ONE, "forwarded_from", "reply_to_message_id", "action", "messages", "chats", "name"]


@given(st.dictionaries(st.sampled_from(KEYS), JUNK, max_size=3), st.booleans())
def test_any_value_in_any_field_is_read_or_refused_by_name(read, junk, in_message):
    content = chat(ONE | junk) if in_message else chat(ONE) | junk

    with suppress(InputError):
        for said in read(dumped(content, ensure_ascii=True).encode()):
            assert said.text and said.speaker and said.at >= 0
