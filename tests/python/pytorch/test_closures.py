"""What a fused function captures. Every derivative is that of the function that forward ran."""

import numpy as np
import pytest
import torch
from torch import func, nn, vmap
from variants import seeded

import dropjit as dj
import dropjit.torch as djt


def ones(*shape):
    return torch.ones(shape, requires_grad=True)


def gradient(y, x):
    return torch.autograd.grad(y.sum(), x)[0]


def compiled(function, **options):
    torch.compiler.reset()
    return torch.compile(function, fullgraph=True, backend="aot_eager", **options)


def test_a_loop_variable():
    y = x = ones(64)
    for p in (0.5, 0.75):
        y = djt.fuse(lambda key, x: dj.dropout(key, x, p))(y, key=dj.key(int(4 * p)))  # noqa: B023
    assert set(y.tolist()) == {0, 8} and torch.equal(gradient(y, x), y)


def test_a_rebound_tensor():
    x, total = ones(2), 0
    for mask in torch.eye(2):
        total = total + djt.fuse(lambda key, x: x * mask)(x)  # noqa: B023
    assert gradient(total, x).tolist() == [1, 1]


@pytest.mark.parametrize("training", [False, True])
def test_a_captured_flag_is_that_of_the_first_call(training):
    module, x = nn.Dropout().train(training), ones(64)
    f = djt.fuse(lambda key, x: dj.dropout(key, x, 0.5, module.training))
    first = seeded(f, x)
    module.train(not training)
    second = seeded(f, x)
    assert bool((first == 0).any()) == training and torch.equal(second, first)
    assert torch.equal(gradient(first, x), first) and torch.equal(gradient(second, x), first)


def test_the_function_runs_once_for_each_signature():
    calls = []

    @djt.fuse
    def f(key, x, factor):
        calls.append(x.shape)
        return x * x * factor * len(calls)

    def g(x):
        return f(x, 3.0)

    x = ones(4)
    y = g(x)
    assert y.tolist() == [3] * 4
    (first,) = torch.autograd.grad(y.sum(), x, create_graph=True)
    assert first.tolist() == gradient(first, x).tolist() == [6] * 4
    assert func.jvp(g, (x,), (x,))[1].tolist() == [6] * 4
    assert torch.equal(vmap(func.grad(lambda x: g(x).sum()))(ones(3, 4)), torch.full((3, 4), 6.0))
    assert torch.equal(func.hessian(lambda x: g(x).sum())(x), 6 * torch.eye(4))
    rows = torch.autograd.grad(g(x), x, torch.eye(4), is_grads_batched=True)[0]
    assert torch.equal(rows, 6 * torch.eye(4))
    strided = ones(8)
    assert gradient(g(strided[::2]), strided).tolist() == [6, 0] * 4
    assert gradient(compiled(g)(x), x).tolist() == [6] * 4
    assert calls == [(4,)]

    other, pending = ones(2), g(x)
    assert gradient(g(other), other).tolist() == [12] * 2
    assert gradient(pending, x).tolist() == [6] * 4


def test_a_number_and_a_tensor_of_rank_0_are_told_apart():
    f, x = djt.fuse(lambda key, x, factor: x * factor), torch.tensor(1.0, requires_grad=True)
    for factor in (2.0, torch.tensor(2.0, dtype=torch.float64)):
        y = f(x, factor)
        assert y.dtype == (x * factor).dtype and gradient(y, x) == 2


def test_results_keep_the_nesting_of_their_own_signature():
    f = djt.fuse(lambda key, x: x if x.ndim == 1 else [x] * x.ndim if x.ndim == 2 else (x,))
    f(ones(2)), f(ones(2, 2))
    assert isinstance(f(ones(2)), torch.Tensor) and isinstance(f(ones(2, 2)), list)
    with pytest.raises(TypeError, match="nested differently"):
        f(ones(2, 2, 2))


def test_a_capture_is_read_anew_wherever_it_has_gone():
    x, weight = ones(1024), torch.ones(1024)
    f = djt.fuse(lambda key, x: x * weight)
    changes = (
        (1, lambda: None),
        (2, lambda: weight.mul_(2)),
        (4, lambda: weight.share_memory_().mul_(2)),
        (5, lambda: setattr(weight, "data", torch.full((1024,), 5.0))),
    )
    for expected, change in changes:
        change()
        y = f(x)
        assert (y == expected).all() and torch.equal(gradient(y, x), y)


def test_a_capture_that_comes_to_require_grad():
    weight = nn.Parameter(torch.ones(4), requires_grad=False)
    f = djt.fuse(lambda key, x: x * weight)
    f(ones(4)).sum().backward()
    weight.requires_grad_(True)
    with pytest.raises(TypeError, match="requires grad.*pass the tensor as an argument"):
        f(ones(4))


@pytest.mark.parametrize("warm", [False, True])
@pytest.mark.parametrize(
    ("make", "change", "message"),
    [
        (torch.ones, lambda w: w.mul_(2), "modified in place between forward and backward"),
        (np.ones, lambda w: w.fill(2), "modified in place between forward and backward"),
        (torch.ones, lambda w: setattr(w, "data", w * 2), "has changed its memory"),
        (torch.ones, lambda w: w.share_memory_(), "has changed its memory"),
    ],
)
def test_a_capture_that_changes_before_backward(make, change, message, warm):
    weight = make(4)
    f = djt.fuse(lambda key, x: x * weight)
    if warm:
        f(ones(4)).sum().backward()
    y = f(ones(4))
    change(weight)
    with pytest.raises(RuntimeError, match=message):
        y.sum().backward()


def test_a_capture_in_a_compiled_graph():
    x, weight = ones(4), torch.full((4,), 2.0)
    fused = djt.fuse(lambda key, x: x * weight)
    f = compiled(lambda x: fused(x))
    assert gradient(f(x), x).tolist() == [2] * 4
    y = f(x)
    weight.mul_(2)
    assert f(x).tolist() == [4] * 4
    with pytest.raises(RuntimeError, match="modified in place after torch.compile"):
        y.sum().backward()
    weight.share_memory_()
    with pytest.raises(RuntimeError, match="has changed its memory"):
        f(x)


def test_a_dynamic_graph_that_drew_nothing_does_not_draw_from_a_blank_key():
    module = nn.Dropout().eval()
    fused = djt.fuse(lambda key, x: dj.dropout(key, x, 0.5, module.training))
    f = compiled(lambda x: fused(x), dynamic=True)
    assert f(torch.ones(8)).all()
    module.train()
    with pytest.raises(RuntimeError, match="drew none when torch.compile traced it"):
        f(torch.ones(20))
