"""The learner that an agent carries: a case base behind a checked Python interface."""

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from mesa_layered._core import checks
from mesa_layered._core.blocks import Block
from mesa_layered._core.kernels import Records, unchecked_kernels
from mesa_layered.learners._masks import forbidden_in, pack_mask
from mesa_layered.learners._record_learner import RecordLearner, as_reward
from mesa_layered.learners._rewards import REFUSED
from mesa_layered.learners._validation import check_situation, feature_names, fitting_features
from mesa_layered.learners.base import refuse_reward
from mesa_layered.learners.case_based import rules
from mesa_layered.learners.case_based.cases import (
    Case,
    CaseDecision,
    Cases,
    Reason,
    join,
    read_table,
    to_frame,
)
from mesa_layered.learners.case_based.maintenance import adopt, copy_cases
from mesa_layered.learners.case_based.presets import PRESETS, FuzzyPreset, Preset, as_preset
from mesa_layered.learners.case_based.serialization import base_from_data, describe
from mesa_layered.learners.case_based.storage import (
    MAX_FUZZY_ACTIONS,
    NO_CASE,
    SETTINGS,
    new_case_base,
    reserve_case,
)

MAX_ACTIONS = 10_000
MAX_CAP = 100_000

_FORGOTTEN = (
    "n_cases",
    "n_situations",
    "has_pending_update",
    "reward_stats",
    "error_stats",
    "feature_stats",
    "sampler",
    "outliers",
    "drift",
)

_rules = unchecked_kernels(rules, "act", "reward")  # `rules.act` and `rules.reward`, called faster
_masked_rules = unchecked_kernels(rules, "act")  # a mask is of another type than None


class CaseLearner(RecordLearner):
    """Case-based reinforcement learning: a nearest-neighbour contextual bandit.

    A case is a situation, an action and the mean reward that the action has earned there. The
    learner finds the nearest stored situation, and takes the action with the highest upper
    confidence bound (UCB) there. The case base is from "Using Layered GA in Multi-agent Learning",
    by Nouri and Habibi, whose own rules are the preset ``"paper"``.

    Examples:
        >>> learner = CaseLearner(n_actions=2, rng=0)
        >>> for step in range(200):
        ...     warm = step % 2
        ...     learner.reward(learner.act([warm]) == warm)
        >>> learner.frozen = True
        >>> learner.act([0]), learner.act([1])
        (0, 1)

    Args:
        n_actions: Actions are the numbers 0 to ``n_actions - 1``.
        rng: A NumPy generator, such as ``model.rng``, or an integer. It is drawn from once.
        features: The names of a situation's values, or their count. If left out, the first
            situation fixes the count. With 0, the learner acts with no situation.
        cap: The most cases that it holds.
        preset: ``"adaptive"``, ``"fuzzy"`` or ``"paper"``, or a preset of that kind.
    """

    __slots__ = ("_cap", "_innate")

    _kind = "case"
    _innate: Cases | None

    def __init__(
        self,
        n_actions: int,
        *,
        rng: np.random.Generator | int,
        features: Sequence[str] | int | None = None,
        cap: int = 500,
        preset: str | Preset = "adaptive",
    ) -> None:
        n_actions = checks.whole_number("n_actions", n_actions, 1, MAX_ACTIONS)
        self._cap = checks.whole_number("cap", cap, 2, MAX_CAP)
        super().__init__(n_actions, rng, features, False, as_preset(preset))

    def act(
        self, situation: Iterable[Any] | None = None, *, allowed: Iterable[Any] | None = None
    ) -> int:
        """Choose an action for a situation: any sequence of finite numbers.

        Args:
            situation: What the agent senses. For a bandit or a repeated game, always leave it out.
            allowed: An action mask: a boolean, or 0 or 1, for each action. The learner takes no
                action that is marked False or 0.

        Raises:
            ValueError: The situation has the wrong length, or holds NaN or infinity. Or the mask
                has the wrong length, holds another number than 0 and 1, or allows nothing.
            TypeError: The situation or the mask is not a sequence of numbers.
        """
        mask = None if allowed is None else pack_mask(allowed, self._n_actions)
        values = self._prepare_to_act(situation)
        decide = _rules.act if mask is None else _masked_rules.act
        while (action := decide(self._block.memory, values, mask)) == REFUSED:
            if reserve_case(self._block.memory):  # there was room, so the input is at fault
                self._refuse(values)
            self._block.make_room()
        return action

    def reward(self, amount: float, *, last: bool = False, truncated: bool = False) -> None:
        """Say what the last action was worth.

        Args:
            amount: The reward. More is better, in any unit.
            last: Whether the episode came to a true end, after which nothing more can be earned.
            truncated: Whether a time limit ended the episode. A learner with a discount then
                bootstraps from the situation in which it acted. ``last`` wins if both are true.

        Raises:
            ValueError: No action awaits a reward, or the amount is NaN or infinite.
            TypeError: The amount is not a number.
        """
        amount = amount if type(amount) is float else as_reward(amount)
        if not _rules.reward(self._block.memory, amount, last, truncated):
            refuse_reward(amount)

    def explain(self) -> CaseDecision:
        """Give an account of the last decision."""
        base, last = self._block, self._block["last"]
        if not last["reason"]:
            raise ValueError("There is no decision to explain yet. Call act() first.")
        case, earned = last["nearest"], float(base["last_reward"])
        nearest = Case(
            tuple(base["last_nearest_situation"].tolist()),
            int(case["action"]),
            float(case["fitness"]),
            int(case["uses"]),
        )
        return CaseDecision(
            features=self.features,
            situation=tuple(base["last_situation"].tolist()),
            action=int(last["action"]),
            reason=Reason(int(last["reason"])),
            nearest=nearest if math.isfinite(last["distance"]) else None,
            distance=float(last["distance"]),
            threshold=float(last["threshold"]),
            reward=None if math.isnan(earned) else earned,
            votes=tuple(base["votes"].tolist()) if last["reason"] == Reason.BLENDED else (),
            forbidden=forbidden_in(base),
        )

    @property
    def preset(self) -> Preset:
        """Its rules. They can be changed, for those of the same kind once it has cases."""
        return self._preset

    @preset.setter
    def preset(self, preset: str | Preset) -> None:
        if type(preset := as_preset(preset)) is not type(self._preset) and self.size:
            raise ValueError(f"A learner with cases keeps to its {type(self._preset).__name__}.")
        self._block["settings"] = _settings(self._n_actions, self._cap, preset)
        self._preset = preset

    @property
    def size(self) -> int:
        """The number of cases."""
        return int(self._block["n_cases"])

    @property
    def cases(self) -> pd.DataFrame:
        """A copy of the cases: a column per feature, then action, fitness and uses."""
        return to_frame(self.arrays(), self.features)

    def arrays(self) -> Cases:
        """Return a copy of the cases as arrays, which is quicker than `cases`."""
        size = self.size
        cases = Cases(
            np.empty((size, len(self.features))),
            np.empty(size, np.int64),
            np.empty(size),
            np.empty(size, np.int64),
        )
        if size:
            copy_cases(self._block.memory, *cases)
        return cases

    def seed(self, cases: pd.DataFrame) -> None:
        """Add cases from a table shaped like `cases`. They count as what it was born with.

        The columns ``fitness`` and ``uses`` are optional. Features are matched by name if the
        learner has named ones, and otherwise are the other columns, in order.

        Raises:
            ValueError: A column is missing, a value is bad, or the cases would pass the cap.
        """
        names, checked = read_table(cases, self._features, self._n_actions)
        if self.size + len(cases) > self._cap:
            raise ValueError(
                f"{len(cases)} cases do not fit beside {self.size} under a cap of {self._cap}. "
                "Raise the cap or seed fewer."
            )
        self._fix_features(names)
        self._adopt(checked, inherited=False)
        self._innate = checked if self._innate is None else join([self._innate, checked])

    def seed_from(
        self, expert: Callable[[Any], int], situations: Iterable[Sequence[float]]
    ) -> None:
        """Add a case for each of ``situations``, with the action that ``expert`` takes in it."""
        checks.function("expert", expert)
        names, rows = self._features, []
        for situation in situations:
            values = check_situation(situation, names)
            names = names or feature_names(len(values))
            action = expert(situation)
            action = int(action) if isinstance(action, bool | np.bool_) else action
            checks.whole_number(f"The expert's action in {values}", action, 0, self._n_actions - 1)
            rows.append((*values, action))
            if len(rows) > self._cap:
                raise ValueError(f"There are more situations than the cap of {self._cap}.")
        if rows:
            self.seed(pd.DataFrame(rows, columns=[*(names or ()), "action"]))

    def mutate(self, rate: float, rng: np.random.Generator) -> None:
        """Give each case, with probability ``rate``, a random action that counts as untried."""
        checks.number("rate", rate, 0, 1)
        rng = checks.generator(rng)
        cases = self.arrays()
        chosen = rng.random(len(cases.actions)) < rate
        cases.actions[chosen] = rng.integers(self._n_actions, size=chosen.sum())
        cases.uses[chosen] = 0
        self._restart([cases], inherited=False)

    def restore(self, earlier: Self) -> None:
        """Go back to the state of a `copy` made earlier."""
        if getattr(earlier, "_cap", self._cap) != self._cap:
            raise ValueError("restore() takes a copy() of this learner, not another learner.")
        super().restore(earlier)
        self._innate = earlier._innate

    def to_data(self) -> dict[str, Any]:
        """Describe all that it knows in what JSON can hold."""
        return describe(self._block, self._features, self._preset, self._innate)

    def load_data(self, data: dict[str, Any], *, whole: bool = False) -> None:
        """Take on what `to_data` described. With ``whole``, its random stream and tally too."""
        features = fitting_features(data, self._kind, self._n_actions, self._features)
        twin = self.copy()
        twin.forget()
        twin._fix_features(features)
        twin.preset = PRESETS[data["preset"]](**data["rules"])
        twin._innate = base_from_data(twin._block, data, whole=whole)
        self.restore(twin)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.size} cases, {self._n_actions} actions>"

    def _new_block(self) -> Block:
        return new_case_base(len(self.features), self._n_actions)

    def _initialize(self) -> None:
        self._block["settings"] = _settings(self._n_actions, self._cap, self._preset)
        self._block["fired"], self._innate = NO_CASE, None

    def _largest_size(self) -> int:
        return self._block.size_at("cases", self._cap)

    def _start_life(self, parents: Sequence[Self], learned: bool) -> None:
        heritage = [parent.arrays() if learned else parent._innate for parent in parents]
        seen = [{name: x._block[name].copy() for name in ("outliers", "drift")} for x in parents]
        self._restart([cases for cases in heritage if cases is not None], inherited=bool(parents))
        if seen and learned:  # or each short life would take a season or a rare loss for news
            for name, value in max(seen, key=lambda x: float(x["outliers"]["largest"])).items():
                self._block[name] = value

    def _restart(self, parts: list[Cases], *, inherited: bool) -> None:
        for name in _FORGOTTEN:
            self._block[name] = 0
        self._block["fired"] = NO_CASE  # a reward that is still due is accepted, and goes to none
        if self._features is not None and (parts or inherited):
            self._adopt(join(parts or [self.arrays()]), inherited=inherited)
        self._innate = self.arrays() if parts else None

    def _adopt(self, cases: Cases, *, inherited: bool) -> None:
        self._block.grow_to("cases", min(self.size + len(cases.actions), self._cap))
        adopt(self._block.memory, *cases, inherited)


@functools.lru_cache
def _settings(n_actions: int, cap: int, preset: Preset) -> Records:
    if isinstance(preset, FuzzyPreset):
        checks.whole_number("With fuzzy cases, n_actions", n_actions, 1, MAX_FUZZY_ACTIONS)
    settings = np.zeros((), SETTINGS)
    for name, value in ({"n_actions": n_actions, "cap": cap} | preset.settings(cap)).items():
        if name in (SETTINGS.names or ()):
            settings[name] = value
    return settings
