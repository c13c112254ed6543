"""Nested arguments and results."""

import collections
import dataclasses
import enum

import numpy as np
import pytest
from containers import CONTAINERS, Pair, Point, parts_of
from numpy.testing import assert_array_equal

import dropjit as dj

X = np.arange(6, dtype=np.float32).reshape(2, 3)
Y = X + 10
ONES = np.ones_like(X)

each_container = pytest.mark.parametrize("make", CONTAINERS.values(), ids=CONTAINERS.keys())


def assert_holds(found, make, x, y):
    assert type(found) is type(make(x, y))
    assert_array_equal(parts_of(found), [x, y])


def scaling(make):
    def scale(given):
        assert type(given) is type(make(0, 0))
        x, y = parts_of(given)
        return make(2 * x, 3 * y)

    return scale


@each_container
def test_jit(make):
    f = dj.jit(scaling(make))
    assert_holds(f(make(X, Y)), make, 2 * X, 3 * Y)
    assert_holds(f(make(X[0], Y[0])), make, 2 * X[0], 3 * Y[0])
    out = make(np.empty_like(X), np.empty_like(Y))
    assert dj.jit(lambda x, y: make(-x, -y))(X, Y, out=out) is out
    assert_holds(out, make, -X, -Y)


@each_container
def test_vmap(make):
    assert_holds(dj.vmap(scaling(make))(make(X, Y)), make, 2 * X, 3 * Y)
    found = dj.vmap(scaling(make), (make(0, None),), make(1, None))(make(X, Y.T))
    assert_holds(found, make, 2 * X.T, 3 * Y.T)


@each_container
def test_derivatives(make):
    primals, ones, scale = make(X, Y), make(ONES, ONES), scaling(make)
    results, tangents = dj.jvp(scale, [primals], [ones])
    assert_holds(results, make, 2 * X, 3 * Y)
    assert_holds(tangents, make, 2 * ONES, 3 * ONES)
    (pulled,) = dj.jit(lambda primals, seeds: dj.vjp(scale, primals)[1](seeds))(primals, primals)
    assert_holds(pulled, make, 2 * X, 3 * Y)
    gradient = dj.grad(lambda given: dj.sum(parts_of(given)[0] * parts_of(given)[1]))(primals)
    assert_holds(gradient, make, Y, X)


def test_an_ordered_dict_keeps_its_order():
    identity = dj.jit(lambda given: given)
    for keys in ("ba", "ab"):
        assert list(identity(collections.OrderedDict.fromkeys(keys, X))) == list(keys)


@dataclasses.dataclass
class Reversed:
    z: object
    a: object


KEYED = [dict, collections.OrderedDict, Reversed]


def z_and_a(given):
    return (given["z"], given["a"]) if isinstance(given, dict) else (given.z, given.a)


@pytest.mark.parametrize("kind", KEYED)
@pytest.mark.parametrize("other", [*KEYED, lambda z, a: collections.OrderedDict(a=a, z=z)])
def test_containers_with_keys_match_by_them(kind, other):
    def scale(given):
        z, a = z_and_a(given)
        return kind(z=2 * z, a=100 * a)

    primals, seeds = kind(z=X, a=Y), other(z=ONES, a=X)
    assert_array_equal(z_and_a(dj.jvp(scale, [primals], [seeds])[1]), [2 * ONES, 100 * X])

    # The integer result takes no cotangent, which shifts the positions of the other results.
    with_index = lambda given: (dj.to(z_and_a(given)[0], "int32"), scale(given))  # noqa: E731
    (pulled,) = dj.jit(lambda given, d: dj.vjp(with_index, given)[1](d))(primals, seeds)
    assert_array_equal(z_and_a(pulled), [2 * ONES, 100 * X])

    z, a = z_and_a(dj.vmap(scale, [other(z=0, a=None)], other(z=1, a=None))(primals))
    assert_array_equal(z, 2 * X.T)
    assert_array_equal(a, 100 * Y)

    out = other(z=np.empty_like(X), a=np.empty_like(X))
    dj.jit(lambda given: (X, scale(given)))(primals, out=[np.empty_like(X), out])
    assert_array_equal(z_and_a(out), [2 * X, 100 * Y])


@pytest.mark.parametrize("kind", [dict, collections.OrderedDict])
def test_a_sequence_matches_a_dict_in_the_order_that_it_comes_back_in(kind):
    f = dj.jit(lambda x: kind(z=2 * x, a=100 * x))
    found = f(X)
    f(Y, out=tuple(found.values()))
    assert_array_equal(z_and_a(found), [2 * Y, 100 * Y])

    def pulled(x):
        results, pullback = dj.vjp(f, x)
        return pullback(*results.values())[0]

    assert_array_equal(dj.jit(pulled)(X), 10004 * X)


def test_keys_that_do_not_match_are_refused_unless_both_are_dicts():
    identity = lambda given: given  # noqa: E731
    assert_array_equal(dj.jvp(identity, [{"x": X}], [{"dx": Y}])[1]["x"], Y)
    with pytest.raises(ValueError, match=r"jvp: expected the keys \['z'\], got \['a'\]"):
        dj.jvp(identity, [Reversed(X, Y)], [{"a": X, "y": Y}])


@pytest.mark.parametrize("kind", [dict, collections.OrderedDict])
def test_a_dict_matches_the_one_at_its_own_depth(kind):
    out = {"aux": np.empty_like(X), "loss": np.empty_like(X)}
    dj.jit(lambda x: {"loss": kind(loss=2 * x, aux=x)})(X, out=out)
    assert_array_equal([out["aux"], out["loss"]], [X, 2 * X])

    def pulled(x):
        def nested(v):
            return collections.OrderedDict(q=kind(q=v, k=10 * v), k=kind(q=100 * v, k=1000 * v))

        return dj.vjp(nested, x)[1]({"q": 1.0, "k": 0.0}, {"q": 0.0, "k": 0.0})[0]

    assert_array_equal(dj.jit(pulled)(X), ONES)


def test_a_value_under_one_key_never_stands_for_another():
    with pytest.raises(ValueError, match=r"out: expected the keys \['a'\], got \['z'\]"):
        dj.jit(lambda x: Reversed(None, x))(X, out=Reversed(np.empty_like(X), None))
    with pytest.raises(ValueError, match="expected the keys"):
        dj.jvp(lambda given: given, [Reversed((X, X), X)], [Reversed(X, (X, X))])


def test_a_tuple_of_outputs_may_hold_containers():
    out = np.empty_like(X), Reversed(np.empty_like(X), np.empty_like(X))
    dj.jit(lambda x: (x, {"a": 2 * x, "z": 3 * x}))(X, out=out)
    assert_array_equal([out[0], out[1].a, out[1].z], [X, 2 * X, 3 * X])


def test_a_result_never_moves_to_another_key():
    ordered = collections.OrderedDict
    f = dj.jit(lambda x: ordered(z=x, a=None) if len(x) == 2 else ordered(a=x, z=None))
    f(X)
    with pytest.raises(TypeError, match="nested differently"):
        f(X[0])


def test_a_defaultdict_with_a_new_factory_is_not_traced_again():
    f = dj.jit(lambda given: -given["a"])
    f(collections.defaultdict(lambda: 0, a=X))
    traces = dj.stats()["traces"]
    assert_array_equal(f(collections.defaultdict(lambda: 0, a=X)), -X)
    assert dj.stats()["traces"] == traces


Color = enum.Enum("Color", "blue red")


@pytest.mark.parametrize("keys", [("a", "b"), (10, 2), ("a", 1), (Color.blue, Color.red)])
@pytest.mark.parametrize("kind", [dict, collections.Counter])
def test_dicts_match_by_their_keys_in_any_order(keys, kind):
    first, second = keys
    primals = kind({second: Y, first: X})
    tangents = dj.jvp(lambda given: given, [primals], [{first: X, second: ONES}])[1]
    assert_array_equal([tangents[first], tangents[second]], [X, ONES])

    for in_dims in ({first: 0, second: None}, (0, None)):
        found = dj.vmap(lambda given: given[second] - given[first], [in_dims])(primals)
        assert_array_equal(found, Y - X[:, None])

    out = np.empty_like(X), np.empty_like(Y)
    dj.jit(lambda given: given)(primals, out=out)
    assert_array_equal(out, [X, Y])


def test_a_function_sees_the_keys_of_a_dict_sorted():
    values = dj.jit(lambda given: tuple(given.values()))
    assert_array_equal(values({"b": Y, "a": X}), [X, Y])
    assert_array_equal(values({"a": X, "b": Y}), [X, Y])
    assert list(dj.jit(lambda x: {"b": x, "a": x})(X)) == ["a", "b"]


def test_another_subclass_of_dict_becomes_a_dict():
    class Named(dict):
        def __init__(self, name, **items):
            super().__init__(items)

    found = dj.jit(lambda given: given)(Named("mine", a=X))
    assert type(found) is dict and list(found) == ["a"]


def test_a_dataclass_is_not_initialised_again_and_may_hold_settings():
    @dataclasses.dataclass
    class Layer:
        weight: object
        gain: dataclasses.InitVar[float]
        mode: str = "plus"
        bias: object = dataclasses.field(init=False, default=None)

        def __post_init__(self, gain):
            self.weight = self.weight * gain

    f = dj.jit(lambda layer: (layer, layer.weight if layer.mode == "plus" else -layer.weight))
    layer, y = f(Layer(X, 2))
    assert (layer.mode, layer.bias) == ("plus", None)
    assert_array_equal([layer.weight, y, f(Layer(X, 2, "minus"))[1]], [2 * X, 2 * X, -2 * X])


def test_a_dataclass_that_is_an_array_stays_one():
    @dataclasses.dataclass
    class Wrapped:
        array: object

        def __dlpack__(self, **options):
            return self.array.__dlpack__(**options)

        def __dlpack_device__(self):
            return self.array.__dlpack_device__()

    assert_array_equal(dj.jit(lambda given: -given[0])([Wrapped(X)]), -X)


def test_an_attribute_that_would_be_lost_is_refused():
    given = Reversed(X, Y)
    given.scale = 5.0
    with pytest.raises(TypeError, match="Reversed.scale is not a dataclass field"):
        dj.jit(lambda given: given)(given)


@pytest.mark.parametrize(
    ("in_dims", "message"),
    [
        ({"x": 0, "z": 0}, r"has the keys \['x', 'z'\], but should have \['x', 'y'\]"),
        ((0, 0, 0), "has 3 entries, but should have 2"),
        ({"x": Pair(0, 0), "y": 0}, "has 2 entries, but should have 0"),
    ],
)
def test_in_dims_that_do_not_fit(in_dims, message):
    with pytest.raises(ValueError, match=f"vmap: in_dims {message}"):
        dj.vmap(lambda given: given, (in_dims,))({"x": X, "y": Y})


@pytest.mark.parametrize("given", [{1}, Point, collections.deque()])
def test_what_is_no_container(given):
    with pytest.raises(TypeError, match=f"dataclass of them, got {type(given).__name__}"):
        dj.jit(lambda given: given)([given])
