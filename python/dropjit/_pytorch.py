"""The Python half of pytorch.cpp. It is imported only after PyTorch itself."""

from typing import Any

import torch
from torch.autograd import forward_ad

import dropjit

from . import _torch_internals as internals
from ._jit import Compiled

_USE_FUSE = "wrap the function in dropjit.torch.fuse, and pass the tensor as an argument"
_OUR_NAMES = {"amax": "max", "amin": "min", "clip": "clamp", "concat": "cat", "type_as": "to"}
_DRAWS = {
    "rand_like": "uniform",
    "randn_like": "normal",
    "normal": "normal",
    "bernoulli": "keep_mask",
}
_OPERATORS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "neg": "-"}

# Under torch.compile, a call of a `Compiled` runs eagerly, between two graphs. The binding calls
# back into these methods. They handle traced values, which Dynamo cannot follow, so it must not
# compile them.
for _name in ("_call_general", "_trace", "_rebuild"):
    setattr(Compiled, _name, internals.never_compiled(getattr(Compiled, _name)))


def why_unreadable(tensor: torch.Tensor, captured: bool) -> str | None:
    """The reason why the tensor's memory must not be read directly, or None if it may be."""
    # A captured tensor is read again by later calls, when grad mode may be on.
    if tensor.requires_grad and (captured or torch.is_grad_enabled()):
        return f"the tensor requires grad, which would be lost: detach it, or {_USE_FUSE}"
    if internals.is_transformed(tensor):
        return f"the tensor is inside a torch.func transform: {_USE_FUSE}"
    if tensor.layout != torch.strided or tensor.is_nested:
        return "the tensor must be dense, and not sparse or nested"
    if internals.has_own_dispatch(tensor):
        return f"a {type(tensor).__name__} has no plain memory: pass the tensor that it wraps"
    if tensor.is_neg():
        return "the tensor is lazily negated: call its resolve_neg"
    if internals.is_forward_grad_enabled() and forward_ad.unpack_dual(tensor).tangent is not None:
        return f"the tensor has a tangent, which would be lost: {_USE_FUSE}"
    return None


def why_not_on_values(function: Any) -> str:
    """The error message for calling a PyTorch function on a traced value, with what to use."""
    name = getattr(function, "__name__", str(function))
    ours = _OUR_NAMES.get(name, name.rstrip("_"))
    if name in _OPERATORS:
        advice = f"use the operator {_OPERATORS[name]}"
    elif name in ("max", "min", "split"):  # dropjit's functions of these names differ.
        advice = f"use the value's method {name}"
    elif name in _DRAWS:
        advice = f"draw from the key, with dropjit.{_DRAWS[name]}"
    elif hasattr(dropjit, ours):
        advice = f"use dropjit.{ours}"
    elif hasattr(dropjit.Value, ours):
        advice = f"use the value's method {ours}"
    else:
        advice = "dropjit has no such operation, so compose it from others or call it outside"
    return f"PyTorch's {name} cannot take a traced value: {advice}"


def global_generators() -> list[torch.Generator]:
    return [torch.default_generator, *torch.cuda.default_generators]


def generator_state(generator: torch.Generator) -> bytes:
    with internals.without_modes(), internals.without_transforms():
        return bytes(generator.get_state().numpy())


def new_storage(size: int, index: int) -> torch.UntypedStorage:
    """Allocates from PyTorch's caching allocator, for the current stream of CUDA device `index`."""
    return torch.empty(size, dtype=torch.uint8, device=f"cuda:{index}").untyped_storage()


def on_storage(storage: torch.UntypedStorage, dtype: str, shape: tuple[int, ...]) -> torch.Tensor:
    """Wraps `storage` in a tensor. A tensor made through DLPack would ignore `record_stream`."""
    return torch.empty(0, dtype=getattr(torch, dtype), device=storage.device).set_(
        storage, 0, shape
    )
