"""dropjit's dropout, attention and fused functions, for use inside JAX's transforms.

These functions work under `jax.jit`, `vmap`, `grad` and sharding, and XLA calls their kernels
directly. They take JAX's keys, typed or raw, but their masks differ from those of
`jax.random.bernoulli`. For Flax models, use `dropjit.jax.nnx`. docs/jax.md has the details.
"""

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
"""`dropjit.alpha_dropout` for JAX: dropout for SELU networks, preserving mean 0 and variance 1."""
dropout1d = fuse(dj.dropout1d)
"""`dropjit.dropout1d` for JAX: drops whole channels of a `(C, L)` or `(N, C, L)` input."""
dropout2d = fuse(dj.dropout2d)
"""`dropjit.dropout2d` for JAX: drops whole channels of a `(C, H, W)` or `(N, C, H, W)` input."""
dropout3d = fuse(dj.dropout3d)
"""`dropjit.dropout3d` for JAX: drops whole channels of `(C, D, H, W)` or `(N, C, D, H, W)`."""
feature_alpha_dropout = fuse(dj.feature_alpha_dropout)
"""`dropjit.feature_alpha_dropout` for JAX: `alpha_dropout` of whole channels of `(N, C, ...)`."""
feature_dropout = fuse(dj.feature_dropout)
"""`dropjit.feature_dropout` for JAX: drops whole channels of an `(N, C, ...)` input."""
gaussian_dropout = fuse(dj.gaussian_dropout)
"""`dropjit.gaussian_dropout` for JAX: multiplies by Gaussian noise in place of a dropout mask."""
native_dropout = fuse(dj.native_dropout)
"""`dropjit.native_dropout` for JAX: returns the result of `dropout` and its bool mask."""
native_dropout_backward = fuse(dj.native_dropout_backward)
"""`dropjit.native_dropout_backward` for JAX: the gradient of dropout, `grad * mask * scale`."""
pure_dropout = fuse(dj.pure_dropout)
"""`dropjit.pure_dropout` for JAX: returns the result of `dropout` and the key for the next call.

The returned key has four 32-bit words. It is a typed "rbg" key if you passed a typed key, and a raw
key otherwise.
"""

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
