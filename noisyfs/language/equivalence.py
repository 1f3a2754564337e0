"""Decides when two slot values are the same, and which values a hypothesis keeps."""

import re
from collections.abc import Iterable, Sequence
from itertools import product
from typing import TYPE_CHECKING

from noisyfs.language.aloud import SHORTEST_DIGIT_STRING
from noisyfs.language.numbers import SAID, WRITTEN, Sense
from noisyfs.language.tokens import fold, is_symbol

if TYPE_CHECKING:
    from noisyfs.language.base import Language

VALUE_RULE_VERSION = 3  # saved with results; it goes up whenever `same_value` changes its answers
LabelledValue = tuple[str, Sequence[str]]  # a slot and its tokens
Senses = Sequence[Sequence[Sense]]  # by the word at which they start

_OTHER_SIDE = str.maketrans({WRITTEN: SAID, SAID: WRITTEN})
_DECIMAL = re.compile(r"(?<![\d.])(\d*)\.(\d+)(?!\.?\d)")
# Parts of the names of slots, and words in values. Model-written.
_NUMBERING = re.compile(
    r"versi[oó]n|release|firmware|build|revision|edition|chapter|section|verse|clause|episode"
    r"|(?<![a-z])(?:ver|v|os|sdk)(?![a-z])"
)
_AMOUNT = re.compile(
    r"amount|price|cost|money|sum|total|fee|tip|budget|balance|rate|percent|quantity|dos[ea]"
    r"|weight|height|length|width|distance|volume|temperature|betrag|preis|montant|prix|precio"
)


def same_value(
    language: "Language", first: Sequence[str], second: Sequence[str], slot: str = ""
) -> bool:
    """Whether a person would say the same for two runs of tokens, and mean the same quantity.

    `$ 4.20` is `four dollars and twenty cents`, and `moon river` is `moonriver`; but `2.50` is
    not `250`, nor `-18` `18`. The `slot`'s name helps to tell a version from an amount.
    """
    one, other = tuple(first), tuple(second)
    if one == other:
        return True
    if language.said_alike(one, other):
        return not _are_two_versions(language, one, other, slot)
    return language.spelled_alike(one, other)


def spelled_alike(language: "Language", first: tuple[str, ...], second: tuple[str, ...]) -> bool:
    """Whether one side spells the other, as "whiskey two zero alpha bravo" does `w2 0ab`."""
    from noisyfs.language.spelling_runs import is_spelling_of  # which imports this module

    return is_spelling_of(first, second, language) or is_spelling_of(second, first, language)


def _are_two_versions(
    language: "Language", first: tuple[str, ...], second: tuple[str, ...], slot: str
) -> bool:
    """Whether a closing zero tells two decimals apart: `3.10` is `3.1` in euros, not in Python."""
    pairs = product(language.decimals_in(first), language.decimals_in(second))
    longer = [
        max(one, other)
        for one, other in pairs
        if one != other and one[0] == other[0] and one[1].rstrip("0") == other[1].rstrip("0")
    ]
    if not longer:
        return False
    tokens, slot = first + second, slot.lower()
    if _NUMBERING.search(" ".join((slot, *tokens))):
        return any(fraction.strip("0") for _, fraction in longer)
    is_measure = any(is_symbol(token) or language.is_unit(token) for token in tokens)
    if is_measure or _AMOUNT.search(slot):
        return False
    # With nothing to go by, a wrong value is the worse mistake; but `0.10` and `2.50` are amounts.
    return any(whole and re.fullmatch("[1-46-9]0", fraction) for whole, fraction in longer)


def decimals_in(language: "Language", tokens: Sequence[str]) -> list[tuple[str, str]]:
    """The digits before and after each point, with no leading zeros."""
    return [(whole.lstrip("0"), part) for whole, part in _DECIMAL.findall(" ".join(tokens))]


def said_alike(language: "Language", first: tuple[str, ...], second: tuple[str, ...]) -> bool:
    """Whether some reading of one side is a reading of the other."""

    def senses(tokens: Sequence[str]) -> Senses:
        ordered = (tokens[index] for index in language.spoken_order(tokens))
        return [
            [Sense(n, n + 1, re.sub("[ ']", "", words)) for words in language.readings(fold(token))]
            for n, token in enumerate(ordered)
        ]

    return _same_digits(first, second) and share_a_reading(senses(first), senses(second))


def _same_digits(first: Sequence[str], second: Sequence[str]) -> bool:
    """Whether the digits of two sides can agree: in French, `20 2` is said as `22` is."""
    one, other = (list(filter(re.compile(r"\d").search, side)) for side in (first, second))
    if not one or not other or len(one) == len(other):
        return True
    ours, theirs = (re.findall(r"\d+", " ".join(side)) for side in (one, other))
    digits = "".join(ours)
    is_one_string = len(digits) >= SHORTEST_DIGIT_STRING and digits == "".join(theirs)
    return is_one_string or {*ours} <= {*theirs} or {*theirs} <= {*ours}


def share_a_reading(first: Senses, second: Senses) -> bool:
    """Whether a path through each graph of senses spells the same, wherever its words break."""
    sides = first, second
    # A state: the words read on each side, and what either has said beyond the other.
    states, seen = [(0, 0, "", "")], set()
    while states:
        if (state := states.pop()) in seen:
            continue
        seen.add(state)
        read, ahead = state[:2], state[2:]
        if not any(ahead) and read == (len(first), len(second)):
            return True
        for side in (0, 1):
            if ahead[side] or read[side] == len(sides[side]):
                continue
            other = ahead[1 - side]
            for sense in sides[side][read[side]]:
                said = sense.spelling.translate(_OTHER_SIDE) if side else sense.spelling
                if said.startswith(other) or other.startswith(said):
                    rest = said[len(other) :], other[len(said) :]
                    step = (read[0], sense.end) if side else (sense.end, read[1])
                    states.append((*step, rest[side], rest[1 - side]))
    return False


def kept_values(
    language: "Language", reference: Iterable[LabelledValue], found: Iterable[LabelledValue]
) -> list[bool]:
    """For each reference value, whether `found` holds it under the same label."""
    unused, kept = list(found), []
    for label, tokens in reference:
        for index, (found_label, found_tokens) in enumerate(unused):
            if found_label == label and language.same_value(tokens, found_tokens, label):
                del unused[index]
                kept.append(True)
                break
        else:
            kept.append(False)
    return kept
