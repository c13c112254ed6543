"""Which jobs a run has, in which order, and how much time they get."""

import enum
import math
import re
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from . import host
from .jobs import Job, Outcome, Stage, Verdict


class Mode(enum.Enum):
    GPU = enum.auto()
    REHEARSAL = enum.auto()  # A sample of the tests and tiny shapes, with the peers on the CPU.
    # Like REHEARSAL, but it compiles nearly all the kernels that a GPU host would.
    FULL_REHEARSAL = enum.auto()


# The first shape is too large for any cache. The others are a layer's activations in common models.
SHAPES = ("256 512 768", "1 4096 1024", "8 512 768")
ATTENTION_SHAPE = "8 16 2048"  # Batch, heads and tokens.
BERT_SHAPE = "32 512"  # Batch and tokens.

_NO_SUCH_TEST = {"No test cases matched": Verdict(Outcome.FAILED, "there is no such test")}
# These messages mean that compute-sanitizer could not attach, so the job is skipped. Other steps
# run the same program without the sanitizer.
_CANNOT_ATTACH = {
    text: Verdict(Outcome.SKIPPED, f"compute-sanitizer cannot attach: {text}")
    for text in (
        "Device not supported",
        "Unable to find injection library",
        "No attachable process found",
        "terminated before first instrumented API call",
    )
}
_TEST_SECONDS = 90  # A limit for each test, so that one that hangs leaves time for the rest.
_IMPORT = "import dropjit as dj; print(dj.__file__, dj.split(dj.key(0), 2))"


def _skipped(reason: str | None) -> Verdict | None:
    return Verdict(Outcome.SKIPPED, reason) if reason else None


class Planner:
    def __init__(self, pack: host.Pack, mode: Mode) -> None:
        self._pack = pack
        self._mode = mode
        self._is_rehearsal = mode is not Mode.GPU
        self._device = "cpu" if self._is_rehearsal else "cuda"
        self._shapes = ("2 4 64",) if self._is_rehearsal else SHAPES
        self._attention_shape = "1 1 16" if self._is_rehearsal else ATTENTION_SHAPE
        self._logs = pack.work / "logs"
        self._logs.mkdir()
        self._job_count = 0

    def stages(self) -> list[Stage]:
        """The stages, whose limits add up to nine minutes. A timed job has the GPU to itself."""

        def timed(seconds: float, jobs: Sequence[Job]) -> list[Stage]:
            return [Stage(seconds, [job], is_timed=True) for job in jobs]

        first_look = Stage(60, self._first_look())
        alone = [self._benchmark("benchmark", shape, []) for shape in self._shapes]
        flash = self._peer("flash", self._attention_shape)
        attention = self._benchmark("attention", f"attention {self._attention_shape}", [flash])
        checks = Stage(190, self._checks())
        bert = self._bert()
        eager, compiled, jax = (
            [self._peer(peer, shape) for shape in self._shapes]
            for peer in ("eager", "compile", "jax")
        )
        comparisons = [
            self._benchmark("comparison", shape, peers)
            for shape, *peers in zip(self._shapes, eager, compiled, jax, strict=True)
        ]
        if self._is_rehearsal:
            # A rehearsal's timings mean nothing, so the benchmarks may share the cores with the
            # checks.
            crowd = [bert, *compiled, *jax, flash, *eager, *checks.jobs, *alone]
            return [first_look, replace(checks, jobs=crowd), Stage(16, [attention, *comparisons])]
        return [
            first_look,
            *timed(8, alone),
            *timed(17, [flash]),
            *timed(8, [attention]),
            checks,
            *timed(46, [bert]),
            *timed(12, eager),
            *timed(25, compiled),
            *timed(20, jax),
            *timed(8, comparisons),
        ]

    def _first_look(self) -> list[Job]:
        """Jobs that check whether kernels run at all, and meanwhile compile the benchmark's."""
        example = self._program("example", "", "cuda_stream", [])
        jobs = [replace(example, is_vital=True), self._package()]
        if not self._is_rehearsal:
            # PyTorch's first start reads gigabytes from disk, which must not happen in a timed
            # step.
            start = ["-c", "import torch; torch.ones(1, device='cuda')"]
            jobs.append(replace(self._python("pytorch-start", "", start, ["torch"]), is_aid=True))
        if not self._is_rehearsal and shutil.which("nvidia-smi"):
            query = ["--query-gpu=name,driver_version,memory.total", "--format=csv,noheader"]
            jobs.append(replace(self._job("nvidia-smi", "", ["nvidia-smi", *query]), table="GPU"))
        shapes = [f"attention {self._attention_shape}", *self._shapes]
        if self._mode is Mode.FULL_REHEARSAL:
            shapes += [f"attention {ATTENTION_SHAPE}", *SHAPES]
        for shape in shapes:
            jobs.append(self._program("kernels", shape, "bench_gpu", ["--compile", *shape.split()]))
        tests = self._tests("sample", "sample") + self._tests("graph-capture", "graph")
        return [*jobs, *(replace(job, is_vital=True) for job in tests)]

    def _checks(self) -> list[Job]:
        """The checks. racecheck is by far the slowest, so it comes last and delays no other."""
        is_sample = self._mode is Mode.REHEARSAL
        device_tests = [] if is_sample else self._tests("tests", "device")
        # The large tests are too slow to emulate.
        large_tests = [] if self._is_rehearsal else self._tests("tests", "large")
        shared_tests = [] if is_sample else self._tests("tests", "shared")
        # These fill the peers' caches of compiled code, while many cores can work on that.
        warm_up = [
            self._peer(peer, shape, step="peers-warm-up")
            for peer in (() if self._is_rehearsal else ("compile", "jax"))
            for shape in SHAPES
        ]
        frameworks = [*self._pytorch_tests(), self._jax_test()]
        first = device_tests + large_tests + warm_up + frameworks
        quick = self._sanitized("memcheck") + self._sanitized("synccheck")
        return first + quick + shared_tests + self._sanitized("racecheck")

    def _job(
        self,
        step: str,
        name: str,
        command: Sequence[str | Path],
        environment: Mapping[str, str] | None = None,
    ) -> Job:
        self._job_count += 1
        stem = re.sub(r"\W+", "-", f"{step} {name}", flags=re.ASCII)[:80].strip("-")
        log = self._logs / f"{self._job_count:03}-{stem}.log"
        log.touch()
        caches = {
            "DROPJIT_CACHE_DIR": "cache",
            "TORCHINDUCTOR_CACHE_DIR": "inductor",
            "JAX_COMPILATION_CACHE_DIR": "xla",
        }
        shared = {variable: str(self._pack.work / each) for variable, each in caches.items()}
        return Job(step, name, command, log, {**shared, **(environment or {})})

    def _program(self, step: str, name: str, program: str, arguments: Sequence[str | Path]) -> Job:
        command = [*self._pack.program(program), *arguments]
        return self._job(step, name, command, self._pack.program_environment)

    def _tests(self, step: str, group: str) -> list[Job]:
        """A job for each test case, since a fault on the GPU breaks CUDA for its whole process."""
        jobs = []
        for name in self._pack.lines(f"{group}-tests"):
            escaped = re.sub(r'[][\\,"~]', r"\\\g<0>", name)
            job = self._program(step, name, "test_cuda", [escaped])
            seconds = math.inf if self._is_rehearsal else _TEST_SECONDS
            jobs.append(replace(job, signs=_NO_SUCH_TEST, seconds=seconds))
        return jobs

    def _sanitized(self, tool: str) -> list[Job]:
        sanitizer = host.find_sanitizer()
        reason = None if sanitizer else "there is no compute-sanitizer"
        if self._is_rehearsal:
            reason = "compute-sanitizer needs the real driver"
        options = ["--error-exitcode", "1", "--launch-timeout", "45"]
        return [
            replace(
                job,
                command=[sanitizer or "", "--tool", tool, *options, *job.command],
                signs={**_CANNOT_ATTACH, **job.signs},
                verdict=_skipped(reason),
            )
            for job in self._tests(tool, "sample")
        ]

    def _python(
        self, step: str, name: str, arguments: Sequence[str | Path], needs: Sequence[str]
    ) -> Job:
        environment = {
            **self._pack.python_environment,
            "PYTHONUNBUFFERED": "1",
            "TORCHINDUCTOR_COMPILE_THREADS": "1",  # The cores are shared out among the jobs.
            "XLA_PYTHON_CLIENT_PREALLOCATE": "false",  # The jobs share the GPU's memory too.
            "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        }
        job = self._job(step, name, [sys.executable, *arguments], environment)
        job.verdict = _skipped(host.lacks(*(each for each in needs if each != "dropjit")))
        if "dropjit" in needs and self._pack.module is None:
            job.verdict = _skipped("the build had no Python package")
        elif "dropjit" in needs and self._pack.mismatch(self._is_rehearsal):
            job.verdict = _skipped("Python cannot load the package")
        return job

    def _package(self) -> Job:
        job = self._python("package", "", ["-c", _IMPORT], ["dropjit", "numpy"])
        if reason := self._pack.mismatch(self._is_rehearsal):
            job.verdict = Verdict(Outcome.FAILED, reason)
        return job

    def _pytorch_tests(self) -> list[Job]:
        path = self._pack.python / "test_device.py"
        names = re.findall(r"^def (test_\w+)", path.read_text(), re.M) if path.exists() else []
        pytest = ["-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", "-o", "markers=gpu"]
        pytest += ["--no-skips", f"--device={self._device}"]
        # A process for each test means importing PyTorch each time. That is worth it only on a GPU,
        # where a fault breaks CUDA for the whole process.
        groups = [names] if self._is_rehearsal or not names else [[name] for name in names]
        return [
            self._python(
                "pytorch",
                group[0] if len(group) == 1 else "",
                [*pytest, *(f"{path}::{name}" for name in group)],
                ["dropjit", "torch", "pytest"],
            )
            for group in groups
        ]

    def _jax_test(self) -> Job:
        arguments = [str(self._pack.python / "on_device.py"), self._device]
        return self._python("jax", "", arguments, ["dropjit", "jax"])

    def _script(self, name: str, arguments: str) -> list[str | Path]:
        return [self._pack.work / "bench" / name, *arguments.split(), f"--device={self._device}"]

    def _peer(self, peer: str, shape: str, step: str | None = None) -> Job:
        arguments = self._script("gpu_peers.py", f"{peer} {shape}")
        name = f"{peer} {shape}" if step else shape
        framework = "jax" if peer == "jax" else "torch"
        return self._python(step or f"peer-{peer}", name, arguments, [framework])

    def _bert(self) -> Job:
        arguments = self._script("gpu_bert.py", "2 16" if self._is_rehearsal else BERT_SHAPE)
        job = self._python("bert", "", arguments, ["dropjit", "torch", "transformers"])
        return replace(job, table="BERT")

    def _benchmark(self, step: str, shape: str, peers: Sequence[Job]) -> Job:
        quick = ["--quick"] if self._is_rehearsal else []
        arguments: list[str | Path] = [*quick, *shape.split(), *(peer.log for peer in peers)]
        return replace(self._program(step, shape, "bench_gpu", arguments), table=shape)
