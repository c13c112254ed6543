"""Checks an implementation's results against NumPy's float64, given the mask that it drew."""

from typing import Any

import numpy as np
from scipy.special import ndtr

from .work import EPS, Case, Inputs, P

# Relative to the largest true magnitude. In bfloat16, dropjit rounds once, while the peers round
# after each operation.
OUR_TOLERANCES = {"float32": 1e-5, "bfloat16": 4e-3}
PEER_TOLERANCES = {"float32": 1e-4, "bfloat16": 4e-2}


def _member(case: Case, scale: Any, primals: list[Any], seed: Any) -> list[Any]:
    """One member's results. `scale` is the scaled mask, and `seed` the cotangent."""
    x, *rest = primals
    if case.program == "gelu block":
        z = x + rest[0]
        if not case.is_pullback:
            return [z * ndtr(z) * scale + rest[1]]
        dz = seed * scale * (ndtr(z) + z * np.exp(-z * z / 2) / np.sqrt(2 * np.pi))
        return [dz, _sum_of_rows(dz)]
    if case.program == "softmax":
        y = np.exp(x)
        y /= y.sum(-1, keepdims=True)
        if not case.is_pullback:
            return [y * scale]
        return [y * (seed * scale - (y * seed * scale).sum(-1, keepdims=True))]
    if case.program == "layer norm":
        residual, weight, bias = rest
        z = x * scale + residual
        spread = np.sqrt(z.var(-1, keepdims=True) + EPS)
        y = (z - z.mean(-1, keepdims=True)) / spread
        if not case.is_pullback:
            return [y * weight + bias]
        dy = seed * weight
        dz = (dy - dy.mean(-1, keepdims=True) - y * (dy * y).mean(-1, keepdims=True)) / spread
        return [dz * scale, dz, _sum_of_rows(seed * y), _sum_of_rows(seed)]
    return [(seed if case.is_pullback else x) * scale]


def _sum_of_rows(array: Any) -> Any:
    return array.reshape(-1, array.shape[-1]).sum(0)


def check_mask(case: Case, mask: Any) -> None:
    draws = mask[..., 0] if case.program == "feature dropout" else mask
    if abs(1 - draws.mean() - P) > 5 * np.sqrt(P * (1 - P) / draws.size):
        raise AssertionError(f"{case}: it drops {1 - draws.mean():.4f} of the elements")
    if (mask == mask[0]).all():
        raise AssertionError(f"{case}: all members have one mask")
    if case.program == "feature dropout" and not (mask == mask[..., :1]).all():
        raise AssertionError(f"{case}: a channel is only partly dropped")


def check_results(
    case: Case, inputs: Inputs, mask: Any, results: list[Any], is_ours: bool
) -> list[str]:
    """Raises if a result is wrong. For a peer's bfloat16 sum over a batch, it only remarks."""
    tolerance = (OUR_TOLERANCES if is_ours else PEER_TOLERANCES)[case.dtype]
    remarks = []

    def compare(index: int, found: Any, expected: Any, excusable: bool = False) -> None:
        error = np.abs(found - expected).max() / np.abs(expected).max()
        if found.shape != expected.shape or not error <= tolerance:
            problem = f"result {index} of {case} is off by {error:.2g} of its magnitude"
            if not excusable:
                raise AssertionError(problem)
            remarks.append(problem)

    dims = [case.in_dims[index] for index in case.varied] if case.is_pullback else [0]
    if len(results) != len(dims):
        raise AssertionError(f"{case}: {len(results)} results, where {len(dims)} are due")
    totals = {index: 0.0 for index, dim in enumerate(dims) if dim is None}
    for member in range(len(mask)):
        primals = [
            (primal if dim is None else primal[member]).astype(np.float64)
            for primal, dim in zip(inputs.primals(case), case.in_dims, strict=True)
        ]
        seed = inputs.get(case, "cotangent")[member].astype(np.float64) if case.is_pullback else 0
        for index, expected in enumerate(_member(case, mask[member] / (1 - P), primals, seed)):
            if index in totals:
                totals[index] += expected
            else:
                compare(index, results[index][member], expected)
    for index, total in totals.items():
        compare(index, results[index], total, excusable=case.dtype == "bfloat16" and not is_ours)
    return remarks
