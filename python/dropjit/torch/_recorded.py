"""A user's function, run once for each set of dtypes and shapes and replayed from then on.

Backward and the other derived programs are traced long after forward. Were they to call the
function again, they would see whatever its closure holds by then.
"""

from collections.abc import Callable, Sequence
from typing import Any

from torch.utils._python_dispatch import _disable_current_modes

import dropjit as dj

from .._captures import Captures, collecting, note_again
from .._core import Recording


class Recorded:
    """Stands for `body(key, *operands)` inside a trace."""

    def __init__(self, name: str, body: Callable[..., Sequence[Any]]) -> None:
        self.captures = Captures()
        self._name = name
        self._body = body
        self._recordings: dict[str, Recording] = {}  # A backward pass may yet need any of them.

    def __call__(self, *operands: dj.Value) -> list[dj.Value]:
        recording = self._recording(operands)
        if self.captures.have_moved():
            raise RuntimeError(
                f"{self._name}: a captured tensor has changed its memory, shape or requires_grad "
                "since the forward pass or torch.compile saw it: pass it as an argument"
            )
        note_again(self.captures)
        return recording.replay(operands)

    def uses_key(self, *operands: dj.Value) -> bool:
        return self._recording(operands).depends_on(0)

    def _recording(self, operands: Sequence[dj.Value]) -> Recording:
        signature = Recording.signature(operands)
        if signature not in self._recordings:
            # The tensors that it captures are real, also while torch.compile's are fake.
            with _disable_current_modes(), collecting() as captures:
                recording = Recording(lambda values: list(self._body(*values)), operands)
            self.captures.update(captures)
            self._recordings.setdefault(signature, recording)
        return self._recordings[signature]
