"""The memory of a rule learner: its rule base, which a team can share, and its own last decision.

A value is a weighted sum of *terms*: a constant, the linear terms, and the degree to which each
rule holds. An *output* is one set of weights. Each action has an output, unless the actions are
ordered or the learner chooses among options: there is then one output, and the features describe
the action too. A *column* is a feature or, for ordered actions, the action after the features.
"""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mesa_layered._core.blocks import Block, header_for
from mesa_layered._core.kernels import Record, interpreted, kernel, record
from mesa_layered._core.layouts import Array, Layout, opener
from mesa_layered.learners._action_values import VALUE_MEMBERS
from mesa_layered.learners._outliers import OUTLIER_FILTER
from mesa_layered.learners._team_learner import SharedBlock
from mesa_layered.learners.rules.vectors import LANES, padded

MAX_CONDITIONS = 4
MAX_OFFSPRING = 8
"""The most rules that join in one generation, before the weakest are dropped."""

YOUNG_CASES, YOUNG_RULES = 32, 4
"""A rule base has at most so many rules until it has seen so many cases, and so stays small."""

NO_SUCCESSOR, TERMINAL = 0, -1
"""In place of the case that followed a case: none is known, or the episode truly ended."""

CASES_FOR_EACH_TEAMMATE = 64
"""A team remembers so many of each member's decisions, as far as `LARGEST_CAPACITY` allows."""

SMALLEST_CAPACITY, LARGEST_CAPACITY = 128, 2**18

_MOST_RULES, _MOST_RULES_WITH_DISCOUNT = 24, 56
_CASES_FOR_EACH_OUTPUT = 64
_LARGEST_COVARIANCES = 2**26  # numbers
_GROUPS_OF_ORDERED_ACTIONS = 6

# A condition holds to the degree `at_threshold + slope * (value - threshold)`, between 0 and 1.
CONDITION = record(column="i4", at_threshold="f4", threshold="f8", slope="f8")
RULE = record(
    conditions=(CONDITION, (MAX_CONDITIONS,)),
    n_conditions="i4",
    fitness="f4",
    is_seeded="?",  # the user's rules are neither changed nor dropped
    is_new="?",  # during the fit in which it is bred
)

# Cases hold `(value - origin) / unit`, and the unit is 0 while all values have been equal. A linear
# term is `(value - centre) / scale`.
AXIS = record(origin="f8", unit="f8", newest="f8", centre="f8", scale="f8")

LEARNER = Layout(
    **VALUE_MEMBERS,
    settings=record(discount="f8", exploration="f8", breeding="?"),
    version="i8",  # of the rule base at the last decision
    n_options="i8",  # in the last decision, if that was among options
    has_option_values="?",
    has_pending_update="?",
    pending_action="i8",
    pending_gap="f8",  # from the value of that action up to the best one
    last_case_at="i8",  # the count of all cases after its last one
    last_serial="i8",  # of the learner's last case, unless that ended an episode
    setbacks="i8",  # how many rewards in a row were far below their values
    repeats="i8",  # how often a random action is still to be repeated
    pending_situation=Array("f8"),
    pending_allowed=Array("?"),
)
open_learner = opener(LEARNER)

PROGRESS = (
    *(name for name in (*(LEARNER.header.names or ()), *LEARNER.arrays) if "pending_" in name),
    *("last_case_at", "last_serial", "repeats", "setbacks"),
)
"""The members of a learner that carry over from one decision to the next."""

FIELDS: dict[str, Any] = {
    "capacity": "i8",
    "is_capped": "?",  # whether the user has set that capacity
    "most_rules": "i8",
    "has_links": "?",  # whether cases know their successors, for a discount
    "n_cases": "i8",
    "n_rules": "i8",
    "n_seen": "i8",  # all the cases so far, those of ancestors included
    "born_at": "i8",  # the count of those of ancestors
    "next_fit": "i8",  # at this count
    "is_fitted": "?",
    "has_ended": "?",  # whether any episode has
    "stride": "f8",  # the mean count of cases from one of a teammate's to its next
    # The weights give a value's z-score. The level is what all rewards have gained since.
    "target": record(mean="f8", scale="f8", level="f8"),
    "extremes": record(lowest="f8", highest="f8"),  # of the rewards, as such z-scores
    "noise": "f8",  # the variance of the errors of those z-scores
    "degrees_of_freedom": "f8",
    "rule_variance": "f8",  # the prior variance of the weights of a new rule
    "ga": record(is_paced="?", may_breed="?", tournament="i8", mutation="f8", failures="i8"),
    "mean_reward": "f8",
    "setbacks": record(rate="f8", rate_after_one="f8"),
    "outliers": OUTLIER_FILTER,
    "drift": record(
        surprise="f8",
        surprised_for="i8",
        momentum="f8",
        mean_square="f8",
        count="f8",
        level_rate="f8",
        last_error="f8",
        last_output="i8",
        last_case_at="i8",  # the count of all cases when the tests last saw one
    ),
}
"""The fields of a rule base that a file holds."""

_RULE_BASE = Layout(
    **FIELDS,
    has_mates="?",
    is_pooled="?",
    n_features="i8",
    version="i8",  # rises whenever the rules may have changed
    scratch_size="i8",
    scratch_header=Array("u1"),  # for a `TRAINING_SET` that fits the rule base
    levels=Array("f8"),  # the number that each action stands for, if actions are ordered
    axes=Array(AXIS),  # of each column, and then of the rewards
    visits=Array("f4"),  # the cases of each output, or of each group of ordered actions
    n_merged=Array("f4"),  # how many rewards the newest case of each of those is the mean of
    last_tried=Array("i8"),  # the count of all cases when each of those was last taken
    rules=Array(RULE),
    prior_variances=Array("f4"),  # of each term's weights
    row=Array("f8"),  # scratch space: the columns of one option
    terms=Array("f4"),  # its terms
    gains=Array("f4"),  # the covariances times those terms
    weights=Array("f4", ndim=2),
    seeded=Array("f4", ndim=2),  # the amounts that the user gave each rule, by output
    gradients=Array("f4", ndim=2),  # a fading sum of errors times terms
    covariances=Array("f4", ndim=3),  # of each output's weights, over the noise
    # The cases, oldest first: a row for each column, and then for the rewards.
    cases=Array("f4", ndim=2),
    actions=Array("u2"),
    serials=Array("i8"),  # this and the rest only with links
    successors=Array("i4"),
    gaps=Array("f4"),  # with one output: `pending_gap`, over the unit of the rewards
    forbidden=Array("?", ndim=2),  # with several: a row for each output
)
open_rule_base = opener(_RULE_BASE)

TRAINING_SET = Layout(
    end="i8",  # of the last output's cases
    noise="f8",
    starts=Array("i8"),  # of each output's cases, which are padded to whole lanes
    places=Array("u4"),  # of each remembered case
    returns=Array("f8"),  # of each remembered case, in the units of the rewards
    best_values=Array("f8"),  # likewise
    own_values=Array("f8"),  # of the action that was taken
    targets=Array("f4"),
    residuals=Array("f4"),
    spare=Array("f4"),
    residual_sums=Array("f4"),  # this and the next two by output
    inverse_counts=Array("f4"),
    trial_weights=Array("f4"),
    penalties=Array("f4"),  # of ridge regression, by term
    trials=Array(RULE),
    vectors=Array("f4", ndim=2),  # scratch space, by term
    matrices=Array("f4", ndim=3),  # likewise
    columns=Array("f4", ndim=2),
    terms=Array("f4", ndim=2),  # the first row is 1 for a case, and 0 for padding
    covariances=Array("f4", ndim=3),
)
"""The scratch space of one fit: the cases sorted by output, with their terms."""

_padded = interpreted(padded)


class Shape(NamedTuple):
    """What a rule base is for. The count of features is None until that is known."""

    n_features: int | None
    n_outputs: int
    levels: tuple[float, ...] = ()

    @property
    def n_columns(self) -> int:
        """The number of values that a condition can test."""
        return (self.n_features or 0) + bool(self.levels)

    @property
    def first_rule(self) -> int:
        """The number of terms before those of the rules."""
        return 1 + self.n_columns * (2 if self.levels else 1)


class RuleBase(SharedBlock):
    """The block that holds the rules, their weights and the remembered cases.

    Attributes:
        described: For a team, a `stamp` and the saved data of that time, which all members share.
    """

    __slots__ = ("described",)

    described: tuple[bytes, Any] | None

    def __init__(self, shape: Shape, has_links: bool) -> None:
        most_rules = _MOST_RULES_WITH_DISCOUNT if has_links else _MOST_RULES
        if shape.n_outputs * (shape.first_rule + most_rules) ** 2 > _LARGEST_COVARIANCES:
            raise ValueError(
                f"{shape.n_outputs} actions and {shape.n_features} features are too many for a "
                "RuleLearner, whose memory grows with the actions and the square of the features. "
                "Use fewer, or ordered=True, or choose()."
            )
        shapes, scratch = _shapes(shape, has_links, YOUNG_CASES, YOUNG_RULES)
        super().__init__(_RULE_BASE, **shapes)
        self.described = None
        self["scratch_header"], self["scratch_size"] = scratch
        self["n_features"] = -1 if shape.n_features is None else shape.n_features
        self["capacity"], self["has_links"] = usual_capacity(shape), has_links
        self["most_rules"], self["levels"] = most_rules, shape.levels
        self["next_fit"] = max(4, len(self["visits"]))
        self["target"], self["noise"], self["ga"] = (0, 1, 0), 1, (False, False, 2, 0.05, 0)
        if shape.levels:  # the actions that are taken soon crowd together, so they set no scale
            self["axes"][-2] = 0, 0, 0, np.mean(shape.levels), np.std(shape.levels)
        # Until the first fit, each output learns its mean reward alone.
        self["covariances"][:, 0, 0] = 1e3

    @property
    def n_features(self) -> int | None:
        """See `SharedBlock`."""
        return None if self["n_features"] < 0 else int(self["n_features"])

    @property
    def shape(self) -> Shape:
        """What the rule base is for."""
        return Shape(self.n_features, len(self["weights"]), tuple(self["levels"].tolist()))

    @property
    def n_terms(self) -> int:
        """The number of terms that are in use."""
        return self.shape.first_rule + int(self["n_rules"])

    @property
    def stamp(self) -> bytes:
        """Something that changes whenever the rule base does."""
        return self._header.tobytes() + self["last_tried"].tobytes() + self["n_merged"].tobytes()

    @property
    def lacks_room(self) -> bool:
        """Whether another case needs `make_room`."""
        return bool(self["n_cases"] == len(self["actions"]) < self["capacity"])

    def count_visits(self) -> None:
        """Count the cases of each output or group anew. See `group_of`."""
        actions, n_groups = self["actions"][: self["n_cases"]].astype(int), len(self["visits"])
        groups = actions * n_groups // (len(self["levels"]) or n_groups)
        self["visits"] = np.bincount(groups, minlength=n_groups)

    def make_room(self) -> None:
        """Make room for more cases, and for all the rules."""
        self.resize(min(4 * len(self["actions"]), int(self["capacity"])))

    def resize(self, n_cases: int, *, add_links: bool = False) -> None:
        """Make room for so many cases, and for all the rules. In a pool, that is the capacity."""
        if add_links:
            self["has_links"] = True
            self["most_rules"] = max(int(self["most_rules"]), _MOST_RULES_WITH_DISCOUNT)
        n_cases = max(n_cases, int(self["capacity"]) if self["is_pooled"] else 0)
        most_rules = int(self["most_rules"])
        shapes, scratch = _shapes(self.shape, bool(self["has_links"]), n_cases, most_rules)
        self.reshape(**shapes)
        self["scratch_header"], self["scratch_size"] = scratch

    def prepare_to_pool(self, n_learners: int) -> int:
        """See `SharedBlock`. A compiled loop cannot make room, so that is all made now."""
        if not self["is_capped"]:
            wanted = min(CASES_FOR_EACH_TEAMMATE * n_learners, LARGEST_CAPACITY)
            self["capacity"] = max(int(self["capacity"]), _padded(wanted))
        self["is_pooled"] = True
        self.resize(0)
        return 2 * len(self.memory)  # for seeded rules too, in pages that are untouched until then

    def copy(self) -> "RuleBase":
        """See `SharedBlock`."""
        twin = super().copy()
        twin["is_pooled"], twin.described = False, None
        return twin

    def assign(self, other: Block) -> None:
        """See `SharedBlock`."""
        version, is_pooled = int(self["version"]), bool(self["is_pooled"])
        loses_links = self.has_mates and self["has_links"] and not other["has_links"]
        if (is_pooled or loses_links) and isinstance(other, RuleBase):
            other = other.copy()
            other["is_pooled"] = is_pooled
            other.resize(len(other["actions"]), add_links=bool(loses_links))  # a mate needs them
        super().assign(other)
        # A teammate's last decision must not seem to be of the new rules.
        self["version"] = max(version + 1, self["version"]) if self.has_mates else self["version"]
        self["is_pooled"] = is_pooled


def usual_capacity(shape: Shape) -> int:
    """Return the cases that a rule base remembers, if it has no discount."""
    for_columns = 256 * min(max(shape.n_columns + 2, 6), 16)
    return max(for_columns, _CASES_FOR_EACH_OUTPUT * shape.n_outputs)


def blank_rule_base(shape: Shape, has_links: bool) -> RuleBase:
    """Return a rule base with no rules and no cases."""
    return _template(shape, has_links).copy()


_template = functools.lru_cache(16)(RuleBase)


def learner_shapes(n_features: int, n_actions: int, n_terms: int) -> dict[str, int]:
    """Return the shapes of the arrays that `LEARNER` adds, and of its ``parts``."""
    return {
        "pending_situation": n_features,
        "pending_allowed": n_actions,
        "parts": max(n_terms, 3 + 2 * n_features + _MOST_RULES_WITH_DISCOUNT),
    }


@functools.lru_cache
def _shapes(shape: Shape, has_links: bool, n_cases: int, n_rules: int) -> Sequence[Any]:
    """Return the shapes of a rule base's arrays, and the header and size of its training set."""
    n_outputs, n_columns, n_slots = shape.n_outputs, shape.n_columns, n_rules + MAX_OFFSPRING
    n_terms, most_terms = shape.first_rule + n_rules, shape.first_rule + n_slots
    width, length = _padded(most_terms), _padded(n_cases) + LANES * n_outputs
    scratch = header_for(
        TRAINING_SET,
        *dict.fromkeys(("places", "returns", "best_values", "own_values"), n_cases).items(),
        *dict.fromkeys(("targets", "residuals", "spare"), length).items(),
        *dict.fromkeys(("residual_sums", "inverse_counts", "trial_weights"), n_outputs).items(),
        ("starts", n_outputs + 1),
        ("penalties", width),
        ("trials", 1),
        ("vectors", (3, width)),
        ("matrices", (2, n_terms, width)),
        ("columns", (n_columns, length)),
        ("terms", (most_terms + 3, length)),  # the Gram matrix is filled four rows at a time
        ("covariances", (n_outputs, most_terms, width)),
    )
    n_links = n_cases if has_links else 0
    n_groups = min(len(shape.levels), _GROUPS_OF_ORDERED_ACTIONS) or n_outputs
    shapes = {
        "scratch_header": len(scratch[0]),
        "levels": len(shape.levels),
        "axes": n_columns + 1,
        **dict.fromkeys(("visits", "n_merged", "last_tried"), n_groups),
        "rules": n_slots,
        **dict.fromkeys(("prior_variances", "terms", "gains"), width),
        "row": n_columns,
        "weights": (n_outputs, width),
        "seeded": (n_outputs, n_slots),
        "gradients": (n_outputs, _padded(n_terms)),
        "covariances": (n_outputs, n_terms, _padded(n_terms)),
        "cases": (n_columns + 1, n_cases),
        "actions": n_cases,
        **dict.fromkeys(("serials", "successors"), n_links),
        "gaps": n_links if n_outputs == 1 else 0,
        "forbidden": (n_outputs, 0 if n_outputs == 1 else n_links),
    }
    return shapes, scratch


@kernel
def first_rule(base: Record) -> int:
    """Return the number of terms before those of the rules. See `Shape`."""
    return 1 + len(base.row) * (2 if len(base.levels) else 1)


@kernel
def count_terms(base: Record) -> int:
    """Return the number of terms that are in use."""
    return first_rule(base) + base.n_rules


@kernel
def output_of(base: Record, action: int) -> int:
    """Return the output that values an action or an option."""
    return action if len(base.weights) > 1 else 0


@kernel
def group_of(base: Record, action: int) -> int:
    """Return the place in ``visits`` that counts an action's cases."""
    if len(base.levels):
        return action * len(base.visits) // len(base.levels)
    return output_of(base, action)


@kernel
def widen_for_team(base: Record, stride: int) -> None:
    """Note how many cases came between two of one learner, and remember enough for the team."""
    base.stride += (stride - base.stride) / 1000
    may_widen = not (base.is_pooled or base.is_capped)
    if may_widen and CASES_FOR_EACH_TEAMMATE * base.stride > base.capacity:
        base.capacity = min(2 * base.capacity, LARGEST_CAPACITY)
