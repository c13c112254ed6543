"""The work in dropjit, on NumPy arrays or on PyTorch tensors.

Backward draws its mask again, unless it is given the bits that a forward has stored.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

import dropjit as dj

from .figures import FROM_BITS
from .work import EPS, Case, P, Prepared


def _members(drop: Callable[..., Any]) -> dict[str, Callable[..., Any]]:
    return {
        "dropout": drop,
        "gelu block": lambda key, x, bias, residual: drop(key, dj.gelu(x + bias)) + residual,
        "softmax": lambda key, x: drop(key, dj.softmax(x)),
        "layer norm": lambda key, x, residual, weight, bias: dj.layer_norm(
            drop(key, x) + residual, weight, bias, EPS
        ),
    }


def _drop_by_bits(bits: Any, x: Any) -> Any:
    return dj.native_dropout_backward(x, dj.unpack_mask(bits, x.shape[-1]), dj.dropout_scale(P))


def _stored_bits(shape: tuple[int, ...]) -> Any:
    def bits(key: Any) -> Any:
        return dj.pack_mask(dj.keep_mask(key, shape[1:], P))

    return dj.jit(dj.vmap(bits))(dj.split(dj.key(0), shape[0]))


MEMBERS: dict[str, Callable[..., Any]] = _members(lambda key, x: dj.dropout(key, x, P)) | {
    "feature dropout": lambda key, x: dj.dropout1d(key, x, P),
    "native_dropout_backward": lambda key, x, mask: dj.native_dropout_backward(
        x, mask, 1 / (1 - P)
    ),
}


def describe() -> str:
    return f"dropjit {dj.__version__}, NumPy {np.__version__}"


def _both_passes(forward: Any, backward: Any, key: Any, cotangent: Any, *primals: Any) -> Any:
    return (forward(key, *primals), backward(key, cotangent, *primals))[1]


def _under_autograd(forward: Any, case: Case, primals: list[Any], cotangent: Any) -> Prepared:
    """Runs both passes as a PyTorch program does: through `fuse`, with PyTorch's generator."""
    import dropjit.torch as djt

    from .in_torch import both_passes

    fused = djt.fuse(forward)
    checked = both_passes(functools.partial(fused, key=dj.key(0)), case, primals, cotangent)
    return both_passes(fused, case, primals, cotangent)._replace(results=checked.results)


def prepare(name: str, case: Case, primals: list[Any], cotangent: Any) -> Prepared:
    forward = dj.vmap(MEMBERS[case.program], (None, *case.in_dims), randomness="different")
    if case.has_both_passes and name == "dropjit-torch":
        return _under_autograd(forward, case, primals, cotangent)
    key = dj.key(0)
    if name == FROM_BITS and case.is_pullback:  # The bits take the place of the key.
        forward = dj.vmap(_members(_drop_by_bits)[case.program], (0, *case.in_dims))
        key = _stored_bits(case.shape)

    def backward(key: dj.Value, cotangent: dj.Value, *primals: dj.Value) -> Any:
        pullback = dj.vjp(lambda *primals: forward(key, *primals), *primals)[1]
        gradients = pullback(cotangent)
        return tuple(gradients[index] for index in case.varied)

    arrays = [cotangent, *primals] if case.is_pullback else primals
    if name == "dropjit-torch":
        from .in_torch import to_tensor

        arrays = [to_tensor(array) for array in arrays]
    function: Callable[..., Any] = dj.jit(
        backward if case.is_pullback else forward, name=case.work.replace(" ", "_")
    )
    if case.has_both_passes:
        function = functools.partial(_both_passes, dj.jit(forward), function)
    arguments = [key, *arrays]

    def results() -> list[Any]:
        found = function(*arguments) if case.is_pullback else [function(*arguments)]
        return [np.asarray(y.float() if name == "dropjit-torch" else y, np.float32) for y in found]

    return Prepared(function, arguments, results)
