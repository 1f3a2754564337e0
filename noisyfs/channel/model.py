"""The error channel: counts of mistakes, and the hypotheses that are drawn from them."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from noisyfs.channel.mistakes import KINDS, LONGEST_PHRASE, Step, Tokens, word_class
from noisyfs.core.errors import NoisyfsError
from noisyfs.core.files import write_file
from noisyfs.core.hashing import Draws, content_hash
from noisyfs.core.textfiles import read_json
from noisyfs.language.readings import readings
from noisyfs.language.tokens import tokenise
from noisyfs.language.vocabulary import respellings, sound_alikes

FORMAT, FORMAT_VERSION = "noisyfs-channel", 1
SIMULATED = "simulated"  # the recogniser's name in options, settings and rows
DEFAULT_FILE = Path(__file__).with_name("default.json")
_PRIOR = 1.0  # a word's class counts as much as this many hearings of the word itself
_MOST_LIKELY = 0.95

Counts = Mapping[str, float]


@dataclass(frozen=True, eq=False)
class Channel:
    """Words and phrases are written with spaces between their tokens."""

    pairs: int
    seen: Counts  # how often each word, and each misheard phrase, was said
    confusions: Mapping[str, Counts]  # what it was heard as instead; "" is a deletion
    classes: Mapping[str, Counts]  # for unseen words, the share of each kind of mistake
    insertions: Counts  # words that came from nothing
    insertion_rate: float  # for each word said
    scale: float = 1.0  # on every chance, so that held-out text gets the real number of errors

    @classmethod
    def load(cls, path: str | Path | None = None) -> "Channel":
        """With no path, the shipped default."""
        if path is None:
            return _default()
        document = read_json(Path(path))
        if not isinstance(document, dict) or document.pop("format", None) != FORMAT:
            raise NoisyfsError(f"{path} is not a channel. `noisyfs learn-channel` makes one.")
        if document.pop("format_version", None) != FORMAT_VERSION:
            raise NoisyfsError(f"{path} is in a newer format. Upgrade noisyfs.")
        try:
            channel = cls(**document)
            channel._check()
        except (TypeError, KeyError, AttributeError, ValueError) as error:
            raise NoisyfsError(f"{path} is damaged ({error!r})") from None
        return channel

    def _check(self) -> None:
        tables = [self.seen, self.insertions, *self.confusions.values(), *self.classes.values()]
        numbers = [
            self.insertion_rate,
            self.scale,
            *(n for table in tables for n in table.values()),
        ]
        kinds = {kind for shares in self.classes.values() for kind in shares}
        if min(numbers) < 0 or not kinds <= set(KINDS) or self.confusions.keys() - self.seen.keys():
            raise ValueError("its counts do not fit together")

    def save(self, path: str | Path) -> None:
        document = {"format": FORMAT, "format_version": FORMAT_VERSION, **self._fields()}
        write_file(Path(path), json.dumps(document, indent=0, ensure_ascii=False) + "\n")

    def _fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @cached_property
    def sha256(self) -> str:
        return content_hash(self._fields())

    def hear(self, text: str, seed: int = 0, strength: float = 1.0) -> str:
        """A hypothesis, which depends on the text's tokens and the seed alone.

        `strength` multiplies the chance of every mistake.
        """
        return join_tokens(self.mishear(tokenise(text), seed, strength))

    def mishear(self, tokens: Sequence[str], seed: int, strength: float) -> list[str]:
        return [token for step in self.steps(tokens, seed, strength) for token in step.heard]

    def steps(self, tokens: Sequence[str], seed: int, strength: float) -> Iterator[Step]:
        draws, strength, position = Draws("channel", seed, tokens), strength * self.scale, 0
        while position < len(tokens):
            yield (step := self._step(tokens, position, draws, strength))
            position += len(step.said)
            if self.insertions and draws.uniform() < strength * self.insertion_rate:
                yield Step((), (_weighted(self.insertions, draws.uniform()),))

    def _step(self, tokens: Sequence[str], position: int, draws: Draws, strength: float) -> Step:
        word = tokens[position]
        for phrase in phrases_at(tokens, position) if word in self._opens_phrase else ():
            if found := self.confusions.get(phrase):
                chance = strength * sum(found.values()) / (self.seen[phrase] + _PRIOR)
                if draws.uniform() < min(chance, _MOST_LIKELY):
                    return Step(tuple(phrase.split()), _split(_weighted(found, draws.uniform())))
        found, shares, learned, borrowed = self._odds(word)
        chance = strength * (learned + borrowed) / (self.seen.get(word, 0) + _PRIOR)
        if draws.uniform() >= min(chance, _MOST_LIKELY):
            return Step((word,), (word,))
        if draws.uniform() * (learned + borrowed) < learned:
            return Step((word,), _split(_weighted(found, draws.uniform())))
        kind = _weighted(shares, draws.uniform())
        return _made_up(kind, tuple(tokens[position : position + 2]), draws)

    @cached_property
    def _opens_phrase(self) -> set[str]:
        return {phrase.split()[0] for phrase in self.confusions if " " in phrase}

    def _odds(self, word: str) -> tuple[Counts, Counts, float, float]:
        """The word's own confusions and its class's kinds of mistake, and the weight of each."""
        found = self.confusions.get(word, {})
        shares = self.classes.get(word_class(word), self.classes.get("any", {}))
        return found, shares, sum(found.values()), _PRIOR * sum(shares.values())


@cache
def _default() -> Channel:
    return Channel.load(DEFAULT_FILE)


def join_tokens(tokens: Sequence[str]) -> str:
    """Text that the tokeniser splits into the same tokens."""
    glued = (t if "'" in t[:2] and tokenise(f"x{t}") == ["x", t] else f" {t}" for t in tokens)
    return "".join(glued).strip()


def _split(phrase: str) -> Tokens:
    return tuple(phrase.split())


def phrases_at(tokens: Sequence[str], start: int) -> list[str]:
    """Those of several words that begin here, the longest first."""
    longest = min(LONGEST_PHRASE, len(tokens) - start)
    return [" ".join(tokens[start : start + size]) for size in range(longest, 1, -1)]


def _weighted(counts: Counts, share: float) -> str:
    left = share * sum(counts.values())
    return next((name for name, n in counts.items() if (left := left - n) < 0), next(iter(counts)))


def _made_up(kind: str, ahead: Tokens, draws: Draws) -> Step:
    """A mistake of this kind, or the nearest that can be found, for the first word of `ahead`."""
    word = ahead[:1]
    if kind == "dropped":
        return Step(word, ())
    if kind == "unknown":
        return Step(word, ("unk",))
    if kind == "spelled_out" or word_class(word[0]).startswith("digits"):
        return Step(word, tuple(tokenise(readings(word[0])[0])))
    if kind == "merged" and len(ahead) > 1:
        run_together = [("".join(ahead),)] if all(map(str.isalpha, ahead)) else []
        if choices := sound_alikes(ahead, 1) or run_together:
            return Step(ahead, draws.choice(choices))
    choices = sound_alikes(word, 2) if kind == "split" else []
    if kind != "respelled":
        choices = choices or sound_alikes(word, 1)
    choices = choices or [(spelling,) for spelling in respellings(word[0])] or [()]
    return Step(word, draws.choice(choices))
