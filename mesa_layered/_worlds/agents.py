"""Mesa agents that are views of a row of a world's arrays."""

from collections.abc import Mapping
from typing import Any, ClassVar

import mesa


class RowAgent(mesa.Agent):
    """An agent that only its model can create and move."""

    # Methods that the rules never call, each with the method to override instead.
    _never_called: ClassVar[Mapping[str, str]] = {}

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        for name, remedy in cls._never_called.items():
            owner = next((base for base in cls.__mro__ if name in vars(base)), RowAgent)
            if not owner.__module__.startswith(("mesa_layered.", "mesa.")):
                raise TypeError(f"The rules never call {cls.__name__}.{name}. Override {remedy}.")

    def __init__(self, model: Any, index: int) -> None:
        if not model._making_agents:
            raise TypeError(
                f"A {type(self).__name__} cannot join a model that has been made. "
                f"Give {type(model).__name__} the numbers and classes of its agents instead."
            )
        super().__init__(model)
        self._index = index

    @property
    def index(self) -> int:
        """The agent's row in the world's arrays, counted from 0."""
        return self._index

    @property
    def pos(self) -> Any:
        """The agent's position in the model's ``grid``."""
        return self._place()

    @pos.setter
    def pos(self, pos: Any) -> None:
        if pos is not None:  # Mesa gives every new agent None
            raise TypeError(f"Only the rules move a {type(self).__name__}.")

    def remove(self) -> None:
        """Raise `TypeError`, because the model keeps the same agents for the whole run."""
        raise TypeError(
            f"A {type(self).__name__} cannot be removed. "
            f"Make a {type(self.model).__name__} with fewer instead."
        )

    def _place(self) -> Any:
        raise NotImplementedError


def refuse_to_move(agent: mesa.Agent) -> None:
    """Raise `TypeError` if a space tries to move or remove an agent that the rules place."""
    if isinstance(agent, RowAgent):
        raise TypeError(
            f"Only the rules move a {type(agent).__name__}. Override decide() to steer it."
        )
