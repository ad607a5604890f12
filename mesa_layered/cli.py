"""The ``mesa-layered`` command. Heavy imports wait inside the commands, to keep help quick."""

import ast
import atexit
import contextlib
import gc
import importlib
import re
import shlex
import sys
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

_WORDS = {"true": True, "false": False, "none": None}
_TOKEN = re.compile(r"""(?<![\w.])(?:"[^"]*"|'[^']*')|.""", re.DOTALL)  # quoted text is one
_GROUPED_DIGITS = re.compile(r"\s*[-+]?(0|[1-9]\d*),0\d+(\.\d*)?\s*")
_WORLDS = {"pursuit": "PursuitModel", "rescue": "RescueModel"}
_FAILED, _REFUSED, _INTERRUPTED = 1, 2, 130

_World = Annotated[
    str, typer.Argument(metavar="WORLD", help="pursuit, rescue, or path/to/model.py:Class.")
]
_Assignments = Annotated[
    list[str] | None,
    Option(
        "--set",
        metavar="NAME=V1,V2",
        help="A setting of the model, such as predators=4 or 'size=(20,30)'. "
        "Several values sweep. Repeatable.",
    ),
]
_Map = Annotated[
    str | None,
    Option(
        "--map", metavar="PATH", help="A RoboCup Rescue map's folder.  [default: a generated city]"
    ),
]
_Steps = Annotated[
    int | None, Option(metavar="N", help="The most steps in a run.  [default: until it stops]")
]


@app.callback()
def main() -> None:
    """Layered learning for the agents of Mesa models."""
    atexit.register(gc.freeze)  # or Python would spend half a second on collecting, just to exit


@app.command()
def compare(
    context: typer.Context,
    world: _World,
    policies: Annotated[
        list[str] | None,
        Option(metavar="A,B", help="Names, or files from train.  [default: the paper's, or all]"),
    ] = None,
    ablate: Annotated[
        bool, Option("--ablate", help="Compare one policy with itself less each of its layers.")
    ] = False,
    seeds: Annotated[int, Option(metavar="N", help="How many seeds to run.")] = 20,
    first_seed: Annotated[int, Option(metavar="K", help="The first seed.")] = 0,
    assignments: _Assignments = None,
    map_path: _Map = None,
    metrics: Annotated[
        list[str] | None,
        Option(metavar="A,B", help="The main one first.  [default: all collected]"),
    ] = None,
    lower_is_better: Annotated[
        list[str] | None, Option(metavar="A,B", help="The metrics of which less is better.")
    ] = None,
    baseline: Annotated[
        str | None, Option(metavar="P", help="The policy to judge by.  [default: the best]")
    ] = None,
    steps: _Steps = None,
    train_runs: Annotated[
        int, Option(metavar="N", help="Train through so many runs, then test frozen.")
    ] = 0,
    jobs: Annotated[
        int | None, Option(metavar="N", help="Processes.  [default: all cores, if it pays]")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="A Dask scheduler to run on.")
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="The folder for the results.  [default: results/WORLD]"),
    ] = None,
) -> None:
    """Compare policies on the same seeds, and write tables and a report.

    If it is interrupted, the same command takes up what is left.
    """
    with _exit_statuses():
        chosen = _split(*policies) if policies else None
        if ablate and len(chosen or ()) > 1:
            raise ValueError(f"--ablate takes one policy, got {len(chosen or ())}.")
        model, paper, settings = _open(world, assignments, map_path)

        from mesa_layered import experiments

        is_papers = paper and not (metrics or ablate)
        chosen = chosen or (paper.PAPER_POLICIES if paper and not ablate else None)
        place = experiments.Destination(
            out or Path("results", world.rpartition(":")[2]),
            or_next=out is None,
            command=_command(context),
            figures=paper.paper_figures if is_papers else None,
        )
        function: Any = experiments.ablate if ablate else experiments.compare
        comparison = function(
            model,
            chosen[0] if ablate and chosen else chosen,
            seeds=seeds,
            first_seed=first_seed,
            settings=paper.paper_settings(settings) if paper else settings,
            metrics=_split(*metrics) if metrics else None,
            lower_is_better=_split(*lower_is_better) if lower_is_better else None,
            steps=steps,
            train_runs=train_runs,
            out=place,
            jobs=jobs,
            scheduler=scheduler,
            baseline=baseline,
        )
    _show(comparison, paper if is_papers else None)


@app.command()
def train(
    world: _World,
    *,
    policy: Annotated[
        str | None,
        Option(metavar="P", help="A name, or a file to train further.  [default: the model's]"),
    ] = None,
    seed: Annotated[int, Option(metavar="K", help="Fixes the result.")] = 0,
    runs: Annotated[int, Option(metavar="N", help="How many runs the learners live through.")] = 1,
    assignments: _Assignments = None,
    map_path: _Map = None,
    steps: _Steps = None,
    out: Annotated[Path, Option(metavar="FILE", help="The file to write, such as team.json.")],
) -> None:
    """Train a policy into a file, for compare --policies or for load_policy.

    If it is interrupted, the same command goes on from its last checkpoint.
    """
    with _exit_statuses():
        model, _, settings = _open(world, assignments, map_path)

        from mesa_layered import experiments

        experiments.train(
            model, policy, out=out, seed=seed, runs=runs, settings=settings, steps=steps
        )
    typer.echo(f"The policy is in {out}")


@app.command()
def burn(
    *,
    map_path: _Map = None,
    ignite: Annotated[
        list[str] | None,
        Option(metavar="ID,ID", help="Buildings to set alight.  [default: the map's fires]"),
    ] = None,
    cycles: Annotated[int, Option(metavar="N", help="How long it burns.")] = 300,
    out: Annotated[Path, Option(metavar="FILE.csv", help="The file to write.")],
) -> None:
    """Let a city burn with no brigades, and write when each building ignites and burns out."""
    from mesa_layered._core import saved

    with _exit_statuses():
        if not all(part.removeprefix("-").isdecimal() for part in _split(*ignite or ())):
            raise ValueError(f"--ignite takes the ids of buildings, such as 12,34, got {ignite!r}.")
        saved.check_target(out, b"building_id,ignition_cycle,")

        ids = map(int, _split(*ignite)) if ignite else None
        events = _load("rescue").burn(map_path, ids, cycles)
        saved.write_whole(out, events.to_csv(index=False))
    ignited, burnt_out = events[["ignition_cycle", "burnout_cycle"]].count()
    typer.echo(
        f"{ignited:,} of {len(events):,} buildings ignited, {burnt_out:,} burnt out. Wrote {out}"
    )


@app.command("app")
def open_app(
    *,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Whoever reaches it can run code as you.")
    ] = "localhost",
    port: Annotated[int, Option(metavar="N", min=1, max=65535, help="The port.")] = 8765,
    browser: Annotated[bool, Option(help="Whether to open a browser.")] = True,
    fetch_assets: Annotated[
        bool, Option("--fetch-assets", help="Only get Solara's scripts with npm, for use offline.")
    ] = False,
) -> None:
    """Watch agents learn in a browser, and ask them why."""
    with _exit_statuses():
        from mesa_layered.ui import server

        if fetch_assets:
            typer.echo(f"The app now needs no internet. Its scripts are in {server.fetch_assets()}")
            return
        server.require_free(host, port)
    server.serve(host, port, browser)


def _open(
    world: str, assignments: list[str] | None, map_path: str | None
) -> tuple[Any, Any, dict[str, Any]]:
    """Return the model, its package if it is built in, and the settings."""
    from mesa_layered._core import checks

    settings = _parse_settings(assignments or [])
    if map_path is not None:
        if world == "pursuit" or "map" in settings:
            raise ValueError("--map is for the rescue world, and not together with --set map=.")
        settings["map"] = [map_path]
    if ".py" in world:
        _load("experiments")
        return world, None, settings
    package = _load(checks.one_of("world", world, [*_WORLDS, "path/to/model.py:Class"]))
    return getattr(package, _WORLDS[world]), package, settings


def _load(part: str) -> Any:
    """Import a part of the package. That makes no garbage, so looking for it is time lost."""
    if sys.stderr.isatty():
        typer.echo("Loading Mesa and Numba.", err=True)
    gc.disable()
    try:
        return importlib.import_module(f"mesa_layered.{part}")
    finally:
        gc.freeze()
        gc.enable()


def _show(comparison: Any, paper: Any) -> None:
    from rich.console import Console, Group

    from mesa_layered.experiments.report import describe_failures
    from mesa_layered.experiments.results.tables import terminal_tables

    failures = describe_failures(comparison)
    whole = paper and not failures
    Console().print(
        paper.paper_tables(comparison) if whole else Group(*terminal_tables(comparison))
    )
    typer.echo(
        f"\n{comparison.verdict()}\n\nWrote report.html, runs.csv and more to {comparison.folder}"
    )
    if failures:
        where = comparison.folder / "failures.txt"
        typer.echo("\nThe first run that failed had {}:\n{}".format(*failures[0]), err=True)
        typer.echo(f"All are in {where}. The same command tries them again.", err=True)
        raise typer.Exit(_FAILED)


def _command(context: typer.Context) -> str:
    """Write out the command, less the options that change no result."""
    words = ["mesa-layered", "compare", context.params["world"]]
    for option in context.command.params[1:]:
        value = context.params[option.name or ""]
        if option.name not in ("jobs", "scheduler", "out") and value and value != option.default:
            for each in value if isinstance(value, list | tuple) else [value]:
                words += [option.opts[0]] if each is True else [option.opts[0], str(each)]
    return shlex.join(words)


@contextlib.contextmanager
def _exit_statuses() -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, OSError, KeyboardInterrupt) as error:
        stopped = isinstance(error, KeyboardInterrupt)
        notes = getattr(error, "__notes__", [])
        typer.echo(" ".join(["Interrupted." if stopped else f"Error: {error}", *notes]), err=True)
        raise typer.Exit(_INTERRUPTED if stopped else _FAILED if notes else _REFUSED) from None


def _parse_settings(assignments: list[str]) -> dict[str, list[Any]]:
    settings = {}
    for assignment in assignments:
        name, _, values = assignment.partition("=")
        name = name.strip().replace("-", "_")
        if not name or not (parts := _split_values(assignment, values)):
            raise ValueError(f"--set takes NAME=VALUE, such as predators=4, got {assignment!r}.")
        if name in settings:
            raise ValueError(f"--set gives {name} twice. To sweep it, write {name}=V1,V2.")
        settings[name] = [_parse_value(part) for part in parts]
    return settings


def _split(*texts: str) -> list[str]:
    return [part.strip() for part in ",".join(texts).split(",") if part.strip()]


def _split_values(assignment: str, text: str) -> list[str]:
    """Split at the commas that are outside brackets and quotes."""
    parts, depth = [""], 0
    for token in _TOKEN.findall(text):
        if token in ("(", "[", "{"):
            depth += 1
        elif token in (")", "]", "}"):
            depth -= 1
        if token == "," and not depth:
            parts.append("")
        else:
            parts[-1] += token
    if depth:
        raise ValueError(f"--set {assignment} has a bracket without its partner. Quote the value.")
    if ambiguous := next(filter(_GROUPED_DIGITS.fullmatch, map(",".join, pairwise(parts))), None):
        raise ValueError(
            f"--set {assignment} is ambiguous: {ambiguous} may be one number or two. Write a "
            "number without commas, as in 10000 or 0.05, and the values of a sweep without "
            "leading zeros."
        )
    return [part.strip() for part in parts if part.strip()]


def _parse_value(text: str) -> Any:
    try:
        return _WORDS[text.lower()] if text.lower() in _WORDS else ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text
