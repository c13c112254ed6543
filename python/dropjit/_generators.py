"""Detects a draw from the generators of Python, NumPy or PyTorch while a function is traced.

The trace would keep the drawn numbers as constants, and every call would repeat them.
"""

import contextlib
import pickle
import random
import sys
import threading
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

ADVICE = (
    "Draw from the key with dropjit's operations, or draw outside the function and pass the "
    "result as an argument"
)


def is_generator(value: Any) -> bool:
    torch_generator = getattr(sys.modules.get("torch"), "Generator", ())
    kinds = (random.Random, np.random.Generator, np.random.RandomState, torch_generator)
    return isinstance(value, kinds) and not isinstance(value, random.SystemRandom)


def _state(generator: Any) -> Any:
    if generator is random or isinstance(generator, random.Random):
        return generator.getstate()
    if isinstance(generator, np.random.Generator):
        return pickle.dumps(generator.bit_generator.state)
    if generator is np.random or isinstance(generator, np.random.RandomState):
        return pickle.dumps(generator.get_state(legacy=False))
    from ._pytorch import generator_state

    return generator_state(generator)


@contextlib.contextmanager
def noticing_draws(others: Iterable[Any] = ()) -> Iterator[list[str]]:
    """Yields a list that, after the `with` block, names each generator that the block drew from.

    It watches the global generators and `others`. Draws by other threads are reported too, since it
    only compares each generator's state before and after.
    """
    watched: list[tuple[str, Any]] = [
        ("NumPy's global generator", np.random),
        ("Python's global generator", random),
    ]
    if "torch" in sys.modules:
        from ._pytorch import global_generators

        watched += [("PyTorch's global generator", each) for each in global_generators()]
    watched += [(f"a captured {type(generator).__name__}", generator) for generator in others]
    before = [_state(generator) for _, generator in watched]
    drawn: list[str] = []
    yield drawn
    for (name, generator), state in zip(watched, before, strict=True):
        if _state(generator) != state:
            drawn.append(name)


def is_only_thread() -> bool:
    return threading.active_count() == 1
