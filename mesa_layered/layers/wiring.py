"""How the layers of a stack are connected, checked when the stack is built."""

import graphlib
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from mesa_layered._core import checks
from mesa_layered.layers.layer import Layer, names
from mesa_layered.layers.methods.neighbours import Gathering


class Place(NamedTuple):
    """The rows that a layer reads and writes.

    Attributes:
        kind: The kind of row that gets the layer's outputs.
        link: The link on whose rows the layer reads its inputs, if any.
        ends: For each input, the end of the link (0 or 1) that it belongs to, or None if it belongs
            to the link itself.
        owner: For a layer that gathers from neighbours, the end of the link that gets the outputs.
    """

    kind: str
    link: str | None = None
    ends: tuple[int | None, ...] = ()
    owner: int | None = None


class Wiring:
    """The graph of a stack.

    Attributes:
        inputs: The stack's own inputs, by kind of row. Links are kinds too.
        links: The two kinds that each link joins.
        kinds: The kind of each variable.
        sources: For each output, the name of the layer that computes it.
        order: The names of the layers, in topological order.
        places: The `Place` of each layer.
    """

    def __init__(
        self,
        layers: Sequence[Layer],
        inputs: Iterable[str] | Mapping[str, Iterable[str]],
        links: Mapping[str, tuple[str, str]],
    ) -> None:
        by_kind = inputs if isinstance(inputs, Mapping) else {"row": inputs}
        self.inputs = {kind: names(f"The inputs of {kind}", by_kind[kind]) for kind in by_kind}
        self.links = {name: self._ends(name, ends, links) for name, ends in links.items()}
        self._check_unique_names(layers)
        self.kinds = {name: kind for kind, listed in self.inputs.items() for name in listed}
        self.sources = {name: layer.name for layer in layers for name in layer.outputs}
        self.order = self._sort(layers)
        self.places: dict[str, Place] = {}
        for layer in sorted(layers, key=lambda layer: self.order.index(layer.name)):
            self.places[layer.name] = self._place(layer)
            self.kinds |= dict.fromkeys(layer.outputs, self.places[layer.name].kind)

    def _ends(self, name: str, ends: Sequence[str], links: Mapping[str, object]) -> tuple[str, str]:
        if isinstance(ends, str) or len(ends) != 2:
            raise ValueError(f"The link {name!r} needs the two kinds that it joins, got {ends!r}.")
        kinds = [kind for kind, listed in self.inputs.items() if listed and kind not in links]
        first, second = (checks.one_of("kind of row", end, kinds) for end in ends)
        return first, second

    def _check_unique_names(self, layers: Sequence[Layer]) -> None:
        names("The layers' names", [layer.name for layer in layers])
        claims = [
            (name, f"an input of {k}") for k, listed in self.inputs.items() for name in listed
        ]
        claims += [(name, "a link") for name in self.links]
        claims += [(name, f"an output of {x.name!r}") for x in layers for name in x.outputs]
        owners: dict[str, str] = {}
        for name, owner in claims:
            if name in owners:
                raise ValueError(f"{name!r} is both {owners[name]} and {owner}. Rename one.")
            owners[name] = owner

    def _sort(self, layers: Sequence[Layer]) -> list[str]:
        needs = {}
        for layer in layers:
            for name in layer.inputs:
                checks.one_of(f"input of layer {layer.name!r}:", name, [*self.kinds, *self.sources])
            for name in layer.shaped_by:
                checks.one_of(f"layer that shapes {layer.name!r}:", name, [x.name for x in layers])
            feeding = [self.sources[name] for name in layer.inputs if name in self.sources]
            needs[layer.name] = [*feeding, *layer.shaped_by]
        try:
            order = list(graphlib.TopologicalSorter(needs).static_order())
        except graphlib.CycleError as error:
            cycle = " -> ".join(error.args[1])
            raise ValueError(f"These layers feed each other in a cycle: {cycle}.") from None
        given = list(needs)
        in_order = all(set(needs[name]) <= set(given[:index]) for index, name in enumerate(given))
        return given if in_order else order

    def _place(self, layer: Layer) -> Place:
        kinds = [self.kinds[name] for name in layer.inputs]
        if isinstance(method := layer.method, Gathering):
            link = checks.one_of(f"link of layer {layer.name!r}:", method.over, self.links)
            pair = self.links[link]
            owner = pair.index(checks.one_of(f"end of {link!r}:", method.onto or pair[0], pair))
            ends = {pair[1 - owner]: 1 - owner, link: None}
            kind = pair[owner]
        else:
            owner, kind = None, next((kind for kind in kinds if kind in self.links), kinds[0])
            if set(kinds) == {kind}:
                return Place(kind)
            link, ends = kind, {k: end for end, k in enumerate(self.links.get(kind, ()))}
            ends[kind] = None
        for name, other in zip(layer.inputs, kinds, strict=True):
            if other not in ends:
                raise ValueError(
                    f"Layer {layer.name!r} reads from each {link}, but {name!r} belongs to each "
                    f"{other}. Bring it over with a layer such as Smallest or Total."
                )
        return Place(kind, link, tuple(ends[kind] for kind in kinds), owner)
