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
    """Runs `body` in the current trace. If there is none, traces and runs it as a new `kind`.

    That new trace is not kept, since the variables that `body` captures may change between calls.
    """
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
    """Returns a function that applies `function` to each member (element) of a batch.

    Its results equal those of a loop over the batch, bit for bit. Outside `jit`, it traces
    `function` on every call.

    `in_dims` gives the batch axis of the positional arguments: one axis for all, or an entry for
    each, nested like the arguments. None marks an argument that all members share. Keyword
    arguments are always shared. `out_dims` places the batch axis of the results in the same way. If
    no argument is batched, give `batch_size`.

    `randomness` says what happens to a key that all members share:

    - "error": drawing a mask or random numbers from the key is an error.
    - "same": each member gets the key itself, and so the same mask.
    - "different": member `i` gets `fold_in(key, i)`, and so a mask of its own.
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
        order: list[int] = []  # The C++ `vmap` takes the results in the order of `out_dims`.

        def member(values: list[Any]) -> list[Any]:
            results = _keeping_numbers(flat, leaves)(values)
            order.extend(order_like("vmap: out_dims", flat.results, out_structure))
            return [results[index] for index in order]

        stacked = _core.vmap(member, leaves, axes, result_axes, mode, size)
        by_index = dict(zip(order, stacked, strict=True))
        return unflatten(flat.results, map(by_index.get, range(len(order))))

    return _standing_for(function, batched, Compiled)


def _keeping_numbers(flat: FlatFunction, leaves: list[Any]) -> Function:
    """Passes Python bools and integers to `flat` untraced, so that they can serve as settings."""
    return lambda values: flat(
        [
            leaf if isinstance(leaf, int) else value
            for leaf, value in zip(leaves, values, strict=True)
        ]
    )


def vjp(function: Function, *primals: Any) -> tuple[Any, Function]:
    """Returns the results of `function(*primals)`, and the pullback for reverse-mode derivatives.

    The pullback takes a cotangent, which is the gradient of a result, for each floating-point
    result. It returns a tuple with the gradient of each primal. It uses the same dropout masks as
    the forward pass, also when you call it under a `vmap`.

    The primals must be floating-point. Use `vjp` and its pullback inside the same `jit` function.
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
    """Returns the results of `function(*primals)`, and their forward-mode derivatives.

    `primals` and `tangents` are tuples or lists, and the tangents give the direction to
    differentiate along. The primals must be floating-point. Each tangent has its primal's dtype and
    shape, or is a number. The derivative of a result that is not floating-point is None.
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
    """Returns a function that computes the gradient of `function`.

    `function` must return one floating-point scalar. The gradient is with respect to the positional
    argument `argnums`, and is nested like that argument. If `argnums` is a sequence, the result is
    a tuple with a gradient for each of those arguments.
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
    """Returns `function(key)`, for the key that `save_key` turned into `saved`.

    Use it in a backward pass that is a separate call, to draw the forward pass's masks again. That
    does not count as a new draw: a `vmap` around this call neither folds the member's index into
    the key nor raises a randomness error.
    """
    _settings.function("with_saved_key", function)

    def opened(saved: Array) -> Any:
        flat = FlatFunction(function, flatten((saved,))[1])
        results = _core.with_saved_key(saved, flat)
        return unflatten(flat.results, results)

    return _in_trace(Internal, name_of(function), opened, saved)
