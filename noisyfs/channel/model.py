"""The error channel: counts of mistakes, and the hypotheses that are drawn from them."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from operator import itemgetter
from pathlib import Path
from typing import Any

from noisyfs.channel.mistakes import (
    KINDS,
    LONGEST_PHRASE,
    Step,
    Tokens,
    invented_mistake,
    word_class,
)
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
# In clear speech each chance is raised to this power, which leaves only the hardest words at risk.
# With it, the rarest values are misheard as often as in SLURP (`benchmarks.people`).
_CLEAR_POWER = 3
# Fields that came after the first format. Left out at these values, they keep its hashes valid.
_LATER_FIELDS = {
    "language": "en",
    "clear_share": 0,
    "burst": 1,
    "run_on": 0,
    "takes_nearest": False,
}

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
    # Real errors bunch together. With these defaults, each is drawn on its own.
    clear_share: float = 0.0  # of the utterances, in which only the hardest words are misheard
    burst: float = (
        1.0  # on the chance for a word with no context: the first, or one after a mistake
    )
    run_on: float = 0.0  # the chance that a mistake also takes away the next word
    takes_nearest: bool = False  # of the words that sound like an unseen one, and not any of them

    def __post_init__(self) -> None:
        tables = [self.seen, self.insertions, *self.confusions.values(), *self.classes.values()]
        rates = [self.insertion_rate, self.scale, self.clear_share, self.burst, self.run_on]
        least = min(*rates, *(count for table in tables for count in table.values()))
        kinds = {kind for shares in self.classes.values() for kind in shares}
        is_in_range = least >= 0 and self.clear_share <= 1
        if not is_in_range or not kinds <= set(KINDS) or self.confusions.keys() - self.seen.keys():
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
        return {name: value for name, value in found.items() if value != _LATER_FIELDS.get(name)}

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
        # The power lets a greater strength reach more of the utterances.
        is_clear = self.clear_share > 0 and (
            Draws("clear", seed, tokens).uniform() < self.clear_share**strength
        )
        draws, strength, position = Draws("channel", seed, tokens), strength * self.scale, 0
        is_after_mistake = False
        while position < len(tokens):
            if is_after_mistake and self.run_on and draws.uniform() < self.run_on:
                step = Step((tokens[position],), ())
            else:
                burst = self.burst if is_after_mistake or not position else 1
                step = self._step(tokens, position, draws, strength * burst, is_clear)
            if _spoils_amount(tokens, position, step):
                step = Step(step.said, step.said)
            yield step
            is_after_mistake = step.said != step.heard
            position += len(step.said)
            may_insert = self.insertions and not is_clear
            is_inserted = may_insert and draws.uniform() < strength * self.insertion_rate
            if is_inserted and not any(map(is_symbol, tokens[position - 1 : position + 1])):
                yield Step((), (_weighted(self.insertions, draws.uniform()),))

    def _step(
        self, tokens: Sequence[str], position: int, draws: Draws, strength: float, is_clear: bool
    ) -> Step:
        def is_misheard(phrase: str, mistakes: float) -> bool:
            chance = min(strength * mistakes / (self.seen.get(phrase, 0) + _PRIOR), _MOST_LIKELY)
            return draws.uniform() < (chance**_CLEAR_POWER if is_clear else chance)

        word = tokens[position]
        for phrase in phrases_at(tokens, position) if word in self._opens_phrase else ():
            if (found := self.confusions.get(phrase)) and is_misheard(phrase, sum(found.values())):
                return Step(tuple(phrase.split()), _split(_weighted(found, draws.uniform())))
        found, shares, learned, borrowed = self._odds(word)
        if not is_misheard(word, learned + borrowed):
            return Step((word,), (word,))
        if draws.uniform() * (learned + borrowed) < learned:
            return Step((word,), _split(_weighted(found, draws.uniform())))
        kind, ahead = _weighted(shares, draws.uniform()), tuple(tokens[position : position + 2])
        choose = itemgetter(0) if self.takes_nearest else draws.choice
        return invented_mistake(kind, ahead, choose, self._language)

    @cached_property
    def _opens_phrase(self) -> set[str]:
        return {phrase.split()[0] for phrase in self.confusions if " " in phrase}

    def _odds(self, word: str) -> tuple[Counts, Counts, float, float]:
        """The word's own confusions and its class's kinds of mistake, and the weight of each."""
        found = self.confusions.get(word, {})
        shares = self.classes.get(word_class(word, self._language), self.classes.get("any", {}))
        return found, shares, sum(found.values()), _PRIOR * sum(shares.values())


_FORMAT = FileFormat(
    "noisyfs-channel",
    "a channel. `noisyfs learn-channel` makes one.",
    Channel,
    {1: lambda document: document},
)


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
