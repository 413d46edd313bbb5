"""English imperatives: which are rules, and which ask for one piece of work."""

import re

from hegi_memory.extract.rules import english_words as w
from hegi_memory.language.patterns import any_of, either, phrases, vocabulary
from hegi_memory.language.sentences import Strength

_WITHOUT_END = phrases(r"""
    always | never | ever | by default | as a rule | at all times | in general | any ?more
    | (?:every|each|any) (?:single )?time | anytime | whenever | unless (?:i|asked|told|you)
    | (?:where|wherever|when) possible | no matter | without exception | next time
""")
_HABIT = phrases(r"""
    (?:before|after|with|on|in|to|for|of|at) (?:every|each|any|all(?! (?:the|of|these|those)))
    | (?:before|after|when|without) (?:you(?:'re| are)? )?(?!\w*thing)\w+ing
    | (?:before|when) you (?!(?:start|begin|finish|go|can|get a|have a|do that)\b)\w+ | when i \w+
    | (?:if|when) (?:an?|any\w*|in doubt|unsure) | what(?:ever)? (?:you|i) (?!think)\w+
""")
# "The end" and "the source" are parts of whatever is meant, and so pick out no one thing.
_RELATIVE = any_of("""
    end top bottom start beginning front point source sources cause word words term phrase passive
    active imperative present oxford metric standard same user reason answer result conclusion
    command explanation summary tl primary full date
""")
_DEFINITE = re.compile(rf"\bthe (?!{_RELATIVE}\b)|\b(?:it|them|him|her|too|as well)\b")
_HOW = phrases(
    r"in | as | with | under | to | at | by | using | like | first | last | alone | \w+ly"
)
_SHARED = phrases(r"director(?:y|ies) | folder | branch | prod\w* | main | master | without")
_IDIOM = phrases(r"""
    worry | bother | know | think | mind | care | panic | sweat | get me | see | understand
    | remember | stop | mention it | forget | be (?:silly|sorry|ridiculous|shy|late|afraid) | rush
    | hurry | have | like | want | need | feel | give up | tell me (?:you|it|that) | reply to
""")
_ONE_OCCASION = phrases(r"""
    done | finished | ready | finishes | finish$ | chance | moment | minute | free | can$ | could$
    | want | like | so | not$ | needed | necessary | case | meantime | that | it | it's | they
    | he | she | there | example | start$ | begin$ | back | short$ | fact | summary$
""")
_OPENER = either("""
    (?:every|each|any) ?time | whenever | when | if | before | after | while | for | in | on | with
    | during
""")
_CONDITION = re.compile(rf"(?P<opener>{_OPENER}) (?P<rest>.+)")
_NOT_BEFORE_AN_ORDER = w.DETERMINERS | w.PREPOSITIONS | vocabulary("i you we they not don't and or")
TOLD_TO_QUIT = re.compile(
    either(r"""
        (?:stop|quit) (?:\w+ing|with)\b | no more\b | enough (?:with|of)\b | refrain from\b
        | (?:cut|knock) (?:it )?(?:out|off)\b | (?:go easy|ease up|cut back|cut down) on\b
        | tone down\b
    """)
)
_ONE_THING = re.compile(r"\S+ (?:me )?(?:an?|some|\d+) ")
# In "make the button always visible", it is the button that lasts, not the order.
_DESCRIBED = re.compile(r"^(?:make|have|let) (?:the|this|that|it)\b[^,;]*?\b(?:always|never)\b")
_ALSO_WORK = vocabulary("write explain give show send set order schedule")
_GETS_RID = vocabulary("drop lose ditch skip cut spare omit")


def is_order(words: list[str]) -> bool:
    """A verb that is also a noun starts a statement if another verb follows: "test files go…"."""
    first, rest = words[0], words[1:]
    if first in ("don't", "stop", "quit"):
        return True
    if first in ("always", "never", "only"):
        return bool(rest) and (rest[0] in w.VERBS or (first != "only" and _takes_an_object(rest)))
    if first not in w.VERBS:
        return False
    for at, word in enumerate(rest[:3]):
        if word in w.DETERMINERS or word in w.PRONOUNS or word in w.PREPOSITIONS:
            break
        follows_plural = at > 0 and w.is_plural(rest[at - 1]) and word in _STATIVE
        if word in w.COPULAS or word in w.NORMS or word in w.AUXILIARIES or follows_plural:
            return False
    return True


_STATIVE = vocabulary("go live belong need require run use happen start expire stay take")


def _takes_an_object(words: list[str]) -> bool:
    """A verb that no list holds still shows by its place, and by having no ending."""
    is_bare = not words[0].endswith(("ed", "ing", "s", "ly")) and words[0] not in w.EPISODIC
    is_word = words[0] not in w.DETERMINERS | w.PREPOSITIONS | w.PRONOUNS | _NOT_A_VERB
    return is_bare and is_word and len(words) > 1 and words[1] != "to"


_NOT_A_VERB = vocabulary("mind heard seen knew so good happy one two nice great again too")


def is_plain_work(words: list[str]) -> bool:
    """The commonest sentence of all: one piece of work, with no word that could make it a rule."""
    return words[0] in _ONLY_WORK and _MAY_LAST.isdisjoint(words) and is_order(words)


_ONLY_WORK = w.WORK - w.MANNER - w.CONDUCT - vocabulary("do go note stop try")
_MAY_LAST = w.QUANTIFIERS | vocabulary("""
    always never ever default rule times time general anymore more anytime whenever unless possible
    matter without before after when if what whatever future forward now here today point
    henceforth habit circumstances sure shorter briefer concise briefly formal casual
""")


def strength(text: str, words: list[str]) -> Strength:
    """Of an imperative."""
    if TOLD_TO_QUIT.match(text):
        return Strength.STANDING
    if words[0] == "don't":
        return _ban(text, words)
    if words[0] in ("always", "never"):
        return Strength.STANDING
    if words[0] == "only":
        return Strength.GENERAL if _is_general(text, words) else Strength.IF_CORRECTING
    makes_one = words[0] not in w.CONDUCT and _ONE_THING.match(text)
    is_work = words[0] in w.WORK or words[0] in _ALSO_WORK
    # What follows the thing to make is its content: "write a poem that never rhymes".
    scope = re.split(r" (?:that|which|about|saying|why|how|where) ", text)[0] if is_work else text
    if _WITHOUT_END.search(_DESCRIBED.sub("", scope)):
        return Strength.STANDING
    if _HABIT.search(scope) and not (makes_one and is_work and "every" not in words):
        is_one = is_work and _DEFINITE.search(scope) and re.search(r"\b(?:all|each|it)\b", scope)
        return Strength.IF_CORRECTING if is_one else Strength.GENERAL
    return Strength.NONE if makes_one and is_work else _convention(text, words)


def conditional(text: str) -> tuple[Strength, str] | None:
    """For "when you X, do Y": how general the case is, and the order."""
    found = _CONDITION.match(text)
    if not found:
        return None
    case, comma, order = found["rest"].partition(", ")
    if not comma:
        case, order = _before_an_order(case)
    if not order:
        return None
    opener, words = found["opener"], case.split()
    if case == "possible":
        return (Strength.NONE if opener == "if" else Strength.STANDING), order
    if "time" in opener or opener == "whenever":
        return (Strength.NONE if _ONE_OCCASION.search(case) else Strength.STANDING), order
    if w.OURS.search(case) or case == "general" or (opener == "when" and case == "in doubt"):
        return Strength.GENERAL, order
    if _ONE_OCCASION.search(case):
        return Strength.NONE, order
    if opener in w.PREPOSITIONS and opener not in ("before", "after"):
        is_general = w.names_a_kind(words) or w.in_setting(words)
        return (Strength.GENERAL if is_general and words[0] != "the" else Strength.NONE), order
    is_one = words[0] in ("the", "my") or (_DEFINITE.search(case) and opener != "when")
    return (Strength.NONE if is_one else Strength.GENERAL), order


def _before_an_order(text: str) -> tuple[str, str]:
    words = text.split()
    for at in range(1, len(words) - 1):
        is_verb = words[at] in w.VERBS or words[at] in ("always", "never", "don't", "please")
        if is_verb and words[at - 1] not in _NOT_BEFORE_AN_ORDER:
            return " ".join(words[:at]), " ".join(words[at:])
    return text, ""


def _ban(text: str, words: list[str]) -> Strength:
    if len(words) < 2 or _IDIOM.match(text, len("don't ")):
        return Strength.NONE
    text = text.partition(", ")[0]
    if _WITHOUT_END.search(text):
        return Strength.STANDING
    if _is_general(text, words[1:]) or _SHARED.search(text):
        return Strength.GENERAL
    names_one = _DEFINITE.search(text) or "my" in words[2:3] or re.search(r"\w\.\w", text)
    return Strength.IF_CORRECTING if names_one or len(words) < 3 else Strength.GENERAL


def _convention(text: str, words: list[str]) -> Strength:
    verb, rest = words[0], words[2:] if words[1:2] == ["me"] else words[1:]
    is_styled, is_one = w.STYLE.search(text), _DEFINITE.search(text)
    if verb in _GETS_RID and is_styled:
        return Strength.GENERAL
    if verb in w.CONDUCT:
        is_habit = verb in ("prefer", "avoid", "stick", "default", "assume", "favour", "favor")
        if (is_habit and not is_one) or is_styled or " me " in text or _is_general(text, words):
            return Strength.GENERAL if len(words) > 1 else Strength.NONE
        return Strength.IF_CORRECTING
    if verb not in w.MANNER or (verb in ("send", "order") and not w.CONTRAST.search(text)):
        return Strength.STEERING if is_styled and len(text) < 50 else Strength.NONE
    if w.OURS.search(text) and verb in ("use", "keep", "follow", "put", "store"):
        return Strength.GENERAL
    is_chosen = w.CONTRAST.search(text) and not re.search(r"\b\d+\b", text)
    says_how = _HOW.search(text) or is_styled or verb in ("use", "keep", "cite")
    is_arranged = re.search(r"\bfirst\b.* (?:after|then|last)\b|at the (?:top|end|bottom)", text)
    if not is_one and (is_chosen or is_arranged or (says_how and w.names_a_kind(rest))):
        return Strength.GENERAL
    if (not is_one or is_styled) and w.mentions_a_kind(rest) and verb != "run":
        return Strength.GENERAL
    if is_styled and verb in ("use", "write", "keep") and not is_one:
        return Strength.GENERAL
    if is_styled or re.match(r"\S+ (?:it|them|him|her)\b", text):
        return Strength.STEERING if is_styled else Strength.NONE
    return Strength.IF_CORRECTING


def _is_general(text: str, words: list[str]) -> bool:
    """Whether the verb that starts `words` is applied to a kind of thing or of occasion."""
    return bool(
        w.names_a_kind(words[1:])
        or w.mentions_a_kind(words)
        or not w.QUANTIFIERS.isdisjoint(words)
        or _HABIT.search(text)
        or w.STYLE.search(text)
    )
