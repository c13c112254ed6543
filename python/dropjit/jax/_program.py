"""`Program`, the parameter of the JAX primitive. Its text is all that is needed to run it."""

import dataclasses
import functools
import hashlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np

from .. import _core
from .._core import Value
from .._jit import Internal, name_of
from ._listing import Listing, Type

# The decorator for every cache of programs.
remembered = functools.lru_cache(maxsize=1024)


def stand_in(type_: Type) -> Any:
    """An array of zeros that takes no memory."""
    if type_.dtype == "key":
        return np.broadcast_to(np.zeros(2, np.uint64), (*type_.shape, 2))
    return np.broadcast_to(np.zeros((), jnp.dtype(type_.dtype)), type_.shape)


def _type_of(value: Value) -> Type:
    return Type("key" if value.dtype == "uint64" else str(value.dtype), value.shape)


class Origin(NamedTuple):
    """Marks a program as the tangent of `primal`, so that its transpose is `primal`'s pullback."""

    primal: "Program"
    # For each input, its index in the list of the primal's inputs followed by their tangents.
    inputs: tuple[int, ...]
    results: tuple[int, ...]  # For each result, the primal's result that it is the tangent of.


@dataclasses.dataclass(frozen=True)
class Program:
    name: str
    text: str
    origin: Origin | None = None

    @staticmethod
    def trace(name: str, body: Callable[..., Sequence[Any]], types: Iterable[Type]) -> "Program":
        return Program(name, Internal(body, name).program(*map(stand_in, types)))

    def __repr__(self) -> str:
        return f"{self.name}:{self.digest[:8]}"

    def __call__(self, *values: Any) -> list[Value]:
        """Applies the program inside the current dropjit trace."""
        return list(self._loaded(values))

    @functools.cached_property
    def _loaded(self) -> _core.Program:
        return _core.Program(self.text.encode())

    @functools.cached_property
    def digest(self) -> str:
        return hashlib.sha256(f"{self.name}\n{self.text}".encode()).hexdigest()

    @functools.cached_property
    def listing(self) -> Listing:
        return Listing.parse(self.text)

    @functools.cached_property
    def input_types(self) -> list[Type]:
        return list(map(self.listing.types().__getitem__, self.listing.inputs()))

    @functools.cached_property
    def result_types(self) -> list[Type]:
        return list(map(self.listing.types().__getitem__, self.listing.results))

    @functools.cached_property
    def passed_through(self) -> list[int | None]:
        """For each result, the index of the input that it returns unchanged, or None."""
        places = {name: place for place, name in enumerate(self.listing.inputs())}
        return list(map(places.get, self.listing.results))

    def depends_on(self, inputs: Iterable[int]) -> list[bool]:
        """For each result, whether it is computed from any of these inputs."""
        reached = self.listing.computed_from(map(self.listing.inputs().__getitem__, inputs))
        return [name in reached for name in self.listing.results]

    def edited(self, edit: Callable[[Listing], Listing]) -> "Program":
        return Program(self.name, str(edit(self.listing)))


@remembered
def restricted(program: Program, results: tuple[int, ...]) -> tuple[Program, tuple[int, ...]]:
    """The program cut down to these results, and the indices of the inputs that it still takes."""
    whole = program.listing
    part = whole.returning([whole.results[index] for index in results])
    inputs = tuple(map(whole.inputs().index, part.inputs()))
    origin = program.origin and Origin(
        program.origin.primal,
        tuple(program.origin.inputs[index] for index in inputs),
        tuple(program.origin.results[index] for index in results),
    )
    return Program(program.name, str(part), origin), inputs


def apply_edited(
    function: Callable[..., Value], edit: Callable[[Listing], Listing], *arguments: Any
) -> Value:
    """Traces `function` to text, applies `edit`, and calls the result in the current trace."""
    values = [each for each in arguments if isinstance(each, Value)]

    def body(*inputs: Value) -> list[Value]:
        given = iter(inputs)
        return [function(*(next(given) if isinstance(x, Value) else x for x in arguments))]

    return Program.trace(name_of(function), body, map(_type_of, values)).edited(edit)(*values)[0]
