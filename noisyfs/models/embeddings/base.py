"""Embeds each distinct utterance once."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from cachetools import LRUCache

from noisyfs.core.hashing import content_hash
from noisyfs.core.progress import progress
from noisyfs.core.store import Store

Tokens = tuple[str, ...]
_MEMORY_BYTES = 2**30
_BATCH_WORDS = 1_500
_SLOW_COUNT = 200


class Embedder(ABC):
    """Gives an utterance a matrix: a row for the whole, then a row for each token."""

    def __init__(self) -> None:
        self._memory = LRUCache[Tokens, np.ndarray](_MEMORY_BYTES, lambda vectors: vectors.nbytes)
        self._disk: Store | None = None

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Copies of a model share its embedder, which fitting never changes."""
        return self

    @property
    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """All that decides the vectors."""

    @abstractmethod
    def _compute(self, batch: Sequence[Tokens]) -> list[np.ndarray]: ...

    @property
    def size(self) -> int:
        return self.embed([("a",)])[0].shape[1]

    def embed(self, utterances: Sequence[Tokens]) -> list[np.ndarray]:
        """A (1 + tokens, size) matrix for each, in half precision, which torch widens quickly."""
        self.embed_in_bulk(utterances)
        return list(map(self._fetch, utterances))

    def _fetch(self, tokens: Tokens) -> np.ndarray:
        vectors = self._recall(tokens)
        return self._compute_and_keep([tokens])[0] if vectors is None else vectors

    def embed_in_bulk(self, utterances: Iterable[Tokens]) -> None:
        """Embed what is not yet known in full batches, so that later calls find it."""
        self._compute_all([tokens for tokens in set(utterances) if self._recall(tokens) is None])

    def _compute_all(self, missing: list[Tokens], disk: Store | None = None) -> None:
        with progress("Embedding", len(missing), is_shown=len(missing) > _SLOW_COUNT) as advance:
            for batch in _batches(missing):
                for tokens, vectors in zip(batch, self._compute_and_keep(batch), strict=True):
                    if disk:
                        disk.put(self._key(tokens), vectors.tobytes())
                advance(len(batch))

    def prepare(self, utterances: Iterable[Tokens]) -> None:
        """Embed a benchmark's rows, and keep them on disk for later runs.

        Only this writes to disk, so that text sent to `predict` is never stored.
        """
        disk = self._disk = self._disk or Store("embeddings")
        missing = [tokens for tokens in set(utterances) if self._key(tokens) not in disk]
        self._compute_all(missing, disk)

    def dump(self, utterances: Sequence[Tokens]) -> np.ndarray:
        return np.concatenate(list(map(self._fetch, utterances)))

    def preload(self, utterances: Sequence[Tokens], dumped: np.ndarray) -> None:
        ends = np.cumsum([len(tokens) + 1 for tokens in utterances])
        for tokens, vectors in zip(utterances, np.split(dumped, ends[:-1]), strict=True):
            self._keep(tokens, vectors)

    @cached_property
    def _settings_hash(self) -> str:
        return content_hash(self.settings)

    def _key(self, tokens: Tokens) -> str:
        return content_hash(self._settings_hash, tokens)

    def _recall(self, tokens: Tokens) -> np.ndarray | None:
        if tokens in self._memory:
            return self._memory[tokens]
        if self._disk and (content := self._disk.get(self._key(tokens))):
            return self._keep(
                tokens, np.frombuffer(content, np.float16).reshape(len(tokens) + 1, -1)
            )
        return None

    def _compute_and_keep(self, batch: list[Tokens]) -> list[np.ndarray]:
        computed = zip(batch, self._compute(batch), strict=True)
        return [self._keep(tokens, vectors.astype(np.float16)) for tokens, vectors in computed]

    def _keep(self, tokens: Tokens, vectors: np.ndarray) -> np.ndarray:
        self._memory[tokens] = vectors
        return vectors


def _batches(utterances: Iterable[Tokens]) -> Iterator[list[Tokens]]:
    """Utterances of like length, so that little is padding."""
    batch: list[Tokens] = []
    for tokens in sorted(utterances, key=lambda tokens: (len(tokens), tokens)):
        if batch and (len(batch) + 1) * (len(tokens) + 2) > _BATCH_WORDS:
            yield batch
            batch = []
        batch.append(tokens)
    if batch:
        yield batch


def with_mean_row(words: np.ndarray) -> np.ndarray:
    return np.vstack([words.sum(axis=0) / max(len(words), 1), words])
