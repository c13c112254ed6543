"""A fused function in one state: one nesting of its arguments, and one value of what is fixed."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

from torch import Tensor

import dropjit as dj

from .._jit import Internal
from .._tree import ResultStructures, flatten
from ._guards import Guards
from ._program import Program
from ._recorded import MOST_BYTES, Recorded
from ._shapes import signature_of, stand_ins


class Uses(NamedTuple):
    """What the results of a call are computed from."""

    key: bool
    operands: tuple[bool, ...]


class Variant:
    """`function(key, *operands)`, whose results may be nested."""

    def __init__(self, name: str, function: Callable[..., Any], guards: Guards) -> None:
        structures = ResultStructures()

        def body(*operands: dj.Value) -> list[Any]:
            results, structure = flatten(function(*operands))
            if any(getattr(result, "dtype", None) == "saved_key" for result in results):
                raise TypeError("fuse: a saved key is no tensor, and backward has the key anyway")
            structures.add(name, structure)
            return results

        self.results = structures
        self.recorded = Recorded(name, body, guards)
        self._name = name
        self._uses: dict[Hashable, Uses] = {}
        self._programs: dict[Hashable, Program] = {}

    def is_full(self) -> bool:
        return self.recorded.bytes > MOST_BYTES

    def is_current(self) -> bool:
        captures = self.recorded.captures
        return (
            not self.is_full()
            and self.recorded.guards.hold()
            and not (captures and captures.are_stale())
        )

    def uses(self, operands: Sequence[Any]) -> Uses:
        """What a call with the dtypes and shapes of `operands` uses, whatever other calls did."""
        types: Any = tuple(
            [(x.dtype, x.shape) if isinstance(x, Tensor) else type(x) for x in operands]
        )
        try:
            uses = self._uses.get(types)
        except TypeError:  # An extent is a symbol, which has no hash.
            uses = types = None
        if uses is None:
            uses = self._uses[types] = self._probe(operands)
        return uses

    def _probe(self, operands: Sequence[Any]) -> Uses:
        used: list[bool] = []

        def probe(*values: dj.Value) -> dj.Value:
            used.extend(map(self.recorded.recording(values).depends_on, range(len(values))))
            return values[0]

        Internal(probe, self._name).result_types(dj.key(0), *stand_ins(signature_of(operands)))
        return Uses(used[0], tuple(used[1:]))

    def program(self, draws: bool | None, unused: tuple[int, ...]) -> Program:
        """The program for calls that draw a key, that take a blank one, or that bring their own.

        The operands at `unused` have been detached.
        """
        if (draws, unused) not in self._programs:
            program = Program(self._name, _insisting(self._name, self.recorded, draws, unused))
            program.captures = self.recorded.captures
            program.check_current = self.recorded.check_current
            self._programs.setdefault((draws, unused), program)
        return self._programs[draws, unused]


def _insisting(
    name: str, recorded: Recorded, draws: bool | None, unused: tuple[int, ...]
) -> Callable[..., list[dj.Value]]:
    """Only a graph with dynamic shapes can bring a program shapes that `uses` has not seen."""

    def body(*operands: dj.Value) -> list[dj.Value]:
        depends_on = recorded.recording(operands).depends_on
        if draws is not None and depends_on(0) != draws:
            change = "draws no mask, but drew one" if draws else "draws a mask, but drew none"
        elif any(depends_on(1 + index) for index in unused):
            change = "uses a parameter that it did not use"
        else:
            return recorded(*operands)
        raise RuntimeError(
            f"{name}: it {change} when torch.compile traced it: pass what decides that as an "
            "argument, or compile with dynamic=False"
        )

    return body
