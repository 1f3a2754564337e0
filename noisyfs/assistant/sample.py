"""Chooses the utterances of a large corpus that will be spoken."""

import logging
from collections.abc import Sequence
from itertools import islice

from noisyfs.core.groups import grouped, in_turn
from noisyfs.core.hashing import Draws
from noisyfs.corpus.utterance import Utterance
from noisyfs.language.tokens import text_key

logger = logging.getLogger(__name__)


def even_sample(corpus: Sequence[Utterance], size: int) -> list[Utterance]:
    """Up to `size` distinct texts, taken from each intent in turn."""
    ordered = sorted(corpus, key=lambda row: (row.intent, row.text, row.tags), reverse=True)
    distinct = {(row.intent, text_key(row.text)): row for row in ordered}
    groups = grouped((distinct[key] for key in sorted(distinct)), lambda row: row.intent)
    dealt = in_turn(Draws("audit", intent).stream(rows) for intent, rows in groups.items())
    if len(distinct) > size:
        logger.info(
            f"Speaking {size:,} of {len(distinct):,} distinct utterances; see --max-utterances."
        )
    return list(islice(dealt, size))
