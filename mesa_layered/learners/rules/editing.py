"""Changes to a rule base from outside its learning: settings, seeding, inheritance and mutation."""

from collections.abc import Sequence

import numpy as np

from mesa_layered._core.kernels import Floats, Records, interpreted
from mesa_layered.learners.rules.memory import FARTHEST, keep_newest_in
from mesa_layered.learners.rules.returns import horizon
from mesa_layered.learners.rules.storage import (
    MAX_OFFSPRING,
    RuleBase,
    usual_capacity,
)

MOST_SEEDED = 200
_CASES_FOR_EACH_STEP, _MOST_CASES_ALONE, _TEAM_FACTOR = 800, 2**14, 4  # steps of the horizon
_ROOM_TO_BREED = 2 * MAX_OFFSPRING
_MUTATION_SIZE = 0.3  # in standard deviations


def fit_to_settings(base: RuleBase, discount: float, memory: int | None) -> None:
    """Give a rule base the capacity and the links that a learner's settings call for."""
    capacity = memory or (
        usual_capacity(base.shape) if base["is_capped"] else int(base["capacity"])
    )
    if discount and not memory:  # late rewards take many more cases to learn from
        wanted = min(_CASES_FOR_EACH_STEP * interpreted(horizon)(discount), _MOST_CASES_ALONE)
        capacity = max(capacity, round(wanted) * (_TEAM_FACTOR if base.has_mates else 1))
    lacks_links = discount > 0 and not base["has_links"]
    if not (lacks_links or base["is_pooled"] or capacity < len(base["actions"])):
        base["capacity"] = capacity
    elif lacks_links or capacity != base["capacity"]:
        twin = base.copy()
        keep_newest_in(twin.memory, capacity)
        twin["capacity"] = capacity
        twin.resize(min(len(base["actions"]), capacity), add_links=lacks_links)
        base.assign(twin)
    base["is_capped"] = memory is not None


def add_seeds(base: RuleBase, rules: Records, amounts: Floats) -> None:
    """Add rules that stay for good, each with a row of the amounts that its weights start from."""
    if not len(rules):
        return
    first, n_seeded = int(base["n_rules"]), len(seeds_of(base)[0]) + len(rules)
    if n_seeded > MOST_SEEDED:
        raise ValueError(f"A learner takes at most {MOST_SEEDED} seeded rules, got {n_seeded}.")
    twin, end = base.copy(), first + len(rules)
    twin["most_rules"] = max(int(base["most_rules"]), end, n_seeded + _ROOM_TO_BREED)
    twin.resize(len(base["actions"]))
    # What a rule with no condition adds to every output is the level of the rewards.
    levels = np.where(rules["n_conditions"] == 0, amounts.mean(axis=1), 0)
    amounts = amounts - levels[:, np.newaxis]
    if not base["n_cases"]:
        twin["target"]["mean"] += levels.sum()
    terms = slice(base.shape.first_rule + first, base.shape.first_rule + end)
    twin["rules"][first:end] = rules
    twin["rules"]["is_seeded"][first:end] = True
    twin["seeded"][:, first:end] = amounts.T
    twin["weights"][:, terms] = np.clip(amounts.T / base["target"]["scale"], -1e30, 1e30)
    twin["covariances"][:, terms] = twin["covariances"][:, :, terms.start :] = 0
    twin["prior_variances"][terms], twin["n_rules"] = base["rule_variance"], end
    base.assign(twin)
    _note_change(base)


def seeds_of(base: RuleBase) -> tuple[Records, Floats]:
    """Return what `add_seeds` was given."""
    places = np.flatnonzero(base["rules"]["is_seeded"][: base["n_rules"]])
    return base["rules"][places], base["seeded"][:, places].T.astype(float)


def remove_rule(base: RuleBase, index: int) -> None:
    """Take a rule from a rule base, and move the last one to its place."""
    last = int(base["n_rules"]) - 1
    term, last_term = base.shape.first_rule + index, base.shape.first_rule + last
    base["rules"][index], base["seeded"][:, index] = base["rules"][last], base["seeded"][:, last]
    base["covariances"][:, term] = base["covariances"][:, last_term]
    for name in ("covariances", "weights", "gradients", "prior_variances"):
        array = base[name]
        array[..., term] = array[..., last_term]
        array[..., last_term] = 0
    base["n_rules"] = last
    _note_change(base)


def mutate_rules(base: RuleBase, rate: float, rng: np.random.Generator) -> None:
    """Move each bred rule's thresholds and each weight, with probability ``rate``."""
    rules, n_terms = base["rules"][: base["n_rules"]], base.n_terms
    conditions, weights = rules["conditions"], base["weights"][:, :n_terms]
    scales = base["axes"]["scale"][conditions["column"]]
    scales[rules["is_seeded"]] = 0
    for values, scale in ((conditions["threshold"], scales), (weights, np.std(weights))):
        noise = rng.normal(0, _MUTATION_SIZE, values.shape) * scale
        values += np.where(rng.random(values.shape) < rate, noise, 0)
    base["version"] += 1


def inherit(base: RuleBase, parents: Sequence[RuleBase]) -> Records | None:
    """Make a rule base a copy of the first parent's, with the others' seeds and newest cases.

    Returns:
        The others' rules, for the child to judge in a fit, or None if it needs no fit.
    """
    first, *others = sorted(parents, key=lambda parent: not parent["n_cases"])
    others = [other.copy() if other is base else other for other in others]
    mates = [other for other in others if other["n_cases"]]
    base.assign(first)
    if mates:
        _add_cases_of(base, mates)
    for other in others:
        known, (rules, amounts) = seeds_of(base)[0]["conditions"].tolist(), seeds_of(other)
        are_new = np.array([x not in known for x in rules["conditions"].tolist()], bool)
        add_seeds(base, rules[are_new], amounts[are_new])
    base["born_at"] = base["n_seen"]
    return np.concatenate([x["rules"][: x["n_rules"]] for x in mates]) if mates else None


def _add_cases_of(base: RuleBase, mates: Sequence[RuleBase]) -> None:
    """Add the newest cases of the other parents' own lives.

    What they inherited is left out. Relatives have much of it in common, and a case that counted
    twice would make noise look like a rule.
    """
    room = int(base["capacity"]) * 7 // 8
    share = room // (len(mates) + 1)
    counts = [int(min(x["n_seen"] - x["born_at"], x["n_cases"], share)) for x in mates]
    keep_newest_in(base.memory, room - sum(counts))
    base.resize(max(len(base["actions"]), int(base["n_cases"]) + sum(counts)))
    for mate, count in zip(mates, counts, strict=True):
        if count:
            _append_cases(base, mate, count)


def _append_cases(base: RuleBase, mate: RuleBase, count: int) -> None:
    source = slice(int(mate["n_cases"]) - count, int(mate["n_cases"]))
    target = slice(int(base["n_cases"]), int(base["n_cases"]) + count)
    axes, theirs = base["axes"][:, np.newaxis], mate["axes"][:, np.newaxis]
    shifts = theirs["origin"] - axes["origin"]
    shifts[-1] += mate["target"]["level"] - base["target"]["level"]
    axes["unit"] = np.where(axes["unit"], axes["unit"], np.maximum(theirs["unit"], abs(shifts)))
    units = np.where(axes["unit"], axes["unit"], np.inf)
    deviations = shifts + theirs["unit"] * mate["cases"][:, source]
    base["cases"][:, target] = np.clip(deviations / units, -FARTHEST, FARTHEST)
    base["actions"][target] = mate["actions"][source]
    if base["has_links"]:
        base["serials"][target] = base["n_seen"] + 1 + np.arange(count)
        base["successors"][target], base["gaps"][target], base["forbidden"][:, target] = 0, 0, False
    if base["has_links"] and mate["has_links"]:
        later = mate["successors"][source]
        base["successors"][target] = np.where(later > 0, later + target.start - source.start, later)
        gaps = mate["gaps"][source] * theirs["unit"][-1] / units[-1]
        base["gaps"][target] = np.minimum(gaps, FARTHEST)
        base["forbidden"][:, target] = mate["forbidden"][:, source]
    base["n_cases"], base["n_seen"] = target.stop, base["n_seen"] + count
    base.count_visits()


def _note_change(base: RuleBase) -> None:
    base["version"] += 1
    if base["is_fitted"]:
        base["next_fit"] = base["n_seen"]
