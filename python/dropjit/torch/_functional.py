"""`torch.nn.functional`'s dropout operations, each with `key=` and `memory_format=`."""

import sys
from collections.abc import Callable
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.nn import functional

import dropjit as dj

from .._tree import flatten
from ._autograd import is_untracked, run, run_affine
from ._fx import record_in_fx
from ._keys import key_for
from ._launch import Tensors, call_compiled
from ._layout import keeps_layout
from ._program import Program
from ._subclasses import keeping_subclass


def _leading_dropout(key: dj.Value, x: dj.Value, p: dj.Value) -> Any:
    """What PyTorch's `dropout3d` does at every rank but 5: it takes `x` as one sample."""
    return dj.reshape(dj.feature_dropout(key, dj.reshape(x, (1, *x.shape)), p), x.shape)


def _variant(name: str, operation: Callable[..., Any]) -> Program:
    program = Program(name, lambda *operands: flatten(operation(*operands))[0], affine=True)
    program.has_mask = name == "native_dropout"
    return program


PROGRAMS = {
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
_KEEPING_LAYOUT = {name: program.keeping_layout() for name, program in PROGRAMS.items()}


def _is_float_tensor(input: object) -> bool:
    return isinstance(input, torch.Tensor) and input.is_floating_point()


def program_for(function: str, input: torch.Tensor, p: float, training: bool) -> str | None:
    """The program that does what `functional`'s `function` would, and gives its warning.

    If there is none, no mask is drawn, and PyTorch's own function gives the result or the error.
    """
    if not (training and 0 < p < 1 and _is_float_tensor(input)):
        return None
    is_empty = input.numel() == 0  # Under torch.jit.trace, which `run` refuses, this is a tensor.
    if is_empty is True or (type(is_empty) is torch.SymBool and statically_known_true(is_empty)):
        return None
    if function in ("dropout", "alpha_dropout"):
        return function
    rank = input.dim()
    if function == "dropout1d":
        return function if rank in (2, 3) else None
    if rank < (1 if function == "dropout3d" else 2):
        return None
    if function == "feature_alpha_dropout":
        return function
    if rank not in ((4,) if function == "dropout2d" else (4, 5)):
        getattr(functional, function)(input, p, training=False)  # For its warning.
    return "dropout3d" if function == "dropout3d" and rank != 5 else "feature_dropout"


# Dynamo cannot follow these two, and AOTAutograd can. They take a name, which a graph can hold.
@torch.compiler.allow_in_graph
def _results(name: str, input: torch.Tensor, p: float, key: Any, preserve: bool) -> Tensors:
    program = (_KEEPING_LAYOUT if preserve else PROGRAMS)[name]
    distributed = sys.modules.get("torch.distributed.tensor")
    if distributed is not None and isinstance(input, distributed.DTensor):
        from ._distributed import run_on_shards

        return run_on_shards(PROGRAMS[name], input, float(p), key, has_windows=name == "dropout")
    if input.layout != torch.strided or input.is_nested:
        raise TypeError(f"{name}: the tensor must be dense, and not sparse or nested")
    operands = key_for(key, input.device, input.requires_grad), input, float(p)
    return keeping_subclass(run, program, *operands)


@torch.compiler.allow_in_graph
def drop(
    name: str, input: torch.Tensor, p: float, inplace: bool, key: Any, preserve: bool
) -> torch.Tensor:
    """The program `name`. With `preserve`, its result is laid out like `input`, and its gradient
    like the cotangent."""
    if not inplace:
        program = (_KEEPING_LAYOUT if preserve else PROGRAMS)[name]
        result = run_affine(program, key, input, p)
        return _results(name, input, p, key, preserve)[0] if result is None else result
    # Where PyTorch would refuse to write, `copy_` says so.
    may_write = not input.is_inference() or torch.is_inference_mode_enabled()
    if may_write and is_untracked((input, key)) and input.is_contiguous():
        call_compiled(PROGRAMS[name], key_for(key, input.device), input, float(p), out=input)
        return input
    return input.copy_(_results(name, input, p, key, preserve)[0])


def _apply(
    function: str, input: Any, p: float, training: bool, inplace: bool, key: Any, memory_format: Any
) -> Any:
    preserve = keeps_layout(function, memory_format)
    if isinstance(input, torch.fx.Proxy):
        options = {"key": key, "memory_format": memory_format}
        return record_in_fx(globals()[function], (input, p, training, inplace), options)
    program = program_for(function, input, p, training)
    if program is None:
        return getattr(functional, function)(input, p, training, inplace)
    return drop(program, input, p, inplace, key, preserve)


def dropout(
    input: torch.Tensor,
    p: float = 0.5,
    training: bool = True,
    inplace: bool = False,
    *,
    key: Any = None,
    memory_format: torch.memory_format = torch.contiguous_format,
) -> torch.Tensor:
    """Zeroes each element with probability `p`, and scales the rest by `1 / (1 - p)`."""
    return _apply("dropout", input, p, training, inplace, key, memory_format)


def dropout1d(
    input: torch.Tensor,
    p: float = 0.5,
    training: bool = True,
    inplace: bool = False,
    *,
    key: Any = None,
    memory_format: torch.memory_format = torch.contiguous_format,
) -> torch.Tensor:
    """Drops whole channels of an `(N, C, L)` or `(C, L)` input."""
    return _apply("dropout1d", input, p, training, inplace, key, memory_format)


def dropout2d(
    input: torch.Tensor,
    p: float = 0.5,
    training: bool = True,
    inplace: bool = False,
    *,
    key: Any = None,
    memory_format: torch.memory_format = torch.contiguous_format,
) -> torch.Tensor:
    """Drops whole channels of an `(N, C, H, W)` input. Rank 3 is read as `(N, C, L)`."""
    return _apply("dropout2d", input, p, training, inplace, key, memory_format)


def dropout3d(
    input: torch.Tensor,
    p: float = 0.5,
    training: bool = True,
    inplace: bool = False,
    *,
    key: Any = None,
    memory_format: torch.memory_format = torch.contiguous_format,
) -> torch.Tensor:
    """Drops whole channels of an `(N, C, D, H, W)` or `(C, D, H, W)` input."""
    return _apply("dropout3d", input, p, training, inplace, key, memory_format)


def alpha_dropout(
    input: torch.Tensor,
    p: float = 0.5,
    training: bool = False,
    inplace: bool = False,
    *,
    key: Any = None,
    memory_format: torch.memory_format = torch.contiguous_format,
) -> torch.Tensor:
    """Dropout for SELU networks. As in PyTorch, `training` is false by default."""
    return _apply("alpha_dropout", input, p, training, inplace, key, memory_format)


def feature_alpha_dropout(
    input: torch.Tensor,
    p: float = 0.5,
    training: bool = False,
    inplace: bool = False,
    *,
    key: Any = None,
    memory_format: torch.memory_format = torch.contiguous_format,
) -> torch.Tensor:
    """`alpha_dropout` with one draw for each `(N, C)`."""
    return _apply("feature_alpha_dropout", input, p, training, inplace, key, memory_format)


def native_dropout(
    input: torch.Tensor,
    p: float,
    train: bool | None,
    *,
    key: Any = None,
    memory_format: torch.memory_format = torch.contiguous_format,
) -> tuple[torch.Tensor, torch.Tensor]:
    """`torch.native_dropout`: the result and its bool mask. A `train` of None means true."""
    preserve = keeps_layout("native_dropout", memory_format)
    if isinstance(input, torch.fx.Proxy):
        options = {"key": key, "memory_format": memory_format}
        pair = record_in_fx(native_dropout, (input, p, train), options)
    elif (train is None or train) and 0 <= p <= 1 and _is_float_tensor(input):
        pair = _results("native_dropout", input, p, key, preserve)
    else:
        pair = torch.native_dropout(input, p, train)
    return pair[0], pair[1]
