"""Time fuzzy inference against scikit-fuzzy, on one core, in one run.

Run it from the root of the repository: ``python -m benchmarks.fuzzy_speed``.
"""

import itertools
import warnings
from typing import Any

import numpy as np
import pandas as pd
import skfuzzy
from skfuzzy import control

from benchmarks.timing import seconds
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


def compare(shape: str, defuzzifier: str) -> dict[str, float]:
    """Return our microseconds for each input, the ratios of speed, and how far answers differ."""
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

    gaps = abs(ours(arrays)["y"] - theirs(many, arrays))
    times = []
    for _ in range(ROUNDS):
        one.reset()
        times.append(
            [
                seconds(lambda: [ours(values) for values in singles], 20) / len(singles),  # type: ignore[arg-type]
                seconds(lambda: [theirs(one, values) for values in singles]) / len(singles),
                seconds(lambda: ours(arrays), 100) / ROWS,
                seconds(lambda: theirs(many, arrays)) / ROWS,
            ]
        )
    single, their_single, array, their_array = np.median(times, axis=0)
    return {
        "one input, µs": 1e6 * single,
        "one input, ratio": their_single / single,
        "in arrays, µs": 1e6 * array,
        "in arrays, ratio": their_array / array,
        "answers within 1e-9, %": 100 * (gaps < 1e-9).mean(),
        "largest gap": gaps.max(),
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore", DeprecationWarning)  # scikit-fuzzy's own
    cases = itertools.product(("trimf", "gaussmf"), ("centroid", "som"))
    print(pd.DataFrame({case: compare(*case) for case in cases}).round(2).to_string())
