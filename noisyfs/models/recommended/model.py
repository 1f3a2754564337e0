"""The recommended model: an intent classifier and a slot tagger, both fitted in closed form."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from noisyfs.core.cores import blas_threads_for
from noisyfs.corpus.utterance import Utterance
from noisyfs.language import Language
from noisyfs.models.base import BuiltInModel
from noisyfs.models.embeddings.base import Embedder, Tokens, in_batches
from noisyfs.models.embeddings.pieces import WORDS_PER_PASS
from noisyfs.models.embeddings.quantised import QuantisedEmbedder
from noisyfs.models.embeddings.transformer import TransformerEmbedder
from noisyfs.models.interface import Prediction
from noisyfs.models.recommended import sampling
from noisyfs.models.recommended.arrays import softmax
from noisyfs.models.recommended.calibration import in_scope_chances
from noisyfs.models.recommended.corrections import Corrector, tags_as_said
from noisyfs.models.recommended.decode import Tagging
from noisyfs.models.recommended.doubts import DoubtedRow, doubted_slots
from noisyfs.models.recommended.encoders import KnownEncoder, shipped_weights
from noisyfs.models.recommended.hesitations import Hesitations, tags_with_hesitations
from noisyfs.models.recommended.intents import IntentClassifier
from noisyfs.models.recommended.scorer import Scorer
from noisyfs.models.recommended.slots import SlotFiller
from noisyfs.models.recommended.tagger import Heads
from noisyfs.models.saved import EMBEDDINGS
from noisyfs.models.settings import RecommendedSettings, encoder_for

logger = logging.getLogger(__name__)

_MOST_VARIANTS, _VARIANT_STRENGTH = 500, 2.0
_MOST_CONTENDERS, _LEAST_RIVAL = 3, 0.03  # of the likeliest intent's probability
_WEIGHT_OF_SLOTS = 0.15  # in choosing among the contenders
_TOKENS_AT_ONCE = 6_000  # their vectors must fit in the embedder's cache of recent ones
_REVISION, _LIKELIER_INTENTS = "revision.json", "likelier_intents.json"


class Recommended(BuiltInModel):
    """The default model, which needs no pre-training on the user's domain.

    Attributes:
        doubted_rows: The support rows that the others contradict. It discounts those against
            which the evidence is strong.
    """

    revision = 9
    settings: RecommendedSettings

    def __init__(
        self, settings: RecommendedSettings, language: Language, device: str = "cpu"
    ) -> None:
        self._device = device
        self.doubted_rows: list[DoubtedRow] = []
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
        """Make a misheard copy of each row, by number. Only the intents learn from these."""
        numbered = enumerate(rows if self.settings.noise_aware else ())
        found = ((n, row, _variant(row)) for n, row in numbered)
        return {n: noisy for n, row, noisy in found if noisy.tokens not in ((), row.tokens)}

    def prepare(self, support: Iterable[Utterance], queries: Iterable[Utterance]) -> None:
        rows = sampling.folded(support)
        super().prepare([*rows, *self._variants(rows).values()], sampling.folded(queries))

    def _fit(self) -> None:
        rows = sampling.sampled(self.support)
        if len(rows) == sampling.MAX_ROWS:
            share = f"{len(rows):,} of {len(self.support):,} rows"
            logger.info(f"Learning from {share}, evenly by intent.")
        self.embedder.hold([row.tokens for row in rows])
        variants = self._variants(rows[:_MOST_VARIANTS])
        with blas_threads_for(len(rows)):
            self._classifier, likelier_intents = IntentClassifier.fit(
                self.embedder, rows, variants, self.settings.label_names
            )
        self._set_up_slots(rows, likelier_intents)

    def _set_up_slots(
        self, rows: list[Utterance], likelier_intents: dict[int, tuple[str, bool]]
    ) -> None:
        """Give the taggers the rows, each under its likeliest intent, less those with bad slots."""
        self._intents = sorted({row.intent for row in rows})
        self._likelier_intents = likelier_intents
        moved, reasons = list(rows), {}
        for number, (intent, is_taken) in likelier_intents.items():
            moved[number] = replace(rows[number], intent=intent) if is_taken else rows[number]
            reasons[number] = f"it reads like {intent}"
        bad_slots = dict(doubted_slots(moved))
        reasons = bad_slots | reasons
        self.doubted_rows = [DoubtedRow(rows[n], reasons[n]) for n in sorted(reasons)]
        scorer = self._encoder.weights_file("scorer", self.settings.noise_aware)
        self._slots = SlotFiller(
            [row for n, row in enumerate(moved) if n not in bad_slots],
            self.embedder,
            Scorer(shipped_weights(scorer)),
            self.settings.label_names,
            self.repair if self.uses_catalogue else None,
        )
        corrector = self._encoder.weights_file("corrector")
        self._hesitations = Hesitations(rows, self.language)
        self._corrector = Corrector(shipped_weights(corrector), self._slots)

    def _predict(self, queries: list[Tokens]) -> list[Prediction]:
        batches = in_batches(map(sampling.lower, queries), len, _TOKENS_AT_ONCE)
        with blas_threads_for(len(queries)):
            return [found for batch in batches for found in self._predict_any_length(batch)]

    def _predict_any_length(self, queries: list[Tokens]) -> list[Prediction]:
        """Take a long text's intent from its first window, and tag it window by window."""
        predictions = self._predict_as_meant([tokens[:WORDS_PER_PASS] for tokens in queries])
        for tokens, prediction in zip(queries, predictions, strict=True):
            for start in range(WORDS_PER_PASS, len(tokens), WORDS_PER_PASS):
                window = tokens[start : start + WORDS_PER_PASS]
                prediction.tags.extend(self._slots.tag([(window, prediction.intent)])[0].tags)
        return predictions

    def _predict_as_meant(self, queries: list[Tokens]) -> list[Prediction]:
        """Predict each query with its self-corrections undone, and put the tags on it as it is."""
        orders = [list(range(len(tokens))) for tokens in queries]
        for number, cues in enumerate(self._corrector.cues(queries)):
            if cues and (intent := self._intent_to_correct(queries[number], cues[0].start)):
                orders[number] = self._corrector.fluent_order(queries[number], cues, intent)
        pairs = list(zip(queries, orders, strict=True))
        found = self._predict_without_hesitations(
            [tuple(tokens[n] for n in order) for tokens, order in pairs]
        )
        return [
            replace(prediction, tags=tags_as_said(prediction.tags, order, len(tokens)))
            for prediction, (tokens, order) in zip(found, pairs, strict=True)
        ]

    def _intent_to_correct(self, tokens: Tokens, first_cue: int) -> str | None:
        """Choose the likeliest intent that has slots, by the whole query and its fluent start."""
        probabilities, _ = self._classifier.classify(self.embedder, [tokens, tokens[:first_cue]])
        chances = probabilities.mean(axis=0) * list(map(self._slots.has_slots, self._intents))
        return self._intents[chances.argmax()] if chances.max() >= _LEAST_RIVAL else None

    def _predict_without_hesitations(self, queries: list[Tokens]) -> list[Prediction]:
        pairs = [(tokens, self._hesitations.fluent_places(tokens)) for tokens in queries]
        found = self._predict_fluent([tuple(tokens[n] for n in places) for tokens, places in pairs])
        return [
            replace(prediction, tags=tags_with_hesitations(prediction.tags, places, len(tokens)))
            for prediction, (tokens, places) in zip(found, pairs, strict=True)
        ]

    def _predict_fluent(self, queries: list[Tokens]) -> list[Prediction]:
        probabilities, scope_scores = self._classifier.classify(self.embedder, queries)
        chance_in_scope = in_scope_chances(scope_scores, self._classifier.threshold)
        chance_in_scope *= list(map(bool, queries))
        pairs = self._contenders(probabilities)
        taggings = self._slots.tag([(queries[n], self._intents[intent]) for n, intent in pairs])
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
            has_slots = np.array(list(map(self._slots.has_slots, self._intents)))
            top = np.sort(probabilities)[:, -_MOST_CONTENDERS:]
            least = np.maximum(top[:, :1], _LEAST_RIVAL * top[:, -1:])
            is_chosen |= (probabilities >= least) & has_slots & has_slots[best]
        return [(query, intent) for query, intent in np.argwhere(is_chosen).tolist()]

    def _saved_rows(self) -> list[Tokens]:
        """List the rows whose vectors are saved: a tagger compares each query with them."""
        return [row.tokens for row in self._slots.rows] if self._slots.tagger_names else []

    def state(self) -> dict[str, Any]:
        """Give all the solved heads, so that loading solves and encodes nothing."""
        if not self.support:
            return {}
        state: dict[str, Any] = {_REVISION: self.revision}
        state[_LIKELIER_INTENTS] = list(self._likelier_intents.items())
        state |= _named("intents", self._classifier)
        for name, heads in self._slots.all_heads().items():
            state |= _named(f"slots/{name}", heads)
        if rows := self._saved_rows():
            state[EMBEDDINGS] = self.embedder.dump(rows)
        return state

    def restore(self, state: dict[str, Any]) -> None:
        if not self.support:
            return
        if state.get(_REVISION) != self.revision:
            logger.info("Another release saved this model, so it is fitted to its examples again.")
            self._fit()
            return
        self._classifier = IntentClassifier(*_fields("intents", IntentClassifier, state))
        self._set_up_slots(sampling.sampled(self.support), dict(state[_LIKELIER_INTENTS]))
        for name in set(self._slots.tagger_names.values()):
            self._slots.heads[name] = Heads(*_fields(f"slots/{name}", Heads, state))
        if rows := self._saved_rows():
            self.embedder.preload(rows, state[EMBEDDINGS])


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

    return variant(Channel.load(language=row.language), row, 0, _VARIANT_STRENGTH)
