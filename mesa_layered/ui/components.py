"""Components for the ``components`` list of a ``SolaraViz``. Each takes any Mesa model."""

import io
import warnings
from typing import Any

import mesa
import numpy as np
import solara

from mesa_layered.evolution import InnerGA, OuterGA
from mesa_layered.experiments._discovery import Inventory, any_position
from mesa_layered.layers import LayerStack
from mesa_layered.learners import CaseLearner, RuleLearner, ValueDecision
from mesa_layered.ui.case_tables import all_cases, decision_table
from mesa_layered.ui.charts import Chart
from mesa_layered.ui.markup import render, style_sheet

with warnings.catch_warnings():  # Solara warns about Mesa 3.3.1's own page
    warnings.filterwarnings("ignore", ".*ComponentsView")
    from mesa.visualization.utils import update_counter

_CURVES = ["mean_reward", "fitness_mean", "fitness_max", "mean_cases", "new_case_share", "agents"]


@solara.component
def LearningCurve(model: mesa.Model) -> None:
    """Plot a column of the records of the model's `Hooks`, with a curve for each population."""
    update_counter.get()
    column = solara.use_reactive(_CURVES[0])
    curves = [
        (str(population), rows["step"], rows[column.value])
        for found in Inventory(model).hooks
        for population, rows in found.part.records.groupby("population")
    ]
    with solara.Column():
        solara.Select("Learning curve", values=_CURVES, value=column, dense=True)
        waiting = "The curve starts after a generation of the model's Hooks."
        _panel(Chart(column.value, "step", curves).draw() if curves else render("hint", waiting))


@solara.component
def LearnerInspector(model: mesa.Model) -> None:
    """Show one agent's last decision, its reasons, and all its rules or cases."""
    update_counter.get()
    chosen = solara.use_reactive(0)
    listed = solara.use_reactive(False)
    learners = {
        place.owner.unique_id: (type(place.owner).__name__, found.part)
        for agent in model.agents
        for found in Inventory(None, [agent]).learners
        for place in found.places
        if place.owner is agent
    }
    with solara.Column():
        with solara.Row():
            solara.InputInt("Agent's unique_id (0: the oldest)", value=chosen, dense=True)
            solara.Checkbox(label="All rules or cases", value=listed)
        if (unique_id := chosen.value or min(learners, default=0)) in learners:
            kind, learner = learners[unique_id]
            _panel(_inspect(f"{kind} {unique_id}", learner, listed.value))
        elif learners:
            some = ", ".join(map(str, sorted(learners)[:8]))
            _panel(render("hint", f"No living agent {unique_id} has a learner. These do: {some}."))
        else:
            _panel(render("hint", "No agent has a learner."))


@solara.component
def LayerGraph(model: mesa.Model) -> None:
    """Draw the model's layers of learning: its GAs over its learners, and each `LayerStack`."""
    update_counter.get()
    inventory, groups = Inventory(model), dict[str, list[Any]]()
    for found in inventory.learners:
        groups.setdefault(any_position(found.home.label), []).append(found.part)
    stacks = [found.part for found in inventory.stacks]
    graphs = solara.use_memo(lambda: [_svg(stack) for stack in stacks], [repr(stacks)])
    timetable = [entry for found in inventory.hooks for entry in found.part.timetable]
    levels = [
        (f"{name}, every {every:,} steps", does)
        for kind, name, does in (
            (OuterGA, "Outer GA", "replaces the least fit agents' learners with offspring"),
            (InnerGA, "Inner GA", "breeds the rules or cases inside each learner"),
        )
        for hook, every in timetable
        if isinstance(hook, kind)
    ] + [
        (
            name,
            f"{len(group):,} learners, with a mean size of {np.mean([x.size for x in group]):,.0f}",
        )
        for name, group in groups.items()
    ]
    _panel(render("layer_graph", levels, graphs))


def _inspect(name: str, learner: Any, listed: bool) -> str:
    try:
        decision = learner.explain()
    except ValueError:
        return render("learner", name, "It has made no decision yet.")
    if isinstance(learner, RuleLearner):
        tables = [render("values_table", decision, decision.actions)]
        if listed:
            tables.append(render("rules_table", learner.rules["rule"].tolist()))
        return render("learner", name, decision, tables)
    if isinstance(decision, ValueDecision):
        return render("learner", name, decision, [render("values_table", decision)])
    if not isinstance(learner, CaseLearner):
        return render("learner", name, decision)
    tables = [decision_table(decision, learner.arrays()), all_cases(learner) if listed else ""]
    return render("learner", name, decision, tables)


def _svg(stack: LayerStack) -> str:
    text = io.StringIO()
    stack.draw().savefig(text, format="svg")
    return text.getvalue()


def _panel(html: str) -> None:
    with solara.Div(classes=["ml-panel"]):
        solara.Style(style_sheet("panels"))
        solara.HTML(unsafe_innerHTML=html)
