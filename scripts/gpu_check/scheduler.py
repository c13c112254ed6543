"""Runs the stages in turn, and the jobs of each side by side, within their time."""

import codecs
import contextlib
import os
import signal
import subprocess
import time
from collections import deque
from collections.abc import Callable, Sequence

from . import report
from .jobs import Job, Outcome, Stage, Verdict

_POLL_SECONDS = 0.02
_SAVE_SECONDS = 2


class _Process:
    """A job that is running. It has a process group of its own, so its children end with it."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self._shown = 0
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        job.started = time.monotonic()
        self._deadline = job.started + job.seconds
        with job.log.open("ab") as log:
            self._process = subprocess.Popen(
                job.command,
                env={**os.environ, **job.environment},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                preexec_fn=os.setpgrp,
            )

    def show_new_output(self) -> None:
        with self.job.log.open("rb") as log:
            log.seek(self._shown)
            print(self._decoder.decode(log.read()), end="", flush=True)
            self._shown = log.tell()

    def verdict(self) -> Verdict | None:
        """The job's verdict, or None while it is running and within its time limit."""
        status = self._process.poll()
        if status is None:
            is_late = time.monotonic() > self._deadline
            return Verdict(Outcome.FAILED, f"over {self.job.seconds:g} s") if is_late else None
        if status < 0:
            return Verdict(
                Outcome.FAILED, f"killed by signal {-status}, {signal.strsignal(-status)}"
            )
        return (
            Verdict(Outcome.FAILED, f"exit status {status}") if status else Verdict(Outcome.PASSED)
        )

    def end(self, verdict: Verdict) -> None:
        # SIGTERM comes first, since Catch2 then prints which test it was running.
        for number in (signal.SIGTERM, signal.SIGKILL):
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._process.pid, number)
            # A process that is stuck in the driver may never end, and must not hold up the others.
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(0.2)
        self.job.ended = time.monotonic()
        self.job.verdict = self.job.sign() or verdict


class Scheduler:
    """Runs the stages. It calls `save` every few seconds, since the run may be killed suddenly."""

    def __init__(self, stages: Sequence[Stage], workers: int, save: Callable[[], None]) -> None:
        self._stages = stages
        self._jobs = [job for stage in stages for job in stage.jobs]
        self._workers = workers
        self._save = save
        self._is_cut_off = False

    def cut_off(self) -> None:
        """Ends the jobs that are running, and starts no more. A signal handler may call it."""
        self._is_cut_off = True

    def run(self) -> None:
        deadline = time.monotonic()
        for stage in self._stages:
            deadline += stage.seconds
            self._save()
            self._run_stage(stage, deadline)
            # Give up only if the vital jobs failed before the deadline: a host that is merely slow
            # to start may still do well.
            was_in_time = time.monotonic() < deadline and not self._is_cut_off
            vital = [job.outcome for job in stage.jobs if job.is_vital]
            if was_in_time and len(vital) > 1 and set(vital) == {Outcome.FAILED}:
                for job in self._jobs:
                    job.verdict = job.verdict or Verdict(Outcome.NOT_RUN, "no kernel ran")

    def _run_stage(self, stage: Stage, deadline: float) -> None:
        for job in stage.jobs:
            if job.outcome is Outcome.FAILED:
                self._announce(job)
        waiting = deque(job for job in stage.jobs if job.verdict is None)
        running: list[_Process] = []
        saved = time.monotonic()
        try:
            while (waiting or running) and time.monotonic() < deadline and not self._is_cut_off:
                while waiting and len(running) < self._workers:
                    running += self._start(waiting.popleft())
                time.sleep(_POLL_SECONDS)
                running = [each for each in running if not self._has_ended(each, stage.is_timed)]
                if time.monotonic() - saved > _SAVE_SECONDS:
                    self._save()
                    saved = time.monotonic()
        finally:
            reason = "cut off" if self._is_cut_off else "out of time"
            for process in running:
                outcome = Outcome.SKIPPED if process.job.is_aid else Outcome.FAILED
                process.end(process.verdict() or Verdict(outcome, reason))
        for job in waiting:
            job.verdict = Verdict(Outcome.NOT_RUN, reason)
        for process in running:
            self._announce(process.job)

    def _start(self, job: Job) -> list[_Process]:
        # If a job was skipped because of a sign in its output, skip every job that watches for the
        # same sign: the host lacks the same thing for them.
        for other in self._jobs:
            if other.outcome is Outcome.SKIPPED and other.verdict in job.signs.values():
                job.verdict = other.verdict
                self._announce(job)
                return []
        try:
            return [_Process(job)]
        except OSError as error:
            job.verdict = Verdict(Outcome.FAILED, f"cannot start: {error}")
            self._announce(job)
            return []

    def _has_ended(self, process: _Process, shows_output: bool) -> bool:
        verdict = process.verdict()
        if shows_output:
            process.show_new_output()
        if verdict is not None:
            process.end(verdict)
            self._announce(process.job)
        return verdict is not None

    def _announce(self, job: Job) -> None:
        if job.outcome is Outcome.FAILED:
            print(report.failure(job, report.FAILURE_CHARACTERS), flush=True)
        step = [each for each in self._jobs if each.step == job.step]
        if all(each.verdict for each in step):
            print(report.row(step), flush=True)
