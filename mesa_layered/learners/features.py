"""The names of a situation's values."""

from collections.abc import Iterable, Sequence

from mesa_layered import checks

CASE_COLUMNS = ("action", "fitness", "uses")
MAX_FEATURES = 1_000


def numbered(count: int) -> tuple[str, ...]:
    """Return the names of features that the user has not named."""
    return tuple(f"x{index}" for index in range(count))


def feature_names(features: Sequence[str] | int) -> tuple[str, ...]:
    """Check the names of features, or number a count of them."""
    if isinstance(features, str) or not isinstance(features, Iterable):
        return numbered(checks.whole_number("The number of features", features, 1, MAX_FEATURES))
    names = tuple(features)
    checks.whole_number("The number of features", len(names), 1, MAX_FEATURES)
    if not all(isinstance(name, str) for name in names):
        raise TypeError(f"The names of features must be text, got {names}.")
    if len({*names, *CASE_COLUMNS}) < len(names) + len(CASE_COLUMNS):
        raise ValueError(
            f"The names of features must differ from each other and from {CASE_COLUMNS}, "
            f"got {names}."
        )
    return names
