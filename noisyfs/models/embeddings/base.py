"""Embeds each distinct utterance once."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, pairwise, starmap
from threading import Lock
from typing import Any, Self, TypeVar

import numpy as np
from cachetools import LRUCache

from noisyfs.core.hashing import content_hash
from noisyfs.core.progress import progress
from noisyfs.core.store import Store

Tokens = tuple[str, ...]
T = TypeVar("T")
_HELD_BYTES, _RECENT_BYTES = 2**29, 2**26
_BATCH_WORDS = 1_500
_CHUNK = 500


class Embedder(ABC):
    """Gives an utterance a matrix: a row for the whole, then a row for each token."""

    def __init__(self) -> None:
        # Requests pass through the small cache, so that a server's memory stays level.
        self._held, self._recent = (
            LRUCache[Tokens, np.ndarray](size, lambda vectors: vectors.nbytes)
            for size in (_HELD_BYTES, _RECENT_BYTES)
        )
        self._lock = Lock()  # for the caches; several threads may encode at once
        self._preloaded: dict[Tokens, slice] = {}
        self._dumped: Any = None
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
        """Give a (1 + tokens, size) matrix for each, in half precision, to save memory."""
        with self._lock:
            known = {tokens: self._recall(tokens) for tokens in set(utterances)}
        found = {tokens: vectors for tokens, vectors in known.items() if vectors is not None}
        for batch in _batches(known.keys() - found.keys()):
            found.update(computed := self._in_half_precision(batch))
            with self._lock:
                self._recent.update(computed)
        return [found[tokens] for tokens in utterances]

    def each(self, utterances: Sequence[Tokens]) -> Iterator[np.ndarray]:
        """As `embed`, with only a few of the matrices in hand at a time."""
        with progress("Embedding", len(utterances), is_shown=len(utterances) > _CHUNK) as advance:
            for start in range(0, len(utterances), _CHUNK):
                yield from (chunk := self.embed(utterances[start : start + _CHUNK]))
                advance(len(chunk))

    def hold(self, utterances: Sequence[Tokens]) -> None:
        """Embed a support set, and keep it in the large cache, which requests do not displace."""
        self._held.update(zip(utterances, self.each(utterances), strict=True))

    def prepare(self, utterances: Iterable[Tokens]) -> None:
        """Embed a benchmark's rows, and keep them on disk for later runs.

        Only this writes to disk, so that text sent to `predict` is never stored.
        """
        disk = self._disk = self._disk or Store("embeddings")
        missing = [tokens for tokens in set(utterances) if self._key(tokens) not in disk]
        with progress("Embedding", len(missing), is_shown=len(missing) > _CHUNK) as advance:
            for batch in _batches(missing):
                for tokens, vectors in self._in_half_precision(batch).items():
                    self._held[tokens] = vectors
                    disk.put(self._key(tokens), vectors.tobytes())
                advance(len(batch))

    def dump(self, utterances: Sequence[Tokens]) -> np.ndarray:
        """The utterances' matrices, one below the other."""
        return np.concatenate(list(self.each(utterances)))

    def preload(self, utterances: Sequence[Tokens], dumped: Any) -> None:
        """Use the matrices that `dump` gave, or a lazy slice of the file that holds them."""
        edges = pairwise(accumulate((len(tokens) + 1 for tokens in utterances), initial=0))
        self._preloaded = dict(zip(utterances, starmap(slice, edges), strict=True))
        self._dumped = dumped

    @cached_property
    def _settings_hash(self) -> str:
        return content_hash(self.settings)

    def _key(self, tokens: Tokens) -> str:
        return content_hash(self._settings_hash, tokens)

    def _recall(self, tokens: Tokens) -> np.ndarray | None:
        for cache in (self._held, self._recent):
            if tokens in cache:
                return cache[tokens]
        if tokens in self._preloaded:
            return self._dumped[self._preloaded[tokens]]
        if self._disk and (content := self._disk.get(self._key(tokens))):
            vectors = np.frombuffer(content, np.float16).reshape(len(tokens) + 1, -1)
            return self._held.setdefault(tokens, vectors)
        return None

    def _in_half_precision(self, batch: list[Tokens]) -> dict[Tokens, np.ndarray]:
        computed = zip(batch, self._compute(batch), strict=True)
        return {tokens: vectors.astype(np.float16) for tokens, vectors in computed}


def _batches(utterances: Iterable[Tokens]) -> Iterator[list[Tokens]]:
    """Batch utterances of like length, so that little is padding."""
    batch: list[Tokens] = []
    for tokens in sorted(utterances, key=lambda tokens: (len(tokens), tokens)):
        if batch and (len(batch) + 1) * (len(tokens) + 2) > _BATCH_WORDS:
            yield batch
            batch = []
        batch.append(tokens)
    if batch:
        yield batch


def in_batches(items: Iterable[T], size: Callable[[T], int], most: int) -> Iterator[list[T]]:
    """Cut items, in order, into batches whose sizes add up to `most` or that hold only one."""
    batch, total = list[T](), 0
    for item in items:
        if batch and total + size(item) > most:
            yield batch
            batch, total = [], 0
        batch.append(item)
        total += size(item)
    if batch:
        yield batch


def with_mean_row(words: np.ndarray) -> np.ndarray:
    return np.vstack([words.sum(axis=0) / max(len(words), 1), words])
