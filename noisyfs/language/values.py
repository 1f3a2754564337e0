"""Decides when two slot values are the same, and which values a hypothesis keeps."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from noisyfs.language.aloud import same_digits
from noisyfs.language.numbers import NUMBER_WORDS, SAID, WRITTEN, Sense
from noisyfs.language.numerals import roman_value
from noisyfs.language.profile import cached_by_language, is_english
from noisyfs.language.readings import is_plain_word, readings, spellings, spoken_order
from noisyfs.language.senses import PLURAL_NUMBERS, graph_of
from noisyfs.language.times import NAMED_TIMES
from noisyfs.language.tokens import fold
from noisyfs.language.units import UNITS

VALUE_RULE_VERSION = 2  # saved with results; it goes up whenever `same_value` changes its answers
Value = tuple[str, Sequence[str]]  # a label and its tokens
Senses = Sequence[Sequence[Sense]]  # by the word at which they start

_OTHER_SIDE = str.maketrans({WRITTEN: SAID, SAID: WRITTEN})
_SPECIAL = {*NUMBER_WORDS, *PLURAL_NUMBERS, *NAMED_TIMES, "negative", "positive", "dot", "oh"}
_SPECIAL |= {form[-1] for form in UNITS}


def same_value(first: Sequence[str], second: Sequence[str]) -> bool:
    """Whether a person would say the same for two runs of tokens, and mean the same quantity.

    `$ 4.20` is `four dollars and twenty cents`, and `moon river` is `moonriver`; but `2.50` is
    not `250`, nor `-18` `18`. The tokens may be of any version of the tokeniser.
    """
    one, other = tuple(first), tuple(second)
    return one == other or _same_value(one, other)


@cached_by_language(100_000)
def _same_value(first: tuple[str, ...], second: tuple[str, ...]) -> bool:
    if not is_english():
        return same_digits(first, second) and share_a_reading(_aloud(first), _aloud(second))
    if all(map(_has_one_sense, first + second)):
        return "".join(first) == "".join(second)
    one, other = (graph_of(tuple(map(fold, tokens))) for tokens in (first, second))
    return share_a_reading(one.senses, other.senses)


def _aloud(tokens: Sequence[str]) -> Senses:
    """Outside English, a token stands for each of its readings."""
    ordered = (tokens[index] for index in spoken_order(tokens))
    return [
        [Sense(n, n + 1, re.sub("[ ']", "", words)) for words in readings(fold(token))]
        for n, token in enumerate(ordered)
    ]


@lru_cache(maxsize=100_000)
def _has_one_sense(token: str) -> bool:
    is_ordinary = is_plain_word(token) and token not in _SPECIAL and not roman_value(token)
    return is_ordinary and len(spellings(token)) == 1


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


def kept_values(reference: Iterable[Value], found: Iterable[Value]) -> list[bool]:
    """For each reference value, whether `found` holds it under the same label."""
    unused, kept = list(found), []
    for label, tokens in reference:
        for index, (found_label, found_tokens) in enumerate(unused):
            if found_label == label and same_value(tokens, found_tokens):
                del unused[index]
                kept.append(True)
                break
        else:
            kept.append(False)
    return kept
