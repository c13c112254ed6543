"""Indexing a traced value, and its methods. PyTorch's samples check what they compute."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import dropjit as dj

X = np.arange(120.0).reshape(4, 5, 6)
at = np.s_


@pytest.mark.parametrize(
    "index",
    [
        at[-1, np.int64(2)],
        at[..., ::-1],
        at[None, 1:, None, ..., 4:0:-3, None],
        at[:, 10:, 0],
        at[-(10**30) : 10**30 : 3, ..., -2],
        at[1, 2, 3, ...],
        at[()],
    ],
    ids=str,
)
def test_an_index_means_what_it_does_in_numpy(index):
    weights = np.asarray(X[index]) + 1

    def both_ways(x):
        y, pullback = dj.vjp(lambda x: x[index], x)
        return y, *pullback(weights)

    y, gradient = dj.jit(both_ways)(X)
    expected = np.zeros_like(X)
    expected[index] = weights
    assert_array_equal(y, X[index], strict=True)
    assert_array_equal(gradient, expected)


@pytest.mark.parametrize(
    ("use", "error", "message"),
    [
        (lambda x: x[0, 0, 0, 0], ValueError, "4 axes are indexed, but the value has rank 3"),
        (lambda x: x[..., 0, ...], ValueError, "only one ellipsis"),
        (lambda x: x[:, 5], ValueError, r"index 5 is out of range .* along axis 1"),
        (lambda x: x[::0], ValueError, "step must not be 0"),
        (lambda x: x[:1.5], TypeError, "a slice's stop must be an integer, got 1.5"),
        (lambda x: x[: x.sum()], TypeError, "capture it instead"),
        (lambda x: x[x > 0], TypeError, "got Value: dropjit has no gather"),
        (lambda x: x[[0, 1]], TypeError, "got list"),
        (lambda x: x[np.array([1])], TypeError, "got ndarray"),
        (lambda x: x[True], TypeError, "got bool"),
        (lambda x: x.__setitem__(0, 1), TypeError, "no item assignment"),
        (lambda x: x.cumsum(0), AttributeError, "no cumsum: dropjit has no such operation"),
        (lambda x: x.mul_(2), AttributeError, "no mul_: .* use the result of mul"),
        (lambda x: x.device, AttributeError, "on the device of each call"),
        (lambda x: x.expand(-1, 4, 5, 6), ValueError, "expand: .* only for an existing axis"),
        (lambda x: x @ x, TypeError, "no @: multiply outside"),
        (lambda x: 2 % x, TypeError, "no // or %"),
        (lambda x: x[x.sum()], TypeError, "capture it instead"),
        (lambda x: x[:0].unflatten(1, (-1, 3)), ValueError, "unflatten: .* the extent 5"),
        (lambda x: x.flip(), TypeError, "flip: dims must be"),
        (lambda x: x.squeeze(0, dim=1), TypeError, "given twice"),
        (lambda x: x.norm(1), ValueError, "only the Euclidean norm"),
        (lambda x: dj.layer_norm(x, (6,)), TypeError, "layer_norm: operand 1: expected an array"),
        (lambda x: x & 1, TypeError, "bitwise_and: expected bool or an integer, got float64"),
        (lambda x: x.clamp(), TypeError, "clamp: it needs min, max or both"),
        (lambda x: x.int() ** -1, ValueError, "an integer has no negative power"),
        (
            lambda x: x.int().masked_fill(x > 0, -np.inf),
            ValueError,
            "-inf does not fit the integers",
        ),
        (lambda x: x.split([1, 2]), ValueError, "do not add up to the extent 4"),
        (lambda x: x.size(3), ValueError, "size: axis 3 is out of range for rank 3"),
        (lambda x: x.expand(5, 6), ValueError, "expand: .* fewer than the 3 axes"),
        (lambda x: x.var(0, True, correction=2), TypeError, "not both"),
        (lambda x: dj.cat(x), TypeError, "must be a list or a tuple, got Value"),
    ],
)
def test_what_a_value_cannot_do_is_named(use, error, message):
    with pytest.raises(error, match=message):
        dj.jit(use)(X)


def test_a_value_tells_its_size():
    def describe(x):
        assert (x.size(), x.size(-1), x.dim(), x.numel()) == ((4, 5, 6), 6, 3, 120)
        return x.contiguous().type_as(x.half())

    assert dj.jit(describe)(X).dtype == np.float16


def test_max_along_an_axis_gives_the_first_index_and_only_it_a_gradient():
    x = np.array([[1.0, 3, 3], [np.nan, 9, np.nan]])
    values, indices = dj.jit(lambda x: x.max(-1))(x)
    assert_array_equal(values, [3, np.nan])
    assert_array_equal(indices, [1, 0])
    gradient = dj.jit(dj.grad(lambda x: x.max(0).values))
    assert_array_equal(gradient(x[0]), [0, 1, 0])
    assert_array_equal(gradient(x[1]), [1, 0, 0])
    assert_array_equal(gradient(np.full(3, -np.inf)), [1, 0, 0])


@pytest.mark.parametrize("kind", [list, np.array, iter])
def test_split_takes_sizes_in_any_container(kind):
    assert [len(part) for part in dj.jit(lambda x: x.split(kind([1, 3])))(X)] == [1, 3]


def test_methods_take_pytorchs_keywords():
    def use(x):
        y = x[None, None].squeeze(0, 1).flip(dims=[0]).permute(dims=(2, 1, 0))
        return y.ge(7) & y.ne(9), dj.arange(end=2)

    found, count = dj.jit(use)(X)
    assert_array_equal(found, (X[::-1].T >= 7) & (X[::-1].T != 9))
    assert_array_equal(count, [0, 1])


def test_a_fill_value_is_passed_and_checked_on_every_call():
    for value in (0.0, -0.0):
        assert np.signbit(dj.masked_fill(X, X >= 0, value)).all() == np.signbit(value)
    assert dj.masked_fill(X.astype(np.uint8), X >= 0, 255).min() == 255
    with pytest.raises(ValueError, match="masked_fill: value 256 does not fit"):
        dj.masked_fill(X.astype(np.uint8), X >= 0, 256)


def test_a_number_is_a_constant_outside_a_trace_too():
    assert_array_equal(dj.pow(X / 7, 3), dj.jit(lambda x: x**3)(X / 7))
    assert_array_equal(dj.arange(3), np.arange(3), strict=True)
    assert_array_equal(dj.arange(3.0), np.arange(3, dtype=np.float32), strict=True)
    assert_array_equal(dj.arange(2**62, 2**62 + 2), [2**62, 2**62 + 1])


def test_a_power_of_two_numbers_is_pythons():
    assert dj.jit(lambda k: (k**-3, k**3, 2.0**-k))(2) == (0.125, 8, 0.25)
    with pytest.raises(TypeError, match="an integer or a fraction"):
        dj.jit(lambda x, k: x * 2**-k)(X, 3)


def test_a_setting_may_be_an_array_of_rank_0_and_a_shape_may_be_empty():
    assert dj.jit(lambda x: x.sum(np.array(1)))(X).shape == (4, 6)
    assert dj.jit(lambda x: x.unflatten(-1, (-1, 2)))(X[:0]).shape == (0, 5, 3, 2)


def test_a_star_import_leaves_pythons_own_functions_alone():
    assert not {"all", "any", "min", "pow", "slice"} & set(dj.__all__)
