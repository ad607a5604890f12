"""Our own policy: power laws that rate the threat of each fire, and divide the team by need.

No layer has examples. `evolve` optimised all the parameters together, to maximise the saved area.
"""

import copy
import functools
from pathlib import Path

from mesa_layered.layers import Layer, LayerStack, PowerLaw, Total
from mesa_layered.rescue.observation import INPUTS, LINKS

FILE = Path(__file__).with_suffix(".json")


def evolved() -> LayerStack:
    """Return a copy of the evolved stack, which works on any map. You may change or evolve it."""
    return copy.copy(_loaded())


@functools.cache
def _loaded() -> LayerStack:
    return first_guess().load(FILE)


def first_guess() -> LayerStack:
    """Return the stack that evolution starts from. Its parameters are rounded earlier results."""
    layers = [
        # How easily would each unburned building ignite, and spread the fire?
        _law(
            "danger",
            1,
            exposed_area=(0.4, 100),
            exposed_material=(-1.6, 1),
            exposed_walls=(-2, 30),
            onward_view=(2, 0.2),
            surroundings=(0.5, 0.3),
        ),
        # How much of that danger comes from each fire?
        _law("risk", 0.035, danger=(0.6, 0.2), view=(1.6, 0.01)),
        Layer("threat", Total("sightline"), inputs=["risk"]),
        _law(
            "priority",
            0.25,
            threat=(1.3, 0.3),
            flare_time=(-0.2, 3),
            burning_time=(-1.3, 5),
            fieryness=(-0.8, 1),
            fire_area=(-0.6, 100),
            fire_material=(-0.7, 1),
            fire_walls=(2.2, 30),
            view_of_fires=(-2.4, 0.2),
            view_of_doused=(1.4, 0.2),
        ),
        # How many brigades can each fire use? The rest go to other fires, and to other sites.
        _law(
            "crew",
            0.2,
            flare_time=(1.4, 3),
            fire_area=(2.4, 100),
            fire_material=(-0.8, 1),
            view_of_fires=(0.6, 0.2),
            threat=(-0.4, 0.3),
        ),
        _law("appeal", 0.5, priority=(1.4, 0.01), gap=(-0.9, 50), in_range=(1, 1), current=(1, 1)),
    ]
    return LayerStack(layers, inputs=INPUTS, links=LINKS)


def _law(name: str, factor: float, **terms: tuple[float, float]) -> Layer:
    """Make a layer, given the exponent and the scale of each input."""
    exponents, scales = zip(*terms.values(), strict=True)
    return Layer(name, PowerLaw(exponents, scales, factor), inputs=list(terms))
