"""Intent classification by kernel ridge regression on several views of an utterance."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from noisyfs.corpus.utterance import Utterance
from noisyfs.models.embeddings.base import Embedder, Tokens
from noisyfs.models.recommended.arrays import one_hot, softmax, solve_ridge
from noisyfs.models.recommended.calibration import HeldOut, scope_scores
from noisyfs.models.recommended.doubts import doubted_intents
from noisyfs.models.recommended.views import SENTENCE, VIEW_OF_BLOCK, Viewer, each_to_unit
from noisyfs.models.recommended.words import label_words, without_shared_prefix

# The kernel is linear in all the views, plus a Gaussian one on the sentence vector, which tells
# close intents apart. The weights sum to 1.
_VIEW_WEIGHTS = np.array([0.21, 0.174, 0.09, 0.072, 0.054], np.float32)
_GAUSSIAN_WEIGHT, _GAUSSIAN_SHARPNESS = 0.4, 3.0
_RIDGE = 0.2
_VARIANT_RIDGE = 1.6  # a variant is fitted loosely, or it costs accuracy on clean text
_LEAST_SQUARE = 1e-3  # of a distance from the mean, which a lone example lies on


class IntentClassifier(NamedTuple):
    """Tells intents apart, which it knows by their place in sorted order.

    Every field is an array, so that a saved model can hold it as it is.
    """

    centre: np.ndarray  # and `detector`: a `Viewer`'s
    detector: np.ndarray
    mean: np.ndarray  # (blocks, size): of the views, with every intent counting alike
    linear: np.ndarray  # (blocks * size, intents)
    sentences: np.ndarray  # (examples, size): their sentence vectors
    gaussian: np.ndarray  # (examples, intents)
    sharpness: np.ndarray  # (1,): turns ridge scores into calibrated probabilities
    threshold: np.ndarray  # (1,): the least scope score of a request that is in scope

    @classmethod
    def fit(
        cls,
        embedder: Embedder,
        written: Sequence[Utterance],
        variants: Mapping[int, Utterance],
        label_names: bool,
    ) -> tuple["IntentClassifier", dict[int, tuple[str, bool]]]:
        """Learn from rows as `written`, and from their simulated ASR `variants`, by row number.

        Returns:
            The classifier; and for each row that it doubted, by number, the likelier intent and
            whether it took that in place of the row's own.
        """
        rows, intents = [*written, *variants.values()], sorted({row.intent for row in written})
        utterances, targets = [r.tokens for r in rows], [intents.index(r.intent) for r in rows]
        if label_names:  # each name is one more example of its intent
            names = [label_words(name, written[0].language) for name in intents]
            utterances += without_shared_prefix(names)
            targets += range(len(intents))
        viewer = Viewer.fit(embedder, written)
        views, classes = viewer.views(embedder, utterances), np.array(targets)
        sizes = np.bincount(classes[: len(written)])
        shares = (1 / len(intents) / sizes[classes[: len(written)]]).astype(np.float32)
        mean, sentences = np.tensordot(shares, views[: len(written)], 1), views[:, SENTENCE].copy()
        features = _features(views, mean)
        kernel = _gaussian_kernel(sentences @ sentences.T, sentences, sentences, mean)
        kernel += features @ features.T
        ridges = np.full(len(kernel), _RIDGE, np.float32)
        ridges[len(written) : len(rows)] = _VARIANT_RIDGE
        ridges *= (sizes / np.median(sizes))[classes]  # so that a large intent has no more say

        distinct = np.r_[: len(written), len(rows) : len(kernel)]  # a variant would back its row
        system = kernel[np.ix_(distinct, distinct)]
        system[np.diag_indices_from(system)] += ridges[distinct]
        doubted = doubted_intents(len(written), classes[distinct], system)
        del system
        wanted = one_hot(classes, len(intents))
        for example, row in enumerate([*range(len(written)), *variants]):
            if row in doubted and doubted[row].is_discounted:
                wanted[example] = doubted[row].chances
        wanted -= 1 / len(intents)

        held_out = HeldOut(sizes[classes[: len(written)]], list(variants), len(kernel))
        solved = solve_ridge(kernel, np.hstack([wanted, held_out.probes]), ridges)
        weights, inverse = np.hsplit(solved, [len(intents)])
        calibration = held_out.calibrate(wanted, weights, inverse, sentences)
        fitted = cls(*viewer, mean, features.T @ weights, sentences, weights.copy(), *calibration)
        return fitted, {
            n: (intents[d.chances.argmax()], d.is_discounted) for n, d in doubted.items()
        }

    def classify(
        self, embedder: Embedder, queries: Sequence[Tokens]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Give the probabilities, (queries, intents), and the scope scores, (queries,)."""
        views = Viewer(self.centre, self.detector).views(embedder, queries)
        sentences = views[:, SENTENCE].copy()
        cosines = sentences @ self.sentences.T
        nearest = cosines.max(axis=1)
        scores = _gaussian_kernel(cosines, sentences, self.sentences, self.mean) @ self.gaussian
        scores += _features(views, self.mean) @ self.linear
        return softmax(self.sharpness * scores), scope_scores(scores, nearest)


def _features(views: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Centre and weight (utterances, blocks, size) in place, and lay the blocks side by side."""
    views -= mean
    each_to_unit(views)
    views *= _VIEW_WEIGHTS[VIEW_OF_BLOCK, None] ** 0.5
    return views.reshape(len(views), -1)


def _gaussian_kernel(
    cosines: np.ndarray, rows: np.ndarray, columns: np.ndarray, mean: np.ndarray
) -> np.ndarray:
    """Turn the cosines of two sets of sentence vectors into the kernel, in place.

    The kernel is on their directions from the mean, whose cosines follow from the plain ones.
    """
    centre = mean[SENTENCE]
    square, (down, across) = centre @ centre, (side @ centre for side in (rows, columns))
    cosines -= down[:, None]
    cosines -= across - square
    cosines /= np.sqrt((1 - 2 * down + square).clip(_LEAST_SQUARE))[:, None]
    cosines /= np.sqrt((1 - 2 * across + square).clip(_LEAST_SQUARE)) / _GAUSSIAN_SHARPNESS
    cosines += np.log(_GAUSSIAN_WEIGHT) - _GAUSSIAN_SHARPNESS
    return np.exp(cosines, out=cosines)
