"""The paper's policy: two networks, EF and EX, under two fuzzy systems, danger and priority.

The networks are trained on first use, and cached on disk.
"""

import copy
import functools
import hashlib
import logging
import os
from importlib import metadata
from pathlib import Path
from typing import Any

import platformdirs

from mesa_layered._core.kernels import source_hash
from mesa_layered.experiments._execution.inputs import unwatched
from mesa_layered.layers import (
    Count,
    FuzzySystem,
    FuzzyVariable,
    Largest,
    Layer,
    LayerStack,
    Network,
    Smallest,
    Weighted,
)
from mesa_layered.rescue.city import NEIGHBOURHOOD, City
from mesa_layered.rescue.maps.loading import CitySource, city_from
from mesa_layered.rescue.observation import INPUTS, LINKS
from mesa_layered.rescue.policies.examples import ExtinguishingExamples, IgnitionExamples

_DANGER_RULES = """
danger        | area is low | area is average | area is high
ef is low     | average     | high            | high
ef is average | low         | average         | high
ef is high    | low         | low             | average
"""

_PRIORITY_RULES = """
priority       | max_danger is low | max_danger is average | max_danger is high
dis is low     | -                 | average               | high
dis is average | low               | average               | -
dis is high    | low               | -                     | average

priority                                  | ex is low | ex is high
dis is low and max_danger is low          | average   | low
dis is average and max_danger is high     | high      | average
dis is high and max_danger is average     | average   | low

if max_danger is none then priority is none  # it has no unburned neighbour
"""

_NO_FIRE = 2 * NEIGHBOURHOOD  # the distance that stands for a missing burning neighbour
_OF_A_FIRE = {"distance": _NO_FIRE, "fieryness": 0, "burning_time": 0, "fire_area": 0}

_LIBRARIES = ("numpy", "scipy", "scikit-learn", "numba")


def paper_stack(city: City) -> LayerStack:
    """Return the paper's stack for a city, with untrained networks."""
    three_fires = [f"{name}_{place}" for place in (1, 2, 3) for name in _OF_A_FIRE]
    percent = FuzzyVariable.from_peaks({"none": 0, "low": 25, "average": 50, "high": 75}, (0, 100))
    danger = {"ef": _labels(17, 50, 80), "area": _labels(250, 500, 1000)}
    priority = {
        "max_danger": percent,
        "dis": _labels(10, 20, 30),
        "ex": FuzzyVariable.from_peaks({"low": 10, "high": 25}),
    }
    larsen: dict[str, Any] = {"inference": "larsen", "defuzzifier": "left-maximum"}
    layers = [
        Layer(
            "nearest fires",
            Smallest("exposure", onto="unburned", count=3, missing=[*_OF_A_FIRE.values()]),
            inputs=[*_OF_A_FIRE],
            outputs=three_fires,
        ),
        Layer(
            "EF",
            Network(16, loss="absolute"),
            inputs=["area", *three_fires],
            outputs=["ef"],
            examples=IgnitionExamples(city),
        ),
        Layer("burning neighbours", Count("fire_pair"), outputs=["np"]),
        Layer(
            "nearest burning",
            Smallest("fire_pair", missing=_NO_FIRE),
            inputs=["fire_distance"],
            outputs=["min_distance"],
        ),
        Layer(
            "EX",
            Network(15, loss="absolute", log_target=True),
            inputs=["fire_area", "fieryness", "burning_time", "np", "min_distance", "brigades"],
            outputs=["ex"],
            examples=ExtinguishingExamples(city),
        ),
        Layer("danger", FuzzySystem(danger, {"danger": percent}, _DANGER_RULES, **larsen)),
        Layer(
            "worst neighbour",
            Largest("exposure"),
            inputs=["danger", "distance"],
            outputs=["max_danger", "dis"],
        ),
        Layer("priority", FuzzySystem(priority, {"priority": percent}, _PRIORITY_RULES, **larsen)),
        # Most priorities tie, and the youngest fire then goes first.
        Layer("rank", Weighted([1, -1e-6]), inputs=["priority", "burning_time"]),
    ]
    return LayerStack(layers, inputs=INPUTS, links=LINKS)


def _labels(*peaks: float) -> FuzzyVariable:
    return FuzzyVariable.from_peaks(dict(zip(("low", "average", "high"), peaks, strict=True)))


def neuro_fuzzy(map: CitySource = None) -> LayerStack:
    """Return a copy of the paper's stack, trained on a map. You may change or retrain it.

    The first call for a map trains the stack. Later calls load it from the user's cache folder, or
    from the folder that ``MESA_LAYERED_CACHE`` names.
    """
    return copy.copy(_trained(city_from(map)))


@functools.lru_cache(maxsize=4)
@unwatched()  # the cache file is not an input of an experiment
def _trained(city: City) -> LayerStack:
    stack, path, log = paper_stack(city), _path_for(city), logging.getLogger("mesa_layered")
    try:
        return stack.load(path)
    except ValueError:
        log.warning(f"mesa-layered is training neuro-fuzzy on {city}. Later runs load it.")
    try:
        stack.train(rng=0)
    except ValueError as error:
        raise ValueError(f"neuro-fuzzy cannot be trained on {city}. {error}") from None
    try:
        path.unlink(missing_ok=True)  # it did not load
        stack.save(path)
    except OSError as error:
        log.warning(f"The trained stack could not be kept: {error}")
    return stack


def _path_for(city: City) -> Path:
    """Return the cache file, named by a hash of the city, our code and the library versions."""
    causes = [city.digest, source_hash(), *(metadata.version(name) for name in _LIBRARIES)]
    folder = os.environ.get("MESA_LAYERED_CACHE") or platformdirs.user_cache_dir("mesa-layered")
    return Path(
        folder, f"neuro-fuzzy-{hashlib.sha256(repr(causes).encode()).hexdigest()[:16]}.json"
    )
