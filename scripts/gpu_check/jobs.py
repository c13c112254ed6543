"""What a run is made of. A job is one process, and a step is the jobs of one row of the table."""

import enum
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path


class Outcome(enum.Enum):
    PASSED = "passed"
    SKIPPED = "skipped"  # The host lacks something that the job needs. The run can still pass.
    FAILED = "FAILED"
    NOT_RUN = "NOT RUN"  # Time ran out before the job's turn, or the host could run no kernel.


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    reason: str = ""


@dataclass(eq=False)
class Job:
    step: str
    name: str
    command: Sequence[str | Path]
    log: Path  # For its standard output and error.
    # Variables to set on top of the runner's own environment.
    environment: Mapping[str, str] = field(default_factory=dict)
    # Output that matches one of these patterns gets that verdict, whatever the exit status.
    signs: Mapping[str, Verdict] = field(default_factory=dict)
    # If set, the output is a table of figures. It replaces an earlier table of the same title.
    table: str | None = None
    seconds: float = math.inf  # After this long, the job is taken to have hung, and is killed.
    # If all the vital jobs of a stage fail before its deadline, the remaining jobs are not run.
    is_vital: bool = False
    # An aid only saves later jobs some time, so it counts as skipped if it runs out of time.
    is_aid: bool = False
    verdict: Verdict | None = None  # A job that is given a verdict in advance is never started.
    started: float | None = None
    ended: float | None = None

    @property
    def title(self) -> str:
        return f"{self.step}: {self.name}" if self.name else self.step

    @property
    def outcome(self) -> Outcome:
        return self.verdict.outcome if self.verdict else Outcome.NOT_RUN

    def output(self, most_bytes: int = 1 << 20) -> str:
        """What it has printed. If that is more than `most_bytes`, the middle is left out."""
        with self.log.open("rb") as file:
            data = file.read(most_bytes)
            if (size := self.log.stat().st_size) > most_bytes:
                file.seek(size - most_bytes // 2)
                data = data[: most_bytes // 2] + b"\n[...]\n" + file.read(most_bytes // 2)
        return data.decode(errors="replace")

    def sign(self) -> Verdict | None:
        output = self.output()
        return next((each for text, each in self.signs.items() if re.search(text, output)), None)


@dataclass(frozen=True)
class Stage:
    """Jobs that run side by side. They get `seconds`, plus any time that earlier stages left."""

    seconds: float
    jobs: Sequence[Job]
    is_timed: bool = False  # Its one job measures speed, and its output is shown as it comes.
