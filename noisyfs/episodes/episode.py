"""An episode, and the row that stores it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from noisyfs.corpus.utterance import Utterance
from noisyfs.language import Language

NBest = list[dict[str, Any]]  # a recogniser's hypotheses, best first, each with `text` and `score`


@dataclass(frozen=True)
class Episode:
    """One few-shot task: fit on `support`, then predict `query`."""

    episode_id: str
    seed: int
    support: tuple[Utterance, ...]
    query: tuple[Utterance, ...]
    scored_slots: tuple[str, ...]  # `intent/slot` labels of the clean support, in every condition
    nbest: tuple[NBest, ...] = field(default=(), hash=False, repr=False)  # by query, if it has any
    truth: tuple[Utterance, ...] = field(default=(), repr=False)  # where `support` is mislabelled

    def to_row(self) -> dict[str, Any]:
        query = [row.to_row() for row in self.query]
        for row, nbest in zip(query, self.nbest, strict=False):
            row["nbest"] = nbest
        support = [row.to_row() for row in self.support]
        for row, true in zip(support, self.truth, strict=False):
            row |= {"true_intent": true.intent, "true_tags": list(true.tags)}
        return {
            "episode_id": self.episode_id,
            "seed": self.seed,
            "support": support,
            "query": query,
            "scored_slots": list(self.scored_slots),
        }


def episodes_from_rows(rows: Iterable[Mapping[str, Any]], language: Language) -> list[Episode]:
    """Read stored episodes. An utterance that recurs is held in memory once."""
    seen: dict[tuple[Any, ...], Utterance] = {}
    lists: dict[str, NBest] = {}

    def utterance(row: dict[str, Any]) -> Utterance:
        key = row["id"], row["text"], row["intent"], *row["tokens"], *row["tags"]
        if key not in seen:
            fields = row["id"], row["text"], row["tokens"], row["tags"], row["intent"]
            seen[key] = Utterance(*fields, language=language)
        return seen[key]

    def truth(row: dict[str, Any]) -> Utterance:
        return utterance(row | {"intent": row["true_intent"], "tags": row["true_tags"]})

    def nbest(row: dict[str, Any]) -> NBest:
        known = lists.setdefault(row["id"], row["nbest"])
        return known if known == row["nbest"] else list(row["nbest"])

    return [
        Episode(
            row["episode_id"],
            row["seed"],
            tuple(map(utterance, row["support"])),
            tuple(map(utterance, row["query"])),
            tuple(row["scored_slots"]),
            tuple(nbest(query) for query in row["query"] if "nbest" in query),
            tuple(truth(each) for each in row["support"] if "true_intent" in each),
        )
        for row in rows
    ]


def slot_labels(rows: Iterable[Utterance]) -> tuple[str, ...]:
    """The `intent/slot` labels that these rows have examples of."""
    return tuple(sorted({f"{row.intent}/{span.label}" for row in rows for span in row.spans}))
