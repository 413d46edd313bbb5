"""The embedded forest is one that Memory Forest accepts, so that a user can move either way."""

import html
import stat

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from hegi_memory.model.memory import Change
from hegi_memory.model.proposals import Candidate
from hegi_memory.stores.forest import document
from support.forests import REAL, assert_real_forest, needs_real, real

TUESDAYS, FRIDAYS = "Releases go out on Tuesdays.", "Releases go out on Fridays."
AWKWARD = "초고는 `[[ -f x ]]`로 확인하고 [[Zotero]]에 정리한다.\n```\n# unclosed"


@needs_real
def test_it_stays_valid_through_commits_merges_replacements_and_undos(world):
    root = world.home.forest
    world.remember(AWKWARD)
    world.remember(TUESDAYS)
    for text, answer in [(TUESDAYS, "merge"), (FRIDAYS, "replace")]:
        world.propose(text)
        for words in (answer, "undo"):
            assert "✓" in world.reply(words)[0].text
            assert_real_forest(root)
    assert real("search", root, "Tuesdays")["results"]

    approval = {"forest_root": root, "forest_cli": REAL}
    world.configure(memory={"store": "forest-cli", "approval": approval})
    world.remember("The codebook lives on the NAS.")
    world.configure(memory={"store": "embedded"})
    assert len(world.kept()) == 3
    assert_real_forest(root)


@pytest.mark.parametrize("name", ["../../../outside", "/etc/x", "a/b\\c", "CON", ".", "가" * 300])
def test_no_title_or_project_steers_the_path(world, name):
    change = Change(world.rt.forest, "add", TUESDAYS, name, "2026-03-06", name)
    world.propose(Candidate("decision", change))

    world.reply("remember")

    (file,) = world.home.root.parent.rglob("m-*.md")
    assert file.parents[2] == world.home.forest / "04 stm"
    assert world.kept() == [TUESDAYS]


def test_every_file_and_folder_is_private(world):
    world.remember(TUESDAYS)
    world.hegi("backup")
    world.home.config.unlink()

    modes = {(p.is_dir(), stat.S_IMODE(p.stat().st_mode)) for p in world.home.data.rglob("*")}

    assert modes == {(True, 0o700), (False, 0o600)}


@pytest.mark.parametrize(
    "text",
    ["Use <script>alert(1)</script> nowhere.", r"See \<img src=//x.test/a> and ![a](//x.test/b)."],
)
def test_a_viewer_shows_html_and_images_as_text_and_recall_gives_the_words(world, text):
    memory = world.remember(text)

    page = MarkdownIt().render((world.home.forest / memory.path).read_text("utf-8"))

    assert "<script" not in page and "<img" not in page
    assert html.escape(text, quote=False) in page
    assert memory.text == text


@given(st.text(r"<!-[]\a/ "))
def test_escaping_loses_nothing(text):
    assert document.unescape(document.escape(text)) == text
