"""Undoes self-corrections: "to Boston, no wait, Denver" is read as "to Denver".

`cues` finds the words that announce one. Each value before them may be the one that was taken back,
so the request is rewritten for each, and the tagger says which rewriting makes the best request.
The request as it stands competes with them.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from noisyfs.core.spans import Span, spans_of, tags_of
from noisyfs.models.embeddings.base import Tokens
from noisyfs.models.recommended.cues import Cue, cue_log_odds, find_cues
from noisyfs.models.recommended.readings import Order, holds, readings
from noisyfs.models.recommended.slots import SlotFiller
from noisyfs.models.recommended.words import EmbeddedWords

_MOST_CUES = 4  # in one request
_CUE_WEIGHT = 0.5  # the cue network is too sure outside its practice speech
_COST_IF_FAMILIAR = 4.0  # log odds, which outweigh a bare "no"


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
        return [
            [cue for cue in find_cues(tokens, odds) if not self._has_value(tokens, cue)]
            for tokens, odds in zip(queries, log_odds, strict=True)
        ]

    def _has_value(self, tokens: Tokens, cue: Cue) -> bool:
        """Whether it has a phrase that the examples mark, as "or round trip" does."""
        values = (value for row in self._slots.rows for _, value in row.values if len(value) > 1)
        return not cue.named and any(holds(tokens[cue.start : cue.end], v) for v in values)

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
        return _COST_IF_FAMILIAR * any(holds(row.tokens[1:], cue) for row in self._slots.rows)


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
