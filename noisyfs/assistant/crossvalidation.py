"""Splits a corpus into folds, so that no model is scored on an utterance that it has seen.

A row's *group* is its template, or the row that it was derived from. A group stays in one fold.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeVar

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.groups import grouped
from noisyfs.core.hashing import content_hash
from noisyfs.core.progress import progress
from noisyfs.corpus.utterance import Utterance

FOLDS = 5
ONE_EXAMPLE = "its intent has one example"
TWO_INTENTS = "its text is under two intents"

Number = TypeVar("Number", bound=int | None)


def assign_folds(corpus: Sequence[Utterance], kept: Mapping[str, int] = {}) -> dict[str, int]:
    """The fold of each group, with each intent spread over all folds.

    Args:
        corpus: The rows.
        kept: The folds of an earlier run, by group, which stay as they were.
    """
    family_of = _families(corpus)
    if len(set(family_of.values())) < 2:
        raise NoisyfsError("cross-validation needs at least two different utterances or templates")
    folds = {family_of[group]: fold for group, fold in kept.items() if group in family_of}
    sizes = Counter(folds.values())
    for _, rows in sorted(grouped(corpus, lambda row: row.intent).items()):
        families = {family_of[row.group] for row in rows}
        own = Counter(folds[family] for family in families if family in folds)
        for family in sorted(families - folds.keys(), key=content_hash):
            folds[family] = fold = min(range(FOLDS), key=lambda fold: (own[fold], sizes[fold]))
            own[fold] += 1
            sizes[fold] += 1
    return {group: folds[family] for group, family in family_of.items()}


def _families(corpus: Sequence[Utterance]) -> dict[str, str]:
    """One name for all the groups that share a text, as two templates with one fill do."""
    parent: dict[str, str] = {}

    def root(key: str) -> str:
        while parent.setdefault(key, key) != key:
            parent[key] = parent[parent[key]]
            key = parent[key]
        return key

    for row in corpus:
        first, second = sorted((root(row.group), root(row.language.text_key(row.text))))
        parent[second] = first
    return {row.group: root(row.group) for row in corpus}


def training_sets(
    corpus: Sequence[Utterance], fold_of: Mapping[str, int], numbers: Sequence[Number]
) -> Iterator[tuple[Number, list[Utterance]]]:
    """The rows to fit on when each of these folds is held out; for None, all rows."""
    folds = [fold_of[row.group] for row in corpus]
    with progress("Cross-validating", len(numbers)) as advance:
        for number in numbers:
            yield number, [row for row, fold in zip(corpus, folds, strict=True) if fold != number]
            advance(1)


def unscorable(corpus: Sequence[Utterance], cross_validated: bool) -> dict[Utterance, str]:
    """The rows on which an error would be the corpus's fault, each with the reason.

    Under cross-validation, all the fills of one template count as one example.
    """
    keys = [row.language.text_key(row.text) for row in corpus]
    intents, examples = defaultdict(set), defaultdict(set)
    for row, key in zip(corpus, keys, strict=True):
        intents[key].add(row.intent)
        examples[row.intent].add(row.group if cross_validated else key)
    lone = {intent for intent, found in examples.items() if len(found) == 1}
    if not cross_validated and len(lone) == len(examples):  # a short list of tests
        lone = set()
    return {
        row: TWO_INTENTS if len(intents[key]) > 1 else ONE_EXAMPLE
        for row, key in zip(corpus, keys, strict=True)
        if len(intents[key]) > 1 or row.intent in lone
    }
