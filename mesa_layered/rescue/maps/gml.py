"""The GML map format: buildings and roads as polygons in metres, and a scenario beside them."""

import math
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError

import networkx as nx
import numpy as np
import shapely
from defusedxml import DefusedXmlException, ElementTree

from mesa_layered.rescue.city import BUILDING, NODE, ROAD, City, block_a_quarter
from mesa_layered.rescue.maps.ids import IdTable

_RCR = "{urn:roborescue:map:gml}"
_GML = "{http://www.opengis.net/gml}"
_HREF = "{http://www.w3.org/1999/xlink}href"
_SCENARIO = "{urn:roborescue:map:scenario}"

_FIREPROOF = ("refuge", "firestation", "policeoffice", "ambulancecentre")
_MOST_FLOORS = 3  # as in the simulator

_Point = tuple[float, float]


class _Shape(NamedTuple):
    face: Element
    outline: list[_Point]
    centre: _Point
    area: float
    neighbours: list[int]


def read_gml(name: str, map_file: Path, scenario_file: Path | None) -> City:
    """Read a GML map. Each road polygon becomes a node, joined to the roads that it opens into."""
    root = _parse(map_file, _RCR + "map")
    shapes = _read_shapes(root, map_file)
    building_ids, road_ids = (
        [_integer(item, _GML + "id", map_file) for item in root.iter(_RCR + kind)]
        for kind in ("building", "road")
    )
    openings: nx.Graph = nx.Graph()
    openings.add_nodes_from(shapes)
    for id_, shape in shapes.items():
        for other in shape.neighbours:
            centre = shapes.find(other, f"Shape {id_} in {map_file}").centre
            openings.add_edge(id_, other, length=math.dist(shape.centre, centre))

    node_rows = {id_: row for row, id_ in enumerate(road_ids)}
    nodes = np.array([(id_, *shapes[id_].centre) for id_ in road_ids], NODE)
    roads = np.array(
        [
            (node_rows[head], node_rows[tail], road["length"], False)
            for head, tail, road in openings.edges(data=True)
            if head in node_rows and tail in node_rows
        ],
        ROAD,
    )
    block_a_quarter(roads, np.random.default_rng(0))

    # A building may open only into another building, and then shares that one's entrance.
    openings.add_node("roads")
    openings.add_edges_from(("roads", id_) for id_ in road_ids)
    for inner, outer in nx.bfs_edges(openings, "roads"):
        node_rows.setdefault(outer, node_rows.get(inner, 0))
    if shut_in := [id_ for id_ in building_ids if id_ not in node_rows]:
        raise ValueError(f"Building {shut_in[0]} in {map_file} has no way to a road.")
    buildings = np.array(
        [_building(id_, shapes[id_], node_rows[id_], map_file) for id_ in building_ids], BUILDING
    )
    corners = np.reshape([point for id_ in building_ids for point in shapes[id_].outline], (-1, 2))

    building_rows = IdTable("building", map_file, ((i, row) for row, i in enumerate(building_ids)))
    starts, fire_points = [], []
    for kind, id_ in _placements(scenario_file) if scenario_file else ():
        where = f"A {kind} in {scenario_file}"
        if kind == "firebrigade":
            shapes.find(id_, where)
            starts.append(node_rows[id_])
            continue
        building = buildings[building_rows.find(id_, where)]
        building["fireproof"] |= kind in _FIREPROOF
        building["refuge"] |= kind == "refuge"
        if kind == "fire":
            fire_points.append(id_)
    return City(
        name, buildings, corners, nodes, roads, np.array(starts, np.int64), tuple(fire_points)
    )


def _parse(file: Path, tag: str) -> Element:
    try:
        root = ElementTree.parse(file, forbid_dtd=True).getroot()
    except DefusedXmlException:
        raise ValueError(f"{file} has a DOCTYPE, which no map needs. Remove it.") from None
    except (ParseError, LookupError, ValueError) as error:  # the last two: a bad encoding
        raise ValueError(f"{file} is cut short, or is not XML: {error}.") from None
    if root is None or root.tag != tag:
        raise ValueError(f"{file} is not part of a RoboCup Rescue map: its root should be {tag}.")
    return root


def _read_shapes(root: Element, file: Path) -> IdTable[_Shape]:
    points = IdTable(
        "node",
        file,
        ((node.get(_GML + "id"), _point(node, file)) for node in root.iter(_GML + "Node")),
    )

    def ends(edge: Element) -> dict[str | None, _Point]:
        """Map each orientation of an edge to the point at which the edge then starts."""
        where = f"Edge {edge.get(_GML + 'id')} in {file}"
        found = {end.get("orientation"): points.find(_target(end), where) for end in edge}
        if found.keys() != {"+", "-"}:
            raise ValueError(f"{where} needs a node of orientation - and one of +.")
        return {"+": found["-"], "-": found["+"]}

    edges = IdTable("edge", file, ((e.get(_GML + "id"), ends(e)) for e in root.iter(_GML + "Edge")))

    def shape(item: Element) -> tuple[int, _Shape]:
        id_, face = _integer(item, _GML + "id", file), item.find(_GML + "Face")
        where, sides = f"Shape {id_} in {file}", [] if face is None else list(face)
        if face is None or len(sides) < 3 or {s.get("orientation") for s in sides} - {"+", "-"}:
            raise ValueError(f"{where} needs a Face of 3 or more edges, each oriented + or -.")
        outline = [edges.find(_target(side), where)[side.get("orientation")] for side in sides]
        polygon = shapely.Polygon(outline)
        opening = _RCR + "neighbour"
        neighbours = [_integer(side, opening, file) for side in sides if opening in side.attrib]
        return id_, _Shape(
            face, outline, (polygon.centroid.x, polygon.centroid.y), polygon.area, neighbours
        )

    items = [*root.iter(_RCR + "building"), *root.iter(_RCR + "road"), *root.iter(_RCR + "space")]
    return IdTable("shape", file, map(shape, items))


def _building(id_: int, shape: _Shape, entrance: int, file: Path) -> tuple[object, ...]:
    floors = min(_integer(shape.face, _RCR + "floors", file, "1"), _MOST_FLOORS)
    material = _integer(shape.face, _RCR + "buildingcode", file, "0")
    ground_area = math.floor(round(shape.area, 6))
    sizes = floors, ground_area, ground_area * floors
    return id_, *shape.centre, *sizes, material, entrance, len(shape.outline), False, False


def _placements(file: Path) -> list[tuple[str, int]]:
    return [
        (kind, _integer(element, _SCENARIO + "location", file))
        for element in _parse(file, _SCENARIO + "scenario")
        if (kind := element.tag.removeprefix(_SCENARIO).lower())
        in (*_FIREPROOF, "firebrigade", "fire")
    ]


def _point(node: Element, file: Path) -> _Point:
    text = node.findtext(f".//{_GML}coordinates", "")
    try:
        x, y = map(float, text.split(","))
    except ValueError:
        x = y = math.nan
    if not abs(x) + abs(y) < 1e9:
        raise ValueError(
            f"Node {node.get(_GML + 'id')} in {file} should be at x,y in metres, got {text[:40]!r}."
        )
    return x, y


def _target(element: Element) -> str:
    return element.get(_HREF, "").removeprefix("#")


def _integer(element: Element, attribute: str, file: Path, default: str = "") -> int:
    text = element.get(attribute, default).strip()
    if not (text.isascii() and text.isdigit() and len(text) <= 18):
        kind, name = (qualified.rpartition("}")[2] for qualified in (element.tag, attribute))
        raise ValueError(
            f"The {name} of a {kind} in {file} should be a whole number, got {text[:40]!r}."
        )
    return int(text)
