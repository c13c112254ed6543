"""The functions whose texts of format 1 are in tests/program/format-1, with their arguments."""

import numpy as np

import dropjit as dj


def numbers(*shape, dtype=np.float32):
    return np.sin(np.arange(1, np.prod(shape) + 1) * 1.7).reshape(shape).astype(dtype)


def block(key, x, bias, p, eps):
    def member(x):
        return dj.layer_norm(dj.dropout(key, dj.gelu(x + bias), p), None, None, eps)

    y, pullback = dj.vjp(dj.vmap(member, randomness="different"), x)
    return y, *pullback(x)


def pointwise(x, n, fill):
    a = abs(x) + 1
    y = dj.exp(x) - dj.expm1(-x) + dj.log(a) * dj.log1p(a) + dj.sqrt(a) / dj.rsqrt(a)
    y = y + dj.sin(x) * dj.cos(x) + dj.tanh(x) * dj.sigmoid(x) + dj.floor(3 * x) + a**x
    y = dj.minimum(y, 9) + dj.maximum(dj.detach(x), 0.25) + dj.to(x, "bfloat16")
    bits = ((n & 6) | ~n) ^ 3
    filled = [
        dj.masked_fill(dj.to(bits, dtype), (x < 0) | (x == 0.5) | (n <= 1), fill)
        for dtype in ("uint8", "int8", "int16", "int32", "int64")
    ]
    return y, *filled


def parts(x):
    table = np.array([[1, -2, 0.5]], np.float32)
    rows = dj.cat([x[::-1, 1:], x[:1, ::2] * table[:, :2] + 1], 0)
    bits = dj.pack_mask(dj.reshape(rows, -1) > 0)
    return dj.permute(rows, (1, 0)), dj.max(rows, 0), dj.sum(x[1]), bits, dj.unpack_mask(bits, 10)


def draws(key, x):
    noise = dj.uniform(dj.fold_in(key, 3), (4,)) + dj.normal(dj.key(7), (4,))
    saved = dj.save_key(key)
    again = dj.with_saved_key(saved, lambda key: dj.feature_dropout(key, x, 0.5))
    return noise, again, dj.split(key, 2)


def attention(key, q, k, mask):
    def attend(q, k, mask):
        return dj.attention(key, q, k, k, 0.25, mask=mask, is_causal=True)

    y, pullback = dj.vjp(attend, q, k, mask)
    return y, *pullback(y), dj.jvp(attend, (q, k, mask), (q, k, mask))[1]


KEY = dj.key(42)
CASES = {
    "block": (block, (KEY, numbers(3, 16), numbers(16), 0.25, 1e-5)),
    "pointwise": (pointwise, (numbers(9), np.arange(9), 5)),
    "parts": (parts, (numbers(4, 3),)),
    "draws": (draws, (KEY, numbers(4, 3, 2))),
    "attention": (attention, (KEY, numbers(4, 5, 3), numbers(2, 6, 3), numbers(5, 6))),
}
