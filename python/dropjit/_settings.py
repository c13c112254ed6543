"""Checks settings, the arguments that are fixed in a trace, and makes them plain and hashable."""

import enum
import operator
from collections.abc import Iterable
from typing import Any, SupportsIndex, TypeGuard, TypeVar, cast

import numpy as np

from . import _core
from ._dtypes import dtype_name

Dims = SupportsIndex | Iterable[SupportsIndex]
Enum = TypeVar("Enum", bound=enum.Enum)


class WatchedInteger:
    """An integer that records how it is used, so `integer` must not convert it to an `int`.

    See torch/_extents.py.
    """


def _refuse(label: str, wanted: str, given: object) -> TypeError:
    message = f"{label} must be {wanted}, got {given!r}"
    if isinstance(given, _core.Value):
        message += ": it is fixed in the trace, so capture it instead of passing it as an argument"
    return TypeError(message)


def flag(label: str, given: object) -> bool:
    if not isinstance(given, (bool, np.bool_)):
        raise _refuse(label, "a bool", given)
    return bool(given)


def integer(label: str, given: Any) -> int:
    if isinstance(given, bool) or not hasattr(given, "__index__"):
        raise _refuse(label, "an integer", given)
    return cast(int, given) if isinstance(given, WatchedInteger) else operator.index(given)


def bounded(label: str, given: Any, bits: int) -> int:
    """An integer that fits a signed C++ integer of `bits` bits."""
    number = integer(label, given)
    if not -(2 ** (bits - 1)) < number < 2 ** (bits - 1):
        raise ValueError(f"{label} is out of range, got {number}")
    return number


def axis(label: str, given: Any) -> int:
    return bounded(label, given, 32)


def axis_among(operation: str, given: Any, rank: int) -> int:
    """Checks an axis against `rank`, and returns it as a non-negative index."""
    dim = axis(f"{operation}: dim", given)
    if not -rank <= dim < rank:
        raise ValueError(f"{operation}: axis {dim} is out of range for rank {rank}")
    return dim % rank


def is_list(given: object) -> TypeGuard[Iterable[Any]]:
    """Whether `given` holds several settings. An array of rank 0 is `Iterable`, but holds one."""
    is_single = isinstance(given, _core.Value) or getattr(given, "ndim", 1) == 0
    return isinstance(given, Iterable) and not is_single


def dims(label: str, given: Dims) -> tuple[int, ...]:
    """A shape, or one or more axes."""
    if is_list(given):
        return tuple([integer(f"{label}'s entry", entry) for entry in given])
    return (integer(label, given),)


def optional_dims(label: str, given: Dims | None) -> tuple[int, ...] | None:
    return None if given is None else dims(label, given)


def enumerator(label: str, given: str, kind: type[Enum]) -> Enum:
    """The member of `kind` that has the name `given`."""
    names = kind.__members__
    if not isinstance(given, str) or given not in names:
        raise ValueError(f"{label} must be one of {', '.join(map(repr, names))}, got {given!r}")
    return names[given]


def text(label: str, given: object) -> str:
    if not isinstance(given, str):
        raise _refuse(label, "a string", given)
    return given.encode(errors="backslashreplace").decode()  # The library takes UTF-8.


def dtype(label: str, given: object) -> str:
    name = dtype_name(given)
    if name is None:
        raise _refuse(label, "a dtype or its name", given)
    return text(label, name)


def function(label: str, given: Any) -> Any:
    if not callable(given):
        raise TypeError(f"{label}: expected a function, got {type(given).__name__}")
    return given
