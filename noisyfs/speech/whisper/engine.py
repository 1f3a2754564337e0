"""The Whisper recogniser for CPUs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.weights import Weights
from noisyfs.language.aloud import in_own_script
from noisyfs.language.profile import (
    ENGLISH,
    current_language,
    in_own_language,
    is_english,
    language_named,
)
from noisyfs.speech.audio import SAMPLE_RATE, split_at_pauses
from noisyfs.speech.interfaces import Alternative, Clip, Recogniser, loaded_once
from noisyfs.speech.whisper.decoding import ENGLISH_TOKENS, MAX_TOKENS, GreedyDecoder, token_limit
from noisyfs.speech.whisper.network import GRAPH_VERSION, WhisperNetwork
from noisyfs.speech.whisper.ranking import Decoded, decode_plainly, joined, ranked

if TYPE_CHECKING:
    from noisyfs.repair.file import Repair
    from noisyfs.speech.whisper.bias import Bias

DEFAULT_MODEL, MULTILINGUAL_MODEL = "base.en", "base"
# The short window was measured on this checkpoint alone. On `tiny`, `base` and `small` it drops the
# ends of sentences, so every other one gets the full window.
_MEASURED_REVISION = "911407f4214e0e1d82085af863093ec0b66f9cd6"
WINDOW_SECONDS = 30
# Outside this range, the short window was measured to make more errors than the full one.
_SHORTEST_S, _LONGEST_S = 1, 12


def whisper_weights(model: str | None) -> Weights:
    """Resolve `base.en`, a Hub name or a folder; with none, the default for the language."""
    model = model or (DEFAULT_MODEL if is_english() else MULTILINGUAL_MODEL)
    if model == DEFAULT_MODEL and not Path(model).is_dir():
        model += f"@{_MEASURED_REVISION}"
    weights = Weights.find(model, short_for="openai/whisper-")
    if weights.config().get("model_type") != "whisper":
        raise NoisyfsError(f"{model} is not a Whisper model. For a CTC model, use `--asr ctc`.")
    if weights.config()["vocab_size"] == ENGLISH_TOKENS and not is_english():
        raise NoisyfsError(
            f"{weights.name} knows only English, and the language is {current_language().name}. "
            "Name another --asr-model, or another --language."
        )
    return weights


@loaded_once
def _load(weights: Weights, language: str = ENGLISH) -> tuple[WhisperNetwork, GreedyDecoder]:
    network = WhisperNetwork(weights)
    return network, GreedyDecoder(weights, network, language_named(language).iso)


def repeats_itself(tokens: Sequence[int]) -> bool:
    """Whether any three tokens come twice in the same order, as they do in a loop."""
    runs = list(zip(tokens, tokens[1:], tokens[2:], strict=False))
    return len(set(runs)) < len(runs)


class Whisper(Recogniser):
    """Whisper in 8 bits: greedy, unless it is biased or asked for an n-best list."""

    thread_safe = True
    can_be_biased = True

    def __init__(
        self, model: str | None = None, full_window: bool = False, n_best: int = 1
    ) -> None:
        self._weights, self.language = whisper_weights(model), current_language().code
        self._full_window = full_window or self._weights.revision != _MEASURED_REVISION
        self._bias: Bias | None = None
        self.n_best = n_best

    @property
    def settings(self) -> dict[str, Any]:
        return {
            "engine": "whisper",
            "model": self._weights.name,
            "revision": self._weights.revision,
            "window": "full" if self._full_window else "short",
            "runtime": f"onnx-int8-v{GRAPH_VERSION}",
            **({"language": self.language} if self.language != ENGLISH else {}),
            **({"n_best": self.n_best} if self.n_best > 1 else {}),
            **({"bias": self._bias.settings} if self._bias else {}),
        }

    def biased(self, repair: "Repair") -> "Whisper":
        from noisyfs.speech.whisper.bias import Bias

        other = copy(self)
        other._bias = Bias(repair) if repair.strengths.prompt or repair.strengths.fusion else None
        return other

    @contextmanager
    def running(self) -> Iterator[None]:
        _load(self._weights, self.language)
        yield

    @in_own_language
    def recognise(self, clip: Clip) -> str:
        parts = split_at_pauses(clip.samples, WINDOW_SECONDS)
        tokenizer = _load(self._weights, self.language)[1].tokenizer
        texts = (tokenizer.decode(self._decode(part, clip.draft).tokens) for part in parts)
        return in_own_script("".join(texts))

    @in_own_language
    def rank(self, clip: Clip) -> list[Alternative]:
        lists = (
            ranked(self._decode(part, clip.draft), self.n_best)
            for part in split_at_pauses(clip.samples, WINDOW_SECONDS)
        )
        return [Alternative(in_own_script(t), score) for t, score in joined(lists, self.n_best)]

    def _decode(self, samples: np.ndarray, draft: str) -> Decoded:
        network, decoder = _load(self._weights, self.language)
        decode = self._bias.decode if self._bias else decode_plainly
        seconds = len(samples) / SAMPLE_RATE
        limit = token_limit(seconds)
        if not self._full_window and _SHORTEST_S <= seconds <= _LONGEST_S:
            found = decode(decoder, network.encode(samples, full_window=False), draft, limit)
            # Too few tokens means that it stopped early; too many, that it looped.
            if seconds < len(found.tokens) < limit and not repeats_itself(found.tokens):
                return found
            draft = draft or decoder.tokenizer.decode(found.tokens).strip()
        return decode(decoder, network.encode(samples, full_window=True), draft, MAX_TOKENS)
