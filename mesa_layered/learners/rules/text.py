"""Rules as a person writes and reads them, and their conversion to and from records."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np

from mesa_layered._core import checks
from mesa_layered._core.kernels import Record, Records
from mesa_layered.learners._validation import LARGEST, plain_heading
from mesa_layered.learners.rules.storage import MAX_CONDITIONS, RULE

_SHARP = 1e300  # the slope of a condition with no margin
_LARGEST_AMOUNT = 1e30
_OPERATORS = (">", ">=", "<", "<=")
_NUMBER = r"[-+]?\s*(?:\d+(?:\.\d+)?|\.\d+)(?:e[-+]?\d+)?"
_PLAIN_SIGNS = str.maketrans({"\N{MINUS SIGN}": "-", "≥": ">=", "≤": "<=", "\ufeff": ""})


class Condition(NamedTuple):
    """A test of one feature, such as ``Condition("wind", ">", 0.6)``.

    Attributes:
        feature: Its name. For ordered actions, ``"action"`` is a feature too.
        operator: One of ``>``, ``>=``, ``<`` and ``<=``.
        threshold: The value to compare with.
        margin: With a margin, the condition is fuzzy. It holds by half at the threshold, and fully
            or not at all from so far on either side.
    """

    feature: str
    operator: str
    threshold: float
    margin: float = 0.0

    def __str__(self) -> str:
        margin = f" ± {_rounded(self.margin, self.margin / 100)}" if self.margin else ""
        threshold = _rounded(self.threshold, self.margin / 100)
        return f"{self.feature} {self.operator} {threshold}{margin}"


class Rule(NamedTuple):
    """The conditions of a rule, as an `InnerGA`'s operators get and return them.

    Attributes:
        conditions: At most four. The rule holds to the product of their degrees.
        fitness: The squared error that the rule explains, over that of the noise, less a cost for
            each of its conditions and weights.
    """

    conditions: tuple[Condition, ...]
    fitness: float = 0.0

    def __str__(self) -> str:
        return f"if {' and '.join(map(str, self.conditions))}" if self.conditions else "always"


def from_record(rule: Record, columns: Sequence[str]) -> Rule:
    """Return a rule of a rule base, with its conditions in the order of their features."""
    conditions = []
    stored = rule["conditions"][: rule["n_conditions"]].tolist()
    for column, at_threshold, threshold, slope in sorted(stored, key=lambda x: (x[0], x[3] < 0)):
        operator = ">" if slope > 0 else "<"
        if abs(slope) >= _SHARP:
            found = operator + ("=" if at_threshold else ""), threshold, 0.0
        else:
            found = operator, threshold + (0.5 - at_threshold) / slope, 0.5 / abs(slope)
        conditions.append(Condition(columns[column], *found))
    return Rule(tuple(conditions), float(rule["fitness"]))


def to_records(rules: Sequence[Rule], columns: Sequence[str]) -> Records:
    """Check rules, and return them as a rule base holds them."""
    records = np.zeros(len(rules), RULE)
    for record, rule in zip(records, rules, strict=True):
        if not isinstance(rule, Rule) or not all(isinstance(x, Condition) for x in rule.conditions):
            raise TypeError(f"Expected a Rule with a tuple of Conditions, got {rule!r}.")
        if len(rule.conditions) > MAX_CONDITIONS:
            raise ValueError(f"A rule has at most {MAX_CONDITIONS} conditions, got '{rule}'.")
        record["n_conditions"] = len(rule.conditions)
        for place, (feature, operator, threshold, margin) in enumerate(rule.conditions):
            checks.one_of("operator", operator, _OPERATORS)
            margin = checks.number("A margin", margin, 0, LARGEST)
            slope = min(0.5 / margin, _SHARP) if margin else _SHARP
            record["conditions"][place] = (
                columns.index(checks.one_of("feature", feature, columns)),
                0.5 if margin else float(operator.endswith("=")),
                checks.number("A threshold", threshold, -LARGEST, LARGEST),
                slope if operator.startswith(">") else -slope,
            )
    return records


def in_short(rule: Rule, scales: dict[str, float]) -> str:
    """Describe a rule without its margins. Of two conditions that are alike, the stricter stays."""
    strictest: dict[tuple[str, str], Condition] = {}
    for condition in rule.conditions:
        key, sign = (condition.feature, condition.operator[0]), -1 if "<" in condition[1] else 1
        if sign * condition.threshold >= sign * strictest.get(key, condition).threshold:
            strictest[key] = condition
    tests = [
        f"{name} {operator} {_rounded(threshold, margin and scales[name] / 10)}"
        for name, operator, threshold, margin in strictest.values()
    ]
    return f"if {' and '.join(tests)}" if tests else "always"


def describe_rise(*ranges: tuple[str, float, float]) -> str:
    """Describe a linear term or a product of two, given each one's feature and range."""
    rises = [f"{name} rises from {low:.12g} to {high:.12g}" for name, low, high in ranges]
    if len(set(rises)) < len(rises):
        return f"as {rises[0]} (squared)"
    return f"as {' and '.join(rises)}"


def describe_amounts(amounts: Sequence[float], outputs: Sequence[str], most: int | None) -> str:
    """List what a rule adds to each output; with ``most``, only so many that stand out."""
    largest, spread = max(map(abs, amounts)), max(amounts) - min(amounts)
    unit = (spread if spread > 1e-4 * largest else largest) / (1000 if most is None else 10)
    places = sorted(range(len(amounts)), key=lambda place: -amounts[place])
    if most is not None:
        weightiest = sorted(places, key=lambda place: -abs(amounts[place]))[:most]
        places = [x for x in places if x in weightiest and abs(amounts[x]) >= largest / 8]
    return ", ".join(f"{outputs[x]} {_rounded(amounts[x], unit, '+')}".lstrip() for x in places)


def _rounded(number: float, unit: float, sign: str = "") -> str:
    """Write a number to the digit that is worth at most a unit, or in full if the unit is 0."""
    if unit:
        number = round(number, -math.floor(math.log10(unit)))
    return f"{number + 0.0:{sign}.12g}"


def parse_rules(
    lines: Iterable[str], columns: Sequence[str], outputs: Sequence[str]
) -> list[tuple[Rule, list[float]]]:
    """Read lines of rules. Return each rule with the amount that it adds to each output."""
    parsed = []
    for number, line in enumerate(lines, 1):
        text = line.translate(_PLAIN_SIGNS).strip()
        if text and not text.startswith("#"):
            try:
                parsed.append(_Parser(text, columns, outputs).read_line())
            except ValueError as error:
                raise ValueError(f"Line {number}, {text!r}: {error}") from None
    return parsed


class _Parser:
    """Reads one line from left to right. An output that has no name is called ``""``."""

    def __init__(self, text: str, columns: Sequence[str], outputs: Sequence[str]) -> None:
        self._rest, self._columns, self._outputs = text, columns, outputs

    def read_line(self) -> tuple[Rule, list[float]]:
        self._take(r"[-*•]|\d+[.)]")
        conditions = []
        if not self._take(r"always\b"):
            self._require(r"(if|when|as)\b", "'if' or 'always'")
            conditions += self._read_condition()
            while self._take(r",?\s*and\b|&+"):
                conditions += self._read_condition()
        if self._take(r"or\b"):
            raise ValueError("a rule cannot have 'or'. Write a rule for each alternative.")
        self._require(r"[:,]?\s*then\b:?|:|->|=>", "'and', ':' or 'then'")
        amounts = [0.0] * len(self._outputs)
        self._read_effect(amounts)
        while self._take(r"(,\s*)?and\b|[,;](?=\s*\S)"):
            self._read_effect(amounts)
        self._require(r"[.;]?$", "the end of the line")
        rule = Rule(tuple(conditions))
        to_records([rule], self._columns)
        return rule, amounts

    def _read_condition(self) -> list[Condition]:
        place = self._take_name(self._columns)
        is_negated = place is None and bool(self._take(r"not\b"))
        if is_negated:
            place = self._take_name(self._columns)
        if place is None:
            self._fail(f"one of the features {', '.join(self._columns)}")
        name = self._columns[place]
        if is_negated:
            return [Condition(name, "<", 0.5)]
        if self._take(r"rises\s+from\b"):
            low, _, high = self._read_number(), self._require("to", "'to'"), self._read_number()
            rise = Condition(name, ">", (low + high) / 2, (high - low) / 2)
            return [rise, rise] if self._take(r"\(squared\)") else [rise]
        if not (operator := self._take(r"[<>]=?|==?(?!>)")):
            return [Condition(name, ">", 0.5)]  # a feature that is true or false
        threshold = self._read_number()
        margin = self._read_number() if self._take(r"±|\+/?-") else 0.0
        if operator.startswith("="):
            return [Condition(name, each, threshold) for each in (">=", "<=")]
        return [Condition(name, operator, threshold, margin)]

    def _read_effect(self, amounts: list[float]) -> None:
        place = 0 if list(self._outputs) == [""] else self._take_name(self._outputs)
        if place is None:
            self._fail(f"one of the actions {', '.join(self._outputs)}")
        if self._outputs[place] and not re.match(_NUMBER, self._rest):
            amounts[place] += 1.0
        else:
            amount = self._read_number("an amount, such as +0.5")
            amounts[place] += checks.number("An amount", amount, -_LARGEST_AMOUNT, _LARGEST_AMOUNT)

    def _read_number(self, wanted: str = "a number") -> float:
        return float("".join(self._require(_NUMBER, wanted).split()))

    def _take_name(self, names: Sequence[str]) -> int | None:
        """Take the longest of some names, in any letter case if none matches exactly."""
        longest_first = sorted(range(len(names)), key=lambda place: -len(names[place]))
        for is_exact in (True, False):
            for place in longest_first:
                name, start = names[place], self._rest[: len(names[place])]
                fits = start == name if is_exact else plain_heading(start) == plain_heading(name)
                if fits and not re.match(r"\w|\.\d", self._rest[len(name) :]):
                    self._rest = self._rest[len(name) :].lstrip()
                    return place
        return None

    def _take(self, pattern: str) -> Any:
        """Take what matches a pattern, and return it; or else return None."""
        if (found := re.match(pattern, self._rest, re.IGNORECASE)) is None:
            return None
        self._rest = self._rest[found.end() :].lstrip()
        return found.group()

    def _require(self, pattern: str, wanted: str) -> str:
        found = self._take(pattern)
        if found is None:
            self._fail(wanted)
        return found

    def _fail(self, wanted: str) -> NoReturn:
        place = f"at {self._rest.split()[0]!r}" if self._rest else "at its end"
        example = f"if {(*self._columns, 'wind')[0]} > 0.6: {self._outputs[0]} +0.5"
        raise ValueError(
            f"expected {wanted} {place}. A rule reads like {' '.join(example.split())!r}."
        )
