"""The order of a cycle, written once, and the compiled teams that it can run with."""

from typing import NamedTuple, Protocol

from mesa_layered.evolution import breed, operators_at
from mesa_layered.kernels import Records, dispatched, kernel
from mesa_layered.learners import act, reward
from mesa_layered.pursuit.movement import move_predators, move_prey, scatter
from mesa_layered.pursuit.prey import choose_prey_move
from mesa_layered.pursuit.scoring import appraise, score_cycle
from mesa_layered.pursuit.scripts import plan_moves
from mesa_layered.pursuit.senses import sense
from mesa_layered.pursuit.world import World


class Players(Protocol):
    """Whoever makes the choices in a cycle: compiled rules, or Mesa agents and hooks."""

    def decide_predators(self, world: World) -> None:
        """Set each predator's move."""

    def decide_prey(self, world: World) -> None:
        """Set the prey's move."""

    def advance(self, world: World) -> None:
        """Learn from the outcome, and evolve."""


decide_predators = dispatched(Players.decide_predators)
decide_prey = dispatched(Players.decide_prey)
advance = dispatched(Players.advance)


@kernel
def play(world: World, players: Players, cycles: int, last_run: int) -> None:
    """Play so many cycles, or until run ``last_run`` would start."""
    game = world.games[0]
    for _ in range(cycles):
        if game["run"] == last_run:
            break
        set_out(world)
        decide_predators(players, world)
        if game["turn_based"]:
            move_predators(world)
        decide_prey(players, world)
        move_prey(world)
        if not game["turn_based"]:
            move_predators(world)
        score_cycle(world)
        advance(players, world)


@kernel
def set_out(world: World) -> None:
    """Scatter the bodies if a run or a chase has ended. Until then, the capture can be seen."""
    if not world.games[0].placed:
        scatter(world)
        appraise(world)
        world.games[0].placed = True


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
        world.bodies[world.games[0].n_predators].move = choose_prey_move(world)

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
            world.bodies[index].move = act(self.bases, index, sense(world, index))

    @kernel
    def decide_prey(self, world: World) -> None:
        """Let the prey follow its habit."""
        world.bodies[world.games[0].n_predators].move = choose_prey_move(world)

    @kernel
    def advance(self, world: World) -> None:
        """Reward each learner, and breed when it is time."""
        for index in range(len(self.bases)):
            reward(self.bases, index, world.bodies[index].reward)
        cycle = world.games[0].cycle
        if self.breed_every and cycle % self.breed_every == 0:
            operators = operators_at(
                cycle, self.tournament, self.mutation_rate, self.mutation_half_life
            )
            for index in range(len(self.bases)):
                breed(operators, self.bases, index)


# Python calls the loop through these two, since passing named tuples costs more than a cycle.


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
