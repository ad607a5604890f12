"""Passing values up through the layers."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from mesa_layered.kernels import Floats, kernel
from mesa_layered.layers.columns import all_finite, gather
from mesa_layered.layers.layer import Layer, Values
from mesa_layered.layers.neighbours import Rows
from mesa_layered.layers.wiring import Place, Wiring


class Plan(NamedTuple):
    """What some variables depend on: inputs by kind, links with theirs, and layers in order."""

    inputs: dict[str, list[str]]
    links: dict[str, tuple[tuple[str, str], list[str]]]
    layers: list[tuple[Layer, Place]]


def make_plan(wiring: Wiring, layers: Mapping[str, Layer], wanted: Collection[str]) -> Plan:
    """Work back from the wanted variables."""
    needed, steps = set(wanted), []
    for name in reversed(wiring.order):
        if needed.intersection(layers[name].outputs):
            needed.update(layers[name].inputs)
            steps.append((layers[name], wiring.places[name]))
    kinds = {wiring.kinds[name] for name in needed} | {place.link for _, place in steps}
    inputs = {kind: [n for n in listed if n in needed] for kind, listed in wiring.inputs.items()}
    links = {k: (ends, inputs.pop(k, [])) for k, ends in wiring.links.items() if k in kinds}
    kinds.update(end for ends, _ in links.values() for end in ends)
    # A kind whose variables are not needed still needs one, to tell how many rows it has.
    inputs = {k: used or [wiring.inputs[k][0]] for k, used in inputs.items() if k in kinds}
    return Plan(inputs, links, steps[::-1])


class Evaluation:
    """The value of each variable of a plan, for each of its rows.

    Attributes:
        columns: An array for each variable.
        links: The two rows that each row of each link joins.
        lengths: How many rows each kind has.
        single: Whether every input was one number.
    """

    def __init__(self, plan: Plan, values: Values) -> None:
        self.columns: dict[str, Floats] = {}
        self.links: dict[str, tuple[Rows, Rows]] = {}
        self.lengths: dict[str, int] = {}
        self.single = not plan.links
        for kind, names in plan.inputs.items():
            table, single = gather(values, names)
            self.single &= single
            self.lengths[kind] = table.shape[1]
            self.columns.update(zip(names, table, strict=True))
        for link, (kinds, names) in plan.links.items():
            self._read_link(link, kinds, values)
            if names:
                self.columns.update(
                    zip(names, gather(values, names, self.lengths[link])[0], strict=True)
                )
        for layer, place in plan.layers:
            self._run(layer, place)

    def inputs_of(self, layer: Layer, place: Place) -> Floats:
        """Return a row for each of a layer's inputs."""
        columns = self.columns
        if place.link is None:
            return np.array([columns[name] for name in layer.inputs])
        rows = self.links[place.link]
        return np.array(
            [
                columns[name] if end is None else columns[name][rows[end]]
                for name, end in zip(layer.inputs, place.ends, strict=True)
            ]
        )

    def _run(self, layer: Layer, place: Place) -> None:
        inputs = self.inputs_of(layer, place)
        if place.link is None or place.owner is None:
            outputs = layer.apply(inputs)
        else:
            owners = self.links[place.link][place.owner]
            outputs = layer.method.reduce(inputs, owners, self.lengths[place.kind])
        if not all_finite(outputs):
            row = np.isfinite(outputs).all(axis=0).argmin()
            raise ValueError(
                f"Layer {layer.name!r} gave {outputs[:, row].tolist()} for {place.kind} {row}. "
                "Outputs must be finite."
            )
        self.columns.update(zip(layer.outputs, outputs, strict=True))

    def _read_link(self, link: str, kinds: tuple[str, str], values: Any) -> None:
        try:
            first, second = map(_whole_numbers, values[link])
        except (KeyError, TypeError, ValueError):
            first = second = None
        counts = self.lengths[kinds[0]], self.lengths[kinds[1]]
        if first is None or second is None or not _are_rows(first, second, *counts):
            raise ValueError(
                f"The link {link!r} needs two arrays of one length: rows of {kinds[0]}, below "
                f"{counts[0]}, and rows of {kinds[1]}, below {counts[1]}."
            )
        self.links[link], self.lengths[link] = (first, second), len(first)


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
