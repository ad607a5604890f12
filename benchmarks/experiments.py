"""Measure `compare` and `train` as commands: two jobs, memory, kills, and false alarms.

Run it from the root of the repository: ``python -m benchmarks.experiments PART``. It needs Linux.
"""

import argparse
import math
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import mesa
import numpy as np
import pandas as pd

from benchmarks.speed.processes import COMMAND
from mesa_layered import Comparison, compare
from mesa_layered.experiments.results.statistics import ALPHA

WOLF_SHEEP = "models/wolf_sheep/model.py:WolfSheep"


def start(line: str, out: Path) -> subprocess.Popen[bytes]:
    """Start a command that writes to ``out``."""
    words = [COMMAND, *line.split(), "--out", str(out)]
    return subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def finish(line: str, out: Path) -> float:
    """Run a command to its end, and return the seconds that it took."""
    began = time.perf_counter()
    if status := start(line, out).wait():
        raise RuntimeError(f"{line} ended with the status {status}.")
    return time.perf_counter() - began


def jobs(folder: Path) -> None:
    """Time the default pursuit comparison with one job and with two."""
    finish("compare pursuit --seeds 1 --set generations=1", folder / "compiling")
    one, two = (finish(f"compare pursuit --jobs {n}", folder / str(n)) for n in (1, 2))
    same = (folder / "1/runs.csv").read_bytes() == (folder / "2/runs.csv").read_bytes()
    print(f"One job {one:.0f} s, two {two:.0f} s: {one / two:.2f} times as fast. Same rows: {same}")


def memory(folder: Path) -> None:
    """Print the resident memory in the course of 2,000 runs of a model full of learners."""
    megabytes = {}

    def measure(done: int, total: int) -> None:
        if done in (100, 500, 1000, 2000):
            pages = int(Path("/proc/self/statm").read_text().split()[1])
            megabytes[done] = round(pages * os.sysconf("SC_PAGE_SIZE") / 1e6)

    compare(WOLF_SHEEP, ["learning"], seeds=2000, steps=10, jobs=1, out=folder, progress=measure)
    print(f"Mesa {mesa.__version__}:", megabytes)


def kills(folder: Path) -> None:
    """Kill each command at 20 random moments, run it again, and compare the files."""
    rng = np.random.default_rng(0)
    lines = {
        "compare pursuit --seeds 12 --set generations=150 --jobs 2": "",
        "train pursuit --set generations=12000": "team.json",
        f"train {WOLF_SHEEP} --policy learning --runs 25 --steps 60": "sheep.json",
    }
    finish("compare pursuit --seeds 1 --set generations=1", folder / "compiling")
    for number, (line, name) in enumerate(lines.items()):
        whole, killed, same = folder / f"whole-{number}", 0, list[bool]()
        seconds = finish(line, whole / name)
        while killed < 20:
            broken = folder / f"broken-{number}-{len(same)}"
            while killed < 20:
                process = start(line, broken / name)
                try:
                    process.wait(rng.uniform(0.1, 0.8) * seconds)
                    break
                except subprocess.TimeoutExpired:
                    process.kill(), process.wait()  # type: ignore[func-returns-value]
                    killed += 1
            finish(line, broken / name)
            same.append(contents(broken) == contents(whole))
        print(
            f"{line}: {killed} kills over {len(same)} results, of which {sum(same)} are the same",
            flush=True,
        )


def contents(folder: Path) -> dict[str, bytes]:
    """Return the results in a folder. The store's order of runs is no part of them."""
    files = [file for file in folder.iterdir() if file.suffix not in (".sqlite", ".part")]
    return {file.name: file.read_bytes() for file in files}


def alarms(folder: Path) -> None:
    """Count how often 20 seeds tell two policies apart, and how often an interval has the mean."""
    rng, shape = np.random.default_rng(0), (2, 2000, 20)
    scenarios, mean = rng.normal(0, 3, shape[1:]), math.exp(0.5)
    ahead = np.array([1, 0]).reshape(2, 1, 1)
    kinds = {
        "equal, normal": scenarios + rng.normal(size=shape),
        "equal, lognormal": rng.lognormal(size=shape),
        "equal, won or lost": rng.integers(2, size=shape),
        "equal, each run twice": rng.lognormal(size=shape)[..., np.arange(20) // 2],
        "equal, 7 different runs": rng.normal(size=shape)[..., np.arange(20) % 7],
        "equal, all runs alike": rng.normal(size=shape)[..., [0] * 20],
        "equal means, exponential and constant": ahead * (rng.exponential(size=shape) - 1),
        "equal means, lognormal and constant": ahead * (rng.lognormal(size=shape) - mean),
        "one deviation apart": scenarios + rng.exponential(0.5**0.5, shape) + ahead,
    }
    for name, results in kinds.items():
        found = [trial.differences()["p_holm"][0] <= ALPHA for trial in _trials(results)]
        print(f"{name}: a difference in {np.mean(found):.1%} of {len(found):,} trials", flush=True)
    for name, results, truth in [
        ("normal", rng.normal(size=shape), 0),
        ("lognormal", rng.lognormal(size=shape), mean),
    ]:
        ends = pd.concat(trial.summary() for trial in _trials(results[:1]))
        is_covered = (ends["low"] <= truth) & (truth <= ends["high"])
        print(f"{name}: the interval has the mean in {is_covered.mean():.1%}")


def _trials(results: Any) -> Iterator[Comparison]:
    """Yield a comparison for each trial of an array by policy, trial and seed."""
    policies, _, seeds = results.shape
    labels = {"policy": np.repeat(["a", "b"][:policies], seeds), "seed": [*range(seeds)] * policies}
    for trial in results.swapaxes(0, 1):
        yield Comparison(pd.DataFrame(labels | {"result": trial.ravel()}), [], ["result"])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (jobs, memory, kills, alarms)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    with tempfile.TemporaryDirectory() as scratch:
        parts[parser.parse_args().part](Path(scratch))
