"""Proximal policy optimisation (PPO) from Stable-Baselines3."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

ENVIRONMENTS = 8


@dataclass(frozen=True, kw_only=True)
class PPOSettings:
    """The settings of `train_ppo`. All others are the defaults of Stable-Baselines3.

    Attributes:
        rollout: The steps between updates, over all copies of the environment. It must divide
            the steps of the training, since PPO finishes each rollout that it starts.
        learning_rate: The learning rate at the start. It falls linearly to 0.
        gae_lambda: The lambda of generalised advantage estimation.
        normalise: Whether observations and rewards are standardised.
    """

    rollout: int = 400
    learning_rate: float = 0.01
    gae_lambda: float = 0.98
    normalise: bool = True


def train_ppo(
    environment: str, steps: int, discount: float, seed: int, settings: PPOSettings = PPOSettings()
) -> Callable[[np.ndarray], int]:
    """Train on a Gymnasium environment, and return the deterministic policy."""
    import torch
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.vec_env import VecNormalize

    torch.set_num_threads(1)
    copies = VecNormalize(
        make_vec_env(environment, ENVIRONMENTS),
        norm_obs=settings.normalise,
        norm_reward=settings.normalise,
        gamma=discount,
    )
    model = PPO(
        "MlpPolicy",
        copies,
        n_steps=settings.rollout // ENVIRONMENTS,
        batch_size=100,
        learning_rate=lambda remaining: remaining * settings.learning_rate,
        gae_lambda=settings.gae_lambda,
        gamma=discount,
        seed=seed,
        device="cpu",
    ).learn(steps)
    copies.close()
    return lambda seen: int(model.predict(copies.normalize_obs(seen), deterministic=True)[0])
