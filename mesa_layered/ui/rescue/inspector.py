"""The panel that explains a building's priority."""

import numpy as np
from markupsafe import Markup

from mesa_layered.rescue import RescueModel
from mesa_layered.ui.markup import render

_STATES = {0: "unburned", 1: "catching", 2: "burning", 3: "blazing", 4: "wetted", 8: "burnt out"}
_GLOSSARY = {
    "ef": "EF: cycles until a building ignites.",
    "ex": "EX: cycles to put a fire out.",
    "dis": "dis: metres to the neighbour in most danger.",
    "dose": "dose: the heat that reaches a building.",
    "threat": "threat: the danger of those that a fire shines on.",
    "crew": "crew: the brigades that it can use.",
}
_ASKED = {"fire": ("priority", "crew"), "unburned": ("danger",), "exposed": ("danger",)}


def describe(model: RescueModel, row: int) -> str:
    """Render a building's data, and how the layers computed its priority or its danger."""
    building, stack = model.buildings[row], model.stack
    state = "cannot burn" if building.fireproof else _STATES.get(building.fieryness, "put out")
    if stack is None:
        return render("building", building, state, "This policy is a script, and has no layers.")
    seen = model.observation()
    ids = {kind: model.city.buildings["id"][seen[kind]].tolist() for kind in _ASKED}
    for kind, outputs in _ASKED.items():
        for own_row in np.flatnonzero(seen[kind] == row).tolist():
            ways = [
                render("way", stack.explain(seen, output, own_row), ids, building.id)
                for output in outputs
                if stack.kinds.get(output) == kind
            ]
            if ways:
                glossary = " ".join(text for x, text in _GLOSSARY.items() if x in stack.kinds)
                return render("building", building, state, Markup().join(ways), glossary)
    return render(
        "building",
        building,
        state,
        "The layers look only at fires, and at the unburned buildings near one.",
    )
