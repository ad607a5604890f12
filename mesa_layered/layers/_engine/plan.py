"""Choosing the layers that some variables need, and laying them out as arrays."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from mesa_layered.layers._engine.machine import ARRAY, NO_END, READ, STEP, Machine
from mesa_layered.layers.layer import Layer
from mesa_layered.layers.methods.base import PICK, PYTHON, Operation
from mesa_layered.layers.wiring import Wiring


class Plan:
    """The layers that some variables need, and the position of each value in a `Machine`.

    Attributes:
        inputs: The inputs that are needed, by kind, in the order of the machine's lengths.
        links: The kinds that each needed link joins, in the order of the machine's ends.
        rows: Each variable's row in the machine's table.
        layers: The layer that each step belongs to.
        totals: While the stack is being measured, the sum and the number of rows of each output.
    """

    def __init__(
        self,
        wiring: Wiring,
        layers: Mapping[str, Layer],
        wanted: Collection[str],
        totals: dict[str, Any] | None,
    ) -> None:
        self.wiring, self.totals = wiring, totals
        needed, used = set(wanted), list[Layer]()
        for name in reversed(wiring.order):
            if needed.intersection(layers[name].outputs):
                needed.update(layers[name].inputs)
                used.insert(0, layers[name])
        kinds = {wiring.kinds[name] for name in needed} | {wiring.places[x.name].link for x in used}
        self.links = {link: ends for link, ends in wiring.links.items() if link in kinds}
        kinds.update(end for ends in self.links.values() for end in ends)

        # Each kind needs at least one input, which gives its number of rows.
        self.inputs = {
            kind: [name for name in listed if name in needed] or [listed[0]]
            for kind, listed in wiring.inputs.items()
            if kind in kinds and kind not in self.links
        }
        for link in self.links:
            self.inputs[link] = [name for name in wiring.inputs.get(link, ()) if name in needed]
        groups = [*self.inputs.values(), *(layer.outputs for layer in used)]
        self.rows = {name: row for row, name in enumerate(n for names in groups for n in names)}
        self.layers = [layer for layer in used for _ in layer._operations]
        self._lay_out(used)

    @property
    def needs_python(self) -> bool:
        """Whether a layer runs in Python, or the stack's outputs are being measured."""
        return self.totals is not None or bool((self._constants[0]["code"] == PYTHON).any())

    def end_row(self, link: str | None, end: int | None) -> int:
        """Return the row of the machine's ends that holds one end of a link."""
        return NO_END if link is None or end is None else 2 * list(self.links).index(link) + end

    def machine(self, capacity: int) -> Machine:
        """Return a machine with space for ``capacity`` rows of each kind."""
        inputs, outputs, picks, scratch = self._sizes
        return Machine(
            *self._constants,
            np.zeros(len(self.inputs), np.int64),
            np.empty((len(self.rows), capacity)),
            np.empty((2 * len(self.links), capacity), np.int64),
            np.empty(inputs * capacity),
            np.empty(outputs * capacity),
            np.empty(picks * capacity, np.int64),
            np.empty(scratch),
        )

    def _lay_out(self, layers: list[Layer]) -> None:
        steps, reads, arrays = list[Any](), list[Any](), list[Any]()
        pools: dict[str, list[Any]] = {"f": [], "u": []}
        kinds, needs = list(self.inputs), [(0, 0, 0, 0)]
        for layer in layers:
            place, row = self.wiring.places[layer.name], self.rows[layer.outputs[0]]
            ends = [
                self.end_row(place.link, end) for end in place.ends or [None] * len(layer.inputs)
            ]
            span = len(reads), len(reads) + len(layer.inputs)
            reads += zip((self.rows[name] for name in layer.inputs), ends, strict=True)
            for operation in layer._operations:
                reading = span, kinds.index(place.link or place.kind)
                writing = (row, row + operation.width), kinds.index(place.kind)
                owners = self.end_row(place.link, place.owner)
                steps.append(
                    (operation.code, operation.options, len(arrays), *reading, *writing, owners)
                )
                row += operation.width
                needs.append(_buffer_sizes(operation, len(layer.inputs)))
                for array in operation.arrays:
                    pool = pools[array.dtype.kind]
                    arrays.append((len(pool), len(pool) + array.size, *array.shape))
                    pool += array.ravel().tolist()
        self._sizes = np.max(needs, axis=0).tolist()
        self._constants = (
            np.array(steps, STEP),
            np.array(reads, READ),
            np.array(arrays, ARRAY),
            np.array(pools["f"], np.float64),
            np.array(pools["u"], np.uint32),
        )


def _buffer_sizes(operation: Operation, inputs: int) -> tuple[int, int, int, int]:
    picks = operation.width // inputs if operation.code == PICK else 0
    return inputs, operation.width, picks, operation.scratch
