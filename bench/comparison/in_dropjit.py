"""The work in dropjit, on NumPy arrays or on PyTorch tensors. Backward draws its mask again."""

from collections.abc import Callable
from typing import Any

import numpy as np

import dropjit as dj

from .work import EPS, Case, P, Prepared

MEMBERS: dict[str, Callable[..., Any]] = {
    "dropout": lambda key, x: dj.dropout(key, x, P),
    "gelu block": lambda key, x, bias, residual: dj.dropout(key, dj.gelu(x + bias), P) + residual,
    "softmax": lambda key, x: dj.dropout(key, dj.softmax(x), P),
    "layer norm": lambda key, x, residual, weight, bias: dj.layer_norm(
        dj.dropout(key, x, P) + residual, weight, bias, EPS
    ),
    "feature dropout": lambda key, x: dj.dropout1d(key, x, P),
    "native_dropout_backward": lambda key, x, mask: dj.native_dropout_backward(
        x, mask, 1 / (1 - P)
    ),
}


def describe() -> str:
    return f"dropjit {dj.__version__}, NumPy {np.__version__}"


def prepare(name: str, case: Case, primals: list[Any], cotangent: Any) -> Prepared:
    forward = dj.vmap(MEMBERS[case.program], (None, *case.in_dims), randomness="different")

    def backward(key: dj.Value, cotangent: dj.Value, *primals: dj.Value) -> Any:
        pullback = dj.vjp(lambda *primals: forward(key, *primals), *primals)[1]
        gradients = pullback(cotangent)
        return tuple(gradients[index] for index in case.varied)

    arrays = [cotangent, *primals] if case.is_pullback else primals
    if name == "dropjit-torch":
        from .in_torch import to_tensor

        arrays = [to_tensor(array) for array in arrays]
    function = dj.jit(backward if case.is_pullback else forward, name=case.work.replace(" ", "_"))
    arguments = [dj.key(0), *arrays]

    def results() -> list[Any]:
        found = function(*arguments) if case.is_pullback else [function(*arguments)]
        return [np.asarray(y.float() if name == "dropjit-torch" else y, np.float32) for y in found]

    return Prepared(function, arguments, results)
