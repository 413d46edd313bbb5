import pytest

from hegi_memory.language.relate import NEGATION, may_repeat, relate
from hegi_memory.language.sentences import sentences, spoken
from hegi_memory.language.terms import content, stems, terms


@pytest.mark.parametrize(
    "text", ["Avoid Docker.", "Docker를 쓰지 마세요", "Stop using Docker.", "Docker를 못 쓴다"]
)
def test_a_denial_is_one_everywhere(text):
    assert NEGATION.search(text) and not NEGATION.search("Use Docker.")
    assert not may_repeat(text, "Use Docker.")


@pytest.mark.parametrize(
    ("one", "other", "relation"),
    [
        ("Always use uv for installs.", "use uv for installs", "same"),
        ("Use uv for installs in CI.", "Use uv for installs.", "same"),
        ("Use uv for installs.", "Use uv for installs in CI.", "other"),
        ("Avoid Docker for builds.", "Use Docker for builds.", "opposite"),
        ("Run lint before tests.", "Run tests before lint.", "opposite"),
        ("Kim reports to Lee.", "Lee reports to Kim.", "opposite"),
        ("Move data from Seoul to Busan.", "Move data from Busan to Seoul.", "opposite"),
        ("Prefer uv over pip.", "Prefer pip over uv.", "opposite"),
        ("Alice reviews Bob.", "Bob reviews Alice.", "other"),
        ("Buy tea and coffee.", "Buy coffee and tea.", "same"),
        ("The API port is 8080.", "The API port is 9090.", "opposite"),
        ("GPU 0 has 24 GB.", "GPU 1 has 48 GB.", "other"),
        ("The default shell is zsh.", "The default shell is fish.", "opposite"),
        ("Write it in C++.", "Write it in C#.", "other"),
    ],
)
def test_order_and_direction_count(one, other, relation):
    assert relate(one, other) == relation


def test_every_reader_gets_the_same_sentences():
    text = 'See Fig. 3, e.g. the left one. Dr. Kim said "Stop. Now." and left; we ship.'

    assert len(sentences(text)) == 2
    assert [one.text for one in spoken(text)] == sentences(text)


def test_every_reader_gets_the_same_stem():
    assert terms("migrations") == stems("migrations") == list(content("migrated")) == ["migrat"]
