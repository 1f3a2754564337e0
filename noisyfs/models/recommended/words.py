"""Utterances laid end to end, as arrays with a row for each token."""

import re
from collections.abc import Sequence

import numpy as np

from noisyfs.language import Language
from noisyfs.models.embeddings.base import Embedder, Tokens
from noisyfs.models.recommended.arrays import unit
from noisyfs.models.recommended.encoders import LAYER_COUNT


def label_words(label: str, language: Language) -> Tokens:
    """Read a label as words: `IN:GET_EVENT`, `getEvent` and `get-event` are `get event`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", re.sub(r"^(IN|SL):", "", label))
    return tuple(language.tokenise(spaced))


def without_shared_prefix(names: list[Tokens]) -> list[Tokens]:
    """Drop the opening words that all names share, since they tell none apart."""
    while len(names) > 1 and all(len(name) > 1 and name[0] == names[0][0] for name in names):
        names = [name[1:] for name in names]
    return names


class EmbeddedWords:
    """Holds a batch of embedded utterances, with no padding.

    `vectors` is (tokens, layers, size) and `wholes` (utterances, layers, size). `starts` is
    (utterances,); `utterance`, `position`, `remaining`, `left` and `right` are (tokens,).
    """

    def __init__(self, utterances: Sequence[Tokens], embedder: Embedder) -> None:
        matrices = embedder.embed(utterances)
        self.utterances = utterances
        self.tokens = [token for tokens in utterances for token in tokens]
        self.wholes = _by_layer([matrix[:1] for matrix in matrices])
        self.vectors = _by_layer([matrix[1:] for matrix in matrices])
        lengths = np.array(list(map(len, utterances)))
        index = np.arange(len(self.tokens))
        self.utterance = np.repeat(np.arange(len(lengths)), lengths)
        self.starts = lengths.cumsum() - lengths
        self.position = index - self.starts[self.utterance]
        self.remaining = lengths[self.utterance] - self.position
        # One past the last token stands for the edge of an utterance.
        self.left = np.where(self.position > 0, index - 1, len(index))
        self.right = np.where(self.remaining > 1, index + 1, len(index))

    def centre(self) -> np.ndarray:
        """Give the mean token vector: (layers, size)."""
        return self.vectors.sum(axis=0) / max(len(self.tokens), 1)

    def directions(self, centre: np.ndarray) -> np.ndarray:
        """Give each token's unit vector from `centre`: (tokens, layers, size)."""
        return unit(self.vectors - centre)


def _by_layer(matrices: list[np.ndarray]) -> np.ndarray:
    joined = np.concatenate(matrices, dtype=np.float32)
    return joined.reshape(len(joined), LAYER_COUNT, joined.shape[1] // LAYER_COUNT)
