"""The road network of a city, and the search for the quickest routes on it."""

import functools
import logging
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import KDTree

from mesa_layered._core.kernels import Floats, Indices, Records, kernel, record
from mesa_layered.rescue.city import City, positions

RANGE = 30.0
"""The range of a hose, in metres, from a node to a building's centre."""

SPEED = 333.0
"""How far a brigade drives in a cycle, in metres. A blocked road takes one more cycle."""

_STATE = record(goal="i8", number="i8", heap_size="i8")
_VISIT = record(cycles="f8", towards="i4", search="i4")
WAYPOINT = record(cycles="f8", node="i8")
"""A node, and the travel time from it to the goal, in cycles."""


class Roads(NamedTuple):
    """The road network, in compressed sparse rows.

    A goal is a building's row, or the number of buildings plus a node's row.

    Attributes:
        first_exits: The index at which each node's exits start in ``exits`` and ``exit_cycles``.
        exits: The node that each exit leads to.
        exit_cycles: The travel time of each exit, in cycles.
        first_stands: The index at which each goal's nodes start in ``stands``.
        stands: The nodes at which a goal is reached. For a building, these are the nodes in range
            of it.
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
    """Return a mask of the network's largest connected component. Brigades stay on it."""
    pieces, piece = csgraph.connected_components(_graph(city, blockades=False))
    usable = piece == np.bincount(piece).argmax()
    if pieces > 1:
        logging.getLogger("mesa_layered").warning(
            f"The roads of {city} are in {pieces} pieces. Brigades keep to the largest, with "
            f"{usable.sum():,} of {len(usable):,} nodes, and fight the fires that it reaches."
        )
    return usable


def reachable_buildings(city: City) -> NDArray[np.bool_]:
    """Return a mask of the buildings that a brigade can pour water on."""
    return np.diff(_stands(city).indptr[: len(city.buildings) + 1]) > 0


def start_nodes(city: City, count: int) -> NDArray[np.int64]:
    """Return the start nodes of ``count`` brigades: the map's starts in turn, or its refuges."""
    usable, refuges = usable_nodes(city), city.buildings["entrance"][city.buildings["refuge"]]
    starts = city.starts if usable[city.starts].any() else refuges
    return np.resize(starts[usable[starts]], count)


def _graph(city: City, blockades: bool) -> sparse.csr_array:
    roads, count = city.roads, len(city.nodes)
    # SciPy treats a weight of zero as a missing edge.
    one_way = np.maximum(roads["length"], 1e-3) / SPEED
    if blockades:
        one_way[roads["blocked"]] += 1
    cycles = np.tile(one_way, 2)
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


class Search(NamedTuple):
    """Dijkstra's search outward from a goal, which all brigades with that goal share.

    The search stops once it has reached the start of a route, and resumes for the next route.

    Attributes:
        state: One record: the goal, a number for this search, and the size of the heap.
        visits: For each node, its best known route, and the number of the search that found it.
        heap: The priority queue of the nodes that are not settled yet.
    """

    state: Records
    visits: Records
    heap: Records


def make_search(roads: Roads) -> Search:
    """Return a search that has no goal yet."""
    nodes = len(roads.refills)
    heap = np.empty(nodes + len(roads.exits), WAYPOINT)
    return Search(np.array([(-1, 0, 0)], _STATE), np.zeros(nodes, _VISIT), heap)


@kernel
def find_route(roads: Roads, search: Search, start: int, goal: int, route: Records) -> None:
    """Write the waypoints from ``start`` to a goal. The two must be connected."""
    state = search.state[0]
    if state.goal != goal:
        state.goal, state.number, state.heap_size = goal, state.number + 1, 0
        for stand in roads.stands[roads.first_stands[goal] : roads.first_stands[goal + 1]]:
            _relax(search, stand, 0.0, -1)
    while state.heap_size and search.heap[0].cycles < _best_known(search, start):
        cycles, node = search.heap[0].cycles, search.heap[0].node
        _pop(search)
        if cycles == search.visits[node].cycles:  # otherwise the heap entry is out of date
            for exit_ in range(roads.first_exits[node], roads.first_exits[node + 1]):
                _relax(search, roads.exits[exit_], cycles + roads.exit_cycles[exit_], node)
    node, step = start, 0
    while node >= 0:
        route[step].node, route[step].cycles = node, search.visits[node].cycles
        node, step = search.visits[node].towards, step + 1


@kernel
def _best_known(search: Search, node: int) -> float:
    visit = search.visits[node]
    return visit.cycles if visit.search == search.state[0].number else np.inf


@kernel
def _relax(search: Search, node: int, cycles: float, towards: int) -> None:
    """Record a route from a node, and push the node on the heap, if the route is the best yet."""
    if cycles >= _best_known(search, node):
        return
    state, visit, heap = search.state[0], search.visits[node], search.heap
    visit.cycles, visit.towards, visit.search = cycles, towards, state.number
    place = state.heap_size
    state.heap_size += 1
    while place and heap[(place - 1) >> 1].cycles > cycles:
        heap[place] = heap[(place - 1) >> 1]
        place = (place - 1) >> 1
    heap[place].cycles, heap[place].node = cycles, node


@kernel
def _pop(search: Search) -> None:
    state, heap = search.state[0], search.heap
    state.heap_size -= 1
    last, place, child = state.heap_size, 0, 1
    while child < last:
        child += heap[child + 1].cycles < heap[child].cycles
        if heap[child].cycles >= heap[last].cycles:
            break
        heap[place] = heap[child]
        place, child = child, 2 * child + 1
    heap[place] = heap[last]
