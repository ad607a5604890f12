"""The Mesa grid of the pursuit world. No other module uses a Mesa space."""

from collections.abc import Sequence
from typing import Any

import mesa
import numpy as np
from mesa.space import MultiGrid
from numpy.typing import NDArray

from mesa_layered._core.kernels import Records
from mesa_layered._worlds.agents import refuse_to_move


class PursuitGrid(MultiGrid):
    """A ``MultiGrid`` that shows the world's bodies. Other agents may be placed on it.

    Moving Mesa agents costs several times as much as a cycle, so the cells are updated lazily, when
    they are next read. Mesa always reads the cells through ``_grid``.
    """

    def __init__(
        self, size: int, torus: bool, agents: Sequence[mesa.Agent], bodies: Records
    ) -> None:
        self._shown: dict[Any, tuple[int, int] | None] = dict.fromkeys(agents)
        self._bodies = bodies
        self._outdated = False
        super().__init__(size, size, torus)
        self.outdate()

    def outdate(self) -> None:
        """Mark the cells as out of date, because bodies may have moved."""
        self._outdated, self._empties_built = True, False

    @property
    def _grid(self) -> Any:
        if self._outdated:
            self._outdated = False
            places = zip(self._bodies["x"].tolist(), self._bodies["y"].tolist(), strict=True)
            for (agent, old), new in zip(self._shown.items(), places, strict=True):
                if new != old:
                    if old is not None:
                        self._cells[old[0]][old[1]].remove(agent)
                    self._cells[new[0]][new[1]].append(agent)
                    self._shown[agent] = new
        return self._cells

    @_grid.setter
    def _grid(self, cells: Any) -> None:
        self._cells = cells

    @property
    def empty_mask(self) -> NDArray[np.bool_]:
        """For each cell, whether it is empty."""
        return np.array([[not cell for cell in column] for column in self._grid])

    def remove_agent(self, agent: mesa.Agent) -> None:
        """Take an agent off the grid, unless the world's rules move it."""
        refuse_to_move(agent)
        super().remove_agent(agent)
