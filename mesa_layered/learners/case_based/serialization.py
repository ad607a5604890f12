"""A case base as plain data, and back. Compiled rules trust a base, so loading checks it all."""

import math
from typing import Any

import numpy as np

from mesa_layered._core import checks
from mesa_layered._core.blocks import Block, SavedKeys
from mesa_layered.learners._running_stats import SAVED_SAMPLE, load_sample
from mesa_layered.learners._validation import LARGEST, Features, features_to_data, saved_features
from mesa_layered.learners.case_based.cases import Cases
from mesa_layered.learners.case_based.presets import PRESETS, Preset
from mesa_layered.learners.case_based.storage import NO_CASE

_KNOWLEDGE: SavedKeys = {
    "scales": {"rewards": "reward_stats", "errors": "error_stats", "features": "feature_stats"},
    "allowance": "insertion_budget",
}
_SINCE_FORMAT_2 = SAVED_SAMPLE | {"outliers": "outliers", "drift": "drift"}
_PROGRESS = {
    "stream": "stream",
    "tally": "tally",
    "is_open": "has_pending_update",
    "owed": "pending_reward",
    "fired": "fired",
}


def describe(
    base: Block, features: Features, preset: Preset, innate: Cases | None
) -> dict[str, Any]:
    """Describe a case base, and the cases that its learner was born with."""
    cases, count = base["cases"][: base["n_cases"]], int(base["n_situations"])
    rivals: list[list[int]] = []
    for case in base["fittest"][:count].tolist():
        rivals.append([])
        while case != NO_CASE:
            rivals[-1].append(case)
            case = int(cases["next_rival"][case])
    return {
        "learner": "case",
        "n_actions": int(base["settings"]["n_actions"]),
        "features": features_to_data(features),
        "preset": next(name for name in reversed(PRESETS) if isinstance(preset, PRESETS[name])),
        "rules": {name: np.asarray(value).item() for name, value in vars(preset).items()},
        "situations": base["situations"][:, :count].T.tolist(),
        "visits": base["visits"][:count].tolist(),
        "tries": base["tries"][:count].tolist(),
        "stale": np.flatnonzero(cases["is_stale"]).tolist(),
        "rivals": rivals,
        **_columns_to_data(cases["action"], cases["fitness"], cases["uses"]),
        **base.to_data({**_KNOWLEDGE, **_SINCE_FORMAT_2, **_PROGRESS}),
        "innate": innate
        and {"situations": innate.situations.tolist(), **_columns_to_data(*innate[1:])},
    }


def base_from_data(base: Block, data: dict[str, Any], *, whole: bool) -> Cases | None:
    """Fill a case base, and return the inborn cases.

    Unless ``whole``, it keeps its random stream and its tally.
    """
    settings, width, rivals = base["settings"], len(base["situations"]), data["rivals"]
    situations, actions, fitness, uses = _cases_from_data(data, width, settings)
    listed = [case for group in rivals for case in group]
    if (
        sorted(listed) != [*range(len(actions))]
        or not all(rivals)
        or len(rivals) != len(situations)
        or (width == 0 and len(rivals) > 1)
    ):
        raise ValueError("its cases and situations do not fit together.")

    base.grow_to("cases", len(actions))
    base["n_cases"], base["n_situations"], base["fired"] = len(actions), len(rivals), NO_CASE
    base["situations"][:, : len(rivals)] = situations.T
    base["visits"][: len(rivals)] = checks.finite_array("visits", data["visits"])
    cases = base["cases"][: len(actions)]
    cases["action"], cases["fitness"], cases["uses"] = actions, fitness, uses
    counts = np.array([*map(len, rivals)], np.int32)
    base["tries"][: len(rivals)] = np.maximum(counts, np.array(data.get("tries", counts), np.int32))
    cases["is_stale"] = np.isin(range(len(cases)), data.get("stale", []))
    base["fittest"][: len(rivals)] = [group[0] for group in rivals]
    for situation, group in enumerate(rivals):
        cases["situation"][group] = situation
        cases["next_rival"][group] = [*group[1:], NO_CASE]
    if saved_features(data) is not None:  # or else it has never acted
        base.load_data(_KNOWLEDGE, data)
        load_sample(base, _SINCE_FORMAT_2, data)
    if whole:
        base.load_data(_PROGRESS, data)
    if not NO_CASE <= base["fired"] < len(actions):
        raise ValueError("the case that fired last is not among its cases.")

    innate = data["innate"] and _cases_from_data(data["innate"], width, settings)
    if innate and len(innate.situations) != len(innate.actions):
        raise ValueError("its inborn cases and situations do not fit together.")
    return innate


def _columns_to_data(actions: Any, fitness: Any, uses: Any) -> dict[str, Any]:
    known = [value if math.isfinite(value) else None for value in fitness.tolist()]
    return {"actions": actions.tolist(), "fitness": known, "uses": uses.tolist()}


def _cases_from_data(data: dict[str, Any], width: int, settings: Any) -> Cases:
    situations = checks.finite_array("situations", data["situations"])
    situations = situations.reshape(len(situations), width)
    actions, uses = (np.array(data[name], np.int64) for name in ("actions", "uses"))
    fitness = np.nan_to_num(np.array(data["fitness"], float), nan=-np.inf, neginf=-np.inf)
    if len(actions) > settings["cap"]:
        raise ValueError(
            f"it has {len(actions)} cases, and the learner's cap is {settings['cap']}."
        )
    if not (
        actions.shape == uses.shape == fitness.shape == (len(actions),)
        and ((actions >= 0) & (actions < settings["n_actions"]) & (uses >= 0)).all()
        and (abs(situations) <= LARGEST).all()
        and (abs(fitness[uses > 0]) <= LARGEST).all()
    ):
        raise ValueError("a case has a value that is out of range.")
    return Cases(situations, actions, fitness, uses)
