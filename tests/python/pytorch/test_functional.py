"""dropjit.torch beside PyTorch's own functions."""

import inspect
import itertools
import warnings

import pytest
import stream
import torch
from torch.autograd import gradcheck, gradgradcheck
from torch.nn import functional
from torch.testing import assert_close
from variants import SHAPES, formula, noise, ours, seeded

import dropjit as dj
import dropjit.torch as djt

KEY = dj.key(5)
FUNCTIONAL = [name for name in SHAPES if name != "native_dropout"]


def theirs(name):
    return torch.native_dropout if name == "native_dropout" else getattr(functional, name)


def outcome(function, *args):
    """The results' types, whether they are the input, and any warnings; or the error's type."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            results = function(*args)
        except (RuntimeError, ValueError, TypeError) as error:
            return type(error)
    results = results if isinstance(results, tuple) else (results,)
    types = [(y.shape, y.dtype, y.requires_grad, y is args[0]) for y in results]
    return types, [str(warning.message) for warning in caught]


@pytest.mark.parametrize("name", FUNCTIONAL)
def test_signatures(name):
    def parameters(function):
        return [(p.name, p.default) for p in inspect.signature(function).parameters.values()]

    added = [("key", None), ("memory_format", torch.contiguous_format)]
    assert parameters(getattr(djt, name)) == parameters(theirs(name)) + added


@pytest.mark.parametrize("name", SHAPES)
@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.float16, torch.bfloat16])
def test_values_and_gradients_given_our_mask(name, dtype):
    shape, mask_shape = SHAPES[name]
    x, cotangent = noise(*shape, dtype=dtype).requires_grad_(), noise(*shape, dtype=dtype, seed=1)
    y = ours(name)(x, 0.3, True, key=KEY)
    exact = formula(name, x.double(), torch.tensor(stream.mask(KEY, mask_shape, 0.3)), 0.3)
    assert_close(y, exact.to(dtype))
    assert_close(torch.autograd.grad(y, x, cotangent), torch.autograd.grad(exact, x, cotangent))


@pytest.mark.parametrize("name", SHAPES)
def test_the_formula_is_that_of_pytorch(name):
    x = noise(*SHAPES[name][0]).requires_grad_()
    y = theirs(name)(x, 0.3, True)
    y = y[0] if name == "native_dropout" else y
    mask = torch.autograd.grad(y.sum(), x)[0] != 0
    assert_close(y, formula(name, x, mask, 0.3))


@pytest.mark.parametrize("name", SHAPES)
def test_gradcheck(name):
    x = noise(*SHAPES[name][0]).requires_grad_()

    def f(x):
        return ours(name)(x * x, 0.3, True, key=KEY)

    options = {"check_batched_grad": True}
    assert gradcheck(f, x, check_forward_ad=True, check_batched_forward_grad=True, **options)
    assert gradgradcheck(f, x, check_fwd_over_rev=True, **options)


@pytest.mark.parametrize("name", SHAPES)
@pytest.mark.parametrize("mode", [None, "error", "same", "different"])
def test_shapes_dtypes_and_errors_under_vmap(name, mode):
    x = noise(5, *SHAPES[name][0])
    for batched, training, p in itertools.product((True, False), (True, False), (0, 0.3, 1)):

        def through(function, batched=batched, training=training, p=p):
            if mode is None:
                return outcome(function, x[0], p, training)
            member = torch.vmap(
                lambda x, _: function(x, p, training), (0 if batched else None, 0), randomness=mode
            )
            return outcome(member, x if batched else x[0], torch.ones(5))

        found, expected = through(getattr(djt, name)), through(theirs(name))
        if name == "native_dropout" and isinstance(expected, tuple):
            # Under "same", PyTorch's mask has a float dtype, which is a bug in PyTorch.
            expected[0][1] = (expected[0][1][0], torch.bool, *expected[0][1][2:])
        assert found == expected, (batched, training, p)


@pytest.mark.parametrize("name", SHAPES)
def test_ranks_dtypes_and_bad_p(name):
    shape = SHAPES[name][0]
    inputs = [noise(*[2] * rank) for rank in range(7)]
    inputs += [noise(*shape).long(), noise(*shape).cfloat()]
    if name != "native_dropout":  # See test_native_dropout.
        inputs.append(noise(0, *shape[1:]))
    for x, training, p in itertools.product(inputs, (True, False), (0.3, 1, -0.1, 2, torch.nan)):
        found, expected = (outcome(f, x, p, training) for f in (getattr(djt, name), theirs(name)))
        assert found == expected, (x.shape, x.dtype, training, p)


@pytest.mark.filterwarnings("ignore:dropout.d")
@pytest.mark.parametrize("name", ["dropout1d", "dropout2d", "dropout3d", "feature_alpha_dropout"])
def test_the_same_axes_share_a_draw_at_every_rank(name):
    def shared_axes(y):
        return [bool((y == y.narrow(axis, 0, 1)).all()) for axis in range(y.dim())]

    for rank in {"dropout1d": (2, 3)}.get(name, range(2, 7)):
        x = torch.ones(40, 20, *[2] * (rank - 2))
        found, expected = (seeded(f, x, 0.5, True) for f in (ours(name), theirs(name)))
        assert shared_axes(found) == shared_axes(expected)


@pytest.mark.parametrize("name", FUNCTIONAL)
def test_inplace(name):
    x = noise(*SHAPES[name][0]).requires_grad_()
    expected = ours(name)(x, 0.3, True, key=KEY)
    for target in (x.detach().clone(), x.detach().mT.contiguous().mT, x * 1):
        version = target._version
        assert ours(name)(target, 0.3, True, True, key=KEY) is target
        assert torch.equal(target, expected) and target._version > version
    assert_close(torch.autograd.grad(target.sum(), x), torch.autograd.grad(expected.sum(), x))
    with pytest.raises(RuntimeError, match="leaf Variable"):
        ours(name)(x, 0.3, True, True)


def test_a_result_can_be_changed_in_place():
    x = noise(2, 3, 4).requires_grad_()
    djt.dropout(x, 0.5, key=KEY).relu_().sum().backward()
    assert torch.equal(x.grad, 2.0 * (x > 0) * torch.tensor(stream.mask(KEY, x.shape, 0.5)))


def test_native_dropout():
    x = torch.ones(2, 3, 4, dtype=torch.float64, requires_grad=True)
    y, mask = djt.native_dropout(x, 0.5, None, key=KEY)
    assert_close(mask, torch.tensor(stream.mask(KEY, x.shape, 0.5)))
    assert torch.equal(torch.autograd.grad(y.sum(), x)[0], y)
    y, mask = djt.native_dropout(x[:0], 0.5, True)  # Here PyTorch wrongly gives a float mask.
    assert (y.shape, mask.shape, mask.dtype) == ((0, 3, 4), (0, 3, 4), torch.bool)
    y, mask = djt.native_dropout(x, 1.0, True)
    assert not y.any() and not mask.any() and not torch.autograd.grad(y.sum(), x)[0].any()


def test_the_generator_gives_the_key():
    x = torch.ones(256)
    first, second = seeded(djt.dropout, x), djt.dropout(x)
    assert torch.equal(seeded(djt.dropout, x), first) and not torch.equal(first, second)
    state = torch.get_rng_state()
    assert djt.dropout(x, 0.5, False) is x and djt.dropout(x, 0) is x
    assert torch.equal(djt.dropout(x, key=torch.tensor(KEY)), djt.dropout(x, key=KEY))
    assert torch.equal(torch.get_rng_state(), state)


def test_the_layout_changes_no_mask():
    x = noise(2, 3, 4, 5)
    moved = x.contiguous(memory_format=torch.channels_last)
    assert torch.equal(djt.dropout(moved, key=KEY), djt.dropout(x, key=KEY))
    negated = torch.complex(x, -x).conj().imag
    assert negated.is_neg() and torch.equal(djt.dropout(negated, key=KEY), djt.dropout(x, key=KEY))


@pytest.mark.parametrize("name", SHAPES)
def test_backward_keeps_only_the_key(name):
    saved = []
    with torch.autograd.graph.saved_tensors_hooks(lambda x: saved.append(x) or x, lambda x: x):
        ours(name)(noise(*SHAPES[name][0]).requires_grad_(), 0.3, True)
    assert [tensor.nbytes for tensor in saved] == [16]


@pytest.mark.parametrize(
    ("key", "error", "message"),
    [
        (42, TypeError, "key must be a uint64 tensor or array, .* got int"),
        (torch.zeros(2, dtype=torch.int64), TypeError, "got torch.int64"),
        (torch.zeros(3, dtype=torch.uint64), ValueError, "last extent of 2"),
        (dj.split(KEY, 3), ValueError, "must be one key"),
    ],
)
def test_bad_keys(key, error, message):
    with pytest.raises(error, match=message):
        djt.dropout(torch.ones(3), key=key)


@pytest.mark.parametrize("name", SHAPES)
@pytest.mark.parametrize("requires_grad", [False, True])
def test_a_subclass_is_kept(name, requires_grad):
    class Marked(torch.Tensor):
        pass

    x = noise(*SHAPES[name][0]).requires_grad_(requires_grad)
    y = ours(name)(x.as_subclass(Marked), 0.3, True, key=KEY)
    assert type(y) is Marked and y.requires_grad == requires_grad
    assert torch.equal(y, ours(name)(x, 0.3, True, key=KEY))
    assert type(ours(name)(torch.nn.Parameter(x), 0.3, True)) is torch.Tensor


@pytest.mark.parametrize("name", FUNCTIONAL)
def test_an_inference_tensor_is_written_only_in_inference_mode(name):
    with torch.inference_mode():
        x = noise(*SHAPES[name][0])
        expected = ours(name)(x, 0.3, True, key=KEY)
        assert torch.equal(ours(name)(x, 0.3, True, True, key=KEY), expected)
    for drop in (theirs(name), ours(name)):
        with pytest.raises(RuntimeError, match="Inplace update to inference tensor"):
            drop(x, 0.3, True, True)
