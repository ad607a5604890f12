"""The rescue page: its settings, and the commands that change the city and the rules."""

import dataclasses
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from mesa_layered.experiments._execution.plan import read_policies
from mesa_layered.layers import FuzzySystem, LayerStack
from mesa_layered.rescue import RescueModel
from mesa_layered.ui.fields import Choice, Field, Flag, Folder, Number
from mesa_layered.ui.rescue.view import RescueView
from mesa_layered.ui.setup import Setup
from mesa_layered.ui.world_page import WorldPage, unique_name

_GENERATED, _EDITED = "generated city", "-edited"


@dataclasses.dataclass(frozen=True)
class EditRules:
    """Replaces the rules of the fuzzy layers in a model's stack."""

    texts: Mapping[str, str]

    def __call__(self, stack: LayerStack, name: str = "stack") -> LayerStack:
        """Return a stack with the rules. See `StackEdit`."""
        for layer, system in _systems(stack).items():
            try:
                edited = system.replace(rules=self.texts.get(layer, system.rules))
            except ValueError as error:
                raise ValueError(f"In the rules of {layer}: {error}") from None
            stack = stack.replace(layer, method=edited)
        return stack


class RescuePage(WorldPage[RescueView]):
    """Brigades fight a fire, on a generated city or on an uploaded map."""

    name = "rescue"
    first_comparison = MappingProxyType(
        {"policies": ["none", "nearest", "sector", "neuro-fuzzy", "evolved"]}
    )
    model_fields = (
        Choice("map", "Map", _GENERATED, wide=True),
        Number("site_size", "Fires at release", 20, 1, 100),
        Number("sites", "Sites", 1, 1, 5),
        Number("brigades", "Brigades", 8, 1, 50),
        Flag("blockades", "Blockades", True),
    )

    def __init__(self) -> None:
        settings = {field.name: field.value for field in self.model_fields}
        policies = read_policies(RescueModel, None)
        self._drafts: dict[str, dict[str, str]] = {}
        super().__init__(Setup(RescueModel, settings, policies, {_GENERATED: None}, "neuro-fuzzy"))

    def make_view(self, setup: Setup, earlier: RescueView | None) -> RescueView:
        """See `WorldPage`."""
        return RescueView(setup, earlier)

    def fields(self) -> list[Field]:
        """See `Page`."""
        fields = super().fields()
        after_map = [field.name for field in fields].index("map") + 1
        fields.insert(after_map, Folder("load_map", "Load a real map's folder"))
        return fields

    def fuzzy_systems(self) -> list[dict[str, Any]]:
        """Describe the fuzzy layers of the first policy, for the editor."""
        if (view := self.view) is None or view.stack is None:
            return []
        drafts = self._drafts.get(view.setup.policy, {})
        return [
            {"layer": name, "text": drafts.get(name, x.rules.strip("\n")), "terms": _terms(x)}
            for name, x in _systems(view.stack).items()
        ]

    def do_draft(self, texts: dict[str, str]) -> None:
        """Keep edited rules that have not been run, so that the user can return to them."""
        if self.view:
            self._drafts[self.view.setup.policy] = texts

    def do_rules(self, texts: dict[str, str]) -> None:
        """Run the first policy again with other rules. The original stays among the policies."""
        if (view := self.view) is None or view.stack is None:
            raise ValueError("This policy has no fuzzy rules.")
        edit, original = EditRules(texts), view.setup.policy.removesuffix(_EDITED)
        edit(view.stack)  # a mistake is refused at once
        policy, name = self.setup.policies[original], original + _EDITED
        self._drafts.pop(view.setup.policy, None)
        self._drafts.pop(name, None)
        policies = {**self.setup.policies, name: policy.but(edits=(edit,))}
        self.change(self.setup.but(policies=policies, policy=name))

    def do_ignite(self) -> None:
        """Ignite the selected building in the current cycle, for every policy."""
        if (view := self.view) and (building := view.ignitable_building()):
            ignitions = sorted({*view.setup.ignitions, (view.cycle, building.id)})
            self.change(view.setup.but(ignitions=tuple(ignitions)))

    def do_unignite(self) -> None:
        """Remove the fires that the user has started."""
        self.change(self.setup.but(ignitions=()))

    def do_load_map(self) -> None:
        """Show the map that was uploaded."""
        path, setup = self.uploads.finish(), self.setup
        name = unique_name(path.name, setup.maps)
        settings, maps = {**setup.settings, "map": name}, {**setup.maps, name: path}
        self.change(
            setup.but(settings=settings, maps=maps, ignitions=()),
            f"Reading {path.name}. The networks train once on each new map.",
        )


def _systems(stack: LayerStack) -> dict[str, FuzzySystem]:
    return {x.name: x.method for x in stack.layers if isinstance(x.method, FuzzySystem)}


def _terms(system: FuzzySystem) -> dict[str, list[str]]:
    return {name.lower(): list(variable.terms) for name, variable in system.outputs.items()}
