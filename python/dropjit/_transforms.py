"""The transforms. They compose in any order, and take nested containers."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, Literal

from . import _core, _settings
from ._dispatch import Array
from ._jit import Compiled, Internal, name_of
from ._matching import flatten_axes, leaves_like, order_like, spread
from ._tree import LEAF, FlatFunction, flatten, is_container, unflatten

Function = Callable[..., Any]


def _in_trace(kind: type[Compiled], name: str, body: Function, /, *args: Any, **kwargs: Any) -> Any:
    """Runs `body` in this trace, or else in a new one: what it captures may have changed."""
    return (body if _core.is_tracing() else kind(body, name))(*args, **kwargs)


def _standing_for(function: Function, body: Function, kind: type[Compiled]) -> Function:
    @functools.wraps(function, updated=())
    def transformed(*args: Any, **kwargs: Any) -> Any:
        return _in_trace(kind, name_of(function), body, *args, **kwargs)

    return transformed


def _axes(label: str, entries: Sequence[Any]) -> list[int | None]:
    return [None if entry is None else _settings.axis(label, entry) for entry in entries]


def vmap(
    function: Function,
    in_dims: Any = 0,
    out_dims: Any = 0,
    randomness: Literal["error", "same", "different"] = "error",
    batch_size: int | None = None,
) -> Function:
    """The function that applies `function` to each member of a batch, as a loop would, bit for bit.

    `in_dims` and `out_dims` give the batch axis of all arguments or results, or of each. None marks
    one that all members share, as they do keyword arguments. `randomness` says what becomes of a
    shared key: a draw from it is an "error", every member gets the "same" key, or member `i` gets
    a "different" one, `fold_in(key, i)`. `batch_size` is needed when no argument is batched.
    """
    _settings.function("vmap", function)
    mode = _settings.enumerator("vmap: randomness", randomness, _core.Randomness)
    size = None if batch_size is None else _settings.bounded("vmap: batch_size", batch_size, 64)
    result_axes: int | list[int | None]
    out_structure = LEAF
    if out_dims is None or is_container(out_dims):
        given, out_structure = flatten_axes(out_dims)
        result_axes = _axes("vmap: out_dims", given)
    else:
        result_axes = _settings.axis("vmap: out_dims", out_dims)

    def batched(*args: Any, **kwargs: Any) -> Any:
        leaves, structure = flatten(args)
        axes = _axes("vmap: in_dims", spread("vmap: in_dims", in_dims, structure))
        flat = FlatFunction(functools.partial(function, **kwargs), structure)
        order: list[int] = []  # The library takes the results in the order of `out_dims`.

        def member(values: list[Any]) -> list[Any]:
            results = _keeping_numbers(flat, leaves)(values)
            order.extend(order_like("vmap: out_dims", flat.results, out_structure))
            return [results[index] for index in order]

        stacked = _core.vmap(member, leaves, axes, result_axes, mode, size)
        by_index = dict(zip(order, stacked, strict=True))
        return unflatten(flat.results, map(by_index.get, range(len(order))))

    return _standing_for(function, batched, Compiled)


def _keeping_numbers(flat: FlatFunction, leaves: list[Any]) -> Function:
    """Hands Python's bools and integers on as they are, so that they can still be settings."""
    return lambda values: flat(
        [
            leaf if isinstance(leaf, int) else value
            for leaf, value in zip(leaves, values, strict=True)
        ]
    )


def vjp(function: Function, *primals: Any) -> tuple[Any, Function]:
    """Runs `function` inside a trace, and gives its results and its pullback.

    The pullback takes a cotangent for each floating-point result, and gives a tuple with the
    gradient of each primal. It uses the forward pass's masks, under whatever `vmap`.
    """
    if not _core.is_tracing():
        raise TypeError("vjp: the pullback lives in a trace, so use both inside one jit function")
    leaves, structure = flatten(primals)
    flat = FlatFunction(_settings.function("vjp", function), structure)
    results, flat_pullback = _core.vjp(flat, leaves)

    def pullback(*cotangents: Any) -> Any:
        floats = unflatten(flat.results, [y if "float" in y.dtype else None for y in results])
        given = leaves_like("pullback", cotangents, flatten(floats)[1])
        return unflatten(structure, flat_pullback(given))

    return unflatten(flat.results, results), pullback


def jvp(function: Function, primals: Sequence[Any], tangents: Sequence[Any]) -> tuple[Any, Any]:
    """The results of `function(*primals)`, and their derivatives along `tangents`.

    The derivative of a result that is not floating-point is None.
    """
    _settings.function("jvp", function)
    for label, given in (("primals", primals), ("tangents", tangents)):
        if not isinstance(given, (tuple, list)):
            raise TypeError(f"jvp: {label} must be a tuple or a list, got {type(given).__name__}")

    def pushed(primals: Sequence[Any], tangents: Sequence[Any]) -> tuple[Any, Any]:
        leaves, structure = flatten(primals)
        flat = FlatFunction(function, structure)
        results, derivatives = _core.jvp(flat, leaves, leaves_like("jvp", tangents, structure))
        remaining = iter(derivatives)
        padded = [next(remaining) if "float" in result.dtype else None for result in results]
        return unflatten(flat.results, results), unflatten(flat.results, padded)

    results, derivatives = _in_trace(Internal, name_of(function), pushed, primals, tangents)
    return results, derivatives


def grad(function: Function, argnums: int | Sequence[int] = 0) -> Function:
    """The function that gives the gradient of a scalar `function` by the argument `argnums`.

    If `argnums` is a sequence, it gives a tuple with a gradient for each.
    """
    _settings.function("grad", function)
    chosen = _settings.dims("grad: argnums", argnums)

    def gradient(*args: Any, **kwargs: Any) -> Any:
        leaves, structure = flatten(args)
        for argnum in chosen:
            if not -len(args) <= argnum < len(args):
                raise ValueError(f"grad: argnums has {argnum}, but there are {len(args)} arguments")
        numbered = unflatten(structure, range(len(leaves)))
        positions, wanted = flatten(tuple(numbered[argnum] for argnum in chosen))
        flat = FlatFunction(functools.partial(function, **kwargs), structure)
        gradients = unflatten(wanted, _core.grad(_keeping_numbers(flat, leaves), leaves, positions))
        return gradients if isinstance(argnums, Sequence) else gradients[0]

    return _standing_for(function, gradient, Internal)


def with_saved_key(saved: Array, function: Function) -> Any:
    """Calls `function` with the key that `save_key` sealed.

    It gets the masks that it got from that key before, and that is no new draw: a `vmap` around
    this call neither folds the key nor objects.
    """
    _settings.function("with_saved_key", function)

    def opened(saved: Array) -> Any:
        flat = FlatFunction(function, flatten((saved,))[1])
        results = _core.with_saved_key(saved, flat)
        return unflatten(flat.results, results)

    return _in_trace(Internal, name_of(function), opened, saved)
