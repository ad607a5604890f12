"""What brigades need to know of a city's roads, worked out once."""

import functools
import logging
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import KDTree

from mesa_layered._core.kernels import Floats, Indices
from mesa_layered.rescue.city import City, positions

RANGE = 30.0
"""How far water carries, in metres, from a node to a building's centre."""

SPEED = 333.0
"""How far a brigade drives in a cycle, in metres. A blocked road takes a cycle more."""


class Roads(NamedTuple):
    """The road network. A goal is a building's row, or after the last of them a node's.

    Attributes:
        first_exits: Where each node's exits start in the next two arrays.
        exits: The node that each exit leads to.
        exit_cycles: How long that takes.
        first_stands: Where each goal's stands start in the next array.
        stands: The nodes at which a goal is reached. A building's are those in range of it.
        nearest_refuge: For each node, the refuge that is quickest to reach.
        refills: For each node, whether it is the entrance of a refuge.
    """

    first_exits: Indices
    exits: Indices
    exit_cycles: Floats
    first_stands: Indices
    stands: Indices
    nearest_refuge: NDArray[np.int64]
    refills: NDArray[np.bool_]


@functools.lru_cache(maxsize=8)
def roads_of(city: City, blockades: bool) -> Roads:
    """Return a city's network, with or without its blockades."""
    graph, stands = _graph(city, blockades), _stands(city)
    entrances = city.buildings["entrance"]
    refuges = np.flatnonzero(city.buildings["refuge"] & usable_nodes(city)[entrances])
    if not len(refuges):
        raise ValueError(
            f"{city} has no refuge on its road network, so brigades could not refill. "
            "Name one in its gisini.txt or scenario.xml."
        )
    refuge_at = np.full(len(city.nodes), -1)
    refuge_at[entrances[refuges]] = refuges
    *_, nearest = csgraph.dijkstra(
        graph, indices=entrances[refuges], min_only=True, return_predecessors=True
    )
    return Roads(
        first_exits=graph.indptr.astype(np.uint32),
        exits=graph.indices.astype(np.uint32),
        exit_cycles=graph.data,
        first_stands=stands.indptr.astype(np.uint32),
        stands=stands.indices.astype(np.uint32),
        nearest_refuge=refuge_at[nearest.clip(0)],
        refills=refuge_at >= 0,
    )


@functools.lru_cache(maxsize=4)
def usable_nodes(city: City) -> NDArray[np.bool_]:
    """Tell which nodes lie on the largest piece of the network. Brigades keep to it."""
    pieces, piece = csgraph.connected_components(_graph(city, blockades=False))
    usable = piece == np.bincount(piece).argmax()
    if pieces > 1:
        logging.getLogger("mesa_layered").warning(
            f"The roads of {city} are in {pieces} pieces. Brigades keep to the largest, with "
            f"{usable.sum():,} of {len(usable):,} nodes, and fight the fires that it reaches."
        )
    return usable


def reachable_buildings(city: City) -> NDArray[np.bool_]:
    """Tell which buildings a brigade can put water on."""
    return np.diff(_stands(city).indptr[: len(city.buildings) + 1]) > 0


def start_nodes(city: City, count: int) -> NDArray[np.int64]:
    """Return where each of so many brigades starts: the map's starts in turn, or its refuges."""
    usable, refuges = usable_nodes(city), city.buildings["entrance"][city.buildings["refuge"]]
    starts = city.starts if usable[city.starts].any() else refuges
    return np.resize(starts[usable[starts]], count)


def _graph(city: City, blockades: bool) -> sparse.csr_array:
    roads, count = city.roads, len(city.nodes)
    # SciPy takes a zero for no road at all.
    cycles = np.tile(np.maximum(roads["length"], 1e-3) / SPEED + blockades * roads["blocked"], 2)
    heads, tails = np.r_[roads["head"], roads["tail"]], np.r_[roads["tail"], roads["head"]]
    # Of parallel roads keep the quickest, since SciPy would add them up.
    by_time = cycles.argsort(kind="stable")
    kept = by_time[np.unique((heads * count + tails)[by_time], return_index=True)[1]]
    return sparse.csr_array((cycles[kept], (heads[kept], tails[kept])), shape=(count, count))


@functools.lru_cache(maxsize=4)
def _stands(city: City) -> sparse.csr_array:
    buildings, usable = city.buildings, usable_nodes(city)
    pairs = KDTree(city.centres).sparse_distance_matrix(
        KDTree(positions(city.nodes)), RANGE, output_type="ndarray"
    )
    pairs = pairs[usable[pairs["j"]] & ~buildings["refuge"][pairs["i"]]]
    # A refuge, or a building with no node in range, is reached at its entrance.
    by_entrance = np.setdiff1d(np.arange(len(buildings)), pairs["i"])
    goals = np.r_[pairs["i"], by_entrance, len(buildings) + np.arange(len(usable))]
    nodes = np.r_[pairs["j"], buildings["entrance"][by_entrance], np.arange(len(usable))]
    shape = len(buildings) + len(usable), len(usable)
    table = sparse.csr_array((usable[nodes], (goals, nodes)), shape=shape)
    table.eliminate_zeros()
    return table
