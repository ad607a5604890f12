"""The compiled teams that a cycle can run with."""

from typing import NamedTuple

from mesa_layered._core.addresses import memory_at
from mesa_layered._core.kernels import Floats, Records, kernel, unchecked
from mesa_layered.evolution.breeding import breed, operators_at
from mesa_layered.learners.pools import Pool, act, choose, reward
from mesa_layered.pursuit.cycle import play
from mesa_layered.pursuit.rules import choose_prey_move
from mesa_layered.pursuit.scripts import plan_moves
from mesa_layered.pursuit.senses import label_views, measure_views, position_views, sense
from mesa_layered.pursuit.world import World


@kernel
def _follow_habit(world: World) -> None:
    world.bodies[world.games[0].n_predators].move = choose_prey_move(world)


@kernel
def _pay_team_reward(learners: Pool, world: World) -> None:
    game = world.games[0]
    for index in range(len(learners.rows)):
        reward(learners, index, game.team_reward, game.captured)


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

    learners: Pool
    breed_every: int
    tournament: int
    mutation_rate: float
    mutation_half_life: int

    @kernel
    def decide_predators(self, world: World) -> None:
        """Let each learner act on what its predator senses."""
        for index in range(len(self.learners.rows)):
            world.bodies[index].move = act(self.learners, index, sense(world, index))

    @kernel
    def decide_prey(self, world: World) -> None:
        """Let the prey follow its habit."""
        _follow_habit(world)

    @kernel
    def advance(self, world: World) -> None:
        """Reward each learner, and breed when it is time."""
        for index in range(len(self.learners.rows)):
            reward(self.learners, index, world.bodies[index].reward, False)
        cycle = world.games[0].cycle
        if self.breed_every and cycle % self.breed_every == 0:
            operators = operators_at(
                cycle, self.tournament, self.mutation_rate, self.mutation_half_life
            )
            for index in range(len(self.learners.rows)):
                breed(operators, memory_at(self.learners.rows, index))


class TableTeam(NamedTuple):
    """Predators with pooled table learners that share their tables. ``views`` is scratch space."""

    learners: Pool
    views: Floats

    @kernel
    def decide_predators(self, world: World) -> None:
        """Let each learner act on what its predator would see for each move."""
        for index in range(len(self.learners.rows)):
            label_views(world, index, self.views)
            world.bodies[index].move = act(self.learners, index, self.views)

    @kernel
    def decide_prey(self, world: World) -> None:
        """Let the prey follow its habit."""
        _follow_habit(world)

    @kernel
    def advance(self, world: World) -> None:
        """Pay each the team's reward."""
        _pay_team_reward(self.learners, world)


class RuleTeam(NamedTuple):
    """Predators with pooled rule learners that share a rule base. ``views`` is scratch space."""

    learners: Pool
    views: Floats
    table: Floats  # the same memory, with a row for each move

    @kernel
    def decide_predators(self, world: World) -> None:
        """Let each learner choose among its predator's moves, by what it would see for each."""
        for index in range(len(self.learners.rows)):
            position_views(world, index, self.views)
            world.bodies[index].move = choose(self.learners, index, self.table)

    @kernel
    def decide_prey(self, world: World) -> None:
        """Let the prey follow its habit."""
        _follow_habit(world)

    @kernel
    def advance(self, world: World) -> None:
        """Pay each the team's reward."""
        _pay_team_reward(self.learners, world)


class NetworkTeam(NamedTuple):
    """Predators with pooled network learners. ``views`` is scratch space."""

    learners: Pool
    views: Floats

    @kernel
    def decide_predators(self, world: World) -> None:
        """Let each learner act on what its predator would see for each move."""
        for index in range(len(self.learners.rows)):
            measure_views(world, index, self.views)
            world.bodies[index].move = act(self.learners, index, self.views)

    @kernel
    def decide_prey(self, world: World) -> None:
        """Let the prey follow its habit."""
        _follow_habit(world)

    @kernel
    def advance(self, world: World) -> None:
        """Pay each the team's reward."""
        _pay_team_reward(self.learners, world)


PLAY = {
    team: unchecked(play) for team in (ScriptedTeam, CaseTeam, RuleTeam, TableTeam, NetworkTeam)
}
"""The compiled loop for each kind of team. Checking the types would cost more than a cycle."""
