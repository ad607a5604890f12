"""Simultaneous activation, which left Mesa in 3.1, over today's ``AgentSet``."""

from typing import Any

import mesa
from mesa.agent import AgentSet

from mesa_layered._core.population import Population, check_population, members


class SimultaneousActivation:
    """All agents decide on the same state of the world, and only then do all advance.

    Each agent needs a ``decide`` and an ``advance`` method. Call `step` for both phases, or
    `decide` and `advance` with the settling of conflicts between them. An agent born after the
    deciding waits for the next step, and one removed since does not advance.

    Args:
        model: The model whose agents are activated.
        agents: An agent class or a function that returns agents; by default all of them.
    """

    def __init__(self, model: mesa.Model, agents: Population = mesa.Agent) -> None:
        check_population(agents)
        self.model = model
        self._population = agents
        self._decided: dict[Any, Any] = {}

    @property
    def agents(self) -> AgentSet:
        """The agents that would be activated now."""
        return AgentSet(members(self.model, self._population), random=self.model.random)

    def step(self) -> None:
        """Let all agents decide, then let all advance."""
        self.decide()
        self.advance()

    def decide(self, only: type[mesa.Agent] = mesa.Agent) -> dict[Any, Any]:
        """Call ``decide`` on each agent, or ``only`` on one class, and return what each said."""
        agents: list[Any] = [
            agent for agent in members(self.model, self._population) if isinstance(agent, only)
        ]
        for agent in agents:
            if not hasattr(agent, "decide"):
                raise TypeError(
                    f"A {type(agent).__name__} has no decide() method. Give it one, "
                    "or name the agents to activate with SimultaneousActivation(model, agents)."
                )
        decisions = {agent: agent.decide() for agent in agents if agent in self.model.agents}
        self._decided |= decisions
        return decisions

    def advance(self) -> None:
        """Call ``advance`` on each agent that has decided and is still in the model."""
        decided, self._decided = self._decided, {}
        for agent in decided:
            if agent in self.model.agents:
                agent.advance()
