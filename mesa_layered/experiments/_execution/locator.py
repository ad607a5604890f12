"""Finding a newborn learner in a running model, without searching all of it for each."""

import collections
import sys
import traceback
from typing import Any

import mesa

from mesa_layered.experiments import model_interface
from mesa_layered.experiments._discovery import Inventory, Place

_MOST_SEARCHES = 8  # of one kind in one step, so that time does not grow as the agents squared


class Locator:
    """Looks first where a part is likely to be: in the acting agents, and beside earlier ones."""

    def __init__(self) -> None:
        self._containers: list[tuple[Place, Any]] = []
        self._searches: collections.Counter[str] = collections.Counter()
        self._birth_order: dict[int, int] = {}
        self._born: collections.Counter[type] = collections.Counter()

    def locate(self, part: Any, model: Any, *, is_built: bool, thoroughly: bool) -> Inventory:
        """Return an inventory that has a part if it can be found. It may have others too."""
        # The model's own places may say more of a learner's role, so early ones get a whole search.
        if is_built or not thoroughly or not self._may_search("early"):
            inventory = Inventory(None, _agents_in_calls(model))
            if part not in inventory:
                inventory.look_in(self._containers, part)
            if part in inventory or not thoroughly or self._searches["in vain"] >= _MOST_SEARCHES:
                return inventory
        inventory = Inventory(model)
        self._containers = inventory.containers
        if part not in inventory:
            self._searches["in vain"] += 1
        return inventory

    def birth_number(self, agent: mesa.Agent) -> int:
        """Return how many of an agent's class were born before it, whichever of them acts first."""
        if agent.unique_id not in self._birth_order:
            others = model_interface.agents_of(agent.model) if self._may_search("births") else ()
            for each in (*others, agent):
                if each.unique_id not in self._birth_order:
                    self._birth_order[each.unique_id] = self._born[type(each)]
                    self._born[type(each)] += 1
        return self._birth_order[agent.unique_id]

    def end_step(self) -> None:
        """Allow new searches."""
        self._searches.clear()

    def _may_search(self, kind: str) -> bool:
        self._searches[kind] += 1
        return self._searches[kind] <= _MOST_SEARCHES


def _agents_in_calls(model: Any) -> list[Any]:
    """Return the model's agents among the local variables of the calls under way."""
    agents = {}
    for frame, _ in traceback.walk_stack(sys._getframe()):
        if frame.f_globals is vars(model_interface):
            break
        for value in list(frame.f_locals.values()):
            if issubclass(type(value), mesa.Agent) and vars(value).get("model") is model:
                agents[id(value)] = value
    return list(agents.values())
