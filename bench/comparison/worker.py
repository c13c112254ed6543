"""Measures one implementation in a process of its own, so that no thread pool disturbs another.

It reads a request as JSON from its argument, and prints the seconds and any remarks as JSON.
"""

import importlib
import json
import resource
import sys
from typing import Any

import numpy as np

from .figures import FROM_BITS, OURS
from .reference import check_mask, check_results
from .timing import median_seconds, seconds_a_call
from .work import Case, Inputs, Prepared

MODULES = {
    "dropjit": "in_dropjit",
    "dropjit-torch": "in_dropjit",
    FROM_BITS: "in_dropjit",
    "eager": "in_torch",
    "compile": "in_torch",
    "jax-threefry2x32": "in_jax",
    "jax-rbg": "in_jax",
}
FEW_FAULTS = 8


def page_faults(prepared: Prepared) -> int:
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    prepared.function(*prepared.arguments)
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before


class Worker:
    def __init__(self, name: str) -> None:
        self.name = name
        self.module = importlib.import_module(f".{MODULES[name]}", __package__)
        self.inputs = Inputs()
        self.masks: dict[Case, Any] = {}
        self.remarks: list[str] = [self.module.describe()]

    def mask_of(self, case: Case) -> Any:
        """The mask that the case draws from the fixed seed, found by applying dropout to ones."""
        if case.program == "native_dropout_backward":
            return self.inputs.get(case, "mask")
        alone = case if case.program == "feature dropout" else case._replace(work="dropout")
        if alone not in self.masks:
            ones = np.ones_like(self.inputs.get(case, "x"))
            self.masks[alone] = (
                self.module.prepare(self.name, alone, [ones], None).results()[0] != 0
            )
            check_mask(alone, self.masks[alone])
        return self.masks[alone]

    def prepare(self, case: Case) -> Prepared:
        cotangent = self.inputs.get(case, "cotangent") if case.is_pullback else None
        primals = self.inputs.primals(case)
        prepared: Prepared = self.module.prepare(self.name, case, primals, cotangent)
        return prepared

    def check(self, case: Case) -> Prepared:
        mask = self.mask_of(case)
        prepared = self.prepare(case)
        remarks = check_results(case, self.inputs, mask, prepared.results(), self.name in OURS)
        self.remarks += [f"{self.name}: {remark}" for remark in remarks]
        return prepared

    def warm_call(self, case: Case, budget: float) -> float:
        prepared = self.check(case)
        seconds = median_seconds(prepared.function, prepared.arguments, budget)
        # Count the page faults, to confirm that the allocator is warm.
        faults = min(page_faults(prepared) for _ in range(2))
        if faults > FEW_FAULTS:
            self.remarks.append(f"{self.name}: {case} still takes {faults} page faults a call")
        return seconds

    def repeated_call(self, case: Case, budget: float) -> float:
        """Times a case that another process has checked."""
        prepared = self.prepare(case)
        prepared.function(*prepared.arguments)
        return median_seconds(prepared.function, prepared.arguments, budget)

    def first_call(self, case: Case, budget: float) -> float:
        prepared = self.prepare(case)
        return seconds_a_call(prepared.function, prepared.arguments)


def main() -> None:
    request = json.loads(sys.argv[1])
    worker = Worker(request["implementation"])
    timer = getattr(worker, request["timer"])
    seconds = [timer(case, request["budget"]) for case in map(Case._make, request["cases"])]
    print(json.dumps({"seconds": seconds, "remarks": worker.remarks}))


if __name__ == "__main__":
    main()
