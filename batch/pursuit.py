"""Print the pursuit paper's Table 1 with ``mesa.batch_run``: ``python batch/pursuit.py``."""

import argparse
import itertools
import sys
from pathlib import Path

import mesa
import pandas as pd
from rich.console import Console

from mesa_layered.experiments import Comparison
from mesa_layered.pursuit import MAIN_SETTINGS, METRICS, POLICIES, PursuitModel, paper_tables


def run(
    policies: list[str], seeds: range, settings: dict[str, list[object]], jobs: int | None
) -> Comparison:
    """Return the rows that ``mesa-layered compare pursuit`` gives for the same choices."""
    # Seeds are swept as a parameter, which works alike on every Mesa 3.
    rows = mesa.batch_run(
        PursuitModel,
        {**settings, "policy": policies, "seed": seeds},
        number_processes=jobs,
        max_steps=sys.maxsize,  # a step is a generation, and the model stops itself
    )
    runs = pd.DataFrame(rows).sort_values("RunId", ignore_index=True)
    return Comparison(runs[["policy", "seed", *settings, *METRICS]], list(settings), METRICS)


def main() -> None:
    """Read the options, run the batch and print the tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--policies", type=lambda text: text.split(","), default=list(POLICIES))
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    for name, default in MAIN_SETTINGS.items():
        parser.add_argument(f"--{name}", type=type(default), nargs="+", default=[default])
    parser.add_argument("--jobs", type=int, help="processes; by default all the cores")
    parser.add_argument("--out", type=Path, help="a new CSV file for the rows")
    options = parser.parse_args()

    settings = {name: getattr(options, name) for name in MAIN_SETTINGS}
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    if not seeds:
        parser.error(f"--seeds must be at least 1, got {options.seeds}.")
    if options.out and (options.out.exists() or not options.out.parent.is_dir()):
        parser.error(f"--out must name a new file in an existing folder, got {options.out}.")
    try:
        # batch_run would meet a bad value only when its turn came.
        for values in itertools.product(options.policies, *settings.values()):
            PursuitModel(**dict(zip(["policy", *settings], values, strict=True)), rng=seeds[0])
        comparison = run(options.policies, seeds, settings, options.jobs)
    except ValueError as error:
        parser.error(str(error))
    if options.out:
        comparison.runs.to_csv(options.out, index=False)
    Console().print(paper_tables(comparison))


if __name__ == "__main__":
    main()
