"""Threads, fork and exit."""

import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import stream
from numpy.testing import assert_array_equal
from processes import EXAMPLES, run_python

import dropjit as dj


@pytest.mark.parametrize("phase", ["compile", "run"])
def test_other_threads_run_meanwhile(phase):
    x = np.ones(2**22, np.float32)
    f = dj.jit(lambda x: dj.erf(dj.tanh(x)), name=phase)
    if phase == "run":
        f(x)
    ticks, done = [], threading.Event()

    def tick():
        while not done.is_set():
            ticks.append(None)
            time.sleep(1e-4)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(60)  # The ticker then gets the GIL only if dropjit releases it.
    ticker = threading.Thread(target=tick)
    try:
        ticker.start()
        before = len(ticks)
        for _ in range(50 if phase == "run" else 1):
            (f if phase == "run" else f.prepare)(x)
        assert len(ticks) > before
    finally:
        done.set()
        ticker.join()
        sys.setswitchinterval(interval)


def test_threads_trace_and_call_one_function():
    def member(key, x):
        time.sleep(0.001)  # Other threads run while this one is in a trace.
        return dj.dropout(key, x, 0.5)

    f = dj.jit(member)

    def work(seed):
        x = np.ones(8 + seed % 4)
        assert_array_equal(f(dj.key(seed), x), stream.dropout(dj.key(seed), x, 0.5))
        assert type(dj.relu(x)) is np.ndarray

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(64)))


def test_fork_and_exit_are_clean_and_pytorch_is_not_imported():
    script = """if True:
        import os, sys, threading, time, warnings
        import numpy as np
        import dropjit as dj

        x = np.ones(200_000, np.float32)
        f = dj.jit(lambda key: dj.dropout(key, x, 0.5))
        y = f(dj.key(0))
        warnings.simplefilter("ignore", DeprecationWarning)
        if os.fork() == 0:
            os._exit(0 if np.array_equal(f(dj.key(0)), y) else 1)
        assert os.wait()[1] == 0

        def call_forever():
            while True:
                f(dj.key(1))

        def trace_forever(x):
            while True:
                time.sleep(0.001)

        threading.Thread(target=call_forever, daemon=True).start()
        threading.Thread(target=dj.vmap(trace_forever), args=(x,), daemon=True).start()
        time.sleep(0.1)
        print("torch" in sys.modules)
    """
    assert run_python("-c", script) == ("False\n", "")


def test_thousands_of_threads_under_a_memory_cap():
    script = """
import os, resource, numpy as np, dropjit as dj
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
x = np.ones(2**20, np.float32)
dj.relu(x[:8])
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**30, used + 2**30))
print(dj.sum(x))
"""
    assert float(run_python("-c", script, DROPJIT_NUM_THREADS="2000")[0]) == 2**20


def test_the_main_job_checks_itself():
    assert "of the block's elements were dropped" in run_python(EXAMPLES / "bert_block.py")[0]
