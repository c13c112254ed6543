"""The blocks in JAX."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import jax
from gpu_peer_cases import BLOCKS, DTYPES, SCALE, Case, P, Shape
from gpu_timing import Replay, set_count

Arrays = Sequence[Any]


def drop(key: Any, x: Any) -> Any:
    return jax.numpy.where(jax.random.bernoulli(key, 1 - P, x.shape), x / (1 - P), 0)


def dropout(key: Any, residual: Any, x: Any, bias: Any) -> Any:
    return drop(key, x)


def bias_residual(key: Any, residual: Any, x: Any, bias: Any) -> Any:
    return drop(key, x + bias) + residual


def gelu_block(key: Any, residual: Any, x: Any, bias: Any) -> Any:
    return drop(key, jax.nn.gelu(x + bias, approximate=False)) + residual


def softmax(key: Any, residual: Any, x: Any, bias: Any) -> Any:
    return drop(key, jax.nn.softmax(x * SCALE + bias))


def layer_norm(key: Any, residual: Any, x: Any, bias: Any) -> Any:
    total = bias_residual(key, residual, x, bias).astype("float32")
    return (jax.nn.standardize(total) * bias + bias).astype(x.dtype)


def make_sets(shape: Shape, dtype: str, device: str) -> list[Arrays]:
    """Each set gets its own key, or XLA could draw one mask for all the calls."""
    count = set_count(math.prod(shape) * jax.numpy.dtype(dtype).itemsize, is_quick=device == "cpu")
    sets: list[Arrays] = []
    for seed in range(count):
        key, *others = jax.random.split(jax.random.key(seed), 4)
        shapes = zip(others, (shape, shape, shape[-1:]), strict=True)
        sets.append([key, *(jax.random.normal(other, extents, dtype) for other, extents in shapes)])
    return sets


def replay_of(function: Callable[..., Any], sets: list[Arrays]) -> Replay:
    """JAX has no graph capture. The nearest equivalent is one program that holds all the calls."""

    def in_turns(sets: list[Arrays]) -> list[Any]:
        results = [function(*sets[0])]
        for arrays in sets[1:]:
            # Without the barrier, XLA would fuse the calls into fewer, larger kernels.
            results[-1], arrays = jax.lax.optimization_barrier((results[-1], arrays))
            results.append(function(*arrays))
        return results

    program = jax.jit(in_turns)

    def replay(count: int) -> None:
        for _ in range(count):
            results = program(sets)
        jax.block_until_ready(results)

    return replay


def backward_replay(function: Callable[..., Any], gradients: int, sets: list[Arrays]) -> Replay:
    pullbacks: list[Arrays] = []
    for key, other, x, bias in sets:
        varied = partial(function, key, other)
        if gradients == 1:
            varied = partial(varied, bias=bias)
        pullbacks.append((jax.vjp(varied, *(x, bias)[:gradients])[1], other))
    return replay_of(lambda pullback, cotangent: pullback(cotangent), pullbacks)


def block_cases(shape: Shape, device: str) -> Iterator[Case]:
    print(f"# JAX {jax.__version__}")
    jax.config.update("jax_platforms", device)
    functions = list(map(jax.jit, (dropout, bias_residual, gelu_block, softmax, layer_norm)))
    for dtype in DTYPES:
        sets = make_sets(shape, dtype, device)
        for function, (name, gradients) in zip(functions, BLOCKS.items(), strict=True):
            yield Case(name, dtype, len(sets), partial(replay_of, function, sets))
            if gradients:
                prepare = partial(backward_replay, function, gradients, sets)
                yield Case(f"{name}-backward", dtype, len(sets), prepare)
