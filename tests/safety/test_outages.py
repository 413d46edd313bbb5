"""An outage is a wait: nothing dies of it, one probe backs off, and the approver hears once."""

import pytest

from support import bot_api

HOUR = 3600


def pass_hours(world, hours):
    for _ in range(hours * 12):
        world.clock.now += 300
        world.drain()


@pytest.mark.parametrize("fault", [bot_api.BAD_GATEWAY, bot_api.UNAUTHORIZED])
def test_after_a_day_without_telegram_everything_is_sent_in_order(wired, fault):
    wired.api.fail(fault, times=10**6)
    claims = [f"Item {number} is settled." for number in range(4)]
    for claim in claims:
        wired.propose(claim)
    pass_hours(wired, 24)

    status = wired.hegi("status", "--json").json
    assert status["dead_letters"] == 0 and "telegram is down" in status["problems"][0]
    assert len(wired.api.called("sendMessage")) < 130

    wired.api.mend()
    pass_hours(wired, 1)

    texts = wired.api.texts()
    assert [claim for text in texts for claim in claims if claim in text] == claims
    assert sum("could not send" in text for text in texts) == 1
    assert wired.hegi("status", "--json").json["problems"] == []


def test_a_message_that_always_fails_holds_up_the_rest_only_for_minutes(wired):
    wired.api.fail(bot_api.BAD_GATEWAY, times=None, when=lambda call: "Cursed" in call["text"])
    wired.propose("Cursed words.")
    wired.propose("Plain words.")
    pass_hours(wired, 1)

    assert any("Plain words." in text for text in wired.api.texts())
