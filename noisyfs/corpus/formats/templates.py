"""Fills templates such as `brew {drink}` so that every value is used, without every combination."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from noisyfs.core.errors import NoisyfsError, located
from noisyfs.corpus.catalogue import Catalogue, Value, loose_name
from noisyfs.corpus.corpus import PROVISIONAL, Rows, SetAside
from noisyfs.corpus.formats.slot_types import SlotType, example_values
from noisyfs.corpus.utterance import Piece, Slot, Utterance

MAX_FILLED_ROWS = 200_000
_ROWS_PER_TEMPLATE = 6
_MAX_SUPPLIED_FILLS = 50

_Fills = Sequence[tuple[str, Value | None]]  # the words, and their value where it is another


class Template(NamedTuple):
    """A sample whose slots are gaps to fill."""

    where: str
    text: str  # as written; the source of its rows
    pieces: Sequence[Piece]

    @property
    def gaps(self) -> list[str]:
        return [slot.label for _, slot in self.pieces if slot]


def parse_braces(where: str, sample: str, slots: Mapping[str, SlotType]) -> Template:
    """Read a sample of Alexa or Lex, such as `brew {drink}`."""
    pieces = []
    for index, part in enumerate(re.split(r"\{([^{}]*)\}", sample)):
        if index % 2 == 0:
            if "{" in part or "}" in part:
                raise NoisyfsError(f"{where}: a brace has no partner in {sample!r:.120}")
            pieces.append(Piece(part))
            continue
        literal, _, name = (word.strip() for word in part.rpartition("|"))
        if name not in slots:
            raise NoisyfsError(f"{where}: {{{name}}} is not among the intent's slots")
        pieces.append(Piece(literal, Slot(name)))
    return Template(where, sample, pieces)


class TemplateFiller:
    """Fills the templates of one corpus, and keeps the total of rows within the limit."""

    def __init__(
        self, supplied: Catalogue, locale: str, rows_per_template: int = _ROWS_PER_TEMPLATE
    ) -> None:
        self._supplied, self._locale, self._rows_per_template = supplied, locale, rows_per_template
        self._rows = 0

    def rows(
        self, intent: str, templates: Sequence[Template], types: Mapping[str, SlotType]
    ) -> Rows:
        """Yield the filled rows of one intent, whose slots have these types."""
        used = {label for template in templates for label in template.gaps}
        fills = {slot: self._fills(slot, types[slot]) if slot in used else [] for slot in types}
        usable = []
        for template in templates:
            empty = (s.label for text, s in template.pieces if s and not (text or fills[s.label]))
            if slot := next(empty, None):
                remedy = f"list some in the type, or for the slot {slot} in --catalogue FILE"
                reason = f"no values for the slot type {types[slot].name}; {remedy}"
                yield template.where, SetAside(reason)
            else:
                usable.append(template)
        for template, pieces in self._fill(usable, fills):
            with located(template.where):
                is_as_written = "".join(piece.text for piece in pieces) == template.text
                source = "" if is_as_written and not template.gaps else template.text
                row = Utterance.from_pieces(pieces, intent, source=source, language=PROVISIONAL)
            yield template.where, row

    def _fills(self, slot: str, kind: SlotType) -> _Fills:
        """The type's own values, or else some of the user's; and examples of a built-in type."""
        names = [name for name in self._supplied.slots if loose_name(name) == loose_name(slot)]
        supplied = [
            pair
            for name in names
            if not kind.values
            for pair in self._supplied.values(name).items()
        ]
        supplied = supplied[:: -(-len(supplied) // _MAX_SUPPLIED_FILLS) or 1]
        fills = [
            (wording, None if wording == value else value)
            for value, wordings in (*kind.values, *supplied)
            for wording in wordings
        ]
        examples = [] if supplied else example_values(kind, self._locale)
        return list(dict.fromkeys([*fills, *((text, None) for text in examples)]))

    def _fill(
        self, templates: Sequence[Template], fills: Mapping[str, _Fills]
    ) -> Iterator[tuple[Template, list[Piece]]]:
        users = Counter(label for template in templates for label in set(template.gaps))

        def rows_needed(label: str) -> int:
            count = len(fills[label]) or 1
            return max(min(count, self._rows_per_template), -(-count // users[label]))

        counts = [max(map(rows_needed, template.gaps), default=1) for template in templates]
        self._rows += sum(counts)
        if self._rows > MAX_FILLED_ROWS:
            raise NoisyfsError(
                f"{templates[0].where}: the templates and slot values would give more than the "
                f"limit of {MAX_FILLED_ROWS:,} rows. Shorten the largest lists of values."
            )
        positions = {label: position for position, label in enumerate(fills)}
        turns: Counter[str] = Counter()
        for template, count in zip(templates, counts, strict=True):
            for _ in range(count):
                row: list[Piece] = []
                for text, slot in template.pieces:
                    if slot and (choices := fills[slot.label]):
                        text, value = _unused(
                            choices, turns[slot.label] + positions[slot.label], row
                        )
                        slot = Slot(slot.label, value)
                    row.append(Piece(text, slot))
                turns.update(set(template.gaps))
                yield template, row


def _unused(choices: _Fills, turn: int, row: Sequence[Piece]) -> tuple[str, Value | None]:
    """The choice whose turn it is, or the next that the row lacks, to avoid `Oslo to Oslo`."""
    taken = {piece.text for piece in row if piece.slot}
    upcoming = [choices[(turn + step) % len(choices)] for step in range(len(taken) + 1)]
    return next((choice for choice in upcoming if choice[0] not in taken), upcoming[0])
