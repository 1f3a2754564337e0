"""Reads tokens aloud in any language, from its entry and from a library that spells numbers."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from itertools import groupby
from typing import TYPE_CHECKING, Any

from num2words import CONVERTER_CLASSES, num2words

from noisyfs.language.readings import combined, in_spoken_order
from noisyfs.language.speakable import tidied
from noisyfs.language.tokens import fold

if TYPE_CHECKING:
    from noisyfs.language.base import Language

_MOST_DIGITS = 12
SHORTEST_DIGIT_STRING = 5  # a shorter number is not read digit by digit
_CLOCK = re.compile(r"([01]?\d|2[0-4])[:.h]([0-5]\d)")
_PARTS = re.compile(r"\d+|[^\W\d_]+")


@cache
def _converter(name: str) -> Any:
    from opencc import OpenCC

    return OpenCC(name)


def in_own_script(language: "Language", text: str) -> str:
    """Write Chinese in the language's own characters; a recogniser mixes the two kinds."""
    script = language.script
    return _converter(script).convert(text) if script else text


def comparable(language: "Language", token: str) -> str:
    """A token as it is compared: `Straße` is `strasse`, and `燈` is `灯`."""
    return (_converter("t2s").convert(token) if language.script else token).casefold()


@cache
def _cldr_rules(code: str) -> Any:
    from unicode_rbnf import RbnfEngine

    is_known = code in RbnfEngine.get_supported_languages()
    return RbnfEngine.for_language(code) if is_known else None


def _spelt(language: "Language", number: int, kind: str) -> list[str]:
    """A `cardinal`, an `ordinal` or a `year` in words, if a library can spell it."""
    if language.iso == "zh":
        from cn2an import an2cn

        return [] if kind == "ordinal" else [an2cn(number, "direct" if kind == "year" else "low")]
    if codes := [code for code in language.num2words if code in CONVERTER_CLASSES]:
        # Each of num2words' languages fails in its own way on a form that it lacks.
        with suppress(NotImplementedError, OverflowError, AttributeError, KeyError):
            return [num2words(number, lang=code, to=kind) for code in codes]
    elif kind == "cardinal" and (rules := _cldr_rules(language.iso)):
        spelt = rules.format_number(number)
        forms = (spelt.text, *spelt.text_by_ruleset.values())
        return [re.sub("[\u00ad\u200b]", "", form) for form in forms if form]
    return []


def number_words(language: "Language", number: int, kind: str = "cardinal") -> list[str]:
    """The ways to say a number, the usual first."""
    spelt = (fold(unicodedata.normalize("NFC", words)) for words in _spelt(language, number, kind))
    found = [re.sub("[-, ]+", " ", words).strip().casefold() for words in spelt]
    for pattern, forms in language.number_forms.items():
        found += [re.sub(pattern, form, words) for words in found for form in forms]
    return list(dict.fromkeys(found))


def _digit_by_digit(language: "Language", digits: str) -> list[str]:
    forms = [language.number_words(int(digit)) for digit in digits]
    return [" ".join(each[n] for each in forms) for n in (0, -1)] if all(forms) else []


def _whole(language: "Language", digits: str) -> list[str]:
    if len(digits) > _MOST_DIGITS or (digits[0] == "0" and len(digits) > 1):
        return _digit_by_digit(language, digits)
    number = int(digits)
    others = language.number_words(number, "ordinal") if 0 < number <= 31 else []  # "3. Mai"
    others = language.number_words(number, "year") if 1100 <= number < 2100 else others
    is_string = len(digits) >= SHORTEST_DIGIT_STRING
    return (
        language.number_words(number)
        + others
        + (_digit_by_digit(language, digits) if is_string else [])
    )


def _clock(language: "Language", hour: int, minute: int) -> list[str]:
    clock = language.clock
    numbers = {"hour": hour, "minute": minute, "dial": (hour - 1) % 12 + 1, "next": hour % 12 + 1}
    found = []
    for form in [*(clock.get("any", ()) if minute else ()), *clock.get(str(minute), ())]:
        parts = enumerate(re.split(r" ?\{(\w+)\} ?", form))
        found += combined(
            *(language.number_words(numbers[p]) if n % 2 else [p] for n, p in parts if p)
        )
    return found


def _number(language: "Language", token: str) -> list[str]:
    """The readings of a number, a decimal or a time of day."""
    point, thousands = (",", ".") if language.decimal_mark == "," else (".", ",")
    if re.fullmatch(rf"[1-9]\d{{0,2}}(?:[{thousands}]\d{{3}})+(?:[{point}]\d+)?", token):
        token = token.replace(thousands, "")
    if token.isdecimal():
        return _whole(language, token)
    clock = _CLOCK.fullmatch(token)
    found = _clock(language, *map(int, clock.groups())) if clock else []
    if decimal := re.fullmatch(r"(\d*)[.,](\d+)", token):
        whole, fraction = _whole(language, decimal[1] or "0")[:2], decimal[2]
        parts = _digit_by_digit(language, fraction) + _whole(language, fraction)[:1]
        parts += _digit_by_digit(language, fraction.rstrip("0") or "0")
        as_decimal = combined(whole, language.point.split(), parts)
        found = as_decimal + found if point in token else found + as_decimal
    return found


def is_plain_word(language: "Language", token: str) -> bool:
    """Whether a token is said just as it is spelt."""
    return token.isalpha() and token == language.comparable(token) and token not in language.said_as


def readings(language: "Language", token: str) -> tuple[str, ...]:
    """The ways to say a token, the usual first. One that cannot be read is left as it is."""
    if language.is_plain_word(token):
        return (token,)
    said_as, token = language.said_as, language.comparable(token)
    if token in said_as:
        return tuple(said_as[token])
    if token[:1] in ("-", "+") and token[1:]:
        return tuple(combined(said_as.get(token[0], token[0]), readings(language, token[1:])))
    if not re.search(r"\d", token):
        return (token,)
    found = _number(language, token)
    if not found and not re.search(r"\d[.,:/]\d", token):  # such as `mp3` or `555-0142`
        parts = _PARTS.findall(token)
        found = combined(
            *(
                _whole(language, p) + _digit_by_digit(language, p) if p.isdecimal() else [p]
                for p in parts
            )
        )
    return tuple(dict.fromkeys(found)) or (token,)


def number_pattern(language: "Language") -> re.Pattern[str]:
    """Matches a word of a number, also one that runs several together, as German does."""
    numbers = (*range(100), *range(100, 1000, 100), 1000, 10**6, 2 * 10**6)
    spelt = [words.split() for number in numbers for words in language.number_words(number)]
    # Words that only join others, such as the `et` of `vingt et un`, are never first or last.
    edges = {words[n] for words in spelt for n in (0, -1)} - language.function_words
    scales = "|".join(language.number_words(100) + language.number_words(1000))
    parts = "|".join(sorted({w for words in spelt for w in words}, key=len, reverse=True))
    compound = rf"|(?=.*(?:{scales}))(?:{parts})+" if scales else ""
    return re.compile(f"{'|'.join(sorted(edges)) or '(?!)'}{compound}")


def is_in_number(language: "Language", token: str) -> bool:
    """Whether a token is a number or a part of one, in digits or in words."""
    return any(map(str.isnumeric, token)) or bool(
        language.number_pattern().fullmatch(language.comparable(token))
    )


def number_runs(language: "Language", tokens: Sequence[str]) -> list[tuple[int, int]]:
    """The range of each number in some tokens, with any word for its sign or its point."""
    signs, points = language.said_as.get("-", [])[:1], language.point.split()[:1]
    in_number = [*(is_in_number(language, token) for token in tokens), False]
    is_part = [
        in_number[n]
        or (in_number[n + 1] and (token in signs or (token in points and in_number[n - 1])))
        for n, token in enumerate(tokens)
    ]
    runs = (list(run) for found, run in groupby(range(len(tokens)), is_part.__getitem__) if found)
    return [(run[0], run[-1] + 1) for run in runs]


def spoken_order(language: "Language", tokens: Sequence[str]) -> list[int]:
    """The tokens' positions in the order that they are said: `$ 20` is "twenty dollars"."""
    return in_spoken_order(tokens, language.said_first)


def spell_out(language: "Language", tokens: Sequence[str]) -> list[str]:
    """The words that are usually said for these tokens: `$ 12` is `twelve dollars`."""
    ordered = (tokens[index] for index in language.spoken_order(tokens))
    return [word for token in ordered for word in language.readings(token)[0].split()]


def speakable(language: "Language", text: str) -> str:
    """Rejoin contractions, and drop what an engine would take for markup or name aloud."""
    return tidied(text, lambda plain: re.sub(r"(?<=\b[^\W\d_]') ", "", plain))  # l' eau
