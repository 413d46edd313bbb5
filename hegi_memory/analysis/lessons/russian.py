"""How Russian marks an instruction or a fact as lasting.

The verb's aspect says much: the imperfective `пиши` is a habit, the perfective `напиши` one task.
"""

import re

from hegi_memory.analysis.lessons.wording import Strength

FILLER = re.compile(
    r"(?:(?:слушай|кстати|блин|ну|так|и|а|ещ[её]|спасибо|ок|ладно|@\w+)\b[\s,.!:]+"
    r"|(?P<corrective>(?:нет|неверно|неправильно|не так|опять|стоп|ещ[её] раз|повторяю"
    r"|я (?:же|уже|тебе) (?:\w+ )?(?:говорила?|просила?|сказала?)|сколько (?:раз|можно)[^,:?]*)"
    r"(?:\s*[,.!:;?–—]+|\s+-|$)\s*))+",
    re.IGNORECASE,
)
REPROACH = re.compile(r"(?:зачем|почему) ты\b|ты (?:опять|снова)\b")
TASK = re.compile(
    r"(?:напиши|сделай|создай|найди|составь|подготовь|переведи|исправь|покажи|проверь)"
)

_HABIT = (
    r"\b(?!(?:сдела|созда|переда|прочита|узна|скача|попробу|поменя|переимену|запуска(?=йся)|дава|пуска"
    r"|подума|поруга|рассчита|посчита|проанализиру|сгенериру|отредактиру|скопиру|случа|сара|кра|ма|ча|прода"
    r"|продолжа|отформатиру|протестиру|отсортиру)й)"
    r"(?:\w{2,}(?:ай|яй|уй)|пиши|говори|держи|храни|ставь|клади|зови|следи|бери|будь|веди|шли|выводи"
    r"|приводи|переводи|коммить|пушь|деплой|лезь|ходи|проси|грузи)(?:те)?(?:ся|сь)?\b"
)
_HABITUAL = re.compile(_HABIT)
_FROM_NOW = re.compile(
    r"\b(?:впредь|отныне|в (?:следующий раз|дальнейшем|будущем)|на будущее|с этого момента|запомни\w*"
    r"|имей(?:те)? в виду|учти(?:те)?|возьми за правило|раз и навсегда)\b"
)
_ALWAYS = re.compile(
    r"\b(?:всегда|никогда|каждый раз|по умолчанию|ни в коем случае|больше не|теперь)\b"
)
_NORM = re.compile(r"\b(?:должн[ыао]|должен|нельзя|запрещено|принято|обязательн\w+|только через)\b")
_NEED = re.compile(r"\b(?:нужн[оаы]|нужен|надо|следует)\b")
_STOP = re.compile(
    r"(?:пожалуйста,? )?(?:(?:хватит|перестань\w*|прекрати\w*|не (?:надо|нужно|смей)) \w+т[ьи]|никаких |без \w+,? пожалуйста)"
)
_SELF = re.compile(
    r"\b(?:предпочитаю|ненавижу|терпеть не могу|(?:не )?люблю|мне (?:не нрав\w+|нрав\w+,? когда|удобн\w+|больше нрав\w+)"
    r"|меня (?:зовут|бес\w+|раздража\w+)|у меня аллергия|мо[йяё] (?:часовой пояс|имя|редактор|ник|почта)"
    r"|я (?:не (?:ем|пью|говорю|пользуюсь|использую)|живу|работаю|пользуюсь|использую|сижу на|вегетариан\w+|дальтоник))\b"
    r"|^ты (?:постоянно|вечно|вс[её] время) "
)
_OURS = re.compile(
    r"\b(?:у нас|наш\w*|в (?:этом|нашем) \w+|на (?:этом|этой) (?:сервере|машине)|на (?:проде|сервере)"
    r"|мы (?:\w+ )?\w+[еи]м)\b"
)
_FACT = re.compile(
    r"\b(?:леж[аи]т|хран[яи]тся|наход[яи]тся|слушает|доступ\w+ только|работает (?:только|на|через)|требует|только (?:из|по|на))\b|, а не "
)
_STYLE = re.compile(r"короче|кратко|длинно|по-русски|на русском|эмодзи|без воды")
_POINTS = re.compile(
    r"\b(?:эт(?:о|от|у|и)|тот|его|е[её]|перв\w+ вариант|втор\w+|друго[йе])\b(?! (?:проект|репозитор|сервер))"
)
_PASSING = re.compile(
    r"\b(?:сегодня|завтра|вчера|сейчас|пока|(?:в|на) этот раз|временно|потом|позже|закончишь)\b"
)
_NOT_MEANT = re.compile(
    r"\b(?:(?<!я )(?:сказала?|говорит|пишет|советует|велела?)|написано|сказано|кажется|наверное|может быть|возможно"
    r"|если бы|забываю|упал\w*|сломал\w*|падает|не (?:переживай|волнуйся|парься|беспокойся|обращай|торопись|спеши)\w*)\b"
)


def strength(sentence: str) -> Strength:
    text = sentence.rstrip(".! ")
    if text.endswith("?") or not (found := _strength(text)):
        return Strength.NONE
    if _NOT_MEANT.search(text) or _PASSING.search(text):
        return Strength.NONE
    return Strength.NONE if found < Strength.STANDING and _POINTS.search(text) else found


def _strength(text: str) -> Strength:
    if " " not in text:
        return Strength.STEERING if _STYLE.search(text) else Strength.NONE
    habit = _HABITUAL.search(text)
    is_rule = habit or _NORM.search(text) or _OURS.search(text) or _NEED.search(text)
    if _FROM_NOW.search(text) or (is_rule and _ALWAYS.search(text)) or _STOP.match(text):
        return Strength.STANDING
    if habit or any(sign.search(text) for sign in (_SELF, _NORM, _OURS, _FACT)):
        return Strength.GENERAL
    return Strength.STEERING if _STYLE.search(text) and len(text) < 40 else Strength.NONE
