"""The ways to read an English token aloud: `6:45` is "six forty five" or "quarter to seven"."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache, lru_cache
from itertools import islice, product

from noisyfs.language.memo import PHRASES
from noisyfs.language.numbers import SCALES
from noisyfs.language.numerals import spell, spell_fraction
from noisyfs.language.tokens import is_currency, is_number
from noisyfs.language.units import MEASURES, SUBUNITS, UNITS

_MOST_READINGS, _MAX_NUMBER_DIGITS = 48, 15
_CURRENCY_CODES = ("usd", "eur", "gbp", "inr", "jpy", "chf", "cny", "krw", "rs")
# How a symbol is said when it is a token of its own; the units among them are in `units`.
SIGNS = {
    "&": ["and"],
    "+": ["plus", "and"],
    "-": ["to", "minus", "dash", "through"],
    "/": ["slash", "per", "a", "over", "out of", "divided by"],
    "@": ["at"],
    "#": ["number", "hash", "hashtag", "pound", ""],
    "*": ["times", "star", "x"],
    "×": ["times", "by", "x"],
    "÷": ["divided by"],
    "=": ["equals", "is"],
    "^": ["to the power of"],
    "<": ["less than", "under"],
    ">": ["more than", "greater than", "over"],
    "≤": ["at most"],
    "≥": ["at least"],
    "±": ["plus or minus"],
    "%": ["percent"],
    "‰": ["per mille"],
    "°": ["degrees", "degree"],
    "℃": ["degrees celsius"],
    "℉": ["degrees fahrenheit"],
    '"': ["inches", "inch"],
    "'": ["feet", "foot"],
}
# And how it is said inside a token, as in `r&b` or `555-0142`.
_INNER_SIGNS = (
    {sign: SIGNS[sign] for sign in "&%°+@"}
    | {"/": ["", "out of", "slash", "of"], "-": ["", "to"], ".": ["", "dot"]}
    | {sign: [UNITS[(sign,)][0].plural, UNITS[(sign,)][0].singular] for sign in "$€£¥₹¢"}
)
_LETTER_SIGNS = {"+": "plus", "-": "minus", "#": "sharp", "♯": "sharp", "♭": "flat"}
_SHORT_FORMS = """
    dr:doctor|drive st:saint|street mr:mister mrs:missus ms:miss jr:junior sr:senior mt:mount
    ft:fort|feet ave:avenue rd:road blvd:boulevard hwy:highway vs:versus ok:okay vol:volume
    km:kilometers|kilometer kg:kilograms|kilogram lb:pounds|pound lbs:pounds oz:ounces|ounce
    min:minutes|minute mins:minutes hr:hour hrs:hours
    ii:two iii:three iv:four jan:january feb:february mar:march apr:april jun:june
    jul:july aug:august sep:september sept:september oct:october nov:november dec:december
"""
ABBREVIATIONS = {
    short: [unit.plural, unit.singular]
    for unit in MEASURES
    for short in unit.others
    if len(short) > 1 and re.fullmatch("[^aeiou ]+|mph|secs?|kwh", short) and short.isalpha()
} | {short: words.split("|") for short, words in re.findall(r"(\w+):(\S+)", _SHORT_FORMS)}
_PARTS = re.compile(
    r"(?P<signed>^[-+](?=[$€£¥₹]|\.?\d)|(?<=[a-z+])\+|(?<=[a-z])(?:-$|[#♯♭]))"
    r"|(?P<fraction>(?<![\d/])[1-9]/(?:[2-9]|1[06])(?![\d/]))"
    r"|(?P<money>[$€£¥₹]\d+(?:,\d{3})*(?:\.\d+)?)"
    r"|(?P<clock>(?:[01]?\d|2[0-4]):[0-5]\d(?!\d))"
    r"|(?P<ordinal>\d{1,9}(?:st|nd|rd|th)(?![a-z]))"
    r"|(?P<decade>\d{1,3}0s(?![a-z]))"
    r"|(?P<number>\d+(?:,\d{3}(?!\d))*(?:\.\d+)?|(?<!\w)\.\d+)"
    r"|(?P<word>[^\W\d_]+(?:'[^\W\d_]+)*)"
    r"|(?P<sign>.)",
    re.DOTALL,
)


def combined(*choices: Iterable[str]) -> list[str]:
    """The ways to say some parts in a row, given the ways to say each."""
    return [" ".join(filter(None, words)) for words in islice(product(*choices), _MOST_READINGS)]


def _digit_by_digit(digits: str) -> list[str]:
    spelled = " ".join(spell(int(digit)) for digit in digits)
    return [spelled, spelled.replace("zero", "oh"), spelled.replace("zero", "o")]


def _last_two(digits: str) -> list[str]:
    if digits == "00":
        return ["hundred"]
    return _digit_by_digit(digits)[::-1] if digits[0] == "0" else [spell(int(digits))]


def _whole_number(digits: str) -> list[str]:
    if len(digits) > _MAX_NUMBER_DIGITS:
        return _digit_by_digit(digits)
    cardinal = spell(int(digits))
    found = [cardinal.replace(" and ", " "), cardinal]
    if len(cardinal.split()) > 1 and cardinal.startswith("one "):
        found += combined(["a", ""], [words.removeprefix("one ") for words in found])
    if len(digits) in (3, 4):  # years, flights and times go in pairs: "nineteen eighty four"
        pairs = combined([spell(int(digits[:-2]))], _last_two(digits[-2:]))
        is_year = digits[:2] in ("18", "19", "20") and len(digits) == 4 and digits[1:3] != "00"
        found = pairs + found if is_year else found + pairs
    return found + _digit_by_digit(digits)


def _number(written: str) -> list[str]:
    whole, _, fraction = written.replace(",", "").partition(".")
    if not fraction:
        may_be_a_date = len(whole) <= 2 and 1 <= int(whole) <= 31  # "May 3" is said "May third"
        return _whole_number(whole) + (_ordinal(f"{whole}th") if may_be_a_date else [])
    if not whole:
        return combined(["", "zero"], ["point"], _digit_by_digit(fraction))
    wholes = _whole_number(whole)[:2]
    found = combined(wholes + [""] * (whole == "0"), ["point"], _digit_by_digit(fraction))
    if fraction == "5":
        found += combined(wholes, ["and a half"])
    if len(fraction) == 2 and len(whole) <= 2:  # recognisers write 6:45 as 6.45 too
        found += _clock(f"{whole}:{fraction}")
    return found


def _clock(written: str) -> list[str]:
    hour, minute = map(int, written.split(":"))
    on_dial, next_hour = spell((hour - 1) % 12 + 1), spell(hour % 12 + 1)
    hours, half_day = [spell(hour), on_dial], "pm" if 12 <= hour < 24 else "am"
    if written[0] == "0":
        hours += combined(["oh", "zero"], hours[:1])
    if minute == 0:
        named = {0: ["midnight"], 12: ["noon", "midday"], 24: ["midnight"]}.get(hour, [])
        endings = ["o'clock", "", "hundred hours", "hundred"]
        return [*combined(hours, endings), f"{on_dial} {half_day}", *named]
    minutes = _last_two(written[-2:])
    found = combined(hours, minutes) + combined([on_dial], minutes, [half_day])
    fractions = {15: ["quarter", "a quarter"], 30: ["half"]}
    if minute <= 30:
        return found + combined([spell(minute), *fractions.get(minute, [])], ["past"], [on_dial])
    to_go = [spell(abs(60 - minute)), *fractions.get(60 - minute, [])]
    return found + combined(to_go, ["to"], [next_hour])


def _money(written: str) -> list[str]:
    subunit = SUBUNITS.get(written[0])
    whole, _, fraction = written[1:].replace(",", "").partition(".")
    amounts, units = _whole_number(whole)[:4], _INNER_SIGNS[written[0]]
    if subunit and len(fraction) == 2 and int(fraction):
        change, subunits = [spell(int(fraction))], [subunit.plural, subunit.singular, ""]
        found = combined(amounts[:2], units, ["and", ""], change, subunits)
        found += combined(amounts, change) + combined(change * (whole == "0"), subunits[:2])
        return found + combined(_number(written[1:])[:3], units)
    return combined(amounts if not fraction.strip("0") else _number(written[1:]), units)


def _fraction(written: str) -> list[str]:
    top, bottom = map(int, written.split("/"))
    spelled = [spell_fraction(top, bottom)] * (top < bottom)
    spelled += [words.replace("one", article) for words in spelled for article in ("a", "")]
    return [words.strip() for words in spelled] + combined(
        [spell(top)], _INNER_SIGNS["/"], [spell(bottom)]
    )


def _ordinal(written: str) -> list[str]:
    spelled = spell(int(written[:-2]), "ordinal")
    return [spelled.replace(" and ", " "), spelled]


def _decade(written: str) -> list[str]:
    return [re.sub("y$", "ie", words) + "s" for words in _whole_number(written[:-1])]


_READERS: dict[str | None, Callable[[str], list[str]]] = {
    "signed": lambda sign: [_LETTER_SIGNS[sign], *["negative"] * (sign == "-")],
    "fraction": _fraction,
    "money": _money,
    "clock": _clock,
    "ordinal": _ordinal,
    "decade": _decade,
    "number": _number,
    "word": lambda word: [word, *ABBREVIATIONS.get(word, [])],
    "sign": lambda sign: _INNER_SIGNS.get(sign, [""]),
}


def is_plain_word(token: str) -> bool:
    """Whether a token is said just as it is spelt."""
    return token.isascii() and token.isalpha() and token.islower() and token not in ABBREVIATIONS


def readings(token: str) -> tuple[str, ...]:
    """The ways to say a token, in lower-case words and the usual first; punctuation is silent."""
    if is_plain_word(token):
        return (token,)
    if token in SIGNS:
        return tuple(SIGNS[token])
    bare = re.sub(r"(?<=\d)(?=[¼-¾⅐-⅞])", " and ", token.casefold().replace("’", "'"))
    bare = unicodedata.normalize("NFKD", bare).replace("\u2044", "/")
    bare = "".join(char for char in bare if not unicodedata.combining(char))
    parts = [_READERS[match.lastgroup](match[0]) for match in _PARTS.finditer(bare)]
    return tuple(dict.fromkeys(combined(*parts))) or ("",)


def letters(words: str) -> str:
    return "".join(filter(str.isalpha, words))


@cache
def _american_spellings() -> dict[str, str]:
    from whisper_normalizer.english import EnglishSpellingNormalizer

    table = EnglishSpellingNormalizer().mapping
    return {british: american for british, american in table.items() if american.isalpha()}


def american(word: str) -> str:
    """A word in its American spelling: `litres` is `liters`."""
    return _american_spellings().get(word, word)


@lru_cache(maxsize=PHRASES)
def spellings(word: str) -> tuple[str, ...]:
    """The letters of each way to say or spell a word."""
    found = [*map(letters, readings(word)), *readings(american(word))[:1]]
    return tuple(dict.fromkeys(map(letters, found)))


def in_spoken_order(
    tokens: Sequence[str], said_first: Collection[str] = (), codes: bool = False
) -> list[int]:
    """The tokens' positions in the order that they are said: `$ 20` is "twenty dollars".

    A sign in `said_first` goes before its number. With `codes`, the `usd` of `usd 20` moves too.
    """
    order, padded = list(range(len(tokens))), [*tokens, "", "", ""]
    for index, token in enumerate(tokens):
        if token in said_first and is_number(padded[index - 1]):
            order[index - 1 : index + 1] = index, index - 1
        is_sign = len(token) == 1 and not token.isalnum() and is_currency(token)
        if not (is_sign or (codes and token in _CURRENCY_CODES)) or not is_number(
            padded[index + 1]
        ):
            continue
        end = index + 2 + (padded[index + 2] in SCALES)
        if padded[end] == token and is_number(padded[index - 1]):  # 20 € 30 €
            continue
        if padded[end] == "-" and is_number(padded[end + 1]):  # $5-10
            end += 2 + (padded[end + 2] in SCALES)
        order[index:end] = [*range(index + 1, end), index]
    return order
