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


# A type rule maps a call's operands to the types of its results. It gets the key and each tensor as
# a `TensorType`, and each number as it is.
TypeRule = Callable[..., Sequence[TensorType]]


class Memory(enum.Enum):
    """Where results are allocated. dropjit's memory is quicker to get, but cannot be resized."""

    DROPJIT = enum.auto()  # Row-major.
    PYTORCH = enum.auto()  # Row-major.
    PYTORCH_LIKE_INPUT = enum.auto()  # With the strides that PyTorch's own dropout would give.


class Source(NamedTuple):
    """How a PyTorch graph stores a fused function."""

    # A template of the program. It is empty if a compiled function captures arrays, whose current
    # contents only the function itself can read.
    text: str = ""
    # Identifies the function itself in this process. It never matches a different function.
    origin: str = ""


DERIVATIONS: dict[str, Callable[..., "KeyedFunction"]] = {}


def chosen(items: Sequence[T], flags: Flags) -> list[T]:
    return [item for item, flag in zip(items, flags, strict=True) if flag]


def scattered(items: Sequence[T], flags: Flags, others: Sequence[Any] = ()) -> list[Any]:
    """Undoes `chosen`. Where a flag is false, the item comes from `others`, or is None."""
    remaining = iter(items)
    rest = others or [None] * len(flags)
    return [next(remaining) if flag else other for flag, other in zip(flags, rest, strict=True)]


def _first(count: int) -> Callable[..., Sequence[Any]]:
    return lambda *operands: operands[:count]


def like_input(key: TensorType, x: TensorType, *rest: Any) -> Sequence[TensorType]:
    """The type rule of a dropout."""
    return (x,)


def _derivation(derive: Callable[..., "KeyedFunction"]) -> Callable[..., "KeyedFunction"]:
    """Caches each derived function, and sets the attributes that it inherits from its parent."""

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
    """`body(key, *operands)`, with a rule, `result_types`, for the types of the values it returns.

    `body` is called again for each derived function, and must record the same operations each time.

    Every dropout is `affine`: its first result is `a * x + b`, where `x` is the first operand after
    the key, and `a` and `b` depend on the mask. Its derivatives do not need `x`, so `x` is not
    saved for backward.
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
        # Set for a fused function. It takes the same arguments as `result_types`.
        self.source: Callable[..., Source] | None = None
        # Maps the types of a derived function's operands to the types of its parent's.
        self.parent_operands = parent_operands
        self.body = body
        self.result_types = result_types
        self.affine = affine
        self.memory = memory
        # Where `pulled_back`, and any function derived from it, allocates its results.
        self.gradient_memory = gradient_memory
        self.is_derived = self.is_backward = False
        self.captures = Captures()  # The arrays that `body` reads besides its operands.
        # A graph calls this before each run. It raises if the user's function has changed since.
        self.check_current: Callable[[], None] = lambda: None
        self.compiled = Internal(lambda *operands: tuple(body(*operands)), name)
        self._derived: dict[object, KeyedFunction] = {}

    @_derivation
    def batched(self, in_dims: tuple[int | None, ...]) -> "KeyedFunction":
        """The batched function. PyTorch has already drawn a key for each member, or one for all."""
        of_member = self.result_types

        def members(*operands: Any) -> list[Any]:
            pairs = zip(operands, in_dims, strict=True)
            return [x if dim is None else TensorType(x.dtype, x.shape[1:]) for x, dim in pairs]

        def types(*operands: Any) -> list[TensorType]:
            size = operands[in_dims.index(0)].shape[0]
            return [TensorType(y.dtype, (size, *y.shape)) for y in of_member(*members(*operands))]

        body = dj.vmap(self.body, in_dims, 0, "same")
        # An affine function's first operand is always batched, so its type rule needs no change.
        rule = of_member if self.affine else types
        return KeyedFunction(self.name, body, rule, affine=self.affine, parent_operands=members)

    @_derivation
    def pulled_back(self, varied: Flags, seeded: Flags) -> "KeyedFunction":
        """The backward function, which returns the gradients of the `varied` operands.

        It takes the operands, and then a cotangent for each `seeded` result.
        """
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
        """The forward-mode derivative, which returns the tangents of the floating-point results.

        It takes the operands, and then a tangent for each `varied` operand.
        """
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
