"""What a Korean sentence does. Its ending says most."""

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


def _with_final(consonant: int) -> str:
    """The syllables that end in one consonant, as a character class."""
    return "[" + "".join(chr(code) for code in range(0xAC00 + consonant, 0xD7A4, 28)) + "]"


_L, _B, _SS = _with_final(8), _with_final(17), _with_final(20)
_PREAMBLE = pattern(
    r"^\W*?(?:(?:자|네|넵|예|응|음+|아|어|오케이|ok|그럼|그러면|그리고|그래서|그래요?|좋아요?|좋습니다|좋네요|알겠습니다"
    r"|아니요?|아뇨|아니다|아닙니다|잠깐만?요?|그런데|근데|참|또|결국|그렇다면|정리하면|결론적으로|마지막으로"
    r"|(?:다시 )?생각해 ?보니|역시|동의합니다|맞습니다|좋은 생각이(?:네요|에요))(?:[,.!…]+ *| +))+"
)
_TAIL = pattern(r"(?:[\s.!~…^]|[ㅎㅋㅠㅜ]|[^\w\s?)\]%\"'”])++$")
_HEADINGS: dict[Move, re.Pattern[str]] = {
    "heading": pattern(
        r"\[?(?:오늘의? )?(?:최종 ?)?(?:결정|결론|합의|확정)(?: ?(?:사항|내용))?(?: ?\d)?(?: ?[:：\]]| [—–-]) *(?P<rest>.*)"
        r"|(?:(?:이렇게|다음과 같이|최종) )?(?:결정|확정|정)(?:합니다|하겠습니다|했습니다|할게요)(?:[:,] *(?P<after>.*))?"
        r"|결정 ?사항(?:입니다)?|결론입니다"
    ),
    "task_heading": pattern(
        r"\[?(?:할 ?일|액션 ?아이템|과제|숙제|역할 ?분담|todo)(?: ?[:：\]]| [—–-]) *(?P<rest>.*)"
    ),
}
_LET_US = rf"(?:{_B}시다|(?:하|가|쓰|두|넣|빼|잡|바꾸|옮기|맞추|올리|줄이|늘리|미루|내|열|말)(?:죠|자)|하시죠)"
_ADOPTION = pattern(
    r"(?:그렇게|그걸로|이걸로|그대로|그거로|그 ?(?:안|방법|방향|방식)(?:으로|대로)|(?:\S+ )?(?:말|말씀|제안|의견)(?:하신 ?|한 ?)?대로)"
    r" ?(?:진행|결정|확정)?(?:합시다|하죠|하자|해요|하세요|하겠습니다|할게요|합니다|갑시다|가죠|가자|가요|가겠습니다|하기로 \S+|하는 걸로(?: \S+)?)?"
)
_RETRACTION = pattern(
    r"^(?:\S+[,.]? ){0,2}?(?:(?:방금|아까|앞의|그|이) ?(?:말|결정|건|거|것|얘기)?\S* ?(?:결정\S* )?)(?:취소|철회|없던 (?:걸|것으|일)로|보류)|^(?:아니\S* |아,? )?(?:취소|철회)(?:합니다|할게요|하겠습니다)"
)
_OPEN = pattern(
    r"미정|미해결|미결|보류|(?:결정|확정|정)(?:하지|되지|해지지|된 (?:건|것은|게)|한 (?:건|것은|게)) ?(?:않|못|아니|아닙|없)|(?:못|안) (?:정했|정해|결정)"
    r"|결정[은을]? (?:아직|못|안|미루|미룹|다음)|아직 .*(?:모르|모릅|불확실|불분명|확인(?:하지|되지|이 안))|(?:다음|나중|추후)\S* (?:\S+ ){0,2}(?:정|결정|논의)(?:합시다|하죠|하자|하겠|하기로)|남은 (?:질문|문제)"
)
_AGENDA = pattern(
    r"(?:안건|주제|의제)(?:[은는]|:) *(?!(?:하나|둘|셋|[한두세네] ?(?:가지|개)))(?P<rest>.+?)(?:입니다|이에요|예요)?$"
    r"|(?:정|결정|논의)해야 (?:합니다|해요|겠)|(?:논의|얘기|이야기|검토|점검)(?:합시다|하겠습니다|해 ?봅시다|하죠|하자|해 ?보죠)|(?<!로 )(?:정|결정)(?:합시다|하죠|하자)$"
)
_DECIDED = pattern(
    r"(?:로|하기|[을를]) (?:최종 ?)?(?:결정|확정|합의|채택|낙점|통일)(?:$|[함됨임]|이?[요다]$|입니|합|했|하겠|하죠|하자|한다|할게|됐|되었|됩|이에요|짓)"
    r"|로 정(?:합|했|하겠|하죠|하자|한다|할게|함|해졌)|기로 ?(?:합|했|하겠|하죠|하자|한다|할게|함|해요|$)"
    r"|(?:로|대로) (?:갑시다|가죠|가자|가겠습니다|갑니다|간다|갈게요|합시다|하죠|하자|하겠습니다|할게요)$"
    r"|는 (?:걸|것으)로(?: (?:해요|합니다|한다|함))?$|\S 확정(?:입니다)?$"
)
_IDLE = pattern(
    r"(?:시작|마무리|종료|생각|고민|참고|설명|질문|감사|수고|노력|기대|명심|주의|유의|식사|인사|참석|실례)(?:을 |를 )?(?:하|합|할|해|드리)\S*(?: \S+)?$"
    r"|(?:알겠|모르겠|좋겠|되겠|있겠|없겠|같겠|어렵겠|힘들겠|맞겠|야겠|마치|마칩|마칠|끝냅|끝내죠|넘어[가갑]|쉽시|쉬죠|쉬었다|[먹뵙]|봅시다|보죠|봐요|말씀|기다[리립려]|들어가|다녀오)\S*$"
    r"|여기까지|이만|이쯤|점심|저녁 ?(?:은|메뉴)|잘 부탁|말해 ?[주줘]|(?:안녕히|편히|조심히) "
)
_HEDGE = pattern(
    r"^(?:만약|만일|혹시|아마|어쩌면)|(?:지도|수도) (?:모|있)|(?:것|거|듯) ?같|듯(?:합니다|해요)|싶[습어은다]|(?:다고|라고|자고|대요|답니다|다던데|더라고)(?: (?:합니다|했|해요|하[던네셨더]|들었)\S*)?요?$|^(?:작년|예전|원래|지난번)\S* .*(?:했었|했는데)|[는은]데요?$|지만$"
)
_QUESTION = pattern(rf"\?$|(?:{_L}까요?|{_B}니까|나요|[인는은한]가요|건가요|어때요?|는지요?)$")
_SUGGESTIONS = (
    (
        pattern(
            r"(?P<body>.+는) ?(?:게|것이|건|것은|거|편이) ?(?:더 )?(?:어때|어떨|어떠|어떻|좋겠|좋을|낫겠|나을|좋습|낫습|맞겠).*"
        ),
        "{body} 것으로 합니다",
    ),
    (pattern(r"(?P<body>.+로) ?(?:할|갈|하면 어떨|가면 어떨)까요?\??"), "{body} 합니다"),
    (
        pattern(
            r"(?P<body>.+(?:[을를]|기를)) (?:권|추천|제안|권장)(?:합니다|해요|드립니다|드려요)"
        ),
        "{body} 채택합니다",
    ),
    (pattern(r"(?P<body>.+\S)할까요?\??"), "{body}하기로 합니다"),
    (
        pattern(r"(?P<body>.+)면 (?:어떨까요?|어때요|좋겠습니다|좋겠어요|좋을 것 같\S+)\??"),
        "{body}는 것으로 합니다",
    ),
    (pattern(rf"(?P<body>.+{_L})까요\??"), "{body} 것입니다"),
)
_ASKS_WHICH = pattern(
    r"어떤|어느|무엇|무슨|뭐|뭘|언제|누가|누구|어디|왜|어떻게|얼마|몇|아니면|충분|가능|필요|[될일을]까"
)
_REQUEST = pattern(
    r"(?P<stem>.+?) ?(?:주세요|주십시오|주시기 바랍니다|주시겠어요|주시겠습니까|주실래요|줄래요?|줘요?|주시고요?|(?:주실|줄) 수 있\S+"
    r"|주시면 (?:됩니다|좋겠\S+|감사\S+)|부탁(?:해요?|합니다|드립니다|드려요|할게요|드릴게요)|바랍니다|(?P<plain>세요|십시오|하도록|할 것))\??"
)
_WILL = pattern(rf"(?:겠습니다|겠어요|{_L}게요?|{_L}께요|{_L} (?:예정|계획)입니다)$")
_MYSELF = pattern(r"(?<!\S)(?:제가|내가|저는|나는|저도) ")
_CALLED = pattern(
    r"(?<!\S)(?:(?P<tag>@\w+)|(?P<name>[가-힣]{2,4}?|[A-Za-z]+)(?P<title> ?(?:씨|님|학생|박사님?|선생님?|연구원)| [군양])?)"
    r"(?P<particle>이는|이가|께서는?|에게|한테|[은는이가아야])?(?P<pause>[,:])? "
)
_EVERYONE = pattern("모두|다들|각자|여러분|전원")
_IN_CHARGE = pattern(r"(?:담당|맡)\S*(?: (?:합시다|했습니다|하죠|합니다))?$|담당[은:]")
_CANCELLED = pattern(
    r"안 ?(?:해도|하셔도|\S+도) (?:됩|돼|된)|않(?:아|으셔)도 (?:됩|돼|된)|필요(?:가|는)? ?없|취소(?:합|됐|되었|할게|하겠|$)"
)
_DONE = pattern(rf"(?:완료|끝)(?:입니다|함|요)?$|{_SS}(?:습니다|어요|어|음|다)$")
_UNFINISHED = pattern(r"못|(?<!\S)안 |않|아직|거의|절반|중입|중이|시작|있[습어]|겠[습어]")
_STANDING = pattern(r"앞으로는?|이제부터|지금부터|오늘부터|다음부터")
_RULE = pattern(
    r"(?:(?:사용|통일|진행|제외|채택|정리|제출|보고|저장|관리|고정|유지|변경|금지|폐기|적용|기록|작성|배포|투고|중단|취소|연기|로 )(?:합니다|한다|함|하겠습니다|할게요)"
    r"|(?:사용|쓰|하|넣)지 않(?:습니다|는다|겠습니다)|씁니다|쓴다|쓰겠습니다|쓸게요|뺍니다|뺀다|빼겠습니다|넣습니다|넣는다|넣겠습니다"
    r"|바꿉니다|바꾼다|바꾸겠습니다|바꿀게요|옮깁니다|옮기겠습니다|둡니다|엽니다|냅니다|미룹니다)$"
)
_DUE_NOUN = pattern(r"까지 .*(?:제출|완료|작성|정리|마감|공유|발송|업로드)$")
_YES = r"좋습니다|좋아요?|좋네요|좋죠|좋은 (?:생각|의견|방법)\S*|동의\S*|찬성\S*|그래요?|그럽시다|그러죠|그러자|그러세요|그게 (?:좋|낫)겠\S+|괜찮네요|오케이|콜"
_NOTED = r"네+|넵|넹|예|응|ㅇㅇ|ㅇㅋ|알겠습니다|알겠어요|알았어요?|확인했습니다|맞습니다|맞아요"
_ONLY_AGREEING = pattern(rf"(?:(?:{_YES}|{_NOTED}|저도|교수님|감사합니다)[\s,.!~]*+)++")
_ASSENT = pattern(_YES)
_OBJECTION = pattern(
    r"^(?:아니요|아뇨|아니오|아니[,.]|아닙니다|안 ?됩니다|안 ?돼요?|글쎄)|반대(?:합니다|입니다|예요|해요)|동의(?:하지 않|할 수 없|하기 어렵)"
    r"|생각[이은] (?:좀 )?다[릅르]|^(?:그건|그거는?|저는|죄송\S+) .{0,20}(?:안 ?[됩돼될]|어렵|어려|곤란|아닌|못 )"
)


def tidy(text: str) -> str:
    return _PREAMBLE.sub("", text.replace("**", "")).strip()


def reaction(text: str) -> Reaction:
    if _OBJECTION.search(text):
        return "objection"
    plain = _TAIL.sub("", text)
    if not _ONLY_AGREEING.fullmatch(plain) or plain.startswith("감사"):
        return ""
    return "assent" if _ASSENT.search(plain) else "noted"


def clauses(text: str, known: Known) -> list[str]:
    """ "민준은 표를 만들고, 지수는 그림을 그려 주세요" is two requests."""
    found, start = [], 0
    for gap in re.finditer(r"(?<=[가-힣]고),? ", text):
        later = text[gap.end() :]
        if _MYSELF.search(" ".join(later.split()[:2]) + " ") or _owner(later, known)[0]:
            first = text[start : gap.start()]
            if _owner(first, known)[0] or _MYSELF.search(first):
                found.append(first)
                start = gap.end()
    return [*found, text[start:]]


def classify(raw: str, known: Known) -> Act:
    text = tidy(raw)
    bare = _TAIL.sub("", text)
    for move, heading in _HEADINGS.items():
        if found := heading.fullmatch(text if text.rstrip().endswith(":") else bare):
            return Act(move, found["rest"] or found.groupdict().get("after") or "")
    if _ADOPTION.fullmatch(bare):
        return Act("adoption", text)
    if _RETRACTION.search(bare) and not _DECIDED.search(re.sub("없던 .*", "", bare)):
        return Act("retraction", text)
    if _OPEN.search(bare):
        return Act("open", text)
    if act := _assignment(bare, known) or _suggestion(bare):
        return act
    if _QUESTION.search(bare):
        return Act("question", text)
    if _HEDGE.search(bare):
        return Act("remark", text)
    return _settlement(bare) or _statement(text, bare)


def listed_task(text: str, known: Known) -> Act:
    """An item under "할 일:", where a name and a noun are enough."""
    if named := re.match(r"([가-힣]{2,4}|[A-Za-z]+) ?[:–—-] +(.+)", text):
        return Act("request", _as_task(named[2]), known(named[1]) or named[1])
    owner, rest = _owner(text, known, is_listed=True)
    return Act("request", _as_task(rest), owner)


def retracts(text: str) -> bool:
    return _RETRACTION.search(text) is not None


def is_rule(text: str) -> bool:
    bare = _TAIL.sub("", text)
    return bool(_RULE.search(bare) or _DUE_NOUN.search(bare)) and not _HEDGE.search(bare)


def _settlement(bare: str) -> Act | None:
    if _IDLE.search(bare) and not re.search("기로|로 (?:결정|확정)", bare):
        return None
    if _DECIDED.search(bare):
        return Act("decision", sentence(bare))
    if _AGENDA.search(bare):
        return None
    if re.search(f"{_LET_US}$", bare) or (
        _STANDING.search(bare) and re.search("(?:[다요것]|금지)$", bare)
    ):
        return Act("ruling", sentence(bare))
    return None


def _suggestion(bare: str) -> Act | None:
    if _ASKS_WHICH.search(re.sub(r"(?:좋|나)을까|어떻습니까", "", bare)) or _IDLE.search(
        re.sub(r"좋겠\S+$", "", bare)
    ):
        return None
    for form, wording in _SUGGESTIONS:
        if found := form.fullmatch(bare):
            return Act("suggestion", sentence(wording.format(body=found["body"])))
    return None


def _assignment(bare: str, known: Known) -> Act | None:
    owner, rest = _owner(bare, known)
    has_limit = "까지" in bare.replace("여기까지", "")
    if _IDLE.search(bare) and not has_limit:
        return None
    if _REQUEST.fullmatch(rest):
        is_rule = (
            _STANDING.search(bare)
            or bare.endswith("마세요")
            or (not owner and re.search("항상|반드시|모든", bare) and not has_limit)
        )
        return Act("rule", sentence(bare)) if is_rule else Act("request", _as_task(rest), owner)
    if _QUESTION.search(bare) or _HEDGE.search(bare):
        return None
    if _MYSELF.search(bare) and (
        _WILL.search(bare) or _IN_CHARGE.search(bare) or bare.endswith("고")
    ):
        return Act("promise", _as_task(_MYSELF.sub("", bare)))
    is_planned = (
        _DECIDED.search(bare)
        or re.search(f"(?:{_LET_US}|고)$", bare)
        or (has_limit and not _DONE.search(bare))
    )
    if owner and (is_planned or _IN_CHARGE.search(bare)):
        return Act("request", _as_task(rest), owner)
    is_choice = _DECIDED.search(bare) or _STANDING.search(bare) or _AGENDA.search(bare)
    if _WILL.search(bare) and not is_choice and (has_limit or not _is_choice(bare)):
        return Act("promise", _as_task(bare))
    return None


def _is_choice(bare: str) -> bool:
    """ "분할은 부록에 넣겠습니다" says how a thing will be, not who does it."""
    return bool(_RULE.search(bare) and re.search(r"[은는로] |대신|말고", bare))


def _owner(text: str, known: Known, is_listed: bool = False) -> tuple[str, str]:
    """Who is given the work, and the sentence without them."""
    for found in _CALLED.finditer(text + " "):
        name, particle = found["tag"] or found["name"], found["particle"] or ""
        is_first = found.start() == 0
        if particle in ("에게", "한테") and "맡" not in text:
            continue
        is_marked = (
            particle
            or found["pause"]
            or found["title"]
            or found["tag"]
            or is_listed
            or "담당" in text
        )
        is_person = (
            found["tag"]
            or (found["title"] and name not in ("교수", "선생", "모든", "다른"))
            or (particle in ("이는", "이가") and is_first)
        )
        speaker = known(name) or (known(name + particle[:1]) if particle else "")
        if (is_marked and (speaker or is_person)) or (is_first and _EVERYONE.fullmatch(name)):
            return speaker or name, (text[: found.start()] + text[found.end() :]).strip()
    return "", text


def _as_task(text: str) -> str:
    """ "표를 정리해 주세요" becomes "표를 정리". Other verbs keep their ending."""
    ending = r"(?<=[가-힣]{2})(?:해 ?(?:주|줘|줄|오|보|놓|두)\S*(?: 수 있\S+| 바랍니다)?|하(?:세요|겠\S+|고|도록|기로(?: \S+)?)|할게요?|합니다|합시다)$| ?부탁\S+$"
    return task(re.sub(ending, "", _TAIL.sub("", text).rstrip("?")))


def _statement(text: str, bare: str) -> Act:
    if found := _AGENDA.search(bare):
        return Act("agenda", task(found["rest"] or bare))
    if _CANCELLED.search(bare):
        return Act("cancelled", text)
    if _DONE.search(bare) and not _UNFINISHED.search(bare):
        return Act("done", text)
    return Act("rule", sentence(bare)) if is_rule(bare) else Act("remark", text)
