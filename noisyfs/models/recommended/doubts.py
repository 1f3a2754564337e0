"""Finds the support rows whose labels the other rows contradict."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from noisyfs.core.errors import problem_lines
from noisyfs.corpus.utterance import Utterance
from noisyfs.models.recommended.arrays import one_hot, softmax

# Chosen on validation intents, by `python -m benchmarks.robustness --validation`.
_SHARPNESS = 15  # of the held-out scores
_PRIOR_WRONG, _PRIOR_ROWS = 1, 20  # the share of wrong labels is drawn toward 1 in 20
# From this share on, a row is doubted if its own intent is less likely than not. Below it the bar
# falls, since among clean rows a mild doubt mostly falls at the edge of two close intents. The bar
# for discounting a row falls faster than that for naming it.
_NOISY_SHARE, _DISCOUNTING_POWER = 0.15, 3
_ROUNDS, _STEPS_PER_ROUND = 4, 10
_FEWEST_ROWS = 3  # of an intent, for the others to say what it means
_MOST_DOUBTED = 0.7  # of an intent's rows
_FEWEST_WITNESSES = 2  # rows that must agree on a value's slot


class DoubtedRow(NamedTuple):
    """A support row that is likely mislabelled."""

    row: Utterance
    reason: str


class IntentDoubt(NamedTuple):
    """What the other rows make of one whose intent they contradict."""

    chances: np.ndarray  # of every intent
    is_discounted: bool  # if not, it is named and yet learned as it is labelled


def describe_doubts(doubted: Sequence[DoubtedRow], most: int = 5) -> str:
    """Word a warning that lists the first few of these rows."""
    lines = [f'"{row.text}" ({row.intent}): {reason}' for row, reason in doubted]
    subject = "1 example is" if len(lines) == 1 else f"{len(lines):,} examples are"
    return f"{subject} likely mislabelled, as the others disagree:{problem_lines(lines, most)}"


def doubted_intents(count: int, classes: np.ndarray, system: np.ndarray) -> dict[int, IntentDoubt]:
    """Find the rows whose intent is probably wrong.

    Each row is classified with itself left out, which ridge regression gives in closed form. The
    share of wrong labels is estimated along with them, by expectation-maximisation. So in a clean
    support set a row needs far more evidence against it than in a noisy one.

    Args:
        count: The rows are the first so many examples. The rest, the intents' names, are trusted.
        classes: Each example's intent, by number.
        system: The examples' kernel plus their ridges: (examples, examples). It is overwritten.
    """
    from scipy.linalg import inv

    sizes = np.bincount(classes[:count])
    if len(sizes) < 2:
        return {}
    inverse = inv(system, overwrite_a=True, check_finite=False)
    targets = one_hot(classes, len(sizes))
    given = targets[:count].copy()
    is_trusted = sizes[classes[:count]] < _FEWEST_ROWS
    wrong_share = _PRIOR_WRONG / _PRIOR_ROWS
    for _ in range(_ROUNDS):
        centred = targets - 1 / len(sizes)
        held_out = (centred - inverse @ centred / inverse.diagonal()[:, None])[:count]
        likelihoods = softmax(_SHARPNESS * held_out).clip(1e-12)
        likelihoods[is_trusted] = given[is_trusted]
        for _ in range(_STEPS_PER_ROUND):
            chances = likelihoods * np.where(given, 1 - wrong_share, wrong_share / (len(sizes) - 1))
            chances /= chances.sum(axis=1, keepdims=True)
            own = (chances * given).sum(axis=1)
            wrong_share = (count - own.sum() + _PRIOR_WRONG) / (count + _PRIOR_ROWS)
        targets[:count] = (targets[:count] + chances) / 2
    noisiness = min(wrong_share / _NOISY_SHARE, 1)
    is_doubted = (own < noisiness / 2) & (chances.argmax(axis=1) != classes[:count])
    # An intent whose rows mostly fit elsewhere is a catch-all, and its author meant them.
    is_catch_all = np.bincount(classes[:count], is_doubted) > _MOST_DOUBTED * sizes
    is_doubted &= ~is_catch_all[classes[:count]]
    is_discounted = (own < noisiness**_DISCOUNTING_POWER / 2).tolist()
    rows = np.flatnonzero(is_doubted).tolist()
    return {row: IntentDoubt(chances[row], is_discounted[row]) for row in rows}


def doubted_slots(rows: Sequence[Utterance]) -> Iterator[tuple[int, str]]:
    """Yield the number of each row that misses or misnames a value, with the reason.

    A row is doubted only if it stands alone against several rows of its intent, which all give
    the same words, after the same word, one slot.
    """
    slots_of = defaultdict[tuple[str, ...], Counter[str]](Counter)
    for row in rows:
        for label, start, end in row.spans:
            slots_of[_in_context(row, start, end)][label] += 1
    agreed = {key: seen.most_common(1)[0] for key, seen in slots_of.items()}
    agreed = {key: vote for key, vote in agreed.items() if vote[1] >= _FEWEST_WITNESSES}
    lengths = sorted({len(key) - 2 for key in agreed})
    dissenters = defaultdict(list)
    for number, row in enumerate(rows):
        labels = {(start, end): label for label, start, end in row.spans}
        for start, end in ((n, n + k) for k in lengths for n in range(len(row.tokens) - k + 1)):
            if (key := _in_context(row, start, end)) in agreed:
                is_missed = set(row.tags[start:end]) == {"O"}
                if is_missed or labels.get((start, end)) not in (None, agreed[key][0]):
                    dissenters[key].append(number)
    for key, numbers in dissenters.items():
        if len(numbers) == 1:
            value, (label, votes) = rows[0].language.join_tokens(key[2:]), agreed[key]
            yield numbers[0], f'"{value}" is marked as {label} in {votes:,} others'


def _in_context(row: Utterance, start: int, end: int) -> tuple[str, ...]:
    return row.intent, row.tokens[start - 1] if start else "", *row.tokens[start:end]
