"""Small cities that are easy to reason about, and writers of map files."""

import numpy as np

from mesa_layered.rescue import City, RescueModel
from mesa_layered.rescue.city import BUILDING, NODE, ROAD


def square(x, y, side):
    return [
        (x + dx * side / 2, y + dy * side / 2) for dx, dy in ((-1, -1), (1, -1), (1, 1), (-1, 1))
    ]


def city_of(centres, nodes, roads, side=10, starts=(0,)):
    """Make one-floor wooden squares. The last is a refuge. Ids are rows plus 1, and plus 100."""
    buildings = np.zeros(len(centres), BUILDING)
    buildings["id"], buildings["floors"], buildings["corners"] = 1 + np.arange(len(centres)), 1, 4
    buildings["x"], buildings["y"] = np.transpose(centres)
    buildings["area"] = buildings["ground_area"] = side**2
    buildings["entrance"] = [np.hypot(*(np.array(nodes) - c).T).argmin() for c in centres]
    buildings["refuge"][-1] = buildings["fireproof"][-1] = True
    return City(
        "the test town",
        buildings,
        np.array([corner for centre in centres for corner in square(*centre, side)], float),
        np.array([(100 + row, *place) for row, place in enumerate(nodes)], NODE),
        np.array(roads, ROAD),
        np.array(starts, np.int64),
    )


def high_street(**changes):
    """Nodes 100 to 110, 100 m apart. Two houses by the last, the refuge by the first, and a
    blockade between 102 and 103."""
    nodes = [(100 * n, 0) for n in range(11)]
    roads = [(n, n + 1, 100, n == 2) for n in range(10)]
    layout = {"centres": [(1000, 20), (1000, 35), (0, 20)], "nodes": nodes, "roads": roads}
    return city_of(**layout | changes)


def lit(city, *ids, **settings):
    """Make a model in which the given buildings are burning, and no others."""
    settings = {"policy": "none", "brigades": 1, "site_size": 1, "cycles_per_step": 1} | settings
    for seed in range(100):
        model = RescueModel(map=city, rng=seed, **settings)
        if model.fires[0].id in ids:
            for id_ in ids:
                model.ignite(id_)
            return model
    raise AssertionError("No seed starts a fire there")


def write_legacy(folder, road_ends=(10, 11), entrance=10):
    """Write two houses, 1 and 2, and a refuge, 3, on a road of 40 m from node 10 to node 11."""

    def write(name, records):
        words = [0, 0, 0, len(records), *(word for record in records for word in record)]
        (folder / name).write_bytes(np.array(words, "<i4").tobytes())

    def building(id_, x):
        outline = np.ravel([*square(x, 10, 10), square(x, 10, 10)[0]]) * 1000
        words = [
            id_,
            x * 1000,
            10_000,
            2,
            0,
            0,
            0,
            0,
            1,
            entrance,
            0,
            10_000,
            20_000,
            id_ - 1,
            5,
            *outline,
        ]
        return [4 * len(words) + 4, *words]

    write("building.bin", [building(1, 0), building(2, 11), building(3, 40)])
    write("node.bin", [[24, 10, 0, 0, 0, 0], [24, 11, 40_000, 0, 0, 0]])
    write("road.bin", [[64, 20, *road_ends, 40_000, 0, 0, 0, 0, 0, 6000, 0, 0, 0, 1, 1, 0]])
    (folder / "gisini.txt").write_text("# Town\nRefuge=3\nFireBrigade=20,30000\nFirePoint=1\n")
    (folder / "blockades.lst").write_text("3000\n")
    return folder


def write_gml(folder):
    """Write squares of 10 m in a row: house 1, roads 2 and 3, and refuge 4."""
    points = [(10 * n, y) for n in range(5) for y in (0, 10)]
    nodes = "".join(
        f'<gml:Node gml:id="{n}"><gml:pointProperty><gml:Point><gml:coordinates>{x},{y}'
        "</gml:coordinates></gml:Point></gml:pointProperty></gml:Node>\n"
        for n, (x, y) in enumerate(points)
    )
    edges, shapes = "", {"building": "", "road": ""}
    for n, kind in enumerate(("building", "road", "road", "building")):
        ring, sides = [2 * n, 2 * n + 2, 2 * n + 3, 2 * n + 1, 2 * n], ""
        for side, beyond in enumerate((0, (n + 2) % 5, 0, n)):
            edges += (
                f'<gml:Edge gml:id="{4 * n + side}">'
                f'<gml:directedNode orientation="-" xlink:href="#{ring[side]}"/>'
                f'<gml:directedNode orientation="+" xlink:href="#{ring[side + 1]}"/></gml:Edge>\n'
            )
            opening = f'rcr:neighbour="{beyond}"' if beyond else ""
            sides += f'<gml:directedEdge orientation="+" xlink:href="#{4 * n + side}" {opening}/>'
        face = f'<gml:Face rcr:floors="5" rcr:buildingcode="1">{sides}</gml:Face>'
        shapes[kind] += f'<rcr:{kind} gml:id="{n + 1}">{face}</rcr:{kind}>\n'
    lists = {"node": nodes, "edge": edges, **shapes}
    (folder / "map.gml").write_text(
        '<rcr:map xmlns:rcr="urn:roborescue:map:gml" xmlns:gml="http://www.opengis.net/gml" '
        'xmlns:xlink="http://www.w3.org/1999/xlink">\n'
        + "".join(f"<rcr:{kind}list>{items}</rcr:{kind}list>" for kind, items in lists.items())
        + "</rcr:map>"
    )
    (folder / "scenario.xml").write_text(
        '<s:scenario xmlns:s="urn:roborescue:map:scenario">\n<s:refuge s:location="4"/>\n'
        '<s:firebrigade s:location="3"/>\n<s:fire s:location="1"/>\n</s:scenario>'
    )
    return folder
