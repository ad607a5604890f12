"""Mesa's own page, with what the sheep learn: ``solara run models.wolf_sheep.app``."""

from typing import Any

import solara
from mesa.visualization import Slider, SolaraViz, SpaceRenderer
from mesa.visualization.components import AgentPortrayalStyle

from mesa_layered.ui import LayerGraph, LearnerInspector, LearningCurve

from .agents import Animal, Wolf
from .model import WolfSheep


def portray(animal: Animal) -> Any:
    """Draw wolves as orange triangles and sheep as blue dots."""
    if isinstance(animal, Wolf):
        return AgentPortrayalStyle(color="#D55E00", marker="^")
    return AgentPortrayalStyle(color="#0072B2")


@solara.component
def Page() -> None:  # noqa: N802
    """Make a model for each browser tab, and show it."""
    model = solara.use_memo(lambda: WolfSheep(rng=0), [])
    space = solara.use_memo(lambda: SpaceRenderer(model).render(agent_portrayal=portray), [])
    SolaraViz(
        model,
        space,
        components=[LearningCurve, LearnerInspector, LayerGraph],
        model_params={"wolves": Slider("Wolves", 15, 0, 50), "rng": 0},
        name="Wolves (triangles) and learning sheep (dots)",
    )
