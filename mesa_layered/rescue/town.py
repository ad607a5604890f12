"""The features of buildings that policies use: sizes, positions, neighbours and sightlines."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import KDTree

from mesa_layered._core.kernels import Floats, Indices, Records, kernel, record, view
from mesa_layered.layers.methods.base import Rows
from mesa_layered.rescue.city import NEIGHBOURHOOD, City, positions
from mesa_layered.rescue.fire.heat import Flames, is_burning, is_unburned
from mesa_layered.rescue.fire.physics import view_factors
from mesa_layered.rescue.roads import reachable_buildings

_NEIGHBOUR = record(building="i8", distance="f8", view_factor="f8")
_SIGHTLINE = record(building="i8", view_factor="f8")
_BUILDING_FEATURES = record(walls="f8", refuge_distance="f8", surroundings="f8")

_FAINTEST_VIEW = 0.003
_BLOCK, _SURROUNDING_BLOCKS = 25.0, 7  # metres, and blocks along each side of the surroundings


class Town(NamedTuple):
    """The arrays of a city that compiled rules read.

    Attributes:
        buildings: The city's `BUILDING` records.
        nodes: The x and y of each node.
        reachable: For each building, whether a brigade can put water on it.
        first_neighbours: The index at which each building's neighbours start in ``neighbours``.
        neighbours: Each building's flammable neighbours, nearest first, with the view factor to
            each.
        first_sightlines: The index at which each building's sightlines start in ``sightlines``.
        sightlines: The flammable buildings that each building radiates to, at any distance.
        features: For each building, its length of wall and its distance to a refuge, in metres, and
            its surroundings: the flammable floor area per square metre of nearby ground.
    """

    buildings: Records
    nodes: Floats
    reachable: NDArray[np.bool_]
    first_neighbours: Indices
    neighbours: Records
    first_sightlines: Indices
    sightlines: Records
    features: Records


@functools.lru_cache(maxsize=4)
def town_of(city: City) -> Town:
    """Compute the `Town` of a city."""
    tree = KDTree(city.centres)
    pairs = tree.sparse_distance_matrix(tree, NEIGHBOURHOOD, output_type="ndarray")
    pairs = pairs[(pairs["i"] != pairs["j"]) & ~city.buildings["fireproof"][pairs["j"]]]
    pairs = pairs[np.lexsort((pairs["j"], pairs["v"], pairs["i"]))]
    neighbours = np.zeros(len(pairs), _NEIGHBOUR)
    neighbours["building"], neighbours["distance"] = pairs["j"], pairs["v"]
    if len(pairs):
        neighbours["view_factor"] = view_factors(city)[pairs["i"], pairs["j"]]
    firsts = np.searchsorted(pairs["i"], np.arange(len(city.buildings) + 1)).astype(np.uint32)
    nodes, reachable = positions(city.nodes), reachable_buildings(city)
    return Town(
        np.array(city.buildings),
        np.array(nodes),
        reachable,
        firsts,
        neighbours,
        *_sightlines(city),
        _building_features(city),
    )


def _sightlines(city: City) -> tuple[Indices, Records]:
    views = view_factors(city).copy()
    views.data[(views.data < _FAINTEST_VIEW) | city.buildings["fireproof"][views.indices]] = 0
    views.eliminate_zeros()
    lines = np.zeros(views.nnz, _SIGHTLINE)
    lines["building"], lines["view_factor"] = views.indices, views.data
    return views.indptr.astype(np.uint32), lines


def _building_features(city: City) -> Records:
    buildings, features = city.buildings, np.zeros(len(city.buildings), _BUILDING_FEATURES)
    features["walls"] = np.add.reduceat(city.wall_lengths, city.first_corners[:-1])
    if buildings["refuge"].any():
        features["refuge_distance"], _ = KDTree(city.centres[buildings["refuge"]]).query(
            city.centres
        )
    blocks = ((city.centres - city.centres.min(axis=0)) // _BLOCK).astype(int)
    floors = np.zeros(blocks.max(axis=0) + 1)
    flammable_area = np.where(buildings["fireproof"], 0, buildings["area"])
    np.add.at(floors, tuple(blocks.T), flammable_area / _BLOCK**2)
    around = ndimage.uniform_filter(floors, _SURROUNDING_BLOCKS, mode="constant")
    features["surroundings"] = around[tuple(blocks.T)]
    return features


@view
def sightlines_of(town: Town, building: int) -> Records:
    """Return a building's slice of ``town.sightlines``."""
    return town.sightlines[town.first_sightlines[building] : town.first_sightlines[building + 1]]


@view
def neighbours_of(town: Town, building: int) -> Records:
    """Return a building's slice of ``town.neighbours``."""
    return town.neighbours[town.first_neighbours[building] : town.first_neighbours[building + 1]]


@kernel
def distance(town: Town, node: int, building: int) -> float:
    """Return the straight distance from a node to a building's centre."""
    across = town.buildings[building].x - town.nodes[node, 0]
    up = town.buildings[building].y - town.nodes[node, 1]
    return np.sqrt(across * across + up * up)


@kernel
def is_target(town: Town, flames: Flames, building: int) -> bool:
    """Return True if a building is burning and the brigades can reach it."""
    return building >= 0 and is_burning(flames.fieryness[building]) and town.reachable[building]


@kernel
def threatens(town: Town, flames: Flames, building: int, within: float) -> bool:
    """Return True if a building has an unburned neighbour at most ``within`` metres away."""
    for neighbour in neighbours_of(town, building):
        if neighbour.distance > within:
            break
        if is_unburned(flames.fieryness[neighbour.building]):
            return True
    return False


@kernel
def label_sites(town: Town, flames: Flames, sites: Rows, pending: Rows) -> int:
    """Label each building with its site, in the order of the first fires. Return the count.

    A site is a connected component of neighbours that are burning or have burnt. So a ring of fires
    around burnt-out buildings is one site.
    """
    for building in range(len(sites)):
        sites[building] = -1
    count = 0
    for first, fieryness in enumerate(flames.fieryness):
        if is_burning(fieryness) and sites[first] < 0:
            sites[first], pending[0], left = count, first, 1
            while left:
                left -= 1
                for neighbour in neighbours_of(town, pending[left]):
                    other = neighbour.building
                    if sites[other] < 0 and not is_unburned(flames.fieryness[other]):
                        sites[other], pending[left] = count, other
                        left += 1
            count += 1
    return count
