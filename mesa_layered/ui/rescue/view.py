"""One fire, fought by one policy or by two."""

from typing import Any

import numpy as np
import shapely

from mesa_layered.rescue import Building, RescueModel
from mesa_layered.rescue.maps.loading import city_from
from mesa_layered.ui.charts import Chart
from mesa_layered.ui.fields import Button, Choice, Field
from mesa_layered.ui.markup import render
from mesa_layered.ui.rescue import inspector, picture
from mesa_layered.ui.rescue.episode import Episode
from mesa_layered.ui.setup import Setup
from mesa_layered.ui.worker import Report
from mesa_layered.ui.world_page import Frame

MAX_BUILDINGS = 50_000

_AFTER_THE_FIRE = 15  # cycles that are still shown
_CLICK_TOLERANCE = 3.0  # metres by which a click may miss a building
_PIXELS_PER_METRE = 1.3  # with fewer, the page opens zoomed in on the fire
_HINT = "Click a fire to see how it got its priority, or another building to set it alight."
_CAPTION = (
    "Fire brigades are released when the fire has grown. The policy picks the fire that they fight "
    "next, and they refill at refuges. Drag to pan, and scroll to zoom."
)


class RescueView:
    """See `View`.

    Attributes:
        stack: The stack of the first policy, or None if that policy is a script.
    """

    def __init__(self, setup: Setup, earlier: "RescueView | None") -> None:
        self.setup = setup
        self._city = city = city_from(setup.arguments["map"])
        if len(city.buildings) > MAX_BUILDINGS:
            raise ValueError(
                f"{city} has {len(city.buildings):,} buildings, and the app draws up to "
                f"{MAX_BUILDINGS:,}. Use mesa-layered compare for this map."
            )
        read = setup.but(maps={setup.settings["map"]: city})
        self._episodes = [Episode(read, name) for name in setup.shown]
        burning = np.flatnonzero(np.sum([episode.fires for episode in self._episodes], axis=0))
        duration = len(self._episodes[0].fires) - 1
        self.last_cycle = min(int(burning.max(initial=0)) + _AFTER_THE_FIRE, duration)
        self._charts = [
            self._chart("Floor area lost, %", [episode.lost for episode in self._episodes]),
            self._chart("Buildings burning", [episode.fires for episode in self._episodes]),
        ]
        self.scene = picture.ground(city, setup.settings["blockades"])
        first = self._episodes[0].at(0)
        self.stack = first.stack
        site = next(iter(first.fire_sites), first.buildings)
        x, y = np.mean([building.centre for building in site], axis=0).tolist()
        self.focus = (x, -y, _PIXELS_PER_METRE)

        self.cycle, self._pane = 0, 0
        self._overlay: str | None = earlier._overlay if earlier else None
        self._selected: int | None = None
        if earlier and earlier._city == city:
            self._selected, self._pane = earlier._selected, min(earlier._pane, len(setup.shown) - 1)
            if len(setup.ignitions) > len(earlier.setup.ignitions):
                self.cycle = min(earlier.cycle, self.last_cycle)
        self.frame()  # compile its kernels now, in the worker's thread

    def frame(self) -> Frame:
        """See `View`."""
        models, overlay = self._models(), picture.OVERLAYS.get(self._overlay or "")
        stacks = [model.stack for model in models if model.stack]
        overlay = overlay.for_stacks(stacks) if overlay and stacks else None
        titles = [
            f"{name} · {episode.lost[self.cycle]:.1f}% lost"
            for name, episode in zip(self.setup.shown, self._episodes, strict=True)
        ]
        pictures = [picture.paint(model, overlay, self._selected) for model in models]
        charts = self._charts if self._selected is None else self._charts[:1]  # to make room
        return Frame(
            panes=list(zip(titles, pictures, strict=True)),
            hold=0,
            caption=_CAPTION,
            legend=render("legend", picture.legend(overlay, self.setup.settings["blockades"])),
            charts="".join(chart.draw(self.cycle) for chart in charts),
            inspector=render("hint", _HINT)
            if self._selected is None
            else inspector.describe(models[self._pane], self._selected),
        )

    def fields(self) -> list[Field]:
        """See `View`."""
        fields: list[Field] = []
        if any(model.stack for model in self._models()):
            fields.append(Choice("overlay", "Overlay", self._overlay, [None, *picture.OVERLAYS]))
        if self._selected is not None:
            fields.append(Button("ignite", "Set alight", enabled=bool(self.ignitable_building())))
        if self.setup.ignitions:
            fields.append(Button("unignite", "Undo my fires"))
        return fields

    def set_control(self, name: str, value: Any) -> None:
        """See `View`."""
        self._overlay = value

    def advance(self, cycles: int) -> None:
        """See `View`."""
        self.cycle = min(self.cycle + cycles, self.last_cycle)

    def click(self, pane: int, x: float, y: float) -> None:
        """See `View`."""
        city, (low, high) = self._city, self._city.building_bounds
        near = ((low - _CLICK_TOLERANCE <= (x, y)) & (high + _CLICK_TOLERANCE >= (x, y))).all(
            axis=1
        )
        gaps = {
            row: shapely.Polygon(city.corners[slice(*city.first_corners[row : row + 2])]).distance(
                shapely.Point(x, y)
            )
            for row in np.flatnonzero(near).tolist()
        }
        hits = [row for row in gaps if gaps[row] <= _CLICK_TOLERANCE]
        self._pane, self._selected = pane, min(hits, key=gaps.__getitem__, default=None)

    def work(self, report: Report) -> None:
        """See `View`."""

    def trained_model(self) -> RescueModel:
        """See `View`."""
        return self._models()[0]

    def ignitable_building(self) -> Building | None:
        """Return the selected building, if it can be ignited."""
        if self._selected is None:
            return None
        building = self._models()[self._pane].buildings[self._selected]
        return building if building.unburned and not building.fireproof else None

    def _models(self) -> list[RescueModel]:
        return [episode.at(self.cycle) for episode in self._episodes]

    def _chart(self, title: str, values: list[list[Any]]) -> Chart:
        cycles = range(self.last_cycle + 1)
        named = zip(self.setup.shown, values, strict=True)
        return Chart(title, "cycle", [(name, cycles, ys[: len(cycles)]) for name, ys in named])
