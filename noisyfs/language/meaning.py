"""The words that carry a request's meaning: negations, opposites and numbers."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from noisyfs.language.aloud import is_in_number, number_runs
from noisyfs.language.readings import american
from noisyfs.language.tokens import is_number
from noisyfs.language.units import UNITS

if TYPE_CHECKING:
    from noisyfs.language.base import Language


def has_quantity(language: "Language", tokens: Sequence[str]) -> bool:
    """Whether the tokens hold a number or a time, in digits or in words."""
    return any(is_in_number(language, token) for token in tokens)


def numbers_in(language: "Language", tokens: Sequence[str]) -> tuple[str, ...]:
    """The numbers in some tokens, each with any word for its sign or its point."""
    return tuple(" ".join(tokens[start:end]) for start, end in number_runs(language, tokens))


def same_numbers(language: "Language", first: Sequence[str], second: Sequence[str]) -> bool:
    """Whether two runs of tokens may hold the same numbers, whatever their other words."""
    if language.numbers_in(first) == language.numbers_in(second):
        return True
    has_both = language.has_quantity(first) and language.has_quantity(second)
    return has_both and language.numbers_said_alike(first, second)


def numbers_said_alike(language: "Language", first: Sequence[str], second: Sequence[str]) -> bool:
    """Whether some reading of one side's numbers is a reading of the other's."""
    one, other = (" ".join(language.numbers_in(side)).split() for side in (first, second))
    return language.same_value(one, other)


def is_unit(language: "Language", token: str) -> bool:
    """Whether a token is a unit or a currency: its sign, its short form or its name."""
    named = (words for sign, words in language.said_as.items() if (sign,) in UNITS)
    return (american(token),) in UNITS or any(token in words for words in named)


def inner_edges(language: "Language", tokens: Sequence[str]) -> set[int]:
    """The positions between tokens that lie inside one number, sign and all."""
    gaps = (n for start, end in number_runs(language, tokens) for n in range(start + 1, end))
    return {n for n in gaps if not (is_number(tokens[n - 1]) and is_number(tokens[n]))}


def is_reversed(language: "Language", said: set[str], heard: set[str]) -> bool:
    """Whether a negation came or went, or a word became its opposite."""
    return (
        bool(language.negations & said) != bool(language.negations & heard)
        or any(group & said and group & heard - said for group in language.opposite_groups)
        or any(
            prefix + word in others or {prefix, word} <= others
            for words, others in ((said, heard), (heard, said))
            for word in words
            for prefix in language.reversing_prefixes
        )
    )
