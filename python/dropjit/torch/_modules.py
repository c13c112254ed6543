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
    """Runs the dropout named `function` in training: on dropjit if possible, else on PyTorch."""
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
    """The modules' base class. TorchScript compiles only the first branch of each `forward`."""

    # These are class attributes because a module pickled by dropjit 0.1 has neither.
    memory_format = torch.contiguous_format
    """The result's layout: row-major, or PyTorch's own with `torch.preserve_format`."""
    _is_patched = False

    def __init__(
        self,
        p: float = 0.5,
        inplace: bool = False,
        *,
        memory_format: torch.memory_format = torch.contiguous_format,
    ) -> None:
        """`p` and `inplace` are as in PyTorch, and `memory_format` is as for `dropout`."""
        super().__init__(p, inplace)
        if _functional.preserves_layout(type(self).__name__, memory_format):
            self.memory_format = memory_format
        self._pass_for_stock()

    def __setstate__(self, state: Any) -> None:
        super().__setstate__(state)
        self._pass_for_stock()

    def _pass_for_stock(self) -> None:
        # Claim to come from torch.nn. torch.fx records such a module as one node instead of tracing
        # into it, and only such a node follows `train()` and `eval()`.
        self.__module__ = nn.Dropout.__module__

    def extra_repr(self) -> str:
        """PyTorch's settings for `repr`, plus "patched by dropjit" or a chosen `memory_format`."""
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
    """`torch.nn.Dropout` on dropjit's kernels.

    In training, it zeroes each element with probability `p`, and scales the rest by `1 / (1 - p)`.
    Each call draws its random key from PyTorch's generator. With `inplace=True`, the result
    overwrites the input. The result is row-major, unless `memory_format=torch.preserve_format`
    makes it follow the input's layout, as PyTorch's does.
    """

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        """Applies `dropout` in training, and returns `input` unchanged in eval mode."""
        if torch.jit.is_scripting() or not self.training:
            return functional.dropout(input, self.p, self.training, self.inplace)
        return self._drop("dropout", input, self.inplace)


class Dropout1d(_OnDropjit, nn.Dropout1d):
    """`torch.nn.Dropout1d` on dropjit's kernels.

    In training, it zeroes each channel of an `(N, C, L)` or `(C, L)` input with probability `p`,
    and scales the rest by `1 / (1 - p)`. It takes the same arguments as `Dropout`.
    """

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        """Applies `dropout1d` in training, and returns `input` unchanged in eval mode."""
        if torch.jit.is_scripting() or not self.training:
            return functional.dropout1d(input, self.p, self.training, self.inplace)
        return self._drop("dropout1d", input, self.inplace)


class Dropout2d(_OnDropjit, nn.Dropout2d):
    """`torch.nn.Dropout2d` on dropjit's kernels.

    In training, it zeroes each channel of an `(N, C, H, W)` input with probability `p`, and scales
    the rest by `1 / (1 - p)`. It takes the same arguments as `Dropout`.
    """

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        """Applies `dropout2d` in training, and returns `input` unchanged in eval mode."""
        if torch.jit.is_scripting() or not self.training:
            return functional.dropout2d(input, self.p, self.training, self.inplace)
        return self._drop("dropout2d", input, self.inplace)


class Dropout3d(_OnDropjit, nn.Dropout3d):
    """`torch.nn.Dropout3d` on dropjit's kernels.

    In training, it zeroes each channel of an `(N, C, D, H, W)` or `(C, D, H, W)` input with
    probability `p`, and scales the rest by `1 / (1 - p)`. It takes the same arguments as `Dropout`.
    """

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        """Applies `dropout3d` in training, and returns `input` unchanged in eval mode."""
        if torch.jit.is_scripting() or not self.training:
            return functional.dropout3d(input, self.p, self.training, self.inplace)
        return self._drop("dropout3d", input, self.inplace)


class AlphaDropout(_OnDropjit, nn.AlphaDropout):
    """`torch.nn.AlphaDropout` on dropjit's kernels.

    This is dropout for SELU networks, which preserves a mean of 0 and a variance of 1. It takes the
    same arguments as `Dropout`, but like PyTorch's module it ignores `inplace`.
    """

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        """Applies `alpha_dropout` in training, and returns `input` unchanged in eval mode."""
        if torch.jit.is_scripting() or not self.training:
            return functional.alpha_dropout(input, self.p, self.training)
        return self._drop("alpha_dropout", input, False)


class FeatureAlphaDropout(_OnDropjit, nn.FeatureAlphaDropout):
    """`torch.nn.FeatureAlphaDropout` on dropjit's kernels.

    This is `AlphaDropout` that drops whole channels of an `(N, C, ...)` input. It takes the same
    arguments as `Dropout`, but like PyTorch's module it ignores `inplace`.
    """

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        """Applies `feature_alpha_dropout` in training, and returns `input` unchanged otherwise."""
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
    """Changes the module's class. Returns False if a replaced `forward` cannot be redirected."""
    old_forward, module.__class__ = type(module).forward, kind
    # A library such as accelerate sets `forward` on the instance, and keeps the original method in
    # another attribute.
    kept = [
        name
        for name, value in vars(module).items()
        if isinstance(value, types.MethodType) and value.__func__ is old_forward
    ]
    for name in kept:
        setattr(module, name, types.MethodType(kind.forward, module))
    return bool(kept) or "forward" not in vars(module)


def patch(model: Model) -> Model:
    """Converts each of PyTorch's dropout modules in `model` to dropjit's, and returns `model`.

    The modules remain the same objects, so their settings, hooks, train or eval state and any
    references to them are kept. Their results have PyTorch's strides, and they fall back to PyTorch
    for inputs that dropjit has no kernel for. Unlike `install`, they run tensors of any size on
    dropjit, and CUDA tensors too. `unpatch` converts them back.

    Attention, RNNs and direct calls of `F.dropout` are not affected. A subclass of a dropout module
    is left alone, since it may behave differently. So is a module whose `forward` has been
    replaced, with a warning.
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
    """Converts each of dropjit's dropout modules in `model` to PyTorch's, and returns `model`.

    This undoes `patch`, and also converts modules that were created as dropjit's. The modules
    remain the same objects.
    """
    for _, module in _modules_of("unpatch", model):
        if type(module) in _STOCK:
            _change_class(module, _STOCK[type(module)])
            for name in ("__module__", "_is_patched", "memory_format"):
                vars(module).pop(name, None)
    return model
