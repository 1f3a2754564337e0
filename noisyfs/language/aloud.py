"""Reads tokens aloud in a language other than English, from its entry and from num2words."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import groupby, islice, product
from typing import Any

from num2words import CONVERTER_CLASSES, num2words

from noisyfs.language.profile import cached_by_language, current_language

_MOST_READINGS, _MOST_DIGITS = 48, 12
_SHORTEST_DIGIT_STRING = 5  # a shorter number is not read digit by digit
_CLOCK = re.compile(r"([01]?\d|2[0-4])[:.h]([0-5]\d)")
_PARTS = re.compile(r"\d+|[^\W\d_]+")


@cache
def _converter(name: str) -> Any:
    from opencc import OpenCC

    return OpenCC(name)


def in_own_script(text: str) -> str:
    """Write Chinese in the language's own characters; a recogniser mixes the two kinds."""
    script = current_language().script
    return _converter(script).convert(text) if script else text


def plain(token: str) -> str:
    """A token as it is compared: `Straße` is `strasse`, and `燈` is `灯`."""
    return (_converter("t2s").convert(token) if current_language().script else token).casefold()


def _spelt(number: int, kind: str) -> list[str]:
    """A `cardinal`, an `ordinal` or a `year` in words, if a library can spell it."""
    code = current_language().iso
    if code == "zh":
        from cn2an import an2cn

        is_year = kind == "year"
        return [] if kind == "ordinal" else [an2cn(number, "direct" if is_year else "low")]
    try:
        return [num2words(number, lang=code, to=kind)] if code in CONVERTER_CLASSES else []
    except (NotImplementedError, OverflowError):  # many of its languages have only cardinals
        return []


@cached_by_language(10_000)
def number_words(number: int, kind: str = "cardinal") -> list[str]:
    """The ways to say a number, the usual first."""
    found = [re.sub("[-, ]+", " ", words).casefold() for words in _spelt(number, kind)]
    for pattern, forms in current_language().number_forms.items():
        found += [re.sub(pattern, form, words) for words in found for form in forms]
    return list(dict.fromkeys(found))


def combined(*choices: Iterable[str]) -> list[str]:
    """The ways to say some parts in a row, given the ways to say each."""
    return [" ".join(filter(None, words)) for words in islice(product(*choices), _MOST_READINGS)]


def _digit_by_digit(digits: str) -> list[str]:
    forms = [number_words(int(digit)) for digit in digits]
    return [" ".join(each[n] for each in forms) for n in (0, -1)] if all(forms) else []


def _whole(digits: str) -> list[str]:
    if len(digits) > _MOST_DIGITS or (digits[0] == "0" and len(digits) > 1):
        return _digit_by_digit(digits)
    number = int(digits)
    others = number_words(number, "ordinal") if 0 < number <= 31 else []  # "3. Mai"
    others = number_words(number, "year") if 1100 <= number < 2100 else others
    is_string = len(digits) >= _SHORTEST_DIGIT_STRING
    return number_words(number) + others + (_digit_by_digit(digits) if is_string else [])


def _clock(hour: int, minute: int) -> list[str]:
    clock = current_language().clock
    numbers = {"hour": hour, "minute": minute, "dial": (hour - 1) % 12 + 1, "next": hour % 12 + 1}
    found = []
    for form in [*(clock.get("any", ()) if minute else ()), *clock.get(str(minute), ())]:
        parts = enumerate(re.split(r" ?\{(\w+)\} ?", form))
        found += combined(*(number_words(numbers[p]) if n % 2 else [p] for n, p in parts if p))
    return found


def _number(token: str) -> list[str]:
    """The readings of a number, a decimal or a time of day."""
    language = current_language()
    point, thousands = (",", ".") if language.decimal_mark == "," else (".", ",")
    if re.fullmatch(rf"[1-9]\d{{0,2}}(?:[{thousands}]\d{{3}})+(?:[{point}]\d+)?", token):
        token = token.replace(thousands, "")
    if token.isdecimal():
        return _whole(token)
    clock = _CLOCK.fullmatch(token)
    found = _clock(*map(int, clock.groups())) if clock else []
    if decimal := re.fullmatch(r"(\d*)[.,](\d+)", token):
        whole, fraction = _whole(decimal[1] or "0")[:2], decimal[2]
        parts = _digit_by_digit(fraction) + _whole(fraction)[:1]
        parts += _digit_by_digit(fraction.rstrip("0") or "0")
        as_decimal = combined(whole, language.point.split(), parts)
        found = as_decimal + found if point in token else found + as_decimal
    return found


def readings_aloud(token: str) -> tuple[str, ...]:
    """The ways to say a token, the usual first. One that cannot be read is left as it is."""
    said_as, token = current_language().said_as, plain(token)
    if token in said_as:
        return tuple(said_as[token])
    if token[:1] in ("-", "+") and token[1:]:
        return tuple(combined(said_as.get(token[0], token[0]), readings_aloud(token[1:])))
    if not re.search(r"\d", token):
        return (token,)
    found = _number(token)
    if not found and not re.search(r"\d[.,:/]\d", token):  # such as `mp3` or `555-0142`
        parts = _PARTS.findall(token)
        found = combined(*(_whole(p) + _digit_by_digit(p) if p.isdecimal() else [p] for p in parts))
    return tuple(dict.fromkeys(found)) or (token,)


@cached_by_language(8)
def _number_word() -> re.Pattern[str]:
    """Matches a word of a number, also one that runs several together, as German does."""
    numbers = (*range(100), *range(100, 1000, 100), 1000, 10**6, 2 * 10**6)
    spelt = [words.split() for number in numbers for words in number_words(number)]
    # Words that only join others, such as the `et` of `vingt et un`, are never first or last.
    edges = {words[n] for words in spelt for n in (0, -1)} - current_language().function_words
    scales = "|".join(number_words(100) + number_words(1000))
    parts = "|".join(sorted({w for words in spelt for w in words}, key=len, reverse=True))
    compound = rf"|(?=.*(?:{scales}))(?:{parts})+" if scales else ""
    return re.compile(f"{'|'.join(sorted(edges)) or '(?!)'}{compound}")


def is_in_number(token: str) -> bool:
    """Whether a token is a number or a part of one, in digits or in words."""
    return any(map(str.isnumeric, token)) or bool(_number_word().fullmatch(plain(token)))


def number_runs(tokens: Sequence[str]) -> list[tuple[int, int]]:
    """The range of each number in some tokens, with any word for its sign or its point."""
    language = current_language()
    signs, points = language.said_as.get("-", [])[:1], language.point.split()[:1]
    is_number = [*map(is_in_number, tokens), False]
    is_part = [
        is_number[n]
        or (is_number[n + 1] and (token in signs or (token in points and is_number[n - 1])))
        for n, token in enumerate(tokens)
    ]
    runs = (list(run) for found, run in groupby(range(len(tokens)), is_part.__getitem__) if found)
    return [(run[0], run[-1] + 1) for run in runs]


def same_digits(first: Sequence[str], second: Sequence[str]) -> bool:
    """Whether the digits of two sides can agree: in French, `20 2` is said as `22` is."""
    one, other = (list(filter(re.compile(r"\d").search, side)) for side in (first, second))
    if not one or not other or len(one) == len(other):
        return True
    ours, theirs = (re.findall(r"\d+", " ".join(side)) for side in (one, other))
    digits = "".join(ours)
    is_one_string = len(digits) >= _SHORTEST_DIGIT_STRING and digits == "".join(theirs)
    return is_one_string or {*ours} <= {*theirs} or {*theirs} <= {*ours}
