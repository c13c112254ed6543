"""dropjit.jax.nnx, against Flax's own and against the stream."""

import runpy
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import stream
from flax import nnx
from jax_calls import DJ_KEY, KEY, assert_close, assert_same, dj_keys, noise
from processes import EXAMPLES

from dropjit.jax.nnx import Dropout, dot_product_attention

X = noise(4, 6, 10)
Q, K, V = noise(2, 5, 4, 8), noise(2, 7, 2, 8), noise(2, 7, 2, 8, seed=1)


def test_dropout_takes_the_keys_that_flaxs_takes():
    ours, theirs = (
        kind(0.25, rng_collection="noise", rngs=nnx.Rngs(0, noise=1))
        for kind in (Dropout, nnx.Dropout)
    )
    call = nnx.jit(lambda module, x: module(x))
    for _ in range(2):
        assert_same(call(ours, X), stream.dropout(dj_keys(theirs.rngs()), X, 0.25))

    key = dj_keys(nnx.Rngs(noise=2).noise())
    for rngs in (nnx.Rngs(0, noise=2), nnx.Rngs(noise=2).noise, nnx.Rngs(noise=2).noise()):
        assert_same(ours(X, rngs=rngs), stream.dropout(key, X, 0.25))


def test_dropout_shares_its_mask_along_broadcast_dims():
    factors = np.where(stream.mask(DJ_KEY, (1, 6, 1), 0.5), 2, 0).astype(np.float32)
    assert_same(Dropout(0.5, broadcast_dims=(0, -1))(X, rngs=KEY), X * factors)


def test_dropout_follows_train_and_eval():
    model = nnx.Sequential(Dropout(0.5, rngs=nnx.Rngs(0)))
    model.eval()
    assert model(X) is X and (model.layers[0](X, deterministic=False) == 0).any()
    model.train()
    assert (model(X) == 0).any() and model.layers[0](X, deterministic=True) is X


def test_dropout_at_the_ends_and_on_integers_is_flaxs():
    x = jnp.array([1, np.inf, np.nan])
    for rate in (0.0, 1.0):
        assert_same(Dropout(rate)(x), nnx.Dropout(rate)(x))
    counts = np.ones(8, np.int32)
    assert_same(Dropout(0.5)(counts, rngs=KEY), stream.dropout(DJ_KEY, np.float32(counts), 0.5))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: Dropout(0.5)(X), ValueError, "needs `rngs`"),
        (lambda: Dropout(0.5)(X, rngs=3), TypeError, "rngs must be"),
        (lambda: Dropout(0.5, deterministic=None)(X), ValueError, "give `deterministic`"),
        (lambda: Dropout(1.5)(X, rngs=KEY), ValueError, "between 0 and 1, got 1.5"),
        (lambda: Dropout(0.5, broadcast_dims=[3])(X, rngs=KEY), (ValueError, IndexError), "3"),
        (lambda: dot_product_attention(Q, K, V, dropout_rate=0.5), ValueError, "a dropout_rng"),
        (lambda: dot_product_attention(Q, K[0], V[0]), ValueError, "must have one rank"),
    ],
)
def test_bad_input_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_attention_without_dropout_is_flaxs():
    bias, mask = noise(4, 5, 7), np.float32(noise(2, 1, 5, 7) > -1)
    mask[..., 0] = 1

    def each(attend, q, k, v, bias):
        options = {"dropout_rate": 0.5, "deterministic": True}
        return [
            attend(q, k, v, bias, mask, is_causal=True, **options),
            attend(q, k, v, None, mask, **options),
            attend(q[0], k[0], v[0], bias, **options),
        ]

    def with_gradients(attend, *floats):
        results, pullback = jax.vjp(lambda *xs: each(attend, *xs), *floats)
        return results, pullback(results)

    both = (dot_product_attention, nnx.dot_product_attention)
    assert_close(*jax.jit(lambda *xs: [with_gradients(f, *xs) for f in both])(Q, K, V, bias))


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_16_bit_attention_does_not_round_its_bias(dtype):
    bias = np.arange(1000, 1007, dtype=dtype)  # Large, like ALiBi's bias far into a sequence.
    q, k, v = (jnp.asarray(x, jnp.bfloat16) for x in (Q, K, V))
    expected = nnx.dot_product_attention(*map(jnp.float32, (q, k, v, bias - 1000)))
    found = dot_product_attention(q, k, v, bias)
    assert found.dtype == jnp.bfloat16
    np.testing.assert_allclose(jnp.float32(found), expected, atol=0.02)


@pytest.mark.parametrize("broadcast", [True, False])
def test_attention_drops_the_streams_weights(broadcast):
    keep = stream.mask(DJ_KEY, (5, 7) if broadcast else (2, 4, 5, 7), 0.25)

    def plain(q, k, v):
        weights = jax.nn.softmax(jnp.einsum("blhe,bshe->bhls", q, k.repeat(2, 2)) / 8**0.5)
        return jnp.einsum("bhls,bshf->blhf", weights * keep / 0.75, v.repeat(2, 2))

    def ours(q, k, v):
        return dot_product_attention(q, k, v, None, None, broadcast, KEY, 0.25)

    def with_gradients(attend, *floats):
        y, pullback = jax.vjp(attend, *floats)
        return y, pullback(y)

    assert_close(*jax.jit(lambda *xs: [with_gradients(f, *xs) for f in (ours, plain)])(Q, K, V))


@pytest.mark.filterwarnings("ignore:Using .Module.sow")  # Flax's own layer warns too.
def test_flaxs_layer_takes_the_attention_and_sows_its_weights():
    @jax.jit
    def both(x):
        found = []
        for attend in (dot_product_attention, nnx.dot_product_attention):
            layer = nnx.MultiHeadAttention(
                2,
                10,
                dropout_rate=0.5,
                decode=False,
                attention_fn=attend,
                kernel_init=lambda key, shape, dtype: noise(*shape) / 4,
                rngs=nnx.Rngs(0),
            )
            y = layer(x, deterministic=True, sow_weights=True)
            found.append((y, nnx.pop(layer, nnx.Intermediate)))
        return found

    ours, theirs = both(X)
    assert len(jax.tree.leaves(ours)) == 2
    assert_close(ours, theirs)


def test_the_example_learns(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["example"])
    runpy.run_path(str(EXAMPLES / "flax_transformer.py"), run_name="__main__")
    *losses, accuracy = (float(line.split()[-1]) for line in capsys.readouterr().out.splitlines())
    assert losses[0] > 2 and losses[-1] < 0.5 and accuracy > 0.99
