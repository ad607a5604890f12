"""A city: its buildings and roads, as read from a map or generated."""

import dataclasses
import functools
import hashlib
from typing import Any

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured
from numpy.typing import NDArray
from scipy.spatial import KDTree

from mesa_layered._core.kernels import Floats, Records, record

MATERIALS = ("wood", "steel", "concrete")

NEIGHBOURHOOD = 30.0
"""Buildings are neighbours if their centres are at most this many metres apart."""

BUILDING = record(
    id="i8",
    x="f8",
    y="f8",
    floors="i8",
    ground_area="f8",
    area="f8",  # of all floors
    material="i8",
    entrance="i8",  # a row of the nodes
    corners="i8",  # the number of corners of the outline
    fireproof="?",
    refuge="?",
)
NODE = record(id="i8", x="f8", y="f8")
ROAD = record(head="i8", tail="i8", length="f8", blocked="?")

MAX_BUILDINGS = 1_000_000
_MAX_BUILDING_SPAN = 1000.0


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class City:
    """The buildings and roads of a map. A city is immutable.

    Lengths are in metres, and areas are in square metres. Get a city from `generate_city` or
    `load_map`.

    Attributes:
        name: The name of the city in messages and results.
        buildings: A `BUILDING` record for each building.
        corners: The x and y of every outline's corners, one building after another.
        nodes: A `NODE` record for each place on the roads where a brigade can stand.
        roads: A `ROAD` record for each straight segment between two nodes.
        starts: The rows of the nodes where brigades start.
        fire_points: The ids of the buildings that the map's scenario ignites.
    """

    name: str
    buildings: Records
    corners: Floats
    nodes: Records
    roads: Records
    starts: NDArray[np.int64]
    fire_points: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        for array in self._arrays:
            array.flags.writeable = False
        _check_buildings(self)
        _check_size(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return City, (self.name, *self._arrays, self.fire_points)  # without what is cached

    def __deepcopy__(self, memo: object) -> "City":
        return self

    def __repr__(self) -> str:
        return self.name

    def __hash__(self) -> int:
        return hash(self.digest)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, City) and self.digest == other.digest

    @functools.cached_property
    def digest(self) -> str:
        """A hash of everything that a result can depend on."""
        sha = hashlib.sha256()
        for array in self._arrays:
            # Field by field, since the padding of a record holds arbitrary bytes.
            for column in [array[name] for name in array.dtype.names or ()] or [array]:
                sha.update(f"{len(column)}:".encode() + column.tobytes())
        return sha.hexdigest()[:16]

    @functools.cached_property
    def centres(self) -> Floats:
        """The x and y of each building."""
        return positions(self.buildings)

    @functools.cached_property
    def first_corners(self) -> NDArray[np.int64]:
        """The index in `corners` at which each outline starts, then the number of corners."""
        return np.concatenate([[0], np.cumsum(self.buildings["corners"])])

    @functools.cached_property
    def walls(self) -> Floats:
        """For each corner, the wall from that corner to the next one, as x, y, x, y."""
        following = np.arange(1, len(self.corners) + 1)
        following[self.first_corners[1:] - 1] = self.first_corners[:-1]
        return np.hstack([self.corners, self.corners[following]])

    @functools.cached_property
    def wall_lengths(self) -> Floats:
        """The length of each of `walls`."""
        return np.hypot(*(self.walls[:, 2:] - self.walls[:, :2]).T)

    @functools.cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        """The lowest and the highest x and y of any corner or node."""
        points = np.vstack([self.corners, positions(self.nodes)])
        return points.min(axis=0), points.max(axis=0)

    @functools.cached_property
    def building_bounds(self) -> tuple[Floats, Floats]:
        """The lowest and the highest x and y of each outline."""
        firsts = self.first_corners[:-1]
        return np.minimum.reduceat(self.corners, firsts), np.maximum.reduceat(self.corners, firsts)

    def outlines(self) -> list[Floats]:
        """Return the corners of each building."""
        return np.split(self.corners, self.first_corners[1:-1])

    def row_of(self, building_id: int) -> int:
        """Return the index of a building in `buildings`, given its id."""
        return self._find("building", self._building_rows, building_id)

    def node_row_of(self, node_id: int) -> int:
        """Return the index of a node in `nodes`, given its id."""
        return self._find("node", self._node_rows, node_id)

    def _find(self, noun: str, rows: dict[int, int], id_: int) -> int:
        if id_ not in rows:
            raise ValueError(
                f"{self} has no {noun} with the id {id_!r}. "
                f"Its ids lie between {min(rows)} and {max(rows)}."
            )
        return rows[id_]

    @functools.cached_property
    def _building_rows(self) -> dict[int, int]:
        return {id_: row for row, id_ in enumerate(self.buildings["id"].tolist())}

    @functools.cached_property
    def _node_rows(self) -> dict[int, int]:
        return {id_: row for row, id_ in enumerate(self.nodes["id"].tolist())}

    @property
    def _arrays(self) -> tuple[NDArray, ...]:
        return self.buildings, self.corners, self.nodes, self.roads, self.starts


def positions(records: Records) -> Floats:
    """Return the x and y of each building or node."""
    return np.ascontiguousarray(structured_to_unstructured(records[["x", "y"]]))


def block_a_quarter(roads: Records, rng: np.random.Generator) -> None:
    """Block a random quarter of the roads, which is the share on the Kobe map."""
    roads["blocked"] = rng.random(len(roads)) < 0.25


def _check_buildings(city: City) -> None:
    buildings = city.buildings
    if not 1 <= len(buildings) <= MAX_BUILDINGS or not len(city.nodes):
        raise ValueError(
            f"{city} has {len(buildings):,} buildings and {len(city.nodes):,} road nodes. "
            f"A city needs 1 to {MAX_BUILDINGS:,} buildings, and a road."
        )

    def require(good: NDArray[np.bool_], fault: str) -> None:
        if not good.all():
            raise ValueError(f"Building {buildings['id'][good.argmin()]} of {city} {fault}.")

    require(buildings["corners"] >= 3, "has fewer than 3 corners")
    require(np.isin(buildings["material"], range(3)), "has a building code other than 0, 1 or 2")
    require((buildings["floors"] >= 1) & (buildings["floors"] <= 200), "needs 1 to 200 floors")
    require((buildings["area"] >= 0) & (buildings["ground_area"] >= 0), "has a negative area")
    low, high = city.building_bounds
    spans = np.maximum(high, city.centres) - np.minimum(low, city.centres)
    require(spans.max(axis=1) <= _MAX_BUILDING_SPAN, f"spans more than {_MAX_BUILDING_SPAN:,.0f} m")
    if np.median(buildings["area"]) < 1:
        raise ValueError(f"Most buildings of {city} have no area. Are its coordinates in metres?")


def _check_size(city: City) -> None:
    """Refuse a map whose air grid, rays or neighbours would be too many for its buildings."""
    count = len(city.buildings)
    low, high = city.building_bounds
    centres, nodes = KDTree(city.centres), KDTree(positions(city.nodes))
    for what, measure, base_limit, per_building in (
        ("ground, in m²", lambda: np.prod(city.bounds[1] - city.bounds[0] + 10), 25e6, 5000),
        (
            "ground under buildings, in m²",
            lambda: np.prod(high - low + 10, axis=1).sum(),
            4e6,
            5000,
        ),
        ("wall, in m", city.wall_lengths.sum, 1e5, 500),
        ("corners", lambda: len(city.corners), 1e4, 100),
        ("pairs of neighbours", lambda: centres.count_neighbors(centres, NEIGHBOURHOOD), 1e5, 300),
        ("nodes near buildings", lambda: centres.count_neighbors(nodes, NEIGHBOURHOOD), 1e5, 300),
    ):
        if not (amount := measure()) <= (most := base_limit + per_building * count):
            raise ValueError(
                f"{city} is out of proportion ({what}: {amount:,.0f}; the limit for {count:,} "
                f"buildings is {most:,.0f}). Check its coordinates and their unit."
            )
