"""The pursuit grid as Mesa's own page draws it, which is the baseline of ``app_speed``."""

from typing import Any

import mesa
import solara
from mesa.visualization import SolaraViz, SpaceRenderer
from mesa.visualization.components import AgentPortrayalStyle

from mesa_layered.pursuit import PursuitModel

_COLOURS = {"PredatorAgent": "tab:blue", "PreyAgent": "tab:orange", "ObstacleAgent": "tab:gray"}


def portray(agent: mesa.Agent) -> Any:
    """Colour an agent by its class."""
    return AgentPortrayalStyle(color=_COLOURS[type(agent).__name__])


@solara.component
def Page() -> None:  # noqa: N802
    """Show the grid and no chart. The query of the address is the play interval in ms."""
    model = solara.use_memo(lambda: PursuitModel(cycles_per_step=1, rng=0), [])
    space = solara.use_memo(lambda: SpaceRenderer(model).render(agent_portrayal=portray), [])
    SolaraViz(model, space, play_interval=int(solara.use_router().search or 100))
