import numpy as np
import pytest
import stream
from numpy.testing import assert_allclose, assert_array_equal

import dropjit as dj

KEY = dj.key(1)
X, SEED = np.random.default_rng(0).normal(size=(2, 4, 9))
BIAS = X[0].copy()
SCALED_MASK = stream.mask(KEY, X.shape, 0.5) * 2.0
MEMBER_MASKS = np.stack([stream.mask(stream.fold_in(KEY, i), (9,), 0.5) * 2.0 for i in range(4)])


def drop(key, x):
    return dj.dropout(key, x, 0.5)


def test_randomness():
    assert_array_equal(dj.vmap(drop, (None, 0), 0, "different")(KEY, X), X * MEMBER_MASKS)
    assert_array_equal(dj.vmap(drop)(dj.split(KEY, 4), X), X * MEMBER_MASKS)
    assert_array_equal(dj.vmap(drop, (None, 0), 0, "same")(KEY, X), X * SCALED_MASK[0])
    with pytest.raises(ValueError, match="choose 'same' for one mask or 'different'"):
        dj.vmap(drop, (None, 0))(KEY, X)


@pytest.mark.parametrize("make_key", [lambda: KEY, lambda: dj.key(1)])
def test_a_key_that_is_no_argument_is_folded_where_it_enters(make_key):
    def member(x):
        first, _ = dj.split(make_key())
        return drop(dj.fold_in(first, 5), x)

    keys = [stream.fold_in(stream.fold_in(stream.fold_in(KEY, i), 0), 5) for i in range(4)]
    expected = [stream.dropout(key, x, 0.5) for key, x in zip(keys, X, strict=True)]
    assert_array_equal(dj.jit(dj.vmap(member, randomness="different"))(X), expected)


def test_monte_carlo_of_an_unbatched_input():
    samples = dj.vmap(drop, None, randomness="different", batch_size=4)(KEY, BIAS)
    assert_array_equal(samples, BIAS * MEMBER_MASKS)


def test_axes_of_nested_arguments_and_results():
    def member(parts, train, *, shift):
        return {
            "sum": dj.dropout(KEY, parts["x"] + parts["b"], 0.5, train),
            "b": parts["b"] + shift,
        }

    f = dj.vmap(member, in_dims=({"b": None, "x": -1}, None), out_dims={"b": None, "sum": 1})
    results = dj.jit(lambda x, b: f({"x": x, "b": b}, False, shift=1))(X.T, BIAS)
    assert_array_equal(results["sum"], (X + BIAS).T)
    assert_array_equal(results["b"], BIAS + 1)


def test_a_transform_outside_jit_sees_what_it_captures_now():
    factors = [2]
    scale = dj.vmap(lambda x: x * factors[-1])
    assert_array_equal(scale(X), 2 * X)
    factors.append(3)
    assert_array_equal(scale(X), 3 * X)


def test_vjp():
    @dj.jit
    def backward(key, x, bias, cotangent):
        y, pullback = dj.vjp(lambda x, bias: drop(key, x + bias), x, bias)
        return y, pullback(cotangent)

    y, (dx, dbias) = backward(KEY, X, BIAS, SEED)
    assert_array_equal(y, (X + BIAS) * SCALED_MASK)
    assert_array_equal(dx, SEED * SCALED_MASK)
    assert_allclose(dbias, dx.sum(0), rtol=0, atol=1e-14)


@pytest.mark.parametrize("randomness", ["error", "same", "different"])
def test_a_jacobian_uses_the_mask_of_the_forward_pass(randomness):
    @dj.jit
    def jacobian(x, rows):
        return dj.vmap(dj.vjp(lambda x: drop(KEY, x), x)[1], randomness=randomness)(rows)[0]

    assert_array_equal(jacobian(BIAS, np.eye(9)), np.diag(SCALED_MASK[0]))


def test_jvp():
    (y, mask), tangents = dj.jvp(lambda x: dj.native_dropout(KEY, x * x, 0.5), (X,), (SEED,))
    assert_array_equal(y, X * X * mask * 2)
    assert_allclose(tangents[0], 2 * X * SEED * SCALED_MASK, rtol=1e-15)
    assert tangents[1] is None


def test_per_sample_gradients():
    def loss(key, weights, x):
        return dj.sum(drop(key, x * weights["w"] + weights["b"]))

    each = dj.vmap(dj.grad(loss, argnums=(1, -1)), (None, None, 0), randomness="different")
    weights, dx = dj.jit(each)(KEY, {"w": BIAS, "b": BIAS}, X)
    assert_array_equal(weights["w"], X * MEMBER_MASKS)
    assert_array_equal(weights["b"], MEMBER_MASKS)
    assert_array_equal(dx, BIAS * MEMBER_MASKS)
    assert_array_equal(dj.grad(lambda x: dj.sum(x * x))(X), 2 * X)


def test_backward_in_a_later_call():
    saved = dj.jit(lambda key, x: (drop(key, x), dj.save_key(key)))(KEY, BIAS)[1]
    assert type(saved) is dj.SavedKey

    def backward(saved, cotangent):
        return dj.with_saved_key(saved, lambda key: drop(key, cotangent))

    rows = dj.vmap(backward, (None, 0), randomness="different")(saved, SEED)
    assert_array_equal(rows, SEED * SCALED_MASK[0])
    with pytest.raises(TypeError, match="open it with with_saved_key"):
        drop(saved, X)


@pytest.mark.parametrize(
    ("use", "error", "message"),
    [
        (lambda: dj.vmap(drop, randomness="each"), ValueError, "randomness must be one of"),
        (lambda: dj.vmap(drop, (0,))(KEY, X), ValueError, "in_dims has 1 entries"),
        (lambda: dj.vmap(drop, (None, 0.0))(KEY, X), TypeError, "in_dims must be an integer"),
        (lambda: dj.vmap(dj.relu, 0, (0, 0))(X), ValueError, "out_dims has 2 entries"),
        (lambda: dj.vmap(dj.relu, 0, None)(X), ValueError, "out_dims marks it unbatched"),
        (lambda: dj.vmap(drop)(KEY, X), ValueError, "is a single key"),
        (lambda: dj.vmap(dj.maximum)(X, X[1:]), ValueError, "batch sizes differ"),
        (lambda: dj.grad(dj.relu)(X), TypeError, "must return a floating-point scalar"),
        (lambda: dj.grad(dj.sum, 1)(X), ValueError, "argnums has 1, but there are 1"),
        (lambda: dj.jvp(dj.relu, X, X), TypeError, "primals must be a tuple"),
        (lambda: dj.vjp(dj.relu, X), TypeError, "inside one jit function"),
    ],
)
def test_misuse(use, error, message):
    with pytest.raises(error, match=message):
        use()
