"""How Russian marks an instruction or a fact as lasting.

The verb's aspect says much: the imperfective `пиши` is a habit, the perfective `напиши` one task.
"""

import re

from hegi_memory.language.patterns import any_of, either, phrases, pieces
from hegi_memory.language.sentences import Strength

_SMALL_TALK = any_of(r"слушай кстати блин ну так и а ещ[её] спасибо ок ладно @\w+")
_OBJECTION = either(r"""
    нет | неверно | неправильно | не так | опять | стоп | ещ[её] раз | повторяю
    | я (?:же|уже|тебе) (?:\w+ )?(?:говорила?|просила?|сказала?) | сколько (?:раз|можно)[^,:?]*
""")
FILLER = re.compile(
    rf"(?:{_SMALL_TALK}\b[\s,.!:]+|(?P<corrective>{_OBJECTION}(?:\s*[,.!:;?–—]+|\s+-|$)\s*))+",
    re.IGNORECASE,
)
REPROACH = phrases("(?:зачем|почему) ты | ты (?:опять|снова)")
TASK = re.compile(
    any_of("""
    напиши сделай создай найди составь подготовь переведи исправь покажи проверь посмотри отправь
""")
)
_ONE_TASK = re.compile(rf"{TASK.pattern}(?:те)? [^,;:—–]*")

# These end as an imperfective imperative does, and are perfective, or no verbs.
_NO_HABIT = any_of("""
    сдела созда переда прочита узна скача попробу поменя переимену дава пуска подума рассчита
    посчита проанализиру сгенериру отредактиру скопиру случа сара кра прода продолжа отформатиру
    протестиру отсортиру отда прогуля поигра послуша
""")
_IRREGULAR = any_of("""
    пиши говори держи храни ставь клади зови следи бери будь веди шли выводи приводи переводи
    коммить пушь деплой лезь ходи проси грузи ищи
""")
_HABITUAL = re.compile(
    rf"\b(?!{_NO_HABIT}й)(?:\w{{2,}}(?:ай|яй|уй)|{_IRREGULAR})(?:те)?(?:ся|сь)?\b"
)
_FROM_NOW = phrases(r"""
    впредь | отныне | в (?:следующий раз|дальнейшем|будущем) | на будущее | с этого момента
    | запомни\w* | имей(?:те)? в виду | учти(?:те)? | возьми за правило | раз и навсегда
""")
_ALWAYS = phrases("""
    всегда | никогда | каждый раз | по умолчанию | ни в коем случае | больше не | теперь
""")
_NORM = phrases(r"""
    должн[ыа] | должен | нельзя | запрещено | принято | обязательн\w+ | только через
""")
_NEED = phrases("нужн[оаы] | нужен | надо | следует")
_STOP = pieces(r"""
    (?:хватит|перестань\w*|прекрати\w*|не смей) (?:\w+ ){0,2}\w+т[ьи] | не (?:надо|нужно) \w+ \w
    | не (?:надо|нужно) \w+ть | никаких\s | без \w+,? пожалуйста
""")
_SELF = phrases(r"""
    предпочитаю | ненавижу | терпеть не могу | не люблю | люблю,? когда | у меня аллергия
    | мне (?:не нрав\w+|нрав\w+,? когда|удобн\w+|больше нрав\w+|не нужны|нужны \w+ без)
    | меня (?:зовут|бес\w+|раздража\w+) | мо[йяё] (?:часовой пояс|имя|редактор|ник|почта)
    | я (?:обычно |всегда )?(?:не )?(?:ем|пью|говорю|пользуюсь|использую|живу|работаю|\w+у на)
    | я (?:вегетариан\w+|веган|дальтоник) | ^ты (?:постоянно|вечно|вс[её] время)
""")
_OURS = phrases(r"у нас | наш\w* | (?:в|на) (?:этом|этой) \w+ | мы")
_SETTING = pieces(r"""
    сервер | \bпрод | стейдж | \bбаз[аеуы] | ветк | репозитор | проект | конфиг | \bлог | \bпорт
    | прокси | кластер | бэкап | депло | докер | vpn | \bci\b | \bapi\b | коммит | \bкод
    | \bтест
""")
_RECURRING = phrases(r"по \w+[ая]м | кажд\w+ | ежедневно | обычно")
_PRESENT = phrases(r"\w{2,}(?:[еёи]т|[аяую]т|[аяу]ем|им)(?:ся)? | нет \w+ | только | доступ\w+")
_CONTRAST = re.compile(r", а не |\bвместо\b")
_STYLE = pieces("короче | кратко | длинно | по-русски | на русском | эмодзи | смайл | без воды")
_THIS = any_of(r"это этот эту эти тот его е[её] перв\w+ втор\w+ друго[йе]")
_POINTING = re.compile(rf"\b{_THIS}\b(?! (?:проект|репозитор|сервер))")
_PASSING = phrases(r"""
    сегодня | завтра | вчера | сейчас | пока | (?:в|на) этот раз | временно | ^потом | позже
    | закончишь | через (?:час|\d+|минут\w*|полчаса)
""")
_NOT_MEANT = phrases(r"""
    (?<!я )(?:сказала?|говорит|пишет|советует|велела?|хочет) | написано | сказано | кажется
    | наверное | может быть | возможно | если бы | забываю | упал\w* | сломал\w* | падает
    | не (?:работает|отвечает|запускается|открывается) | тормозит | проблем\w+ | ошибк[аи]
    | не (?:переживай|волнуйся|парься|беспокойся|обращай|торопись|спеши)\w*
""")


def strength(sentence: str) -> Strength:
    text = sentence.rstrip(".! ").removeprefix("пожалуйста, ")
    if text.endswith("?") or _ONE_TASK.fullmatch(text) or not (found := _strength(text)):
        return Strength.NONE
    if _NOT_MEANT.search(text) or _PASSING.search(text):
        return Strength.NONE
    return Strength.NONE if found < Strength.STANDING and _POINTING.search(text) else found


def _strength(text: str) -> Strength:
    if " " not in text:
        return Strength.STEERING if _STYLE.search(text) else Strength.NONE
    is_rule = _HABITUAL.search(text) or _NORM.search(text)
    is_ours = _OURS.search(text)
    if _FROM_NOW.search(text) or _STOP.match(text):
        return Strength.STANDING
    if (is_rule or is_ours or _NEED.search(text)) and _ALWAYS.search(text):
        return Strength.STANDING
    is_anchored = is_ours or _SETTING.search(text) or _RECURRING.search(text)
    # The present tense has no "is": a name, a number or a recurring time stands alone.
    is_valued = is_ours and (_RECURRING.search(text) or re.search(r"[a-z]{3}", text))
    is_stated = _PRESENT.search(text) or _CONTRAST.search(text) or is_valued
    if is_rule or _SELF.search(text) or (is_anchored and is_stated):
        return Strength.GENERAL
    if _STYLE.search(text) and len(text) < 40:
        return Strength.IF_CORRECTING if text.startswith("без ") else Strength.STEERING
    is_past = re.search(r"\w{2}[аеиоя]л[аио]?(?:с[ья])?\b", text)
    return Strength.IF_CORRECTING if is_stated and not is_past else Strength.NONE
