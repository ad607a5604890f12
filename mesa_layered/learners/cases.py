"""Cases as plain values, outside any case base, and as tables."""

import math
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mesa_layered import checks
from mesa_layered.kernels import Floats
from mesa_layered.learners.features import CASE_COLUMNS, feature_names, numbered

LARGEST = 1e100
"""The largest size of a feature or a reward: squares of it still add up without overflow."""

_UNFIT = (str, bytes, Mapping, Set)


class Case(NamedTuple):
    """A situation and the action to take in it. Fitness is the mean of ``uses`` rewards."""

    situation: Sequence[float]
    action: int
    fitness: float = math.nan
    uses: int = 0


class Cases(NamedTuple):
    """Many cases, by column. ``situations`` has a row for each case and a column per feature.

    A case without uses has the preset's fitness for untried cases: minus infinity by default.
    """

    situations: Floats
    actions: NDArray[np.int64]
    fitness: Floats
    uses: NDArray[np.int64]

    def case(self, index: int) -> Case:
        """Return one case."""
        return Case(
            tuple(self.situations[index].tolist()),
            int(self.actions[index]),
            float(self.fitness[index]),
            int(self.uses[index]),
        )


def join(parts: Iterable[Cases]) -> Cases:
    """Put several sets of cases end to end."""
    return Cases(*map(np.concatenate, zip(*parts, strict=True)))


def to_frame(cases: Cases, features: Sequence[str]) -> pd.DataFrame:
    """Make a table with a column per feature, then action, fitness and uses."""
    return pd.DataFrame(cases.situations, columns=list(features)).assign(
        action=cases.actions,
        fitness=np.where(np.isfinite(cases.fitness), cases.fitness, np.nan),
        uses=cases.uses,
    )


def read_table(
    frame: pd.DataFrame, features: tuple[str, ...], n_actions: int
) -> tuple[tuple[str, ...], Cases]:
    """Return the features and the cases of a table, for a learner that may know its features."""
    if not isinstance(frame, pd.DataFrame):
        raise TypeError(f"cases must be a pandas DataFrame, got {type(frame).__name__}.")
    frame, names = _tidy_columns(frame, features), features
    if frame.columns.has_duplicates:
        raise ValueError(f"The table of cases repeats a column: {list(frame.columns)}.")
    if names == numbered(len(names)) and not (names and set(names) <= set(frame.columns)):
        names = feature_names([name for name in frame.columns if name not in CASE_COLUMNS])
    if features and len(names) != len(features):
        raise ValueError(
            f"The table of cases has {len(names)} features, but this learner has {len(features)}."
        )
    return names, _from_frame(frame, names, n_actions)


def _tidy_columns(frame: pd.DataFrame, features: Sequence[str]) -> pd.DataFrame:
    """Undo what a trip through a spreadsheet or a CSV file does to the headings of cases."""

    def tidy(heading: object) -> str:
        plain = str(heading).strip().lower()
        return plain if plain in CASE_COLUMNS and heading not in features else str(heading)

    return frame.rename(columns=tidy).drop(columns="Unnamed: 0", errors="ignore")


def _from_frame(frame: pd.DataFrame, features: Sequence[str], n_actions: int) -> Cases:
    """Check a table of cases and read it.

    A row with a fitness counts as one use unless it says otherwise. A row without is untried.
    """
    actions = _whole_column(frame, "action", n_actions - 1)
    situations = np.column_stack([_column(frame, name) for name in features])
    fitness = np.full(len(frame), np.nan)
    if "fitness" in frame:
        fitness = _column(frame, "fitness", may_be_empty=True)
    uses = _whole_column(frame, "uses", 10**12) if "uses" in frame else 1
    return Cases(situations, actions, fitness, np.where(np.isnan(fitness), 0, uses))


def as_values(situation: object, features: Sequence[str] | None) -> Sequence[Any]:
    """Return the values of any ordered collection, as yet unchecked."""
    if isinstance(situation, pd.Series | pd.DataFrame):
        by_name = features and {*situation.axes[-1]} == {*features}
        situation = (situation[list(features or ())] if by_name else situation).to_numpy()
    if isinstance(situation, np.ndarray):
        situation = situation.tolist()
    if isinstance(situation, list):
        return situation
    if not isinstance(situation, Iterable) or isinstance(situation, _UNFIT):
        raise TypeError(
            f"A situation must be a sequence of numbers, got {situation!r}. "
            "Put its values in a list, even a single one."
        )
    return tuple(situation)


class SituationLengthError(ValueError):
    """A situation has more or fewer features than the learner's others."""


def check_situation(situation: object, features: Sequence[str] | None) -> tuple[float, ...]:
    """Return a situation as floats, or raise an error that says what is wrong with it."""
    values = as_values(situation, features)
    if features is not None and len(values) != len(features):
        raise SituationLengthError(
            f"The situation has length {len(values)}, but this learner's situations have "
            f"length {len(features)}. Give the same features in the same order every time."
        )
    return tuple(
        checks.number(
            f"Feature {features[index] if features else index} of the situation",
            int(value) if isinstance(value, bool | np.bool_) else value,
            -LARGEST,
            LARGEST,
        )
        for index, value in enumerate(values)
    )


def _column(frame: pd.DataFrame, name: str, may_be_empty: bool = False) -> Floats:
    if name not in frame:
        raise ValueError(
            f"The table of cases has no column {name!r}. Its columns are {list(frame.columns)}."
        )
    column = frame[name]
    values = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan, copy=True)
    fine = (np.abs(values) <= LARGEST) | (may_be_empty & column.isna().to_numpy())
    _require(fine, column, "a finite number")
    return values


def _whole_column(frame: pd.DataFrame, name: str, most: int) -> NDArray[np.int64]:
    values = _column(frame, name)
    fine = (values == np.floor(values)) & (values >= 0) & (values <= most)
    _require(fine, frame[name], f"a whole number from 0 to {most}")
    return values.astype(np.int64)


def _require(fine: NDArray[np.bool_], column: "pd.Series[float]", expected: str) -> None:
    if not fine.all():
        row = int(np.argmin(fine))
        raise ValueError(
            f"Column {column.name!r} of the table of cases holds {column.tolist()[row]!r} "
            f"in row {column.index[row]}. It must be {expected}."
        )
