"""The choices that the user has made on a world's page."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Self

from mesa_layered.experiments._execution.plan import Policy, plan_variants
from mesa_layered.experiments._execution.run import Run
from mesa_layered.experiments._execution.supervisor import RunSupervisor


@dataclasses.dataclass(frozen=True)
class Setup:
    """The user's choices. A setup is immutable, so a page can return to the last valid one.

    Attributes:
        model_class: The class of the model.
        settings: The model's arguments. A map is given by its name in ``maps``.
        policies: The available policies, by name.
        maps: The available maps, by name.
        policy: The name of the policy that is shown.
        beside: The name of a second policy to show beside the first, if any.
        seed: The seed of the scenario.
        ignitions: The cycle and the id of each building that the user has ignited.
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
        """The names of the one or two policies that are shown."""
        return [self.policy] if self.beside is None else [self.policy, self.beside]

    @property
    def arguments(self) -> dict[str, Any]:
        """The settings as the model takes them."""
        return {k: self.maps[v] if k == "map" else v for k, v in self.settings.items()}

    def but(self, **changes: Any) -> Self:
        """Return a copy of the setup with some fields changed."""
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
