"""`torch.nn.functional`'s dropout operations, each with an optional `key=`."""

import sys
from collections.abc import Callable
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.nn import functional

import dropjit as dj

from .._tree import flatten
from ._autograd import is_untracked, run
from ._keys import key_for
from ._launch import Tensors, call_compiled
from ._program import Program
from ._subclasses import keeping_subclass


def _leading_dropout(key: dj.Value, x: dj.Value, p: dj.Value) -> Any:
    """What PyTorch's `dropout3d` does at every rank but 5: it takes `x` as one sample."""
    return dj.reshape(dj.feature_dropout(key, dj.reshape(x, (1, *x.shape)), p), x.shape)


def _variant(name: str, operation: Callable[..., Any]) -> Program:
    return Program(name, lambda *operands: flatten(operation(*operands))[0], affine=True)


_PROGRAMS = {
    name: _variant(name, operation)
    for name, operation in (
        ("dropout", dj.dropout),
        ("dropout1d", dj.dropout1d),
        ("dropout3d", _leading_dropout),
        ("feature_dropout", dj.feature_dropout),
        ("alpha_dropout", dj.alpha_dropout),
        ("feature_alpha_dropout", dj.feature_alpha_dropout),
        ("native_dropout", dj.native_dropout),
    )
}


def _is_float_tensor(input: object) -> bool:
    return isinstance(input, torch.Tensor) and input.is_floating_point()


def _draws(input: torch.Tensor, p: float, training: bool) -> bool:
    """If not, there is no mask, and PyTorch's own function gives the result or the error."""
    if not (training and 0 < p < 1 and _is_float_tensor(input)):
        return False
    is_empty = input.numel() == 0  # Under torch.jit.trace, which `run` refuses, this is a tensor.
    return isinstance(is_empty, torch.Tensor) or not statically_known_true(is_empty)


# Dynamo cannot follow these two, and AOTAutograd can. They take a name, which a graph can hold.
@torch.compiler.allow_in_graph
def _results(name: str, input: torch.Tensor, p: float, key: Any) -> Tensors:
    distributed = sys.modules.get("torch.distributed.tensor")
    if distributed is not None and isinstance(input, distributed.DTensor):
        from ._distributed import run_on_shards

        return run_on_shards(_PROGRAMS[name], input, float(p), key, has_windows=name == "dropout")
    if input.layout != torch.strided or input.is_nested:
        raise TypeError(f"{name}: the tensor must be dense, and not sparse or nested")
    return keeping_subclass(run, _PROGRAMS[name], key_for(key, input.device), input, float(p))


@torch.compiler.allow_in_graph
def _drop(name: str, input: torch.Tensor, p: float, inplace: bool, key: Any) -> torch.Tensor:
    if not inplace:
        return _results(name, input, p, key)[0]
    # Where PyTorch would refuse to write, `copy_` says so.
    may_write = not input.is_inference() or torch.is_inference_mode_enabled()
    if may_write and is_untracked((input, key)) and input.is_contiguous():
        call_compiled(_PROGRAMS[name], key_for(key, input.device), input, float(p), out=input)
        return input
    return input.copy_(_results(name, input, p, key)[0])


def dropout(
    input: torch.Tensor,
    p: float = 0.5,
    training: bool = True,
    inplace: bool = False,
    *,
    key: Any = None,
) -> torch.Tensor:
    """Zeroes each element with probability `p`, and scales the rest by `1 / (1 - p)`."""
    if not _draws(input, p, training):
        return functional.dropout(input, p, training, inplace)
    return _drop("dropout", input, p, inplace, key)


def dropout1d(
    input: torch.Tensor,
    p: float = 0.5,
    training: bool = True,
    inplace: bool = False,
    *,
    key: Any = None,
) -> torch.Tensor:
    """Drops whole channels of an `(N, C, L)` or `(C, L)` input."""
    if not _draws(input, p, training) or input.dim() not in (2, 3):
        return functional.dropout1d(input, p, training, inplace)
    return _drop("dropout1d", input, p, inplace, key)


def dropout2d(
    input: torch.Tensor,
    p: float = 0.5,
    training: bool = True,
    inplace: bool = False,
    *,
    key: Any = None,
) -> torch.Tensor:
    """Drops whole channels of an `(N, C, H, W)` input. Rank 3 is read as `(N, C, L)`."""
    if not _draws(input, p, training) or input.dim() < 2:
        return functional.dropout2d(input, p, training, inplace)
    if input.dim() != 4:
        functional.dropout2d(input, p, training=False)  # For its warning.
    return _drop("feature_dropout", input, p, inplace, key)


def dropout3d(
    input: torch.Tensor,
    p: float = 0.5,
    training: bool = True,
    inplace: bool = False,
    *,
    key: Any = None,
) -> torch.Tensor:
    """Drops whole channels of an `(N, C, D, H, W)` or `(C, D, H, W)` input."""
    if not _draws(input, p, training) or input.dim() < 1:
        return functional.dropout3d(input, p, training, inplace)
    if input.dim() not in (4, 5):
        functional.dropout3d(input, p, training=False)  # For its warning.
    return _drop("feature_dropout" if input.dim() == 5 else "dropout3d", input, p, inplace, key)


def alpha_dropout(
    input: torch.Tensor,
    p: float = 0.5,
    training: bool = False,
    inplace: bool = False,
    *,
    key: Any = None,
) -> torch.Tensor:
    """Dropout for SELU networks. As in PyTorch, `training` is false by default."""
    if not _draws(input, p, training):
        return functional.alpha_dropout(input, p, training, inplace)
    return _drop("alpha_dropout", input, p, inplace, key)


def feature_alpha_dropout(
    input: torch.Tensor,
    p: float = 0.5,
    training: bool = False,
    inplace: bool = False,
    *,
    key: Any = None,
) -> torch.Tensor:
    """`alpha_dropout` with one draw for each `(N, C)`."""
    if not _draws(input, p, training) or input.dim() < 2:
        return functional.feature_alpha_dropout(input, p, training, inplace)
    return _drop("feature_alpha_dropout", input, p, inplace, key)


def native_dropout(
    input: torch.Tensor, p: float, train: bool | None, *, key: Any = None
) -> tuple[torch.Tensor, torch.Tensor]:
    """`torch.native_dropout`: the result and its bool mask. A `train` of None means true."""
    if (train is None or train) and 0 <= p <= 1 and _is_float_tensor(input):
        result, mask = _results("native_dropout", input, p, key)
    else:
        result, mask = torch.native_dropout(input, p, train)
    return result, mask
