"""Brings the catalogue to the tagger, so that spans and values are chosen together."""

from collections.abc import Sequence

import numpy as np
import torch

from noisyfs.models.recommended.tagger import Candidates
from noisyfs.models.recommended.words import Words
from noisyfs.repair.resolver import Resolver

# The limits of what each kind of evidence adds to a span's log odds. It may raise them far and
# lower them only a little, since no catalogue or set of phrasings is complete.
_BY_VALUE = (0, 20)
_BY_PHRASING, _PHRASING_WEIGHT = (-1, 6), 0.5
_OFFSET = 0.5  # leaves a span with no evidence as it was


def with_evidence(
    candidates: Candidates, words: Words, labels: Sequence[str], resolver: Resolver
) -> Candidates:
    """Favour the spans that sound like a known value, or lie where the examples have that slot."""
    ratios, posteriors = zip(
        *(resolver.analyse(tokens, (), 1.0).evidence(labels) for tokens in words.utterances),
        strict=True,
    )
    by_value = torch.from_numpy(np.concatenate(ratios)).clamp(*_BY_VALUE)
    by_phrasing = torch.from_numpy(np.concatenate(posteriors)).logit(1e-6).clamp(*_BY_PHRASING)
    bonuses = by_value + _PHRASING_WEIGHT * by_phrasing + _OFFSET  # (tokens, length - 1, labels)
    first, last, label, score = candidates
    extra, longest = last - first, bonuses.shape[1] - 1
    bonus = bonuses[first, extra.clamp(max=longest), label] * (extra <= longest)
    return candidates._replace(score=score + bonus.float())
