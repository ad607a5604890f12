"""Progress bars, on standard error so that results can be piped."""

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TextColumn


def progress_bar(shown: bool) -> Progress:
    """Make a bar to use in a ``with`` statement."""
    _, *columns = Progress.get_default_columns()
    return Progress(
        TextColumn("{task.description}", markup=False),
        *columns,
        MofNCompleteColumn(),
        console=Console(stderr=True),
        disable=not shown,
    )
