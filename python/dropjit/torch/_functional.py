"""`torch.nn.functional`'s dropout operations, each with an optional `key=`."""

import sys
from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

import dropjit as dj

from ._autograd import is_untracked, run
from ._keys import key_for
from ._launch import Tensors, call_compiled
from ._program import Program


def _variant(operation: Callable[..., Any]) -> Program:
    return Program(operation.__name__, lambda key, x, p: [operation(key, x, p)], affine=True)


def _leading_dropout(key: dj.Value, x: dj.Value, p: dj.Value) -> Any:
    """What PyTorch's `dropout3d` does at every rank but 5: it takes `x` as one sample."""
    return dj.reshape(dj.feature_dropout(key, dj.reshape(x, (1, *x.shape)), p), x.shape)


_DROPOUT = _variant(dj.dropout)
_DROPOUT1D = _variant(dj.dropout1d)
_FEATURE = _variant(dj.feature_dropout)
_LEADING = _variant(_leading_dropout)
_ALPHA = _variant(dj.alpha_dropout)
_FEATURE_ALPHA = _variant(dj.feature_alpha_dropout)
_NATIVE = Program("native_dropout", dj.native_dropout, affine=True)


def _draws(input: torch.Tensor, p: float, training: bool) -> bool:
    """If not, there is no mask, and PyTorch's own function gives the result or the error."""
    return training is True and 0 < p < 1 and input.is_floating_point() and input.numel() > 0


def _results(program: Program, input: torch.Tensor, p: float, key: Any) -> Tensors:
    distributed = sys.modules.get("torch.distributed.tensor")
    if distributed is not None and isinstance(input, distributed.DTensor):
        from ._distributed import run_on_shards

        return run_on_shards(program, input, float(p), key, has_windows=program is _DROPOUT)
    if input.layout != torch.strided or input.is_nested:
        raise TypeError(f"{program.name}: the tensor must be dense, and not sparse or nested")
    return run(program, key_for(key, input.device), input, float(p))


def _drop(program: Program, input: torch.Tensor, p: float, inplace: bool, key: Any) -> torch.Tensor:
    if not inplace:
        return _results(program, input, p, key)[0]
    if is_untracked((input, key)) and input.is_contiguous():
        call_compiled(program, key_for(key, input.device), input, float(p), out=input)
        return input
    return input.copy_(_results(program, input, p, key)[0])


@torch.compiler.allow_in_graph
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
    return _drop(_DROPOUT, input, p, inplace, key)


@torch.compiler.allow_in_graph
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
    return _drop(_DROPOUT1D, input, p, inplace, key)


@torch.compiler.allow_in_graph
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
    return _drop(_FEATURE, input, p, inplace, key)


@torch.compiler.allow_in_graph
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
    return _drop(_FEATURE if input.dim() == 5 else _LEADING, input, p, inplace, key)


@torch.compiler.allow_in_graph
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
    return _drop(_ALPHA, input, p, inplace, key)


@torch.compiler.allow_in_graph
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
    return _drop(_FEATURE_ALPHA, input, p, inplace, key)


@torch.compiler.allow_in_graph
def native_dropout(
    input: torch.Tensor, p: float, train: bool | None, *, key: Any = None
) -> tuple[torch.Tensor, torch.Tensor]:
    """`torch.native_dropout`: the result and its bool mask. A `train` of None means true."""
    if (train is None or train is True) and 0 <= p <= 1 and input.is_floating_point():
        result, mask = _results(_NATIVE, input, p, key)
    else:
        result, mask = torch.native_dropout(input, p, train)
    return result, mask
