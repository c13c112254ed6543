"""Calls dropjit's XLA handlers as XLA would.

The CUDA handler runs on the stand-in driver, and the CPU handler gets thread pools that XLA seldom
has. XLA's structs are written here as arrays of words. declarations.cpp checks their layouts.
"""

import ctypes as c

import device_memory
import numpy as np
import stream

import dropjit as dj
from dropjit import _core

# The index of each function in XLA_FFI_Api, counted in words.
SLOTS = {"create_failure": 6, "read_failure": 7, "destroy_failure": 8, "get_stream": 10}
SLOTS |= {"allocate": 15, "free": 16, "schedule": 17, "count_threads": 18, "get_device": 23}
DTYPES = {"uint32": 8, "float32": 11}
Function = c.CFUNCTYPE(c.c_size_t, c.POINTER(c.c_size_t))
kept = []


def address(memory):
    kept.append(memory)
    return c.cast(memory, c.c_void_p).value


def words(*values):
    return address((c.c_size_t * len(values))(*values))


def text(string):
    return words(address(c.c_char_p(string.encode())), len(string))


def buffers(arrays):
    each = [
        words(0, 0, DTYPES[x.dtype.name], x.ctypes.data, x.ndim, words(*x.shape)) for x in arrays
    ]
    return 0, 0, len(arrays), 0, words(*each)


def call(platform, program, arguments, results, **functions):
    """Calls the handler, and returns its error message, if any.

    `functions` implement XLA's API. Any function that is not given fails when called.
    """
    messages = []

    def create_failure(request):
        messages.append(c.string_at(request[2]).decode())
        return 1

    def read_failure(request):
        request[3] = address(c.c_char_p(b"there is none"))

    functions |= {"create_failure": create_failure, "read_failure": read_failure}
    api = [0] * 24
    for name, slot in SLOTS.items():
        function = functions.get(name, lambda request: 1)
        api[slot] = address(Function(lambda request, f=function: f(request) or 0))
    attributes = {"digest": str(hash(program)), "name": "pretended", "program": program}
    names, values = words(*map(text, attributes)), words(*map(text, attributes.values()))
    listed = (0, 0, 3, address((c.c_int * 3)(4, 4, 4)), names, values)
    frame = words(0, 0, words(*api), 0, 3, *buffers(arguments), *buffers(results), *listed)
    handler = device_memory.capsule_pointer(_core.xla_handlers()[platform], None)
    failed = c.CFUNCTYPE(c.c_size_t, c.c_size_t)(handler)(frame)
    assert bool(failed) == bool(messages)
    return messages[0] if failed else None


def check_cuda():
    device_memory.start()
    own_stream, lent = device_memory.new_stream(), {}
    x, key = np.arange(24, dtype=np.float32).reshape(4, 6), dj.key(7)
    # The sum along the rows is a kernel of its own, whose result needs a workspace.
    f = dj.jit(lambda key, x: dj.sum(dj.dropout(key, x, 0.5) + dj.sum(x, 0), 1))
    expected = (stream.dropout(key, x, 0.5) + x.sum(0)).sum(1)
    arguments = [device_memory.upload(each) for each in (key.view(np.uint32), x)]
    y = device_memory.upload(np.zeros(4, np.float32))

    def get_stream(request):
        request[3] = own_stream.value

    def allocate(request):
        request[5] = device_memory.allocate(request[3])
        lent[request[5]] = request[3]

    def free(request):
        lent[request[4]] -= request[3]

    xla = {"get_stream": get_stream, "get_device": lambda request: 0, "free": free}
    refused = call("CUDA", f.program(key, x), arguments, [y], **xla)
    assert "bytes of workspace: there is none" in refused, refused
    assert call("CUDA", f.program(key, x), arguments, [y], allocate=allocate, **xla) is None
    assert list(lent.values()) == [0]
    device_memory.call("cuStreamSynchronize", None)
    # The stand-in runs a stream's work only when the host waits for that stream.
    assert not y.any()
    device_memory.call("cuStreamSynchronize", own_stream)
    np.testing.assert_array_equal(y, expected)

    captured = dj.jit(lambda y: y + expected).program(expected)
    assert "it captured a tensor on cpu" in call("CUDA", captured, [y], [y], **xla)


def check_cpu():
    x, key, late = np.ones((64, 4096), np.float32), dj.key(7), []
    program = dj.jit(lambda key, x: dj.dropout(key, x, 0.5)).program(key, x)

    def count_threads(request):
        c.c_int64.from_address(request[3]).value = 8

    def run(task, data):
        c.CFUNCTYPE(None, c.c_size_t)(task)(data)

    for pool in (
        {},
        {"count_threads": count_threads},
        {"count_threads": count_threads, "schedule": lambda request: run(*request[3:5])},
        {"count_threads": count_threads, "schedule": lambda request: late.append(request[3:5])},
    ):
        y = np.zeros_like(x)
        assert call("cpu", program, [key.view(np.uint32), x], [y], **pool) is None
        np.testing.assert_array_equal(y, dj.dropout(key, x, 0.5))

    # The last pool was too busy to start its tasks before the call returned.
    assert late
    y[...] = 0
    for task in late:
        run(*task)
    assert not y.any()


def check_that_programs_give_way():
    """The handler keeps 128 MiB of program text. Three programs padded by comments exceed that."""
    x = np.ones(4, np.float32)
    program = dj.jit(dj.exp).program(x)
    first, second, third = (program + "#" * (45 << 20) + str(number) for number in range(3))

    def traces(program):
        before = dj.stats()["traces"]
        assert call("cpu", program, [x], [np.empty_like(x)]) is None
        kept.clear()
        return dj.stats()["traces"] - before

    assert list(map(traces, [first, second, first, third, first, second])) == [1, 1, 0, 1, 0, 1]


check_cuda()
check_cpu()
check_that_programs_give_way()
print("passed")
