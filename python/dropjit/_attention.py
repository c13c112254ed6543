"""Attention with dropout."""

from ._dispatch import Array, apply
from ._settings import Dims, flag, optional_dims


def attention(
    key: Array,
    q: Array,
    k: Array,
    v: Array,
    p: Array,
    train: bool = True,
    *,
    mask: Array | None = None,
    is_causal: bool = False,
    scale: Array | None = None,
    global_shape: Dims | None = None,
    offset: Dims | None = None,
) -> Array:
    """`dropout(key, softmax(scale * q @ k.mT + mask), p) @ v`, without holding the scores.

    `q` is `[..., H, L, E]`, `k` is `[..., G, S, E]` and `v` is `[..., G, S, F]`, where `G` divides
    `H`. `mask` broadcasts to the scores, `[..., H, L, S]`: where a bool one is true the query
    attends, and any other is added. `is_causal` lets query `i` see the keys up to `i`. A query that
    sees no key gives zeros. `scale` is `1 / sqrt(E)` by default.

    With `global_shape`, the scores are the window at `offset` of larger ones, for the draw and for
    `is_causal`.
    """
    return apply(
        "attention",
        (key, q, k, v, p, mask, scale),
        flag("attention: train", train),
        flag("attention: is_causal", is_causal),
        optional_dims("attention: global_shape", global_shape),
        optional_dims("attention: offset", offset),
    )
