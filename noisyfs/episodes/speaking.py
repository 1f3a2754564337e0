"""Makes rows hesitate or change their mind, as people do when they speak."""

import re
import tomllib
from collections.abc import Sequence
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from noisyfs.core.errors import NoisyfsError, listing
from noisyfs.core.hashing import Draws
from noisyfs.corpus.utterance import Piece, Utterance
from noisyfs.episodes.episode import Episode
from noisyfs.episodes.noise import RowNoise, pieces_of, reworded
from noisyfs.episodes.pools import Pool
from noisyfs.episodes.values import PoolValues
from noisyfs.language import Language, language_named

_DISFLUENCIES_PER_ROW = 2
_SHARE_AT_END = 1 / 3  # of corrections; people mostly repair at once
_CLOSING_MARKS = " .?!。？！"  # noqa: RUF001


class SpokenWords(NamedTuple):
    """A language's entry in `speaking.toml`, which explains the fields."""

    pause: str
    fillers: Sequence[str]
    restarts: Sequence[str]
    false_starts: Sequence[str]
    prepositions: Sequence[str]
    at_once: Sequence[str]
    at_end: Sequence[str]


@cache
def spoken_words(language: Language) -> SpokenWords:
    """The words with which people hesitate and correct themselves in this language."""
    entries = tomllib.loads(Path(__file__).with_name("speaking.toml").read_text("utf-8"))
    if language.iso not in entries:
        names = listing(language_named(code).name for code in entries)
        raise NoisyfsError(f"disfluency and correction have words for {names}, not {language.name}")
    entry = entries[language.iso]
    lists = (language.in_own_script(entry[name]) for name in SpokenWords._fields[1:])
    return SpokenWords(entry["pause"], *(re.split(r"\s*[|\n]\s*", each.strip()) for each in lists))


class _SpokenNoise(RowNoise):
    """Adds words to a row, and leaves its intent and its labelled values as they are."""

    def explains(self, before: Episode, after: Episode) -> bool:
        """Checks that rule alone, so that a stored condition outlives a change to the words."""
        sides = {"support": (before.support, after.support), "query": (before.query, after.query)}
        return all(
            len(old) == len(new) and all(map(_says_the_same, old, new))
            if self.side in (side, "both")
            else old == new
            for side, (old, new) in sides.items()
        )

    def _change(self, row: Utterance) -> Utterance:
        pieces = self._is_chosen(row) and self._spoken(row, Draws(self.mode, row.tokens))
        noisy = reworded(row, pieces) if pieces else row
        # A sign beside a value can be tokenised otherwise once words stand between them.
        noisy = noisy if _says_the_same(row, noisy) else row
        self.seen += 1
        self.changed += noisy != row
        return noisy

    def _spoken(self, row: Utterance, draws: Draws) -> list[Piece]:
        """The pieces of the noisy row; none if this noise has no place in it."""
        raise NotImplementedError


def _says_the_same(old: Utterance, new: Utterance) -> bool:
    return (old.id, old.intent, sorted(old.values)) == (new.id, new.intent, sorted(new.values))


class Disfluencies(_SpokenNoise):
    """Gives a chosen row two fillers, repeats or restarts, none of them inside a value."""

    def __init__(self, rate: float | None = None, side: str | None = None) -> None:
        super().__init__("disfluency", rate, side)

    def _spoken(self, row: Utterance, draws: Draws) -> list[Piece]:
        words, parts = spoken_words(row.language), _words_and_values(row)
        inner = [n for n in range(1, len(parts)) if _may_break(parts, n, row.language)]
        for place in sorted(draws.sample([0, *inner], _DISFLUENCIES_PER_ROW), reverse=True):
            ahead = [part.text for part in takewhile(lambda part: not part.slot, parts[place:])]
            start = "".join(ahead[: 1 + draws.below(2 if place else 3)]).strip()
            start = start.rstrip(_CLOSING_MARKS + words.pause)
            if not row.language.has_spaces:  # there a part runs from one value to the next
                start = start[:2]
            choices = [[draws.choice(words.fillers)]] + [[start]] * start[:1].isalpha()
            if place == 0:
                openings = filter(None, (start, draws.choice(words.false_starts)))
                choices += [[opening, draws.choice(words.restarts)] for opening in openings]
            said = draws.choice(choices)
            parts.insert(place, Piece(words.pause.join([*said, ""])))
            if place and said != [start]:
                parts[place - 1 : place] = _with_pause(parts[place - 1], words.pause)
        return parts


def _words_and_values(row: Utterance) -> list[Piece]:
    """Each value whole, and each other word with the space after it."""
    return [
        Piece(part, slot)
        for text, slot in pieces_of(row)
        for part in ([text] if slot else re.findall(r"\S+\s*|\s+", text))
    ]


def _may_break(parts: Sequence[Piece], place: int, language: Language) -> bool:
    """Whether a speaker could pause before this part: not inside `$20`, `l'eau` or `Pat's`."""
    before = "".join(part.text for part in parts[max(place - 2, 0) : place])
    if not (parts[place].slot or parts[place].text[0].isalpha()):
        return False
    if not language.has_spaces and before[-1].isalnum():
        return True
    return before[-1].isspace() and any(map(str.isalnum, before.rstrip()[-2:]))


def _with_pause(part: Piece, pause: str) -> list[Piece]:
    if part.slot:
        return [part, Piece(pause)]
    is_closed = part.text.rstrip().endswith((*_CLOSING_MARKS.strip(), pause.strip(), ":", ";"))
    return [part if is_closed else Piece(part.text.rstrip() + pause)]


class SelfCorrections(_SpokenNoise):
    """Makes a chosen row give another value for one slot, and then take it back for its own.

    `words` replaces those of the row's language.
    """

    def __init__(
        self,
        pool: Pool,
        rate: float | None = None,
        side: str | None = None,
        words: SpokenWords | None = None,
    ) -> None:
        super().__init__("correction", rate, side)
        self._values, self._words = PoolValues(pool), words

    def _spoken(self, row: Utterance, draws: Draws) -> list[Piece]:
        pieces = pieces_of(row)
        places = [place for place, piece in enumerate(pieces) if piece.slot]
        for place, (label, final) in draws.stream(list(zip(places, row.values, strict=True))):
            for tokens, first in self._values.others(row, label, draws):
                if not row.language.same_value(tokens, final):
                    words = self._words or spoken_words(row.language)
                    return _corrected(pieces, place, first, words, draws)
        return []


def _corrected(
    pieces: list[Piece], place: int, first: str, words: SpokenWords, draws: Draws
) -> list[Piece]:
    """The pieces with `first` in place of the value at `place`, and then the correction."""
    before, final, after = pieces[:place], pieces[place], pieces[place + 1 :]
    lead = re.search(r"(\w+) $", before[-1].text) if before and not before[-1].slot else None
    preposition = lead[0].lower() if lead and lead[1].lower() in words.prepositions else ""
    if draws.uniform() >= _SHARE_AT_END:
        phrasing, preposition = draws.choice(words.at_once), draws.choice([preposition, ""])
        return [*before, Piece(first), *_filled(phrasing, first, preposition, final), *after]
    # So far from the value, a listener needs its preposition or the first value to tell the slot.
    is_plain = preposition or not any(piece.slot for piece in before + after)
    phrasing = draws.choice([each for each in words.at_end if is_plain or "{old}" in each])
    ending = after.pop().text if after and not after[-1].slot else ""
    rest = ending.rstrip(_CLOSING_MARKS)
    correction = _filled(phrasing, first, preposition, final)
    return [*before, Piece(first), *after, Piece(rest), *correction, Piece(ending[len(rest) :])]


def _filled(phrasing: str, first: str, preposition: str, final: Piece) -> list[Piece]:
    opening, closing = (part.replace("{old}", first) for part in phrasing.split("{new}"))
    is_bare = "{old}" in phrasing  # "Denver, not Boston" needs no preposition
    return [Piece(opening + ("" if is_bare else preposition)), final, Piece(closing)]
