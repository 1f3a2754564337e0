"""Undoes self-corrections: "to Boston, no wait, Denver" is read as "to Denver".

`cues` finds the words that announce one. Each value before them may be the one that was taken back,
so the request is rewritten for each, and the tagger says which rewriting makes the best request.
The request as it stands competes with them.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from noisyfs.core.spans import Span, spans_of, tags_of
from noisyfs.models.embeddings.base import Tokens
from noisyfs.models.recommended.arrays import unit
from noisyfs.models.recommended.cues import Cue, cue_log_odds, find_cues
from noisyfs.models.recommended.decode import decode
from noisyfs.models.recommended.slots import SlotFiller
from noisyfs.models.recommended.tagger import Candidates
from noisyfs.models.recommended.words import EmbeddedWords

Order = list[int]  # some of a request's tokens, by their places in it
EVIDENCE = 16  # numbers for each reading
_MOST_CUES = 4  # in one request
_BEST_VALUES, _BEST_JUST_BEFORE = 4, 3  # the spans that are tried as the one taken back
_CUE_WEIGHT = 0.5  # the cue network is too sure outside its practice speech
_COST_IF_FAMILIAR = 4.0  # log odds, which outweigh a bare "no"
_LEAD = 2  # words, such as "for the", that may come before the new value
_HOPELESS, _CERTAIN = -10.0, 8.0  # a span's log odds are kept between these


class Reading(NamedTuple):
    """One way to read a request with a cue, with the evidence for it."""

    order: Order
    evidence: np.ndarray


class Corrector:
    """Reads requests as their speakers finally meant them.

    Args:
        weights: From `train_corrector`: the cue network's, and those of a reading's evidence.
    """

    def __init__(self, weights: Mapping[str, np.ndarray], slots: SlotFiller) -> None:
        self._weights, self._slots = weights, slots

    def cues(self, queries: Sequence[Tokens]) -> list[list[Cue]]:
        """Find each query's cues."""
        words = EmbeddedWords(queries, self._slots.embedder)
        log_odds = np.split(cue_log_odds(self._weights, words), words.starts[1:])
        return list(map(find_cues, queries, log_odds))

    def fluent_order(self, tokens: Tokens, cues: Sequence[Cue], intent: str) -> Order:
        """Give the places of the words that were meant, in the order of a fluent request."""
        order, remaining = list(range(cues[0].start)), list(cues[:_MOST_CUES])
        while remaining:
            cue = remaining.pop(0)
            said, after, named = list(range(cue.start, cue.end)), list[int](), cue.named
            # A cue that only ends this correction, as "not Boston" or "instead", is part of it.
            start = cue.end
            if remaining and (remaining[0].named or remaining[0].end == len(tokens)) and not named:
                ending = remaining.pop(0)
                after, start, named = list(range(start, ending.start)), ending.end, ending.named
            end = remaining[0].start if remaining else len(tokens)
            unchanged = order + list(range(cue.start, end))
            if not (after := after + list(range(start, end))):
                return unchanged
            found = readings(self._slots, tokens, intent, order, said, after, named)
            scores = np.stack([each.evidence for each in found]) @ self._weights["readings"]
            scores[0] -= _CUE_WEIGHT * cue.log_odds - self._familiarity(tokens[cue.start : cue.end])
            order = found[scores.argmax()].order if scores.argmax() else unchanged
        return order

    def _familiarity(self, cue: Tokens) -> float:
        """Count against a cue whose words this assistant's examples use in their own sense."""
        return _COST_IF_FAMILIAR * any(_holds(row.tokens[1:], cue) for row in self._slots.rows)


def tags_as_said(tags: Sequence[str], order: Order, length: int) -> list[str]:
    """Move the tags of a fluent request to the places where its words were said.

    A value that a correction cuts in two keeps the part that was said last.
    """
    spans = []
    for label, start, end in spans_of(tags):
        places = order[start:end]
        first = last = max(places)
        while first - 1 in places:
            first -= 1
        spans.append(Span(label, first, last + 1))
    return tags_of(spans, length)


def _holds(tokens: Sequence[str], part: Sequence[str]) -> bool:
    return any(tokens[n : n + len(part)] == part for n in range(len(tokens) - len(part) + 1))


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

    def words_at(order: Order) -> Tokens:
        return tuple(tokens[place] for place in order)

    tagger, said = slots.tagger(intent), EmbeddedWords([words_at(before)], slots.embedder)
    old_spans = slots.candidates(said, [intent])
    places = _likeliest(old_spans, len(before))
    if named and set(range(*named)) <= set(before):
        places = [(start := before.index(named[0]), min(start + named[1] - named[0], len(before)))]
    swaps = [_swap(tokens, before, after, *place) for place in places]
    orders = [before + cue + after, *(swap.order for swap in swaps)]
    words = EmbeddedWords(list(map(words_at, orders)), slots.embedder)
    new_spans = slots.candidates(words, [intent] * len(orders))
    totals = [tagging.score for tagging in decode(tagger, words, new_spans)]
    found = [Reading(orders[0], np.eye(EVIDENCE)[0])]
    for swap, offset, total in zip(swaps, words.starts[1:], totals[1:], strict=True):
        old = np.full(len(tagger.labels), _HOPELESS)
        is_old = (old_spans.first == swap.start) & (old_spans.last == swap.end - 1)
        old[old_spans.label[is_old]] = old_spans.score[is_old].clip(_HOPELESS, _CERTAIN)
        lead, left_over = (
            new_spans.first - offset - swap.start,
            swap.new_end + offset - 1 - new_spans.last,
        )
        rivals = np.flatnonzero((lead >= 0) & (lead <= _LEAD) & (left_over >= 0))
        new = new_spans.score[rivals].clip(_HOPELESS, _CERTAIN)
        best = rivals[np.argmax(old[new_spans.label[rivals]] + new - lead[rivals])]
        pair = old[new_spans.label[best]], new_spans.score[best].clip(_HOPELESS, _CERTAIN)
        values = (
            said.vectors[swap.start : swap.end],
            words.vectors[new_spans.first[best] : new_spans.last[best] + 1],
        )
        old_value, new_value = (unit(value.mean(axis=0)) for value in values)
        is_at_once = swap.end == len(before)
        evidence = [
            0,
            (total - max(totals[1:])) / 4,
            np.tanh((max(totals[1:]) - totals[0]) / 4),
            *np.divide([*pair, min(pair)], 4),
            *4 * (old_value * new_value).sum(axis=1)[:2],
            abs(np.log(len(values[0]) / len(values[1]))),
            is_at_once,
            not is_at_once and len(before) - swap.end <= 1,
            min(swap.repeated, 2),
            swap.is_ending_repeated,
            lead[best],
            left_over[best] == 0,
            left_over[best] > 0 and not is_at_once,
        ]
        found.append(Reading(swap.order, np.array(evidence, float)))
    return found


def _likeliest(spans: Candidates, length: int) -> list[tuple[int, int]]:
    """Choose the spans that may have been taken back: the best, and the best at the very end."""
    ranked = np.argsort(-spans.score)
    edges = zip(spans.first[ranked].tolist(), (spans.last[ranked] + 1).tolist(), strict=True)
    distinct = list(dict.fromkeys(edges))
    at_end = [span for span in distinct if span[1] == length]
    return list(dict.fromkeys(distinct[:_BEST_VALUES] + at_end[:_BEST_JUST_BEFORE]))


class _Swap(NamedTuple):
    """A request in which the words after its cue stand in for an earlier span."""

    order: Order
    start: int  # of the old span, and of the new words
    end: int  # of the old span
    new_end: int
    repeated: int  # words before the old span that were said again, as "to" in "no, to Denver"
    is_ending_repeated: bool  # as in "the jazz playlist, no, the rock playlist"


def _swap(tokens: Tokens, before: Order, after: Order, start: int, end: int) -> _Swap:
    said, new = ([tokens[place] for place in order] for order in (before, after))
    overlaps = range(min(start, len(new) - 1) + 1)
    repeated = max(n for n in overlaps if new[:n] == said[start - n : start])
    is_ending_repeated = end < len(said) and _holds(new[repeated + 1 :], said[end:])
    order = before[: start - repeated] + after + before[end:] * (not is_ending_repeated)
    return _Swap(order, start, end, start - repeated + len(new), repeated, is_ending_repeated)
