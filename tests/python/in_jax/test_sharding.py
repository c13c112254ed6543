"""Sharded calls, against the same call on one device."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import stream
from jax import P
from jax.sharding import AxisType, NamedSharding
from jax_calls import (
    DJ_KEY,
    KEY,
    assert_close,
    assert_same,
    block,
    noise,
    run_compiled,
    with_gradients,
)

import dropjit as dj
import dropjit.jax as djx

X, BIAS, WEIGHT = noise(4, 6, 10), noise(10), noise(10, seed=1)
Q, K, V = noise(2, 4, 6, 8), noise(2, 2, 10, 8), noise(2, 2, 10, 3)
MOVES = {"all-gather", "all-to-all", "collective-permute", "all-reduce"}

both_modes = pytest.mark.parametrize("kind", [AxisType.Auto, AxisType.Explicit], ids=str)


def mesh_of(kind, **sizes):
    return jax.make_mesh(tuple(sizes.values()), tuple(sizes), (kind,) * len(sizes))


def placed(mesh, arrays, specs):
    return [jax.device_put(x, NamedSharding(mesh, s)) for x, s in zip(arrays, specs, strict=True)]


def drop(key, x):
    return djx.dropout(key, x, 0.25)


def attend(key, q, k, v, **options):
    return djx.attention(key, q, k, v, 0.25, **options)


def causal(key, q, k, v):
    return attend(key, q, k, v, is_causal=True)


def mapped(key, x):
    keys = jax.random.split(key, len(x))
    spec = jax.typeof(x).sharding.spec
    return jax.vmap(drop)(jax.reshard(keys, P(spec[0])) if spec[0] else keys, x)


# Each case has a function of a key and floats, the floats, their shardings, and the collective
# operations that may move data between devices.
CASES = {
    "dropout": (drop, [X], [P("a")], set()),
    "columns": (drop, [X], [P(None, "b", "a")], set()),
    "two mesh axes on one": (drop, [X], [P(("b", "a"))], set()),
    "channels": (lambda key, x: djx.dropout1d(key, x, 0.5), [X], [P(None, "a", "b")], set()),
    "vmap": (mapped, [X], [P("a", "b")], set()),
    "merged axes": (
        djx.fuse(lambda key, x: dj.dropout(key, x.reshape(24, 10), 0.25).reshape(12, 2, 10)),
        [X],
        [P("a", None, "b")],
        set(),
    ),
    "block": (djx.fuse(block), [X, BIAS, WEIGHT], [P("a", "b"), P(), P()], {"all-reduce"}),
    "batch and heads": (causal, [Q, K, V], [P("a", "b")] * 3, set()),
    "queries": (attend, [Q, K, V], [P(None, None, "a"), P(), P()], {"all-reduce"}),
    "normalised axis": (djx.fuse(block), [X, BIAS, WEIGHT], [P("a", None, "b"), P(), P()], None),
}
_unsharded = {}


@both_modes
@pytest.mark.parametrize("name", CASES)
def test_each_shard_gets_its_window(name, kind):
    function, floats, specs, moves = CASES[name]
    if name not in _unsharded:
        _unsharded[name] = jax.device_get(jax.jit(with_gradients(function))(KEY, *floats))
    expected, expected_gradients = _unsharded[name]
    mesh = mesh_of(kind, a=2, b=2) if "b" in str(specs) else mesh_of(kind, a=2)
    arrays = placed(mesh, floats, specs)
    with jax.set_mesh(mesh):
        (y, gradients), operations = run_compiled(with_gradients(function), KEY, *arrays)

    assert_same(y, expected)
    (assert_same if moves == set() else assert_close)(gradients, expected_gradients)
    if moves is None:
        assert "all-gather" in operations
        return
    assert MOVES.intersection(operations) == moves
    for found, given in zip([y, *gradients], [arrays[0], *arrays], strict=True):
        assert found.sharding.is_equivalent_to(given.sharding, given.ndim)


@both_modes
def test_only_the_whole_of_a_sharded_sum_is_rounded(kind):
    @djx.fuse
    def sums(x):
        return dj.sum(x, 0), dj.to(dj.sum(dj.to(x, "float32"), 0), "bfloat16")

    x = np.float16([[60000, 2048], [60000, 1], [-60000, -2048], [-59008, 2]])
    mesh = mesh_of(kind, a=2)
    with jax.set_mesh(mesh):
        found, operations = run_compiled(sums, *placed(mesh, [x], [P("a")]))
    assert MOVES.intersection(operations) == {"all-reduce"}
    assert_same(found, (np.float16([992, 3]), jnp.array([992, 3], jnp.bfloat16)))


@both_modes
def test_a_sharded_array_outside_jit_and_outside_its_mesh(kind):
    (x,) = placed(mesh_of(kind, a=2), [X], [P(None, "a")])
    y = drop(KEY, x)
    assert_same(y, stream.dropout(DJ_KEY, X, 0.25))
    assert y.sharding.is_equivalent_to(x.sharding, 3)


def test_a_sharding_that_is_only_asked_for_inside():
    sharding = NamedSharding(mesh_of(AxisType.Auto, a=2), P("a"))
    mask = djx.fuse(lambda key: dj.keep_mask(key, (4, 6), 0.5))
    y, operations = run_compiled(lambda k: jax.lax.with_sharding_constraint(mask(k), sharding), KEY)
    assert_same(y, stream.mask(DJ_KEY, (4, 6), 0.5))
    assert not {*MOVES, "dynamic-slice"}.intersection(operations)


@both_modes
def test_a_program_without_operands(kind):
    with jax.set_mesh(mesh_of(kind, a=2)):
        assert jax.jit(djx.fuse(lambda: dj.arange(4)))().tolist() == [0, 1, 2, 3]


def test_one_axis_of_the_mesh_that_a_reshape_spreads_over_two():
    (x,) = placed(mesh_of(AxisType.Auto, a=4), [X], [P("a")])
    y, operations = run_compiled(lambda x: drop(KEY, x.reshape(2, 2, 60)).reshape(X.shape), x)
    assert_same(y, stream.dropout(DJ_KEY, X, 0.25))
    assert not MOVES.intersection(operations)


def test_an_axis_that_the_devices_do_not_divide():
    sharding = NamedSharding(mesh_of(AxisType.Auto, a=4), P(None, "a"))
    y = jax.jit(lambda x: drop(KEY, jax.lax.with_sharding_constraint(x, sharding)))(X)
    assert_same(y, stream.dropout(DJ_KEY, X, 0.25))


def test_a_mesh_with_axes_of_several_kinds():
    mesh = jax.make_mesh((2, 2), ("a", "b"), (AxisType.Explicit, AxisType.Auto))
    (x,) = placed(mesh, [X], [P("a", "b")])
    with jax.set_mesh(mesh):
        assert_same(jax.jit(drop)(KEY, x), stream.dropout(DJ_KEY, X, 0.25))
        partly = jax.shard_map(drop, in_specs=(P(), P("a")), out_specs=P("a"), axis_names={"a"})
        expected = [stream.dropout(DJ_KEY, half, 0.25) for half in np.split(X, 2)]
        assert_same(jax.jit(partly)(KEY, x), np.concatenate(expected))


def test_an_unreduced_array_is_refused():
    with jax.set_mesh(mesh_of(AxisType.Explicit, a=2)), pytest.raises(TypeError, match="unreduced"):
        jax.jit(lambda x: drop(KEY, jax.reshard(x, P(reduced={"a"}))))(X)


def in_shard_map(function, specs, arrays, check_vma=True):
    mesh = mesh_of(AxisType.Explicit, a=2)
    sharded = jax.shard_map(
        function, in_specs=(P(), *specs), out_specs=specs[0], check_vma=check_vma
    )
    with jax.set_mesh(mesh):
        return jax.jit(with_gradients(sharded))(KEY, *placed(mesh, arrays, specs))


@pytest.mark.parametrize("check_vma", [True, False])
def test_in_shard_map_the_key_is_plain_data(check_vma):
    found = in_shard_map(djx.fuse(block), [P("a"), P(), P()], [X, BIAS, WEIGHT], check_vma)

    def halves(key, x, *rest):
        return jnp.concatenate([djx.fuse(block)(key, half, *rest) for half in jnp.split(x, 2)])

    assert_close(found, jax.jit(with_gradients(halves))(KEY, X, BIAS, WEIGHT))


@pytest.mark.parametrize("mask_shape", [None, (6, 1), (4, 1, 10)])
def test_in_shard_map_a_traced_offset_gives_the_window(mask_shape):
    def window(key, x):
        offset = (1, 3 * jax.lax.axis_index("a"), 0)
        return djx.dropout(key, x, 0.25, mask_shape=mask_shape, global_shape=X.shape, offset=offset)

    keep = np.broadcast_to(stream.mask(DJ_KEY, mask_shape or X.shape, 0.25), X.shape)
    factors = np.where(keep[1:], 1 / 0.75, 0).astype(np.float32)
    y, (gradient,) = in_shard_map(window, [P(None, "a")], [X[1:]])
    assert_same((y, gradient), (X[1:] * factors, X[1:] * factors * factors))


@pytest.mark.parametrize("axis", [0, 2], ids=["batch", "queries"])
def test_in_shard_map_attention_gets_its_window_of_the_draw_and_the_diagonal(axis):
    def window(key, q, k, v):
        offset = [0, 0, 0, 0]
        offset[axis] = q.shape[axis] * jax.lax.axis_index("a")
        return attend(key, q, k, v, is_causal=True, global_shape=(2, 4, 6, 10), offset=offset)

    specs = [P("a")] * 3 if axis == 0 else [P(None, None, "a"), P(), P()]
    y, gradients = in_shard_map(window, specs, [Q, K, V])
    expected, expected_gradients = jax.jit(with_gradients(causal))(KEY, Q, K, V)
    assert_same(y, expected)
    assert_close(gradients, expected_gradients)


def test_a_traced_offset_reaches_past_32_bits_and_gives_nan_outside():
    whole, x = (2**20, 2**20), X[0]
    window = jax.jit(lambda at: djx.dropout(KEY, x, 0.25, global_shape=whole, offset=at))
    last = [2**20 - 6, 2**20 - 10]
    assert_same(
        window(np.array(last)), dj.dropout(DJ_KEY, x, 0.25, global_shape=whole, offset=last)
    )
    assert np.isnan(window(np.array([-1, 0]))).all()
    assert np.isnan(window(np.array(last) + [0, 1])).all()
