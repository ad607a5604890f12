"""Letting many agents act, or rewarding them, in one call."""

import array
import collections
import contextlib
import copy
import itertools
import operator
import struct
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mesa_layered._core.addresses import moved_to, prefetch_head
from mesa_layered._core.kernels import Floats, Records, dispatched, kernel
from mesa_layered._core.population import learners_in
from mesa_layered._core.supervision import prepare_all
from mesa_layered.learners._record_learner import RowLearner
from mesa_layered.learners._validation import LARGEST, as_values, check_situation
from mesa_layered.learners.case_based.learner import CaseLearner
from mesa_layered.learners.esp.learner import NetworkLearner
from mesa_layered.learners.pools import CasePool, NetworkPool, act, reward

_POOLS: dict[type, Any] = {CaseLearner: CasePool, NetworkLearner: NetworkPool}
_FEWEST = 100  # for fewer, a call for each is quicker
_WHEREABOUTS = operator.attrgetter("_whereabouts")
_prefetch = dispatched(CasePool.prefetch)


class Batch(NamedTuple):
    """Learners of one shape. It is good only while they live, and none is pooled anew.

    Attributes:
        like: A pool of their kind.
        addresses: Where the record of each is.
    """

    like: Any
    addresses: Records


def batch_of(learners: Sequence[Any]) -> Batch | None:
    """Return learners as a batch, if that is possible and pays. A subclass may have overrides."""
    if len(learners) < _FEWEST or type(first := learners[0]) not in _POOLS or not first.features:
        return None
    try:
        gathered = b"".join(map(_WHEREABOUTS, learners))
    except AttributeError:  # a user's own kind
        return None
    shapes, addresses = np.frombuffer(gathered, np.int64).reshape(-1, 2).T.copy()
    is_uniform = (shapes == shapes[0]).all()
    return Batch(_POOLS[type(first)](first.storage[0]), addresses) if is_uniform else None


def act_all(
    agents: Iterable[Any], situations: Iterable[Any], *, learner: str = "learner"
) -> list[int]:
    """Let each agent's learner act on its own situation, and return the actions in order.

    It gives what a call of each one's ``act`` would, and for hundreds of agents is quicker.

    Args:
        agents: An ``AgentSet``, or any agents.
        situations: One for each agent: a table, or a generator, which saves memory and time.
        learner: The attribute in which an agent keeps its learner.
    """
    agents = list(agents)
    learners = learners_in(agents, learner)
    if isinstance(situations, pd.DataFrame):
        situations = as_values(situations, getattr(learners[0], "features", ()) if learners else ())
    if (batch := batch_of(learners)) is None or learners[0]._per_action:
        # Copied, since a generator may fill one buffer again and again.
        rows = _one_each("situations", list(map(copy.copy, situations)), learners)
        chosen: list[int] = []
        try:
            chosen.extend(each.act(row) for each, row in zip(learners, rows, strict=True))
        except (ValueError, TypeError) as error:
            raise _blamed(error, agents, len(chosen)) from None
        return chosen
    moves = RowLearner._moves
    prepare_all(learners)
    table = _one_each("situations", _as_table(situations, learners[0].features), learners)
    if not (fit := abs(table) <= LARGEST).all():
        row = int(fit.all(axis=1).argmin())
        try:
            check_situation(table[row], learners[0].features)
        except ValueError as error:
            raise _blamed(error, agents, row) from None
    if RowLearner._moves != moves:  # by an experiment, or by a generator's own doing
        return act_all(agents, table, learner=learner)
    actions = np.empty(len(learners), np.int64)
    _act_each(*batch, table, actions)
    return actions.tolist()


def reward_all(
    agents: Iterable[Any],
    amounts: Iterable[float] | float,
    *,
    last: Iterable[bool] | bool = False,
    learner: str = "learner",
) -> None:
    """Reward the agents that acted, each with its own amount and ``last`` or all with the same.

    If one learner refuses, the error names its agent, and those before it keep their rewards.
    """
    agents = list(agents)
    learners = learners_in(agents, learner)
    listed, lasts = _spread("amounts", amounts, learners), _spread("values of last", last, learners)
    done = 0
    if batch := batch_of(learners):
        with contextlib.suppress(TypeError, OverflowError):  # the learner itself names the fault
            ends = np.full(len(lasts), last, bool) if np.isscalar(last) else np.array(lasts, bool)
            done = _reward_each(*batch, np.array(array.array("d", listed)), ends)
    for row in range(done, len(learners)):
        try:
            learners[row].reward(listed[row], last=lasts[row])
        except (ValueError, TypeError) as error:
            raise _blamed(error, agents, row) from None


def _spread(name: str, values: Any, learners: list[Any]) -> list[Any]:
    listed = [values] * len(learners) if np.isscalar(values) else list(values)
    return _one_each(name, listed, learners)


def _blamed(error: Exception, agents: list[Any], row: int) -> Exception:
    who = f"{type(agents[row]).__name__} {getattr(agents[row], 'unique_id', '')}".strip()
    hint = " A newborn has not acted." if "before act()" in str(error) else ""
    return type(error)(f"{who}, in row {row}: {error}{hint}")


def _one_each(name: str, values: Any, learners: list[Any]) -> Any:
    if len(values) != len(learners):
        raise ValueError(f"There are {len(values)} {name} for {len(learners)} agents.")
    return values


def _as_table(situations: Iterable[Any], features: tuple[str, ...]) -> Floats:
    """Return a row for each situation, or raise what ``act`` would."""
    if (
        isinstance(situations, np.ndarray)
        and situations.dtype.kind in "biuf"
        and situations.shape[1:] == (len(features),)
    ):
        table = np.array(situations, np.float64, order="C")
    else:
        table = np.frombuffer(_packed(situations, features)).reshape(-1, len(features))
    return table


def _packed(situations: Iterable[Any], features: tuple[str, ...]) -> bytearray:
    """Put situations end to end, with no Python code running for each plain one."""
    pack, packed = struct.Struct(f"{len(features)}d").pack, bytearray()
    latest: collections.deque[Any] = collections.deque(maxlen=1)
    try:
        for kind, group in itertools.groupby(situations, type):
            rows = group
            if kind not in (list, tuple):
                rows = (as_values(row, features) for row in rows)
            packed += b"".join(itertools.starmap(pack, itertools.filterfalse(latest.append, rows)))
    except (struct.error, OverflowError):
        for row in latest:
            check_situation(row, features)
        raise
    return packed


@kernel
def fetch_ahead(like: Any, addresses: Records, index: int, deciding: bool) -> None:
    """Ask for the learners whose turns come soon: a head first, since it says what else is used."""
    last = len(addresses) - 1
    prefetch_head(moved_to(like, addresses[min(index + 4, last)]).rows)
    _prefetch(moved_to(like, addresses[min(index + 2, last)]), deciding)


@kernel
def _act_each(like: Any, addresses: Records, situations: Floats, actions: Records) -> None:
    for index, address in enumerate(addresses):
        fetch_ahead(like, addresses, index, True)
        actions[index] = act(moved_to(like, address), 0, situations[index])


@kernel
def _reward_each(like: Any, addresses: Records, amounts: Floats, lasts: Records) -> int:
    """Return how many took their reward before one refused."""
    for index, address in enumerate(addresses):
        fetch_ahead(like, addresses, index, False)
        if not reward(moved_to(like, address), 0, amounts[index], lasts[index]):
            return index
    return len(addresses)
