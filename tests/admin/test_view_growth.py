"""The page holds the latest minutes only, and says so."""

from support.hermes_db import PROFESSOR


def test_older_meetings_are_counted_and_left_off_the_page(lab, monkeypatch):
    monkeypatch.setattr("hegi_memory.admin.view.content._MOST_MEETINGS", 2)
    world = lab.world
    for matter in ("camera", "budget", "survey"):
        lab.a.hear(PROFESSOR, f"Decision: use the second {matter}.")
        world.clock.now = lab.a.at = lab.a.at + 86400
        world.run_once()
    assert world.hegi("view", "--json").json["meetings"] == 3
    page = world.home.view.read_text()
    assert page.count('class="card minutes"') == 2 and "Earlier meetings (1)" in page
