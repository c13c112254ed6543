"""A user's function, run once for each set of dtypes and shapes and replayed from then on.

Backward and the other derived programs are traced long after forward. Were they to call the
function again, they would see whatever its closure holds by then.
"""

import threading
from collections.abc import Callable, Sequence
from typing import Any

import dropjit as dj

from .. import _torch_internals as internals
from .._captures import Captures, collecting, note_again
from .._core import Recording
from .._generators import ADVICE, noticing_draws
from ._guards import Guards

# A fused function starts afresh once it has recorded this much. A compiled graph cannot, and
# loses its oldest recordings at twice as much.
MOST_BYTES = 4 << 20
_BYTES_AROUND_RECORDING = 1024

# Another thread's draw from NumPy's generator looks like the function's, but is gone on a rerun.
_RUNS_AMONG_THREADS = 8


class Recorded:
    """Stands for `body(key, *operands)` inside a trace, as it was while `guards` held."""

    def __init__(self, name: str, body: Callable[..., Sequence[Any]], guards: Guards) -> None:
        self.captures = Captures()
        self.guards = guards
        self.bytes = 0
        self._name = name
        self._body = body
        self._recordings: dict[str, Recording] = {}

    def __call__(self, *operands: dj.Value) -> list[dj.Value]:
        recording = self.recording(operands)
        if self.captures.have_moved():
            raise RuntimeError(
                f"{self._name}: a captured tensor has changed its memory, shape or requires_grad "
                "since the forward pass or torch.compile saw it: pass it as an argument"
            )
        note_again(self.captures)
        return recording.replay(operands)

    def check_current(self) -> None:
        if not self.guards.hold():
            raise RuntimeError(
                f"{self._name}: a flag, number or object that it captures has changed since "
                "torch.compile saw it: pass that as an argument, or fuse a method of the module"
            )

    def recording(self, operands: Sequence[dj.Value]) -> Recording:
        signature = Recording.signature(operands)
        recording = self._recordings.get(signature)
        if recording is None:
            self.check_current()
            recording = self._recordings.setdefault(signature, self._record(operands))
            self.bytes += recording.bytes() + _BYTES_AROUND_RECORDING
            if self.bytes > 2 * MOST_BYTES:
                self._drop_older_half()
        return recording

    def _record(self, operands: Sequence[dj.Value]) -> Recording:
        is_alone = threading.active_count() == 1
        for _ in range(1 if is_alone else _RUNS_AMONG_THREADS):
            # The tensors that it captures are real, also while torch.compile's are fake.
            with (
                internals.without_modes(),
                collecting() as captures,
                noticing_draws(self.guards.generators) as drawn,
                self.guards.tracing(captures),
            ):
                recording = Recording(lambda values: list(self._body(*values)), operands)
            if not drawn:
                self.captures.add(captures)
                return recording
        doubt = "" if is_alone or "PyTorch" in drawn[0] else ", unless another thread did"
        raise RuntimeError(
            f"{self._name}: it drew from {drawn[0]}{doubt}. A fused function runs only to be "
            f"traced, so every call would use those same numbers. {ADVICE}"
        )

    def _drop_older_half(self) -> None:
        recordings = list(self._recordings.items())
        self._recordings = dict(recordings[len(recordings) // 2 :])
        self.bytes //= 2
