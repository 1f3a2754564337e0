"""The distinct texts of each intent, which episodes draw from."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from noisyfs.corpus.utterance import Utterance
from noisyfs.language.tokens import text_key

Pool = dict[str, list[Utterance]]  # by intent, in an order that only content decides


@dataclass(frozen=True)
class Pools:
    by_split: dict[str, Pool]
    not_drawn: dict[str, int]  # rows by reason


def distinct_texts(splits: Mapping[str, Iterable[Utterance]]) -> Pools:
    """Keep one row per text, and none of a text whose repeats disagree on the intent."""
    rows_by_key = defaultdict(list)
    intents_by_split = {split: set[str]() for split in splits}
    for split, rows in splits.items():
        for row in rows:
            rows_by_key[text_key(row.text)].append(row)
            intents_by_split[split].add(row.intent)
    by_intent, not_drawn = defaultdict(list), Counter[str]()
    for key in sorted(rows_by_key):
        rows = rows_by_key[key]
        if any(row.intent != rows[0].intent for row in rows):
            not_drawn["the same text has several intents"] += len(rows)
            continue
        if len(rows) > 1:
            not_drawn["repeats another row's text"] += len(rows) - 1
        by_intent[rows[0].intent].append(min(rows, key=lambda row: (row.text, row.tags, row.id)))
    pools = {
        split: {intent: by_intent[intent] for intent in sorted(intents)}
        for split, intents in intents_by_split.items()
    }
    return Pools(pools, dict(sorted(not_drawn.items())))


def at_least(pool: Pool, size: int) -> Pool:
    return {intent: rows for intent, rows in pool.items() if len(rows) >= size}
