"""Fuzzy inference for each input, beside scikit-fuzzy."""

import itertools
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import skfuzzy
from skfuzzy import control

from benchmarks.speed.figure import Figure, Options, seconds
from mesa_layered import FuzzySystem

ROWS, ROUNDS = 700, 5
TERMS = ("low", "average", "high")


def their_system(shape: str, defuzzifier: str) -> Any:
    """Make two inputs, nine rules and an output, each variable with 101 points."""
    points = np.arange(101.0)
    a, b = (control.Antecedent(points, name) for name in "ab")
    y = control.Consequent(points, "y", defuzzifier)
    for variable, (term, peak) in itertools.product(
        (a, b, y), zip(TERMS, (0, 50, 100), strict=True)
    ):
        arguments = {"trimf": ([peak - 50, peak, peak + 50],), "gaussmf": (peak, 20)}
        variable[term] = getattr(skfuzzy, shape)(points, *arguments[shape])
    pairs = itertools.product(range(3), repeat=2)
    rules = [control.Rule(a[TERMS[i]] & b[TERMS[j]], y[TERMS[(i + j) // 2]]) for i, j in pairs]
    return control.ControlSystem(rules)


def compare(shape: str, defuzzifier: str, rounds: int) -> Iterator[Figure]:
    """Time one input at a time, and arrays."""
    system = their_system(shape, defuzzifier)
    ours = FuzzySystem.from_skfuzzy(system)
    arrays = dict(zip("ab", np.random.default_rng(0).uniform(0, 100, (2, ROWS)), strict=True))
    singles = pd.DataFrame(arrays).head(100).to_dict("records")
    # Without its cache scikit-fuzzy tidies up after every input, which is slower.
    one, many = (control.ControlSystemSimulation(system) for _ in range(2))

    def theirs(simulation: Any, values: Any) -> Any:
        simulation.inputs(values)
        simulation.compute()
        return simulation.output["y"]

    ours(arrays)
    times = []
    for _ in range(rounds):
        one.reset()
        times.append(
            [
                seconds(lambda: [ours(values) for values in singles], 20) / len(singles),  # type: ignore[arg-type]
                seconds(lambda: [theirs(one, values) for values in singles]) / len(singles),
                seconds(lambda: ours(arrays), 100) / ROWS,
                seconds(lambda: theirs(many, arrays)) / ROWS,
            ]
        )
    medians = 1e6 * np.median(times, axis=0).reshape(2, 2)
    for how, (own, peer) in zip(("one at a time", f"in arrays of {ROWS}"), medians, strict=True):
        yield Figure(f"{shape}, {defuzzifier}, {how}", own, "µs", "scikit-fuzzy", peer)


def figures(options: Options) -> Iterator[Figure]:
    """Yield two shapes of term with two defuzzifiers."""
    cases = list(itertools.product(("trimf", "gaussmf"), ("centroid", "som")))
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # scikit-fuzzy's
        for case in cases[:1] if options.quick else cases:
            yield from compare(*case, 1 if options.quick else ROUNDS)
