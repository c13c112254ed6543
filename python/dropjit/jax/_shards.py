"""Cuts a program along the axes of a mesh, so that each shard computes its window of the whole."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from jax.sharding import PartitionSpec

from ._factors import START, Factor, Factors, factors_of, is_attention
from ._listing import Listing, Statement, Type
from ._program import Program, remembered

MeshAxes = tuple[Any, ...]

_INDEX = Type("int32")
_START = Type("int64")


class Cut:
    """A way to shard a program: the mesh axes along which each of its factors is cut."""

    def __init__(
        self, program: Program, mesh_shape: Mapping[Any, int], specs: Sequence[PartitionSpec]
    ) -> None:
        """Follows the `specs` of the inputs, and of the results if given, as far as possible.

        Where two specs conflict, the larger array keeps its sharding.
        """
        self._program = program
        self._factors = factors_of(program)
        self._mesh_shape = mesh_shape
        self._types = program.listing.types()
        self.mesh_axes: dict[Factor, MeshAxes] = {}
        names = [*program.listing.inputs(), *program.listing.results]
        wishes = zip(names, specs, strict=False)
        for name, spec in sorted(wishes, key=lambda wish: -math.prod(self._types[wish[0]].shape)):
            for factor, entry in zip(self._factors.axes[name], spec, strict=False):
                if entry is not None and factor not in self.mesh_axes:
                    self._follow(factor, entry if isinstance(entry, tuple) else (entry,))

    def _follow(self, factor: Factor, wanted: MeshAxes) -> None:
        rivals = [other for other in self.mesh_axes if self._factors.meet(factor, other)]
        taken = {axis for other in rivals for axis in self.mesh_axes[other]}
        while wanted and (taken & set(wanted) or self._factors.size(factor) % self._count(wanted)):
            wanted = wanted[:-1]
        if wanted and self._factors.size(factor) > 1:
            self.mesh_axes[factor] = wanted

    def _count(self, axes: MeshAxes) -> int:
        return math.prod(self._mesh_shape[axis] for axis in axes)

    def _specs(self, names: Iterable[str]) -> list[PartitionSpec]:
        return [PartitionSpec(*map(self.mesh_axes.get, self._factors.axes[name])) for name in names]

    def input_specs(self) -> list[PartitionSpec]:
        return self._specs(self._program.listing.inputs())

    def result_specs(self) -> list[PartitionSpec]:
        return self._specs(self._program.listing.results)

    def summed_axes(self) -> list[MeshAxes]:
        """For each result, the mesh axes along which the shards' terms must be added up."""
        partials = map(self._factors.partial.__getitem__, self._program.listing.results)
        return [sum((self.mesh_axes.get(f, ()) for f in sorted(each)), ()) for each in partials]

    def result_dtypes(self) -> list[str]:
        return [each.dtype for each in self._program.result_types]

    def program_of_a_shard(self) -> Program:
        """The program that each shard runs.

        Its first inputs are the shard's index along each factor in `mesh_axes`. It returns its term
        of a 16-bit sum in float32, so that only the whole sum is rounded to 16 bits.
        """
        counts = tuple((factor, self._count(axes)) for factor, axes in self.mesh_axes.items())
        return _shard(self._program, counts)


@remembered
def _shard(program: Program, counts: tuple[tuple[Factor, int], ...]) -> Program:
    return program.edited(_Shard(factors_of(program), dict(counts)).rewrite)


class _Shard:
    """Rewrites a program for one shard.

    Each value shrinks to the shard's shape. Each position, such as an index into the mask stream,
    is offset by the shard's start.
    """

    def __init__(self, factors: Factors, counts: Mapping[Factor, int]) -> None:
        self._factors = factors
        self._counts = counts

    def rewrite(self, listing: Listing) -> Listing:
        statements = []
        for factor in self._counts:
            statements += [
                _line(f"%shard{factor}", "input", [], _INDEX),
                _line(f"%index{factor}", "promote", [f"%shard{factor}"], _START),
            ]
        types = {name: self._shrunk(name, type_) for name, type_ in listing.types().items()}
        for whole in listing.statements:
            each = whole._replace(types=tuple(types[name] for name in whole.names))
            name = each.names[0]
            if each.operation == "position":
                unmoved = f"{name}_local"
                statements.append(each._replace(names=(unmoved,)))
                steps = self._steps(name, types[name], each.integers("strides"))
                statements += _moved(name, unmoved, types[name], steps)
            elif is_attention(each):
                q, start, moved = each.operands[0], each.operands[START], f"{name}_start"
                steps = self._steps(q, types[q], each.integers("stream"))
                statements += _moved(moved, start, types[start], steps)
                operands = (*each.operands[:START], moved, *each.operands[START + 1 :])
                statements.append(each._replace(operands=operands))
            elif each.operation == "cast" and self._is_16_bit_term(name, types[name]):
                statements.append(each._replace(operation="promote"))
            else:
                statements.append(each)
        wide = {n: f"{n}_wide" for n in listing.results if self._is_16_bit_term(n, types[n])}
        for name, widened in wide.items():
            statements.append(_line(widened, "cast", [name], types[name]._replace(dtype="float32")))
        return Listing(listing.heading, statements, [wide.get(n, n) for n in listing.results])

    def _is_16_bit_term(self, name: str, type_: Type) -> bool:
        return type_.is_16_bit_float and not self._factors.partial[name].isdisjoint(self._counts)

    def _shrunk(self, name: str, type_: Type) -> Type:
        pairs = zip(type_.shape, self._factors.axes[name], strict=True)
        return type_._replace(shape=tuple(n // self._counts.get(f, 1) for n, f in pairs))

    def _steps(self, name: str, local: Type, strides: Sequence[int]) -> dict[Factor, int]:
        """How many positions lie between the starts of neighbouring shards, along each factor."""
        axes = zip(self._factors.axes[name], local.shape, strides, strict=False)
        return {f: extent * stride for f, extent, stride in axes if f in self._counts and stride}


def _moved(name: str, value: str, type_: Type, steps: Mapping[Factor, int]) -> Iterator[Statement]:
    """The statements that define `name` as `value` plus the shard's index times each step."""
    if not steps:
        yield _line(name, "reshape", [value], type_)
        return
    total = None
    for factor, step in steps.items():
        own = f"{name}_{factor}"
        yield _line(f"{own}_step", "parameter", [], _START._replace(is_number=True), f"step={step}")
        yield _line(own, "multiply", [f"%index{factor}", f"{own}_step"], _START)
        if total is not None:
            yield _line(f"{own}_total", "add", [total, own], _START)
        total = own if total is None else f"{own}_total"
    assert total is not None
    yield _line(f"{name}_offset", "broadcast_to", [total], type_)
    yield _line(name, "add", [value, f"{name}_offset"], type_)


def _line(
    name: str, operation: str, operands: Sequence[str], type_: Type, details: str = ""
) -> Statement:
    return Statement((name,), operation, tuple(operands), details, (type_,))
