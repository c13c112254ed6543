"""What goes into a call and what comes out."""

import gc
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import stream
from numpy.testing import assert_array_equal
from processes import run_on_stand_in

import dropjit as dj

KEY = dj.key(42)
X = np.arange(1, 25, dtype=np.float32).reshape(4, 6)
drop = dj.jit(dj.dropout)
identity = dj.jit(lambda x: x)


class Foreign:
    """An array of a library that speaks only DLPack."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


class WithNamespace(Foreign):
    def __array_namespace__(self):
        return WithNamespace

    @staticmethod
    def from_dlpack(other):
        return WithNamespace(np.from_dlpack(other))


class Unversioned(Foreign):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def unaligned(array):
    moved = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    moved[...] = array
    return moved


@pytest.mark.parametrize(
    "dtype",
    ["?", "u1", "i1", "i2", "i4", "i8", np.longlong, "f2", "f4", "f8", ml_dtypes.bfloat16],
)
def test_every_dtype_passes_through(dtype):
    x = (X % 3).astype(dtype)
    y = identity(x)
    assert type(y) is np.ndarray and y.dtype == x.dtype and y.flags.writeable
    assert_array_equal(y, x)


@pytest.mark.parametrize(
    "x",
    [
        X.T,
        X[::-1, ::2],
        np.broadcast_to(X[0], (4, 6)),
        X[:0],
        X[1, 2, ...],
        read_only(X),
        unaligned(X),
    ],
)
def test_the_layout_changes_no_mask(x):
    assert_array_equal(drop(KEY, x, 0.5), stream.dropout(KEY, x, 0.5), strict=x.ndim > 0)


@pytest.mark.parametrize("wrap", [np.asarray, Foreign, Unversioned])
def test_inputs_and_outputs_are_not_copied(wrap):
    x = X.copy()
    view = wrap(x[:, ::2])
    assert drop(KEY, view, 0.5, out=view) is view
    assert_array_equal(x[:, ::2], stream.dropout(KEY, X[:, ::2], 0.5))
    assert_array_equal(x[:, 1::2], X[:, 1::2])


def test_the_first_data_argument_decides_the_kind_of_result():
    y = drop(KEY, WithNamespace(read_only(X)), 0.5)
    assert type(y) is WithNamespace
    assert_array_equal(y.array, stream.dropout(KEY, X, 0.5))
    assert type(drop(WithNamespace(KEY), X, 0.5)) is np.ndarray
    assert type(dj.maximum(X, WithNamespace(X))) is np.ndarray
    assert type(dj.maximum(1.0, WithNamespace(X))) is WithNamespace
    assert type(identity(Foreign(X))) is np.ndarray


def test_a_large_result_starts_on_a_huge_page():
    y = identity(np.ones(2**21, np.float32))
    assert y.ctypes.data % 2**21 == 0 and y.all()


@pytest.mark.parametrize("p", [0.5, np.float32(0.5), np.float64(0.5), np.array(0.5)])
def test_kinds_of_scalar(p):
    assert_array_equal(drop(KEY, X, p), stream.dropout(KEY, X, 0.5))


def test_a_scalar_adopts_the_dtype_that_it_meets():
    for scalar in (2, np.int64(2), True, np.True_):
        assert dj.maximum(X.astype(np.int8), scalar).dtype == np.int8
    assert dj.maximum(X.astype(np.float16), np.float64(2)).dtype == np.float16


def test_a_captured_array_is_kept_and_read_anew():
    captures = [X.copy()]
    add = dj.jit(lambda x: x + captures[0])
    assert_array_equal(add(X), 2 * X)
    captures[0] += 1
    captures.clear()
    gc.collect()
    assert_array_equal(add(X), 2 * X + 1)


def test_a_captured_array_is_followed_when_it_is_resized():
    captured = np.ones(4, np.float32)
    total = dj.jit(lambda x: x + dj.sum(captured))
    assert_array_equal(total(X), X + 4)
    captured.resize(2**16, refcheck=False)
    captured.fill(2)
    assert_array_equal(total(X), X + 2**17)


@pytest.mark.parametrize(
    ("x", "error", "message"),
    [
        (X.astype(np.complex64), TypeError, "argument 1: dropjit has no dtype complex64"),
        (X.astype(">f4"), TypeError, "no dtype >f4"),
        (X.astype(object), TypeError, "no dtype object"),
        (Foreign(X.astype(np.uint16)), TypeError, "type code 1 with 16 bits"),
        (np.zeros(4, "f4,u1")["f0"], ValueError, "stride of 5 bytes"),
        (np.zeros((1,) * 13, np.float32), ValueError, "rank 13 is past the limit"),
        (X.astype(np.int32), TypeError, "dropout: x must be floating-point, got int32"),
        (2**70, ValueError, "must fit int64"),
        (object(), TypeError, "dropout: expected an array, .* got object"),
        ([1.0, 2.0], TypeError, "got list"),
    ],
)
def test_bad_inputs(x, error, message):
    with pytest.raises(error, match=message):
        drop(KEY, x, 0.5)


@pytest.mark.parametrize(
    ("out", "error", "message"),
    [
        (read_only(X), ValueError, "output 0 is read-only"),
        (Foreign(read_only(X)), ValueError, "output 0 is read-only"),
        (X.astype(np.float64), TypeError, "must have dtype float32"),
        (X.T.copy(), ValueError, r"must have shape \[4, 6\]"),
        (X[::-1], ValueError, "partly overlaps"),
        ((X.copy(), X.copy()), TypeError, "has 1 results, got 2 outputs"),
        (1.0, TypeError, "output 0: expected an array, got float"),
    ],
)
def test_bad_outputs(out, error, message):
    with pytest.raises(error, match=message):
        drop(KEY, X, 0.5, out=out)


def test_cuda_arrays_of_another_library():
    printed = run_on_stand_in(Path(__file__).with_name("foreign_gpu_arrays.py"))
    assert "argument 1 is on cpu, but the call runs on cuda:0" in printed


def test_masked_elements_are_refused_wherever_an_array_is_read():
    masked = np.ma.array([1.0, 2.0], mask=[0, 1])
    for call in (
        lambda: dj.sum(masked),
        lambda: dj.relu(masked[1]),
        lambda: dj.jit(lambda x: x + masked)(np.ones(2)),
        lambda: identity(np.ones(2), out=masked),
    ):
        with pytest.raises(TypeError, match="has masked elements.*filled"):
            call()
    assert masked.data.tolist() == [1, 2] and dj.sum(masked.filled(0)) == 1

    whole = np.ma.array([1.0, 2.0])
    total = dj.jit(lambda x: dj.sum(x * whole))
    assert dj.sum(whole) == total(1.0) == 3
    whole[0] = np.ma.masked
    with pytest.raises(TypeError, match="has masked elements"):
        total(1.0)


def array_of(module, name):
    """A DLPack array over writable memory, whose class derives from a fake `module.name`."""
    memory = np.ones(2)
    methods = {
        "__dlpack__": lambda self, **options: memory.__dlpack__(**options),
        "__dlpack_device__": lambda self: memory.__dlpack_device__(),
    }
    return type("Derived", (type(name, (), {"__module__": module}),), methods)(), memory


@pytest.mark.parametrize("module", ["jaxlib._jax", "jax", "tensorflow.python.framework.ops"])
def test_an_immutable_array_is_read_but_never_written(module):
    array, memory = array_of(module, "Array")
    assert dj.sum(array) == 2
    with pytest.raises(TypeError, match="output 0: .* must never change"):
        identity(np.zeros(2), out=array)
    assert memory.tolist() == [1, 1]


def test_a_jax_tracer_says_what_can_be_done():
    tracer = array_of("jax._src.core", "Tracer")[0]
    for call in (dj.relu, lambda x: identity([x]), lambda x: dj.jit(lambda y: y + x)(1.0)):
        with pytest.raises(TypeError, match="a JAX tracer has no data.*use dropjit.jax"):
            call(tracer)
