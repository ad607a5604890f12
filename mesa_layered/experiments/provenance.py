"""What results depend on, and how to get them again."""

import inspect
import platform
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

from mesa_layered.experiments.changes import Teach
from mesa_layered.experiments.comparison import label_of
from mesa_layered.experiments.fingerprint import Fingerprint, contents_of
from mesa_layered.experiments.plan import Job, Policy
from mesa_layered.kernels import source_hash

_LIBRARIES = ("mesa-layered", "mesa", "numpy", "numba", "scipy", "scikit-learn")


def describe(job: Job, seeds: int, first_seed: int) -> dict[str, Any]:
    """Return a description that differs between any two experiments whose runs could."""

    def named(value: Any) -> Any:
        # Text may name a file that the model reads.
        file = contents_of(Path(value)) if isinstance(value, str) and Path(value).suffix else []
        plain = value is None or type(value) in (bool, int, str)
        return value if plain and not file else f"{label_of(value)[:80]} {_hash([value, file])}"

    policies = {
        v.policy: {k: named(x) for k, x in v.arguments.items() if k not in v.settings}
        | ({"changes": _hash(v.changes)} if v.changes else {})
        for v in job.variants
    }
    metrics = job.metrics if isinstance(job.metrics, Mapping) else {}
    names = job.variants[0].settings
    versions = {"python": platform.python_version()} | {x: metadata.version(x) for x in _LIBRARIES}
    return {
        "model": job.model_class.__name__,
        "code": f"model {_hash(job.model_class)}, mesa-layered {source_hash()}",
        "policies": list(policies.items()),
        "settings": [(k, [named(x) for x in _distinct(job, k)]) for k in names],
        "metrics": [(name, named(x)) for name, x in metrics.items()],
        "steps": job.steps,
        "train_runs": job.train_runs,
        "first_seed": first_seed,
        "seeds": seeds,
        "versions": versions,
    }


def python_command(
    job: Job, policies: Mapping[str, Policy], settings: Mapping[str, Any], about: Mapping[str, Any]
) -> str:
    """Write out the call. Classes and functions appear by their names."""

    def written(policy: Policy) -> Any:
        files = [change.source for change in policy.changes if isinstance(change, Teach)]
        return files[0] if files else policy.arguments

    ablated = next(iter(policies.values())).ablated
    given = ablated[0] if ablated else {name: written(each) for name, each in policies.items()}
    options = {"settings": settings, "metrics": job.metrics}
    options |= {name: about[name] for name in ("seeds", "first_seed", "steps", "train_runs")}
    named = [f"{name}={_source(value)}" for name, value in options.items() if value]
    arguments = ", ".join([job.model_class.__name__, _source(given), *named])
    return f"mesa_layered.{'ablate' if ablated else 'compare'}({arguments})"


def _distinct(job: Job, setting: str) -> list[Any]:
    """Return a setting's values as the model gets them, so that a map counts by its content."""
    given = {
        id(v.settings[setting]): v.arguments.get(setting, v.settings[setting]) for v in job.variants
    }
    return list(given.values())


def _hash(value: Any) -> str:
    return Fingerprint().of(value)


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
