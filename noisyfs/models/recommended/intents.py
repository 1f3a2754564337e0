"""Intent classification by kernel ridge regression on several views of an utterance."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from noisyfs.corpus.utterance import Utterance
from noisyfs.models.embeddings.base import Embedder, Tokens
from noisyfs.models.recommended.words import Words, label_words, solve_ridge, without_shared_prefix

# The weight of each view: the words outside slots, by their mean in the low layer, their mean in
# the higher ones, and their maximum; the sentence vector; and the opening words.
_VIEW_WEIGHTS = (0.35, 0.29, 0.15, 0.12, 0.09)
_RIDGE, _SLOT_RIDGE = 0.2, 0.3  # of the classifier, and of the slot detector
_OPENING_DECAY = 0.6  # each word's weight in the last view, against the word before
_OUTSIDE_WEIGHT = 1.1  # of a word outside slots; one inside weighs up to 1 less
_VARIANT_RIDGE = 1.6  # a variant is fitted loosely, or it costs accuracy on clean text
_SHARPNESS = 9.0  # turns ridge scores into probabilities
_CHUNK = 256  # utterances handled at once


class IntentClassifier:
    """Tells intents apart, from rows as `written` and their simulated ASR `variants`."""

    def __init__(
        self,
        embedder: Embedder,
        written: Sequence[Utterance],
        variants: Sequence[Utterance],
        label_names: bool,
    ) -> None:
        rows = [*written, *variants]
        self._embedder = embedder
        self.intents = sorted({row.intent for row in rows})
        utterances = [row.tokens for row in rows]
        targets = [self.intents.index(row.intent) for row in rows]
        self._fit_slot_detector(written[:: -(-len(written) // _CHUNK)])
        if label_names:  # each name is one more example of its intent
            utterances += without_shared_prefix(list(map(label_words, self.intents)))
            targets += range(len(self.intents))
        views = self._views(utterances)
        self._means = [view[: len(rows)].mean(dim=0) for view in views]
        self._features = self._blend(views)
        classes = one_hot(torch.tensor(targets), len(self.intents)).float()
        self._prior = classes.mean(dim=0)
        kernel = self._features @ self._features.T
        ridges = torch.full((len(kernel),), _RIDGE)
        ridges[len(written) : len(rows)] = _VARIANT_RIDGE
        self._weights = solve_ridge(kernel, classes - self._prior, ridges)

    def _fit_slot_detector(self, rows: Sequence[Utterance]) -> None:
        """Learn to spot the words of slot values, which say little about the intent."""
        words = Words([row.tokens for row in rows], self._embedder)
        self._centre = words.centre()
        x = normalize(words.directions(self._centre)[:, :2].flatten(1), dim=1)
        y = torch.tensor([tag != "O" for row in rows for tag in row.tags]).float()
        if len(x) < x.shape[1]:
            self._detector = x.T @ solve_ridge(x @ x.T, y, _SLOT_RIDGE)
        else:
            self._detector = solve_ridge(x.T @ x, x.T @ y, _SLOT_RIDGE)

    def _views(self, utterances: Sequence[Tokens]) -> list[Tensor]:
        """Summarise utterances in each view, as unit vectors: (utterances, size of the view)."""
        starts = range(0, len(utterances), _CHUNK)
        chunks = (self._view(Words(utterances[n : n + _CHUNK], self._embedder)) for n in starts)
        return [normalize(torch.cat(parts), dim=1) for parts in zip(*chunks, strict=True)]

    def _view(self, words: Words) -> list[Tensor]:
        def pooled(vectors: Tensor, weights: Tensor, how: str = "sum") -> Tensor:
            rows = words.utterance[:, None].expand_as(vectors)
            empty = torch.zeros(len(words.utterances), vectors.shape[1])
            return empty.scatter_reduce_(
                0, rows, vectors * weights[:, None], how, include_self=False
            )

        directions = words.directions(self._centre)
        in_slot = normalize(directions[:, :2].flatten(1), dim=1) @ self._detector
        outside = _OUTSIDE_WEIGHT - in_slot.clamp(0, 1)
        return [
            pooled(directions[:, 0], outside),
            pooled(directions[:, 1:].flatten(1), outside),
            pooled(directions[:, 1], outside, "amax"),
            words.wholes[:, -1],
            pooled(normalize(words.vectors[:, 1], dim=1), _OPENING_DECAY**words.position),
        ]

    def _blend(self, views: list[Tensor]) -> Tensor:
        """Centre, weight and join the views: (utterances, total size)."""
        parts = zip(views, self._means, _VIEW_WEIGHTS, strict=True)
        return torch.cat([normalize(view - mean, dim=1) * w**0.5 for view, mean, w in parts], dim=1)

    def probabilities(self, queries: Sequence[Tokens]) -> Tensor:
        """Give each query's probability of each intent: (queries, intents)."""
        kernel = self._blend(self._views(queries)) @ self._features.T
        return (_SHARPNESS * (kernel @ self._weights + self._prior)).softmax(dim=1)
