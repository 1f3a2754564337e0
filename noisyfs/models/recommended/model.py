"""The recommended model."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from itertools import accumulate, islice, takewhile
from typing import Any

import torch

from noisyfs.channel.model import Channel
from noisyfs.channel.variants import variant
from noisyfs.core.errors import NoisyfsError
from noisyfs.core.groups import grouped, in_turn
from noisyfs.core.hashing import Draws
from noisyfs.core.weights import Weights
from noisyfs.corpus.utterance import Utterance
from noisyfs.language.tokens import fold
from noisyfs.models.base import BuiltInModel
from noisyfs.models.embeddings.base import Tokens
from noisyfs.models.embeddings.transformer import TransformerEmbedder
from noisyfs.models.interface import Prediction
from noisyfs.models.recommended.decode import decode
from noisyfs.models.recommended.intents import IntentClassifier
from noisyfs.models.recommended.scorer import Scorer
from noisyfs.models.recommended.tagger import Tagger
from noisyfs.models.recommended.words import LAYERS, Words, label_words
from noisyfs.models.settings import RecommendedSettings

logger = logging.getLogger(__name__)

# A ridge solve is cubic in its rows, so a large corpus is sampled and tagged intent by intent.
MAX_ROWS = 6_000
_TAGGER_TOKENS, _TOKENS_WITH_BORROWED = 2_500, 1_000
_MOST_VARIANTS, _VARIANT_STRENGTH = 500, 2.0
_VARIANTS = "variants.json"
_QUERIES_AT_ONCE, _TAGGED_AT_ONCE = 2_048, 64

_scorer = cache(Scorer.shipped)


class Recommended(BuiltInModel):
    settings: RecommendedSettings

    def __init__(self, settings: RecommendedSettings, device: str = "cpu") -> None:
        if Weights.find(settings.encoder).config().get("model_type") != "mpnet":
            raise NoisyfsError(
                f"the recommended model's weights were trained for {RecommendedSettings.encoder}; "
                "--encoder can only name a copy of it"
            )
        super().__init__(settings, TransformerEmbedder(settings.encoder, LAYERS, device))

    def _variants(self, rows: Iterable[Utterance]) -> list[Utterance]:
        """For the intents alone: among the tagger's rows they made it worse."""
        if not self.settings.noise_aware:
            return []
        pairs = ((row, _variant(row)) for row in rows)
        return [heard for row, heard in pairs if heard.tokens not in ((), row.tokens)]

    def prepare(self, support: Iterable[Utterance], queries: Iterable[Utterance]) -> None:
        rows = _folded(support)
        super().prepare(rows + self._variants(rows), _folded(queries))

    def _fit(self) -> None:
        self._rows = _chosen(self.support)
        self._heard = self._variants(self._rows[:_MOST_VARIANTS])
        if len(self._rows) == MAX_ROWS:
            logger.info(
                f"Learning from {MAX_ROWS:,} of {len(self.support):,} rows, evenly by intent."
            )
        self._solve()

    @torch.inference_mode()
    def _solve(self) -> None:
        rows, label_names = self._rows + self._heard, self.settings.label_names
        labels = {name for row in rows for name in (row.intent, *(s.label for s in row.spans))}
        names = map(label_words, labels if label_names else ())
        self.embedder.embed_in_bulk([*(row.tokens for row in rows), *names])
        self._intents = IntentClassifier(self.embedder, self._rows, self._heard, label_names)
        self._has_slots = {row.intent for row in self._rows if row.spans}
        self._is_small = sum(len(row.tokens) for row in self._rows) <= _TAGGER_TOKENS
        self._taggers: dict[str | None, Tagger] = {}

    def _tagger(self, intent: str | None) -> Tagger:
        if intent not in self._taggers:
            rows = self._rows if intent is None else _rows_for(intent, self._rows)
            self._taggers[intent] = Tagger(
                _scorer(self.settings.noise_aware), self.embedder, rows, self.settings.label_names
            )
        return self._taggers[intent]

    def _predict(self, queries: list[Tokens]) -> list[Prediction]:
        queries = list(map(_lower, queries))
        starts = range(0, len(queries), _QUERIES_AT_ONCE)
        return [p for n in starts for p in self._predict_some(queries[n : n + _QUERIES_AT_ONCE])]

    @torch.inference_mode()
    def _predict_some(self, queries: list[Tokens]) -> list[Prediction]:
        self.embedder.embed_in_bulk(queries)
        confidences, numbers = self._intents.probabilities(queries).max(dim=1)
        intents = [self._intents.intents[number] for number in numbers.tolist()]
        tags = [["O"] * len(tokens) for tokens in queries]
        groups = defaultdict(list)
        for index, intent in enumerate(intents):
            if intent in self._has_slots and queries[index]:
                groups[None if self._is_small else intent].append(index)
        for key, group in groups.items():
            tagger, remaining = self._tagger(key), iter(group)
            while chunk := list(islice(remaining, _TAGGED_AT_ONCE)):
                words = Words([queries[index] for index in chunk], self.embedder)
                candidates = tagger.candidates(words, [intents[index] for index in chunk])
                for index, found in zip(chunk, decode(tagger, words, candidates), strict=True):
                    tags[index] = found
        return list(map(Prediction, intents, tags, confidences.tolist()))

    def state(self) -> dict[str, Any]:
        """The variants, and the embeddings: all that is slow to work out again."""
        if not self.support:
            return {}
        embeddings = self.embedder.dump([row.tokens for row in self._rows + self._heard])
        return {"embeddings": embeddings, _VARIANTS: [row.to_row() for row in self._heard]}

    def restore(self, state: dict[str, Any]) -> None:
        if self.support:
            self._rows = _chosen(self.support)
            self._heard = [Utterance(**row) for row in state.get(_VARIANTS, ())]
            rows = self._rows + self._heard
            self.embedder.preload([row.tokens for row in rows], state["embeddings"])
            self._solve()


@lru_cache(maxsize=20_000)
def _variant(row: Utterance) -> Utterance:
    return variant(Channel.load(), row, 0, _VARIANT_STRENGTH)


def _folded(rows: Iterable[Utterance]) -> list[Utterance]:
    return [
        row if (tokens := _lower(row.tokens)) == row.tokens else replace(row, tokens=tokens)
        for row in rows
    ]


def _lower(tokens: Tokens) -> Tokens:
    return tuple(map(fold, tokens))


def _chosen(rows: Sequence[Utterance]) -> list[Utterance]:
    """Distinct rows, one of each intent in turn, in an order that only their content decides."""
    distinct = {(row.intent, row.tokens, row.tags): row for row in _folded(rows)}
    by_intent = grouped((distinct[key] for key in sorted(distinct)), lambda row: row.intent)
    dealt = in_turn(Draws("support").stream(group) for group in by_intent.values())
    return list(islice(dealt, MAX_ROWS))


def _within(rows: list[Utterance], tokens: int) -> list[Utterance]:
    totals = accumulate(len(row.tokens) for row in rows)
    return rows[: sum(1 for _ in takewhile(lambda total: total <= tokens, totals))]


def _rows_for(intent: str, rows: Sequence[Utterance]) -> list[Utterance]:
    """The intent's rows, a few of each slot first; then other intents' rows with its slots."""
    own = [row for row in rows if row.intent == intent]
    examples = defaultdict(list)
    for row in own:
        for span in row.spans:
            examples[span.label].append(row)
    first = list(in_turn(group[:5] for group in examples.values()))
    own = _within(list(dict.fromkeys(first + own)), _TAGGER_TOKENS) or first[:1]
    others = [r for r in rows if r.intent != intent and any(s.label in examples for s in r.spans)]
    return own + _within(others, _TOKENS_WITH_BORROWED - sum(len(row.tokens) for row in own))
