import mesa
import pytest

from mesa_layered import SimultaneousActivation


class Copier(mesa.Agent):
    """Takes the value of the agent before it in a ring."""

    def __init__(self, model, value):
        super().__init__(model)
        self.value = value

    def decide(self):
        ring = list(self.model.agents_by_type[Copier])
        self.next_value = ring[ring.index(self) - 1].value
        return self.next_value

    def advance(self):
        self.value = self.next_value


@pytest.fixture
def model():
    model = mesa.Model(rng=0)
    for value in "abc":
        Copier(model, value)
    return model


def test_all_decide_before_any_advances(model):
    SimultaneousActivation(model).step()
    assert model.agents.get("value") == ["c", "a", "b"]


def test_only_agents_that_decided_and_still_live_advance(model):
    schedule = SimultaneousActivation(model)
    first, *_ = decisions = schedule.decide()
    assert list(decisions.values()) == ["c", "a", "b"]
    first.remove()
    Copier(model, "d")
    schedule.advance()
    assert first.value == "a"
    assert schedule.agents.get("value") == ["a", "b", "d"]


def test_an_agent_that_cannot_decide_is_named_unless_left_out(model):
    mesa.Agent(model)
    with pytest.raises(TypeError, match=r"Agent has no decide\(\)"):
        SimultaneousActivation(model).step()
    assert len(SimultaneousActivation(model, Copier).decide()) == 3
