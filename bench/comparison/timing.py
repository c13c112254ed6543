"""Medians of wall-clock time."""

import itertools
import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any

SHORTEST_SAMPLE = 0.002
FEWEST_SAMPLES = 5


def seconds_a_call(function: Callable[..., Any], arguments: Sequence[Any], calls: int = 1) -> float:
    """The mean over `calls` calls. Each result is freed before the next call."""
    arguments = tuple(arguments)
    start = time.perf_counter()
    for _ in itertools.repeat(None, calls):
        function(*arguments)
    return (time.perf_counter() - start) / calls


def median_seconds(function: Callable[..., Any], arguments: Sequence[Any], budget: float) -> float:
    """The median time of a warm call, from samples that take about `budget` seconds in all."""
    calls = 1
    while calls * seconds_a_call(function, arguments, calls) < SHORTEST_SAMPLE:
        calls *= 2
    samples: list[float] = []
    while len(samples) < FEWEST_SAMPLES or calls * sum(samples) < budget:
        samples.append(seconds_a_call(function, arguments, calls))
    return statistics.median(samples)
