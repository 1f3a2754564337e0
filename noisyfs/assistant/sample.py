"""Chooses the utterances of a large corpus that will be spoken."""

import logging
from collections.abc import Collection, Sequence
from itertools import islice
from typing import TypeVar

from noisyfs.core.groups import grouped, in_turn
from noisyfs.core.hashing import content_hash
from noisyfs.corpus.utterance import Utterance

logger = logging.getLogger(__name__)

Key = TypeVar("Key", bound=tuple[str, ...])


def distinct_rows(corpus: Sequence[Utterance]) -> dict[tuple[str, str], Utterance]:
    """A row for each intent and text key, less the variants that `harden` made of other rows."""
    ordered = sorted(corpus, key=lambda row: (row.intent, row.text, row.tags), reverse=True)
    keyed = [((row.intent, row.language.text_key(row.text)), row) for row in ordered]
    originals = {key for key, row in keyed if not row.source}
    return {
        key: row for key, row in keyed if not row.source or (row.intent, row.group) not in originals
    }


def even_sample(corpus: Sequence[Utterance], size: int) -> list[Utterance]:
    """Up to `size` distinct texts, taken from each intent in turn."""
    distinct = distinct_rows(corpus)
    return [distinct[key] for key in sample_of(distinct, size)]


def sample_of(keys: Collection[Key], size: int) -> list[Key]:
    """Up to `size` of these keys, each of which starts with its intent.

    An intent's keys are taken in the order of their hashes, so a new one displaces one at most.
    """
    by_intent = grouped(sorted(keys, key=content_hash), lambda key: key[0])
    if len(keys) > size:
        logger.info(f"Testing {size:,} of {len(keys):,} distinct utterances; see --max-utterances.")
    return list(islice(in_turn(group for _, group in sorted(by_intent.items())), size))
