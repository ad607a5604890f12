"""What policies know of the buildings: their sizes, their places and their neighbours."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import KDTree

from mesa_layered.kernels import Floats, Indices, Records, kernel, record, view
from mesa_layered.rescue.city import NEIGHBOURHOOD, City, positions
from mesa_layered.rescue.fire.heat import Flames, is_burning, is_unburned
from mesa_layered.rescue.fire.physics import view_factors
from mesa_layered.rescue.roads import reachable_buildings

_NEIGHBOUR = record(building="i8", distance="f8", view_factor="f8")


class Town(NamedTuple):
    """A city as compiled rules read it.

    Attributes:
        buildings: The city's `BUILDING` records.
        nodes: The x and y of each node.
        reachable: For each building, whether a brigade can put water on it.
        first_neighbours: Where each building's neighbours start in the next array.
        neighbours: Those that can burn, nearest first, with the share of its radiation on each.
    """

    buildings: Records
    nodes: Floats
    reachable: NDArray[np.bool_]
    first_neighbours: Indices
    neighbours: Records


@functools.lru_cache(maxsize=4)
def town_of(city: City) -> Town:
    """Work out a city's `Town`."""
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
    return Town(np.array(city.buildings), np.array(nodes), reachable, firsts, neighbours)


@view
def neighbours_of(town: Town, building: int) -> Records:
    """Return a building's stretch of ``town.neighbours``."""
    return town.neighbours[town.first_neighbours[building] : town.first_neighbours[building + 1]]


@kernel
def distance(town: Town, node: int, building: int) -> float:
    """Return the straight distance from a node to a building's centre."""
    across = town.buildings[building].x - town.nodes[node, 0]
    up = town.buildings[building].y - town.nodes[node, 1]
    return np.sqrt(across * across + up * up)


@kernel
def is_target(town: Town, flames: Flames, building: int) -> bool:
    """Tell whether a building is burning, and within the brigades' reach."""
    return building >= 0 and is_burning(flames.fieryness[building]) and town.reachable[building]


@kernel
def threatens(town: Town, flames: Flames, building: int, within: float) -> bool:
    """Tell whether a building has an unburned neighbour within so many metres."""
    for neighbour in neighbours_of(town, building):
        if neighbour.distance > within:
            break
        if is_unburned(flames.fieryness[neighbour.building]):
            return True
    return False


def find_sites(town: Town, burning: NDArray[np.bool_]) -> list[list[int]]:
    """Group the burning buildings that are joined by burning neighbours, the largest first."""
    links = np.ones(len(town.neighbours)), town.neighbours["building"], town.first_neighbours
    rows = np.flatnonzero(burning)
    graph = sparse.csr_array(links, shape=(len(burning),) * 2)[rows][:, rows]
    count, site_of = csgraph.connected_components(graph)
    return sorted((rows[site_of == site].tolist() for site in range(count)), key=len, reverse=True)
