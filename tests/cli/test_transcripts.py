"""A spoken meeting's transcript takes the same path to approval as a chat."""

import pytest

from hegi_memory.errors import InputError
from hegi_memory.language import transcripts
from support.hermes_db import GROUP, PROFESSOR

SPOKEN = [
    ("Seo Yuna", "Is p < 0.05 and n > 9 enough for R&D?"),
    ("민준", "It is. Decision: we use the station split."),
]
CUE = "00:00:01.000 --> 00:00:02.000\n"
FORMS = {
    "teams.vtt": """WEBVTT

NOTE made by a recorder

3f2a/1-0
00:00:01.000 --> 00:00:02.000
<v Seo Yuna>Is p &lt; 0.05 and n &gt; 9
enough for R&amp;D?</v>

3f2a/2-0
00:03.000 --> 00:04.000 align:start
<v 민준>It is.</v>

00:04.000 --> 00:05.000
<v 민준>Decision: we use the station split.</v>
""",
    "zoom.srt": """1
00:00:01,000 --> 00:00:02,000
Seo Yuna: Is p < 0.05 and n > 9

2
00:00:02,000 --> 00:00:03,000
<i>enough</i> for R&D?

3
00:00:03,000 --> 00:00:04,000
민준: It is.

4
00:00:04,000 --> 00:00:05,000
Decision: we use the station split.
""",
    "notes.txt": "Lab meeting\nDate: 4 March\n\n" + "\n".join(f"{n}: {t}" for n, t in SPOKEN),
    "stamped.txt": "\n".join(f"[00:01:02] {n}: {t}" for n, t in SPOKEN),
    "bold.md": "\n\n".join(f"**{n}** (0:05): {t}" for n, t in SPOKEN),
    "whisperx.txt": "\n".join(f"[{n}]: {t}" for n, t in SPOKEN),
    "otter.txt": "\n\n".join(f"{n}  0:05\n{t}" for n, t in SPOKEN),
    "captions.txt": "\n\n".join(f"[{n}] 10:00:05\n{t}" for n, t in SPOKEN),
    "meet.txt": "".join(f"00:05:00\n{n}: {t}\n" for n, t in SPOKEN),
    "meet.vtt": f"WEBVTT\n\n{CUE}" + "\n-\n".join(f"({n})\n{t}" for n, t in SPOKEN),
    "webex.vtt": "WEBVTT" + "".join(f'\n\n1 "{n}" (7)\n{CUE}{t}' for n, t in SPOKEN),
    "one-line.vtt": f"WEBVTT\n\n{CUE}" + " ".join(f"<v {n}>{t}</v>" for n, t in SPOKEN),
}


def turns(tmp_path, *cues):
    (tmp_path / "call.vtt").write_text("WEBVTT" + "".join(f"\n\n{CUE}{c}" for c in cues), "utf-8")
    return [turn[1:] for turn in transcripts.read(tmp_path / "call.vtt")]


@pytest.mark.parametrize(
    "name", ["Minjun | Lab 2", "20241234 민준", "Minjun [PhD]", "Minjun (he/him)", "Kim, Minjun"]
)
def test_words_go_to_their_speaker_whatever_the_display_name(tmp_path, name):
    said = turns(tmp_path, "Yuna: Who will?", f"{name}: I will.")

    assert said == [("Yuna", "Who will?"), (name.replace(",", ""), "I will.")]


def test_rolling_captions_say_each_line_once(tmp_path):
    cues = "we<00:00:01.500><c> agreed</c>", "we agreed", "we agreed\nto<00:00:01.700><c> ship</c>"

    assert turns(tmp_path, *cues) == [("someone", "we agreed to ship")]


def test_a_stray_colon_in_captions_without_speakers_names_nobody(tmp_path):
    cues = [*["We talk."] * 10, "Remember: we ship."]

    assert turns(tmp_path, *cues) == [("someone", " ".join(cues))]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp949"])
@pytest.mark.parametrize("name", FORMS)
def test_each_form_gives_the_same_turns(tmp_path, name, encoding):
    (tmp_path / name).write_text(FORMS[name], encoding, newline="\r\n")

    assert [turn[1:] for turn in transcripts.read(tmp_path / name)] == SPOKEN


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("call.txt", b"ID3\x03" + bytes(range(256)), "a recording; transcribe it"),
        ("notes.pdf", b"%PDF-1.7\nA: b", "a .pdf file"),
        ("config.yaml", b"name: lab\nport: 80", "a .yaml file"),
        ("essay.txt", b"The plan is this: we wait.\nThen we see.", "names no speakers"),
        ("empty.vtt", b"WEBVTT\n", "nothing is said"),
        ("cut.srt", FORMS["zoom.srt"].replace("03,000 -->", "03 -->").encode(), "1 cue"),
    ],
)
def test_any_other_file_is_refused_with_what_it_seems_to_be(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)

    with pytest.raises(InputError, match=cause):
        transcripts.read(tmp_path / name)


def test_minutes_are_filed_once_for_the_group_and_wait_for_its_approver(lab, tmp_path):
    path = tmp_path / "GMT20260306-010000.txt"
    path.write_text(FORMS["notes.txt"] + "\nSeo Yuna: The password is hunter2!x", "utf-8")

    first, again = (lab.world.hegi("minutes", path, "--json").json for _ in range(2))

    (proposal,) = lab.world.proposals()
    assert first == again and first["started_at"].startswith("2026-03-06")
    assert (proposal.state, proposal.change.audience) == ("pending", f"group:{GROUP}")
    assert proposal.candidate.evidence[0].speaker == "민준" and "hunter2" not in str(lab.rows())
    lab.world.reply("remember", lab.world.chat.last)
    assert "station split" in lab.world.kept()[0]

    lab.a.hear(PROFESSOR, "Typed meanwhile.", lab.meetings()[0].started_at)
    lab.wait(1440)
    assert sorted(meeting.messages for meeting in lab.meetings()) == [1, 3]
    assert lab.world.hegi("minutes", path, "--chat-id", "5").status == 2


def test_the_right_day_revises_the_meeting_and_its_deadlines(lab, tmp_path):
    path = tmp_path / "call.txt"
    path.write_text("Yuna: Let us begin.\nMinjun: I'll rerun the baseline by Friday.")

    for day in ("2026-02-24", "2026-03-03"):
        assert lab.world.hegi("minutes", path, "--date", day).status == 0

    assert [meeting.revision for meeting in lab.meetings()] == [2]
    assert [task["deadline"] for task in lab.world.hegi("actions", "--json").json] == ["2026-03-06"]


def test_a_trial_takes_a_transcript_and_names_an_html_export(world, tmp_path):
    (tmp_path / "call.vtt").write_text(FORMS["teams.vtt"], "utf-8")
    (tmp_path / "chat").mkdir()
    (tmp_path / "chat" / "messages.html").write_text("<html>")

    paths = (tmp_path / "call.vtt", tmp_path / "chat")
    result = world.hegi("try", *paths, "--reply", "remember", "--json").json

    assert (result["messages"], result["meetings"], len(result["memories"])) == (2, 1, 1)
    assert "with the format JSON" in result["problems"][0]
