"""The settings of the pursuit page."""

from types import MappingProxyType

from mesa_layered.experiments._execution.plan import read_policies
from mesa_layered.learners.case_based.presets import PRESETS
from mesa_layered.pursuit import PursuitModel
from mesa_layered.pursuit.rules import PREY_HABITS
from mesa_layered.ui.fields import Choice, Flag, Number
from mesa_layered.ui.pursuit.view import PursuitView
from mesa_layered.ui.setup import Setup
from mesa_layered.ui.world_page import WorldPage


class PursuitPage(WorldPage[PursuitView]):
    """Predators learn in the background, while a saved generation is replayed."""

    name = "pursuit"
    first_comparison = MappingProxyType(
        {"policies": ["greedy", "auction", "inner-ga", "layered-ga"], "generations": 150}
    )
    model_fields = (
        Number("predators", "Predators", 8, 1, 30),
        Number("generations", "Generations", 300, 1, 2000),
        Number("size", "Grid size", 20, 3, 60),
        Number("obstacles", "Obstacles", 5, 0, 200),
        Choice("prey", "Prey", "random", PREY_HABITS),
        Choice("sensing_range", "Sight", None, [None, 1, 2, 3, 5, 10], "any range"),
        Choice("preset", "Rules of cases", None, [None, *PRESETS], "the policy's"),
        Number("cap", "Most cases", 500, 2, 500),
        Flag("walls", "Walls", False),
        Flag("turn_based", "Take turns", False),
        Flag("capture_by_collision", "Touch captures", False),
    )

    def __init__(self) -> None:
        settings = {field.name: field.value for field in self.model_fields}
        policies = read_policies(PursuitModel, None)
        super().__init__(Setup(PursuitModel, settings, policies, {}, "layered-ga"))

    def make_view(self, setup: Setup, earlier: PursuitView | None) -> PursuitView:
        """See `WorldPage`."""
        return PursuitView(setup, earlier)

    def do_train_again(self) -> None:
        """Restart the training."""
        self.change(self.setup.but())
