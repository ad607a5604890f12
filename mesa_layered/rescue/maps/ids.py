"""Looking up the items of a map by their ids."""

from collections.abc import Iterable
from pathlib import Path
from typing import Generic, TypeVar

Item = TypeVar("Item")


class IdTable(dict[object, Item], Generic[Item]):
    """A dictionary with clear errors for a duplicate id and for a missing id."""

    def __init__(self, noun: str, file: Path, items: Iterable[tuple[object, Item]]) -> None:
        self._noun = noun
        for id_, item in items:
            if id_ in self:
                raise ValueError(f"{file} has more than one {noun} with the id {id_}.")
            self[id_] = item

    def find(self, id_: object, referrer: object) -> Item:
        """Return the item with an id. ``referrer`` says, in an error, what refers to the id."""
        if id_ not in self:
            raise ValueError(f"{referrer} names the {self._noun} {id_}, which the map lacks.")
        return self[id_]
