"""Compares dropjit.jax on a device with dropjit on the CPU. Usage: on_device.py cpu|cuda"""

import sys

import jax
import numpy as np

import dropjit as dj
import dropjit.jax as djx

(device, *_) = jax.devices(sys.argv[1])
x = np.random.default_rng(0).standard_normal((4, 2, 64, 32), np.float32)


def block(key, x):
    attended = dj.attention(key, x, x, x, 0.25, is_causal=True)
    return dj.layer_norm(dj.dropout(key, attended, 0.25) + dj.sum(x, 0), None, None) * x


def work(key, x):
    gradient = jax.grad(lambda x: djx.fuse(block)(key, x).sum())
    return djx.dropout(key, x, 0.25), jax.vmap(gradient)(x)


dropped, gradients = jax.jit(work)(*jax.device_put((jax.random.key(7), x), device))
assert dropped.devices() == {device}
np.testing.assert_array_equal(dropped, dj.dropout(dj.key(7), x, 0.25))
expected = dj.vmap(dj.grad(lambda x: dj.sum(block(dj.key(7), x))), randomness="same")(x)
np.testing.assert_allclose(gradients, expected, 1e-4, 1e-4)
print("passed")
