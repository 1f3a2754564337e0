"""Removes or replaces some of each intent's support rows, or keeps only a few."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from noisyfs.core.groups import grouped
from noisyfs.core.hashing import Draws
from noisyfs.corpus.utterance import Utterance
from noisyfs.episodes.episode import Episode
from noisyfs.episodes.pools import Pool, group_name

MODES = ("remove", "replace", "shots")


class SupportChange:
    """Removes `c` rows of each intent's support, replaces `c`, or keeps `c` as its shots.

    No draw depends on the mode or on c. So the rows changed for c are among those for c + 1, and a
    support of fewer shots is part of every larger one.
    """

    def __init__(self, pool: Pool, mode: str, c: int) -> None:
        self._pool, self._mode, self._c = pool, mode, c
        self._group_of = {row.id: group_name(row) for rows in pool.values() for row in rows}

    def on_episode(self, episode: Episode) -> Episode:
        changes: dict[str, Utterance | None] = {}
        for intent, rows in grouped(episode.support, lambda row: row.intent).items():
            count = len(rows) - self._c if self._mode == "shots" else self._c
            chosen = Draws("perturb", episode.episode_id, intent).sample(rows, count)
            others = self._spares(episode, intent) if self._mode == "replace" else [None] * count
            changes |= zip((row.id for row in chosen), islice(others, count), strict=True)
        support = (changes.get(row.id, row) for row in episode.support)
        return replace(episode, support=tuple(row for row in support if row))

    def _spares(self, episode: Episode, intent: str) -> Iterator[Utterance]:
        """Rows of groups that are new to the episode, then others, but none of a query's group."""
        used = {row.id for row in episode.support if row.intent == intent}
        barred = {self._group_of[row.id] for row in episode.query if row.intent == intent}
        seen, relatives = {self._group_of[id] for id in used}, []
        for row in Draws("replace", episode.episode_id, intent).stream(self._pool[intent]):
            group = group_name(row)
            if row.id in used or group in barred:
                continue
            if group in seen:
                relatives.append(row)
            else:
                seen.add(group)
                yield row
        yield from relatives
