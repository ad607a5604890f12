"""What an `InnerGA` does to a `RuleLearner`: it sets the pace, and may bring its own operators."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from mesa_layered._core import checks
from mesa_layered._core.kernels import Memory, Records, kernel
from mesa_layered._core.streams import below
from mesa_layered.learners import Rule, RuleLearner
from mesa_layered.learners.rules import editing, report, text, variation
from mesa_layered.learners.rules.fitting import FEWEST_TO_BREED
from mesa_layered.learners.rules.storage import RULE, open_learner, open_rule_base

if TYPE_CHECKING:
    from mesa_layered.evolution.inner_ga import InnerGA

_BROOD = 32  # offspring of a user's operators in one run


@kernel
def set_pace(
    memory: Memory, base_memory: Memory, may_breed: bool, tournament: int, mutation_rate: float
) -> None:
    """Let a rule base breed only when it is allowed to, and perhaps allow it at its next fit."""
    ga = open_rule_base(base_memory).ga
    if not open_learner(memory).frozen:
        ga.is_paced, ga.may_breed = True, may_breed
        ga.tournament, ga.mutation = tournament, mutation_rate


def breed_with_users_operators(ga: InnerGA, learner: RuleLearner, rng: np.random.Generator) -> None:
    """Make a brood in Python, and let the learner judge it at once."""
    base = learner._shared
    is_ready = base["n_cases"] >= FEWEST_TO_BREED and base.shape.n_columns
    if learner.frozen or not (is_ready and learner.preset.breeding):
        return
    operators = _Operators(ga, learner, rng)
    brood = [operators.offspring() for _ in range(_BROOD)]
    learner._refit(text.to_records(brood, operators.columns))
    if ga.replacement is not None:
        operators.replace()


class _Operators:
    """Runs the user's operators where there are any, checks their results, and else ours."""

    def __init__(self, ga: InnerGA, learner: RuleLearner, rng: np.random.Generator) -> None:
        self._ga, self._learner, self._rng = ga, learner, rng
        self.columns = learner._names.columns
        self._before = self._rules()

    def offspring(self) -> Rule:
        # Random rules stand in for parents that have yet to be found, and bring in new features.
        rules = self._before + [self._built_in(_RANDOM) for _ in range(2)]
        mother, father = self._select(rules), self._select(rules)
        if self._ga.crossover is None:
            child = (
                self._built_in(_CROSSOVER, mother, father) if self._rng.random() < 0.5 else mother
            )
        else:
            child = self._checked("crossover", self._ga.crossover(mother, father, self._rng))
        if not callable(self._ga.mutation):
            return self._built_in(_MUTATION, child) if child == mother else child
        return self._checked("mutation", self._ga.mutation(child, self._rng))

    def replace(self) -> None:
        """Ask which rule each offspring that has survived is to take the place of."""
        assert self._ga.replacement is not None
        known = {rule.conditions for rule in self._before}
        for offspring in [rule for rule in self._rules() if rule.conditions not in known]:
            rules = self._rules()
            are_seeded = self._learner._shared["rules"]["is_seeded"]
            others = [x for x, kept in zip(rules, are_seeded, strict=False) if not kept]
            others = [rule for rule in others if rule != offspring]
            victim = self._ga.replacement(others, offspring, self._rng) if others else None
            if victim is not None:
                index = rules.index(others[self._index("replacement", victim, others)])
                editing.remove_rule(self._learner._shared, index)

    def _rules(self) -> list[Rule]:
        return report.rules_of(self._learner._shared, self._learner._names)

    def _select(self, rules: list[Rule]) -> Rule:
        if callable(self._ga.selection):
            return rules[self._index("selection", self._ga.selection(rules, self._rng), rules)]
        drawn = self._rng.integers(len(rules), size=self._ga.selection).tolist()
        return max((rules[index] for index in drawn), key=lambda rule: rule.fitness)

    def _built_in(self, operator: int, *parents: Rule) -> Rule:
        records = text.to_records(parents, self.columns) if parents else np.zeros(1, RULE)
        _vary(self._learner._block.memory, self._learner._shared.memory, operator, records)
        return text.from_record(records[0], self.columns)

    def _checked(self, operator: str, rule: Any) -> Rule:
        try:
            text.to_records([rule], self.columns)
        except (TypeError, ValueError) as error:
            raise type(error)(
                f"For a RuleLearner, {operator} must return a Rule. {error}"
            ) from None
        return rule

    @staticmethod
    def _index(operator: str, index: Any, rules: list[Rule]) -> int:
        return checks.whole_number(f"The index from {operator}", index, 0, len(rules) - 1)


_RANDOM, _CROSSOVER, _MUTATION = range(3)


@kernel
def _vary(memory: Memory, base_memory: Memory, operator: int, rules: Records) -> None:
    """Apply a built-in operator to the first of some rules."""
    stream, base = open_learner(memory).stream, open_rule_base(base_memory)
    if operator == _RANDOM:
        variation.randomize(rules[0], base, below(stream, base.n_cases), stream)
    elif operator == _CROSSOVER:
        variation.cross(rules[0], rules[1], stream)
    else:
        variation.mutate(rules[0], base, below(stream, base.n_cases), stream)
