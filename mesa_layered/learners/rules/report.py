"""What a rule base has learned, for a person: a table of its rules, and the parts of a value."""

import collections
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mesa_layered._core.kernels import Floats
from mesa_layered.learners._action_values import ValueDecision
from mesa_layered.learners.rules import text
from mesa_layered.learners.rules.storage import RuleBase
from mesa_layered.learners.rules.terms import LINEAR_LIMIT

_MOST_ACTIONS_IN_A_LINE = 4
# A linear term is listed if its effect is large, or if it is not tiny and the evidence is clear.
_LEAST_EFFECT, _LARGE_EFFECT = 0.05, 0.2  # in standard deviations of the rewards
_LEAST_EVIDENCE = 4.0  # in standard errors
_OWN_COLUMNS = ("rule", "fitness", "exact")


class Names(NamedTuple):
    """The names of a rule base's columns and outputs. A lone output is called ``""``."""

    columns: tuple[str, ...]
    outputs: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class RuleDecision(ValueDecision):
    """What a `RuleLearner` did and why. It has the attributes of a `ValueDecision`.

    Its ``parts`` are a constant, a linear term for each feature, and each rule that holds. It has
    ``explored`` if it passed over a higher value. After ``choose``, an option counts as an action.

    Attributes:
        actions: The names or numbers of the actions, if they have any.
    """

    actions: tuple[str | float, ...] = ()

    def _choice(self) -> str:
        name = f" ({self.actions[self.action]})" if self.actions else ""
        return f"Action {self.action}{name}, {'to explore' if self.explored else 'as the best'}"


def rules_of(base: RuleBase, names: Names) -> list[text.Rule]:
    """Return the rules of a rule base, in their order there."""
    return [text.from_record(rule, names.columns) for rule in base["rules"][: base["n_rules"]]]


def remembered(base: RuleBase) -> Floats:
    """Return a row for each column of the remembered cases, in its own units."""
    axes = base["axes"][:-1, np.newaxis]
    return axes["origin"] + axes["unit"] * base["cases"][:-1, : base["n_cases"]]


def name_parts(base: RuleBase, names: Names, parts: Sequence[float]) -> dict[str, float]:
    """Name the part of a value that each term gives. The first of ``parts`` is their sum."""
    labels = [f"{name} (linear)" for name in names.columns]
    if base.shape.levels:
        labels += [f"{name} times action" for name in names.columns]
    scales = dict(zip(names.columns, base["axes"]["scale"].tolist(), strict=False))
    labels += [text.in_short(rule, scales) for rule in rules_of(base, names)]
    named: dict[str, float] = collections.defaultdict(float)
    named["always"] = parts[0] - math.fsum(parts[1 : 1 + len(labels)])
    for label, part in zip(labels, parts[1:], strict=False):
        if part:
            named[label] += part
    return dict(named)


def rule_table(base: RuleBase, names: Names) -> pd.DataFrame:
    """Return the table that `RuleLearner.rules` describes."""
    rows = [
        (
            f"{short}: {text.describe_amounts(amounts, names.outputs, _MOST_ACTIONS_IN_A_LINE)}",
            *amounts,
            fitness,
            f"{exact}: {text.describe_amounts(amounts, names.outputs, None)}",
        )
        for short, exact, amounts, fitness in _lines(base, names)
    ]
    headings = [f"action {x}" if x in _OWN_COLUMNS else x or "amount" for x in names.outputs]
    return pd.DataFrame(rows, columns=["rule", *headings, "fitness", "exact"])


def _lines(base: RuleBase, names: Names) -> Iterator[tuple[str, str, list[float], float]]:
    """Yield the conditions of each line in short and in full, its amounts and its fitness."""
    target, first_rule = base["target"], base.shape.first_rule
    weights = base["weights"].T.astype(float) * target["scale"]
    scales = dict(zip(names.columns, base["axes"]["scale"].tolist(), strict=False))
    rules = list(enumerate(rules_of(base, names), first_rule))
    for term, rule in sorted(rules, key=lambda pair: -pair[1].fitness):
        yield text.in_short(rule, scales), str(rule), weights[term].tolist(), rule.fitness
    if not base["n_cases"]:
        return
    ranges = _ranges(base, names)
    amounts = _polynomial(base, weights, ranges)
    constant = amounts.pop(()) + target["mean"] + target["level"]
    for columns, amount in sorted(amounts.items(), key=lambda pair: -abs(pair[1]).max()):
        rise = text.describe_rise(*(ranges[column] for column in columns))
        yield rise, rise, amount.tolist(), math.nan
    yield "always", "always", constant.tolist(), math.nan


def _ranges(base: RuleBase, names: Names) -> list[tuple[str, float, float]]:
    """Return for each column the round numbers between which its linear term has been at work."""
    ranges, levels = [], base["levels"]
    for column, (name, values) in enumerate(zip(names.columns, remembered(base), strict=True)):
        centre, reach = base["axes"]["centre"][column], LINEAR_LIMIT * base["axes"]["scale"][column]
        values = levels if column == base.n_features else values
        low, high = max(values.min(), centre - reach), min(values.max(), centre + reach)
        digits = -math.floor(math.log10((high - low) / 5)) if high > low else 12
        ranges.append((name, round(low, digits) + 0.0, round(high, digits) + 0.0))
    return ranges


def _polynomial(
    base: RuleBase, weights: Floats, ranges: Sequence[tuple[str, float, float]]
) -> dict[tuple[int, ...], Floats]:
    """Rewrite the linear terms that matter in features that go from 0 to 1 over their ranges.

    Returns:
        The amounts for the product of some columns: none, one or two.
    """
    n_columns = len(ranges)
    amounts: dict[tuple[int, ...], Floats] = {(): weights[0]}
    columns_of = {
        term: [term - 1] if term <= n_columns else [term - 1 - n_columns, n_columns - 1]
        for term in range(1, base.shape.first_rule)
    }
    # A product gives each of its columns a line, which must then have that column's own term too.
    listed = {term for term in columns_of if _matters(base, term)}
    listed |= {1 + column for term in listed for column in columns_of[term]}
    for term in sorted(listed):
        columns = columns_of[term]
        expanded: dict[tuple[int, ...], Any] = {(): weights[term]}
        for column in columns:
            _, low, high = ranges[column]
            start = (low - base["axes"]["centre"][column]) / base["axes"]["scale"][column]
            rise = (high - low) / base["axes"]["scale"][column]
            factors, before = (((), start), ((column,), rise)), expanded
            expanded = collections.defaultdict(float)
            for key, amount in before.items():
                for more, factor in factors:
                    expanded[key + more] += amount * factor
        for key, amount in expanded.items():
            amounts[key] = amounts.get(key, 0.0) + amount
    return amounts


def _matters(base: RuleBase, term: int) -> bool:
    sizes = abs(base["weights"][:, term])
    errors = np.sqrt(np.maximum(base["covariances"][:, term, term], 0) * base["noise"])
    return bool((sizes > np.clip(_LEAST_EVIDENCE * errors, _LEAST_EFFECT, _LARGE_EFFECT)).any())
