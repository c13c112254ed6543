"""What a fused function captures. Every derivative is that of the function that forward ran."""

import collections
import dataclasses
import functools
import logging
import random
import tracemalloc
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor
from operator import attrgetter
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import func, nn, vmap
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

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
def test_a_captured_flag_is_followed_and_each_backward_keeps_its_own(training):
    module, x = nn.Dropout().train(training), ones(64)
    f = djt.fuse(lambda key, x: dj.dropout(key, x, 0.5, module.training))
    first = f(x)
    module.train(not training)
    second = f(x)
    assert bool((first == 0).any()) == training and bool((second == 0).any()) != training
    assert torch.equal(gradient(first, x), first) and torch.equal(gradient(second, x), second)


FACTOR = 2.0


def global_factor():
    return FACTOR


class Holder(nn.Module):
    shared = 2.0

    def __init__(self):
        super().__init__()
        self.factor, self.inner = 2.0, nn.Sequential(nn.Identity(), nn.Dropout(0.5))
        self.history = collections.deque([2.0])
        self.config = SimpleNamespace(table={"factor": [2.0]})
        self.slotted, self.aliased, self.lazy = Slotted(2.0), Aliased(), None
        self.array, self.large, self.tensor = (
            np.full(4, 2.0),
            np.full(2**18, 2.0),
            torch.ones(4) * 2,
        )

    @property
    def doubled(self):
        return self.helper() * 2

    def helper(self):
        return self.factor / 2

    def body(self, key, x):
        return x * self.factor

    def filled_in(self):
        if self.lazy is None:
            self.lazy = 2.0
        return self.lazy


@dataclasses.dataclass(slots=True)
class Slotted:
    factor: float


class Aliased:
    def __init__(self):
        self.factor, self.names = 2.0, {"alias": "factor"}

    def __getattr__(self, name):
        return super().__getattribute__(self.names[name])


def setting(path, value=3.0):
    owner, _, name = f"m.{path}".rpartition(".")
    return lambda m: setattr(attrgetter(owner)(SimpleNamespace(m=m)), name, value)


def times(read):
    return lambda m: lambda key, x: x * read(m)


# For each way that a function can capture the factor 2: a maker of the function, and a setter that
# changes the factor to 3.
ROUTES = {
    "closure": (times(lambda m: m.factor), setting("factor")),
    "bound method": (lambda m: m.body, setting("factor")),
    "partial": (lambda m: functools.partial(Holder.body, m), setting("factor")),
    "default": (lambda m: lambda key, x, m=m: x * m.factor, setting("factor")),
    "inside a transform": (lambda m: dj.vmap(m.body, (None, 0)), setting("factor")),
    "inside jit": (lambda m: dj.jit(m.body), setting("factor")),
    "property": (times(lambda m: m.doubled), setting("factor")),
    "computed name": (times(lambda m: getattr(m, "FACTOR".lower())), setting("factor")),
    "class attribute": (times(lambda m: m.shared), setting("shared")),
    "submodule": (times(lambda m: 4 * m.inner[1].p), setting("inner.1.p", 0.75)),
    "slot": (times(lambda m: m.slotted.factor), setting("slotted.factor")),
    "lazy attribute": (times(Holder.filled_in), setting("lazy")),
    "container": (
        times(lambda m: m.config.table["factor"][0]),
        lambda m: m.config.table["factor"].insert(0, 3.0),
    ),
    "alias": (times(lambda m: m.aliased.alias), setting("aliased.factor")),
    "weak reference": (
        lambda m: lambda key, x, m=weakref.ref(m): x * m().factor,  # noqa: B008
        setting("factor"),
    ),
    "deque": (times(lambda m: m.history[-1]), lambda m: m.history.append(3.0)),
    "cached function": (
        lambda m: lambda key, x, get=functools.cache(weakref.ref(m)): x * get().factor,  # noqa: B008
        setting("factor"),
    ),
    "new attribute": (times(lambda m: getattr(m, "added", 2.0)), setting("added")),
    "global": (times(lambda m: global_factor()), lambda m: globals().update(FACTOR=3.0)),
    "rebound tensor": (times(lambda m: m.tensor), setting("tensor", torch.full((4,), 3.0))),
    "computed by PyTorch": (times(lambda m: m.tensor.flip(0)), lambda m: m.tensor.data.add_(1)),
    "item": (times(lambda m: m.tensor[0].item()), lambda m: m.tensor.add_(1)),
    "tolist": (times(lambda m: m.tensor.tolist()[0]), lambda m: m.tensor.add_(1)),
    "computed by NumPy": (times(lambda m: m.array + 0), lambda m: m.array.fill(3)),
    "from a large array": (times(lambda m: m.large.max()), lambda m: m.large.fill(3)),
}


@pytest.mark.parametrize("route", ROUTES)
def test_state_is_followed_by_any_route(route, monkeypatch):
    monkeypatch.setitem(globals(), "FACTOR", 2.0)
    make, change = ROUTES[route]
    module, x = Holder(), ones(4)
    f = djt.fuse(make(module))
    f(x)
    before, traces = f(x), dj.stats()["traces"]
    assert f(x).tolist() == [2] * 4 and dj.stats()["traces"] == traces
    change(module)
    after = f(x)
    assert after.tolist() == gradient(after, x).tolist() == [3] * 4
    assert gradient(before, x).tolist() == [2] * 4


def test_only_a_change_that_it_can_see_runs_the_function_again():
    module, runs = Holder(), []
    f = djt.fuse(lambda key, x: runs.append(1) or dj.dropout(key, x, 0.5, module.training))
    for step in range(6):
        module.train(step % 2 == 0).factor = step
        assert bool(f(ones(64)).all()) != module.training
    assert len(runs) == 2


def test_the_state_of_other_packages_and_the_items_of_huge_containers_are_left_out():
    samples, runs = [{"step": 0} for _ in range(100_000)], []

    @djt.fuse
    def f(key, x):
        runs.append(logging.getLogger("fuse").debug("traced"))
        # pytest rewrites this into calls through which all of pytest's own objects can be reached.
        assert x.ndim == 1
        return x * len(samples)

    for step in range(3):
        samples[0]["step"] = step
        assert f(ones(1)) == 100_000
    samples.pop()
    assert f(ones(1)) == 99_999 and len(runs) == 2


def test_a_compiled_graph_refuses_a_captured_flag_that_has_changed():
    module = nn.Dropout()
    fused = djt.fuse(lambda key, x: dj.dropout(key, x, 0.5, module.training))
    f = compiled(lambda x: fused(x))
    y = f(x := ones(64))
    module.eval()
    with pytest.raises(RuntimeError, match="has changed since torch.compile saw it"):
        f(x)
    assert torch.equal(gradient(y, x), y)


@pytest.mark.parametrize("wrap", [lambda f: f, lambda f: compiled(lambda x: f(x))])
def test_whether_a_call_takes_a_key_depends_on_that_call_alone(wrap):
    f = wrap(djt.fuse(lambda key, x: dj.dropout(key, x, 0.5) if x.shape[0] > 4 else x * 1.0))
    x = ones(3, 1000)
    y = checkpoint(lambda x: functional.dropout(f(x), 0.5), x, use_reentrant=False)
    assert not f(ones(8, 1000)).all()
    assert torch.equal(gradient(y, x), y)


GENERATORS = SimpleNamespace(
    numpy=np.random.default_rng(0), torch=torch.Generator(), python=random.Random(0)
)


@pytest.mark.parametrize(
    ("noise", "source"),
    [
        (lambda: torch.randn(4), "PyTorch's global generator"),
        (lambda: torch.empty(4).normal_(generator=torch.default_generator), "PyTorch's global"),
        (lambda: functional.dropout(torch.ones(4)), "PyTorch's global generator"),
        (lambda: float(torch.rand(()) < 2), "PyTorch's global generator"),
        (lambda: np.random.randn(4), "NumPy's global generator"),
        (lambda: random.random(), "Python's global generator"),
        (lambda: GENERATORS.numpy.normal(size=4), "a captured Generator"),
        (lambda: torch.randn(4, generator=GENERATORS.torch), "a captured Generator"),
        (lambda: GENERATORS.python.random(), "a captured Random"),
    ],
)
def test_a_draw_from_another_generator_is_refused(noise, source):
    f = djt.fuse(lambda key, x: x + noise())
    for _ in range(2):
        with pytest.raises(RuntimeError, match=f"drew from {source}.*Draw from the key"):
            f(ones(4))


def test_a_generator_that_the_function_seeds_gives_a_constant():
    def noise():
        return torch.randn(4, generator=torch.Generator().manual_seed(1))

    assert torch.equal(djt.fuse(lambda key, x: x * noise())(ones(4)), noise())


@pytest.mark.parametrize("draw", [torch.rand, np.random.rand])
def test_the_draws_of_another_thread_are_not_the_functions(draw):
    weight = torch.ones(2)

    def meanwhile():
        pool.submit(draw, 1).result()

    with ThreadPoolExecutor(1) as pool:
        f = djt.fuse(lambda key, x: meanwhile() or x * (weight * 2))
        assert f(ones(2)).tolist() == [2, 2]
        with pytest.raises(RuntimeError, match="drew from"):
            djt.fuse(lambda key, x: meanwhile() or x + draw(2))(ones(2))


def test_pytorchs_own_work_inside_a_trace():
    w, x = torch.ones(4, 4), torch.ones(4, 4)
    helper = compiled(lambda w: w + 1)
    for constant in (
        lambda: djt.dropout(w, key=dj.key(1)),
        lambda: helper(w),
        lambda: functional.scaled_dot_product_attention(w, w, w),
        lambda: functional.rrelu(w),
        lambda: torch.complex(w, w).conj().abs(),
    ):
        with warnings.catch_warnings():
            warnings.simplefilter("error", RuntimeWarning)
            assert torch.equal(dj.jit(lambda x: x * constant())(x), constant())  # noqa: B023
            assert torch.equal(djt.fuse(lambda key, x: x * constant())(x), constant())  # noqa: B023


def test_a_variable_that_the_function_writes_is_still_followed():
    settings, module = collections.defaultdict(float, p=2.0), Holder()

    def body(key, x):
        settings["runs"] += 1
        module.factor = min(module.factor, 1.0)
        return x * settings["p"] * module.factor + settings["bias"]

    f = djt.fuse(body)
    assert f(ones(1)) == f(ones(1)) == 2 and settings["runs"] == 1
    settings["p"] = 3.0
    assert f(ones(1)) == 3
    module.factor = 0.5
    assert f(ones(1)) == 1.5


def test_grad_mode_is_followed():
    f = djt.fuse(lambda key, x: x * (2 if torch.is_grad_enabled() else 3))
    assert f(ones(1)) == 2 and torch.no_grad()(f)(ones(1)) == 3 and f(ones(1)) == 2


def test_a_compiled_graph_goes_on_after_a_change_that_makes_no_difference():
    module, state = Holder(), {"p": 3.0, "step": 0}
    fused = djt.fuse(lambda key, x: module.body(key, x) * state["p"] * (module.tensor / 2))
    f = compiled(lambda x: fused(x))
    for step in range(3):
        state["step"] = step
        setattr(module, f"note{step}", step)
        assert f(ones(4)).tolist() == [6] * 4
    module.tensor.add_(2)
    with pytest.raises(RuntimeError, match="has changed since torch.compile saw it"):
        f(ones(4))


def test_jit_warns_of_a_draw_from_pytorch():
    with pytest.warns(RuntimeWarning, match="drew from PyTorch's global generator"):
        dj.jit(lambda x: x + torch.randn(4))(torch.ones(4))


@pytest.mark.parametrize(
    "view",
    [
        lambda w: w,
        lambda w: w.T,
        lambda w: w[::-1, 1::2],
        lambda w: np.broadcast_to(w[:, -1:], (200, 9)),
    ],
)
def test_a_write_to_one_element_of_a_captured_array_is_seen_without_a_copy(view):
    memory = np.ones((200, 4000), np.float32)
    weight = view(memory)
    f, x = djt.fuse(lambda key, x: x * weight), ones(*weight.shape)
    f(x).sum().backward()
    tracemalloc.start()
    f(x).sum().backward()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < memory.nbytes / 16

    y = f(x)
    memory[77, -1] = 2
    with pytest.raises(RuntimeError, match="modified in place"):
        y.sum().backward()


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


@pytest.mark.parametrize(
    ("draws", "message"),
    [(lambda n: n == 20, "a mask, but drew none"), (lambda n: n != 20, "no mask, but drew one")],
)
def test_a_dynamic_graph_takes_a_key_for_all_its_shapes_or_for_none(draws, message):
    fused = djt.fuse(lambda key, x: dj.dropout(key, x, 0.5, draws(len(x))))
    f = compiled(lambda x: fused(x), dynamic=True)
    assert bool(f(torch.ones(64)).all()) != draws(64)
    with pytest.raises(RuntimeError, match=f"{message} when torch.compile traced it"):
        f(torch.ones(20))
