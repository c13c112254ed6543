"""The `run` of scripts/gpu-check, on a pack whose programs are shell scripts."""

import os
import random
import re
import shutil
import signal
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).resolve().parents[3] / "scripts"
sys.path.insert(0, str(SCRIPTS))

from gpu_check import archive, compile_time, host, report  # noqa: E402
from gpu_check.jobs import Job, Outcome, Stage, Verdict  # noqa: E402
from gpu_check.plan import Mode, Planner  # noqa: E402
from gpu_check.scheduler import Scheduler  # noqa: E402

TAIL = 12_000
TEST_CUDA = """
echo "this is $1"
case $1 in
  crashes) kill -SEGV $$ ;;
  complains*) seq -f "complaint %g of $1" 300; exit 1 ;;
  vanished) echo "No test cases matched '$1'" ;;
  hangs) echo $$ >"$OUT/../hanging"; exec sleep 60 ;;
esac
"""
# A fake bench_gpu. It prints a table as large as the real one, and the peers' figures that it gets.
BENCH_GPU = """
[ "$1" != --compile ] || exit 0
echo "table of $1 $2 $3"
[ "$1" = attention ] && rows=9 || rows=21
seq -f 'row %066g' $rows
for word; do [ ! -f "$word" ] || cat "$word"; done
"""
# What the real compute-sanitizer prints on hosts where it cannot attach.
CANNOT_ATTACH = {
    "Device not supported": "Device not supported.",
    "No attachable process found": "No attachable process found. compute-sanitizer timed-out.",
    "terminated before first instrumented API call": (
        "Target application terminated before first instrumented API call"
    ),
}
FINDS_A_RACE = '[ "$2" != racecheck ] || { echo "Race reported"; exit 1; }; shift 6; exec "$@"'


def write(path, text, is_program=False):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n" if is_program else text)
    path.chmod(0o755)


class Host:
    """A fake GPU host, whose Python sees no installed package and whose PATH has no NVIDIA tool."""

    def __init__(self, root):
        self.root, self.stage, self.out = root, root / "stage", root / "out"
        for name, text in {
            "test_cuda": TEST_CUDA,
            "bench_gpu": BENCH_GPU,
            "cuda_stream": "",
        }.items():
            write(self.stage / "bin" / name, text, is_program=True)
        write(self.stage / "bench/gpu_peers.py", "import sys; print('peer', *sys.argv[1:5])")
        write(self.stage / "host-python", "3.12")
        self.has_tests(sample=["fine"], graph=["a graph"], large=[], device=[], shared=[])
        write(root / "bin/python", f'exec "{sys.executable}" -S "$@"', is_program=True)
        write(root / "bin/nvidia-smi", "echo A pretended GPU", is_program=True)
        self.has_sanitizer('shift 6; exec "$@"')

    def has_tests(self, **groups):
        for group, names in groups.items():
            write(self.stage / f"{group}-tests", "".join(f"{name}\n" for name in names))

    def has_sanitizer(self, text):
        write(self.root / "bin/compute-sanitizer", text, is_program=True)

    def pack(self):
        folder = self.root / "a pack"
        shutil.copytree(SCRIPTS / "gpu_check", folder / "gpu_check")
        shutil.copy(SCRIPTS / "gpu-check-run", folder / "run")
        subprocess.run(
            ["tar", "-C", self.stage, "-czf", folder / "programs.tar.gz", "."], check=True
        )
        return folder

    def start(self, *options):
        environment = {
            "PATH": f"{self.root}/bin:{os.defpath}",
            "PYTHON": f"{self.root}/bin/python",
            "PYTHONPATH": f"{self.root}/site",
            "TMPDIR": str(self.root),
            "OUT": str(self.out),
        }
        command = [self.pack() / "run", *options]
        return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)

    def run(self, *options):
        process = self.start(*options)
        return process.communicate(timeout=60)[0], process.returncode

    def archived(self):
        with tarfile.open(self.out / "gpu-check.tar.gz") as file:
            return {Path(each.name).name: file.extractfile(each).read().decode() for each in file}


@pytest.fixture
def gpu_host(tmp_path):
    return Host(tmp_path)


def row(output, step):
    return re.findall(rf"^{step} +(.*?)(?:, \d+ s)?$", output, re.M)[-1]


def wait_for(condition):
    for _ in range(1500):
        if condition():
            return
        time.sleep(0.02)
    pytest.fail("it never happened")


def is_running(process_id):
    try:
        return Path(f"/proc/{process_id}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def test_a_good_run_leaves_one_file_and_ends_with_its_figures(gpu_host):
    write(gpu_host.root / "site/torch.py", "def ones(count, device): pass")
    gpu_host.has_tests(shared=["a, [b]"])
    output, status = gpu_host.run()
    assert status == 0
    assert [each.name for each in gpu_host.out.iterdir()] == ["gpu-check.tar.gz"]
    files = gpu_host.archived()
    assert output.endswith(files["summary.txt"]) and len(files["summary.txt"]) < TAIL
    assert "this is a\\, \\[b\\]\n" in files.values()
    assert row(output, "peer-jax") == "3 skipped (Python has no jax)"
    assert row(output, "memcheck") == "passed"

    tables = {text.split("\n")[0]: text for text in files["summary.txt"].split("\n\n")}
    assert "A pretended GPU" in tables
    assert tables["table of attention 8 16"].endswith("peer flash 8 16 2048")
    for shape in ("256 512 768", "1 4096 1024", "8 512 768"):
        assert tables[f"table of {shape}"].endswith(f"peer eager {shape}\npeer compile {shape}")
    assert (
        output.index("table of attention") < output.index("\ntests ") < output.index("peer eager")
    )


def test_a_crash_stops_no_other_test_and_each_failure_shows_its_own_output(gpu_host):
    gpu_host.has_tests(device=["crashes", "complains", "vanished"], shared=["fine"] * 20)
    output, status = gpu_host.run()
    tail = output[-TAIL:]
    assert status == 1 and row(tail, "tests") == "3 FAILED, 20 passed"
    assert "--- tests: crashes (killed by signal 11, Segmentation fault)\nthis is crashes\n" in tail
    assert "--- tests: complains (exit status 1)\nthis is complains\ncomplaint 1 of" in tail
    assert "complaint 300 of complains\n--- tests: vanished (there is no such test)" in tail
    assert tail.count("table of") >= 4


@pytest.mark.parametrize("count", [1, 5, 12, 25, 130])
def test_any_number_of_failures_fits_the_tail_with_the_table(tmp_path, count):
    def job(step, name, output, outcome, **more):
        write(tmp_path / name, output)
        return Job(step, name, [], tmp_path / name, verdict=Verdict(outcome, "why"), **more)

    jobs = [job(f"step{i}", f"t{i}", "x" * 1500, Outcome.PASSED, table=f"{i}") for i in range(5)]
    jobs += [job("tests", f"f{i}", f"own {i}\n" * 900, Outcome.FAILED) for i in range(count)]
    tail = report.summary(jobs, "the end")[-TAIL:]
    shown = re.findall(r"^--- tests: f(\d+) \(why\)\nown \1$", tail, re.M)
    assert shown == list(map(str, range(len(shown)))) and len(shown) >= min(count, 25)
    assert (f"--- {count - len(shown)} more failed" in tail) == (len(shown) < count)
    assert row(tail, "step0") == "passed" and tail.endswith("FAILED\n\nthe end\n")


@pytest.mark.parametrize("reason", CANNOT_ATTACH)
def test_a_sanitizer_that_cannot_attach_is_skipped(gpu_host, reason):
    gpu_host.has_sanitizer(f'echo "========= Error: {CANNOT_ATTACH[reason]}"; exit 255')
    output, status = gpu_host.run()
    assert status == 0 and "FAILED" not in output
    for tool in ("memcheck", "racecheck", "synccheck"):
        assert row(output, tool) == f"skipped (compute-sanitizer cannot attach: {reason})"


@pytest.mark.parametrize(
    "graph_test, later", [("crashes", "NOT RUN (no kernel ran)"), ("fine", "passed")]
)
def test_a_run_stops_only_if_no_kernel_runs(gpu_host, graph_test, later):
    write(gpu_host.stage / "bin/cuda_stream", "exit 1", is_program=True)
    gpu_host.has_tests(sample=["crashes"], graph=[graph_test], device=["fine"])
    output, status = gpu_host.run()
    assert status == 1 and row(output, "tests") == later


def test_steps_can_be_chosen(gpu_host):
    gpu_host.has_tests(device=["crashes"])
    output, status = gpu_host.run("attention", "memcheck")
    assert status == 0 and row(output, "attention") == row(output, "memcheck") == "passed"
    assert "crashes" not in output and "benchmark" not in output


def test_an_unknown_step_runs_nothing(gpu_host, capfd):
    assert gpu_host.run("atention") == ("", 1)
    assert "there is no step 'atention'. There are example, package" in capfd.readouterr().err


def test_a_sanitizer_that_finds_something_fails(gpu_host):
    gpu_host.has_sanitizer(FINDS_A_RACE)
    output, status = gpu_host.run()
    assert status == 1 and (row(output, "memcheck"), row(output, "racecheck")) == (
        "passed",
        "FAILED",
    )
    assert "Race reported" in output[-TAIL:]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_run_that_is_cut_off_leaves_its_archive(gpu_host, number):
    gpu_host.has_tests(sample=["complains"], device=["hangs"])
    process = gpu_host.start()
    record = gpu_host.root / "hanging"
    wait_for(lambda: record.exists() and record.read_text())
    hanging = int(record.read_text())
    try:
        if number == signal.SIGKILL:
            wait_for(lambda: "this is hangs\n" in gpu_host.archived().values())
        process.send_signal(number)
        output = process.communicate(timeout=60)[0]
        assert number == signal.SIGKILL or not is_running(hanging)
    finally:
        if is_running(hanging):
            os.kill(hanging, signal.SIGKILL)

    files = gpu_host.archived()
    assert process.returncode != 0 and "this is hangs\n" in files.values()
    for text in (output, files["summary.txt"]):
        assert "complaint 300 of complains" in text and "table of 8 512 768" in text
    if number == signal.SIGTERM:
        assert "--- tests: hangs (cut off)" in output[-TAIL:]
        assert row(output, "comparison") == "3 NOT RUN (cut off)"
    else:
        assert row(files["summary.txt"], "tests") == "RUNNING"


def test_a_module_for_another_python_is_named(gpu_host):
    write(gpu_host.stage / "python/dropjit/_core.cpython-39-x86_64-linux-gnu.so", "")
    output, status = gpu_host.run()
    version = "{}.{}".format(*sys.version_info)
    assert status == 1 and row(output, "package") == "FAILED"
    message = f"is for Python 3.9 only, not {version}"
    assert message in output[-TAIL:] and output.index(message) < output.index("table of")
    assert row(output, "pytorch") == "skipped (Python cannot load the package)"


def test_a_rehearsal_notices_a_module_that_only_its_own_python_can_load(gpu_host):
    module = "_core.cpython-{}{}-x86_64-linux-gnu.so".format(*sys.version_info)
    write(gpu_host.stage / "python/dropjit" / module, "")
    write(gpu_host.stage / "host-python", "3.99")
    output, status = gpu_host.run("--rehearse")
    assert status == 1 and "only, not 3.99" in output[-TAIL:]


def test_the_stable_abi_starts_at_python_3_12():
    fits = [host.module_mismatch("_core.abi3.so", (3, minor)) is None for minor in (11, 12, 14)]
    assert fits == [False, True, True]


def shell_job(folder, name, text):
    (folder / name).touch()
    return Job("step", name, ["sh", "-c", text], folder / name)


def test_a_hang_costs_only_its_own_stage_and_leaves_no_process(tmp_path):
    hangs = shell_job(tmp_path, "hangs", "sleep 60 & echo $!; wait")
    queued, later = (shell_job(tmp_path, name, "true") for name in ("queued", "later"))
    missing = Job("step", "missing", [tmp_path / "nothing"], later.log)
    Scheduler([Stage(1, [hangs, queued]), Stage(60, [missing, later])], 1, lambda: None).run()
    assert hangs.verdict == Verdict(Outcome.FAILED, "out of time")
    assert queued.verdict == Verdict(Outcome.NOT_RUN, "out of time")
    assert (missing.outcome, later.outcome) == (Outcome.FAILED, Outcome.PASSED)
    wait_for(lambda: not is_running(int(hangs.output())))


def test_a_job_past_its_own_limit_can_say_where_it_was_and_makes_room(tmp_path):
    hangs = shell_job(tmp_path, "hangs", "trap 'echo in a barrier; exit' TERM; sleep 60 & wait")
    hangs.seconds = 1
    queued = shell_job(tmp_path, "queued", "true")
    Scheduler([Stage(50, [hangs, queued])], 1, lambda: None).run()
    assert hangs.verdict == Verdict(Outcome.FAILED, "over 1 s")
    assert hangs.output() == "in a barrier\n" and queued.outcome is Outcome.PASSED


def test_what_one_job_found_lacking_spares_the_others(tmp_path):
    lacking = Verdict(Outcome.SKIPPED, "it lacks something")
    jobs = [shell_job(tmp_path, name, "echo no device; exit 1") for name in ("first", "second")]
    for job in jobs:
        job.signs = {"no device": lacking}
    Scheduler([Stage(60, jobs)], 1, lambda: None).run()
    assert jobs[0].verdict == jobs[1].verdict == lacking and jobs[1].started is None


def test_running_out_of_time_fails_no_aid_and_stops_no_later_stage(tmp_path):
    aid, *vital = (shell_job(tmp_path, name, "sleep 60") for name in "abc")
    aid.is_aid = vital[0].is_vital = vital[1].is_vital = True
    later = shell_job(tmp_path, "later", "true")
    Scheduler([Stage(0.5, [aid, *vital]), Stage(60, [later])], 3, lambda: None).run()
    outcomes = [job.outcome for job in (aid, *vital, later)]
    assert outcomes == [Outcome.SKIPPED, Outcome.FAILED, Outcome.FAILED, Outcome.PASSED]


def test_a_stage_gets_the_time_that_earlier_ones_left(tmp_path):
    slow = shell_job(tmp_path, "slow", "sleep 0.2")
    Scheduler([Stage(60, []), Stage(0, [slow])], 1, lambda: None).run()
    assert slow.outcome is Outcome.PASSED


def test_the_limits_fit_ten_minutes_and_what_is_timed_runs_alone(gpu_host):
    work = gpu_host.root / "work"
    work.mkdir()
    stages = Planner(host.Pack(gpu_host.pack(), work), Mode.GPU).stages()
    assert sum(stage.seconds for stage in stages) <= 540
    for stage in stages:
        for job in stage.jobs:
            if re.fullmatch("benchmark|attention|comparison|bert|peer-.*", job.step):
                assert list(stage.jobs) == [job]


def test_the_archive_stays_small_and_keeps_both_ends_of_a_log(tmp_path):
    noisy, quiet = (shell_job(tmp_path, name, "") for name in ("noisy", "quiet"))
    noisy.log.write_bytes(b"first\n" + random.randbytes(20 << 20) + b"\nlast")
    quiet.log.write_text("all of it")
    archive.write(tmp_path, [noisy, quiet], "")
    assert (tmp_path / archive.NAME).stat().st_size < 16 << 20
    with tarfile.open(tmp_path / archive.NAME) as file:
        kept = file.extractfile("gpu-check/logs/noisy").read()
        assert kept.startswith(b"first\n") and kept.endswith(b"\nlast")
        assert file.extractfile("gpu-check/logs/quiet").read() == b"all of it"


@pytest.mark.parametrize(
    "kernels_of_each_job, outcome",
    [
        ([40] * 16, Outcome.PASSED),  # Each job has a core.
        ([40] * 17, Outcome.FAILED),
        ([60], Outcome.FAILED),  # Idle cores do not help a single job.
        ([0], Outcome.FAILED),  # The real NVRTC was never reached.
    ],
)
def test_compile_time_may_take_half_of_a_limit(tmp_path, kernels_of_each_job, outcome):
    jobs = [shell_job(tmp_path, f"job{i}", "") for i in range(len(kernels_of_each_job))]
    compile_time.watch(jobs)
    for job, kernels in zip(jobs, kernels_of_each_job, strict=True):
        Path(job.environment["NVRTC_CLOCK_FILE"]).write_text("1.0\n" * kernels)
    assert compile_time.judge([Stage(100, jobs)], tmp_path / "log").outcome is outcome
