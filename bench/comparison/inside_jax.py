"""Times dropjit.jax beside JAX's own dropout, inside `jax.jit` and under `jax.vmap`.

Usage: inside_jax ROUNDS
"""

import functools
import json
import math
import sys
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from flax import nnx
from flax_transformer import Config, training

import dropjit as dj
import dropjit.jax as djx

from .in_jax import MEMBERS, describe
from .timing import in_turns, seconds_a_call
from .work import P

SHAPE = (32, 128, 768)
BATCH = 32
SECONDS_A_TURN = 0.05
MODELS = {
    "the example: 32 tokens, width 128": Config(rate=P),
    "16 tokens, width 64": Config(length=16, width=64, rate=P),
    "128 tokens, 2 layers": Config(length=128, layers=2, rate=P),
}
FLAXS_OWN = {"dropout": nnx.Dropout, "attention": nnx.dot_product_attention}


def timer(function: Callable[..., Any], arguments: Sequence[Any]) -> Callable[[], float]:
    def finished(*arguments: Any) -> None:
        jax.block_until_ready(function(*arguments))

    finished(*arguments)
    calls = math.ceil(SECONDS_A_TURN / seconds_a_call(finished, arguments))
    return functools.partial(seconds_a_call, finished, arguments, calls)


def time_dropout(rounds: int) -> dict[str, float]:
    x = np.random.default_rng(0).standard_normal(SHAPE, np.float32)

    def batched(member: Callable[..., Any], generator: str) -> tuple[Any, list[Any]]:
        keys = jax.random.split(jax.random.key(0, impl=generator), len(x))
        return jax.jit(jax.vmap(member)), [keys, jax.numpy.asarray(x)]

    ours, (keys, _) = batched(lambda key, x: djx.dropout(key, x, P), "threefry2x32")
    high, low = map(int, jax.random.key_data(keys)[-1])
    np.testing.assert_array_equal(ours(keys, x)[-1], dj.dropout(dj.key(high << 32 | low), x[-1], P))
    timers = {"dropjit": timer(ours, [keys, jax.numpy.asarray(x)])}
    for generator in ("threefry2x32", "rbg"):
        timers[f"jax-{generator}"] = timer(*batched(MEMBERS["dropout"], generator))
    return in_turns(timers, rounds)


def time_step(config: Config, rounds: int) -> dict[str, float]:
    variants = {
        "p = 0": config._replace(rate=0.0),
        "dropjit": config,
        "Flax at p = 0": config._replace(rate=0.0, **FLAXS_OWN),
        "Flax": config._replace(**FLAXS_OWN),
    }
    tokens = np.random.default_rng(0).integers(0, config.symbols, (BATCH, config.length))
    inputs = [jax.numpy.asarray(tokens), jax.random.key(0)]
    timers, losses = {}, {}
    for name, variant in variants.items():
        _, state, step = training(variant)
        losses[name] = float(step(state, *inputs)[1])
        timers[name] = timer(step, [state, *inputs])
    np.testing.assert_allclose(losses["p = 0"], losses["Flax at p = 0"], 1e-5)
    assert losses["dropjit"] != losses["p = 0"], "nothing was dropped"
    return in_turns(timers, rounds)


def main() -> None:
    rounds = int(sys.argv[1])
    steps = {name: time_step(config, 5 * rounds) for name, config in MODELS.items()}
    seconds = {"shape": SHAPE, "dropout": time_dropout(rounds), "steps": steps}
    print(json.dumps({"seconds": seconds, "remarks": [describe()]}))


if __name__ == "__main__":
    main()
