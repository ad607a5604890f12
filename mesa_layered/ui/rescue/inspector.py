"""Why a building has its priority."""

import numpy as np

from mesa_layered.rescue import RescueModel
from mesa_layered.ui.markup import render

_STATES = {0: "unburned", 1: "catching", 2: "burning", 3: "blazing", 4: "wetted", 8: "burnt out"}
_GLOSSARY = (
    "EF: cycles until a building ignites. EX: cycles to put a fire out. "
    "dis: metres to the neighbour in most danger."
)
_ASKED = {"fire": ("priority", "rank"), "unburned": ("danger",)}


def describe(model: RescueModel, row: int) -> str:
    """Give a building's facts, and the way through the layers to its priority or its danger."""
    building, stack = model.buildings[row], model.stack
    state = "cannot burn" if building.fireproof else _STATES.get(building.fieryness, "put out")
    if stack is None:
        return render("building", building, state, "This policy is a script, and has no layers.")
    seen = model.observation()
    ids = {kind: model.city.buildings["id"][seen[kind]].tolist() for kind in _ASKED}
    for kind, outputs in _ASKED.items():
        for own_row in np.flatnonzero(seen[kind] == row).tolist():
            for output in outputs:
                if output in stack.kinds:
                    way = render("way", stack.explain(seen, output, own_row), ids, building.id)
                    return render("building", building, state, way, _GLOSSARY)
    return render(
        "building",
        building,
        state,
        "The layers look only at fires, and at the unburned buildings within 30 m of one.",
    )
