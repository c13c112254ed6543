"""`torch.nn.functional`'s dropout operations, each with `key=` and `memory_format=`.

A call goes down this file: a public function, `_apply`, and `drop`. From there it goes to `launch`,
either directly or through `_autograd.py`.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.nn import functional

import dropjit as dj

from .. import _torch_internals as internals
from ._autograd import EagerDropout, run
from ._fx import record_in_fx
from ._keyed_function import KeyedFunction, Memory, TensorType, like_input
from ._keys import draw_cpu_key, draw_key, given_key, key_for
from ._launch import launch
from ._recipes import maker
from ._stock import is_dtensor


def dropout(
    input: torch.Tensor,
    p: float = 0.5,
    training: bool = True,
    inplace: bool = False,
    *,
    key: Any = None,
    memory_format: torch.memory_format = torch.contiguous_format,
) -> torch.Tensor:
    """Zeroes each element with probability `p`, and scales the rest by `1 / (1 - p)`.

    This replaces `torch.nn.functional.dropout`, for dense tensors on the CPU or CUDA. Autograd
    saves a 16-byte key instead of the mask, and backward draws the mask again. A call that needs no
    random mask, as with `training=False` or a `p` of 0 or 1, goes to PyTorch's own function. With
    `inplace=True`, the result overwrites `input`.

    `key` is the random key that the mask is computed from: a uint64 tensor or array from
    `dropjit.key`, `split` or `fold_in`. By default, each call draws a key from PyTorch's generator
    for the input's device, so `torch.manual_seed` works as usual. `torch.vmap` treats a key that
    you pass as ordinary data, whatever its `randomness`: map over several keys for different masks.

    `memory_format` sets the result's layout. `torch.contiguous_format` gives a row-major result,
    and `torch.preserve_format` follows the input's layout, as PyTorch does.
    """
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
    """Zeroes whole channels of an `(N, C, L)` or `(C, L)` input, each with probability `p`.

    The other channels are scaled by `1 / (1 - p)`. This replaces `torch.nn.functional.dropout1d`.
    The remaining arguments are those of `dropout`.
    """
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
    """Zeroes whole channels of an `(N, C, H, W)` input, each with probability `p`.

    The other channels are scaled by `1 / (1 - p)`. This replaces `torch.nn.functional.dropout2d`,
    and likewise reads an input of rank 3 as `(N, C, L)`, with a warning. The remaining arguments
    are those of `dropout`.
    """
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
    """Zeroes whole channels of an `(N, C, D, H, W)` or `(C, D, H, W)` input.

    Each channel is zeroed with probability `p`, and the others are scaled by `1 / (1 - p)`. This
    replaces `torch.nn.functional.dropout3d`. The remaining arguments are those of `dropout`.
    """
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
    """Dropout for SELU networks, which preserves a mean of 0 and a variance of 1.

    Each element is set to SELU's negative limit with probability `p`, and then all elements are
    scaled and shifted. This replaces `torch.nn.functional.alpha_dropout`, so `training` is false by
    default. The remaining arguments are those of `dropout`.
    """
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
    """`alpha_dropout` that drops whole channels of an `(N, C, ...)` input.

    Each channel of each sample is dropped with probability `p`. This replaces
    `torch.nn.functional.feature_alpha_dropout`, so `training` is false by default. The remaining
    arguments are those of `dropout`.
    """
    return _apply("feature_alpha_dropout", input, p, training, inplace, key, memory_format)


def native_dropout(
    input: torch.Tensor,
    p: float,
    train: bool | None,
    *,
    key: Any = None,
    memory_format: torch.memory_format = torch.contiguous_format,
) -> tuple[torch.Tensor, torch.Tensor]:
    """Returns the result of `dropout` and its bool mask, which is true for the kept elements.

    This replaces `torch.native_dropout`. A `train` of None means true, and with `train=False`
    nothing is dropped. `key` and `memory_format` are as for `dropout`.
    """
    preserve = preserves_layout("native_dropout", memory_format)
    if isinstance(input, torch.fx.Proxy):
        options = {"key": key, "memory_format": memory_format}
        pair = record_in_fx(native_dropout, (input, p, train), options)
    elif (train is None or train) and 0 <= p <= 1 and _is_float_tensor(input):
        pair = drop("native_dropout", input, p, False, key, preserve)
    else:
        pair = torch.native_dropout(input, p, train)
    return pair[0], pair[1]


def _apply(
    name: str, input: Any, p: float, training: bool, inplace: bool, key: Any, memory_format: Any
) -> Any:
    """Calls `drop`, unless torch.fx is tracing or the call needs no mask and goes to PyTorch."""
    preserve = preserves_layout(name, memory_format)
    if isinstance(input, torch.fx.Proxy):
        options = {"key": key, "memory_format": memory_format}
        return record_in_fx(globals()[name], (input, p, training, inplace), options)
    variant = variant_for(name, input, p, training)
    if variant is None:
        return getattr(functional, name)(input, p, training, inplace)
    return drop(variant, input, p, inplace, key, preserve)


# Dynamo cannot trace this function, but AOTAutograd can. The variant is passed by name, because a
# graph can hold a string.
@torch.compiler.allow_in_graph
def drop(
    variant: str, input: torch.Tensor, p: float, inplace: bool, key: Any, preserve: bool
) -> Any:
    """Gets the key, and chooses the path to the kernel. For `native_dropout` it returns a pair.

    With `preserve`, the result is laid out like `input`, and the gradient like the cotangent.
    """
    function = (_PRESERVING if preserve else VARIANTS)[variant]
    has_mask, p = variant == "native_dropout", float(p)
    if key is not None:
        key = given_key(key)

    if not has_mask and _is_eager(input, key):
        is_saved = input.requires_grad and torch.is_grad_enabled()
        if key is None:
            # A saved key must be int64, because a checkpoint may repeat this call through `run`,
            # and checks that the saved tensors have the same dtypes.
            key = draw_cpu_key() if input.is_cpu and not is_saved else draw_key(input.device)
        if is_saved:
            results = (EagerDropout.apply(input, (function, key, p)),)
        elif inplace and _may_overwrite(input):
            return launch(function, key, input, p, out=input)
        else:
            results = launch(function, key, input, p)
    elif is_dtensor(input):
        from ._distributed import run_on_shards

        results = run_on_shards(VARIANTS[variant], input, p, key, has_windows=variant == "dropout")
    elif input.layout != torch.strided or input.is_nested:
        raise TypeError(f"{variant}: the tensor must be dense, and not sparse or nested")
    else:
        results = run(function, key_for(key, input.device, input.requires_grad), input, p)

    if inplace:
        return input.copy_(results[0])
    return results if has_mask else results[0]


# The checks that choose a call's path.


def preserves_layout(name: str, memory_format: Any) -> bool:
    if memory_format is torch.contiguous_format or memory_format is torch.preserve_format:
        return memory_format is torch.preserve_format
    raise ValueError(
        f"{name}: memory_format must be torch.contiguous_format or torch.preserve_format, "
        f"got {memory_format!r}"
    )


def variant_for(name: str, input: torch.Tensor, p: float, training: bool) -> str | None:
    """The variant that matches PyTorch's function `name`. It also issues that function's warning.

    None means that no mask is drawn, and that PyTorch's own function should give the result or the
    error.
    """
    if not (training and 0 < p < 1 and _is_float_tensor(input)):
        return None
    is_empty = input.numel() == 0  # Under torch.jit.trace, which `run` refuses, this is a tensor.
    if is_empty is True or (type(is_empty) is torch.SymBool and statically_known_true(is_empty)):
        return None
    if name in ("dropout", "alpha_dropout"):
        return name
    rank = input.dim()
    if name == "dropout1d":
        return name if rank in (2, 3) else None
    if rank < (1 if name == "dropout3d" else 2):
        return None
    if name == "feature_alpha_dropout":
        return name
    if rank not in ((4,) if name == "dropout2d" else (4, 5)):
        getattr(functional, name)(input, p, training=False)  # For its warning.
    return "dropout3d" if name == "dropout3d" and rank != 5 else "feature_dropout"


def _is_float_tensor(input: object) -> bool:
    return isinstance(input, torch.Tensor) and input.is_floating_point()


def _is_eager(input: torch.Tensor, key: torch.Tensor | None) -> bool:
    """Whether both tensors are plain, and no transform, tracer or forward-mode AD is active."""
    return (
        internals.has_plain_class(input)
        and not internals.is_transforming()
        and not internals.has_dual_level()
        and internals.is_just_memory(input)
        and not internals.is_jit_tracing()
        and not input.is_nested
        and (key is None or (type(key) is torch.Tensor and internals.is_just_memory(key)))
    )


def _may_overwrite(input: torch.Tensor) -> bool:
    """Whether a kernel may write straight into `input`.

    If not, the result goes through `copy_`, which raises wherever PyTorch would refuse the write.
    """
    is_frozen = input.is_inference() and not torch.is_inference_mode_enabled()
    return not is_frozen and bool(input.is_contiguous())


# The variants.


def _leading_dropout(key: dj.Value, x: dj.Value, p: dj.Value) -> Any:
    """Treats `x` as one sample, channels first, as PyTorch's `dropout3d` does at any rank but 5."""
    return dj.reshape(dj.feature_dropout(key, dj.reshape(x, (1, *x.shape)), p), x.shape)


def _with_mask(key: TensorType, x: TensorType, p: float) -> list[TensorType]:
    return [x, TensorType(torch.bool, x.shape)]


_OPERATIONS: dict[str, Callable[..., Any]] = {
    "dropout": dj.dropout,
    "dropout1d": dj.dropout1d,
    "dropout3d": _leading_dropout,
    "feature_dropout": dj.feature_dropout,
    "alpha_dropout": dj.alpha_dropout,
    "feature_alpha_dropout": dj.feature_alpha_dropout,
    "native_dropout": dj.native_dropout,
}


@maker("dropout")
def _variant(name: str, preserves: bool) -> KeyedFunction:
    operation, has_mask = _OPERATIONS[name], name == "native_dropout"
    body = operation if has_mask else lambda *operands: [operation(*operands)]
    types: Any = _with_mask if has_mask else like_input
    memory = Memory.PYTORCH_LIKE_INPUT if preserves else Memory.DROPJIT
    return KeyedFunction(name, body, types, affine=True, memory=memory)


@maker("window")
def window_dropout(global_shape: tuple[int, ...], offset: tuple[int, ...]) -> KeyedFunction:
    def body(key: dj.Value, x: dj.Value, p: dj.Value) -> Any:
        return [dj.dropout(key, x, p, global_shape=global_shape, offset=offset)]

    return KeyedFunction("dropout", body, like_input, affine=True)


VARIANTS = {name: _variant(name, False) for name in _OPERATIONS}
_PRESERVING = {name: _variant(name, True) for name in _OPERATIONS}
