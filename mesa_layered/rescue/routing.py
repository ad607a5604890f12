"""Quickest routes, by one search outward from the goal that a whole team can share."""

from typing import NamedTuple

import numpy as np

from mesa_layered._core.kernels import Records, kernel, record
from mesa_layered.rescue.roads import Roads

_STATE = record(goal="i8", number="i8", waiting="i8")
_VISIT = record(cycles="f8", towards="i4", search="i4")
WAYPOINT = record(cycles="f8", node="i8")
"""A node, and the cycles from it to the goal."""


class Search(NamedTuple):
    """Dijkstra's search, which goes only as far as it is asked and can then be taken up again.

    Attributes:
        state: One record: the goal, a number for this search, and the size of the heap.
        visits: For each node, its best known way, and the search that found it.
        heap: The nodes that wait to be settled.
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
    """Write the waypoints from ``start`` to a goal that it is connected to."""
    state = search.state[0]
    if state.goal != goal:
        state.goal, state.number, state.waiting = goal, state.number + 1, 0
        for stand in roads.stands[roads.first_stands[goal] : roads.first_stands[goal + 1]]:
            _offer(search, stand, 0.0, -1)
    while state.waiting and search.heap[0].cycles < _best_known(search, start):
        cycles, node = search.heap[0].cycles, search.heap[0].node
        _pop(search)
        if cycles == search.visits[node].cycles:  # or else a quicker way has been found since
            for exit_ in range(roads.first_exits[node], roads.first_exits[node + 1]):
                _offer(search, roads.exits[exit_], cycles + roads.exit_cycles[exit_], node)
    node, step = start, 0
    while node >= 0:
        route[step].node, route[step].cycles = node, search.visits[node].cycles
        node, step = search.visits[node].towards, step + 1


@kernel
def _best_known(search: Search, node: int) -> float:
    visit = search.visits[node]
    return visit.cycles if visit.search == search.state[0].number else np.inf


@kernel
def _offer(search: Search, node: int, cycles: float, towards: int) -> None:
    """Take note of a way from a node, if it is the best so far."""
    if cycles >= _best_known(search, node):
        return
    state, visit, heap = search.state[0], search.visits[node], search.heap
    visit.cycles, visit.towards, visit.search = cycles, towards, state.number
    place = state.waiting
    state.waiting += 1
    while place and heap[(place - 1) >> 1].cycles > cycles:
        heap[place] = heap[(place - 1) >> 1]
        place = (place - 1) >> 1
    heap[place].cycles, heap[place].node = cycles, node


@kernel
def _pop(search: Search) -> None:
    state, heap = search.state[0], search.heap
    state.waiting -= 1
    last, place, child = state.waiting, 0, 1
    while child < last:
        child += heap[child + 1].cycles < heap[child].cycles
        if heap[child].cycles >= heap[last].cycles:
            break
        heap[place] = heap[child]
        place, child = child, 2 * child + 1
    heap[place] = heap[last]
