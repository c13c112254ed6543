"""The cases and constants that the peers share. They must agree with gpu_cases.hpp."""

from collections.abc import Callable
from typing import NamedTuple

from gpu_timing import Replay

P = 0.1
SCALE = 0.125  # The factor on the attention scores.
# Each block's backward gives this many gradients: none, that of x, or also that of the bias.
BLOCKS = {"dropout": 1, "bias-residual": 0, "gelu-block": 2, "softmax": 1, "layer-norm": 2}
DTYPES = ("float32", "bfloat16")
HEAD_SIZES = (64, 128)

Shape = tuple[int, ...]


class Case(NamedTuple):
    name: str
    dtype: str
    sets: int  # The sets of tensors, and so the calls in one replay.
    prepare: Callable[[], Replay]  # It compiles and captures, and so may fail.
