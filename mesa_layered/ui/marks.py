"""Pictures as lists of marks, which web/stage.vue paints. Paths are SVG's, so y points down."""

import dataclasses
import json
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from numpy.typing import NDArray

Mark: TypeAlias = dict[str, Any]
Point: TypeAlias = Sequence[float] | NDArray[Any]
"""An x and a y in the world, where y points up."""

# Symbols fill the square from -1 to 1.
CIRCLE = "M-1 0a1 1 0 1 0 2 0a1 1 0 1 0-2 0z"
SQUARE = "M-1-1h2v2h-2z"
DIAMOND = "M0-1L1 0L0 1L-1 0z"
CROSS = "M-1-1L1 1M1-1L-1 1"
PLUS = "M-.33-1h.66v.67h.67v.66h-.67v.67h-.66v-.67h-.67v-.66h.67z"
STAR = "M0-1L.24-.32L.95-.31L.38.12L.59.81L0 .4L-.59.81L-.38.12L-.95-.31L-.24-.32z"
LINE = "M-1 0h2"


@dataclasses.dataclass(frozen=True)
class Style:
    """The appearance of one kind of object, in the picture and the legend. Widths are in pixels."""

    label: str
    fill: str | None = None
    stroke: str | None = None
    width: float = 1
    symbol: str = SQUARE
    dashed: bool = False

    def at(self, places: Iterable[Point], radius: float, pixels: float = 0) -> Mark:
        """Draw the symbol at places, with a radius in world units and a minimum in pixels."""
        return self._mark(path=self.symbol, at=_flipped(places), radius=radius, pixels=pixels)

    def along(self, lines: Iterable[Sequence[Point]]) -> Mark:
        """Draw lines through points."""
        return self._mark(path="".join(map(path_through, lines)))

    def _on_shapes(self, shapes: Iterable[int]) -> Mark:
        """Paint some of the scene's shapes."""
        return self._mark(shapes=list(shapes))

    def but(self, **changes: Any) -> "Style":
        """Return a copy of the style with some fields changed."""
        return dataclasses.replace(self, **changes)

    def _mark(self, **where: Any) -> Mark:
        look = {"fill": self.fill, "stroke": self.stroke, "width": self.width}
        return look | {"dashed": self.dashed} | where


def labels(texts: Iterable[object], places: Iterable[Point], height: float) -> Mark:
    """Draw white text labels. They are hidden when they would be too small to read."""
    return {"texts": list(map(str, texts)), "at": _flipped(places), "height": height}


def _flipped(places: Iterable[Point]) -> list[Point]:
    return [(float(f"{x:.6g}"), float(f"{-y:.6g}")) for x, y in places]


def path_through(points: Sequence[Point]) -> str:
    """Return the SVG path of a line through points."""
    return "M" + "L".join(f"{x:.6g} {-y:.6g}" for x, y in points) if len(points) else ""


def scene(
    low: Point, high: Point, marks: list[Mark], shapes: Iterable[Sequence[Point]] = ()
) -> str:
    """Return the static background as one JSON string, so that Vue does not traverse it."""
    box = [low[0], -high[1], high[0] - low[0], high[1] - low[1]]
    outlines = [f"{path_through(corners)}z" for corners in shapes]
    return json.dumps({"box": box, "shapes": outlines, "marks": marks})
