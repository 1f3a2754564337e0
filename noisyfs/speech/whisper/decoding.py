"""Greedy decoding that checks a draft many tokens at a time.

The draft only saves passes over the decoder: a token is kept when it is the model's own best.
"""

from collections.abc import Sequence

import numpy as np
from tokenizers import Tokenizer

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.textfiles import read_json
from noisyfs.core.weights import Weights
from noisyfs.language import Language
from noisyfs.speech.whisper.draft import Draft
from noisyfs.speech.whisper.network import Encoding, WhisperNetwork

MAX_TOKENS = 224  # Whisper's own limit for one window
_NO_SPEECH_PROBABILITY, _MIN_MEAN_LOG_PROBABILITY = 0.6, -1.0  # and its own test for silence
ENGLISH_TOKENS = 51_864  # a multilingual model has more


def token_limit(seconds: float) -> int:
    """The most tokens to decode for a clip of this length: more than anyone says in English."""
    return min(8 + round(8 * seconds), MAX_TOKENS)


class GreedyDecoder:
    """Knows Whisper's special tokens and those that it must not write, and decodes greedily."""

    def __init__(self, weights: Weights, network: WhisperNetwork, language: Language) -> None:
        self.network, self.language = network, language
        self.tokenizer = Tokenizer.from_file(str(weights.file("tokenizer.json")))
        settings = network.config | read_json(weights.file("generation_config.json"))
        is_multilingual = settings.get("is_multilingual", settings["vocab_size"] > ENGLISH_TOKENS)
        task = [language.iso, "transcribe"] if is_multilingual else []
        self.start = tuple(self._special(n) for n in ("startoftranscript", *task, "notimestamps"))
        self.end = self._special("endoftext")
        self._no_speech = self._special("notimestamps") - 1
        self._allowed = np.zeros(network.config["vocab_size"], np.float32)
        self._allowed[self.end + 1 :] = -np.inf
        self._allowed[settings.get("suppress_tokens") or []] = -np.inf
        self._allowed_first = self._allowed.copy()
        self._allowed_first[settings.get("begin_suppress_tokens") or []] = -np.inf

    def log_probabilities(self, logits: np.ndarray, is_first: bool) -> np.ndarray:
        """The next token's log-probabilities, among the tokens that Whisper may write."""
        return _log_softmax(logits + (self._allowed_first if is_first else self._allowed))

    def predictions(self, encoding: Encoding, tokens: Sequence[int]) -> np.ndarray:
        """The log-probabilities at each step of a given text, and last those of what follows it."""
        past = self.network.no_memory(self.network.config["decoder_layers"])
        logits = self.network.step(encoding, past, [*self.start, *tokens])[0][len(self.start) - 1 :]
        return np.array([self.log_probabilities(row, not n) for n, row in enumerate(logits)])

    def seems_silent(self, first_logits: np.ndarray) -> bool:
        """Whether Whisper takes the clip for silence, by the logits after its first token."""
        return bool(np.exp(_log_softmax(first_logits)[self._no_speech]) > _NO_SPEECH_PROBABILITY)

    def prompt_tokens(self, listed: str, room: int) -> list[int]:
        """A prompt of as many of a list's comma-separated items as fit in `room` tokens."""
        items = listed.removesuffix(".").split(", ")
        while any(items):
            text = f" {self.language.speakable(', '.join(items))}."
            if len(tokens := self.tokenizer.encode(text, add_special_tokens=False).ids) <= room:
                return [self._special("startofprev"), *tokens]
            items.pop()
        return []

    def _special(self, name: str) -> int:
        if (token := self.tokenizer.token_to_id(f"<|{name}|>")) is None:
            raise NoisyfsError(f"this Whisper model's tokenizer lacks <|{name}|>")
        return token

    def decode(self, encoding: Encoding, expected_text: str, limit: int) -> list[int]:
        """Return at most `limit` tokens; none where Whisper hears no speech."""
        draft = Draft(self.tokenizer, expected_text)
        past = self.network.no_memory(self.network.config["decoder_layers"])
        tokens: list[int] = []
        log_probability, seems_silent, fed = 0.0, False, list(self.start)
        while True:
            guesses = draft.guesses()
            logits, past = self.network.step(encoding, past, fed + guesses)
            if not tokens:
                seems_silent = self.seems_silent(logits[0])
            rows = logits[len(fed) - 1 :]
            rows[0] += self._allowed if tokens else self._allowed_first
            rows[1:] += self._allowed
            best = rows.argmax(axis=1).tolist()
            draft.revise(best)
            for row, token, guess in zip(rows, best, [*guesses, None], strict=True):
                if seems_silent:
                    log_probability += _log_softmax(row)[token]
                if token == self.end or len(tokens) == limit:
                    unsure = log_probability / (len(tokens) + 1) < _MIN_MEAN_LOG_PROBABILITY
                    return [] if unsure else tokens
                tokens.append(token)
                draft.follow(token)
                if token != guess:
                    break
            fed = tokens[-1:]
            past = [part[:, : len(self.start) + len(tokens) - 1] for part in past]


def _log_softmax(logits: np.ndarray) -> np.ndarray:
    shifted = logits - logits.max()
    return np.asarray(shifted - np.log(np.exp(shifted).sum()))
