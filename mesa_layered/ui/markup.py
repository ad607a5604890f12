"""Rendering HTML with the macros of web/panels.html, which escape the user's text."""

import functools
import math
from importlib import resources
from typing import Any

import jinja2


def render(macro: str, *arguments: Any, **more: Any) -> str:
    """Call one macro. The result can be passed to another macro without being escaped again."""
    return getattr(_panels(), macro)(*arguments, **more)


def style_sheet(name: str) -> str:
    """Read one of the style sheets."""
    return resources.files(__package__).joinpath(f"web/{name}.css").read_text("utf-8")


@functools.cache
def _panels() -> Any:
    loader = jinja2.PackageLoader(__package__, "web")
    pages = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    pages.filters["short"] = _short
    return pages.get_template("panels.html").module


def _short(number: float) -> str:
    if not math.isfinite(number):
        return "-"
    return f"{number:,.0f}" if 100 <= abs(number) < 1e6 else f"{number + 0:.3g}"
