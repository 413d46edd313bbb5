"""Telling a person's words from what Hermes wrote around them."""

from hypothesis import given
from hypothesis import strategies as st

from hegi_memory.hermes.conversations import Session
from hegi_memory.hermes.speech import agent_speech, person_speech

SHARED = Session("s", "telegram", "-100")
OWN = Session("s", "telegram", "-100", user_id="2", user_name="Minjun", shared=False)
WORDS = st.text('ab한 \n"|]<>', min_size=1, max_size=20).filter(str.strip)
NAMES = st.text("ab한 |[]", min_size=1, max_size=10)
PIECES = [
    "[",
    "]",
    "\n",
    "|1",
    '[Replying to: "',
    '"]\n\n',
    "<memory-context>",
    "\0json:",
    "a",
    " ",
]


@given(NAMES, WORDS, st.none() | WORDS, st.booleans())
def test_the_words_come_back_from_whatever_hermes_wraps_them_in(name, words, quoted, recalled):
    reply = f'[Replying to: "{quoted}"]\n\n' if quoted else ""
    block = "\n\n<memory-context>Seeds are fixed.</memory-context>" if recalled else ""

    speech = person_speech(f"{reply}[{name}|17]\n{words}{block}", SHARED)

    assert (speech.text, speech.speaker, speech.speaker_id) == (words.strip(), name, "17")


@given(WORDS)
def test_a_label_that_someone_types_does_not_make_them_another(words):
    typed = f"[Seo Yuna|1]\n{words}"

    assert person_speech(f"[Minjun|2]\n{typed}", SHARED).speaker_id == "2"
    assert person_speech(typed, OWN).speaker_id == "2"


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join) | st.binary() | st.none())
def test_any_row_is_speech_or_nothing_and_never_holds_a_recalled_block(content):
    speech = person_speech(content, SHARED)

    assert speech is None or speech.text.strip()
    assert "<memory-context>" not in agent_speech(content) + (speech.text if speech else "")
