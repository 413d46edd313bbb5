"""English word classes. Everything is in lower case."""

import re

from hegi_memory.language.patterns import any_of, either, phrases, vocabulary

CONDUCT = vocabulary("""
    address answer assume avoid be cite default err favor favour focus lean prefer prioritise
    prioritize refer reply respond speak spell stay stick talk treat trust
""")
"""Verbs that say how to behave."""

MANNER = vocabulary("""
    abbreviate alphabetize append ask attach begin bold branch call cap capitalise capitalize cc
    comment commit confirm convert credit cut date define deliver display ditch document
    double-check drop end escape explain express file flag follow format give group highlight
    include indent keep label lead leave limit link log loop lose mark match mention name number
    omit order pass phrase pin place prefix present put quote rebase report return round route run
    save schedule send separate set show sign skip sort squash start state store structure suffix
    tag title use validate verify warn word wrap write
""")
"""Verbs that give a convention if their object is a kind of thing, and a task if it is one."""

WORK = vocabulary("""
    add analyse analyze apply archive back book bring build bump buy calculate change check clean
    clear clone close compare compile compose copy count create debug delete deploy design do
    download draft draw edit email execute export extract fetch fill find finish fix generate get
    go grab help implement import insert inspect install investigate kill launch let lint list load
    look make merge migrate modify move note notify open parse paste pick ping plan play plot post
    prepare print proofread publish pull push read rebuild refactor regenerate release remind
    remove rename replace research reset restart restore revert review rewrite say scan search
    share ship split stop submit summarise summarize switch sync take tell test translate try turn
    update upgrade upload wait
""")

_OTHER_VERBS = vocabulary("""
    accept access activate allow apologise apologize approve belong bill block charge choose code
    come commute connect contact contain cost cycle depend disable drink drive eat enable expect
    expire expose forbid force-push guess handle happen hard-code hardcode hold host ignore
    interrupt invent lack listen live maintain manage mean measure meet mock need offer overwrite
    own pad pay point provide reach reboot recommend reformat reject rely repeat require reside
    restate retry reuse rotate serve shut sit sleep strip study suggest support target teach
    throttle time touch track travel type work
""")
VERBS = CONDUCT | MANNER | WORK | _OTHER_VERBS

DETERMINERS = vocabulary("""
    a an the this that these those my our your his her their its some both another
""")
QUANTIFIERS = vocabulary("""
    all any anybody anyone anything each every everybody everyone everything everywhere nobody
""")
PRONOUNS = vocabulary("i you he she it we they me him us them there something someone nothing")
PREPOSITIONS = vocabulary("""
    about above across after as at before behind below between by during for from in inside into
    near next of off on onto out outside over past per through to under up via with within without
""")
FREQUENCY = vocabulary("""
    always annually automatically daily generally hourly mainly monthly mostly never nightly
    normally quarterly typically usually weekly
""")
ADVERBS = FREQUENCY | vocabulary("actually all also just not only really silently still strictly")
COPULAS = vocabulary("is are isn't aren't")
NORMS = vocabulary("must mustn't should shouldn't ought")
AUXILIARIES = vocabulary("has have does doesn't do don't can can't cannot won't may gets get")
EPISODIC = vocabulary("""
    was were wasn't weren't did didn't had hasn't haven't been will would could got went ran came
    said saw took made broke sent found gave told left lost wrote thought meant forgot
""")
"""Past and future forms that no ending gives away."""

MASS_NOUNS = vocabulary("""
    code currency data documentation email logging money output people prose research text work
""")
_NUMBERS = vocabulary("two three four five six seven eight nine ten twenty few several")
_NOT_PLURAL = vocabulary("""
    always does has his its news ours perhaps plus series sometimes thanks this was yes yours
""")

SETTING = vocabulary("""
    account api archive aws backup bash box branch bucket build calendar cert certificate ci client
    cluster codebase company computer conda config container credential cron dashboard database db
    deploy deployment directory disk dns docker domain drive endpoint env environment firewall
    folder gateway git github gitlab gpu host instance internet jenkins jira kubernetes lab laptop
    linux log mac machine macos mirror monorepo nas network nginx node npm office os partition path
    pip pipeline port postgres printer prod production project proxy python queue redis registry
    release repo repository router runner s3 sandbox scheduler secret server service shell slack
    smtp sprint ssh staging standup sudo suite system team timestamp timezone token vault vendor
    version vm volume vpn wifi wiki windows workstation
""")
"""The surroundings in which an agent works."""

_PLACE = any_of("""
    repo repository project codebase monorepo team lab company org shop server box machine host
    cluster laptop network office environment vm system workspace group house setup mac pc computer
""")
OURS = phrases(rf"our | (?:this|the|my) (?:\w+ )?{_PLACE} | for us | here")

STYLE = phrases(r"""
    short(?:er)? | brief(?:ly|er)? | concise(?:ly)? | terse | verbose | wordy | too long
    | (?:in)?formal(?:ly)? | casual | blunt | direct | plain | polite | tone | voice | jargon
    | bullets? | emojis? | markdown | headers | headings | spelling | oxford | exclamation
    | preambles? | hedging | fluff | filler | disclaimers? | pleasantries | apolog\w+ | caveats
    | flattery | pep talks? | small talk | chit-?chat | to the point | step.by.step
    | english | korean | russian | german | french | spanish | japanese | chinese | portuguese
    | metric | imperial | celsius | fahrenheit | \d\d-hour | units | utc | iso | apa | mla
    | tabs | spaces | semicolons | quotes | \w+[_ -]case | camelcase | lowercase | type hints
""")

_DAYS = any_of("mon tues wednes thurs fri satur sun week holi") + "days"
_TIMES = any_of("weekends mornings afternoons evenings nights")
RECURRING = phrases(rf"""
    {_DAYS} | {_TIMES} | every | each | (?:per|an?) (?:second|minute|hour|day|week|month)
    | (?:before|after) \d+(?::\d\d)? ?[ap]m | at (?:night|midnight) | overnight
""")

CONTRAST = re.compile(r"\binstead\b|\brather than\b|, (?:not|never) |\b(?:and|but) not\b| not \S+$")

_NAMED_PART = any_of("line page slide row column step option section figure")
_ONE_OF_SEVERAL = any_of("first second third last other latter former previous new old same above")
_CLAUSE_OPENER = any_of(r"have are you i we were \w+s")
POINTING = phrases(rf"""
    (?:this|these|those)(?! (?:\w+ )?{_PLACE}\b| chat\b)
    | that(?! {_CLAUSE_OPENER}\b)
    | the (?:{_ONE_OF_SEVERAL}|attached)(?! (?:day|week|\w+day)\b) | {_NAMED_PART} (?:\d+|[b-h])
""")

PASSING = phrases(r"""
    today | tonight | tomorrow | yesterday | yet | until | till | now | currently | temporar\w+
    | later | soon | asap | ago | so far | again$ | at the moment | just once | right away
    | this (?:time|once|one|morning|afternoon|evening|week|weekend|month|run|session|task|draft)
    | this (?:message|reply|answer|question|request|conversation|email|job|commit|pr)
    | (?:next|last) (?:night|week|month|year|job|\w+day) | last time | by (?:\w+day|noon|eod)
    | for (?:a|the) (?:moment|while|bit|minute|sec\w*|time being|rest|demo|next)
    | while (?:i|we)(?:'m|'re| am| are)? | in (?:an?|\d+) (?:hour|minute|min|bit|sec)s?
""")

HEARSAY = phrases(r"""
    (?<!\bi )(?<!you )(?<!nobody )(?<!no one )(?:says|said) | (?:they|people|docs|\w+s) say
    | told (?:me|us) | according to | claims? | suggest(?:s|ed) | recommends | thinks | wrote
    | apparently | supposedly
""")
DOUBT = phrases(r"""
    maybe | perhaps | might | probably | i (?:think|guess|wonder|heard|hope|suppose|bet)
    | i wish(?! you) | what if | suppose | imagine | pretend | hypothetically | (?<!re )not sure
    | used to | seems? | looks like | kidding | joking | lol | haha | would(?:'ve| have| be)
    | someday | at some point | ^if (?:we|i|they|it) (?:\w+ed|had|were)\b.* (?:would|could)
""")

_STATE = any_of("""
    down broken slow stuck wrong missing late ready done fine great good bad off empty full red
    green back up dead flaky weird odd huge busy ok okay gone over working running passing
    unreachable unavailable offline
""")
_DEGREE = either("still | so | very | really | too | a bit | kind of | all | not | pretty | almost")
STATE = re.compile(rf"(?:{_DEGREE} )*{_STATE}\b")
"""What something is for now."""

FAULT = phrases(r"""
    fail\w* | crash\w* | hangs? | breaks? | errors? | bugs? | throws? | freezes? | mess | problem
    | issue | (?:n't|not) (?:work|start|load|build|compile|respond)s? | times? out | logged out
    | (?:an?|returns?|gives?) [45]\d\d | never (?:finish|end|load|start|return|work)e?s
    | nothing | keeps? \w+ing | complain\w*
""")


def is_plural(word: str) -> bool:
    is_inflected = word.endswith("s") and not word.endswith(("ss", "us", "is", "'s"))
    return is_inflected and len(word) > 2 and word not in _NOT_PLURAL


def stem(word: str) -> str:
    """Without the ending of a plural, or of a verb in the third person."""
    if word.endswith("ies"):
        return word[:-3] + "y"
    return word[:-2] if word.endswith(("shes", "ches", "xes", "sses", "oes")) else word[:-1]


def names_a_kind(words: list[str]) -> bool:
    """Whether the noun phrase that these words start is like "invoices", not "the invoice"."""
    if not words or words[0] in DETERMINERS or words[0] in PRONOUNS or words[0][0].isdigit():
        return words[:1] == ["your"] and any(map(is_plural, words[1:3]))
    if words[0] in QUANTIFIERS:
        return words[1:2] not in (["the"], ["of"], ["these"], ["those"])
    for word in words[:4]:
        if word in PREPOSITIONS or word in DETERMINERS or word in _NUMBERS or word.endswith("'s"):
            return False
        if is_plural(word) or word in MASS_NOUNS:
            return True
    return False


def mentions_a_kind(words: list[str]) -> bool:
    """Whether a preposition leads to a kind of thing: "in commit messages"."""
    return any(names_a_kind(words[at + 1 :]) for at, w in enumerate(words) if w in PREPOSITIONS)


def in_setting(words: list[str]) -> bool:
    return any(word in SETTING or (word[-1] == "s" and stem(word) in SETTING) for word in words)
