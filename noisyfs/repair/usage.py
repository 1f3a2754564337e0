"""Counts how an assistant's examples are phrased, and how they use each slot's values."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.groups import grouped, in_turn
from noisyfs.core.hashing import content_hash
from noisyfs.corpus.catalogue import Catalogue, entity_of
from noisyfs.corpus.utterance import Piece, Slot, Utterance
from noisyfs.language.tokens import text_key

MOST_TEMPLATES = 2_000
_GAP = re.compile(r"\{([^{}]+)\}")
_NO_BRACES = str.maketrans("{}", "  ")
# The least chance of a new value, by whether the slot is closed: people order off the menu too.
_LEAST_NOVELTY = {True: 0.02, None: 0.04, False: 0.08}
_NOVELTY_OF_VARIETY = 0.15  # more, for a slot whose examples never repeat a value
_MOST_NOVELTY = 0.9
_MOST_COUNT = 10**12


@dataclass(frozen=True)
class Usage:
    """What an assistant's examples say about the requests that it will get.

    Attributes:
        templates: How many examples have each phrasing, such as `brew a {size} {drink}`.
        uses: By slot, how many examples hold each wording.
        novelty: By slot, the chance that a request's value is not in the catalogue.
    """

    templates: dict[str, int]
    uses: dict[str, dict[str, int]]
    novelty: dict[str, float]

    def __post_init__(self) -> None:
        counts = [self.templates, *self.uses.values()]
        if not all(0 < count < _MOST_COUNT for group in counts for count in group.values()):
            raise NoisyfsError("the counts in `templates` and `uses` must be 1 or more")
        for slot, chance in self.novelty.items():
            if not 0 < chance < 1:
                raise NoisyfsError(f"the novelty of `{slot}` must be above 0 and below 1")

    @staticmethod
    def count(rows: Sequence[Utterance], listed: Catalogue) -> "Usage":
        """Count it from labelled rows, given the values that are known apart from them."""
        uses = _count_uses(rows)
        slots = sorted({*uses, *listed.slots})
        novelty = {slot: _novelty(slot, uses.get(slot, {}), listed) for slot in slots}
        return Usage(_count_templates(rows), uses, novelty)


def _count_templates(rows: Sequence[Utterance]) -> dict[str, int]:
    """Count the rows with their values taken out, as in `brew a {drink}`.

    Past `MOST_TEMPLATES`, each intent keeps its commonest.
    """
    totals: Counter[str] = Counter()
    by_intent = []
    for _, group in sorted(grouped(rows, lambda row: row.intent).items()):
        counts = Counter(map(_template, group))
        totals += counts
        by_intent.append(sorted(counts, key=lambda text: (-counts[text], content_hash(text))))
    kept = islice(dict.fromkeys(in_turn(by_intent)), MOST_TEMPLATES)
    return {template: totals[template] for template in sorted(kept)}


def _template(row: Utterance) -> str:
    parts = (
        f"{{{slot.label}}}" if slot else text.translate(_NO_BRACES) for text, slot in row.pieces
    )
    return " ".join("".join(parts).split())


def template_pieces(template: str) -> list[Piece]:
    """Cut a template into its carrier phrases and its gaps, which are the pieces with a slot."""
    parts = enumerate(_GAP.split(template))
    return [Piece("", Slot(part)) if n % 2 else Piece(part) for n, part in parts if part]


def _count_uses(rows: Sequence[Utterance]) -> dict[str, dict[str, int]]:
    """Count the rows that hold each wording of each slot."""
    uses: dict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        for text, slot in row.pieces if row.spans else ():
            if slot:
                uses[entity_of(slot.label)][text] += 1
    return {slot: dict(sorted(counts.items())) for slot, counts in sorted(uses.items())}


def _novelty(slot: str, uses: Mapping[str, int], listed: Catalogue) -> float:
    """Estimate the chance that a request holds a value of this slot that is not known.

    This is Good and Turing's estimate: the share of the examples whose value would be unknown if
    that one example were missing.
    """
    if listed.built_in_type(slot):  # such as any number or city, of which a list is only a sample
        return _MOST_NOVELTY
    closed, total = listed.is_closed(slot), sum(uses.values())
    if closed:
        return _LEAST_NOVELTY[closed]
    groups = grouped(uses, text_key).values()
    once = [group[0] for group in groups if len(group) == 1 and uses[group[0]] == 1]
    unknown = sum(listed.resolve(slot, wording) is None for wording in once)
    least = _LEAST_NOVELTY[closed] + _NOVELTY_OF_VARIETY * (len(once) + 1) / (total + 1)
    return round(min(max(unknown / max(total, 1), least), _MOST_NOVELTY), 3)
