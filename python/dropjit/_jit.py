"""`jit` and `Compiled`. A warm call with flat arguments skips this file: see compiled.cpp."""

import functools
import operator
import warnings
from collections.abc import Callable
from typing import Any, Literal

from . import _core, _settings
from ._captures import Captures, collecting
from ._generators import ADVICE, is_only_thread, noticing_draws
from ._matching import keyed_containers, order_like
from ._tree import LEAF, ResultStructures, Structure, flatten, unflatten

Specialize = Literal["automatic", "always", "never"]


class Compiled(_core.NativeCompiled):
    """A compiled function, as `jit` and `load` return it.

    Call it with the function's arguments. The first call with each combination of dtypes, shapes
    and strides traces the function, and compiles any kernels that are not cached. The results are
    new row-major arrays, from the same library as the first argument that is not a key or a number.

    To write to existing arrays instead, pass `out=` with an array or a container of arrays. The
    call then returns `out`. An output may also be an input.

    Called inside another trace, the function's operations become part of that trace.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        name: str,
        specialize: _core.Specialize | int = _core.Specialize.automatic,
        fuse: bool = True,
    ) -> None:
        specialize = _core.Specialize(specialize)  # A pickle holds the number.
        super().__init__(name, specialize, fuse)
        self._function = function
        self._options = (name, specialize.value, fuse)
        self._results = ResultStructures()
        self._flat_forms: dict[Structure, Compiled] = {}
        self._captures = Captures()

    def __repr__(self) -> str:
        return f"<dropjit.Compiled {self._options[0]}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Compiled, (self._function, *self._options)

    def prepare(self, *args: Any, out: Any = None, **kwargs: Any) -> None:
        """Compiles and loads the kernels for a call with these arguments, without running them."""
        flat, leaves = self._flat_form(args, kwargs)
        flat._prepare(leaves, flat._outputs(leaves, out))

    def result_types(self, *args: Any, **kwargs: Any) -> list[tuple[str, tuple[int, ...]]]:
        """Returns the dtype and shape of each result for these arguments. Compiles nothing."""
        flat, leaves = self._flat_form(args, kwargs)
        return flat._result_types(leaves)

    def program(self, *args: Any, **kwargs: Any) -> str:
        """Returns the traced operations as text, which `load` reads in any process.

        The text serves only the dtypes and shapes of these arguments, and holds a copy of each
        array that the function captured. Compiles nothing.
        """
        flat, leaves = self._flat_form(args, kwargs)
        return flat._program(leaves)

    def source(self, *args: Any, target: str = "cpu", **kwargs: Any) -> list[str]:
        """Returns the source text of each kernel for these arguments. Compiles nothing.

        `target` is "cpu", "cuda", a CPU level such as "x86-64-v3", or a GPU architecture such as
        "sm_90". The text is LLVM IR for a CPU, and CUDA C++ for a GPU.
        """
        flat, leaves = self._flat_form(args, kwargs)
        return flat._source(leaves, _settings.text("source: target", target))

    def build(self, *args: Any, target: str = "cpu", **kwargs: Any) -> list[bytes]:
        """Compiles the kernels for these arguments, and returns the object file or CUBIN of each.

        The binaries are read from the disk cache, or stored there. `target` is as for `source`, and
        may name a CPU level or a GPU architecture that this machine lacks.
        """
        flat, leaves = self._flat_form(args, kwargs)
        return flat._build(leaves, _settings.text("build: target", target))

    def explain(self, *args: Any, out: Any = None, target: str | None = None, **kwargs: Any) -> str:
        """Describes the kernels of a call: what each reads and writes, and why they are not fused.

        The report is for the arguments' device, unless you pass a `target` as for `source`.
        Compiles nothing. The text is for people to read, and its wording may change between
        releases.
        """
        flat, leaves = self._flat_form(args, kwargs)
        chosen = None if target is None else _settings.text("explain: target", target)
        return flat._explain(leaves, flat._outputs(leaves, out), chosen)

    def dump(
        self,
        representation: Literal["graph", "plan", "kernel_ir"],
        /,
        *args: Any,
        out: Any = None,
        target: str | None = None,
        **kwargs: Any,
    ) -> str:
        """Returns a call's "graph", "plan" or "kernel_ir" as text, for debugging.

        These are the compiler's intermediate representations, and their format may change between
        releases. The other arguments are those of `explain`.
        """
        form = _settings.enumerator("dump: representation", representation, _core.Representation)
        flat, leaves = self._flat_form(args, kwargs)
        chosen = None if target is None else _settings.text("dump: target", target)
        return flat._dump(form, leaves, flat._outputs(leaves, out), chosen)

    def _run_function(self, values: list[_core.Value]) -> Any:
        with noticing_draws() as drawn:
            results = self._function(*values)
        if drawn:
            doubt = "" if is_only_thread() else ", unless another thread did"
            warnings.warn(
                f"{self._options[0]}: the function drew from {drawn[0]}{doubt}. It runs only to be "
                f"traced, so later calls, and all members of a batch, repeat the same numbers. "
                f"{ADVICE}",
                RuntimeWarning,
                stacklevel=3,
            )
        return results

    def _trace(self, values: list[_core.Value]) -> list[Any]:
        with collecting() as captures:
            results, structure = flatten(self._run_function(values))
            leaves = _core.to_values(results)
        if captures:
            self._captures.add(captures)
            self._watch_captures()
        self._results.add(self._options[0], structure)
        if len(self._results) > 1:
            self._set_returns(_core.Returns.nested)
        elif structure == LEAF:
            self._set_returns(_core.Returns.array)
        elif structure == flatten(tuple(leaves))[1]:
            self._set_returns(_core.Returns.tuple)
        return leaves

    def _rebuild(self, results: tuple[Any, ...]) -> Any:
        return self._results.rebuild(results)

    def _flat_form(
        self, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple["Compiled", tuple[Any, ...]]:
        """Returns a `Compiled` that takes this call's arguments flat, and those flat arguments."""
        try:
            leaves, structure = flatten((args, kwargs))
        except TypeError as error:
            raise TypeError(f"{self._options[0]}: {error}") from None
        if _core.Value in map(type, leaves):
            raise TypeError(f"{self._options[0]}: got a traced value, but its trace has ended")
        if not kwargs and len(args) == len(leaves) and all(map(operator.is_, args, leaves)):
            return self, args
        flat = self._flat_forms.get(structure)
        if flat is None:
            function = functools.partial(_call_with_leaves, self._function, structure)
            flat = self._flat_forms.setdefault(structure, type(self)(function, *self._options))
        return flat, tuple(leaves)

    def _outputs(self, leaves: tuple[Any, ...], out: Any) -> tuple[Any, ...]:
        """The arrays in `out`, in the order of the results of a call with flat arguments."""
        outputs, structure = flatten(out)
        if any(keyed_containers(structure)):
            if len(outputs) not in self._results:
                self._result_types(leaves)  # Only a trace tells how the results are nested.
            model = self._results.get(len(outputs), structure)
            outputs = [
                outputs[at] for at in order_like(f"{self._options[0]}: out", structure, model)
            ]
        return tuple(outputs)

    def _call_general(self, *args: Any, out: Any = None, **kwargs: Any) -> Any:
        if _core.is_tracing():
            if out is not None:
                raise TypeError(f"{self._options[0]}: out= cannot be used inside a trace")
            return self._function(*args, **kwargs)
        flat, leaves = self._flat_form(args, kwargs)
        if out is None:
            return flat(*leaves)
        flat(*leaves, out=flat._outputs(leaves, out))
        return out


class Internal(Compiled):
    """A `Compiled` that does not warn of draws from global generators.

    It is for dropjit's own functions, and for functions that are traced again on every use.
    """

    def _run_function(self, values: list[_core.Value]) -> Any:
        return self._function(*values)


def _call_with_leaves(function: Callable[..., Any], structure: Structure, *leaves: Any) -> Any:
    """Calls `function` with the arguments that were flattened from `(args, kwargs)`."""
    args, kwargs = unflatten(structure, leaves)
    return function(*args, **kwargs)


def name_of(function: Callable[..., Any]) -> str:
    name = getattr(function, "__name__", "")
    return name if name.isidentifier() else "program"


def jit(
    function: Callable[..., Any],
    *,
    name: str | None = None,
    specialize: Specialize = "automatic",
    fuse: bool = True,
) -> Compiled:
    """Compiles a function that is written in dropjit's operations into fused kernels.

    `function` runs only to be traced, which happens for each new combination of dtypes, shapes and
    strides. It gets a `Value` in place of each array or number, so a new key or `p` compiles
    nothing. Strings, dtypes and None reach it unchanged. Arguments and results may be nested in
    tuples, lists, dicts and dataclasses.

    Variables that the function reads from its closure or globals are fixed when it is traced,
    except that each call reads a captured array's current contents. So capture the settings that
    must be plain Python values, such as `train`, `dim` and shapes, instead of passing them.

    The options change no result:

    - `name` appears in errors, the log and the cache. It defaults to the function's name.
    - `specialize` says when shapes and strides are compiled into a kernel. "automatic" does that
      for the first few shapes and for heavily used ones, and the rest share generic kernels. The
      other choices are "always" and "never".
    - `fuse=False` gives each operation its own kernel.
    """
    compiled = Compiled(
        _settings.function("jit", function),
        name_of(function) if name is None else _settings.text("jit: name", name),
        _settings.enumerator("jit: specialize", specialize, _core.Specialize),
        _settings.flag("jit: fuse", fuse),
    )
    functools.update_wrapper(compiled, function, updated=())
    return compiled
