"""A CUDA array of a library that dropjit does not know. test_arrays.py runs this."""

import device_memory as device
import numpy as np
import stream
from dlpack import DLTensor

import dropjit as dj

streams_asked_for = []


def tensor_in(capsule):
    return DLTensor.from_address(device.capsule_pointer(capsule, b"dltensor"))


class GpuArray:
    def __init__(self, array):
        self.memory = device.upload(array)

    def __dlpack_device__(self):
        return device.CUDA, 0

    def __dlpack__(self, *, stream):
        streams_asked_for.append(stream)
        capsule = self.memory.__dlpack__()
        tensor_in(capsule).device.device_type = device.CUDA
        return capsule


def contents(result, like):
    capsule = result.__dlpack__()
    return device.as_array(tensor_in(capsule).data, like.dtype, like.shape).copy()


device.start()
x = np.arange(1, 41, dtype=np.float32).reshape(5, 8)
key = dj.key(3)
expected = stream.dropout(key, x, 0.25)
drop = dj.jit(dj.dropout)

# The stand-in runs a kernel only when the host waits for it, so these checks also show that the
# call waited.
y = drop(key, GpuArray(x), 0.25)
assert y.__dlpack_device__() == (device.CUDA, 0)
assert np.array_equal(contents(y, x), expected)
assert streams_asked_for == [1]

out = GpuArray(np.zeros_like(x))
assert drop(key, GpuArray(x), 0.25, out=out) is out
assert np.array_equal(out.memory, expected)

try:
    dj.maximum(GpuArray(x), x)
except ValueError as error:
    print(error)
