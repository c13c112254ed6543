"""Trains a small Flax transformer to reverse sequences, with dropjit's dropout and attention.

Each sequence has its own key, and the batch is a `jax.vmap`. Every dropout is still one launch.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
import optax
from flax import nnx

from dropjit.jax.nnx import Dropout, dot_product_attention


class Config(NamedTuple):
    symbols: int = 16
    length: int = 32
    width: int = 128
    heads: int = 4
    layers: int = 1
    rate: float = 0.1
    # With `nnx.Dropout` and `nnx.dot_product_attention` here, the model is Flax's own.
    dropout: Callable[..., Any] = Dropout
    attention: Callable[..., Any] = dot_product_attention


class Layer(nnx.Module):
    def __init__(self, config: Config, rngs: nnx.Rngs) -> None:
        self.attention_norm = nnx.LayerNorm(config.width, rngs=rngs)
        self.attention = nnx.MultiHeadAttention(
            config.heads,
            config.width,
            attention_fn=config.attention,
            dropout_rate=config.rate,
            broadcast_dropout=False,
            decode=False,
            keep_rngs=False,
            rngs=rngs,
        )
        self.mlp_norm = nnx.LayerNorm(config.width, rngs=rngs)
        self.widen = nnx.Linear(config.width, 4 * config.width, rngs=rngs)
        self.narrow = nnx.Linear(4 * config.width, config.width, rngs=rngs)
        self.dropout = config.dropout(config.rate)

    def __call__(self, x: jax.Array, rngs: nnx.Rngs) -> jax.Array:
        x += self.dropout(self.attention(self.attention_norm(x), rngs=rngs), rngs=rngs)
        return x + self.dropout(self.narrow(nnx.gelu(self.widen(self.mlp_norm(x)))), rngs=rngs)


class Transformer(nnx.Module):
    def __init__(self, config: Config, rngs: nnx.Rngs) -> None:
        self.symbols = nnx.Embed(config.symbols, config.width, rngs=rngs)
        self.positions = nnx.Embed(config.length, config.width, rngs=rngs)
        self.layers = nnx.List([Layer(config, rngs) for _ in range(config.layers)])
        self.head = nnx.Linear(config.width, config.symbols, rngs=rngs)

    def __call__(self, tokens: jax.Array, key: jax.Array) -> jax.Array:
        """The logits for one sequence."""
        rngs = nnx.Rngs(dropout=key)
        x = self.symbols(tokens) + self.positions.embedding[...]
        for layer in self.layers:
            x = layer(x, rngs)
        return self.head(x)


def logits(model: Transformer, batch: jax.Array, key: jax.Array) -> jax.Array:
    return jax.vmap(model)(batch, jax.random.split(key, len(batch)))


def training(config: Config) -> tuple[Any, Any, Callable[..., Any]]:
    """Returns the model's structure, the state (parameters and optimiser) and the step function."""
    optimiser = optax.adam(3e-3)
    model = nnx.jit(lambda: Transformer(config, nnx.Rngs(jax.random.key(0, impl="rbg"))))()
    model.train()
    structure, parameters = nnx.split(model)

    def loss_of(parameters: Any, batch: jax.Array, key: jax.Array) -> Any:
        found = logits(nnx.merge(structure, parameters), batch, key)
        return optax.softmax_cross_entropy_with_integer_labels(found, batch[:, ::-1]).mean()

    @jax.jit
    def step(state: Any, batch: jax.Array, key: jax.Array) -> tuple[Any, jax.Array]:
        parameters, moments = state
        loss, gradients = jax.value_and_grad(loss_of)(parameters, batch, key)
        updates, moments = optimiser.update(gradients, moments)
        return (optax.apply_updates(parameters, updates), moments), loss

    return structure, (parameters, jax.jit(optimiser.init)(parameters)), step


def main() -> None:
    config = Config()
    structure, state, step = training(config)
    *batches, unseen = np.random.default_rng(0).integers(0, config.symbols, (62, 32, config.length))
    for number, batch in enumerate(batches):
        state, loss = step(state, batch, jax.random.key(number))
        if number % 20 == 0:
            print(f"step {number}: loss {loss:.3f}")

    model = nnx.merge(structure, state[0])
    model.eval()
    guesses = np.argmax(nnx.jit(logits)(model, unseen, jax.random.key(0)), -1)
    print(f"accuracy on unseen sequences: {np.mean(guesses == unseen[:, ::-1]):.3f}")


if __name__ == "__main__":
    main()
