"""`fuse`, which turns a function that is written in dropjit's operations into a JAX function."""

import functools
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, ParamSpec

import jax

from .. import _core, _settings
from .._jit import jit, name_of
from .._operations import to
from ._arrays import is_array, is_typed_key, is_words, to_key, to_operand, type_of
from ._listing import Type
from ._primitive import call
from ._program import Program, remembered, stand_in

Parameters = ParamSpec("Parameters")

_WITHOUT_X64 = {"float64": "float32", "int64": "int32"}


class _Setting(NamedTuple):
    """An argument that is not an array. Its `repr` tells 1 from 1.0 and True, and 0.0 from -0.0."""

    value: Hashable
    spelling: str


def fuse(function: Callable[Parameters, Any]) -> Callable[Parameters, Any]:
    """Turns a function that is written in dropjit's operations into a JAX function.

    The new function runs as fused kernels, and JAX can `jit`, `vmap`, differentiate and shard it.
    It takes and returns pytrees. Each array or key reaches `function` as a `dropjit.Value`. Any
    other argument, such as a Python number, reaches it unchanged and must be hashable, and each new
    value traces the function again.

    As with `jax.jit`, the variables that the function captures are read only when it is traced.
    Pass keys and values that JAX traces as arguments, and do not capture them.
    """
    name = name_of(_settings.function("fuse", function))
    trace = remembered(functools.partial(_trace, name, function))

    @functools.wraps(function, updated=())
    def fused(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Any:
        if _core.is_tracing():
            return function(*args, **kwargs)
        leaves, structure = jax.tree.flatten((args, kwargs))
        arrays = list(filter(is_array, leaves))
        operands = [to_operand(name, array) for array in arrays]
        types = map(type_of, operands)
        signature = tuple(next(types) if is_array(x) else _setting(name, x) for x in leaves)
        program, nesting = trace(structure, signature, jax.config.jax_enable_x64)
        typed = any(map(is_typed_key, arrays))
        results = call(program, operands)
        return nesting.unflatten(to_key(y, typed) if is_words(y) else y for y in results)

    return fused


def _setting(name: str, value: Any) -> _Setting:
    if not isinstance(value, Hashable) or hasattr(value, "__dlpack__"):
        raise TypeError(
            f"{name}: an argument must be an array of JAX or NumPy, a pytree, or a hashable "
            f"setting, got {type(value).__name__}"
        )
    return _Setting(value, repr(value))


def _trace(
    name: str,
    function: Callable[..., Any],
    structure: Any,
    signature: tuple[Type | _Setting, ...],
    x64: bool,
) -> tuple[Program, Any]:
    """Returns the program for one signature, and the pytree structure of its results."""
    nestings = []

    def flat(*values: _core.Value) -> list[_core.Value]:
        given = iter(values)
        leaves = [next(given) if isinstance(each, Type) else each.value for each in signature]
        args, kwargs = structure.unflatten(leaves)
        results, nesting = jax.tree.flatten(function(*args, **kwargs))
        nestings.append(nesting)
        return [_held_by_jax(name, result, x64) for result in _core.to_values(results)]

    stand_ins = [stand_in(each) for each in signature if isinstance(each, Type)]
    return Program(name, jit(flat, name=name).program(*stand_ins)), nestings[0]


def _held_by_jax(name: str, result: _core.Value, x64: bool) -> Any:
    if result.dtype == "saved_key":
        raise TypeError(f"{name}: JAX cannot hold a saved key: return the key itself")
    narrower = None if x64 else _WITHOUT_X64.get(result.dtype)
    return result if narrower is None else to(result, narrower)
