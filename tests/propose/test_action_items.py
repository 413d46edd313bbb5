"""Action items outlive the meeting that set them."""

import pytest

from support.minutes import answer, claim

DAY = 1440
ASSIGNED = """
    P: Minjun, please rerun the baseline on the holdout by next Friday.
    P: Jisoo, please draft the related work section by Monday.
    J: Will do.
"""


def listed(lab):
    items = lab.world.hegi("actions", "--all", "--json").json
    return {item["title"]: (item["owner"], item["deadline"], item["status"]) for item in items}


def test_items_are_listed_by_deadline_with_their_owners(lab):
    assert "No meeting has set" in lab.world.hegi("actions").out
    lab.meet(ASSIGNED)

    assert list(listed(lab).items()) == [
        ("Draft the related work section", ("Jisoo", "2026-03-09", "open")),
        ("Rerun the baseline on the holdout", ("Minjun", "2026-03-13", "open")),
    ]
    assert "2026-03-09  overdue  Jisoo" in lab.world.hegi("actions").out


@pytest.mark.parametrize(("zone", "due"), [("Asia/Seoul", "07"), ("America/New_York", "06")])
def test_tomorrow_is_counted_from_the_day_in_the_time_zone(lab, zone, due):
    lab.world.configure(timezone=zone)
    lab.meet("S: I'll send the draft by tomorrow.", silence=3 * DAY)

    assert listed(lab) == {"Send the draft": ("Minjun", f"2026-03-{due}", "open")}


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        ("S: I finished rerunning the baseline.", ("Minjun", "2026-03-13", "done")),
        ("S: The baseline rerun is done.", ("Minjun", "2026-03-13", "done")),
        ("P: No need to rerun the baseline.", ("Minjun", "2026-03-13", "cancelled")),
        ("P: Move the baseline rerun to March 20.", ("Minjun", "2026-03-20", "open")),
        ("P: Minjun, please rerun the baseline by March 27.", ("Minjun", "2026-03-27", "open")),
        ("P: Jisoo, please take over the baseline rerun.", ("Jisoo", "2026-03-13", "open")),
        ("S: The baseline rerun is not done yet.", ("Minjun", "2026-03-13", "open")),
        ("P: Is the baseline rerun done?", ("Minjun", "2026-03-13", "open")),
        ("S: I finished the tax forms.", ("Minjun", "2026-03-13", "open")),
        ("analyst: The baseline rerun is done.", ("Minjun", "2026-03-13", "open")),
    ],
)
def test_a_later_meeting_changes_an_item_instead_of_repeating_it(lab, later, expected):
    lab.meet(ASSIGNED, silence=DAY)
    lab.meet(later)

    items = listed(lab)
    assert (len(items), items["Rerun the baseline on the holdout"]) == (2, expected)


def test_a_korean_item_is_closed_in_korean(lab):
    lab.meet("P: 민준 씨는 월요일까지 결과 표를 정리해 주세요. // S: 네.", silence=DAY)

    parts = lab.meet("S: 결과 표 정리 끝냈습니다.")

    assert listed(lab) == {"결과 표를 정리해 주세요": ("Minjun", "2026-03-09", "done")}
    assert "Minjun: 결과 표를 정리해 주세요 (기한 2026-03-09, 완료" in parts[-1].text


def test_a_later_report_shows_what_is_still_open_or_overdue(lab):
    lab.world.configure(reports={"style": "full"})
    lab.meet(ASSIGNED, silence=4 * DAY)

    still_open = lab.meet("P: Decision: seeds are fixed at 42.")[-2].text.split("Still open")[1]

    assert "Jisoo: Draft the related work section (due 2026-03-09, OVERDUE" in still_open
    assert "Minjun: Rerun the baseline on the holdout (due 2026-03-13)" in still_open


def test_a_model_is_shown_the_open_items_and_closes_one_by_its_id(lab, model):
    model.always(answer(claim("action", "Book the room", "book the room", owner="Minjun")))
    lab.meet("P: Minjun, book the room.", silence=DAY)
    (item,) = lab.minutes()["action_items"]
    model.always(answer(claim("done", "It is ours.", "204 is ours", item=item["action_id"])))

    lab.meet("S: 204 is ours.")

    assert f"open item {item['action_id']} | Minjun | Book the room" in model.requests[-1].last
    assert listed(lab) == {"Book the room": ("Minjun", None, "done")}


def test_one_closed_from_the_terminal_stays_closed_through_a_revision(lab):
    lab.meet(ASSIGNED)
    first, second = lab.world.hegi("actions", "--json").json

    assert lab.world.hegi("actions", "done", first["id"]).out.startswith("Done: Draft")
    assert lab.world.hegi("actions", "done", first["id"]).out.startswith("Already done")
    lab.meet("P: Decision: seeds are fixed at 42.")

    assert [item["id"] for item in lab.world.hegi("actions", "--json").json] == [second["id"]]


@pytest.mark.parametrize(("given", "cause"), [((), "say which"), (("a-0",), "has the id a-0")])
def test_closing_needs_a_known_id(lab, given, cause):
    result = lab.world.hegi("actions", "done", *given)

    assert result.status == 2 and cause in result.err
