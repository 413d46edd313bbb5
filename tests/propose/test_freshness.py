"""What counts as stale, what could not be checked, and what contradicts what."""

import os
from datetime import date

import pytest

from hegi_memory.hermes.settings import Settings
from hegi_memory.propose.upkeep.freshness import Checker
from hegi_memory.propose.upkeep.judge import judge
from support.loopback import Exchange, LoopbackServer

DAY = 86400
TODAY = date(2026, 6, 10)
MODELS = {"model": {"default": "anthropic/claude-sonnet-4.5"}}


def verdict(text, home, settings=MODELS, **given):
    checker = Checker(Settings(home, settings), "en", TODAY, given.pop("now", 0), **given)
    doubts = checker.doubts(text, TODAY)
    return "stale" if any(d.stale for d in doubts) else "unchecked" if doubts else "sound"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The data is in HERE/gone/birds.", "stale"),
        ("Notes live in `~/gone/notes.md`.", "stale"),
        ("데이터는 HERE/gone/birds에 있다.", "stale"),
        ("Logs are HERE/gone/*.log.", "stale"),
        ("The data is in HERE/data.", "sound"),
        ("데이터는 HERE/data에 있다.", "sound"),
        ("Slides are in HERE/My Slides/2026.", "sound"),
        ("Runs go to HERE/data/<date>/out.csv.", "sound"),
        ("Never write to HERE/gone/birds.", "sound"),
        ("HERE/gone/birds is no\xa0longer used.", "sound"),
        ("Use HERE/data instead of HERE/gone/birds.", "sound"),
        ("Reply /memory and/or GET /api/v1/items.", "sound"),
        ("On the GPU server the data is in /scratch/gone/birds.", "unchecked"),
        ("Backups are in /mnt/gone-volume/backups.", "unchecked"),
        ("Deploy with `shipwright --prod`.", "stale"),
        ("빌드는 `shipwright build`로 실행한다.", "stale"),
        ("Run `ls -la` first.", "sound"),
        ("Run `source env.sh` first.", "sound"),
        ("The main branch is `trunk`.", "sound"),
        ("Run `shipwright up` inside the container.", "unchecked"),
        ("The default model is gpt-4o.", "stale"),
        ("The default model is claude-sonnet-4.5.", "sound"),
        ("We use gpt-4o as a baseline in the paper.", "sound"),
        ("The abstract is due on 2026-03-07.", "stale"),
        ("초록 마감은 2026년 3월 7일이다.", "stale"),
        ("The abstract is due on 2026-09-07.", "sound"),
        ("The abstract is due on 2026-06-10.", "sound"),
        ("The cluster was set up on 2026-03-07.", "sound"),
        ("Reports are due every March 7.", "sound"),
        ("Timesheets are due on Friday.", "sound"),
    ],
)
def test_an_entry_is_stale_only_if_that_can_be_seen_from_here(
    tmp_path, monkeypatch, text, expected
):
    monkeypatch.setenv("HOME", str(tmp_path))
    for folder in ("data", "My Slides/2026"):
        (tmp_path / folder).mkdir(parents=True)

    assert verdict(text.replace("HERE", str(tmp_path)), tmp_path) == expected


def test_a_profile_whose_shell_or_model_is_not_known_here_is_not_judged(tmp_path):
    remote = {"terminal": {"backend": "docker"}}
    texts = ("The data is in /srv/gone/birds.", "Run `shipwright up`.", "The default is gpt-4o.")

    assert [verdict(text, tmp_path, remote) for text in texts] == ["unchecked"] * 3


def test_a_path_that_may_not_be_looked_at_is_not_stale(tmp_path, monkeypatch):
    def forbidden(*_, **__):
        raise PermissionError

    with monkeypatch.context() as patch:
        patch.setattr(os, "stat", forbidden)
        patch.setattr(os, "lstat", forbidden)
        found = verdict("The data is in /srv/locked/birds.", tmp_path)

    assert found == "unchecked"


class Site(LoopbackServer):
    """Answers with the status that ends the path."""

    def __init__(self):
        self.asked = []
        super().__init__()

    def serve(self, exchange):
        self.asked.append((exchange.path, exchange.headers.get("Authorization")))
        exchange.send_response(int(exchange.path[-3:]))
        exchange.send_header("Location", "/moved/200")
        exchange.end_headers()


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setattr(Exchange, "do_HEAD", Exchange.do_POST, raising=False)
    with Site() as running:
        running.host = f"127.0.0.1:{running.port}"
        yield running


def test_an_endpoint_on_a_host_that_is_not_listed_is_never_called(tmp_path, site):
    texts = [f"The wiki is http://{user}{site.host}/wiki/404" for user in ("", "wiki.invalid@")]

    for hosts in ((), ("wiki.invalid",), (f"{site.host}0",)):
        assert [verdict(text, tmp_path, hosts=hosts) for text in texts] == ["unchecked"] * 2
    assert site.asked == []


@pytest.mark.parametrize(
    ("status", "expected"),
    [(200, "sound"), (302, "sound"), (401, "sound"), (410, "stale"), (503, "unchecked")],
)
def test_a_listed_host_is_asked_once_without_query_password_or_redirect(
    tmp_path, site, status, expected
):
    text = f"The wiki is http://me:word@{site.host}/wiki/{status}?token=abc."

    assert verdict(text, tmp_path, hosts=[site.host]) == expected
    assert site.asked == [(f"/wiki/{status}", None)]


def test_a_server_that_refuses_is_gone_only_if_it_still_does_a_day_later(tmp_path, site):
    site.stop()
    text = f"The wiki is http://{site.host}/wiki/200"
    first = Checker(Settings(tmp_path), "en", TODAY, 0, [site.host])

    assert [doubt.stale for doubt in first.doubts(text)] == [False]
    given = {"hosts": [site.host], "refused_before": first.refused}
    assert [verdict(text, tmp_path, now=now, **given) for now in (60, DAY)] == [
        "unchecked",
        "stale",
    ]


@pytest.mark.parametrize(
    ("texts", "clash"),
    [
        (["The seminar is on Tuesday.", "The seminar is on Thursday."], True),
        (["세미나는 화요일에 한다.", "세미나는 목요일에 한다."], True),
        (["Always squash commits before merging.", "Never squash commits before merging."], True),
        (["The default shell is zsh.", "The default shell is fish."], True),
        (["User prefers tabs.", "User prefers spaces."], True),
        (["The user likes tea.", "The user likes coffee."], False),
        (["GPU 0 has 24 GB.", "GPU 1 has 48 GB."], False),
        (["Use tabs in Go.", "Use spaces in Python."], False),
        ([f"The firewall opens port {port}." for port in (22, 80, 443)], False),
    ],
)
def test_entries_clash_only_if_both_cannot_hold(texts, clash):
    assert judge(texts, None).contradictions == [(0, 1)] * clash
