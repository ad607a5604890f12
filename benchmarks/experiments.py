"""Measure `compare` and `train` as commands: two jobs, memory, kills, and false alarms.

Run it from the root of the repository: ``python -m benchmarks.experiments PART``. It needs Linux.
"""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

import mesa
import numpy as np
import pandas as pd

from benchmarks.speed.processes import COMMAND
from mesa_layered import Comparison, compare
from mesa_layered.experiments.statistics import ALPHA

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

    def megabytes(model: mesa.Model) -> float:
        return (
            int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6
        )

    found = compare(
        WOLF_SHEEP,
        ["learning"],
        seeds=2000,
        steps=10,
        metrics={"MB": megabytes},
        jobs=1,
        out=folder,
    )
    print(
        f"Mesa {mesa.__version__}:", found.runs["MB"].iloc[[99, 499, 999, 1999]].round().to_dict()
    )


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


class Lottery(mesa.Model):
    """A skewed result that depends on the scenario, and on the policy's own random stream."""

    def __init__(self, stream: int, gap: float, rng: int) -> None:
        super().__init__(rng=rng)
        own = np.random.default_rng([rng, stream])
        # The difference of two such draws has a standard deviation of 1.
        self.result = self.rng.normal(0, 3) + own.exponential(0.5**0.5) + gap


def alarms(folder: Path) -> None:
    """Count how often 20 seeds tell a policy from itself, and from one that is better."""
    policies = {"one": (0, 0), "itself": (1, 0), "better by one deviation": (2, 1)}
    arguments = {name: {"stream": stream, "gap": gap} for name, (stream, gap) in policies.items()}
    runs = compare(Lottery, arguments, seeds=40_000, steps=1, metrics="result", jobs=1).runs
    for other in list(policies)[1:]:
        pair: pd.DataFrame = runs[runs["policy"].isin(["one", other])]
        trials = (Comparison(rows, [], ["result"]) for _, rows in pair.groupby(pair["seed"] // 20))
        found = [trial.differences()["p_holm"][0] <= ALPHA for trial in trials]
        print(f"Against {other}: a difference in {np.mean(found):.1%} of {len(found):,} trials")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (jobs, memory, kills, alarms)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    with tempfile.TemporaryDirectory() as scratch:
        parts[parser.parse_args().part](Path(scratch))
