import copy
import pickle

import numpy as np
import pytest

from mesa_layered.pursuit import PredatorAgent, PursuitModel
from mesa_layered.rescue import RescueModel
from mesa_layered.rl import PursuitEnv, RescueEnv

MAKERS = [PursuitEnv, lambda: RescueEnv(site_size=5, duration=40)]


@pytest.mark.parametrize("make", MAKERS, ids=["pursuit", "rescue"])
@pytest.mark.filterwarnings("ignore:The old environment creation API")  # in its own examples
def test_pettingzoos_own_test_passes(make):
    from pettingzoo.test import parallel_api_test

    parallel_api_test(make(), num_cycles=300)


@pytest.mark.parametrize("make", MAKERS, ids=["pursuit", "rescue"])
def test_a_seed_fixes_an_episode_that_stays_in_its_spaces(make):
    def episode(env, seed):
        trail = [env.reset(seed=seed)[0]]
        while env.agents:
            trail.append(env.step(dict.fromkeys(env.agents, len(trail) % 4))[0])
        assert all(env.observation_space(a).contains(seen[a]) for seen in trail for a in seen)
        return [[seen.tolist() for seen in step.values()] for step in trail]

    env = make()
    assert episode(env, 1) == episode(make(), 1) != episode(env, 2)
    with pytest.raises(ValueError, match="Call reset"):
        env.step({})
    env.reset()
    with pytest.raises(ValueError, match="an action from 0 to"):
        env.step(dict.fromkeys(env.agents, 10**6))


def test_pursuit_is_played_by_the_models_rules():
    class Northward(PredatorAgent):
        def decide(self):
            return 0

    env, model = (
        PursuitEnv(),
        PursuitModel(policy="random", predator_class=Northward, cycles_per_step=1),
    )
    env.reset(seed=5)
    for ours, theirs in zip(model.world, env._world, strict=True):
        ours[...] = theirs
    for _ in range(20):
        seen, rewards, *_ = env.step(dict.fromkeys(env.agents, 0))
        model.step()
    for predator, sight, reward in zip(
        model.predators, seen.values(), rewards.values(), strict=True
    ):
        assert (*sight[:4], reward) == (
            *predator.prey_offset,
            *predator.teammate_offset,
            predator.reward(),
        )
        assert sight[4:].nonzero()[0].tolist() == predator.free_moves()


def test_chasers_end_an_episode_by_a_capture():
    def chase(dx, dy, *_):
        return (3 if dx > 0 else 1) if abs(dx) > abs(dy) else (0 if dy > 0 else 2)

    env = PursuitEnv(capture_by_collision=True, obstacles=0)
    seen, _ = env.reset(seed=0)
    while env.agents:
        seen, _, ended, cut, _ = env.step({agent: chase(*seen[agent]) for agent in env.agents})
    assert (set(ended.values()), set(cut.values())) == ({True}, {False})


def test_rescue_rewards_add_up_to_the_score_of_the_same_orders():
    env, model = (
        RescueEnv(site_size=10),
        RescueModel(policy="youngest", site_size=10, cycles_per_step=1, rng=2),
    )
    env.reset(seed=2)
    score = env.model.metrics["score"]
    while env.agents:
        model.step()
        orders = [brigade.target.index + 1 if brigade.target else 0 for brigade in model.brigades]
        score += env.step(dict(zip(env.agents, orders, strict=True)))[1]["brigade_0"]
    assert score == pytest.approx(model.metrics["score"])


def watch(env, actions):
    seen = [env.step(dict.fromkeys(env.agents, action))[0] for action in actions]
    return np.array([list(each.values()) for each in seen])


@pytest.mark.parametrize("kind", [PursuitEnv, RescueEnv])
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_plays_on_as_the_original_and_unseeded_copies_differ(kind, clone):
    env = kind()
    starts = {clone(env).reset()[0][env.possible_agents[0]].tobytes() for _ in range(4)}
    assert len(starts) > 1
    env.reset(seed=3)
    watch(env, [1])
    twin, other = clone(env), clone(env)
    seen = watch(env, [2, 3, 2])
    assert np.array_equal(watch(twin, [2, 3, 2]), seen)
    if kind is PursuitEnv:
        assert not np.array_equal(watch(other, [0, 1, 0]), seen)


def test_pursuit_obeys_its_actions_through_supersuit():
    import supersuit

    vector = supersuit.pettingzoo_env_to_vec_env_v1(PursuitEnv(predators=4))
    vector = supersuit.concat_vec_envs_v1(vector, 2, num_cpus=0, base_class="gymnasium")
    vector.reset(seed=3)
    (env := PursuitEnv(predators=4)).reset(seed=3)
    assert np.array_equal(vector.step(np.full(8, 2))[0][:4], watch(env, [2])[0])


@pytest.mark.parametrize("kind", [PursuitEnv, RescueEnv])
def test_the_state_and_the_picture_follow_the_world(kind):
    env = kind(render_mode="rgb_array")
    env.reset(seed=0)
    state, picture = env.state(), env.render()
    watch(env, [1] * 5)
    assert env.state_space.contains(state)
    assert (picture.dtype, picture.shape[2], kind().render()) == (np.uint8, 3, None)
    assert not np.array_equal(env.state(), state)
    assert not np.array_equal(env.render(), picture)
    with pytest.raises(ValueError, match="rgb_array"):
        kind(render_mode="human")
