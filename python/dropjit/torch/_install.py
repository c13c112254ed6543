"""`install`, which takes over PyTorch's dropout and attention operators for the whole process."""

import contextlib
import threading
from collections.abc import Callable
from typing import Any

import torch
from torch.nn.functional import scaled_dot_product_attention

from .. import _torch_internals as internals
from ._opaque import before_graph_calls
from ._operators import Operators
from ._report import Counter, Report

_lock = threading.RLock()
_undo: contextlib.ExitStack | None = None  # Set while dropjit is installed.
_counter = Counter()
_checked_routes: set[tuple[Any, str]] = set()  # The operators and dispatch keys already checked.


class Installation:
    """The object that `install` returns. It gives a report, and is a context manager.

    The end of its `with` block uninstalls dropjit, unless dropjit was already installed before.
    """

    def __init__(self, is_first: bool) -> None:
        self._is_first = is_first
        self._counter = _counter
        self._start = _counter.counts()

    def report(self) -> Report:
        """Returns a report of which calls have run on dropjit since this call of `install`.

        The report has a row for each operator and reason, with the fields `operator`, `reason`,
        `calls` and `elements`, and prints as a table. `reason` says why the calls stayed with
        PyTorch, and is None if dropjit ran them. Calls that draw no mask are not counted. Under
        `torch.compile`, a call is counted when its graph is built, not each time the graph runs.
        """
        return self._counter.since(self._start)

    def __enter__(self) -> "Installation":
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_first:
            uninstall()


def install() -> Installation:
    """Runs PyTorch's dropout and attention on dropjit, in every thread. Models need no change.

    This covers `F.dropout` with its in-place, feature and alpha forms, the dropout modules, the
    dropout between the layers of an RNN, and `scaled_dot_product_attention` with dropout. A call
    stays with PyTorch if dropjit cannot run it or would be slower, as for tiny tensors, and so does
    every call on a device other than the CPU.

    dropjit stays installed until `uninstall`, or until the end of a `with install():` block. The
    returned object's `report()` shows which calls ran on dropjit. A second `install` changes
    nothing. Installing discards the graphs of `torch.compile`. With activation checkpointing, do
    not install between a forward pass and its backward pass, which need the same masks.

    Raises `RuntimeError`, and changes nothing, if PyTorch's internals do not behave as dropjit
    expects.
    """
    global _undo, _counter
    with _lock:
        if _undo is not None:
            return Installation(is_first=False)
        counter = Counter()
        with contextlib.ExitStack() as undo:
            try:
                kernels = Operators(counter, _on_taken).kernels()
                undo.enter_context(internals.registered(kernels))
                undo.enter_context(internals.without_autograd_cache())
                if not _checked_routes.issuperset(kernels):
                    _check_routes(counter)
                    _checked_routes.update(kernels)
                # Try these internals here, so that they cannot fail later, inside a user's call.
                internals.wrap_recomputations(lambda function: function)
                internals.activation_memory_budget()
                # A compiled graph bypasses the kernels that were registered above.
                before_graph_calls.append(_on_taken)
                undo.callback(before_graph_calls.remove, _on_taken)
            except Exception as error:
                raise RuntimeError(
                    f"install: dropjit cannot take over the operators of PyTorch "
                    f"{torch.__version__}, and has changed nothing: {error}. patch still works"
                ) from error
            _undo, _counter = undo.pop_all(), counter
        torch.compiler.reset()  # Compiled graphs hold the kernels that they were traced with.
        return Installation(is_first=True)


def uninstall() -> None:
    """Undoes `install`: restores PyTorch's operators, and discards the graphs of `torch.compile`.

    It does nothing if dropjit is not installed, and does not undo `patch`.
    """
    global _undo
    with _lock:
        if _undo is not None:
            _undo.close()
            _undo = None
            torch.compiler.reset()


def _check_routes(counter: Counter) -> None:
    """Checks that each route through the dispatcher reaches dropjit, without compiling a kernel."""
    for name, operator in {
        "dropout": lambda x: torch.dropout(x.clone(), 0.5, True),
        "attention": lambda x: scaled_dot_product_attention(*[x.clone()] * 3, dropout_p=0.5),
    }.items():
        for route, call in {
            "autograd": operator,
            "inference mode": torch.inference_mode()(operator),
            "torch.vmap": torch.vmap(operator, randomness="same"),
        }.items():
            before = counter.counts()
            # dropjit counts a call on an integer tensor and hands it back to PyTorch, which raises.
            with (
                internals.without_modes(),
                torch.random.fork_rng([]),
                contextlib.suppress(RuntimeError),
            ):
                call(torch.zeros(1, 1, 1, dtype=torch.int64, device="cpu"))
            if counter.counts() == before:
                raise RuntimeError(f"{name} under {route} does not reach its kernel")


class _Reinstalling:
    """Wraps a checkpoint's recomputation, which needs the same masks even after `uninstall`."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        with install():
            return self._function(*args, **kwargs)


def _on_taken() -> None:
    internals.wrap_recomputations(_reinstalling)


def _reinstalling(function: Callable[..., Any]) -> Callable[..., Any]:
    return function if isinstance(function, _Reinstalling) else _Reinstalling(function)
