"""What a new shape costs in time and memory, and what a long program costs to compile.

It prints the figures as JSON.
"""

import ctypes
import json
import resource
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

import dropjit as dj
import dropjit.torch as djt


def resident_mebibytes() -> float:
    # Growing tensors leave holes in the heap, with or without dropjit, so release those first.
    ctypes.CDLL(None).malloc_trim(0)
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 2**20


def milliseconds(call: Callable[..., Any], *arguments: Any) -> float:
    start = time.perf_counter()
    call(*arguments)
    return 1e3 * (time.perf_counter() - start)


def new_lengths(call: Callable[[int], Any], count: int) -> dict[str, float]:
    for length in range(2, 10):  # These compile the generic kernels.
        call(length)
    start = resident_mebibytes()
    extra = [milliseconds(call, n) - milliseconds(call, n) for n in range(10, 10 + count)]
    return {
        "milliseconds": statistics.median(extra),
        "lengths": count,
        "mebibytes": resident_mebibytes() - start,
    }


def block(key: Any, x: Any, bias: Any, weight: Any) -> Any:
    return dj.layer_norm(x + dj.dropout(key, dj.gelu(x + bias), 0.1), weight, bias)


def loss(parameters: Any, key: Any, x: Any) -> Any:
    for index, (bias, weight) in enumerate(parameters):
        x = block(dj.fold_in(key, index), x, bias, weight)
    return dj.sum(x * x)


def first_call_of_chain(count: int) -> float:
    def chain(x: Any) -> Any:
        for step in range(count):
            x = dj.tanh(x * (count + step))  # The factor makes each chain's kernels distinct.
        return x

    return milliseconds(dj.jit(chain), np.ones(1001, np.float32))


def main() -> None:
    gradient, parameters = dj.jit(dj.grad(loss)), list(map(tuple, np.ones((12, 2, 64), np.float32)))
    fused, row = djt.fuse(block), torch.ones(64, requires_grad=True)
    lengths = {
        "the jitted gradient of 12 blocks": new_lengths(
            lambda n: gradient(parameters, dj.key(0), np.ones((n, 64), np.float32)), 500
        ),
        "one block in `djt.fuse`, with its backward": new_lengths(
            lambda n: fused(torch.ones(n, 64), row, row).sum().backward(), 3000
        ),
    }
    chains = {count: first_call_of_chain(count) for count in (300, 3000)}
    print(json.dumps({"lengths": lengths, "chains": chains}))


if __name__ == "__main__":
    main()
