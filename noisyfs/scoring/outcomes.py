"""What each prediction got right, worked out for all queries at once."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from noisyfs.episodes.episode import Episode
from noisyfs.scoring.summary import SlotScores

BAD_ANSWER, UNPLACED_VALUE = "bad_answers", "unplaced_values"


class TaggedAnswer(NamedTuple):
    """A model's answer to one query, as it is scored."""

    intent: str
    tags: tuple[str, ...]
    faults: tuple[str, ...] = ()  # `BAD_ANSWER`, or an `UNPLACED_VALUE` for each that has no tags


class Counts(NamedTuple):
    """A column for each kind of count, with a row for each query."""

    queries: np.ndarray
    intent_right: np.ndarray
    exact: np.ndarray
    gold_spans: np.ndarray
    predicted_spans: np.ndarray
    spans_right: np.ndarray  # with the intent
    plain_spans_right: np.ndarray
    scored_values: np.ndarray
    values_recalled: np.ndarray
    values: np.ndarray
    values_kept: np.ndarray


class _Spans(NamedTuple):
    query: np.ndarray
    start: np.ndarray  # among the tokens of all queries
    end: np.ndarray
    slot: np.ndarray

    def where(self, chosen: np.ndarray) -> "_Spans":
        return _Spans(*(column[chosen] for column in self))


class _Numbering(defaultdict[str, int]):
    """Numbers names in the order in which they are first asked for."""

    def __init__(self) -> None:
        super().__init__(count().__next__)

    def encode(self, names: Iterable[str]) -> np.ndarray:
        return np.fromiter(map(self.__getitem__, names), np.int64)


class Outcomes:
    """Matches predicted spans to gold ones. `clean` has the references of `episodes`' queries."""

    def __init__(
        self, clean: Sequence[Episode], episodes: Sequence[Episode], answers: Sequence[TaggedAnswer]
    ) -> None:
        self._references = [row for episode in clean for row in episode.query]
        self._queries = [row for episode in episodes for row in episode.query]
        self._episodes = episodes
        self._slots = _Numbering()
        self._intents = _Numbering()
        self._episode = np.repeat(np.arange(len(episodes)), [len(e.query) for e in episodes])
        self._gold_intent = self._intents.encode([row.intent for row in self._queries])
        self._intent = self._intents.encode([answer.intent for answer in answers])
        self._unplaced = np.array([answer.faults.count(UNPLACED_VALUE) for answer in answers])
        lengths = np.array([len(row.tags) for row in self._queries])
        self._offsets = lengths.cumsum() - lengths
        self._all_gold = self._find_spans([row.tags for row in self._queries], lengths)
        predicted = self._find_spans([answer.tags for answer in answers], lengths)

        # For each predicted span, the last gold span that starts no later; or else a dummy.
        nearest = np.searchsorted(self._all_gold.start, predicted.start, side="right") - 1
        gold = _Spans(*(np.append(column, -1)[nearest] for column in self._all_gold))
        is_scored = self._is_scored(self._all_gold)
        is_ignored = ~np.append(is_scored, True)[nearest] & (predicted.end <= gold.end)
        is_right = np.all([ours == theirs for ours, theirs in zip(predicted, gold, strict=True)], 0)
        self._gold = self._all_gold.where(is_scored)
        self._predicted = predicted.where(~is_ignored)
        self._plain_right = predicted.where(is_right & ~is_ignored)
        self._intent_right = self._gold_intent == self._intent

    def _find_spans(self, tag_lists: list[tuple[str, ...]], lengths: np.ndarray) -> _Spans:
        """The spans of all queries, as `spans_of` would read them one by one."""
        tags = _Numbering()
        codes = tags.encode(chain.from_iterable(tag_lists))
        query = np.repeat(np.arange(len(lengths)), lengths)
        slot = np.array([-1 if tag == "O" else self._slots[tag[2:]] for tag in tags], int)[codes]
        is_edge = np.append(np.array([tag[0] == "B" for tag in tags], bool)[codes], True)
        is_edge[self._offsets] = True
        is_edge[1:-1] |= slot[1:] != slot[:-1]
        edges = np.flatnonzero(is_edge)
        runs = _Spans(query[edges[:-1]], edges[:-1], edges[1:], slot[edges[:-1]])
        return runs.where(runs.slot >= 0)

    def _labels(self, spans: _Spans, intents: np.ndarray) -> tuple[list[str], np.ndarray]:
        """The distinct `intent/slot` labels of some spans, and each span's index into them."""
        intent_names = list(self._intents)
        slot_names = list(self._slots)
        size = len(self._slots)
        pairs, index = np.unique(intents[spans.query] * size + spans.slot, return_inverse=True)
        labels = [f"{intent_names[n // size]}/{slot_names[n % size]}" for n in pairs.tolist()]
        return labels, index

    def _is_scored(self, spans: _Spans) -> np.ndarray:
        """Whether each span's label is among its episode's `scored_slots`."""
        labels, index = self._labels(spans, self._gold_intent)
        scored = (set(episode.scored_slots) for episode in self._episodes)
        table = np.array([[label in allowed for label in labels] for allowed in scored], bool)
        return table[self._episode[spans.query], index]

    def counts(self) -> Counts:
        """All that the metrics are worked out from."""
        size, intent_right = len(self._queries), self._intent_right
        all_gold, gold, predicted, plain = (
            np.bincount(spans.query, minlength=size)
            for spans in (self._all_gold, self._gold, self._predicted, self._plain_right)
        )
        predicted += self._unplaced  # each is a wrong span
        right, exact = plain * intent_right, intent_right & (gold == plain) & (predicted == plain)
        # With no words misheard, a value comes through when its span does, unless a wrong span
        # happens to hold the same value. Only the other queries need their words compared.
        values = np.stack([gold, right, all_gold, all_gold])
        is_changed = np.array(
            [
                a is not b and (a.tokens, a.tags) != (b.tokens, b.tags)
                for a, b in zip(self._references, self._queries, strict=True)
            ]
        )
        chosen = np.flatnonzero(is_changed | (intent_right & (plain < gold) & (plain < predicted)))
        if len(chosen):
            values[:, chosen] = np.array(self._compare_values(chosen, is_changed)).T
        return Counts(
            np.ones(size, int), intent_right, exact, gold, predicted, right, plain, *values
        )

    def _compare_values(self, chosen: np.ndarray, is_changed: np.ndarray) -> list[tuple[int, ...]]:
        """For each chosen query: its scored values, those recalled, all its values, those kept."""
        spans = self._predicted.where(np.isin(self._predicted.query, chosen))
        names = list(self._slots)
        found = defaultdict(list)
        offsets = self._offsets[spans.query]
        columns = spans.query, spans.start - offsets, spans.end - offsets, spans.slot
        for index, start, end, slot in zip(*(column.tolist() for column in columns), strict=True):
            found[index].append((names[slot], self._queries[index].tokens[start:end]))
        results: list[tuple[int, ...]] = []
        for index in chosen.tolist():
            query, scored = self._queries[index], self._episodes[self._episode[index]].scored_slots
            kept_values = query.language.kept_values
            said = self._references[index].values
            wanted = [value for value in said if f"{query.intent}/{value[0]}" in scored]
            recalled = sum(kept_values(wanted, found[index])) if self._intent_right[index] else 0
            kept = sum(kept_values(said, query.values)) if is_changed[index] else len(said)
            results.append((len(wanted), recalled, len(said), kept))
        return results

    def per_slot(self) -> dict[str, SlotScores]:
        """Precision, recall and F1 of each `intent/slot` label."""

        def totals(spans: _Spans, intents: np.ndarray) -> dict[str, int]:
            labels, index = self._labels(spans, intents)
            return defaultdict(int, zip(labels, np.bincount(index).tolist(), strict=True))

        gold = totals(self._gold, self._gold_intent)
        predicted = totals(self._predicted, self._intent)
        right = totals(
            self._plain_right.where(self._intent_right[self._plain_right.query]), self._intent
        )
        return {
            label: {
                "gold": gold[label],
                "precision": 100 * right[label] / max(predicted[label], 1),
                "recall": 100 * right[label] / max(gold[label], 1),
                "f1": 200 * right[label] / (gold[label] + predicted[label]),
            }
            for label in sorted(gold | predicted)
        }
