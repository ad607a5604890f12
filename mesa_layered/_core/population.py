"""Naming a group of agents so that the name stays true as they are born and die."""

import inspect
import itertools
import operator
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import mesa

Population: TypeAlias = type[mesa.Agent] | Callable[[], Iterable[Any]]
"""An agent class, subclasses included, or a function that returns the agents as they are now."""


def check_population(population: object) -> None:
    """Refuse anything but an agent class or a function."""
    is_class = isinstance(population, type)
    if not callable(population) or (is_class and not issubclass(population, mesa.Agent)):  # type: ignore[arg-type]
        raise TypeError(
            f"agents must be an Agent class or a function that returns agents, got {population!r}. "
            "A list or an AgentSet would miss newborns: pass `lambda: ...` instead."
        )
    if inspect.isfunction(population):
        try:
            inspect.signature(population).bind()
        except TypeError:
            raise TypeError(
                "The function that returns the agents takes no arguments: write `lambda: ...`."
            ) from None


def members(model: mesa.Model, population: Population) -> list[Any]:
    """Return the agents that belong to a population now."""
    if isinstance(population, type):
        groups = (x for kind, x in model.agents_by_type.items() if issubclass(kind, population))
        return list(itertools.chain.from_iterable(groups))
    return list(population())


def learners_in(agents: Iterable[Any], attribute: str) -> list[Any]:
    """Return the learner that each agent keeps under ``attribute``."""
    listed = list(agents)
    try:
        if attribute == "learner":  # the interpreter is twice as quick with a fixed name
            learners = [agent.learner for agent in listed]
        else:
            learners = list(map(operator.attrgetter(attribute), listed))
    except AttributeError:
        learners = [getattr(agent, attribute, None) for agent in listed]
    if not all(learners) and (
        lacking := [x for x, y in zip(listed, learners, strict=True) if y is None]
    ):
        raise TypeError(
            f"A {type(lacking[0]).__name__} has no learner in its attribute {attribute!r}. "
            "Pass agents, and give each a learner or name the attribute with learner=..."
        )
    return learners
