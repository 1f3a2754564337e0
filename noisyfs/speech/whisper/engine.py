"""The Whisper recogniser for CPUs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.weights import Weights
from noisyfs.language import ENGLISH, Language, language_named
from noisyfs.speech.audio import SAMPLE_RATE, split_at_pauses
from noisyfs.speech.interfaces import Alternative, Clip, Recogniser, loaded_once
from noisyfs.speech.whisper.decoding import ENGLISH_TOKENS, MAX_TOKENS, GreedyDecoder, token_limit
from noisyfs.speech.whisper.network import GRAPH_VERSION, Encoding, Padding, WhisperNetwork
from noisyfs.speech.whisper.ranking import Decoded, decode_plainly, joined, ranked
from noisyfs.speech.whisper.recent import RecentEncodings
from noisyfs.speech.whisper.window import BASE_EN, MEASURED, WindowCheck

DEFAULT_MODEL, MULTILINGUAL_MODEL = "base.en", "base"
WINDOW_SECONDS = 30
# Outside this range, the short window was measured to make more errors than the full one.
_SHORTEST_S, _LONGEST_S = 1, 12
_SURE_END = np.log(0.5)
_LEAST_REPEATED = 0.6  # of a stretch, for what follows it to be a loop; the punctuation may differ


def whisper_weights(model: str | None, language: Language) -> Weights:
    """Resolve `base.en`, a Hub name or a folder; with none, the default for the language."""
    model = model or (DEFAULT_MODEL if language == ENGLISH else MULTILINGUAL_MODEL)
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
    """Whether three tokens or more come again at once, or nearly so, as they do in a loop.

    People repeat themselves too, but with more between: "I would like a flight, but I would like".
    """
    for period in range(1, len(tokens)):
        run = 0
        for earlier, later in zip(tokens, tokens[period:], strict=False):
            run = run + 1 if earlier == later else 0
            if run >= max(3, _LEAST_REPEATED * period):
                return True
    return False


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
        self._weights, self._full_window = whisper_weights(model, language), full_window
        self.language = language_named(language.code)  # whatever tokeniser its rows were made with
        self.n_best = n_best

    @property
    def settings(self) -> dict[str, Any]:
        return {
            "engine": "whisper",
            "model": self._weights.name,
            "revision": self._weights.revision,
            "window": self._window,
            "runtime": f"onnx-int8-v{GRAPH_VERSION}",
            **({"language": self.language.code} if self.language != ENGLISH else {}),
            **({"n_best": self.n_best} if self.n_best > 1 else {}),
        }

    @property
    def _window(self) -> str:
        if self._full_window:
            return "full"
        if (padding := MEASURED.get(self._weights.revision)) is None:
            return "checked"
        is_as_released = self._weights.revision == BASE_EN
        return "short" if is_as_released else f"short-{padding.margin}-{padding.sampled}"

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
        if self._full_window or not _SHORTEST_S <= len(samples) / SAMPLE_RATE <= _LONGEST_S:
            return self._decode_in_full(samples, draft)
        if padding := MEASURED.get(self._weights.revision):
            return self._decode_in_short(samples, draft, padding)
        check = WindowCheck(self._weights, self.language.code)
        if padding := check.padding:
            return self._decode_in_short(samples, draft, padding)
        found = self._decode_in_full(samples, draft)
        if found.tokens and not check.is_done:
            check.add(self.decoder, samples, found.tree.encoding, found.tokens)
        return found

    def _decode_in_full(self, samples: np.ndarray, draft: str) -> Decoded:
        encoding = self.decoder.network.encode(samples, full_window=True)
        return decode_plainly(self.decoder, encoding, draft, MAX_TOKENS)

    def _decode_in_short(self, samples: np.ndarray, draft: str, padding: Padding) -> Decoded:
        """Falls back to the full window if the text seems to loop or to stop early."""
        encoding = self.decoder.network.encode(samples, full_window=False, padding=padding)
        limit = token_limit(encoding.seconds)
        found = decode_plainly(self.decoder, encoding, draft, limit)
        text = self.decoder.tokenizer.decode(found.tokens).strip()
        loops = len(found.tokens) >= limit or repeats_itself(found.tokens)
        if loops or self._seems_cut_short(encoding, found.tokens, text):
            return self._decode_in_full(samples, draft or text)
        return found

    def _seems_cut_short(self, encoding: Encoding, tokens: Sequence[int], text: str) -> bool:
        """Whether there is too little text, or Whisper stopped in mid-sentence and was unsure."""
        if len(tokens) <= encoding.seconds:
            return True
        # `base.en` is spared the second test, so that its text stays as earlier releases gave it.
        if self._weights.revision == BASE_EN or not (text[-1:].isalnum() or text.endswith(",")):
            return False
        return bool(self.decoder.predictions(encoding, tokens)[-1, self.decoder.end] < _SURE_END)
