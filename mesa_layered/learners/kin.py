"""Which learners can have a child together."""

from collections.abc import Sequence

from mesa_layered.learners.features import numbered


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
