"""What a run prints: the figures, each failure's own output, and the table of steps."""

import re
import time
from collections import Counter
from collections.abc import Sequence

from .jobs import Job, Outcome

# Someone who starts a run remotely may see only this many characters from the end of its output.
TAIL_CHARACTERS = 12_000
FAILURE_CHARACTERS = 2_500
_FEWEST_FAILURE_CHARACTERS = 400
# Lines that carry no information: blank lines, horizontal rules, and Catch2's banner.
_ORNAMENT = re.compile(r"[-=~.\s]*|Filters: .*|.* is a Catch2? v.* application\.|Run with -\? .*")


def _shortened(text: str, characters: int) -> str:
    """Cuts out the middle: a test's first failure is at the start, and a crash is at the end."""
    gap = "\n[...]\n"
    half = max(characters - len(gap), 2) // 2
    return text if len(text) <= characters else text[:half] + gap + text[-half:]


def _without_ornaments(output: str) -> str:
    return "\n".join(line for line in output.splitlines() if not _ORNAMENT.fullmatch(line))


def failure(job: Job, characters: int) -> str:
    assert job.verdict is not None
    heading = f"--- {job.title} ({job.verdict.reason})"[:characters]
    room = characters - len(heading) - 1
    output = _shortened(_without_ornaments(job.output()), room)
    return f"{heading}\n{output}" if 0 < len(output) <= room else heading


def _failures(failed: Sequence[Job], characters: int) -> str:
    """Fits the failures' output in `characters`. Short ones leave more room for long ones."""
    characters -= 100  # For the last line.
    shown = failed[: max(characters // _FEWEST_FAILURE_CHARACTERS, 1)]
    texts = {job: failure(job, FAILURE_CHARACTERS) for job in shown}
    for done, job in enumerate(sorted(shown, key=lambda job: len(texts[job]))):
        share = characters // (len(shown) - done) - 1
        if len(texts[job]) > share:
            texts[job] = failure(job, share)
        characters -= len(texts[job]) + 1
    lines = list(texts.values())
    if more := len(failed) - len(shown):
        lines.append(f"--- {more} more failed: their output is further up, and in the archive")
    return "\n".join(lines)


def row(step: Sequence[Job]) -> str:
    counts = Counter(_state(job) for job in step)
    parts = [state if len(step) == 1 else f"{count} {state}" for state, count in counts.items()]
    if starts := [job.started for job in step if job.started is not None]:
        ends = [job.ended or time.monotonic() for job in step if job.started is not None]
        parts.append(f"{max(ends) - min(starts):.0f} s")
    return f"{step[0].step:<14} {', '.join(parts)}"


def _state(job: Job) -> str:
    if job.verdict is None:
        return "WAITING" if job.started is None else "RUNNING"
    # The reason for a failure comes with its output.
    is_explained = job.outcome in (Outcome.SKIPPED, Outcome.NOT_RUN)
    return job.outcome.value + (f" ({job.verdict.reason})" if is_explained else "")


def _figures(jobs: Sequence[Job]) -> str:
    tables: dict[str, str] = {}
    for job in jobs:
        is_better = job.table not in tables or job.outcome is Outcome.PASSED
        if job.table is not None and is_better and (output := job.output().rstrip()):
            tables[job.table] = _shortened(output, FAILURE_CHARACTERS)
    return "\n\n".join(tables.values())


def summary(jobs: Sequence[Job], footer: str) -> str:
    """The run's summary.

    The failures, the table and the footer always fit in the last `TAIL_CHARACTERS`. So do the
    figures, if few jobs fail.
    """
    steps = dict.fromkeys(job.step for job in jobs)
    table = "\n".join(row([job for job in jobs if job.step == step]) for step in steps)
    figures = _figures(jobs)
    failed = [job for job in jobs if job.outcome is Outcome.FAILED]
    room = TAIL_CHARACTERS - len(table) - len(footer) - 10
    needed = 100 + 2 * _FEWEST_FAILURE_CHARACTERS * len(failed)
    failures = _failures(failed, min(room, max(room - len(figures), needed)))
    return "\n\n".join(part for part in (figures, failures, table, footer) if part) + "\n"
