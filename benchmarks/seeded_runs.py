"""Print hashes of a short seeded run of every policy. A change that moves no result keeps them.

Run it from the root of the repository, before and after: ``python -m benchmarks.seeded_runs``.
"""

import hashlib
import json
import tempfile
from pathlib import Path
from typing import Any

import mesa

from mesa_layered import save_policy
from mesa_layered.pursuit import POLICIES as PURSUIT_POLICIES
from mesa_layered.pursuit import PursuitModel
from mesa_layered.rescue import POLICIES as RESCUE_POLICIES
from mesa_layered.rescue import RescueModel
from models.keepaway.model import KEEPERS, Keepaway
from models.pole_balancing.double import DoublePole
from models.pole_balancing.model import TeamPole
from models.wolf_sheep.model import WolfSheep

RUNS: list[tuple[Any, Any, dict[str, Any]]] = [
    (PursuitModel, PURSUIT_POLICIES, {"generations": 20, "test_runs": 20}),
    (RescueModel, RESCUE_POLICIES, {}),
    (Keepaway, KEEPERS, {"rounds": 2, "episodes": 50, "test_episodes": 50}),
    (TeamPole, TeamPole.POLICIES, {"rounds": 3, "test_starts": 3}),
    (DoublePole, DoublePole.POLICIES, {"most_evaluations": 500}),
    (WolfSheep, [None], {"duration": 40}),
]


def digests(model: mesa.Model) -> list[str]:
    """Return hashes of what a finished model has collected, and of what it would save."""
    parts = [model.datacollector.model_vars]  # type: ignore[attr-defined]
    with tempfile.TemporaryDirectory() as folder:
        try:
            save_policy(model, path := Path(folder, "policy.json"))
        except ValueError:  # a script learns nothing
            pass
        else:
            parts.append(json.loads(path.read_text())["content"])
    return [hashlib.sha256(repr(part).encode()).hexdigest()[:16] for part in parts]


if __name__ == "__main__":
    for model_class, policies, settings in RUNS:
        for policy in policies:
            model = model_class(**settings, **({"policy": policy} if policy else {}), rng=1)
            model.run_model()
            print(model_class.__name__, policy or "", *digests(model), flush=True)
