"""`hegi mcp` with the SDK's own client, and `remember`, `pin` and `unpin`."""

import asyncio
import json
import sys

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client

from support.agent import Agent
from support.world import GROUP, PROFESSOR

NAS = "Recordings never leave the NAS."


def served(world, flags, *calls):
    """The tools' names, and each call's result, or its error as text."""

    async def talk():
        args = ["-m", "hegi_memory", "--runtime-home", str(world.home.root), "mcp", *flags]
        server = StdioServerParameters(command=sys.executable, args=args)
        async with stdio_client(server, sys.__stderr__) as pipes, ClientSession(*pipes) as client:
            await client.initialize()
            names = [tool.name for tool in (await client.list_tools()).tools]
            return names, [await client.call_tool(name, values) for name, values in calls]

    world.stop()
    names, results = asyncio.run(talk())
    return names, [
        text if result.model_dump(by_alias=True)["isError"] else json.loads(text)
        for result in results
        for text in [result.content[0].text]
    ]


def test_a_client_sees_what_the_chat_may_and_can_only_propose(lab):
    world = lab.world
    world.configure(memory={"terminal_approval": True})
    shared, secret = world.remember(NAS), world.remember("The safe opens with 7731.", PROFESSOR)
    lab.meet("P: Decision: seeds are fixed at 42. // S: I'll send the draft by Monday.")
    world.configure(reports={"telegram": False})  # the server has no chat to send to

    names, (found, why, hidden, tasks, minutes, filed, empty, earlier) = served(
        world,
        [f"--for={GROUP}"],
        ("recall", {"query": "recordings safe"}),
        ("why", {"id": shared.id}),
        ("why", {"id": secret.id}),
        ("tasks", {}),
        ("minutes", {"query": "seeds"}),
        ("propose", {"text": "Figures are in greyscale."}),
        ("propose", {"text": " "}),
        ("recall", {"query": "recordings", "as_of": "2020-01-01"}),
    )

    assert names == ["recall", "why", "tasks", "minutes", "propose"]
    assert [item["text"] for item in found] == [NAS] and why["approved_by"] == PROFESSOR
    assert "there is no memory" in hidden and "the text is empty" in empty
    assert tasks[0]["owner"] == "Minjun" and "42" in minutes[0]["agreements"][0]
    assert (filed["state"], len(world.kept())) == ("pending", 2)
    assert world.proposals()[-1].change.audience == f"group:{GROUP}"
    assert "7731" in served(world, [], ("recall", {"query": "safe"}))[1][0][0]["text"]
    (given,) = why["reach"]
    assert given["session"].startswith("mcp-") and given["places"] == [f"group:{GROUP}"]
    assert earlier == []


def test_a_pin_keeps_the_id_and_is_taken_off_by_unpin_or_undo(world):
    def is_given():
        return NAS in Agent(world.home).ask("Good morning!")

    world.configure(memory={"terminal_approval": True})
    (made,) = world.hegi("remember", NAS, "--for", GROUP, "--json").json
    (memory,) = world.memories()
    assert (made["state"], is_given()) == ("committed", False)

    for verb, expected in (("pin", True), ("unpin", False), ("undo", True), ("undo", False)):
        result = world.hegi(verb, memory.id)
        assert (result.status, is_given()) == (0, expected)
    assert "is not pinned" in world.hegi("unpin", memory.id).err
    assert world.hegi("audit").status == 0


def test_where_the_terminal_may_not_approve_they_only_propose(world):
    memory = world.remember(NAS)

    for command in (["remember", "Figures are in greyscale."], ["pin", memory.id]):
        assert [one["state"] for one in world.hegi(*command, "--json").json] == ["pending"]

    assert (world.kept(), world.chat.last.chat_id) == ([NAS], PROFESSOR)
    assert Agent(world.home).ask("Good morning!") == ""
