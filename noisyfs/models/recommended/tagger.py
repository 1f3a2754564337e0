"""Slot tagging: ridge heads on the support set give evidence, and the scorer rates whole spans."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot, pad

from noisyfs.corpus.utterance import Utterance
from noisyfs.language.vocabulary import zipf_frequency
from noisyfs.models.embeddings.base import Embedder, Tokens
from noisyfs.models.recommended.scorer import (
    CLOSE,
    OPEN,
    SPAN,
    SPAN_VIEWS,
    TYPE,
    Scorer,
    TokenFeatures,
)
from noisyfs.models.recommended.sounds import likeness, sound_key
from noisyfs.models.recommended.words import Words, label_words, solve_ridge

_LONGEST_SPAN = 10  # unless the support has a longer one
_LONGEST_EVER = 40
_LEAST_MEMBERSHIP = 0.3  # a token with a lower type score does not seem to belong to the slot
_COMMON_ZIPF = 4  # a word at least this frequent is not rare at all


class Candidates(NamedTuple):
    """Scored, labelled spans. Each field is (candidates,), and tokens are indexes into `Words`."""

    first: Tensor
    last: Tensor
    label: Tensor
    score: Tensor


class _Spans:
    """Lists every short span of some utterances, and pools token values over each."""

    def __init__(self, words: Words, longest: int) -> None:
        self.first, extra = (torch.arange(longest) < words.remaining[:, None]).nonzero().T
        self.last, self.length = self.first + extra, (extra + 1.0)[:, None]
        self.before, self.after = words.left[self.first], words.right[self.last]

    def total(self, values: Tensor) -> Tensor:
        """Sum (tokens, columns) over each span: (spans, columns)."""
        sums = pad(values.double().cumsum(dim=0), (0, 0, 1, 0))
        return (sums.index_select(0, self.last + 1) - sums.index_select(0, self.first)).float()

    def mean(self, values: Tensor) -> Tensor:
        return self.total(values) / self.length


def _at(values: Tensor, tokens: Tensor) -> Tensor:
    """Pick the rows of `values` at `tokens`, with zeros for the edge of an utterance."""
    return pad(values, (0, 0, 0, 1)).index_select(0, tokens)


class Tagger:
    """Proposes and scores slot spans, having been fitted to `rows`.

    `rows` must hold at least one slot. An intent can get only the slots that it has there.
    """

    def __init__(
        self, scorer: Scorer, embedder: Embedder, rows: Sequence[Utterance], label_names: bool
    ) -> None:
        self._scorer = scorer
        self._intents = sorted({row.intent for row in rows})
        self.labels = sorted({span.label for row in rows for span in row.spans})
        words = Words([row.tokens for row in rows], embedder)
        self._centre = words.centre()
        self._ids = {t: n for n, t in enumerate(words.tokens)}
        self._support = self._features(words, [row.intent for row in rows])
        spans = [
            (self.labels.index(label), offset + start, offset + end - 1)
            for row, offset in zip(rows, words.starts.tolist(), strict=True)
            for label, start, end in row.spans
        ]
        label, self._first, self._last = torch.tensor(spans).T
        classes = one_hot(label, len(self.labels)).float()
        self._fit_heads(classes)
        self._count(rows, classes)
        self._names = torch.zeros(len(self.labels), self._centre.shape[1])
        if label_names:
            names = Words(list(map(label_words, self.labels)), embedder).wholes[:, -1]
            self._names = normalize(names - self._centre[-1], dim=1)
            self._names -= self._names.mean(dim=0)

    def _features(self, words: Words, intents: Sequence[str]) -> TokenFeatures:
        directions = words.directions(self._centre)
        return TokenFeatures(
            words,
            directions.transpose(0, 1).contiguous(),
            self._scorer.project(directions),
            torch.tensor([self._ids.get(token, -1) for token in words.tokens]),
            torch.tensor([self._intents.index(intent) for intent in intents])[words.utterance],
        )

    def _fit_heads(self, classes: Tensor) -> None:
        """Solve the ridge heads, given each support span's label as (spans, labels).

        A token head is (support tokens, labels + 1), whose last column is for any label.
        """
        first = self._first
        last = self._last
        size = len(self._support.identity)
        inside = (
            (first[:, None] <= torch.arange(size)) & (torch.arange(size) <= last[:, None])
        ).float()
        members = inside, one_hot(first, size).float(), one_hot(last, size).float()
        kernels = self._scorer.kernels(self._support, self._support)
        ridge = self._scorer.ridge.exp()
        self._heads = [
            solve_ridge(kernels[head], members[head].T @ pad(classes, (0, 1), value=1), ridge[head])
            for head in (TYPE, OPEN, CLOSE)
        ]
        self._pool = inside / inside.sum(dim=1, keepdim=True)
        edges = kernels[OPEN][first][:, first] + kernels[CLOSE][last][:, last]
        between_spans = self._pool @ kernels[TYPE] @ self._pool.T + edges / 2
        self._heads.append(solve_ridge(between_spans, classes, ridge[SPAN]))

    def _count(self, rows: Sequence[Utterance], classes: Tensor) -> None:
        """Count how often each label is used, by which intents, with what lengths and values."""
        lengths = (self._last - self._first + 1).float()
        self._spans = classes.sum(dim=0)
        self.longest = min(max(_LONGEST_SPAN, int(lengths.max())), _LONGEST_EVER)
        self._log_length = lengths.log() @ classes / self._spans
        uses = one_hot(self._support.intent[self._first], len(self._intents)).float().T @ classes
        sizes = Counter(row.intent for row in rows)
        self._uses = uses / torch.tensor([sizes[intent] for intent in self._intents])[:, None]
        self._labels_of: dict[Tokens, set[int]] = defaultdict(set)
        for label, value in (found for row in rows for found in row.values):
            self._labels_of[value].add(self.labels.index(label))
        values = Counter(label for labels in self._labels_of.values() for label in labels)
        self._variety = torch.tensor([values[n] for n in range(len(self.labels))]) / (
            self._spans + 1
        )
        per_row = (Counter(span.label for span in row.spans) for row in rows)
        self.repeatable = {label for counts in per_row for label, n in counts.items() if n > 1}

    def candidates(self, words: Words, intents: Sequence[str]) -> Candidates:
        """Score every span under every label of its utterance's intent."""
        rows = self._features(words, intents)
        spans = _Spans(words, self.longest)
        kernels = self._scorer.kernels(rows, self._support)
        intent = rows.intent[spans.first]
        span, label = self._uses[intent].nonzero().T
        by_label = self._token_evidence(kernels, spans)
        log_length = spans.length[span, 0].log()
        # The constants only bring each kind of evidence to a similar range.
        other_evidence = [
            4 * self._span_head(kernels, spans)[span, label],
            2 * self._known_values(words, spans)[span, label],
            8 * spans.mean(rows.layers[-1] @ self._names.T)[span, label],
            self._spans.log()[label] - 1.5,
            self._uses[intent[span], label].log() + 1,
            log_length,
            log_length - self._log_length[label],
            2 * self._variety[label] - 1,
        ]
        evidence = [
            4 * by_label.flatten(0, 1).index_select(0, span * by_label.shape[1] + label),
            4 * by_label[:, -1].index_select(0, span),
            torch.stack(other_evidence, dim=1),
        ]
        whole, *views = self._scorer.probes(4 * rows.projected).chunk(SPAN_VIEWS, dim=1)
        places = spans.first, spans.last, spans.before, spans.after
        probed = torch.cat([spans.mean(whole), *map(_at, views, places)], dim=1)
        is_aware = self._scorer.noise_aware
        by_sound = self._sound_evidence(words, spans, span, label) if is_aware else None
        score = self._scorer(torch.cat(evidence, dim=1), probed.index_select(0, span), by_sound)
        if is_aware and len(score):
            slot = words.utterance[spans.first[span]] * len(self.labels) + label
            score = self._scorer.rescore_against_rivals(
                score, slot, span, self._uses[intent[span], label]
            )
        return Candidates(spans.first[span], spans.last[span], label, score)

    def _token_evidence(self, kernels: Tensor, spans: _Spans) -> Tensor:
        """Pool the token heads' scores over each span: (spans, labels + 1, kinds of evidence)."""
        kind, opens, closes = (kernels[head] @ self._heads[head] for head in (TYPE, OPEN, CLOSE))
        evidence = [
            spans.mean(kind),
            _at(opens, spans.first),
            _at(closes, spans.last),
            spans.total(kind) / spans.length.sqrt() / 2,
            spans.total((_LEAST_MEMBERSHIP - kind).relu()),
            spans.total(opens.relu()) - _at(opens.relu(), spans.first),
            spans.total(closes.relu()) - _at(closes.relu(), spans.last),
            *(_at(kind, place) for place in (spans.first, spans.last, spans.before, spans.after)),
        ]
        return torch.stack(evidence, dim=2)

    def _span_head(self, kernels: Tensor, spans: _Spans) -> Tensor:
        """Score which label a span would have, given that it is a slot: (spans, labels)."""
        weights = self._heads[SPAN]
        opening = _at(kernels[OPEN][:, self._first] @ weights, spans.first)
        closing = _at(kernels[CLOSE][:, self._last] @ weights, spans.last)
        return spans.mean(kernels[TYPE] @ (self._pool.T @ weights)) + (opening + closing) / 2

    def _known_values(self, words: Words, spans: _Spans) -> Tensor:
        """Mark the spans that are a support value of a label, word for word: (spans, labels)."""
        known = torch.zeros(len(spans.first), len(self.labels))
        for row, (first, last) in enumerate(
            zip(spans.first.tolist(), spans.last.tolist(), strict=True)
        ):
            for label in self._labels_of.get(tuple(words.tokens[first : last + 1]), ()):
                known[row, label] = 1
        return known

    def _sound_evidence(self, words: Words, spans: _Spans, span: Tensor, label: Tensor) -> Tensor:
        """Give each candidate's likeness to known values, and its rarity: (candidates, kinds)."""
        edges = zip(spans.first.tolist(), spans.last.tolist(), strict=True)
        heard = ["".join(words.sounds[first : last + 1]) for first, last in edges]
        known = [(value, n) for value, labels in self._labels_of.items() for n in labels]
        alike = likeness(heard, ["".join(map(sound_key, value)) for value, _ in known])
        owners = torch.tensor([n for _, n in known]).expand_as(alike)
        nearest = torch.zeros(len(heard), len(self.labels)).scatter_reduce(1, owners, alike, "amax")
        rarity = torch.tensor([[1 - zipf_frequency(t) / _COMMON_ZIPF] for t in words.tokens]).relu()
        rare = [spans.mean(rarity), _at(rarity, spans.before), _at(rarity, spans.after)]
        own = nearest[span, label]
        by_value = [own, own * (1 - self._variety[label]), nearest.amax(dim=1)[span]]
        return 3 * torch.cat([torch.stack(by_value, dim=1), torch.cat(rare, dim=1)[span]], dim=1)
