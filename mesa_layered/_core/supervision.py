"""How an experiment reaches every learner, stack and GA, wherever a model keeps them.

Each of them reports to the current supervisor when it is made, and before it is first used.
Outside an experiment, that supervisor does nothing.
"""

from contextvars import ContextVar
from typing import Any


class Supervisor:
    """What learners, stacks and hooks report to. An experiment has a subclass for each run.

    Attributes:
        token: Identifies the run. A learner or stack keeps the token of the run in which it was
            made as ``_made_in``, and of the run that has prepared it as ``_prepared_in``.
        keeps_frozen: Whether learners stay frozen, whatever the model asks.
    """

    token = 0
    keeps_frozen = False

    def note_new_learner(self) -> int:
        """Hear that a learner is being made or copied, and return the token for it to keep."""
        return self.token

    def prepare(self, part: Any) -> None:
        """Get a learner or a stack ready for its first use in this run."""

    def protect(self, stack: Any) -> None:
        """Hear that a stack is about to change."""

    def alter(self, ga: Any) -> Any:
        """Return the GA to run in place of the model's, or None to leave it out."""
        return ga


SUPERVISOR: ContextVar[Supervisor] = ContextVar("supervisor", default=Supervisor())  # noqa: B039
current_supervisor = SUPERVISOR.get


class Supervised:
    """A learner that reports to the supervisor by itself."""

    __slots__ = ("_made_in", "_prepared_in")

    def _report_birth(self) -> None:
        self._made_in, self._prepared_in = current_supervisor().note_new_learner(), 0


def prepare_all(learners: list[Any]) -> None:
    """Report built-in learners that compiled code is about to use."""
    supervisor = current_supervisor()
    if supervisor.token:
        for learner in learners:
            if learner._prepared_in != supervisor.token:
                supervisor.prepare(learner)
