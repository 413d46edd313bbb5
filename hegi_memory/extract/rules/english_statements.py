"""English statements: about the speaker, about the agent, and about their surroundings."""

import re

from hegi_memory.extract.rules import english_words as w
from hegi_memory.language.patterns import any_of, either, phrases, vocabulary
from hegi_memory.language.sentences import Strength

_REALLY = any_of("really much strongly generally usually do just also always personally only")
_TASTE = either("""
    prefer | rather | like | love | hate | dislike | detest | despise | loathe | expect | favou?r
    | appreciate | value | can't stand | cannot stand | don't (?:like|care for|care about|trust)
    | never want
""")
_WISH = either("don't (?:ever )?(?:want|need) | want | need | find")
_FEELS = re.compile(
    rf"(?:i|we)(?P<would>'d| would)?(?: {_REALLY})* (?:(?P<taste>{_TASTE})|{_WISH})\b(?P<rest>.*)"
)
_TASTE_OF_ANOTHER_FORM = phrases(r"""
    ^i'm (?:not a (?:big )?fan of|sick of|tired of|fed up with) | ^my preference
    | (?:annoys?|bugs?|bothers?|irritates?|drives?|distracts?) me | ^it helps (?:me )?(?:if|when)
    | works? (?:better|best) for me | (?:don't|doesn't|never) works? for me
    | (?:is|are) (?:preferred|my preference|ideal for) | (?:useless|easier|better) (?:to|for) me
""")
_TRAIT = any_of("""
    based located allergic vegan vegetarian colou?r.?blind dyslexic left.handed deaf blind diabetic
    lactose fluent native
""")
_ATTRIBUTE = any_of("""
    name surname nickname time.?zone pronouns birthday language editor shell os username handle
    email address role title job hours schedule manager boss advis[eo]r supervisor wife husband
    partner son daughter kids? dog cat team office budget currency field stack week day browser
    background major native default preferred favou?rite usual main
""")
_NO_ROLE = any_of("bit little lot fan idiot few tad mess fool")
_WHEREABOUTS = any_of("""
    it my the a an this that mobile leave holiday vacation call hold board trouble bed lunch
    meetings? work home line page step track
""")
_IDENTITY = phrases(rf"""
    ^(?:call me|address me|refer to me)(?! (?:when|back|at|later|if|on|in)\b) | ^i go by
    | ^(?:it's|that's) (?:spel(?:led|t)|pronounced|dr|prof\w*|ms|mrs) | ^_ (?:means|stands for)
    | ^(?:by|when i say|if i say) .{{1,40}}\bi mean | ^i'm (?:not )?an? (?!{_NO_ROLE}\b)\w+
    | ^i'm (?:{_TRAIT}|new to|from \w+|(?:in|on) (?!{_WHEREABOUTS}\b)\w+)
    | ^i'm the \w+ (?:\w+ )?(?:of|for|at|on|here)
    | ^i'm (?:only|usually|never|always|not) (?:available|reachable|online|offline|around)
    | ^i (?:have|don't have) (?:an? |no )?(?:\w+ )?(?:allergy|adhd|dyslexia|sudo|root|admin|kids)
    | ^my (?:[\w']+ ){{0,2}}{_ATTRIBUTE}(?:'s name)? (?:\w+ )?(?:is|are|has|starts?|ends?)
""")
_COMPLAINT = phrases(r"""
    ^you (?:keep \w+ing|tend to|over-?\w+|(?:always|constantly|never) (?!said|told|know)\w+)
    | ^you're (?:always|constantly|still) \w+ing | ^you(?:'re| are) (?:\w+ ){0,2}too \w+
    | ^your (?:\w+ )?(?:\w+s|tone|writing) (?:is|are) (?:\w+ ){0,2}too
""")
_OBLIGED = phrases(r"""
    (?:has|have|needs?) to | (?:not allowed|forbidden|banned|off[ -]limits|required|mandatory)
    | (?:is|are) (?:to be|supposed to) | may not | belongs?
""")
_ARRANGED = phrases(r"""
    stored | kept | located | hosted | mounted | called | named | managed | generated | deprecated
    | read-only | behind | reachable | accessible | installed | pinned | written | measured | owned
    | limited | capped | shared | case-sensitive | blocked | disabled | reserved | taken by | due
    | protected | restricted | encoded | handled | tracked | (?:is|are|isn't|aren't) (?:in|on|under)
""")
_LIMITED = phrases(r"only | unless | without | except | at most | up to | no \w+ | oldest | limit")
_LITERAL = re.compile(r"[\d/_~]|\w\.\w")
_HABITS = w.VERBS - vocabulary("""
    ask assume be bet expect find get go guess have help let look mean need note say see suggest
    tell try wait
""")
_SAME_IN_THE_PAST = vocabulary("cut put read reset set shut split")
_NO_SUBJECT = (w.PRONOUNS - {"we"}) | vocabulary("""
    it's that that's he's she's they're these those let's i'm i've i'll i'd you're you've we're
    we've we'll here here's if when and what thanks no not
""")
_NO_FINITE_VERB = vocabulary("look looks sounds seems wants thinks says likes hopes feels")
_NOT_IN_A_SUBJECT = w.EPISODIC | vocabulary(
    "colleague coworker friend brother sister neighbour neighbor guy"
)


def personal(text: str, words: list[str]) -> Strength:
    """Who the speaker is, what they like, what they usually do, and what the agent keeps doing."""
    if feels := _FEELS.match(text):
        return _feeling(feels)
    if _COMPLAINT.match(text) or (
        not _ME.isdisjoint(words) and _TASTE_OF_ANOTHER_FORM.search(text)
    ):
        return Strength.STANDING
    if _IDENTITY.match(text):
        clause = text.partition(",")[0]
        is_passing = w.FAULT.search(clause) or w.STATE.fullmatch(clause.split()[-1])
        return Strength.NONE if is_passing else Strength.STANDING
    if words[0] not in ("i", "we"):
        return Strength.NONE
    rest = [word for word in words[1:] if word not in w.ADVERBS and word not in ("don't", "can't")]
    if len(rest) < 2 or rest[0] not in _HABITS or rest[1].endswith("ing"):
        return Strength.NONE
    is_frequent = not w.FREQUENCY.isdisjoint(words) or bool(w.RECURRING.search(text))
    is_one = rest[1] in ("it", "them", "you") or (rest[1] == "the" and words[0] == "i")
    is_past = rest[0] in _SAME_IN_THE_PAST and not w.names_a_kind(rest[1:])
    if is_frequent or (w.OURS.search(text) and not (is_one or is_past)):
        return Strength.STANDING
    return Strength.NONE if is_one or is_past else Strength.GENERAL


_ME = vocabulary("me i'm my preferred ideal helps")


def _feeling(feels: re.Match[str]) -> Strength:
    rest = feels["rest"]
    words = rest.split()
    is_general = w.names_a_kind(words) or w.mentions_a_kind(words) or w.STYLE.search(rest)
    if not feels["taste"] or (feels["would"] and feels["taste"] in ("like", "love")):
        if " always " in feels[0]:
            return Strength.STANDING
        if feels[0].startswith(("i don't", "we don't")) and w.STYLE.search(rest):
            return Strength.GENERAL
        asks_for_one = re.match(r" (?:to (?!see|be|hear|read|get)|(?:an?|the|some|help)\b)", rest)
        # "I need flights to Lisbon" asks for things; "I want PDFs attached" says how they come.
        asks_for_some = re.match(r" \w+s (?:to|for|from|near)\b(?! be| have)", rest)
        return (
            Strength.GENERAL
            if is_general and not (asks_for_one or asks_for_some)
            else Strength.NONE
        )
    if re.match(r" (?:it (?:when|if|better)|when|to|you to)\b", rest):
        return Strength.STANDING
    if re.match(r" (?:it|the|your|how|what|where|you)\b", rest) and feels["taste"] != "rather":
        return Strength.GENERAL if w.mentions_a_kind(words) else Strength.NONE
    return Strength.NONE if w.RECURRING.fullmatch(rest.strip()) else Strength.STANDING


def fact(text: str, words: list[str]) -> Strength:
    """A statement in the simple present lasts if it is anchored, and has one more generic sign."""
    if re.match(r"we're (?:on|an?|using|based) |there(?:'s| is| are) no |we have no ", text):
        is_placed = w.OURS.search(text) or w.in_setting(words) or re.match("we're (?!on the)", text)
        return Strength.GENERAL if is_placed and not w.FAULT.search(text) else Strength.NONE
    if re.match(r"you need (?!to )\w.* (?:for|to) ", text) and w.in_setting(words):
        return Strength.GENERAL
    if words[0] in _NO_SUBJECT and not (words[0] == "that" and w.in_setting(words[1:3])):
        if words[0] != "it's" or len(words) > 8 or w.STATE.match(text, len("it's ")):
            return Strength.NONE
        is_placed, is_chosen = (
            re.search(r"\b(?:here|for (?:me|us))\b", text),
            w.CONTRAST.search(text),
        )
        return _level(is_placed and is_chosen) if is_placed or is_chosen else Strength.NONE
    at = _finite_verb(words)
    if at is None:
        return _fragment(text, words)
    subject, verb = words[:at], words[at]
    predicate = " ".join(words[at + 1 :])
    if _is_episode(verb, predicate) or subject == ["we"] or _NOT_IN_A_SUBJECT.intersection(subject):
        return Strength.NONE
    is_limited = bool(_LIMITED.search(text))
    if w.FAULT.search(predicate) or w.FAULT.match(verb):
        has_cause = re.search(r"\b(?:unless|without|behind|if you|so use|so you)\b", text)
        return Strength.GENERAL if has_cause and w.in_setting(words) else Strength.NONE
    is_kind = w.names_a_kind([word for word in subject if word not in ("only", "no")])
    is_ours = bool(w.OURS.search(text)) or "we" in words
    is_habit = not w.FREQUENCY.isdisjoint(words) or bool(w.RECURRING.search(text))
    anchors = is_kind + is_ours + is_habit + w.in_setting(words)
    if verb in w.NORMS or _OBLIGED.match(f"{verb} {predicate}"):
        is_forecast = re.match(
            r"(?:\w+ )?(?:pass|work|be (?:\w+ing|fine|ok|done|ready))", predicate
        )
        is_rule = is_kind or is_habit or is_ours or (anchors and " before " in text)
        return Strength.NONE if is_forecast else _level(is_rule)
    signs = (
        verb not in w.COPULAS and verb not in ("has", "have", "can"),
        is_limited,
        _ARRANGED.search(text) or _OBLIGED.search(text),
        w.CONTRAST.search(text),
        (verb not in ("has", "have") and _LITERAL.search(predicate)) or w.STYLE.search(predicate),
    )
    weight = anchors and anchors + sum(map(bool, signs))
    return Strength.STANDING if is_ours and weight > 2 else _level(weight > 1)


def _level(is_general: object) -> Strength:
    return Strength.GENERAL if is_general else Strength.IF_CORRECTING


def _finite_verb(words: list[str]) -> int | None:
    """The place of the main verb, after a subject of a few words."""
    guess = None
    for at, word in enumerate(words[1:10], 1):
        before = next((b for b in reversed(words[:at]) if b not in w.ADVERBS), "")
        if before in ("that", "which", "who", "to"):
            continue
        if word in w.COPULAS or word in w.NORMS or word in w.AUXILIARIES or word in w.EPISODIC:
            return at if guess is None or at - guess < 2 or words[guess] not in w.VERBS else guess
        if guess is None and before not in w.DETERMINERS and before not in w.PREPOSITIONS:
            guess = at if _agrees(before, word, words[at + 1 : at + 2]) else None
            if guess and w.is_plural(word) and not w.is_plural(before) and _has_object(words, at):
                return at
    return guess


def _agrees(before: str, word: str, after: list[str]) -> bool:
    if word.endswith("ed") and not word.endswith("eed"):
        return bool(after) and (after[0] in w.DETERMINERS or after[0] in w.PREPOSITIONS)
    if w.is_plural(word):
        is_verb = w.stem(word) in w.VERBS or word in _NO_FINITE_VERB or w.FAULT.fullmatch(word)
        return bool(after) and bool(is_verb or after[0] in w.DETERMINERS or after[0] == "us")
    return word in w.VERBS and (w.is_plural(before) or before == "we")


def _has_object(words: list[str], at: int) -> bool:
    after = words[at + 1]
    return not (after in w.COPULAS or after in w.NORMS or after in w.AUXILIARIES | w.VERBS)


def _is_episode(verb: str, predicate: str) -> bool:
    if verb in w.EPISODIC or verb in _NO_FINITE_VERB or re.search("(?<!e)ed$", verb):
        return True
    if verb in w.COPULAS:
        is_under_way = re.match(r"(?:still |not )?(?:\w+ing|about to)\b", predicate)
        return bool(is_under_way or w.STATE.match(predicate))
    return verb in ("has", "have") and bool(re.match(r"(?:\w+ed|been|gone|just)\b", predicate))


def _fragment(text: str, words: list[str]) -> Strength:
    """A rule with no verb: "tabs, not spaces", "type hints on all functions, please"."""
    if not w.EPISODIC.isdisjoint(words) or any(word.endswith("ed") for word in words[:3]):
        return Strength.NONE
    is_styled = w.STYLE.search(text)
    is_general = w.names_a_kind(words) or w.mentions_a_kind(words) or words[-1] == "always"
    is_asked = re.search(r"\b(?:please|always|only|for me|in general)\b|^less .*, more ", text)
    if len(words) > 2 and is_styled and (is_general or is_asked) and not text.startswith("too "):
        return Strength.GENERAL
    if is_general and (is_asked or w.CONTRAST.search(text)) and words[0] != "always":
        return Strength.GENERAL if len(words) > 3 else Strength.IF_CORRECTING
    return Strength.STEERING if is_styled and len(text) < 50 else Strength.NONE
