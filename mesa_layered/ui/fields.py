"""The controls of a form, as plain data."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from mesa_layered._core import checks
from mesa_layered.experiments._execution.plan import MAX_SEED


@dataclasses.dataclass(frozen=True)
class Field:
    """A control. Its ``kind`` is the branch of web/form.vue that draws it."""

    name: str
    label: str
    value: Any = None

    def check(self, value: Any) -> Any:
        """Return a value from the browser, if the control can have it."""
        raise ValueError(f"{self.label} takes no value.")

    def to_data(self) -> dict[str, Any]:
        """Describe it for the browser."""
        return vars(self) | {"kind": type(self).__name__}


@dataclasses.dataclass(frozen=True)
class Number(Field):
    """A box for a whole number."""

    least: int = 0
    most: int = MAX_SEED

    def check(self, value: Any) -> int:
        """See `Field`."""
        return checks.whole_number(self.label, value, self.least, self.most)


class Slider(Number):
    """A slider for a whole number."""


class Flag(Field):
    """A box to tick."""

    def check(self, value: Any) -> bool:
        """See `Field`."""
        return checks.flag(self.label, value)


@dataclasses.dataclass(frozen=True)
class Choice(Field):
    """One of some options. An option None reads as ``blank``."""

    options: Sequence[Any] = ()
    blank: str = "none"
    wide: bool = False

    def check(self, value: Any) -> Any:
        """See `Field`."""
        if value not in self.options:
            raise ValueError(f"{self.label} cannot be {value!r}. Choose from the list.")
        return value


class Choices(Choice):
    """Any of some options."""

    def check(self, value: Any) -> list[Any]:
        """See `Field`."""
        return [option for option in self.options if option in value]


@dataclasses.dataclass(frozen=True)
class Button(Field):
    """Gives the page the command of its name."""

    enabled: bool = True


class File(Field):
    """Uploads a file, and then gives the page the command of its name."""


class Folder(Field):
    """Uploads the files of a map's folder, and then gives the page the command of its name."""
