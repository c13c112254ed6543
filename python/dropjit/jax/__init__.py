"""dropjit's dropout, attention and fused functions inside JAX. See docs/jax.md."""

import jax

if jax.__version_info__ < (0, 10):
    raise ImportError(f"dropjit.jax needs JAX 0.10 or later, got {jax.__version__}")
try:
    from . import _internals  # noqa: F401
except (AttributeError, ImportError) as error:
    raise ImportError(
        f"dropjit.jax does not work with the internals of JAX {jax.__version__}: {error}"
    ) from error

import dropjit as dj

from ._functional import attention, dropout
from ._fuse import fuse

alpha_dropout = fuse(dj.alpha_dropout)
dropout1d = fuse(dj.dropout1d)
dropout2d = fuse(dj.dropout2d)
dropout3d = fuse(dj.dropout3d)
feature_alpha_dropout = fuse(dj.feature_alpha_dropout)
feature_dropout = fuse(dj.feature_dropout)
gaussian_dropout = fuse(dj.gaussian_dropout)
native_dropout = fuse(dj.native_dropout)
native_dropout_backward = fuse(dj.native_dropout_backward)
pure_dropout = fuse(dj.pure_dropout)

__all__ = [
    "alpha_dropout",
    "attention",
    "dropout",
    "dropout1d",
    "dropout2d",
    "dropout3d",
    "feature_alpha_dropout",
    "feature_dropout",
    "fuse",
    "gaussian_dropout",
    "native_dropout",
    "native_dropout_backward",
    "pure_dropout",
]
