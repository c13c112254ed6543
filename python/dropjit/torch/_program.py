"""A function of a key and operands, and those that PyTorch's transforms derive from it.

Each derived function is again a program, made by dropjit's own transforms. So one autograd
function serves every order of derivative and every depth of `vmap`.
"""

import collections
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import dropjit as dj

from .._captures import Captures
from .._jit import Internal

T = TypeVar("T")
Flags = tuple[bool, ...]
Body = Callable[..., Sequence[dj.Value | None]]

_serial_numbers: dict[str, Iterator[int]] = collections.defaultdict(itertools.count)


def chosen(items: Sequence[T], flags: Flags) -> list[T]:
    return [item for item, flag in zip(items, flags, strict=True) if flag]


def scattered(items: Sequence[T], flags: Flags, others: Sequence[Any] = ()) -> list[Any]:
    """Undoes `chosen`. The other places get those of `others`, or None."""
    remaining = iter(items)
    rest = others or [None] * len(flags)
    return [next(remaining) if flag else other for flag, other in zip(flags, rest, strict=True)]


def _remembered(derive: Callable[..., "Program"]) -> Callable[..., "Program"]:
    @functools.wraps(derive)
    def lookup(program: "Program", *how: Any) -> "Program":
        derived = program._derived.get((derive, how))
        if derived is None:
            derived = derive(program, *how)
            derived.label = f"{program.label}.{derive.__name__}{how}"
            derived.captures = program.captures
            derived.check_current = program.check_current
            derived.keeps_layout |= program.keeps_layout
            derived.pytorch_allocates |= program.pytorch_allocates and not derived.is_backward
            derived.is_backward |= program.is_backward
            derived = program._derived.setdefault((derive, how), derived)
        return derived

    return lookup


class Program:
    """`body(key, *operands)` gives a sequence of values.

    An `affine` program is so in its first operand, and its first result has that operand's type and
    is the only one in floating point. Its derivatives then need none of that operand's values.

    `body` is called again for each derived program, and must do the same each time. `captures` are
    the arrays that it reads besides its operands. `check_current` raises if the program no longer
    stands for its function: a graph calls that, since it does not look the program up again.
    """

    def __init__(self, name: str, body: Body, affine: bool = False) -> None:
        self.name = name
        self.label = f"{name}#{next(_serial_numbers[name])}"  # Unique in this process.
        self.body = body
        self.affine = affine
        self.captures = Captures()
        self.check_current: Callable[[], None] = lambda: None
        self.is_backward = False
        self.has_mask = False  # Whether an affine program has a second result, of bools.
        self.keeps_layout = False
        # PyTorch's storage can be resized, and ours is quicker to get. `pulled_back` uses ours.
        self.pytorch_allocates = False
        self.compiled = Internal(lambda *operands: tuple(body(*operands)), name)
        self._derived: dict[object, Program] = {}

    @_remembered
    def batched(self, in_dims: tuple[int | None, ...]) -> "Program":
        """The program over a batch. PyTorch has given each member its key, or one to all."""
        batched = Program(self.name, dj.vmap(self.body, in_dims, 0, "same"), self.affine)
        batched.has_mask = self.has_mask
        return batched

    @_remembered
    def keeping_layout(self) -> "Program":
        """An affine program whose results PyTorch allocates, laid out like its first operand."""
        program = Program(self.name, self.body, affine=True)
        program.has_mask = self.has_mask
        program.keeps_layout = program.pytorch_allocates = True
        return program

    @_remembered
    def pulled_back(self, varied: Flags, seeded: Flags) -> "Program":
        """Takes the operands and a cotangent for each `seeded` result, and gives the gradients."""
        body = self.body

        def gradients(*arguments: dj.Value) -> Any:
            operands, cotangents = arguments[: len(varied)], arguments[len(varied) :]

            def forward(*primals: dj.Value) -> Any:
                return chosen(body(*scattered(primals, varied, operands)), seeded)

            return dj.vjp(forward, *chosen(operands, varied))[1](*cotangents)

        backward = Program(f"{self.name}_backward", gradients)
        backward.is_backward = True
        return backward

    @_remembered
    def pushed_forward(self, varied: Flags) -> "Program":
        """Takes the operands and a tangent for each `varied` one, and gives the tangents."""
        body = self.body

        def tangents(*arguments: dj.Value) -> Any:
            operands, given = arguments[: len(varied)], arguments[len(varied) :]
            primals = chosen(operands, varied)
            # PyTorch lets a tangent have another dtype than its primal.
            seeds = [dj.to(seed, primal) for seed, primal in zip(given, primals, strict=True)]
            derivatives = dj.jvp(lambda *x: body(*scattered(x, varied, operands)), primals, seeds)
            return [tangent for tangent in derivatives[1] if tangent is not None]

        return Program(f"{self.name}_tangent", tangents)

    @_remembered
    def linear_part(self) -> "Program":
        """An affine program's derivative. It is diagonal, and so also its own transpose."""
        body = self.body

        def linear(key: dj.Value, x: dj.Value, *rest: dj.Value) -> Any:
            return [dj.jvp(lambda x: body(key, x, *rest)[0], [x], [x])[1]]

        return Program(f"{self.name}_backward", linear, affine=True)
