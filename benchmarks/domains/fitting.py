"""Fits one of the repair's decisions to labelled proposals, and stores it."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import block_diag
from scipy.special import expit

from noisyfs.core.files import write_file
from noisyfs.repair.decision import WEIGHTS, Decision, Features


class Example(NamedTuple):
    """The proposals for one request."""

    features: Sequence[Features]
    rivals: np.ndarray  # (proposals, proposals), as `chances` takes it
    was_said: Sequence[bool]  # of a set of rivals, one at most
    would_harm: Sequence[bool]  # the words that it replaces were heard rightly
    weight: float = 1.0


def fit(examples: Sequence[Example], units: int = 8, decay: float = 3.0) -> Decision:
    """Maximise the likelihood of the labels. With no `units` it is a logistic regression."""
    examples = [example for example in examples if len(example.features)]
    features = [each for example in examples for each in example.features]
    names = sorted({name for each in features for name in each})
    raw = np.array([[each.get(name, 0) for name in names] for each in features], np.float32)
    mean, scale = raw.mean(axis=0), np.maximum(raw.std(axis=0), 0.3)
    rows = np.hstack([(raw - mean) / scale, np.ones((len(raw), 1), np.float32)])
    rivals = block_diag([example.rivals for example in examples], "csr", float)
    rivals.eliminate_zeros()
    said, harm = (np.concatenate([each[n] for each in examples]).astype(float) for n in (2, 3))
    weights = np.concatenate([[each.weight] * len(each.features) for each in examples])
    harm_weights = weights * (rivals @ said == 0) / (rivals @ np.ones(len(rows)))
    width = rows.shape[1]

    def unpacked(flat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return flat[: width * units].reshape(width, units), flat[width * units :].reshape(-1, 2)

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        hidden, output = unpacked(flat.astype(np.float32))
        layer = np.tanh(rows @ hidden)
        scores = (layer @ output[:units] + rows @ output[units:]).astype(float).clip(-30, 30)
        odds = np.exp(scores[:, 0])
        totals = 1 + rivals @ odds
        fits = np.where(said, odds, totals - odds) / totals
        total = -weights @ np.log(fits)
        total += harm_weights @ (np.logaddexp(0, scores[:, 1]) - harm * scores[:, 1])
        pull = weights * (1 - 2 * said) / fits * odds / totals
        slopes = [pull - odds * (rivals.T @ (pull / totals))]
        slopes = np.array([*slopes, harm_weights * (expit(scores[:, 1]) - harm)], np.float32).T
        by_hidden = rows.T @ (slopes @ output[:units].T * (1 - layer**2))
        gradient = np.concatenate([by_hidden, layer.T @ slopes, rows.T @ slopes], axis=None)
        return total + decay * flat @ flat, gradient + 2 * decay * flat

    start = np.random.RandomState(0).normal(0, 0.1, width * units + 2 * (units + width))
    best = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 200})
    hidden, output = unpacked(best.x)

    def unscaled(by_feature: np.ndarray) -> np.ndarray:
        slopes = by_feature[:-1] / scale[:, None]
        return np.vstack([slopes, by_feature[-1] - mean @ slopes])

    return Decision(names, unscaled(hidden), np.vstack([output[:units], unscaled(output[units:])]))


def store(evidence: str, decision: Decision) -> None:
    """Put a decision into the package's file of weights, beside the others."""
    stored = json.loads(WEIGHTS.read_text("utf-8")) if WEIGHTS.exists() else {}
    stored[evidence] = {
        name: value.round(4).tolist() if isinstance(value, np.ndarray) else value
        for name, value in asdict(decision).items()
    }
    lines = [f"{json.dumps(name)}: {json.dumps(stored[name])}" for name in sorted(stored)]
    write_file(WEIGHTS, ("{\n" + ",\n".join(lines) + "\n}\n").encode())
