"""Runs PyTorch's dropout and attention on dropjit's kernels.

- `install` speeds up an unmodified model, by replacing PyTorch's operators in the whole process.
- `patch` converts only the dropout modules of one model.
- The functions and modules, such as `dropout` and `Dropout`, replace PyTorch's of the same names.
- `fuse` turns a function written in dropjit's operations into a fused PyTorch function.

All of them work under autograd, `torch.func` and `torch.compile`, with PyTorch 2.10 or later.
dropjit draws its masks differently from PyTorch, so the same seed gives different masks.
"""

import torch

if tuple(map(int, torch.__version__.split(".")[:2])) < (2, 10):
    raise ImportError(f"dropjit.torch needs PyTorch 2.10 or later, got {torch.__version__}")
try:
    from .. import _torch_internals  # noqa: F401
except (AttributeError, ImportError) as error:
    raise ImportError(
        f"dropjit.torch does not work with the internals of PyTorch {torch.__version__}: {error}"
    ) from error

from . import _exported
from ._attention import scaled_dot_product_attention
from ._functional import (
    alpha_dropout,
    dropout,
    dropout1d,
    dropout2d,
    dropout3d,
    feature_alpha_dropout,
    native_dropout,
)
from ._fuse import fuse
from ._install import install, uninstall
from ._modules import (
    AlphaDropout,
    Dropout,
    Dropout1d,
    Dropout2d,
    Dropout3d,
    FeatureAlphaDropout,
    patch,
    unpatch,
)

__all__ = [
    "AlphaDropout",
    "Dropout",
    "Dropout1d",
    "Dropout2d",
    "Dropout3d",
    "FeatureAlphaDropout",
    "alpha_dropout",
    "dropout",
    "dropout1d",
    "dropout2d",
    "dropout3d",
    "feature_alpha_dropout",
    "fuse",
    "install",
    "native_dropout",
    "patch",
    "scaled_dot_product_attention",
    "uninstall",
    "unpatch",
]

_exported.install()
