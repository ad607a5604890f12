import pickle

import numpy as np
import pytest

from mesa_layered import (
    CaseLearner,
    Layer,
    LayerStack,
    NetworkLearner,
    RuleLearner,
    TableLearner,
    Total,
    Weighted,
)
from mesa_layered.compiled import act, compile_stack, kernel, pool, reward, run_stack, steer

SITUATIONS = np.random.default_rng(0).normal(size=(300, 4))


@kernel
def live(learners, situations):
    refused = act(learners, 2, situations[0]), act(learners, 1, situations[0, :1])
    unowed = reward(learners, 1, 1.0, False)
    for step, situation in enumerate(situations):
        reward(learners, 1, situation[act(learners, 1, situation)], step % 7 == 6)
    return refused, unowed


@pytest.mark.parametrize("kind", [RuleLearner, CaseLearner, TableLearner, NetworkLearner])
def test_one_compiled_loop_serves_every_kind_as_python_would(kind):
    idle, pooled, twin = (kind(2, rng=seed, features=4) for seed in (0, 1, 1))
    assert live(pool([idle, pooled]), SITUATIONS) == ((-1, -1), False)
    for step, situation in enumerate(SITUATIONS):
        twin.reward(situation[twin.act(situation)], last=step % 7 == 6)
    assert pooled.to_data() == twin.to_data()
    assert idle.size == 0
    with pytest.raises(ValueError, match="one pool"):
        pool([pooled, twin])


def test_teammates_still_share_their_tables_in_a_pool_with_others():
    first, stranger = (TableLearner(2, rng=seed, features=4) for seed in (0, 1))
    outside = first.teammate(rng=2)
    live(pool([stranger, first]), SITUATIONS)
    assert (outside.size, stranger.size) == (first.size, 0)
    assert first.size > 0


@pytest.mark.parametrize(
    ("learners", "words"),
    [
        ([], "at least one"),
        ([CaseLearner(2, rng=0)], "features="),
        ([CaseLearner(2, rng=0, features=n) for n in (1, 2)], "same number of features"),
        (
            [kind(2, rng=0, features=1) for kind in (CaseLearner, TableLearner)],
            "only one of RuleLearner, CaseLearner",
        ),
    ],
)
def test_learners_that_do_not_fit_one_pool_are_refused(learners, words):
    with pytest.raises((ValueError, TypeError), match=words):
        pool(learners)


def test_steering_is_the_same_from_python_and_from_a_pool():
    pooled, twin, controls = *(NetworkLearner(2, rng=0, features=4) for _ in "ab"), np.zeros(2)
    team = pool([pooled])
    assert not steer(team, 0, SITUATIONS[0], np.zeros(3))
    for situation in SITUATIONS[:9]:
        assert steer(team, 0, situation, controls)
        assert controls == pytest.approx(twin.steer(situation))
    assert controls == pytest.approx(np.tanh(twin.explain().values))


def test_a_compiled_stack_reads_inputs_in_the_stacks_order():
    layers = [
        Layer("p", Weighted([2, 3], 1), inputs=["c", "a"]),
        Layer("q", Weighted([-1]), inputs="p"),
    ]
    stack, outputs = (
        compile_stack(LayerStack(layers, inputs=["a", "b", "c"]), "q", "p"),
        np.zeros(2),
    )
    assert run_stack(stack, np.array([10.0, 7.0, 100.0]), outputs)
    assert not run_stack(stack, np.array([np.nan, 7.0, 1.0]), outputs)
    assert not run_stack(stack, np.zeros(2), outputs)
    assert outputs.tolist() == [-231, 231]


def test_a_stack_that_cannot_be_compiled_is_refused():
    with pytest.raises(ValueError, match=r"'twice' \(function\) runs in Python"):
        compile_stack(LayerStack([Layer("twice", lambda x: 2 * x)], inputs=["x"]), "twice")
    layers = [Layer("all", Total("near"), inputs="x")]
    linked = LayerStack(layers, inputs={"a": ["x"]}, links={"near": ("a", "a")})
    with pytest.raises(ValueError, match="one kind of row"):
        compile_stack(linked, "all")


def test_a_pickled_pool_of_tables_stays_one_with_its_learners():
    learners = pickle.loads(pickle.dumps([TableLearner(2, rng=n, features=4) for n in range(2)]))
    twins, their_pool = pickle.loads(pickle.dumps((learners, pool(learners))))
    live(their_pool, SITUATIONS)
    assert (twins[1].size > 0, learners[1].size) == (True, 0)
    with pytest.raises(ValueError, match="in one pool already"):
        pool([learners[0].teammate(rng=2), stranger := TableLearner(2, rng=3, features=4)])
    assert len(pool([stranger]).rows) == 1
