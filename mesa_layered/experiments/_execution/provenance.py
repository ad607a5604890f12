"""What results depend on, and how to get them again."""

import functools
import inspect
import os
import platform
from collections.abc import Mapping
from importlib import metadata
from typing import Any

import pandas as pd

from mesa_layered._core.kernels import source_hash
from mesa_layered.experiments._execution.fingerprint import Fingerprint
from mesa_layered.experiments._execution.inputs import digest_of
from mesa_layered.experiments._execution.plan import POINT, Job, Policy, Settings, Variant
from mesa_layered.experiments.model_interface import parameters_of
from mesa_layered.experiments.results.measurements import label_of

_LIBRARIES = ("mesa-layered", "mesa", "numpy", "numba", "scipy", "scikit-learn")
_LONGEST_CALL = 2000  # characters


def describe(job: Job, seeds: int, first_seed: int) -> dict[str, Any]:
    """Return what tells an experiment from others, besides the files that its runs open."""
    fingerprint = Fingerprint()

    def named(value: Any) -> Any:
        plain, file = value is None or type(value) in (bool, int, str), _file_digest(value)
        if plain and not file:
            return value
        return f"{label_of(value)[:80]} {fingerprint.of([value, file])}"

    policies = {}
    for variant in (job.variants[number] for number in job.one_of_each_policy()):
        own = {k: named(v) for k, v in _given(variant).items() if k not in variant.settings}
        overrides = variant.overrides.but(settings={})
        policies[variant.policy] = own | (
            {"changes": fingerprint.of(overrides)} if overrides else {}
        )
    defaults = [_file_digest(x.default) for x in parameters_of(job.model_class).values()]
    return {
        "model": job.model_class.__name__,
        "code": fingerprint.of([job.model_class, defaults]),
        "policies": list(policies.items()),
        "settings": [(k, [named(x) for x in _values(job, k)]) for k in job.variants[0].settings],
        "metrics": [(name, named(source)) for name, source in (job.metrics or {}).items()],
        "steps": job.steps,
        "train_runs": job.train_runs,
        "first_seed": first_seed,
        "seeds": seeds,
        "versions": _versions(),
    }


def python_command(
    job: Job, policies: Mapping[str, Policy], settings: Settings, about: Mapping[str, Any]
) -> str:
    """Write out the call. Classes and functions appear by their names."""

    def written(policy: Policy) -> Any:
        return policy.overrides.file.source if policy.overrides.file else policy.arguments

    ablated = next(iter(policies.values())).ablated
    given = ablated[0] if ablated else {name: written(each) for name, each in policies.items()}
    is_frame = isinstance(settings, pd.DataFrame)
    options = {"settings": settings.to_dict("records") if is_frame else settings}  # type: ignore[union-attr]
    options |= {"metrics": job.metrics}
    options |= {name: about[name] for name in ("seeds", "first_seed", "steps", "train_runs")}
    sources = {name: _source(value) for name, value in options.items() if value}
    named = [f"{k}={v if len(v) < _LONGEST_CALL else k}" for k, v in sources.items()]
    arguments = ", ".join([job.model_class.__name__, _source(given), *named])
    return f"mesa_layered.{'ablate' if ablated else 'compare'}({arguments})"


@functools.cache
def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()} | {x: metadata.version(x) for x in _LIBRARIES}
    return versions | {"mesa-layered": f"{versions['mesa-layered']}+{source_hash()}"}


def _file_digest(value: Any) -> str | None:
    """Return the hash of the file that a value names. A reader in C would not report opening it."""
    is_file = isinstance(value, str | os.PathLike) and os.path.isfile(value)  # noqa: PTH113
    return digest_of(os.fspath(value)) if is_file else None


def _given(variant: Variant) -> dict[str, Any]:
    """Return the values as the model gets them, so that a map counts by its content."""
    recipe = variant.recipe
    given = {**recipe.arguments, **variant.overrides.settings}
    if recipe.scenario and "scenario" in variant.settings:
        return given | {"scenario": recipe.scenario}
    if recipe.scenario:
        return given | {"scenario": recipe.scenario.kind, **recipe.scenario.values}
    return given


def _values(job: Job, setting: str) -> list[Any]:
    """Return each value of a setting once, or for a table its value at each point."""
    policy, is_table = job.variants[0].policy, POINT in job.variants[0].settings
    values = {
        number if is_table else id(x.settings[setting]): _given(x).get(setting, x.settings[setting])
        for number, x in enumerate(job.variants)
        if x.policy == policy
    }
    return list(values.values())


def _source(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{k!r}: {_source(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_source, value))}]"
    return (
        label_of(value)
        if isinstance(value, type) or inspect.isroutine(value)
        else label_of(repr(value))
    )
