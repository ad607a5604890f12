"""The grid of air over a city, and how much of each cell each building covers."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from mesa_layered._core.kernels import Floats, kernel
from mesa_layered.rescue.city import City

CELL = 5.0
_POINTS = 10  # along each side of a cell
_SPACING = CELL / _POINTS


def air_shape(city: City) -> tuple[int, int]:
    """Return the rows and columns of the grid, with a rim of cells that stay at ambient."""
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
    """Count the points of one line of a cell that have an odd number of walls to their right."""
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
