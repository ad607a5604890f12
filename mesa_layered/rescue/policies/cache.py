"""Training the paper's stack on first use, and keeping it."""

import copy
import functools
import hashlib
import logging
import os
from importlib import metadata
from pathlib import Path

import platformdirs

from mesa_layered._core.kernels import source_hash
from mesa_layered.experiments._execution.inputs import unwatched
from mesa_layered.layers import LayerStack
from mesa_layered.rescue.city import City
from mesa_layered.rescue.policies.neuro_fuzzy import paper_stack
from mesa_layered.rescue.sources import CitySource, city_from

_LIBRARIES = ("numpy", "scipy", "scikit-learn", "numba")


def neuro_fuzzy(map: CitySource = None) -> LayerStack:
    """Return the paper's stack, trained on a map. It is yours to change or train again.

    The first call for a map trains it. Later ones read it from the user's cache folder, or from
    the one that ``MESA_LAYERED_CACHE`` names.
    """
    return copy.copy(_trained(city_from(map)))


@functools.lru_cache(maxsize=4)
@unwatched()  # the cache is no input of an experiment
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
    """Name the file after all that training depends on: the city, our code and the libraries."""
    causes = [city.digest, source_hash(), *(metadata.version(name) for name in _LIBRARIES)]
    folder = os.environ.get("MESA_LAYERED_CACHE") or platformdirs.user_cache_dir("mesa-layered")
    return Path(
        folder, f"neuro-fuzzy-{hashlib.sha256(repr(causes).encode()).hexdigest()[:16]}.json"
    )
