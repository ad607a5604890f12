"""Whole commands, in wall time, beside what Python needs to import a library."""

import sys
import tempfile
from collections.abc import Iterator

import numpy as np

from benchmarks.speed.figure import Figure, Options
from benchmarks.speed.processes import COMMAND, Cost, cost_of

_LINES = {
    "import numpy": [sys.executable, "-c", "import numpy"],
    "import mesa": [sys.executable, "-c", "import mesa"],
    "--help": [COMMAND, "--help"],
    "one seed": [COMMAND, "compare", "pursuit", "--policies", "layered-ga", "--seeds", "1"],
}


def figures(options: Options) -> Iterator[Figure]:
    """Yield medians of rounds in which the commands take turns, and then cold and warm runs."""
    cost_of(*_LINES["one seed"])
    rounds = [[cost_of(*x) for x in _LINES.values()] for _ in range(1 if options.quick else 7)]
    numpy, mesa, help_, seed = (Cost(*row) for row in np.median(rounds, axis=0).tolist())

    def beside_mesa(name: str, value: float) -> Figure:
        return Figure(name, value, "s", "import mesa", mesa.seconds, "as much")

    def memory(name: str, cost: Cost) -> Figure:
        name = f"{name}, peak memory of a process"
        return Figure(name, cost.megabytes, "MB", "import mesa", mesa.megabytes, "as much")

    yield Figure("--help", help_.seconds, "s", "import numpy", numpy.seconds, "as much")
    yield beside_mesa("one seed of layered-ga, with its report", seed.seconds)
    yield memory("one seed", seed)
    for world in () if options.quick else ("pursuit", "rescue"):
        with tempfile.TemporaryDirectory() as cache:
            cold, warm = (cost_of(COMMAND, "compare", world, cache=cache) for _ in range(2))
        yield beside_mesa(f"compare {world}, cold, to its first word", cold.first_word)
        yield beside_mesa(f"compare {world}, cold", cold.seconds)
        yield beside_mesa(f"compare {world}, warm", warm.seconds)
        yield memory(f"compare {world}, warm", warm)
