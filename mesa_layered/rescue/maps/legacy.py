"""The legacy map format: three files of 32-bit words, in millimetres, and two of text."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mesa_layered._core.kernels import Floats, Records
from mesa_layered.rescue.city import BUILDING, NODE, ROAD, City, block_a_quarter
from mesa_layered.rescue.maps.ids import IdTable

_MM = 1000
_AREA_UNITS = 100  # in a square metre
_HEADER_WORDS = 4
_ROAD_WORDS = 17

_FIREPROOF = ("refuge", "firestation", "policeoffice", "ambulancecenter")
_UNUSED = ("policeforce", "ambulanceteam", "civilian", "importantbuilding")
_PLACEMENT = re.compile(r"([a-z]+)(?:\s+\d+)?\s*=\s*(-?\d{1,10})(?:\s*,\s*(-?\d{1,10}))?")


def read_legacy(
    name: str,
    building_file: Path,
    node_file: Path,
    road_file: Path,
    gisini: Path,
    blockade_file: Path | None,
) -> City:
    """Read the files of a legacy map."""
    node_words = list(_records(node_file, 6))
    node_rows = IdTable("node", node_file, ((w[1], row) for row, w in enumerate(node_words)))
    nodes = np.array([(w[1], w[2] / _MM, w[3] / _MM) for w in node_words], NODE)
    buildings, corners = _read_buildings(building_file, node_rows)
    building_rows = IdTable(
        "building", building_file, ((id_, row) for row, id_ in enumerate(buildings["id"].tolist()))
    )
    road_words = list(_records(road_file, _ROAD_WORDS, fixed=True))
    road_rows = IdTable("road", road_file, ((w[1], row) for row, w in enumerate(road_words)))
    roads = _make_roads(road_file, road_words, node_rows)
    if blockade_file:
        _read_blockades(blockade_file, roads, road_words, node_words)
    else:
        block_a_quarter(roads, np.random.default_rng(0))

    starts, fire_points = [], []
    for where, key, id_, offset in _placements(gisini):
        if key in _FIREPROOF:
            building = buildings[building_rows.find(id_, where)]
            building["fireproof"] = True
            building["refuge"] |= key == "refuge"
        elif key == "firepoint":
            building_rows.find(id_, where)
            fire_points.append(id_)
        elif id_ in building_rows:
            starts.append(buildings["entrance"][building_rows[id_]])
        elif id_ in road_rows:
            road = roads[road_rows[id_]]
            starts.append(road["head" if offset / _MM <= road["length"] / 2 else "tail"])
        else:
            starts.append(node_rows.find(id_, where))
    return City(
        name, buildings, corners, nodes, roads, np.array(starts, np.int64), tuple(fire_points)
    )


def _records(file: Path, least_words: int, *, fixed: bool = False) -> Iterator[list[int]]:
    """Yield each record's words. Its first word is its length, except in road.bin."""
    data = file.read_bytes()
    words = np.frombuffer(data, "<i4", len(data) // 4)
    if len(words) < _HEADER_WORDS:
        raise _damaged(file, "it is too short for a header")
    count, start = int(words[_HEADER_WORDS - 1]), _HEADER_WORDS
    for number in range(1, count + 1):
        size = least_words if fixed or start == len(words) else int(words[start]) // 4
        if not least_words <= size <= len(words) - start:
            raise _damaged(file, f"record {number:,} of {count:,} is missing or cut short")
        yield words[start : start + size].tolist()
        start += size
    if start * 4 != len(data):
        raise _damaged(file, f"it goes on after the {count:,} records that its header counts")


def _damaged(file: Path, fault: str) -> ValueError:
    return ValueError(f"{file} is damaged, or not part of a RoboCup Rescue map: {fault}.")


def _read_buildings(file: Path, node_rows: IdTable[int]) -> tuple[Records, Floats]:
    rows, corners = [], []
    for words in _records(file, 15):
        _, id_, x, y, floors, _, _, _, _, n_entrances = words[:10]
        if not 1 <= n_entrances <= len(words) - 15:
            raise _damaged(file, f"building {id_} has {n_entrances:,} entrances")
        where = f"Building {id_} in {file}"
        entrances = [node_rows.find(node, where) for node in words[10 : 10 + n_entrances]]
        _, ground_area, area, material, n_corners, *outline = words[10 + n_entrances :]
        if len(outline) != 2 * n_corners:
            raise _damaged(
                file, f"building {id_} does not have the {n_corners:,} corners it claims"
            )
        if outline[:2] == outline[-2:]:
            del outline[-2:]
        corners += outline
        areas = ground_area / _AREA_UNITS, area / _AREA_UNITS
        plain = entrances[0], len(outline) // 2, False, False
        rows.append((id_, x / _MM, y / _MM, floors, *areas, material, *plain))
    return np.array(rows, BUILDING), np.reshape(corners, (-1, 2)) / _MM


def _make_roads(file: Path, road_words: list[list[int]], node_rows: IdTable[int]) -> Records:
    rows = []
    for _, id_, head, tail, length, *_ in road_words:
        if length < 0:
            raise _damaged(file, f"road {id_} has a negative length")
        ends = [node_rows.find(node, f"Road {id_} in {file}") for node in (head, tail)]
        rows.append((*ends, length / _MM, False))
    return np.array(rows, ROAD)


def _read_blockades(
    file: Path, roads: Records, road_words: list[list[int]], node_words: list[list[int]]
) -> None:
    """Mark the roads that have no lane left."""
    widths = []
    for where, line in _lines(file):
        if not re.fullmatch(r"\d{1,10}", line):
            raise ValueError(f"{where} should be a width in millimetres, got {line[:40]!r}.")
        widths.append(int(line))
    if len(widths) != len(roads):
        raise ValueError(f"{file} has {len(widths):,} widths for {len(roads):,} roads.")

    def midpoint(row: int) -> tuple[int, int]:
        head, tail = (node_words[roads[end][row]] for end in ("head", "tail"))
        return int((head[2] + tail[2]) / 2), int((head[3] + tail[3]) / 2)

    for row, rubble in zip(sorted(range(len(roads)), key=midpoint), widths, strict=True):
        width, lanes = road_words[row][10], road_words[row][14:16]
        if rubble and width > 0:
            lost_each_way = int(min(rubble, width) * sum(lanes) / (2 * width) + 0.5)
            roads["blocked"][row] = lost_each_way >= max(lanes)


def _placements(file: Path) -> Iterator[tuple[str, str, int, int]]:
    """Yield each relevant line of gisini.txt as its location, its key, an id and an offset."""
    for where, line in _lines(file):
        match = _PLACEMENT.fullmatch(line.lower())
        if not match or match[1] not in (*_FIREPROOF, *_UNUSED, "firebrigade", "firepoint"):
            raise ValueError(
                f"{where} should be like Refuge=12, FireBrigade=34 or FirePoint=56, "
                f"got {line[:40]!r}."
            )
        if match[1] not in _UNUSED:
            yield where, match[1], int(match[2]), int(match[3] or 0)


def _lines(file: Path) -> Iterator[tuple[str, str]]:
    for number, line in enumerate(file.read_text("utf-8-sig", "replace").splitlines(), 1):
        if content := line.partition("#")[0].strip():
            yield f"Line {number} of {file}", content
