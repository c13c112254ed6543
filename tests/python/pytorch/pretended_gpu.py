"""A CPU build of PyTorch, made to present the stand-in driver's memory as CUDA tensors.

test_tensors.py runs this script. It fakes three things in PyTorch: a tensor's device, the current
stream, and the source of the allocator's memory.
"""

import ctypes as c
import weakref

import device_memory as device
import numpy as np
import stream
import torch
from dlpack import DLDevice, DLTensor

import dropjit as dj

Describe = c.PYFUNCTYPE(c.c_int, c.c_void_p, c.POINTER(DLTensor))
CurrentStream = c.PYFUNCTYPE(c.c_int, c.c_int32, c.c_int32, c.POINTER(c.c_void_p))
NAME = b"dlpack_exchange_api"


class Exchange(c.Structure):
    """`DLPackExchangeAPI`, which pydlpack lacks."""

    _fields_ = [("start", c.c_void_p * 5), ("describe", Describe), ("stream", CurrentStream)]


real = Exchange.from_address(device.capsule_pointer(torch.Tensor.__dlpack_c_exchange_api__, NAME))
device.start()
current = device.new_stream()


@Describe
def describe(tensor, described):
    status = real.describe(tensor, described)
    described[0].device = DLDevice(device.CUDA, 0)
    return status


@CurrentStream
def current_stream(device_type, device_id, result):
    result[0] = current
    return 0


table = Exchange(real.start, describe, current_stream)
new_capsule = c.PYFUNCTYPE(c.py_object, c.c_void_p, c.c_char_p, c.c_void_p)


class OnGpu(torch.Tensor):
    __dlpack_c_exchange_api__ = new_capsule(("PyCapsule_New", c.pythonapi))(
        c.addressof(table), NAME, None
    )


allocations = []
real_empty = torch.empty


def empty(size, **options):
    if options["device"] != "cuda:0":
        return real_empty(size, **options)
    memory = device.as_array(device.allocate(size), np.uint8, size)
    allocations.append(weakref.ref(memory))
    return torch.from_numpy(memory)


torch.empty = empty

x = np.arange(1, 41, dtype=np.float32).reshape(5, 8)
on_gpu = torch.from_numpy(device.upload(x)).as_subclass(OnGpu)
keys = dj.split(dj.key(3), 5)  # An array of host keys goes through a workspace.
expected = np.stack([stream.dropout(key, row, 0.25) for key, row in zip(keys, x, strict=True)])
y = dj.vmap(lambda key, row: dj.dropout(key, row, 0.25))(keys, on_gpu)

assert type(y) is torch.Tensor and y.dtype == torch.float32 and not y._is_view()
assert y.data_ptr() == allocations[0]().ctypes.data
assert [allocation() is None for allocation in allocations] == [False, True]

# The stand-in runs a kernel only when the host waits for its stream.
device.call("cuStreamSynchronize", None)
assert not np.array_equal(y, expected)
device.call("cuStreamSynchronize", current)
assert np.array_equal(y, expected)
assert dj.stats()["launches"] == 1

del y
assert allocations[0]() is None
print("done")
