"""Loads the OpenMP runtime that PyTorch uses, before dropjit's library can load another.

Two runtimes in one process would each keep threads spinning on the same cores. dropjit and PyTorch
both ask for `libgomp.so.1`, and a process loads only one library of that name. But dropjit's wheel
has a copy for machines without one, which the library would find first. In a conda environment,
that name must lead to LLVM's runtime instead, because MKL loads that one under another name.
"""

import contextlib
import ctypes

with contextlib.suppress(OSError):
    ctypes.CDLL("libgomp.so.1")
