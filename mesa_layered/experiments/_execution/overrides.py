"""What an experiment changes in a model from outside: for ablation, tuning and frozen tests."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Self, TypeAlias

from mesa_layered._core import checks
from mesa_layered.evolution import InnerGA, OuterGA
from mesa_layered.experiments._user_code import ExperimentError
from mesa_layered.experiments.policy_state import PolicyState
from mesa_layered.layers import LayerStack

GAS = {"InnerGA": InnerGA, "OuterGA": OuterGA}
PARTS = ("learner", *GAS)
"""What a dotted setting can start with."""

StackEdit: TypeAlias = Callable[[LayerStack, str], LayerStack]
"""Takes a stack and its name, and returns a stack with the layers that it is to have."""


class Preload(NamedTuple):
    """A state that the model's learners and stacks start from.

    Attributes:
        state: What was learned before.
        frozen: Whether this is a test, in which every learner gets a saved one and none learns.
        source: Where the state comes from, for messages.
    """

    state: PolicyState
    frozen: bool
    source: str = "what was learned in training"


@dataclasses.dataclass(frozen=True)
class Overrides:
    """The changes to every model of a policy.

    Attributes:
        file: The saved policy to start from.
        trained: What earlier runs have learned. It has the last word.
        no_learning: Whether every learner stays as it was made.
        without: The kinds of GA that are left out.
        settings: Values for names such as ``learner.exploration`` or ``InnerGA.every``.
        edits: What is done to each stack, after ``file`` and before ``trained``.
    """

    file: Preload | None = None
    trained: Preload | None = None
    no_learning: bool = False
    without: tuple[type, ...] = ()
    settings: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    edits: tuple[StackEdit, ...] = ()

    def __post_init__(self) -> None:
        for dotted in self.settings:
            checks.one_of("part", dotted.partition(".")[0], PARTS)

    def __bool__(self) -> bool:
        return any(vars(self).values())

    @property
    def keeps_frozen(self) -> bool:
        """Whether nothing may learn."""
        return self.no_learning or any(x.frozen for x in (self.file, self.trained) if x)

    def but(self, **changes: Any) -> Self:
        """Return overrides with some changes."""
        return dataclasses.replace(self, **changes)

    def settings_of(self, part: str) -> dict[str, Any]:
        """Return the dotted settings of one of `PARTS`, by their own names."""
        split = ((*dotted.partition("."), value) for dotted, value in self.settings.items())
        return {name: value for owner, _, name, value in split if owner == part}


def with_settings(owner: Any, settings: Mapping[str, Any]) -> Any:
    """Return a preset or a GA with other settings."""
    fields = [field.name for field in dataclasses.fields(owner)]
    try:
        for name in settings:
            checks.one_of(f"setting of {type(owner).__name__}:", name, fields)
    except ValueError as error:
        raise ExperimentError(error) from None
    return dataclasses.replace(owner, **settings) if settings else owner
