import sqlite3
import unicodedata
from contextlib import closing

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from hegi_memory.errors import TransientError
from hegi_memory.model.memory import Hit, Memory
from hegi_memory.search.index import Index
from hegi_memory.search.opening import focus, search_among

TEXTS = [
    "We chose PostgreSQL for the experiments.",
    "Settings live in ~/.config/lab/run_job.yaml.",
    "Pin numpy to 1.26.4 until the wheel is fixed.",
    "Version 4.26.1 of the plotter driver crashes.",
    "The café closes at five.",
    "초고는 Zotero에 정리한다",
    "책은 도서관에서 빌린다",
    "会议室在三楼",
    "研究会は火曜日に開く",
    "Семинар проходит во вторник",
]


def found(query, texts=TEXTS, limit=1):
    memories = [Memory(str(at), text, "") for at, text in enumerate(texts)]
    return [hit.memory.text for hit in search_among(memories, query, limit)]


@pytest.mark.parametrize(
    ("query", "at"),
    [
        ("choosing", 0),
        ("EXPERIMENT", 0),
        ("ＰｏｓｔｇｒｅＳＱＬ", 0),
        ("run_job.yaml", 1),
        (".config/lab", 1),
        ("1.26.4", 2),
        ("4.26.1", 3),
        ("cafe", 4),
        ("초고를", 5),
        (unicodedata.normalize("NFD", "정리했다"), 5),
        ("책", 6),
        ("会议", 7),
        ("火曜日", 8),
        ("СЕМИНАР", 9),
    ],
)
def test_a_word_is_found_in_any_form(query, at):
    assert found(query) == [TEXTS[at]]


@given(st.text(st.characters(), min_size=1).filter(str.strip))
@example('"a" OR NEAR(b, -c*) ^terms: {x}')
@example("\x00")
@example("to be or not to be")
@example("word " * 20_000)
@settings(max_examples=150)
def test_any_text_is_a_valid_query_and_finds_itself(text):
    stored = text.encode("utf-8", "replace").decode()
    found(text)

    assert found(stored, [*TEXTS, stored]) == [stored]


@pytest.mark.parametrize(
    "names",
    [
        ("C", "C++", "C#"),
        ("C로", "C++로", "C#으로"),
        ("C17", "C++17"),
        ("IT", "WHO", "US", "HR"),
        ("plan A", "plan B"),
    ],
)
def test_names_that_differ_by_a_sign_or_spell_a_stop_word_are_kept_apart(names):
    texts = [f"Ask {name} first, as it is up to us." for name in names]

    for name, text in zip(names, texts, strict=True):
        assert found(f"what about {name}?", texts) == [text]


def test_an_equal_text_comes_first_among_any_number_of_look_alikes():
    texts = ["Run the tests.", *(f"Run the tests, run tests {n}." for n in range(200))]

    assert found("run the tests", texts) == ["Run the tests."]


def test_a_long_page_is_weighed_by_its_best_passage():
    page = "The weather was mild. " * 60 + "The laser is aligned on Mondays. " + "We had tea. " * 60

    hit = focus(Hit(Memory("page", page, ""), 1), "When is the laser aligned?")

    assert (hit.memory.text, hit.signals["covered"]) == ("The laser is aligned on Mondays.", 1)


class Sources(dict):
    """Names with their texts, which count how often they are read."""

    reads = 0

    def load(self, name):
        self.reads += 1
        return [Memory(name.partition("-")[0], self[name], "")]

    def into(self, index):
        index.sync(dict(self), self.load)
        return sorted(memory.text for memory in index.entries())


@pytest.fixture
def index(tmp_path):
    with closing(Index(tmp_path / "index.db", about={"store": "test"})) as made:
        yield made


def test_only_what_changed_is_read_again_even_after_a_restart(index):
    sources = Sources(a="apples", b="bananas", c="cherries")
    sources.into(index)
    index.close()
    sources["b"] = "blueberries"
    del sources["c"]

    assert sources.into(index) == ["apples", "blueberries"] and sources.reads == 4
    assert index.search("bananas cherries", 5) == []


def test_a_memory_comes_back_when_a_copy_with_its_id_goes(index):
    sources = Sources({"a": "apples", "a-copy": "apricots"})
    assert sources.into(index) == ["apricots"]
    del sources["a-copy"]

    assert sources.into(index) == ["apples"]


@pytest.mark.parametrize("harm", ["deleted", "rubbish", "truncated", "another release"])
def test_a_lost_or_damaged_file_is_filled_again(index, harm):
    sources = Sources(a="apples")
    sources.into(index)
    if harm == "deleted":
        index.path.unlink()
    elif harm == "another release":
        index.close()
        with closing(sqlite3.connect(index.path)) as db:
            db.execute("PRAGMA user_version = 99")
    else:
        index.path.write_bytes(b"x" * 9000 if harm == "rubbish" else index.path.read_bytes()[:5000])

    assert sources.into(index) == ["apples"] and len(index.search("apple", 5)) == 1
    assert index.path.stat().st_mode & 0o777 == 0o600


def test_a_locked_file_is_an_error_and_is_not_thrown_away(index):
    Sources(a="apples").into(index)
    index._open().execute("PRAGMA busy_timeout = 0")
    with closing(sqlite3.connect(index.path)) as other:
        other.execute("BEGIN EXCLUSIVE")
        with pytest.raises(TransientError, match="locked"):
            index.search("apples", 5)

    assert len(index.search("apples", 5)) == 1


def test_a_readonly_index_sees_changes_and_writes_none(index):
    sources = Sources(a="apples")
    sources.into(index)
    before, sources["b"] = index.path.read_bytes(), "bananas"

    with closing(Index(index.path, readonly=True)) as reader:
        assert sources.into(reader) == ["apples", "bananas"]

    assert index.path.read_bytes() == before and [*index.path.parent.iterdir()] == [index.path]


def test_a_rebuild_leaves_no_old_word_and_never_shows_a_reader_an_empty_index(index):
    sources, seen = Sources(a="apples", b="zanzibar"), []
    sources.into(index)
    del sources["b"]

    with closing(Index(index.path, readonly=True)) as reader:

        def load(name):
            seen.append(len(reader.search("apples", 5)))
            return sources.load(name)

        index.rebuild(dict(sources), load)

    assert seen == [1] and b"anzibar" not in index.path.read_bytes()
