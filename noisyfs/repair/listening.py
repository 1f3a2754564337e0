"""The check against the recording: asks Whisper how well each change fits what was said.

The sentence with the change and the sentence as it stands are scored in three ways: against the
clip; against the clip, with the proposed words as the prompt; and against silence, which gives
Whisper's own liking for the words.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise

import numpy as np
import regex
from rapidfuzz.distance import Levenshtein, Prefix

from noisyfs.language import Language
from noisyfs.repair.rewriting import Edit, edited
from noisyfs.repair.transcript import Transcript
from noisyfs.speech.audio import SAMPLE_RATE, Audio, as_samples, split_at_pauses
from noisyfs.speech.interfaces import Clip
from noisyfs.speech.whisper.decoding import GreedyDecoder
from noisyfs.speech.whisper.engine import WINDOW_SECONDS, Whisper
from noisyfs.speech.whisper.network import Encoding
from noisyfs.speech.whisper.tree import Tokens, TokenTree

WAYS = ("plain", "prompted", "silent")
_PROMPT_TOKENS, _MOST_TOKENS = 60, 380  # together, within the decoder's 448 positions
_NEXT_WORD = regex.compile(r"\W*(?:\p{Han}|\w{1,20})")
_FLOOR = -30.0  # log probabilities below it are all alike


@lru_cache(4)
def silence(decoder: GreedyDecoder) -> Encoding:
    return decoder.network.encode(np.zeros(SAMPLE_RATE, np.float32), full_window=False)


class WhisperCheck:
    """Whisper, with one clip of up to 30 s in hand. `text` is what a recogniser heard in it."""

    def __init__(self, samples: np.ndarray, text: str, language: Language) -> None:
        self._samples, self.text, self.language = samples, text, language
        self._whisper = whisper(language)
        self.decoder = self._whisper.decoder

    @cached_property
    def encoding(self) -> Encoding:
        return self._whisper.encoding(self._samples, self.text.strip())

    def features(self, changes: Sequence[Edit]) -> list[dict[str, float]]:
        """Describe each change to the text, for the learned decision."""
        words = dict.fromkeys(change.replacement for change in changes)
        prompt = tuple(self.decoder.prompt_tokens(", ".join(words), _PROMPT_TOKENS))
        # For each change: the tokens before it, then each way to write it and what it replaces.
        pairs = [self._sentences(change) for change in changes]
        firsts: dict[Tokens, int] = {}
        for first, *sides in pairs:
            for path in (path for side in sides for path in side):
                firsts[path] = min(firsts.get(path, first), first)
        scores = dict(zip(firsts, self.scores(list(firsts.items()), prompt), strict=True))
        described = []
        for first, *sides in pairs:
            heard, said = ([scores[p][:, first - firsts[p] :] for p in side] for side in sides)
            described.append(_described(heard, said))
        return described

    def scores(self, paths: Sequence[tuple[Tokens, int]], prompt: Tokens) -> list[np.ndarray]:
        """(way, token): the log probability of each path's tokens, from some first one on."""
        network, start = self.decoder.network, self.decoder.start

        def after(opening: Tokens) -> list[tuple[Tokens, int]]:
            return [(opening + path, len(opening) + first) for path, first in paths]

        heard = TokenTree(network, self.encoding).score(after(start) + after(prompt + start))
        silent = TokenTree(network, silence(self.decoder)).score(after(start))
        ways = zip(heard[: len(paths)], heard[len(paths) :], silent, strict=True)
        return list(map(np.array, ways))

    def _sentences(self, change: Edit) -> tuple[int, list[Tokens], list[Tokens]]:
        """Tokenise the text up to one word past a change, without it and with it."""
        start, end, words = change
        following = _NEXT_WORD.match(self.text, end)
        text = self.text[: following.end()] if following else self.text
        heard = text[start:end]

        def tokens(words: str) -> Tokens:
            sentence = edited(text, [Edit(start, end, words)], self.language)[0]
            return self._tokens(sentence) + (() if following else (self.decoder.end,))

        # A catalogue and another recogniser may use capitals as Whisper would not.
        sides = [
            list(dict.fromkeys(map(tokens, (own, _cased_like(own, other)))))
            for own, other in ((heard, words), (words, heard))
        ]
        before = self._tokens(text[:start])
        first = min(Prefix.similarity(before, path) for side in sides for path in side)
        return first, sides[0], sides[1]

    def _tokens(self, text: str) -> Tokens:
        text = self.language.speakable(text.lower() if self.text.isupper() else text).strip()
        styled = " " * self.language.has_spaces + text[:1].upper() + text[1:] if text else ""
        ids = self.decoder.tokenizer.encode(styled, add_special_tokens=False).ids
        return tuple(ids[:_MOST_TOKENS])


@lru_cache(8)
def whisper(language: Language) -> Whisper:
    """The default Whisper of a language, on whose scores the decision was learned."""
    return Whisper(language=language)


def _cased_like(words: str, other: str) -> str:
    if words.islower() and other[:1].isupper():
        return words.title() if other.istitle() else words.capitalize()
    return words.lower() if other.islower() else words


def _described(heard: list[np.ndarray], said: list[np.ndarray]) -> dict[str, float]:
    features: dict[str, float] = {}
    for number, way in enumerate(WAYS):
        ours, theirs = (max((s[number] for s in side), key=np.sum) for side in (heard, said))
        gain = float(theirs.sum() - ours.sum())
        features |= {
            f"{way} gain": np.clip(gain, _FLOOR, -_FLOOR) / 5,
            f"{way} gain, near 0": np.tanh(gain / 3),
            f"{way} score": max(theirs.sum(), _FLOOR) / 5,
            f"{way} worst token": np.log1p(-theirs.min(initial=0)),
            f"{way} log cost": np.log(0.1 - theirs.sum()),
            f"{way} log cost as heard": np.log(0.1 - ours.sum()),
        }
    return {name: float(value) for name, value in features.items()}


def checks(audio: Audio, heard: Transcript) -> Iterator[tuple[int, WhisperCheck]]:
    """Cut a recording into clips that Whisper can hold. Give where each one's text ends."""
    clips, language = split_at_pauses(as_samples(audio), WINDOW_SECONDS), heard.language
    cuts = [0]
    if len(clips) > 1 and heard.tokens:
        parts = [language.tokenise(whisper(language).recognise(Clip(clip))) for clip in clips]
        steps = Levenshtein.opcodes([token for part in parts for token in part], heard.tokens)
        for edge in accumulate(map(len, parts[:-1])):
            later = (step for step in steps if step.src_end > edge)
            places = (min(s.dest_start + edge - s.src_start, s.dest_end) for s in later)
            cuts.append(heard.start_of(next(places, len(heard.tokens))))
    for (start, end), clip in zip(pairwise([*cuts, len(heard.text)]), clips, strict=False):
        yield end, WhisperCheck(clip, heard.text[start:end], language)
