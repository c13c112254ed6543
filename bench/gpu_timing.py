"""How the peers' calls are timed: in turns among sets of tensors, as gpu_timing.hpp explains."""

import math
import time
from collections.abc import Callable

# Runs a call on each set of tensors, repeats that a given number of times, and waits for the
# device.
Replay = Callable[[int], object]

TRAFFIC = 256 << 20
ROUND_MICROSECONDS = 10_000


def set_count(tensor_bytes: int, is_quick: bool) -> int:
    """How many sets are needed for each to leave the L2 cache before its next turn.

    It assumes that a call moves two tensors of `tensor_bytes`.
    """
    return min(math.ceil(TRAFFIC / (2 * tensor_bytes)), 2 if is_quick else 32)


def microseconds(replay: Replay, is_quick: bool) -> float:
    """The best of five rounds, in microseconds a replay."""

    def mean(count: int) -> float:
        start = time.perf_counter()
        replay(count)
        return 1e6 * (time.perf_counter() - start) / count

    mean(1)
    warm = mean(1)
    if is_quick:
        return warm
    return min(mean(math.ceil(ROUND_MICROSECONDS / warm)) for _ in range(5))
