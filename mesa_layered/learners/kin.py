"""Which learners can have a child together, or take on what another has saved."""

from collections.abc import Sequence
from typing import Any

from mesa_layered.learners.features import feature_names, numbered


def fitting_features(
    data: dict[str, Any], kind: str, n_actions: int, features: tuple[str, ...]
) -> tuple[str, ...]:
    """Return a saved learner's features, if it fits the learner that is to take it on."""
    if data["learner"] != kind:
        raise ValueError(f"it was made for a {data['learner']} learner, not a {kind} learner.")
    saved = feature_names(data["features"]) if data["features"] else features
    if data["n_actions"] != n_actions:
        raise ValueError(f"it was made for {data['n_actions']} actions, not {n_actions}.")
    if features and len(saved) != len(features):
        raise ValueError(f"it was made for situations of length {len(saved)}, not {len(features)}.")
    if len({features, saved} - {(), numbered(len(saved))}) > 1:
        raise ValueError(f"it was made for the features {saved}, not {features}.")
    return saved


def require_alike(family: Sequence[tuple[int, tuple[str, ...]]]) -> None:
    """Refuse learners, each given as its number of actions and its features, that do not match."""
    shapes = {(actions, len(features)) for actions, features in family}
    if len({actions for actions, _ in shapes}) > 1 or len({n for _, n in shapes} - {0}) > 1:
        raise ValueError(
            "Parents and child must have the same numbers of actions and features, "
            f"got {sorted(shapes)}."
        )
    named = {features for _, features in family} - {numbered(n) for _, n in shapes}
    if len(named) > 1:
        raise ValueError(f"Parents and child must name their features alike, got {sorted(named)}.")
