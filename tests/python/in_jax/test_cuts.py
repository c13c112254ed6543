"""The programs of shards, run one by one on NumPy and put together, against the whole program."""

import itertools
import random

import jax_calls
import numpy as np
import pytest
from jax import P
from jax_calls import DJ_KEY, noise

import dropjit as dj
from dropjit.jax._program import Program
from dropjit.jax._shards import Cut

MESH = {"a": 2, "b": 2}


def window(shape, spec, place):
    def along(extent, entry):
        index, count = position(entry, place)
        return slice(index * extent // count, (index + 1) * extent // count)

    return (*map(along, shape, spec), ...)


def position(entry, place):
    index, count = 0, 1
    for axis in (entry,) if isinstance(entry, str) else entry or ():
        index, count = index * MESH[axis] + place[axis], count * MESH[axis]
    return index, count


def check_cut(function, arrays, specs):
    """Checks `function(key, *arrays)`, and gives the cut."""
    compiled = dj.jit(function)
    cut = Cut(Program("whole", compiled.program(DJ_KEY, *arrays)), MESH, [P(), *specs])
    shard = dj.load(cut.program_of_a_shard().text)
    places = [dict(zip(MESH, at, strict=True)) for at in np.ndindex(*MESH.values())]
    terms = []
    for place in places:
        indices = [np.array(position(a, place)[0], np.int32) for a in cut.mesh_axes.values()]
        inputs = zip(arrays, cut.input_specs()[1:], strict=True)
        terms.append(shard(*indices, DJ_KEY, *(x[window(x.shape, s, place)] for x, s in inputs)))

    results = zip(compiled(DJ_KEY, *arrays), cut.result_specs(), cut.summed_axes(), strict=True)
    for (index, (whole, spec, summed)), place in itertools.product(enumerate(results), places):
        total = sum(
            term[index].astype(np.float64)
            for term, other in zip(terms, places, strict=True)
            if all(other[axis] == place[axis] for axis in MESH if axis not in summed)
        )
        np.testing.assert_allclose(total, whole[window(whole.shape, spec, place)], 1e-9, 1e-9)
    return cut


def with_gradients(function):
    def both(key, *floats):
        y, pullback = dj.vjp(lambda *xs: function(key, *xs), *floats)
        return y, *pullback(y)

    return both


def rotated(key, x):
    first, second = dj.chunk(x, 2, -1)
    return dj.cat([-second, first], -1) * dj.arange(4)[:, None]


# A function, and whether each axis of its [4, 4, 4] argument can be cut.
SPLITS = {
    "softmax": (lambda key, x: dj.softmax(x, 1), [True, False, True]),
    "mean": (lambda key, x: dj.mean(dj.normal(key, x.shape, "float64") * x, 0), [True] * 3),
    "merged": (lambda key, x: dj.dropout(key, x.reshape(16, 4), 0.5), [True, False, True]),
    "divided": (lambda key, x: dj.dropout(key, x.reshape(4, 4, 2, 2), 0.5), [True] * 3),
    "rotary": (rotated, [True, True, False]),
    "symmetric": (lambda key, x: x + dj.transpose(x, 0, 1), [False, False, True]),
    "indexed": (lambda key, x: x[1] * dj.flip(x[2], 0), [False, False, True]),
    "packed": (lambda key, x: dj.unpack_mask(dj.pack_mask(x > 0), 4) * x, [True, True, False]),
    "captured": (lambda key, x: x * np.arange(4.0), [True, True, False]),
    "sum used again": (lambda key, x: x * dj.sum(x, 0), [False, True, True]),
    "sum plus one": (lambda key, x: dj.sum(x, 0) + 1, [False, True, True]),
    "sum squared": (lambda key, x: dj.sum(x, 0) * dj.sum(x, 0), [False, True, True]),
    "over a sum": (lambda key, x: 1 / dj.sum(x, 0), [False, True, True]),
    "count": (lambda key, x: dj.to(dj.sum(x > 0, 0), "int32"), [True] * 3),
    "wrapped count": (
        lambda key, x: dj.to(dj.to(dj.sum(x > -9, 0) * 60, "int8"), "float64"),
        [False, True, True],
    ),
    "rounded sum": (lambda key, x: dj.to(dj.sum(x, 0), "int32"), [False, True, True]),
    "chosen sum": (lambda key, x: dj.where(dj.arange(4) > 1, dj.sum(x, 0), 0), [True] * 3),
}


@pytest.mark.parametrize("name", SPLITS)
def test_which_axes_are_cut(name):
    function, expected = SPLITS[name]
    x = noise(4, 4, 4, dtype=np.float64)
    for axis, can_be_cut in enumerate(expected):
        cut = check_cut(lambda key, x: (function(key, x), x), [x], [P(*[None] * axis, "a")])
        assert bool(cut.mesh_axes) == can_be_cut, axis


@pytest.mark.parametrize(
    ("groups", "is_causal", "spec", "cut_as"),
    [
        (1, True, P("a", "b"), P("a", "b", None, None)),
        (2, False, P(None, ("a", "b")), P(None, "a", None, None)),
        (2, False, P(None, "b", "a"), P(None, "b", "a", None)),
        (2, True, P(None, None, "a", "b"), P(None, None, None, None)),
    ],
)
def test_attention_and_its_derivatives(groups, is_causal, spec, cut_as):
    def attend(key, q, k, v, mask):
        return dj.attention(key, q, k, v, 0.25, mask=mask, is_causal=is_causal)

    def derivatives(key, *xs):
        return *with_gradients(attend)(key, *xs), dj.jvp(lambda *xs: attend(key, *xs), xs, xs)[1]

    shapes = [(2, 4, 4, 4), (2, groups, 6, 4), (2, groups, 6, 2), (4, 6)]
    arrays = [noise(*shape, dtype=np.float64) for shape in shapes]
    assert check_cut(derivatives, arrays, [spec]).input_specs()[1] == cut_as


def test_a_block_adds_up_the_gradients_of_its_parameters():
    arrays = [noise(*shape, dtype=np.float64) for shape in [(4, 2, 6), (6,), (6,)]]
    cut = check_cut(with_gradients(jax_calls.block), arrays, [P("b", "a")])
    assert list(map(sorted, cut.summed_axes())) == [[], [], ["a", "b"], ["a", "b"]]


def random_step(generator, key, x, y):
    """Applies a random operation. Each value has shape [4, 4, 4], or broadcasts to it."""
    axis, other = generator.sample(range(3), 2)
    wide = dj.broadcast_to(x, (4, 4, 4))
    return generator.choice(
        [
            lambda: x + y,
            lambda: x * y,
            lambda: x / (y * y + 1),
            lambda: dj.where(y > 0, x, 0),
            lambda: dj.tanh(x),
            lambda: dj.sum(wide, axis, keepdim=True),
            lambda: dj.mean(x, axis, keepdim=True),
            lambda: dj.max(x, axis, keepdim=True),
            lambda: dj.transpose(x, axis, other),
            lambda: dj.narrow(x, axis, 0, 1),
            lambda: dj.dropout(key, x, 0.25),
            lambda: x * dj.uniform(key, (8, 8), "float64").reshape(4, 4, 4),
            lambda: dj.transpose(wide.reshape(4, 2, 8), 0, 1).reshape(4, 4, 4),
        ]
    )()


@pytest.mark.parametrize("seed", range(12))
def test_random_programs_and_their_gradients(seed):
    def function(key, *inputs):
        generator, values = random.Random(seed), list(inputs)
        for _ in range(4):
            values.append(random_step(generator, key, values[-1], generator.choice(values)))
        return values[-1]

    arrays = [noise(*shape, dtype=np.float64) for shape in [(1, 4, 1), (4, 4, 4)]]
    spec = P(*random.Random(-seed).sample(["a", "b", None], 3))
    check_cut(with_gradients(function), arrays, [P(), spec])
