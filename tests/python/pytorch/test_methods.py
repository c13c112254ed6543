"""A fused method follows its module: flags, numbers, parameters, buffers and submodules."""

import copy
import functools
import gc
import pickle
import weakref
from types import SimpleNamespace

import numpy as np
import pytest
import stream
import torch
from torch import func, nn, vmap
from torch.nn import functional
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint
from variants import noise, seeded

import dropjit as dj
import dropjit.torch as djt

KEY = torch.tensor(dj.key(3))


class Block(nn.Module):
    def __init__(self, seed=0):
        super().__init__()
        self.p, self.activation, self.config = 0.5, dj.relu, SimpleNamespace(shift=0.0)
        self.norm, self.unread = nn.LayerNorm(64, dtype=torch.float64), nn.Linear(2, 2)
        self.gain = nn.Parameter(noise(64, seed=seed))
        self.register_buffer("offset", noise(64, seed=seed + 1))

    @djt.fuse
    def forward(self, key, x):
        """A block."""
        y = dj.dropout(key, self.activation(self.scaled(x)), self.p, self.training)
        return dj.layer_norm(y + self.offset, self.norm.weight, self.norm.bias, self.norm.eps)

    def scaled(self, x):
        return x * (1 + self.gain) + self.config.shift

    def reference(self, x):
        y = getattr(functional, self.activation.__name__)(self.scaled(x))
        if self.training:
            y = y * torch.tensor(stream.mask(KEY, x.shape, self.p)) / (1 - self.p)
        return self.norm(y + self.offset)


def check(module, call, x=None):
    x = noise(4, 64, seed=9) if x is None else x
    parameters = [module.gain, module.norm.weight, module.norm.bias]
    found, expected = call(x, key=KEY), module.reference(x)
    assert_close(found, expected)
    assert_close(*(torch.autograd.grad(y.sin().sum(), parameters) for y in (found, expected)))


CHANGES = [
    lambda m: None,
    lambda m: m.eval(),
    lambda m: m.train(),
    lambda m: setattr(m, "p", 0.25),
    lambda m: setattr(m, "p", 0.75),
    lambda m: setattr(m.norm, "eps", 0.5),
    lambda m: m.gain.data.mul_(2),
    lambda m: setattr(m, "gain", nn.Parameter(noise(64, seed=5))),
    lambda m: m.load_state_dict(Block(7).state_dict()),
    lambda m: setattr(m, "activation", dj.silu),
]


in_one_graph = pytest.mark.from_torch("2.12")


@pytest.mark.parametrize("fullgraph", [None, False, pytest.param(True, marks=in_one_graph)])
@torch._dynamo.config.patch(recompile_limit=16)
def test_it_follows_each_change(fullgraph):
    torch.compiler.reset()
    module = call = Block()
    if fullgraph is not None:
        call = torch.compile(module, fullgraph=fullgraph, backend="aot_eager")
    for change in CHANGES:
        change(module)
        check(module, call)


@in_one_graph
def test_an_attribute_of_another_object_is_followed_or_under_compile_refused():
    torch.compiler.reset()
    module = Block()
    compiled = torch.compile(module, fullgraph=True, backend="aot_eager")
    check(module, compiled)
    module.config.shift = 1.0
    check(module, module)
    with pytest.raises(RuntimeError, match="has changed since torch.compile saw it"):
        check(module, compiled)


@in_one_graph
@torch._dynamo.config.patch(error_on_recompile=True)
def test_modules_of_one_class_and_all_lengths_share_a_graph():
    torch.compiler.reset()
    config = SimpleNamespace(shift=0.0)
    for seed in range(3):
        module = Block(seed)
        module.config = config
        module.compile(fullgraph=True, backend="aot_eager", dynamic=True)
        check(module, module, noise(3 + seed, 64))


def test_training_traces_once_and_eval_leaves_the_generator_alone():
    module, x = Block(), noise(4, 64)
    optimizer = torch.optim.SGD(module.parameters(), 0.1)
    for step in range(4):
        module.step, traces = step, dj.stats()["traces"]
        module(x).sin().sum().backward()
        optimizer.step()
        assert step == 0 or dj.stats()["traces"] == traces
    assert module.unread.weight.grad is None and not torch.equal(module(x), module(x))
    state = torch.get_rng_state()
    vmap(module.eval())(x)
    assert torch.equal(torch.get_rng_state(), state)


def test_backward_is_that_of_the_state_at_forward():
    module, x = Block(), noise(4, 64).requires_grad_()
    y, expected = module(x, key=KEY), module.reference(x)
    module.eval().p = 0.1
    module(x)
    assert_close(*(torch.autograd.grad(z.sin().sum(), x) for z in (y, expected)))


def test_per_sample_gradients_ensembles_and_checkpoints():
    modules, xs = [Block(seed) for seed in range(3)], noise(3, 4, 64)

    def loss(state, x):
        return func.functional_call(modules[0], state, (x,), {"key": KEY}).sin().sum()

    parameters, buffers = func.stack_module_state(modules)
    found = vmap(func.grad(lambda p, b, x: loss((p, b), x)))(parameters, buffers, xs)["gain"]
    for module, x, gradient in zip(modules, xs, found, strict=True):
        assert_close(gradient, torch.autograd.grad(module.reference(x).sin().sum(), module.gain)[0])

    module = modules[0]
    ys = seeded(checkpoint, module, xs, use_reentrant=False), seeded(module, xs)
    assert_close(*(torch.autograd.grad(y.sin().sum(), module.gain) for y in ys))


class Stack(nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks = nn.ModuleList([Block(), Block(2)])
        self.scales, self.table = nn.ParameterList([noise(64), noise(64)]), np.full(64, 2.0)
        self.order, self.first_only = [1, 0], False

    @djt.fuse
    def forward(self, key, x):
        for index in self.order[:1] if self.first_only else self.order:
            x = self.blocks[index](x, key=key) * self.scales[index]
        return x * self.table


def test_containers_and_fused_submodules_make_one_kernel():
    stack, x = Stack(), noise(4, 64)
    for order in ([1, 0], [0, 1]):
        stack.order[:] = order
        expected, launches = x, dj.stats()["launches"]
        for index in order:
            expected = stack.blocks[index].reference(expected) * stack.scales[index]
        assert_close(stack(x, key=KEY), 2 * expected)
        assert dj.stats()["launches"] == launches + 1


def test_a_parameter_that_the_call_does_not_use_gets_no_gradient():
    stack = Stack()
    stack.first_only = True
    stack(noise(4, 64)).sum().backward()
    assert stack.scales[0].grad is None and stack.scales[1].grad is not None


def test_copies_and_pickles_follow_their_own_state_and_can_be_collected():
    module = Block()
    check(module, module)
    for other in (copy.deepcopy(module), pickle.loads(pickle.dumps(module))):
        other.eval().gain.data.add_(1)
        check(other, other)
    assert (Block.forward.__name__, Block.forward.__doc__) == ("forward", "A block.")
    watches = weakref.ref(module), weakref.ref(module.gain)
    del module
    gc.collect()
    assert [watch() for watch in watches] == [None, None]


def test_a_method_of_another_class():
    class Scaler:
        factor = 2.0

        @djt.fuse
        def apply(self, key, x):
            return x * self.factor

    first, second = Scaler(), Scaler()
    assert first.apply(torch.ones(1)) == 2
    first.factor = 3.0
    assert first.apply(torch.ones(1)) == 3 and second.apply(torch.ones(1)) == 2


def test_misuse():
    class Counter(nn.Module):
        calls = 0

        @djt.fuse
        def forward(self, key, x):
            self.calls += 1
            return x

    with pytest.raises(RuntimeError, match="it changes its module"):
        Counter()(torch.ones(1))
    module = Block()
    with pytest.raises(TypeError, match="a fused function needs key="):
        djt.fuse(lambda key, x: module(x))(noise(64))


class Scaled(nn.Module):
    """Multiplies by what `factor` makes of the module."""

    def __init__(self, factor):
        super().__init__()
        self.factor = factor

    @djt.fuse
    def forward(self, key, x):
        return x * self.factor(self)


def test_a_helper_that_the_module_holds_sees_its_attributes():
    module, x = Scaled(lambda m: getattr(m, "rate", 0.0)), torch.ones(1)
    assert module(x) == 0
    module.rate = 2.0
    assert module(x) == 2

    hidden = Scaled(functools.partial(lambda m, name="".join("rate"): vars(m)[name]))  # noqa: B008
    hidden.rate = 2.0
    with pytest.raises(TypeError, match="uses 'rate' of a module"):
        hidden(x)


def test_tied_and_many_unread_parameters_and_a_reference_back():
    module = Scaled(lambda m: getattr(m, "a", 1.0) * (m.a is m.b) * m.parent[0].rate)
    module.a = module.b = nn.Parameter(torch.tensor(2.0))
    module.parent, module.rate = [module], 3.0
    module.layers = nn.Sequential(*(nn.Linear(1, 1) for _ in range(40)))
    module(torch.ones(())).backward()
    assert module.a.grad == 3


def test_a_submodule_with_hooks_is_refused_when_it_is_called():
    module = Scaled(lambda m: m.inner(2.0))
    module.inner = nn.Identity()
    assert module(torch.ones(1)) == 2
    module.inner.register_forward_hook(lambda *_: 5.0)
    with pytest.raises(TypeError, match="calls a Identity that has forward hooks"):
        module(torch.ones(1))


def test_an_unused_parameter_gets_no_gradient_from_a_dynamic_graph():
    torch.compiler.reset()
    module = Scaled(lambda m: m.a if m.training else m.b)
    module.a, module.b = (nn.Parameter(torch.tensor(2.0)) for _ in range(2))
    torch.compile(module, backend="aot_eager", dynamic=True)(torch.ones(5)).sum().backward()
    assert module.a.grad == 5 and module.b.grad is None


def test_a_hundred_layers_with_settings_of_their_own_are_traced_once():
    layers = nn.Sequential(*(Block() for _ in range(100)))
    for index, layer in enumerate(layers):
        layer.p = (1 + index) / 200
    layers(noise(2, 64))
    traces = dj.stats()["traces"]
    layers(noise(2, 64))
    assert dj.stats()["traces"] == traces
