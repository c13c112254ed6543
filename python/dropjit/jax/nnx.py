"""Replacements for Flax NNX's dropout layer and attention function, on dropjit's kernels."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx
from flax.nnx.nn.attention import dot_product_attention_weights
from flax.nnx.nn.dtypes import promote_dtype

import dropjit as dj

from .._settings import axis_among
from ._factors import is_attention
from ._functional import dropout
from ._fuse import fuse
from ._listing import Listing, Statement
from ._program import apply_edited
from ._windows import hidden_unless

__all__ = ["Dropout", "dot_product_attention"]


class Dropout(nnx.Dropout):
    """A replacement for `flax.nnx.Dropout` that runs on dropjit's kernel.

    It takes the same arguments as Flax's layer, and the same keys from its `rngs`, but draws
    different masks from them. A dropped NaN or infinity gives NaN, where Flax gives 0.
    """

    def __call__(self, inputs: Any, *, deterministic: bool | None = None, rngs: Any = None) -> Any:
        """Applies dropout to `inputs`, or returns them unchanged if `deterministic` is true.

        `deterministic` and `rngs` override the layer's own. `rngs` is an `nnx.Rngs`, an
        `nnx.RngStream` or a key.
        """
        deterministic = self.deterministic if deterministic is None else deterministic
        if deterministic is None:
            raise ValueError("Dropout: give `deterministic` to the constructor or to the call")
        if deterministic or self.rate == 0:
            return inputs
        if self.rate == 1:
            return jnp.zeros_like(inputs)
        inputs = jnp.asarray(inputs)
        shared = [axis_among("Dropout", dim, inputs.ndim) for dim in self.broadcast_dims]
        mask_shape = [1 if axis in shared else extent for axis, extent in enumerate(inputs.shape)]
        floats = inputs.astype(jnp.result_type(inputs, float))
        return dropout(self._next_key(rngs), floats, self.rate, mask_shape=mask_shape)

    def _next_key(self, rngs: Any) -> Any:
        rngs = self.rngs if rngs is None else rngs
        if rngs is None:
            raise ValueError("Dropout: to drop, it needs `rngs` from the constructor or the call")
        if isinstance(rngs, nnx.Rngs):
            return rngs[self.rng_collection]()
        if isinstance(rngs, nnx.RngStream):
            return rngs()
        if isinstance(rngs, jax.Array):
            return rngs
        raise TypeError(
            f"Dropout: rngs must be a Rngs, a RngStream or a key, got {type(rngs).__name__}"
        )


def dot_product_attention(
    query: Any,
    key: Any,
    value: Any,
    bias: Any = None,
    mask: Any = None,
    broadcast_dropout: bool = True,
    dropout_rng: Any = None,
    dropout_rate: float = 0.0,
    deterministic: bool = False,
    dtype: Any = None,
    precision: Any = None,
    module: Any = None,
    promote_dtype: Callable[..., Any] = promote_dtype,
    is_causal: bool = False,
) -> Any:
    """A replacement for `flax.nnx.dot_product_attention` that never stores the attention weights.

    Pass it as the `attention_fn` of `nnx.MultiHeadAttention`. It takes the arguments of Flax's
    function, so `query`, `key` and `value` have the shape `[batch..., length, heads, depth]`. It
    differs from Flax's in these ways:

    - The same `dropout_rng` gives a different mask.
    - A query whose keys are all masked out gives zeros, where Flax gives the mean of the values.
    - If you pass both a `bias` and a `mask`, a NaN in a masked-out key reaches the result.
    - `precision` is ignored: the matrix products always run at full precision.
    """
    query, key, value = promote_dtype((query, key, value), dtype=dtype)
    if not query.ndim == key.ndim == value.ndim >= 3:
        raise ValueError(
            "dot_product_attention: query, key and value must have one rank, 3 or more, "
            f"got shapes {query.shape}, {key.shape} and {value.shape}"
        )
    p = 0.0 if deterministic else dropout_rate
    if dropout_rng is None and p != 0:
        raise ValueError(f"dot_product_attention: a dropout_rate of {p} needs a dropout_rng")
    if module is not None:  # The kernel never stores the weights, so Flax computes them for `sow`.
        options = {"precision": precision, "module": module, "is_causal": is_causal}
        dot_product_attention_weights(query, key, bias, mask, deterministic=True, **options)
    rng = jax.random.key(0) if dropout_rng is None else dropout_rng
    return _attend(rng, query, key, value, bias, mask, p, is_causal, broadcast_dropout)


@fuse
def _attend(
    rng: Any, q: Any, k: Any, v: Any, bias: Any, mask: Any, p: float, causal: bool, shared: bool
) -> Any:
    def attention(rng: Any, q: Any, k: Any, v: Any, mask: Any) -> Any:
        return dj.attention(rng, q, k, v, p, mask=mask, is_causal=causal)

    sees = None if mask is None else mask != 0
    added = None if bias is None else bias * 1.0  # Converts to float, and keeps a float's dtype.
    mask = added if sees is None else sees if added is None else hidden_unless(sees, added)
    operands = (rng, *(dj.transpose(x, -3, -2) for x in (q, k, v)), mask)
    y = apply_edited(attention, _one_mask, *operands) if shared else attention(*operands)
    return dj.transpose(y, -3, -2)


def _one_mask(listing: Listing) -> Listing:
    """Makes the batch and the heads share one dropout mask, by zeroing their stream strides."""

    def shared(statement: Statement) -> Statement:
        *leading, along_queries = statement.integers("stream")
        return statement.with_integers("stream", [0] * len(leading) + [along_queries])

    return listing.with_statements(shared(s) if is_attention(s) else s for s in listing.statements)
