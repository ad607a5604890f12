"""Passing a user's values up through the layers."""

from typing import Any

import numpy as np

from mesa_layered._core.kernels import Floats, kernel, unchecked
from mesa_layered.layers.columns import all_finite, fill, find_fault, measure
from mesa_layered.layers.layer import Layer, Values
from mesa_layered.layers.machine import DONE, NOT_FINITE, run
from mesa_layered.layers.operations import Rows
from mesa_layered.layers.plan import Plan

_run = unchecked(run)


class Evaluation:
    """The value of each variable of a plan, for each of its rows.

    Attributes:
        lengths: How many rows each kind has.
        links: The two rows that each row of each link joins.
        single: Whether every input was one number.
    """

    def __init__(self, plan: Plan, values: Values) -> None:
        self.plan, self._values = plan, values
        self.lengths: dict[str, int] = {}
        self.links: dict[str, tuple[Rows, Rows]] = {}
        self.single = True
        for kind, names in plan.inputs.items():
            length = measure(values, names, self._read_link(kind) if kind in plan.links else None)
            self.lengths[kind] = 1 if length is None else length
            self.single &= length is None

        self._machine = machine = plan.machine(max(self.lengths.values()))
        machine.lengths[:] = list(self.lengths.values())
        for kind, names in plan.inputs.items():
            if names:
                fill(machine.table[plan.rows[names[0]] :, : self.lengths[kind]], values, names)
        for row, ends in enumerate(end for link in self.links.values() for end in link):
            machine.ends[row, : len(ends)] = ends

        step = _run(machine, 0)
        while step != DONE:
            if step == NOT_FINITE or not self._run_in_python(plan.layers[step]):
                self._name_fault()
            step = _run(machine, step + 1)
        if plan.totals is not None:
            for name in plan.rows.keys() & plan.wiring.sources.keys():
                plan.totals[name] += self[name].sum(), len(self[name])

    def __getitem__(self, variable: str) -> Floats:
        length = self.lengths[self.plan.wiring.kinds[variable]]
        return self._machine.table[self.plan.rows[variable], :length]

    def inputs_of(self, layer: Layer) -> Floats:
        """Return a copy of a layer's inputs, with a row for each."""
        place = self.plan.wiring.places[layer.name]
        inputs = np.empty((len(layer.inputs), self.lengths[place.link or place.kind]))
        for index, name in enumerate(layer.inputs):
            end = place.ends[index] if place.link else None
            inputs[index] = self[name][... if end is None else self.links[place.link or ""][end]]
        if not all_finite(inputs):
            self._name_fault()
        return inputs

    def _run_in_python(self, layer: Layer) -> bool:
        rows = self.lengths[self.plan.wiring.places[layer.name].kind]
        inputs = self._machine.inputs[: len(layer.inputs) * rows].reshape(len(layer.inputs), rows)
        outputs, first = layer.apply(inputs), self.plan.rows[layer.outputs[0]]
        self._machine.table[first : first + len(outputs), :rows] = outputs
        return all_finite(outputs)

    def _read_link(self, link: str) -> int:
        one, other = self.plan.links[link]
        counts = self.lengths[one], self.lengths[other]
        try:
            first, second = map(_whole_numbers, self._values[link])
        except (KeyError, TypeError, ValueError):
            first = second = None
        if first is None or second is None or not _are_rows(first, second, *counts):
            raise ValueError(
                f"The link {link!r} needs two arrays of one length: rows of {one}, below "
                f"{counts[0]}, and rows of {other}, below {counts[1]}."
            )
        self.links[link] = first, second
        return len(first)

    def _name_fault(self) -> None:
        """Find the first value that is not finite."""
        find_fault(self._values, [name for names in self.plan.inputs.values() for name in names])
        for layer in self.plan.layers:
            for name in layer.outputs:
                if not (finite := np.isfinite(self[name])).all():
                    row, kind = finite.argmin(), self.plan.wiring.kinds[name]
                    raise ValueError(
                        f"Layer {layer.name!r} gave {name}={self[name][row]} for {kind} {row}. "
                        "Outputs must be finite."
                    )


def _whole_numbers(given: Any) -> Rows | None:
    array = np.asarray(given)
    whole = array.ndim == 1 and (array.dtype.kind in "iu" or not len(array))
    return np.ascontiguousarray(array, np.int64) if whole else None


@kernel
def _are_rows(first: Rows, second: Rows, first_count: int, second_count: int) -> bool:
    good = len(first) == len(second)
    for link in range(len(first) if good else 0):
        good &= (first[link] >= 0) & (first[link] < first_count)
        good &= (second[link] >= 0) & (second[link] < second_count)
    return good
