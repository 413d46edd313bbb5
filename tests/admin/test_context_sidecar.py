"""`checkpoint`, `rebuild`, `fts-index` and `fts-search`."""

import re
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hegi_memory.admin.context import rebuild
from hegi_memory.errors import InputError
from support.hermes_db import PROFESSOR
from support.sessions import KEY_ERROR

SECRET = "sk-" + "a1B2" * 8


@pytest.fixture
def context(world, operator):
    db, session = operator.db, operator.db.session("s/1")
    db.row(session, "user", f"Fix the export in app.py. Never push to main. My key is {SECRET}")
    todos = [{"id": "1", "content": "Fix export", "status": "pending"}]
    db.tool(session, "todo", {"todos": todos}, {})
    operator.runs(session, "python app.py", KEY_ERROR, 1)
    operator.patches(session, "row['region']", "row.get('region')")
    operator.runs(session, "python app.py", "done")
    db.tool(session, "todo", {"todos": [{"id": "1", "status": "completed"}], "merge": True}, {})
    operator.runs(session, "make docs", "make: *** No rule to make target: not found", 2)
    db.answer("The cause was a gap. Next I will add a test. Is pytest fine?", session=session)
    return world.home.root / "context"


def write(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))


def by_heading(text):
    return dict(re.findall(r"^## (?:§\d+ )?(.*)\n+((?s:.*?))\s*(?=^## |\Z)", text, re.MULTILINE))


def test_a_checkpoint_holds_what_the_rows_show(world, context):
    assert world.hegi("checkpoint", "--session", "s/1").status == 0

    text = (context / "sessions/s-1/checkpoint.md").read_text()
    parts = by_heading(text)
    assert text.startswith("# Session checkpoint: s/1\n\n## §1 Active intent\n")
    assert (len(parts), SECRET in text) == (11, False)
    assert parts["Next concrete action"] == "- Next I will add a test."
    assert parts["Directives (this session)"] == "- Never push to main."
    assert parts["Task tree"] == "- [completed] Fix export"
    assert parts["Files and code sections"] == "- app.py (edited)"
    assert parts["Open notes"] == "- Is pytest fine?"
    fixed, broken = parts["Errors and fixes"].splitlines()
    assert "KeyError" in fixed and "row.get('region')" in fixed
    assert broken.startswith("- Not fixed: `make docs`")


def test_a_dry_run_and_an_unknown_session_write_nothing(world, context):
    dry = world.hegi("checkpoint", "--session", "s/1", "--dry-run")
    unknown = world.hegi("checkpoint", "--session", "../../x")

    assert (dry.status, unknown.status, context.exists()) == (0, 1, False)
    assert "§8 Errors and fixes" in dry.out
    assert "no session `../../x`" in unknown.err


def test_a_session_named_like_a_folder_stays_below_sessions(world, operator):
    operator.says("Hello there.", operator.db.session(".."))

    path = world.hegi("checkpoint", "--session", "..", "--json").json["path"]

    assert re.fullmatch(r".*/context/sessions/\w+/checkpoint\.md", path)


def test_an_edited_checkpoint_is_kept_beside_the_new_one(world, context):
    write(context / "sessions/s-1/checkpoint.md", "My own words.")

    world.hegi("checkpoint", "--session", "s/1")

    assert (context / "sessions/s-1/checkpoint.md.bak").read_text() == "My own words."


def test_a_packet_draws_on_the_files_the_error_bank_and_approved_memory(world, operator, context):
    write(context / "global/a.md", "Lunch is at noon.")
    write(context / "projects/shop/export.md", "# Export\nThe export runs nightly.")
    write(context / "sessions/s-1/notes.md", "초안은 금요일", "cp949")
    operator.digest()
    world.reply("remember")
    world.remember("The export in app.py must never push to main, and needs a test.", PROFESSOR[1])

    parts = by_heading(world.hegi("rebuild", "--session", "s/1").out)

    assert len(parts) == 10
    assert re.search("runs nightly.*Lunch", parts["Project memory"], re.DOTALL)
    assert "row.get('region')" in parts["Error Bank hints"]
    assert "needs a test" in parts["Engram recall"]
    assert parts["Notes"] == f"초안은 금요일\n\n{rebuild.CLOSING}"


def test_a_groups_packet_holds_no_private_memory(world, operator):
    fact = "Student A is discussing a leave of absence."
    world.remember(fact, chat=PROFESSOR[1])
    for session in (operator.db.group(), operator.db.private()):
        operator.db.row(session, "user", "Is student A discussing a leave of absence")
        out = world.hegi("rebuild", "--session", session).out
        assert (fact in out) == (session == operator.db.private())


@pytest.mark.parametrize("budget", [200, 1000])
def test_what_is_printed_fits_the_budget_and_says_what_was_left_out(world, context, budget):
    write(context / "projects/big.md", "word " * 20_000)

    out = world.hegi("rebuild", "--session", "s/1", "--budget", budget).out

    assert budget / 2 < len(out) <= budget
    assert "Left out" in out and "Fix the export" in out


def test_a_budget_too_small_for_any_packet_names_the_least(world, context):
    refused = world.hegi("rebuild", "--session", "s/1", "--budget", 20)

    least = int(refused.err.split()[-1])
    assert (refused.status, refused.out) == (2, "")
    assert len(world.hegi("rebuild", "--session", "s/1", "--budget", least).out) <= least


TEXTS = st.lists(st.sampled_from(["word ", "한글", "\n", "## a\n", rebuild.CLOSING, "x" * 90]))


@given(
    st.lists(st.tuples(TEXTS, st.integers(1, 9), st.booleans()), max_size=10), st.integers(0, 3000)
)
def test_no_packet_is_over_its_budget_or_cut_in_silence(parts, budget):
    sections = [rebuild.Section(f"S{n}", "".join(t), *rest) for n, (t, *rest) in enumerate(parts)]
    try:
        made = rebuild.fit(sections, budget)
    except InputError:
        assert budget < 120
        return

    assert len(made.text) <= budget
    assert made.text.count(rebuild.CLOSING) == 1
    assert ("Left out" in made.text) == bool(made.left_out)
    whole = by_heading(rebuild.fit(sections, 10**9).text.removesuffix(rebuild.CLOSING + "\n"))
    for heading in whole.keys() - made.left_out.keys():
        assert whole[heading] in made.text or whole[heading] == "(none)"


def test_the_search_finds_files_as_they_are_now_with_or_without_an_index(world, context):
    draft, other = context / "projects/paper/draft.md", context / "global/tools.md"
    write(draft, unicodedata.normalize("NFD", "초고는 Zotero에 정리한다"), "utf-16")
    write(other, "Deploys use kubectl.")
    assert world.hegi("fts-search", "초고를").out == f"projects: {draft}\n"
    assert not list(context.glob("*.db"))

    assert world.hegi("fts-index", "--json").json["files"] == 2
    draft.unlink()
    write(other, "Zotero holds the references.")

    assert world.hegi("fts-search", "zotero", 'AND "(').out == f"global: {other}\n"


def test_an_unreadable_file_is_named_and_the_rest_are_indexed(world, context):
    write(context / "global/good.md", "Fine.")
    write(context / "global/bad.md", "café au lait, déjà vu", "latin-1")

    done = world.hegi("fts-index", "--json")

    assert (done.status, done.json["files"]) == (1, 1)
    assert "bad.md, line 1" in done.err


@pytest.mark.parametrize(
    "chatter", ["ugh yeah", "haha ok thanks", "아 네 그러게요", "hm, so annoying"]
)
def test_a_packet_repeats_no_message_and_takes_no_chatter_for_a_task(world, operator, chatter):
    db, session = operator.db, operator.db.session("s")
    asked = ["Upgrade the billing database.", "Now rotate the staging certificates."]
    for words in asked:
        db.row(session, "user", words)
        operator.runs(session, "make", "ok")
        db.answer("That took a while.", session=session)
        db.row(session, "user", chatter)
        db.answer("Indeed.", session=session)

    out = world.hegi("rebuild", "--session", "s").out

    parts = by_heading(out)
    assert [parts["Task ledger"], parts["Active intent"]] == [f"- {words}" for words in asked]
    assert [out.count(words) for words in (*asked, chatter)] == [2, 2, 1]
