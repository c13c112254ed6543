"""A Llama-style layer in which PyTorch does the matrix products, and dropjit everything else.

The work between two products is one fused function, and one kernel in the forward pass. The example
checks the layer and its gradients against plain PyTorch with the same masks.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

import dropjit as dj
import dropjit.torch as djt

BATCH, TOKENS, WIDTH, HEADS, HIDDEN = 2, 24, 64, 4, 96
HEAD = WIDTH // HEADS
P = 0.1


@djt.fuse
def norm(key: Any, x: Any, weight: Any) -> Any:
    return dj.rms_norm(x, weight)


@djt.fuse
def rotate(key: Any, qk: Any) -> Any:
    """Splits the queries and the keys into heads, and applies the rotary position embedding."""
    a, b = qk.view(BATCH, TOKENS, 2, HEADS, HEAD).permute(2, 0, 3, 1, 4).chunk(2, -1)
    angles = dj.arange(TOKENS)[:, None] * 10000 ** (dj.arange(0, HEAD, 2) / -HEAD)
    cos, sin = angles.cos(), angles.sin()
    return dj.cat((a * cos - b * sin, b * cos + a * sin), -1)


@djt.fuse
def weigh(key: Any, scores: Any) -> Any:
    future = dj.arange(TOKENS) > dj.arange(TOKENS)[:, None]
    weights = (scores / math.sqrt(HEAD)).masked_fill(future, -math.inf).softmax(-1)
    return dj.dropout(key, weights, P)


@djt.fuse
def merge_heads(key: Any, heads: Any) -> Any:
    return heads.transpose(1, 2).flatten(2)


@djt.fuse
def add_and_norm(key: Any, x: Any, update: Any, weight: Any) -> tuple[Any, Any]:
    x = x + dj.dropout(key, update, P)
    return x, dj.rms_norm(x, weight)


@djt.fuse
def swiglu(key: Any, x: Any) -> Any:
    gate, value = x.chunk(2, -1)
    return dj.dropout(key, dj.silu(gate) * value, P)


@djt.fuse
def add(key: Any, x: Any, update: Any) -> Any:
    return x + dj.dropout(key, update, P)


def by_head(x: Tensor) -> Tensor:
    """A view, which costs nothing."""
    return x.unflatten(-1, (HEADS, HEAD)).transpose(1, 2)


class Layer(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.first_norm = nn.Parameter(torch.rand(WIDTH) + 0.5)
        self.second_norm = nn.Parameter(torch.rand(WIDTH) + 0.5)
        self.qk, self.v = nn.Linear(WIDTH, 2 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.out = nn.Linear(WIDTH, WIDTH)
        self.up, self.down = nn.Linear(WIDTH, 2 * HIDDEN), nn.Linear(HIDDEN, WIDTH)

    def forward(self, x: Tensor, keys: Any) -> Any:
        """Without `key=`, each function would take its key from PyTorch's generator."""
        normed = norm(x, self.first_norm)
        (q, k), v = rotate(self.qk(normed)), by_head(self.v(normed))
        attended = self.out(merge_heads(weigh(q @ k.mT, key=keys[0]) @ v))
        x, normed = add_and_norm(x, attended, self.second_norm, key=keys[1])
        return add(x, self.down(swiglu(self.up(normed), key=keys[2])), key=keys[3])

    def in_plain_pytorch(self, x: Tensor, keys: Any) -> Tensor:
        def drop(site: int, y: Tensor) -> Tensor:
            return y * torch.from_numpy(dj.keep_mask(keys[site], y.shape, P)) / (1 - P)

        def turn(y: Tensor) -> Tensor:
            angles = torch.outer(torch.arange(TOKENS), 10000 ** (torch.arange(0, HEAD, 2) / -HEAD))
            turned = torch.complex(*y.chunk(2, -1)) * torch.exp(1j * angles)
            return torch.cat((turned.real, turned.imag), -1)

        normed = functional.rms_norm(x, [WIDTH], self.first_norm)
        q, k, v = map(by_head, (*self.qk(normed).chunk(2, -1), self.v(normed)))
        scores = turn(q) @ turn(k).mT / math.sqrt(HEAD)
        scores += nn.Transformer.generate_square_subsequent_mask(TOKENS)
        heads = drop(0, scores.softmax(-1)) @ v
        x = x + drop(1, self.out(heads.transpose(1, 2).flatten(2)))
        gate, value = self.up(functional.rms_norm(x, [WIDTH], self.second_norm)).chunk(2, -1)
        return x + drop(3, self.down(drop(2, functional.silu(gate) * value)))


def main() -> None:
    torch.manual_seed(0)
    layer, keys = Layer(), dj.split(dj.key(0), 4)
    x = torch.randn(BATCH, TOKENS, WIDTH, requires_grad=True)
    cotangent, inputs = torch.randn_like(x), [x, *layer.parameters()]

    start = dj.stats()["launches"]
    y = layer(x, keys)
    forward = dj.stats()["launches"] - start
    gradients = torch.autograd.grad(y, inputs, cotangent)
    print(f"{forward} kernels forward, {dj.stats()['launches'] - start - forward} backward")
    assert forward == 7, "one for each fused function"

    expected = layer.in_plain_pytorch(x, keys)
    wanted = torch.autograd.grad(expected, inputs, cotangent)
    torch.testing.assert_close([y, *gradients], [expected, *wanted], rtol=1e-4, atol=1e-5)
    print("the result and all gradients match PyTorch")


if __name__ == "__main__":
    main()
