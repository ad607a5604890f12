import pytest

from mesa_layered.rescue import RescueModel
from mesa_layered.ui.rescue import picture, view


def plain_model(cycles, **settings):
    model = RescueModel(site_size=20, blockades=True, cycles_per_step=cycles, rng=0, **settings)
    model.step()
    return model


def painted(frame, **look):
    marks = [mark for mark in frame.panes[0][1] if look.items() <= mark.items()]
    return {row for mark in marks for row in mark.get("shapes", ())}


def select(rescue, building):
    return rescue.do("click", pane=0, x=building.centre[0], y=building.centre[1])


def test_the_picture_is_that_of_a_plain_run(rescue):
    frame, model = rescue.do("seek", cycle=40).frame(), plain_model(40)
    assert painted(frame, fill="#3D3D3D") == {b.index for b in model.buildings if b.fieryness == 8}
    assert painted(frame, stroke="#000000") == {b.index for b in model.border} != set()
    assert f"{model.metrics['lost_fraction']:.1%} lost" in frame.panes[0][0]


@pytest.mark.parametrize(
    ("overlay", "kind", "shade", "holds"),
    [
        ("EF", "unburned", 3, lambda ef: ef < 17),
        ("danger", "unburned", 1, lambda danger: danger == 25),
        ("priority", "fire", 2, lambda priority: priority == 50),
    ],
)
def test_an_overlay_shades_by_the_stack(rescue, overlay, kind, shade, holds):
    frame = rescue.do("seek", cycle=5).do("view", name="overlay", value=overlay).frame()
    model, style = plain_model(5), picture.OVERLAYS[overlay].styles[shade]
    seen = model.observation()
    expected = set(seen[kind][holds(model.stack(seen)[overlay.lower()])].tolist())
    assert painted(frame, fill=style.fill) == expected != set()
    assert style.label in frame.legend


def test_a_fire_is_explained_with_the_rules_that_fired(rescue):
    model = plain_model(5)
    fire, seen = model.border[0], model.observation()
    text = select(rescue.do("seek", cycle=5), fire).frame().inspector
    rules = model.stack.explain(seen, "priority", model.fires.index(fire)).rules
    assert f"Building {fire.id}" in text
    assert rules
    assert all(fired.rule in text for fired in rules)
    assert all(f"<b>{name}</b>" in text for name in ("priority", "danger", "EF", "EX"))
    assert "is a script" in rescue.set(policy="sector").frame().inspector


def test_the_evolved_policy_is_explained_and_shaded_by_quarters(rescue):
    rescue.set(policy="evolved").do("view", name="overlay", value="priority").do("seek", cycle=5)
    model = plain_model(5, policy="evolved")
    best = model.fires[model.stack(model.observation())["priority"].argmax()]
    frame = select(rescue, best).frame()
    assert all(f"<b>{name}</b>" in frame.inspector for name in ("priority", "threat", "crew"))
    assert best.index in painted(frame, fill=picture.OVERLAYS["priority"].shades[-1])
    assert "highest quarter" in frame.legend


def test_a_building_is_set_alight_at_the_cycle_shown_and_can_be_undone(rescue):
    model, before = plain_model(10), rescue.do("seek", cycle=50).frame()
    far = next(b for b in model.buildings if not b.fireproof and b.unburned)
    select(rescue.do("seek", cycle=10), far).do("ignite")
    assert "catching" in rescue.frame().inspector
    assert "unburned" in rescue.do("seek", cycle=9).frame().inspector
    model.ignite(far)
    for _ in range(4):
        model.step()
    burnt = {b.index for b in model.buildings if b.fieryness == 8}
    assert painted(rescue.do("seek", cycle=50).frame(), fill="#3D3D3D") == burnt
    assert rescue.do("unignite").do("seek", cycle=50).frame().panes[0][0] == before.panes[0][0]


def test_edited_rules_run_beside_the_original_and_bad_ones_are_refused(rescue):
    page = rescue.set(beside="neuro-fuzzy").page
    texts = {system["layer"]: system["text"] for system in page.fuzzy_systems()}
    rescue.do("rules", texts=texts | {"danger": "if ef is low then danger is huge"})
    assert "In the rules of danger: Line 1" in page.message
    assert page.setup.policy == "neuro-fuzzy"
    rescue.do("rules", texts=texts | {"priority": "if max_danger is none then priority is high"})
    (edited, one), (_, other) = rescue.do("seek", cycle=60).frame().panes
    assert edited.startswith("neuro-fuzzy-edited")
    assert one != other
    (_, one), (_, other) = rescue.do("rules", texts=texts).do("seek", cycle=60).frame().panes
    assert one == other


def test_a_real_map_loads_and_a_bad_one_loses_nothing(rescue, outside, monkeypatch):
    page = rescue.set(policy="sector").page
    files = {f"Kobe/{x.name}": x.read_bytes() for x in (outside / "maps/Kobe").iterdir()}
    first = page.view
    for bad, words in (
        ({}, "holds no map"),
        ({"Kobe/node.bin": b""}, "Kobe is not a RoboCup Rescue map"),
        (files | {"Kobe/road.bin": files["Kobe/road.bin"][:999]}, "road.bin"),
    ):
        assert words in rescue.upload("load_map", bad).page.message
        assert str(page.uploads.root) not in page.message
        assert (page.view, page.setup) == (first, first.setup)
    with monkeypatch.context() as patch:
        patch.setattr(view, "MAX_BUILDINGS", 10)
        assert "draws up to 10" in rescue.upload("load_map", files).page.message
    lost = plain_model(9, policy="sector", map=outside / "maps/Kobe").metrics["lost_fraction"]
    assert f"{lost:.1%}" in rescue.upload("load_map", files).do("seek", cycle=9).frame().panes[0][0]
    assert page.field("map").options == ["generated city", "Kobe"]
