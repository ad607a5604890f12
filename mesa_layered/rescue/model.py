"""The fire brigade experiment as a Mesa model."""

import functools
import math
from collections.abc import Callable, Iterable
from typing import Any

import mesa
import numpy as np

from mesa_layered._core import checks
from mesa_layered._core.kernels import interpreted
from mesa_layered._worlds.model import MetricsCollector, WorldModel
from mesa_layered._worlds.overrides import describe_engine
from mesa_layered.activation import SimultaneousActivation
from mesa_layered.evolution import Hook, Hooks
from mesa_layered.layers import LayerStack
from mesa_layered.rescue.agents import Building, FireBrigadeAgent
from mesa_layered.rescue.brigades import make_fleet
from mesa_layered.rescue.city import NEIGHBOURHOOD, City
from mesa_layered.rescue.cycle import World
from mesa_layered.rescue.engine import Engine
from mesa_layered.rescue.fire import EPISODE, MAX_CYCLES
from mesa_layered.rescue.fire.heat import is_unburned
from mesa_layered.rescue.maps.loading import CitySource, city_from
from mesa_layered.rescue.observation import observe
from mesa_layered.rescue.policies.commanding import check_stack
from mesa_layered.rescue.policies.evolved import evolved
from mesa_layered.rescue.policies.neuro_fuzzy import neuro_fuzzy
from mesa_layered.rescue.policies.scripts import SCRIPTS
from mesa_layered.rescue.roads import roads_of, start_nodes
from mesa_layered.rescue.scenarios import grown_fire
from mesa_layered.rescue.space import RoadGrid
from mesa_layered.rescue.town import label_sites, threatens, town_of

_STACKS: dict[str, Callable[[City], LayerStack]] = {
    "neuro-fuzzy": neuro_fuzzy,
    "evolved": lambda city: evolved(),
}
POLICIES = (*SCRIPTS, *_STACKS)
"""The names of the built-in policies."""
PAPER_POLICIES = POLICIES
"""The policies that the command compares by default: all of them, since all are fast."""
METRICS = ("score", "lost_fraction", "lost_at_release")
"""The results of a run."""


class RescueModel(WorldModel):
    """Brigades fight a fire, as in "A Hybrid Neuro-Fuzzy Approach to Intelligent Behavior...".

    The seed picks a building to ignite. The fire grows until ``site_size`` buildings are burning.
    The model starts at that moment, the release of the brigades.

    Examples:
        >>> model = RescueModel(policy="youngest", site_size=5, rng=1)
        >>> model.run_model()
        >>> model.cycles, model.fires
        (300, [])

    Args:
        policy: One of `POLICIES`, or a `LayerStack` that ranks fires or dispatches brigades.
        map: A `City`, or the path of a RoboCup Rescue map; by default the generated city.
        site_size: The number of burning buildings in each site at the release.
        sites: The number of fires, which start far from each other.
        brigades: The number of brigades. They take the map's starting places in turn.
        blockades: Whether each blocked road of the map takes one more cycle to drive.
        duration: The number of cycles after the release.
        training: Whether fires start in the buildings that are reserved for training and tuning.
        cycles_per_step: The number of cycles in one `step`: the whole episode by default, or 1 to
            watch.
        brigade_class: A subclass of `FireBrigadeAgent` to use.
        hooks: Hooks to run after each cycle.
        rng: The seed, or a generator to draw the seed from; None for a random seed.
        **extra: Only ``seed``, another name for ``rng`` that ``mesa.batch_run`` can sweep.

    Attributes:
        city: The map.
        brigades: The `FireBrigadeAgent`s.
        stack: The stack that commands the team, or None if the policy is a script.
        flames: The ``fieryness`` and ``burning_time`` of all buildings, as arrays.
    """

    version = 1
    """The version of the rules. It increases with any change that could affect results."""

    lower_is_better = ("lost_fraction", "lost_at_release")
    metric_ranges = dict.fromkeys(METRICS, (0, 1))

    @staticmethod
    def read_settings(settings: dict[str, Any]) -> dict[str, Any]:
        """Load the map for `compare`, which hashes its content and sends it to the workers."""
        return settings | {name: city_from(settings[name]) for name in settings.keys() & {"map"}}

    def __init__(
        self,
        *,
        policy: str | LayerStack = "neuro-fuzzy",
        map: CitySource = None,
        site_size: int = 30,
        sites: int = 1,
        brigades: int = 8,
        blockades: bool = False,
        duration: int = EPISODE,
        training: bool = False,
        cycles_per_step: int = MAX_CYCLES,
        brigade_class: type[FireBrigadeAgent] = FireBrigadeAgent,
        hooks: Iterable[Hook] = (),
        rng: np.random.Generator | int | None = None,
        **extra: Any,
    ) -> None:
        super().__init__(rng, extra, RescueModel)
        self.stack = check_stack(policy) if isinstance(policy, LayerStack) else None
        self.policy = "stack" if self.stack else checks.one_of("policy", policy, POLICIES)
        self.blockades = checks.flag("blockades", blockades)
        self.duration = checks.whole_number("duration", duration, 1, MAX_CYCLES)
        self.cycles_per_step = checks.whole_number("cycles_per_step", cycles_per_step, 1)
        checks.whole_number("brigades", brigades, 1, 1000)
        checks.subclass("brigade_class", brigade_class, FireBrigadeAgent)
        scenario = (
            checks.whole_number("site_size", site_size, 1),
            checks.whole_number("sites", sites, 1, 100),
            checks.flag("training", training),
        )
        self.hooks = Hooks(self, *(hooks if isinstance(hooks, Iterable) else [hooks]))

        self.city = city = city_from(map)
        self.fleet = make_fleet(roads_of(city, self.blockades), start_nodes(city, brigades))
        self._fire = fire = grown_fire(city, self.seed, *scenario)
        self.town, self.flames = town_of(city), fire.flames
        self._clock = np.zeros(1, np.int64)
        self._lost_at_release = self._lost_fraction()
        if self.policy in _STACKS:
            self.stack = _STACKS[self.policy](city)

        self.brigades = tuple(brigade_class(self, index) for index in range(brigades))
        self._making_agents = False
        self.schedule = SimultaneousActivation(self, self._crews)
        world = World(fire.physics, fire.heat, fire.flames, self.town, self.fleet, self._clock)
        self._engine = Engine(self, world)
        self.datacollector: mesa.DataCollector = MetricsCollector(METRICS)

    def step(self) -> None:
        """Play ``cycles_per_step`` cycles, or the remaining cycles if there are fewer."""
        stop = min(self.cycles + self.cycles_per_step, self.duration)
        while self.cycles < stop:
            self._engine.play(stop - self.cycles)
        if stop == self.duration:
            self.running = False
            self._engine.release_buffers()
        # Once for each step and never before the first, as batch_run in Mesa 3.3 requires.
        self.datacollector.collect(self)

    @property
    def engine(self) -> str:
        """Which loop runs the next cycle, ``"compiled: ..."`` or ``"python: ..."``, and why."""
        return describe_engine(self._engine.why_python())

    @property
    def cycles(self) -> int:
        """The number of cycles that have been played since the release."""
        return self._clock.item()

    @property
    def metrics(self) -> dict[str, float]:
        """The share of floor area that has burnt, now and at the release, and the paper's score."""
        lost = self._lost_fraction()
        return dict(zip(METRICS, (math.sqrt(1 - lost), lost, self._lost_at_release), strict=True))

    @property
    def fires(self) -> list[Building]:
        """The burning buildings."""
        return [self.buildings[row] for row in np.flatnonzero(self._fire.burning).tolist()]

    @property
    def border(self) -> list[Building]:
        """The burning buildings that have an unburned neighbour."""
        return [b for b in self.fires if threatens(self.town, self.flames, b.index, NEIGHBOURHOOD)]

    @property
    def fire_sites(self) -> list[list[Building]]:
        """The groups of fires connected by burning or burnt neighbours, the largest first."""
        labels, pending = np.empty((2, len(self.buildings)), np.int64)
        sites: list[list[Building]] = [
            [] for _ in range(label_sites(self.town, self.flames, labels, pending))
        ]
        for fire in self.fires:
            sites[labels[fire.index]].append(fire)
        return sorted(sites, key=len, reverse=True)

    def building(self, building_id: int) -> Building:
        """Return the building that has this id on the map."""
        return self.buildings[self.city.row_of(building_id)]

    def ignite(self, building: Building | int) -> None:
        """Ignite one more building, given as a `Building` or as an id."""
        self._fire.ignite([building.id if isinstance(building, Building) else building])

    def observation(self) -> dict[str, Any]:
        """Return the current values of a stack's inputs.

        The entry for each kind of row holds the index of each row in `buildings` or in `brigades`.
        """
        return observe(self.town, self.flames, self.fleet)

    # Making an agent for every building and a graph of the roads takes longer than an episode,
    # so both are made on first use.

    @functools.cached_property
    def buildings(self) -> tuple[Building, ...]:
        """The `Building` agents, in the map's order."""
        making, self._making_agents = self._making_agents, True
        buildings = tuple(Building(self, index) for index in range(len(self.city.buildings)))
        self._making_agents = making
        return buildings

    @functools.cached_property
    def grid(self) -> RoadGrid:
        """The ``NetworkGrid`` of the roads, with the buildings and the brigades on it."""
        return RoadGrid(self.city, self.blockades, self.buildings, self.brigades)

    def _update_grid(self) -> None:
        """Move the brigades on the grid, if the grid has been made."""
        if "grid" in vars(self):
            self.grid.catch_up()

    @property  # type: ignore[misc]
    def agents(self) -> Any:
        """All the agents, buildings included."""
        return self._with_buildings().agents

    @property
    def agents_by_type(self) -> Any:
        """The agents of each class."""
        return self._with_buildings().agents_by_type

    @property
    def agent_types(self) -> list[type]:
        """The classes of the agents."""
        return self._with_buildings().agent_types

    def _with_buildings(self) -> Any:
        if not self._making_agents:
            _ = self.buildings
        return super()

    def _crews(self) -> tuple[FireBrigadeAgent, ...]:
        return self.brigades

    def _lost_fraction(self) -> float:
        areas = self.city.buildings["area"]
        lost = areas[~interpreted(is_unburned)(self.flames.fieryness)]
        return min(1.0, float(lost.sum() / areas.sum()))
