"""Putting an error from a user's model into words."""

import traceback
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


def describe_error(error: BaseException) -> str:
    """Return the kind of an error, its message, and the last line on its way that is not ours."""
    frames = list(traceback.extract_tb(error.__traceback__))
    frames = [x for x in frames if not Path(x.filename).is_relative_to(_PACKAGE)] or frames
    place = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{'' if isinstance(error, SyntaxError) else place}"


def is_interrupt(error: BaseException | None) -> bool:
    """Tell whether an error is Ctrl-C, which compiled code turns into others."""
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__cause__ or error.__context__
    return error is not None
