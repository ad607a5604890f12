"""The page that runs a small comparison, and offers its report."""

import functools
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mesa_layered.experiments import Destination, compare
from mesa_layered.experiments._execution.plan import MAX_SEED
from mesa_layered.ui.fields import Button, Choice, Choices, Field, Number
from mesa_layered.ui.markup import render
from mesa_layered.ui.page import FIRST_TIME, Page
from mesa_layered.ui.setup import Setup
from mesa_layered.ui.worker import Progress, Report
from mesa_layered.ui.world_page import WorldPage

_MOST_SEEDS = 200
_CAPTION = (
    "Every policy meets the same scenarios, one for each seed. The report says which differences "
    "are more than luck."
)


class ComparePage(Page):
    """Compares the policies of a world's page, loaded and edited ones included.

    Attributes:
        result: The last report, as HTML.
    """

    def __init__(self, worlds: Mapping[str, WorldPage[Any]]) -> None:
        super().__init__()
        self._worlds = worlds
        self._folder: Path | None = None
        self._common: dict[str, Any] = {"world": next(iter(worlds)), "seeds": 10, "first_seed": 0}
        self._by_world = {
            name: {**page.setup.settings, **page.first_comparison} for name, page in worlds.items()
        }
        self._opened = False
        self._reported: dict[str, Any] | None = None
        self.result = ""

    @property
    def caption(self) -> str:
        """The text above the report, as HTML."""
        if self.worker.progress is not None or self._reported == self._values():
            return _CAPTION
        earlier = "The report below is of other settings. " if self.result else ""
        return f"{_CAPTION} <b>{earlier}Press Run to start, or to go on after a pause.</b>"

    def fields(self) -> list[Field]:
        """See `Page`."""
        page, values = self._worlds[self._common["world"]], self._values()
        running = self.worker.progress is not None
        fields: list[Field] = [
            Choice("world", "World", values["world"], list(self._worlds), wide=True),
            Choices("policies", "Policies", values["policies"], list(page.setup.policies)),
            *page.settings_form(values),
            Number("seeds", "Seeds", values["seeds"], 2, _MOST_SEEDS),
            Number("first_seed", "First seed", values["first_seed"], 0, MAX_SEED - _MOST_SEEDS),
            Button("pause", "Pause") if running else Button("run", "Run"),
        ]
        if self.result:
            fields += [Button("report", "Save report"), Button("runs", "Save runs.csv")]
        return fields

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
        """Start a comparison, or resume the paused comparison."""
        values = self._values()
        setup = self._worlds[values["world"]].setup
        policies = {k: v for k, v in setup.policies.items() if k in values["policies"]}
        if not policies:
            raise ValueError("Tick at least one policy.")
        settings = {name: self.field(name).check(values[name]) for name in setup.settings}
        setup, self.message = setup.but(policies=policies, settings=settings), ""
        self.worker.start(functools.partial(self._compare, setup, values), text)

    def do_pause(self) -> None:
        """Stop the comparison. The finished runs are kept."""
        self.worker.stop()

    def do_report(self) -> None:
        """Send the report to the browser as a download."""
        self._offer("report.html")

    def do_runs(self) -> None:
        """Send the table of runs to the browser as a download."""
        self._offer("runs.csv")

    def _values(self) -> dict[str, Any]:
        return self._common | self._by_world[self._common["world"]]

    def _offer(self, name: str) -> None:
        if self._folder:
            self.offer(name, (self._folder / name).read_text("utf-8"))

    def _command(self, setup: Setup, values: dict[str, Any]) -> str:
        """Return the equivalent shell command, for a folder with the user's map and policies."""
        page = self._worlds[values["world"]]
        names = [page.file_name(x) if setup.policies[x].overrides else x for x in setup.policies]
        words = ["mesa-layered", "compare", page.world, "--policies", ",".join(names)]
        words += ["--seeds", str(values["seeds"]), "--first-seed", str(values["first_seed"])]
        if page.steps:
            words += ["--steps", str(page.steps)]
        for name, value in setup.arguments.items():
            if value is not None:
                words += ["--map", value.name] if name == "map" else ["--set", f"{name}={value}"]
        command = shlex.join(words)
        if any(name.endswith(".json") for name in names):
            command += "  # after Save policy for each file"
        return command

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
            out=Destination(self.uploads.root / "comparison", True, self._command(setup, values)),
            steps=self._worlds[values["world"]].steps,
            jobs=1,
            progress=count,
        )
        assert comparison.folder
        self._folder, self._reported = comparison.folder, values
        self.result = render("report", (comparison.folder / "report.html").read_text("utf-8"))
