import json
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mesa_layered import (
    Count,
    FuzzySystem,
    FuzzyVariable,
    Largest,
    Layer,
    LayerStack,
    Network,
    Smallest,
    Total,
    Weighted,
)

ALARM = FuzzySystem(
    {"y": FuzzyVariable.from_peaks({"small": 0, "big": 4})},
    {"alarm": FuzzyVariable.from_peaks({"off": 0, "on": 1})},
    "if y is small then alarm is off\nif y is big then alarm is on",
    defuzzifier="centre-average",
)


def squares(stack, rng):
    for scenario in range(10):
        x = rng.uniform(-1, 1, 30)
        yield scenario, {"x": x, "y": (2 * x) ** 2}


def learning(method=None):
    layers = [
        Layer("alarm", ALARM),
        Layer("y", method or Network(6, decay=1e-4), inputs=["doubled"], examples=squares),
        Layer("doubled", lambda x: 2 * x),
    ]
    return LayerStack(layers, inputs=["x"])


def trained(stack, **options):
    return stack.train(progress=False, **options)


def grazing(*layers):
    inputs = {"sheep": ["hunger"], "plant": ["size"], "sees": ["distance"]}
    return LayerStack(layers, inputs=inputs, links={"sees": ("sheep", "plant")})


MEADOW = {
    "hunger": [1, 2, 3],
    "size": [10, 20, 30],
    "sees": ([0, 0, 0, 2], [0, 1, 2, 1]),
    "distance": [5, 4, 5, 8],
}


def test_layers_run_and_train_in_the_order_that_they_need():
    stack = trained(learning())
    assert [layer.name for layer in stack.layers] == ["doubled", "y", "alarm"]
    assert stack({"x": 0.5}) == pytest.approx({"doubled": 1, "y": 1, "alarm": 0.25}, abs=0.05)
    assert stack({"x": [0, 0.5]}, "alarm")["alarm"] == pytest.approx([0, 0.25], abs=0.02)
    (error,) = stack.errors.itertuples()
    assert (error.layer, error.held_out) == ("y", 60)
    assert error.error < 0.05 * error.constant_error


def test_a_layer_can_be_tested_on_other_examples():
    def beyond(stack, rng):
        return [(x, {"x": x, "y": 4 * x * x}) for x in (0.5, 10)]

    rows = trained(learning()).test("y", beyond)
    assert rows[["doubled", "y"]].to_numpy().tolist() == [[1, 1], [20, 400]]
    assert rows["predicted_y"].tolist() == pytest.approx([1, 4], abs=0.1)


@pytest.mark.parametrize(("loss", "expected"), [("squared", 2), ("absolute", 0)])
def test_a_network_aims_at_the_mean_or_the_median(loss, expected):
    network = Network(2, loss=loss, random_state=0).fit(np.zeros((50, 1)), [0, 0, 0, 0, 10] * 10)
    assert network.predict([[0]]) == pytest.approx([expected], abs=0.15)


def test_an_untrained_layer_says_so_and_those_below_it_work():
    assert learning()({"x": 2}, "doubled") == {"doubled": 4}
    with pytest.raises(ValueError, match="'y' is not trained"):
        learning()({"x": 2})


@pytest.mark.parametrize(
    ("layers", "message"),
    [
        ([Layer("a", lambda hunge: 0)], "input of layer 'a': 'hunge'. Did you mean 'hunger'"),
        ([Layer("a", lambda b: 0), Layer("b", lambda a: 0)], "cycle: a -> b -> a"),
        ([Layer("a", lambda size: 0, shaped_by=["a"])], "cycle: a -> a"),
        ([Layer("a", lambda size: 0, shaped_by=["b"])], "layer that shapes 'a': 'b'"),
        ([Layer("a", lambda size: 0, outputs=[name]) for name in "bc"], "each given once"),
        ([Layer("size", lambda hunger: 0)], "both an input of plant and an output of 'size'"),
        ([Layer(name, lambda size: 0, outputs="c") for name in "ab"], "'c' is both an output"),
        ([Layer("a", lambda size, hunger: 0)], "'hunger' belongs to each sheep"),
        ([Layer("a", Total("sees"), inputs=["hunger"])], "'hunger' belongs to each sheep"),
        ([Layer("a", Count("smells"))], "link of layer 'a': 'smells'"),
    ],
)
def test_a_bad_graph_is_refused_when_it_is_built(layers, message):
    with pytest.raises(ValueError, match=message):
        grazing(*layers)


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        (Network(), {"inputs": ["x"]}, "needs examples"),
        (LinearRegression, {"inputs": ["x"], "examples": squares}, "method must be"),
        (Network(), {"examples": squares}, "Name its inputs"),
        (lambda x: x, {"examples": squares}, "cannot learn"),
        (lambda x: x, {"inputs": ["x", "z"]}, "too many"),
        (Smallest("sees", count=2), {"inputs": ["size"]}, "gives 2 outputs"),
        (Weighted([1, 2]), {"inputs": ["x"]}, "2 weights for 1 inputs"),
        (lambda x, z: 0, {"inputs": {"x", "z"}}, "not a set"),
        (lambda x, z: 0, {"inputs": ["z", "x"]}, "x would get z"),
        (ALARM, {"inputs": ["x"]}, "its fuzzy system's"),
    ],
)
def test_a_bad_layer_is_refused(method, arguments, message):
    with pytest.raises((ValueError, TypeError), match=f"Layer 'a': .*{message}"):
        Layer("a", method, **arguments)


def test_rows_gather_from_their_neighbours():
    stack = grazing(
        Layer("appeal", lambda size, distance, hunger: hunger * size / distance),
        Layer(
            "best",
            Largest("sees", missing=[0, -1]),
            inputs=["appeal", "size"],
            outputs=["top", "meal"],
        ),
        Layer("near", Smallest("sees", count=2), inputs=["distance", "size"], outputs=list("abcd")),
        Layer("seen", Count("sees")),
        Layer("worry", Weighted([2, -1], 0.5), inputs=["hunger", "seen"]),
        Layer("threat", Total("sees", onto="plant"), inputs=["hunger"]),
    )
    assert {name: column.tolist() for name, column in stack(MEADOW).items()} == {
        "appeal": [2, 5, 6, 7.5],
        **{"top": [6, 0, 7.5], "meal": [30, -1, 20]},
        **{"a": [4, 0, 8], "b": [20, 0, 20], "c": [5, 0, 0], "d": [10, 0, 0]},
        "seen": [3, 0, 1],
        "worry": [-0.5, 4.5, 5.5],
        "threat": [1, 4, 1],
    }
    assert stack(MEADOW | {"sees": ([], []), "distance": []})["meal"].tolist() == [-1] * 3
    assert str(stack.explain(MEADOW, "meal", 2)).splitlines() == [
        "best (largest over sees), sheep 2: top=7.5, meal=20",
        "  from plant 1",
        "  appeal (function), sees 3: appeal=7.5",
        "    from size=20, distance=8, hunger=3",
    ]


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2), st.integers(0, 5)), min_size=1))
def test_picks_are_the_first_of_a_stable_sort(links):
    sheep, plants, distances = zip(*links, strict=True)
    method = Smallest("sees", count=3, missing=-1)
    stack = grazing(Layer("near", method, inputs=["distance", "size"], outputs=list("abcdef")))
    found = stack(MEADOW | {"sees": (sheep, plants), "distance": distances})
    for row in range(3):
        ranked = sorted((link for link in links if link[0] == row), key=lambda link: link[2])
        sizes = [MEADOW["size"][plant] for _, plant, _ in ranked] + [-1] * 3
        assert [found[name][row] for name in "bdf"] == sizes[:3]


@pytest.mark.parametrize("link", [([3], [0]), ([0], [-1]), ([0, 1], [0]), ([0.5], [0]), 7])
def test_a_link_to_nowhere_is_refused(link):
    with pytest.raises(ValueError, match="'sees' needs two arrays of one length"):
        grazing(Layer("seen", Count("sees")))(MEADOW | {"sees": link})


@pytest.mark.parametrize(
    ("method", "message"),
    [
        (lambda size: size[:2], "must return 1 array"),
        (lambda size: size * np.nan, "gave a=nan for plant 0"),
    ],
)
def test_a_bad_output_names_its_layer(method, message):
    with pytest.raises(ValueError, match=f"Layer 'a' {message}"):
        grazing(Layer("a", method))(MEADOW)


def test_scenarios_are_held_out_whole():
    def memorable(stack, rng):
        for scenario, target in enumerate(rng.random(50)):
            for _ in range(4):
                yield f"run {scenario}", {"x": scenario, "y": target}

    layer = Layer("y", KNeighborsRegressor(1), inputs=["x"], examples=memorable)
    (error,) = trained(LayerStack([layer], inputs=["x"])).errors.itertuples()
    assert error.held_out == 40
    assert error.error > 0.1  # a split by rows would give 0


def test_frozen_layers_train_once_and_the_others_in_every_round():
    calls = []

    def source(name):
        def examples(stack, rng):
            calls.append((name, stack.trained))
            return [(n, {"x": n, name: n}) for n in range(5)]

        return {"inputs": ["x"], "examples": examples}

    layers = [
        Layer("top", LinearRegression(), shaped_by=["middle"], **source("top")),
        Layer("middle", LinearRegression(), shaped_by=["bottom"], **source("middle")),
        Layer("bottom", LinearRegression(), frozen=True, **source("bottom")),
    ]
    trained(LayerStack(layers, inputs=["x"]), rounds=2)
    first = [("bottom", False), ("middle", False), ("top", False)]
    assert calls == [*first, ("middle", True), ("top", True)]


def test_failed_training_loses_nothing():
    stack = trained(learning())
    late = Layer("z", Network(), inputs=["y"], examples=lambda stack, rng: [(0, {"x": 0, "z": 0})])
    taller = LayerStack([*stack.layers, late], inputs=stack.inputs)
    with pytest.raises(ValueError, match="2 or more scenarios"):
        trained(taller, rng=1)
    assert taller["y"].fit is stack["y"].fit


def test_replacing_a_layer_leaves_the_original_and_the_other_layers_alone():
    stack = trained(learning())
    exact = stack.replace("y", method=np.square)
    assert exact({"x": 0.5})["alarm"] == 0.25
    assert stack.replace("alarm", method=lambda y: y > 1)["y"].fit is stack["y"].fit
    assert stack.replace("y", frozen=True).trained
    assert not stack.replace("y", method=Network(3)).trained


def test_a_network_predicts_what_scikit_learn_would(monkeypatch):
    from sklearn.neural_network import MLPRegressor

    nets, fit = [], MLPRegressor.fit
    monkeypatch.setattr(MLPRegressor, "fit", lambda net, *data: nets.append(fit(net, *data)))
    x = np.random.default_rng(0).normal([5, -300], [1, 100], (80, 2))
    y = np.column_stack([x[:, 0] ** 2, x.prod(axis=1)])
    network = Network(4, iterations=30, random_state=0).fit(x, y)
    expected = nets[0].predict((x - x.mean(0)) / x.std(0)) * y.std(0) + y.mean(0)
    np.testing.assert_allclose(network.predict(x), expected.clip(y.min(0), y.max(0)), rtol=1e-10)


FOREST = make_pipeline(
    make_column_transformer((StandardScaler(), ["doubled"])), RandomForestRegressor(3)
)


@pytest.mark.parametrize("method", [None, FOREST], ids=["network", "forest"])
def test_one_seed_gives_one_stack_which_saves_and_loads(method, tmp_path):
    values = {"x": np.linspace(-1, 1, 9)}
    stack = trained(learning(method), rng=3)
    assert trained(learning(method), rng=3).errors.equals(stack.errors)
    assert not trained(learning(method), rng=4).errors.equals(stack.errors)

    stack = stack.replace("alarm", method=ALARM.replace(defuzzifier="centroid"))
    stack.save(tmp_path / "stack.json")
    loaded = learning(method).load(tmp_path / "stack.json")
    assert loaded(values)["alarm"].tolist() == stack(values)["alarm"].tolist()
    assert loaded.errors.equals(stack.errors)
    assert [path.name for path in tmp_path.iterdir()] == ["stack.json"]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[:-40], "cut short"),
        (lambda text: "[1]", "not saved by mesa-layered"),
        (lambda text: text.replace('"version": 2', '"version": 3'), "newer"),
        (lambda text: text.replace('"seed": ', '"seed": 1'), "checksum"),
    ],
)
def test_a_bad_file_is_refused_and_changes_nothing(spoil, message, tmp_path):
    path, stack = tmp_path / "stack.json", trained(learning(LinearRegression()))
    stack.save(path)
    path.write_text(spoil(path.read_text()))
    layers = stack.layers
    with pytest.raises(ValueError, match=f"stack.json: .*{message}"):
        stack.load(path)
    assert stack.layers == layers


def test_a_file_loads_after_reformatting_but_not_into_another_stack(tmp_path):
    path = tmp_path / "stack.json"
    trained(learning()).save(path)
    text = json.dumps(json.loads(path.read_text()), indent=1)
    path.write_text(text, "utf-8-sig", newline="\r\n")
    assert learning().load(path).trained
    with pytest.raises(ValueError, match="method 1-6-1 network, not 1-3-1 network"):
        learning(Network(3)).load(path)
    trained(learning(KNeighborsRegressor(1))).save(path)
    with pytest.raises(ValueError, match="n_neighbors=1, not 9"):
        learning(KNeighborsRegressor(9)).load(path)


def test_a_used_stack_can_go_to_another_process():
    stack = trained(learning().replace("doubled", method=np.negative))
    answer = stack({"x": 0.3})
    assert pickle.loads(pickle.dumps(stack))({"x": 0.3}) == answer


def test_a_decision_is_explained_down_to_its_rules():
    why = learning().replace("y", method=np.square).explain({"x": [0, 0.5]}, "alarm", 1)
    assert why.rules == [
        ("if y is small then alarm is off", 0.75),
        ("if y is big then alarm is on", 0.25),
    ]
    assert why.causes[0].causes[0].inputs == {"x": 0.5}


def test_the_drawing_has_a_box_for_each_layer_and_an_arrow_for_each_need():
    (axes,) = learning().draw().axes
    assert [text.get_text().split(",")[0] for text in axes.texts[1:]] == ["doubled", "y", "alarm"]
    assert len(axes.patches) == 3
