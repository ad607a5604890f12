"""Cases as plain values, outside any case base, and as tables."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mesa_layered._core.kernels import Floats
from mesa_layered.learners._masks import list_values, name_forbidden
from mesa_layered.learners._validation import (
    CASE_COLUMNS,
    LARGEST,
    Features,
    feature_names,
    numbered,
    plain_heading,
)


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
    frame: pd.DataFrame, features: Features, n_actions: int
) -> tuple[tuple[str, ...], Cases]:
    """Return the features and the cases of a table, for a learner that may know its features."""
    if not isinstance(frame, pd.DataFrame):
        raise TypeError(f"cases must be a pandas DataFrame, got {type(frame).__name__}.")
    names = features or ()
    frame = _tidy_columns(frame, names)
    if frame.columns.has_duplicates:
        raise ValueError(f"The table of cases repeats a column: {list(frame.columns)}.")
    if names == numbered(len(names)) and not (names and set(names) <= set(frame.columns)):
        names = feature_names([name for name in frame.columns if name not in CASE_COLUMNS])
    if features is not None and len(names) != len(features):
        raise ValueError(
            f"The table of cases has {len(names)} features, but this learner has {len(features)}."
        )
    return names, _from_frame(frame, names, n_actions)


def _tidy_columns(frame: pd.DataFrame, features: Sequence[str]) -> pd.DataFrame:
    """Undo what a trip through a spreadsheet or a CSV file does to the headings of cases."""
    known = {plain_heading(name): name for name in (*features, *CASE_COLUMNS)}

    def tidy(heading: object) -> str:
        if heading in features:
            return str(heading)
        return known.get(plain_heading(heading), str(heading).replace("\ufeff", "").strip())

    return frame.rename(columns=tidy).drop(columns="Unnamed: 0", errors="ignore")


def _from_frame(frame: pd.DataFrame, features: Sequence[str], n_actions: int) -> Cases:
    """Check a table of cases and read it.

    A row with a fitness counts as one use unless it says otherwise. A row without is untried.
    """
    actions = _whole_column(frame, "action", n_actions - 1)
    situations = np.empty((len(frame), len(features)))
    for place, name in enumerate(features):
        situations[:, place] = _column(frame, name)
    fitness = np.full(len(frame), np.nan)
    if "fitness" in frame:
        fitness = _column(frame, "fitness", may_be_empty=True)
    uses = _whole_column(frame, "uses", 10**12) if "uses" in frame else 1
    return Cases(situations, actions, fitness, np.where(np.isnan(fitness), 0, uses))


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


class Reason(IntEnum):
    """Why a case learner took an action."""

    MATCHED = 1
    """The nearest case was close enough."""
    NEW = 2
    """No case was close enough, so the situation became a new case."""
    EXPLORED = 3
    """A rival of the nearest case was tried, since less is known about it."""
    GUESSED = 4
    """The learner was frozen and had no case with an allowed action."""
    BLENDED = 5
    """The fuzzy cases around the situation favoured it."""
    RANDOM = 6
    """It was drawn at random, to see whether the world has changed."""


@dataclass(frozen=True, kw_only=True)
class CaseDecision:
    """What a case learner did and why. ``str()`` gives it as a sentence.

    Attributes:
        features: The names of the situation's values.
        situation: What the learner was shown.
        action: What it chose.
        reason: Which rule chose it.
        nearest: The fittest of the nearest cases as it stood then, if there was any case. It has a
            forbidden action only if all those cases had.
        distance: How far that case was.
        threshold: How far it could have been and still applied.
        reward: What the action earned, or None before `reward`.
        votes: With fuzzy cases, what those around expected of each action.
        forbidden: The actions that its mask ruled out.
    """

    features: tuple[str, ...]
    situation: tuple[float, ...]
    action: int
    reason: Reason
    nearest: Case | None
    distance: float
    threshold: float
    reward: float | None
    votes: tuple[float, ...] = ()
    forbidden: tuple[int, ...] = ()

    def __str__(self) -> str:
        earned = "" if self.reward is None else f" It earned {self.reward:.4g}."
        where = f" in {self._named(self.situation)}" if self.features else ""
        return (
            f"Action {self.action}{where}: {self._why()}.{name_forbidden(self.forbidden)}{earned}"
        )

    def _why(self) -> str:
        case = self.nearest
        if case is None:
            lack = "no case had an allowed action" if self.forbidden else "there were no cases yet"
            return f"a random action, since {lack}"
        record = f"fitness {case.fitness:.4g} over {case.uses} uses" if case.uses else "untried"
        is_forbidden = case.action in self.forbidden
        record += ", but forbidden" if is_forbidden else ""
        kind = "allowed case" if self.forbidden and not is_forbidden else "case"
        nearest = f"the fittest {kind} had action {case.action} ({record})"
        if self.features:
            nearest = (
                f"the nearest {kind}, {self._named(tuple(case.situation))} -> {case.action} "
                f"({record}), was at distance {self.distance:.3g}"
            )
        if self.reason is Reason.BLENDED:
            voters = "the cases around it" if self.features else "its cases"
            votes = list_values(self.votes, self.forbidden)
            return f"{voters} expected {votes} of the actions; {nearest}"
        if self.reason is Reason.NEW and not self.features:
            return f"a new case, since {nearest}, which is too unfit to apply"
        if self.reason is Reason.NEW:
            return f"a new case, since {nearest}, beyond its threshold of {self.threshold:.3g}"
        if is_forbidden:
            return f"{nearest}, so an allowed action was tried"
        if self.reason is Reason.RANDOM:
            return f"{nearest}, but this action was drawn at random, to notice any change"
        if self.reason is Reason.EXPLORED:
            there = " there" if self.features else ""
            return f"{nearest}, but this action had been tried less{there}"
        if self.features and math.isfinite(self.threshold):
            return f"{nearest}, within its threshold of {self.threshold:.3g}"
        return nearest

    def _named(self, situation: tuple[float, ...]) -> str:
        pairs = zip(self.features, situation, strict=True)
        return "(" + ", ".join(f"{name}={value:.4g}" for name, value in pairs) + ")"
