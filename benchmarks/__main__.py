"""Time everything against a peer or a baseline: ``python -m benchmarks``. It needs Linux."""

import argparse
import dataclasses
import importlib
import json
import os
import platform
from importlib import metadata
from pathlib import Path

from benchmarks.speed.figure import Options

PARTS = (
    "start_up",
    "agents",
    "pursuit",
    "rescue",
    "cities",
    "doors",
    "fuzzy",
    "environments",
    "app",
)


def main() -> None:
    """Print each figure as it is measured, and keep the file up to date."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, help=f"any of: {', '.join(PARTS)}")
    parser.add_argument("--maps", type=Path, nargs="+", default=[], help="folders of real maps")
    parser.add_argument("--out", type=Path, default=Path("results/benchmarks.json"))
    parser.add_argument("--quick", action="store_true", help="only show that it all runs")
    given = parser.parse_args()
    if unknown := set(given.parts) - set(PARTS):
        parser.error(f"There is no part {unknown.pop()!r}. Choose from: {', '.join(PARTS)}.")
    given.out.parent.mkdir(parents=True, exist_ok=True)

    versions = {name: metadata.version(name) for name in ("mesa-layered", "mesa", "numba")}
    about = {"python": platform.python_version(), **versions, "cores": os.cpu_count()}
    print(about)
    figures = []
    for part in given.parts:
        module = importlib.import_module(f"benchmarks.speed.{part}")
        print(f"\n{part}: {(module.__doc__ or '').splitlines()[0]}")
        for figure in module.figures(Options(given.maps, given.quick)):
            print(figure, flush=True)
            figures.append({"part": part, **dataclasses.asdict(figure), "ratio": figure.ratio})
            given.out.write_text(json.dumps({"about": about, "figures": figures}, indent=1))
    print(f"\nWrote {given.out}")


if __name__ == "__main__":
    main()
