"""The one file that a run leaves: its summary, and each job's output."""

import io
import tarfile
import time
from collections.abc import Sequence
from pathlib import Path

from .jobs import Job

NAME = "gpu-check.tar.gz"
# A remote host may refuse to send back a file above 16 MiB. A byte that is not valid UTF-8 becomes
# three bytes when decoded, so the limit is under a third of that.
_MOST_BYTES = 5 << 20


def _line(job: Job) -> str:
    reason = job.verdict.reason if job.verdict else ""
    return f"{job.outcome.value}\t{job.log.name}\t{job.title}\t{reason}\n"


def write(folder: Path, jobs: Sequence[Job], summary: str) -> None:
    """Replaces the archive atomically, so that it is complete even if the run is killed."""
    texts = {"summary.txt": summary, "jobs.tsv": "".join(map(_line, jobs))}
    room = _MOST_BYTES
    for done, job in enumerate(sorted(jobs, key=lambda job: job.log.stat().st_size)):
        if output := job.output(room // (len(jobs) - done)):
            texts[f"logs/{job.log.name}"] = output
            room -= len(output)

    partial = folder / f"{NAME}.partial"
    with tarfile.open(partial, "w:gz", compresslevel=1) as archive:
        for name, text in texts.items():
            data = text.encode()
            member = tarfile.TarInfo(f"gpu-check/{name}")
            member.size, member.mtime = len(data), int(time.time())
            archive.addfile(member, io.BytesIO(data))
    partial.replace(folder / NAME)
