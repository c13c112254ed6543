"""Derives the batched, tangent and transposed programs for JAX, with dropjit's own transforms."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

from .._core import Value
from .._transforms import jvp, vjp, vmap
from ._listing import Type
from ._program import Origin, Program, remembered, restricted, stand_in

Indices = tuple[int, ...]


def _named(program: Program, suffix: str) -> str:
    return f"{program.name}_{suffix}"


def _varying(
    program: Program, point: Sequence[Any], inputs: Indices, results: Indices
) -> Callable[..., list[Value]]:
    """The chosen `results` as a function of the chosen `inputs`. Other inputs stay at `point`."""

    def function(*values: Value) -> list[Value]:
        given = dict(zip(inputs, values, strict=True))
        found = program(*(given.get(index, value) for index, value in enumerate(point)))
        return [found[index] for index in results]

    return function


@remembered
def batched(
    program: Program, in_dims: tuple[int | None, ...], size: int
) -> tuple[Program, list[int | None]]:
    """The program for a batch, and the batch axis of each of its results."""
    mapped = [index for index, dim in enumerate(in_dims) if dim is not None]
    out_dims = [0 if varies else None for varies in program.depends_on(mapped)]
    types = [
        Type(dtype, shape if dim is None else (*shape[:dim], size, *shape[dim:]))
        for (dtype, shape, _), dim in zip(program.input_types, in_dims, strict=True)
    ]
    # In JAX, a key that is not mapped gives every member the same mask.
    body = vmap(program.__call__, in_dims, out_dims, randomness="same")
    return Program.trace(program.name, body, types), out_dims


@remembered
def tangent(program: Program, inputs: Indices) -> tuple[Program, Indices]:
    """Returns the program for forward mode, and the indices of the results that have a tangent.

    The new program takes all the inputs and then the tangents of `inputs`. It returns only the
    tangents that depend on those: the others are zero.
    """
    count = len(program.input_types)
    floats = tuple(index for index, type_ in enumerate(program.result_types) if type_.is_float)

    def body(*values: Value) -> Any:
        function = _varying(program, values[:count], inputs, floats)
        return jvp(function, [values[index] for index in inputs], values[count:])[1]

    types = program.input_types + [program.input_types[index] for index in inputs]
    whole = Program.trace(_named(program, "jvp"), body, types)
    varies = whole.depends_on(range(count, len(types)))
    results = tuple(index for index, kept in zip(floats, varies, strict=True) if kept)
    names = [name for name, kept in zip(whole.listing.results, varies, strict=True) if kept]
    part = whole.edited(lambda listing: dataclasses.replace(listing, results=names))
    origin = Origin(program, (*range(count), *(count + index for index in inputs)), results)
    return dataclasses.replace(part, origin=origin), results


@remembered
def transposed(program: Program, linear: Indices, results: Indices) -> Program:
    """The transpose of a program that is linear in the inputs `linear`.

    It takes the other inputs and then the cotangents of `results`, and returns the cotangents of
    `linear`.
    """
    others = tuple(index for index in range(len(program.input_types)) if index not in linear)
    if program.origin is not None:
        primal, places, primal_results = program.origin
        count = len(primal.input_types)
        if all(places[index] >= count for index in linear):
            return _pullback(
                primal,
                [(places[index], program.input_types[index]) for index in others],
                tuple(places[index] - count for index in linear),
                tuple(primal_results[index] for index in results),
            )

    everything = _pullback(program, list(enumerate(program.input_types)), linear, results)
    needed = restricted(everything, tuple(range(len(linear))))[1]
    if not set(needed).isdisjoint(linear):
        raise TypeError(f"{program.name}: it cannot be transposed, since it is not linear")
    return _pullback(program, [(i, program.input_types[i]) for i in others], linear, results)


def _pullback(
    program: Program, known: Sequence[tuple[int, Type]], inputs: Indices, results: Indices
) -> Program:
    """The program from the `known` inputs and the cotangents of `results` to those of `inputs`.

    `known` gives the index in `program` and the type of each input that is passed. The derivative
    does not depend on the remaining inputs, so zeros stand in for them.
    """

    def body(*values: Value) -> Any:
        given = {place: value for (place, _), value in zip(known, values, strict=False)}
        point = [given.get(i, stand_in(type_)) for i, type_ in enumerate(program.input_types)]
        function = _varying(program, point, inputs, results)
        pullback = vjp(function, *(point[index] for index in inputs))[1]
        return pullback(list(values[len(known) :]))

    types = [type_ for _, type_ in known] + [program.result_types[index] for index in results]
    return Program.trace(_named(program, "vjp"), body, types)
