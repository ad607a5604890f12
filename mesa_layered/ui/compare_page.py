"""The page that runs a small comparison, and offers its report."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mesa_layered.experiments import Destination, compare
from mesa_layered.experiments.plan import MAX_SEED
from mesa_layered.ui.fields import Button, Choice, Choices, Field, Number
from mesa_layered.ui.markup import render
from mesa_layered.ui.page import FIRST_TIME, Page
from mesa_layered.ui.setup import Setup
from mesa_layered.ui.worker import Progress, Report
from mesa_layered.ui.world_page import WorldPage

_MOST_SEEDS = 200
_FIRST_CHOICES = {
    "pursuit": (["greedy", "auction", "inner-ga", "layered-ga"], {"generations": 150}),
    "rescue": (["none", "nearest", "sector", "neuro-fuzzy"], {}),
}


class ComparePage(Page):
    """Compares the policies of a world's page, loaded and edited ones included.

    Attributes:
        result: The last report, as HTML.
    """

    caption = (
        "Every policy meets the same scenarios, one for each seed. The report says which "
        "differences are more than luck."
    )

    def __init__(self, worlds: Mapping[str, WorldPage[Any]]) -> None:
        super().__init__()
        self._worlds = worlds
        self._folder: Path | None = None
        self._common: dict[str, Any] = {"world": "pursuit", "seeds": 10, "first_seed": 0}
        self._by_world = {
            name: {"policies": policies, **worlds[name].setup.settings, **settings}
            for name, (policies, settings) in _FIRST_CHOICES.items()
        }
        self._opened = False
        self.result = ""

    def fields(self) -> list[Field]:
        """See `Page`."""
        page, values = self._worlds[self._common["world"]], self._values()
        running = self.worker.progress is not None
        return [
            Choice("world", "World", values["world"], list(self._worlds), wide=True),
            Choices("policies", "Policies", values["policies"], list(page.setup.policies)),
            *page.settings_form(values),
            Number("seeds", "Seeds", values["seeds"], 2, _MOST_SEEDS),
            Number("first_seed", "First seed", values["first_seed"], 0, MAX_SEED - _MOST_SEEDS),
            Button("pause", "Pause") if running else Button("run", "Run"),
            *[Button("report", "Save report"), Button("runs", "Save runs.csv")] * bool(self.result),
        ]

    def open(self) -> None:
        """See `Page`."""
        if not self._opened:
            self._opened = True
            self.do_run(FIRST_TIME)

    def do_set(self, name: str, value: Any) -> None:
        """Change a setting of the next comparison."""
        home = self._common if name in self._common else self._by_world[self._common["world"]]
        home[name], self.message = self.field(name).check(value), ""

    def do_run(self, text: str = "Getting ready.") -> None:
        """Start a comparison, or take up the one that was paused."""
        values = self._values()
        setup = self._worlds[values["world"]].setup
        policies = {k: v for k, v in setup.policies.items() if k in values["policies"]}
        if not policies:
            raise ValueError("Tick at least one policy.")
        settings = {name: self.field(name).check(values[name]) for name in setup.settings}
        setup, self.message = setup.but(policies=policies, settings=settings), ""
        self.worker.start(functools.partial(self._compare, setup, values), text)

    def do_pause(self) -> None:
        """Stop. The runs so far are kept."""
        self.worker.stop()

    def do_report(self) -> None:
        """Give the browser the report."""
        self._offer("report.html")

    def do_runs(self) -> None:
        """Give the browser the table of runs."""
        self._offer("runs.csv")

    def _values(self) -> dict[str, Any]:
        return self._common | self._by_world[self._common["world"]]

    def _offer(self, name: str) -> None:
        if self._folder:
            self.offer(name, (self._folder / name).read_text("utf-8"))

    def _compare(self, setup: Setup, values: dict[str, Any], report: Report) -> None:
        def count(done: int, total: int) -> None:
            text = f"Run {done:,} of {total:,}." if done < total else "Writing the report."
            report(Progress(text, done / total))

        comparison = compare(
            setup.model_class,
            setup.policies,
            seeds=values["seeds"],
            first_seed=values["first_seed"],
            settings=setup.arguments,
            out=Destination(self.uploads.root / "comparison", or_next=True),
            jobs=1,
            progress=count,
        )
        assert comparison.folder
        self._folder = comparison.folder
        self.result = render("report", (comparison.folder / "report.html").read_text("utf-8"))
