"""The Mesa grid of the rescue world. No other module uses a Mesa space."""

from collections.abc import Sequence

import mesa
import networkx as nx
from mesa.space import NetworkGrid

from mesa_layered._worlds.agents import RowAgent, refuse_to_move
from mesa_layered.rescue.city import City


class RoadGrid(NetworkGrid):
    """A ``NetworkGrid`` of the roads, by the map's node ids. Other agents may be placed on it.

    Nodes have a ``pos`` in metres, and edges a ``length`` and whether they are ``blocked``.
    """

    def __init__(
        self,
        city: City,
        blockades: bool,
        buildings: Sequence[RowAgent],
        brigades: Sequence[RowAgent],
    ) -> None:
        graph: nx.Graph = nx.Graph()
        ids = city.nodes["id"].tolist()
        graph.add_nodes_from((id_, {"pos": (x, y)}) for id_, x, y in city.nodes.tolist())
        graph.add_edges_from(
            (ids[head], ids[tail], {"length": length, "blocked": blockades and blocked})
            for head, tail, length, blocked in city.roads.tolist()
        )
        super().__init__(graph)
        for agent in (*buildings, *brigades):
            graph.nodes[agent.pos]["agent"].append(agent)
        self._shown = {brigade: brigade.pos for brigade in brigades}

    def catch_up(self) -> None:
        """Move each brigade on the graph to its current node."""
        for brigade, old in self._shown.items():
            if (new := brigade.pos) != old:
                self.G.nodes[old]["agent"].remove(brigade)
                self.G.nodes[new]["agent"].append(brigade)
                self._shown[brigade] = new

    def remove_agent(self, agent: mesa.Agent) -> None:
        """Take an agent off the grid, unless the world's rules place it."""
        refuse_to_move(agent)
        super().remove_agent(agent)
