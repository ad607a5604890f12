import mesa
import pytest

from mesa_layered import Layer, LayerStack, Weighted, evolve
from tests.experiments.meadow import Meadow


class Archer(mesa.Model):
    """Its miss is least for the aim ``3 * wind - 1``. A larger ``offset`` only adds to it."""

    lower_is_better = ("miss",)

    def __init__(self, offset=0, rng=None):
        super().__init__(rng=rng)
        self.stack = LayerStack([Layer("aim", Weighted([1]), inputs=["wind"])], inputs=["wind"])
        self.offset = offset

    def step(self):
        wind = self.rng.normal(size=20)
        self.miss = self.offset + ((self.stack({"wind": wind})["aim"] - 3 * wind + 1) ** 2).mean()
        self.running = False


def test_evolve_finds_the_best_numbers_over_swept_settings():
    found = evolve(
        Archer,
        "miss",
        settings={"offset": [0, 100]},
        population=8,
        seeds=1,
        check_seeds=10,
        jobs=1,
        progress=False,
    )
    method = found.stack["aim"].method
    assert (*method.weights, method.bias) == pytest.approx((3, -1), abs=0.05)
    assert found.trials["miss"].iloc[-1] == pytest.approx(50, abs=0.1)
    assert "'evolved' beats 'original'" in repr(found)


def test_a_model_without_a_stack_is_refused():
    with pytest.raises(ValueError, match="needs one LayerStack"):
        evolve(Meadow, "food", steps=1)
