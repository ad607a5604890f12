"""The page of a user's model, which trains in the background while recordings are replayed."""

import contextlib
import dataclasses
import inspect
import itertools
import os
import time
from collections.abc import Callable, Generator, Iterable, Sequence
from typing import Any, NamedTuple

import mesa

from mesa_layered._core import checks
from mesa_layered.experiments._discovery import Inventory
from mesa_layered.experiments._execution.plan import read_policies
from mesa_layered.experiments._execution.run import shortened
from mesa_layered.experiments._user_code import describe_error
from mesa_layered.experiments.policy_state import PolicyState, load_state
from mesa_layered.ui import marks
from mesa_layered.ui.charts import Chart
from mesa_layered.ui.fields import Field, Slider
from mesa_layered.ui.marks import Mark, Point, Style
from mesa_layered.ui.markup import render
from mesa_layered.ui.setup import Setup
from mesa_layered.ui.worker import Progress, Report
from mesa_layered.ui.world_page import Frame, WorldPage

_MOST_PICTURES = 600
_PREVIEW_CYCLES = 45  # cycles of a film that are played before a newer film replaces it
_CHART_SECONDS = 0.3


class Picture(NamedTuple):
    """One frame of a film, which is a recording of the model.

    Attributes:
        marks: The marks to paint, from `Style.at`, `Style.along` and `labels`.
        title: The text above the picture, after the policy's name.
        notes: Lines of plain text to show beside the picture, such as a learner's ``explain()``.
        hold: The number of extra cycles for which the picture stays on screen.
    """

    marks: list[Mark]
    title: str = ""
    notes: Sequence[str] = ()
    hold: int = 0


@dataclasses.dataclass(frozen=True, kw_only=True)
class ModelPage:
    """Describes a page for `app_routes`. The model is recorded after 1, 2, 4... steps.

    Attributes:
        name: The page's name.
        model: A Mesa model class. The page offers its ``POLICIES``, and charts its ``history`` or
            its collected columns.
        film: ``film(model)`` yields a `Picture` for each cycle. The first 600 pictures are kept.
            Training continues afterwards, so freeze the learners while you record.
        area: The lower left corner and the upper right corner of the visible area.
        policy: The policy to show first; by default the model's default policy, or else its last.
        backdrop: Marks that never move.
        legend: The styles to list in the legend.
        caption: Plain text above the picture.
        settings: A `Number`, `Choice` or `Flag` for each argument of the model that the user may
            set.
        steps: The maximum number of steps, for a model that does not stop by itself.
    """

    name: str
    model: type[mesa.Model]
    film: Callable[[Any], Iterable[Picture]]
    area: tuple[Point, Point]
    policy: str | None = None
    backdrop: Sequence[Mark] = ()
    legend: Sequence[Style] = ()
    caption: str = ""
    settings: Sequence[Field] = ()
    steps: int = 1000

    def __post_init__(self) -> None:
        checks.subclass("model", self.model, mesa.Model)
        checks.function("film", self.film)
        checks.whole_number("steps", self.steps, 1)
        corners = checks.finite_array("area", self.area)
        if corners.shape != (2, 2) or (corners[0] >= corners[1]).any():
            raise ValueError(f"area must be ((left, bottom), (right, top)), got {self.area}.")
        if self.policy is not None:
            checks.one_of("policy", self.policy, read_policies(self.model, None))

    @property
    def _path(self) -> str:
        """The page's name in a URL."""
        return "-".join(self.name.lower().split())


class _Stage(NamedTuple):
    """A snapshot of training: a film of each shown policy, and the state of the first policy."""

    steps: int
    films: list[list[Picture]]
    learned: PolicyState


class ReplayView:
    """See `View`. It shows the newest stage of training until the user picks a stage."""

    focus = (0.0, 0.0, 0.0)
    cycle: int
    last_cycle: int

    def __init__(self, page: ModelPage, setup: Setup) -> None:
        self.setup, self._page = setup, page
        self.scene = marks.scene(*page.area, list(page.backdrop))
        self._runs = [setup.run(name, page.steps) for name in setup.shown]
        self._models = [run.simulation.model for run in self._runs]
        self._steps, self._following = 0, True
        self._stages: list[_Stage] = []
        self._step()
        self._draw_charts()
        self._replay(self._stages[0])

    def frame(self) -> Frame:
        """See `View`."""
        shown = [film[min(self.cycle, len(film) - 1)] for film in self._stage.films]
        named = list(zip(self.setup.shown, shown, strict=True))
        return Frame(
            panes=[(" · ".join(filter(None, [name, x.title])), x.marks) for name, x in named],
            hold=max(x.hold for x in shown) if len(shown) == 1 else 0,
            caption=render("text", self._page.caption),
            legend=render("legend", self._page.legend),
            charts=self._charts,
            inspector="".join(render("notes", name, x.notes) for name, x in named if x.notes),
        )

    def fields(self) -> list[Field]:
        """See `View`."""
        steps = [stage.steps for stage in self._stages]
        label = f"Replay after step {self._stage.steps:,}"
        return [Slider("stage", label, steps.index(self._stage.steps), 0, len(steps) - 1)]

    def set_control(self, name: str, value: Any) -> None:
        """See `View`."""
        self._following = False
        self._replay(self._stages[value])

    def advance(self, cycles: int) -> None:
        """See `View`."""
        preview_is_over = self.cycle + cycles >= min(_PREVIEW_CYCLES, self.last_cycle)
        if self._following and preview_is_over and self._stage is not self._stages[-1]:
            self._replay(self._stages[-1])
        else:
            self.cycle = min(self.cycle + cycles, self.last_cycle)

    def click(self, pane: int, x: float, y: float) -> None:
        """See `View`. A film has nothing to select."""

    def work(self, report: Report) -> None:
        """See `View`."""
        drawn = time.monotonic()
        while self._is_running():
            report(Progress(f"Training, step {self._steps + 1:,}"))
            start = time.monotonic()
            self._step()
            if start > drawn + _CHART_SECONDS or not self._is_running():
                self._draw_charts()
                drawn = start
            time.sleep(min(time.monotonic() - start, 0.05))  # compiled code holds the GIL

    def trained_model(self) -> mesa.Model:
        """See `View`. The model has the state of the chosen stage, or else of the newest stage."""
        model = self.setup.model(self.setup.policy)
        load_state(model, (self._stages[-1] if self._following else self._stage).learned)
        return model

    def _is_running(self) -> bool:
        return not all(x.simulation.is_over for x in self._runs)

    def _step(self) -> None:
        for run in self._runs:
            with run.supervisor.active():
                run.step()
        self._steps += 1
        if self._steps.bit_count() == 1 or not self._is_running():
            films = [self._film(model) for model in self._models]
            learned = PolicyState.of(Inventory(self._models[0]))
            self._stages.append(_Stage(self._steps, films, learned))

    def _film(self, model: mesa.Model) -> list[Picture]:
        try:
            pictures: Generator[Picture] = (picture for picture in self._page.film(model))
            with contextlib.closing(pictures):
                film = list(itertools.islice(pictures, _MOST_PICTURES))
        except Exception as error:
            raise ValueError(
                f"The film of {self._page.name} failed. {describe_error(error)}"
            ) from error
        if not film or not all(isinstance(picture, Picture) for picture in film):
            raise TypeError(f"The film of {self._page.name} must yield one Picture or more.")
        return film

    def _replay(self, stage: _Stage) -> None:
        self._stage, self.cycle, self.last_cycle = stage, 0, max(map(len, stage.films)) - 1

    def _draw_charts(self) -> None:
        curves: dict[tuple[str, str], list[Any]] = {}
        for name, run in zip(self.setup.shown, self._runs, strict=True):
            history = shortened(run.simulation.history())
            for axis, column in itertools.product([*history][:1], [*history][1:]):
                curves.setdefault((column, axis), []).append((name, history[axis], history[column]))
        charts = [Chart(y.replace("_", " "), x, lines) for (y, x), lines in curves.items()]
        self._charts = "".join(chart.draw() for chart in charts)


class ReplayPage(WorldPage[ReplayView]):
    """The page that a `ModelPage` describes."""

    def __init__(self, page: ModelPage) -> None:
        self._page, self.name, self.model_fields = page, page._path, tuple(page.settings)
        policies = read_policies(page.model, None)
        names = list(policies)
        own = getattr(inspect.signature(page.model).parameters.get("policy"), "default", None)
        first = page.policy or (own if isinstance(own, str) and own in names else names[-1])
        self.steps, self.first_comparison = page.steps, {"policies": [names[0], first]}
        settings = {field.name: field.value for field in page.settings}
        super().__init__(Setup(page.model, settings, policies, {}, first))

    @property
    def world(self) -> str:
        """See `WorldPage`."""
        return f"{os.path.relpath(inspect.getfile(self._page.model))}:{self._page.model.__name__}"

    def make_view(self, setup: Setup, earlier: ReplayView | None) -> ReplayView:
        """See `WorldPage`."""
        return ReplayView(self._page, setup)
