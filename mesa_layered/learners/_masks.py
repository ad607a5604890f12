"""Action masks: which actions a learner may take in one decision.

In kernels, ``allowed`` is None or has a 0 or 1 for each action. Numba compiles a kernel apart for
None and drops what is under ``if allowed is not None``, so a model without masks pays nothing.
A mask that allows everything draws the same random numbers as None, and gives the same actions.
"""

import reprlib
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np

from mesa_layered._core.blocks import Block
from mesa_layered._core.kernels import Record, kernel
from mesa_layered._core.layouts import Array
from mesa_layered._core.streams import below
from mesa_layered.learners._validation import UNFIT

Mask: TypeAlias = Any
"""What kernels take as ``allowed``: None, an array, a tuple, or the bytes from `pack_mask`."""

MASK_MEMBERS: dict[str, Any] = {"is_masked": "?", "allowed": Array("?")}
"""The mask of the last decision. The array has an item for each action."""


def pack_mask(allowed: Any, n_actions: int) -> bytes:
    """Return a mask as a byte for each action, or raise an error that names its fault."""
    values = allowed.tolist() if isinstance(allowed, np.ndarray) else allowed
    if type(values) not in (list, tuple):
        if not isinstance(values, Iterable) or isinstance(values, UNFIT):
            raise TypeError(_complaint("is not a sequence", allowed, n_actions))
        values = list(values)
    try:
        packed = bytes(values)
    except (TypeError, ValueError):  # as for floats, or for NumPy's booleans
        packed = bytes(_as_bit(value, values, n_actions) for value in values)
    if packed.strip(b"\0\1"):
        raise ValueError(_complaint(f"holds {max(packed)}", values, n_actions))
    if len(packed) != n_actions:
        raise ValueError(_complaint(f"has length {len(packed)}", values, n_actions))
    if 1 not in packed:
        raise ValueError(
            "The mask allows no action. Allow at least one, or do not call act() in this step."
        )
    return packed


def _as_bit(value: Any, values: Any, n_actions: int) -> bool:
    is_number = isinstance(value, int | float | np.bool_ | np.number)
    if is_number and value in (0, 1):
        return bool(value)
    error = ValueError if is_number else TypeError
    raise error(_complaint(f"holds {reprlib.repr(value)}", values, n_actions))


def _complaint(fault: str, allowed: Any, n_actions: int) -> str:
    return (
        f"The mask {reprlib.repr(allowed)} {fault}. As allowed, give True or False (or 1 or 0) for "
        f"each of the {n_actions} actions. From the numbers of the allowed actions, make it with "
        f"[action in numbers for action in range({n_actions})]."
    )


def forbidden_in(block: Block) -> tuple[int, ...]:
    """Return the actions that were forbidden in a learner's last decision."""
    return tuple(np.flatnonzero(~block["allowed"]).tolist()) if block["is_masked"] else ()


def list_values(values: Iterable[float], forbidden: tuple[int, ...]) -> str:
    """List the value of each action, for an explanation. A forbidden one's played no part."""
    return ", ".join("forbidden" if a in forbidden else f"{x:.3g}" for a, x in enumerate(values))


def name_forbidden(forbidden: tuple[int, ...]) -> str:
    """Return a sentence to add to an explanation, or nothing if every action was allowed."""
    return f" Forbidden actions: {reprlib.repr(list(forbidden))[1:-1]}." if forbidden else ""


@kernel
def is_valid_mask(allowed: Mask, n_actions: int) -> bool:
    """Tell whether a mask is None, or has a 0 or 1 for each action and at least one 1."""
    if allowed is None:
        return True
    is_valid, allows_any = len(allowed) == n_actions, False
    for action in range(len(allowed)):
        is_valid &= allowed[action] == 0 or allowed[action] == 1
        allows_any |= allowed[action] == 1
    return is_valid and allows_any


@kernel
def is_allowed(allowed: Mask, action: int) -> bool:
    """Tell whether an action may be taken."""
    if allowed is None:
        return True
    return allowed[action] != 0


@kernel
def count_allowed(allowed: Mask, n_actions: int) -> int:
    """Return how many actions may be taken."""
    if allowed is None:
        return n_actions
    count = 0
    for action in range(n_actions):
        if allowed[action]:
            count += 1
    return count


@kernel
def nth_allowed(allowed: Mask, rank: int) -> int:
    """Return the allowed action that has ``rank`` allowed actions before it."""
    if allowed is not None:
        for action in range(len(allowed)):
            if allowed[action]:
                if rank == 0:
                    return action
                rank -= 1
    return rank


@kernel
def draw_allowed(stream: Record, allowed: Mask, n_actions: int) -> int:
    """Draw one of the allowed actions, each with the same chance."""
    return nth_allowed(allowed, below(stream, count_allowed(allowed, n_actions)))


@kernel
def pick_allowed(bits: np.uint64, allowed: Mask, n_actions: int) -> int:
    """Turn random bits into an allowed action, for a frozen learner, whose stream must not move."""
    return nth_allowed(allowed, int(np.int64(bits % np.uint64(count_allowed(allowed, n_actions)))))
