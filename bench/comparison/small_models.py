"""Times a tiny MLP and one dropout, where call overhead matters. Prints the seconds as JSON."""

import contextlib
import copy
import json
import statistics
from collections.abc import Callable
from typing import Any

import torch
from torch import func, nn

import dropjit.torch as djt

from .timing import seconds_a_call
from .work import P

WIDTH, SAMPLES, MEMBERS = 32, 16, 4
ROUNDS, CALLS = 61, 30


def new_mlp() -> Any:
    hidden = [m for _ in range(2) for m in (nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Dropout(P))]
    return nn.Sequential(*hidden, nn.Linear(WIDTH, 1))


def new_step(use: str, convert: Callable[[Any], Any]) -> Callable[[], Any]:
    model, x = convert(new_mlp()), torch.randn(SAMPLES, WIDTH)

    def loss(parameters: Any, x: Any) -> Any:
        return func.functional_call(model, parameters, x).square().mean()

    if use == "MLP, eager":
        return lambda: model(x).square().mean().backward()
    if use == "MLP, vmap(grad)":
        parameters = {name: value.detach() for name, value in model.named_parameters()}
        per_sample = torch.vmap(func.grad(loss), (None, 0), randomness="different")
        return lambda: per_sample(parameters, x)
    if use == "MLP, ensemble":
        stacked, _ = func.stack_module_state([copy.deepcopy(model) for _ in range(MEMBERS)])
        losses = torch.vmap(loss, (0, None), randomness="different")
        return lambda: losses(stacked, x).sum().backward()
    dropout = convert(nn.Dropout(P))
    x.requires_grad_()
    return lambda: dropout(x)


def measure(use: str) -> dict[str, float]:
    ways: dict[str, tuple[Callable[[], Any], Callable[[], Any]]] = {
        "stock": (new_step(use, djt.unpatch), contextlib.nullcontext),
        "patched": (new_step(use, djt.patch), contextlib.nullcontext),
        "installed": (new_step(use, djt.unpatch), djt.install),
    }

    if not use.startswith("MLP"):  # `install` leaves a tensor of this size to PyTorch.
        x = torch.randn(SAMPLES, WIDTH, requires_grad=True)
        ways["djt.dropout"] = (lambda: djt.dropout(x, P), contextlib.nullcontext)

    def seconds(step: Callable[[], Any], context: Callable[[], Any]) -> float:
        with context():
            # Warm up, since installing leaves the processor's caches cold.
            seconds_a_call(step, (), CALLS)
            return seconds_a_call(step, (), CALLS)

    # The ways take turns, so that other load on the machine slows all alike.
    rounds = [{name: seconds(*way) for name, way in ways.items()} for _ in range(ROUNDS)]
    stock = statistics.median(times["stock"] for times in rounds)
    return {way: stock * statistics.median(r[way] / r["stock"] for r in rounds) for way in ways}


def main() -> None:
    uses = ("MLP, eager", "MLP, vmap(grad)", "MLP, ensemble", "one dropout with grad")
    print(json.dumps({use: measure(use) for use in uses}))


if __name__ == "__main__":
    main()
