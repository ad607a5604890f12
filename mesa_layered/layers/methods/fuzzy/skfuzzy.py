"""Reading the control systems of scikit-fuzzy."""

import keyword
from typing import Any

import numpy as np

from mesa_layered.layers.methods.fuzzy.variable import FuzzyVariable

_CONJUNCTIONS = {np.fmin: "min", np.minimum: "min", min: "min", np.multiply: "product"}
_DEFUZZIFIERS = {"centroid": "centroid", "som": "left-maximum"}


def read_control_system(system: Any) -> dict[str, Any]:
    """Return the arguments of the `FuzzySystem` that computes the same outputs."""
    from skfuzzy import control  # slow, since it imports Matplotlib
    from skfuzzy.control.antecedent_consequent import accumulation_max

    if not isinstance(system, control.ControlSystem):
        raise TypeError(f"Give a skfuzzy.control.ControlSystem, got {system!r}.")
    rules = [node for node in system.graph if isinstance(node, control.Rule)]
    outputs = list(system.consequents)
    for rule in rules:
        for term in rule.antecedent_terms:
            if not isinstance(term.parent, control.Antecedent):
                raise ValueError(
                    f"{term.parent.label} is both concluded and tested by rules. "
                    "Split the system in two, and make each a layer."
                )
    maxima = dict.fromkeys((np.fmax, np.maximum, max, accumulation_max))
    _shared("or_func", [rule.or_func for rule in rules], maxima)
    _shared("accumulation_method", [output.accumulation_method for output in outputs], maxima)
    methods = [output.defuzzify_method for output in outputs]
    return {
        "inputs": {variable.label: _variable(variable) for variable in system.antecedents},
        "outputs": {variable.label: _variable(variable) for variable in outputs},
        "rules": [
            f"if {_condition(rule.antecedent)} then {_condition(conclusion.term)}"
            + (f" with {float(conclusion.weight)}" if conclusion.weight != 1 else "")
            for rule in rules
            for conclusion in rule.consequent
        ],
        "conjunction": _shared("and_func", [rule.and_func for rule in rules], _CONJUNCTIONS),
        "defuzzifier": _shared("defuzzify_method", methods, _DEFUZZIFIERS),
    }


def _shared(setting: str, values: list[Any], meanings: dict[Any, Any]) -> Any:
    found = {meanings[value] for value in values if value in meanings}
    if len(found) != 1 or not set(values) <= meanings.keys():
        used, known = (
            ", ".join(dict.fromkeys(getattr(value, "__name__", str(value)) for value in some))
            for some in (values, meanings)
        )
        raise ValueError(
            f"The system's {setting} is {used or 'missing'}. It must be one of {known} throughout."
        )
    return found.pop()


def _variable(variable: Any) -> FuzzyVariable:
    return FuzzyVariable(variable.universe, {k: term.mf for k, term in variable.terms.items()})


def _condition(term: Any, within: str = "or") -> str:
    if not hasattr(term, "kind"):
        return f"{_word(term.parent.label)} is {_word(term.label)}"
    if term.kind == "not":
        return f"not {_condition(term.term1, 'not')}"
    text = f"{_condition(term.term1, term.kind)} {term.kind} {_condition(term.term2, term.kind)}"
    return text if within in ("or", term.kind) else f"({text})"


def _word(label: object) -> str:
    name = str(label)
    return name if name.isidentifier() and not keyword.iskeyword(name.lower()) else repr(name)
