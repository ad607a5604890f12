"""Generating a city from a seed, with a layout like that of the Kobe map.

Main streets divide the ground into blocks, and alleys divide each block into strips. Each strip
holds two rows of houses that almost touch. The plan is drawn on a square, then rotated and cropped.
"""

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import KDTree

from mesa_layered._core import checks
from mesa_layered._core.kernels import Floats, Records
from mesa_layered.rescue.city import (
    BUILDING,
    MAX_BUILDINGS,
    NODE,
    ROAD,
    City,
    block_a_quarter,
    positions,
)

KOBE_BUILDINGS = 740

# Lengths are in metres.
_GROUND_PER_BUILDING = 200.0
_ASPECT = 4 / 3
_ROTATION = math.radians(38)
_BLOCK = (92.0, 118.0)
_STREET = (4.5, 7.5)
_STRIP = (22.0, 34.0)
_ALLEY = (2.0, 3.5)
_FRONTAGE, _FRONTAGE_SPREAD = 6.6, 0.5  # a median, and the deviation of its logarithm
_GAP, _GAP_SPREAD = 0.21, 1.0
_HALL = (12.0, 30.0)  # the frontage of a building that takes both rows
_HALL_SHARE, _VACANT_SHARE = 0.25, 0.11  # of strips, and of lots
_NODE_SPACING = 7.0
_SERVED = 10.0  # a road node is kept if a building is within this distance

# The shares of wood, steel and concrete, and for each the shares of 1, 2, 3... floors.
_MATERIALS = {"house": (0.85, 0.10, 0.05), "hall": (0.2, 0.1, 0.7)}
_FLOORS = (
    (0.18, 0.81, 0.01),
    (0.08, 0.17, 0.47, 0.14, 0.10, 0.04),
    (0.0, 0.12, 0.21, 0.26, 0.19, 0.07, 0.03, 0.03, 0.06, 0.03),
)

_Span: TypeAlias = tuple[float, float]
_Lot: TypeAlias = tuple[_Span, _Span, bool]  # along each axis, and whether it is a hall
_Junctions: TypeAlias = dict[tuple[int, float], set[float]]  # by each road's axis and place


def generate_city(buildings: int = KOBE_BUILDINGS, seed: int = 0) -> City:
    """Generate a city like Kobe. The same size and seed always give the same city."""
    buildings = checks.whole_number("buildings", buildings, 20, MAX_BUILDINGS)
    return _generate(buildings, checks.whole_number("seed", seed, 0))


@functools.lru_cache(maxsize=4)
def _generate(count: int, seed: int) -> City:
    rng = np.random.default_rng(seed)
    half_width = math.sqrt(count * _GROUND_PER_BUILDING * _ASPECT) / 2
    lots, junctions = _draw_plan(rng, reach=1.4 * half_width + _BLOCK[1])
    boxes = np.array([lot[:2] for lot in lots])
    corners = _rotated(np.stack([boxes[:, 0, [0, 1, 1, 0]], boxes[:, 1, [0, 0, 1, 1]]], axis=-1))
    # Keep the buildings inside the smallest rounded rectangle that holds enough of them.
    outward = np.linalg.norm(corners.mean(axis=1) * (1, _ASPECT), 6, axis=1)
    kept = np.sort(outward.argsort(kind="stable")[:count])
    corners = corners[kept]

    buildings = np.zeros(count, BUILDING)
    buildings["id"], buildings["corners"] = np.arange(1, count + 1), 4
    buildings["x"], buildings["y"] = corners.mean(axis=1).T
    buildings["ground_area"] = np.prod(np.diff(boxes[kept]), axis=(1, 2)).round(2)
    for building, lot in zip(buildings, kept, strict=True):
        material = _pick(rng, _MATERIALS["hall" if lots[lot][2] else "house"])
        building["material"], building["floors"] = material, 1 + _pick(rng, _FLOORS[material])
    buildings["area"] = buildings["ground_area"] * buildings["floors"]

    nodes, roads = _lay_roads(junctions, corners.reshape(-1, 2))
    nodes["id"] = count + 1 + np.arange(len(nodes))
    block_a_quarter(roads, rng)
    buildings["entrance"] = KDTree(positions(nodes)).query(positions(buildings))[1]

    refuges, centres, fires = (max(1, round(n * count / KOBE_BUILDINGS)) for n in (5, 3, 3))
    chosen = rng.permutation(count)
    buildings["refuge"][chosen[:refuges]] = True
    buildings["fireproof"][chosen[: refuges + centres]] = True
    default = (count, seed) == (KOBE_BUILDINGS, 0)
    return City(
        "the default city" if default else f"the generated city ({count} buildings, seed {seed})",
        buildings,
        corners.reshape(-1, 2),
        nodes,
        roads,
        starts=rng.integers(len(nodes), size=8),
        fire_points=tuple(buildings["id"][chosen[-fires:]].tolist()),
    )


def _draw_plan(rng: np.random.Generator, reach: float) -> tuple[list[_Lot], _Junctions]:
    """Fill a square with lots and roads. ``reach`` is half of the square's side."""
    blocks = math.ceil(2 * reach / _BLOCK[0])
    streets = np.cumsum(rng.uniform(*_BLOCK, (2, blocks + 1)), axis=1)
    streets -= streets.mean(axis=1, keepdims=True) + rng.uniform(-0.5, 0.5, (2, 1)) * _BLOCK[0]
    kerbs = rng.uniform(*_STREET, streets.shape) / 2
    junctions: _Junctions = defaultdict(set)
    for axis in (0, 1):
        for street in streets[1 - axis]:
            junctions[axis, street].update(streets[axis])

    lots: list[_Lot] = []
    for block in itertools.product(range(blocks), repeat=2):
        ends = [streets[axis, first : first + 2] for axis, first in enumerate(block)]
        inside = [ends[axis] + kerbs[axis, n : n + 2] * (1, -1) for axis, n in enumerate(block)]
        along = int(rng.integers(2))
        strips = _cut(rng, *inside[1 - along])
        for (_, before), (after, _) in itertools.pairwise(strips):
            alley = (before + after) / 2
            junctions[along, alley].update(ends[along])
            for street in ends[along]:
                junctions[1 - along, street].add(alley)
        for strip in strips:
            for front, depth, is_hall in _fill(rng, tuple(inside[along]), strip):
                lots.append((depth, front, is_hall) if along else (front, depth, is_hall))
    return lots, junctions


def _cut(rng: np.random.Generator, start: float, end: float) -> list[_Span]:
    """Cut a block into strips with alleys between them."""
    widths = rng.uniform(*_STRIP, round((end - start) / rng.uniform(*_STRIP)))
    edges = start + (end - start) * np.cumsum([0, *widths]) / widths.sum()
    halves = np.pad(rng.uniform(*_ALLEY, len(widths) - 1) / 2, 1)
    return list(zip((edges + halves)[:-1].tolist(), (edges - halves)[1:].tolist(), strict=True))


def _fill(rng: np.random.Generator, length: _Span, strip: _Span) -> Iterator[_Lot]:
    """Yield the lots of a strip: two rows back to back, and sometimes a hall across both rows."""
    start, end = length
    if rng.random() < _HALL_SHARE:
        edge = start + rng.uniform(*_HALL) if rng.random() < 0.5 else end - rng.uniform(*_HALL)
        hall, rest = sorted([(start, edge), (edge, end)], key=lambda span: span[1] - span[0])
        yield _set_back(rng, hall, 1), _set_back(rng, strip, 1), True
        start, end = rest
    backs = strip[0] + rng.uniform(0.38, 0.62) * (strip[1] - strip[0])
    for row in ((strip[0], backs), (backs, strip[1])):
        fronts = rng.lognormal(math.log(_FRONTAGE), _FRONTAGE_SPREAD, math.ceil(end - start))
        edges = np.cumsum([0, *np.maximum(fronts, 3)])
        edges = edges[: np.searchsorted(edges, end - start) + 1]
        for front in itertools.pairwise(start + (end - start) * edges / edges[-1]):
            if rng.random() >= _VACANT_SHARE:
                yield _set_back(rng, front, 0.5), _set_back(rng, row, 2), False


def _set_back(rng: np.random.Generator, span: _Span, gaps: float) -> _Span:
    """Return the span of a building, set back from the edges of its lot."""
    most = (span[1] - span[0]) / 4
    near, far = (min(gaps * rng.lognormal(math.log(_GAP), _GAP_SPREAD), most) for _ in span)
    return span[0] + near, span[1] - far


def _lay_roads(junctions: _Junctions, corners: Floats) -> tuple[Records, Records]:
    """Return the nodes and roads that are near buildings, or connect those to the centre."""
    rows: dict[tuple[float, ...], int] = {}
    joined: list[tuple[int, int]] = []
    for (axis, place), stops in junctions.items():
        for start, end in itertools.pairwise(sorted(stops)):
            steps = np.linspace(start, end, 1 + math.ceil((end - start) / _NODE_SPACING)).tolist()
            points = [(place, step) if axis else (step, place) for step in steps]
            joined += itertools.pairwise(rows.setdefault(point, len(rows)) for point in points)
    places, ends = _rotated(np.array(list(rows))), np.array(joined)

    graph = sparse.csr_array((np.ones(len(ends)), tuple(ends.T)), shape=(len(places),) * 2)
    middle = int(np.hypot(*places.T).argmin())
    inward = csgraph.breadth_first_order(graph, middle, directed=False)[1]
    inward[middle] = middle
    kept = np.zeros(len(places), bool)
    wanted: NDArray[np.integer] = np.flatnonzero(KDTree(corners).query(places)[0] < _SERVED)
    while len(wanted := wanted[~kept[wanted]]):
        kept[wanted], wanted = True, inward[wanted]

    nodes = np.zeros(kept.sum(), NODE)
    nodes["x"], nodes["y"] = places[kept].T
    ends = ends[kept[ends].all(axis=1)]
    roads = np.zeros(len(ends), ROAD)
    roads["head"], roads["tail"] = (np.cumsum(kept) - 1)[ends.T]
    roads["length"] = np.hypot(*(places[ends[:, 0]] - places[ends[:, 1]]).T).round(3)
    return nodes, roads


def _rotated(points: Floats) -> Floats:
    """Rotate points of the plan, and round them to millimetres so that all machines agree."""
    cos, sin = math.cos(_ROTATION), math.sin(_ROTATION)
    return (points @ np.array([[cos, sin], [-sin, cos]])).round(3)


def _pick(rng: np.random.Generator, shares: tuple[float, ...]) -> int:
    return int(np.searchsorted(np.cumsum(shares[:-1]), rng.random(), "right"))
