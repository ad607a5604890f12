"""Running a stack as the team's policy: it ranks the fires, or it dispatches each brigade."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mesa_layered._core import checks
from mesa_layered._core.kernels import Floats, Records, kernel, unchecked
from mesa_layered.layers import LayerStack
from mesa_layered.layers._engine.machine import DONE, Machine, copy, run
from mesa_layered.layers._engine.plan import Plan
from mesa_layered.rescue.brigades import NOTHING, Fleet
from mesa_layered.rescue.fire.heat import Flames
from mesa_layered.rescue.observation import (
    FIRE,
    INPUTS,
    KINDS,
    LINKS,
    VARIABLES,
    ObservationBuffer,
    make_buffer,
    observe,
    observe_buildings,
    observe_options,
    parts_for,
)
from mesa_layered.rescue.policies.dispatch import dispatch
from mesa_layered.rescue.policies.scripts import DISPATCHING, RANKING
from mesa_layered.rescue.town import Town

_KINDS_OF_ORDERS = {"rank": "fire", "appeal": "option", "crew": "fire", "site_crew": "site"}
_FIRST_CAPACITY = 1500
_ABSENT = -1


def orders_of(stack: LayerStack) -> tuple[str, ...]:
    """Return the names of the stack's outputs that the team follows."""
    if "appeal" not in stack.kinds:
        return ("rank",)
    return tuple(name for name in ("appeal", "crew", "site_crew") if name in stack.kinds)


def check_stack(stack: LayerStack) -> LayerStack:
    """Return the stack if it is a valid policy: trained, with known inputs and outputs."""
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
    if ignored := sorted(stack.kinds.keys() & _KINDS_OF_ORDERS.keys() - {*orders_of(stack)}):
        raise ValueError(
            f"The output {ignored[0]!r} would be ignored. A policy gives a 'rank' alone, or else "
            "an 'appeal' with any crews."
        )
    for name in orders_of(stack):
        if (kind := stack.kinds.get(name, "")) != (wanted := _KINDS_OF_ORDERS[name]):
            hint = f"This one's is for each {kind}" if kind else "Or give each option an 'appeal'"
            raise ValueError(f"A policy needs an output named {name!r} for each {wanted}. {hint}.")
    if not stack.trained:
        raise ValueError("The policy has layers that are not trained. Call its train() first.")
    return stack


class _Layout(NamedTuple):
    """The positions of a machine's inputs in an `ObservationBuffer`, and of its outputs.

    Attributes:
        parts: The parts to observe besides the fires, from `parts_for`.
        options: Whether to observe the brigades' options too.
        kinds: The index in `KINDS` of each of the machine's kinds.
        inputs: For each input of the machine, its index in `VARIABLES` and the index of its kind.
        ends: For each row of the machine's ends, the link's kind and the end, 0 or 1.
        orders: The rows of the machine's table for the rank or the appeal, the crew and the site's
            crew.
    """

    parts: tuple[bool, bool, bool]
    options: bool
    kinds: NDArray[np.int64]
    inputs: NDArray[np.int64]
    ends: NDArray[np.int64]
    orders: tuple[int, int, int]


def _layout_for(plan: Plan, order: str) -> _Layout:
    names = {*plan.inputs, *plan.rows}
    inputs = [(VARIABLES.index(x), KINDS.index(k)) for k in plan.inputs for x in plan.inputs[k]]
    ends = [(KINDS.index(link), end) for link in plan.links for end in (0, 1)]
    first, crew, site_crew = (plan.rows.get(x, _ABSENT) for x in (order, "crew", "site_crew"))
    return _Layout(
        parts_for(names),
        "brigade" in names,
        kinds=np.array([KINDS.index(kind) for kind in plan.inputs], np.int64),
        inputs=np.array(inputs, np.int64),
        ends=np.array(ends, np.int64).reshape(-1, 2),
        orders=(first, crew, site_crew),
    )


class Commander:
    """Runs a stack on the observation and sets the targets, in compiled code if possible."""

    def __init__(self, stack: LayerStack, town: Town, flames: Flames, fleet: Fleet) -> None:
        self._stack, self.orders = stack, orders_of(stack)
        self.plan = stack._plan(*self.orders)
        self.script = RANKING if self.orders == ("rank",) else DISPATCHING
        self._scene, self._buffer = (town, flames, fleet), make_buffer(town)
        self._machine = None if self.plan.needs_python else self.plan.machine(_FIRST_CAPACITY)
        self._layout = _layout_for(self.plan, self.orders[0])

    def runs(self, stack: LayerStack) -> bool:
        """Return True if this commander was made for the stack, and the stack is unchanged."""
        return self.orders[0] in stack.kinds and stack._plan(*self.orders) is self.plan

    def command(self, teams: Records) -> None:
        """Set the target of the team, or the target of each free brigade."""
        if self._machine is None or not _command(
            *self._scene, self._buffer, self._layout, self._machine, teams
        ):
            self._command_in_python(teams)

    def _command_in_python(self, teams: Records) -> None:
        """Run the stack from Python. This also reports errors, and enlarges the buffers."""
        town, flames, fleet = self._scene
        seen = observe(*self._scene)
        given, rows = self._stack(seen, *self.orders), len(seen["fire"]) * len(fleet.brigades)
        if rows > self._buffer.values.shape[1]:
            self._buffer = make_buffer(town, 2 * rows)
        observe_buildings(town, flames, len(fleet.brigades), self._layout.parts, self._buffer)
        observe_options(town, fleet, self._buffer)
        if self._machine is not None:
            self._machine = self.plan.machine(2 * int(self._buffer.counts.max()))
        orders = (given.get(x, np.empty(0)) for x in (self.orders[0], "crew", "site_crew"))
        _set_targets(town, fleet.brigades, self._buffer, teams, *map(np.ascontiguousarray, orders))


@unchecked
@kernel
def _command(
    town: Town,
    flames: Flames,
    fleet: Fleet,
    buffer: ObservationBuffer,
    layout: _Layout,
    machine: Machine,
    teams: Records,
) -> bool:
    """Set the targets. Return False instead if a buffer is too small or a value is not finite."""
    observe_buildings(town, flames, len(fleet.brigades), layout.parts, buffer)
    if layout.options and not observe_options(town, fleet, buffer):
        return False
    if not _load(buffer, layout, machine) or run(machine, 0) != DONE:
        return False
    table, (first, crew, site_crew) = machine.table, layout.orders
    crews = table[crew, : 0 if crew == _ABSENT else table.shape[1]]
    site_crews = table[site_crew, : 0 if site_crew == _ABSENT else table.shape[1]]
    _set_targets(town, fleet.brigades, buffer, teams, table[first], crews, site_crews)
    return True


@kernel
def _load(buffer: ObservationBuffer, layout: _Layout, machine: Machine) -> bool:
    for index, kind in enumerate(layout.kinds):
        machine.lengths[index] = buffer.counts[kind]
        if buffer.counts[kind] > machine.table.shape[1]:
            return False
    for row, (source, kind) in enumerate(layout.inputs):
        copy(buffer.values[source, : buffer.counts[kind]], machine.table[row])
    for row, (kind, end) in enumerate(layout.ends):
        copy(buffer.ends[kind, end, : buffer.counts[kind]], machine.ends[row])
    return True


@kernel
def _set_targets(
    town: Town,
    brigades: Records,
    buffer: ObservationBuffer,
    teams: Records,
    scores: Floats,
    crews: Floats,
    site_crews: Floats,
) -> None:
    team = teams[0]
    if team.script == DISPATCHING:
        dispatch(town, brigades, buffer, scores, crews, site_crews)
        team.dispatched = True
        return
    team.target, highest = NOTHING, -np.inf
    for fire, building in enumerate(buffer.subjects[FIRE, : buffer.counts[FIRE]]):
        if scores[fire] > highest and town.reachable[building]:
            team.target, highest = building, scores[fire]
