"""Letting a stack choose the team's fire."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mesa_layered import checks
from mesa_layered.kernels import Floats, kernel, unchecked
from mesa_layered.layers import LayerStack
from mesa_layered.layers.machine import DONE, Machine, copy, run
from mesa_layered.layers.plan import Plan
from mesa_layered.rescue.brigades import NOTHING
from mesa_layered.rescue.fire.heat import Flames
from mesa_layered.rescue.observation import (
    FIRE,
    INPUTS,
    LINKS,
    VARIABLES,
    Sight,
    look,
    make_sight,
    observe,
)
from mesa_layered.rescue.town import Town

_FIRST_CAPACITY = 1500


def check_stack(stack: LayerStack) -> LayerStack:
    """Return a stack, if it is trained, asks only for what can be seen, and ranks the fires."""
    if "row" in stack.inputs:
        raise ValueError(
            "Build a policy with inputs=INPUTS, links=LINKS, from mesa_layered.rescue."
        )
    for kind, names in stack.inputs.items():
        seen = INPUTS[checks.one_of("kind of row", kind, INPUTS)]
        for name in names:
            checks.one_of(f"input of {kind}:", name, seen)
    links = {kind: LINKS.get(kind) for kind in (*stack.links, *stack.inputs.keys() & LINKS)}
    if stack.links != links:
        raise ValueError(f"The links of a policy must be as in {LINKS}, got {dict(stack.links)}.")
    if (kind := stack.kinds.get("rank", "")) != "fire":
        found = f" This one's is for each {kind}: gather it, as with Largest." if kind else ""
        raise ValueError(f"A policy needs an output named 'rank' for each fire.{found}")
    if not stack.trained:
        raise ValueError("The policy has layers that are not trained. Call its train() first.")
    return stack


class _Feed(NamedTuple):
    """For each kind, input and end of a machine, where a `Sight` has it. Last, the rank's row."""

    kinds: NDArray[np.int64]
    inputs: NDArray[np.int64]  # with its kind
    ends: NDArray[np.int64]  # with its kind
    rank: int


def _feed_for(plan: Plan) -> _Feed:
    kinds, links = list(INPUTS), list(LINKS)
    inputs = [
        (VARIABLES.index(name), kinds.index(k)) for k in plan.inputs for name in plan.inputs[k]
    ]
    ends = [(2 * links.index(k) + end, kinds.index(k)) for k in plan.links for end in (0, 1)]
    return _Feed(
        kinds=np.array([kinds.index(kind) for kind in plan.inputs], np.int64),
        inputs=np.array(inputs, np.int64),
        ends=np.array(ends, np.int64).reshape(-1, 2),
        rank=plan.rows["rank"],
    )


class Ranker:
    """Finds the reachable fire that a stack ranks highest: compiled, if all its layers can be."""

    def __init__(self, stack: LayerStack, town: Town, flames: Flames, brigades: int) -> None:
        self.stack, self.plan = stack, stack.plan("rank")
        self._scene, self._sight = (town, flames, brigades), make_sight(town)
        self._machine = None if self.plan.needs_python else self.plan.machine(_FIRST_CAPACITY)
        self._feed = _feed_for(self.plan)

    def choose(self) -> int:
        """Return a building's row."""
        if self._machine is not None:
            best = _choose(*self._scene, self._sight, self._feed, self._machine)
            if best != NOTHING:
                return best
            self._machine = self.plan.machine(2 * int(self._sight.counts.max()))
        seen = observe(*self._scene)
        return _highest(self._scene[0].reachable, seen["fire"], self.stack(seen, "rank")["rank"])


@unchecked
@kernel
def _choose(
    town: Town, flames: Flames, brigades: int, sight: Sight, feed: _Feed, machine: Machine
) -> int:
    """Return the best fire, or `NOTHING` if the machine is too small or meets a fault."""
    look(town, flames, brigades, sight)
    for index, kind in enumerate(feed.kinds):
        machine.lengths[index] = sight.counts[kind]
        if sight.counts[kind] > machine.table.shape[1]:
            return NOTHING
    for row, (source, kind) in enumerate(feed.inputs):
        copy(sight.values[source, : sight.counts[kind]], machine.table[row])
    for row, (source, kind) in enumerate(feed.ends):
        copy(sight.ends[source, : sight.counts[kind]], machine.ends[row])
    if run(machine, 0) != DONE:
        return NOTHING
    return _highest(
        town.reachable, sight.buildings[0, : sight.counts[FIRE]], machine.table[feed.rank]
    )


@kernel
def _highest(reachable: NDArray[np.bool_], fires: NDArray[np.int64], ranks: Floats) -> int:
    best, highest = NOTHING, -np.inf
    for fire, building in enumerate(fires):
        if ranks[fire] > highest and reachable[building]:
            best, highest = building, ranks[fire]
    return best
