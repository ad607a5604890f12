import re

import mesa
import pytest
import solara

from mesa_layered import CaseLearner, NetworkLearner, RuleLearner, TableLearner
from mesa_layered.rescue import RescueModel
from mesa_layered.ui import LayerGraph, LearnerInspector, LearningCurve
from mesa_layered.ui.charts import Chart
from models.wolf_sheep.agents import LearningSheep
from models.wolf_sheep.model import WolfSheep
from tests.helpers import model_with


def html_of(component, model):
    _, page = solara.render(component(model), handle_error=False)
    html = "".join(widget.unsafe_innerHTML for widget in page.find(solara.widgets.HTML).widgets)
    page.close()
    return html


def test_the_components_show_a_learning_model():
    model = WolfSheep(sheep=20, wolves=2, size=10, rng=0)
    assert "no decision yet" in html_of(LearnerInspector, model)
    for _ in range(40):
        model.step()
    oldest = min(model.agents_by_type[LearningSheep], key=lambda sheep: sheep.unique_id)
    assert f"LearningSheep {oldest.unique_id}" in html_of(LearnerInspector, model)
    assert len(re.search('points="(.*?)"', html_of(LearningCurve, model))[1].split()) == 2
    assert "Outer GA, every 20 steps" in html_of(LayerGraph, model)


@pytest.mark.parametrize("kind", [RuleLearner, CaseLearner, TableLearner, NetworkLearner])
def test_the_inspector_shows_a_mask_and_no_feature_for_a_bandit(kind):
    model, _ = model_with(learner := kind(3, rng=0))
    for _ in range(50):
        learner.reward(learner.act())
    learner.act(allowed=[1, 1, 0])
    html = html_of(LearnerInspector, model)
    assert html.count(">forbidden</td>") == 1
    assert not re.search("x0|feature|senses|situation", html)


def test_the_layer_graph_draws_a_stack():
    assert "worst%20neighbour" in html_of(LayerGraph, RescueModel(rng=0))


@pytest.mark.parametrize("component", [LayerGraph, LearnerInspector, LearningCurve])
def test_a_model_without_learning_gets_a_hint(component):
    assert "ml-hint" in html_of(component, mesa.Model())


def test_a_chart_puts_points_where_its_axes_say():
    chart = Chart("", "", [("a", [0, 5, 7, 10], [0, 10, float("nan"), 20])]).draw()
    assert 'points="42.0,86.0 185.0,46.0 328.0,6.0"' in chart
    long = Chart("", "", [("a", range(10**5), range(10**5))]).draw()
    assert len(re.search('points="(.*?)"', long)[1].split()) == 300
