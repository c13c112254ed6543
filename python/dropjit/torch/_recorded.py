"""A user's function, run once for each set of dtypes and shapes and replayed from then on.

Backward and the other derived functions are traced long after forward. If they called the function
again, they would see whatever its closure held by then, and not what forward saw.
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

# A case is replaced once it has recorded this many bytes. A compiled graph cannot replace its case,
# so there the older half of the recordings is dropped at twice this size.
MOST_BYTES = 4 << 20
_BYTES_AROUND_RECORDING = 1024

# Another thread's draw from a global generator looks like a draw by the function, but rarely recurs
# if the function is run again. So it is run up to this many times.
_MOST_RUNS = 4
_NAMES_THAT_DRAW = frozenset(
    ("random", "rand", "randn", "randint", "randperm", "rand_like", "randn_like", "multinomial")
    + ("normal", "normal_", "uniform", "uniform_", "bernoulli", "bernoulli_", "choice", "shuffle")
)


class _Run(NamedTuple):
    recording: Recording
    captures: Captures


class Recorded:
    """Replays `body(key, *operands)` inside a trace, as it behaved while `guards` held."""

    def __init__(self, name: str, body: Callable[..., Sequence[Any]], guards: Guards) -> None:
        self.captures = Captures()
        self.guards = guards
        self.bytes = 0
        self.bytes_of_own_arrays = 0  # The size of the arrays that the function itself created.
        self._name = name
        self._body = body
        self._runs: dict[str, _Run] = {}

    def __call__(self, *operands: dj.Value) -> list[dj.Value]:
        recording = self.recording(operands)
        self._check_in_place()
        note_again(self.captures)
        return recording.replay(operands)

    def afresh(self, *operands: dj.Value) -> list[dj.Value]:
        """Runs the function for a trial shape, without keeping the recording."""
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
        # Dispatch modes are turned off, because the captured tensors are real even while
        # torch.compile traces with fake ones.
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
            # Each run created its own array, so compare the contents.
            with internals.without_modes():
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
