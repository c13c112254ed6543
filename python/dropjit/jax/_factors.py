"""Finds the axes along which a program can be cut into shards that need nothing from each other.

Axes that must be cut in the same way, such as matching axes of an `add`, share a *factor*. A
factor's size is the greatest common divisor of their extents, and the number of shards must divide
that size. To *pin* a factor is to set its size to 1, so that it cannot be cut.

A value is *partial* over a factor if each shard holds only one term of the value, as after a sum
along that factor. The shards' terms must still be added up.
"""

import math
from collections.abc import Iterable, Sequence

from ._listing import Listing, Statement
from ._program import Program, remembered

Factor = int

# These operations are linear in all their operands together, so each shard can apply them to its
# own terms of partial values.
_LINEAR = {"add", "subtract", "negate", "detach", "stored", "sum", "cat"}
_VIEWS = {"broadcast_to", "reshape", "permute", "slice"}
_CONVERSIONS = {"promote", "cast"}

# Attention's operands, as in src/rules/attention/call.hpp.
Q, K, V, MASK, START, DIAGONAL, FURTHER = 0, 1, 2, 3, 8, 9, 10


def is_attention(statement: Statement) -> bool:
    return statement.operation in ("attention", "attention_tangent", "attention_backward")


class Factors:
    """The factor of every axis of every value in a program, found by union-find."""

    def __init__(self, listing: Listing) -> None:
        self._types = listing.types()
        self._definitions = listing.definitions()
        self._parents: list[Factor] = []
        self._sizes: list[int] = []
        self._axes = {name: self._fresh(type_.shape) for name, type_ in self._types.items()}
        for statement in listing.statements:
            self._tie_statement(statement)

        self.axes = {name: tuple(map(self._root, axes)) for name, axes in self._axes.items()}
        self.partial: dict[str, frozenset[Factor]] = {}
        self._groups: set[frozenset[Factor]] = set()
        for statement in listing.statements:
            for name, partial in zip(statement.names, self._partials(statement), strict=True):
                self.partial[name] = partial
                together = [*self.axes[name], *partial]
                self._pin(factor for factor in together if together.count(factor) > 1)
                self._groups.add(frozenset(together))

    def size(self, factor: Factor) -> int:
        return self._sizes[factor]

    def meet(self, one: Factor, other: Factor) -> bool:
        """Whether some value has both factors. If so, the same mesh axis cannot cut both."""
        return any({one, other} <= group for group in self._groups)

    def _fresh(self, shape: Sequence[int]) -> list[Factor]:
        factors = list(range(len(self._parents), len(self._parents) + len(shape)))
        self._parents += factors
        self._sizes += [max(extent, 1) for extent in shape]
        return factors

    def _root(self, factor: Factor) -> Factor:
        while (parent := self._parents[factor]) != factor:
            self._parents[factor] = self._parents[parent]
            factor = parent
        return factor

    def _tie(self, ones: Iterable[Factor], others: Iterable[Factor]) -> None:
        for pair in zip(ones, others, strict=True):
            one, other = sorted(map(self._root, pair))
            self._parents[other] = one
            self._sizes[one] = math.gcd(self._sizes[one], self._sizes[other])

    def _pin(self, factors: Iterable[Factor]) -> None:
        for factor in factors:
            self._sizes[self._root(factor)] = 1

    def _tie_statement(self, statement: Statement) -> None:
        operands = [self._axes[name] for name in statement.operands]
        result, shape = self._axes[statement.names[0]], statement.types[0].shape
        shapes = [self._types[name].shape for name in statement.operands]
        match statement.operation:
            case "input" | "constant" | "parameter" | "position":
                pass
            case "broadcast_to":
                for axis in range(-len(shapes[0]), 0):
                    if shapes[0][axis] == shape[axis]:
                        self._tie([operands[0][axis]], [result[axis]])
            case "permute":
                self._tie([operands[0][axis] for axis in statement.integers("axes")], result)
            case "reshape":
                self._tie_reshape(operands[0], shapes[0], result, shape)
            case "sum":
                summed = statement.integers("axes")
                self._tie(_without(operands[0], summed), _without(result, summed))
            case "slice" if statement.integers("step") == (0,):
                (axis,) = statement.integers("axis")
                self._pin([operands[0][axis]])
                self._tie(_without(operands[0], [axis]), result)
            case "max":
                self._tie_around(statement.integers("axes"), operands, result)
            case "slice" | "cat":
                self._tie_around(statement.integers("axis"), operands, result)
            case "pack_mask" | "unpack_mask":
                self._tie_around([len(shape) - 1], operands, result)
            case _ if is_attention(statement):
                self._tie_attention(statement, operands)
            case _ if set(shapes) == {shape} and statement.details.partition("=")[0] in ("", "for"):
                self._tie_around([], operands, result)
            case _:  # Captured data, or an operation that is not known to be pointwise.
                for name in statement.operands + statement.names:
                    self._pin(self._axes[name])

    def _tie_around(
        self, whole: Sequence[int], operands: Iterable[list[Factor]], result: list[Factor]
    ) -> None:
        """Ties each axis of the operands to the result's, and pins the axes in `whole`."""
        for operand in operands:
            self._tie(operand, result)
        self._pin(result[axis] for axis in whole)

    def _tie_reshape(
        self, old: list[Factor], old_shape: Sequence[int], new: list[Factor], shape: Sequence[int]
    ) -> None:
        """Ties an old axis to a new one if the extents before each have the same product.

        The remaining axes are pinned.
        """
        olds, news = _by_outer_count(old, old_shape), _by_outer_count(new, shape)
        shared = olds.keys() & news.keys() if 0 not in shape else set()
        tied = [olds[count] for count in shared], [news[count] for count in shared]
        self._tie(*tied)
        self._pin({*old, *new} - {*tied[0], *tied[1]})

    def _tie_attention(self, statement: Statement, operands: list[list[Factor]]) -> None:
        results = [self._axes[name] for name in statement.names]
        q, k, v, mask = inputs = operands[: MASK + 1]
        like_result = q[:-1] + v[-1:]
        if statement.operation == "attention_backward":
            pairs = [*zip(results, inputs, strict=True), (operands[FURTHER], like_result)]
        else:
            pairs = [(results[0], like_result), *zip(operands[FURTHER:], inputs, strict=False)]
        pairs += [(each, q[:-2]) for each in operands[MASK + 1 : FURTHER]]
        pairs += [(mask[:-1], q[:-1]), (k[:-2], v[:-2]), (k[:-3], q[:-3])]
        *_, groups, keys, _ = self._types[statement.operands[K]].shape
        if groups > 1:  # A single group needs no cut: every shard of the heads reads all of it.
            pairs.append(([k[-3]], [q[-3]]))
        for pair in pairs:
            self._tie(*pair)
        self._pin([q[-1], *k[-2:], *v[-2:], mask[-1]])
        # The causal diagonal is fixed in the program's text, and cannot differ between shards. So
        # causal attention cannot be cut along its queries.
        if self._source(statement.operands[DIAGONAL]).details != f"diagonal={keys}":
            self._pin([q[-2]])

    def _source(self, name: str, through: Iterable[str] = ()) -> Statement:
        """The statement that defines a value, skipping views and the operations in `through`."""
        while (statement := self._definitions[name]).operation in {*_VIEWS, *through}:
            name = statement.operands[0]
        return statement

    def _is_zero(self, name: str) -> bool:
        source = self._source(name, through=_CONVERSIONS)
        return source.operation == "constant" and source.details == "0"

    def _partials(self, statement: Statement) -> list[frozenset[Factor]]:
        """The factors that each of the statement's results is partial over.

        If the statement cannot work term by term on a partial operand, this pins those factors.
        """
        terms = [name for name in self._linear_operands(statement) if not self._is_zero(name)]
        for name in statement.operands:
            if name not in terms:
                self._pin(self.partial[name])
        given = [self.partial[name] for name in terms]
        partial = frozenset[Factor]().union(*given)
        if statement.operation == "multiply" and len(given) == 2:
            self._pin(given[0] & given[1])
        else:
            self._pin(factor for each in given for factor in partial - each)

        if statement.operation == "sum":
            axes = self.axes[statement.operands[0]]
            return [partial.union(axes[axis] for axis in statement.integers("axes"))]
        if statement.operation == "attention_backward":
            queries = frozenset(self.axes[statement.operands[Q]][:-1])
            return [queries.difference(self.axes[name]) for name in statement.names]
        return [partial] * len(statement.names)

    def _linear_operands(self, statement: Statement) -> Sequence[str]:
        operation, operands = statement.operation, statement.operands
        if statement.types[0].dtype == "bool":
            return ()
        if operation in _LINEAR | _VIEWS or operation == "multiply":
            return operands
        if operation in _CONVERSIONS:
            # A sum of integers is int64. Narrowing it is linear: the narrowed terms wrap around to
            # the same total as the narrowed sum.
            source = self._types[operands[0]]
            is_linear = source.dtype == "int64" or (source.is_float and statement.types[0].is_float)
            return operands if is_linear else ()
        # An operand that is also the divisor or the condition, as in `x / x`, is not linear.
        linear = {"divide": operands[:1], "where": operands[1:]}.get(operation, ())
        return [name for name in linear if operands.count(name) == linear.count(name)]


def _without(factors: list[Factor], axes: Sequence[int]) -> list[Factor]:
    return [factor for axis, factor in enumerate(factors) if axis not in axes]


def _by_outer_count(factors: list[Factor], shape: Sequence[int]) -> dict[int, Factor]:
    """The factor of each axis longer than 1, keyed by the product of the extents before it."""
    return {math.prod(shape[:axis]): each for axis, each in enumerate(factors) if shape[axis] > 1}


@remembered
def factors_of(program: Program) -> Factors:
    return Factors(program.listing)
