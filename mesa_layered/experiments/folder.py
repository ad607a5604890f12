"""The folder that a comparison is written to. It never overwrites other results."""

import itertools
import json
import os
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

import pandas as pd

_MANIFEST = "experiment.json"
_RESULTS = ("runs.csv", "summary.csv")


class ResultFolder:
    """A place for the files of one experiment, checked before the experiment runs.

    Args:
        path: The folder to use. It may hold an earlier run of the same experiment.
        experiment: Everything that the results depend on.
        or_next: Whether to try ``path-2``, ``path-3`` and so on if ``path`` is taken.

    Raises:
        ValueError: The folder holds other results, or cannot be written.
    """

    def __init__(self, path: Path, experiment: Mapping[str, Any], *, or_next: bool = False) -> None:
        described = {**experiment, "mesa-layered": metadata.version("mesa-layered")}
        self._manifest = json.dumps(described, indent=2, default=repr) + "\n"
        others = (path.with_name(f"{path.name}-{number}") for number in itertools.count(2))
        self.path = (
            next(filter(self._is_free, itertools.chain([path], others))) if or_next else path
        )
        parent = next(p for p in (self.path, *self.path.absolute().parents) if os.path.exists(p))  # noqa: PTH110
        if not parent.is_dir() or not os.access(parent, os.W_OK | os.X_OK):
            raise ValueError(
                f"Cannot write results to {self.path}: {parent} is not a folder that you may "
                "write to. Choose another."
            )
        if not self._is_free(self.path):
            raise ValueError(
                f"{self.path} holds the results of another experiment. "
                "Choose another folder, or remove that one."
            )

    def write(self, tables: Mapping[str, pd.DataFrame]) -> None:
        """Write the description of the experiment, and each table as ``name.csv``."""
        self.path.mkdir(parents=True, exist_ok=True)
        (self.path / _MANIFEST).write_text(self._manifest)
        for name, table in tables.items():
            table.to_csv(self.path / f"{name}.csv", index=False)

    def _is_free(self, path: Path) -> bool:
        if (path / _MANIFEST).is_file():
            return (path / _MANIFEST).read_text(errors="replace") == self._manifest
        return not any((path / name).exists() for name in _RESULTS)
