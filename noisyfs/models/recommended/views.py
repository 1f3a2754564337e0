"""Sums an utterance up as one vector, from which its intent is told."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from noisyfs.corpus.utterance import Utterance
from noisyfs.models.embeddings.base import Embedder, Tokens
from noisyfs.models.recommended.arrays import solve_ridge, unit
from noisyfs.models.recommended.words import EmbeddedWords

# A view is one way of pooling the words. These are the words outside slots, by their mean in the
# low layer, their mean in the higher ones, and their maximum; the sentence vector; and the
# opening words.
VIEW_OF_BLOCK = np.array([0, 1, 1, 2, 3, 4])  # a block is as long as one layer's vector
SENTENCE = 4  # its block
_SAME_VIEW = (VIEW_OF_BLOCK[:, None] == VIEW_OF_BLOCK).astype(np.float32)
_OPENING_DECAY = np.float32(0.6)  # each word's weight in the last view, against the word before
_OUTSIDE_WEIGHT = 1.1  # of a word outside slots; one inside weighs up to 1 less
_DETECTOR_ROWS, _DETECTOR_RIDGE = 256, 0.3


class Viewer(NamedTuple):
    """Pools an utterance's words. Those of slot values count less, as they say little of intent."""

    centre: np.ndarray  # (layers, size): the mean token
    detector: np.ndarray  # (2 * size,): how much a token looks like part of a value

    @classmethod
    def fit(cls, embedder: Embedder, rows: Sequence[Utterance]) -> "Viewer":
        rows = rows[:: -(-len(rows) // _DETECTOR_ROWS)]
        words = EmbeddedWords([row.tokens for row in rows], embedder)
        centre = words.centre()
        x = _low_layers(words.directions(centre))
        y = np.array([tag != "O" for row in rows for tag in row.tags], np.float32)
        if not y.any():
            return cls(centre, np.zeros(x.shape[1], np.float32))
        if len(x) < x.shape[1]:
            return cls(centre, x.T @ solve_ridge(x @ x.T, y, _DETECTOR_RIDGE))
        return cls(centre, solve_ridge(x.T @ x, x.T @ y, _DETECTOR_RIDGE))

    def views(self, embedder: Embedder, utterances: Sequence[Tokens]) -> np.ndarray:
        """Give each utterance's views, each of length 1: (utterances, blocks, size)."""
        found = np.zeros((len(utterances), len(VIEW_OF_BLOCK), self.centre.shape[1]), np.float32)
        for blocks, matrix in zip(found, embedder.each(utterances), strict=True):
            vectors = matrix.astype(np.float32).reshape(-1, *self.centre.shape)
            blocks[SENTENCE] = vectors[0, -1]
            if len(words := vectors[1:]):
                directions = unit(words - self.centre)
                outside = _OUTSIDE_WEIGHT - (_low_layers(directions) @ self.detector).clip(0, 1)
                opening = _OPENING_DECAY ** np.arange(len(words), dtype=np.float32)
                weighted = outside[:, None, None] * directions
                blocks[:3], blocks[3] = weighted.sum(axis=0), weighted[:, 1].max(axis=0)
                blocks[5] = opening @ unit(words[:, 1])
        return each_to_unit(found)


def each_to_unit(views: np.ndarray) -> np.ndarray:
    """Scale each view of (utterances, blocks, size) to length 1, in place."""
    squares = np.einsum("ubi,ubi->ub", views, views) @ _SAME_VIEW
    views /= np.sqrt(np.maximum(squares, 1e-24))[:, :, None]
    return views


def _low_layers(directions: np.ndarray) -> np.ndarray:
    return unit(directions[:, :2].reshape(len(directions), 2 * directions.shape[2]))
