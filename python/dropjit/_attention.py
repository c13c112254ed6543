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
    operands = {"key": key, "q": q, "k": k, "v": v, "p": p, "mask": mask, "scale": scale}
    for name, x in operands.items():
        is_missing = x is None and name not in ("mask", "scale")
        if is_missing or isinstance(x, (str, bytes, list, tuple, dict)):
            found = type(x).__name__
            raise TypeError(f"attention: {name} must be an array or a number, got {found}")
    return apply(
        "attention",
        tuple(operands.values()),
        flag("attention: train", train),
        flag("attention: is_causal", is_causal),
        optional_dims("attention: global_shape", global_shape),
        optional_dims("attention: offset", offset),
    )
