"""Notices what a function asks of the extents that it reads, as in `if x.shape[0] == 77`.

Its trace holds for another shape only if the answers are the same there.
"""

import contextlib
import operator
import threading
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import dropjit as dj

_BINARY: tuple[str, ...] = ("add", "sub", "mul", "floordiv", "mod", "truediv", "divmod", "pow")
_BINARY += ("lshift", "rshift", "and", "or", "xor")
_UNARY = ("neg", "pos", "abs", "invert", "round", "trunc", "floor", "ceil", "int", "float", "hash")


class Question(NamedTuple):
    """How `number` compares with 0. Without `compare`, the function has used it in any way."""

    compare: Callable[[Any, Any], Any] | None
    number: int


class _Watch(threading.local):
    questions: list[Question] | None = None


_watch = _Watch()
_patching = threading.RLock()


def _ask(compare: Callable[[Any, Any], Any] | None, number: int) -> None:
    if _watch.questions is not None:
        _watch.questions.append(Question(compare, operator.index(number)))


class _Extent(int):
    """An integer that comes from extents. Its methods follow below."""


def _comparison(compare: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    def method(self: int, other: Any = 0) -> Any:
        if isinstance(other, int):
            _ask(compare, int.__sub__(self, other))
        elif not isinstance(other, dj.Value):
            _ask(None, self)
        return compare(operator.index(self), other)

    return method


def _arithmetic(name: str) -> Callable[..., Any]:
    def method(self: int, *others: Any) -> Any:
        result = getattr(int, name)(self, *others)
        if type(result) is int and name not in ("__int__", "__hash__"):
            return _Extent(result)
        if not any(isinstance(other, dj.Value) for other in others):  # It is lost from sight.
            for number in (self, *filter(lambda other: isinstance(other, int), others)):
                _ask(None, number)
        return result

    return method


for _name in ("eq", "ne", "lt", "le", "gt", "ge"):
    setattr(_Extent, f"__{_name}__", _comparison(getattr(operator, _name)))
_Extent.__bool__ = _comparison(operator.ne)  # type: ignore[method-assign]
for _name in _BINARY:
    for _method in (f"__{_name}__", f"__r{_name}__"):
        setattr(_Extent, _method, _arithmetic(_method))
for _name in _UNARY:
    setattr(_Extent, f"__{_name}__", _arithmetic(f"__{_name}__"))


@contextlib.contextmanager
def noticing_questions() -> Iterator[list[Question]]:
    """Gathers those of this thread. Meanwhile, the shape of its traced values holds `_Extent`s."""
    value: Any = dj.Value
    with _patching:
        shape, length, outer = value.shape, value.__len__, _watch.questions

        def watched_shape(self: dj.Value) -> tuple[int, ...]:
            plain: tuple[int, ...] = shape.__get__(self)
            return plain if _watch.questions is None else tuple(map(_Extent, plain))

        def watched_length(self: dj.Value) -> int:
            extent: int = length(self)
            _ask(None, extent)  # `len` gives a plain integer, whatever this returns.
            return extent

        value.shape, value.__len__ = property(watched_shape), watched_length
        _watch.questions = []
        try:
            yield _watch.questions
        finally:
            value.shape, value.__len__, _watch.questions = shape, length, outer
