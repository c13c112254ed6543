"""Times whole blocks, forward with backward, under PyTorch's autograd.

It reads the number of rounds from its argument, and prints the seconds and any remarks as JSON.
"""

import functools
import json
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch.nn import functional

import dropjit as dj
import dropjit.torch as djt

from . import in_dropjit, in_torch
from .timing import calls_a_sample, in_turns, seconds_a_call
from .work import FUSED, PROGRAMS, SHARED, SIZES, P

SHAPE = (8, 512, 2048)
HEADS = 16
WIDTH = SHAPE[-1] // HEADS
LOOP_WIDTH = 256
SMALL = SIZES["medium"]
ROW = SMALL[-1:]


def swiglu(x: Any, silu: Callable[[Any], Any]) -> Any:
    gate, value = x.chunk(2, -1)
    return silu(gate) * value


def rotary(library: Any, x: Any, cos: Any, sin: Any) -> Any:
    heads = x.view(*SHAPE[:2], HEADS, WIDTH)
    first, second = heads.chunk(2, -1)
    return heads * cos + library.cat((-second, first), -1) * sin


def rotary_of_pairs(library: Any, x: Any, cos: Any, sin: Any) -> Any:
    heads = x.view(*SHAPE[:2], HEADS, WIDTH)
    even, odd = heads[..., ::2], heads[..., 1::2]
    return library.stack((even * cos - odd * sin, even * sin + odd * cos), -1).flatten(-2)


def loop(xs: Any) -> Any:
    state = xs[0]
    for step in range(1, len(xs)):
        state = (0.5 * state + xs[step]).tanh()
    return state


class Block(NamedTuple):
    shapes: list[tuple[int, ...]]  # The shapes of its arguments.
    theirs: Callable[..., Any]
    ours: Callable[..., Any]  # dropjit's version, which takes a key first.
    draws: bool = False
    compiles: bool = True  # torch.compile takes minutes over a long loop.
    varied: int = 1  # How many of the arguments get a gradient.


BLOCKS = {
    "SwiGLU and dropout": Block(
        [SHAPE],
        lambda x: functional.dropout(swiglu(x, functional.silu), P),
        lambda key, x: dj.dropout(key, swiglu(x, dj.silu), P),
        draws=True,
    ),
    "Gaussian dropout": Block(
        [SHAPE],
        lambda x: x * (1 + (P / (1 - P)) ** 0.5 * torch.randn_like(x)),
        lambda key, x: dj.gaussian_dropout(key, x, P),
        draws=True,
    ),
    "rotary embedding": Block(
        [SHAPE, *[(SHAPE[1], 1, WIDTH)] * 2],
        functools.partial(rotary, torch),
        lambda key, *arguments: rotary(dj, *arguments),
    ),
    "rotary embedding of pairs": Block(
        [SHAPE, *[(SHAPE[1], 1, WIDTH // 2)] * 2],
        functools.partial(rotary_of_pairs, torch),
        lambda key, *arguments: rotary_of_pairs(dj, *arguments),
    ),
    **{
        f"loop of {steps:,} steps": Block(
            [(steps, LOOP_WIDTH)], loop, lambda key, xs: loop(xs), compiles=False
        )
        for steps in (100, 1000)
    },
    # In these small blocks, the overhead of a call through autograd matters as much as the kernels.
    **{
        f"small {name}": Block(
            [ROW if argument in SHARED else SMALL for argument in PROGRAMS[name]],
            in_torch.MEMBERS[name],
            in_dropjit.MEMBERS[name],
            draws=True,
            compiles=False,
            varied=len(PROGRAMS[name]),
        )
        for name in ("dropout", *FUSED)
    },
}


def train(function: Callable[..., Any], cotangent: Any, varied: Any, *arguments: Any) -> list[Any]:
    y = function(*arguments)
    return [y, *torch.autograd.grad(y, varied, cotangent)]


def check(block: Block, found: list[Any], expected: list[Any]) -> None:
    """Compares the results. If the block draws random numbers, only the norms can be compared."""
    for ours, theirs in zip(found, expected, strict=True):
        tolerance = 5e-3
        if block.draws:  # The norm of fewer elements varies more.
            tolerance = max(tolerance, 4 / ours.numel() ** 0.5)
            ours, theirs = ours.double().norm(), theirs.double().norm()
        torch.testing.assert_close(ours, theirs, rtol=tolerance, atol=1e-5)


def measure(block: Block, rounds: int) -> dict[str, float]:
    arguments = [torch.randn(shape) for shape in block.shapes]
    varied = [argument.requires_grad_() for argument in arguments[: block.varied]]
    cotangent = torch.randn_like(block.theirs(*arguments))
    functions = {"dropjit": djt.fuse(block.ours), "eager": block.theirs}
    if block.compiles:
        functions["compile"] = torch.compile(block.theirs, fullgraph=True, dynamic=False)

    expected = train(block.theirs, cotangent, varied, *arguments)
    timers = {}
    for name, function in functions.items():
        check(block, train(function, cotangent, varied, *arguments), expected)
        call = (function, cotangent, varied, *arguments)
        calls = 3 * calls_a_sample(train, call)
        timers[name] = functools.partial(seconds_a_call, train, call, calls)
    return in_turns(timers, rounds)


def main() -> None:
    torch.manual_seed(0)
    seconds = {name: measure(block, int(sys.argv[1])) for name, block in BLOCKS.items()}
    print(json.dumps({"seconds": seconds, "remarks": [in_dropjit.describe(), in_torch.describe()]}))


if __name__ == "__main__":
    main()
