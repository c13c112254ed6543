"""The work that every implementation does: a member's function under `vmap`, with its own mask."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np

P = 0.1
EPS = 1e-5
SIZES = {"small": (8, 128), "medium": (32, 64, 64), "large": (32, 512, 768)}
DTYPES = ("float32", "bfloat16")

# The arguments of each member function. The batch shares those in SHARED.
PROGRAMS = {
    "dropout": ("x",),
    "gelu block": ("x", "bias", "residual"),
    "softmax": ("x",),
    "layer norm": ("x", "residual", "weight", "bias"),
    "feature dropout": ("x",),
    "native_dropout_backward": ("x", "mask"),
}
SHARED = ("weight", "bias")
FUSED = ("gelu block", "softmax", "layer norm")
BACKWARD, BOTH = " backward", " with backward"
WORKS = [*PROGRAMS, *(name + passes for passes in (BACKWARD, BOTH) for name in ("dropout", *FUSED))]


class Case(NamedTuple):
    work: str
    size: str
    dtype: str

    def __str__(self) -> str:
        return f"{self.work} at {list(self.shape)} in {self.dtype}"

    @property
    def program(self) -> str:
        return self.work.removesuffix(BOTH).removesuffix(BACKWARD)

    @property
    def is_pullback(self) -> bool:
        """Whether its results are gradients."""
        return self.work != self.program

    @property
    def has_both_passes(self) -> bool:
        """Whether a call runs the forward too, and then the backward as a call of its own."""
        return self.work.endswith(BOTH)

    @property
    def shape(self) -> tuple[int, ...]:
        shape = SIZES[self.size]
        if self.program == "feature dropout" and len(shape) == 2:
            return (shape[0], 8, shape[1] // 8)  # A member needs channels.
        return shape

    @property
    def in_dims(self) -> tuple[int | None, ...]:
        return tuple(None if name in SHARED else 0 for name in PROGRAMS[self.program])

    @property
    def varied(self) -> list[int]:
        """The arguments that get a gradient.

        The GELU block's residual is left out, since its gradient is just the cotangent.
        """
        return [0, 1] if self.program == "gelu block" else list(range(len(self.in_dims)))


class Prepared(NamedTuple):
    """A case in one implementation."""

    function: Callable[..., Any]  # It is timed on `arguments`, and returns when the work is done.
    arguments: Sequence[Any]
    # Runs it from a fixed seed, and gives the results as NumPy's float32.
    results: Callable[[], list[Any]]


class Inputs:
    """Makes inputs of normal noise as NumPy arrays, and caches those of the latest shape."""

    def __init__(self) -> None:
        self._shape: tuple[int, ...] = ()
        self._arrays: dict[tuple[str, str], Any] = {}

    def get(self, case: Case, name: str) -> Any:
        if case.shape != self._shape:
            self._shape, self._arrays = case.shape, {}
        if (name, case.dtype) not in self._arrays:
            shape = case.shape[-1:] if name in SHARED else case.shape
            generator = np.random.default_rng(list(name.encode()))
            if name == "mask":
                array = generator.random(shape, np.float32) >= P
            else:
                dtype = ml_dtypes.bfloat16 if case.dtype == "bfloat16" else np.float32
                array = generator.standard_normal(shape, np.float32).astype(dtype, copy=False)
            self._arrays[name, case.dtype] = aligned(array)
        return self._arrays[name, case.dtype]

    def primals(self, case: Case) -> list[Any]:
        return [self.get(case, name) for name in PROGRAMS[case.program]]


def aligned(array: Any) -> Any:
    """A copy that starts on a cache line, as the arrays of PyTorch and JAX do."""
    memory = np.empty(array.nbytes + 64, np.uint8)
    start = -memory.ctypes.data % 64
    copy = memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy
