"""The folder of one experiment. It keeps each run as it ends, and never mixes experiments."""

import contextlib
import itertools
import json
import os
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np

from mesa_layered._core import saved
from mesa_layered.experiments._execution.inputs import FileRecord, Files
from mesa_layered.experiments._execution.run import Outcome, Task

Recheck: TypeAlias = Callable[[dict[Task, Outcome]], list[str]]

_MANIFEST, _STORE = "experiment.json", "runs.sqlite"
_RESULTS = ("runs.csv", "summary.csv", "summary.md", "summary.tex", "report.html", _STORE)
# The lock is exclusive to keep out a second command, and to work on a network drive.
_SET_UP = """
    PRAGMA locking_mode=EXCLUSIVE; PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL;
    CREATE TABLE IF NOT EXISTS runs (variant, seed, outcome, PRIMARY KEY (variant, seed));
    CREATE TABLE IF NOT EXISTS files (name PRIMARY KEY, digest);
    BEGIN EXCLUSIVE; COMMIT;
"""


class ResultFolder:
    """A place for an experiment. `claim` it in a ``with`` statement before anything is run.

    Args:
        path: The folder. It may hold an earlier run of the experiment, with as many seeds or fewer.
        experiment: Everything that the results depend on, with the number of ``seeds``.
        or_next: Whether to try ``path-2``, ``path-3`` and so on if ``path`` is taken.

    Raises:
        ValueError: The folder holds other results, or cannot be written.
    """

    def __init__(self, path: Path, experiment: Mapping[str, Any], *, or_next: bool = False) -> None:
        self.path = self._first = path.expanduser()
        self._or_next, self._experiment = or_next, json.loads(json.dumps(experiment))
        saved.check_writable(self.path)
        if not or_next and (objection := self._objection()):
            raise self._refusal(objection)

    @contextlib.contextmanager
    def claim(self, opened: Files, recheck: Recheck) -> Iterator[Self]:
        """Lock the folder, and check it under the lock.

        Args:
            opened: The files that the rehearsal read.
            recheck: Gets the runs that the folder holds, and returns what in them does not repeat.
        """
        for number in itertools.count(2):
            if not (objection := self._objection() or self._try_to_claim(opened, recheck)):
                break
            if not self._or_next:
                raise self._refusal(objection)
            self.path = self._first.with_name(f"{self._first.name}-{number}")
        with contextlib.closing(self._store):
            self._write_manifest()
            self._note_files(opened)
            try:
                yield self
            except ValueError:
                if self._is_new and not self.kept():  # so that the corrected call can have it
                    for name in (_STORE, f"{_STORE}-wal", _MANIFEST):
                        with contextlib.suppress(OSError):
                            (self.path / name).unlink()
                raise

    def kept(self) -> dict[Task, Outcome]:
        """Return the runs that have ended well."""
        outcomes = {}
        with self._explained():
            for variant, seed, text in self._store.execute("SELECT * FROM runs"):
                metrics, history, timings = json.loads(text)
                curves = {name: np.array(values) for name, values in history.items()}
                outcomes[variant, seed] = Outcome(metrics, curves, timings=tuple(timings))
        return outcomes

    def keep(self, task: Task, outcome: Outcome) -> None:
        """Store a run that has ended well, unless a file has changed since the others read it."""
        self._note_files(outcome.files)
        history = {name: values.tolist() for name, values in outcome.history.items()}
        text = json.dumps([outcome.metrics, history, outcome.timings])
        with self._explained():
            self._store.execute("INSERT INTO runs VALUES (?, ?, ?)", (*task, text))

    def drop_new_runs(self) -> None:
        """Drop the runs of an experiment that began with this call, as it cannot be repeated."""
        if self._is_new:
            self._store.execute("DELETE FROM runs")

    def _try_to_claim(self, opened: Files, recheck: Recheck) -> str | None:
        """Take the lock, or else say what is in the way."""
        saved.check_writable(self.path)
        self._is_new = saved.write_new(self.path / _MANIFEST, self._manifest())
        if objection := self._objection():  # another command may have been quicker
            return objection
        with self._explained(), contextlib.ExitStack() as unless_claimed:
            self._store = sqlite3.connect(self.path / _STORE, timeout=0, isolation_level=None)
            unless_claimed.callback(self._store.close)
            self._store.executescript(_SET_UP)
            if objection := self._objection() or self._outdated(opened, recheck):
                return objection
            unless_claimed.pop_all()
        return None

    def _outdated(self, opened: Files, recheck: Recheck) -> str | None:
        """Read the record of the files, and say if the kept runs no longer fit."""
        if not (kept := self.kept()):
            self._store.execute("DELETE FROM files")
        self._files = FileRecord(self.path, dict(self._store.execute("SELECT * FROM files")))
        if kept and (file := self._files.first_change(opened)):
            return f"holds runs from before a change to {file}"
        if kept and (differing := recheck(kept)):
            return f"holds runs whose {', '.join(differing)} would now be different"
        return None

    def _note_files(self, opened: Files) -> None:
        if new := self._files.add(opened):
            with self._explained():
                self._store.execute("BEGIN")
                self._store.executemany("REPLACE INTO files VALUES (?, ?)", new.items())
                self._store.execute("COMMIT")

    def _manifest(self) -> str:
        return json.dumps(self._experiment, indent=2) + "\n"

    def _write_manifest(self) -> None:
        if not self._is_new:
            saved.write_whole(self.path / _MANIFEST, self._manifest())

    def _refusal(self, objection: str) -> ValueError:
        return ValueError(f"{self.path} {objection}. Choose another folder, or remove that one.")

    def _objection(self) -> str | None:
        path = self.path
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
