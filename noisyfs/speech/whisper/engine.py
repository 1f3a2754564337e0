"""The Whisper recogniser for CPUs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.weights import Weights
from noisyfs.language import ENGLISH, Language, language_named
from noisyfs.speech.audio import SAMPLE_RATE, split_at_pauses
from noisyfs.speech.interfaces import Alternative, Clip, Recogniser, loaded_once
from noisyfs.speech.whisper.decoding import ENGLISH_TOKENS, MAX_TOKENS, GreedyDecoder, token_limit
from noisyfs.speech.whisper.network import GRAPH_VERSION, Encoding, WhisperNetwork
from noisyfs.speech.whisper.ranking import Decoded, decode_plainly, joined, ranked
from noisyfs.speech.whisper.recent import RecentEncodings

DEFAULT_MODEL, MULTILINGUAL_MODEL = "base.en", "base"
# The short window was measured on this checkpoint alone. On `tiny`, `base` and `small` it drops the
# ends of sentences, so every other one gets the full window.
_MEASURED_REVISION = "911407f4214e0e1d82085af863093ec0b66f9cd6"
WINDOW_SECONDS = 30
# Outside this range, the short window was measured to make more errors than the full one.
_SHORTEST_S, _LONGEST_S = 1, 12


def whisper_weights(model: str | None, language: Language) -> Weights:
    """Resolve `base.en`, a Hub name or a folder; with none, the default for the language."""
    model = model or (DEFAULT_MODEL if language == ENGLISH else MULTILINGUAL_MODEL)
    if model == DEFAULT_MODEL and not Path(model).is_dir():
        model += f"@{_MEASURED_REVISION}"
    weights = Weights.find(model, short_for="openai/whisper-")
    if weights.config().get("model_type") != "whisper":
        raise NoisyfsError(f"{model} is not a Whisper model. For a CTC model, use `--asr ctc`.")
    if weights.config()["vocab_size"] == ENGLISH_TOKENS and language != ENGLISH:
        raise NoisyfsError(
            f"{weights.name} knows only English, and the language is {language.name}. "
            "Name another --asr-model, or another --language."
        )
    return weights


@loaded_once
def _network(weights: Weights) -> WhisperNetwork:
    return WhisperNetwork(weights)


@loaded_once
def _decoder(weights: Weights, language: Language) -> GreedyDecoder:
    return GreedyDecoder(weights, _network(weights), language)


_recent = RecentEncodings()  # shared, since a recogniser and a repair each have their own `Whisper`


def repeats_itself(tokens: Sequence[int]) -> bool:
    """Whether any three tokens come twice in the same order, as they do in a loop."""
    runs = list(zip(tokens, tokens[1:], tokens[2:], strict=False))
    return len(set(runs)) < len(runs)


class Whisper(Recogniser):
    """Whisper in 8 bits: greedy, unless it is asked for an n-best list."""

    thread_safe = True

    def __init__(
        self,
        model: str | None = None,
        full_window: bool = False,
        n_best: int = 1,
        *,
        language: Language,
    ) -> None:
        # By its code, since the tokeniser of stored rows must not change what is heard.
        self._weights, self.language = (
            whisper_weights(model, language),
            language_named(language.code),
        )
        self._full_window = full_window or self._weights.revision != _MEASURED_REVISION
        self.n_best = n_best

    @property
    def settings(self) -> dict[str, Any]:
        return {
            "engine": "whisper",
            "model": self._weights.name,
            "revision": self._weights.revision,
            "window": "full" if self._full_window else "short",
            "runtime": f"onnx-int8-v{GRAPH_VERSION}",
            **({"language": self.language.code} if self.language != ENGLISH else {}),
            **({"n_best": self.n_best} if self.n_best > 1 else {}),
        }

    @property
    def decoder(self) -> GreedyDecoder:
        """The decoder, with its `network` and `tokenizer`. It is loaded on first use."""
        return _decoder(self._weights, self.language)

    @contextmanager
    def running(self) -> Iterator[None]:
        _ = self.decoder
        yield

    def recognise(self, clip: Clip) -> str:
        parts = split_at_pauses(clip.samples, WINDOW_SECONDS)
        tokenizer = self.decoder.tokenizer
        texts = (tokenizer.decode(self._decode(part, clip.draft).tokens) for part in parts)
        return self.language.in_own_script("".join(texts))

    def rank(self, clip: Clip) -> list[Alternative]:
        lists = (
            ranked(self._decode(part, clip.draft), self.n_best)
            for part in split_at_pauses(clip.samples, WINDOW_SECONDS)
        )
        return [
            Alternative(self.language.in_own_script(t), score)
            for t, score in joined(lists, self.n_best)
        ]

    def encoding(self, samples: np.ndarray, draft: str = "") -> Encoding:
        """What the decoder attends to for a clip of up to 30 s, in the window that suits it.

        A clip that was just recognised is not encoded again. Any other is decoded to choose its
        window, so the answer is the same either way; `draft`, its likely text, speeds that up.
        """
        if len(samples) > WINDOW_SECONDS * SAMPLE_RATE:
            raise ValueError(f"one encoding holds at most {WINDOW_SECONDS} s of audio")
        return _recent.get(self._listener, samples) or self._decode(samples, draft).tree.encoding

    @property
    def _listener(self) -> tuple[str, str, bool]:
        """All but the samples that decides an encoding."""
        return self._weights.revision, self.language, self._full_window

    def _decode(self, samples: np.ndarray, draft: str) -> Decoded:
        found = self._decode_in_best_window(samples, draft)
        _recent.put(self._listener, samples, found.tree.encoding)
        return found

    def _decode_in_best_window(self, samples: np.ndarray, draft: str) -> Decoded:
        decoder, seconds = self.decoder, len(samples) / SAMPLE_RATE
        encode, limit = decoder.network.encode, token_limit(seconds)
        if not self._full_window and _SHORTEST_S <= seconds <= _LONGEST_S:
            found = decode_plainly(decoder, encode(samples, full_window=False), draft, limit)
            # Too few tokens means that it stopped early; too many, that it looped.
            if seconds < len(found.tokens) < limit and not repeats_itself(found.tokens):
                return found
            draft = draft or decoder.tokenizer.decode(found.tokens).strip()
        return decode_plainly(decoder, encode(samples, full_window=True), draft, MAX_TOKENS)
