"""A forward pass that is repeated in backward draws the masks that it drew the first time."""

import contextlib
import gc
import weakref

import pytest
import torch
from torch import func, nn
from torch.autograd.graph import save_on_cpu, saved_tensors_hooks
from torch.nn.functional import dropout
from torch.utils.checkpoint import checkpoint
from torch.utils.flop_counter import FlopCounterMode
from variants import noise, seeded

import dropjit as dj
import dropjit.torch as djt

# Under `install`, PyTorch handles the first size. For backward, dropjit saves the mask at the
# second size, and the key at the third.
sizes = pytest.mark.parametrize("size", [500, 2000, 70_000])
reentrant_or_not = pytest.mark.parametrize("use_reentrant", [True, False])


def layer(x):
    return dropout(dropout(x.sin()).exp()).square()


def offloading(x):
    with save_on_cpu():
        y = dropout(x)
    return y.sin()


def gradient(f, size, backward_context=contextlib.nullcontext):
    x = noise(size).requires_grad_()
    with djt.install():
        f(x)  # Warm up, so that the seeded call runs a compiled graph and does not compile one.
        y = seeded(f, x)
    with backward_context():
        y.sum().backward()
    return x.grad


@reentrant_or_not
@pytest.mark.parametrize("backward_context", [djt.install, contextlib.nullcontext])
@sizes
def test_backward_may_come_after_uninstall(use_reentrant, backward_context, size):
    def f(x):
        return checkpoint(layer, x, use_reentrant=use_reentrant)

    assert torch.equal(gradient(f, size, backward_context), gradient(layer, size))


@pytest.mark.parametrize(
    "drop", [djt.dropout, djt.fuse(lambda key, x: dj.dropout(key, x, 0.5))], ids=["dropout", "fuse"]
)
def test_a_dispatch_mode_may_watch_only_the_forward(drop):
    x = torch.ones(1000, requires_grad=True)
    with FlopCounterMode(display=False):
        y = checkpoint(drop, x, use_reentrant=False)
    y.sum().backward()
    assert torch.equal(x.grad, y)
    assert not y.all()


INSIDE = {
    "a checkpoint": lambda x: checkpoint(dropout, x, use_reentrant=False).sin(),
    "other hooks": offloading,
    "jvp": lambda x: func.jvp(layer, (x,), (x,))[0],
    "a compiled function": torch.compile(layer, backend="aot_eager", fullgraph=True),
}


@pytest.mark.filterwarnings("ignore:.*torch.jit.script")
@reentrant_or_not
@pytest.mark.parametrize("inside", INSIDE)
def test_whatever_is_inside_the_checkpoint(use_reentrant, inside):
    def f(x):
        return checkpoint(INSIDE[inside], x, use_reentrant=use_reentrant)

    assert torch.equal(gradient(f, 70_000), gradient(INSIDE[inside], 70_000, djt.install))


class OwnCheckpoint(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.x, ctx.state = x.detach(), torch.get_rng_state()
        return layer(x)

    @staticmethod
    def backward(ctx, cotangent):
        with torch.random.fork_rng([]), torch.enable_grad():
            torch.set_rng_state(ctx.state)
            return torch.autograd.grad(layer(ctx.x.requires_grad_()), ctx.x, cotangent)


def test_a_checkpoint_that_is_not_pytorchs():
    assert torch.equal(gradient(OwnCheckpoint.apply, 2000), gradient(layer, 2000))


def test_what_it_keeps_is_freed_with_its_result():
    gc.disable()
    try:
        with djt.install():
            y = OwnCheckpoint.apply(noise(2000).requires_grad_())
        kept = weakref.ref(y.grad_fn.x)
        del y
        assert kept() is None
    finally:
        gc.enable()


class Tagged(torch.Tensor):
    pass


@reentrant_or_not
@pytest.mark.parametrize("way", ["install", "patch"])
@sizes
def test_a_parameter_that_is_recomputed_as_a_plain_tensor(use_reentrant, way, size):
    module = djt.patch(nn.Dropout()) if way == "patch" else nn.Dropout()
    weight = nn.Parameter(torch.ones(size))
    with djt.install() if way == "install" else contextlib.nullcontext():
        with saved_tensors_hooks(lambda x: x.detach().clone(), lambda x: x):
            y = checkpoint(module, weight, use_reentrant=use_reentrant)
        y.sum().backward()
    assert torch.equal(weight.grad, y)


@sizes
def test_the_class_of_a_tensor_does_not_change_its_mask(size):
    x = torch.ones(size)
    with djt.install():
        assert torch.equal(seeded(dropout, x.as_subclass(Tagged)), seeded(dropout, x))
