"""A number in a claim is compared with what was said by its value."""

from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hegi_memory.language import grounding

# What was said | claims that it bears out | claims that it does not
CASES = """
    3만 5천원 | 35,000원; 35000; 3.5만 원; 삼만 오천 원; 35k | 3천 5백원; 3만원; 5천원; 3원
    사례비는 35,000원 | 3만 5천원; 3만5000원 | 3천 5백원; 35원
    예산은 1억 2천만 원 | 120,000,000; 120 million; 1.2억 | 1억; 2천만 원; 1,200만 원
    만 원씩 스무 명, 열두 번 | 10,000원; 20명; 12번 | 1,000원; 10명; 2번
    GPU 2만 남깁니다 | GPU 2 | GPU 3
    a context of 8k | 8,000 tokens; 8K; eight thousand | 8 tokens; 80k; 800
    a 7B model, 1.5M rows | 7 billion; 1,500,000 rows | 7 million; 15 million
    5 mg in 10ml, cut at 20 um | 5mg; 10 mL; 20 µm; 20 microns | 5 g; 10 l; 20 mm; 20 nm
    16 GB at 44.1 kHz, 5 mg or 5 g | 16GB; 44.1 kHz; 5 g | 16 MB; 44.1 Hz; 5 kg
    the twelfth run, or the fifteenth | run 12; run 15 | run 13
    two hundred and fifty people | 250 | 200; 50
    half a million, or a dozen | 500,000; 12 | 1,000,000
    twelve fifty, in euros | 12.50 euros; €12.5 | 12.15 euros; 62
    twelve point five, or two and a half | 12.5; 2.5 | 5; 12
    from 3 to 5 million | 3 million; 5,000,000 | 4 million
    a threshold of 0.50, at $2.00 | 0.5; .5; 2 dollars | 0.05; 50
    Python 3.10 and numpy 1.26.4 | Python 3.10; 1.26.4 | Python 3.1; 1.26
    store it at -80 | minus 80; 영하 80도 | at 80; -20
    we meet at 4pm | 16:00; 오후 4시 | 5pm; 17:00
    twelve Euros and fifty centimes | 12.50 euros | 12.15 euros
    twelve dot fifty, or eighteen and half | 12.5; 18.5 | 18; 13.5
    1만 500 정도 | 10,500 | 15,000; 20,000
    from 3:30pm | 15:30 | 16:30; 15:45
    오후 3시 반에 | 15:30; 3:30pm | 15:45
    send it a week from Tuesday | March 17; 2026-03-17 | March 10
"""


def unsupported(claim, said):
    return grounding.unsupported(claim, [(said, date(2026, 3, 4))])


@pytest.mark.parametrize("case", CASES.strip().split("\n"))
def test_a_claim_stands_on_the_value_that_was_said(case):
    said, true, false = (part.strip() for part in case.split("|"))

    assert [claim for claim in true.split("; ") if unsupported(claim, said)] == []
    assert [claim for claim in false.split("; ") if not unsupported(claim, said)] == []


PIECES = (
    "3 0.50 1.2.3 1,000 만 천 억 원 열 두 개 a half point and twelve million k m - to 오후 :00 ٣"
)


@given(st.lists(st.sampled_from([*PIECES.split(), " ", " "]), max_size=12).map("".join))
def test_any_words_bear_themselves_out(text):
    assert unsupported(text, text) == []
