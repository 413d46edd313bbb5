"""The values of the numbers in a lower-case text, however written: 35,000, 35k, 3만 5천."""

import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import pairwise

_UNITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
_UNITS += ["eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen"]
_UNITS += ["eighteen", "nineteen"]
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_ORDINALS = ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth"]
_ORDINALS += ["tenth", "eleventh", "twelfth", *(f"{word}th" for word in _UNITS[13:]), "twentieth"]
_NATIVE = ["한", "두", "세", "네", "다섯", "여섯", "일곱", "여덟", "아홉"]
_NATIVE_TENS = {"열": 10, "스무": 20, "스물": 20, "서른": 30, "마흔": 40, "쉰": 50}
_NATIVE_TENS |= {"예순": 60, "일흔": 70, "여든": 80, "아흔": 90}
_SINO = "일이삼사오육칠팔구"
_WORDS = {word: n for n, word in enumerate(_UNITS)} | {w: 10 * n for n, w in enumerate(_TENS, 2)}
_VALUES = _WORDS | _NATIVE_TENS | {w: n for row in (_NATIVE, _SINO) for n, w in enumerate(row, 1)}
_SMALL = {"dozen": 12, "hundred": 100, "십": 10, "백": 100, "천": 1000}
_LARGE = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "만": 10**4, "억": 10**8}
_LARGE |= {"k": 10**3, "m": 10**6, "b": 10**9, "bn": 10**9, "조": 10**12}
_IMPLIED = {"half": ("0.5", "50"), "절반": ("0.5", "50"), "하나": ("1",), "하루": ("1",)}
_IMPLIED |= dict.fromkeys(("both", "twice", "double", "couple", "pair", "둘", "이틀"), ("2",))
_IMPLIED |= {word: (str(n),) for n, word in enumerate(_ORDINALS, 1)} | {"single": ("1",)}

_DIGITS = r"(?<!\d)(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)*|(?<![\w.])\.\d+"
_POWER = r"(?<![a-z\d.])\d{1,3}(?:\.\d{1,9})?e[-+]?\d\d?(?![a-z\d])"
_SCALE = "(?:dozen|hundred|thousand|million|billion)"
_UNIT = f"(?:{'|'.join(_UNITS[1:10])})"
_SPELT = rf"(?:(?:{'|'.join(_TENS)})(?:[ -]{_UNIT})?|{'|'.join(_UNITS)})\b"
_COUNTER = "(?= ?(?:원|달러|유로|명|개|건|번|회|분|초|년|퍼센트|프로|%))"
_NUMBER = re.compile(
    rf"(?P<minus>(?<![^ (])-(?=\d)|\bminus |영하 ?)?(?P<number>{_POWER}|"
    rf"(?:(?:{_DIGITS})(?:[십백천만억]+| [백천만억]+(?= ?원| ?명)|조(?= ?원| ?\d+[천억])) ?)+"
    rf"(?:(?:{_DIGITS}){_COUNTER})?"
    rf"|(?<![가-힣])(?:[{_SINO}]?[십백천만억] ?)+[{_SINO}]?{_COUNTER}"
    rf"|(?<![가-힣])(?=[가-힣])(?:{'|'.join(_NATIVE_TENS)})?(?:{'|'.join(_NATIVE)})?(?<=[가-힣])"
    r"(?= ?(?:개|번|명|곳|건|가지|달|시간|시(?![가-힣])|시[에까]|배(?!포)|편|차례))"
    rf"|(?:{_DIGITS}|\b{_SPELT}(?: point(?: (?:{_UNIT}|zero)\b)+)?|\b(?:half )?a(?= {_SCALE}))"
    rf"(?: and (?:a )?half)?(?:(?:k|m|bn?)(?![a-z])|(?:[ -]{_SCALE}\b(?:(?: and)? {_SPELT})?)*))"
)
_TOKEN = re.compile(
    "|".join([_DIGITS, "point", "half", *sorted([*_VALUES, *_SMALL, *_LARGE], key=len)[::-1]])
)
_AND_CENTS = re.compile(r" (?:(?:euro|dollar|pound)s? (?:and )?|(?:and )?(?:point|dot) )?")
_AFTERNOON = re.compile(r"(?::\d\d)? ?p\.?m")
_AMOUNT = re.compile(r"[$€£%]|\b(?:euro?|usd|dollar|pound|cost|price|percent)|달러|유로|가격")


def stated(text: str) -> Iterator[tuple[str, set[str]]]:
    """Each number, with the values that it can have. "One" is more often a pronoun than a count."""
    for match in _NUMBER.finditer(re.sub(r"(?<=\d):00\b", "", text)):
        if match["number"] not in ("one", "한"):
            yield match[0], _readings(match)


def heard(text: str) -> set[str]:
    """Every value that a listener could take from `text`."""
    found = {n for word in re.findall(r"\w+", text) for n in _IMPLIED.get(word, ())}
    matches = list(_NUMBER.finditer(text))
    for match in matches:
        found |= _readings(match)
    found |= {"30"} if re.search(r"시 ?반|half past", text) else set()
    for one, other in pairwise(matches):
        gap, high, low = text[one.end() : other.start()], _value(one[0]), _value(other[0])
        if _AND_CENTS.fullmatch(gap) and (other[0][0].isalpha() or gap != " "):
            # "Twelve fifty" is a price or a year.
            found |= {_written(high + low / 100), _written(high * 100 + low)}
        elif not gap and low < high:  # 1만 500, with no counter after it
            found.add(_written(high + low))
        elif gap.strip() in ("-", "~", "to", "or"):
            # "3 to 5 million": the scale holds for both.
            scale = _TOKEN.findall(other[0])[-1]
            found.add(_written(high * (_LARGE | _SMALL).get(scale, 1)))
    # 만 also means "only".
    return found | set(re.findall(rf"(?<![\d.])(\d+)만 (?!\d|{_COUNTER})", text))


def _readings(match: re.Match[str]) -> set[str]:
    words, text = match["number"], match.string
    sign = "-" if match["minus"] else ""
    if len(words) > 80 or re.fullmatch(r"\d{20,}|\d+(?:\.\d+){2,}", words):  # an id, or a version
        return {words}
    value = _value(words)
    if re.fullmatch(r"[1-9]\d*\.[1-9]\d*0", words):
        # Version 3.10 is not 3.1, but 12.50 euros are 12.5.
        is_amount = _AMOUNT.search(text) or re.match(r" ?(?:[mck]?[mgl]|s)\b", text[match.end() :])
        return {sign + words, sign + _written(value)} if is_amount else {sign + words}
    found = {value}
    if words[-1] in "mb" and words[-2].isdigit():  # or metres, minutes, bytes
        found.add(_value(words[:-1]))
    if _AFTERNOON.match(text, match.end()) or text.endswith("오후 ", 0, match.start()):
        found.add(value + 12)
    return {sign + _written(number) for number in found}


def _value(words: str) -> Decimal:
    if re.fullmatch(_POWER, words):
        return Decimal(words)
    total = group = last = Decimal(0)
    place = Decimal(1)
    for token in _TOKEN.findall(words.removeprefix("minus ")):
        if token in _LARGE:
            total += (group + last or 1) * _LARGE[token]
            group, last, place = Decimal(0), Decimal(0), Decimal(1)
        elif token in _SMALL:
            group, last = group + (last or 1) * _SMALL[token], Decimal(0)
        elif token == "point":
            place /= 10
        elif token == "half":
            last += Decimal("0.5")
        elif token in _VALUES:
            last += _VALUES[token] * place
            place /= 1 if place == 1 else 10
        else:
            last += Decimal(".".join(token.replace(",", "").split(".")[:2]))
    return total + group + last


def _written(value: Decimal) -> str:
    return f"{value.normalize():f}"
