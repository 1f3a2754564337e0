"""Keeps the last few clips' encodings, so that repairing a clip does not encode it again."""

import hashlib
import threading
from collections.abc import Hashable

import numpy as np

from noisyfs.speech.whisper.network import Encoding

# About nine commands in `base.en`'s short window, or two clips in its full one.
_MOST_BYTES = 80_000_000


class RecentEncodings:
    """Encodings by their clip's content and whatever made them. Threads can share it.

    The oldest go once they outgrow `most_bytes`, but the newest always stays.
    """

    def __init__(self, most_bytes: int = _MOST_BYTES) -> None:
        self._most_bytes = most_bytes
        self._encodings: dict[tuple[Hashable, bytes], Encoding] = {}
        self._lock = threading.Lock()

    def get(self, maker: Hashable, samples: np.ndarray) -> Encoding | None:
        key = maker, _digest(samples)
        with self._lock:
            return self._encodings.get(key)

    def put(self, maker: Hashable, samples: np.ndarray, encoding: Encoding) -> None:
        key, kept = (maker, _digest(samples)), self._encodings
        with self._lock:
            kept.pop(key, None)
            kept[key] = encoding
            while len(kept) > 1 and self._bytes() > self._most_bytes:
                del kept[next(iter(kept))]

    def _bytes(self) -> int:
        return sum(part.nbytes for each in self._encodings.values() for part in each.memory)


def _digest(samples: np.ndarray) -> bytes:
    return hashlib.sha256(np.asarray(samples, np.float32).tobytes()).digest()
