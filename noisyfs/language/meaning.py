"""The words that carry a request's meaning: negations, opposites and numbers."""

import re
from collections.abc import Sequence

from noisyfs.language.aloud import is_in_number, number_runs
from noisyfs.language.numbers import NUMBER_WORDS, Sense
from noisyfs.language.profile import cached_by_language, current_language, is_english
from noisyfs.language.senses import PLURAL_NUMBERS, graph_of
from noisyfs.language.times import NAMED_TIMES
from noisyfs.language.tokens import is_number
from noisyfs.language.values import same_value, share_a_reading

_QUANTITY_WORDS = frozenset({*NUMBER_WORDS, *PLURAL_NUMBERS, *NAMED_TIMES}) - {"seconds"}


def numbers_in(tokens: Sequence[str]) -> tuple[str, ...]:
    """The numbers in some tokens, in one notation whether they were in digits or spelt out.

    `minus twelve` and `-12` both give `("-12",)`. Where words may mean several things, as "six
    forty five" may, this takes the usual one; `same_numbers` tries them all.
    """
    return _numbers_in(tuple(tokens))


@cached_by_language(100_000)
def _numbers_in(tokens: tuple[str, ...]) -> tuple[str, ...]:
    if not has_quantity(tokens):
        return ()
    if not is_english():
        return tuple(" ".join(tokens[start:end]) for start, end in number_runs(tokens))
    words, _, senses = graph_of(tokens)
    found, index = [], 0
    while index < len(words):
        numbers = [sense for sense in senses[index] if sense.is_number]
        longest = max(numbers, key=lambda sense: sense.end, default=None)
        if longest:
            sign = "-" * (words.at(index - 1) in ("minus", "negative"))
            found.append(sign + re.sub("[<>]", "", longest.spelling.replace("minus", "-")))
        elif is_number(words[index]):
            found.append(words[index])
        index = longest.end if longest else index + 1
    return tuple(found)


def same_numbers(first: Sequence[str], second: Sequence[str]) -> bool:
    """Whether two runs of tokens may hold the same numbers, whatever their other words."""
    if numbers_in(first) == numbers_in(second):
        return True
    if not (has_quantity(first) and has_quantity(second)):
        return False
    if not is_english():
        return same_value(*(" ".join(numbers_in(side)).split() for side in (first, second)))
    return share_a_reading(_numbers_only(first), _numbers_only(second))


def _numbers_only(tokens: Sequence[str]) -> list[list[Sense]]:
    words, _, senses = graph_of(tuple(tokens))
    return [
        [*found, Sense(index, index + 1, "")]
        if not has_quantity([word]) and word not in ("minus", "negative", "point")
        else list(found)
        for index, (word, found) in enumerate(zip(words, senses, strict=True))
    ]


def has_quantity(tokens: Sequence[str]) -> bool:
    """Whether the tokens hold a number or a time, in digits or in words."""
    if not is_english():
        return any(map(is_in_number, tokens))
    return any(token in _QUANTITY_WORDS or any(map(str.isnumeric, token)) for token in tokens)


@cached_by_language(8)
def _rivals() -> list[set[str]]:
    return [set(group.split("|")) for group in current_language().opposites]


def is_reversed(said: set[str], heard: set[str]) -> bool:
    """Whether a negation came or went, or a word became its opposite."""
    language = current_language()
    return (
        bool(language.negations & said) != bool(language.negations & heard)
        or any(group & said and group & heard - said for group in _rivals())
        or any(
            prefix + word in others or {prefix, word} <= others
            for words, others in ((said, heard), (heard, said))
            for word in words
            for prefix in language.reversing_prefixes
        )
    )
