"""All that a run of English tokens may mean, as a graph that `equivalence` compares with another.

A *sense* covers some words, and is spelt in letters or as a quantity in angle brackets: "six forty
five" has the senses `<645>` and `<6:45>`, while `6:45` has only the second.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from noisyfs.language import numbers
from noisyfs.language.measures import amount_senses, unit_name, unit_senses, units_at
from noisyfs.language.memo import PHRASES
from noisyfs.language.numbers import NUMBER_WORDS, SAID, WRITTEN, Sense, Whole, Words
from noisyfs.language.numerals import roman_value
from noisyfs.language.readings import SIGNS, in_spoken_order, spellings
from noisyfs.language.times import MONTH_NUMBERS, NAMED_TIMES, dates, times
from noisyfs.language.tokens import PLAIN_TOKENISER, is_currency, is_number

PLURAL_NUMBERS = {
    re.sub("y$", "ie", word) + "s": word for word, n in numbers.CARDINALS.items() if n % 10 == 0
}
_PARTS = re.compile(r"\d[\d,]*(?:st|nd|rd|th)$|(?:^\.)?\d+(?:[.,:]\d+)*|[^\W\d_]+|[^_]")
_SIGN_NAMES = {"-": "minus", "+": "plus"}
_SIGN_WORDS = {"negative": "minus", "positive": "plus", "dot": "point"}
_OPENS_QUANTITY = {*NUMBER_WORDS, *numbers.REPEATS, *MONTH_NUMBERS, *NAMED_TIMES}
_OPENS_QUANTITY |= {"a", "an", "the", "point", "oh", "o"}
_MOST_NUMBERS = 48  # the ways to group more than this take too long to list


class SenseGraph(NamedTuple):
    """The words of some tokens, the token that each came from, and their senses by start."""

    words: Words
    origins: tuple[int, ...]
    senses: tuple[tuple[Sense, ...], ...]


@lru_cache(maxsize=PHRASES)
def _words_of(token: str) -> tuple[str, ...]:
    """Take a token apart: `-1/2` is "minus", `1`, `/`, `2`."""
    if token in PLURAL_NUMBERS:
        return PLURAL_NUMBERS[token], "'s"
    if token.isalpha() or token in SIGNS:
        return (token,)
    if len(parts := PLAIN_TOKENISER.tokenise(token)) > 1:  # a token of version 1
        return tuple(word for part in parts for word in _words_of(part))
    token = parts[0] if parts else token
    if token[0] in _SIGN_NAMES and (is_number(token) or is_currency(token)):
        return _SIGN_NAMES[token[0]], *_words_of(token[1:])
    spaced = unicodedata.normalize("NFKC", re.sub(r"(?<=\d)(?=[¼-¾⅐-⅞])", "_", token))
    if not any(map(str.isdigit, spaced)):
        return (token,)
    found = []
    for part in _PARTS.findall(spaced.replace("\u2044", "/")):
        if re.fullmatch(r"\d+(?:\.\d+){2,}", part):  # a version, an address or a phone number
            joint = "-" if re.search(r"^(?:1\.)?\d{3}\.\d{3}\.\d{4}$", part) else "point"
            found += part.replace(".", f" {joint} ").split()
        elif re.fullmatch(r"\d\d?(?:,\d\d?){2,}", part):
            found += part.split(",")
        else:
            found.append(part)
    return tuple(found)


@lru_cache(maxsize=PHRASES)
def graph_of(tokens: tuple[str, ...]) -> SenseGraph:
    """Every sense of these tokens, with each currency after its amount, as it is said."""
    pairs = [(word, index) for index, token in enumerate(tokens) for word in _words_of(token)]
    for index in range(1, len(pairs)):
        if pairs[index][0] == "minus" and is_currency(pairs[index - 1][0]):  # $-5
            pairs[index - 1], pairs[index] = pairs[index], pairs[index - 1]
    pairs = [pairs[index] for index in in_spoken_order([word for word, _ in pairs], codes=True)]
    words = Words(word for word, _ in pairs)
    if sum(is_number(word) or word in NUMBER_WORDS for word in words) <= _MOST_NUMBERS:
        found = dict.fromkeys(_senses(words))
    else:
        found = dict.fromkeys(s for index in range(len(words)) for s in _plain(words, index))
    by_start: list[list[Sense]] = [[] for _ in words]
    for sense in found:
        by_start[sense.start].append(sense)
    return SenseGraph(words, tuple(index for _, index in pairs), tuple(map(tuple, by_start)))


def inner_edges(tokens: Sequence[str]) -> set[int]:
    """The positions between tokens that lie inside one number, range or time, sign and all."""
    words, origins, senses = graph_of(tuple(tokens))
    numbers_at = [[sense for sense in found if sense.is_number] for found in senses]
    ends = {sense.end for found in numbers_at for sense in found}
    inside = {n for found in numbers_at for s in found for n in range(s.start + 1, s.end)}
    for index, word in enumerate(words[:-1]):
        if numbers_at[index + 1] and word in ("minus", "negative", "-", "/"):
            is_between = index in ends
            if not (is_between and word.isalpha()):  # "seven minus nine" is two numbers
                inside.update((index + 1, index) if is_between else (index + 1,))
    return {origins[n] for n in inside if origins[n] > origins[n - 1]}


def _senses(words: Words) -> Iterator[Sense]:
    inside_until, unit_may_start = 0, set[int]()
    for index, word in enumerate(words):
        found = list(_plain(words, index))
        if index >= inside_until and (word in _OPENS_QUANTITY or is_number(word)):
            group = numbers.digit_group(words, index)
            inside_until = group.end if group else index
            found += _quantities(words, index)
        unit_may_start.update(sense.end for sense in found if sense.is_number)
        for end, unit in units_at(words, index):
            if index in unit_may_start or end - index == len(words) or not words[index].isalnum():
                unit_may_start.add(end)
                found += unit_senses(words, index, end, unit)
        yield from found


def _plain(words: Words, index: int) -> Iterator[Sense]:
    """The senses of one word, apart from any number or unit that it is part of."""
    word, following = words[index], words.at(index + 1)
    is_before_number = is_number(following) or following in NUMBER_WORDS or following == "point"
    if is_number(word) or is_currency(word):
        number = numbers.whole(words, index)
        yield Sense(index, index + 1, f"<{number.digits if number else word}>")
    elif word in SIGNS:
        yield from (Sense(index, index + 1, name.replace(" ", "")) for name in SIGNS[word])
    else:
        yield from (Sense(index, index + 1, letters) for letters in spellings(word))
    if word in _SIGN_WORDS and (is_before_number or index):
        yield Sense(index, index + 1, _SIGN_WORDS[word])
    if word == "no" and is_number(following):
        yield Sense(index, index + 1, "number")
    if word == "us" and is_number(following) and words.at(index + 2) == "$":
        yield Sense(index, index + 1, "")
    if word == "x" and index and (is_before_number or is_number(words[index - 1])):
        yield from (Sense(index, index + 1, name) for name in SIGNS["×"])
    if (len(word) > 1 or index) and (value := roman_value(word)):
        for spelling in (f"<{value}>", f"<{value}th>", f"the<{value}th>"):
            yield Sense(index, index + 1, spelling)


def _quantities(words: Words, index: int) -> Iterator[Sense]:
    """The numbers, times, dates and sums of money that begin at `index`, the usual one first."""
    word = words[index]
    for end, value in numbers.amounts(words, index):
        yield Sense(index, end, f"<{value}>", True)
        yield from amount_senses(words, index, end, value)
    if word in ("a", "an") and len(words.at(index + 1)) > 2 and any(units_at(words, index + 1)):
        yield Sense(index, index + 1, "<1>")
        yield from amount_senses(words, index, index + 1, Fraction(1))
        for end, unit in units_at(words, index + 1):
            yield Sense(index, end, f"<1>{unit_name(unit)}")
    if part := numbers.fraction(words, index):
        yield Sense(index, part[0], f"<{part[1]} of {part[2]}>", True)
    if nth := numbers.ordinal(words, index):
        yield Sense(index, nth[0], f"<{nth[1]}th>", True)
        if nth[0] - index == len(words):
            yield Sense(index, nth[0], f"<{SAID}day {nth[1]}>")
    if len(words) == 1 and len(word) <= 2 and word.isdecimal() and int(word) <= 31:
        yield Sense(0, 1, f"<{WRITTEN}day {int(word)}>")  # the 3 of "May 3" is said "third"
    for end, time in times(words, index):
        is_two_numbers = end == index + 2 and "".join(words[index:end]).isdecimal()
        yield Sense(index, end, f"<{time}>", not is_two_numbers)
        if ":" in word and time.endswith(":00"):
            yield Sense(index, end, f"<{time[:-3]}>")
    if re.fullmatch(r"\d{1,9}\.\d\d", word):
        yield Sense(index, index + 1, f"<{WRITTEN}price {Fraction(word)}>")
    is_date_in_digits = False
    for end, day, year in dates(words, index):
        is_date_in_digits |= bool(year)
        yield Sense(index, end, f"<{day}>" + f"<{year}>" * bool(year))
    if not is_date_in_digits:
        yield from _digit_strings(words, index)


def _digit_strings(words: Words, start: int) -> Iterator[Sense]:
    """The senses of digit groups read in a row: a phone number, a year, "four oh six"."""
    groups: list[Whole] = []
    index, joints = start, set[str]()
    while group := numbers.digit_group(words, index):
        groups.append(group)
        index = words.skip(group.end, "-", "/")
        if len(groups) > 1 or words[start] in numbers.REPEATS:
            yield from _digit_string(words, start, groups, joints)
        joints.update(words[group.end : index])


def _digit_string(
    words: Words, start: int, groups: Sequence[Whole], joints: set[str]
) -> Iterator[Sense]:
    first, last = groups[0], groups[-1]
    end, digits = last.end, "".join(group.digits for group in groups)
    if not any(group.is_spelt for group in groups):
        if "/" not in joints or first.value >= 9:  # 24/7
            yield Sense(start, end, f"<{WRITTEN}{digits}>")
        is_phone = len(first.digits) in (3, 5) and len(last.digits) == 4
        may_be_range = "-" in joints and first.value < last.value and last.digits[0] != "0"
        is_pair = len(digits) > 3 and len(last.digits) > 1 and (is_phone or not may_be_range)
        if (is_pair or len(groups) > 2) and "/" not in joints:
            yield Sense(start, end, f"<{digits}>", True)
    elif "/" not in joints and set(words[start:end]) - {"o", "oh"}:
        is_usual = len(groups) > 2 or first.is_spelt == last.is_spelt  # not "2 twelve inch"
        yield Sense(start, end, f"<{digits}>", is_usual)
        yield Sense(start, end, f"<{SAID}{digits}>")
        if len(digits) == 3 and words.at(end) == "point":  # "one oh one point five"
            for size, value in numbers.amounts(Words((digits, *words[end:])), 0):
                yield Sense(start, end + size - 1, f"<{value}>", is_usual)
        cents = digits[len(first.digits) :]
        if len(cents) == 2 and (len(groups) == 2 or cents[0] == "0"):
            yield Sense(start, end, f"<{SAID}price {first.value + Fraction(int(cents), 100)}>")
        # In a phone number, "eight hundred five five five" is 800 555.
        parted = "".join(
            f"{g.digits[0]}00{g.value % 100}" if len(g.digits) == 3 and g.value % 100 else g.digits
            for g in groups
        )
        if len(parted) >= 7 and "hundred" in words[start:end]:
            yield Sense(start, end, f"<{parted}>")
