"""Two ways to find where each slot of a reference lies in a hypothesis."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from Levenshtein import opcodes

from noisyfs.core.spans import Span
from noisyfs.language import Language
from noisyfs.language.sounds import UNKNOWN_WORDS, Sound, join

# Costs are in edits of one sound.
_LOST_SLOT = 1.5
_EXTRA_SOUND_OUTSIDE = 0.9  # words added between slots are a little likelier than inside one
_TOKEN_INSIDE = 0.01
_FILLER_AT_EDGE = 1.0
_UNKNOWN_COVERS = 0.7  # the share of missing sound that an <unk> accounts for
_UNSURE_MARGIN = 0.7
_ANCHOR_WORDS = 3


class Placement(NamedTuple):
    """Where a slot went; `start == end` when it was lost."""

    start: int
    end: int
    is_unsure: bool


def by_words(tokens: Sequence[str], spans: list[Span], heard: Sequence[str]) -> list[Placement]:
    """Place each slot on the words that Levenshtein pairs with its own, as Li et al. do."""
    partner: dict[int, int] = {}
    exact: set[int] = set()
    for kind, start, end, heard_start, heard_end in opcodes(tokens, heard):
        if kind in ("equal", "replace"):
            partner |= dict(zip(range(start, end), range(heard_start, heard_end), strict=True))
        if kind == "equal":
            exact |= set(range(start, end))
    placements = []
    for _, start, end in spans:
        found = [partner[index] for index in range(start, end) if index in partner]
        unsure = not {start, end - 1} <= exact
        placements.append(
            Placement(found[0], found[-1] + 1, unsure) if found else Placement(0, 0, False)
        )
    return placements


def by_sound(
    tokens: Sequence[str], spans: list[Span], heard: Sequence[str], language: Language
) -> list[Placement]:
    """Cut the hypothesis into the stretches that sound most like the slots and the gaps between.

    Any cut gives spans that are in order and apart, and dynamic programming finds the best one.
    """
    if not spans:
        return []
    edges = [0, *(edge for span in spans for edge in span[1:]), len(tokens)]
    options = _cut_options(edges, tokens, heard)
    costs = _Costs(
        tokens, edges, heard, *language.sounds_of(tokens, heard), language.fillers - set(tokens)
    )
    cost = cache(costs)
    before = _cheapest_paths(options, cost)
    last = len(edges) - 2
    after = _cheapest_paths(options[::-1], lambda part, j, i: cost(last - part, i, j))[::-1]

    cuts = [len(heard)]
    for part in range(last, -1, -1):
        cuts.append(min(options[part], key=lambda i: before[part][i] + cost(part, i, cuts[-1])))
    cuts.reverse()
    limit = before[-1][len(heard)] + _UNSURE_MARGIN
    unsure = [
        any(before[edge][i] + after[edge][i] < limit for i in options[edge] if i != cut)
        for edge, cut in enumerate(cuts)
    ]
    for part in range(1, last, 2):
        # A slot that was run into a word beside it, as in "best-selling", takes that word.
        if (cut := cuts[part]) == cuts[part + 1]:
            if cut < cuts[part + 2] and costs.is_merged_into(part, cut):
                cuts[part + 1], unsure[part] = cut + 1, True
            elif cut > cuts[part - 1] and costs.is_merged_into(part, cut - 1):
                cuts[part], unsure[part] = cut - 1, True
    return [
        Placement(cuts[part], cuts[part + 1], unsure[part] or unsure[part + 1])
        for part in range(1, last, 2)
    ]


def _cut_options(edges: list[int], tokens: Sequence[str], heard: Sequence[str]) -> list[range]:
    """Where each edge may lie: between the nearest long runs of matching words, for speed."""
    anchors = [(0, 0)]
    for kind, start, end, heard_start, _ in opcodes(tokens, heard):
        if kind == "equal" and end - start > _ANCHOR_WORDS:
            anchors += [(start + step, heard_start + step) for step in range(2, end - start - 1)]
    options = []
    for edge in edges[1:-1]:
        first = max((there for here, there in anchors if here <= edge))
        last = min((there for here, there in anchors[1:] if here >= edge), default=len(heard))
        options.append(range(first, last + 1))
    return [range(1), *options, range(len(heard), len(heard) + 1)]


def _cheapest_paths(
    options: list[range], cost: Callable[[int, int, int], float]
) -> list[dict[int, float]]:
    """For each edge and each place for it, the least cost of all the parts before it."""
    table = [dict.fromkeys(options[0], 0.0)]
    for part, ends in enumerate(options[1:]):
        paths = table[-1].items()
        table.append({j: min(total + cost(part, i, j) for i, total in paths) for j in ends})
    return table


@dataclass(eq=False)
class _Costs:
    """The cost of hearing a part of the reference as `heard[start:end]`. Odd parts are slots."""

    tokens: Sequence[str]
    edges: list[int]
    heard: Sequence[str]
    said_sounds: list[Sound]
    heard_sounds: list[Sound]
    fillers: frozenset[str]

    def __post_init__(self) -> None:
        self._parts = [join(self.said_sounds[start:end]) for start, end in pairwise(self.edges)]
        self._stretch = cache(lambda start, end: join(self.heard_sounds[start:end]))

    def is_merged_into(self, part: int, index: int) -> bool:
        is_new_word = self.heard[index] not in self.tokens
        return is_new_word and self.heard_sounds[index].holds(self._parts[part])

    def __call__(self, part: int, start: int, end: int) -> float:
        if start > end:
            return float("inf")
        said = self._parts[part]
        heard = self._stretch(start, end)
        words = self.heard[start:end]
        cost, missing = said.distance(heard), said.size - heard.size
        if missing > 0 and not UNKNOWN_WORDS.isdisjoint(words):
            cost -= _UNKNOWN_COVERS * missing
        if part % 2 == 0:
            return cost - (1 - _EXTRA_SOUND_OUTSIDE) * max(0, -missing)
        if not words:
            return cost + _LOST_SLOT
        edge_fillers = (words[0] in self.fillers) + (words[-1] in self.fillers)
        return cost + _TOKEN_INSIDE * len(words) + _FILLER_AT_EDGE * edge_fillers
