"""Rewords what eSpeak would read as nobody says it, such as `$5` as "dollar five"."""

import re
from collections.abc import Callable

from noisyfs.language.numerals import MONTHS, roman_value, spell, spell_fraction
from noisyfs.language.units import MEASURES, SUBUNITS, UNITS

_SCALES = {"k": "thousand", "m": "million", "b": "billion", "bn": "billion"}
# People say `5G` and `4K` by their letters, and `5m` or `5s` may be one of several things.
_SHORT_UNITS = {
    form.replace("° ", "°"): unit
    for unit in MEASURES
    for form in unit.others
    if form not in ("in", "mo", "gal", "gig", "gigs", "kilo", "kilos", "per cent")
    and 1 < len(form) <= 5
} | {form: UNITS[(form,)][0] for form in ("g", "l", "h", "w", "v")}
_RULERS = "henry|edward|george|charles|james|william|richard|louis|elizabeth|paul|pius|benedict"
_NUMBERED = "war|part|chapter|episode|act|volume|vol|book|phase|stage|type|class|title|rocky"
_CODES = "zip|code|pin|order|account|id|extension|ends|ending|phone|call|dial"
_LETTERED = "vitamin|plan|gate|row|seat|section|terminal|type|grade|group|size|zone|option|class"


def _money(match: re.Match[str]) -> str:
    sign, whole, fraction, scale = match.groups("")
    unit = UNITS[(sign,)][0]
    if scale or len(fraction) not in (0, 2) or sign not in SUBUNITS:
        amount = f"{whole}.{fraction}" if fraction else whole
        scale = _SCALES.get(scale.lower(), scale.strip())
        return " ".join(filter(None, (amount, scale, unit.plural)))
    main = f"{whole} {unit.singular if whole == '1' else unit.plural}"
    if not fraction.strip("0"):
        return main
    part = SUBUNITS[sign]
    change = f"{int(fraction)} {part.singular if fraction == '01' else part.plural}"
    return change if whole == "0" else f"{main} and {change}"


def _time(match: re.Match[str]) -> str:
    hour, minute, half_day = match.groups("")
    on_the_hour = "" if half_day else " o'clock" if int(hour) <= 12 else " hundred"
    minutes = on_the_hour if minute == "0" else f" oh {minute}"
    return f"{int(hour)}{minutes} {half_day.strip()}".rstrip()


def _digits(match: re.Match[str]) -> str:
    groups = (" ".join(group) for group in re.findall(r"\d+", match[0]))
    return "plus " * match[0].startswith("+") + ", ".join(groups)


def _code(match: re.Match[str]) -> str:
    is_count = match[2].endswith("00") and match[1].lower().strip() == "order"
    return match[0] if is_count else match[1].replace("#", "number ") + " ".join(match[2])


def _date(match: re.Match[str]) -> str:
    month, day = int(match["month"]), int(match["day"])
    if month > 12:
        month, day = day, month
    if not (1 <= month <= 12 and 1 <= day <= 31):
        return match[0]
    return f"{MONTHS[month - 1]} {spell(day, 'ordinal')}, {match['year']}"


def _fraction(match: re.Match[str]) -> str:
    whole, top, bottom = match[1], int(match[2]), int(match[3])
    if top >= bottom or bottom not in (2, 3, 4, 8, 16):  # 24/7, or a date or a rating
        return match[0]
    words = spell_fraction(top, bottom)
    return f"{whole} and {re.sub('^one(?! e)', 'a', words)}" if whole else words


def _unit(match: re.Match[str]) -> str:
    number, form = match.groups()
    if form == "G":
        return match[0]
    unit = _SHORT_UNITS[form.lower()]
    is_one = number == "1" or ("/" in number and " " not in number)
    return f"{number} {unit.singular if is_one else unit.plural}"


def _roman(match: re.Match[str]) -> str:
    name, numeral = match.groups()
    value, is_ruler = roman_value(numeral.lower()), re.fullmatch(_RULERS, name.lower())
    is_numbered = is_ruler or re.fullmatch(_NUMBERED, name.lower())
    is_title = name[0].isupper() and match.start() > 0
    if value is None or (value == 4 and not (is_numbered or is_title)):  # "start IV fluids"
        return match[0]
    if len(numeral) == 1 or not numeral.isupper():  # these are words and names too
        ends_here = not match.string[match.end() :].strip(".?!") or name.lower() == "war"
        if not (numeral in ("ii", "iii") or (is_numbered and (len(numeral) > 1 or ends_here))):
            return match[0]
    return f"{name} the {spell(value, 'ordinal')}" if is_ruler else f"{name} {value}"


def _decade(match: re.Match[str]) -> str:
    return f"{match[1] or ''} {spell(int(match[2]))[:-1]}ies".lstrip()


def _letter_and_sign(match: re.Match[str]) -> str:
    sign = {"#": "sharp", "++": "plus plus", "+": "plus", "-": "minus"}[match[2]]
    return f"{'-'.join(match[1].upper())}-{sign}"  # with a space, an A would be the article


_AMOUNT = r"(\d+(?:,\d{3})*)(?:\.(\d+))?((?:k|m|bn?)\b| (?:thousand|million|billion)\b)?"
_RULES: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    (r"(?<![\w-])[−–](?=[$€£]?\.?\d)", "-"),  # noqa: RUF001
    (r"(?<![\w.)])\.(?=\d)", "0."),
    (r"\b(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)\b", _date),
    (r"(?<![\d/])(?P<month>\d\d?)/(?P<day>\d\d?)/(?P<year>\d{4})\b", _date),
    (r"(?<!\w)\+\d(?:[-() ]{0,2}\d){6,14}\b|\(\d{3}\) ?\d{3}-\d{4}\b", _digits),
    (r"(?<![\w$€£.-])(?:\d+(?:-\d+){2,}|(?!\d\d0-[1-9]\d00)(?:\d\d)?\d{3}-\d{4})\b", _digits),
    (r"(?<![\w-])([$€£]?\d[\d.,:]*(?: ?[ap]m|%)?)[-–](?=[$€£]?[1-9]|\d\d:)", r"\1 to "),
    (r"\b24/7\b", "24 7"),
    (rf"\b((?:{_CODES}) (?:is |in |number |#)?)(\d{{4,}})\b(?![.,]\d)", _code),
    (r"(?<=\d) - (?=\d)", " minus "),
    (r"(?<=\d)/(?=(?:hour|day|night|week|month|year|person)\b)", " per "),
    (rf"([$€£¥₹]) ?{_AMOUNT}", _money),
    (r"(?<![\d:])(\d{1,2}):0(\d)(?![\d:])( ?[ap]\.?m\b)?", _time),
    (r"(?<=\d)(?=[¼½¾])", " and "),
    (r"\b(\d)' ?(\d\d?)\b\"?", r"\1 foot \2"),
    (r'^([^"]*\d)"(?=[^"]*$)', r"\1 inch"),
    (rf"(?<![\w.,])(\d+ \d/\d|\d[\d.,/]*(?<=\d)) ?({'|'.join(_SHORT_UNITS)})(?![\w/'])", _unit),
    (r"(?<![\w/.])(?:(\d+) )?([1-9]\d?)/(\d\d?)(?![\w/])", _fraction),
    (r"(?<=\d)x(?=\d)", " by "),
    (r"(?<!\w)#(?=\d)", "number "),
    (r"\b(1[89]|20)?([2-9]0)'?s\b", _decade),
    (r"\b(19)([1-9]\d)\b(?![.,]\d| (?:dollar|euro|pound))", r"\1 \2"),
    (r"\b([a-z]+) ([ivxl]+)\b(?!['-]|\.\w)", _roman),
    (r"\b([a-g](?=#)|[a-z](?=\+)|[a-dfo]|ab)(#|\+\+?|-)(?![\w+-])", _letter_and_sign),
    # eSpeak takes a lone A for the article.
    (rf"\b({_LETTERED}) (?-i:A)(?= \w)", r"\1-A,"),
    # The full stop would end the sentence.
    (r"\b(dr|mr|mrs|ms|st|mt|prof)\.(?= \w)", r"\1"),
]
_COMPILED = [(re.compile(pattern, re.IGNORECASE), words) for pattern, words in _RULES]


def reworded(text: str) -> str:
    """The text with its amounts, units, numerals and symbols as a person would say them."""
    for pattern, words in _COMPILED:
        text = pattern.sub(words, text)
    return text
