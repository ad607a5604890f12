import numpy as np
import pytest

from mesa_layered import FuzzySystem, FuzzyVariable, Layer, LayerStack, Network, PowerLaw, Weighted
from mesa_layered.layers import Genome

VALUES = {"x": np.linspace(0, 10, 7)}


def examples(stack, rng):
    for scenario in range(5):
        x = rng.uniform(0, 10, 10)
        yield scenario, {"x": x, "net": x**2}


def make_stack():
    terms = FuzzyVariable.from_peaks({"low": 2, "high": 8})
    rules = ["if x is low then fuzzy is low", "if x is high then fuzzy is high"]
    layers = [
        Layer("sum", Weighted([2]), inputs=["x"]),
        Layer("law", PowerLaw([1], [5]), inputs=["x"]),
        Layer("fuzzy", FuzzySystem({"x": terms}, {"fuzzy": terms}, rules)),
        Layer("net", Network(2, iterations=20), inputs=["x"], examples=examples),
        Layer("written", lambda x: -x),
    ]
    return LayerStack(layers, inputs=["x"])


@pytest.fixture(scope="module")
def stack():
    return make_stack().train(progress=False)


def test_a_power_law_as_worked_by_hand():
    law = Layer("y", PowerLaw([2, -1], [10, 1], factor=3), inputs=["a", "b"])
    given = LayerStack([law], inputs=["a", "b"])({"a": [10, 0, -5], "b": [1, 2, 0]})
    assert given["y"] == pytest.approx([3 * 4 / 2, 3 / 3, 3])
    with pytest.raises(ValueError, match="must be positive"):
        PowerLaw([1], [0])


@pytest.mark.parametrize("name", ["sum", "law", "fuzzy", "net"])
def test_a_vector_moves_its_layer_alone_and_is_saved(stack, name, tmp_path):
    genome, before = Genome(stack, name), stack(VALUES)
    assert genome.stack_at(np.zeros(genome.size))(VALUES)[name] == pytest.approx(before[name])
    moved = genome.stack_at(np.full(genome.size, 0.3))
    assert [x for x in before if not np.allclose(moved(VALUES)[x], before[x])] == [name]
    moved.save(tmp_path / "stack.json")
    assert (
        make_stack().load(tmp_path / "stack.json")(VALUES)[name].tolist()
        == moved(VALUES)[name].tolist()
    )


def test_frozen_and_written_layers_have_no_genes(stack):
    assert Genome(stack).size == 2 + 2 + 4 + (2 * 2 + 3)
    assert Genome(stack.replace("net", frozen=True)).size == 8
    with pytest.raises(ValueError, match="Unknown layer to evolve: 'written'"):
        Genome(stack, "written")
    with pytest.raises(ValueError, match="needs 2 numbers"):
        Genome(stack, "sum").stack_at([0])
