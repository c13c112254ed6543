"""The peak resident memory of attention on one long head, beyond its inputs and outputs.

Its argument is a contender. It prints the bytes as JSON.
"""

import json
import re
import sys
from pathlib import Path

from .attention_contenders import prepare
from .attention_work import BOTH, LONG_SHAPE, new_inputs


def status_bytes(field: str) -> int:
    status = Path("/proc/self/status").read_text()
    return 1024 * int(re.findall(rf"^{field}:\s*(\d+) kB$", status, re.MULTILINE)[0])


def main() -> None:
    name = sys.argv[1]
    # A tiny call loads the libraries' code and starts their threads.
    tiny = LONG_SHAPE._replace(tokens=64)
    prepare(name, tiny, BOTH, new_inputs(tiny, "float32")).results()

    function, arguments, _ = prepare(name, LONG_SHAPE, BOTH, new_inputs(LONG_SHAPE, "float32"))
    before = status_bytes("VmRSS")
    results = function(*arguments)
    growth = status_bytes("VmHWM") - before
    if not all(y.isfinite().all() for y in results):
        raise AssertionError(f"{name}: a result is not finite")
    # The results may reuse freed memory that was still resident, so the difference can be negative.
    print(json.dumps(max(growth - sum(y.nbytes for y in results), 0)))


if __name__ == "__main__":
    main()
