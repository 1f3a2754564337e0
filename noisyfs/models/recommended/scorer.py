"""The learned part of the tagger: how alike two tokens are, and how good a span is.

It sees similarities and ridge scores, never a label's identity, so it carries over to slots that
it has not met.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from noisyfs.models.recommended.arrays import (
    Array,
    dot_products,
    gelu,
    group_maximum,
    library,
    like,
    softmax,
    unit,
    with_zero_row,
)
from noisyfs.models.recommended.sounds import Sounds

TYPE, OPEN, CLOSE, SPAN = range(4)  # the ridge heads
SPAN_VIEWS = 5  # the whole span, its first and last token, and the one on either side
_EDGE_SIMILARITY = 0.5  # of the edge of one utterance to that of another
_LEAST_SCORE = -12  # weaker candidates are all equally hopeless
_HIDDEN_GAIN = 3  # lets a small network move the log odds far
_KERNEL_CELLS = 2**15  # worked on at once, so that they stay in the processor's cache


class TokenFeatures(NamedTuple):
    """What the kernels compare about each token."""

    layers: np.ndarray  # (layers, tokens, size)
    projected: Array  # (tokens, projection)
    identity: np.ndarray  # (tokens,), equal where two tokens are the same word
    sounds: Sounds  # for a noise-aware scorer
    intent: np.ndarray  # (tokens,), of each token's utterance
    left: np.ndarray  # (tokens,): each one's neighbour, as in `EmbeddedWords`
    right: np.ndarray


class Scorer:
    """Compares tokens and rates candidate spans, by the weights that `metatrain` describes.

    A noise-aware one also compares words by their sound, and a span with its rivals.
    """

    def __init__(self, weights: Mapping[str, Array]) -> None:
        self._weights = weights
        self.library = library(weights["ridge"])
        self.noise_aware = "sound_blends" in weights
        self.ridges = self.library.exp(weights["ridge"])

    def _linear(self, name: str, x: Array) -> Array:
        return x @ self._weights[f"{name}.weight"].T + self._weights.get(f"{name}.bias", 0)

    def project(self, directions: np.ndarray) -> Array:
        """Map (tokens, layers, size) to unit vectors in the learned space: (tokens, projection)."""
        flat = directions.reshape(-1, self._weights["projection.weight"].shape[1])
        return unit(dot_products(like(self.ridges, flat), self._weights["projection.weight"]))

    def probes(self, projected: Array) -> Array:
        """Learned features of each token, for each view of a span: (views, tokens, probes)."""
        found = self._linear("probes", 4 * projected)
        return found.reshape(len(found), SPAN_VIEWS, -1).swapaxes(0, 1)

    def _similarities(self, rows: TokenFeatures, support: TokenFeatures) -> Array:
        """Two blends of the ways to compare tokens, for a token itself and for it as context."""
        xp, blends = self.library, self._weights["blends"]
        ways = [
            *like(blends, dot_products(rows.layers, support.layers)),
            dot_products(rows.projected, support.projected),
            like(blends, rows.identity[:, None] == support.identity),
        ]
        if self.noise_aware:
            ways.append(like(blends, rows.sounds.likeness(support.sounds)))
            blends = xp.hstack([blends, self._weights["sound_blends"]])
        shares = softmax(blends)

        def block(part: slice) -> Array:
            return xp.tensordot(shares, xp.stack([way[part] for way in ways]), 1)

        return self._in_blocks(block, len(shares), *ways[0].shape)

    def _in_blocks(
        self, block: Callable[[slice], Array], kinds: int, rows: int, columns: int
    ) -> Array:
        """Fill a (kinds, rows, columns) array with what `block` gives for a few rows at a time."""
        xp = self.library
        whole = xp.empty((kinds, rows, columns), dtype=xp.float32)
        step = max(_KERNEL_CELLS // columns, 1) if xp is np else rows
        for start in range(0, rows, step):
            part = slice(start, start + step)
            whole[:, part] = block(part)
        return whole

    def kernels(self, rows: TokenFeatures, support: TokenFeatures) -> Array:
        """Say how like each support token each token is: (3, tokens, support tokens).

        The three kernels are for a token's type, for opening a slot, and for closing one.
        """
        xp = self.library
        tokens, context = self._similarities(rows, support)
        context = with_zero_row(xp.hstack([context, 0 * context[:, :1]]))
        context[-1, -1] = _EDGE_SIMILARITY
        sharpness, mixtures, bonus = (
            xp.exp(self._weights[name]) for name in ("sharpness", "terms", "same_intent")
        )

        def block(part: slice) -> Array:
            token = tokens[part]
            left = context[rows.left[part]][:, support.left]
            right = context[rows.right[part]][:, support.right]
            near = xp.exp(sharpness * (token - 1))
            pairs = (near * xp.exp(sharpness / 2 * (side - 1)) for side in (left, right))
            terms = xp.stack([token, near, left, right, *pairs, xp.ones_like(token)])
            is_same_intent = like(token, rows.intent[part, None] == support.intent)
            return xp.tensordot(mixtures, terms, 1) * (1 + bonus[:, None, None] * is_same_intent)

        return self._in_blocks(block, len(mixtures), *tokens.shape)

    def log_odds(self, evidence: Array, probed: Array, sound_evidence: np.ndarray | None) -> Array:
        """Give each candidate's log odds against leaving its tokens out of every slot.

        Each argument is (candidates, features), and the result is (candidates,).
        """
        direct = self._linear("direct", evidence)
        inner = self._linear("hidden.0", self.library.hstack([evidence, probed]))
        if sound_evidence is not None:
            extra = self._linear("by_sound", like(evidence, sound_evidence))
            direct, inner = direct + extra[:, :1], inner + extra[:, 1:]
        return (direct + _HIDDEN_GAIN * self._linear("hidden.2", gelu(inner)))[:, 0]

    def rescore_against_rivals(
        self, score: Array, slot: np.ndarray, place: np.ndarray, uses: np.ndarray
    ) -> Array:
        """Adjust each score by the best ones for the same slot and for the same words.

        A garbled value looks like nothing, but may be the best for a slot that is seldom absent.
        Every array is (candidates,). `slot` is equal for one label in one utterance, and `place`
        for one span; `uses` is how often a row of the intent has the label.
        """
        xp, own = self.library, score.clip(_LEAST_SCORE)
        of_slot, of_place = group_maximum(own, slot), group_maximum(own, place)
        scores = xp.stack([own, of_slot, of_slot - own, of_place - own], 1) / 4
        views = xp.hstack([scores, like(own, np.column_stack([uses, np.log(uses) / 2]))])
        hidden = gelu(self._linear("against_rivals.0", views))
        return score + _HIDDEN_GAIN * self._linear("against_rivals.2", hidden)[:, 0]
