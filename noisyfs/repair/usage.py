"""Counts how an assistant's examples are phrased, and how they use each slot's values."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from types import MappingProxyType
from typing import Any

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.groups import grouped, in_turn
from noisyfs.core.hashing import content_hash
from noisyfs.corpus.catalogue import Catalogue, entity_of
from noisyfs.corpus.utterance import Piece, Slot, Utterance
from noisyfs.language import Language

MOST_TEMPLATES = 2_000
_GAP = re.compile(r"\{([^{}]+)\}")
_NO_BRACES = str.maketrans("{}", "  ")
_LEAST_NOVELTY = 0.015  # even for a closed slot, since people order off the menu
_LEAST_OPEN_NOVELTY = 0.1  # for a slot that its platform declares open
_LEAST_UNLISTED = 0.1  # of rare values: a list may have been made from the examples themselves
_POOLED_WEIGHT = 3  # how many of a slot's own values the other slots count for
_MOST_NOVELTY = 0.9
_MOST_COUNT = 10**12


@dataclass(frozen=True)
class Usage:
    """What an assistant's examples say about the requests that it will get.

    Attributes:
        templates: How many examples have each phrasing, such as `brew a {size} {drink}`.
        uses: By slot, how many examples hold each wording.
        novelty: By slot, the chance that a request's value is not in the catalogue. It guides a
            model's tagger and the biased search, and never whether a change is made.
    """

    templates: Mapping[str, int]
    uses: Mapping[str, Mapping[str, int]]
    novelty: Mapping[str, float]

    def __post_init__(self) -> None:
        counts = [self.templates, *self.uses.values()]
        if not all(0 < count < _MOST_COUNT for group in counts for count in group.values()):
            raise NoisyfsError("the counts in `templates` and `uses` must be 1 or more")
        for slot, chance in self.novelty.items():
            if not 0 < chance < 1:
                raise NoisyfsError(f"the novelty of `{slot}` must be above 0 and below 1")
        # Read-only, since what is worked out from them would not follow a change.
        frozen = self.counts()
        frozen["uses"] = {slot: MappingProxyType(own) for slot, own in frozen["uses"].items()}
        for name, table in frozen.items():
            object.__setattr__(self, name, MappingProxyType(table))

    def counts(self) -> dict[str, Any]:
        """Give the three attributes as plain data."""
        uses = {slot: dict(counts) for slot, counts in self.uses.items()}
        return {"templates": dict(self.templates), "uses": uses, "novelty": dict(self.novelty)}

    @staticmethod
    def count(rows: Sequence[Utterance], listed: Catalogue, language: Language) -> "Usage":
        """Count it from labelled rows, given the values that are known apart from them."""
        uses = _count_uses(rows)
        return Usage(_count_templates(rows), uses, _novelties(uses, listed, language))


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


def _novelties(
    uses: Mapping[str, Mapping[str, int]], listed: Catalogue, language: Language
) -> dict[str, float]:
    """Estimate each slot's chance of a value that is not known.

    This is Good and Turing's estimate: the share of the examples whose value would be unknown if
    that one example were missing. So a list that holds even the examples' rarest values is trusted
    to be nearly complete.
    """
    # For each value that only one example has, whether the lists lack it.
    is_unlisted = {
        slot: [
            listed.resolve(slot, first) is None
            for first, *others in grouped(uses.get(slot, {}), language.text_key).values()
            if not others and uses[slot][first] == 1
        ]
        for slot in sorted({*uses, *listed.slots})
    }
    pooled = [each for slot in listed.slots if listed.values(slot) for each in is_unlisted[slot]]
    unlisted_share = (sum(pooled) + 0.5) / (len(pooled) + 1)
    novelties = {}
    for slot, own in is_unlisted.items():
        variety = (len(own) + 1) / (sum(uses.get(slot, {}).values()) + 1)
        expected = unlisted_share if listed.values(slot) else 1
        chance = variety * (sum(own) + _POOLED_WEIGHT * expected) / (len(own) + _POOLED_WEIGHT)
        chance = max(chance, _LEAST_UNLISTED * variety)
        if listed.built_in_type(slot):  # such as any number or city: a list is only a sample
            chance = _MOST_NOVELTY
        elif (closed := listed.is_closed(slot)) is not None:
            chance = 0 if closed else max(chance, _LEAST_OPEN_NOVELTY)
        novelties[slot] = round(min(max(chance, _LEAST_NOVELTY), _MOST_NOVELTY), 3)
    return novelties
