"""Chooses the utterances of a large corpus that will be spoken."""

import logging
from collections.abc import Sequence
from itertools import islice

from noisyfs.core.groups import grouped, in_turn
from noisyfs.core.hashing import content_hash
from noisyfs.corpus.utterance import Utterance
from noisyfs.language.tokens import text_key

logger = logging.getLogger(__name__)


def distinct_rows(corpus: Sequence[Utterance]) -> dict[tuple[str, str], Utterance]:
    """A row for each intent and text key, less the variants that `harden` made of other rows."""
    ordered = sorted(corpus, key=lambda row: (row.intent, row.text, row.tags), reverse=True)
    keyed = [((row.intent, text_key(row.text)), row) for row in ordered]
    originals = {key for key, row in keyed if not row.source}
    return {
        key: row for key, row in keyed if not row.source or (row.intent, row.group) not in originals
    }


def even_sample(corpus: Sequence[Utterance], size: int) -> list[Utterance]:
    """Up to `size` distinct texts, taken from each intent in turn.

    An intent's texts are taken in the order of their hashes, so a new row displaces one at most.
    """
    distinct = distinct_rows(corpus)
    by_intent = grouped(sorted(distinct, key=content_hash), lambda key: key[0])
    dealt = in_turn(keys for _, keys in sorted(by_intent.items()))
    if len(distinct) > size:
        logger.info(
            f"Speaking {size:,} of {len(distinct):,} distinct utterances; see --max-utterances."
        )
    return [distinct[key] for key in islice(dealt, size)]
