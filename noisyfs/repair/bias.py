"""Decodes a recording again, leaning toward one assistant's words. The result is only a proposal.

The catalogue's values are Whisper's prompt, and the grammar adds to the scores of a beam search.
"""

from collections.abc import Mapping
from functools import lru_cache
from heapq import nlargest

from noisyfs.repair.expectation import Expectation
from noisyfs.repair.grammar import Grammar
from noisyfs.repair.listening import WhisperCheck, silence
from noisyfs.speech.whisper.beam import BeamSearch
from noisyfs.speech.whisper.decoding import GreedyDecoder
from noisyfs.speech.whisper.network import Memory
from noisyfs.speech.whisper.tree import TokenTree

_PROMPT_TOKENS, _PROMPT_WORDINGS = 200, 100  # Whisper reads at most 223 tokens
# Of weights of 0.3, 0.6 and 1, the last two did best on the barista recordings.
_FUSION_SCALE = 2.5
_WIDTH, _MARGIN = 4, 4.0  # of the beam: in paths, and in log probability below the best


class Bias:
    """One assistant's pull on the decoder, given the probability of each slot's wordings."""

    def __init__(self, grammar: Grammar, wordings: Mapping[str, Mapping[str, float]]) -> None:
        self._expectation = Expectation(grammar, wordings)
        shares = {wording: share for own in wordings.values() for wording, share in own.items()}
        self._listed, seen = [], set[str]()
        for wording in nlargest(_PROMPT_WORDINGS, shares, shares.__getitem__):
            if not (words := set(grammar.language.tokenise(wording))) <= seen:
                self._listed.append(wording)
                seen |= words
        self._prompt = lru_cache(4)(self._prompt_memory)

    def _prompt_memory(self, decoder: GreedyDecoder, room: int) -> Memory | None:
        """The prompt's keys and values, computed once, against silence, and used for every clip."""
        if not (tokens := decoder.prompt_tokens(", ".join(self._listed), room)):
            return None
        network = decoder.network
        nothing = network.no_memory(network.config["decoder_layers"])
        return network.step(silence(decoder), nothing, tokens)[1]

    def decode(self, check: WhisperCheck, prompt: float, fusion: float) -> str:
        """Give the biased hypothesis, with these strengths."""

        def bonus(text: str, is_finished: bool) -> float:
            return (
                _FUSION_SCALE * fusion * self._expectation.score(text, is_finished)
                if fusion
                else 0.0
            )

        decoder = check.decoder
        memory = self._prompt(decoder, round(min(prompt, 1) * _PROMPT_TOKENS))
        tree = TokenTree(decoder.network, check.encoding, memory)
        paths = BeamSearch(decoder, _WIDTH, _MARGIN, bonus).run(tree, check.text.strip())
        return check.language.in_own_script(paths[0].text.strip()) if paths else ""
