"""Scenarios: a seed picks where fires start, and they grow until the brigades are released."""

import functools
import math

import numpy as np
from numpy.typing import NDArray

from mesa_layered.rescue.city import City
from mesa_layered.rescue.fire import EPISODE, Fire

# Limits the search for a large enough fire: the number of tries times the number of buildings.
_SEARCH_BUDGET = 1_000_000
_FEWEST_TRIES = 50


class FireTooSmallError(ValueError):
    """No fire on the map grows to the requested number and size of sites."""


def ignition_points(city: City, training: bool) -> NDArray[np.int64]:
    """Return the rows of the buildings where fires start. Every third is only for training."""
    flammable = np.flatnonzero(~city.buildings["fireproof"])
    return flammable[(np.arange(len(flammable)) % 3 == 2) == training]


def grown_fire(city: City, seed: int, site_size: int, sites: int, training: bool) -> Fire:
    """Return a scenario's fire at the release of the brigades."""
    return _grow(city, seed, site_size, sites, training).copy()


@functools.lru_cache(maxsize=8)  # every policy gets the same fire
def _grow(city: City, seed: int, site_size: int, sites: int, training: bool) -> Fire:
    if site_size * sites > (flammable := (~city.buildings["fireproof"]).sum()):
        raise FireTooSmallError(
            f"{sites} site(s) of site_size={site_size} cannot burn in {city}, which has "
            f"{flammable:,} buildings that can. Choose fewer or smaller sites."
        )
    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(1,)))
    spacing = 0.6 * math.sqrt(np.prod(np.ptp(city.centres, axis=0)) / sites)
    fires: dict[int, Fire] = {}
    tries, largest = 0, 0
    for row in rng.permutation(ignition_points(city, training)).tolist():
        if any(math.dist(*city.centres[[row, other]]) < spacing for other in fires):
            continue
        fire = Fire(city)
        fire.ignite([city.buildings["id"][row]])
        size = fire.step(EPISODE, until_burning=site_size) if site_size > 1 else 1
        tries, largest = tries + 1, max(largest, size)
        if size >= site_size:
            fires[row] = fire
        if len(fires) == sites:
            return functools.reduce(Fire.join, fires.values())
        if tries >= sites * max(_FEWEST_TRIES, _SEARCH_BUDGET // len(city.buildings)):
            break
    if fires:
        raise FireTooSmallError(
            f"{city} has room for only {len(fires)} of {sites} sites of site_size={site_size}, "
            f"{spacing:.0f} m apart. Choose fewer or smaller sites."
        )
    raise FireTooSmallError(
        f"No fire in {city} reaches site_size={site_size} within {EPISODE} cycles. "
        f"The largest of {tries:,} had {largest} buildings alight at once. Choose a smaller size."
    )
