"""The checks that every learner passes, for yours too."""

import copy
import inspect
import json
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mesa_layered.learners.base import missing_members
from mesa_layered.learners.custom import BaseLearner

MakeLearner = Callable[[int], Any]

_ACTIONS = 3
_GOOD = 0.6  # a share of right actions


class _Change(NamedTuple):
    """A change of the easy task. Each function also takes the step, counted from the change."""

    best: Callable[[int, int], int] = lambda step, action: action
    seen: Callable[[int, float], float] = lambda step, value: value
    paid: Callable[[int, float], float] = lambda step, reward: reward


_CHANGES = {
    "a change of the best action": _Change(best=lambda t, a: (a + 1) % _ACTIONS if t >= 0 else a),
    "a feature that starts at 0": _Change(seen=lambda t, x: x / 100 if t >= 0 else 0.0),
    "a feature that grows a thousandfold": _Change(seen=lambda t, x: 1000 * x if t >= 0 else x),
    "a feature that moves far away": _Change(seen=lambda t, x: x + 50 if t >= 0 else x),
    "one wild feature": _Change(seen=lambda t, x: 1e9 if t == 0 else x),
    "rewards that rise steadily": _Change(paid=lambda t, r: r + t / 1000),
    "rewards that all fall at once": _Change(paid=lambda t, r: r - 100 if t >= 0 else r),
    "one wild reward": _Change(paid=lambda t, r: -1e6 if t == 0 else r),
}


def check_learner(make: MakeLearner, *, steps: int = 5000, changing_world: bool = False) -> None:
    """Raise an `AssertionError` that names the first promise of `Learner` that is broken.

    It also checks ``allowed``, ``truncated`` and acting with no situation, each if the signatures
    of ``act`` and ``reward`` name it.

    Examples:
        >>> from mesa_layered import CaseLearner
        >>> check_learner(lambda seed: CaseLearner(3, rng=seed))

    Args:
        make: Given a seed, returns a new learner for 3 actions and situations of 2 numbers.
        steps: How many decisions it may take to learn an easy task.
        changing_world: Whether it must also recover from drift and from outliers, within twice
            as many decisions.
    """
    missing = missing_members(make(0))
    _require(not missing, f"have {', '.join(missing)}, which a subclass of BaseLearner gets")
    _check_decisions(make)
    _check_refusals(make)
    trained = make(1)
    _live(trained, steps)
    _check_freezing(trained)
    _check_copies(trained, make)
    _check_births(trained, make)
    of_act = inspect.signature(trained.act).parameters
    if "allowed" in of_act:
        _check_masks(trained, make)
    if all(x.default is not x.empty for x in of_act.values()):
        _check_no_situation(trained, make, steps)
    if "truncated" in inspect.signature(trained.reward).parameters:
        _check_truncation(make, steps)
    if changing_world:
        for name, change in _CHANGES.items():
            skills = [_skill_after(change, make(seed), steps) for seed in range(3)]
            _require(np.median(skills) > _GOOD, f"recover from {name}")


def _require(holds: object, promise: str) -> None:
    if not holds:
        raise AssertionError(f"A learner must {promise}.")


def _live(
    learner: Any,
    steps: int,
    seed: int = 0,
    *,
    masks: Any = None,
    ending: dict[str, bool] | None = None,
) -> list[int]:
    """Pay for naming the third in which the first number lies, and return the actions.

    Each tenth reward has the flags in ``ending``, which is by default a true end.
    """
    actions = []
    for step, situation in enumerate(np.random.default_rng(seed).random((steps, 2)).tolist()):
        actions.append(
            learner.act(situation, **({} if masks is None else {"allowed": masks[step]}))
        )
        flags = (ending or {"last": True}) if step % 10 == 9 else {"last": False}
        learner.reward(float(actions[-1] == int(_ACTIONS * situation[0])), **flags)
    return actions


def _skill(learner: Any) -> float:
    twin = learner.copy()
    twin.frozen = True
    right = (_ACTIONS * np.random.default_rng(1).random((300, 2))[:, 0]).astype(int)
    return float(np.mean(_live(twin, 300, seed=1) == right))


def _skill_after(change: _Change, learner: Any, steps: int) -> float:
    """Return the share of right actions at the end of a life in which the task changes."""
    situations, right = np.random.default_rng(0).random((steps // 5 + 2 * steps, 2)).tolist(), []
    for step, (x, y) in enumerate(situations, -(steps // 5)):
        action = learner.act([change.seen(step, x), y])
        right.append(action == change.best(step, int(_ACTIONS * x)))
        learner.reward(change.paid(step, float(right[-1])))
    return float(np.mean(right[-steps // 5 :]))


def _refuses(call: Callable[..., object], *arguments: object, **keywords: object) -> bool:
    try:
        call(*arguments, **keywords)
    except (ValueError, TypeError):
        return True
    return False


def _check_decisions(make: MakeLearner) -> None:
    learner = make(0)
    actions = _live(learner, 300)
    _require(set(actions) <= set(range(_ACTIONS)), "return actions from 0 to n_actions - 1")
    _require(actions == _live(make(0), 300), "do the same again with the same seed")
    _require(actions != _live(make(1), 300), "do otherwise with another seed")
    _require(learner.tally[:3:2] == (300, 300), "count its decisions and rewards in its tally")
    _require(str(actions[-1]) in str(learner.explain()), "name its last action in explain()")
    _require(learner.size > 0, "have a size above 0 once it has learned")


def _check_refusals(make: MakeLearner) -> None:
    learner = make(0)
    _require(_refuses(learner.reward, 1.0), "refuse a reward before any action")
    _live(learner, 50)
    twin = learner.copy()
    _require(_refuses(learner.reward, 1.0), "refuse a second reward for one action")
    for situation in ([0.5], [0.5, math.nan], [0.5, math.inf], [0.5, "1"], 0.5):
        _require(_refuses(learner.act, situation), f"refuse the situation {situation!r}")
    for each in (learner, twin):
        each.act([0.5, 0.5])
    for amount in (math.nan, math.inf, "1", None):
        _require(_refuses(learner.reward, amount), f"refuse the reward {amount!r}")
    _require(learner.to_data() == twin.to_data(), "be left as it was by what it refuses")


def _check_freezing(trained: Any) -> None:
    _require(_skill(trained) > _GOOD, "be right 60% of the time in an easy task, where luck is 33%")
    learner, twin = trained.copy(), trained.copy()
    learner.frozen = True
    _live(learner, 100, seed=2)
    learner.frozen = False
    _require(_live(learner, 300) == _live(twin, 300), "keep no trace of a time spent frozen")


def _check_copies(trained: Any, make: MakeLearner) -> None:
    data, learner = trained.to_data(), trained.copy()
    future = _live(learner, 300)
    _require(trained.to_data() == data, "share nothing with its copy()")
    _require(_live(copy.deepcopy(trained), 300) == future, "go on alike after copy.deepcopy()")
    _require(trained.to_data() == data, "share nothing with a deep copy")
    learner.restore(trained)
    _require(_live(learner, 300) == future, "go back to a copy with restore()")

    stored, resumed, taught = json.loads(json.dumps(data, allow_nan=False)), make(2), make(2)
    resumed.load_data(stored, whole=True)
    _require(_live(resumed, 300) == future, "go on exactly after load_data(whole=True)")
    taught.load_data(stored)
    _require(abs(_skill(taught) - _skill(trained)) < 0.05, "get its skill back from load_data()")
    _require(taught.tally.decisions == 0, "keep its own tally unless load_data() is whole")


def _check_births(trained: Any, make: MakeLearner) -> None:
    data, child, mutant = trained.to_data(), make(3), trained.copy()
    child.inherit(trained, trained.copy())
    _require(child.size and child.tally.births == 1, "inherit knowledge, and count the birth")
    _live(child, 50)
    _require(trained.to_data() == data, "share nothing with its parents")
    mutant.mutate(1.0, np.random.default_rng(0))
    _require(mutant.to_data() != data, "be changed by mutate()")
    child.forget()
    _require(child.size == 0, "have the size 0 after forget()")
    _live(child, 5)


def _check_masks(trained: Any, make: MakeLearner) -> None:
    everything = np.ones((300, _ACTIONS), np.int8)
    _require(
        _live(make(0), 300, masks=everything) == _live(make(0), 300),
        "do the same with a mask that allows everything as with none",
    )
    rng, child, mutant = np.random.default_rng(2), make(3), trained.copy()
    child.inherit(trained)
    mutant.mutate(1.0, rng)
    masks = rng.random((300, _ACTIONS)) < 0.3
    masks[range(300), rng.integers(_ACTIONS, size=300)] = True
    for learner in (make(0), trained.copy(), child, mutant):
        for is_frozen in (True, False):
            learner.frozen = is_frozen
            actions = _live(learner, 300, masks=masks.tolist())
            _require(masks[range(300), actions].all(), "never take a forbidden action")
    learner = trained.copy()
    for mask in ([1, 1], [1, 1, 1, 1], [0, 1, 2], [0, 0, 0], [1, 0.5, 1], ["1", "0", "1"], "101"):
        _require(_refuses(learner.act, [0.5, 0.5], allowed=mask), f"refuse the mask {mask!r}")
    _require(learner.to_data() == trained.to_data(), "be left as it was by a mask that it refuses")


def _pull_arms(learner: Any, steps: int) -> list[int]:
    """Play a bandit whose middle arm is the best, and return the actions."""
    actions = []
    for noise in np.random.default_rng(0).normal(0, 0.1, steps).tolist():
        actions.append(learner.act())
        learner.reward(noise + (1.0 if actions[-1] == 1 else 0.0))
    return actions


def _check_no_situation(trained: Any, make: MakeLearner, steps: int) -> None:
    _require(_refuses(trained.copy().act), "refuse act() with no situation after one with")
    learner, resumed = make(0), make(2)
    if getattr(learner, "features", ()):  # it was made for situations
        return
    # The signature is then the base class's, and says nothing of what the subclass can do.
    is_inherited = type(learner).act is BaseLearner.act
    try:
        _pull_arms(learner, steps)
    except Exception:
        if is_inherited:
            return
        raise
    _require(_refuses(learner.act, [0.5, 0.5]), "refuse a situation after act() with none")
    _require(not getattr(learner, "features", ()), "have no features if it takes no situation")
    resumed.load_data(json.loads(json.dumps(learner.to_data())), whole=True)
    _require(
        _pull_arms(resumed, 100) == _pull_arms(learner, 100),
        "go on exactly after load_data(whole=True), with no situation too",
    )
    learner.frozen = True
    share = _pull_arms(learner, 100).count(1) / 100
    _require(is_inherited or share > _GOOD, "find the best of three actions with no situation")


def _check_truncation(make: MakeLearner, steps: int) -> None:
    def life(**ending: bool) -> tuple[list[int], dict[str, Any]]:
        learner = make(0)
        return _live(learner, 300, ending=ending), learner.to_data()

    ended, endless = life(last=True), life(last=False)
    _require(life(last=True, truncated=True) == ended, "let last=True win over truncated=True")
    _require(life(truncated=False) == endless, "go on with its episode after truncated=False")
    heeds_ends = ended[0] != endless[0]
    _require(not heeds_ends or life(truncated=True) != endless, "end an episode that is truncated")
    learner = make(1)
    _live(learner, steps, ending={"truncated": True})
    _require(_skill(learner) > _GOOD, "learn an easy task from truncated episodes")
