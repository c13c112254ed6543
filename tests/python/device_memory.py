"""Memory and streams of the CUDA driver, through ctypes."""

import ctypes as c

import numpy as np

CUDA = 2
driver = c.CDLL("libcuda.so.1")


def capsule_pointer(capsule, name):
    get = c.PYFUNCTYPE(c.c_void_p, c.py_object, c.c_char_p)(("PyCapsule_GetPointer", c.pythonapi))
    return get(capsule, name)


def call(function, *arguments):
    status = getattr(driver, function)(*arguments)
    assert status == 0, f"{function} gave {status}"


def start():
    device, context = c.c_int(), c.c_void_p()
    call("cuInit", 0)
    call("cuDeviceGet", c.byref(device), 0)
    call("cuDevicePrimaryCtxRetain", c.byref(context), device)
    call("cuCtxPushCurrent_v2", context)


def new_stream():
    """A non-blocking stream: it and the default stream do not wait for each other."""
    stream = c.c_void_p()
    call("cuStreamCreate", c.byref(stream), 1)
    return stream


def allocate(size):
    address = c.c_uint64()
    call("cuMemAlloc_v2", c.byref(address), c.c_size_t(size))
    return address.value


def as_array(address, dtype, shape):
    """Views device memory, which on the stand-in is host memory. Reads wait for no stream."""
    size = np.dtype(dtype).itemsize * int(np.prod(shape))
    return np.frombuffer((c.c_char * size).from_address(address), dtype).reshape(shape)


def upload(array):
    copy = as_array(allocate(array.nbytes), array.dtype, array.shape)
    copy[...] = array
    return copy
