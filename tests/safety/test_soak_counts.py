"""The soak's zeros mean something: each of its counts rises when the product does that harm."""

import random
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

from hegi_memory.model.conversations import Viewer


def test_each_count_can_fail(tmp_path, monkeypatch):
    spec = spec_from_file_location("soak_script", Path(__file__).parents[2] / "scripts/soak.py")
    spec.loader.exec_module(script := module_from_spec(spec))
    monkeypatch.setattr(script, "FATES", {"remember": 1})
    soak = script.Soak(tmp_path / "home", random.Random(1))
    with soak.stack:
        soak.wait(60)
        for _ in range(3):
            soak.meet()
        soak.settle()
        soak.count()
        assert soak.notes == []

        gone, copied, refused = soak.meetings
        leaves = list((soak.home.forest / "04 stm").rglob("m-*.md"))
        files = {word: f for f in leaves for word in (gone, copied) if word in f.read_text()}
        files[gone].unlink()
        files[copied].with_name("copy.md").write_bytes(files[copied].read_bytes())
        soak.meetings[refused] = soak.meetings[refused][0], "reject"
        soak.world.stop()
        monkeypatch.setattr(Viewer, "may_see", lambda *_: True)
        monkeypatch.setattr("hegi_memory.records.notices.alert", lambda *_, **__: None)
        monkeypatch.setattr(soak.rng, "random", iter([0, 1]).__next__)  # long, and alone
        monkeypatch.setattr(soak, "meet", lambda: soak.world.hear(soak.world.message("/hegi help")))
        soak.under_way.add("chat_outage")
        soak.chat_outage()
        soak.read = 0  # they ask again what the other group has kept
        counts = soak.count()
    assert [name for name in script.HARMS if not counts[name]] == ["dead"]
