"""The one-line answers to a command that cannot be carried out."""

from hegi_memory.model.phrases import Language, Phrase


class DeclinedError(Exception):
    def __init__(self, phrase: Phrase, **values: object) -> None:
        super().__init__(phrase("en", **values))
        self.phrase = phrase
        self.values = values

    def line(self, language: Language) -> str:
        return self.phrase(language, **self.values)


NEAR_MISS = Phrase(
    "Nothing was changed. Reply to the report with just: "
    "remember · all but 2 · remember: your wording · reject",
    "아무것도 바꾸지 않았습니다. 보고서에 이렇게만 답장해 주세요: "
    "기억해 · 2번 빼고 기억해 · 기억해: 고친 문장 · 기억하지 마",
)
ONLY_THESE = Phrase(
    "Nothing was changed. Reply with just: {yes} · {no}",
    "아무것도 바꾸지 않았습니다. 이렇게만 답장해 주세요: {yes} · {no}",
)
ONLY_UNDO = Phrase(
    "Nothing was changed. To take that back, reply to the receipt with just: undo",
    "아무것도 바꾸지 않았습니다. 취소하려면 저장 알림에 이렇게만 답장해 주세요: 되돌려",
)
UNFIT = Phrase(
    "“{word}” does not fit proposal {number}, so it still waits. To {does}, reply: {yes} · or {no}",
    "{number}번은 “{word}”로는 처리할 수 없어 그대로 두었습니다. "
    "{does} 답장하세요: {yes} · 아니면 {no}",
)
TWICE = Phrase(
    "That gives two answers for proposal {number}, so nothing was changed.",
    "{number}번에 대한 답이 둘이어서 아무것도 바꾸지 않았습니다.",
)
NONE_LEFT = Phrase(
    "That leaves no proposal, so nothing was changed.",
    "남는 제안이 없어 아무것도 바꾸지 않았습니다.",
)
SETTLED = Phrase("All of these are already answered.", "모두 이미 처리했습니다.")
DONE = Phrase("Proposal {number} is already carried out.", "{number}번은 이미 처리했습니다.")
FLAWS = {
    "edited": Phrase(
        "An edited message is not a command. Send it again as a new reply.",
        "수정한 메시지는 명령으로 받지 않습니다. 새 답장으로 다시 보내 주세요.",
    ),
    "quoted": Phrase(
        "Quoted text is not a command. Send it again as plain text.",
        "인용한 글은 명령으로 받지 않습니다. 서식 없이 다시 보내 주세요.",
    ),
    "followed": Phrase(
        "Another message came right behind that reply, so it changed nothing. "
        "Send all that you mean as one message, as in: remember except 2",
        "답장 바로 뒤에 다른 메시지가 이어져, 그 답장으로는 아무것도 바꾸지 않았습니다. "
        "한 메시지로 다시 보내 주세요. 예: 2번 빼고 기억해",
    ),
}
MERGED = Phrase(
    "Messages came so close together that only the first was read. Send any other again.",
    "메시지가 연달아 와서 첫 번째만 읽었습니다. 나머지는 다시 보내 주세요.",
)
TERMINAL_OFF = Phrase(
    "The terminal may not approve here (`memory.terminal_approval`). Reply in the chat instead.",
    "여기서는 터미널에서 승인할 수 없습니다(`memory.terminal_approval`). 대화방에서 답장해 주세요.",
)
AGENTS_SHELL = Phrase(
    "The terminal may not approve here: this is an agent's shell ({mark} is set). "
    "The approver answers the report, in its chat or in a terminal of their own.",
    "에이전트의 셸({mark})에서는 승인할 수 없습니다. "
    "승인자가 대화방이나 자신의 터미널에서 보고서에 답해야 합니다.",
)
MEMORY_OFF = Phrase(
    "Memory is turned off (`memory.enabled`), so nothing was changed.",
    "기억 기능이 꺼져 있어(`memory.enabled`) 아무것도 바꾸지 않았습니다.",
)
NOT_OURS = Phrase(
    "That message is not one that HEGI sent, so nothing was changed.",
    "HEGI가 보낸 메시지가 아니어서 아무것도 바꾸지 않았습니다.",
)
TWO_REPORTS = Phrase(
    "That replies to one report and names another, so nothing was changed.",
    "답장한 보고서와 적은 보고서가 달라 아무것도 바꾸지 않았습니다.",
)
NO_REPORT = Phrase("There is no report {report} for you.", "{report} 보고서를 찾을 수 없습니다.")
NAME_FIRST = Phrase(
    "Nothing was changed. Reply to the report, or put its name before the colon.",
    "아무것도 바꾸지 않았습니다. 보고서에 답장하거나, 보고서 이름을 쌍점(:) 앞에 적어 주세요.",
)
NO_NUMBER = Phrase(
    "There is no proposal {number} here, so nothing was changed.",
    "{number}번 제안이 없어 아무것도 바꾸지 않았습니다.",
)
NO_PROPOSALS = Phrase(
    "This report proposes nothing. To keep something, reply: remember: your wording",
    "이 보고서에는 제안이 없습니다. 남기시려면 답장하세요: 기억해: 남길 문장",
)
WHICH_ONE = Phrase(
    "Say which proposal the wording is for, as in: remember {number}: your wording",
    "몇 번 제안인지 적어 주세요. 예: {number}번 기억해: 고친 문장",
)
WHICH_BOTH = Phrase(
    "Nothing was changed. For both proposals, reply to the report: remember · "
    "for the old text and the new: {both}",
    "아무것도 바꾸지 않았습니다. 보고서에 답장하세요. 두 제안 모두라면: 기억해 · "
    "예전 것과 새것 모두라면: {both}",
)
WHICH_UNDO = Phrase(
    "To undo, reply to the receipt, or give the number, as in: undo {number}",
    "되돌리려면 저장 알림에 답장하거나 번호를 적어 주세요. 예: {number}번 되돌려",
)
TOO_LONG = Phrase(
    "The wording must have between 1 and {limit:,} characters.",
    "문장은 1자 이상 {limit:,}자 이하여야 합니다.",
)
HAS_SECRET = Phrase(
    "That wording seems to hold a token, key or password, so it was not kept.",
    "문장에 토큰이나 비밀번호가 있는 것 같아 저장하지 않았습니다.",
)
NO_WORDING = Phrase(
    "Proposal {number} has no wording to change.", "{number}번은 고칠 문장이 없는 제안입니다."
)
NOT_SHOWN = Phrase(
    "Proposal {number} had not been shown in full yet; reply again once it has.",
    "{number}번은 아직 전문을 보여 드리지 못했습니다. 도착한 뒤 다시 답장해 주세요.",
)
NO_SUCH_ANSWER = Phrase(
    "“{word}” does not fit proposal {number}; what does: {answers}.",
    "{number}번에는 “{word}”를 쓸 수 없습니다. 가능한 답: {answers}.",
)
CANNOT = Phrase(
    "“{word}” cannot be done where proposal {number} is kept, so it is unchanged.",
    "{number}번이 저장될 곳에서는 “{word}”를 쓸 수 없어 그대로 두었습니다.",
)
NOT_PER_PROFILE = Phrase(
    "Proposal {number} is not a new lesson for one profile, so “everywhere” does not apply.",
    "{number}번은 프로필별 새 교훈이 아니어서 모든 곳에 적용할 수 없습니다.",
)
NOT_THEIRS = Phrase(
    "Proposal {number} would change another conversation's memory. Only its approver can.",
    "{number}번은 다른 대화방의 기억을 바꿉니다. 그곳의 승인자만 할 수 있습니다.",
)
NOT_UNDOABLE = Phrase("Proposal {number} cannot be undone.", "{number}번은 되돌릴 수 없습니다.")
NOTHING_TO_UNDO = Phrase(
    "Proposal {number} is not kept, so there is nothing to undo.",
    "{number}번은 저장된 것이 아니어서 되돌릴 것이 없습니다.",
)
STUCK = Phrase(
    "Proposal {number} is held up by a failure: see `hegi dead-letters`.",
    "{number}번은 오류로 멈춰 있습니다. `hegi dead-letters`를 확인해 주세요.",
)
STATES = {
    "approved": Phrase(
        "Proposal {number} is already under way.", "{number}번은 이미 처리 중입니다."
    ),
    "committed": Phrase("Proposal {number} is already kept.", "{number}번은 이미 저장했습니다."),
    "rejected": Phrase("Proposal {number} was rejected.", "{number}번은 거절한 제안입니다."),
    "undone": Phrase("Proposal {number} was undone.", "{number}번은 되돌린 제안입니다."),
    "superseded": Phrase(
        "Proposal {number} is out of date; answer the newer report.",
        "{number}번은 지난 제안입니다. 새 보고서에 답장해 주세요.",
    ),
}
REJECTED = Phrase(
    "Rejected {numbers}. You will not be asked again.", "{numbers}은 다시 제안하지 않겠습니다."
)
