"""A function of a key and operands, and the functions that PyTorch's transforms derive from it.

dropjit's own transforms make each derived function, which is again a `KeyedFunction`. So one
autograd function serves every order of derivative and every depth of `vmap`.
"""

import enum
import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import torch

import dropjit as dj

from .._captures import Captures
from .._jit import Internal

T = TypeVar("T")
Flags = tuple[bool, ...]
Body = Callable[..., Sequence[dj.Value | None]]


class TensorType(NamedTuple):
    """A tensor without its data. A tensor itself will do wherever one of these is expected."""

    dtype: torch.dtype
    shape: tuple[Any, ...]  # In a graph, an extent may be a symbol.


# Takes the type of the key and of each tensor, and the numbers. Gives the type of each result.
TypeRule = Callable[..., Sequence[TensorType]]


class Memory(enum.Enum):
    """Where results are allocated. dropjit's memory is quicker to get, but cannot be resized."""

    DROPJIT = enum.auto()  # Row-major.
    PYTORCH = enum.auto()  # Row-major.
    PYTORCH_LIKE_INPUT = enum.auto()  # With the strides that PyTorch's own dropout would give.


class Source(NamedTuple):
    """What a graph holds of a fused function."""

    text: str = ""  # A template. It is empty if the function's captures must be followed.
    origin: str = (
        ""  # Finds the function itself in this process, and no other that differs from it.
    )


DERIVATIONS: dict[str, Callable[..., "KeyedFunction"]] = {}


def chosen(items: Sequence[T], flags: Flags) -> list[T]:
    return [item for item, flag in zip(items, flags, strict=True) if flag]


def scattered(items: Sequence[T], flags: Flags, others: Sequence[Any] = ()) -> list[Any]:
    """Undoes `chosen`. The other places get those of `others`, or None."""
    remaining = iter(items)
    rest = others or [None] * len(flags)
    return [next(remaining) if flag else other for flag, other in zip(flags, rest, strict=True)]


def _first(count: int) -> Callable[..., Sequence[Any]]:
    return lambda *operands: operands[:count]


def like_input(key: TensorType, x: TensorType, *rest: Any) -> Sequence[TensorType]:
    """The type rule of a dropout."""
    return (x,)


def _derivation(derive: Callable[..., "KeyedFunction"]) -> Callable[..., "KeyedFunction"]:
    """Derives each function once, and hands it what it shares with its parent."""

    @functools.wraps(derive)
    def lookup(parent: "KeyedFunction", *how: Any) -> "KeyedFunction":
        derived = parent._derived.get((derive, how))
        if derived is None:
            derived = derive(parent, *how)
            derived.recipe = (*parent.recipe, (derive.__name__, *how))
            derived.source = _inherited(parent.source, derived.parent_operands)
            derived.is_derived = True
            derived.is_backward |= parent.is_backward
            derived.captures = parent.captures
            derived.check_current = parent.check_current
            derived.memory = parent.memory
            derived.gradient_memory = parent.gradient_memory
            if derived.is_backward:
                derived.memory = parent.gradient_memory
            derived = parent._derived.setdefault((derive, how), derived)
        return derived

    DERIVATIONS[derive.__name__] = lookup
    return lookup


def _inherited(
    source: Callable[..., Source] | None, parent_operands: Callable[..., Sequence[Any]]
) -> Callable[..., Source] | None:
    return source and (lambda *operands: source(*parent_operands(*operands)))


class KeyedFunction:
    """`body(key, *operands)`, which gives a sequence of values with the types of `result_types`.

    `body` is called again for each derived function, and must do the same each time.

    Every dropout is `affine`: its first result is `a * x + b`, where `x` is the first operand and
    `a` and `b` depend on the mask. Its derivatives do not need `x`, so backward does not keep it.
    """

    def __init__(
        self,
        name: str,
        body: Body,
        result_types: TypeRule,
        *,
        affine: bool = False,
        memory: Memory = Memory.DROPJIT,
        gradient_memory: Memory = Memory.DROPJIT,
        parent_operands: Callable[..., Sequence[Any]] = lambda *operands: operands,
    ) -> None:
        self.name = name
        self.recipe: tuple[tuple[Any, ...], ...] = ()  # See _recipes.py.
        self.source: Callable[..., Source] | None = None  # It takes what `result_types` does.
        self.parent_operands = parent_operands  # The types of those that go with its own.
        self.body = body
        self.result_types = result_types
        self.affine = affine
        self.memory = memory
        self.gradient_memory = gradient_memory  # For `pulled_back`, and what derives from that.
        self.is_derived = self.is_backward = False
        self.captures = Captures()  # The arrays that `body` reads besides its operands.
        # A graph calls this before each run. It raises if the user's function has changed since.
        self.check_current: Callable[[], None] = lambda: None
        self.compiled = Internal(lambda *operands: tuple(body(*operands)), name)
        self._derived: dict[object, KeyedFunction] = {}

    @_derivation
    def batched(self, in_dims: tuple[int | None, ...]) -> "KeyedFunction":
        """The function over a batch. PyTorch has given each member its key, or one key to all."""
        of_member = self.result_types

        def members(*operands: Any) -> list[Any]:
            pairs = zip(operands, in_dims, strict=True)
            return [x if dim is None else TensorType(x.dtype, x.shape[1:]) for x, dim in pairs]

        def types(*operands: Any) -> list[TensorType]:
            size = operands[in_dims.index(0)].shape[0]
            return [TensorType(y.dtype, (size, *y.shape)) for y in of_member(*members(*operands))]

        body = dj.vmap(self.body, in_dims, 0, "same")
        # An affine function's first operand is always batched, so its own rule still holds.
        rule = of_member if self.affine else types
        return KeyedFunction(self.name, body, rule, affine=self.affine, parent_operands=members)

    @_derivation
    def pulled_back(self, varied: Flags, seeded: Flags) -> "KeyedFunction":
        """Takes the operands and a cotangent for each `seeded` result, and gives the gradients."""
        body = self.body

        def gradients(*arguments: dj.Value) -> Any:
            operands, cotangents = arguments[: len(varied)], arguments[len(varied) :]

            def forward(*primals: dj.Value) -> Any:
                return chosen(body(*scattered(primals, varied, operands)), seeded)

            return dj.vjp(forward, *chosen(operands, varied))[1](*cotangents)

        def types(*arguments: Any) -> list[TensorType]:
            return chosen(arguments[: len(varied)], varied)

        backward = KeyedFunction(
            f"{self.name}_backward", gradients, types, parent_operands=_first(len(varied))
        )
        backward.is_backward = True
        return backward

    @_derivation
    def pushed_forward(self, varied: Flags) -> "KeyedFunction":
        """Takes the operands and a tangent for each `varied` one, and gives the tangents."""
        body, of_results = self.body, self.result_types

        def tangents(*arguments: dj.Value) -> Any:
            operands, given = arguments[: len(varied)], arguments[len(varied) :]
            primals = chosen(operands, varied)
            # PyTorch lets a tangent have another dtype than its primal.
            seeds = [dj.to(seed, primal) for seed, primal in zip(given, primals, strict=True)]
            derivatives = dj.jvp(lambda *x: body(*scattered(x, varied, operands)), primals, seeds)
            return [tangent for tangent in derivatives[1] if tangent is not None]

        def types(*arguments: Any) -> list[TensorType]:
            return [y for y in of_results(*arguments[: len(varied)]) if y.dtype.is_floating_point]

        return KeyedFunction(
            f"{self.name}_tangent", tangents, types, parent_operands=_first(len(varied))
        )

    @_derivation
    def linear_part(self) -> "KeyedFunction":
        """An affine function's derivative, `a * x`. It is its own transpose, so it serves both
        forward and reverse mode."""
        body = self.body

        def linear(key: dj.Value, x: dj.Value, *rest: dj.Value) -> Any:
            return [dj.jvp(lambda x: body(key, x, *rest)[0], [x], [x])[1]]

        return KeyedFunction(f"{self.name}_backward", linear, like_input, affine=True)
