"""Letting learners without a base class of ours report to the supervisor, as built-in ones do.

For the length of a run, four methods of such a class are wrapped.
"""

import contextlib
import functools
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import mesa

from mesa_layered._core.supervision import Supervised, Supervisor, current_supervisor
from mesa_layered.experiments._discovery import Inventory, is_learner
from mesa_layered.experiments._user_code import ABSENT, set_or_delete, subclasses_of


def own_learner_classes() -> list[type]:
    """Return the classes of learner in this process that are not built in."""
    acting = [kind for kind in subclasses_of(object) if "act" in kind.__dict__]
    kinds = dict.fromkeys(kind for base in acting for kind in (base, *subclasses_of(base)))
    own = [kind for kind in kinds if not kind.__module__.startswith("mesa_layered.")]
    return [kind for kind in own if is_learner(kind) and not issubclass(kind, Supervised)]


def classes_of_shared_learners(model_class: type) -> list[type]:
    """Return those among them that have a learner on a class. This search is far quicker."""
    kinds = [
        kind for kind in (*subclasses_of(mesa.Agent), *model_class.__mro__) if kind is not object
    ]
    learners = {type(found.part) for found in Inventory(None, kinds).learners}
    return [kind for kind in learners if not issubclass(kind, Supervised)]


class _Identities:
    """A set of objects by identity. It keeps alive only those that take no weak reference."""

    def __init__(self) -> None:
        self._weak = weakref.WeakValueDictionary[int, Any]()
        self._strong: dict[int, Any] = {}

    def add(self, item: Any) -> None:
        (self._weak if type(item).__weakrefoffset__ else self._strong)[id(item)] = item

    def __contains__(self, item: Any) -> bool:
        return id(item) in self._weak or id(item) in self._strong


class OwnLearners:
    """What one run knows of the user's own learners, which cannot keep its token.

    Attributes:
        made: Those that were made or copied in the run.
        prepared: Those that its supervisor has prepared, and their copies.
        depth: How many of their methods are running. Any learner used then is a part of theirs.
    """

    def __init__(self, supervisor: Supervisor) -> None:
        self._supervisor = weakref.ref(supervisor)
        self.made, self.prepared, self.depth = _Identities(), _Identities(), 0

    @contextlib.contextmanager
    def reporting(self, classes: Iterable[type]) -> Iterator[None]:
        """Wrap the methods of some classes in a ``with`` block."""
        with contextlib.ExitStack() as undo:
            for kind in classes:
                for name in filter(dir(kind).__contains__, ("__init__", "act", "reward", "copy")):
                    undo.callback(set_or_delete, kind, name, vars(kind).get(name, ABSENT))
                    setattr(kind, name, self._wrapped(getattr(kind, name), name))
            yield

    def _wrapped(self, method: Callable[..., Any], name: str) -> Callable[..., Any]:
        @functools.wraps(method)
        def report(learner: Any, *args: Any, **kwargs: Any) -> Any:
            if (supervisor := current_supervisor()) is not self._supervisor():
                return method(learner, *args, **kwargs)
            if name == "__init__":
                supervisor.note_new_learner()
                self.made.add(learner)
            elif name != "copy":
                if learner not in self.prepared:
                    supervisor.prepare(learner)
                if supervisor.keeps_frozen:
                    learner.frozen = True
            self.depth += 1
            try:
                result = method(learner, *args, **kwargs)
            finally:
                self.depth -= 1
            if name == "copy":
                self.made.add(result)
                if learner in self.prepared:
                    self.prepared.add(result)
            return result

        return report
