"""Divides one intent's rows between support and queries, with each group on one side."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from noisyfs.core.groups import in_turn
from noisyfs.core.hashing import Draws
from noisyfs.corpus.utterance import Utterance

MOST_SPARES = 5  # Li et al. replace up to five support rows
Group = Sequence[Utterance]


@dataclass(frozen=True)
class Capacity:
    """The sizes of an intent's groups, which decide the episodes that it can fill."""

    rows: int
    groups: int
    group_sizes: Counter[int]

    @classmethod
    def of(cls, groups: Sequence[Group]) -> "Capacity":
        return cls(sum(map(len, groups)), len(groups), Counter(map(len, groups)))

    def spares(self, k_support: int, k_query: int) -> int:
        """The rows that every episode leaves to replace from; below 0 if there is no episode."""
        if self.groups == self.rows or k_support + k_query > self.rows:
            return self.rows - k_support - k_query
        sums = 1  # bit n is set where some of the groups hold n rows in all
        for size, count in self.group_sizes.items():
            for _ in range(min(count, k_query)):
                sums |= sums << size
        enough = sums >> k_query
        fewest_held_back = k_query + (enough & -enough).bit_length() - 1
        largest = Counter(dict(sorted(self.group_sizes.items(), reverse=True))).elements()
        most_held_back = sum(islice(largest, k_query))
        beside_support = self.rows - k_support
        return max(
            min(MOST_SPARES, beside_support - fewest_held_back), beside_support - most_held_back
        )


def draw_sides(
    groups: Sequence[Group], most_held_back: int, k_support: int, k_query: int, draws: Draws
) -> tuple[list[Utterance], list[Utterance]]:
    """Draw support rows and queries, each from as many groups as there are to go round.

    The queries' groups hold at most `most_held_back` rows, so that the others can fill the support
    and its replacements.
    """
    shuffled = draws.stream(groups)
    drawn = list(islice(shuffled, k_support + k_query))
    cut = max(1, len(drawn) * k_support // (k_support + k_query))
    support, query = drawn[:cut], drawn[cut:]
    if not k_query <= sum(map(len, query)) <= most_held_back:
        support, query = _rebalanced([*support, *shuffled], query, k_query, most_held_back)
    return _dealt(support, k_support, draws), _dealt(query, k_query, draws)


def _rebalanced(
    support: list[Group], query: list[Group], low: int, high: int
) -> tuple[list[Group], list[Group]]:
    """Bring the rows on the query side within bounds. A group moves only if it has to."""
    wishes = list(in_turn([[(g, True) for g in query], [(g, False) for g in support]]))
    # Bit n of `viable[i]`: with n rows on the query side, the groups from i on can finish the job.
    viable = [(1 << high + 1) - (1 << low)]
    for group, _ in reversed(wishes):
        viable.append(viable[-1] | viable[-1] >> len(group))
    viable.reverse()
    sides: tuple[list[Group], list[Group]] = [], []
    held_back = 0
    for (group, wish), later in zip(wishes, viable[1:], strict=True):
        is_query = wish if later >> (held_back + wish * len(group)) & 1 else not wish
        sides[is_query].append(group)
        held_back += is_query * len(group)
    return sides


def _dealt(groups: Sequence[Group], count: int, draws: Draws) -> list[Utterance]:
    shuffled = (draws.stream(group) if len(group) > 1 else group for group in groups)
    return list(islice(in_turn(shuffled), count))
