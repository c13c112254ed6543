"""The work in JAX, with either of its generators. Backward uses what its forward saved."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from .work import EPS, Case, P, Prepared


def _drop(key: Any, x: Any, mask_shape: tuple[int, ...] | None = None) -> Any:
    return jax.numpy.where(jax.random.bernoulli(key, 1 - P, mask_shape or x.shape), x / (1 - P), 0)


def _layer_norm(key: Any, x: Any, residual: Any, weight: Any, bias: Any) -> Any:
    z = (_drop(key, x) + residual).astype("float32")
    return (jax.nn.standardize(z, epsilon=EPS) * weight + bias).astype(x.dtype)


MEMBERS: dict[str, Callable[..., Any]] = {
    "dropout": _drop,
    "gelu block": lambda key, x, bias, residual: (
        _drop(key, jax.nn.gelu(x + bias, approximate=False)) + residual
    ),
    "softmax": lambda key, x: _drop(key, jax.nn.softmax(x)),
    "layer norm": _layer_norm,
    "feature dropout": lambda key, x: _drop(key, x, (*x.shape[:-1], 1)),
    "native_dropout_backward": lambda key, x, mask: x * mask * (1 / (1 - P)),
}


def describe() -> str:
    return f"JAX {jax.__version__}"


def prepare(name: str, case: Case, primals: list[Any], cotangent: Any) -> Prepared:
    generator = name.removeprefix("jax-")
    # A typed key costs microseconds to pass, so it goes in as plain data.
    key = jax.random.key_data(jax.random.key(0, impl=generator))
    arrays = jax.block_until_ready([jax.numpy.asarray(primal) for primal in primals])

    def forward(key: Any, *arrays: Any) -> Any:
        keys = jax.random.split(jax.random.wrap_key_data(key, impl=generator), case.shape[0])
        return jax.vmap(MEMBERS[case.program], (0, *case.in_dims))(keys, *arrays)

    def saving(key: Any, *arrays: Any) -> Any:
        varied, fixed = arrays[: len(case.varied)], arrays[len(case.varied) :]
        return jax.vjp(lambda *varied: forward(key, *varied, *fixed), *varied)

    compiled: Callable[..., Any] = jax.jit(forward)
    arguments = [key, *arrays]
    if case.is_pullback:
        saved, structure = jax.tree.flatten(jax.jit(saving)(key, *arrays)[1])
        backward = jax.jit(lambda seed, *saved: structure.unflatten(saved)(seed))
        seed = jax.numpy.asarray(cotangent)
        if case.has_both_passes:
            flat_saving = jax.jit(lambda *arguments: jax.tree.leaves(saving(*arguments)))

            def compiled(*arguments: Any) -> Any:
                return backward(seed, *flat_saving(*arguments)[1:])
        else:
            compiled, arguments = backward, [seed, *saved]

    def function(*arguments: Any) -> Any:
        found = compiled(*arguments)
        (found[0] if type(found) is tuple else found).block_until_ready()
        return found

    def results() -> list[Any]:
        return [np.asarray(y, np.float32) for y in jax.tree.leaves(function(*arguments))]

    return Prepared(function, arguments, results)
