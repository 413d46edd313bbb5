"""python-telegram-bot, over HTTP, against the stand-in for the Bot API."""

import logging
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest

from hegi_memory.config import Config
from hegi_memory.errors import (
    HegiError,
    PermanentError,
    RetryLaterError,
    TransientError,
    UnavailableError,
    UncertainSendError,
)
from hegi_memory.home import Home
from hegi_memory.model.ports import Outgoing, Sent
from hegi_memory.model.proposals import Destination
from hegi_memory.telegram.channel import TelegramChannel
from support import bot_api
from support.bot_api import GROUP, PROFESSOR, BotApi, Fault

BUTTONS = [[("Remember", "remember"), ("Reject", "reject")]]


@pytest.fixture
def api():
    with BotApi() as api:
        yield api


@pytest.fixture
def now():
    return [1000.0]


@pytest.fixture
def connect(api, now, tmp_path, monkeypatch):
    for name in ("TELEGRAM_BOT_TOKEN", "TELEGRAM_PROXY", "HEGI_BOT_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("no_proxy", "*")
    made = []

    def connect(env=None, timeout=60, **settings):
        text = f"TELEGRAM_BOT_TOKEN={api.bot.token}\n" if env is None else env
        (tmp_path / ".env").write_bytes(text if isinstance(text, bytes) else text.encode())
        config = Config.model_validate({"telegram": {"api_base_url": api.url, **settings}})
        made.append(TelegramChannel(Home(tmp_path), config, timeout, lambda: now[0]))
        return made[-1]

    yield connect
    for channel in made:
        channel.close()


@pytest.fixture
def channel(connect):
    return connect()


def message(text="Hello", chat=GROUP["id"], topic="", **more):
    return Outgoing(Destination("telegram", str(chat), topic), text, **more)


def with_second_bot(connect, api, token):
    env = f"TELEGRAM_BOT_TOKEN={api.bot.token}\nHEGI_BOT_TOKEN={token}\n"
    return connect(env, approval_bot_token_env="HEGI_BOT_TOKEN")


def test_text_arrives_as_it_is_with_no_markup_and_no_preview(api, channel):
    text = "p<0.05 & a_b <b> *x* [a](https://example.org) \\. 한글 📌"

    sent = channel.send(message(text))

    assert api.texts() == [text]
    assert sent == Sent(str(api.bot.id), str(GROUP["id"]), str(api.sent[0]["message_id"]))
    (call,) = api.calls
    assert "parse_mode" not in call.params
    assert call.params["link_preview_options"] == {"is_disabled": True}


def test_quoted_commands_and_names_are_set_as_code_at_utf16_offsets(api, channel):
    text = "📌📌 /approve now, @someone, a@b.org, 1/4, /usr/bin/env\nHEGI · r-0123abcd"

    channel.send(message(text))

    units = text.encode("utf-16-le")
    spans = [(e["offset"] * 2, (e["offset"] + e["length"]) * 2) for e in api.sent[0]["entities"]]
    marked = [units[start:end].decode("utf-16-le") for start, end in spans]
    assert marked == ["/approve", "@someone", "r-0123abcd"]


def test_a_suggested_reply_is_one_piece_of_code_so_that_a_tap_copies_its_numbers(api, channel):
    channel.send(message("Send:\n/memory remember 2\nStart with /memory when busy."))

    assert [(e["offset"], e["length"]) for e in api.sent[0]["entities"]] == [(6, 18), (36, 7)]


def test_sends_from_several_threads_each_arrive_once(api, channel):
    for text in "abc":
        with ThreadPoolExecutor(1) as thread:
            thread.submit(channel.send, message(text)).result()

    assert api.texts() == ["a", "b", "c"]


@pytest.mark.parametrize(("topic", "named"), [("77", 77), ("1", None), ("", None)])
def test_a_topic_is_named_unless_it_is_general(api, channel, topic, named):
    channel.send(message(topic=topic))

    assert [sent.get("message_thread_id") for sent in api.sent] == [named]


@pytest.mark.parametrize("why", ["TOPIC_CLOSED", "TOPIC_DELETED", "message thread not found"])
def test_a_message_for_a_topic_that_is_gone_goes_to_general(api, channel, why):
    asked = api.bot.say("remember", topic=77)
    api.fail(bot_api.bad_request(why), times=None, when=lambda call: "message_thread_id" in call)

    channel.send(message(topic="77", reply_to=str(asked["message_id"])))

    (sent,) = api.sent
    assert not {"message_thread_id", "reply_to_message"} & sent.keys()


def test_an_answer_to_a_deleted_message_is_still_sent(api, channel):
    kept, deleted = (api.bot.say("remember")["message_id"] for _ in range(2))
    api.deleted.add(deleted)

    for target in (kept, deleted):
        channel.send(message(reply_to=str(target)))

    assert [m.get("reply_to_message", {}).get("message_id") for m in api.sent] == [kept, None]


def test_a_group_that_became_a_supergroup_gets_the_message_under_its_new_id(api, channel):
    api.fail(bot_api.migrated(GROUP["id"]), times=None, when=lambda call: call["chat_id"] == -55)

    sent = channel.send(message(chat=-55))

    assert sent.chat_id == str(GROUP["id"])
    assert len(api.sent) == 1


@pytest.mark.parametrize(
    ("fault", "kind", "words", "calls"),
    [
        (bot_api.bad_request("message is too long"), PermanentError, "too long", 1),
        (bot_api.bad_request("chat not found"), PermanentError, "add it to the group", 1),
        (bot_api.TOPIC_CLOSED, PermanentError, "reopen it", 2),
        (bot_api.UNAUTHORIZED, PermanentError, "TELEGRAM_BOT_TOKEN", 1),
        (Fault(404, "Not Found"), PermanentError, "api_base_url", 1),
        (bot_api.KICKED, PermanentError, "kicked", 1),
        (bot_api.retry_after(7), RetryLaterError, "7 s", 1),
        (bot_api.BAD_GATEWAY, UncertainSendError, "Bad Gateway", 1),
        (Fault(500, "Internal Server Error"), UncertainSendError, "Internal", 1),
        (bot_api.DROPPED, UncertainSendError, "disconnected", 1),
        (bot_api.UNREADABLE, UncertainSendError, "Invalid server response", 1),
        (Fault(200, body=b'{"ok": true}'), UncertainSendError, "no clear answer", 1),
        (Fault(200, body=b'{"ok": true, "result": true}'), UncertainSendError, "no clear", 1),
    ],
)
def test_each_failure_is_classified_and_never_blindly_retried(
    api, channel, fault, kind, words, calls
):
    api.fail(fault, times=None)

    with pytest.raises(kind, match=words):
        channel.send(message())

    assert len(api.calls) == calls


def test_a_send_that_is_never_answered_is_uncertain(api, connect):
    api.fail(bot_api.NEVER_ANSWERED)

    with pytest.raises(UncertainSendError, match="Timed out"):
        connect(timeout=1).send(message())

    assert api.wait(api.texts) == ["Hello"]


def test_a_refused_connection_is_certain_and_the_channel_works_again_later(api, channel):
    api.stop()
    with pytest.raises(TransientError, match="cannot be reached") as caught:
        channel.send(message())
    api.start()
    channel.send(message())

    assert not isinstance(caught.value, UncertainSendError)
    assert api.texts() == ["Hello"]


def test_retry_after_holds_back_that_chat_alone_until_it_has_passed(api, channel, now):
    api.fail(bot_api.retry_after(30))
    waits = []
    for _ in range(2):
        with pytest.raises(RetryLaterError) as caught:
            channel.send(message())
        waits.append(caught.value.seconds)
        now[0] += 15
        channel.send(message("private", chat=PROFESSOR["id"]))
    channel.send(message())

    assert waits == [30, 15]
    assert len(api.calls) == 4


def test_twenty_messages_go_to_a_group_at_once_and_the_next_waits_out_the_minute(api, channel, now):
    for _ in range(20):
        channel.send(message())
        now[0] += 1
    with pytest.raises(RetryLaterError) as caught:
        channel.send(message())
    assert (len(api.calls), caught.value.seconds) == (20, 40)

    now[0] += 40
    channel.send(message())
    assert len(api.sent) == 21


def test_the_token_is_in_no_log_line_or_error_at_debug_level(api, connect, caplog):
    caplog.set_level(logging.DEBUG)
    channel = connect(timeout=2)
    echo = Fault(502, body=f"Cannot POST /bot{api.bot.token}/sendMessage".encode())
    errors = ""

    channel.send(message())
    for fault in (bot_api.UNAUTHORIZED, bot_api.NEVER_ANSWERED, echo):
        api.fail(fault)
        with pytest.raises(HegiError) as caught:
            channel.send(message())
        errors += "".join(traceback.format_exception(caught.value))

    assert "HTTP Request: POST" in caplog.text
    records = repr([vars(record) for record in caplog.records])
    assert api.bot.token.partition(":")[2] not in caplog.text + records + errors
    for name in ("httpx", "httpcore", "telegram", "telegram.Bot"):
        assert (logging.getLogger(name).level, logging.getLogger(name).filters) == (0, [])


@pytest.mark.parametrize(
    ("env", "words"),
    [
        ("", "TELEGRAM_BOT_TOKEN is not set"),
        ("TELEGRAM_BOT_TOKEN=\n", "TELEGRAM_BOT_TOKEN is not set"),
        ("TELEGRAM_BOT_TOKEN=1:a/../b?c\n", "not a bot token"),
        (
            "TELEGRAM_BOT_TOKEN=1:a\nNO_PROXY=x\nTELEGRAM_PROXY=ftp://u:pw@127.0.0.1\n",
            "TELEGRAM_PROXY",
        ),
    ],
)
def test_a_missing_or_malformed_setting_is_named_and_nothing_is_sent(api, connect, env, words):
    with pytest.raises(UnavailableError, match=words):
        connect(env).send(message())

    assert api.calls == []


@pytest.mark.parametrize(
    ("line", "encoding"),
    [
        ('export TELEGRAM_BOT_TOKEN="{}"  # the bot\r\n', "utf-8"),
        ("TELEGRAM_BOT_TOKEN = '{} '", "utf-8-sig"),
        ("# 봇\r\nTELEGRAM_BOT_TOKEN={}\r\n", "utf-16"),
    ],
)
def test_the_token_is_read_however_an_editor_saved_it(api, connect, line, encoding):
    connect(line.format(api.bot.token).encode(encoding)).send(message())

    assert api.texts() == ["Hello"]


def test_a_new_token_is_used_without_a_restart(api, channel, tmp_path):
    other = api.add_bot(800000002, "lab_critic_bot")
    channel.send(message())
    (tmp_path / ".env").write_text(f"TELEGRAM_BOT_TOKEN={other.token}\n")
    channel.send(message())

    assert [call.bot for call in api.calls] == [api.bot, other]


@pytest.mark.parametrize("name", ["TELEGRAM_PROXY", "HTTPS_PROXY", "all_proxy", "proxy_url"])
def test_the_gateways_proxy_is_used(api, connect, tmp_path, name):
    with BotApi() as proxy:
        url = f"http://127.0.0.1:{proxy.port}"
        env = f"TELEGRAM_BOT_TOKEN={api.bot.token}\nNO_PROXY=intranet\n{name}={url}"
        (tmp_path / "config.yaml").write_text(f"telegram: {{{name}: '{url}'}}")
        with pytest.raises(PermanentError):
            connect(env).send(message())

    assert (len(proxy.calls), len(api.calls)) == (1, 0)


def test_only_the_second_bot_sends_buttons(api, connect):
    second = api.add_bot(800000009, "lab_memory_bot")

    connect().send(message(buttons=BUTTONS))
    with_second_bot(connect, api, second.token).send(message(buttons=BUTTONS))

    assert [(m["from"]["id"], "reply_markup" in m) for m in api.sent] == [
        (api.bot.id, False),
        (second.id, True),
    ]


@pytest.mark.parametrize("token", ["", "5:revoked", "the gateway's"])
def test_the_gateways_bot_steps_in_when_the_second_cannot_send(api, connect, token):
    token = api.bot.token if token == "the gateway's" else token

    sent = with_second_bot(connect, api, token).send(message(buttons=BUTTONS))

    assert sent.bot_id == str(api.bot.id)
    assert ["reply_markup" in m for m in api.sent] == [False]


@pytest.mark.parametrize("ending", ["", "/", "/bot/"])
def test_the_servers_url_may_end_in_any_usual_way(api, connect, ending):
    connect(api_base_url=api.url.removesuffix("/bot") + ending).send(message())

    assert api.texts() == ["Hello"]
