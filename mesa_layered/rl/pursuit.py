"""Pursuit as a PettingZoo environment."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mesa_layered._core import checks
from mesa_layered._core.kernels import Floats, Records, kernel
from mesa_layered.pursuit import PursuitModel
from mesa_layered.pursuit.cycle import play, set_out
from mesa_layered.pursuit.rules import choose_prey_move
from mesa_layered.pursuit.senses import prey_offset, teammate_offset
from mesa_layered.pursuit.world import N_MOVES, World, is_free
from mesa_layered.rl.team import TeamEnv, box

_SETTINGS = (
    "predators",
    "size",
    "obstacles",
    "prey",
    "walls",
    "turn_based",
    "sensing_range",
    "capture_by_collision",
)
_PIXELS = 400
_GROUND, _PREDATOR, _PREY, _OBSTACLE = (245, 245, 245), (0, 114, 178), (230, 159, 0), (60, 60, 60)


class PursuitEnv(TeamEnv):
    """One run of the pursuit world, terminated by a capture or truncated after 200 cycles.

    A predator observes the offset to the prey, the offset to its nearest teammate, and for each
    move whether the cell is free. The actions are north, west, south and east. The reward is the
    paper's: 100 times the change in situation value. The settings are those of `PursuitModel` that
    describe the world.
    """

    def __init__(self, *, render_mode: str | None = None, **settings: Any) -> None:
        for name in settings:
            checks.one_of("setting", name, _SETTINGS)
        model = PursuitModel(policy="random", rng=0, **settings)
        self._world, size = model.world, model.grid.width
        self._fresh = [array.copy() for array in self._world]
        self._size, self._rewards = size, np.zeros(len(model.predators))
        self.state_space = box(*np.outer([0, size - 1], np.ones(2 * len(self._world.bodies))))
        super().__init__(
            "layered_pursuit_v1",
            "predator",
            len(model.predators),
            N_MOVES,
            ([-size] * 4 + [0] * 4, [size] * 4 + [1] * 4),
            render_mode,
        )

    def reset(self, seed: int | None = None, options: dict | None = None) -> tuple[Any, Any]:
        """Start a run from random positions, and return the observations and the infos."""
        for array, fresh in zip(self._world, self._fresh, strict=True):
            array[...] = fresh
        games = self._world.games
        games["scenario"], games["placed"], games["testing"] = (
            self._start_episode(seed),
            False,
            True,
        )
        return self._by_agent(self._play(0)[0]), self._infos()

    def step(self, actions: Mapping[str, Any]) -> tuple[Any, ...]:
        """Play a cycle."""
        self._world.bodies["move"][: len(self._rewards)] = self._read_actions(actions)
        observations, (over, captured) = self._play(1)
        return self._step_result(
            observations, self._rewards.tolist(), captured, over and not captured
        )

    def state(self) -> NDArray[np.float32]:
        """Return the x and y of each predator, of the prey and of each obstacle."""
        bodies = self._world.bodies
        return np.column_stack([bodies["x"], bodies["y"]]).ravel().astype(np.float32)

    def _draw(self) -> NDArray[np.uint8]:
        bodies, prey = self._world.bodies, len(self._rewards)
        cells = np.full((self._size, self._size, 3), _GROUND, np.uint8)
        colours = [*[_PREDATOR] * prey, _PREY, *[_OBSTACLE] * (len(bodies) - prey - 1)]
        cells[self._size - 1 - bodies["y"], bodies["x"]] = colours  # north is up
        scale = max(1, _PIXELS // self._size)
        return cells.repeat(scale, axis=0).repeat(scale, axis=1)

    def _play(self, cycles: int) -> tuple[Any, tuple[bool, bool]]:
        observations = np.empty((len(self._rewards), 4 + N_MOVES), np.float32)
        return observations, _play_and_observe(*self._world, cycles, observations, self._rewards)


class _ExternalPlayers(NamedTuple):
    """Predators whose moves the caller of the environment has already set."""

    unused: int

    @kernel
    def decide_predators(self, world: World) -> None:
        pass

    @kernel
    def decide_prey(self, world: World) -> None:
        world.bodies[world.games[0].n_predators].move = choose_prey_move(world)

    @kernel
    def advance(self, world: World) -> None:
        pass


@kernel
def _play_and_observe(
    games: Records,
    bodies: Records,
    cells: Records,
    cycles: int,
    observations: NDArray,
    rewards: Floats,
) -> tuple[bool, bool]:
    """Play and write the observations. Return whether the run ended, and whether by a capture."""
    world = World(games, bodies, cells)
    set_out(world)
    play(world, _ExternalPlayers(0), cycles, -1)
    for index in range(len(rewards)):
        rewards[index] = bodies[index].reward
        observations[index, 0], observations[index, 1] = prey_offset(world, index)
        observations[index, 2], observations[index, 3] = teammate_offset(world, index)
        for move in range(N_MOVES):
            observations[index, 4 + move] = is_free(world, index, move)
    return games[0].run > 0, games[0].score.captures > 0
