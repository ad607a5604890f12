"""The ways in which a user can name a city."""

import os
from typing import TypeAlias

from mesa_layered.rescue.city import City
from mesa_layered.rescue.generation import generate_city
from mesa_layered.rescue.maps import load_map

CitySource: TypeAlias = City | str | os.PathLike[str] | None


def city_from(source: CitySource) -> City:
    """Return the city itself, the map at a path, or for None the default city."""
    if source is None:
        return generate_city()
    if isinstance(source, City):
        return source
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"map must be a City or the path of a map, got {source!r}.")
    return load_map(source)
