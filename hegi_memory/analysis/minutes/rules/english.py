"""What an English sentence does."""

import re

from hegi_memory.analysis.minutes.rules.acts import (
    Act,
    Known,
    Move,
    Reaction,
    pattern,
    sentence,
    task,
)

_FILLER = pattern(r"\b(?:u[mh]+|erm?|hmm+|mm+(?:-hmm)?)\b[,.]? ?|\b(?:you know|I mean), |\*\*|__")
_STUTTER = pattern(r"\b([a-z']+(?: [a-z']+){0,2})(?:,? \1\b(?!'))+")
_PREAMBLE = pattern(
    r"^(?:(?:ok(?:ay)?|'kay|all ?right|so|then|and|but|also|yeah|yep|yes|anyway|actually|oh|hey"
    r"|in that case|on second thoughts?|after all|by the way|btw|fyi|basically|finally)\b[ ,.:;!—–-]*"
    r"|(?:no|nope|wait|sorry|right|well|now|good|great|fine|sure|perfect|cool|agreed|thanks|hi"
    r"|thank you|got it|sounds good|good (?:idea|point|call)|fair (?:enough|point)|makes sense|first"
    r"|second|next|lastly|correction|update|change of plans?|scratch that|i agree|to be clear"
    r"|to sum up|in short|for the record|one more thing|meanwhile|i've changed my mind)"
    r" ?[,:;!—–-]+ *)+"
)
_WE_WILL = (
    r"we(?:'ll| will| shall|(?:'re| are) (?:going to|gonna)| won't|(?:'re| are) not going to)"
)
_ADVERBS = (
    r"(?:(?:just|now|also|then|all|only|still|not|never|always|definitely|simply|no longer) )*"
)
_CHOOSE = (
    r"(?:go (?:ahead )?(?:with|for)|stick (?:with|to)|settle on|stay with|opt for|proceed with"
    r"|standardi[sz]e on|(?:switch|migrate)(?: over| back)? (?:to|from)|adopt|use)\b"
)
_CHOOSING = (
    r"(?:going (?:ahead )?(?:with|for)|sticking (?:with|to)|staying with|switching|adopting"
    r"|dropping|standardi[sz]ing on|migrating|moving (?!on\b)|keeping|scrapping)"
)
# Verbs that steer the talk, or guess at the future, and settle nothing.
_IDLE = pattern(
    r"(?:(?:just|now|also|then|all|not|quickly|first) )*"
    r"(?:see|talk|discuss|chat|think|look|have a (?:look|think|chat)|take a (?:look|break|moment)"
    r"|(?:start|begin)\b(?! \w+ing| (?:the|every|each|all) .* (?:at|on|in|from) )|get (?:started|going|back|to|into|there)"
    r"|move on|move to the next|go (?:on|over|through|back(?! to using)|around|to|home|into)|wrap|finish|conclude|end"
    r"|stop (?:here|there)|call it a|continue(?! (?:to|using|with))|come back|circle|revisit|return|wait|hope|say|hear|know"
    r"|find out|figure|decide|need|want|be\b|try|check|catch up|pick (?:this|it) up|recap|review"
    r"|leave (?:it|that|this)|do (?:it|this|that) (?:later|tomorrow)|grab|eat|have (?:lunch|dinner|coffee)"
    r"|meet (?:again|later|tomorrow|then)|break|kick|explain|tell|let\b|admit|bet|guess|assume|suppose|imagine"
    r"|remind me|clarify|repeat|confirm (?:that|if|whether)|show me|give (?:me|you) an?|help me|elaborate|keep (?:that|it|this) in mind"
    r"|note|feel|welcome|excuse|ignore|miss|join|stop by|run out|lose|regret|never know|have to (?:see|wait|think|decide))\b"
)
_HEDGE = pattern(
    r"^(?:if|unless|suppose|assuming|imagine|what if|in case|once|when|whether)\b|\b(?:maybe|perhaps"
    r"|probably|possibly|might|hopefully|i (?:guess|wonder|doubt|hope|wish|don't think|thought)"
    r"|not sure|hypothetically|just kidding|leaning)\b"
)
_HEARSAY = pattern(
    r"\b(?:said|says|told|claims?|wrote|heard|asked|thinks|assumed?|last (?:year|time|semester)"
    r"|originally|previously|back then|used to|doesn't mean|not saying|never|before|whether|if"
    r"|why|how|what|until|because|since|when|once)\b|[\"“]"
)
_POINTER = r"(?:that|this|it|so|(?:that|this|the) (?:one|plan|idea|approach|option|way)|(?:your|his|her|their|(?:the )?\w+'s) (?:suggestion|idea|plan|proposal|recommendation|approach)|what \w+(?: \w+)? (?:said|suggest\w*))"
_ADOPTION = pattern(
    rf"(?:(?:let's|{_WE_WILL}|we're) )?(?:do|go with|going with|go for|use|adopt|take|try|keep) {_POINTER}"
    r"(?:,? then| that way)?|(?:that's|it's|that is) (?:settled|decided|final|the plan|a deal)(?:,? then)?"
    r"|decided|settled|make it so|go ahead|go for it|so be it"
)
_RETRACTION = pattern(
    r"^(?:(?:no|wait|actually|sorry|ok|okay|hmm)\W+)*(?:(?:scratch|forget|cancel|ignore|strike|scrap) (?:that|what i (?:just )?said)(?: decision)?"
    r"|never ?mind|i take (?:that|it) back|let's not(?: do that)?|(?:that|the) decision is (?:off|withdrawn|reversed)"
    r"|i(?:'ve| have)? changed my mind|change of plans?)(?:\W*$|\s*[,;:—–-])"
)
_HEADINGS: dict[Move, re.Pattern[str]] = {
    "heading": pattern(
        r"(?:(?:here(?:'s| is) |it's )?(?:my|our|the|today's|new) )?(?:final )?(?:decisions?|decided|conclusions?|resolved|resolution|verdict|ruling"
        r"|final call|policy|rule|we (?:have )?(?:decided|agreed)(?: on)?(?: the following)?|that settles it|(?:it's|that's) (?:settled|decided|final)|settled)"
        r"(?: (?:made|is|today|for today|then|\d+))?(?: ?[:：]| [—–-]) *(?P<rest>.*)|\[decision\] *(?P<tagged>.*)"
    ),
    "task_heading": pattern(
        r"(?:action(?: items?| points?)?|to-?dos?|tasks?|next steps|assignments?|homework)"
        r"(?: for (?P<who>@?\w+))?(?: ?[:：]| [—–-]) *(?P<rest>.*)"
    ),
}
_OPEN = pattern(
    r"\b(?:still (?:open|unclear|unknown|undecided|unresolved)|open (?:question|issue)|undecided|unresolved"
    r"|(?:haven't|have not|hasn't|has not|not|didn't|did not|can't|cannot)(?: yet| been)* (?:decided?|agreed? on|settled?)"
    r"|no decision|nothing (?:is|has been|was) (?:decided|settled|final)|(?:nobody|no one) (?:has checked|knows)|remains? (?:open|unclear|to be seen)|tbd"
    r"|(?:don't|do not) know (?:yet )?(?:whether|if|why|how)|decide (?:\w+ ){0,4}(?:later|next \w+|tomorrow))\b"
)
_AGENDA = pattern(
    r"^(?:(?:today's|the|our) )?(?:agenda|topic)(?: (?:for )?today)?(?: is|:) *(?P<rest>.+)"
    r"|\bwe (?:need|have|still need|want) to (?:decide|settle|choose|pick|discuss|agree|talk about)\b"
    r"|\b(?:let's|we'll|we're (?:going|here) to|today we(?: will)?) (?:discuss|talk about|go over|review|decide|settle|plan)\b"
)
_DECIDED = pattern(
    r"\b(?:(?:we|i|the (?:team|group|lab))(?:'ve| have| has)?(?: all| now| just| finally| also)? (?P<verb>decided|agreed|settled on|chosen?|opted|resolved to|concluded)"
    r"|we(?:'re| are)(?: all)? agreed|it(?:'s| is| was| has been) (?:decided|agreed|settled)"
    r"|(?:the|my|our) (?:final )?(?:decision|call|verdict) is|^(?:decided|agreed)(?= (?:to|that|on) ))\b(?! with)(?P<that> that\b|,)?(?P<rest>.+)"
)
_FIRM = pattern(
    rf"\b(?:(?:{_WE_WILL}|let's|let us) {_ADVERBS}{_CHOOSE}|we(?:'re| are) {_ADVERBS}{_CHOOSING}"
    r"|i(?:'m| am) going with|^going with|i'll go with|we go with)"
    r"|^(?!that|so|there)[\w .+-]{2,40} it is(?:,? then)?(?: for .*)?\W*$|\b(?:that's|this is|that is) (?:final|decided|settled)\W*$"
)
_STANDING = pattern(
    r"\b(?:from now on|going forward|from here on|henceforth|as of (?:today|now)|effective (?:today|immediately)|starting (?:today|next \w+))\b"
)
_JOINT = pattern(rf"\b(?:{_WE_WILL}|let's|let us|^the plan is to) (?P<rest>.+)")
_RULE = pattern(
    r"^(?:use|switch|adopt|stick|go with|always|never|(?:don't|do not|stop) us(?:e|ing)|drop|exclude|keep (?:all|the|every))\b"
    r"|^we (?:no longer|only|always|never|now|must|use|keep|drop|submit|report|want (?!to))"
    r"|^(?!i\b|you\b|it\b|that\b|this\b|there\b|they\b|he\b|she\b)(?:[\w'-]+ ){1,6}(?:(?:must|shall)(?! (?:have been|be (?:a|an|the|wrong|broken|tired)\b))"
    r"|will (?:not |now |only )?(?:be (?:(?!tired|surprised|interested)\w+ed|held|kept|sold|made|written|run|our|the|on|at|in|\d)|use|have|go|run|stay|move|serve|contain|include)"
    r"|(?:is|are) (?:now |hereby )?(?:moved|cancell?ed|dropped|approved|fixed at|set (?:to|at|for))|moves to|goes (?:in|to|into) the|stays)\b"
)
_SUGGESTION = pattern(
    r"^(?:(?:maybe|perhaps|i think|i guess|i feel|i'd say|personally,?) )*"
    r"(?:(?:shall|should|can|could) we(?: just)?|why (?:don't we|not)(?: just)?|(?:how|what) about we|what if we"
    r"|we (?:should|could|ought to|(?:'d|had) better)(?: just| probably| maybe)?"
    r"|(?:i(?:'d| would)? (?:suggest|propose|recommend|vote)|my (?:suggestion|proposal|recommendation) is)(?: that)? we(?: should)?"
    r"|i(?:'d| would)(?! (?:like|love|say|think|imagine|have|suggest|propose|recommend|not|never)\b)(?: rather)?"
    r"|(?:my (?:suggestion|proposal|recommendation)|the best option) is to|it(?:'s| is| would be) (?:better|best|safer) to) (?P<verb>.+)"
    r"|^(?:(?:how|what) about|i(?:'d| would)? (?:suggest|propose|recommend|vote for)|(?:proposal|suggestion|recommendation):)(?P<that> that)? (?P<thing>.+)"
)
_ASK = (
    r"(?:please|pls|(?:can|could|would|will) you(?: please| also)*|you(?:'ll| will| should| need to)"
    r"|i(?: need| want|'d like| would like) you to|make sure (?:to|you)|be sure to|don't forget to|remember to"
    r"|your (?:task|job) is to|you(?:'re| are) (?:going to|gonna))"
)
_NAME = r"(?P<who>@\w+|(?-i:[A-Z])[\w-]+(?: (?-i:[A-Z])[\w-]+){0,2}|[\w-]+)"
_ADDRESSED = pattern(rf"^{_NAME}(?P<pause>[,:]| [—–-])? +(?:also )?(?P<ask>{_ASK} )?(?P<rest>.+)")
_ASKED = pattern(
    rf"^(?:(?:can|could) (?:someone|somebody|anyone)|(?:someone|somebody) (?:should|needs to)|{_ASK}) (?P<rest>.+?)(?:, (?P<who>(?-i:[A-Z])\w+))?\W*$"
)
_ASSIGNED = pattern(
    rf"^(?:(?:i(?:'d like| want| need)|let's have|can|could) )?(?:the )?{_NAME}(?:(?:'ll| will| should| needs to| has to| is going to| is gonna| is to| to| agreed to)(?: also)?"
    r"| (?=(?:is (?:responsible for|in charge of)|owns|takes|handles) )) ?(?P<rest>.+)"
)
_HANDED = pattern(
    rf"^(?:(?:i'm |i'll )?assign(?:ing)? (?P<rest>.+) to|(?P<thing>.+) (?:is assigned|goes) to) {_NAME}(?P<when>,? (?:by|due) .+)?\W*$"
)
_PROMISE = pattern(
    r"^(?:i(?:'ll| will|(?:'m| am) (?:going to|gonna))|i can(?= (?:take|do|handle|have)\b|.* by )|let me(?= .* by )|will(?= do\b))"
    r"(?: also| just| then| try to| make sure to)* (?P<rest>.+)"
)
_EVERYONE = pattern("everyone|everybody|all|team|folks")
_NOT_A_NAME = pattern(
    r"i|we|you|it|this|that|there|they|he|she|who|what|which|the|my|our|however|otherwise|today|tomorrow"
    r"|next|now|no|please|someone|somebody|nobody|\w+ly|\w+day|\w+ing"
)
_NOT_A_COMMAND = pattern(
    r"(?:i|we|you|your|it|this|that|there|the|an?|my|our|is|are|was|were|do you|did|does|have you|has|what|why|how|when"
    r"|where|who|which|any|thanks?|good|great|nice|well|yes|no|not|sorry|hi|hello|and|but|if|let's|should|can|could|\w+(?:ed|ing))\b"
)
_CANCELLED = pattern(
    r"\b(?:no need (?:to|for)|no longer need\w*|(?:don't|do not) (?:need|bother|worry about)|not needed|(?:is|are) cancell?ed|^(?:cancel|skip|drop|forget(?: about)?|never mind) the)\b"
)
_DONE = pattern(
    r"\b(?:(?:is|are|was|were|been|'s)(?: now| all| already)* (?:done|finished|completed?|ready|sent|submitted|merged|uploaded|booked|fixed)"
    r"|^(?:i|we)(?:'ve| have)?(?: just| already| finally)? (?:(?!need|start|tried|want|plann|work)\w+ed|sent|wrote|written|rewrote|rewritten|(?:re)?ran|rerun|did|made|built)"
    r"|^(?:finished|completed|sent|submitted|done with)|(?:i'm|i am) done with|^done:)\b|\b(?:finished|done)\W*$"
)
_UNFINISHED = pattern(
    r"n't\b|\b(?:not|almost|nearly|half|halfway|partly|partially|when|once|if|until|will|should|yet|mostly)\b"
)
_YES = (
    r"agreed|i agree|(?:that )?sounds (?:good|great|right|fine|like a plan)(?: to me)?|(?:that's a )?(?:good|great) (?:idea|plan|call)"
    r"|(?:that )?works(?: for me)?|(?:that )?makes sense|fine by me|(?:that's )?fine|approved|lgtm|\+1|👍|absolutely|definitely|deal|perfect|let's|please do"
)
_NOTED = r"ok(?:ay)?|yes|yeah|yep|sure|all ?right|right|got it|will do|on it|understood|no problem|of course|good|great|can do"
_ONLY_AGREEING = pattern(rf"(?:(?:{_YES}|{_NOTED}|thanks|thank you|then|professor)[\s,.!]*+)++")
_ASSENT = pattern(_YES)
_OBJECTION = pattern(
    r"^(?:(?:hmm|well|sorry|actually)\W+)*(?:no(?:pe)?(?:[,.!—–]| -|$)|i (?:strongly )?(?:disagree|object|can't|cannot|won't|don't (?:agree|think (?:so|that's|we should)))"
    r"|i'm (?:not convinced|against)|i'd rather not|not (?:so fast|yet|really|now)|that (?:won't|doesn't|wouldn't) work|that's (?:wrong|not right)|bad idea)"
)


def tidy(text: str) -> str:
    plain = _STUTTER.sub(r"\1", _FILLER.sub("", text.replace("’", "'")))
    return _PREAMBLE.sub(
        "", re.sub(r"^\W*?(?=[\w@\[\"“`'/~.$-])|\b([Ll]et)(?=s )", _mend, plain)
    ).strip()


def _mend(match: re.Match[str]) -> str:
    return f"{match[1]}'" if match[1] and match.start() < 12 else match[1] or ""


def reaction(text: str) -> Reaction:
    plain = _FILLER.sub("", text.replace("’", "'")).strip()
    if _OBJECTION.match(plain):
        return "objection"
    if not _ONLY_AGREEING.fullmatch(plain) or plain.lower().startswith("thank"):
        return ""
    return "assent" if _ASSENT.search(plain) else "noted"


def clauses(text: str, known: Known) -> list[str]:
    """A sentence that hands out work in several clauses is several."""
    found, start = [], 0
    for gap in re.finditer(
        r"(?:[,;] and|[,;]| and) (?=(@?\w+)(?:'ll| will|, please|, can you) )", text
    ):
        if (gap[1] == "I" or known(gap[1])) and len(text[start : gap.start()].split()) > 3:
            found.append(text[start : gap.start()])
            start = gap.end()
    return [*found, text[start:]]


def classify(raw: str, known: Known) -> Act:
    text = tidy(raw)
    bare = text.strip(" .!")
    for move, heading in _HEADINGS.items():
        if (found := heading.fullmatch(text)) and not text.endswith("?"):
            named = found.groupdict()
            return Act(move, named["rest"] or named.get("tagged") or "", named.get("who") or "")
    if _ADOPTION.fullmatch(bare):
        return Act("adoption", text)
    if _OPEN.search(text) and not _FIRM.search(text):
        return Act("open", text)
    act = _assignment(text, known) or _settlement(text) or _suggestion(text)
    if act:
        return act
    if text.endswith("?"):
        return Act("question", text)
    if _RETRACTION.match(raw.replace("’", "'")):
        return Act("retraction", text)
    return _statement(text)


def listed_task(text: str, known: Known) -> Act:
    """An item under "Action items:", where a name and a verb are enough."""
    if act := _assignment(text, lambda name: known(name) or (name if name.istitle() else "")):
        return act
    return Act("request", task(text))


def retracts(text: str) -> bool:
    return _RETRACTION.match(text.replace("’", "'")) is not None


def _settlement(text: str) -> Act | None:
    if text.endswith("?"):
        return None
    if _HEDGE.search(text):
        joint = None if _HEARSAY.search(text) else _JOINT.search(text)
        return (
            Act("suggestion", sentence(f"We will {joint['rest']}"))
            if joint and re.match("maybe|perhaps", text, re.I) and not _IDLE.match(joint["rest"])
            else None
        )
    if (found := _DECIDED.search(text)) and _is_own(text, found):
        is_clause = found["that"] or re.match(r" (?:we|the|our|all) ", found["rest"])
        whole = is_clause and found["verb"] not in ("chose", "chosen", "settled on")
        return Act("decision", sentence(found["rest"] if whole else text))
    if (found := _FIRM.search(text)) and _is_own(text, found):
        return Act("decision", _as_plan(text))
    if _AGENDA.search(text):
        return None
    if _STANDING.search(text):
        return Act("ruling", _as_plan(text))
    if (found := _JOINT.search(text)) and _is_own(text, found) and not _IDLE.match(found["rest"]):
        return Act("ruling", _as_plan(text))
    return None


def _is_own(text: str, found: re.Match[str]) -> bool:
    """Not reported, quoted or supposed. A reason before a comma is none of these."""
    before = text[: found.start()]
    return not _HEARSAY.search(re.sub(r"(?i)^(?:because|since|given)\b[^,]*,", "", before))


def _as_plan(text: str) -> str:
    return sentence(
        re.sub(r"(?i)\blet(?:'s| us)\b", "we will", re.sub(r",? then\W*$", "", text), count=1)
    )


def _suggestion(text: str) -> Act | None:
    found = _SUGGESTION.match(text)
    if not found or (text.endswith("?") and " or " in text):
        return None
    if found["verb"]:
        return (
            None
            if _IDLE.match(found["verb"])
            else Act("suggestion", sentence(f"We will {found['verb']}"))
        )
    thing = found["thing"]
    if re.match(r"(?i)you\b|against\b|not\b", thing):
        return None
    is_clause = found["that"] or ":" in text[: found.start("thing")]
    thing = re.sub(r"^using ", "", thing)
    return Act("suggestion", sentence(thing if is_clause else f"We will go with {thing}"))


def _assignment(text: str, known: Known) -> Act | None:
    if _HEDGE.match(text):
        return None
    if (found := _PROMISE.match(text)) and not text.endswith("?") and not _FIRM.search(text):
        is_idle = _is_idle(found["rest"]) or re.match("not|never|probably|maybe", found["rest"])
        return None if is_idle else Act("promise", task(found["rest"]))
    if found := _ASKED.match(text):
        return _request(found["rest"], found["who"] or "", known)
    if (found := _HANDED.match(text)) and known(found["who"]):
        return _request(
            (found["rest"] or found["thing"]) + (found["when"] or ""), found["who"], known
        )
    if (found := _ASSIGNED.match(text)) and not text.endswith("?"):
        who = found["who"]
        if known(who) or (
            who.istitle()
            and not _NOT_A_NAME.fullmatch(who)
            and " by " in text
            and not found["rest"].startswith("be ")
        ):
            return _request(re.sub("^be (?=\\w+ing)", "", found["rest"]), who, known)
    return _addressed(text, known)


def _addressed(text: str, known: Known) -> Act | None:
    found = _ADDRESSED.match(text)
    if not found:
        return None
    who, rest = found["who"], found["rest"]
    is_someone = bool(known(who) or who.startswith("@") or _EVERYONE.fullmatch(who))
    may_be_someone = is_someone or (who.istitle() and not _NOT_A_NAME.fullmatch(who))
    if found["ask"]:
        return _request(rest, who, known) if may_be_someone else None
    is_called = found["pause"] or who.startswith("@")
    is_command = not (_NOT_A_COMMAND.match(rest) or text.endswith("?"))
    is_meant = is_someone or (may_be_someone and " by " in rest)
    return _request(rest, who, known) if is_called and is_command and is_meant else None


def _request(rest: str, who: str, known: Known) -> Act | None:
    if _is_idle(rest) or re.match(r"(?i)(?:don't|do not|not|never)\b", rest):
        return None
    what = re.sub(r"(?i),? (?:please|thanks)\W*$|^(?:please|also) ", "", rest)
    return Act("request", task(what), known(who) or who)


def _is_idle(rest: str) -> bool:
    """Looking and checking are idle in a plan, and work when someone takes them on."""
    is_work = re.match(
        r"(?i)(?:check|review|look (?:into|at|for|up)|find out|figure out|finish|try) \w+ \w+|.* by \w",
        rest,
    )
    return bool(_IDLE.match(rest)) and not is_work


def _statement(text: str) -> Act:
    if found := _AGENDA.search(text):
        return Act("agenda", task(found["rest"] or text))
    if _CANCELLED.search(text):
        return Act("cancelled", text)
    if _DONE.search(text) and not _UNFINISHED.search(text):
        return Act("done", text)
    return Act("rule", sentence(text)) if is_rule(text) else Act("remark", text)


def is_rule(text: str) -> bool:
    return bool(_RULE.match(text)) and not _HEDGE.search(text) and "i think" not in text.lower()
