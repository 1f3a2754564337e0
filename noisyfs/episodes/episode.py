"""An episode, and how one is drawn."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from noisyfs.core.hashing import Draws, content_hash
from noisyfs.corpus.utterance import Utterance
from noisyfs.episodes.pools import Pool

_FEWEST_WAYS = 3


@dataclass(frozen=True)
class Episode:
    episode_id: str
    seed: int
    support: tuple[Utterance, ...]
    query: tuple[Utterance, ...]
    scored_slots: tuple[str, ...]  # `intent/slot` labels of the clean support, in every condition

    def to_row(self) -> dict[str, Any]:
        return {
            "episode_id": self.episode_id,
            "seed": self.seed,
            "support": [row.to_row() for row in self.support],
            "query": [row.to_row() for row in self.query],
            "scored_slots": list(self.scored_slots),
        }


def episodes_from_rows(rows: Iterable[Mapping[str, Any]]) -> list[Episode]:
    seen: dict[tuple[Any, ...], Utterance] = {}

    def utterance(row: dict[str, Any]) -> Utterance:
        key = row["id"], row["text"], row["intent"], *row["tokens"], *row["tags"]
        if key not in seen:
            seen[key] = Utterance(**row)
        return seen[key]

    return [
        Episode(
            row["episode_id"],
            row["seed"],
            tuple(map(utterance, row["support"])),
            tuple(map(utterance, row["query"])),
            tuple(row["scored_slots"]),
        )
        for row in rows
    ]


def slot_labels(rows: Iterable[Utterance]) -> tuple[str, ...]:
    return tuple(sorted({f"{row.intent}/{span.label}" for row in rows for span in row.spans}))


def draw_episode(
    pool: Pool, split: str, seed: int, number: int, k_support: int, k_query: int
) -> Episode:
    """Pre-training takes some of the intents; validation and test take all."""
    draws, intents = Draws("episode", split, seed, number), sorted(pool)
    if split == "pretrain" and len(intents) > _FEWEST_WAYS:
        ways = draws.choice(range(_FEWEST_WAYS, len(intents) + 1))
        intents = sorted(draws.sample(intents, ways))
    support, query = [], []
    for intent in intents:
        rows = Draws("rows", split, seed, number, intent).sample(pool[intent], k_support + k_query)
        support += rows[:k_support]
        query += rows[k_support:]
    query = draws.sample(query, len(query))
    digest = content_hash([row.id for row in support + query])[:8]
    episode_id = f"{split}-{seed}-{number:03d}-{digest}"
    return Episode(episode_id, seed, tuple(support), tuple(query), slot_labels(support))
