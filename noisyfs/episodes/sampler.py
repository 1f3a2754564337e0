"""Draws episodes. An episode depends on its split, seed and number, and on the pool's content."""

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.hashing import Draws, content_hash
from noisyfs.episodes.episode import Episode, slot_labels
from noisyfs.episodes.pools import Pool, in_groups
from noisyfs.episodes.sides import Capacity, draw_sides

_FEWEST_PRETRAIN_WAYS = 3


class EpisodeSampler:
    """The episodes of one split.

    Each has `ways` intents, or all if there are fewer. With no `ways`, a pre-training episode has
    from three to all, as in Li et al., and any other has all.
    """

    def __init__(
        self, pool: Pool, split: str, k_support: int, k_query: int, ways: int | None = None
    ) -> None:
        self._split, self._sizes, self._ways = split, (k_support, k_query), ways
        self._groups = {intent: in_groups(pool[intent]) for intent in sorted(pool)}
        self._most_held_back = {}
        for intent, groups in self._groups.items():
            capacity = Capacity.of(groups)
            if (spares := capacity.spares(k_support, k_query)) < 0:
                raise NoisyfsError(f"{intent} cannot fill {k_support} + {k_query} rows")
            self._most_held_back[intent] = capacity.rows - k_support - spares

    def draw(self, seed: int, number: int) -> Episode:
        name, support, query = (self._split, seed, number), [], []
        draws = Draws("episode", *name)
        for intent in self._intents(draws):
            groups, most = self._groups[intent], self._most_held_back[intent]
            sides = draw_sides(groups, most, *self._sizes, Draws("rows", *name, intent))
            support += sides[0]
            query += sides[1]
        query = draws.sample(query, len(query))
        digest = content_hash([row.id for row in support + query])[:8]
        episode_id = f"{self._split}-{seed}-{number:03d}-{digest}"
        return Episode(episode_id, seed, tuple(support), tuple(query), slot_labels(support))

    def _intents(self, draws: Draws) -> list[str]:
        intents, ways = list(self._groups), self._ways
        if not ways and self._split == "pretrain" and len(intents) > _FEWEST_PRETRAIN_WAYS:
            ways = draws.choice(range(_FEWEST_PRETRAIN_WAYS, len(intents) + 1))
        return sorted(draws.sample(intents, ways)) if ways else intents
