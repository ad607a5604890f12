"""The folder of one experiment. It keeps each run as it ends, and never mixes experiments."""

import contextlib
import itertools
import json
import os
import sqlite3
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np

from mesa_layered import saved
from mesa_layered.experiments.run import Outcome
from mesa_layered.experiments.workers import Task

_MANIFEST, _STORE = "experiment.json", "runs.sqlite"
_RESULTS = ("runs.csv", "summary.csv", "summary.md", "summary.tex", "report.html", _STORE)


class ResultFolder:
    """A place for an experiment, checked before it runs. Use it in a ``with`` statement.

    Args:
        path: The folder. It may hold an earlier run of the experiment, with as many seeds or fewer.
        experiment: Everything that the results depend on, with the number of ``seeds``.
        or_next: Whether to try ``path-2``, ``path-3`` and so on if ``path`` is taken.

    Raises:
        ValueError: The folder holds other results, or cannot be written.
    """

    def __init__(self, path: Path, experiment: Mapping[str, Any], *, or_next: bool = False) -> None:
        path = path.expanduser()
        self._experiment = json.loads(json.dumps(experiment))
        others = (path.with_name(f"{path.name}-{number}") for number in itertools.count(2))
        places = itertools.chain([path], others) if or_next else [path]
        self.path = next((place for place in places if not self._objection(place)), path)
        saved.check_writable(self.path)
        if objection := self._objection(self.path):
            raise ValueError(f"{self.path} {objection}. Choose another folder, or remove that one.")

    def __enter__(self) -> Self:
        self.path.mkdir(parents=True, exist_ok=True)
        if not (self.path / _MANIFEST).exists():
            self._write_manifest()
        with self._explained():
            self._store = sqlite3.connect(self.path / _STORE, timeout=0, isolation_level=None)
            try:
                # Exclusive, to keep out a second command, and to work on a network drive.
                self._store.executescript(
                    "PRAGMA locking_mode=EXCLUSIVE; PRAGMA journal_mode=WAL; "
                    "PRAGMA synchronous=NORMAL; CREATE TABLE IF NOT EXISTS runs "
                    "(variant, seed, outcome, PRIMARY KEY (variant, seed))"
                )
                self._write_manifest()
            except BaseException:
                self._store.close()
                raise
        return self

    def __exit__(self, *error: object) -> None:
        self._store.close()

    def kept(self) -> dict[Task, Outcome]:
        """Return the runs that have ended well."""
        outcomes = {}
        with self._explained():
            for variant, seed, text in self._store.execute("SELECT * FROM runs"):
                metrics, history = json.loads(text)
                outcomes[variant, seed] = Outcome(
                    metrics, {k: np.array(v) for k, v in history.items()}
                )
        return outcomes

    def keep(self, task: Task, outcome: Outcome) -> None:
        """Store a run that has ended well."""
        text = json.dumps([outcome.metrics, {k: v.tolist() for k, v in outcome.history.items()}])
        with self._explained():
            self._store.execute("INSERT INTO runs VALUES (?, ?, ?)", (*task, text))

    def _write_manifest(self) -> None:
        saved.write_whole(self.path / _MANIFEST, json.dumps(self._experiment, indent=2) + "\n")

    def _objection(self, path: Path) -> str | None:
        if not os.path.isfile(path / _MANIFEST):  # noqa: PTH113  # unlike Path's, it never raises
            taken = [name for name in _RESULTS if os.path.exists(path / name)]  # noqa: PTH110
            return f"holds a {taken[0]} of another experiment" if taken else None
        try:
            theirs = dict(json.loads((path / _MANIFEST).read_bytes()))
            theirs["seeds"] = max(theirs["seeds"], self._experiment["seeds"])
        except (ValueError, TypeError, KeyError):
            return f"holds an {_MANIFEST} of another experiment, or a damaged one"
        differing = [key for key, ours in self._experiment.items() if theirs.get(key) != ours]
        return f"holds another experiment, with other {', '.join(differing)}" if differing else None

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            if "locked" in str(error):
                raise ValueError(f"Another command is running in {self.path}.") from None
            if not isinstance(error, sqlite3.OperationalError):
                raise ValueError(
                    f"{self.path / _STORE} is damaged. Remove it to run anew."
                ) from None
            raise OSError(f"Cannot write to {self.path / _STORE}: {error}.") from None
