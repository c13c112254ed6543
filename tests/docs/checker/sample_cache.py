"""A program that fills $DROPJIT_CACHE_DIR with the three kernels that docs/cache.md shows."""

import os
import time
from pathlib import Path
from typing import Any

import numpy as np

import dropjit as dj

MINUTE = 60
DAY = 24 * 60 * MINUTE


def block(key: Any, x: Any, bias: Any) -> Any:
    return dj.dropout(key, dj.gelu(x + bias), 0.1)


def main() -> None:
    folder = Path(os.environ["DROPJIT_CACHE_DIR"])
    batched = dj.jit(dj.vmap(block, in_dims=(None, 0, None), randomness="different"), name="block")
    for batch, dtype, target, age in [
        (32, "float32", "x86-64-v3", 9 * DAY),
        (20, "float32", "x86-64-v3", 3 * DAY),
        (32, "float16", "sm_90", 5 * MINUTE),
    ]:
        earlier = set(folder.iterdir())
        x, bias = np.zeros((batch, 128, 768), dtype), np.zeros(768, dtype)
        batched.build(dj.key(0), x, bias, target=target)
        (entry,) = set(folder.iterdir()) - earlier
        os.utime(entry, (time.time() - age,) * 2)


if __name__ == "__main__":
    main()
