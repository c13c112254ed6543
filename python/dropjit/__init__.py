"""Batched dropout as fused, shape-specialised JIT kernels, on NumPy, PyTorch and DLPack arrays.

Write a function with this package's operations, such as `dropout` and `gelu`, and compile it with
`jit`. Inside `jit` the operations are recorded, which is called *tracing*, and then fused. Outside
a trace, each operation runs at once. `vmap`, `grad`, `vjp` and `jvp` batch and differentiate such
functions.

There is no global generator: each random operation takes a *key*, which comes from `key`, `split`
or `fold_in`. The same key always gives the same mask.

For autograd and PyTorch models, use `dropjit.torch`. Inside JAX's transforms, use `dropjit.jax`.
"""

from . import _openmp  # noqa: F401 (it must come before `_core`)

# isort: split
from . import _dropout, _methods, _operations, _reductions, _shapes, _wheels
from ._attention import attention
from ._core import SavedKey, Value, __version__, stats
from ._dropout import *  # noqa: F403
from ._jit import Compiled, jit
from ._keys import fold_in, key, save_key, split
from ._operations import *  # noqa: F403
from ._operations import pow as pow
from ._program import load as load
from ._reductions import *  # noqa: F403
from ._reductions import all as all
from ._reductions import any as any
from ._reductions import min as min
from ._shapes import *  # noqa: F403
from ._transforms import grad, jvp, vjp, vmap, with_saved_key

# `all`, `any`, `min`, `pow` and `load` stay out, so that a program which was written for 0.1 and
# uses `import *` keeps Python's or its own meaning of them.
__all__ = [
    "Compiled",
    "SavedKey",
    "Value",
    "__version__",
    "attention",
    "fold_in",
    "grad",
    "jit",
    "jvp",
    "key",
    "save_key",
    "split",
    "stats",
    "vjp",
    "vmap",
    "with_saved_key",
]
__all__ += _dropout.__all__
__all__ += _operations.__all__
__all__ += _reductions.__all__
__all__ += _shapes.__all__

_methods.install()
_wheels.add_site_packages()
