"""Measures one implementation in a process of its own, so that no thread pool disturbs another.

It reads a request as JSON from its argument, and prints the seconds and any remarks as JSON.
"""

import importlib
import json
import sys
from typing import Any

import numpy as np

from .figures import OURS
from .reference import check_mask, check_results
from .timing import median_seconds, seconds_a_call
from .work import Case, Inputs

MODULES = {
    "dropjit": "in_dropjit",
    "dropjit-torch": "in_dropjit",
    "eager": "in_torch",
    "compile": "in_torch",
    "jax-threefry2x32": "in_jax",
    "jax-rbg": "in_jax",
}


class Worker:
    def __init__(self, name: str) -> None:
        self.name = name
        self.module = importlib.import_module(f".{MODULES[name]}", __package__)
        self.inputs = Inputs()
        self.masks: dict[Case, Any] = {}
        self.remarks: list[str] = [self.module.describe()]

    def mask_of(self, case: Case) -> Any:
        """The mask that the case draws from the fixed seed: what dropout alone makes of ones."""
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

    def prepare(self, case: Case) -> Any:
        cotangent = self.inputs.get(case, "cotangent") if case.is_pullback else None
        return self.module.prepare(self.name, case, self.inputs.primals(case), cotangent)

    def warm_call(self, case: Case, budget: float) -> float:
        mask = self.mask_of(case)
        prepared = self.prepare(case)
        remarks = check_results(case, self.inputs, mask, prepared.results(), self.name in OURS)
        self.remarks += [f"{self.name}: {remark}" for remark in remarks]
        return median_seconds(prepared.function, prepared.arguments, budget)

    def first_call(self, case: Case) -> float:
        prepared = self.prepare(case)
        return seconds_a_call(prepared.function, prepared.arguments)


def main() -> None:
    request = json.loads(sys.argv[1])
    worker = Worker(request["implementation"])
    seconds = [
        worker.first_call(case)
        if request["first_call"]
        else worker.warm_call(case, request["budget"])
        for case in map(Case._make, request["cases"])
    ]
    print(json.dumps({"seconds": seconds, "remarks": worker.remarks}))


if __name__ == "__main__":
    main()
