"""What a process compiles and keeps is bounded, however many shapes and settings it meets."""

import signal
import tracemalloc

import numpy as np
import pytest
import stream
from numpy.testing import assert_array_equal

import dropjit as dj

KEY = dj.key(5)
negate = dj.jit(lambda x: -x)


def ones(*shape):
    return np.ones(shape, np.float32)


def strided_out(n):
    return negate(ones(3, 8), out=ones(3, 8 + n)[:, :8]), -ones(3, 8)


def vmap_outside_jit(n):
    return dj.vmap(lambda x: x * 3)(ones(3, n)), 3 * ones(3, n)


def grad_outside_jit(n):
    return dj.grad(lambda x: dj.sum(x * x))(ones(n)), 2 * ones(n)


def jvp_outside_jit(n):
    return dj.jvp(lambda x: x * x, [ones(n)], [ones(n)])[1], 2 * ones(n)


def a_new_constant(n):
    return dj.vmap(lambda x: x + (n + 0.5))(ones(3, 4)), ones(3, 4) * (n + 1.5)


def jit_in_a_loop(n):
    return dj.jit(lambda x: x - 4)(ones(n)), -3 * ones(n)


def mask_shape(n):
    y = dj.dropout(KEY, ones(n, 3), 0.5, mask_shape=(n, 1))
    return y, 2 * stream.mask(KEY, (n, 1), 0.5) * ones(n, 3)


def global_shape(n):
    y = dj.dropout(KEY, ones(3, 4), 0.5, global_shape=(3, 4 + n), offset=(0, n))
    return y, 2 * stream.mask(KEY, (3, 4 + n), 0.5)[:, n:]


def reshape(n):
    return dj.reshape(np.arange(6 * n), (n, 6)), np.arange(6 * n).reshape(n, 6)


def broadcast_to(n):
    return dj.broadcast_to(np.arange(5), (n, 5)), np.broadcast_to(np.arange(5), (n, 5))


def unpack_mask(n):
    mask = stream.mask(KEY, (3, n), 0.5)
    return dj.unpack_mask(np.packbits(mask, -1, "little"), n), mask


def split(n):
    return dj.split(KEY[None], n)[:, 0], np.stack([dj.fold_in(KEY, i) for i in range(n)])


@pytest.mark.parametrize(
    "case",
    [
        strided_out,
        vmap_outside_jit,
        grad_outside_jit,
        jvp_outside_jit,
        a_new_constant,
        jit_in_a_loop,
        mask_shape,
        global_shape,
        reshape,
        broadcast_to,
        unpack_mask,
        split,
    ],
)
def test_ten_times_the_calls_compile_no_more(case):
    def compiles(sizes):
        before = dj.stats()["compiles"]
        for n in sizes:
            assert_array_equal(*case(int(n)))
        return dj.stats()["compiles"] - before

    sizes = np.random.default_rng(0).permutation(np.arange(10, 230))
    assert compiles(sizes[:20]) <= 9
    assert compiles(sizes[20:]) == 0


def test_arrays_that_each_trace_makes_for_itself_are_let_go():
    f = dj.jit(lambda x: x * np.ones((len(x), 1024), np.float32))
    tracemalloc.start()
    for n in range(300, 400):  # These results take 137 MiB in all.
        assert f(ones(n, 1)).shape == (n, 1024)
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert kept < 32 << 20


def test_ctrl_c_is_heard_between_kernels():
    def chain(x):
        for step in range(6):
            x = dj.tanh(x + step)
        return x

    def interrupt_after_a_kernel(*_):
        if dj.stats()["compiles"] > before:
            raise KeyboardInterrupt
        signal.setitimer(signal.ITIMER_REAL, 0.001)

    f, out, before = dj.jit(chain, fuse=False), ones(7), dj.stats()["compiles"]
    previous = signal.signal(signal.SIGALRM, interrupt_after_a_kernel)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.001)
            f(ones(7), out=out)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    assert out.tolist() == [1] * 7
    assert_array_equal(f(ones(7)), dj.jit(chain)(ones(7)))
