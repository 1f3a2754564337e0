"""Sums an utterance up as one vector, from which its intent is told."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from noisyfs.corpus.utterance import Utterance
from noisyfs.models.embeddings.base import Embedder, Tokens
from noisyfs.models.recommended.arrays import solve_ridge, unit
from noisyfs.models.recommended.words import LAYER_SIZE, LAYERS, Words

# A view is one way of pooling the words. These are the words outside slots, by their mean in the
# low layer, their mean in the higher ones, and their maximum; the sentence vector; and the
# opening words.
_SIZES = np.array([1, 2, 1, 1, 1]) * LAYER_SIZE
VIEWS = [slice(end - size, end) for size, end in zip(_SIZES, _SIZES.cumsum(), strict=True)]
SENTENCE = VIEWS[3]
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
        words = Words([row.tokens for row in rows], embedder)
        centre = words.centre()
        x = _low_layers(words.directions(centre))
        y = np.array([tag != "O" for row in rows for tag in row.tags], np.float32)
        if not y.any():
            return cls(centre, np.zeros(x.shape[1], np.float32))
        if len(x) < x.shape[1]:
            return cls(centre, x.T @ solve_ridge(x @ x.T, y, _DETECTOR_RIDGE))
        return cls(centre, solve_ridge(x.T @ x, x.T @ y, _DETECTOR_RIDGE))

    def views(self, embedder: Embedder, utterances: Sequence[Tokens]) -> np.ndarray:
        """Each utterance's views side by side, each of length 1: (utterances, total size)."""
        found = np.zeros((len(utterances), VIEWS[-1].stop), np.float32)
        for row, matrix in zip(found, embedder.each(utterances), strict=True):
            vectors = matrix.astype(np.float32).reshape(-1, len(LAYERS), LAYER_SIZE)
            row[SENTENCE] = vectors[0, -1]
            if len(words := vectors[1:]):
                directions = unit(words - self.centre)
                outside = _OUTSIDE_WEIGHT - (_low_layers(directions) @ self.detector).clip(0, 1)
                opening = _OPENING_DECAY ** np.arange(len(words), dtype=np.float32)
                row[: VIEWS[1].stop] = outside @ directions.reshape(len(words), -1)
                row[VIEWS[2]] = (outside[:, None] * directions[:, 1]).max(axis=0)
                row[VIEWS[4]] = opening @ unit(words[:, 1])
        return each_to_unit(found)


def each_to_unit(views: np.ndarray) -> np.ndarray:
    """Scale each view of (utterances, total size) to length 1, in place."""
    for view in VIEWS:
        views[:, view] = unit(views[:, view])
    return views


def _low_layers(directions: np.ndarray) -> np.ndarray:
    return unit(directions[:, :2].reshape(-1, 2 * LAYER_SIZE))
