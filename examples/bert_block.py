"""The job of bert_block.cpp from Python, with NumPy alone.

It times the block dropout(gelu(x + bias)) + residual and its backward, over a batch of BERT-base
activations, beside a copy of the same tensor. Then it checks both against their formulas.
"""

import math
import statistics
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np

import dropjit as dj

SHAPE = (32, 512, 768)
P = 0.1


def block(key: Any, x: Any, bias: Any, residual: Any) -> Any:
    return dj.dropout(key, dj.gelu(x + bias), P) + residual


batched = dj.vmap(block, in_dims=(None, 0, None, 0), randomness="different")


def gradients(key: Any, x: Any, bias: Any, residual: Any, dy: Any) -> Any:
    """The gradients of x and of the bias. The mask is drawn again, and never stored."""
    _, pullback = dj.vjp(lambda x, bias: batched(key, x, bias, residual), x, bias)
    return pullback(dy)


def report(name: str, call: Callable[[], object]) -> None:
    first, *warm = timeit.repeat(call, number=1, repeat=12)
    print(f"{name:15} {1000 * first:8.1f} ms {1000 * statistics.median(warm):6.2f} ms")


def main() -> None:
    random = np.random.default_rng(0)
    x, residual, dy = random.random((3, *SHAPE), np.float32) + 0.5
    bias = random.random(SHAPE[-1], np.float32)
    y, dx, dbias = np.zeros_like(x), np.zeros_like(x), np.zeros_like(bias)
    key = dj.key(42)
    forward, backward = dj.jit(batched), dj.jit(gradients)

    print(f"{'':15} {'first call':>11} {'median':>9}")
    report("copy", lambda: np.copyto(y, x))
    report("block forward", lambda: forward(key, x, bias, residual, out=y))
    report("block backward", lambda: backward(key, x, bias, residual, dy, out=(dx, dbias)))

    # Every input of GELU is at least 0.5, so only a dropped element equals its residual.
    kept = y != residual
    print(f"\n{1 - kept.mean():.2%} of the block's elements were dropped")
    assert abs(1 - kept.mean() - P) < 0.002

    v = (x[-1] + bias).astype(np.float64)
    below = (1 + np.vectorize(math.erf)(v / math.sqrt(2))) / 2
    slope = below + v * np.exp(-v * v / 2) / math.sqrt(2 * math.pi)
    scale = kept[-1] / (1 - P)
    np.testing.assert_allclose(y[-1], v * below * scale + residual[-1], rtol=1e-5)
    np.testing.assert_allclose(dx[-1], slope * scale * dy[-1], rtol=1e-5)
    np.testing.assert_allclose(dbias, dx.sum((0, 1), np.float64), rtol=1e-5)


if __name__ == "__main__":
    main()
