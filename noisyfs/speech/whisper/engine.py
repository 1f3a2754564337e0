"""The Whisper recogniser for CPUs."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.weights import Weights
from noisyfs.speech.audio import SAMPLE_RATE, split_at_pauses
from noisyfs.speech.interfaces import Clip, Recogniser, loaded_once
from noisyfs.speech.whisper.decoding import MAX_TOKENS, GreedyDecoder
from noisyfs.speech.whisper.network import GRAPH_VERSION, WhisperNetwork

DEFAULT_MODEL = "base.en"
# The short window was measured on this checkpoint alone. On `tiny`, `base` and `small` it drops the
# ends of sentences, so every other one gets the full window.
_MEASURED_REVISION = "911407f4214e0e1d82085af863093ec0b66f9cd6"
WINDOW_SECONDS = 30
# Outside this range, the short window was measured to make more errors than the full one.
_SHORTEST_S, _LONGEST_S = 1, 12


def whisper_weights(model: str) -> Weights:
    """Resolve `base.en`, a Hub name or a folder."""
    if model == DEFAULT_MODEL and not Path(model).is_dir():
        model += f"@{_MEASURED_REVISION}"
    weights = Weights.find(model, short_for="openai/whisper-")
    if weights.config().get("model_type") != "whisper":
        raise NoisyfsError(f"{model} is not a Whisper model. For a CTC model, use `--asr ctc`.")
    return weights


@loaded_once
def _load(weights: Weights) -> tuple[WhisperNetwork, GreedyDecoder]:
    network = WhisperNetwork(weights)
    return network, GreedyDecoder(weights, network)


def repeats_itself(tokens: list[int]) -> bool:
    runs = list(zip(tokens, tokens[1:], tokens[2:], strict=False))
    return len(set(runs)) < len(runs)


class Whisper(Recogniser):
    thread_safe = True

    def __init__(self, model: str = DEFAULT_MODEL, full_window: bool = False) -> None:
        self._weights = whisper_weights(model)
        self._full_window = full_window or self._weights.revision != _MEASURED_REVISION

    @property
    def settings(self) -> dict[str, Any]:
        return {
            "engine": "whisper",
            "model": self._weights.name,
            "revision": self._weights.revision,
            "window": "full" if self._full_window else "short",
            "runtime": f"onnx-int8-v{GRAPH_VERSION}",
        }

    @contextmanager
    def running(self) -> Iterator[None]:
        _load(self._weights)
        yield

    def recognise(self, clip: Clip) -> str:
        parts = split_at_pauses(clip.samples, WINDOW_SECONDS)
        return "".join(self._recognise(part, clip.draft) for part in parts)

    def _recognise(self, samples: np.ndarray, draft: str) -> str:
        network, decoder = _load(self._weights)
        seconds = len(samples) / SAMPLE_RATE
        if not self._full_window and _SHORTEST_S <= seconds <= _LONGEST_S:
            faster_than_speech = min(8 + round(8 * seconds), MAX_TOKENS)
            encoding = network.encode(samples, full_window=False)
            tokens = decoder.decode(encoding, draft, faster_than_speech)
            # Too few tokens means that it stopped early; too many, that it looped.
            if seconds < len(tokens) < faster_than_speech and not repeats_itself(tokens):
                return decoder.tokenizer.decode(tokens)
        tokens = decoder.decode(network.encode(samples, full_window=True), draft, MAX_TOKENS)
        return decoder.tokenizer.decode(tokens)
