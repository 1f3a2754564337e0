"""The recommended model: an intent classifier and a slot tagger, both fitted in closed form."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from itertools import accumulate, islice, takewhile
from typing import Any

import torch
from torch import Tensor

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
from noisyfs.models.recommended.decode import Tagging, decode
from noisyfs.models.recommended.evidence import with_evidence
from noisyfs.models.recommended.intents import IntentClassifier
from noisyfs.models.recommended.scorer import Scorer
from noisyfs.models.recommended.tagger import Tagger
from noisyfs.models.recommended.words import LAYERS, Words, label_words
from noisyfs.models.settings import RecommendedSettings

logger = logging.getLogger(__name__)

# A ridge solve is cubic in its rows, so a large corpus is sampled and tagged intent by intent.
MAX_ROWS = 6_000
_TAGGER_TOKENS = 2_500  # the most that one tagger learns from
_TOKENS_WITH_BORROWED = 1_000  # other intents' rows top a small intent up to this
_FIRST_ROWS_PER_SLOT = 5
_MOST_VARIANTS, _VARIANT_STRENGTH = 500, 2.0
_MOST_CONTENDERS, _LEAST_RIVAL = 3, 0.03  # of the likeliest intent's probability
_WEIGHT_OF_SLOTS = 0.15  # in choosing among the contenders
_VARIANTS = "variants.json"
_QUERIES_AT_ONCE, _TAGGED_AT_ONCE = 2_048, 64

_scorer = cache(Scorer.shipped)


class Recommended(BuiltInModel):
    """The default model, which needs no pre-training on the user's domain."""

    revision = 2
    settings: RecommendedSettings

    def __init__(self, settings: RecommendedSettings, device: str = "cpu") -> None:
        if Weights.find(settings.encoder).config().get("model_type") != "mpnet":
            raise NoisyfsError(
                f"the recommended model's weights were trained for {RecommendedSettings.encoder}; "
                "--encoder can only name a copy of it"
            )
        super().__init__(settings, TransformerEmbedder(settings.encoder, LAYERS, device))

    def _variants(self, rows: Iterable[Utterance]) -> list[Utterance]:
        """Simulate ASR errors in rows, for the intent classifier; they made the tagger worse."""
        if not self.settings.noise_aware:
            return []
        pairs = ((row, _variant(row)) for row in rows)
        return [noisy for row, noisy in pairs if noisy.tokens not in ((), row.tokens)]

    def prepare(self, support: Iterable[Utterance], queries: Iterable[Utterance]) -> None:
        rows = _folded(support)
        super().prepare(rows + self._variants(rows), _folded(queries))

    def _fit(self) -> None:
        self._rows = _sampled(self.support)
        self._noisy_rows = self._variants(self._rows[:_MOST_VARIANTS])
        if len(self._rows) == MAX_ROWS:
            logger.info(
                f"Learning from {MAX_ROWS:,} of {len(self.support):,} rows, evenly by intent."
            )
        self._solve()

    @torch.inference_mode()
    def _solve(self) -> None:
        rows, label_names = self._rows + self._noisy_rows, self.settings.label_names
        labels = {name for row in rows for name in (row.intent, *(s.label for s in row.spans))}
        names = map(label_words, labels if label_names else ())
        self.embedder.embed_in_bulk([*(row.tokens for row in rows), *names])
        self._intents = IntentClassifier(self.embedder, self._rows, self._noisy_rows, label_names)
        self._has_slots = {row.intent for row in self._rows if row.spans}
        self._is_small = sum(len(row.tokens) for row in self._rows) <= _TAGGER_TOKENS
        self._taggers: dict[str | None, Tagger] = {}

    def _tagger(self, intent: str | None) -> Tagger:
        """Fit an intent's tagger when it is first needed; `None` is one for all intents."""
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
        probabilities, intents = self._intents.probabilities(queries), self._intents.intents
        pairs = self._contenders(probabilities)
        taggings = self._tag([(queries[query], intents[intent]) for query, intent in pairs])
        if len(pairs) > len(queries):
            probabilities = _reweighed(probabilities, pairs, taggings)
        confidences, best = probabilities.max(dim=1)
        tags = {pair: tagging.tags for pair, tagging in zip(pairs, taggings, strict=True)}
        return [
            Prediction(intents[intent], tags[query, intent], confidence)
            for query, (intent, confidence) in enumerate(
                zip(best.tolist(), confidences.tolist(), strict=True)
            )
        ]

    def _contenders(self, probabilities: Tensor) -> list[tuple[int, int]]:
        """Pair each query with the intents to tag it under: the likeliest, and any close rivals.

        Rivals count only with a catalogue, and only if both have slots to tell them apart by.
        """
        best = probabilities.argmax(dim=1, keepdim=True)
        is_chosen = torch.zeros_like(probabilities, dtype=torch.bool).scatter(1, best, True)
        if self.uses_catalogue:
            has_slots = torch.tensor([name in self._has_slots for name in self._intents.intents])
            top = probabilities.topk(min(_MOST_CONTENDERS, len(has_slots))).values
            least = torch.maximum(top[:, -1:], _LEAST_RIVAL * top[:, :1])
            is_chosen |= (probabilities >= least) & has_slots & has_slots[best]
        return [(query, intent) for query, intent in is_chosen.nonzero().tolist()]

    def _tag(self, queries: list[tuple[Tokens, str]]) -> list[Tagging]:
        """Tag each query with the slots of the intent that comes with it."""
        taggings = [Tagging(["O"] * len(tokens), 0.0) for tokens, _ in queries]
        groups = defaultdict(list)
        for index, (tokens, intent) in enumerate(queries):
            if intent in self._has_slots and tokens:
                groups[None if self._is_small else intent].append(index)
        for key, group in groups.items():
            tagger, remaining = self._tagger(key), iter(group)
            while chunk := list(islice(remaining, _TAGGED_AT_ONCE)):
                words = Words([queries[index][0] for index in chunk], self.embedder)
                candidates = tagger.candidates(words, [queries[index][1] for index in chunk])
                if self.uses_catalogue:
                    candidates = with_evidence(
                        candidates, words, tagger.labels, self.repair.resolver
                    )
                for index, found in zip(chunk, decode(tagger, words, candidates), strict=True):
                    taggings[index] = found
        return taggings

    def state(self) -> dict[str, Any]:
        """Give what is saved because it is slow to work out again: variants and embeddings."""
        if not self.support:
            return {}
        embeddings = self.embedder.dump([row.tokens for row in self._rows + self._noisy_rows])
        return {"embeddings": embeddings, _VARIANTS: [row.to_row() for row in self._noisy_rows]}

    def restore(self, state: dict[str, Any]) -> None:
        if self.support:
            self._rows = _sampled(self.support)
            self._noisy_rows = [Utterance(**row) for row in state.get(_VARIANTS, ())]
            rows = self._rows + self._noisy_rows
            self.embedder.preload([row.tokens for row in rows], state["embeddings"])
            self._solve()


def _reweighed(
    probabilities: Tensor, pairs: list[tuple[int, int]], taggings: list[Tagging]
) -> Tensor:
    """Share the contenders' probability out again, by how well each one's slots fit the query."""
    fits = torch.full_like(probabilities, -torch.inf)
    fits[tuple(torch.tensor(pairs).T)] = torch.tensor([tagging.score for tagging in taggings])
    total = (probabilities * fits.isfinite()).sum(dim=1, keepdim=True)
    return total * (probabilities.log() + _WEIGHT_OF_SLOTS * fits).softmax(dim=1)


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


def _sampled(rows: Sequence[Utterance]) -> list[Utterance]:
    """Choose the distinct rows to learn from, evenly by intent and whatever their order."""
    distinct = {(row.intent, row.tokens, row.tags): row for row in _folded(rows)}
    by_intent = grouped((distinct[key] for key in sorted(distinct)), lambda row: row.intent)
    dealt = in_turn(Draws("support").stream(group) for group in by_intent.values())
    return list(islice(dealt, MAX_ROWS))


def _within(rows: list[Utterance], tokens: int) -> list[Utterance]:
    """Take as many of the first rows as hold no more than `tokens` tokens."""
    totals = accumulate(len(row.tokens) for row in rows)
    return rows[: sum(1 for _ in takewhile(lambda total: total <= tokens, totals))]


def _rows_for(intent: str, rows: Sequence[Utterance]) -> list[Utterance]:
    """Choose a tagger's rows: the intent's own, each slot's first; then others with its slots."""
    own = [row for row in rows if row.intent == intent]
    examples = defaultdict(list)
    for row in own:
        for span in row.spans:
            examples[span.label].append(row)
    first = list(in_turn(group[:_FIRST_ROWS_PER_SLOT] for group in examples.values()))
    own = _within(list(dict.fromkeys(first + own)), _TAGGER_TOKENS) or first[:1]
    others = [r for r in rows if r.intent != intent and any(s.label in examples for s in r.spans)]
    return own + _within(others, _TOKENS_WITH_BORROWED - sum(len(row.tokens) for row in own))
