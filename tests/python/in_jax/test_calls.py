"""What dropjit.jax takes and gives, against the stream and against dropjit on NumPy."""

import functools
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import stream
from jax_calls import DJ_KEY, KEY, assert_same, block, launches, noise, run_compiled

import dropjit as dj
import dropjit.jax as djx

X = noise(4, 6, 10)
VARIANTS = [name for name in djx.__all__ if "dropout" in name]


def test_dropout_is_the_streams_with_and_without_jit():
    expected = stream.dropout(DJ_KEY, X, 0.1)
    assert_same(djx.dropout(KEY, X, 0.1), expected)
    assert_same(jax.jit(lambda key, x: djx.dropout(key, x, 0.1))(KEY, X), expected)
    with jax.disable_jit():
        assert_same(djx.dropout(KEY, X, 0.1), expected)


def test_the_whole_family_is_there():
    assert set(VARIANTS) == {name for name in dj.__all__ if "dropout" in name} - {"dropout_scale"}


def test_each_variant_has_dropjits_bits():
    x, offset = noise(3, 4, 2, 5), (5, 0, 0, 0)

    def each(library, key):
        names = set(VARIANTS) - {"dropout1d", "native_dropout_backward"}
        results = {name: getattr(library, name)(key, x, 0.3) for name in names}
        results["pure_dropout"] = results["pure_dropout"][0]
        results["backward"] = library.native_dropout_backward(x, results["native_dropout"][1], 1.5)
        results["window"] = library.dropout(
            key, x, 0.3, mask_shape=[9, 1, 2, 5], global_shape=np.array([9, 4, 2, 5]), offset=offset
        )
        return results | {"dropout1d": library.dropout1d(key, x[0], 0.3)}

    assert_same(jax.jit(functools.partial(each, djx))(KEY), each(dj, DJ_KEY))


def test_attention_has_dropjits_bits():
    q, k, v = noise(2, 4, 5, 8), noise(2, 2, 7, 8), noise(2, 2, 7, 3)
    options = {"mask": noise(5, 7) > -1, "is_causal": True, "scale": 0.3}
    expected = dj.attention(DJ_KEY, q, k, v, 0.2, **options)
    assert_same(djx.attention(KEY, q, k, v, 0.2, **options), expected)


def test_each_kind_of_key():
    words = np.array([0x89ABCDEF, 2, 0xFEDCBA98, 4], np.uint32)
    four = np.array([0x89ABCDEF_00000002, 0xFEDCBA98_00000004], np.uint64)
    two = four * np.array([1, 0], np.uint64)
    for key, meaning in [
        (jax.random.PRNGKey(42), DJ_KEY),
        (words[:2], two),
        (jax.random.wrap_key_data(words[:2]), two),
        (words, four),
        (jax.random.wrap_key_data(words, impl="rbg"), four),
    ]:
        assert_same(djx.dropout(key, X, 0.1), stream.dropout(meaning, X, 0.1))
    with jax.enable_x64():
        assert_same(djx.dropout(four, X, 0.1), stream.dropout(four, X, 0.1))


@pytest.mark.parametrize("key", [KEY, jax.random.PRNGKey(42)], ids=["typed", "raw"])
def test_a_key_that_comes_back_is_the_next_one(key):
    _, following = djx.pure_dropout(key, X, 0.5)
    assert (following.dtype == np.uint32) == (key.dtype == np.uint32)
    expected = stream.dropout(stream.fold_in(DJ_KEY, 1), X, 0.1)
    assert_same(djx.dropout(following, X, 0.1), expected)
    assert djx.pure_dropout(None, X, 0.5)[1] is None


def test_each_dtype_crosses_both_ways():
    names = ["bool", "uint8", "int8", "int16", "int32", "int64"]
    names += ["float16", "bfloat16", "float32", "float64"]
    arrays = [np.array([1, 0, 100]).astype(jnp.dtype(name)) for name in names]
    with jax.enable_x64():
        flipped = djx.fuse(lambda xs: [dj.flip(x, 0) for x in xs])(arrays)
    assert_same(flipped, [x[::-1] for x in arrays])


@pytest.mark.parametrize("x64", [False, True])
def test_work_in_64_bits_is_narrowed_only_at_the_end(x64):
    x = np.array([2**24, 1, -(2**24)], np.float32)
    fused = djx.fuse(lambda x: (dj.sum(dj.to(x, "float64") + 0.25), dj.sum(x > 0)))
    with jax.enable_x64(x64):
        found = fused(x)
    wanted = (np.float64(1.75), np.int64(2)) if x64 else (np.float32(1.75), np.int32(2))
    assert_same(found, wanted)


def test_a_traced_p():
    drop = jax.jit(lambda p: djx.dropout(KEY, X, p))
    assert_same(drop(0.25), stream.dropout(DJ_KEY, X, 0.25))
    assert np.isnan(drop(1.5)).all()


def test_what_drops_nothing_launches_and_copies_nothing():
    x = jnp.asarray(X)
    assert djx.dropout(KEY, x, 0.5, train=False) is x and djx.dropout(KEY, x, 0) is x


def test_empty_arrays_and_those_of_rank_0():
    assert djx.dropout(KEY, np.ones((0, 3), np.float32), 0.5).shape == (0, 3)
    x = np.array(3, np.float32)
    assert_same(djx.dropout(KEY, x, 0.5), stream.dropout(DJ_KEY, x, 0.5))


def test_a_call_is_one_custom_call_without_a_copy():
    x = noise(64, 4096)  # Enough for several threads.
    y, operations = run_compiled(lambda key, x: djx.dropout(key, x, 0.1), KEY, x)
    assert_same(y, dj.dropout(DJ_KEY, x, 0.1))
    assert operations.count("custom-call") == 1 and "copy" not in operations
    lowered = jax.jit(lambda key, x: djx.dropout(key, x, 0.1)).lower(KEY, x)
    assert "callback" not in lowered.as_text()
    assert lowered.compile().memory_analysis().temp_size_in_bytes < 1024


def test_many_calls_at_once_share_xlas_threads():
    x = noise(64, 4096)
    drop = jax.jit(lambda x: [djx.dropout(KEY, x, p) for p in (0.1, 0.2, 0.3)])
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda _: jax.block_until_ready(drop(x)), range(64)))
    expected = [dj.dropout(DJ_KEY, x, p) for p in (0.1, 0.2, 0.3)]
    assert all(map(np.array_equal, sum(results, []), expected * 64))


def test_subnormal_numbers_survive_on_xlas_threads():
    x = np.full((64, 4096), 1e-40, np.float32)
    assert np.asarray(djx.dropout(KEY, x, 0.5)).tobytes() == dj.dropout(DJ_KEY, x, 0.5).tobytes()


def test_fuse_is_one_kernel_with_dropjits_bits():
    arguments = (X, noise(10), noise(10, seed=1))
    assert_same(djx.fuse(block)(KEY, *arguments), dj.jit(block)(DJ_KEY, *arguments))
    assert launches(djx.fuse(block), KEY, *arguments) == 1


def test_fuse_takes_pytrees_settings_captures_and_other_fused_functions():
    traced, shift, scale = [], noise(10), jnp.asarray(noise(6, 1))

    @djx.fuse
    def scaled(key, arrays, *, by, train):
        traced.append(by)
        return {"y": djx.dropout(key, arrays["x"] * scale + shift, 0.5, train) * by, "none": None}

    for by in (0.0, -0.0, 0.0, 2.0):
        found = scaled(KEY, {"x": X}, by=by, train=True)
        expected = stream.dropout(DJ_KEY, X * np.asarray(scale) + shift, 0.5) * np.float32(by)
        assert np.asarray(found["y"]).tobytes() == expected.tobytes() and found["none"] is None
    assert len(traced) == 3


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: djx.dropout(KEY, X, 1.5), ValueError, "p must be between 0 and 1, got 1.5"),
        (lambda: djx.dropout(X, X, 0.5), TypeError, "key must be a key"),
        (lambda: djx.dropout(DJ_KEY, X, 0.5), TypeError, "a uint64 key needs x64"),
        (lambda: djx.dropout(42, X, 0.5), TypeError, "key must be a key"),
        (lambda: djx.dropout(jax.random.split(KEY), X, 0.5), ValueError, "must be one key"),
        (lambda: djx.dropout(np.zeros(3, np.uint32), X, 0.5), TypeError, "last extent of 2 or 4"),
        (lambda: djx.dropout(KEY, X + 1j, 0.5), TypeError, "no operations on complex64"),
        (lambda: djx.dropout(KEY, X > 0, 0.5), TypeError, "x must be floating-point"),
        (lambda: jax.jit(djx.dropout)(KEY, X, 0.5, True), TypeError, "train must be"),
        (lambda: djx.fuse(3), TypeError, "fuse"),
        (lambda: djx.fuse(dj.exp)(set()), TypeError, "hashable setting, got set"),
        (lambda: djx.fuse(dj.save_key)(KEY), TypeError, "cannot hold a saved key"),
        (
            lambda: jax.jit(lambda b: djx.fuse(lambda x: x + b)(X))(X),
            TypeError,
            "a JAX tracer has no data",
        ),
        (
            lambda: djx.fuse(lambda x: djx.dropout(KEY, x, 0.5))(X),
            TypeError,
            "expected an array, a number or a traced value, got .*Key",
        ),
        (
            lambda: djx.dropout(KEY, X, 0.5, offset=[jnp.int32(0), 0, 0]),
            ValueError,
            "offset needs a global_shape",
        ),
        (
            lambda: djx.dropout(KEY, X, 0.5, global_shape=X.shape, offset=jnp.zeros(3)),
            TypeError,
            "offset must hold signed integers",
        ),
        (
            lambda: djx.dropout(KEY, X, 0.5, global_shape=X.shape, offset=[jnp.int32(0)]),
            ValueError,
            "offset has 1 entries",
        ),
    ],
)
def test_bad_input_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_a_symbolic_extent_is_refused():
    x = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n, 4"), np.float32)
    for function in (djx.dropout, jax.vmap(djx.dropout, (None, 0, None))):
        with pytest.raises(TypeError, match="needs known extents"):
            jax.export.export(jax.jit(lambda x, f=function: f(KEY, x, 0.5)))(x)


@pytest.mark.parametrize(
    ("attributes", "x", "message"),
    [
        ({"program": "dropjit program 1\n%0 = inpt"}, X, "line 2: there is no operation 'inpt'"),
        ({}, X, "lacks the string attribute 'program'"),
        ({"program": dj.jit(dj.exp).program(X)}, X[0], "argument 0 of the loaded program"),
        ({"program": dj.jit(dj.exp).program(X)}, X + 1j, "no dtype for XLA's element type"),
    ],
)
def test_a_damaged_custom_call_is_an_error_of_xla(attributes, x, message):
    call = jax.ffi.ffi_call("dropjit", jax.ShapeDtypeStruct(X.shape, X.dtype))
    with pytest.raises((ValueError, RuntimeError), match=f"INVALID_ARGUMENT.*{message}"):
        call(x, name="damaged", digest=message, **attributes).block_until_ready()
