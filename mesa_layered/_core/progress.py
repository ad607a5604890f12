"""Progress bars, on standard error so that results can be piped."""

import sys
from collections.abc import Iterator, Sequence
from typing import TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TextColumn

Item = TypeVar("Item")


def progress_bar(shown: bool, *, transient: bool = False) -> Progress:
    """Make a bar to use in a ``with`` statement."""
    _, *columns = Progress.get_default_columns()
    return Progress(
        TextColumn("{task.description}", markup=False),
        *columns,
        MofNCompleteColumn(),
        console=Console(stderr=True),
        disable=not shown,
        transient=transient,
    )


def counting(items: Sequence[Item], title: str, *, shown: bool) -> Iterator[Item]:
    """Yield items under a bar that only a terminal gets, and that goes when they end."""
    with progress_bar(shown and sys.stderr.isatty(), transient=True) as bar:
        yield from bar.track(items, description=title)
