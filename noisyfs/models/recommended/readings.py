"""Rewrites a self-correction for each value that it may take back, and gathers the evidence."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from noisyfs.models.embeddings.base import Tokens
from noisyfs.models.recommended.arrays import unit
from noisyfs.models.recommended.decode import decode
from noisyfs.models.recommended.slots import SlotFiller
from noisyfs.models.recommended.tagger import Candidates
from noisyfs.models.recommended.words import EmbeddedWords

Order = list[int]  # some of a request's tokens, by their places in it
EVIDENCE = 16  # numbers for each reading; the first marks the request as it stands
_BEST_VALUES, _BEST_JUST_BEFORE = 4, 3  # the spans that are tried as the one taken back
_LEAD = 2  # words, such as "for the", that may come before the new value
_HOPELESS, _CERTAIN = -10.0, 8.0  # a span's log odds are kept between these
_SCALE = 4  # only brings each kind of evidence to a similar range


class Reading(NamedTuple):
    """One way to read a request with a cue, with the evidence for it."""

    order: Order
    evidence: np.ndarray


class _Swap(NamedTuple):
    """A request in which the words after its cue stand in for an earlier span."""

    order: Order
    start: int  # of the old span, and of the new words
    end: int  # of the old span
    new_end: int
    gap: int  # words between the old span and the cue
    repeated: int  # words before the old span that were said again, as "to" in "no, to Denver"
    is_ending_repeated: bool  # as in "the jazz playlist, no, the rock playlist"


class _Rated(NamedTuple):
    """Some utterances, with the tagger's score for each of their spans."""

    words: EmbeddedWords
    spans: Candidates


def readings(
    slots: SlotFiller,
    tokens: Tokens,
    intent: str,
    before: Order,
    cue: Order,
    after: Order,
    named: tuple[int, int] | None = None,
) -> list[Reading]:
    """List the ways to read the words `before` and `after` a cue. The first changes nothing.

    `named` is the span that is taken back, if the speaker said which.
    """

    def rated(orders: list[Order]) -> _Rated:
        words = EmbeddedWords([tuple(tokens[n] for n in order) for order in orders], slots.embedder)
        return _Rated(words, slots.candidates(words, [intent] * len(orders)))

    said = rated([before])
    places = _likeliest(said.spans, len(before))
    if named and set(range(*named)) <= set(before):
        start = before.index(named[0])
        places = [(start, min(start + named[1] - named[0], len(before)))]
    swaps = [_swap(tokens, before, after, *place) for place in places]
    tagger, unchanged = slots.tagger(intent), before + cue + after
    rewritten = rated([unchanged, *(swap.order for swap in swaps)])
    as_it_stands, *totals = (tagging.score for tagging in decode(tagger, *rewritten))
    gain = np.tanh((max(totals) - as_it_stands) / _SCALE)
    found = [Reading(unchanged, np.eye(EVIDENCE)[0])]
    for swap, offset, total in zip(swaps, rewritten.words.starts[1:], totals, strict=True):
        of_values = _value_evidence(swap, said, rewritten, offset, len(tagger.labels))
        evidence = [0, (total - max(totals)) / _SCALE, gain, *of_values]
        found.append(Reading(swap.order, np.array(evidence, float)))
    return found


def _value_evidence(
    swap: _Swap, said: _Rated, rewritten: _Rated, offset: int, label_count: int
) -> list[float]:
    """Say how well the old words and the new fit one slot. The swap's tokens start at `offset`."""
    old, new = said.spans, rewritten.spans
    is_old = (old.first == swap.start) & (old.last == swap.end - 1)
    old_by_label = np.full(label_count, _HOPELESS)
    old_by_label[old.label[is_old]] = old.score[is_old]
    pairs = np.column_stack([old_by_label[new.label], new.score]).clip(_HOPELESS, _CERTAIN)
    lead, left_over = new.first - offset - swap.start, offset + swap.new_end - 1 - new.last
    is_in_place = (lead >= 0) & (lead <= _LEAD) & (left_over >= 0)
    best = np.argmax(np.where(is_in_place, pairs.sum(axis=1) - lead, -np.inf))
    old_value = said.words.vectors[swap.start : swap.end]
    new_value = rewritten.words.vectors[new.first[best] : new.last[best] + 1]
    cosines = (unit(old_value.mean(axis=0)) * unit(new_value.mean(axis=0))).sum(axis=1)
    return [
        *pairs[best] / _SCALE,
        pairs[best].min() / _SCALE,
        *_SCALE * cosines[:2],  # in the two lower layers
        abs(np.log(len(old_value) / len(new_value))),
        swap.gap == 0,
        swap.gap == 1,
        min(swap.repeated, 2),
        swap.is_ending_repeated,
        lead[best],
        left_over[best] == 0,
        left_over[best] > 0 and swap.gap > 0,
    ]


def _likeliest(spans: Candidates, length: int) -> list[tuple[int, int]]:
    """Choose the spans that may have been taken back: the best, and the best at the very end."""
    ranked = np.argsort(-spans.score)
    edges = zip(spans.first[ranked].tolist(), (spans.last[ranked] + 1).tolist(), strict=True)
    distinct = list(dict.fromkeys(edges))
    at_end = [span for span in distinct if span[1] == length]
    return list(dict.fromkeys(distinct[:_BEST_VALUES] + at_end[:_BEST_JUST_BEFORE]))


def _swap(tokens: Tokens, before: Order, after: Order, start: int, end: int) -> _Swap:
    said, new = ([tokens[place] for place in order] for order in (before, after))
    overlaps = range(min(start, len(new) - 1) + 1)
    repeated = max(n for n in overlaps if new[:n] == said[start - n : start])
    is_ending_repeated = end < len(said) and holds(new[repeated + 1 :], said[end:])
    order = before[: start - repeated] + after + before[end:] * (not is_ending_repeated)
    new_end = start - repeated + len(new)
    return _Swap(order, start, end, new_end, len(said) - end, repeated, is_ending_repeated)


def holds(tokens: Sequence[str], part: Sequence[str]) -> bool:
    """Whether `part` occurs in `tokens`, word for word."""
    return any(tokens[n : n + len(part)] == part for n in range(len(tokens) - len(part) + 1))
