"""Medians of wall-clock time."""

import itertools
import random
import statistics
import time
from collections.abc import Callable, Container, Mapping, Sequence
from typing import Any

SHORTEST_SAMPLE = 0.002
FEWEST_SAMPLES = 5
SELDOM = 4


def seconds_a_call(function: Callable[..., Any], arguments: Sequence[Any], calls: int = 1) -> float:
    """The mean over `calls` calls. Each result is freed before the next call."""
    arguments = tuple(arguments)
    start = time.perf_counter()
    for _ in itertools.repeat(None, calls):
        function(*arguments)
    return (time.perf_counter() - start) / calls


def calls_a_sample(function: Callable[..., Any], arguments: Sequence[Any]) -> int:
    calls = 1
    while calls * seconds_a_call(function, arguments, calls) < SHORTEST_SAMPLE:
        calls *= 2
    return calls


def median_seconds(function: Callable[..., Any], arguments: Sequence[Any], budget: float) -> float:
    """The median time of a warm call, from samples that take about `budget` seconds in all."""
    calls = calls_a_sample(function, arguments)
    samples: list[float] = []
    while len(samples) < FEWEST_SAMPLES or calls * sum(samples) < budget:
        samples.append(seconds_a_call(function, arguments, calls))
    return statistics.median(samples)


def in_turns(
    timers: Mapping[str, Callable[[], float]], rounds: int, seldom: Container[str] = ()
) -> dict[str, float]:
    """Runs the timers in turns, and returns the seconds of each.

    The first timer gets its median. Each other timer gets that median multiplied by its median
    ratio to the first within a round, so other load on the machine affects all alike. The order is
    shuffled in each round, so that no timer always finds the caches as the same predecessor left
    them. The timers in `seldom` run only once every `SELDOM` rounds.
    """
    names, generator = list(timers), random.Random(0)
    times = [
        {
            name: timers[name]()
            for name in generator.sample(names, len(names))
            if name not in seldom or number % SELDOM == 0
        }
        for number in range(rounds)
    ]
    first = statistics.median(each[names[0]] for each in times)
    return {
        name: first
        * statistics.median(each[name] / each[names[0]] for each in times if name in each)
        for name in names
    }
