"""The `mcp` store in a real gateway, which starts the stand-in servers and dispatches to them."""

import pytest

from support.bot_api import PROFESSOR, private
from support.lab import Lab

pytestmark = pytest.mark.gateway

TEXT = "초고는 Zotero에 정리한다."


def test_an_approval_is_searched_drafted_committed_and_recalled(tmp_path, forest):
    with Lab(tmp_path / "home", config={"mcp_servers": forest.mcp_servers()}) as lab:
        lab.configure(memory=forest.settings("mcp"), recall={"timeout_seconds": 60})
        lab.start()
        report = lab.offer(TEXT, store="mcp", audience="group:-1001000000001")
        assert (forest.drafts(), forest.leaves()) == ([], [])

        lab.bot.say("기억해", reply_to=report)
        lab.posted("✓", after=report)

        (leaf,) = forest.leaves()
        assert TEXT in leaf.read_text()
        assert (lab.states(report), lab.memories()) == (["committed"], [])
        steps = ["approve", "commit", "validate", "audit", "index", "backup"]
        assert [call["name"] for call in forest.calls(*steps)] == steps
        lab.bot.say("초고는 어디에 정리하나요?", chat=private(PROFESSOR))
        assert TEXT in lab.model.wait_for_turn("어디에 정리").text
        assert lab.refused_hosts() == []
