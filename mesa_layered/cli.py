"""The ``mesa-layered`` command. Heavy imports wait inside the commands, to keep help quick."""

import ast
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


@app.callback()
def main() -> None:
    """Layered learning for the agents of Mesa models."""


@app.command()
def compare(
    world: Annotated[str, typer.Argument(metavar="WORLD", help="The world to run: pursuit.")],
    policies: Annotated[
        str | None, typer.Option(metavar="A,B", help="The policies to compare.  [default: all]")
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

    try:
        checks.one_of("world", world, ["pursuit"])
        settings = _parse_settings(assignments or [])

        from mesa_layered import pursuit

        comparison, folder = pursuit.reproduce(
            pursuit.POLICIES if policies is None else _split(policies),
            seeds=seeds,
            first_seed=first_seed,
            settings=settings,
            jobs=jobs,
            out=out,
        )
    except (ValueError, TypeError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(2) from None
    Console().print(pursuit.paper_tables(comparison))
    typer.echo(f"Wrote runs.csv, summary.csv, captures.png and energy.png to {folder}")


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


def _split(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def _parse_value(text: str) -> Any:
    try:
        return _WORDS[text.lower()] if text.lower() in _WORDS else ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text
