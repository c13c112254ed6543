"""JAX's transforms of dropjit's calls, against loops and against JAX's own operations."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import stream
from jax_calls import (
    DJ_KEY,
    KEY,
    assert_close,
    assert_same,
    block,
    dj_keys,
    launches,
    noise,
    run_compiled,
    with_gradients,
)

import dropjit as dj
import dropjit.jax as djx

KEYS = jax.random.split(KEY, 3)
X, BIAS, WEIGHT = noise(3, 6), noise(6), noise(6, seed=1)
Q, K, V, ADDED = noise(2, 3, 4), noise(1, 5, 4), noise(1, 5, 2), noise(3, 5)


def factors(shape, p):
    return np.where(stream.mask(DJ_KEY, shape, p), 1 / (1 - p), 0)


def plain_block(key, x, bias, weight):
    y = jnp.tanh(x + bias) * factors(x.shape, 0.25) + x
    return (y - y.mean(-1, keepdims=True)) / jnp.sqrt(y.var(-1, keepdims=True) + 1e-5) * weight


def attention(key, q, k, v, mask):
    return djx.attention(key, q, k, v, 0.25, mask=mask)


def plain_attention(key, q, k, v, mask):
    return jax.nn.softmax(q @ k.mT / 2 + mask) * factors((2, 3, 5), 0.25) @ v


def drop(key, x):
    return djx.dropout(key, x, 0.25)


# Each case has `function(key, *floats)`, the same function in JAX's operations with KEY's mask, and
# the floats.
CASES = {
    "dropout": (drop, lambda key, x: x * factors(x.shape, 0.25), (X,)),
    "block": (djx.fuse(block), plain_block, (X, BIAS, WEIGHT)),
    "attention": (attention, plain_attention, (Q, K, V, ADDED)),
}


def loss_of(function):
    return lambda floats: jnp.sin(function(KEY, *floats)).sum()


def derivatives(function, floats):
    first = jax.jvp(lambda *xs: function(KEY, *xs), floats, jax.tree.map(jnp.cos, floats))
    return first, jax.grad(loss_of(function))(floats)


@pytest.mark.parametrize("name", CASES)
def test_jvp_and_grad(name):
    ours, plain, floats = CASES[name]
    both = jax.jit(lambda floats: (derivatives(ours, floats), derivatives(plain, floats)))
    assert_close(*both(floats))


@pytest.mark.parametrize("name", CASES)
def test_the_hessian_with_x64(name):
    ours, plain, (first, *rest) = CASES[name]

    def hessian(function):
        return jax.hessian(lambda x: loss_of(function)((x, *(y.astype(x.dtype) for y in rest))))

    with jax.enable_x64():
        found = jax.jit(lambda x: (hessian(ours)(x), hessian(plain)(x)))(first.astype(np.float64))
    assert found[0].dtype == np.float64
    assert_close(*found, tolerance=1e-10)


def test_second_derivatives_in_every_order():
    def orders(function, bias):
        loss = lambda bias: loss_of(function)((X, bias, WEIGHT))  # noqa: E731
        modes = (jax.jacfwd, jax.jacrev)
        return [outer(inner(loss))(bias) for outer in modes for inner in modes]

    expected = jax.jit(jax.hessian(lambda bias: loss_of(plain_block)((X, bias, WEIGHT))))(BIAS)
    assert_close(jax.jit(lambda bias: orders(djx.fuse(block), bias))(BIAS), [expected] * 4, 2e-4)


@pytest.mark.parametrize("name", CASES)
def test_vmap_of_grad_equals_the_loop(name):
    function, _, (first, *rest) = CASES[name]
    stacked = np.stack([first, first + 1, -first], 1)
    member = jax.jit(lambda key, x: with_gradients(function)(key, x, *rest))
    loop = [member(KEYS[index], stacked[:, index]) for index in range(3)]
    expected = jax.tree.map(lambda *members: np.stack(members), *loop)
    assert_same(jax.vmap(member, (0, 1))(KEYS, stacked), expected)


def test_vmap_maps_or_shares_the_key_in_one_launch():
    keys = dj_keys(KEYS)
    for arguments, in_axes, members in [
        ((KEYS, X), 0, zip(keys, X, strict=True)),
        ((KEY, X), (None, 0), [(DJ_KEY, x) for x in X]),
        ((KEYS, BIAS), (0, None), [(key, BIAS) for key in keys]),
        ((jax.random.key_data(KEYS).T, X.T), 1, zip(keys, X, strict=True)),
    ]:
        mapped = jax.jit(jax.vmap(drop, in_axes))
        assert_same(mapped(*arguments), np.stack([stream.dropout(*each, 0.25) for each in members]))
        assert launches(mapped, *arguments) == 1


def test_nested_vmaps_with_a_p_for_each_member():
    ps = np.array([0.25, 0.5], np.float32)
    nested = jax.jit(jax.vmap(jax.vmap(djx.dropout, (0, 0, None)), (None, None, 0)))
    members = list(zip(dj_keys(KEYS), X, strict=True))
    expected = [[stream.dropout(key, x, float(p)) for key, x in members] for p in ps]
    assert_same(nested(KEYS, X, ps), np.array(expected))
    assert launches(nested, KEYS, X, ps) == 1


def test_a_result_that_no_mapped_argument_reaches_is_not_mapped():
    mapped = jax.vmap(lambda x: djx.native_dropout(KEY, x, 0.25), out_axes=(0, None))
    assert_same(mapped(X)[1], stream.mask(DJ_KEY, (6,), 0.25))


def test_the_gradient_of_vmap_sums_over_the_batch():
    def loss(function):
        mapped = jax.vmap(function, (None, 0, None, None))
        return jax.grad(lambda bias: jnp.sin(mapped(KEY, X, bias, WEIGHT)).sum())

    assert_close(*jax.jit(lambda b: (loss(djx.fuse(block))(b), loss(plain_block)(b)))(BIAS))


def test_a_dropouts_backward_keeps_only_the_key():
    _, pullback = jax.vjp(lambda x: drop(KEY, x), noise(8, 16))
    assert [(x.dtype, x.shape) for x in jax.tree.leaves(pullback)] == [(np.uint32, (4,))]


@pytest.mark.parametrize("name", CASES)
def test_a_gradient_is_one_call_after_the_forward(name):
    function, _, floats = CASES[name]
    jaxpr = jax.make_jaxpr(with_gradients(function))(KEY, *floats)
    programs = [e.params["program"] for e in jaxpr.eqns if e.primitive.name == "dropjit"]
    assert len(programs) == 2
    # Attention's own backward kernel is used, and not a formula that holds the scores.
    assert ("= attention_backward " in programs[1].text) == (name == "attention")


def test_a_result_that_is_not_used_is_not_computed():
    lowered = jax.jit(lambda x: djx.native_dropout(KEY, x, 0.25)[0]).lower(X)
    assert "xi1>" not in lowered.as_text()
    assert_same(lowered.compile()(X), stream.dropout(DJ_KEY, X, 0.25))


def test_some_results_and_some_arguments_have_no_derivative():
    @djx.fuse
    def several(x, y, count):
        return x * count, dj.detach(x) * y, x > 0, dj.exp(y), x

    def loss(x):
        results = several(x, X, jnp.int32(3))
        return (results[0] + results[1] + results[4] * results[2]).sum()

    assert_same(jax.jit(jax.grad(loss))(X), (3 + (X > 0)).astype(np.float32))


def test_the_gradient_by_p():
    found = jax.grad(lambda p: djx.dropout(KEY, X, p).sum())(0.25)
    assert_close(found, np.float32((X * stream.mask(DJ_KEY, X.shape, 0.25)).sum() / 0.75**2))


def test_only_a_linear_function_can_be_transposed():
    assert_same(jax.linear_transpose(lambda x: drop(KEY, x), X)(X), stream.dropout(DJ_KEY, X, 0.25))
    with pytest.raises(TypeError, match="exp: it cannot be transposed, since it is not linear"):
        jax.linear_transpose(djx.fuse(dj.exp), X)(X)


def test_scan_cond_and_checkpoint_give_the_gradient_of_the_loop():
    layer = djx.fuse(block)

    def looped(x, bias):
        for index in range(3):
            x = layer(KEYS[index], x, bias, WEIGHT)
        return jnp.sin(x).sum()

    def scanned(x, bias):
        @jax.checkpoint
        def step(x, key):
            return jax.lax.cond(x[0, 0] < 99, lambda: layer(key, x, bias, WEIGHT), lambda: x), None

        return jnp.sin(jax.lax.scan(step, x, KEYS)[0]).sum()

    found, expected = (jax.jit(jax.value_and_grad(f, (0, 1)))(X, BIAS) for f in (scanned, looped))
    assert_close(found, expected)


def test_checkpoint_runs_the_forward_again_with_its_mask():
    twice = jax.checkpoint(lambda x: jnp.square(drop(KEY, x)).sum())
    (_, gradient), operations = run_compiled(jax.value_and_grad(twice), X)
    assert_close(gradient, (2 * X * factors(X.shape, 0.25) ** 2).astype(np.float32))
    assert operations.count("custom-call") in (2, 3)  # XLA may merge two equal calls.
