"""Keeps the last few clips' encodings, so that repairing a clip does not encode it again."""

import hashlib
import threading
from collections.abc import Hashable

import numpy as np
from cachetools import LRUCache

from noisyfs.speech.whisper.network import Encoding

_MOST_BYTES = 40_000_000  # about five commands in `base.en`'s short window, or one in its full one


class RecentEncodings:
    """Encodings by their clip's content and whatever made them. Threads can share it."""

    def __init__(self) -> None:
        self._kept: LRUCache[tuple[Hashable, str], Encoding] = LRUCache(_MOST_BYTES, _size)
        self._lock = threading.Lock()

    def get(self, maker: Hashable, samples: np.ndarray) -> Encoding | None:
        key = maker, digest(samples)
        with self._lock:
            return self._kept.get(key)

    def put(self, maker: Hashable, samples: np.ndarray, encoding: Encoding) -> None:
        key = maker, digest(samples)
        with self._lock:
            self._kept[key] = encoding


def _size(encoding: Encoding) -> int:
    """Its bytes, but never over the limit, so that a large model's last clip is still kept."""
    return min(sum(part.nbytes for part in encoding.memory), _MOST_BYTES)


def digest(samples: np.ndarray) -> str:
    """Names a clip by its content."""
    return hashlib.sha256(np.asarray(samples, np.float32).tobytes()).hexdigest()
