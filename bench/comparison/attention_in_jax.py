"""Times JAX's attention, which has no dropout. Its input and output are as in attention.py."""

import json
import sys
from typing import Any

import jax
import numpy as np

from .attention_work import BOTH, FORWARD, JAX_PLAIN, Reference, Shape, new_inputs
from .in_jax import describe
from .timing import median_seconds


def main() -> None:
    request = json.loads(sys.argv[1])
    shape = Shape(*request["shape"])
    inputs = new_inputs(shape, request["dtype"])
    reference = Reference(shape, inputs)
    # JAX has the tokens' axis before the heads'.
    arrays = [jax.numpy.asarray(array.swapaxes(1, 2)) for array in inputs]

    def attend(q: Any, k: Any, v: Any) -> Any:
        return jax.nn.dot_product_attention(q, k, v, is_causal=shape.is_causal)

    def forward(q: Any, k: Any, v: Any, cotangent: Any) -> list[Any]:
        return [attend(q, k, v)]

    def both(q: Any, k: Any, v: Any, cotangent: Any) -> list[Any]:
        result, pullback = jax.vjp(attend, q, k, v)
        return [result, *pullback(cotangent)]

    def measure(passes: str, compiled: Any) -> dict[str, float]:
        results = [np.asarray(y, np.float32).swapaxes(1, 2) for y in compiled(*arrays)]
        reference.check(JAX_PLAIN, passes, results)
        budget = request["budget"]
        return {
            JAX_PLAIN: median_seconds(lambda: jax.block_until_ready(compiled(*arrays)), (), budget)
        }

    seconds = {FORWARD: measure(FORWARD, jax.jit(forward)), BOTH: measure(BOTH, jax.jit(both))}
    print(json.dumps({"seconds": seconds, "remarks": [describe()]}))


if __name__ == "__main__":
    main()
