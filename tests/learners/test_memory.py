"""One compiled kernel serves every shape of learner, and memory follows what is stored."""

import copy
import os
import pickle
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba.core import event

from mesa_layered import CaseLearner, NetworkLearner, RuleLearner, TableLearner, act_all, reward_all
from mesa_layered._core.blocks import Block, move_to_rows
from mesa_layered._core.layouts import Array, Layout, grow
from mesa_layered.compiled import pool
from tests.helpers import model_with

KINDS = [RuleLearner, CaseLearner, TableLearner, NetworkLearner]
LAYOUT = Layout(
    count="i8",
    wide=Array("f8", ndim=2, grows=True),
    fixed=Array("u1"),
    tail=Array("i4", grows=True),
)


def live(learner, steps, n_features=2):
    situations = np.random.default_rng(0).random((steps, n_features)).tolist()
    for step, situation in enumerate(situations):
        learner.reward(situation[0] * learner.act(situation), last=step % 3 == 0)


@given(st.integers(0, 4), st.integers(0, 9), st.integers(1, 3))
def test_a_block_keeps_its_content_as_it_grows(rows, fixed, doublings):
    block = Block(LAYOUT, wide=(rows, 16), fixed=fixed, tail=32)
    wide = np.arange(1.0, 1 + 16 * rows).reshape(rows, 16)
    block["count"], block["wide"], block["fixed"], block["tail"] = 7, wide, 9, range(32)
    assert not grow(block.memory)
    move_to_rows([block], block.size_at("tail", 32 << doublings))
    assert all(grow(block.memory) for _ in range(doublings))
    assert not grow(block.memory)
    assert (block["count"], block["fixed"].tolist()) == (7, [9] * fixed)
    assert np.array_equal(block["wide"], np.pad(wide, [(0, 0), (0, (16 << doublings) - 16)]))
    assert block["tail"].tolist() == [*range(32)] + [0] * ((32 << doublings) - 32)


@pytest.mark.parametrize("kind", KINDS)
def test_a_new_shape_compiles_nothing(kind):
    live(kind(2, rng=0), 1)
    options = {"cap": 1234} if kind is CaseLearner else {}
    with event.install_recorder("numba:compiler_lock") as compiling:
        live(kind(7, rng=0, **options), 1, n_features=11)
    assert not compiling.buffer


@pytest.mark.parametrize("kind", KINDS)
def test_a_young_learner_takes_under_ten_kilobytes(kind):
    live(kind(2, rng=0), 200)
    tracemalloc.start()
    learners = [kind(2, rng=seed) for seed in range(100)]
    for learner in learners:
        live(learner, 20)
    taken, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert taken < 100 * 10_000


@pytest.mark.skipif(sys.platform != "linux", reason="It reads the memory of a Linux process.")
@pytest.mark.parametrize("kind", [CaseLearner, TableLearner])
def test_a_pool_and_its_copies_hold_only_what_is_used(kind):
    def resident():
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    pool([kind(2, rng=0, features=2)])
    learners = [kind(2, rng=seed, features=2) for seed in range(2000)]
    before = resident()
    pools = [pool(learners)]
    pools.append(copy.deepcopy(pools[0]))
    assert resident() - before < 2 * 2000 * 15_000
    assert len(pickle.dumps(pools[0])) < 2000 * 10_000


@pytest.mark.parametrize("kind", KINDS)
def test_learners_grow_alike_alone_in_a_batch_and_in_a_pool(kind):
    alone, batched, pooled = (
        model_with(*(kind(3, rng=seed, features=3) for seed in range(100)))[1] for _ in range(3)
    )
    pool(agent.learner for agent in pooled)
    for step, table in enumerate(np.random.default_rng(0).random((150, 100, 3))):
        for agent, row in zip(alone, table.tolist(), strict=True):
            agent.learner.reward(row[agent.learner.act(row)], last=step % 2)
        for agents in (batched, pooled):
            reward_all(agents, table[range(100), act_all(agents, table)], last=step % 2)
    one, other, third = ([x.learner.to_data() for x in xs] for xs in (alone, batched, pooled))
    assert one == other == third
