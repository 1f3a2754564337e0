"""Finds where a text says values that were logged apart from it, such as a tool's arguments."""

import unicodedata
from collections.abc import Iterator, Sequence

from noisyfs.corpus.catalogue import Value
from noisyfs.corpus.utterance import Piece, Slot, cut_at
from noisyfs.language import Language
from noisyfs.language.tokens import locate

_MOST_SEARCHED_TOKENS = 100  # in a longer text, a value is found only as it is written
_MOST_EXTRA_TOKENS = 7  # `18:30` may be "half past six in the evening"


def place_values(
    text: str, values: Sequence[tuple[str, Value]], language: Language
) -> tuple[list[Piece], list[str]]:
    """Cut a text at the words that say each slot's value, and name the slots that it does not say.

    A value may be said in other words, as 20 is by "twenty". It never takes part of a number.
    """
    text = unicodedata.normalize("NFC", text)
    tokens = language.tokenise(text)
    if locate(text, tokens) is None:
        return [Piece(text)], [slot for slot, _ in values]
    inside = language.inner_edges(tokens) if language.has_quantity(tokens) else set()
    taken: set[int] = set()
    placed, missing = [], []
    # The longest first, so that York does not take its place from New York.
    for slot, value in sorted(values, key=lambda pair: -len(str(pair[1]))):
        spans = (
            (start, end)
            for start, end in _spans_saying(value, tokens, language)
            if taken.isdisjoint(range(start, end)) and inside.isdisjoint((start, end))
        )
        if span := next(spans, None):
            taken.update(range(*span))
            first, last = language.value_range(text, tokens, *span)
            placed.append((first, last, Slot(slot, None if text[first:last] == value else value)))
        else:
            missing.append(slot)
    return cut_at(text, placed), missing


def _spans_saying(
    value: Value, tokens: Sequence[str], language: Language
) -> Iterator[tuple[int, int]]:
    """The ranges of tokens that are the value as it is written, and then those said like it."""
    written = f"{value:.15g}" if isinstance(value, float) else str(value)
    forms = [
        language.tokenise(form) for form in dict.fromkeys([written, written.replace("_", " ")])
    ]
    for form in filter(None, forms):
        starts = range(len(tokens) - len(form) + 1)
        yield from ((n, n + len(form)) for n in starts if tokens[n : n + len(form)] == form)
    wanted = forms[-1]
    if not wanted or len(tokens) > _MOST_SEARCHED_TOKENS:
        return
    is_amount = language.has_quantity(wanted)
    in_amount = [language.has_quantity([token]) for token in tokens]
    for start in range(len(tokens)):
        for end in range(min(start + len(wanted) + _MOST_EXTRA_TOKENS, len(tokens)), start, -1):
            may_match = any(in_amount[start:end]) == is_amount  # which spares most comparisons
            if may_match and language.same_value(tokens[start:end], wanted):
                yield start, end
