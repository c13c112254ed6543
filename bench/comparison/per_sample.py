"""Per-sample gradients of the BERT of `models`, by `vmap(grad)`: at p = 0, stock and installed.

Its argument is the number of rounds. It prints the seconds of each as JSON.
"""

import functools
import json
import sys
import warnings
from typing import Any

import torch
import transformers
from torch import func

from .models import BATCH, TOKENS, WAYS, WIDTH, WORDS, new_subject
from .timing import in_turns, seconds_a_call
from .transformer import check_disturbance


class PerSample:
    def __init__(self, way: str) -> None:
        p, self._context = WAYS[way]
        model, _ = new_subject("bert", p)
        parameters = {name: value.detach() for name, value in model.named_parameters()}

        def loss(parameters: Any, words: Any, target: Any) -> Any:
            states = func.functional_call(model, parameters, words[None])[0]
            return (states[0] - target).square().mean()

        each = torch.vmap(func.grad(loss), (None, 0, 0), randomness="different")
        self._step = functools.partial(each, parameters)

    def gradients(self, batch: Any) -> Any:
        with self._context():
            return self._step(*batch)

    def seconds(self, batch: Any) -> float:
        with self._context():
            return seconds_a_call(self._step, batch)


def main() -> None:
    transformers.logging.set_verbosity_error()
    # At p = 0, PyTorch warns that its flash kernel has no batching rule.
    warnings.filterwarnings("ignore", "There is a performance drop")
    ways = {way: PerSample(way) for way in WAYS}
    batch = (torch.randint(WORDS, (BATCH, TOKENS)), torch.randn(BATCH, TOKENS, WIDTH))
    check_disturbance(*(each.gradients(batch) for each in ways.values()))
    timers = {way: functools.partial(each.seconds, batch) for way, each in ways.items()}
    print(json.dumps(in_turns(timers, int(sys.argv[1]), seldom=["stock"])))


if __name__ == "__main__":
    main()
