"""Letting many agents act, or rewarding them, in one call."""

import array
import collections
import contextlib
import copy
import itertools
import struct
from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np
import pandas as pd

from mesa_layered._core.kernels import Floats, Records, kernel
from mesa_layered._core.population import learners_in
from mesa_layered._core.supervision import prepare_all
from mesa_layered.learners._masks import is_valid_mask, pack_mask
from mesa_layered.learners._rewards import REFUSED
from mesa_layered.learners._validation import LARGEST, UNFIT, as_values, check_situation
from mesa_layered.learners.pools import act, batch_of, can_batch, prefetch_ahead, reward

_FEW = 50  # values, of which a list is quicker to make than an array


def act_all(
    agents: Iterable[Any],
    situations: Iterable[Any] | None = None,
    *,
    allowed: Iterable[Any] | None = None,
    learner: str = "learner",
) -> list[int]:
    """Let each agent's learner act on its own situation, and return the actions in order.

    It gives what a call of each one's ``act`` would, and for hundreds of agents is quicker.

    Args:
        agents: An ``AgentSet``, or any agents.
        situations: One for each agent: a table, a generator, or a dict by agent or ``unique_id``.
            Leave them out for learners that act with no situation.
        allowed: One action mask for all, or one for each agent in any form that situations take.
        learner: The attribute in which an agent keeps its learner.
    """
    agents = list(agents)
    learners = learners_in(agents, learner)
    situations = _in_order_of(agents, "situations", situations)
    if isinstance(situations, pd.DataFrame):
        situations = _rows_by_name(_one_each("situations", situations, learners), learners)
    masks = None if allowed is None else _mask_of_each(agents, allowed)
    is_batched = can_batch(learners) and _take_one_table(learners, situations)
    mask_table = _as_mask_table(masks, agents, learners) if is_batched else None
    rows: Any = None
    if is_batched and (masks is None or mask_table is not None):
        prepare_all(learners)
        rows = _one_each("situations", _as_table(situations, learners), learners)
        _require_finite(rows, agents, learners[0].features)
        batch, actions = batch_of(learners), np.empty(len(learners), np.int64)
        _act_each(batch.pool, rows, mask_table, actions)
        chosen, left = actions.tolist(), np.flatnonzero(actions == REFUSED).tolist()
    else:
        if situations is not None:
            rows = _one_each("situations", _copies(situations), learners)
        chosen, left = [REFUSED] * len(learners), [*range(len(learners))]
    try:
        for row in left:  # a user's own learner may take no more than a situation
            if masks is not None and masks[row] is not None:
                given = () if rows is None else (rows[row],)
                chosen[row] = learners[row].act(*given, allowed=masks[row])
            else:
                chosen[row] = learners[row].act() if rows is None else learners[row].act(rows[row])
    except (ValueError, TypeError) as error:
        raise _blamed(error, agents, row) from None
    return chosen


def reward_all(
    agents: Iterable[Any],
    amounts: Iterable[float] | float,
    *,
    last: Iterable[bool] | bool = False,
    truncated: Iterable[bool] | bool = False,
    learner: str = "learner",
) -> None:
    """Reward the agents that acted, each with its own amount and flags or all with the same.

    ``amounts``, ``last`` and ``truncated`` can also be dicts by agent or by ``unique_id``.
    If one learner refuses, the error names its agent, and those before it keep their rewards.
    """
    agents = list(agents)
    learners = learners_in(agents, learner)
    amounts = _spread("amounts", amounts, agents)
    lasts, done = _spread("values of last", last, agents), 0
    truncations = None if truncated is False else _spread("values of truncated", truncated, agents)
    if can_batch(learners):
        batch = batch_of(learners)
        with contextlib.suppress(TypeError, OverflowError):  # the learner itself names the fault
            flags = np.zeros((2, len(agents)), bool)
            flags[0], flags[1] = lasts, False if truncations is None else truncations
            done = _reward_each(batch.pool, _as_floats(amounts), *flags)
    for row in range(done, len(learners)):
        try:
            if truncations is not None and truncations[row]:
                learners[row].reward(amounts[row], last=lasts[row], truncated=True)
            else:  # a user's own learner may not take that argument
                learners[row].reward(amounts[row], last=lasts[row])
        except (ValueError, TypeError) as error:
            raise _blamed(error, agents, row) from None


def _take_one_table(learners: list[Any], situations: Any) -> bool:
    """Tell whether built-in learners all take a plain row of one length. An array has one."""
    if situations is None:
        return all(learner._features == () for learner in learners)
    if not learners[0].features or learners[0]._per_action:
        return False
    return (isinstance(situations, np.ndarray) and situations.ndim == 2) or len(
        {x._pack for x in learners if x._features}
    ) == 1


def _copies(rows: Iterable[Any]) -> list[Any]:
    """Copy each row, since a generator may fill one buffer again and again."""
    return list(map(copy.copy, rows))


def _mask_of_each(agents: list[Any], allowed: Any) -> Any:
    """Return a mask for each agent, as yet unchecked, from one for each or from one for all."""
    if isinstance(allowed, Mapping | pd.DataFrame) or (
        isinstance(allowed, pd.Series) and _holds_masks(allowed)
    ):
        allowed = _in_order_of(agents, "masks", allowed)
    if isinstance(allowed, pd.Series | pd.DataFrame):
        allowed = allowed.to_numpy()
    if isinstance(allowed, np.ndarray) and (allowed.dtype == object or not allowed.ndim):
        allowed = allowed.tolist()
    if not isinstance(allowed, Iterable) or isinstance(allowed, UNFIT):
        return [allowed] * len(agents)  # a learner names the fault
    if not isinstance(allowed, list | tuple | np.ndarray):
        allowed = _copies(allowed)
    if _holds_masks(allowed):
        return _one_each("masks", allowed, agents)
    if (shared := _as_numbers(allowed)) is None:
        return [allowed] * len(agents)
    return np.broadcast_to(shared, (len(agents), *shared.shape))


def _holds_masks(allowed: Iterable[Any]) -> bool:
    """Tell a mask for each agent, where None allows everything, from a single mask."""
    first = next(iter(allowed), False)
    return first is None or (isinstance(first, Iterable) and not isinstance(first, str))


def _as_numbers(values: Any) -> Records | None:
    """Return values as an array, or None unless they are all numbers, in rows of one length."""
    try:
        numbers = np.asarray(values)
    except ValueError:
        return None
    return numbers if numbers.dtype.kind in "biuf" else None


def _as_mask_table(masks: Any, agents: list[Any], learners: list[Any]) -> Floats | None:
    """Return a checked row for each mask, or None if the masks do not form a table."""
    table = None if masks is None else _as_numbers(masks)
    if table is None or table.ndim != 2:
        return None
    table = np.array(table, float, order="C")
    row = _first_invalid(table, np.array([learner._n_actions for learner in learners]))
    if row < len(learners):
        try:
            pack_mask(masks[row], learners[row].n_actions)
        except (ValueError, TypeError) as error:
            raise _blamed(error, agents, row) from None
    return table


def _as_floats(amounts: Any) -> Floats:
    """Return numbers as an array. Unlike NumPy's own conversion, this refuses text."""
    if isinstance(amounts, np.ndarray) and amounts.dtype.kind in "biuf" and amounts.ndim == 1:
        return np.array(amounts, float)
    return np.array(array.array("d", amounts))


def _require_finite(rows: Floats, agents: list[Any], features: tuple[str, ...]) -> None:
    if not (is_finite := abs(rows) <= LARGEST).all():
        row = int(is_finite.all(axis=1).argmin())
        try:
            check_situation(rows[row], features)
        except ValueError as error:
            raise _blamed(error, agents, row) from None


def _spread(name: str, values: Any, agents: list[Any]) -> Any:
    """Return a value for each agent, from one for each or from one for all."""
    if isinstance(values, np.ndarray) and not values.ndim:
        values = values.item()
    if np.isscalar(values):
        return np.full(len(agents), values) if len(agents) > _FEW else [values] * len(agents)
    values = _in_order_of(agents, name, values)
    return _one_each(name, values if isinstance(values, np.ndarray) else list(values), agents)


def _in_order_of(agents: list[Any], name: str, values: Any) -> Any:
    """Put a dict, or a table that is indexed by agents or ids, in the order of the agents."""
    if isinstance(values, Set):
        raise TypeError(f"The {name} must be in the order of the agents, and a set has none.")
    if isinstance(values, pd.Series | pd.DataFrame):
        labels = {label: place for place, label in enumerate(values.index)}
        is_named = any(x in labels or getattr(x, "unique_id", None) in labels for x in agents)
        if values.index.equals(pd.RangeIndex(len(values))) or not is_named:
            return values
        return values.iloc[_in_order_of(agents, name, labels)]
    if not isinstance(values, Mapping):
        return values
    keys = [x if x in values else getattr(x, "unique_id", None) for x in agents]
    for agent, key in zip(agents, keys, strict=True):
        if key not in values:
            raise ValueError(
                f"The {name} have nothing for {type(agent).__name__} {key}. Their keys or index "
                "must be the agents or their unique_id. Or pass a list in the order of the agents."
            )
    return [values[key] for key in keys]


def _rows_by_name(table: pd.DataFrame, learners: list[Any]) -> list[Any]:
    """Return each learner's row of a table, in the order of its own features."""
    features = [tuple(getattr(learner, "features", ())) for learner in learners]
    rows = {names: as_values(table, names) for names in set(features)}
    return [rows[names][row] for row, names in enumerate(features)]


def _blamed(error: Exception, agents: list[Any], row: int) -> Exception:
    who = f"{type(agents[row]).__name__} {getattr(agents[row], 'unique_id', '')}".strip()
    hint = " A newborn has not acted." if "before act()" in str(error) else ""
    return type(error)(f"{who}, in row {row}: {error}{hint}")


def _one_each(name: str, values: Any, learners: list[Any]) -> Any:
    if len(values) != len(learners):
        raise ValueError(f"There are {len(values)} {name} for {len(learners)} agents.")
    return values


def _as_table(situations: Iterable[Any] | None, learners: list[Any]) -> Floats:
    """Return a row for each situation, or raise what ``act`` would."""
    features = learners[0].features
    if situations is None:
        table = np.empty((len(learners), 0))
    elif (
        isinstance(situations, np.ndarray)
        and situations.dtype.kind in "biuf"
        and situations.shape[1:] == (len(features),)
    ):
        table = np.array(situations, np.float64, order="C")
    else:
        table = np.frombuffer(_packed(situations, learners)).reshape(-1, len(features))
    return table


def _packed(situations: Iterable[Any], learners: list[Any]) -> bytearray:
    """Put situations end to end, with no Python code running for each plain one."""
    features = learners[0].features
    layout, packed = struct.Struct(f"{len(features)}d"), bytearray()
    latest: collections.deque[Any] = collections.deque(maxlen=1)
    try:
        for kind, group in itertools.groupby(situations, type):
            rows = group
            if kind not in (list, tuple):
                # Each learner reads a Series by its own names. Any surplus rows are only counted.
                later = itertools.islice(learners, len(packed) // layout.size, None)
                owners = itertools.chain(later, itertools.repeat(learners[0]))
                rows = (
                    as_values(x, owner.features) for x, owner in zip(rows, owners, strict=False)
                )
            noted = itertools.filterfalse(latest.append, rows)  # it keeps each row for the error
            packed += b"".join(itertools.starmap(layout.pack, noted))
    except (struct.error, OverflowError):
        for row in latest:
            check_situation(row, features)
        raise
    return packed


@kernel
def _first_invalid(masks: Floats, n_actions: Records) -> int:
    """Return the first row that is no mask for its number of actions, or the number of rows."""
    for row in range(len(masks)):
        if not is_valid_mask(masks[row], n_actions[row]):
            return row
    return len(masks)


@kernel
def _act_each(learners: Any, situations: Floats, masks: Floats | None, actions: Records) -> None:
    for row in range(len(actions)):
        prefetch_ahead(learners, row, True)
        if masks is None:
            actions[row] = act(learners, row, situations[row])
        else:
            actions[row] = act(learners, row, situations[row], masks[row])


@kernel
def _reward_each(learners: Any, amounts: Floats, lasts: Records, truncations: Records) -> int:
    """Return how many learners took their reward before one refused."""
    for row in range(len(amounts)):
        prefetch_ahead(learners, row, False)
        if not reward(learners, row, amounts[row], lasts[row], truncations[row]):
            return row
    return len(amounts)
