"""The Mesa agents of the rescue world, and their actions. Each is a view of the world's arrays."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from mesa_layered._core import checks
from mesa_layered._core.kernels import Floats, interpreted
from mesa_layered._worlds.agents import RowAgent
from mesa_layered.rescue import brigades as rules
from mesa_layered.rescue.brigades import EXTINGUISH, FLOW, MOVE, NOTHING, REST
from mesa_layered.rescue.city import MATERIALS
from mesa_layered.rescue.fire.heat import is_burning, is_unburned
from mesa_layered.rescue.town import neighbours_of

if TYPE_CHECKING:
    from mesa_layered.rescue.model import RescueModel


@dataclass(frozen=True)
class Move:
    """Drive for one cycle along the quickest route to a node's id, a refuge or a building.

    The route to a building ends as soon as the building is in range.
    """

    to: Building | int


@dataclass(frozen=True)
class Extinguish:
    """Pour up to 1,000 units of water on a building that is in range."""

    building: Building
    water: float = FLOW


class Building(RowAgent):
    """A building. Its ``pos`` is the node at its entrance.

    Attributes:
        id: The building's id on the map.
        centre: The x and y of the building's centre, in metres.
        area: The total area of all floors, in square metres.
        floors: The number of floors.
        material: ``"wood"``, ``"steel"`` or ``"concrete"``.
        fireproof: Whether the building cannot burn. Refuges and centres are fireproof.
        refuge: Whether brigades can refill at the building's entrance.
        reachable: Whether a brigade can drive into range of the building.
    """

    model: RescueModel

    def __init__(self, model: RescueModel, index: int) -> None:
        super().__init__(model, index)
        facts = dict(
            zip(
                model.city.buildings.dtype.names or (),
                model.city.buildings.item(index),
                strict=True,
            )
        )
        self.id: int = facts["id"]
        self.centre: tuple[float, float] = facts["x"], facts["y"]
        self.area: float = facts["area"]
        self.floors: int = facts["floors"]
        self.material = MATERIALS[facts["material"]]
        self.fireproof: bool = facts["fireproof"]
        self.refuge: bool = facts["refuge"]
        self.reachable: bool = model.town.reachable.item(index)

    def __repr__(self) -> str:
        return f"Building({self.id})"

    @property
    def fieryness(self) -> int:
        """0 untouched; 1 to 3 burning; 4 only watered; 5 to 7 out, with damage; 8 burnt out."""
        return self.model.flames.fieryness.item(self._index)

    @property
    def burning_time(self) -> int:
        """The total number of cycles for which the building has burnt."""
        return self.model.flames.burning_time.item(self._index)

    @property
    def burning(self) -> bool:
        """Whether the building is burning."""
        return interpreted(is_burning)(self.fieryness)

    @property
    def unburned(self) -> bool:
        """Whether none of the building's fuel has burnt, so that it counts towards the score."""
        return interpreted(is_unburned)(self.fieryness)

    @property
    def outline(self) -> Floats:
        """The x and y of each corner."""
        city = self.model.city
        return city.corners[city.first_corners[self._index] : city.first_corners[self._index + 1]]

    @property
    def neighbours(self) -> dict[Building, float]:
        """The buildings within 30 m that can burn, nearest first, each with its distance."""
        near, buildings = (
            interpreted(neighbours_of)(self.model.town, self._index),
            self.model.buildings,
        )
        return {buildings[row]: metres for row, metres, _ in near.tolist()}

    def _place(self) -> int:
        city = self.model.city
        return city.nodes["id"].item(city.buildings["entrance"][self._index])


class FireBrigadeAgent(RowAgent):
    """A fire brigade. Subclass it and pass ``brigade_class=`` to make its decisions yourself.

    Its ``pos`` is the node that it is at, or the node that it passed last.
    """

    model: RescueModel
    _never_called: ClassVar = {
        "step": "decide(), which returns the action, or advance(), which follows it"
    }

    @property
    def water(self) -> float:
        """The amount of water in the brigade's tank, from 0 to 15,000."""
        return self._read("water")

    @property
    def refilling(self) -> bool:
        """Whether the tank ran empty, and the brigade has not yet filled it or poured again."""
        return self._read("refilling")

    @property
    def location(self) -> tuple[float, float]:
        """The x and y of the brigade's node."""
        x, y = self.model.town.nodes[self._read("node")].tolist()
        return x, y

    @property
    def target(self) -> Building | None:
        """The burning building that the model's policy assigns to the brigade, if any."""
        target = self._read("target")
        return None if target == NOTHING else self.model.buildings[target]

    @property
    def route(self) -> list[int]:
        """The ids of the remaining nodes of the current trip; empty if there is no trip."""
        if self._read("goal") == NOTHING:
            return []
        nodes, route = [], self.model.fleet.routes[self._index, self._read("waypoint") :]
        for waypoint in route:
            nodes.append(self.model.city.nodes["id"].item(waypoint["node"]))
            if not waypoint["cycles"]:
                break
        return nodes

    def distance_to(self, building: Building) -> float:
        """Return the straight distance to a building's centre, in metres."""
        return math.dist(self.location, building.centre)

    def in_range(self, building: Building) -> bool:
        """Return True if the brigade can pour water on a building from its current node."""
        roads = self.model.fleet.roads
        return rules.has_reached(roads, self._read("node"), self._row_of(building))

    def fight(self, building: Building | None) -> Move | Extinguish | None:
        """Return the next action against a fire: finish a trip, refill, drive, or pour."""
        fleet, buildings = self.model.fleet, self.model.buildings
        target = NOTHING if building is None else self._row_of(building)
        action, subject, amount = rules.fight(fleet.roads, fleet.brigades, self._index, target)
        if action == MOVE and subject >= len(buildings):
            return Move(self.model.city.nodes["id"].item(subject - len(buildings)))
        if action == MOVE:
            return Move(buildings[subject])
        return Extinguish(buildings[subject], amount) if action == EXTINGUISH else None

    def decide(self) -> Move | Extinguish | None:
        """Return this cycle's action. None means to rest, which at a refuge refills the tank."""
        return self.fight(self.target)

    def advance(self) -> None:
        """Act after the cycle has been played. The built-in brigade does nothing here."""

    def _order(self, action: object) -> tuple[int, int, float]:
        """Validate the action that `decide` returned, and encode it for the rules."""
        if action is None:
            return REST, NOTHING, 0.0
        if isinstance(action, Move):
            return MOVE, self._goal_of(action.to), 0.0
        if not isinstance(action, Extinguish):
            raise TypeError(
                f"{type(self).__name__}.decide() must return a Move, an Extinguish or None, got "
                f"{action!r}. To go and fight a building, return self.fight(building)."
            )
        water = checks.number("The water of an Extinguish", action.water, 1, FLOW)
        if water > self.water or not self.in_range(action.building):
            raise ValueError(
                f"Brigade {self._index} cannot pour {water:g} on {action.building}: it has "
                f"{self.water:g} and is {self.distance_to(action.building):.0f} m away. "
                "self.fight(building) refills and drives into range first."
            )
        return EXTINGUISH, action.building.index, water

    def _goal_of(self, place: Building | int) -> int:
        city, stands = self.model.city, self.model.fleet.roads.first_stands
        if isinstance(place, Building):
            goal = self._row_of(place)
        else:
            goal = len(city.buildings) + city.node_row_of(place)
        if stands[goal] == stands[goal + 1]:
            raise ValueError(f"No road leads brigade {self._index} to {place}.")
        return goal

    def _row_of(self, building: Building) -> int:
        if not isinstance(building, Building) or building.model is not self.model:
            raise TypeError(
                f"Give one of this model's buildings, such as model.building(id), got {building!r}."
            )
        return building.index

    def _read(self, field: str) -> Any:
        return self.model.fleet.brigades[field].item(self._index)

    def _place(self) -> int:
        return self.model.city.nodes["id"].item(self._read("node"))
