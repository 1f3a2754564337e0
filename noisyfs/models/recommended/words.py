"""Utterances laid end to end, as tensors with a row for each token."""

import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from noisyfs.language.tokens import tokenise
from noisyfs.models.embeddings.base import Embedder, Tokens
from noisyfs.models.recommended.sounds import sound_key

LAYERS = (4, 8, 12)  # of the encoder
LAYER_SIZE = 768


def label_words(label: str) -> Tokens:
    """Read a label as words: `IN:GET_EVENT`, `getEvent` and `get-event` are `get event`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", re.sub(r"^(IN|SL):", "", label))
    return tuple(tokenise(spaced))


def without_shared_prefix(names: list[Tokens]) -> list[Tokens]:
    """Drop the opening words that all names share, since they tell none apart."""
    while len(names) > 1 and all(len(name) > 1 and name[0] == names[0][0] for name in names):
        names = [name[1:] for name in names]
    return names


class Words:
    """Holds a batch of embedded utterances, with no padding.

    `vectors` is (tokens, layers, size) and `wholes` (utterances, layers, size). `starts` is
    (utterances,); `utterance`, `position`, `remaining`, `left` and `right` are (tokens,).
    """

    def __init__(self, utterances: Sequence[Tokens], embedder: Embedder) -> None:
        matrices = embedder.embed(utterances)
        self.utterances = utterances
        self.tokens = [token for tokens in utterances for token in tokens]
        self.wholes = _by_layer(np.stack([matrix[0] for matrix in matrices]))
        self.vectors = _by_layer(np.concatenate([matrix[1:] for matrix in matrices]))
        lengths = torch.tensor(list(map(len, utterances)))
        index = torch.arange(len(self.tokens))
        self.utterance = torch.repeat_interleave(lengths)
        self.starts = lengths.cumsum(0) - lengths
        self.position = index - self.starts[self.utterance]
        self.remaining = lengths[self.utterance] - self.position
        # One past the last token stands for the edge of an utterance.
        self.left = torch.where(self.position > 0, index - 1, len(index))
        self.right = torch.where(self.remaining > 1, index + 1, len(index))

    @cached_property
    def sounds(self) -> list[str]:
        return list(map(sound_key, self.tokens))

    def centre(self) -> Tensor:
        """Give the mean token vector: (layers, size)."""
        return self.vectors.sum(dim=0) / max(len(self.tokens), 1)

    def directions(self, centre: Tensor) -> Tensor:
        """Give each token's unit vector from `centre`: (tokens, layers, size)."""
        return normalize(self.vectors - centre, dim=2)


def _by_layer(vectors: np.ndarray) -> Tensor:
    return torch.from_numpy(vectors).float().unflatten(1, (len(LAYERS), LAYER_SIZE))


def solve_ridge(kernel: Tensor, targets: Tensor, ridge: Tensor | float) -> Tensor:
    """Fit ridge weights for a (rows, rows) kernel; they have the shape of `targets`."""
    return torch.linalg.solve(kernel + ridge * torch.eye(len(kernel)), targets)
