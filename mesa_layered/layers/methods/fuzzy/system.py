"""A fuzzy inference system: its variables, its rules and its settings."""

from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple, Self

import numpy as np

from mesa_layered._core import checks
from mesa_layered._core.kernels import Floats
from mesa_layered.layers.methods.base import (
    FUZZY,
    Operation,
    all_finite,
    check_values,
    common_length,
    fill_table,
)
from mesa_layered.layers.methods.fuzzy.inference import (
    CENTRE_AVERAGE,
    CENTROID,
    LEFT_MAXIMUM,
    MINIMUM,
    PRODUCT,
    infer,
    make_program,
)
from mesa_layered.layers.methods.fuzzy.rules import read_rules
from mesa_layered.layers.methods.fuzzy.skfuzzy import read_control_system
from mesa_layered.layers.methods.fuzzy.variable import FuzzyVariable

_STEPS_PER_INPUT = 4
_CONJUNCTIONS = {"min": MINIMUM, "product": PRODUCT}
_DEFUZZIFIERS = {
    "centroid": CENTROID,
    "left-maximum": LEFT_MAXIMUM,
    "centre-average": CENTRE_AVERAGE,
}


class FiredRule(NamedTuple):
    """The text of a rule, and its firing strength multiplied by its weight."""

    rule: str
    strength: float


class FuzzySystem:
    """A fuzzy inference system with rules written as text. It is immutable; see `replace`.

    Examples:
        >>> brake = FuzzySystem(
        ...     {"gap": FuzzyVariable.from_peaks({"short": 10, "long": 50})},
        ...     {"force": FuzzyVariable.from_peaks({"soft": 0, "hard": 100})},
        ...     ["if gap is short then force is hard", "if gap is long then force is soft"],
        ...     defuzzifier="centre-average",
        ... )
        >>> brake({"gap": 20})
        {'force': 75.0}

    Args:
        inputs: The variables in the rules' conditions, by name.
        outputs: The variables in the rules' conclusions, by name.
        rules: A string or a list of lines. A rule is a sentence as above, which may have ``and``,
            ``or``, ``not``, brackets and a final weight such as ``with 0.5``. Rules can also be
            given as tables, with ``|`` between the cells.
        inference: ``"mamdani"`` clips each concluded term at its rule's strength, and ``"larsen"``
            scales the term by that strength.
        defuzzifier: ``"centroid"``, ``"left-maximum"`` or ``"centre-average"``.
        conjunction: The operator for ``and``: ``"min"`` or ``"product"``.
        otherwise: The output when no rule fires; by default the middle of the output's universe.
    """

    def __init__(
        self,
        inputs: Mapping[str, FuzzyVariable],
        outputs: Mapping[str, FuzzyVariable],
        rules: str | Iterable[str],
        *,
        inference: str = "mamdani",
        defuzzifier: str = "centroid",
        conjunction: str = "min",
        otherwise: float | None = None,
    ) -> None:
        self._settings: dict[str, Any] = {
            "inputs": _variables("inputs", inputs),
            "outputs": _variables("outputs", outputs),
            "rules": rules if isinstance(rules, str) else "\n".join(rules),
            "inference": checks.one_of("inference", inference, ("mamdani", "larsen")),
            "defuzzifier": checks.one_of("defuzzifier", defuzzifier, _DEFUZZIFIERS),
            "conjunction": checks.one_of("conjunction", conjunction, _CONJUNCTIONS),
            "otherwise": None if otherwise is None else checks.number("otherwise", otherwise),
        }
        terms = ({name: v.terms for name, v in side.items()} for side in (inputs, outputs))
        parsed = read_rules(self.rules, *terms)
        self._texts, self._calls = [], []
        for name, output in outputs.items():
            endings = [(r, c.term) for r in parsed for c in r.conclusions if c.variable == name]
            program = make_program(inputs, output, endings, _CONJUNCTIONS[conjunction])
            default = output.universe[[0, -1]].mean() if otherwise is None else otherwise
            choices = inference == "larsen", _DEFUZZIFIERS[defuzzifier], float(default)
            room = max(program.inputs[-1, 3] + len(program.steps), *program.output.shape)
            self._texts.append([rule.text for rule, _ in endings])
            self._calls.append((program, choices, np.zeros((4, room))))

    @classmethod
    def from_skfuzzy(cls, system: Any) -> Self:
        """Import a ``skfuzzy.control.ControlSystem``. An error names any unsupported feature."""
        return cls(**read_control_system(system))

    @property
    def inputs(self) -> Mapping[str, FuzzyVariable]:
        """The variables in the rules' conditions."""
        return MappingProxyType(self._settings["inputs"])

    @property
    def outputs(self) -> Mapping[str, FuzzyVariable]:
        """The variables in the rules' conclusions."""
        return MappingProxyType(self._settings["outputs"])

    @property
    def rules(self) -> str:
        """The rules as they were written."""
        return self._settings["rules"]

    def replace(self, **changes: Any) -> Self:
        """Return a system with some of the constructor's arguments changed."""
        return type(self)(**self._settings | changes)

    def __call__(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Return each output, given a number or a 1-D array for each input."""
        columns, single = self._gather(values)
        answers = np.empty((len(self._calls), columns.shape[1]))
        for index, (program, choices, scratch) in enumerate(self._calls):
            infer(*program, choices, scratch, columns, answers[index])
        results = answers[:, 0].tolist() if single else answers
        return dict(zip(self._settings["outputs"], results, strict=True))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_data, (self.to_data(),)

    def __repr__(self) -> str:
        count = len({text for texts in self._texts for text in texts})
        inference, defuzzifier = self._settings["inference"], self._settings["defuzzifier"]
        return f"{count} fuzzy rules, {inference.title()}, {defuzzifier}"

    def explain(self, values: Mapping[str, float]) -> list[FiredRule]:
        """Return the rules that fire, the strongest first, given one number for each input."""
        columns, single = self._gather(values)
        if not single:
            raise ValueError("explain takes one number for each input, not arrays.")
        fired: dict[str, float] = {}
        for texts, (program, choices, shared) in zip(self._texts, self._calls, strict=True):
            scratch = np.zeros_like(shared)
            infer(*program, choices, scratch, columns, np.empty(1))
            strengths = scratch[0, program.rules[:, 0]] * program.weights
            fired.update(zip(texts, strengths.tolist(), strict=True))
        rules = [FiredRule(*item) for item in fired.items() if item[1] > 0]
        return sorted(rules, key=lambda rule: -rule.strength)

    def _operations(self, inputs: int) -> list[Operation]:
        """See `Compilable`."""
        return [
            Operation(FUZZY, 1, np.atleast_2d(*program), choices, scratch.size)
            for program, choices, scratch in self._calls
        ]

    @property
    def _n_parameters(self) -> int:
        """See `Evolvable`."""
        return _STEPS_PER_INPUT * len(self.inputs)

    def _perturbed(self, steps: Floats) -> Self:
        """See `Evolvable`. The inputs' membership functions move, and the rules do not change."""
        rows = zip(self.inputs.items(), steps.reshape(-1, _STEPS_PER_INPUT), strict=True)
        return self.replace(
            inputs={name: variable.stretched(row) for (name, variable), row in rows}
        )

    def to_data(self) -> dict[str, Any]:
        """Return the system as data that JSON can hold."""
        return self._settings | {
            side: [
                [name, v.universe.tolist(), [[k, term.tolist()] for k, term in v.terms.items()]]
                for name, v in self._settings[side].items()
            ]
            for side in ("inputs", "outputs")
        }

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        """Make a system from the data that `to_data` returned."""
        sides: dict[str, Any] = {
            side: {name: FuzzyVariable(points, dict(terms)) for name, points, terms in data[side]}
            for side in ("inputs", "outputs")
        }
        return cls(**data | sides)

    def _gather(self, values: Mapping[str, Any]) -> tuple[Floats, bool]:
        names = self._settings["inputs"]
        length = common_length(values, names)
        columns = np.empty((len(names), 1 if length is None else length))
        fill_table(columns, values, names)
        if not all_finite(columns):
            check_values(values, names)
        return columns, length is None


def _variables(side: str, variables: Mapping[str, FuzzyVariable]) -> dict[str, FuzzyVariable]:
    if not isinstance(variables, Mapping) or not variables:
        raise TypeError(f"{side} must be a dict from names to FuzzyVariables, got {variables!r}.")
    for name, variable in variables.items():
        checks.subclass(f"The class of the name {name!r}", type(name), str)
        checks.subclass(f"The class of {name}", type(variable), FuzzyVariable)
    return dict(variables)
