"""A user's function, run once for each set of dtypes and shapes and replayed from then on.

Backward and the other derived functions are traced long after forward. Were they to call the
function again, they would see whatever its closure holds by then.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

import dropjit as dj

from .. import _torch_internals as internals
from .._captures import Captures, collecting, note_again, placement
from .._core import Recording
from .._generators import ADVICE, is_only_thread, noticing_draws
from ._guards import Guards

# A fused function starts afresh once one case has recorded this much. A compiled graph cannot,
# and loses its older recordings at twice as much.
MOST_BYTES = 4 << 20
_BYTES_AROUND_RECORDING = 1024

# A draw by another thread looks like one by the function, but rarely recurs if that runs again.
_MOST_RUNS = 4
_NAMES_THAT_DRAW = frozenset(
    ("random", "rand", "randn", "randint", "randperm", "rand_like", "randn_like", "multinomial")
    + ("normal", "normal_", "uniform", "uniform_", "bernoulli", "bernoulli_", "choice", "shuffle")
)


class _Run(NamedTuple):
    recording: Recording
    captures: Captures


class Recorded:
    """Stands for `body(key, *operands)` inside a trace, as it was while `guards` held."""

    def __init__(self, name: str, body: Callable[..., Sequence[Any]], guards: Guards) -> None:
        self.captures = Captures()
        self.guards = guards
        self.bytes = 0
        self.bytes_of_own_arrays = 0  # Those that the function made while it ran.
        self._name = name
        self._body = body
        self._runs: dict[str, _Run] = {}

    def __call__(self, *operands: dj.Value) -> list[dj.Value]:
        recording = self.recording(operands)
        self._check_in_place()
        note_again(self.captures)
        return recording.replay(operands)

    def afresh(self, *operands: dj.Value) -> list[dj.Value]:
        """Runs the function for a shape that may never be called, and keeps nothing of that."""
        run, _ = self._run(lambda body: Recording(body, operands), self.guards.fork())
        return run.recording.replay(operands)

    def check_current(self) -> None:
        """Raises if the function would no longer do what was recorded."""
        if self.guards.hold():
            return
        self._check_in_place()
        for run in list(self._runs.values()):
            if not self._are_alike(run, self._run(run.recording.retrace, self.guards.fork())[0]):
                raise RuntimeError(
                    f"{self._name}: a flag, number or object that it captures has changed since "
                    "torch.compile saw it: pass that as an argument, or fuse a method of the module"
                )
        self.guards.renew()

    def recording(self, operands: Sequence[dj.Value]) -> Recording:
        types = Recording.types_of(operands)
        run = self._runs.get(types)
        if run is None:
            self.check_current()
            run = self._runs.setdefault(types, self._run_without_draws(operands))
            self.captures.add(run.captures)
            own = (array for array in run.captures.values() if not self.guards.reaches(array))
            self.bytes_of_own_arrays += sum(array.nbytes for array in own)
            self.bytes += run.recording.bytes() + _BYTES_AROUND_RECORDING
            if self.bytes > 2 * MOST_BYTES:
                self._drop_older_half()
        return run.recording

    def _check_in_place(self) -> None:
        if self.captures.have_moved():
            raise RuntimeError(
                f"{self._name}: a captured tensor has changed its memory, shape or requires_grad "
                "since the forward pass or torch.compile saw it: pass it as an argument"
            )

    def _run(self, record: Callable[[Any], Recording], guards: Guards) -> tuple[_Run, list[str]]:
        """Runs the function, and also says which generators were drawn from meanwhile."""
        # The tensors that it captures are real, also while torch.compile's are fake.
        with (
            internals.without_modes(),
            collecting() as captures,
            noticing_draws(guards.generators) as drawn,
            guards.tracing(captures),
        ):
            run = _Run(record(lambda values: list(self._body(*values))), captures)
        return run, drawn

    def _run_without_draws(self, operands: Sequence[dj.Value]) -> _Run:
        runs = []
        for _ in range(_MOST_RUNS):
            run, drawn = self._run(lambda body: Recording(body, operands), self.guards)
            if not drawn:
                return run
            runs.append(run)
        if (
            not is_only_thread()
            and _NAMES_THAT_DRAW.isdisjoint(self.guards.names)
            and all(self._are_alike(run, other) for other in runs)
        ):
            return run
        raise RuntimeError(
            f"{self._name}: it drew from {drawn[0]}. A fused function runs only to be traced, so "
            f"every call would use those same numbers. {ADVICE}"
        )

    def _are_alike(self, old: _Run, new: _Run) -> bool:
        def is_same(a: Any, b: Any) -> bool:
            if type(a) is type(b) and placement(a) == placement(b):
                return True
            if type(a) is not type(b) or self.guards.reaches(a) or self.guards.reaches(b):
                return False
            with internals.without_modes():  # Each run made one of its own.
                return bool((np.array_equal if isinstance(a, np.ndarray) else torch.equal)(a, b))

        return (
            old.recording.is_like(new.recording)
            and len(old.captures) == len(new.captures)
            and all(map(is_same, old.captures.values(), new.captures.values()))
        )

    def _drop_older_half(self) -> None:
        runs = list(self._runs.items())
        self._runs = dict(runs[len(runs) // 2 :])
        self.bytes //= 2
