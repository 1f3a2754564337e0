"""Brings the catalogue to the tagger, so that spans and values are chosen together."""

from collections.abc import Sequence

import numpy as np

from noisyfs.corpus.catalogue import entity_of
from noisyfs.models.recommended.tagger import Candidates
from noisyfs.models.recommended.words import EmbeddedWords
from noisyfs.repair.file import Repair

# The limits of what each kind of evidence adds to a span's log odds. It may raise them far and
# lower them only a little, since no catalogue or set of phrasings is complete.
_BY_VALUE = (0, 20)
_BY_PHRASING, _PHRASING_WEIGHT = (-1, 6), 0.5
_OFFSET = 0.5  # leaves a span with no evidence as it was
_COST_OF_CUT = 3  # for each edge of a span that falls inside a known value


def with_evidence(
    candidates: Candidates, words: EmbeddedWords, labels: Sequence[str], repair: Repair
) -> Candidates:
    """Favour the spans that are a known value, or lie where the examples have that slot."""
    found = {tokens: repair.evidence(tokens, labels) for tokens in set(words.utterances)}
    ratios, posteriors = zip(*map(found.__getitem__, words.utterances), strict=True)
    # A new value often holds a known one, so the more open a slot is, the less a match counts.
    trust = 1 - np.array([repair.novelty.get(entity_of(label), 0.5) for label in labels])
    by_value = trust * np.concatenate(ratios).clip(*_BY_VALUE)
    shares = np.concatenate(posteriors).clip(1e-6, 1 - 1e-6)
    by_phrasing = np.log(shares / (1 - shares)).clip(*_BY_PHRASING)
    bonuses = by_value + _PHRASING_WEIGHT * by_phrasing + _OFFSET  # (tokens, length - 1, labels)
    first, last, label, score = candidates
    extra, longest = last - first, bonuses.shape[1] - 1
    bonus = bonuses[first, np.minimum(extra, longest), label] * (extra <= longest)
    cuts = _inside_values((shares * (by_value > 0)).sum(axis=2))
    return candidates._replace(score=score + bonus - _COST_OF_CUT * (cuts[first] + cuts[last + 1]))


def _inside_values(chances: np.ndarray) -> np.ndarray:
    """From the chance of a value at each (start, length - 1), that of one across each gap.

    Gap n is before token n.
    """
    count, longest = chances.shape
    across = np.zeros(count + longest)
    for extra in range(1, longest):
        across[extra : extra + count] += chances[:, extra:].sum(axis=1)
    return across
