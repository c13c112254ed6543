"""Records what a trace assumes about the extents that it reads, as in `if x.shape[0] == 77`.

The trace is valid for another shape only if all those assumptions hold for that shape too.
"""

import contextlib
import operator
import threading
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import dropjit as dj

from .. import _core
from .._settings import WatchedInteger
from ._template import RELATIONS

_OPPOSITES = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
_BEYOND_ANY_EXTENT = 2**62


class Assumption(NamedTuple):
    """`number <relation> 0`. If `relation` is None, the trace needs this exact `number`."""

    relation: str | None
    number: int


class _Watch(threading.local):
    assumptions: list[Assumption] | None = None


_watch = _Watch()
_patching = threading.RLock()


def _assume(relation: str | None, number: Any) -> None:
    if _watch.assumptions is not None:
        _watch.assumptions.append(Assumption(relation, _plain(number)))


def _plain(given: Any) -> Any:
    if isinstance(given, tuple):
        return tuple(map(_plain, given))
    return given.number if isinstance(given, _Extent) else given


class _Extent(WatchedInteger):
    """An integer computed from extents, which records what the function assumes about it.

    It is not a subclass of `int`, so every use of it has to go through one of its methods.
    """

    def __init__(self, number: int) -> None:
        self.number = number

    def __repr__(self) -> str:
        return repr(operator.index(self))

    def __bool__(self) -> bool:
        return bool(operator.ne(self, 0))

    def __neg__(self) -> Any:
        return _Extent(-self.number)

    def __pos__(self) -> Any:
        return self

    def __abs__(self) -> Any:
        return self if _is_in_order(0, self) else -self

    def __index__(self) -> int:
        _assume(None, self)
        return self.number

    def __hash__(self) -> int:
        return hash(operator.index(self))


def _comparison(relation: str) -> Callable[..., Any]:
    def method(self: _Extent, other: Any) -> Any:
        answer = RELATIONS[relation](self.number, _plain(other))
        if not isinstance(other, (int, _Extent, dj.Value)):
            _assume(None, self)
        elif not isinstance(other, dj.Value) and abs(_plain(other)) < _BEYOND_ANY_EXTENT:
            _assume(relation if answer else _OPPOSITES[relation], self.number - _plain(other))
        return answer

    return method


def _arithmetic(name: str, is_reflected: bool) -> Callable[..., Any]:
    def method(self: _Extent, other: Any) -> Any:
        a, b = (other, self) if is_reflected else (self, other)
        result = getattr(operator, name)(_plain(a), _plain(b))
        if isinstance(other, dj.Value):
            return result
        if type(result) is int and name in ("floordiv", "mod"):
            _assume(None, _plain(a) % _plain(b))
        elif type(result) is not int or name not in ("add", "sub", "mul"):
            for extent in filter(lambda x: isinstance(x, _Extent), (a, b)):
                _assume(None, extent)
        return _Extent(result) if type(result) is int else result

    return method


for _name, _relation in zip(("eq", "ne", "lt", "le", "gt", "ge"), RELATIONS, strict=True):
    setattr(_Extent, f"__{_name}__", _comparison(_relation))
for _name in ("add", "sub", "mul", "floordiv", "mod", "truediv", "pow"):
    setattr(_Extent, f"__{_name}__", _arithmetic(_name, False))
    setattr(_Extent, f"__r{_name}__", _arithmetic(_name, True))


def _is_in_order(a: Any, b: Any) -> bool:
    """Tests `a <= b`, where equality suits both outcomes: it assumes `>=` or `<=`, never `<`."""
    difference: int = _plain(b) - _plain(a)
    _assume(">=" if difference >= 0 else "<=", difference)
    return difference >= 0


def _assume_of_slice(extent: Any, start: Any, stop: Any, step: Any) -> None:
    lowest = 0 if step > 0 else -1

    def place(bound: Any, otherwise: Any) -> Any:
        if bound is None:
            return otherwise
        bound = bound + extent if bound < 0 else bound
        bound = bound if _is_in_order(lowest, bound) else lowest
        return bound if _is_in_order(bound, extent + lowest) else extent + lowest

    first, last = (start, stop) if step > 0 else (stop, start)
    low, high = place(first, lowest), place(last, extent + lowest)
    if _is_in_order(low, high):
        _assume(None, _plain(high - low) % _plain(step))


def _assume_of_operation(name: str, x: dj.Value, settings: tuple[Any, ...]) -> None:
    """Records what the C++ library assumed about extents, in an operation that succeeded."""
    if name == "slice":
        _assume_of_slice(_Extent(_plain(x.shape[settings[0]])), *settings[1:])
    elif name == "chunk":
        _assume(None, _plain(x.shape[settings[1]]) % _plain(settings[0]))
    elif name == "pack_mask":
        _assume(None, _plain(x.shape[-1]) % 8)
    elif name == "squeeze" and x.ndim > 0:
        for axis in range(x.ndim) if settings[0] is None else settings[0]:
            extent = _plain(x.shape[axis])
            _assume("==" if extent == 1 else "!=", extent - 1)


def _assume_all_of(given: Any) -> None:
    if isinstance(given, _Extent):
        _assume(None, given)
    elif isinstance(given, (dj.Value, tuple)):
        for each in given.shape if isinstance(given, dj.Value) else given:
            _assume_all_of(each)


@contextlib.contextmanager
def noticing_assumptions() -> Iterator[list[Assumption]]:
    """Collects this thread's assumptions. Meanwhile, the shapes of its values hold `_Extent`s."""
    value: Any = dj.Value
    with _patching:
        shape, length, record = value.shape, value.__len__, _core.record

        def watched_shape(self: dj.Value) -> tuple[Any, ...]:
            plain: tuple[int, ...] = shape.__get__(self)
            return plain if _watch.assumptions is None else tuple(map(_Extent, plain))

        def watched_length(self: dj.Value) -> int:
            extent: int = length(self)
            _assume(None, extent)  # `len` gives a plain integer, whatever this returns.
            return extent

        def watched_record(
            name: str, operands: tuple[Any, ...], settings: tuple[Any, ...], /
        ) -> Any:
            try:
                results = record(name, _plain(operands), _plain(settings))
            # The function may catch the error, and any of the extents may have caused it.
            except Exception:
                _assume_all_of((operands, settings))
                raise
            if operands and isinstance(operands[0], dj.Value):
                _assume_of_operation(name, operands[0], settings)
            return results

        outer, _watch.assumptions = _watch.assumptions, []
        value.shape, value.__len__ = property(watched_shape), watched_length
        _core.record = watched_record
        try:
            yield _watch.assumptions
        finally:
            value.shape, value.__len__, _core.record = shape, length, record
            _watch.assumptions = outer
