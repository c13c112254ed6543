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
    """Scaled dot-product attention with dropout, which never stores the attention weights.

    The result is `dropout(key, softmax(scale * q @ k.mT + mask), p) @ v`, of shape
    `[..., H, L, F]`. The input of that softmax is called the *scores*. A query that sees no key
    gives zeros.

    - `key` is the random key for dropout, and is unrelated to the attention keys in `k`.
    - `q` is `[..., H, L, E]`: `L` queries for each of `H` heads.
    - `k` is `[..., G, S, E]` and `v` is `[..., G, S, F]`: `S` keys and values for each of `G`
      groups of heads. `G` must divide `H`, and `q`, `k` and `v` must have the same float dtype.
    - `p` is the probability of dropping a weight. If `train` is false, nothing is dropped.
    - `mask` broadcasts to the scores' shape, `[..., H, L, S]`. A bool mask is true where the query
      attends to the key. A float mask is added to the scores.
    - `is_causal` lets query `i` see only the keys up to `i`. It may be combined with `mask`.
    - `scale` is `1 / sqrt(E)` by default.
    - `global_shape` and `offset` are for computing one shard. The scores are then the window at
      `offset` in scores of shape `global_shape`, for the dropout mask and for `is_causal`.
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
