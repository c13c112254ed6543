"""Times attention by PyTorch and by dropjit, in turns, at one shape and dtype.

It reads a request as JSON from its argument, and prints the seconds and any remarks as JSON.
"""

import functools
import json
import sys

from . import in_dropjit, in_torch
from .attention_contenders import prepare, reference_for
from .attention_work import (
    AUTOGRAD,
    FLASH,
    JITTED,
    JITTED_PLAIN,
    PRODUCTS,
    STOCK,
    Shape,
    new_inputs,
)
from .timing import calls_a_sample, in_turns, seconds_a_call


def main() -> None:
    request = json.loads(sys.argv[1])
    shape = Shape(*request["shape"])
    inputs = new_inputs(shape, request["dtype"])
    timers: dict[str, dict[str, functools.partial[float]]] = {passes: {} for passes in PRODUCTS}
    for name in (FLASH, STOCK, JITTED, JITTED_PLAIN, AUTOGRAD):
        reference = reference_for(name, shape, inputs)
        for passes in PRODUCTS:
            function, arguments, results = prepare(name, shape, passes, inputs)
            reference.check(name, passes, results())
            calls = calls_a_sample(function, arguments)
            timers[passes][name] = functools.partial(seconds_a_call, function, arguments, calls)

    # PyTorch with dropout takes longer than all the others together, so it runs in fewer rounds.
    seconds = {passes: in_turns(timers[passes], request["rounds"], [STOCK]) for passes in PRODUCTS}
    print(json.dumps({"seconds": seconds, "remarks": [in_dropjit.describe(), in_torch.describe()]}))


if __name__ == "__main__":
    main()
