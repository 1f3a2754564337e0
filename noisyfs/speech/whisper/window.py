"""Chooses how much of a clip's padding to encode: as measured, or by a check on first use.

`python -m benchmarks.whisper margins` makes the table of measured checkpoints.
"""

import json
import threading
from collections.abc import Mapping, Sequence

import numpy as np

from noisyfs.core.hashing import content_hash
from noisyfs.core.store import Store
from noisyfs.core.weights import Weights
from noisyfs.speech.whisper.decoding import GreedyDecoder
from noisyfs.speech.whisper.network import GRAPH_VERSION, Encoding, Padding
from noisyfs.speech.whisper.recent import digest

BASE_EN = "911407f4214e0e1d82085af863093ec0b66f9cd6"
MEASURED = {  # by revision
    "169d4a4341b33bc18d8881c4b69c2e104e1cc0af": Padding(250),  # tiny
    "87c7102498dcde7456f24cfd30239ca606ed9063": Padding(150),  # tiny.en
    "e37978b90ca9030d5170a5c07aadb050351a65bb": Padding(100, 100),  # base
    BASE_EN: Padding(15),  # at 0.018, but any other would change the text of earlier releases
    "973afd24965f72e36ca33b3055d56a652f456b4d": Padding(30, 100),  # small
    "e8727524f962ee844a7319d92be39ac1bd25655a": Padding(30, 100),  # small.en
}
# Divergences, in nats a token. At twice the first, `small.en` misheard more of people's commands;
# beyond the second, `tiny` and `base` cut sentences short.
_FAITHFUL, _USABLE = 0.01, 0.1
CHECKED_CLIPS = 8
_TO_CHECK = (Padding(150), Padding(100, 100))  # wide ones, since so few clips can mislead
_recording = threading.Lock()


def divergences(
    decoder: GreedyDecoder,
    samples: np.ndarray,
    full: Encoding,
    tokens: Sequence[int],
    paddings: Sequence[Padding],
) -> list[float]:
    """How far each padding moves Whisper's predictions from those of the full window.

    It is their Kullback-Leibler divergence, averaged along `tokens`, the full window's text.
    """

    def predictions(encoding: Encoding) -> np.ndarray:
        return np.maximum(decoder.predictions(encoding, tokens), -50)  # some are minus infinity

    wanted = predictions(full)
    found = (predictions(decoder.network.encode(samples, False, padding)) for padding in paddings)
    return [float((np.exp(wanted) * (wanted - each)).sum(axis=1).mean()) for each in found]


def choose_padding(by_padding: Mapping[Padding, float]) -> Padding | None:
    """By their divergences: the cheapest that is faithful, or else the best that is usable."""
    if faithful := [padding for padding, found in by_padding.items() if found <= _FAITHFUL]:
        return min(faithful, key=sum)
    best = min(by_padding, key=by_padding.__getitem__)
    return best if by_padding[best] <= _USABLE else None


class WindowCheck:
    """Finds the padding for a checkpoint that nobody has measured, from its first few clips.

    What it finds is kept in the cache, so it adds up over runs and is not found twice.
    """

    def __init__(self, weights: Weights, language: str) -> None:
        self._key = content_hash("window", weights.revision, language, _TO_CHECK, GRAPH_VERSION)
        self._store = Store("hypotheses")
        self._by_clip = self._read()

    def _read(self) -> dict[str, list[float]]:
        return dict(json.loads(self._store.get(self._key) or "{}"))

    @property
    def is_done(self) -> bool:
        return len(self._by_clip) >= CHECKED_CLIPS

    @property
    def padding(self) -> Padding | None:
        """None stands for the full window: the check is not done, or no padding passed it."""
        if not self.is_done:
            return None
        means = np.mean(list(self._by_clip.values()), axis=0)
        return choose_padding(dict(zip(_TO_CHECK, means, strict=True)))

    def add(
        self, decoder: GreedyDecoder, samples: np.ndarray, full: Encoding, tokens: Sequence[int]
    ) -> None:
        """Compare the paddings on a clip that the full window has just heard as `tokens`."""
        found = divergences(decoder, samples, full, tokens, _TO_CHECK)
        with _recording:
            self._by_clip = self._read()
            if not self.is_done:
                self._by_clip[digest(samples)] = found
                self._store.put(self._key, json.dumps(self._by_clip).encode())
