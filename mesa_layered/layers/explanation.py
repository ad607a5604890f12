"""Tracing one output of a stack back through its layers."""

import dataclasses
import textwrap
from collections.abc import Mapping

import numpy as np

from mesa_layered.layers._engine.evaluation import Evaluation
from mesa_layered.layers.layer import Layer
from mesa_layered.layers.methods.fuzzy import FiredRule, FuzzySystem
from mesa_layered.layers.methods.neighbours import Smallest


@dataclasses.dataclass(frozen=True)
class Explanation:
    """The inputs and outputs of one layer for one row, traced back. Print it to read it.

    Attributes:
        layer: The layer.
        kind: The kind of the row.
        row: The index of the row.
        outputs: The values of the layer's outputs.
        inputs: The values of the layer's inputs. A layer that gathers from neighbours has
            `neighbours` instead.
        neighbours: The kind and row of each neighbour that the layer picked or gathered from.
        rules: The fuzzy rules that fired.
        causes: An explanation for each layer that computed one of the inputs.
    """

    layer: Layer
    kind: str
    row: int
    outputs: dict[str, float]
    inputs: dict[str, float]
    neighbours: list[tuple[str, int]]
    rules: list[FiredRule]
    causes: list["Explanation"]

    def __str__(self) -> str:
        details = [f"from {_listed(self.inputs)}"] if self.inputs else []
        if self.neighbours:
            details.append("from " + ", ".join(f"{kind} {row}" for kind, row in self.neighbours))
        details += [f"{rule.strength:.2f}  {rule.rule}" for rule in self.rules]
        head = (
            f"{self.layer.name} ({self.layer.how}), {self.kind} {self.row}: {_listed(self.outputs)}"
        )
        lines = [textwrap.fill(line, 90, subsequent_indent="    ") for line in (head, *details)]
        rest = "\n".join([*lines[1:], *map(str, self.causes)])
        return f"{lines[0]}\n{textwrap.indent(rest, '  ')}".rstrip()


def explain(found: Evaluation, name: str, row: int) -> Explanation:
    """Trace the outputs of the layer ``name`` for one row."""
    wiring, layer = found.plan.wiring, next(x for x in found.plan.layers if x.name == name)
    place, table = wiring.places[name], found.inputs_of(layer)
    inputs, neighbours, traced = {}, [], [row]
    if place.link is None or place.owner is None:
        inputs = dict(zip(layer.inputs, table[:, row].tolist(), strict=True))
    else:
        owners, others = (found.links[place.link][end] for end in (place.owner, 1 - place.owner))
        gathered, traced = np.flatnonzero(owners == row).tolist(), []
        if isinstance(layer.method, Smallest):
            gathered = traced = [gathered[pick] for pick in layer.method.picks(table[0, gathered])]
        kind = wiring.links[place.link][1 - place.owner]
        neighbours = [(kind, int(others[link])) for link in gathered]

    def row_at(index: int, own_row: int) -> int:
        if place.link is None or (end := place.ends[index]) is None:
            return own_row
        return int(found.links[place.link][end][own_row])

    causes = dict.fromkeys(
        (wiring.sources[variable], row_at(index, own_row))
        for own_row in traced
        for index, variable in enumerate(layer.inputs)
        if variable in wiring.sources
    )
    return Explanation(
        layer,
        place.kind,
        row,
        outputs={variable: float(found[variable][row]) for variable in layer.outputs},
        inputs=inputs,
        neighbours=neighbours,
        rules=layer.method.explain(inputs) if isinstance(layer.method, FuzzySystem) else [],
        causes=[explain(found, *cause) for cause in causes],
    )


def _listed(values: Mapping[str, float]) -> str:
    return ", ".join(f"{name}={value:.4g}" for name, value in values.items())
