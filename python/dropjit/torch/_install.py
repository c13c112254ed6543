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
_checked_routes: set[tuple[Any, str]] = set()  # The operators and keys that have been tried.


class Installation:
    """What `install` returns. At the end of a `with` block, it undoes what that call did."""

    def __init__(self, is_first: bool) -> None:
        self._is_first = is_first
        self._counter = _counter
        self._start = _counter.counts()

    def report(self) -> Report:
        """For each operator, the calls and elements that dropjit has taken since, and those that
        it left to PyTorch, with the reason. Calls that draw nothing are not counted."""
        return self._counter.since(self._start)

    def __enter__(self) -> "Installation":
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_first:
            uninstall()


def install() -> Installation:
    """Makes PyTorch's dropout, and that of its attention, run on dropjit in all threads.

    What dropjit cannot do, or would do more slowly, is left to PyTorch. It raises a `RuntimeError`,
    and changes nothing, if this PyTorch does not work inside as dropjit expects.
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
                # These are first needed in the middle of a user's call, so they are tried now.
                internals.wrap_recomputations(lambda function: function)
                internals.activation_memory_budget()
                before_graph_calls.append(_on_taken)  # A compiled graph skips the kernels above.
                undo.callback(before_graph_calls.remove, _on_taken)
            except Exception as error:
                raise RuntimeError(
                    f"install: dropjit cannot take over the operators of PyTorch "
                    f"{torch.__version__}, and has changed nothing: {error}. patch still works"
                ) from error
            _undo, _counter = undo.pop_all(), counter
        torch.compiler.reset()  # Its graphs hold the kernels that they were traced with.
        return Installation(is_first=True)


def uninstall() -> None:
    """Gives PyTorch its operators back. It does nothing if dropjit is not installed."""
    global _undo
    with _lock:
        if _undo is not None:
            _undo.close()
            _undo = None
            torch.compiler.reset()


def _check_routes(counter: Counter) -> None:
    """Tries each way into the dispatcher, with calls that draw nothing and so compile nothing."""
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
            # The kernel counts an integer tensor and hands it back, and PyTorch then refuses it.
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
