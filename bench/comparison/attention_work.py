"""The attention that every contender does, and its true results in NumPy's float64."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np

from .reference import PEER_TOLERANCES
from .work import P, aligned

FLASH, STOCK = "flash, p = 0", "PyTorch"
JITTED, JITTED_PLAIN, AUTOGRAD = "dj.attention", "dj.attention, p = 0", "djt"
COMPILED, JAX_PLAIN = "torch.compile", "JAX, p = 0"

FORWARD, BOTH = "forward", "forward with backward"
PRODUCTS = {FORWARD: 2, BOTH: 2 + 5}


class Shape(NamedTuple):
    batch: int
    heads: int
    tokens: int
    size: int
    is_causal: bool = False

    def __str__(self) -> str:
        return f"{'causal ' if self.is_causal else ''}{list(self[:4])}"

    @property
    def scores(self) -> tuple[int, ...]:
        return (self.batch, self.heads, self.tokens, self.tokens)

    def multiply_adds(self, passes: str) -> float:
        """Counts only useful multiply-adds, so none for the scores that a causal mask hides."""
        return PRODUCTS[passes] * math.prod(self.scores) * self.size / (2 if self.is_causal else 1)


SHAPES = (Shape(2, 12, 512, 64), Shape(32, 4, 128, 32), Shape(1, 8, 2048, 128, is_causal=True))
LONG_SHAPE = Shape(1, 1, 16384, 64)


def new_inputs(shape: Shape, dtype: str) -> list[Any]:
    """The query, the key, the value and the result's cotangent."""
    generator = np.random.default_rng(0)
    element = ml_dtypes.bfloat16 if dtype == "bfloat16" else np.float32
    return [
        aligned(generator.standard_normal(shape[:4], np.float32).astype(element, copy=False))
        for _ in range(4)
    ]


def _true_head(inputs: Sequence[Any], scaled_mask: Any, is_causal: bool) -> list[Any]:
    q, k, v, cotangent = (array.astype(np.float64) for array in inputs)
    scale = q.shape[-1] ** -0.5
    weights = np.exp(scale * q @ k.T)
    if is_causal:
        weights = np.tril(weights)
    weights /= weights.sum(-1, keepdims=True)
    dropped = weights * scaled_mask
    result = dropped @ v
    d_scores = dropped * (cotangent @ v.T) - weights * (cotangent * result).sum(-1, keepdims=True)
    return [result, scale * (d_scores @ k), scale * (d_scores.T @ q), dropped.T @ cotangent]


class Reference:
    """The result and the three gradients, for the first head and the last.

    `mask` says which weights dropout keeps, and is None at p = 0.
    """

    def __init__(self, shape: Shape, inputs: Sequence[Any], mask: Any = None) -> None:
        if mask is not None and abs(1 - mask.mean() - P) > 5 * math.sqrt(P * (1 - P) / mask.size):
            raise AssertionError(f"{shape}: the mask drops {1 - mask.mean():.4f} of the weights")
        self._shape = shape
        self._tolerance = PEER_TOLERANCES[inputs[0].dtype.name]
        self._heads = {
            head: _true_head(
                [array[head] for array in inputs],
                1 if mask is None else mask[head] / (1 - P),
                shape.is_causal,
            )
            for head in {(0, 0), (shape.batch - 1, shape.heads - 1)}
        }

    def check(self, name: str, passes: str, results: Sequence[Any]) -> None:
        where = f"{name}, {passes} at {self._shape}"
        if [y.shape for y in results] != [self._shape[:4]] * (1 if passes == FORWARD else 4):
            raise AssertionError(f"{where}: the results' shapes are {[y.shape for y in results]}")
        for head, expected in self._heads.items():
            for index, found in enumerate(results):
                error = np.abs(found[head] - expected[index]).max()
                if not error <= self._tolerance * max(np.abs(expected[index]).max(), 1):
                    raise AssertionError(f"{where}: result {index} is off by {error:.2g}")
