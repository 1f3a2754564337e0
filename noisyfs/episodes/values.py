"""Swaps the queries' slot values for ones that the support lacks."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from noisyfs.core.hashing import Draws
from noisyfs.corpus.utterance import Piece, Slot, Utterance
from noisyfs.episodes.episode import Episode
from noisyfs.episodes.noise import Noise, pieces_of, reworded
from noisyfs.episodes.pools import Pool

Tokens = tuple[str, ...]


class PoolValues:
    """The distinct values of each intent's slots.

    A value is never lent to another intent. There it might not make sense, and it might carry
    text that may not be shared into a row that is published.
    """

    def __init__(self, pool: Pool) -> None:
        found: dict[tuple[str, str], dict[Tokens, str]] = defaultdict(dict)
        for row in (row for rows in pool.values() for row in rows):
            texts = (text for text, slot in pieces_of(row) if slot)
            for (label, tokens), text in zip(row.values, texts, strict=True):
                known = found[row.intent, label]
                known[tokens] = min(text, known.get(tokens, text))
        self._values = {slot: sorted(known.items()) for slot, known in found.items()}

    def others(self, row: Utterance, label: str, draws: Draws) -> Iterator[tuple[Tokens, str]]:
        """The tokens and text of the slot's values that the row does not hold, shuffled."""
        own = {tokens for _, tokens in row.values}
        values = draws.stream(self._values.get((row.intent, label), ()))
        return ((tokens, text) for tokens, text in values if tokens not in own)


class UnseenValues(Noise):
    """Gives each slot of a chosen query a value whose words are in no support row.

    A slot keeps its value where the support has all the others, as with `on` and `off`.
    """

    sides = ("query",)

    def __init__(self, pool: Pool, rate: float | None = None, side: str | None = None) -> None:
        super().__init__("values", rate, side)
        self._values = PoolValues(pool)

    def on_episode(self, episode: Episode) -> Episode:
        taught = " \n ".join(["", *(" ".join(row.tokens) for row in episode.support), ""]).lower()
        query = tuple(
            self._swapped(row, taught) if self._is_chosen(row) else row for row in episode.query
        )
        self.seen += len(query)
        self.changed += sum(new != old for new, old in zip(query, episode.query, strict=True))
        return replace(episode, query=query)

    def _swapped(self, row: Utterance, taught: str) -> Utterance:
        """The draws ignore the episode, so that a row has few forms for `build-asr` to speak."""
        pieces = pieces_of(row)
        taken: set[Tokens] = set()
        for index, (_, slot) in enumerate(pieces):
            if not slot:
                continue
            draws = Draws(self.mode, row.tokens, index)
            for tokens, text in self._values.others(row, slot.label, draws):
                if tokens not in taken and f" {' '.join(tokens)} " not in taught:
                    pieces[index] = Piece(text, Slot(slot.label))
                    taken.add(tokens)
                    break
        return reworded(row, pieces) if taken else row
