"""A case base as plain data, and back. Compiled rules trust a base, so loading checks it all."""

import math
from typing import Any

import numpy as np

from mesa_layered._core import checks
from mesa_layered._core.kernels import Records
from mesa_layered._core.records import fill, plain
from mesa_layered.learners._validation import LARGEST
from mesa_layered.learners.case_based.cases import Cases
from mesa_layered.learners.case_based.presets import PRESETS, Preset
from mesa_layered.learners.case_based.storage import NO_CASE

_KNOWLEDGE = ("scales", "allowance")
_LIFE = ("stream", "tally", "is_open", "owed", "fired")


def describe(
    base: Records, features: tuple[str, ...], preset: Preset, innate: Cases | None
) -> dict[str, Any]:
    """Describe the one record of ``base``, and the cases that its learner was born with."""
    record = base[0]
    cases, count = record["cases"][: record["n_cases"]], record["n_situations"]
    rivals: list[list[int]] = []
    for case in record["fittest"][:count].tolist():
        rivals.append([])
        while case != NO_CASE:
            rivals[-1].append(case)
            case = int(cases["next_rival"][case])
    return {
        "learner": "case",
        "n_actions": int(record["settings"]["n_actions"]),
        "features": list(features),
        "preset": next(name for name in reversed(PRESETS) if isinstance(preset, PRESETS[name])),
        "rules": {name: np.asarray(value).item() for name, value in vars(preset).items()},
        "situations": record["situations"][:, :count].T.tolist(),
        "visits": record["visits"][:count].tolist(),
        "rivals": rivals,
        **_columns_to_data(cases["action"], cases["fitness"], cases["uses"]),
        **{name: plain(base[name]) for name in (*_KNOWLEDGE, *_LIFE)},
        "innate": innate
        and {"situations": innate.situations.tolist(), **_columns_to_data(*innate[1:])},
    }


def base_from_data(base: Records, data: dict[str, Any], *, whole: bool) -> Cases | None:
    """Fill the one record of ``base``, and return the inborn cases.

    Unless ``whole``, it keeps its random stream and its tally.
    """
    record, settings = base[0], base["settings"][0]
    width, rivals = len(record["offspring"]), data["rivals"]
    situations, actions, fitness, uses = _cases_from_data(data, width, settings)
    listed = [case for group in rivals for case in group]
    if (
        sorted(listed) != [*range(len(actions))]
        or not all(rivals)
        or len(rivals) != len(situations)
    ):
        raise ValueError("its cases and situations do not fit together.")

    record["n_cases"], record["n_situations"], record["fired"] = len(actions), len(rivals), NO_CASE
    record["situations"][:, : len(rivals)] = situations.T
    record["visits"][: len(rivals)] = checks.finite_array("visits", data["visits"])
    cases = record["cases"][: len(actions)]
    cases["action"], cases["fitness"], cases["uses"] = actions, fitness, uses
    for situation, group in enumerate(rivals):
        record["fittest"][situation], cases["situation"][group] = group[0], situation
        cases["next_rival"][group] = [*group[1:], NO_CASE]
    knowledge = _KNOWLEDGE if data["features"] else ()  # or else it has never acted
    for name in (*knowledge, *(_LIFE if whole else ())):
        fill(base[name], data[name])
    if not NO_CASE <= record["fired"] < len(actions):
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
