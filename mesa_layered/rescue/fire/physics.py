"""The constants of a city's heat balance: heat capacities, view factors and the grid of air."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial import KDTree

from mesa_layered._core.kernels import Floats, Indices, Singles, kernel
from mesa_layered.rescue.city import City
from mesa_layered.rescue.fire.products import Matrix, aligned, in_strips
from mesa_layered.rescue.fire.rays import cast_rays

# The parameters of the ResQ Freiburg fire simulator of 2005. Triples are by material.
AMBIENT = 20.0
AIR_EXCHANGE = 400.0
_VOLUME_PER_FLOOR_AREA = 30.0
_CAPACITY_PER_VOLUME = np.array([1.1, 1.0, 1.5])
_FUEL_PER_VOLUME = np.array([1200.0, 800.0, 350.0])
_WALL_HEIGHT = 3.0
_RADIATION = 5.29e-10
_AIR_HEAT_KEPT = 0.86
_WEIGHT_OF_NEARBY_AIR = 0.2  # for each of the 8 neighbouring cells; a covered point weighs 1

CELL = 5.0
_POINTS = 10  # along each side of a cell
_SPACING = CELL / _POINTS


class Physics(NamedTuple):
    """The constants of a city's heat balance.

    Attributes:
        degrees_per_energy: For each building, the inverse of its heat capacity.
        degrees_in_fuel: The rise in a building's temperature if all its fuel burnt.
        radiance: The energy that a building radiates, divided by the fourth power of its
            temperature in kelvin.
        air_exchange: The fraction of its temperature difference to the air that a building loses in
            a cycle.
        flammable: Whether each building can burn.
        radiation: The matrix from radiated to received energy. Nearby buildings have adjacent rows.
        receivers: The building that each row of ``radiation`` belongs to.
        onto_air: The matrix from the buildings' temperatures, above ambient, to their contributions
            to each air cell.
        from_air: The matrix from the air cells' temperatures to the mean around each building.
        air_columns: The width of the grid of air.
        air_mixing: For each air cell, the weight of each of its 8 neighbours.
    """

    degrees_per_energy: Singles
    degrees_in_fuel: Singles
    radiance: Singles
    air_exchange: Singles
    flammable: NDArray[np.bool_]
    radiation: Matrix
    receivers: Indices
    onto_air: Matrix
    from_air: Matrix
    air_columns: int
    air_mixing: Singles


@functools.lru_cache(maxsize=4)
def view_factors(city: City) -> sparse.csr_array:
    """Return the share of each building's radiation that reaches each other, ``[from, to]``."""
    table = cast_rays(city)
    table.data.flags.writeable = False
    return table


@functools.lru_cache(maxsize=4)
def physics_of(city: City) -> Physics:
    """Return a city's constants, with the view factors from `cast_rays`."""
    return make_physics(city, view_factors(city))


def make_physics(city: City, views: sparse.csr_array) -> Physics:
    """Compute a city's constants with the given view factors."""
    buildings = city.buildings
    volume = _VOLUME_PER_FLOOR_AREA * buildings["ground_area"] * buildings["floors"]
    capacity = np.floor(volume) * _CAPACITY_PER_VOLUME[buildings["material"]]
    # With a smaller capacity, the exchange with the air would be numerically unstable.
    capacity = np.maximum(capacity, AIR_EXCHANGE)
    wall_area = _WALL_HEIGHT * np.add.reduceat(city.wall_lengths, city.first_corners[:-1])

    cover = measure_cover(city)
    points = cover.sum(axis=1)
    shape = air_shape(city)
    kept = np.zeros(shape)
    kept[1:-1, 1:-1] = _AIR_HEAT_KEPT
    per_weight = kept.ravel() / (8 * _WEIGHT_OF_NEARBY_AIR + cover.sum(axis=0))
    receivers = KDTree(city.centres, leafsize=2).indices
    return Physics(
        degrees_per_energy=aligned(1 / capacity),
        degrees_in_fuel=aligned(volume * _FUEL_PER_VOLUME[buildings["material"]] / capacity),
        radiance=aligned(_RADIATION * wall_area),
        air_exchange=aligned(np.where(points > 0, AIR_EXCHANGE / capacity, 0)),
        flammable=~buildings["fireproof"],
        radiation=in_strips(views.T.tocsr()[receivers], upright=True),
        receivers=receivers.astype(np.uint32),
        onto_air=in_strips((cover * per_weight).T.tocsr(), upright=True),
        from_air=in_strips((cover / np.maximum(points, 1)[:, None]).tocsr(), upright=False),
        air_columns=shape[1],
        air_mixing=aligned(_WEIGHT_OF_NEARBY_AIR * per_weight),
    )


def air_shape(city: City) -> tuple[int, int]:
    """Return the rows and columns of the air grid. Its border stays at ambient temperature."""
    columns, rows = ((city.bounds[1] - city.bounds[0]) // CELL).astype(int) + 3
    return int(rows), int(columns)


def measure_cover(city: City) -> sparse.csr_array:
    """Return, for each building and cell, how many of the cell's 100 points are in the building."""
    origin = city.bounds[0] - CELL
    low, high = (((bound - origin) // CELL).astype(np.int64) for bound in city.building_bounds)
    firsts = np.concatenate([[0], np.cumsum(np.prod(high - low + 1, axis=1))])
    cells, points = np.empty(firsts[-1], np.int64), np.empty(firsts[-1])
    rows, columns = air_shape(city)
    walls = city.walls - np.tile(origin, 2)
    _count_points(walls, city.first_corners, np.hstack([low, high + 1]), columns, cells, points)
    cover = sparse.csr_array((points, cells, firsts), shape=(len(low), rows * columns))
    cover.eliminate_zeros()
    return cover


@kernel
def _count_points(
    walls: Floats,
    first_walls: NDArray[np.int64],
    boxes: NDArray[np.int64],
    columns: int,
    cells: NDArray[np.int64],
    points: Floats,
) -> None:
    entry = 0
    for building, box in enumerate(boxes):
        outline = walls[first_walls[building] : first_walls[building + 1]]
        for row in range(box[1], box[3]):
            for column in range(box[0], box[2]):
                cells[entry], points[entry] = row * columns + column, 0
                for line in range(_POINTS):
                    y = row * CELL + line * _SPACING
                    points[entry] += _points_inside(outline, column * CELL, y)
                entry += 1


@kernel
def _points_inside(outline: Floats, left: float, y: float) -> int:
    """Count the points on one line of a cell that are inside an outline, by the even-odd rule."""
    inside = 0  # a bit for each point
    for wall in outline:
        if (wall[1] > y) != (wall[3] > y):
            crossing = wall[0] + (y - wall[1]) * (wall[2] - wall[0]) / (wall[3] - wall[1])
            to_its_left = int(min(max(np.ceil((crossing - left) / _SPACING), 0), _POINTS))
            inside ^= (1 << to_its_left) - 1
    count = 0
    for point in range(_POINTS):
        count += (inside >> point) & 1
    return count
