"""Per-sample gradients of a small transformer: at p = 0, as PyTorch has it, and after `patch`.

It prints the median seconds of each as JSON.
"""

import json
import math
import statistics
from collections.abc import Callable
from typing import Any

import torch
from torch import func, nn

import dropjit.torch as djt

from .timing import seconds_a_call
from .work import P

LAYERS, WIDTH, HEADS, TOKENS, BATCH = 2, 128, 4, 128, 32
ROUNDS = 25


class Layer(nn.Module):
    """`nn.TransformerEncoderLayer`, but with the dropout of the attention weights as a module."""

    def __init__(self, p: float) -> None:
        super().__init__()
        self.projections = nn.Linear(WIDTH, 3 * WIDTH)
        self.drop_weights = nn.Dropout(p)
        self.output = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.Dropout(p))
        self.feed_forward = nn.Sequential(
            nn.Linear(WIDTH, 4 * WIDTH),
            nn.GELU(),
            nn.Dropout(p),
            nn.Linear(4 * WIDTH, WIDTH),
            nn.Dropout(p),
        )
        self.norms = nn.ModuleList(nn.LayerNorm(WIDTH) for _ in range(2))

    def forward(self, x: Any) -> Any:
        queries, keys, values = self.projections(x).view(TOKENS, 3, HEADS, -1).permute(1, 2, 0, 3)
        weights = self.drop_weights((queries * (WIDTH // HEADS) ** -0.5 @ keys.mT).softmax(-1))
        x = self.norms[0](x + self.output((weights @ values).transpose(0, 1).flatten(1)))
        return self.norms[1](x + self.feed_forward(x))


def new_model(p: float) -> Any:
    torch.manual_seed(0)
    return nn.Sequential(*(Layer(p) for _ in range(LAYERS)))


def per_sample_gradients(model: Any) -> Callable[..., Any]:
    parameters = {name: value.detach() for name, value in model.named_parameters()}

    def loss(parameters: Any, x: Any, target: Any) -> Any:
        return (func.functional_call(model, parameters, x) - target).square().mean()

    each = torch.vmap(func.grad(loss), (None, 0, 0), randomness="different")
    return lambda x, target: each(parameters, x, target)


def distance(gradients: Any, others: Any) -> float:
    return math.hypot(*((gradients[name] - others[name]).norm() for name in others))


def check_disturbance(plain: Any, stock: Any, ours: Any) -> None:
    """The masks differ, but dropjit's must change the gradients about as much as PyTorch's do."""
    ratio = distance(ours, plain) / distance(stock, plain)
    if not 0.95 < ratio < 1.05:
        raise AssertionError(f"our dropout disturbs the gradients {ratio:.2f} times as much")


def main() -> None:
    models = {"p = 0": new_model(0), "stock": new_model(P), "patched": djt.patch(new_model(P))}
    steps = {name: per_sample_gradients(model) for name, model in models.items()}
    batch = tuple(torch.randn(2, BATCH, TOKENS, WIDTH))

    check_disturbance(*(step(*batch) for step in steps.values()))

    # The three take turns, so that other load on the machine slows all alike.
    rounds = [{name: seconds_a_call(steps[name], batch) for name in steps} for _ in range(ROUNDS)]
    print(json.dumps({name: statistics.median(r[name] for r in rounds) for name in steps}))


if __name__ == "__main__":
    main()
