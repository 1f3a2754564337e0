"""The recommended model: an intent classifier and a slot tagger, both fitted in closed form."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any

import numpy as np
from cachetools import LRUCache

from noisyfs.core.cores import blas_threads_for
from noisyfs.corpus.utterance import Utterance
from noisyfs.language import Language
from noisyfs.models.base import BuiltInModel
from noisyfs.models.embeddings.base import Embedder, Tokens
from noisyfs.models.embeddings.quantised import QuantisedEmbedder
from noisyfs.models.embeddings.transformer import TransformerEmbedder
from noisyfs.models.interface import Prediction
from noisyfs.models.recommended import sampling
from noisyfs.models.recommended.arrays import softmax
from noisyfs.models.recommended.calibration import in_scope_chances
from noisyfs.models.recommended.decode import Tagging, decode
from noisyfs.models.recommended.encoders import KnownEncoder
from noisyfs.models.recommended.evidence import with_evidence
from noisyfs.models.recommended.intents import IntentClassifier
from noisyfs.models.recommended.scorer import shipped_scorer
from noisyfs.models.recommended.tagger import Heads, Tagger
from noisyfs.models.recommended.words import EmbeddedWords
from noisyfs.models.saved import EMBEDDINGS
from noisyfs.models.settings import RecommendedSettings, encoder_for

logger = logging.getLogger(__name__)

_MOST_VARIANTS, _VARIANT_STRENGTH = 500, 2.0
_MOST_CONTENDERS, _LEAST_RIVAL = 3, 0.03  # of the likeliest intent's probability
_WEIGHT_OF_SLOTS = 0.15  # in choosing among the contenders
_QUERIES_AT_ONCE, _TAGGED_AT_ONCE = 1_024, 64
_TOKENS_AT_HAND = 20_000  # of the taggers that are kept ready, at 11 kB each
_EVERY_INTENT = ""  # names the one tagger of a small corpus
_REVISION = "revision.json"


class Recommended(BuiltInModel):
    """The default model, which needs no pre-training on the user's domain."""

    revision = 4
    settings: RecommendedSettings

    def __init__(
        self, settings: RecommendedSettings, language: Language, device: str = "cpu"
    ) -> None:
        self._device = device
        self._encoder = KnownEncoder.find(encoder_for(settings.encoder, language))
        super().__init__(settings, self._new_embedder(), language)

    def _new_embedder(self) -> Embedder:
        if self._device == "cpu":
            return QuantisedEmbedder(self._encoder.name, self._encoder.layers)
        return TransformerEmbedder(self._encoder.name, self._encoder.layers, self._device)

    def follow_language(self, language: Language) -> None:
        """Also switch between the English encoder and the multilingual one."""
        super().follow_language(language)
        if (name := encoder_for(self.settings.encoder, self.language)) != self._encoder.name:
            self._encoder = KnownEncoder.find(name)
            self.embedder = self._new_embedder()

    def _variants(self, rows: Iterable[Utterance]) -> dict[int, Utterance]:
        """Simulate ASR errors, by row number. They help the intents, and made the tagger worse."""
        numbered = enumerate(rows if self.settings.noise_aware else ())
        found = ((n, row, _variant(row)) for n, row in numbered)
        return {n: noisy for n, row, noisy in found if noisy.tokens not in ((), row.tokens)}

    def prepare(self, support: Iterable[Utterance], queries: Iterable[Utterance]) -> None:
        rows = sampling.folded(support)
        super().prepare([*rows, *self._variants(rows).values()], sampling.folded(queries))

    def _take_rows(self) -> None:
        """Choose the rows to learn from, and which tagger each intent with slots has."""
        self._rows = sampling.sampled(self.support)
        self._intents = sorted({row.intent for row in self._rows})
        is_small = sum(len(row.tokens) for row in self._rows) <= sampling.TAGGER_TOKENS
        with_slots = sorted({row.intent for row in self._rows if set(row.tags) - {"O"}})
        self._tagger_of = {name: _EVERY_INTENT if is_small else name for name in with_slots}
        self._heads: dict[str, Heads] = {}
        self._taggers = LRUCache[str, Tagger](_TOKENS_AT_HAND, _token_count)

    def _fit(self) -> None:
        self._take_rows()
        if len(self._rows) == sampling.MAX_ROWS:
            share = f"{len(self._rows):,} of {len(self.support):,} rows"
            logger.info(f"Learning from {share}, evenly by intent.")
        variants = self._variants(self._rows[:_MOST_VARIANTS])
        with blas_threads_for(len(self._rows)):
            self._classifier = IntentClassifier.fit(
                self.embedder, self._rows, variants, self.settings.label_names
            )

    def _tagger_rows(self, name: str) -> list[Utterance]:
        return self._rows if name == _EVERY_INTENT else sampling.rows_for(name, self._rows)

    def _tagger(self, name: str) -> Tagger:
        """Set a tagger up when it is needed. Its heads are solved only the first time."""
        if (tagger := self._taggers.get(name)) is None:
            scorer = shipped_scorer(self._encoder.weights_file("scorer", self.settings.noise_aware))
            rows, heads = self._tagger_rows(name), self._heads.get(name)
            tagger = Tagger(scorer, self.embedder, rows, self.settings.label_names, heads)
            self._taggers[name], self._heads[name] = tagger, tagger.heads
        return tagger

    def _predict(self, queries: list[Tokens]) -> list[Prediction]:
        queries = list(map(sampling.lower, queries))
        starts = range(0, len(queries), _QUERIES_AT_ONCE)
        with blas_threads_for(len(queries)):
            parts = [self._predict_some(queries[n : n + _QUERIES_AT_ONCE]) for n in starts]
        return [prediction for part in parts for prediction in part]

    def _predict_some(self, queries: list[Tokens]) -> list[Prediction]:
        probabilities, scope_scores = self._classifier.classify(self.embedder, queries)
        chance_in_scope = in_scope_chances(scope_scores, self._classifier.threshold)
        chance_in_scope *= list(map(bool, queries))
        pairs = self._contenders(probabilities)
        taggings = self._tag([(queries[query], self._intents[intent]) for query, intent in pairs])
        if len(pairs) > len(queries):
            probabilities = _reweighed(probabilities, pairs, taggings)
        tags = {pair: tagging.tags for pair, tagging in zip(pairs, taggings, strict=True)}
        return [
            Prediction(
                self._intents[intent],
                tags[query, intent],
                min(float(probabilities[query, intent] * chance_in_scope[query]), 1.0),
                bool(chance_in_scope[query] >= 0.5),
            )
            for query, intent in enumerate(probabilities.argmax(axis=1).tolist())
        ]

    def _contenders(self, probabilities: np.ndarray) -> list[tuple[int, int]]:
        """Pair each query with the intents to tag it under: the likeliest, and any close rivals.

        Rivals count only with a catalogue, and only if both have slots to tell them apart by.
        """
        best = probabilities.argmax(axis=1)[:, None]
        is_chosen = np.arange(len(self._intents)) == best
        if self.uses_catalogue:
            has_slots = np.array([name in self._tagger_of for name in self._intents])
            top = np.sort(probabilities)[:, -_MOST_CONTENDERS:]
            least = np.maximum(top[:, :1], _LEAST_RIVAL * top[:, -1:])
            is_chosen |= (probabilities >= least) & has_slots & has_slots[best]
        return [(query, intent) for query, intent in np.argwhere(is_chosen).tolist()]

    def _tag(self, queries: list[tuple[Tokens, str]]) -> list[Tagging]:
        """Tag each query with the slots of the intent that comes with it."""
        taggings = [Tagging(["O"] * len(tokens), 0.0) for tokens, _ in queries]
        groups = defaultdict(list)
        for index, (tokens, intent) in enumerate(queries):
            if intent in self._tagger_of and tokens:
                groups[self._tagger_of[intent]].append(index)
        for name, group in groups.items():
            tagger, remaining = self._tagger(name), iter(group)
            while chunk := list(islice(remaining, _TAGGED_AT_ONCE)):
                words = EmbeddedWords([queries[index][0] for index in chunk], self.embedder)
                candidates = tagger.candidates(words, [queries[index][1] for index in chunk])
                if self.uses_catalogue:
                    candidates = with_evidence(
                        candidates, words, tagger.labels, self.repair.resolver
                    )
                for index, found in zip(chunk, decode(tagger, words, candidates), strict=True):
                    taggings[index] = found
        return taggings

    def _embedded(self) -> list[Tokens]:
        """The rows whose vectors are saved: a tagger compares each query with its own."""
        return [row.tokens for row in self._rows] if self._tagger_of else []

    def state(self) -> dict[str, Any]:
        """Give all the solved heads, so that loading solves and encodes nothing."""
        if not self.support:
            return {}
        state: dict[str, Any] = {_REVISION: self.revision}
        state |= _named("intents", self._classifier)
        for name in dict.fromkeys(self._tagger_of.values()):
            state |= _named(f"slots/{name}", self._heads.get(name) or self._tagger(name).heads)
        if rows := self._embedded():
            state[EMBEDDINGS] = self.embedder.dump(rows)
        return state

    def restore(self, state: dict[str, Any]) -> None:
        if not self.support:
            return
        if state.get(_REVISION) != self.revision:
            logger.info("Another release saved this model, so it is fitted to its examples again.")
            self._fit()
            return
        self._take_rows()
        self._classifier = IntentClassifier(*_fields("intents", IntentClassifier, state))
        for name in self._tagger_of.values():
            self._heads[name] = Heads(*_fields(f"slots/{name}", Heads, state))
        if rows := self._embedded():
            self.embedder.preload(rows, state[EMBEDDINGS])


def _token_count(tagger: Tagger) -> int:
    return min(tagger.token_count, _TOKENS_AT_HAND)


def _named(prefix: str, arrays: IntentClassifier | Heads) -> dict[str, np.ndarray]:
    return {f"{prefix}/{field}": array for field, array in arrays._asdict().items()}


def _fields(
    prefix: str, kind: type[IntentClassifier | Heads], state: dict[str, Any]
) -> Iterable[np.ndarray]:
    return (state[f"{prefix}/{field}"] for field in kind._fields)


def _reweighed(
    probabilities: np.ndarray, pairs: list[tuple[int, int]], taggings: Sequence[Tagging]
) -> np.ndarray:
    """Share the contenders' probability out again, by how well each one's slots fit the query."""
    places, fits = tuple(np.transpose(pairs)), np.full_like(probabilities, -np.inf)
    fits[places] = np.log(probabilities[places]) + [_WEIGHT_OF_SLOTS * t.score for t in taggings]
    return (probabilities * np.isfinite(fits)).sum(axis=1, keepdims=True) * softmax(fits)


@lru_cache(20_000)
def _variant(row: Utterance) -> Utterance:
    from noisyfs.channel.model import Channel  # `predict` needs none, and starts sooner without
    from noisyfs.channel.variants import variant

    return variant(Channel.load(), row, 0, _VARIANT_STRENGTH)
