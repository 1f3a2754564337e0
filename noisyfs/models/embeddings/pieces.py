"""Word vectors from an encoder that reads word pieces."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from noisyfs.core.cores import blas_threads_for
from noisyfs.core.weights import Weights
from noisyfs.language.tokens import is_unspaced
from noisyfs.models.embeddings.base import Embedder, Tokens

Offsets = list[tuple[int, int]]  # where each piece lies in its text
MAX_PIECES = 512
WORDS_PER_PASS = 128


class PieceEmbedder(Embedder):
    """Gives a word the mean of its pieces' states, in each of `layers`, side by side.

    A layer that is deeper than the encoder stands for its last.
    """

    def __init__(self, encoder: str, layers: Sequence[int]) -> None:
        super().__init__()
        self._weights = Weights.find(encoder)
        self._config = self._weights.config()
        depth = self._config.get("num_hidden_layers") or self._config.get("n_layers") or 0
        self._layers = [layer if layer <= depth else -1 for layer in layers]

    @property
    def settings(self) -> dict[str, Any]:
        weights = self._weights
        return {"encoder": weights.name, "revision": weights.revision, "layers": self._layers}

    @abstractmethod
    def _encode(self, texts: list[str]) -> Iterable[tuple[Offsets, np.ndarray]]:
        """Each text's pieces, with their states: (pieces, size), and perhaps padding below."""

    def _compute(self, batch: Sequence[Tokens]) -> list[np.ndarray]:
        step = WORDS_PER_PASS
        rows = [[t[i : i + step] for i in range(0, max(len(t), 1), step)] for t in batch]
        parts = [part for row in rows for part in row]
        texts, places = zip(*map(_joined, parts), strict=True)
        encoded = zip(places, self._encode(list(texts)), strict=True)
        with blas_threads_for(1):
            pooled = iter([_pool(ranges, *found) for ranges, found in encoded])
        # Only a long utterance's first part keeps its row for the whole.
        return [np.vstack([next(pooled), *(next(pooled)[1:] for _ in row[1:])]) for row in rows]


def _joined(tokens: Tokens) -> tuple[str, Offsets]:
    """The text that the encoder reads, and where each token lies in it."""
    text = ""
    ranges: Offsets = []
    for last, token in pairwise(("", *tokens)):
        text += " " * bool(ranges and not (is_unspaced(last) and is_unspaced(token))) + token
        ranges.append((len(text) - len(token), len(text)))
    return text, ranges


def _pool(ranges: Offsets, offsets: Offsets, pieces: np.ndarray) -> np.ndarray:
    """Average all the pieces, then each token's: from (pieces, size) to (1 + tokens, size)."""
    (starts, ends), (firsts, lasts) = (np.reshape(each, (-1, 2)).T for each in (offsets, ranges))
    members = np.zeros((len(ranges) + 1, len(pieces)), np.float32)
    members[0, : len(offsets)] = 1
    # A piece may hold several Chinese tokens. Special pieces have no characters, and hold none.
    members[1:, : len(offsets)] = (starts < lasts[:, None]) & (firsts[:, None] < ends)
    return members / np.maximum(members.sum(axis=1, keepdims=True), 1) @ pieces
