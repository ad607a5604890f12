import ast
import importlib
import inspect
import re

import pytest

from mesa_layered import compare
from mesa_layered.pursuit import PursuitModel
from mesa_layered.rescue import RescueModel
from models.pursuit import run as pursuit_run
from models.rescue import run as rescue_run
from models.wolf_sheep import agents, model


@pytest.mark.slow
def test_learning_sheep_beat_random_sheep():
    comparison = compare(model.WolfSheep, seeds=5, jobs=1, progress=False)
    gain = comparison.differences("random").set_index("metric").loc["mean_sheep"]
    assert (gain["low"] > 0).tolist() == [True, True]  # with cases, and with rules


def test_one_seed_gives_one_flock_and_lambs_inherit():
    first, second = (model.WolfSheep(duration=40, rng=1) for _ in range(2))
    first.run_model(), second.run_model()
    assert first.flock_sizes == second.flock_sizes
    assert first.hooks.records["cases_inherited"].min() > 3


def test_learning_takes_at_most_15_lines():
    sheep = inspect.getsource(agents.LearningSheep)
    rest = inspect.getsource(agents).replace(sheep, "") + inspect.getsource(model)
    lines = [line for line in sheep.splitlines() if line.strip() and '"""' not in line]
    lines += [line for line in rest.splitlines() if re.search(r"mesa_layered|[hH]ooks|GA\(", line)]
    assert 10 < len(lines) <= 15


@pytest.mark.parametrize("name", ["flanker", "loner"])
def test_the_example_predators_capture(name):
    example = PursuitModel(**pursuit_run.POLICIES[name], generations=15, test_runs=0, rng=0)
    example.run_model()
    assert example.engine.startswith("python")
    assert example.history["capture_rate"].mean() > 0.2


def test_the_example_brigades_save_buildings():
    found = compare(RescueModel, rescue_run.POLICIES, seeds=3, jobs=1, progress=False)
    lost = found.runs.groupby("policy")["lost_fraction"].mean()
    assert lost["firebreaker"] < 0.65 * lost["none"]


def test_the_models_import_only_public_names(pytestconfig):
    imports = [
        (node.module, alias.name)
        for path in (pytestconfig.rootpath / "models").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("mesa_layered")
        for alias in node.names
    ]
    parts = {module.removeprefix("mesa_layered") for module, _ in imports}
    assert parts == {"", ".compiled", ".pursuit", ".rescue", ".ui"}
    assert [x for x in imports if x[1] not in importlib.import_module(x[0]).__all__] == []


def test_the_library_knows_nothing_of_the_examples(pytestconfig):
    words = re.compile(r"\b(keepaway|keepers?|takers?|poles?|carts?|pushers?)\b", re.IGNORECASE)
    sources = (pytestconfig.rootpath / "mesa_layered").rglob("*.py")
    assert [path for path in sources if words.search(path.read_text("utf-8"))] == []
