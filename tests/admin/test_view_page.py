"""`hegi view`, as a file and in a real browser."""

import time
import unicodedata
from contextlib import closing

import pytest

from support import browser as chromium
from support import fleets, hermes_db, homes
from support.world import PROFESSOR, World

DAY = 86400
MARKUP = """<img src=x onerror="document.title='ran'"></script><b>bold</b> {{ 7*7 }} & 'q'"""
KEY = "sk-proj-" + "Ab3dEf6hIj" * 4
SECTIONS = ("waiting", "actions", "meetings", "memories", "graph", "fleet")


def hold_meeting(world, decision):
    with closing(hermes_db.HermesDb(world.home.hermes_state, at=world.clock.now - 3600)) as db:
        db.ask(hermes_db.PROFESSOR, "What is left to settle for the paper?")
        db.answer("One point about the study is still open.")
        db.hear(hermes_db.PROFESSOR, "Minjun, please rerun both baselines by tomorrow.")
        db.hear(hermes_db.STUDENT, "Will do.")
        db.hear(hermes_db.PROFESSOR, f"Decision: {decision}", message_id="41")
    world.run_once()


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    """Two weeks of a lab, with markup in every kind of text that people or agents write."""
    with closing(World(tmp_path_factory.mktemp("view") / "home")) as world:
        off = {"enabled": False}
        world.configure(language="en", lessons=off, upkeep=off, memory={"default_project": MARKUP})
        critic = fleets.configure(world.home.root / "profiles" / "critic")
        fleets.skill(critic, "site-split", MARKUP, "Then use `score-species`.")
        fleets.skill(critic, "score-species")
        fleets.record_use(critic, "site-split", created=time.time(), use_count=7, pinned=True)
        fleets.remember(critic, "x" * 1100)
        world.clock.now -= 14 * DAY
        hold_meeting(world, f"we report macro F1 {MARKUP}")
        fillers = [f"Plot {number} is surveyed at dawn." for number in range(20)]
        notes = [f"Run site-split first. {MARKUP}", f"The key is {KEY}", "x" * 2200, *fillers]
        fleets.remember(critic, *notes)
        world.remember("초고는 Zotero에 정리한다.")
        world.remember("Student A is on leave.", chat=PROFESSOR)
        world.remember("The seminar is on Monday.")
        world.reply("undo")
        assert world.hegi("view").status == 0
        return world.home.view


@pytest.fixture(scope="module")
def browser():
    if not chromium.is_installed():
        pytest.skip("needs Chromium and chromedriver")
    with chromium.Browser() as running:
        yield running


def test_the_page_shows_what_waits_the_minutes_and_the_open_actions(browser, page):
    browser.open(page)

    waiting, actions, minutes = (browser.texts(f"#{name}")[0] for name in SECTIONS[:3])
    assert "report macro F1" in waiting and "remember r-" in waiting
    assert "Zotero" not in waiting
    assert all(words in actions for words in ("both baselines", "Minjun", "overdue"))
    assert "Agreed" in minutes and "report macro F1" in minutes
    assert browser.evaluate("document.querySelector('.cite[href]').href").endswith("000001/41")


def test_it_asks_for_nothing_but_itself_and_runs_without_complaint(browser, page):
    browser.open(page)
    browser.type("#query", "dawn")

    assert browser.requests() == [page.as_uri()]
    assert browser.complaints() == []


def test_what_people_wrote_stays_text_and_loses_its_secrets(browser, page):
    browser.open(page)
    browser.type("#query", "bold")

    for place in ("header", "#waiting", "#meetings", "#memories", "#graph"):
        assert MARKUP in browser.texts(place)[0], place
    assert browser.evaluate("[document.images.length, document.scripts.length]") == [0, 1]
    assert browser.evaluate("document.title") != "ran"
    assert KEY[:16] not in page.read_text()


@pytest.mark.parametrize("typed", ["zotero", "초고를", unicodedata.normalize("NFD", "초고 정리")])
def test_a_search_finds_a_memory_and_it_opens_to_its_provenance(browser, page, typed):
    browser.open(page)
    browser.type("#query", typed)
    assert browser.texts(".item .claim") == ["초고는 Zotero에 정리한다."]

    browser.click(".item:not([hidden]) summary")

    assert "Professor" in browser.texts(".item blockquote")[0]
    assert f"Approved by {PROFESSOR}" in browser.texts(".item")[0]


def test_the_list_is_short_at_first_and_can_be_narrowed(browser, page):
    browser.open(page)
    assert len(browser.texts(".item")) == 15
    assert browser.texts(".shelves output") == ["25", "2", "1"]
    assert "private" in next(text for text in browser.texts(".item") if "on leave" in text)

    browser.click("#more")
    assert (len(browser.texts(".item")), browser.texts("#more")) == (25, [])
    browser.click("[value=archived]")
    assert browser.texts(".item .claim") == ["The seminar is on Monday."]
    browser.click("#profile option:last-child")
    assert browser.texts(".shelves output") == ["23", "2", "0"]
    assert browser.texts("#nothing") == ["Nothing here matches."]


@pytest.mark.parametrize("width", [360, 1100])
def test_a_search_or_a_conversation_leaves_only_the_sections_that_match(browser, page, width):
    browser.open(page, width=width)

    browser.type("#query", "baselines")
    assert browser.texts("h2") == ["Open actions", "Minutes"]
    browser.type("#query", "xyzzy")
    assert (browser.texts("h2"), browser.texts("#none")) == ([], ["Nothing here matches."])
    browser.click("nav a")
    browser.click("#place option:nth-child(2)")
    assert browser.texts("h2") == ["Waiting for you", "Open actions", "Minutes", "Memories"]
    assert browser.texts(".item .claim") == ["초고는 Zotero에 정리한다."]
    browser.click("#place option:nth-child(3)")
    assert browser.texts("h2, .item .claim") == ["Memories", "Student A is on leave."]
    assert browser.complaints() == []


def test_a_node_of_the_graph_leads_to_its_entry(browser, page):
    browser.open(page)
    assert len(browser.texts("figure a")) == 3
    assert browser.evaluate("document.querySelectorAll('figure path').length") == 2

    browser.click("figure a.skill")

    (entry,) = browser.texts(".item[open]")
    assert all(words in entry for words in ("site-split@critic", "used 7×", "pinned"))


def test_a_bar_passes_its_mark_as_the_store_passes_its_budget(browser, page):
    browser.open(page)

    widths = "[...document.querySelectorAll('.bar.bad rect')].map(e => e.getBBox().width)"
    track, fill, _ = browser.evaluate(widths)
    assert browser.texts(".used.bad") == [f"{fill / track:.0%}"] and fill > track
    trend = browser.evaluate("document.querySelector('.profile:last-child .trend svg').ariaLabel")
    assert trend == f"50%, {fill / track:.0%}"


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_colour_of_text_can_be_read_in_either_scheme(browser, page, scheme):
    browser.open(page, scheme=scheme)
    used = "[...document.querySelectorAll('body *')].map(e => getComputedStyle(e).color)"
    paper = _luminance(browser.evaluate("getComputedStyle(document.body).backgroundColor"))

    assert (paper < 0.1) == (scheme == "dark")
    for ink in map(_luminance, set(browser.evaluate(used))):
        assert (max(ink, paper) + 0.05) / (min(ink, paper) + 0.05) >= 4.5


def test_on_a_small_phone_nothing_runs_off_the_side(browser, page):
    browser.open(page, width=320)
    browser.click("#more")
    browser.evaluate("document.querySelectorAll('details').forEach(e => e.open = true)")

    assert browser.evaluate("[innerWidth, document.documentElement.scrollWidth]") == [320, 320]


def test_no_entry_is_laid_out_before_the_script_has_chosen_the_first_few(browser, page):
    browser.open(page)
    assert len(browser.texts(".item")) == 15

    browser.evaluate("document.getElementById('memories').classList.add('loading')")

    assert browser.texts(".item") == [] and 'id="memories" class="loading"' in page.read_text()


def test_without_scripts_everything_is_listed(browser, page):
    browser.open(page, scripts=False)

    assert (len(browser.texts(".item")), browser.texts("#query")) == (28, [])


def test_an_empty_home_gets_a_private_page_and_no_other_change(world):
    world.configure(language="ko")
    before = homes.contents(world.home.root)

    result = world.hegi("view", "--json")

    assert (result.json["path"], result.json["memories"]) == (str(world.home.view), 0)
    assert homes.changed(world.home.root, before) == ["hegi/view.html"]
    assert homes.mode(world.home.view) == 0o600
    html = world.home.view.read_text()
    assert "아직 아무것도 없습니다" in html and "승인 대기" not in html and "회의록</" not in html


def test_output_replaces_an_earlier_page_and_no_other_file(world, tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("Mine.")

    assert [world.hegi("view", "--output", tmp_path / "page").status for _ in "12"] == [0, 0]
    for wrong, cause in ((notes, "not an HTML page"), (tmp_path / "no" / "a.html", "No such")):
        result = world.hegi("view", "--output", wrong)
        assert (result.status, cause in result.err) == (2, True)
    assert notes.read_text() == "Mine."


def _luminance(colour):
    """As WCAG 2 defines it."""
    parts = [int(part) / 255 for part in colour[4:-1].split(",")]
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in parts]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]
