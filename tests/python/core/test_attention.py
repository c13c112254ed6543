"""`dj.attention` on NumPy arrays. tests/attention checks the kernels themselves."""

import inspect
import os
from pathlib import Path

import numpy as np
import pytest
import stream
from numpy.testing import assert_allclose, assert_array_equal

import dropjit as dj

KEY = dj.key(7)
RANDOM = np.random.default_rng(0)
Q, K, V = (RANDOM.normal(size=shape) for shape in [(2, 5, 4), (2, 9, 4), (2, 9, 3)])
BIAS = RANDOM.normal(size=(5, 9))


def softmax(scores):
    return np.exp(scores) / np.exp(scores).sum(-1, keepdims=True)


def test_the_signature():
    signature = inspect.signature(dj.attention)
    parameters = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
    assert str(inspect.Signature(parameters)) == (
        "(key, q, k, v, p, train=True, *, mask=None, is_causal=False, scale=None, "
        "global_shape=None, offset=None)"
    )


def test_the_defaults():
    weights = softmax(Q @ K.mT / 2)
    assert_allclose(
        dj.attention(KEY, Q, K, V, 0.5), stream.dropout(KEY, weights, 0.5) @ V, atol=1e-14
    )
    assert_allclose(dj.attention(KEY, Q, K, V, 0.5, False), weights @ V, atol=1e-14)


def test_every_setting_in_a_trace_and_outside():
    def attend(q, bias):
        window = {"global_shape": (3, 8, 9), "offset": (1, 3, 0)}
        return dj.attention(KEY, q, K, V, 0.5, mask=bias, is_causal=True, scale=0.3, **window)

    scores = np.where(np.tri(8, 9)[3:], 0.3 * Q @ K.mT + BIAS, -np.inf)
    weights = softmax(scores) * stream.mask(KEY, (3, 8, 9), 0.5)[1:, 3:] * 2
    assert_allclose(attend(Q, BIAS), weights @ V, atol=1e-14)
    assert_array_equal(dj.jit(attend)(Q, BIAS), attend(Q, BIAS), strict=True)


def test_gradients_for_each_member():
    def loss(key, q, k, v):
        return dj.sum(dj.attention(key, q, k, v, 0.5))

    each = dj.vmap(dj.grad(loss, 3), in_dims=(None, 0, 0, None), randomness="different")
    for member, gradient in enumerate(each(KEY, Q, K, V[0])):
        weights = softmax(Q[member] @ K[member].T / 2)
        kept = stream.dropout(stream.fold_in(KEY, member), weights, 0.5)
        assert_allclose(gradient, kept.T @ np.ones((5, 3)), atol=1e-14)


def test_its_kernel_is_an_entry_of_the_cache_and_serves_any_p():
    def listed(q, p):
        return dj.attention(KEY, q, K, V, p)

    folder = Path(os.environ["DROPJIT_CACHE_DIR"])
    before = set(folder.glob("*.dropjit"))
    compiled = dj.jit(listed)
    for p in (0.25, 0.5):
        assert_allclose(
            compiled(Q, p), stream.dropout(KEY, softmax(Q @ K.mT / 2), p) @ V, atol=1e-14
        )
    entries = [file.read_bytes() for file in set(folder.glob("*.dropjit")) - before]
    assert sum(compiled.source(Q, 0.5)[-1].encode() in entry for entry in entries) == 1
    assert len(entries) == len(compiled.source(Q, 0.5))


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"key": 7}, TypeError, "key must be a key"),
        ({"q": Q.astype(int)}, TypeError, "q must be floating-point"),
        ({"k": K.astype(np.float32)}, TypeError, "k must have q's dtype"),
        ({"v": V[:, :8]}, ValueError, "k and v must have the same length"),
        ({"p": 1.5}, ValueError, "p must be"),
        ({"p": None}, TypeError, "p must be an array or a number, got NoneType"),
        ({"mask": [True]}, TypeError, "mask must be an array or a number, got list"),
        ({"v": np.broadcast_to(1.0, (9, 2**50))}, ValueError, "v may have at most"),
        (dict.fromkeys("kv", np.broadcast_to(1.0, (2**55, 4))), ValueError, "k may have at most"),
        ({"train": "no"}, TypeError, "train must be a bool"),
        ({"mask": BIAS.T}, ValueError, r"mask of shape \[9, 5\]"),
        ({"is_causal": "yes"}, TypeError, "is_causal must be a bool"),
        ({"scale": BIAS}, ValueError, r"scale of shape \[5, 9\]"),
        ({"global_shape": (2.0, 5, 9)}, TypeError, "global_shape's entry must be an integer"),
        ({"offset": (0, 0, 0)}, ValueError, "offset .* needs a global_shape"),
    ],
)
def test_bad_arguments(changes, error, message):
    with pytest.raises(error, match=f"attention: {message}"):
        dj.attention(**{"key": KEY, "q": Q, "k": K, "v": V, "p": 0.5} | changes)
