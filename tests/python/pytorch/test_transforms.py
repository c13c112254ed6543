"""dropjit.torch under torch.func and the rest of autograd."""

import pytest
import stream
import torch
from torch import func, vmap
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint
from variants import SHAPES, formula, noise, ours, seeded

import dropjit as dj
import dropjit.torch as djt

KEY = dj.key(9)
KEYS = torch.tensor(dj.split(KEY, 3))


def distinct(rows):
    return len(rows.flatten(0, -2).unique(dim=0))


def launches_in(work):
    before = dj.stats()["launches"]
    result = work()
    return result, dj.stats()["launches"] - before


@pytest.mark.parametrize("batched", [True, False])
@pytest.mark.parametrize(("mode", "masks"), [("same", 1), ("different", 4)])
def test_vmap_is_one_launch(batched, mode, masks):
    x = torch.ones(4, 64)
    f = vmap(lambda row: djt.dropout(row if batched else x[0]), randomness=mode)
    y, launches = launches_in(lambda: f(x))
    assert (y.shape, distinct(y), launches) == ((4, 64), masks, 1)
    assert y.unique().tolist() == [0, 2]


@pytest.mark.parametrize("batched", [True, False])
@pytest.mark.parametrize("outer", ["same", "different"])
@pytest.mark.parametrize("inner", ["same", "different"])
def test_nested_vmap(batched, outer, inner):
    x = torch.ones(3, 4, 64)
    f = vmap(lambda row: djt.dropout(row if batched else x[0, 0]), randomness=inner)
    y, launches = launches_in(lambda: vmap(f, randomness=outer)(x))
    across_outer, across_inner = (
        (3 if outer == "different" else 1),
        (4 if inner == "different" else 1),
    )
    assert (distinct(y[:, 0]), distinct(y[0])) == (across_outer, across_inner)
    assert (distinct(y), launches) == (across_outer * across_inner, 1)


def test_an_error_level_refuses_a_draw():
    inner = vmap(djt.dropout, randomness="different")
    with pytest.raises(RuntimeError, match="randomness error mode"):
        vmap(inner)(torch.ones(2, 2, 8))


@pytest.mark.parametrize("mode", ["error", "same", "different"])
def test_an_explicit_key_is_plain_data(mode):
    x = noise(5, 3)

    def drop(key, x):
        return djt.dropout(x, key=key)

    loop = torch.stack([drop(key, column) for key, column in zip(KEYS, x.T, strict=True)])
    assert torch.equal(vmap(drop, (0, 1), randomness=mode)(KEYS, x), loop)
    assert torch.equal(vmap(drop, (1, 1), randomness=mode, chunk_size=2)(KEYS.T, x), loop)
    shared = torch.stack([drop(KEY, column) for column in x.T])
    assert torch.equal(vmap(drop, (None, 1), randomness=mode)(KEY, x), shared)


@pytest.mark.parametrize("name", SHAPES)
def test_per_sample_gradients(name):
    shape, mask_shape = SHAPES[name]
    weight, x = noise(*shape), noise(3, *shape, seed=1)
    masks = torch.stack([torch.tensor(stream.mask(key, mask_shape, 0.3)) for key in KEYS])

    def each(drop, randomness):
        return vmap(func.grad(lambda w, x, r: drop(w * x, r).sin().sum()), (None, 0, 0))(
            weight, x, randomness
        )

    found, launches = launches_in(
        lambda: each(lambda x, key: ours(name)(x, 0.3, True, key=key), KEYS)
    )
    assert_close(found, each(lambda x, mask: formula(name, x, mask, 0.3), masks))
    assert launches <= (2 if shape == mask_shape else 4)  # A shared mask has a kernel to itself.


@pytest.mark.parametrize("mode", ["same", "different"])
def test_backward_uses_the_masks_that_the_generator_gave(mode):
    def loss(x):
        y = djt.dropout(x)
        return y.sum(), y

    gradients, y = vmap(func.grad(loss, has_aux=True), randomness=mode)(torch.ones(4, 64))
    assert torch.equal(gradients, y)

    x = torch.ones(64, requires_grad=True)
    y = vmap(lambda _: djt.dropout(x), randomness=mode)(torch.ones(4))
    assert torch.equal(torch.autograd.grad(y.sum(), x)[0], y.sum(0))

    x = torch.ones(64, 4, requires_grad=True)
    y = vmap(djt.dropout, 1, 1, randomness=mode)(x)
    assert torch.equal(torch.autograd.grad(y.sum(), x)[0], y)


def test_inplace_under_per_sample_gradients():
    def each(inplace):
        gradient = func.grad(lambda x: djt.dropout(x * x, inplace=inplace).sin().sum())
        return seeded(vmap(gradient, randomness="different"), noise(4, 64))

    assert torch.equal(each(True), each(False))
    with pytest.raises(RuntimeError, match="vmap: inplace"):
        shared = torch.ones(8)
        vmap(lambda _: djt.dropout(shared, inplace=True), randomness="different")(torch.ones(4))


@pytest.mark.parametrize("name", ["dropout", "alpha_dropout", "native_dropout"])
def test_jacobians_and_hessians(name):
    x = noise(6)
    mask = torch.tensor(stream.mask(KEY, (6,), 0.3))
    jacobian = torch.autograd.functional.jacobian
    for transform in (
        func.jacrev,
        func.jacfwd,
        func.hessian,
        lambda f: func.jacrev(func.jacrev(f)),
        lambda f: func.jacfwd(func.jacfwd(f)),
        lambda f: func.jacrev(func.jacfwd(f)),
        lambda f: lambda x: func.jvp(f, (x,), (x.cos(),)),
        lambda f: lambda x: jacobian(f, x, vectorize=True),
        lambda f: lambda x: jacobian(f, x, vectorize=True, strategy="forward-mode"),
    ):
        found = transform(lambda x: ours(name)(x.exp(), 0.3, True, key=KEY).sin())(x)
        assert_close(found, transform(lambda x: formula(name, x.exp(), mask, 0.3).sin())(x))


def test_jacobians_with_the_generator():
    x = torch.ones(64)
    expected = torch.diag(seeded(djt.dropout, x))
    found, launches = launches_in(lambda: seeded(func.jacrev(djt.dropout), x))
    assert torch.equal(found, expected) and launches == 2
    assert torch.equal(seeded(func.jacfwd(djt.dropout, randomness="same"), x), expected)
    assert torch.equal(*func.jvp(djt.dropout, (x,), (x,)))


def test_batched_gradients_are_one_launch_and_keep_their_graph():
    x = noise(6).requires_grad_()
    y = djt.dropout(x * x, key=KEY).sin()
    rows = torch.eye(6, dtype=x.dtype)
    (jacobian,), launches = launches_in(
        lambda: torch.autograd.grad(y, x, rows, is_grads_batched=True, create_graph=True)
    )
    scale = 2.0 * torch.tensor(stream.mask(KEY, (6,), 0.5))
    expected = 2 * x * scale * (x * x * scale).cos()
    assert launches == 1
    assert_close(jacobian, torch.diag(expected))
    assert_close(torch.autograd.grad(jacobian.sum(), x), torch.autograd.grad(expected.sum(), x))


@pytest.mark.parametrize("drop", [djt.dropout, djt.fuse(lambda key, x: dj.dropout(key, x, 0.5))])
def test_batched_gradients_inside_batched_gradients(drop):
    x = noise(6).requires_grad_()
    y, rows, factors = drop(x, key=KEY), torch.eye(6, dtype=x.dtype), noise(2)

    def jacobian(factor):
        return torch.autograd.grad(y, x, rows * factor, retain_graph=True, is_grads_batched=True)[0]

    found = torch._vmap_internals._vmap(jacobian)(factors)
    assert torch.equal(found, torch.stack([jacobian(factor) for factor in factors]))


@pytest.mark.parametrize("use_reentrant", [True, False])
def test_checkpointing(use_reentrant):
    def layer(x):
        return djt.dropout(djt.dropout(x.sin()).exp()).square()

    def gradient(f):
        x = noise(64).requires_grad_()
        y = seeded(f, x)
        djt.dropout(x)  # The generator moves on before backward.
        y.sum().backward()
        return x.grad

    found = gradient(lambda x: checkpoint(layer, x, use_reentrant=use_reentrant))
    assert torch.equal(found, gradient(layer))


def test_autocast():
    weight = noise(8, 8, dtype=torch.float32).requires_grad_()
    with torch.autocast("cpu", torch.bfloat16):
        hidden = weight @ weight
        y = djt.dropout(hidden, key=KEY)
        assert (y.dtype, djt.dropout(weight).dtype) == (torch.bfloat16, torch.float32)
    expected = hidden * 2 * torch.tensor(stream.mask(KEY, (8, 8), 0.5))
    assert torch.equal(y, expected)
    found = torch.autograd.grad(y.sum(), weight, retain_graph=True)
    assert_close(found, torch.autograd.grad(expected.sum(), weight))


def test_inference_mode_and_meta_tensors():
    with torch.inference_mode():
        assert distinct(vmap(djt.dropout, randomness="different")(torch.ones(4, 64))) == 4
    y, mask = djt.native_dropout(torch.ones(3, 5, device="meta", dtype=torch.bfloat16), 0.5, True)
    assert y.is_meta and (y.shape, y.dtype, mask.dtype) == ((3, 5), torch.bfloat16, torch.bool)
