"""The compiled teams that a cycle can run with, and Python's way into each."""

from typing import NamedTuple

from mesa_layered._core.kernels import Floats, Records, kernel
from mesa_layered.evolution.breeding import breed, operators_at
from mesa_layered.learners.case_based import rules as case_rules
from mesa_layered.learners.esp import rules as network_rules
from mesa_layered.learners.tile_coding import rules as table_rules
from mesa_layered.pursuit.cycle import play
from mesa_layered.pursuit.prey import choose_prey_move
from mesa_layered.pursuit.scripts import plan_moves
from mesa_layered.pursuit.senses import sense
from mesa_layered.pursuit.views import label_views, measure_views
from mesa_layered.pursuit.world import World


@kernel
def _follow_habit(world: World) -> None:
    world.bodies[world.games[0].n_predators].move = choose_prey_move(world)


class ScriptedTeam(NamedTuple):
    """Predators that follow one of `SCRIPTS`."""

    script: int
    plans: Records

    @kernel
    def decide_predators(self, world: World) -> None:
        """Follow the script."""
        plan_moves(world, self.script, self.plans)

    @kernel
    def decide_prey(self, world: World) -> None:
        """Let the prey follow its habit."""
        _follow_habit(world)

    @kernel
    def advance(self, world: World) -> None:
        """Learn nothing."""


class CaseTeam(NamedTuple):
    """Predators with pooled case learners, and their inner GA unless ``breed_every`` is 0."""

    bases: Records
    breed_every: int
    tournament: int
    mutation_rate: float
    mutation_half_life: int

    @kernel
    def decide_predators(self, world: World) -> None:
        """Let each learner act on what its predator senses."""
        for index in range(len(self.bases)):
            world.bodies[index].move = case_rules.act(self.bases, index, sense(world, index))

    @kernel
    def decide_prey(self, world: World) -> None:
        """Let the prey follow its habit."""
        _follow_habit(world)

    @kernel
    def advance(self, world: World) -> None:
        """Reward each learner, and breed when it is time."""
        for index in range(len(self.bases)):
            case_rules.reward(self.bases, index, world.bodies[index].reward, False)
        cycle = world.games[0].cycle
        if self.breed_every and cycle % self.breed_every == 0:
            operators = operators_at(
                cycle, self.tournament, self.mutation_rate, self.mutation_half_life
            )
            for index in range(len(self.bases)):
                breed(operators, self.bases, index)


class TableTeam(NamedTuple):
    """Predators with pooled table learners that share their tables. ``views`` is scratch space."""

    rows: Records
    tables: Records
    views: Floats

    @kernel
    def decide_predators(self, world: World) -> None:
        """Let each learner act on what its predator would see for each move."""
        for index in range(len(self.rows)):
            label_views(world, index, self.views)
            world.bodies[index].move = table_rules.act(self.rows, index, self.tables, 0, self.views)

    @kernel
    def decide_prey(self, world: World) -> None:
        """Let the prey follow its habit."""
        _follow_habit(world)

    @kernel
    def advance(self, world: World) -> None:
        """Pay each the team's reward."""
        game = world.games[0]
        for index in range(len(self.rows)):
            table_rules.reward(self.rows, index, self.tables, 0, game.team_reward, game.captured)


class NetworkTeam(NamedTuple):
    """Predators with pooled network learners. ``views`` is scratch space."""

    rows: Records
    views: Floats

    @kernel
    def decide_predators(self, world: World) -> None:
        """Let each learner act on what its predator would see for each move."""
        for index in range(len(self.rows)):
            measure_views(world, index, self.views)
            world.bodies[index].move = network_rules.act(self.rows, index, self.views)

    @kernel
    def decide_prey(self, world: World) -> None:
        """Let the prey follow its habit."""
        _follow_habit(world)

    @kernel
    def advance(self, world: World) -> None:
        """Pay each the team's reward."""
        game = world.games[0]
        for index in range(len(self.rows)):
            network_rules.reward(self.rows, index, game.team_reward, game.captured)


# Python calls the loop through these, since passing named tuples costs more than a cycle.


@kernel
def play_script(
    games: Records,
    bodies: Records,
    cells: Records,
    script: int,
    plans: Records,
    cycles: int,
    last_run: int,
) -> None:
    """Call `play` with a `ScriptedTeam`."""
    play(World(games, bodies, cells), ScriptedTeam(script, plans), cycles, last_run)


@kernel
def play_cases(
    games: Records,
    bodies: Records,
    cells: Records,
    bases: Records,
    breeding: tuple[int, int, float, int],
    cycles: int,
    last_run: int,
) -> None:
    """Call `play` with a `CaseTeam`."""
    play(World(games, bodies, cells), CaseTeam(bases, *breeding), cycles, last_run)


@kernel
def play_tables(
    games: Records,
    bodies: Records,
    cells: Records,
    rows: Records,
    tables: Records,
    views: Floats,
    cycles: int,
    last_run: int,
) -> None:
    """Call `play` with a `TableTeam`."""
    play(World(games, bodies, cells), TableTeam(rows, tables, views), cycles, last_run)


@kernel
def play_networks(
    games: Records,
    bodies: Records,
    cells: Records,
    rows: Records,
    views: Floats,
    cycles: int,
    last_run: int,
) -> None:
    """Call `play` with a `NetworkTeam`."""
    play(World(games, bodies, cells), NetworkTeam(rows, views), cycles, last_run)
