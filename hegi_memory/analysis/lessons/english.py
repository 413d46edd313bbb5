"""How English marks an instruction or a fact as lasting. Sentences arrive in lower case."""

import re

from hegi_memory.analysis.lessons.wording import Strength, any_of, vocabulary

# Verbs of how a thing is done, and verbs that order one piece of work.
_MANNER = """use keep stick prefer avoid answer reply respond speak talk address treat assume cite
    format spell refer favou?r default be stay leave skip omit include wrap prefix sign indent
    quote round label mark name sort order list report express store save put place ask confirm
    warn tell mention lead end start begin limit follow match pin squash rebase log flag link
    write show give lose drop cut ditch go capitali[sz]e double-check verify cc date attach"""
_WORK = """add run check make create build fix find open read send update delete remove rename move
    copy install deploy test commit push pull merge review draft generate summari[sz]e translate
    explain look search fetch get set change edit rewrite refactor convert schedule book plan
    compare print export upload download restart try clean prepare help implement analy[sz]e
    calculate call email ping notify back bump tag regenerate lint wait let take post share note
    remind say state provide return apply activate switch turn close stop archive file bring do
    compose design draw plot count extract debug investigate"""
_VERB = rf"(?:{any_of(_MANNER)}|{any_of(_WORK)})"
_ORDER = rf"(?:please |just |also |first |then )*(?:always|never|don't|do not|{_VERB})\b"
_WORD = re.compile(r"[a-z]+(?:'[a-z]+)?")

FILLER = re.compile(
    r"(?:(?:ugh|hey|hi|ok|okay|oh|ah|hmm+|well|look|listen|also|and|but|so|btw|seriously|dude|right"
    r"|thanks|thank you|great|good|nice|perfect|sorry|by the way|one more thing|@\w+)\b[\s,.!:;–—-]+"
    r"|(?P<corrective>(?:no+|nope|nah|wrong(?: again)?|incorrect|again|once again|actually|correction"
    r"|not quite|not like that|that(?:'s| is| was) (?:wrong|incorrect|not (?:right|it|correct))"
    r"|for the (?:last|\w+th|third) time|how many times[^,:?]*|(?:like|as) i (?:said|told you)"
    r"(?: before| earlier)?|i(?:'ve| have)? (?:already )?(?:told you|said)(?: already| before)?"
    r")(?:\s*[,.!:;?–—]+|\s+-|$)\s*))+",
    re.IGNORECASE,
)
REPROACH = re.compile(
    r"why (?:did|do|are|would) you\b|you (?:\w+ ){1,8}again\b|you (?:forgot|got .{1,30} wrong)"
    r"|(?:didn't|haven't) i (?:tell|told|say|said|ask)"
)
TASK = re.compile(
    rf"(?:please |now |(?:can|could|would|will) you |i need (?:you to )?|let's )*"
    rf"(?:{any_of(_WORK)}|write|give me|show me|list|tell me)\b"
)

_NOTICE = re.compile(
    r"(?:just )?(?:fyi|note|nb|heads[ -]up|important|reminder|rule|(?:house|new|team) rule|policy"
    r"|for (?:the record|your information|reference|context)|so you know|be aware|you should know)"
    r"(?: that\b|\s*[,:–—-]|(?<=fyi) )\s*"
)
_STANDING_WORDS = vocabulary("""now forward future next default rule habit mind remember forget
    whenever every each circumstances henceforth here always never ever general anymore times
    policy convention anytime any time unless usual standard""")
_FROM_NOW = re.compile(
    r"\b(?:from (?:now|here|today|this point) on(?:wards?)?|from now\b|(?:going|moving) forward"
    r"|henceforth|in (?:the )?future\b|for future|for next time|starting now|in (?:all|every) future"
    r"|for the future)"
)
_STANDING = re.compile(
    rf"(?:^|[,;:] |[-–—] |\b(?:please|and|but|so|to|should|must|you'll|can you|could you) )"
    rf"(?:always|never(?! mind| heard| seen| been| got| had| thought| knew)|don't ever|do not ever)"
    rf" (?!\w+(?:ed|ing)\b(?<!need)(?<!ping)(?<!bring)|an? |the |so |good |happy )\w"
    rf"|\b(?:should|must|are to|is to) (?:not ever|always|never)\b|\bunder no circumstances"
    rf"|\b(?:we|i) (?:always|never|only ever) (?:want|use|deploy|ship|merge|need|write|release|run"
    rf"|work|keep|store|commit|push|put|take|eat|drink|read|review|squash|pin|allow|do|send)\b"
    rf"|^next time,? (?!is\b|then\b|maybe|i\b|we\b)\w|^{_ORDER}.* next time\b"
    rf"|^(?:by default|as a (?:general )?rule|in general|generally),? |\bmake (?:it )?a (?:habit|rule)"
    rf"|^{_ORDER}.*\b(?:by default|as a rule|at all times|every time|each time|whenever|anymore"
    rf"|ever again|unless i|always$)|\b(?:keep|bear) in mind|^(?:please )?remember(?: that|[,:]| i\b| we"
    rf"| my| our| the)|^(?:please )?(?:don't|do not) forget(?: that|[,:])"
    rf"|^(?:whenever|every time|each time|any ?time) .*(?:, ?| ){_ORDER}"
    rf"|\b(?:our|my|the|team|house|company) (?:rule|policy|convention|standard|default) (?:here )?is"
)
_TASTE = re.compile(
    r"(?:personally,? )?(?:i|we)(?:'d| would| really| much| strongly| generally| usually| do| just"
    r"| also| always)* (?P<verb>prefer|rather|like|love|hate|dislike|detest|despise|loathe|expect"
    r"|appreciate it (?:if|when)|favou?r|can't stand|cannot stand|don't (?:like|want|need|care for)"
    r"|do not (?:like|want|need)|never want|only want|want|need|find)\b(?P<rest>.*)"
    r"|(?:i'm|i am) (?:not a fan of|sick of|tired of|fed up with) |my preference is"
    r"|it (?:annoys|bugs|bothers|irritates|helps) me when|.{3,60} (?:annoys?|drives?|bugs?) me\b"
    r"|.{3,60} works? (?:better|best) for me|.{3,60}\b(?:is|are) (?:preferred|my preference)"
)
_SELF = re.compile(
    r"(?:please |just |you can )*(?:call me|address me|refer to me)(?! (?:when|back|at|later|if|on))"
    r"|i go by |(?:it's|my name is|that's) spel(?:led|t) |(?:by|when i say) .{1,40}\bi mean\b"
    r"|_ (?:means|refers to|stands for) "
    r"|(?:i'm|i am) (?:an? (?!bit|little|lot|fan|idiot|few)\w|based |located |on (?!it|my|the|a )"
    r"|allergic|vegan|vegetarian|colou?r.?blind|dyslexic|left.handed|deaf|blind|diabetic|lactose"
    r"|new to |fluent|not an? (?!fan)|the \w+ (?:of|for|at|on|here)|in (?:the )?\w+ time"
    r"|in (?:utc|gmt|cet|[pecmk]st)|(?:only|usually|never|not) (?:available|reachable|online|around))"
    r"|i (?:only |usually |mostly |mainly |normally |generally )?(?:use|work|live|speak|teach|code"
    r"|run (?!into|it|the)|read (?:\w+ )?(?:on|in)|check \w+ (?:in|on|at|once)|drive|own|commute)\b"
    r"|i (?:don't|do not|can't|cannot) (?:eat|drink|speak|use|drive|read|work|own|take|do|code)\b"
    r"|i (?:have|don't have) (?:an? |no )?(?:\w+ )?(?:allergy|adhd|dyslexia|diabetes|sudo|root|admin)"
    r"|my (?:\w+ ){0,2}(?:name|time ?zone|pronouns|birthday|language|editor|shell|os|username|handle"
    r"|email|address|role|title|hours|manager|boss|advis[eo]r|supervisor|wife|husband|partner|son"
    r"|daughter|team|office|budget|currency|field|stack|week|day)(?:'s name)? (?:is|are|starts?|ends?)\b"
)
_FORBIDS = re.compile(
    r"(?:please,? |just |(?:can|could|would|will) you (?:please )?|i (?:need|want|asked|told) you )*"
    r"(?:(?P<habit>(?:to )?(?:stop|quit) (?:\w+ing|with)\b|no more |enough (?:with|of) |not to "
    r"|(?:cut|knock) (?:it )?(?:out|off)|refrain from |avoid |(?:drop|lose|ditch|skip|cut|spare me) the "
    r"(?:\w+ )?(?:preamble|pleasantr|disclaimer|apolog|emoji|fluff|filler|small talk|caveat|flatter"
    r"|intro|formalit|greeting|hedging|jargon))|(?:don't|do not|dont|not) \w+"
    r"|no (?!need|problem|worries|rush|idea|thanks|way|luck|change|error|news)"
    r"(?:\w+[ -]){0,2}\w+(?:,? please| (?:in|on|when|after|before|without|ever)\b))"
    r"|(?:you )?(?:don't need|do not need|don't have|(?:there's )?no need) to \w+.*\b(?:every|each)\b"
)
_COMPLAINT = re.compile(
    r"you(?:'re| are)? (?:keep \w+ing|(?:always|constantly|still) (?:forget|us|add|miss|ignor|mak|put"
    r"|writ|get|leav|skip|ask|say|assum)|tend to|over-?\w+|never (?:\w+ )(?:the|my|your|a))"
    r"|your (?:\w+ )?\w+(?:s|tone|writing) (?:is|are) (?:\w+ ){0,2}too "
)
_WHEN = re.compile(
    rf"(?P<when>when|if|before|after|while|for|in|on|with|unless) (?P<case>[^,]{{2,80}}?)"
    rf"(?:, ?|(?<! you)(?<! i)(?<! we)(?<! to) )(?P<order>{_ORDER}|(?:i|we) (?:want|prefer|use|need)\b)"
)
_ONCE = re.compile(
    r"\b(?:done|finished|ready|finish|finishes|chance|moment|minute|free|can|could|want|like|so|not"
    r"|possible|needed|necessary|case|meantime|that|this|it|it's|they|he|she|there|line|example)\b"
)
_NORM = re.compile(
    r"(?P<subject>.{1,60}?) (?:should(?:n't)?|must(?:n't)?|ha(?:ve|s) to|needs?(?= to| an? | \w)|ought to"
    r"|(?:is|are) (?:not allowed|forbidden|banned|off[ -]limits|required|mandatory|to be|supposed to)"
    r"|belongs?|go(?:es)? (?:in|into|to|under|through|on|out|via)|requires?|may not|gets? \w+ed)\b"
)
_FACT = re.compile(
    r"(?P<subject>.{1,70}?) (?:(?:only|always|never|also|usually|actually|all) )?"
    r"(?:(?P<firm>(?:use|run|live|listen|require|need|expect|accept|support|take|allow|block|drop|limit"
    r"|reject|reset|expire|rotate|restart|reboot|close|open|start|end|happen|sit|follow|default|track"
    r"|deploy|release|ship|host|store|keep|bill|meet|work|target|cap|throttle|rate-limit|strip|point"
    r"|mean|own|handle|approve|manage|maintain|write|call|pin|squash|prefer|report|lack|time)s?"
    r"|(?:doesn't|does not|don't|do not|can't|cannot|won't) (?:have|support|accept|allow|use|reach"
    r"|handle|deploy|do|run|ship|merge|release|take|commit|work (?:on|with|over|from|without|in))"
    r"|ha(?:s|ve) (?:no|only|an? (?:\w+ ){0,3}(?:limit|cap|quota|timeout))"
    r"|(?:is|are|isn't|aren't)(?: not| only| always| all| never)? (?:stored|kept|located|hosted|mounted"
    r"|called|named|managed|generated|deprecated|read-only|behind|reachable|accessible|available"
    r"|installed|pinned|written|measured|limited|capped|owned|shared|case-sensitive|based|only|always"
    r"|in utc|on port|due (?:on|by) the|every))|is|are|has|have)\b(?P<rest>.+)"
)
_OURS = re.compile(
    r"\b(?:our|(?:this|the|my) (?:\w+ )?(?:repo|repository|project|codebase|team|lab|company|server|box"
    r"|machine|host|cluster|laptop|network|office|environment|org|shop|vm|monorepo)|here)\b"
)
_SETTING = vocabulary("""server servers database db repo repository project cluster vpn proxy
    firewall api ci pipeline staging production prod nas printer network wifi laptop machine box
    host port branch registry bucket volume drive disk backup backups docker kubernetes gpu queue
    gateway wiki docs config configs logs tests office lab team client clients sprint sprints
    standup releases deploys builds tokens certificates timestamps invoices secrets credentials
    cron scheduler mirror vendor sandbox runner runners shell ssh dns account year codebase""")
_ANY = re.compile(
    r"\b(?:all|every|each|any|anything|everything|everywhere|anyone|your (?:\w+ )?(?:\w+s|tone|work)"
    r"|(?:when|before|after) (?:you|\w+ing)|(?:in|for|on|of|to) (?!this|us\b|its|his|yours)"
    r"(?:[a-z]+ )?(?<!the )[a-z]{3,}[^su ]s|with me|to me)\b"
)
_CONTRAST = re.compile(
    r"\binstead\b|\brather than\b|, (?:not|never) |\b(?:and|but) not\b| not \w+$"
)
_PLURAL = re.compile(
    r"(?<!the )(?<!\d )\b(?!this|does|always|yes|thanks|its|was|has)[a-z]{2,}[^sui' ]s\b"
)
_STYLE = re.compile(
    r"\b(?:short(?:er)?|brief(?:ly|er)?|concise(?:ly)?|terse|verbose|wordy|too long|(?:in)?formal"
    r"|casual|blunt|direct|plain|tone|bullets?|emojis?|markdown|spelling|english|korean|russian|german"
    r"|french|spanish|metric|imperial|celsius|24-hour|tabs|units|voice|jargon|oxford|\w+_case|camelcase)\b"
)
_POINTS = re.compile(
    r"\b(?:this|that|these|those)\b(?! (?:repo|repository|project|codebase|team|lab|company|server|box"
    r"|machine|host|cluster|laptop|network|environment|group|chat|have|has|are|is|you|i|we|were)\b)"
    r"|\bthe (?:first|second|third|last|other|latter|former|previous|new|old|same|above|attached)\b"
    r"|\b(?:line|page|slide|row|step|option|section|figure|version) \d|^(?:\S+ ){1,3}(?:it|them|him|her)\b"
)
_PASSING = re.compile(
    r"\b(?:today|tonight|tomorrow|yesterday|yet|until|till|now|currently|temporar\w+|later|soon|asap"
    r"|this (?:time|once|one|morning|afternoon|evening|week|weekend|month|run|session|task|draft)"
    r"|next (?:week|month|\w+day)|last (?:night|week|time|year|job)|at the moment|for (?:a|the) (?:moment"
    r"|while|bit|minute|sec\w*|time being|rest)|just once|by (?:\w+day|noon|eod)|ago|so far|again$"
    r"|while (?:i|we)(?:'m|'re| am| are)?)\b"
)
_NOT_MEANT = re.compile(
    r"\b(?:(?<!i )(?<!you )(?<!to )(?:says?|said)|told (?:me|us)|according to|claims?|suggest(?:s|ed)"
    r"|recommends|thinks|wrote|apparently|supposedly|maybe|perhaps|might|probably|i (?:think|guess"
    r"|wonder|heard|wish|hope|suppose)|what if|suppose|imagine|pretend|hypothetically|not sure|used to"
    r"|seems?|looks like|kidding|joking|lol|haha|would(?:'ve| have| be))\b"
    r"|^(?:never ?mind|(?:don't|do not) (?:worry|bother|know|think|mind|care|panic|sweat|get me|be sorry"
    r"|see|understand|remember|stop|mention it|forget to)|keep (?:going|it up|up|trying|at it|me posted)"
    r"|translate|go (?:on|ahead)|be right|(?:write|make|add|create|draft|generate) (?:me )?an? )"
)
_QUESTION = re.compile(
    r"(?:what|why|how|who|where|which|is|are|does|did|should|shall|was|were|do (?:you|we|i)|have you"
    r"|(?:can|could|would|will) (?:i|we|it)|when (?:is|do|did|does|will|was|are|should|can))\b"
)
_REQUEST = re.compile(r"(?:can|could|would|will) you\b")
_TROUBLE = re.compile(
    r"\b(?:down|broken|fail\w*|crash\w*|slow|stuck|hang\w*|wrong|missing|late|ready|done|fine|great"
    r"|good|bad|off|empty|full|red|green|bug|error|back|up|dead|flaky|weird|mess)\b"
)
_NO_SUBJECT = re.compile(
    rf"(?:i|you|it|it's|that|that's|there|he|she|they|these|those|something|nothing|someone|let's"
    rf"|if|when|please|and|this(?! \w)|here|{_VERB}(?= (?:the|a|an|me|my|all|it|this|that|our|to)\b))\b"
)


def strength(sentence: str) -> Strength:
    is_question = sentence.endswith("?") and not _REQUEST.match(sentence)
    if is_question or _QUESTION.match(sentence):
        return Strength.NONE
    text = sentence.rstrip(".!? ")
    notice = _NOTICE.match(text)
    text = text[notice.end() :] if notice else text
    words = _WORD.findall(text)
    if not words:
        return Strength.NONE
    if not _STANDING_WORDS.isdisjoint(words):
        if _FROM_NOW.search(text) and len(words) > 3:
            return Strength.NONE if _NOT_MEANT.search(text) else Strength.STANDING
        if _STANDING.search(text):
            is_void = _NOT_MEANT.search(text) or _PASSING.search(text.removesuffix(" again"))
            return Strength.NONE if is_void else Strength.STANDING
    found = _personal(text) or _instruction(text, words) or _statement(text, words)
    if notice and len(words) > 3 and not _TROUBLE.search(text):
        found = max(found, Strength.GENERAL)
    if not found or _NOT_MEANT.search(text) or _PASSING.search(text):
        return Strength.NONE
    # "…, it's generated" gives a reason, and points at nothing.
    if _POINTS.search(re.split(r", |; | because | so ", text)[0]) and "when you" not in text:
        return Strength.STEERING if _STYLE.search(text) else Strength.NONE
    return found


def _personal(text: str) -> Strength:
    if text.startswith("you") and _COMPLAINT.match(text):
        return Strength.STANDING
    if _SELF.match(text):
        return Strength.NONE if _TROUBLE.search(text) else Strength.STANDING
    if not (text.startswith(("i", "we", "my", "pers")) or " me" in text or "prefer" in text):
        return Strength.NONE
    if not (taste := _TASTE.match(text)):
        return Strength.NONE
    verb, rest = taste["verb"] or "", taste["rest"] or ""
    is_wish = verb in ("want", "need", "find") or taste.string.startswith(("i'd l", "i would l"))
    if is_wish:
        is_general = (_ANY.search(rest) or _STYLE.search(rest)) and not re.match(
            r" (?:to|an?|the|some|help|you to (?!be|stop|keep|ask|use))\b", rest
        )
        return Strength.GENERAL if is_general else Strength.NONE
    is_praise = verb in ("like", "love") and re.match(r" (?:the|your|how|what|where|you)\b", rest)
    return Strength.NONE if is_praise else Strength.STANDING


def _instruction(text: str, words: list[str]) -> Strength:
    if ban := _FORBIDS.match(text):
        if ban["habit"]:
            return Strength.STANDING
        names_one = re.match(r" (?:the|my) (?!word|term|phrase)", text[ban.end() :])
        is_rule = _ANY.search(text) or re.search(r"director|folder|branch|prod|without", text)
        return Strength.IF_CORRECTING if names_one and not is_rule else Strength.GENERAL
    if words[0] in _CONDITIONS and (when := _WHEN.match(text)):
        case = when["case"]
        if _OURS.search(case):
            return Strength.GENERAL
        is_place = when["when"] in ("for", "in", "on", "with")
        if not _ONCE.search(case) and (_PLURAL.search(case) or not is_place):
            is_one = re.match(r"(?:\w+ ){0,2}the\b", case) and not _PLURAL.search(text)
            return Strength.IF_CORRECTING if is_one else Strength.GENERAL
    order = text.removeprefix("please ").removeprefix("only ").removeprefix("just ")
    if re.match(
        r"you (?:should|must|need to|have to|are to|can't|may not|shouldn't)|make sure", order
    ):
        return Strength.GENERAL if _ANY.search(order) else Strength.IF_CORRECTING
    return _imperative(order) if _IMPERATIVE.match(order) else Strength.NONE


def _imperative(order: str) -> Strength:
    is_manner = _IN_MANNER.match(order)
    if re.match(r"\w+ (?:me )?(?:an?|the|some|\d+) ", order) or not is_manner:
        is_habit = re.search(r"\b(?:(?:before|after|with|on|in|to) (?:every|each|any)\b"
                             r"|(?:before|when) (?:you )?\w+ing\b)", order)  # fmt: skip
        if is_habit or (is_manner and _OURS.search(order)):
            return Strength.GENERAL
        return Strength.IF_CORRECTING if is_manner or " before " in order else _steering(order)
    if re.match(r"(?:list|show|give|tell|sort|go|start|drop|cut|mark|log)\b", order):
        return Strength.GENERAL if _CONTRAST.search(order) else _steering(order)
    signs = (_ANY, _STYLE, _CONTRAST, _OURS, _PLURAL)
    if any(sign.search(order) for sign in signs) or order.startswith(
        ("prefer", "stick", "default")
    ):
        return Strength.GENERAL
    return Strength.IF_CORRECTING


def _steering(text: str) -> Strength:
    return Strength.STEERING if len(text) < 50 and _STYLE.search(text) else Strength.NONE


def _statement(text: str, words: list[str]) -> Strength:
    if len(words) < 3:
        return _steering(text)
    if text.startswith(
        ("we're on ", "we are on ", "we're a ", "we are a ", "there is no ", "there's no ")
    ):
        is_known = text[0] == "w" or _OURS.search(text)
        return Strength.GENERAL if is_known else Strength.IF_CORRECTING
    if _NO_SUBJECT.match(text):
        return (
            Strength.IF_CORRECTING
            if text[:4] == "it's" and _CONTRAST.search(text)
            else Strength.NONE
        )
    if (norm := _NORM.match(text)) and _is_a_kind(norm["subject"]):
        return Strength.GENERAL
    fact = _FACT.match(text)
    if not fact or (not fact["firm"] and _TROUBLE.search(fact["rest"])):
        return _steering(text)
    subject, rest = fact["subject"], fact["rest"]
    if subject == "we" or subject.endswith(" we"):
        is_practice = fact["firm"] and not fact["firm"].startswith("need")
        return Strength.GENERAL if is_practice else Strength.NONE
    is_ours = bool(_OURS.search(text))
    is_setting = not _SETTING.isdisjoint(words)
    if fact["firm"]:
        is_lasting = is_ours or is_setting or _is_a_kind(subject) or " only " in text
    else:
        is_exact = re.search(r"[\d/_]", rest) or _CONTRAST.search(rest)
        is_lasting = is_setting and bool(is_ours or is_exact) and not re.match(r" \w+ing\b", rest)
    return Strength.GENERAL if is_lasting else Strength.IF_CORRECTING


def _is_a_kind(subject: str) -> bool:
    """ "Invoices" and "every release" name a kind of thing; "the invoice" names one."""
    first, *_ = subject.split()
    if first in (
        "all",
        "every",
        "each",
        "any",
        "anything",
        "everything",
        "no",
        "our",
        "your",
        "only",
    ):
        return True
    is_named = first in ("the", "my", "this", "we", "a", "an", "some", "both", "two", "his", "her")
    return not is_named and (bool(_PLURAL.search(subject)) or first in _MASS or "code" in subject)


_MASS = vocabulary("data documentation output money currency email work text logging research")
_CONDITIONS = vocabulary("when if before after while for in on with unless")
_IMPERATIVE = re.compile(
    rf"{_VERB} (?!(?:\w+ )?(?:should|must|is|are|go|goes|needs?|ha(?:ve|s) to)\b)"
)
_IN_MANNER = re.compile(rf"{any_of(_MANNER)}\b")
_OPENING = re.compile(
    rf"(?:{_VERB}|i|we|you|it|my|our|your|the|this|always|never|no|don|please|quit|when|if|all)\b"
)


def is_opening_word(word: str) -> bool:
    return bool(_OPENING.match(word))
