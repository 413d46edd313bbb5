"""The words that carry a sentence's meaning, for telling whether two speak of the same thing."""

import re
from functools import lru_cache

_WORD = re.compile(r"[가-힣]+|\d+(?:\.\d+)*|[^\W\d_가-힣][^\W가-힣]*")
_EMPTY_EN = (
    "a an the this that these those it its one ones i me my we us our you your he she they them "
    "their his her is are was were be been being am do does did have has had will would shall "
    "should can could may might must ll ve re s t d m to of in on at for with by from as into "
    "about up out over and or but so if then than not no yes just also too very really all any "
    "some there here now what which who how when why where let please go going gonna get got like "
    "kind sort thing things something ok okay yeah well instead actually again still"
)
_EMPTY_KO = """
    그 이 저 것 거 걸 게 건 수 좀 더 잘 다 및 등 제 내 네 안 그것 이것 그거 이거 그걸 이걸 그건 이건
    그게 그렇 이렇 그럼 그냥 그대 우리 저희 제가 내가 일단 다시 대신 말고 까지 하겠 합니 합시 하기
    하는 하고 하죠 하자 해요 해주 했습 했어 할게 할까 주세 있습 있어 입니 됩니 갑시 가죠 가자 가겠
    갑니 가기 가는 것으 걸로 결정 부탁 같습 같아 좋겠 어떨
"""
_EMPTY = frozenset(f"{_EMPTY_EN} {_EMPTY_KO}".split())
_PARTICLE = re.compile(r"(?:으로|에서|까지|부터|[은는이가을를의에로도만와과])$")
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|(?<!s)s)$")
_IRREGULAR_FORMS = (
    "wrote:write written:write rewrote:rewrite rewritten:rewrite ran:run reran:rerun sent:send "
    "made:make built:build drew:draw bought:buy redid:redo redone:redo used:use using:use"
)
_IRREGULAR = dict(pair.split(":") for pair in _IRREGULAR_FORMS.split())


@lru_cache(maxsize=1024)
def content(text: str) -> frozenset[str]:
    """Stems, without the words that any sentence has."""
    stems = (_stem(word) for word in _WORD.findall(text.casefold()) if word not in _EMPTY)
    return frozenset(stem for stem in stems if stem and stem not in _EMPTY)


def is_korean(text: str) -> bool:
    return re.search("[가-힣]", text) is not None


def _stem(word: str) -> str:
    if is_korean(word):
        # Most stems have two syllables, and what follows them is grammar.
        return _PARTICLE.sub("", word)[:2] if len(word) != 2 or word[1] in "은는을를에" else word
    if word[0].isdigit():
        return word
    stem = _ENDING.sub("", _IRREGULAR.get(word, word))
    return re.sub(r"(?<=\w{3})[eiy]+$|(?<=([a-z]))\1$", "", stem)
