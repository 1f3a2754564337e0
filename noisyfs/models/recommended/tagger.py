"""Slot tagging: ridge heads on the support set give evidence, and the scorer rates whole spans."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from noisyfs.corpus.utterance import Utterance
from noisyfs.language.sounds import Sound, join
from noisyfs.models.embeddings.base import Embedder, Tokens
from noisyfs.models.recommended.arrays import (
    Array,
    like,
    one_hot,
    relu,
    solve_ridge,
    unit,
    with_zero_row,
)
from noisyfs.models.recommended.scorer import CLOSE, OPEN, SPAN, TYPE, Scorer, TokenFeatures
from noisyfs.models.recommended.sounds import Sounds
from noisyfs.models.recommended.words import EmbeddedWords, label_words

_LONGEST_SPAN = 10  # unless the support has a longer one
_LONGEST_EVER = 40
_LEAST_MEMBERSHIP = 0.3  # a token with a lower type score does not seem to belong to the slot
_COMMON_ZIPF = 4  # a word at least this frequent is not rare at all


class Candidates(NamedTuple):
    """Scored, labelled spans. Each field is (candidates,); tokens count over the batch."""

    first: np.ndarray
    last: np.ndarray
    label: np.ndarray
    score: Array


class Heads(NamedTuple):
    """What a tagger learns from its rows. A saved model holds these, so that it solves nothing."""

    tokens: Array  # (3, support tokens, labels + 1), whose last column is for any label
    spans: Array  # (3, support tokens, labels): which label a span has, given that it is a slot
    names: np.ndarray  # (labels, size): the directions of the labels' names


class _ShortSpans:
    """Lists every short span of some utterances, and pools token values over each."""

    def __init__(self, words: EmbeddedWords, longest: int) -> None:
        steps = np.arange(min(longest, words.remaining.max(initial=1)))
        self.first, self._extra = (steps < words.remaining[:, None]).nonzero()
        self.last, self.length = self.first + self._extra, self._extra[:, None] + 1
        self.ends = self.first, self.last, words.left[self.first], words.right[self.last]
        count = len(words.tokens)
        self._windows = np.minimum(np.arange(count)[:, None] + steps, count - 1)

    def total(self, values: Array) -> Array:
        """Sum (tokens, columns) over each span: (spans, columns)."""
        return values[self._windows].cumsum(1)[self.first, self._extra]

    def mean(self, values: Array) -> Array:
        return self.total(values) / like(values, self.length)

    def edges(self, values: Array) -> list[Array]:
        """The values at each span's first and last token, and at the one on either side."""
        padded = with_zero_row(values)
        return [padded[place] for place in self.ends]


class Tagger:
    """Proposes and scores slot spans, having been fitted to `rows`.

    `rows` must hold at least one slot. An intent can get only the slots that it has there.
    `heads` are those of an earlier tagger of the same rows.
    """

    def __init__(
        self,
        scorer: Scorer,
        embedder: Embedder,
        rows: Sequence[Utterance],
        label_names: bool,
        heads: Heads | None = None,
    ) -> None:
        self._scorer, self._xp = scorer, scorer.library
        self._language = rows[0].language
        self._intents = sorted({row.intent for row in rows})
        self.labels = sorted({span.label for row in rows for span in row.spans})
        words = EmbeddedWords([row.tokens for row in rows], embedder)
        self._centre, self.token_count = words.centre(), len(words.tokens)
        self._ids = {t: n for n, t in enumerate(words.tokens)}
        self._support = self._features(words, [row.intent for row in rows])
        spans = [
            (self.labels.index(label), offset + start, offset + end - 1)
            for row, offset in zip(rows, words.starts.tolist(), strict=True)
            for label, start, end in row.spans
        ]
        label, self._first, self._last = np.array(spans).T
        classes = one_hot(label, len(self.labels))
        self._count(rows, classes)
        self.heads = heads or Heads(*self._solve(classes), self._names(embedder, label_names))

    def _features(self, words: EmbeddedWords, intents: Sequence[str]) -> TokenFeatures:
        directions = words.directions(self._centre)
        return TokenFeatures(
            np.ascontiguousarray(directions.swapaxes(0, 1)),
            self._scorer.project(directions),
            np.array([self._ids.get(token, -1) for token in words.tokens]),
            Sounds(self._sounds(words.tokens if self._scorer.noise_aware else ())),
            np.array([self._intents.index(intent) for intent in intents])[words.utterance],
            words.left,
            words.right,
        )

    def _sounds(self, tokens: Sequence[str]) -> list[Sound]:
        return [self._language.sound_of([token]) for token in tokens]

    def _names(self, embedder: Embedder, label_names: bool) -> np.ndarray:
        if not label_names:
            return np.zeros((len(self.labels), self._centre.shape[1]), np.float32)
        names = EmbeddedWords(
            [label_words(label, self._language) for label in self.labels], embedder
        ).wholes[:, -1]
        directions = unit(names - self._centre[-1])
        return directions - directions.mean(axis=0)

    def _solve(self, classes: np.ndarray) -> tuple[Array, Array]:
        """Solve the token heads and the span head, given each span's label as (spans, labels)."""
        first, last, tokens = self._first, self._last, np.arange(self.token_count)
        kernels = self._scorer.kernels(self._support, self._support)
        inside = (first[:, None] <= tokens) & (tokens <= last[:, None])
        members = inside, first[:, None] == tokens, last[:, None] == tokens  # each (spans, tokens)
        with_any = np.pad(classes, ((0, 0), (0, 1)), constant_values=1)
        token_heads = [
            solve_ridge(kernels[head], like(kernels, members[head].T @ with_any), ridge)
            for head, ridge in enumerate(self._scorer.ridges[:SPAN])
        ]
        pool, opens, closes = (like(kernels, m / m.sum(axis=1, keepdims=True)) for m in members)
        edges = kernels[OPEN][first][:, first] + kernels[CLOSE][last][:, last]
        between_spans = pool @ kernels[TYPE] @ pool.T + edges / 2
        weights = solve_ridge(between_spans, like(kernels, classes), self._scorer.ridges[SPAN])
        span_heads = [pool.T @ weights, opens.T @ weights / 2, closes.T @ weights / 2]
        return self._xp.stack(token_heads), self._xp.stack(span_heads)

    def _count(self, rows: Sequence[Utterance], classes: np.ndarray) -> None:
        """Count how often each label is used, by which intents, with what lengths and values."""
        lengths = self._last - self._first + 1
        self._spans = classes.sum(axis=0)
        self.longest = min(max(_LONGEST_SPAN, int(lengths.max())), _LONGEST_EVER)
        self._log_length = np.log(lengths) @ classes / self._spans
        uses = one_hot(self._support.intent[self._first], len(self._intents)).T @ classes
        sizes = Counter(row.intent for row in rows)
        self._uses = uses / np.array([sizes[intent] for intent in self._intents])[:, None]
        self._labels_of: dict[Tokens, set[int]] = defaultdict(set)
        for label, value in (found for row in rows for found in row.values):
            self._labels_of[value].add(self.labels.index(label))
        known = sorted((n, value) for value, labels in self._labels_of.items() for n in labels)
        values = np.bincount([n for n, _ in known])
        self._variety = values / (self._spans + 1)
        self._first_values = values.cumsum() - values  # where each label's begin
        if self._scorer.noise_aware:
            self._value_sounds = Sounds(join(self._sounds(value)) for _, value in known)
        per_row = (Counter(span.label for span in row.spans) for row in rows)
        self.repeatable = {label for counts in per_row for label, n in counts.items() if n > 1}

    def candidates(self, words: EmbeddedWords, intents: Sequence[str]) -> Candidates:
        """Score every span under every label of its utterance's intent."""
        rows, spans = self._features(words, intents), _ShortSpans(words, self.longest)
        kernels = self._scorer.kernels(rows, self._support)
        intent = rows.intent[spans.first]
        span, label = self._uses[intent].nonzero()
        uses, log_length = self._uses[intent[span], label], np.log(spans.length[span, 0])
        by_label = self._token_evidence(kernels, spans)
        # The constants only bring each kind of evidence to a similar range.
        counted = [
            2 * self._known_values(words, spans)[span, label],
            8 * spans.mean(rows.layers[-1] @ self.heads.names.T)[span, label],
            np.log(self._spans)[label] - 1.5,
            np.log(uses) + 1,
            log_length,
            log_length - self._log_length[label],
            2 * self._variety[label] - 1,
        ]
        evidence = [
            4 * by_label[span, label],
            4 * by_label[span, -1],
            4 * self._span_evidence(kernels, spans)[span, label][:, None],
            like(kernels, np.stack(counted, axis=1)),
        ]
        whole, *sides = self._scorer.probes(rows.projected)
        at_ends = (with_zero_row(side)[end] for side, end in zip(sides, spans.ends, strict=True))
        views = [spans.mean(whole), *at_ends]
        probed, is_aware = self._xp.hstack(views)[span], self._scorer.noise_aware
        by_sound = self._sound_evidence(words, rows, spans, span, label) if is_aware else None
        score = self._scorer.log_odds(self._xp.hstack(evidence), probed, by_sound)
        if is_aware and len(score):
            slot = words.utterance[spans.first[span]] * len(self.labels) + label
            score = self._scorer.rescore_against_rivals(score, slot, span, uses)
        return Candidates(spans.first[span], spans.last[span], label, score)

    def _token_evidence(self, kernels: Array, spans: _ShortSpans) -> Array:
        """Pool the token heads' scores over each span: (spans, labels + 1, kinds of evidence)."""
        kind, opens, closes = kernels @ self.heads.tokens
        total, length = spans.total(kind), like(kind, spans.length)
        evidence = [
            total / length,
            opens[spans.first],
            closes[spans.last],
            total / length**0.5 / 2,
            spans.total(relu(_LEAST_MEMBERSHIP - kind)),
            spans.total(relu(opens)) - relu(opens)[spans.first],
            spans.total(relu(closes)) - relu(closes)[spans.last],
            *spans.edges(kind),
        ]
        return self._xp.stack(evidence, 2)

    def _span_evidence(self, kernels: Array, spans: _ShortSpans) -> Array:
        """Score which label a span would have, given that it is a slot: (spans, labels)."""
        kind, opens, closes = kernels @ self.heads.spans
        return spans.mean(kind) + opens[spans.first] + closes[spans.last]

    def _known_values(self, words: EmbeddedWords, spans: _ShortSpans) -> np.ndarray:
        """Mark the spans that are a support value of a label, word for word: (spans, labels)."""
        known = np.zeros((len(spans.first), len(self.labels)))
        edges = zip(spans.first.tolist(), spans.last.tolist(), strict=True)
        for row, (first, last) in enumerate(edges):
            for label in self._labels_of.get(tuple(words.tokens[first : last + 1]), ()):
                known[row, label] = 1
        return known

    def _sound_evidence(
        self,
        words: EmbeddedWords,
        rows: TokenFeatures,
        spans: _ShortSpans,
        span: np.ndarray,
        label: np.ndarray,
    ) -> np.ndarray:
        """Give each candidate's likeness to known values, and its rarity: (candidates, kinds)."""
        edges = zip(spans.first.tolist(), spans.last.tolist(), strict=True)
        heard = Sounds(join(rows.sounds.each[first : last + 1]) for first, last in edges)
        alike = heard.likeness(self._value_sounds)
        nearest = np.maximum.reduceat(alike, self._first_values, axis=1)  # (spans, labels)
        rarity = relu(
            np.array([[1 - self._language.zipf_frequency(t) / _COMMON_ZIPF] for t in words.tokens])
        )
        rare = np.hstack([spans.mean(rarity), *spans.edges(rarity)[2:]])
        own = nearest[span, label]
        by_value = [own, own * (1 - self._variety[label]), nearest.max(axis=1)[span]]
        return 3 * np.column_stack([*by_value, rare[span]])
