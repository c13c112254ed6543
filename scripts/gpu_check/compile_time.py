"""Checks that the time a rehearsal spent in the real NVRTC fits the time limits on a GPU host."""

import heapq
from collections.abc import Sequence
from pathlib import Path

from .jobs import Job, Outcome, Stage, Verdict

HOST_CORES = 16
# The rest of a limit is for starting CUDA, for the CPU's kernels, and for the tests' own work.
_SHARE_OF_LIMIT = 0.5


def _record(job: Job) -> Path:
    return job.log.with_suffix(".nvrtc")


def watch(jobs: Sequence[Job]) -> None:
    """Makes nvrtc_clock.cpp record each job's compile times in a file of its own."""
    for job in jobs:
        job.environment = {**job.environment, "NVRTC_CLOCK_FILE": str(_record(job))}


def _compilations(job: Job) -> list[float]:
    return list(map(float, _record(job).read_text().split())) if _record(job).exists() else []


def _seconds_on_host(jobs: Sequence[Job]) -> float:
    """The jobs' compile time on a GPU host, if each in turn takes the first free core."""
    cores = [0.0] * HOST_CORES
    for job in jobs:
        heapq.heapreplace(cores, cores[0] + sum(_compilations(job)))
    return max(cores)


def _longest(jobs: Sequence[Job]) -> list[str]:
    """The three jobs that compile longest. A job uses one core, so a long test must be split."""
    times = sorted(((_compilations(job), job.title) for job in jobs), key=lambda x: -sum(x[0]))
    return [f"  {sum(each):.1f} s for {len(each)} in {title}" for each, title in times[:3] if each]


def judge(stages: Sequence[Stage], log: Path) -> Job:
    """Returns the verdict as a finished job, whose output reports each stage that compiled."""
    lines = [f"Time in NVRTC, as if on {HOST_CORES} cores"]
    verdict = Verdict(Outcome.FAILED, "the real NVRTC compiled nothing")
    overruns = []
    for stage in stages:
        if kernels := sum(len(_compilations(job)) for job in stage.jobs):
            seconds, allowed = _seconds_on_host(stage.jobs), _SHARE_OF_LIMIT * stage.seconds
            lines.append(f"{seconds:.1f} s of the {allowed:.0f} allowed, for {kernels} kernels")
            lines += _longest(stage.jobs)
            overruns.append(seconds > allowed)
    if any(overruns):
        verdict = Verdict(Outcome.FAILED, "compiling would take too much of a time limit")
    elif overruns:
        verdict = Verdict(Outcome.PASSED)
    log.write_text("\n".join(lines) + "\n")
    return Job("nvrtc-time", "", [], log, table="NVRTC", verdict=verdict)
