"""Chooses the rows that the recommended model learns from.

A ridge solve is cubic in its rows, so a large corpus is sampled, and tagged intent by intent.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate, islice, takewhile

from noisyfs.core.groups import grouped, in_turn
from noisyfs.core.hashing import Draws
from noisyfs.corpus.utterance import Utterance
from noisyfs.language.tokens import fold
from noisyfs.models.embeddings.base import Tokens

MAX_ROWS = 6_000
TAGGER_TOKENS = 2_500  # the most that one tagger learns from
_TOKENS_WITH_BORROWED = 1_000  # other intents' rows top a small intent up to this
_FIRST_ROWS_PER_SLOT = 5


def folded(rows: Iterable[Utterance]) -> list[Utterance]:
    return [
        row if (tokens := lower(row.tokens)) == row.tokens else replace(row, tokens=tokens)
        for row in rows
    ]


def lower(tokens: Tokens) -> Tokens:
    return tuple(map(fold, tokens))


def sampled(rows: Sequence[Utterance]) -> list[Utterance]:
    """Choose the distinct rows to learn from, evenly by intent and whatever their order."""
    distinct = {(row.intent, row.tokens, row.tags): row for row in folded(rows)}
    by_intent = grouped((distinct[key] for key in sorted(distinct)), lambda row: row.intent)
    dealt = in_turn(Draws("support").stream(group) for group in by_intent.values())
    return list(islice(dealt, MAX_ROWS))


def _within(rows: list[Utterance], tokens: int) -> list[Utterance]:
    """Take as many of the first rows as hold no more than `tokens` tokens."""
    totals = accumulate(len(row.tokens) for row in rows)
    return rows[: sum(1 for _ in takewhile(lambda total: total <= tokens, totals))]


def rows_for(intent: str, rows: Sequence[Utterance]) -> list[Utterance]:
    """Choose a tagger's rows: the intent's own, each slot's first; then others with its slots."""
    own = [row for row in rows if row.intent == intent]
    examples = defaultdict(list)
    for row in own:
        for span in row.spans:
            examples[span.label].append(row)
    first = list(in_turn(group[:_FIRST_ROWS_PER_SLOT] for group in examples.values()))
    own = _within(list(dict.fromkeys(first + own)), TAGGER_TOKENS) or first[:1]
    openings = {f"B-{label}" for label in examples}
    others = [row for row in rows if row.intent != intent and not openings.isdisjoint(row.tags)]
    return own + _within(others, _TOKENS_WITH_BORROWED - sum(len(row.tokens) for row in own))
