"""Times a process's first call of attention with dropout, forward and backward, after imports.

Its argument is a contender. It prints the seconds as JSON.
"""

import json
import sys

from .attention_contenders import prepare
from .attention_work import BOTH, SHAPES, new_inputs
from .timing import seconds_a_call


def main() -> None:
    prepared = prepare(sys.argv[1], SHAPES[0], BOTH, new_inputs(SHAPES[0], "float32"))
    print(json.dumps(seconds_a_call(prepared.function, prepared.arguments)))


if __name__ == "__main__":
    main()
