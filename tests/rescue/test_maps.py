import contextlib
import tracemalloc

import numpy as np
import pytest
import shapely

from mesa_layered.rescue import RescueModel, burn, generate_city, load_map
from mesa_layered.rescue.roads import usable_nodes
from tests.rescue.towns import write_gml, write_legacy


def change(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new, 1))


def test_a_legacy_map_is_read_in_metres(tmp_path):
    city = load_map(write_legacy(tmp_path))
    assert city.buildings[["id", "x", "area", "material", "corners", "refuge"]].tolist() == [
        (1, 0, 200, 0, 4, False),
        (2, 11, 200, 1, 4, False),
        (3, 40, 200, 2, 4, True),
    ]
    assert city.roads.tolist() == [(0, 1, 40, True)]  # half the width shuts its one lane each way
    assert (city.starts.tolist(), city.fire_points) == ([1], (1,))
    change(tmp_path / "blockades.lst", "3000", "2999\n")
    assert not load_map(tmp_path / "road.bin").roads["blocked"].any()


def test_a_gml_map_is_read_with_a_node_for_each_road(tmp_path):
    city = load_map(write_gml(tmp_path) / "map.gml")
    assert city.buildings[["id", "x", "floors", "area", "entrance", "refuge"]].tolist() == [
        (1, 5, 3, 300, 0, False),
        (4, 35, 3, 300, 1, True),
    ]
    assert city.nodes.tolist() == [(2, 15, 5), (3, 25, 5)]
    assert (city.roads["length"].tolist(), city.starts.tolist()) == ([10], [1])


@pytest.mark.parametrize("write", [write_legacy, write_gml])
def test_files_as_people_save_them_read_like_clean_ones(write, tmp_path):
    clean = load_map(write(tmp_path))
    for file in list(tmp_path.iterdir()):
        if file.suffix != ".bin":
            text = file.read_text() if file.suffix != ".txt" else file.read_text().upper()
            file.write_text(text.replace("\n", " \n\n"), "utf-8-sig", newline="\r\n")
        file.rename(file.with_name(file.name.upper()))
    assert load_map(tmp_path) == clean


@pytest.mark.parametrize(
    ("write", "name"),
    [
        *((write_legacy, name) for name in ("building.bin", "node.bin", "road.bin")),
        *((write_gml, name) for name in ("map.gml", "scenario.xml")),
    ],
)
def test_a_cut_or_foreign_file_is_named(write, name, tmp_path):
    file = write(tmp_path) / name
    whole = file.read_bytes()
    for content in (
        b"",
        whole[:15],
        whole[: len(whole) // 2],
        whole[:-1],
        b"<svg/>",
        b"\x89PNG" * 99,
    ):
        file.write_bytes(content)
        with pytest.raises(ValueError, match=name):
            load_map(tmp_path)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda to: to / "nowhere", "There is no map at"),
        (lambda to: to, "is not a RoboCup Rescue map"),
        (lambda to: (write_legacy(to) / "node.bin").unlink(), "lacks node.bin"),
        (lambda to: write_legacy(to, road_ends=(10, 12)), "Road 20 .* names the node 12"),
        (lambda to: write_legacy(to, entrance=9), "Building 1 .* names the node 9"),
        (lambda to: change(write_legacy(to) / "gisini.txt", "=3", "=8"), "Line 2 .* building 8"),
        (lambda to: change(write_legacy(to) / "gisini.txt", "Refuge", "Reefuge"), "Line 2"),
        (lambda to: change(write_legacy(to) / "blockades.lst", "3000", "1\n2"), "2 widths for 1"),
        (lambda to: change(write_gml(to) / "map.gml", '"#2"', '"#77"'), "names the node 77"),
        (lambda to: change(write_gml(to) / "map.gml", ">10,0<", ">nan,0<"), "x,y in metres"),
        (lambda to: change(write_gml(to) / "map.gml", ">10,0<", ">9e8,0<"), "spans more than"),
        (lambda to: change(write_gml(to) / "scenario.xml", '"4"', '"2"'), "the building 2"),
        (lambda to: (write_gml(to) / "scenario.xml").unlink(), "has no refuge"),
    ],
)
def test_a_bad_map_is_refused_with_the_cause(spoil, message, tmp_path):
    path = spoil(tmp_path) or tmp_path
    with pytest.raises(ValueError, match=message):
        RescueModel(policy="none", map=path, site_size=1)


def test_a_small_file_cannot_ask_for_much_memory(tmp_path):
    bomb, counted = (tmp_path / name for name in "ab")
    bomb.mkdir(), counted.mkdir()
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    (bomb / "map.gml").write_text(f'<!DOCTYPE m [<!ENTITY e0 "ha">{entities}]><m>&e9;</m>')
    file = write_legacy(counted) / "building.bin"
    file.write_bytes(file.read_bytes()[:12] + b"\xff\xff\xff\x7f" + file.read_bytes()[16:])
    with contextlib.ExitStack() as stack:
        tracemalloc.start()
        stack.callback(tracemalloc.stop)
        for folder, message in ((bomb, "DOCTYPE"), (counted, "record 4 of 2,147,483,647")):
            with pytest.raises(ValueError, match=message):
                load_map(folder)
        assert tracemalloc.get_traced_memory()[1] < 2_000_000


@pytest.mark.parametrize(
    ("name", "buildings", "area", "blocked"),
    [
        ("Kobe", 740, 148_952, 202),
        ("Kobe_4", 2160, 516_903, 488),
        ("VC", 1271, 378_803, 253),
        ("test", 37, 5548, None),
        ("sakae", 626, 519_022, None),
    ],
)
def test_real_maps_load_and_run(outside, name, buildings, area, blocked):
    city = load_map(outside / "maps" / name)
    assert len(city.buildings) == buildings
    assert city.buildings["area"].sum() == pytest.approx(area, rel=1e-4)
    assert blocked in (None, city.roads["blocked"].sum())
    models = [
        RescueModel(policy=policy, map=city, site_size=2, blockades=True, rng=0)
        for policy in ("none", "sector")
    ]
    for model in models:
        model.run_model()
    assert models[1].metrics["lost_fraction"] <= models[0].metrics["lost_fraction"]
    assert models[1].fires == []


@pytest.mark.parametrize(("size", "seed"), [(20, 0), (21, 5), (300, 1), (2500, 2)])
def test_a_generated_city_is_whole(size, seed):
    city = generate_city(size, seed)
    shapes = shapely.polygons(city.corners.reshape(-1, 4, 2))
    assert len(city.buildings) == size
    assert shapely.STRtree(shapes).query(shapes, "intersects").shape[1] == size  # each only itself
    np.testing.assert_allclose(shapely.area(shapes), city.buildings["ground_area"], atol=0.1)
    assert usable_nodes(city).all()
    assert city != generate_city(size, seed + 1)


def test_the_default_city_is_like_kobe(outside):
    def traits(city):
        shapes = shapely.make_valid([shapely.Polygon(outline) for outline in city.outlines()])
        _, gaps = shapely.STRtree(shapes).query_nearest(
            shapes, exclusive=True, return_distance=True
        )
        areas, wooden = city.buildings["area"], (city.buildings["material"] == 0).mean()
        return [
            areas.sum(),
            *np.percentile(areas, [10, 50, 90]),
            np.median(gaps),
            wooden,
            len(city.roads),
        ]

    def mean_curve(city):
        rng, flammable = np.random.default_rng(0), city.buildings[~city.buildings["fireproof"]]
        curves = []
        for fires in (1, 2, 3) * 15:
            lit = burn(city, rng.choice(flammable["id"], fires))["ignition_cycle"].fillna(301)
            curves.append(np.bincount(lit.astype(int), city.buildings["area"], 302).cumsum()[:301])
        return np.mean(curves, axis=0) / city.buildings["area"].sum()

    ours, kobe = generate_city(), load_map(outside / "maps" / "Kobe")
    assert traits(ours) == pytest.approx(traits(kobe), rel=0.15)
    assert abs(mean_curve(ours) - mean_curve(kobe)).max() < 0.1
