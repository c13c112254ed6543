"""PyTorch's dropout modules on dropjit's kernels, and `patch`, which swaps them into a model."""

from typing import TypeVar

import torch
from torch import nn

from . import _functional

Model = TypeVar("Model", bound=nn.Module)


class Dropout(nn.Dropout):
    """`torch.nn.Dropout` on dropjit's kernels."""

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return _functional.dropout(input, self.p, self.training, self.inplace)


class Dropout1d(nn.Dropout1d):
    """`torch.nn.Dropout1d` on dropjit's kernels."""

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return _functional.dropout1d(input, self.p, self.training, self.inplace)


class Dropout2d(nn.Dropout2d):
    """`torch.nn.Dropout2d` on dropjit's kernels."""

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return _functional.dropout2d(input, self.p, self.training, self.inplace)


class Dropout3d(nn.Dropout3d):
    """`torch.nn.Dropout3d` on dropjit's kernels."""

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return _functional.dropout3d(input, self.p, self.training, self.inplace)


class AlphaDropout(nn.AlphaDropout):
    """`torch.nn.AlphaDropout` on dropjit's kernels."""

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return _functional.alpha_dropout(input, self.p, self.training)  # PyTorch's ignores inplace.


class FeatureAlphaDropout(nn.FeatureAlphaDropout):
    """`torch.nn.FeatureAlphaDropout` on dropjit's kernels."""

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return _functional.feature_alpha_dropout(input, self.p, self.training)


_REPLACEMENTS = {
    ours.__base__: ours
    for ours in (Dropout, Dropout1d, Dropout2d, Dropout3d, AlphaDropout, FeatureAlphaDropout)
}


def patch(model: Model) -> Model:
    """Turns each of PyTorch's dropout modules in `model` into dropjit's, and returns `model`.

    They stay the same objects, so their settings, hooks, train or eval state and any references to
    them are kept. A subclass is left alone, since it may do something else.
    """
    if not isinstance(model, nn.Module):
        raise TypeError(f"patch: expected a torch.nn.Module, got {type(model).__name__}")
    for module in model.modules():
        if type(module) in _REPLACEMENTS:
            module.__class__ = _REPLACEMENTS[type(module)]
    return model
