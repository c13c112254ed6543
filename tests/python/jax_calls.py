"""What the tests of dropjit.jax share. Importing it gives JAX four host devices."""

import re

import jax
import numpy as np

import dropjit as dj

jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_num_cpu_devices", 4)

KEY, DJ_KEY = jax.random.key(42), dj.key(42)


def noise(*shape, dtype=np.float32, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(dtype)


def dj_keys(keys):
    """dropjit's keys for JAX's keys of two words, by the rule in docs/jax.md."""
    high, low = np.moveaxis(np.asarray(jax.random.key_data(keys), np.uint64), -1, 0)
    return np.stack([high << np.uint64(32) | low, np.zeros_like(low)], -1)


def assert_same(found, expected):
    """The same nesting, dtypes and bits."""
    for one, other in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
        assert (one.dtype, one.shape) == (other.dtype, other.shape)
        np.testing.assert_array_equal(np.asarray(one, np.float64), np.asarray(other, np.float64))


def assert_close(found, expected, tolerance=2e-5):
    for one, other in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
        np.testing.assert_allclose(one, other, tolerance, tolerance, strict=True)


def run_compiled(function, *arguments):
    """The results under `jax.jit`, and the operations of the optimised HLO."""
    compiled = jax.jit(function).lower(*arguments).compile()
    operations = re.findall(r" = .*? ([a-z-]+)\(", compiled.as_text())
    return jax.block_until_ready(compiled(*arguments)), operations


def launches(function, *arguments):
    jax.block_until_ready(arguments)
    before = dj.stats()["launches"]
    jax.block_until_ready(function(*arguments))
    return dj.stats()["launches"] - before


def with_gradients(function):
    """`function(key, *floats)`, and the gradients of half the sum of its squares."""

    def both(key, *floats):
        y, pullback = jax.vjp(lambda *xs: function(key, *xs), *floats)
        return y, pullback(y)

    return both


def block(key, x, bias, weight):
    return dj.layer_norm(dj.dropout(key, dj.tanh(x + bias), 0.25) + x, weight, None)
