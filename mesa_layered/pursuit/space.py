"""The one place where the pursuit world touches a Mesa space."""

from collections.abc import Sequence
from typing import Any

from mesa.space import MultiGrid

from mesa_layered.kernels import Records


class PursuitGrid(MultiGrid):
    """A ``MultiGrid`` that shows where the world's bodies are. Moving them here has no effect."""

    def show(self, agents: Sequence[Any], bodies: Records) -> None:
        """Put each agent where its body is."""
        places = zip(bodies["x"].tolist(), bodies["y"].tolist(), strict=True)
        for agent, place in zip(agents, places, strict=True):
            if agent.pos != place:
                if agent.pos is not None:
                    self.remove_agent(agent)
                self.place_agent(agent, place)
