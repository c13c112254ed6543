"""max, softmax and the normalisations against PyTorch in float64: values and gradients.

The bounds are relative to the largest true magnitude in a tensor, or to 1 if that is more.
"""

import pytest
import stream
import torch
from torch import func, vmap
from torch.nn import functional
from torch.testing import assert_close
from variants import noise

import dropjit as dj
import dropjit.torch as djt

# bfloat16 is computed in float32 and rounded once, which costs up to 2^-8.
BOUNDS = {torch.float64: 1e-13, torch.float32: 2e-6, torch.bfloat16: 2**-8 + 2e-6}

# Each pair is dropjit's function and PyTorch's. Both take x, a weight and a bias.
OPERATIONS = {
    "max": (lambda x, w, b: dj.max(x, -1), lambda x, w, b: x.amax(-1)),
    "softmax": (lambda x, w, b: dj.softmax(x), lambda x, w, b: x.softmax(-1)),
    "log_softmax": (lambda x, w, b: dj.log_softmax(x), lambda x, w, b: x.log_softmax(-1)),
    "layer_norm": (dj.layer_norm, lambda x, w, b: functional.layer_norm(x, w.shape, w, b)),
    "rms_norm": (
        lambda x, w, b: dj.rms_norm(x, w, 1e-6),
        lambda x, w, b: functional.rms_norm(x, w.shape, w, 1e-6),
    ),
}


def with_gradients(function, primals, cotangent=None):
    primals = [primal.detach().requires_grad_() for primal in primals]
    y = function(*primals)
    if cotangent is None:
        cotangent = noise(*y.shape, dtype=y.dtype, seed=3)
    return cotangent, (y, *torch.autograd.grad(y, primals, cotangent, materialize_grads=True))


def compare(ours, theirs, x, axes=1, bound=None):
    primals = [x, *(noise(*x.shape[-axes:], dtype=x.dtype, seed=seed) for seed in (1, 2))]
    cotangent, found = with_gradients(djt.fuse(lambda key, *primals: ours(*primals)), primals)
    _, exact = with_gradients(theirs, [primal.double() for primal in primals], cotangent.double())
    for tensor, expected in zip(found, exact, strict=True):
        assert tensor.dtype == x.dtype
        scale = max(1, expected.nan_to_num(0, 0, 0).abs().max().item())
        tolerance = scale * (bound or BOUNDS[x.dtype])
        assert_close(tensor.double(), expected, rtol=0, atol=tolerance, equal_nan=True)


@pytest.mark.parametrize("name", OPERATIONS)
@pytest.mark.parametrize("dtype", BOUNDS)
@pytest.mark.parametrize("width", [1, 197, 100_003])
def test_widths_and_dtypes(name, dtype, width):
    compare(*OPERATIONS[name], 3 * noise(4, width, dtype=dtype))


@pytest.mark.parametrize("name", ["max", "softmax", "log_softmax"])
@pytest.mark.parametrize("dtype", BOUNDS)
def test_large_logits_ties_and_minus_infinity(name, dtype):
    x = noise(4, 197, dtype=dtype)
    x[0] += 10_000
    x[0, :2] = x[0].max()
    x[1, 50:] = -torch.inf
    x[2] = -torch.inf
    compare(*OPERATIONS[name], x)
    compare(*OPERATIONS[name], 1000 * noise(4, 197, dtype=dtype))


@pytest.mark.parametrize("width", [197, 100_003])
@pytest.mark.parametrize("spread", [0.9, 0.05])
@pytest.mark.parametrize(
    ("dtype", "mean", "bound"), [(torch.float32, 1e6, 1e-6), (torch.float64, 1e8, 1e-13)]
)
def test_a_mean_far_larger_than_the_spread(dtype, mean, bound, spread, width):
    ours, theirs = OPERATIONS["layer_norm"]
    x = (mean + spread * noise(4, width)).to(dtype)
    # Subtracting the mean is exact and changes no true result, but keeps the reference accurate.
    compare(ours, lambda x, w, b: theirs(x - mean, w, b), x, bound=bound)
    exact = functional.layer_norm(x.double() - mean, (width,))
    assert_close(dj.layer_norm(x).double(), exact, rtol=0, atol=bound)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        OPERATIONS["layer_norm"],
        OPERATIONS["rms_norm"],
        (lambda x, w, b: dj.layer_norm(x), lambda x, w, b: functional.layer_norm(x, (7,))),
        (lambda x, w, b: dj.rms_norm(x), lambda x, w, b: functional.rms_norm(x, (7,))),
        (lambda x, w, b: dj.softmax(x, 1), lambda x, w, b: x.softmax(1)),
        (lambda x, w, b: dj.log_softmax(x, -3), lambda x, w, b: x.log_softmax(-3)),
        (lambda x, w, b: dj.max(x), lambda x, w, b: x.amax()),
        (lambda x, w, b: dj.max(x, (0, 2), True), lambda x, w, b: x.amax((0, 2), True)),
    ],
)
def test_other_axes_and_defaults(ours, theirs):
    compare(ours, theirs, noise(3, 5, 7), axes=2)


@pytest.mark.parametrize("name", OPERATIONS)
def test_per_sample_gradients_with_dropout(name):
    ours, theirs = OPERATIONS[name]
    fused = djt.fuse(lambda key, x, w, b: ours(dj.dropout(key, x, 0.5) + x, w, b))
    keys = torch.tensor(dj.split(dj.key(0), 3))
    masks = torch.stack([torch.tensor(stream.mask(key, (4, 197), 0.5)) for key in keys])

    def each(function, randomness):
        gradient = func.grad(lambda *args: function(*args).sin().sum(), (1, 2, 3))
        primals = noise(3, 4, 197), noise(197, seed=1), noise(197, seed=2)
        return vmap(gradient, (0, 0, None, None))(randomness, *primals)

    found = each(lambda key, *primals: fused(*primals, key=key), keys)
    expected = each(lambda mask, x, w, b: theirs(2 * mask * x + x, w, b), masks)
    assert_close(found, expected, rtol=0, atol=1e-12)


NAN = torch.nan


@pytest.mark.parametrize(
    ("ours", "theirs", "primals", "our_gradients", "their_gradients"),
    [
        pytest.param(
            lambda x: dj.clamp(x, 0, 1),
            lambda x: x.clamp(0, 1),
            [[0, 0.5, 1, NAN]],
            [[1, 1, 1, 1]],
            [[0, 1, 0, 0]],
            marks=pytest.mark.from_torch("2.14"),
        ),
        pytest.param(
            dj.clamp,
            torch.clamp,
            [[0, 1, 1, 0.5], [0, 0, 1, NAN], [1, 1, 1, 1]],
            [[1, 1, 1, 0], [0, 0, 0, 1], [0, 0, 0, 0]],
            [[0.5, 0.5, 1, 1], [0.5, 0, 0, 0], [0, 0.5, 0, 0]],
            marks=pytest.mark.from_torch("2.14"),
        ),
        (lambda x: dj.max(x, 0), lambda x: x.max(0)[0], [[1, 1, 0]], [[0.5, 0.5, 0]], [[1, 0, 0]]),
        (dj.max, torch.max, [[1, NAN]], [[NAN, NAN]], [[0, 1]]),
        (dj.maximum, torch.maximum, [[1, NAN], [1, 0]], *[[[0.5, 1], [0.5, 1]]] * 2),
        (dj.relu, torch.relu, [[0, NAN]], *[[[0, 1]]] * 2),
        (dj.abs, torch.abs, [[0, NAN]], *[[[0, 0]]] * 2),
    ],
)
def test_gradients_at_ties_and_bounds_are_as_documented(
    ours, theirs, primals, our_gradients, their_gradients
):
    fused = djt.fuse(lambda key, *primals: ours(*primals))
    for function, expected in ((fused, our_gradients), (theirs, their_gradients)):
        tensors = torch.tensor(primals, dtype=torch.float32, requires_grad=True)
        found = torch.autograd.grad(function(*tensors).sum(), tensors)[0]
        assert_close(found, torch.tensor(expected, dtype=torch.float32), equal_nan=True)
