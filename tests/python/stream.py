"""The mask stream, written from docs/mask-stream.md in plain Python."""

import math

import numpy as np

LOW = 2**32 - 1


def philox(counter, key):
    (a, b, c, d), (k0, k1) = counter, key
    for _ in range(10):
        p0, p1 = 0xD2511F53 * a, 0xCD9E8D57 * c
        a, b, c, d = (p1 >> 32) ^ b ^ k0, p1 & LOW, (p0 >> 32) ^ d ^ k1, p0 & LOW
        k0, k1 = (k0 + 0x9E3779B9) & LOW, (k1 + 0xBB67AE85) & LOW
    return a, b, c, d


def block(key, n, domain):
    seed, offset = key.tolist()
    counter = (offset + n) % 2**64
    return philox((counter & LOW, counter >> 32, domain, 0), (seed & LOW, seed >> 32))


def fold_in(key, data):
    w = block(key, data, 0)
    return np.array([w[0] | w[1] << 32, w[2] | w[3] << 32], np.uint64)


def mask(key, shape, p):
    size = math.prod(shape)
    words = [word for n in range(-(-size // 8)) for word in block(key, n, 1)]
    draws = [u for w in words for u in (w, (w << 16 | w >> 16) & LOW)][:size]
    return (np.array(draws, np.int64) >= math.floor(p * 2**32 + 0.5)).reshape(shape)


def dropout(key, x, p):
    return x * np.where(mask(key, x.shape, p), 1 / (1 - p), 0).astype(x.dtype)
