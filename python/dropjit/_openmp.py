"""Loads the OpenMP runtime that PyTorch uses, before the library can load another.

Two runtimes in one process would each keep threads spinning on the same cores. A process loads only
one library named `libgomp.so.1`, and both dropjit and PyTorch ask for that name. But the wheel has a
copy for machines without one, which the library would find first. In a conda environment that copy
must not win, because there the name leads to LLVM's runtime, which MKL loads under another name.
"""

import contextlib
import ctypes

with contextlib.suppress(OSError):
    ctypes.CDLL("libgomp.so.1")
