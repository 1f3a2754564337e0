"""Sets the intent classifier's confidence and its scope, by leaving out one example at a time."""

from collections.abc import Sequence

import numpy as np

from noisyfs.models.recommended.arrays import one_hot, softmax

_MOST_LEFT_OUT = 300
# A few examples cannot show how sharp the scores are, so the choice is drawn toward the usual.
_SHARPNESSES, _USUAL_SHARPNESS, _PULL = np.geomspace(2, 60, 60, dtype=np.float32), 15, 3
# The threshold lies a margin below this share of the examples: a wider one, the fewer they are.
_SHARE_BELOW, _MARGIN, _LEAST_THRESHOLD = 0.05, 0.5, 0.2
_MOST_TRUSTED = 0.44  # near copies, as templates give, are closer than any real request
_DOUBT = 0.04  # how far on either side of the threshold a request may go either way


def scope_scores(scores: np.ndarray, nearest: np.ndarray) -> np.ndarray:
    """Say how well each request belongs to any intent, from about 0 to 1.

    `scores` are the ridge scores, (requests, intents), which sum to 0. `nearest` is each request's
    cosine with the nearest example.
    """
    count = scores.shape[1]
    best = scores.max(axis=1) * count / (count - 1) if count > 1 else nearest
    return (best + 2 * nearest) / 3


def in_scope_chances(scores: np.ndarray, threshold: np.ndarray) -> np.ndarray:
    """Turn scope scores into probabilities, which are a half at the threshold."""
    return 0.5 + 0.5 * np.tanh((scores - threshold) / _DOUBT)


class HeldOut:
    """Some examples to leave out, each with its variant, which would give it away.

    Ridge regression tells what it would have answered without them, from columns of the inverse
    of its system. `probes` picks those columns: (examples, rows left out).

    Args:
        sizes: For each row as written, the number of them that its intent has.
        sources: For each variant, the row that it was made from. Variants follow the rows.
        examples: The size of the system.
    """

    def __init__(self, sizes: np.ndarray, sources: Sequence[int], examples: int) -> None:
        twins = {row: len(sizes) + number for number, row in enumerate(sources)}
        chosen = np.flatnonzero(sizes > 1)[:_MOST_LEFT_OUT].tolist()
        self._groups = [[row, twins[row]] if row in twins else [row] for row in chosen]
        self._columns = sorted({n for group in self._groups for n in group})
        self.probes = one_hot(np.array(self._columns), examples).T

    def calibrate(
        self, wanted: np.ndarray, weights: np.ndarray, inverse: np.ndarray, sentences: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Choose the sharpness and the threshold. `inverse` is the solution for `probes`."""
        if not self._groups:
            return np.array([_USUAL_SHARPNESS], "f4"), np.array([_LEAST_THRESHOLD], "f4")
        rows = [group[0] for group in self._groups]
        scores, cosines = wanted[rows], sentences[rows] @ sentences.T
        for number, group in enumerate(self._groups):
            block = inverse[group][:, np.searchsorted(self._columns, group)]
            scores[number] -= np.linalg.solve(block, weights[group])[0]
            cosines[number, group] = 0
        is_right = wanted[rows] == wanted[rows].max(axis=1, keepdims=True)
        losses = [-np.log(softmax(s * scores)[is_right].clip(1e-6)).sum() for s in _SHARPNESSES]
        best = np.argmin(losses + _PULL * np.log(_SHARPNESSES / _USUAL_SHARPNESS) ** 2)
        low = np.quantile(scope_scores(scores, cosines.max(axis=1)), [_SHARE_BELOW])
        threshold = low.clip(max=_MOST_TRUSTED) - _MARGIN / len(rows) ** 0.5
        return _SHARPNESSES[[best]], threshold.clip(_LEAST_THRESHOLD).astype("f4")
