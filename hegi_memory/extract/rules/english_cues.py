"""The English phrases that tell what a sentence does."""

from hegi_memory.language.patterns import any_line, pattern, whole_words

# What comes before the point

FILLER = pattern(r"\b(u[mh]+|erm?|hmm+|mm+(-hmm)?)\b[,.]? ?|\b(you know|I mean), |\*\*|__")
STUTTER = pattern(r"\b(?P<words>[a-z']+( [a-z']+){0,2})(,? (?P=words)\b(?!'))+")
DECORATION = pattern(r"^(#+\s|[^\w@#\[\"“`'/~.$-])+")
LETS = pattern(r"^(?P<start>((ok|okay|so|then|and),? )*let)s(?= \w)")
_OPENER = any_line("""
    ok(ay)? | 'kay | all ?right | so | then | and | but | also | yeah | yep | yes | anyway | oh
    actually | hey | in that case | on second thoughts? | after all | by the way | btw | fyi
    basically | finally | in (conclusion|summary)
""")
_OPENER_BEFORE_A_PAUSE = any_line("""
    no | nope | wait | sorry | right | well | now | good | great | fine | sure | perfect | cool
    agreed | thanks | thank you | hi | got it | sounds good | good (idea|point|call) | i agree
    fair (enough|point) | makes sense | first | second | next | lastly | correction | update
    change of plans? | scratch that | to be clear | to sum up | in short | for the record
    one more thing | meanwhile | i've changed my mind
""")
PREAMBLE = pattern(rf"^({_OPENER}\b[ ,.:;!—–-]*|{_OPENER_BEFORE_A_PAUSE} ?[,:;!—–-]+ *)+")

# What weakens it

_DOUBT = any_line("""
    maybe | perhaps | probably | possibly | might | hopefully | not sure | hypothetically
    i (guess|wonder|doubt|hope|wish|don't think|thought) | just kidding | leaning
    i'm sure | i don't know | (go with|use|do) (whatever|the flow)
""")
HEDGE = whole_words(f"""
    ^(if|unless|suppose|assuming|imagine|what if|in case|once|when|whether) | {_DOUBT}
""")
_REPORTED = any_line("""
    said | says | told | claims? | wrote | heard | asked | thinks | assumed? | originally
    last (year|time|semester) | previously | back then | used to | doesn't mean | not saying
    never | before | whether | if | why | how | what | until | because | since | when | once
""")
HEARSAY = pattern(rf"\b{_REPORTED}\b | [\"“]")
# An old decision is told, not made: "we decided last year to…".
LONG_AGO = pattern(r"\s(last (year|time|semester|term)|(\w+ ){1,3}ago|back in|originally)\b")
# Verbs that steer the talk, or guess at the future, and settle nothing.
_IDLE_VERB = any_line(r"""
    see | talk | discuss | chat | think | look | have a (look|think|chat) | recap | review
    take a (look|break|moment) | get (started|going|back|to|into|there) | move on | wrap
    (start|begin)\b(?! \w+ing| (the|every|each|all) .* (at|on|in|from)\b) | move to the next
    go (on|over|through|back(?! to using)|around|to|home|into) | finish | conclude | end
    stop (here|there) | call it a | continue(?! (to|using|with)) | come back | circle | revisit
    return | wait | hope | say | hear | know | find out | figure | decide | need | want | be | try
    check | catch up | pick (this|it) up | leave (it|that|this) | grab | eat | break | kick
    do (it|this|that) (later|tomorrow) | have (lunch|dinner|coffee) | explain | tell | let | admit
    meet (again|later|tomorrow|then) | bet | guess | assume | suppose | imagine | remind me
    clarify | repeat | confirm (that|if|whether) | show (me|you) | give (me|you) an? | help me
    elaborate | keep (that|it|this) in mind | note | feel | welcome | excuse | ignore | miss | join
    stop by | run out | lose | regret | never know | have to | keep (going|moving|talking)
    have (a lot|more|less|plenty|enough) | do our best | get there | manage
    make sure every\w+ | ask
""")
IDLE = pattern(rf"((just|now|also|then|all|not|quickly|first) )*{_IDLE_VERB}\b")
# What happens around a meeting, and its own running order.
MEAL = pattern(r"\b(for|have( our)?|skip|get|order) (breakfast|lunch|dinner|coffee)\b(?! \w+s\b)")
RUNNING_ORDER = whole_words(r"""
    agenda | round of \w+ | (this|today's|the last) meeting | (lunch|coffee) break
    only have .* (minutes|time)
""")
_INQUIRY = any_line("""
    ask | check | review | look (into|at|for|up) | (find|figure) out | finish | try
""")
WORK = pattern(rf"{_INQUIRY} \w+ \w+ | .* by \w")

# Headings

_DECISION = any_line("""
    decisions? | decided | conclusions? | resolved | resolution | verdict | ruling | final call
    policy | rule | we (have )?(decided|agreed)( on)?( the following)? | that settles it
    (it's|that's) (settled|decided|final|official) | settled | consensus | agreement | approved
    (?<=final )(answer|word) | i('ve| have) made up my mind
""")
_WHOSE = r"((here('s| is) |it's )?(my|our|the|today's|new) )?(final )?"
_COLON = r"( ?[:：]| [—–-]) *"
DECISION_HEADING = pattern(rf"""
    {_WHOSE}{_DECISION}( (made|is|today|for today|then|#?\d+))?{_COLON}(?P<rest>.*)
    [#[](decision|decided|agreed)\b\]?:? *(?P<tagged>.*)
""")
_TASKS = any_line("action( items?| points?)? | to-?dos? | tasks? | next steps | assignments?")
TASK_HEADING = pattern(rf"""
    ({_TASKS}|homework)( for (?P<who>@?\w+))?{_COLON}(?P<rest>.*)
    [#[](action|todo)\b\]?:? *(?P<tagged>.*)
""")

# Deciding

_WE_WILL = r"we('ll| will| shall| won't|('re| are) (not )?(going to|gonna))"
_ADVERBS = r"((just|now|also|then|all|only|still|not|never|always|definitely|simply|no longer) )*"
_CHOOSE = any_line("""
    go (ahead )?(with|for) | stick (with|to) | settle on | stay with | opt for | proceed with
    standardi[sz]e on | (switch|migrate)( over| back)? (to|from) | adopt | use | lock in
""")
_CHOOSING = any_line(r"""
    going (ahead )?(with|for) | sticking (with|to) | staying with | switching | adopting
    dropping | standardi[sz]ing on | migrating | moving(?! on\b) | keeping | scrapping
    (?<=not )using | (?<=longer )using
""")
FIRM = pattern(rf"""
    \b({_WE_WILL}|let's|let us) {_ADVERBS}{_CHOOSE}\b
    \bwe('re| are) {_ADVERBS}{_CHOOSING}\b
    \b(i('m| am) going with|^going with|i'll go with|we go with)
    ^(?!that|so|there)[\w .+-]{{2,40}} it is(,? then)?( for .*)?\W*$
    \b(that's|this is|that is) (final|decided|settled)\W*$
""")
_HAVE = r"(we|i|the (team|group|lab))('ve| have| has)?( all| now| just| finally| also)?"
_HAVE_DECIDED = any_line(f"""
    {_HAVE} (?P<verb>decided|agreed|settled on|chosen?|opted|resolved to|concluded)
    we('re| are)( all)? agreed | it('s| is| was| has been) (decided|agreed|settled)
    (the|my|our) (final )?(decision|call|verdict|policy) is | ^(decided|agreed)(?= (to|that|on) )
""")
DECIDED = pattern(rf"\b{_HAVE_DECIDED}\b(?! with)(?P<that> that\b|,)?(?P<rest>.+)")
STANDING = whole_words(r"""
    from now on | going forward | from here on | henceforth | as of (today|now)
    effective (today|immediately) | starting (today|next \w+)
""")
JOINT = pattern(rf"\b({_WE_WILL}|let's|let us|^the plan is to) (?P<rest>.+)")
_A_THING = r"^(?!(i|you|it|that|this|there|they|he|she)\b)([\w'-]+ ){1,6}"
_PLACED = r"((?!tired|surprised|interested)\w+ed|held|kept|sold|made|written|run|our|the|on|at|in)"
_IS_RULED = any_line(rf"""
    (must|shall)(?! (have been|be (a|an|the|wrong|broken|tired)\b))
    will (not |now |only )?(be {_PLACED}|be \d+|use|have|go|run|stay|move|serve|contain|include)
    (is|are) (now |hereby )?(moved|cancell?ed|dropped|approved|fixed at|set (to|at|for))
    moves to | goes (in|to|into) the | stays
""")
RULE = pattern(rf"""
    ^(use(?! your)|switch|adopt|stick|go with|drop|exclude|keep (all|the|every))\b
    ^(always|never) (?!(mind|\w+(ed|ful|ppy)|good|glad|a|the)\b)\w
    ^(don't|do not|stop) us(e|ing)\b
    ^we (no longer|only|always|never|now|must|use|keep|drop|submit|report|adopt|choose|pick)\b
    ^we (?!\w+ed\b|(had|were|got|went|could|would|might)\b)\w+ .* instead\W*$
    ^we want (?!to) | ^i (hereby )?approve\b
    {_A_THING}{_IS_RULED}\b
""")
_THAT = any_line(r"""
    that | this | it | so | (that|this|the) (one|plan|idea|approach|option|way)
    (your|his|her|their|(the )?\w+'s) (suggestion|idea|plan|proposal|recommendation|approach)
    what \w+( \w+)? (said|suggest\w*)
""")
_TAKE_UP = "(do|go with|going with|go for|use|adopt|take|try|keep)"
ADOPTION = pattern(f"""
    ((let's|{_WE_WILL}|we're) )?{_TAKE_UP} {_THAT}(,? then| that way)?
    (that's|it's|that is) (settled|decided|final|the plan|a deal)(,? then)?
    decided | settled | make it so | go ahead | go for it | so be it
""")
_TAKING_BACK = any_line("""
    (scratch|forget|cancel|ignore|strike|scrap) (that|what i (just )?said)( decision)?
    never ?mind | i take (that|it) back | let's not( do that)? | change of plans?
    (that|the) decision is (off|withdrawn|reversed) | i('ve| have)? changed my mind
""")
RETRACTION = pattern(
    rf"^((no|wait|actually|sorry|ok|okay|hmm)\W+)*{_TAKING_BACK}(\W*$|\s*[,;:—–-])"
)

# Not yet deciding

_MY_ADVICE = "(i('d| would)? (suggest|propose|recommend|vote)|my (suggestion|proposal) is)"
_ONLY_TALK = any_line("""
    like | love | say | think | imagine | have | suggest | propose | recommend | not | never | be
    push back | argue | caution | expect | guess | note | question | (dis)?agree
""")
_SUGGESTING = any_line(rf"""
    (shall|should|can|could) we( just)? | why (don't we|not)( just)? | (how|what) about we
    what if we | we (should|could|ought to|('d|had) better)( just| probably| maybe)?
    ({_MY_ADVICE}|my recommendation is)( that)? we( should)?
    i('d| would)(?! {_ONLY_TALK}\b)
    (my (suggestion|proposal|recommendation)|the best option) is to
    it('s| is| would be) (better|best|safer) to
""")
_NAMING = any_line("""
    (how|what) about | i('d| would)? (suggest|propose|recommend|vote for)
    (proposal|suggestion|recommendation):
""")
SUGGESTION = pattern(f"""
    ^((maybe|perhaps|i think|i guess|i feel|i'd say|personally,?) )*{_SUGGESTING} (?P<verb>.+)
    ^{_NAMING}(?P<that> that)? (?P<thing>.+)
""")
OPEN = whole_words(r"""
    still (open|unclear|unknown|undecided|unresolved) | open (question|issue) | undecided
    (haven't|hasn't|not|didn't|can't|cannot)( yet| been)* (decided?|agreed? on|settled?)
    no decision | nothing (is|has been|was) (decided|settled|final) | unresolved | tbd
    (nobody|no one) (has checked|knows) | remains? (open|unclear|to be seen)
    (don't|do not) know (yet )?(whether|if|why|how) | decide (\w+ ){0,4}(later|next \w+|tomorrow)
""")
ASKING = pattern(r"(is|are|do|does|did|has|have|what|which|any\w*)\b[^:]*\?$")
_WE_MEAN_TO = any_line("""
    we (still )?(need|have|want) to(?! (review|plan|go)) | today we( will)?(?! (choose|pick|agree))
    (let's|we'll|we're (going|here) to)(?! (choose|pick|agree|settle on))
""")
_TAKE_ON = any_line("""
    discuss | talk about | go over | review | decide | settle | plan | choose | pick | agree
    (sort|work) out
""")
AGENDA = pattern(rf"""
    ^(((today's|the|our) )?(agenda|topic)( (for )?today)?( is|:)|[#[]topic\b\]?) *(?P<rest>.+)
    \b{_WE_MEAN_TO} {_TAKE_ON}\b( on\b)? *(?P<what>.*?)( today| now| first)?\W*$
""")

# Handing out work

_ASK = any_line("""
    please | pls | (can|could|would|will) you( please| also)* | you('ll| will| should| need to)
    i( need| want|'d like| would like) you to | make sure (to|you) | be sure to | remember to
    don't forget to | your (task|job) is to | you('re| are) (going to|gonna)
    you (own|handle|take)(?= the ) | you('re| are) (in charge of|responsible for)
""")
_CAPITALISED = r"(?-i:[A-Z])[\w-]+"
_NAME = rf"(?P<who>@\w+|{_CAPITALISED}( {_CAPITALISED}){{0,2}}|[\w-]+)"
ADDRESSED = pattern(rf"^{_NAME}(?P<pause>[,:]| [—–-])? +(also )?(?P<ask>{_ASK} )?(?P<rest>.+)")
ADDRESSED_BOTH = pattern(rf"^(?P<one>@?\w+) (and|&) (?P<other>@?\w+),? {_ASK} (?P<rest>.+)")
_SOMEONE = "((can|could) (someone|somebody|anyone)|(someone|somebody) (should|needs to))"
ASKED = pattern(rf"^({_SOMEONE}|{_ASK}) (?P<rest>.+?)(, (?P<who>(?-i:[A-Z])\w+))?\W*$")
_IS_TO = "('ll| will| should| needs to| has to| is going to| is gonna| is to| to| agreed to)"
_OWNS = " (is responsible for|is in charge of|owns|takes( on| over)?|handles)"
_HAVE_THEM = "((i('d like| want| need)|can|could) )?(the )?"
_ROLE = r"(?P<who>@?[\w-]+( [\w-]+){0,2}?)"
ASSIGNED = pattern(f"^{_HAVE_THEM}{_ROLE}({_IS_TO}( also)?|{_OWNS}) (?P<rest>.+)")
_WHEN = "(?P<when>,? (by|due|before) .+)?"
HANDED = (
    pattern(rf"^(i'm |i'll )?assign(ing)? (?P<rest>.+) to {_NAME}{_WHEN}\W*$"),
    pattern(rf"^(?P<rest>.+) (is assigned|goes) to {_NAME}{_WHEN}\W*$"),
    pattern(rf"^i (need|want|expect) (?P<rest>.+) from {_NAME}{_WHEN}\W*$"),
    pattern(rf"^(let's|we'll) (have|ask|get) (?P<who>@?\w+) (to )?(?P<rest>.+?){_WHEN}\W*$"),
)
# A reply to what was just said, which is over as soon as it is spoken.
ON_THE_SPOT = pattern(r"(give|put|leave|call|make|say|go) (it|that|this|for|with)\b")
LEAVING = pattern(r"""
    (go (and )?)?(grab|get|have|eat) (some |an? )?(breakfast|lunch|dinner|coffee|food|bite)\W*$
    (head|log|sign|hop|drop) (off|out|home)\b
""")
_I_WILL = any_line(r"""
    i('ll| will|('m| am) (going to|gonna)) | i can(?= (take|do|handle|have)\b|.* by )
    let me(?= .* by ) | will(?= do\b)
""")
PROMISE = pattern(f"^{_I_WILL}( also| just| then| try to| make sure to)* (?P<rest>.+)")
NEXT_CLAUSE = pattern(r"([,;] and|[,;]| and) (?=(?P<who>@?\w+)('ll| will|, please|, can you) )")
EVERYONE = pattern("everyone | everybody | all | team | folks")
NOT_A_NAME = pattern(r"""
    i | we | you | it | this | that | there | they | he | she | who | what | which | the | my | our
    just | however | otherwise | tomorrow | next | now | no | please | someone | somebody
    nobody | \w+ly | \w+day | \w+ing
""")
TASK_VERB = whole_words("""
    (re-?)?(run|write|do|check|send|submit|train|test|draft|make|build|plot|read|label|draw)
    add | analy[sz]e | annotate | archive | arrange | ask | back up | benchmark | book | bring | buy
    calculate | call | circulate | clean | collect | compare | compile | complete | compute | fix
    contact | convert | create | debug | delete | deploy | design | document | download | e-?mail
    edit | evaluate | file | fill | find | finali[sz]e | finish | follow up | gather | generate
    get | handle | implement | install | interview | investigate | invite | look (into|up) | merge
    measure | migrate | move | order | organi[sz]e | prepare | present | print | proofread | publish
    push | put | recruit | register | remove | renew | report | reproduce | reserve | review
    revise | schedule | set up | share | summari[sz]e | survey | take | transcribe | translate
    tune | update | upload | verify | work on
""")
VERB_AND_OBJECT = pattern(r"(?!\w+(s|ed|ing)\b|i\b)\w{3,} (the|an?|your|our|all|both)\b")

# Closing work

CANCELLED = whole_words(r"""
    no need (to|for) | no longer need\w* | (don't|do not) (need|bother|worry about) | not needed
    (is|are) cancell?ed | ^(cancel|skip|drop|forget( about)?|never mind) the
""")
_FINISHED = "(done|finished|completed?|ready|sent|submitted|merged|uploaded|booked|fixed)"
_PAST = any_line(r"""
    (?!need|start|tried|want|plann|work)\w+ed | sent | (re)?(wrote|written|ran) | rerun | did
    made | built
""")
DONE = whole_words(rf"""
    (is|are|was|were|been|'s)( now| all| already)* {_FINISHED}
    ^(i|we)('ve| have)?( just| already| finally)? {_PAST}
    ^(finished|completed|sent|submitted|done with|done(?=:)) | (i'm|i am) done with
    (finished|done)(?=\W*$)
""")
UNFINISHED = whole_words(r"""
    \w+n't | not | almost | nearly | half | halfway | partly | partially | mostly | when | once
    if | until | will | should | yet
""")

# Answering

_YES = any_line(r"""
    agreed | i agree | (that )?sounds (good|great|right|fine|like a plan)( to me)?
    (that's a )?(good|great) (idea|plan|call) | (that )?works( for me)? | (that )?makes sense
    fine by me | (that's )?fine | approved | lgtm | \+1 | 👍 | absolutely | definitely | deal
    perfect | let's | please do
""")
_NOTED = any_line("""
    ok(ay)? | yes | yeah | yep | sure | all ?right | right | got it | will do | on it | understood
    no problem | of course | good | great | can do
""")
ONLY_AGREEING = pattern(rf"(?:(?:{_YES}|{_NOTED}|thanks|thank you|then|professor)[\s,.!]*+){{1,6}}")
ASSENT = pattern(_YES)
_NO = any_line("""
    no(pe)?([,.!—–]| -|$) | i (strongly )?(disagree|object|can't|cannot|won't) | bad idea
    i('d| would)? push back
    i don't (agree|think (so|that's|we should)) | i'm (not convinced|against) | i'd rather not
    not (so fast|yet|really|now) | that (won't|doesn't|wouldn't) work | that's (wrong|not right)
""")
OBJECTION = pattern(rf"^((hmm|well|sorry|actually)\W+)*{_NO}")
