"""The `hermes` engine, through Hermes's own client."""

import json

import pytest

from support.minutes import answer, claim, is_minutes_call
from support.model_server import HttpError

pytestmark = pytest.mark.gateway


def test_the_gateways_model_writes_the_minutes_and_its_failures_are_never_quoted(lab):
    reworded = claim("decision", "All raw recordings are stored as FLAC.", "stored as FLAC")
    failures = (HttpError(400, "quokka4417"), "I cannot discuss quokka4417.")
    lab.model.script(*failures, answer(reworded, title="Audio formats"), when=is_minutes_call)
    # Other tests share this home, so it may hold memories for the gate to ask about.
    lab.model.always({"judgements": []}, when=lambda asked: "A new claim is about" in asked.text)
    lab.until_in_force(analysis={"engine": "auto"})
    try:
        lab.meeting("raw recordings are stored as FLAC", until="HTTP 400")
        lab.run("hegi", "dead-letters", "retry", "--all")
        last = lab.posted("raw recordings are stored as FLAC")
    finally:
        lab.until_in_force()

    assert "1. All raw recordings are stored as FLAC." in last["text"]
    assert "No model was used" not in lab.posted("Audio formats")["text"]
    log = (lab.home / "hegi/run.log").read_text()
    assert "HTTP 400" in log and "no JSON object" in log
    assert "quokka4417" not in log + lab.logs() + lab.api.describe()


def test_hermes_hegi_try_uses_it_too(lab):
    decided = claim("decision", "2025년 홀드아웃이 주 결과다.", "2025년 홀드아웃을 주 결과로")
    lab.model.script(answer(decided), when=is_minutes_call)
    export = lab.scratch / "result.json"
    said = {"id": 1, "date": "2026-03-06T10:00:00", "from": "Seo Yuna", "from_id": "user1"}
    messages = [said | {"text": "2025년 홀드아웃을 주 결과로 하겠습니다."}]
    export.write_text(json.dumps({"type": "private_group", "id": 9, "messages": messages}))

    done = lab.run("hegi", "try", str(export), "--reply", "remember", "--json", check=True)

    assert [memory["text"] for memory in json.loads(done.stdout)["memories"]] == [decided["text"]]
