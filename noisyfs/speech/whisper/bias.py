"""Biases Whisper toward one assistant's words and phrasing, and leaves other speech as it was.

The catalogue's values are Whisper's prompt, and a phrase model adds to the scores of a beam search.
Unless the result is plainly a request to this assistant, it must then beat the plain hypothesis.
"""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from noisyfs.repair.file import Repair
from noisyfs.repair.vocabulary import whisper_prompt
from noisyfs.speech.audio import SAMPLE_RATE
from noisyfs.speech.whisper.beam import BeamSearch, Path
from noisyfs.speech.whisper.decoding import GreedyDecoder
from noisyfs.speech.whisper.network import Encoding, Memory
from noisyfs.speech.whisper.phrases import PhraseModel, spoken_words
from noisyfs.speech.whisper.ranking import Decoded, decode_plainly
from noisyfs.speech.whisper.tree import TokenTree

_VERSION = 1  # raise it whenever a hypothesis could change, since it keys the cache
_PROMPT_TOKENS = 200
_WIDTH, _MARGIN = 4, 4.0
# A plain request has at least this log-ratio for each word, and this log-probability a token.
_SURE_RATIO, _SURE_LOG_PROBABILITY, _SURE_WORDS = 4.0, -0.7, 4
# What the ratio counts for against the plain hypothesis, for each unit of the two strengths.
_TRUST_BY_FUSION, _TRUST_BY_PROMPT = 0.5, 0.25


@dataclass(frozen=True)
class _Assistant:
    """A repair as a key for caches: by its words and phrasing, whatever its strengths."""

    fingerprint: str
    repair: Repair = field(compare=False)


@lru_cache(maxsize=16)
def _phrase_model(assistant: _Assistant) -> PhraseModel:
    return PhraseModel(assistant.repair)


@lru_cache(maxsize=8)
def _prompt_memory(assistant: _Assistant, room: int, decoder: GreedyDecoder) -> Memory | None:
    """The prompt's keys and values, computed once, against silence, and used for every clip."""
    tokens = decoder.prompt_tokens(whisper_prompt(assistant.repair), room)
    if not tokens:
        return None
    network = decoder.network
    silence = network.encode(np.zeros(SAMPLE_RATE, np.float32), full_window=False)
    return network.step(silence, network.no_memory(network.config["decoder_layers"]), tokens)[1]


class Bias:
    """A repair's pull on the decoder."""

    def __init__(self, repair: Repair) -> None:
        self._assistant = _Assistant(repair.fingerprint, repair)
        self._prompt = float(min(repair.strengths.prompt, 1))
        self._fusion = float(repair.strengths.fusion)

    @property
    def settings(self) -> dict[str, Any]:
        return {
            "sha256": self._assistant.fingerprint,
            "prompt": self._prompt,
            "fusion": self._fusion,
            "runtime": f"v{_VERSION}",
        }

    def decode(self, decoder: GreedyDecoder, encoding: Encoding, draft: str, limit: int) -> Decoded:
        phrases = _phrase_model(self._assistant)

        def bonus(text: str, is_finished: bool) -> float:
            return self._fusion * phrases.fit(text, is_finished) if self._fusion else 0.0

        prompt = _prompt_memory(self._assistant, round(self._prompt * _PROMPT_TOKENS), decoder)
        tree = TokenTree(decoder.network, encoding, prompt)
        search = BeamSearch(decoder, _WIDTH, _MARGIN, bonus)
        best = next(iter(search.run(tree, draft)), None)
        if best and _is_plainly_a_request(best, phrases):
            return Decoded(best.tokens, tree, search)
        plain = decode_plainly(decoder, encoding, best.text.strip() if best else draft, limit)
        if best and plain.tokens and self._beats(best, plain, phrases):
            return Decoded(best.tokens, tree, search)
        return plain

    def _beats(self, biased: Path, plain: Decoded, phrases: PhraseModel) -> bool:
        """Whether the phrasing makes up for what Whisper, with no prompt, holds against it."""
        decoder = plain.search.decoder
        # Text that is no request has no ratio to lose, so it is never bent to be less unlike one.
        plain_ratio = max(phrases.log_ratio(decoder.tokenizer.decode(plain.tokens)), 0)
        gain = phrases.log_ratio(biased.text) - plain_ratio
        if gain <= 0:
            return False
        ours, its = plain.search.score(plain.tree, [biased.tokens, plain.tokens])
        if decoder.seems_silent(plain.tree.logits[decoder.start[:1]]):
            return False
        trust = _TRUST_BY_FUSION * self._fusion + _TRUST_BY_PROMPT * self._prompt
        return trust * gain > its - ours


def _is_plainly_a_request(path: Path, phrases: PhraseModel) -> bool:
    words = max(len(spoken_words(path.text)), _SURE_WORDS)
    is_clear = path.log_probability > _SURE_LOG_PROBABILITY * (len(path.tokens) + 1)
    return is_clear and phrases.log_ratio(path.text) > _SURE_RATIO * words
