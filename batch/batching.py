"""What the batch scripts share: their options, and turning ``mesa.batch_run`` into tables."""

import argparse
import itertools
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import mesa
from rich.console import Console, Group

from mesa_layered import Comparison


def make_parser(description: str | None, policies: Sequence[str]) -> argparse.ArgumentParser:
    """Return a parser of the options that do not depend on the world."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--policies", type=lambda text: text.split(","), default=list(policies))
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, help="processes; by default all the cores")
    parser.add_argument("--out", type=Path, help="a new CSV file for the rows")
    return parser


def run(
    model_class: type[mesa.Model],
    options: argparse.Namespace,
    settings: dict[str, list[Any]],
    metrics: Sequence[str],
    tables: Callable[[Comparison], Group],
) -> None:
    """Print, and perhaps write, what ``mesa-layered compare`` gives for the same choices."""
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    if not seeds:
        raise ValueError(f"--seeds must be at least 1, got {options.seeds}.")
    if options.out and (options.out.exists() or not options.out.parent.is_dir()):
        raise ValueError(f"--out must name a new file in an existing folder, got {options.out}.")
    sweep = {**settings, "policy": options.policies}
    # batch_run would meet a bad value only when its turn came.
    for values in itertools.product(*sweep.values()):
        model_class(**dict(zip(sweep, values, strict=True)), rng=seeds[0])

    # Seeds are swept as a parameter, which works alike on every Mesa 3.
    rows = mesa.batch_run(
        model_class,
        {**sweep, "seed": seeds},
        number_processes=options.jobs,
        max_steps=sys.maxsize,  # the models stop themselves
    )
    comparison = Comparison.from_rows(rows, metrics, settings=settings)
    if options.out:
        comparison.runs.to_csv(options.out, index=False)
    Console().print(tables(comparison))
