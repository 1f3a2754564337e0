"""Array operations that NumPy and torch can both do.

The tagger is written once. It runs in NumPy, and in torch only for meta-training's gradients.
"""

import sys
from functools import cache
from typing import Any

import numpy as np

from noisyfs.core.cores import thread_count
from noisyfs.core.onnx_graph import Graph, cached_session

Array = Any  # NumPy's or torch's


def library(array: Array) -> Any:
    return np if isinstance(array, np.ndarray) else sys.modules["torch"]


def like(array: Array, constant: np.ndarray) -> Array:
    """Convert a NumPy constant to single precision, in the library of `array`."""
    return library(array).asarray(constant.astype(np.float32, copy=False))


def detached(array: Array) -> np.ndarray:
    return array if isinstance(array, np.ndarray) else array.detach().numpy()


def dot_products(few: Array, many: Array) -> Array:
    """Multiply each of (..., m, size) vectors with each of (..., n, size), giving (..., m, n).

    For one request's tokens against a support set's, ONNX Runtime takes half of OpenBLAS's time,
    since it reads `many` in place where OpenBLAS first copies it.
    """
    if library(few) is not np:
        return few @ many.swapaxes(-1, -2)
    operands = {"many": many, "few": np.ascontiguousarray(few.swapaxes(-1, -2))}
    return _product_session(few.ndim).run(None, operands)[0].swapaxes(-1, -2)


@cache
def _product_session(rank: int) -> Any:
    def build() -> bytes:
        g = Graph()
        g.output("product", g("MatMul", *(g.input(x, [None] * rank) for x in ("many", "few"))))
        return g.to_bytes()

    return cached_session(f"product-{rank}", build, thread_count())


def unit(vectors: Array) -> Array:
    """Scale the vectors along the last axis to length 1, or leave them at 0."""
    squares = library(vectors).einsum("...i,...i->...", vectors, vectors)
    return vectors / squares.clip(1e-24)[..., None] ** 0.5


def relu(x: Array) -> Array:
    return x.clip(0)


def gelu(x: Array) -> Array:
    return x * (0.5 + 0.5 * library(x).tanh(x * (0.7978846 + 0.0356774 * x * x)))


def softmax(scores: Array) -> Array:
    """Turn scores into probabilities along the last axis."""
    powers = library(scores).exp(scores - like(scores, detached(scores).max(-1, keepdims=True)))
    return powers / powers.sum(-1)[..., None]


def one_hot(indexes: np.ndarray, count: int) -> np.ndarray:
    return (indexes[:, None] == np.arange(count)).astype(np.float32)


def with_zero_row(values: Array) -> Array:
    """Add a row of zeros below, which stands for the edge of an utterance."""
    return library(values).concat([values, like(values, np.zeros((1, values.shape[1])))])


def group_maximum(values: Array, groups: np.ndarray) -> Array:
    """For each value, the largest of those in its group. Both arguments are (values,)."""
    order = np.lexsort((detached(values), groups))
    largest = np.zeros(groups.max() + 1, int)
    is_last = np.diff(groups[order], append=-1) != 0
    largest[groups[order[is_last]]] = order[is_last]
    return values[largest[groups]]


def solve_ridge(kernel: Array, targets: Array, ridge: Array | float) -> Array:
    """Fit ridge weights for a (rows, rows) kernel; they have the shape of `targets`."""
    xp = library(kernel)
    system = kernel + ridge * xp.eye(len(kernel), dtype=xp.float32)
    if xp is not np:
        return xp.linalg.solve(system, targets)
    from scipy.linalg import lu_factor, lu_solve  # NumPy's would work in double precision

    # The kernel is symmetric, and its transpose is in the order that LAPACK wants.
    return lu_solve(lu_factor(system.T, overwrite_a=True, check_finite=False), targets)
