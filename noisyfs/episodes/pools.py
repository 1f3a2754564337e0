"""The distinct texts of each intent, in their groups, which episodes draw from.

A group is the rows that came from one template or source row. They are nearly the same sentence,
so a support row would give away a query of its own group.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from noisyfs.core.groups import grouped
from noisyfs.corpus.utterance import Utterance

Pool = dict[str, list[Utterance]]  # by intent, in an order that only content decides


@dataclass(frozen=True)
class Pools:
    """What can be drawn in each split, and a count of the other rows by reason."""

    by_split: dict[str, Pool]
    not_drawn: dict[str, int]


def distinct_texts(splits: Mapping[str, Iterable[Utterance]]) -> Pools:
    """Keep one row per text, and none of a text or a group that has several intents.

    Splits share no intent, so nothing that is drawn in one has a relative drawn in another.
    """
    rows_by_key = defaultdict(list)
    intents_by_split = {split: set[str]() for split in splits}
    for split, rows in splits.items():
        for row in rows:
            rows_by_key[row.language.text_key(row.text)].append(row)
            intents_by_split[split].add(row.intent)
    kept, not_drawn = {}, Counter[str]()
    for key in sorted(rows_by_key):
        rows = rows_by_key[key]
        if any(row.intent != rows[0].intent for row in rows):
            not_drawn["the same text has several intents"] += len(rows)
            continue
        if len(rows) > 1:
            not_drawn["repeats another row's text"] += len(rows) - 1
        kept[key] = min(rows, key=lambda row: (row.text, row.tags, row.id))
    if any(row.source for rows in rows_by_key.values() for row in rows):
        for keys in _related(kept, rows_by_key):
            if len({kept[key].intent for key in keys}) > 1:
                not_drawn["its template or source row has several intents"] += len(keys)
                for key in keys:
                    del kept[key]
            else:
                name = kept[keys[0]].text
                kept |= {key: replace(kept[key], source=name) for key in keys}
    by_intent = grouped(kept.values(), lambda row: row.intent)
    pools = {
        split: {intent: by_intent[intent] for intent in sorted(intents)}
        for split, intents in intents_by_split.items()
    }
    return Pools(pools, dict(sorted(not_drawn.items())))


def _related(keys: Iterable[str], rows_by_key: Mapping[str, list[Utterance]]) -> list[list[str]]:
    """Gather texts by group. Groups that give the same text, as two templates can, become one."""
    parents: dict[str, str] = {}

    def root(key: str) -> str:
        while (parent := parents.setdefault(key, key)) != key:
            parents[key] = key = parents[parent]
        return key

    for key in keys:
        for row in rows_by_key[key]:
            parents[root(row.group)] = root(key)
    return list(grouped(keys, root).values())


def group_name(row: Utterance) -> str:
    """What the rows of one group share, among rows that `distinct_texts` gave."""
    return row.source or row.text


def in_groups(rows: Iterable[Utterance]) -> list[list[Utterance]]:
    """One intent's rows of a pool, by group."""
    return list(grouped(rows, group_name).values())


def at_least(pool: Pool, size: int) -> Pool:
    """The intents that have so many distinct texts, where a group counts as one."""
    return {intent: rows for intent, rows in pool.items() if len({*map(group_name, rows)}) >= size}
