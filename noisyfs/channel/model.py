"""The error channel: counts of mistakes, and the hypotheses that are drawn from them."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from noisyfs.channel.mistakes import KINDS, LONGEST_PHRASE, Step, Tokens, word_class
from noisyfs.core.errors import NoisyfsError
from noisyfs.core.hashing import Draws, content_hash
from noisyfs.core.outputs import Output
from noisyfs.core.versioned import FileFormat
from noisyfs.language import ENGLISH, Language, language_named
from noisyfs.language.tokens import is_number, is_symbol

SIMULATED = "simulated"  # the recogniser's name in options, settings and rows
DEFAULT_FILE = Path(__file__).with_name("default.json")
_PRIOR = 1.0  # a word's class counts as much as this many occurrences of the word itself
_MOST_LIKELY = 0.95

Counts = Mapping[str, int | float]  # whole counts stay whole, since the hash covers them


@dataclass(frozen=True, eq=False)
class Channel:
    """A model of a recogniser's errors, which turns a text into a hypothesis with no audio.

    Its tables write a phrase with spaces between the tokens.
    """

    pairs: int
    seen: Counts  # how often each word, and each misheard phrase, was said
    confusions: Mapping[str, Counts]  # what it was heard as instead; "" is a deletion
    classes: Mapping[str, Counts]  # for unseen words, the share of each kind of mistake
    insertions: Counts  # words that came from nothing
    insertion_rate: float  # for each word said
    scale: float = 1.0  # on every chance, so that held-out text gets the real number of errors
    language: str = ENGLISH.code

    def __post_init__(self) -> None:
        tables = [self.seen, self.insertions, *self.confusions.values(), *self.classes.values()]
        least = min(self.insertion_rate, self.scale, *(n for t in tables for n in t.values()))
        kinds = {kind for shares in self.classes.values() for kind in shares}
        if least < 0 or not kinds <= set(KINDS) or self.confusions.keys() - self.seen.keys():
            raise NoisyfsError("its counts do not fit together")

    @classmethod
    def load(cls, path: str | Path | None = None, language: str = "en") -> "Channel":
        """Read a saved channel, or with no path the default one for `language`."""
        return _default(language_named(language)) if path is None else _FORMAT.load(Path(path))

    def save(self, path: str | Path, overwrite: bool = False) -> None:
        """Write the file that `load` reads; only with `overwrite` may it replace another's file."""
        document = _FORMAT.header | self._fields()
        Output(Path(path), overwrite).write(
            json.dumps(document, indent=0, ensure_ascii=False) + "\n"
        )

    def _fields(self) -> dict[str, Any]:
        found = {name: getattr(self, name) for name in self.__dataclass_fields__}
        if self.language == ENGLISH:  # as in the files and hashes from before it was recorded
            del found["language"]
        return found

    @cached_property
    def sha256(self) -> str:
        return content_hash(self._fields())

    @cached_property
    def _language(self) -> Language:
        return language_named(self.language)

    def hear(self, text: str, seed: int = 0, strength: float = 1.0) -> str:
        """Simulate a hypothesis for `text`, which depends on its tokens and `seed` alone.

        `strength` multiplies the chance of every mistake.
        """
        tokens = self._language.tokenise(text)
        return self._language.join_tokens(self.mishear(tokens, seed, strength))

    def mishear(self, tokens: Sequence[str], seed: int, strength: float) -> list[str]:
        """As `hear`, from tokens to tokens."""
        return [token for step in self.steps(tokens, seed, strength) for token in step.heard]

    def steps(self, tokens: Sequence[str], seed: int, strength: float) -> Iterator[Step]:
        """Draw what each word or phrase is heard as, and the words inserted between them."""
        draws, strength, position = Draws("channel", seed, tokens), strength * self.scale, 0
        while position < len(tokens):
            step = self._step(tokens, position, draws, strength)
            if _spoils_amount(tokens, position, step):
                step = Step(step.said, step.said)
            yield step
            position += len(step.said)
            is_inserted = self.insertions and draws.uniform() < strength * self.insertion_rate
            if is_inserted and not any(map(is_symbol, tokens[position - 1 : position + 1])):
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
        return _invented_mistake(
            kind, tuple(tokens[position : position + 2]), draws, self._language
        )

    @cached_property
    def _opens_phrase(self) -> set[str]:
        return {phrase.split()[0] for phrase in self.confusions if " " in phrase}

    def _odds(self, word: str) -> tuple[Counts, Counts, float, float]:
        """The word's own confusions and its class's kinds of mistake, and the weight of each."""
        found = self.confusions.get(word, {})
        shares = self.classes.get(word_class(word, self._language), self.classes.get("any", {}))
        return found, shares, sum(found.values()), _PRIOR * sum(shares.values())


_FORMAT = FileFormat("noisyfs-channel", "a channel. `noisyfs learn-channel` makes one.", Channel)


@cache
def _default(language: Language) -> Channel:
    """Another language borrows only how often words of each rarity are misheard, and how."""
    english = Channel.load(DEFAULT_FILE)
    if language == ENGLISH:
        return english
    return Channel(0, {}, {}, english.classes, {}, 0, english.scale, language.code)


def _spoils_amount(tokens: Sequence[str], position: int, step: Step) -> bool:
    """Whether a step would part a symbol from its digits, as no recogniser does: `$ twenty`."""
    if step.said == step.heard or not any(
        map(is_symbol, tokens[max(position - 1, 0) : position + 2])
    ):
        return False
    if any(map(is_symbol, step.said)):
        return len(step.said) == 1
    return any(map(is_number, step.said)) and not any(map(is_number, step.heard))


def _split(phrase: str) -> Tokens:
    return tuple(phrase.split())


def phrases_at(tokens: Sequence[str], start: int) -> list[str]:
    """The phrases of several words that begin at `start`, the longest first."""
    longest = min(LONGEST_PHRASE, len(tokens) - start)
    return [" ".join(tokens[start : start + size]) for size in range(longest, 1, -1)]


def _weighted(counts: Counts, share: float) -> str:
    """Draw a key in proportion to its count, given a uniform `share` from 0 to 1."""
    left = share * sum(counts.values())
    return next((name for name, n in counts.items() if (left := left - n) < 0), next(iter(counts)))


def _invented_mistake(kind: str, ahead: Tokens, draws: Draws, language: Language) -> Step:
    """A mistake of this kind, or the nearest that can be found, for the first word of `ahead`."""
    word = ahead[:1]
    if kind == "dropped":
        return Step(word, ())
    if kind == "unknown":
        return Step(word, ("unk",))
    if (
        kind == "spelled_out"
        or word_class(word[0], language).startswith("digits")
        or word[0][-1] in "+#-"
    ):
        return Step(word, tuple(language.tokenise(language.readings(word[0])[0])))
    if kind == "merged" and len(ahead) > 1:
        run_together = [("".join(ahead),)] if all(map(str.isalpha, ahead)) else []
        if choices := language.sound_alikes(ahead, 1) or run_together:
            return Step(ahead, draws.choice(choices))
    choices = language.sound_alikes(word, 2) if kind == "split" else []
    if kind != "respelled":
        choices = choices or language.sound_alikes(word, 1)
    choices = choices or [(spelling,) for spelling in language.respellings(word[0])] or [()]
    return Step(word, draws.choice(choices))
