"""Compiled functions."""

import collections
import copy
import gc
import pickle
import random
import warnings
import weakref

import ml_dtypes
import numpy as np
import pytest
import stream
from numpy.testing import assert_allclose, assert_array_equal

import dropjit as dj

KEY = dj.key(42)
X, RESIDUAL = np.random.default_rng(0).normal(size=(2, 3, 10)).astype(np.float32)
BIAS = X[0].copy()


def block(key, x, bias, residual):
    return dj.dropout(key, dj.gelu(x + bias, approximate="tanh"), 0.1) + residual


def batched_block():
    return dj.jit(dj.vmap(block, in_dims=(None, 0, None, 0), out_dims=0, randomness="different"))


def counted(work):
    before = dj.stats()
    work()
    return {name: dj.stats()[name] - before[name] for name in ("traces", "compiles", "launches")}


def test_the_fused_block():
    f = batched_block()
    z = X + BIAS
    gelu = 0.5 * z * (1 + np.tanh(np.sqrt(2 / np.pi) * (z + 0.044715 * z**3)))
    dropped = [stream.dropout(stream.fold_in(KEY, i), row, 0.1) for i, row in enumerate(gelu)]
    y = f(KEY, X, BIAS, RESIDUAL)
    assert_allclose(y, np.stack(dropped) + RESIDUAL, atol=1e-6)

    out = np.empty_like(y)
    assert counted(lambda: f(KEY, X, BIAS, RESIDUAL, out=out))["launches"] == 1
    assert_array_equal(out, y)


def test_source_types_and_binaries_need_no_run():
    f, arguments = batched_block(), (KEY, X, BIAS, RESIDUAL)
    (cuda,) = f.source(*arguments, target="cuda")
    (cpu,) = f.source(*arguments, target="cpu")
    assert "__global__" in cuda and "define" in cpu and "block" in cpu
    assert f.result_types(*arguments) == [("float32", (3, 10))]
    assert f.build(*arguments, target="cpu")[0].startswith(b"\x7fELF")
    with pytest.raises(ValueError, match="tpu"):
        f.source(*arguments, target="tpu")


def test_a_prepared_call_only_launches():
    f = dj.jit(lambda x: x * 3 - 7)
    assert counted(lambda: f.prepare(X)) == {"traces": 1, "compiles": 1, "launches": 0}
    assert counted(lambda: f(X)) == {"traces": 0, "compiles": 0, "launches": 1}


@pytest.mark.parametrize("drop", [dj.dropout, dj.jit(dj.dropout)])
def test_another_key_or_p_compiles_nothing(drop):
    drop(KEY, X, 0.5)

    def vary():
        for seed, p in enumerate((0.0, 0.1, 0.9)):
            assert_array_equal(drop(dj.key(seed), X, p), stream.dropout(dj.key(seed), X, p))

    assert counted(vary) == {"traces": 0, "compiles": 0, "launches": 3}
    with pytest.raises(ValueError, match="^dropout: p must be between 0 and 1, got 1.5$"):
        drop(KEY, X, 1.5)


def test_options_change_no_bit():
    arguments = (KEY, X, BIAS, RESIDUAL)
    unfused = dj.jit(block, name="apart", fuse=False, specialize="never")
    sources = unfused.source(*arguments)
    assert len(sources) > 1 and "apart" in sources[0]
    assert_array_equal(unfused(*arguments), dj.jit(block)(*arguments))
    with pytest.raises(ValueError, match="specialize must be one of"):
        dj.jit(block, specialize="sometimes")


def test_nested_arguments_keywords_and_results():
    Pair = collections.namedtuple("Pair", "first second")

    @dj.jit
    def f(parts, absent, *, mode):
        assert absent is None
        total = parts["a"] + parts["b"][0]
        return {"pair": Pair(total, None), "list": [-total if mode == "minus" else total]}

    parts = {"a": X, "b": (BIAS,)}
    results = f(parts, None, mode="minus")
    assert results["pair"].second is None
    assert_array_equal(results["pair"].first, X + BIAS)
    assert_array_equal(results["list"][0], -(X + BIAS))

    out = [np.empty_like(X), np.empty_like(X)]
    assert f(parts, None, mode="plus", out=out) is out
    assert_array_equal(out, [X + BIAS] * 2)


@pytest.mark.parametrize("container", [tuple, list])
def test_several_outputs(container):
    out = container([np.empty_like(X), np.empty(X.shape, bool)])
    assert dj.jit(dj.native_dropout)(KEY, X, 0.5, out=out) is out
    assert_array_equal(out[0], X * out[1] * 2)
    assert_array_equal(out[1], stream.mask(KEY, X.shape, 0.5))


def test_a_compiled_function_can_be_copied_and_pickled():
    f = dj.jit(dj.dropout, name="mine")
    for other in (copy.deepcopy(f), pickle.loads(pickle.dumps(f))):
        assert repr(other) == "<dropjit.Compiled mine>"
        assert_array_equal(other(KEY, X, 0.5), f(KEY, X, 0.5))


@pytest.mark.parametrize(
    "name",
    [
        "broadcast_to",
        "reshape",
        "permute",
        "sum",
        "mean",
        "max",
        "softmax",
        "log_softmax",
        "layer_norm",
        "rms_norm",
    ],
)
def test_an_operation_is_found_where_the_first_release_pickled_it(name):
    assert pickle.loads(f"cdropjit._operations\n{name}\n.".encode()) is getattr(dj, name)


def test_a_function_that_the_first_release_pickled_still_opens():
    pickled = b"cdropjit._jit\nCompiled\n(cdropjit._operations\nrelu\nVrelu\nI2\nI00\ntR."
    loaded, same = pickle.loads(pickled), dj.jit(dj.relu, specialize="never", fuse=False)
    assert_array_equal(loaded(X), np.maximum(X, 0))
    assert loaded.source(X) == same.source(X) != dj.jit(dj.relu).source(X)


def test_the_number_of_results_may_follow_the_shape():
    rows = dj.jit(lambda x: x[0] if len(x) == 1 else tuple(x))
    for _ in range(2):
        assert_array_equal(rows(X[:1]), X[0], strict=True)
        assert type(rows(X)) is tuple
        assert_array_equal(rows(X), X)


def test_a_compiled_function_is_inlined_in_a_trace():
    inner = dj.jit(lambda x: x + 1)
    outer = dj.jit(lambda x: inner(x) * inner(BIAS))
    assert counted(lambda: assert_array_equal(outer(X), (X + 1) * (BIAS + 1)))["launches"] == 1


def test_an_exception_of_the_function_comes_through():
    def broken(x):
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        dj.jit(dj.vmap(broken))(X)
    assert type(dj.relu(X)) is np.ndarray  # No trace is left running.


@pytest.mark.parametrize(
    "use",
    [lambda x, n: x if n else -x, lambda x, n: np.asarray(x), lambda x, n: dj.sum(x, n)],
)
def test_a_traced_value_has_no_data(use):
    with pytest.raises(TypeError, match="capture"):
        dj.jit(use)(X, 1)


def test_a_value_is_of_no_use_after_its_trace():
    escaped = []
    dj.jit(lambda x: escaped.append(x) or x)(X)
    assert (escaped[0].shape, escaped[0].dtype, escaped[0].ndim) == ((3, 10), "float32", 2)
    with pytest.raises(ValueError, match="only inside a function"):
        escaped[0] + 1
    with pytest.raises(ValueError, match="outside the function that was traced"):
        dj.jit(lambda x: x + escaped[0])(X)
    with pytest.raises(TypeError, match="its trace has ended"):
        dj.relu(escaped[0])


def test_a_cycle_through_a_compiled_function_is_collected():
    class Layer:
        def __init__(self):
            self.bias = BIAS.copy()
            self.call = dj.jit(dj.vmap(self.forward))

        def forward(self, x):
            return x + self.bias

    layer = Layer()
    layer.call(X)
    watched = [weakref.ref(layer), weakref.ref(layer.bias)]
    del layer
    gc.collect()
    assert [watch() for watch in watched] == [None, None]


@pytest.mark.parametrize("kind", [np.float32, np.int64, np.bool_, ml_dtypes.bfloat16])
def test_a_values_dtype_equals_its_name_and_numpys(kind):
    name = np.dtype(kind).name

    def compare(x):
        for same in (name, kind, np.dtype(kind), x.dtype):
            assert x.dtype == same and same == x.dtype and (x.dtype != same) is False
        for other in ("int8", np.int8, np.dtype("int8"), None, 3, list):
            assert x.dtype != other and (x.dtype == other) is False
        assert {name: 1}[x.dtype] == 1 and f"{x.dtype}" == name
        return dj.to(1, x.dtype)

    assert dj.jit(compare)(np.ones(1, kind)).dtype == kind


def test_a_dtype_is_an_argument():
    cast = dj.jit(dj.to)
    for dtype in (np.float16, np.dtype("int32"), np.float64, ml_dtypes.bfloat16):
        assert cast(X, dtype).dtype == dtype


@pytest.mark.parametrize("draw", [lambda: np.random.rand(10), random.random])
def test_jit_warns_that_it_fixes_a_draw_from_a_global_generator(draw):
    with pytest.warns(RuntimeWarning, match="global generator.*Draw from the key") as caught:
        dj.jit(lambda x: x + draw())(X)
    assert caught[0].filename == __file__
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        noisy = dj.grad(lambda x: dj.sum(x * draw()))  # Outside jit it is traced for each call.
        assert (noisy(X) != noisy(X)).all()
    with pytest.warns(RuntimeWarning, match="all members of a batch, repeat"):
        dj.vmap(lambda x: x + draw())(X)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: dj.jit(dj.relu, name=5), "jit: name must be a string, got 5"),
        (lambda: dj.jit(dj.relu).source(X, target=None), "source: target must be a string"),
        (lambda: dj.jit(dj.relu).build(X, target=90), "build: target must be a string, got 90"),
        (lambda: dj.vmap(dj.relu, batch_size=2**70), "vmap: batch_size is out of range"),
        (lambda: dj.vmap(X), "vmap: expected a function, got ndarray"),
        (lambda: dj.grad(3), "grad: expected a function, got int"),
        (lambda: dj.jvp(None, [X], [X]), "jvp: expected a function"),
        (lambda: dj.with_saved_key(None, dj.relu), "expected an array.*got NoneType"),
        (lambda: dj.to(X, "\ud800"), "to: dtype must be one of"),
    ],
)
def test_a_bad_setting_is_named(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
