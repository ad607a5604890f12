"""Teams in training, and the replay of one of their generations."""

import functools
import time
from typing import Any

import numpy as np

from mesa_layered.pursuit import CYCLES_PER_GENERATION, PursuitModel
from mesa_layered.ui.charts import Chart
from mesa_layered.ui.fields import Button, Field, Slider
from mesa_layered.ui.markup import render
from mesa_layered.ui.pursuit import picture
from mesa_layered.ui.pursuit.chase import Chase
from mesa_layered.ui.pursuit.inspector import Inspector
from mesa_layered.ui.pursuit.training import Training, kept_generations
from mesa_layered.ui.setup import Setup
from mesa_layered.ui.worker import Progress, Report
from mesa_layered.ui.world_page import Frame

_PREVIEW_CYCLES = 60  # cycles of a generation that are played before a newer one replaces it
_CAPTURE_HOLD = 10
_SMOOTHING = 10  # generations
_TRAINING_SECONDS = 10  # at full speed it would be over before anyone saw a curve grow
_CURVES = {"captures_per_run": "Captures per run", "energy": "Energy per predator"}
_CAPTION = (
    "Predators try to close all four sides of the prey. They train in the background, and you see "
    "a saved generation play the same three runs."
)


class PursuitView:
    """See `View`. It shows the newest generation until the user picks a generation."""

    last_cycle = CYCLES_PER_GENERATION
    focus = (0.0, 0.0, 0.0)

    def __init__(self, setup: Setup, earlier: "PursuitView | None") -> None:
        self.setup, self.cycle = setup, 0
        # An unchanged setup means that the user pressed "Train again".
        known = earlier._trainings if earlier and earlier.setup != setup else []
        self._trainings: list[Training] = [
            next((x for x in known if x.matches(setup, name)), None) or Training(setup, name)
            for name in setup.shown
        ]
        self._generations = setup.settings["generations"]
        self._kept = kept_generations(self._generations)
        self._following = True
        self._selected: tuple[int, int] | None = None
        self._charts: tuple[list[int], list[Chart]] = [], []
        self.scene = picture.grid(setup.settings["size"], setup.settings["walls"])
        self._replay(self._saved()[-1])
        for chase in self._chases:
            Inspector(chase, 0).warm_up()

    def frame(self) -> Frame:
        """See `View`."""
        cycle, inspector = self.cycle, self._inspector
        selected = dict([self._selected] if self._selected else [])
        return Frame(
            panes=[
                (self._title(pane), picture.paint(chase, cycle, selected.get(pane)))
                for pane, chase in enumerate(self._chases)
            ],
            hold=_CAPTURE_HOLD if any(cycle in chase.captures for chase in self._chases) else 0,
            caption=_CAPTION,
            legend=render("legend", picture.LEGEND),
            charts="".join(chart.draw(self._generation) for chart in self._current_charts()),
            inspector=inspector.describe(cycle)
            if inspector
            else render("hint", "Click a predator to see why it moves as it does."),
            appendix=inspector.cases if inspector else "",
        )

    def fields(self) -> list[Field]:
        """See `View`."""
        if not any(training.learns for training in self._trainings):
            return []
        label, saved = f"Replay generation {self._generation}", self._saved()
        slider = Slider("generation", label, saved.index(self._generation), 0, len(saved) - 1)
        return [slider, Button("train_again", "Train again")]

    def set_control(self, name: str, value: Any) -> None:
        """See `View`."""
        self._following = False
        self._replay(self._kept[value])

    def advance(self, cycles: int) -> None:
        """See `View`."""
        newest = self._saved()[-1]
        if self._following and self.cycle >= _PREVIEW_CYCLES and newest > self._generation:
            self._replay(newest)
        else:  # no capture is skipped
            captures = [x for chase in self._chases for x in chase.captures if x > self.cycle]
            self.cycle = min(self.cycle + cycles, self.last_cycle, *captures)

    def click(self, pane: int, x: float, y: float) -> None:
        """See `View`. A moving predator is hard to hit, so the nearest one counts."""
        predators = self._chases[pane].places[self.cycle, : self.setup.settings["predators"]]
        gaps = np.hypot(*(predators - (x, y)).T)
        self._select((pane, int(gaps.argmin())) if gaps.min() < 2.5 else None)

    def work(self, report: Report) -> None:
        """See `View`."""
        pace = min(0.03, _TRAINING_SECONDS / self._generations)
        while (done := min(x.done for x in self._trainings)) < self._generations:
            report(Progress(f"Generation {done + 1}", done / self._generations))
            start = time.perf_counter()
            for training in dict.fromkeys(self._trainings):
                training.step()
            took = time.perf_counter() - start
            time.sleep(max(pace - took, min(took, 0.05)))  # compiled code holds the GIL

    def trained_model(self) -> PursuitModel:
        """See `View`. The team is from the chosen generation, or else from the newest."""
        return self._trainings[0].replay(self._saved()[-1] if self._following else self._generation)

    def _saved(self) -> list[int]:
        done = min((x.done for x in self._trainings if x.learns), default=0)
        return [generation for generation in self._kept if generation <= done]

    def _replay(self, generation: int) -> None:
        self._generation, self.cycle = generation, 0
        self._chases: list[Chase] = [
            Chase(functools.partial(x.replay, generation)) for x in self._trainings
        ]
        self._select(self._selected)

    def _select(self, selected: tuple[int, int] | None) -> None:
        self._selected = selected
        self._inspector = Inspector(self._chases[selected[0]], selected[1]) if selected else None

    def _title(self, pane: int) -> str:
        captures = sum(each <= self.cycle for each in self._chases[pane].captures)
        age = f", generation {self._generation}" if self._trainings[pane].learns else ""
        return f"{self.setup.shown[pane]}{age} · captures: {captures}"

    def _current_charts(self) -> list[Chart]:
        histories = [training.history for training in self._trainings]
        if (lengths := list(map(len, histories))) != self._charts[0]:
            smooth = [x.astype(float).rolling(_SMOOTHING, min_periods=1).mean() for x in histories]
            named = list(zip(self.setup.shown, histories, smooth, strict=True))
            axis = f"generation (mean of the last {_SMOOTHING})"
            charts = [
                Chart(
                    title,
                    axis,
                    [(name, x["generation"], y[key]) for name, x, y in named],
                    self._generations,
                )
                for key, title in _CURVES.items()
            ]
            self._charts = lengths, charts
        return self._charts[1]
