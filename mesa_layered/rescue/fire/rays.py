"""View factors: the share of each building's radiation that falls on each other, by ray casting."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from mesa_layered._core.kernels import Floats, Indices, Records, kernel, record
from mesa_layered.rescue.city import City

RAYS_PER_METRE = 10
RAY_LENGTH = 50.0

_WALL = record(x="f8", y="f8", dx="f8", dy="f8", building="i8", rays="i8")
_TILE = 5.0
_BUILDINGS_AT_ONCE = 1024
_GOLDEN_RATIO = (math.sqrt(5) - 1) / 2


class _Tiles(NamedTuple):
    """A spatial index: the walls that touch each tile of a grid. No ray can leave the grid."""

    width: int
    firsts: Indices
    walls: Indices


def cast_rays(city: City) -> sparse.csr_array:
    """Return the view factors. Entry ``[i, j]`` is the share of building i's rays that hit j.

    The original simulator draws its rays at random. Our rays are spread evenly along each wall and
    over all angles. This gives the same expected table with less noise, and needs no seed.
    """
    count = len(city.buildings)
    origin = np.floor(city.bounds[0] - RAY_LENGTH - 2 * _TILE)
    walls = np.empty(len(city.walls), _WALL)
    walls["x"], walls["y"] = (city.walls[:, :2] - origin).T
    walls["dx"], walls["dy"] = (city.walls[:, 2:] - city.walls[:, :2]).T
    walls["building"] = np.repeat(np.arange(count), city.buildings["corners"])
    walls["rays"] = np.ceil(city.wall_lengths * RAYS_PER_METRE)
    tiles = _sort_into_tiles(walls, city.bounds[1] - origin + RAY_LENGTH + 2 * _TILE)
    rays = np.add.reduceat(walls["rays"], city.first_corners[:-1])

    blocks = []
    for first in range(0, count, _BUILDINGS_AT_ONCE):
        last = min(first + _BUILDINGS_AT_ONCE, count)
        hit_buildings = np.empty(rays[first:last].sum(), np.int64)
        _cast(walls, tiles, city.first_corners[first], city.first_corners[last], hit_buildings)
        senders = np.repeat(np.arange(last - first), rays[first:last])[hit_buildings >= 0]
        hits = np.ones(len(senders)), (senders, hit_buildings[hit_buildings >= 0])
        blocks.append(sparse.csr_array(hits, shape=(last - first, count)))
    return sparse.csr_array(sparse.diags_array(1 / np.maximum(rays, 1)) @ sparse.vstack(blocks))


def _sort_into_tiles(walls: Records, extent: Floats) -> _Tiles:
    width, height = np.ceil(extent / _TILE).astype(int)
    # A piece of wall that is shorter than a tile lies within the tiles of its box's corners.
    pieces = 1 + (np.hypot(walls["dx"], walls["dy"]) / _TILE).astype(int)
    wall = np.repeat(np.arange(len(walls)), pieces)
    piece = np.arange(len(wall)) - np.repeat(np.cumsum(pieces) - pieces, pieces)
    along = np.stack([piece, piece + 1]) / pieces[wall]
    columns, rows = (
        ((walls[axis][wall] + along * walls["d" + axis][wall]) / _TILE).astype(int) for axis in "xy"
    )
    tile = (rows[:, None] * width + columns[None, :]).ravel()
    touching = sparse.csr_array(
        (np.ones(len(tile), bool), (tile, np.tile(wall, 4))), shape=(width * height, len(walls))
    )
    return _Tiles(int(width), touching.indptr.astype(np.uint32), touching.indices.astype(np.uint32))


@kernel
def _cast(
    walls: Records, tiles: _Tiles, first: int, last: int, hit_buildings: NDArray[np.int64]
) -> None:
    """For each ray from walls ``first`` to ``last``, write the other building it hits, or -1."""
    ray = 0
    for source in range(first, last):
        wall = walls[source]
        for number in range(wall.rays):
            along = (number + 0.5) / wall.rays
            # The simulator starts rays on whole millimetres. Where outlines touch, that decides
            # whether a ray hits the neighbour's wall at once, even if the ray points inward.
            x = math.floor(1000 * (wall.x + along * wall.dx) + 1e-4) / 1000
            y = math.floor(1000 * (wall.y + along * wall.dy) + 1e-4) / 1000
            angle = 2 * math.pi * ((ray + 0.5) * _GOLDEN_RATIO % 1.0)
            hit = _trace(walls, tiles, source, x, y, math.cos(angle), math.sin(angle))
            hit_buildings[ray] = -1 if hit == wall.building else hit
            ray += 1


@kernel
def _trace(
    walls: Records, tiles: _Tiles, source: int, x: float, y: float, dx: float, dy: float
) -> int:
    """Follow a ray from tile to tile, and return the building that it hits, or -1."""
    tile = int(y / _TILE) * tiles.width + int(x / _TILE)
    next_column, next_row = _distance_to_edge(x, dx), _distance_to_edge(y, dy)
    nearest, building = RAY_LENGTH, -1
    while True:
        for entry in range(tiles.firsts[tile], tiles.firsts[tile + 1]):
            wall = walls[tiles.walls[entry]]
            to_x, to_y, slant = wall.x - x, wall.y - y, 1 / (dx * wall.dy - dy * wall.dx)
            distance = (to_x * wall.dy - to_y * wall.dx) * slant
            along = (to_x * dy - to_y * dx) * slant
            # If two walls coincide, the ray hits the one that comes first in the map.
            in_reach = (distance > -1e-9) & (distance < nearest - 1e-9)
            if in_reach & (along >= 0) & (along <= 1) & (tiles.walls[entry] != source):
                nearest, building = distance, wall.building
        if nearest <= min(next_column, next_row):
            return building
        if next_column < next_row:
            tile += 1 if dx > 0 else -1
            next_column += _TILE / abs(dx)
        else:
            tile += tiles.width if dy > 0 else -tiles.width
            next_row += _TILE / abs(dy)


@kernel
def _distance_to_edge(start: float, direction: float) -> float:
    within = start - _TILE * int(start / _TILE)
    return (_TILE - within if direction > 0 else within) / max(abs(direction), 1e-300)
