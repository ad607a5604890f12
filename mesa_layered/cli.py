"""The ``mesa-layered`` command. Heavy imports wait inside the commands, to keep help quick."""

import ast
import contextlib
import importlib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

_WORDS = {"true": True, "false": False, "none": None}
_FIGURES = {"pursuit": "captures.png, energy.png", "rescue": "score.png"}

_Map = Annotated[
    str | None,
    typer.Option(
        "--map", metavar="PATH", help="A RoboCup Rescue map's folder.  [default: a generated city]"
    ),
]


@app.callback()
def main() -> None:
    """Layered learning for the agents of Mesa models."""


@app.command()
def compare(
    world: Annotated[
        str, typer.Argument(metavar="WORLD", help="The world to run: pursuit or rescue.")
    ],
    policies: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="The policies to compare.  [default: all]"),
    ] = None,
    seeds: Annotated[int, typer.Option(metavar="N", help="How many seeds to run.")] = 20,
    first_seed: Annotated[int, typer.Option(metavar="K", help="The first seed.")] = 0,
    assignments: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="NAME=V1,V2",
            help="A setting of the model, such as predators=4. Several values sweep. Repeatable.",
        ),
    ] = None,
    map_path: _Map = None,
    jobs: Annotated[
        int | None, typer.Option(metavar="N", help="Processes.  [default: all cores, if it pays]")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The folder for the results.  [default: results/WORLD]"),
    ] = None,
) -> None:
    """Compare policies on the same seeds, and write tables and plots."""
    from rich.console import Console

    from mesa_layered import checks

    with _refusing_bad_input():
        checks.one_of("world", world, _FIGURES)
        settings = _parse_settings(assignments or [])
        if map_path is not None:
            if world != "rescue" or "map" in settings:
                raise ValueError("--map is for the rescue world, and not together with --set map=.")
            settings["map"] = [map_path]
        package = importlib.import_module(f"mesa_layered.{world}")
        comparison, folder = package.reproduce(
            package.POLICIES if not policies else _split(*policies),
            seeds=seeds,
            first_seed=first_seed,
            settings=settings,
            jobs=jobs,
            out=out,
        )
    Console().print(package.paper_tables(comparison))
    typer.echo(f"Wrote runs.csv, {_FIGURES[world]} and summary.csv to {folder}")


@app.command()
def burn(
    *,
    map_path: _Map = None,
    ignite: Annotated[
        list[str] | None,
        typer.Option(metavar="ID,ID", help="Buildings to set alight.  [default: the map's fires]"),
    ] = None,
    cycles: Annotated[int, typer.Option(metavar="N", help="How long it burns.")] = 300,
    out: Annotated[Path, typer.Option(metavar="FILE.csv", help="The file to write.")],
) -> None:
    """Let a city burn with no brigades, and write when each building ignites and burns out."""
    from mesa_layered import saved

    with _refusing_bad_input():
        if not all(part.removeprefix("-").isdecimal() for part in _split(*ignite or ())):
            raise ValueError(f"--ignite takes the ids of buildings, such as 12,34, got {ignite!r}.")
        saved.check_target(out, earlier=b"building_id,ignition_cycle,")

        from mesa_layered import rescue

        ids = map(int, _split(*ignite)) if ignite else None
        events = rescue.burn(map_path, ids, cycles)
        saved.write_whole(out, events.to_csv(index=False))
    ignited, burnt_out = events[["ignition_cycle", "burnout_cycle"]].count()
    typer.echo(
        f"{ignited:,} of {len(events):,} buildings ignited, {burnt_out:,} burnt out. Wrote {out}"
    )


@contextlib.contextmanager
def _refusing_bad_input() -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(2) from None


def _parse_settings(assignments: list[str]) -> dict[str, list[Any]]:
    settings = {}
    for assignment in assignments:
        name, _, values = assignment.partition("=")
        name = name.strip().replace("-", "_")
        if not name or not _split(values):
            raise ValueError(f"--set takes NAME=VALUE, such as predators=4, got {assignment!r}.")
        if name in settings:
            raise ValueError(f"--set gives {name} twice. To sweep it, write {name}=V1,V2.")
        settings[name] = [_parse_value(value) for value in _split(values)]
    return settings


def _split(*texts: str) -> list[str]:
    return [part.strip() for part in ",".join(texts).split(",") if part.strip()]


def _parse_value(text: str) -> Any:
    try:
        return _WORDS[text.lower()] if text.lower() in _WORDS else ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text
