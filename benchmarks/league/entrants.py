"""Who plays. An entrant is one line of `ENTRANTS`."""

import importlib.util
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

from benchmarks.league.lives import Maker
from benchmarks.league.peers.extra_trees import ExtraTrees
from benchmarks.league.peers.linucb import LinUCB
from benchmarks.league.peers.ppo import train_ppo
from benchmarks.league.peers.vowpal_wabbit import VowpalWabbit
from benchmarks.league.peers.xcsf import XCSF
from mesa_layered import learners


@dataclass(frozen=True)
class Entrant:
    """A learner, and how it enters the two tables. It stays out of one for which it has no way.

    Attributes:
        make: For rewards that come at once. It is called as ``make(n_actions, rng=)``.
        late: For late rewards. It is called as ``late(n_actions, rng=, discount=)``.
        train: In place of ``late``, for a peer that runs the environment itself, as `train_ppo`.
        needs: The optional packages that it imports.
    """

    make: Maker | None = None
    late: Callable[..., Any] | None = None
    train: Callable[..., Callable[[Any], int]] | None = None
    needs: tuple[str, ...] = ()


def _by_preset(learner: Callable[..., Any], preset: Callable[..., Any]) -> Entrant:
    """Enter a learner whose discount is part of its preset."""
    return Entrant(
        partial(learner, preset=preset()),
        late=lambda n, rng, discount: learner(n, rng=rng, preset=preset(discount=discount)),
    )


ENTRANTS = {
    "rules": Entrant(learners.RuleLearner, late=learners.RuleLearner),
    "rules-unbred": Entrant(partial(learners.RuleLearner, breeding=False)),
    "cases": _by_preset(learners.CaseLearner, learners.AdaptivePreset),
    "fuzzy-cases": _by_preset(learners.CaseLearner, learners.FuzzyPreset),
    "tables": _by_preset(learners.TableLearner, learners.TablePreset),
    "networks": Entrant(learners.NetworkLearner),
    "linucb": Entrant(LinUCB),
    "vowpal-wabbit": Entrant(VowpalWabbit, needs=("vowpalwabbit",)),
    "xcsf": Entrant(XCSF, needs=("xcsf",)),
    "extra-trees": Entrant(ExtraTrees),
    "ppo": Entrant(train=train_ppo, needs=("stable_baselines3",)),
}


def require(user: str, packages: Iterable[str]) -> None:
    """Exit, saying what to install, if ``user`` lacks some of its packages."""
    missing = [name.replace("_", "-") for name in packages if not importlib.util.find_spec(name)]
    if missing:
        raise SystemExit(
            f"{user} needs {' and '.join(missing)}. Run: pip install {' '.join(missing)}\n"
            'To get all that the league needs, run in the repository: pip install -e ".[league]"'
        )
