"""Each operation calls the library's operation of that name, with its settings, traced or not."""

import inspect
import math
import re
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import stream
from numpy.testing import assert_allclose, assert_array_equal

import dropjit as dj

KEY = dj.key(7)
X, Y = np.random.default_rng(0).normal(size=(2, 3, 4, 5))
STANDARD = (X - X.mean(-1, keepdims=True)) / X.std(-1, keepdims=True)
erf = np.vectorize(math.erf)

CASES = {
    "where": (lambda m, x, y: m.where(x > y, x, 2), None),
    "minimum": (lambda m, x, y: m.minimum(x, y), None),
    "maximum": (lambda m, x, y: m.maximum(x, y), None),
    "abs": (lambda m, x, y: m.abs(x), None),
    "exp": (lambda m, x, y: m.exp(x), None),
    "log": (lambda m, x, y: m.log(x * x), None),
    "sqrt": (lambda m, x, y: m.sqrt(x * x), None),
    "tanh": (lambda m, x, y: m.tanh(x), None),
    "reshape": (lambda m, x, y: m.reshape(x, (-1, 6)), None),
    "broadcast_to": (lambda m, x, y: m.broadcast_to(x, [2, 3, 4, 5]), None),
    "sum": (lambda m, x, y: m.sum(x), None),
    "sum of axes": (lambda m, x, y: m.sum(x, (0, -1)), None),
    "mean": (lambda m, x, y: m.mean(x, 1), None),
    "max": (lambda m, x, y: m.max(x, (0, 2)), None),
    "softmax": (lambda m, x, y: m.softmax(x, 1), np.exp(X) / np.exp(X).sum(1, keepdims=True)),
    "log_softmax": (lambda m, x, y: m.log_softmax(x), X - np.log(np.exp(X).sum(-1, keepdims=True))),
    "layer_norm": (lambda m, x, y: m.layer_norm(x, bias=y[0][0], eps=0), STANDARD + Y[0, 0]),
    "rms_norm": (
        lambda m, x, y: m.rms_norm(x, eps=1),
        X / ((X * X).mean(-1)[..., None] + 1) ** 0.5,
    ),
    "keepdim": (lambda m, x, y: m.sum(x, keepdim=True), X.sum(keepdims=True)),
    "keepdim of axes": (lambda m, x, y: m.mean(x, -1, True), X.mean(-1, keepdims=True)),
    "clamp": (lambda m, x, y: m.clamp(x, -0.5, 1), X.clip(-0.5, 1)),
    "rsqrt": (lambda m, x, y: m.rsqrt(x * x), 1 / abs(X)),
    "sigmoid": (lambda m, x, y: m.sigmoid(x), 1 / (1 + np.exp(-X))),
    "erf": (lambda m, x, y: m.erf(x), erf(X)),
    "relu": (lambda m, x, y: m.relu(x), X.clip(0)),
    "silu": (lambda m, x, y: m.silu(x), X / (1 + np.exp(-X))),
    "gelu": (lambda m, x, y: m.gelu(x), X * (1 + erf(X / 2**0.5)) / 2),
    "permute": (lambda m, x, y: m.permute(x, (2, 0, 1)), X.transpose(2, 0, 1)),
}


@pytest.mark.parametrize("name", CASES)
def test_operation(name):
    use, expected = CASES[name]
    expected = use(np, X, Y) if expected is None else expected
    for y in (use(dj, X, Y), dj.jit(lambda x, y: use(dj, x, y))(X, Y)):
        assert y.shape == expected.shape
        assert_allclose(y, expected, rtol=1e-13, atol=1e-15)


PUBLIC = {*dj.__all__, "all", "any", "min", "pow"}


def test_every_operation_of_the_headers_is_there():
    headers = Path(__file__).parents[3] / "include" / "dropjit"
    names = {
        name
        for header in ("operations", "attention", "dropout", "key", "transforms")
        for name in re.findall(
            r"DROPJIT_API [^(;{]* (\w+)\(", (headers / f"{header}.hpp").read_text()
        )
    }
    assert len(names) > 35 and names - {"slice"} <= PUBLIC


OPERATORS = {"add", "subtract", "multiply", "divide", "negate", "index", "equal", "not_equal"}
OPERATORS |= {"less", "less_equal", "greater", "greater_equal"}
OPERATORS |= {"logical_and", "logical_or", "logical_not", "slice"}
OPERATORS |= {"bitwise_and", "bitwise_or", "bitwise_xor", "bitwise_not"}


@pytest.mark.parametrize("name", dj._core.operation_names())
def test_every_registered_operation_is_documented(name):
    manual = (Path(__file__).parents[3] / "docs" / "operations.md").read_text()
    assert re.search(rf"`{name}[`(]", manual)


@pytest.mark.parametrize("name", sorted(set(dj._core.operation_names()) - OPERATORS))
def test_every_registered_operation_has_a_function_that_applies_it(name, monkeypatch):
    assert name in PUBLIC
    function = getattr(dj, name)
    required = [p for p in inspect.signature(function).parameters.values() if p.default is p.empty]
    monkeypatch.setattr(inspect.getmodule(function), "apply", lambda applied, *_, **__: applied)
    assert function(*[[] if p.name == "tensors" else 1 for p in required]) in (name, (name,))


def test_the_draws_share_the_stream_and_take_their_settings():
    assert_array_equal(dj.keep_mask(KEY, X.shape, 0.3), dj.dropout(KEY, X, 0.3) != 0)
    noise = dj.normal(KEY, X.shape, np.float64)
    assert_array_equal(dj.gaussian_dropout(KEY, X, 0.2), X * (1 + 0.5 * noise))
    assert_array_equal(dj.gaussian_dropout(KEY, X, 0.2, train=False), X)
    assert_allclose(dj.normal(KEY, X.shape), noise.astype(np.float32), rtol=1e-5, strict=True)
    assert_allclose(dj.uniform(KEY, 9, "float16"), dj.uniform(KEY, 9), rtol=0, atol=2**-11)


def test_operators():
    def use(x, y):
        a, b = x < y, x >= 0
        arithmetic = [x + y, 1 + x, x - y, 1 - x, x * y, Y * x, x / y, 2 / x, -x, abs(x), x[-1]]
        return arithmetic + [x == y, x != x, x <= y, x > 0, a & b, a | b, ~a, True & a, False | b]

    for ours, expected in zip(dj.jit(use)(X, Y), use(X, Y), strict=True):
        assert_array_equal(ours, expected, strict=True)


@pytest.mark.parametrize("dtype", ["float16", np.float16, np.dtype("f2"), np.zeros(1, "f2")])
def test_ways_to_name_a_dtype(dtype):
    x = X.astype(np.float32)
    assert_array_equal(dj.to(x, dtype), x.astype(np.float16), strict=True)


def test_bfloat16():
    x = X.astype(np.float32)
    assert_array_equal(dj.to(x, "bfloat16"), x.astype(ml_dtypes.bfloat16), strict=True)


def test_the_reference_stream_gives_the_known_answer_of_random123():
    assert stream.philox((0, 0, 0, 0), (0, 0)) == (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)


def test_keys():
    assert_array_equal(dj.key(-1), np.array([2**64 - 1, 0], np.uint64), strict=True)
    expected = np.stack([stream.fold_in(KEY, i) for i in range(3)])
    assert_array_equal(dj.split(KEY, 3), expected, strict=True)
    assert_array_equal(dj.jit(lambda key: dj.split(key, 3))(KEY), expected, strict=True)
    assert_array_equal(dj.fold_in(KEY, np.arange(3)), expected, strict=True)
    assert_array_equal(dj.split(expected, 4)[3, 1], stream.fold_in(expected[1], 3))
    for data in (5, -1, 2**63, 2**64 - 1):
        assert_array_equal(dj.fold_in(KEY, data), stream.fold_in(KEY, data))
        assert_array_equal(dj.fold_in(KEY[None], data)[0], stream.fold_in(KEY, data))


@pytest.mark.parametrize(
    ("drop", "x", "mask_shape"),
    [
        (dj.dropout, X, X.shape),
        (dj.feature_dropout, X, (3, 4, 1)),
        (dj.dropout1d, X, (3, 4, 1)),
        (dj.dropout2d, X, (3, 1, 1)),
        (dj.dropout3d, X[..., None], (3, 1, 1, 1)),
        (lambda *args, **kwargs: dj.dropout(*args, **kwargs, mask_shape=(4, 1)), X, (4, 1)),
    ],
)
def test_dropout_variants(drop, x, mask_shape):
    assert_array_equal(drop(KEY, x, 0.5), x * stream.mask(KEY, mask_shape, 0.5) * 2)
    assert_array_equal(drop(KEY, x, 0.5, train=False), x)


@pytest.mark.parametrize(
    ("drop", "mask_shape"), [(dj.alpha_dropout, X.shape), (dj.feature_alpha_dropout, (3, 4, 1))]
)
def test_alpha_variants(drop, mask_shape):
    alpha, p = 1.7580993408473766, 0.3
    a = ((alpha**2 * p + 1) * (1 - p)) ** -0.5
    kept = np.where(stream.mask(KEY, mask_shape, p), X, -alpha)
    assert_allclose(drop(KEY, X, p), a * kept + a * alpha * p, rtol=0, atol=1e-14)


def test_a_window_gets_its_part_of_the_mask():
    window = dj.dropout(KEY, X[1:, 2:], 0.5, global_shape=X.shape, offset=(1, 2, 0))
    assert_array_equal(window, stream.dropout(KEY, X, 0.5)[1:, 2:])


def test_native_dropout_and_its_packed_mask():
    y, mask = dj.native_dropout(KEY, X, 0.5)
    assert_array_equal(mask, stream.mask(KEY, X.shape, 0.5), strict=True)
    assert_array_equal(y, X * mask * 2)
    bits = dj.pack_mask(mask)
    assert_array_equal(bits, np.packbits(mask, -1, "little"), strict=True)
    gradient = dj.native_dropout_backward(Y, dj.unpack_mask(bits, 5), dj.dropout_scale(0.5))
    assert_array_equal(gradient, Y * mask * 2)
    assert dj.native_dropout(KEY, X, 0.5, False)[1].all()


def test_pure_dropout():
    y, following = dj.pure_dropout(KEY, X, 0.5)
    assert_array_equal(y, stream.dropout(stream.fold_in(KEY, 0), X, 0.5))
    assert_array_equal(following, stream.fold_in(KEY, 1))
    y, following = dj.pure_dropout(None, X, 0.5)
    assert following is None
    assert_array_equal(y, X)


@pytest.mark.parametrize(
    ("use", "error", "message"),
    [
        (lambda: dj.gelu(X, "fast"), ValueError, "approximate must be 'none' or 'tanh'"),
        (lambda: dj.to(X, "float8"), TypeError, "dtype must be one of bool, .*, got 'float8'"),
        (lambda: dj.sum(X, True), TypeError, "sum: dim must be an integer"),
        (lambda: dj.sum(X, 3), ValueError, "sum"),
        (lambda: dj.reshape(X, (2.0, 30)), TypeError, "must be an integer, got 2.0"),
        (lambda: dj.reshape(X, 2**64), ValueError, "must fit int64"),
        (lambda: dj.dropout(KEY, X, 0.5, "no"), TypeError, "train must be a bool"),
        (lambda: dj.dropout(42, X, 0.5), TypeError, "key must be a key"),
        (lambda: dj.dropout(None, X, 0.5), TypeError, "dropout: operand 0 is missing"),
        (lambda: dj.jit(lambda x: x[0.5])(X), TypeError, "indexed by integers, .* got float"),
        (lambda: dj.key(0.5), TypeError, "seed must be an integer"),
        (lambda: dj.split(KEY, -1), ValueError, "count must not be negative"),
        (lambda: dj.fold_in(KEY, 0.5), TypeError, "data must be an integer"),
    ],
)
def test_bad_settings(use, error, message):
    with pytest.raises(error, match=message):
        use()
