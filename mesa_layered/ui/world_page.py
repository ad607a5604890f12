"""The page of a world: its settings, and a timeline through one or two policies."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import mesa

from mesa_layered._core import checks
from mesa_layered.experiments import save_policy
from mesa_layered.experiments._execution.plan import read_policies
from mesa_layered.ui.fields import Button, Choice, Field, File, Number
from mesa_layered.ui.marks import Mark
from mesa_layered.ui.page import FIRST_TIME, Page
from mesa_layered.ui.setup import Setup
from mesa_layered.ui.worker import Progress, Report

_LAST_HOLD = 30


class Frame(NamedTuple):
    """One cycle, as the page shows it. The texts are HTML.

    Attributes:
        panes: The title and the marks of each policy.
        hold: The number of extra cycles for which the picture stays on screen.
        appendix: Long content that is the same in every cycle.
    """

    panes: list[tuple[str, list[Mark]]]
    hold: int
    caption: str
    legend: str
    charts: str
    inspector: str
    appendix: str = ""


class View(Protocol):
    """The content that a page shows for one setup.

    Attributes:
        focus: The x and y at which the camera starts, and the minimum zoom in pixels per unit.
    """

    setup: Setup
    cycle: int
    last_cycle: int
    scene: str
    focus: tuple[float, float, float]

    def frame(self) -> Frame:
        """Draw the current cycle."""

    def fields(self) -> list[Field]:
        """Return the controls that change the view, and not the setup."""

    def set_control(self, name: str, value: Any) -> None:
        """Set one of the controls from `fields`."""

    def advance(self, cycles: int) -> None:
        """Advance the playback by some cycles."""

    def click(self, pane: int, x: float, y: float) -> None:
        """Select the object at a position, or clear the selection."""

    def work(self, report: Report) -> None:
        """Do any remaining background work, such as training."""

    def trained_model(self) -> mesa.Model:
        """Return a model with what the first policy has learned."""


WorldView = TypeVar("WorldView", bound=View)


class WorldPage(Page, Generic[WorldView]):
    """A page that shows the last valid setup while it prepares the next one.

    Attributes:
        setup: The setup that the form shows.
        view: The view that is on screen.
        answered: The number of the player's last request.
        first_comparison: The policies that the compare page starts with, and any other settings.
        steps: The maximum number of steps in a run.
    """

    name: str
    model_fields: tuple[Field, ...]
    first_comparison: Mapping[str, Any]
    steps: int | None = None

    def __init__(self, setup: Setup) -> None:
        super().__init__()
        self.setup = self._first_setup = setup
        self.view: WorldView | None = None
        self.answered = 0

    @property
    def world(self) -> str:
        """The model's name on the command line."""
        return self.name

    def make_view(self, setup: Setup, earlier: WorldView | None) -> WorldView:
        """Make the view of a setup, and reuse the parts of the earlier view that still apply."""
        raise NotImplementedError

    def settings_form(self, values: Mapping[str, Any]) -> list[Field]:
        """Return `model_fields` with values."""
        fields = [dataclasses.replace(x, value=values[x.name]) for x in self.model_fields]
        maps = list(self.setup.maps)
        return [dataclasses.replace(x, options=maps) if x.name == "map" else x for x in fields]  # type: ignore[call-arg]

    def fields(self) -> list[Field]:
        """See `Page`."""
        setup, names = self.setup, list(self.setup.policies)
        return [
            Choice("policy", "Policy", setup.policy, names, wide=True),
            Choice("beside", "Beside it", setup.beside, [None, *names], "(nothing)", wide=True),
            Button("save_policy", "Save policy"),
            File("load_policy", "Load policy"),
            *self.settings_form(setup.settings),
            Number("seed", "Seed", setup.seed),
        ]

    def open(self) -> None:
        """See `Page`."""
        if self.view is None and self.worker.progress is None:
            self.change(self.setup, FIRST_TIME)

    def change(self, setup: Setup, text: str = "Getting ready.") -> None:
        """Prepare another setup in the background, and show it if it is valid."""
        self.setup, self.message = setup, ""
        self.worker.start(lambda report: self._prepare(setup, report), text)

    def frame(self, view: WorldView) -> Frame:
        """Draw the current frame of a view. The last frame stays on screen longer."""
        frame = view.frame()
        return frame._replace(hold=_LAST_HOLD) if view.cycle == view.last_cycle else frame

    def file_name(self, policy: str) -> str:
        """Return the name of the file that a policy is saved as."""
        return policy if policy.endswith(".json") else f"{self.name}-{policy}.json"

    def do_set(self, name: str, value: Any) -> None:
        """Change a setting."""
        setup, value = self.setup, self.field(name).check(value)
        if name in setup.settings:
            self.change(setup.but(settings={**setup.settings, name: value}, ignitions=()))
        else:
            ignitions = () if name == "seed" else setup.ignitions
            self.change(setup.but(**{name: value}, ignitions=ignitions))

    def do_view(self, name: str, value: Any) -> None:
        """Set a control of the view."""
        for field in self.view.fields() if self.view else ():
            if self.view and field.name == name:
                self.view.set_control(name, field.check(value))

    def do_advance(self, cycles: int, number: int = 0) -> None:
        """Advance the playback. After the last cycle, start again."""
        self.answered = number
        if (view := self.view) and view.cycle == view.last_cycle:
            view.cycle = 0
        elif view:
            view.advance(checks.whole_number("cycles", cycles, 1))

    def do_seek(self, cycle: int, number: int = 0) -> None:
        """Go to a cycle."""
        self.answered = number
        if view := self.view:
            view.cycle = min(checks.whole_number("cycle", cycle, 0), view.last_cycle)

    def do_click(self, pane: int, x: float, y: float) -> None:
        """Select what the user has clicked."""
        if (view := self.view) and pane in range(len(view.setup.shown)):
            view.click(pane, checks.number("x", x), checks.number("y", y))

    def do_save_policy(self) -> None:
        """Send the first policy to the browser, in the file format that `train` writes."""
        if self.view is None:
            raise ValueError("There is no policy to save yet.")
        path, policy = self.uploads.root / "policy.json", self.view.setup.policy
        try:
            save_policy(self.view.trained_model(), path)
        except ValueError:
            raise ValueError(f"{policy} is a script. Choose a policy that learns.") from None
        self.offer(self.file_name(policy), path.read_text("utf-8"))

    def do_load_policy(self) -> None:
        """Show the policy that was uploaded, frozen."""
        path, setup = self.uploads.finish(), self.setup
        policy = read_policies(setup.model_class, {"": path})[""]
        if (base := policy.arguments.get("policy", setup.policy)) not in setup.policies:
            raise ValueError(f"Cannot load {path.name}: {base} is no policy of {self.name}.")
        assert policy.overrides.file
        policy = policy.but(file=policy.overrides.file._replace(source=path.name))
        name = unique_name(path.name, setup.policies)
        policies = {**setup.policies, name: policy}
        self.change(setup.but(policies=policies, policy=name))

    def _prepare(self, setup: Setup, report: Report) -> None:
        try:
            view = self.make_view(setup, self.view)
        except Exception as error:
            report(Progress(""))  # cancels this job if the user has chosen another setup
            self.setup = self.view.setup if self.view else self._first_setup
            self.refuse(error)
        else:
            report(Progress(""))
            self.view = view
        if self.view:
            self.view.work(report)


def unique_name(name: str, taken: Mapping[str, object]) -> str:
    """Return the name, with a number added if the name is already taken."""
    numbered = (f"{name} ({number})" for number in range(2, len(taken) + 3))
    return next(each for each in (name, *numbered) if each not in taken)
