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
        """Validate a value from the browser, and return it."""
        raise ValueError(f"{self.label} takes no value.")

    def to_data(self) -> dict[str, Any]:
        """Return the control as data for the browser."""
        return vars(self) | {"kind": type(self).__name__}


@dataclasses.dataclass(frozen=True)
class Number(Field):
    """An input box for a whole number."""

    least: int = 0
    most: int = MAX_SEED

    def check(self, value: Any) -> int:
        """See `Field`."""
        return checks.whole_number(self.label, value, self.least, self.most)


class Slider(Number):
    """A slider for a whole number."""


class Flag(Field):
    """A checkbox."""

    def check(self, value: Any) -> bool:
        """See `Field`."""
        return checks.flag(self.label, value)


@dataclasses.dataclass(frozen=True)
class Choice(Field):
    """A choice of one option from a list. The option None is shown as ``blank``."""

    options: Sequence[Any] = ()
    blank: str = "none"
    wide: bool = False

    def check(self, value: Any) -> Any:
        """See `Field`."""
        if value not in self.options:
            raise ValueError(f"{self.label} cannot be {value!r}. Choose from the list.")
        return value


class Choices(Choice):
    """A choice of any number of options from a list."""

    def check(self, value: Any) -> list[Any]:
        """See `Field`."""
        return [option for option in self.options if option in value]


@dataclasses.dataclass(frozen=True)
class Button(Field):
    """A button that sends the page the command ``name``."""

    enabled: bool = True


class File(Field):
    """A button that uploads a file, and then sends the page the command ``name``."""


class Folder(Field):
    """A button that uploads a map's folder, and then sends the page the command ``name``."""
