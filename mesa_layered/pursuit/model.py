"""The pursuit experiment as a Mesa model."""

import math
from collections.abc import Iterable
from types import MappingProxyType
from typing import Any

import mesa
import numpy as np
import pandas as pd

from mesa_layered._core import checks
from mesa_layered._worlds.model import MetricsCollector, WorldModel
from mesa_layered._worlds.overrides import describe_engine
from mesa_layered.activation import SimultaneousActivation
from mesa_layered.evolution import Hook, Hooks, InnerGA, OuterGA
from mesa_layered.experiments.policy_state import frozen
from mesa_layered.learners import CaseLearner, Learner, NetworkPreset, RulePreset, TablePreset
from mesa_layered.learners.case_based.presets import Preset
from mesa_layered.pursuit.agents import ObstacleAgent, PredatorAgent, PreyAgent
from mesa_layered.pursuit.cycle import set_out
from mesa_layered.pursuit.engine import Engine
from mesa_layered.pursuit.policies import POLICIES as POLICIES  # where compare looks for them
from mesa_layered.pursuit.policies import learning_of
from mesa_layered.pursuit.results import METRICS, Results, read_test
from mesa_layered.pursuit.setup import make_world, resume_world, testing, world_between_runs
from mesa_layered.pursuit.space import PursuitGrid
from mesa_layered.pursuit.world import CYCLES_PER_GENERATION, CYCLES_PER_RUN, N_MOVES


class PursuitModel(WorldModel):
    """Predators try to surround a prey, as in "Using Layered GA in Multi-agent Learning".

    A generation is three runs of 200 cycles. After a capture, everyone is scattered and the
    run goes on. After the last generation the predators are tested and the model stops.

    Examples:
        >>> model = PursuitModel(policy="careful-auction", generations=5, rng=1)
        >>> model.run_model()
        >>> model.metrics["capture_rate"]
        1.0

    Args:
        policy: One of `POLICIES`.
        predators: The number of predators.
        generations: The number of generations of training.
        size: The side of the square grid, in cells.
        obstacles: The number of obstacles. They are placed again for each run.
        prey: ``"random"``, ``"resting"``, ``"straight"`` or ``"fleeing"``.
        walls: Whether walls close the grid. Without them it is a torus.
        turn_based: Whether the prey moves after the predators, instead of at the same time.
        sensing_range: How far a predator sees the prey, in cells along each axis; None for no
            limit.
        capture_by_collision: Whether moving to the prey's cell is also a capture.
        cap: The maximum number of cases that a predator holds.
        preset: The preset of the predators' learners; by default the policy's own preset.
        test_runs: The number of new runs that test the predators at the end; 0 for no test.
        cycles_per_step: The number of cycles in one `step`: a generation by default, or 1 to watch.
        predator_class: A subclass of `PredatorAgent` to use.
        prey_class: A subclass of `PreyAgent` to use.
        inner_ga: An inner GA that replaces the policy's inner GA, if the policy has one.
        outer_ga: An outer GA that replaces the policy's outer GA, if the policy has one.
        hooks: More hooks, which run after the GAs. Their periods are counted in cycles.
        rng: The seed, or a generator to draw the seed from; None for a random seed.
        **extra: Only ``seed``, another name for ``rng``. Sweep ``seed`` in ``mesa.batch_run``,
            which overwrites a parameter that a model declares under either name.
    """

    version = 1
    """The version of the rules. It increases with any change that could affect results."""

    lower_is_better = ("test_cycles",)
    metric_ranges = MappingProxyType(
        {name: (0, 1) for name in METRICS if name.endswith("capture_rate")}
        | {"captures_per_run": (0, math.inf), "test_cycles": (0, CYCLES_PER_RUN)}
    )
    step_limit = math.inf
    """The model always stops by itself, so experiments need not limit its steps."""

    alterations = 0
    """Counts changes to the agents' learners and methods, so that `engine` is chosen again."""

    def __init__(
        self,
        *,
        policy: str = "layered-ga",
        predators: int = 8,
        generations: int = 1000,
        size: int = 20,
        obstacles: int = 5,
        prey: str = "random",
        walls: bool = False,
        turn_based: bool = False,
        sensing_range: int | None = None,
        capture_by_collision: bool = False,
        cap: int = 500,
        preset: str | Preset | RulePreset | TablePreset | NetworkPreset | None = None,
        test_runs: int = 500,
        cycles_per_step: int = CYCLES_PER_GENERATION,
        predator_class: type[PredatorAgent] = PredatorAgent,
        prey_class: type[PreyAgent] = PreyAgent,
        inner_ga: InnerGA | None = None,
        outer_ga: OuterGA | None = None,
        hooks: Iterable[Hook] = (),
        rng: np.random.Generator | int | None = None,
        **extra: Any,
    ) -> None:
        super().__init__(rng, extra, PursuitModel)
        self.policy, self.learning = policy, learning_of(policy, preset, inner_ga, outer_ga)
        self.generations = checks.whole_number("generations", generations, 1, 10**7)
        self.test_runs = checks.whole_number("test_runs", test_runs, 0, 10**7)
        self.cycles_per_step = checks.whole_number("cycles_per_step", cycles_per_step, 1)
        checks.subclass("predator_class", predator_class, PredatorAgent)
        checks.subclass("prey_class", prey_class, PreyAgent)
        self._cap, self._learners = cap, list[Any]()
        self._overrides_sense = predator_class.sense is not PredatorAgent.sense
        if not isinstance(preset, RulePreset | TablePreset | NetworkPreset):  # under any policy
            CaseLearner(N_MOVES, rng=0, cap=cap, preset="paper" if preset is None else preset)

        scenario, self._test_scenario, hook_seed, *self._predator_seeds = (
            np.random.SeedSequence(self.seed)
            .spawn(1)[0]
            .generate_state(3 + checks.whole_number("predators", predators, 1, 1000), np.uint64)
            .tolist()
        )
        self.world = make_world(
            scenario=scenario,
            predator_seeds=self._predator_seeds,
            size=size,
            obstacles=obstacles,
            prey=prey,
            walls=walls,
            turn_based=turn_based,
            sensing_range=sensing_range,
            capture_by_collision=capture_by_collision,
        )
        gas = [self.learning.inner_ga, self.learning.outer_ga] if self.learning else []
        own_hooks = list(hooks) if isinstance(hooks, Iterable) else [hooks]
        self.hooks = Hooks(
            self,
            *filter(None, gas),
            *own_hooks,
            record_every=CYCLES_PER_GENERATION,
            rng=hook_seed,
        )

        set_out(self.world)
        self.predators = tuple(predator_class(self, index) for index in range(predators))
        self.prey = prey_class(self, predators)
        self.obstacles = tuple(ObstacleAgent(self, predators + 1 + n) for n in range(obstacles))
        self._making_agents = False
        self.grid = PursuitGrid(
            size, not walls, (*self._movers(), *self.obstacles), self.world.bodies
        )
        self.schedule = SimultaneousActivation(self, self._movers)
        self._results = Results(self.generations)
        self._engine = Engine(self, self._results)
        self.datacollector: mesa.DataCollector = MetricsCollector(METRICS)

    def step(self) -> None:
        """Play ``cycles_per_step`` cycles, or the remaining cycles if there are fewer."""
        cycle, end = self.cycles, self.generations * CYCLES_PER_GENERATION
        stop = min(cycle + self.cycles_per_step, end)
        while cycle < stop:
            to_generation_end = CYCLES_PER_GENERATION - cycle % CYCLES_PER_GENERATION
            cycle += self._engine.train(min(stop - cycle, to_generation_end))
            if cycle == end:
                self.running = False
                if self.test_runs:
                    self.metrics.update(self.test(self.test_runs))
        # Once for each step and never before the first, as batch_run in Mesa 3.3 requires.
        self.datacollector.collect(self)

    def test(self, runs: int = 500) -> dict[str, float]:
        """Play new runs that end at the capture, with frozen learners and no hooks.

        The world and the learners are unchanged afterwards, so training can continue.

        Returns:
            ``test_capture_rate``, and ``test_cycles``, the mean length of a run.
        """
        runs = checks.whole_number("runs", runs, 1, 10**7)
        with frozen(self), testing(self.world, self._test_scenario):
            self._engine.test(runs)
            result = read_test(self.world)
        self.grid.outdate()
        return result

    def checkpoint(self) -> dict[str, Any] | None:
        """Return the state other than the learners, for `train`, or None within a generation."""
        if self.cycles % CYCLES_PER_GENERATION or self.engine.startswith("python"):
            return None  # a subclass may have state of its own
        return {"world": world_between_runs(self.world), "hooks": self.hooks.checkpoint()}

    def resume(self, checkpoint: dict[str, Any]) -> None:
        """Load a `checkpoint` into a new model. The model's results start from that point."""
        resume_world(self.world, checkpoint["world"])
        self.hooks.resume(checkpoint["hooks"])
        self.running = self.cycles < self.generations * CYCLES_PER_GENERATION

    @property
    def engine(self) -> str:
        """Which loop runs the next cycle, ``"compiled: ..."`` or ``"python: ..."``, and why."""
        return describe_engine(self._engine.why_python())

    @property
    def cycles(self) -> int:
        """The number of training cycles that have been played."""
        return int(self.world.games["cycle"].item())

    @property
    def testing(self) -> bool:
        """Whether `test` is running. A predator with its own learning should not learn then."""
        return bool(self.world.games["testing"].item())

    @property
    def metrics(self) -> dict[str, float]:
        """The results so far, which the data collector also reports. Unknown values are NaN."""
        return self._results.metrics

    @property
    def history(self) -> pd.DataFrame:
        """A row for each generation: captures, and the energy that predators gained in it."""
        return self._results.history()

    def make_learner(self, index: int) -> Learner | None:
        """Make the learner of one predator, or return None if the policy is scripted."""
        if self.learning is None:
            return None
        # A subclass may sense other things, so its first situation sets the features.
        features = None if self._overrides_sense else self.learning.features
        seed = self._predator_seeds[index]
        self._learners.append(self.learning.make_learner(seed, self._learners, features, self._cap))
        return self._learners[-1]

    def _movers(self) -> tuple[mesa.Agent, ...]:
        return (*self.predators, self.prey)
