"""PyTorch's dropout modules on dropjit's kernels, and `patch`, which swaps them into a model."""

import types
import warnings
from typing import Any, TypeVar

import torch
from torch import nn
from torch.nn import functional

from .. import _torch_internals as internals
from . import _functional
from ._plain import drop_plain, plain_elements
from ._stock import why_not

Model = TypeVar("Model", bound=nn.Module)


@torch.compiler.allow_in_graph
def _as_stock(function: str, input: Any, p: float, inplace: bool) -> Any:
    """`torch.nn.functional`'s `function` in training, on dropjit wherever that can do the same."""
    if not isinstance(input, torch.Tensor):
        return getattr(functional, function)(input, p, True, inplace)
    if elements := plain_elements(input):
        if variant := _functional.variant_for(function, input, p, True):
            return drop_plain(variant, input, elements, float(p), inplace)
    elif (
        (type(input) is torch.Tensor or not internals.overrides_functions(type(input)))
        and (input.is_cpu or input.is_cuda)
        and not internals.is_jit_tracing()
        and why_not(input) is None
        and (variant := _functional.variant_for(function, input, p, True))
    ):
        return _functional.drop(variant, input, p, inplace, None, True)
    if function == "dropout" and input.is_quantized:
        return input  # Quantizing a model turns each of PyTorch's `Dropout` into the identity.
    return getattr(functional, function)(input, p, True, inplace)


class _OnDropjit(nn.Module):
    """What the modules share. TorchScript sees only the first branch of each `forward`."""

    # These are class attributes because a pickle of version 0.1 holds neither.
    memory_format = torch.contiguous_format
    _is_patched = False

    def __init__(
        self,
        p: float = 0.5,
        inplace: bool = False,
        *,
        memory_format: torch.memory_format = torch.contiguous_format,
    ) -> None:
        super().__init__(p, inplace)
        if _functional.preserves_layout(type(self).__name__, memory_format):
            self.memory_format = memory_format
        self._pass_for_stock()

    def __setstate__(self, state: Any) -> None:
        super().__setstate__(state)
        self._pass_for_stock()

    def _pass_for_stock(self) -> None:
        # torch.fx keeps a module from torch.nn as one node, and only such a node follows `eval()`.
        self.__module__ = nn.Dropout.__module__

    def extra_repr(self) -> str:
        settings: str = super().extra_repr()
        if self._is_patched:
            return f"{settings}, patched by dropjit"
        is_default = self.memory_format is torch.contiguous_format
        return settings if is_default else f"{settings}, memory_format={self.memory_format}"

    def _drop(self, function: str, input: torch.Tensor, inplace: bool) -> Any:
        if self._is_patched:
            return _as_stock(function, input, self.p, inplace)
        drop = getattr(_functional, function)
        return drop(input, self.p, True, inplace, memory_format=self.memory_format)


class Dropout(_OnDropjit, nn.Dropout):
    """`torch.nn.Dropout` on dropjit's kernels."""

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        if torch.jit.is_scripting() or not self.training:
            return functional.dropout(input, self.p, self.training, self.inplace)
        return self._drop("dropout", input, self.inplace)


class Dropout1d(_OnDropjit, nn.Dropout1d):
    """`torch.nn.Dropout1d` on dropjit's kernels."""

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        if torch.jit.is_scripting() or not self.training:
            return functional.dropout1d(input, self.p, self.training, self.inplace)
        return self._drop("dropout1d", input, self.inplace)


class Dropout2d(_OnDropjit, nn.Dropout2d):
    """`torch.nn.Dropout2d` on dropjit's kernels."""

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        if torch.jit.is_scripting() or not self.training:
            return functional.dropout2d(input, self.p, self.training, self.inplace)
        return self._drop("dropout2d", input, self.inplace)


class Dropout3d(_OnDropjit, nn.Dropout3d):
    """`torch.nn.Dropout3d` on dropjit's kernels."""

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        if torch.jit.is_scripting() or not self.training:
            return functional.dropout3d(input, self.p, self.training, self.inplace)
        return self._drop("dropout3d", input, self.inplace)


class AlphaDropout(_OnDropjit, nn.AlphaDropout):
    """`torch.nn.AlphaDropout` on dropjit's kernels. Like that, it ignores `inplace`."""

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        if torch.jit.is_scripting() or not self.training:
            return functional.alpha_dropout(input, self.p, self.training)
        return self._drop("alpha_dropout", input, False)


class FeatureAlphaDropout(_OnDropjit, nn.FeatureAlphaDropout):
    """`torch.nn.FeatureAlphaDropout` on dropjit's kernels. Like that, it ignores `inplace`."""

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        if torch.jit.is_scripting() or not self.training:
            return functional.feature_alpha_dropout(input, self.p, self.training)
        return self._drop("feature_alpha_dropout", input, False)


_OURS = {
    ours.__bases__[1]: ours
    for ours in (Dropout, Dropout1d, Dropout2d, Dropout3d, AlphaDropout, FeatureAlphaDropout)
}
_STOCK = {ours: stock for stock, ours in _OURS.items()}


def _modules_of(caller: str, model: Any) -> Any:
    if not isinstance(model, nn.Module):
        raise TypeError(f"{caller}: expected a torch.nn.Module, got {type(model).__name__}")
    return model.named_modules()


def _change_class(module: nn.Module, kind: Any) -> bool:
    """False if the module has a `forward` of its own that still leads to the old class's."""
    old_forward, module.__class__ = type(module).forward, kind
    # A library such as accelerate sets a `forward` on the module, and keeps the old one beside it.
    kept = [
        name
        for name, value in vars(module).items()
        if isinstance(value, types.MethodType) and value.__func__ is old_forward
    ]
    for name in kept:
        setattr(module, name, types.MethodType(kind.forward, module))
    return bool(kept) or "forward" not in vars(module)


def patch(model: Model) -> Model:
    """Turns each of PyTorch's dropout modules in `model` into dropjit's, and returns `model`.

    They stay the same objects, so their settings, hooks, train or eval state and any references to
    them are kept. Their results have PyTorch's layout, and what dropjit cannot do goes to PyTorch.
    A subclass is left alone, since it may do something else.
    """
    for name, module in _modules_of("patch", model):
        if (stock := type(module)) not in _OURS:
            continue
        if _change_class(module, _OURS[stock]):
            module._is_patched = True
            module._pass_for_stock()
        else:
            module.__class__ = stock
            warnings.warn(
                f"patch: the forward of {name or 'the model'} has been replaced, so it is left "
                "alone: patch it before that, or use install",
                stacklevel=2,
            )
    return model


def unpatch(model: Model) -> Model:
    """Turns each of dropjit's dropout modules in `model` into PyTorch's, and returns `model`."""
    for _, module in _modules_of("unpatch", model):
        if type(module) in _STOCK:
            _change_class(module, _STOCK[type(module)])
            for name in ("__module__", "_is_patched", "memory_format"):
                vars(module).pop(name, None)
    return model
