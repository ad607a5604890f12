"""Checking situations and the names of features, and that two learners fit each other."""

import functools
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from mesa_layered._core import checks
from mesa_layered._core.kernels import Vector, kernel

CASE_COLUMNS = ("action", "fitness", "uses")
MAX_FEATURES = 1_000
LARGEST = 1e100
"""The largest size of a feature or a reward: squares of it still add up without overflow."""

Features: TypeAlias = tuple[str, ...] | None
"""A learner's features: None until they are known, and empty if it acts with no situation."""

UNFIT = (str, bytes, Mapping, Set)
"""What can be iterated over, but is no sequence of numbers."""


@functools.cache
def numbered(count: int) -> tuple[str, ...]:
    """Return the names of features that the user has not named."""
    return tuple(f"x{index}" for index in range(count))


def feature_names(features: Sequence[str] | int) -> tuple[str, ...]:
    """Check the names of features, or number a count of them."""
    if isinstance(features, str) or not isinstance(features, Iterable):
        return numbered(checks.whole_number("The number of features", features, 0, MAX_FEATURES))
    names = tuple(features)
    checks.whole_number("The number of features", len(names), 0, MAX_FEATURES)
    if not all(isinstance(name, str) for name in names):
        raise TypeError(f"The names of features must be text, got {names}.")
    if len({*names, *CASE_COLUMNS}) < len(names) + len(CASE_COLUMNS):
        raise ValueError(
            f"The names of features must differ from each other and from {CASE_COLUMNS}, "
            f"got {names}."
        )
    return names


def features_to_data(features: Features) -> list[str] | int:
    """Return features as a file holds them: 0 for no situation, and an empty list if unknown."""
    return 0 if features == () else list(features or ())


def saved_features(data: Mapping[str, Any]) -> Features:
    """Return the features of a saved learner. See `features_to_data`."""
    return feature_names(data["features"]) if data["features"] or data["features"] == 0 else None


def fitting_features(
    data: dict[str, Any], kind: str, n_actions: int, features: Features
) -> Features:
    """Return a saved learner's features, if it fits the learner that is to take it on."""
    if data["learner"] != kind:
        raise ValueError(f"it was made for a {data['learner']} learner, not a {kind} learner.")
    saved = saved_features(data)
    if data["n_actions"] != n_actions:
        raise ValueError(f"it was made for {data['n_actions']} actions, not {n_actions}.")
    if saved is None or features is None:
        return features if saved is None else saved
    if len(saved) != len(features):
        raise ValueError(f"it was made for situations of length {len(saved)}, not {len(features)}.")
    if len({features, saved} - {numbered(len(saved))}) > 1:
        raise ValueError(f"it was made for the features {saved}, not {features}.")
    return saved


def require_alike(family: Sequence[tuple[int, Features]]) -> None:
    """Refuse learners, each given as its number of actions and its features, that do not match."""
    known = {features for _, features in family if features is not None}
    if len({actions for actions, _ in family}) > 1 or len({*map(len, known)}) > 1:
        shapes = {(actions, len(features or ())) for actions, features in family}
        raise ValueError(
            "Parents and child must have the same numbers of actions and features, "
            f"got {sorted(shapes)}."
        )
    named = {features for features in known if features != numbered(len(features))}
    if len(named) > 1:
        raise ValueError(f"Parents and child must name their features alike, got {sorted(named)}.")


def plain_heading(heading: object) -> str:
    """Return a heading without what a spreadsheet or a typist adds: case, spaces and a BOM."""
    return " ".join(str(heading).replace("\ufeff", "").replace("_", " ").split()).casefold()


def find_features(headings: list[Any], features: Sequence[str]) -> list[int] | None:
    """Return the place of each feature among some headings, or None if they name no feature.

    Raises:
        ValueError: They name only some of the features, or one of them twice.
    """
    if headings == list(features):
        return None
    plain, found = [*map(plain_heading, headings)], []
    for name in features:
        among, wanted = (headings, name) if name in headings else (plain, plain_heading(name))
        found.append([place for place, heading in enumerate(among) if heading == wanted])
    if not any(found):
        return None
    places = [place for matches in found for place in matches[:1]]
    if {*map(len, found)} != {1} or len(set(places)) < len(places):
        if tuple(features) == numbered(len(features)):  # the user has not named them
            return None
        raise ValueError(
            f"The headings {headings} must name each of the features {tuple(features)} once."
        )
    return places


def as_values(situation: object, features: Sequence[str] | None) -> Sequence[Any]:
    """Return the values of any ordered collection, as yet unchecked."""
    if isinstance(situation, pd.Series | pd.DataFrame):
        places = find_features(list(situation.axes[-1]), features or ())
        situation = situation.to_numpy()[..., slice(None) if places is None else places]
    if isinstance(situation, np.ndarray):
        situation = situation.tolist()
    if isinstance(situation, list):
        return situation
    if not isinstance(situation, Iterable) or isinstance(situation, UNFIT):
        raise TypeError(
            f"A situation must be a sequence of numbers, got {situation!r}. "
            "Put its values in a list, even a single one."
        )
    return tuple(situation)


class SituationLengthError(ValueError):
    """A situation has more or fewer features than the learner's others."""


def check_situation(situation: object, features: Sequence[str] | None) -> tuple[float, ...]:
    """Return a situation as floats, or raise an error that says what is wrong with it.

    None is no situation. It gives no floats, and suits a learner that has no features as yet.
    """
    if situation is None and features:
        raise TypeError(
            "A situation must be a sequence of numbers, got none, and this learner has features. "
            "Give a situation in every call of act(), or in none."
        )
    if situation is None:
        return ()
    values = as_values(situation, features)
    if features is None and not values:
        raise ValueError(
            "A situation must be at least one number. For a learner that needs none, call act() "
            "with no situation."
        )
    if features == () and values:
        raise SituationLengthError(
            "This learner acts with no situation, as it did so before or has features=0, but it "
            "got one. Give a situation in every call of act(), or in none."
        )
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


@kernel
def is_valid_situation(situation: Vector, length: int) -> bool:
    """Tell whether a situation has this length and only finite values. See `check_situation`."""
    is_valid = len(situation) == length
    for value in situation:
        is_valid &= abs(value) <= LARGEST
    return is_valid
