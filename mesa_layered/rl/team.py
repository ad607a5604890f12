"""The base of both environments: a team whose agents all start and end together."""

from collections.abc import Iterable, Mapping
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray
from pettingzoo import ParallelEnv

from mesa_layered._core import checks


def box(low: Any, high: Any) -> gymnasium.spaces.Box:
    """Return a space of 32-bit floats between two lists of limits."""
    return gymnasium.spaces.Box(np.asarray(low, np.float32), np.asarray(high, np.float32))


class TeamEnv(ParallelEnv):
    """An environment in which every agent has the same spaces."""

    state_space: gymnasium.spaces.Box

    def __init__(
        self,
        name: str,
        noun: str,
        count: int,
        actions: int,
        limits: tuple[Any, Any],
        render_mode: str | None,
    ) -> None:
        self.metadata = {"name": name, "render_modes": ["rgb_array"], "render_fps": 10}
        if render_mode is not None:
            checks.one_of("render_mode", render_mode, self.metadata["render_modes"])
        self.render_mode = render_mode
        self.possible_agents = [f"{noun}_{index}" for index in range(count)]
        self.agents: list[str] = []
        self._n_actions = actions
        # Made at the first reset, so that the copies in a vector environment differ.
        self._rng: np.random.Generator | None = None
        self.action_spaces = {a: gymnasium.spaces.Discrete(actions) for a in self.possible_agents}
        self.observation_spaces = {a: box(*limits) for a in self.possible_agents}

    def action_space(self, agent: str) -> gymnasium.Space:
        """Return an agent's action space."""
        return self.action_spaces[agent]

    def observation_space(self, agent: str) -> gymnasium.Space:
        """Return an agent's observation space."""
        return self.observation_spaces[agent]

    def render(self) -> NDArray[np.uint8] | None:
        """Return a picture as rows of RGB pixels, or None without a ``render_mode``."""
        return None if self.render_mode is None else self._draw()

    def _draw(self) -> NDArray[np.uint8]:
        raise NotImplementedError

    def _start_episode(self, seed: int | None) -> int:
        """Start an episode and return its seed. Without a seed, draw one from the generator."""
        self.agents = list(self.possible_agents)
        if seed is None:
            self._rng = self._rng or np.random.default_rng()
            return int(self._rng.integers(2**53))
        self._rng = checks.generator(seed)
        return int(seed)

    def _read_actions(self, actions: Mapping[str, Any]) -> list[int]:
        if not self.agents:
            raise ValueError("No episode is under way. Call reset() first.")
        try:
            chosen = [actions[agent].__index__() for agent in self.agents]
        except (KeyError, AttributeError, TypeError):
            chosen = [-1]
        if min(chosen) < 0 or max(chosen) >= self._n_actions:
            raise ValueError(
                f"Give each of {self.agents} an action from 0 to {self._n_actions - 1}, "
                f"got {actions!r}."
            )
        return chosen

    def _by_agent(self, values: Iterable[Any]) -> dict[str, Any]:
        return dict(zip(self.possible_agents, values))  # noqa: B905  # values may be endless

    def _infos(self) -> dict[str, dict[str, Any]]:
        return {agent: {} for agent in self.possible_agents}

    def _step_result(
        self, observations: Any, rewards: Iterable[float], terminated: bool, truncated: bool
    ) -> tuple[Any, ...]:
        if terminated or truncated:
            self.agents = []
        flags = (
            dict.fromkeys(self.possible_agents, terminated),
            dict.fromkeys(self.possible_agents, truncated),
        )
        return self._by_agent(observations), self._by_agent(rewards), *flags, self._infos()
