"""Checks dropjit on this host's GPU, and times it.

It leaves one archive in $OUT, or in a new temporary folder. $PYTHON (python3) should have PyTorch,
pytest, transformers and JAX: a step that lacks one of them is skipped.
"""

import argparse
import os
import signal
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from . import archive, compile_time, host, report
from .jobs import Outcome, Stage
from .plan import Mode, Planner
from .scheduler import Scheduler

# The limits are for a GPU and many cores. A rehearsal has neither.
_SLOWDOWN = {Mode.GPU: 1, Mode.REHEARSAL: 5, Mode.FULL_REHEARSAL: 40}


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="run", description=__doc__)
    parser.add_argument("steps", nargs="*", metavar="STEP", help="run only these steps")
    parser.add_argument(
        "--rehearse",
        action="store_true",
        help="take a sample of the tests, tiny shapes, and the peers on the CPU",
    )
    parser.add_argument("--all-tests", action="store_true", help="rehearse more than the sample")
    return parser.parse_args()


def _mode(options: argparse.Namespace) -> Mode:
    if not options.rehearse:
        return Mode.GPU
    return Mode.FULL_REHEARSAL if options.all_tests else Mode.REHEARSAL


def _only(steps: Sequence[str], stages: list[Stage]) -> list[Stage]:
    """Keeps only the named steps, which share the whole run's time. With no names, keeps all."""
    known = dict.fromkeys(job.step for stage in stages for job in stage.jobs)
    for step in steps:
        if step not in known:
            sys.exit(f"run: there is no step {step!r}. There are {', '.join(known)}")
    if not steps:
        return stages
    chosen = [
        replace(stage, jobs=jobs)
        for stage in stages
        if (jobs := [job for job in stage.jobs if job.step in steps])
    ]
    stretch = sum(stage.seconds for stage in stages) / sum(stage.seconds for stage in chosen)
    return [replace(stage, seconds=stretch * stage.seconds) for stage in chosen]


def _run(pack: host.Pack, mode: Mode, steps: Sequence[str], out: Path) -> bool:
    stages = _only(steps, Planner(pack, mode).stages())
    jobs = [job for stage in stages for job in stage.jobs]
    has_clock = "NVRTC_CLOCK_LIBRARY" in os.environ
    if has_clock:
        compile_time.watch(jobs)
    footer = f"{host.description()}\nlogs: {out / archive.NAME}"
    if mode is not Mode.GPU:
        footer += "\nThis was a rehearsal: its figures say nothing about any GPU."

    def save() -> None:
        archive.write(out, jobs, report.summary(jobs, footer))

    scheduler = Scheduler(
        [replace(stage, seconds=_SLOWDOWN[mode] * stage.seconds) for stage in stages],
        workers=min(len(os.sched_getaffinity(0)), compile_time.HOST_CORES),
        save=save,
    )
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: scheduler.cut_off())
    print(footer)
    try:
        scheduler.run()
        if has_clock:
            jobs.append(compile_time.judge(stages, pack.work / "nvrtc-time.log"))
    finally:  # Save before printing: whatever cuts the run off may also close its output.
        save()
    print("\n" + report.summary(jobs, footer), end="")
    return all(job.outcome in (Outcome.PASSED, Outcome.SKIPPED) for job in jobs)


def main() -> None:
    options = _parse_options()
    out = Path(os.environ.get("OUT") or tempfile.mkdtemp(prefix="dropjit-gpu-check-"))
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as work:
        pack = host.Pack(Path(__file__).parents[1], Path(work))
        has_passed = _run(pack, _mode(options), options.steps, out)
    sys.exit(0 if has_passed else 1)
