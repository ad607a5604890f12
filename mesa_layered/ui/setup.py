"""All that the user has chosen for a world."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Self

from mesa_layered.experiments._execution.plan import Policy, plan_variants
from mesa_layered.experiments._execution.run import Run
from mesa_layered.experiments._execution.supervisor import RunSupervisor


@dataclasses.dataclass(frozen=True)
class Setup:
    """It never changes, so a page can go back to the last one that worked.

    Attributes:
        model_class: The world.
        settings: The model's arguments. A map is given by its name in ``maps``.
        policies: Those that can be chosen, by name.
        maps: Those that can be chosen, by name.
        policy: The one that is shown.
        beside: One to show beside it.
        seed: That of the scenario.
        ignitions: The cycle and the id of each building that the user has set alight.
    """

    model_class: Any
    settings: Mapping[str, Any]
    policies: Mapping[str, Policy]
    maps: Mapping[str, Any]
    policy: str
    beside: str | None = None
    seed: int = 0
    ignitions: tuple[tuple[int, int], ...] = ()

    @property
    def shown(self) -> list[str]:
        """The one or two policies on the stage."""
        return [self.policy] if self.beside is None else [self.policy, self.beside]

    @property
    def arguments(self) -> dict[str, Any]:
        """The settings as the model takes them."""
        return {k: self.maps[v] if k == "map" else v for k, v in self.settings.items()}

    def but(self, **changes: Any) -> Self:
        """Return a setup with some changes."""
        return dataclasses.replace(self, **changes)

    def run(self, name: str, steps: int | None = None, /, **more: Any) -> Run:
        """Start a run that follows one of the policies."""
        policy = self.policies[name]
        policy = policy._replace(arguments={**policy.arguments, **more})
        point = {k: [v] for k, v in self.arguments.items() if k not in policy.arguments}
        (variant,) = plan_variants(self.model_class, {name: policy}, point, 1)
        with (supervisor := RunSupervisor(variant.overrides)).active():
            return Run(variant.recipe, self.seed, steps, supervisor)

    def model(self, name: str, **more: Any) -> Any:
        """Make a model that follows one of the policies."""
        return self.run(name, None, **more).simulation.model
