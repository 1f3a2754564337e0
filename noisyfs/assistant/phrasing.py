"""Puts a value into the sentences of an assistant's examples, in place of one that they hold."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from noisyfs.core.hashing import content_hash
from noisyfs.corpus.catalogue import Value, entity_of
from noisyfs.corpus.corpus import NO_INTENT, Corpus
from noisyfs.corpus.utterance import Piece, Slot, Utterance


class Gap(NamedTuple):
    """One slot of an example."""

    row: Utterance
    place: int  # among the row's pieces

    def around(self) -> tuple[str, str]:
        """The example's text before the slot, and after it."""
        texts = [piece.text for piece in self.row.pieces]
        return "".join(texts[: self.place]), "".join(texts[self.place + 1 :])


class Phrasing:
    """The places where a corpus's examples take each slot."""

    def __init__(self, corpus: Corpus) -> None:
        self._language = corpus.language
        self._gaps: dict[str, list[Gap]] = defaultdict(list)
        for row in sorted(corpus, key=lambda row: content_hash(row.text)):
            for slot, gap in _gaps_of(row):
                self._gaps[slot].append(gap)

    def gaps(self, slot: str) -> list[Gap]:
        """Where the examples have this slot, in an order that does not depend on the file's."""
        return self._gaps.get(entity_of(slot), [])

    def fill(self, slot: str, wording: str, value: Value | None = None, turn: int = 0) -> Utterance:
        """A request that holds this wording; the wording alone, if no example has the slot.

        The wording chooses the example, and each `turn` moves on to the next. The request stays
        with that example in any split.
        """
        value = None if value == wording else value
        if not (gaps := self.gaps(slot)):
            pieces = [Piece(wording, Slot(slot, value))]
            return Utterance.from_pieces(pieces, NO_INTENT, language=self._language)
        row, place = gaps[(int(content_hash(wording)[:8], 16) + turn) % len(gaps)]
        pieces = list(row.pieces)
        pieces[place] = Piece(wording, (pieces[place].slot or Slot(slot))._replace(value=value))
        source = row.source or row.text
        return Utterance.from_pieces(pieces, row.intent, source=source, language=self._language)


def _gaps_of(row: Utterance) -> Iterator[tuple[str, Gap]]:
    for place, (_, slot) in enumerate(row.pieces if row.spans else ()):
        if slot:
            yield entity_of(slot.label), Gap(row, place)
