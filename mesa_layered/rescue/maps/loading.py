"""Getting a city from what the user gives: a `City`, the path of a map, or nothing."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeAlias

from mesa_layered.rescue.city import City
from mesa_layered.rescue.generation import generate_city
from mesa_layered.rescue.maps.gml import read_gml
from mesa_layered.rescue.maps.legacy import read_legacy

CitySource: TypeAlias = City | str | os.PathLike[str] | None


class _Format(NamedTuple):
    """A file format for maps.

    Attributes:
        read: The reader. It takes the map's name and a path for each file, or None for a missing
            file.
        required: The names of the files that a map must have.
        optional: The names of the files that a map may have.
        suffix: Any file with this suffix can replace the first required file.
    """

    read: Callable[..., City]
    required: tuple[str, ...]
    optional: tuple[str, ...]
    suffix: str | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return self.required + self.optional


_FORMATS = (
    _Format(read_gml, ("map.gml",), ("scenario.xml",), ".gml"),
    _Format(
        read_legacy, ("building.bin", "node.bin", "road.bin", "gisini.txt"), ("blockades.lst",)
    ),
)
_MAX_BYTES = 500_000_000


def load_map(path: str | os.PathLike[str]) -> City:
    """Read a RoboCup Rescue map, legacy or GML, from its folder or from one of its files.

    Raises:
        ValueError: The map is missing, damaged or of another kind.
    """
    format_, files = _find_files(Path(path).expanduser())
    stamps = []
    for file in filter(None, files):
        status = file.stat()
        if status.st_size > _MAX_BYTES:
            raise ValueError(f"{file} is larger than the limit of {_MAX_BYTES:,} bytes.")
        stamps.append((status.st_ino, status.st_size, status.st_ctime_ns))
    return _read(format_, files, tuple(stamps))


@functools.lru_cache(maxsize=4)
def _read(format_: _Format, files: tuple[Path, ...], stamps: object) -> City:
    """Read a map. The result is cached until the files' ``stamps`` change."""
    folder = files[0].absolute().parent
    name = folder.parent.name if folder.name == "map" else folder.name
    return format_.read(name, *files)


def _find_files(path: Path) -> tuple[_Format, tuple[Path | None, ...]]:
    if not path.exists():
        raise ValueError(f"There is no map at {path}. Give the folder that holds its files.")
    found = _files_in(path if path.is_dir() else path.parent)
    if path.is_dir():
        if not any(found.keys() & x.names for x in _FORMATS) and (path / "map").is_dir():
            found = _files_in(path / "map")  # the layout of the simulator's own maps
        formats = [x for x in _FORMATS if found.keys() & x.required]
        formats += [x for x in _FORMATS if found.keys() & x.optional]
    elif formats := [x for x in _FORMATS if x.suffix == path.suffix.lower()]:
        found[formats[0].required[0]] = path
    else:
        formats = [x for x in _FORMATS if path.name.lower() in x.names]
    missing = [name for x in formats[:1] for name in x.required if name not in found]
    if missing or not formats:
        lack = f": it lacks {', '.join(missing)}" if missing else ""
        needs = ", or one with ".join(", ".join(x.required) for x in _FORMATS)
        raise ValueError(f"{path} is not a RoboCup Rescue map{lack}. Give a folder with {needs}.")
    return formats[0], tuple(found.get(name) for name in formats[0].names)


def _files_in(folder: Path) -> dict[str, Path]:
    return {file.name.lower(): file for file in folder.iterdir() if file.is_file()}


def city_from(source: CitySource) -> City:
    """Return the city itself, the map at a path, or for None the default city."""
    if source is None:
        return generate_city()
    if isinstance(source, City):
        return source
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"map must be a City or the path of a map, got {source!r}.")
    return load_map(source)
