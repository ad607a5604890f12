"""Setting up a world: from settings, from a checkpoint, or for a test."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from mesa_layered._core import checks
from mesa_layered._core.records import fill, plain
from mesa_layered.pursuit.rules import PREY_HABITS
from mesa_layered.pursuit.world import BODY, CELL, GAME, NOBODY, STAY, World

MAX_SIZE = 1000

_SAVED_GAME_FIELDS, _SAVED_BODY_FIELDS = (
    ["stream", "cycle", "run"],
    ["stream", "move", "blocked", "energy", "age"],
)


def make_world(
    *,
    scenario: int,
    predator_seeds: Sequence[int],
    size: int,
    obstacles: int,
    prey: str,
    walls: bool,
    turn_based: bool,
    sensing_range: int | None,
    capture_by_collision: bool,
) -> World:
    """Make a world whose bodies are not placed yet. `PursuitModel` describes the settings."""
    size = checks.whole_number("size", size, 3, MAX_SIZE)
    predators = len(predator_seeds)
    n_bodies = predators + 1 + checks.whole_number("obstacles", obstacles, 0)
    if n_bodies > size * size:
        raise ValueError(
            f"{predators} predators, the prey and {obstacles} obstacles need {n_bodies} cells, "
            f"but size {size} has {size * size}. Raise size, or lower predators or obstacles."
        )
    if sensing_range is not None:
        checks.whole_number("sensing_range", sensing_range, 1)

    games = np.zeros(1, GAME)
    games["size"] = size
    games["n_predators"] = predators
    games["walls"] = checks.flag("walls", walls)
    games["period"] = 2 * size if walls else size
    games["turn_based"] = checks.flag("turn_based", turn_based)
    games["capture_by_collision"] = checks.flag("capture_by_collision", capture_by_collision)
    games["sensing_range"] = sensing_range or size
    games["prey_habit"] = PREY_HABITS.index(checks.one_of("prey", prey, PREY_HABITS))
    games["scenario"] = scenario
    bodies = np.zeros(n_bodies, BODY)
    bodies["stream"]["state"][:predators] = np.array(predator_seeds, np.uint64)
    return World(games, bodies, np.full((size, size), NOBODY, CELL))


def world_between_runs(world: World) -> dict[str, Any]:
    """Return the state that is kept between runs, as JSON data. Positions are not kept."""
    return {
        "games": plain(world.games[_SAVED_GAME_FIELDS]),
        "bodies": plain(world.bodies[_SAVED_BODY_FIELDS]),
    }


def resume_world(world: World, data: dict[str, Any]) -> None:
    """Load the data that `world_between_runs` returned into a new world."""
    fill(world.games[_SAVED_GAME_FIELDS], data["games"])
    fill(world.bodies[_SAVED_BODY_FIELDS], data["bodies"])
    world.games["placed"], world.bodies["move"] = False, world.bodies["move"].clip(0, STAY)


@contextlib.contextmanager
def testing(world: World, scenario: int) -> Iterator[None]:
    """Switch to the test runs of a scenario, which end at a capture. Restore the world on exit."""
    saved = [array.copy() for array in world]
    for name in ("run", "cycle_in_run", "placed", "run_has_capture", "score"):
        world.games[name] = 0
    world.games["scenario"], world.games["testing"] = scenario, True
    try:
        yield
    finally:
        for array, before in zip(world, saved, strict=True):
            array[...] = before
