"""A rule base as plain data. Rules and weights are lists, and long arrays are in base 64."""

import base64
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mesa_layered._core import checks
from mesa_layered._core.records import fill, plain
from mesa_layered.learners.rules.editing import MOST_SEEDED
from mesa_layered.learners.rules.storage import (
    FIELDS,
    LARGEST_CAPACITY,
    MAX_CONDITIONS,
    SMALLEST_CAPACITY,
    TERMINAL,
    YOUNG_CASES,
    YOUNG_RULES,
    RuleBase,
    Shape,
    blank_rule_base,
)

_FIELD_KEYS = {name: name for name in FIELDS}


def _listed(base: RuleBase) -> dict[str, NDArray[Any]]:
    """Return the parts in use of the short arrays."""
    n_rules, n_terms = int(base["n_rules"]), base.n_terms
    return {
        "axes": base["axes"],
        "n_merged": base["n_merged"],
        "last_tried": base["last_tried"],
        "rules": base["rules"][:n_rules],
        "seeded": base["seeded"][:, :n_rules],
        "weights": base["weights"][:, :n_terms],
        "prior_variances": base["prior_variances"][:n_terms],
    }


def _packed(base: RuleBase) -> dict[str, NDArray[Any]]:
    """Return the parts in use of the long arrays."""
    n_terms = base.n_terms
    by_case = ("cases", "actions", "serials", "successors", "gaps", "forbidden")
    return {
        "gradients": base["gradients"][:, :n_terms],
        "covariances": base["covariances"][:, :n_terms, :n_terms],
        **{name: base[name][..., : base["n_cases"]] for name in by_case},
    }


def describe(base: RuleBase) -> dict[str, Any]:
    """Describe a rule base in what JSON can hold."""
    if base.described and base.described[0] == base.stamp:
        return base.described[1]
    data = {
        "outputs": base.shape.n_outputs,
        "fields": base.to_data(_FIELD_KEYS),
        **{name: plain(array) for name, array in _listed(base).items()},
        **{
            name: base64.b64encode(array.astype(array.dtype.newbyteorder("<")).tobytes()).decode()
            for name, array in _packed(base).items()
        },
    }
    note_described(base, data)
    return data


def note_described(base: RuleBase, data: Any) -> None:
    """Remember that a team's rule base is as some data describe it."""
    base.described = (base.stamp, data) if base.has_mates else None


def holds(base: RuleBase, data: Any) -> bool:
    """Tell whether a team's rule base is known to be as some data describe it."""
    return base.described == (base.stamp, data)


def read(data: Mapping[str, Any], shape: Shape) -> RuleBase:
    """Make what `describe` described. Kernels trust its counts, so they are all checked."""
    base = blank_rule_base(shape, False)
    base.load_data(_FIELD_KEYS, data["fields"])
    capacity = checks.whole_number(
        "Its capacity", int(base["capacity"]), SMALLEST_CAPACITY, LARGEST_CAPACITY
    )
    n_cases = checks.whole_number("Its count of cases", int(base["n_cases"]), 0, capacity)
    most = checks.whole_number("Its room", int(base["most_rules"]), YOUNG_RULES, 2 * MOST_SEEDED)
    checks.whole_number("Its count of rules", int(base["n_rules"]), 0, most)
    checks.whole_number("Its tournament", int(base["ga"]["tournament"]), 1, 1000)
    checks.whole_number("Its failures", int(base["ga"]["failures"]), 0, 3)
    checks.whole_number("Its count of all cases", int(base["n_seen"]), n_cases)
    base.resize(max(n_cases, YOUNG_CASES))
    for name, array in _listed(base).items():
        fill(array, data[name])
    for name, array in _packed(base).items():
        values = np.frombuffer(base64.b64decode(data[name]), array.dtype.newbyteorder("<"))
        if values.size != array.size or not np.isfinite(values).all():
            raise ValueError(f"its {name} should be {array.size} finite numbers.")
        array[...] = values.reshape(array.shape)
    if not _is_sound(base):
        raise ValueError("its rule base has a value that is out of range.")
    base.count_visits()
    return base


def _is_sound(base: RuleBase) -> bool:
    shape, n_cases, rules = base.shape, int(base["n_cases"]), base["rules"][: base["n_rules"]]
    columns, successors = rules["conditions"]["column"], base["successors"][:n_cases]
    n_actions = len(shape.levels) or shape.n_outputs
    return bool(
        ((rules["n_conditions"] >= 0) & (rules["n_conditions"] <= MAX_CONDITIONS)).all()
        and (shape.n_columns or not rules["n_conditions"].any())
        and ((columns >= 0) & (columns < max(shape.n_columns, 1))).all()
        and ((successors >= TERMINAL) & (successors < n_cases)).all()
        and (base["actions"][:n_cases] < n_actions).all()
        and (np.minimum(base["axes"]["unit"], base["axes"]["scale"]) >= 0).all()
        and base["target"]["scale"] > 0
        and base["noise"] > 0
    )
