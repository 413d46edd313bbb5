"""Sorts an English sentence by mood, and weighs it. Sentences arrive in lower case."""

import re

from hegi_memory.extract.rules import english_orders as orders
from hegi_memory.extract.rules import english_statements as statements
from hegi_memory.extract.rules import english_words as w
from hegi_memory.language.patterns import any_of, either, phrases
from hegi_memory.language.sentences import Strength

_WORD = re.compile(r"[\w/~][\w'./-]*(?<![.-])")
_SMALL_TALK = either(r"""
    ugh | hey | hi | ok | okay | oh | ah | hmm+ | well | look(?=,) | listen(?=,) | also | and | but
    | so(?! you know) | btw | seriously | dude | right(?=,) | thanks | thank you | sorry | yes
    | yeah | (?:great|good|nice|perfect|cool)(?=[,.!]) | by the way | @\w+ | honestly | personally
    | (?:one|another) (?:more |small |last )?(?:thing|note|request)(?: though)?
""")
_TIMES = either(r"already | before | earlier | twice | \w+ times | now | again")
_OBJECTION = either(rf"""
    no+ | nope | nah | wrong(?: again)? | incorrect | (?:once )?again | correction | not quite
    | not like that | for the (?:last|\w+th|third) time
    | how many times(?![^,:?]* you (?:not )?to )[^,:?]*
    | that(?:'s| is| was) (?:wrong|incorrect|not (?:right|it|correct|how[^,.]*|what i[^,.]*))
    | i (?:should have|forgot to) (?:said|say|mention(?:ed)?)
    | (?:like|as) i (?:said|told you|mentioned)(?: {_TIMES})*
    | i(?:'ve| have)? (?:already )?(?:told you|said|asked)(?: this| that)?(?: {_TIMES})*
""")
FILLER = re.compile(
    rf"(?:{_SMALL_TALK}\b[\s,.!:;–—-]+"
    rf"|(?P<corrective>{_OBJECTION}(?:\s*[,.!:;?–—]+|\s+-|$)\s*|actually,?\s+))+",
    re.IGNORECASE,
)
REPROACH = phrases(r"""
    why (?:did|do|are|would) you | you(?:'ve)? (?:\w+ ){1,8}again | you (?:forgot|got .{1,30} wrong)
    | (?:didn't|haven't) i (?:tell|told|say|said|ask) | (?:that's|this is) the \w+ time
""")
_ASKING = either(r"please,? | now | (?:can|could|would|will) you | i need(?: you to)? | let's")
_ASKED = re.compile(f"^(?:{_ASKING} )*")
_MAKING = any_of(" ".join(sorted(w.WORK - {"do", "go", "let", "note", "say", "stop", "tell"})))
TASK = re.compile(rf"(?:{_ASKING} )*(?:{_MAKING}|write|give me|show me|tell me)\b")

_REMINDING = either(r"""
    how many times (?:do i (?:have|need) to|must i|have i) (?:tell|ask|told|asked) you
    | (?:didn't|haven't) i (?:already )?(?:tell|ask|told|asked) you
    | i(?:'ve| have)? (?:already )?(?:told|asked) you(?: before| already)?
""")
_REMINDER = re.compile(
    rf"{_REMINDING} (?P<negated>not )?to |i said (?=(?:use|no|never|always|don't) )", re.IGNORECASE
)
_QUESTION = phrases(r"""
    what | why | how | who | where | which | is | are | does | did | should | shall | was | were
    | do (?:you|we|i) | have you | (?:can|could|would|will) (?:i|we|it)
    | when (?:is|do|did|does|will|was|are|should|can)
""")
_REQUEST = phrases("(?:can|could|would|will) you")
_CONTRACTIONS = {
    "do not": "don't",
    "dont": "don't",
    "i am": "i'm",
    "we are": "we're",
    "pls": "please",
}
_UNCONTRACTED = phrases(" | ".join(_CONTRACTIONS))

_NOTICE = either(r"""
    fyi | note | nb | heads[ -]up | important | reminder | (?:house |new |team |general )?rule
    | policy | for (?:the record|your information|reference|context) | so you know | be aware
    | you should know | remember | don't forget | (?:keep|bear) in mind | rule of thumb
""")
_AFTER_A_NOTICE = r"(?: that\b| this:|\s*[,:–—-]|(?<=fyi) | (?=(?:i|we|my|our|the)\b))"
_NOTICED = re.compile(rf"(?:just |please )?{_NOTICE}{_AFTER_A_NOTICE}\s*")
_FROM_NOW = phrases(r"""
    from (?:now|here|today|this point)(?: on(?:wards?)?| forward| out) | from now$ | henceforth
    | (?:going|moving) forward | (?:in|for) (?:the |all |any |every )?future | for next time
    | starting (?:now|today) | ^next time(?! (?:is|then|maybe|we)\b) | ^by default | ^in general
    | ^as a (?:general )?rule | make (?:it )?a (?:habit|rule) | under no circumstances
    | (?:our|my|the|team|house|company) (?:rule|policy|convention|standard|default) (?:here )?is
""")
# Ways to give an order without an imperative. A ban is turned into "don't".
_SOFTENED = either(r"""
    please,? | just | kindly | also | (?:can|could|would|will) you | let's | try to | remember to
    | (?:be|make) sure (?:to|(?:that )?you) | feel free to | you (?:can|may) | don't forget to
""")
_BINDING = either(r"""
    you(?:'ll)? (?:should|must|need to|have to|are to|ought to) | i'd rather you
    | i (?:really )?wish you(?:'d| would)?
    | we (?:should|must)(?= always| never) | it(?:'d| would) (?:be \w+|help) if you
    | i(?:'d| would)? (?:want|need|like|expect|prefer|asked|told) you(?: to)?
    | i(?:'d| would)? (?:prefer|appreciate|like|love)(?: it)? if you
    | it(?:'s| is) (?:important|essential|crucial) (?:that you|to)
""")
_NEGATED = either(r"""
    you (?:shouldn't|should not|must not|mustn't|can't|may not) | not to | not | didn't | wouldn't
    | (?:you don't|there's no|there is no|no) (?:need|have) to
""")
_DIRECTIVE = re.compile(rf"(?:(?:(?P<binding>{_BINDING})|{_SOFTENED}) )*(?P<ban>{_NEGATED} )?")
_NOTHING_BANNED = any_of("need problem worries rush idea thanks way luck changes? errors? news one")
_NO_THING = re.compile(rf"no (?!{_NOTHING_BANNED}\b)")
_PLEASANTRY = phrases(r"""
    never ?mind | keep (?:going|it up|up|trying|at it|me posted) | translate | go (?:on|ahead)
    | be right
""")
_CLAUSE = re.compile(r"[,;:] (?:so |but |and )?| [-–—] |—| (?:so|because|since|but) ")
_MOST_CLAUSES = 4


def plainly(sentence: str) -> str:
    """The order in a reminder of it: "Didn't I tell you not to X?" is "Don't X."."""
    found = _REMINDER.match(sentence.replace("’", "'"))
    if not found:
        return sentence
    order = sentence[found.end() :].rstrip("?")
    return f"Don't {order}" if found["negated"] else order


def strength(sentence: str) -> Strength:
    text = sentence.rstrip(".!? ")
    words = _ASKED.sub("", text, 1).replace(",", " ").split()
    if words and orders.is_plain_work(words):
        return Strength.NONE
    if (sentence.endswith("?") and not _REQUEST.match(sentence)) or _QUESTION.match(sentence):
        return Strength.NONE
    text = _UNCONTRACTED.sub(lambda found: _CONTRACTIONS[found[0]], text)
    if notice := _NOTICED.match(text):
        text = text[notice.end() :]
    if from_now := _FROM_NOW.search(text):
        rest = f"{text[: from_now.start()]} {text[from_now.end() :]}".strip(" ,:")
        is_forecast = re.search(r"(?<!you)(?: will|'ll| going to)\b", rest)
        is_void = " " not in rest or is_forecast or _is_not_meant(_DIRECTIVE.sub("", rest, 1))
        return Strength.NONE if is_void else Strength.STANDING
    found, main = _of_clauses(text)
    if notice and text.count(" ") > 1:
        return _of_notice(found, text, notice[0])
    if not found or _is_not_meant(main) or w.PASSING.search(text.replace("ever again", "")):
        return Strength.NONE
    # "…, it's generated" gives a reason, and points at nothing.
    pointed = w.POINTING.search(_CLAUSE.split(main)[0])
    if pointed and not re.search("when you|always|never", main) and not _is_lasting(main, pointed):
        return Strength.STEERING if w.STYLE.search(text) else Strength.NONE
    return found


def _is_lasting(text: str, pointed: re.Match[str]) -> bool:
    """In "that server runs on UTC", the subject is pointed at, and will still be there."""
    return pointed.start() == 0 and w.in_setting(text.split()[1:3])


def _of_notice(found: Strength, text: str, notice: str) -> Strength:
    """What the operator asks to have remembered is kept even if it has a date."""
    if _is_not_meant(text):
        return Strength.NONE
    if "remember" in notice or "mind" in notice:
        return Strength.STANDING
    is_news = w.PASSING.search(text) or w.FAULT.search(text) or w.STATE.fullmatch(text.split()[-1])
    is_past = not w.EPISODIC.isdisjoint(text.split()) or re.search(r"\w(?:ing|'ll)\b", text)
    return Strength.NONE if is_news or (is_past and not found) else max(found, Strength.GENERAL)


def _of_clauses(text: str) -> tuple[Strength, str]:
    """The sentence's strength, and its text from the clause that decided it."""
    found, main = _of_clause(text)
    joints = list(_CLAUSE.finditer(text))[:_MOST_CLAUSES] if found < Strength.GENERAL else []
    # After a task, or after one occasion ("for the launch, …"), the rest only sets its terms.
    if not joints or TASK.match(text) or orders.conditional(text) or _is_not_meant(text):
        return found, main
    for joint in joints:
        later, rest = _of_clause(text[joint.end() :])
        if later == Strength.STANDING or (
            later == Strength.GENERAL and " " in text[: joint.start()]
        ):
            return later, rest
    return found, main


def _of_clause(text: str) -> tuple[Strength, str]:
    directive = _DIRECTIVE.match(text)
    assert directive  # it matches the empty string
    if directive["ban"] and not (
        directive.start("ban") or text.startswith(("you", "no ", "there"))
    ):
        return Strength.NONE, text
    text = ("don't " if directive["ban"] else "") + text[directive.end() :]
    words = _WORD.findall(text)
    if not words:
        return Strength.NONE, text
    if found := statements.personal(text, words):
        return found, text
    if case := orders.conditional(text):
        level, order = case
        is_rule = _is_directive(order) or statements.personal(order, _WORD.findall(order) or [""])
        return (level if is_rule else Strength.NONE), text
    if text.startswith("make sure "):
        is_general = w.names_a_kind(words[2:]) or not w.QUANTIFIERS.isdisjoint(words)
        return (Strength.GENERAL if is_general else Strength.IF_CORRECTING), text
    if orders.is_order(words) or orders.TOLD_TO_QUIT.match(text) or directive["binding"]:
        found = orders.strength(text, words)
        is_preferred = re.search("prefer|rather|important", directive["binding"] or "")
        return (max(found, Strength.GENERAL) if is_preferred else found), text
    if _NO_THING.match(text) and w.EPISODIC.isdisjoint(words) and not re.search(r"ed\b", text):
        is_general = w.names_a_kind(words[1:]) or bool(w.STYLE.search(text)) or "please" in words
        return (Strength.GENERAL if is_general else Strength.IF_CORRECTING), text
    return statements.fact(text, words), text


def _is_directive(text: str) -> bool:
    directive = _DIRECTIVE.match(text)
    words = _WORD.findall(text, directive.end() if directive else 0)
    return bool(words) and (orders.is_order(words) or text.startswith(("no ", "you don't")))


def _is_not_meant(text: str) -> bool:
    """Hearsay and doubt count up to the first aside: "…even though the docs say otherwise"."""
    main = re.split(r" (?:even though|although|if|unless) ", text)[0]
    return bool(w.HEARSAY.search(main) or w.DOUBT.search(main) or _PLEASANTRY.match(text))


def is_opening_word(word: str) -> bool:
    """Whether it is an ordinary word, and not a name such as `npm` that must keep its case."""
    word = word.rstrip(",:").partition("'")[0]
    known = (w.VERBS, w.DETERMINERS, w.PRONOUNS, w.QUANTIFIERS, w.PREPOSITIONS, w.ADVERBS)
    return word in ("no", "don", "please", "quit", "when", "if") or any(word in s for s in known)
