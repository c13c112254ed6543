"""`torch.fx.symbolic_trace` records each call of dropjit as one node."""

import collections
import copy
import functools
import pickle

import pytest
import torch
from containers import Point
from torch import fx, nn
from variants import noise, seeded

import dropjit as dj
import dropjit.torch as djt


def block(key, x, p=0.5):
    return dj.dropout(key, dj.tanh(x), p)


@djt.fuse
def decorated(key, x):
    return block(key, x)


class Block:
    def __call__(self, key, x):
        return block(key, x)


class Method(nn.Module):
    def __init__(self):
        super().__init__()
        self.bias = nn.Parameter(torch.ones(8))

    @djt.fuse
    def forward(self, key, x):
        return dj.dropout(key, x + self.bias, 0.5, self.training)


class LambdaMethod(Method):
    forward = djt.fuse(lambda self, key, x: dj.dropout(key, x + self.bias, 0.5, self.training))


def calls(graph):
    return [node for node in graph.graph.nodes if node.op.startswith("call")]


@pytest.mark.parametrize(
    "function",
    [
        djt.dropout,
        djt.alpha_dropout,
        decorated,
        djt.fuse(block),
        djt.fuse(lambda key, x: block(key, x)),
        djt.fuse(functools.partial(block, p=0.25)),
        djt.fuse(Block()),
        djt.fuse(Block().__call__),
    ],
)
def test_a_function(function):
    graph, x = fx.symbolic_trace(lambda x: function(x)), noise(4, 8)
    assert len(calls(graph)) == 1
    for recorded in (graph, copy.deepcopy(graph)):
        assert torch.equal(seeded(recorded, x), seeded(function, x))


@pytest.mark.parametrize("function", [djt.dropout, decorated])
def test_a_graph_of_a_function_with_a_name_can_be_pickled(function):
    graph, x = fx.symbolic_trace(lambda x: function(x)), noise(4, 8)
    assert torch.equal(seeded(pickle.loads(pickle.dumps(graph)), x), seeded(function, x))


@pytest.mark.parametrize("kind", [Method, LambdaMethod])
def test_a_method_follows_its_module(kind):
    model, x = nn.Sequential(kind()), torch.ones(4, 8)
    graph = fx.symbolic_trace(model)
    assert len(calls(graph)) == 1
    assert torch.equal(seeded(graph, x), seeded(model, x))
    graph.eval()(x).sum().backward()
    assert torch.equal(model[0].bias.grad, torch.full((8,), 4.0))


def test_a_method_of_the_traced_module_itself_is_refused():
    class Outer(Method):
        inner = Method.forward

        def forward(self, x):
            return self.inner(x)

    with pytest.raises(TypeError, match="put that module inside another"):
        fx.symbolic_trace(Outer())


def test_an_ordered_dict_keeps_its_order_and_a_dataclass_is_refused():
    first = djt.fuse(lambda key, layers: next(iter(layers.values())))
    graph = fx.symbolic_trace(lambda x: first(collections.OrderedDict(b=2 * x, a=3 * x)))
    assert torch.equal(graph(torch.ones(4)), torch.full((4,), 2.0))
    with pytest.raises(TypeError, match="cannot record a call with a dataclass"):
        fx.symbolic_trace(lambda x: first(Point(x, x)))
