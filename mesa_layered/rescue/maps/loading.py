"""Finding the files of a map, and choosing the reader."""

import functools
import os
from pathlib import Path

from mesa_layered.rescue.city import City
from mesa_layered.rescue.maps.gml import read_gml
from mesa_layered.rescue.maps.legacy import read_legacy

_LEGACY = ("building.bin", "node.bin", "road.bin", "gisini.txt", "blockades.lst")
_GML = ("map.gml", "scenario.xml")
_OPTIONAL = ("blockades.lst", "scenario.xml")
_MAX_BYTES = 500_000_000


def load_map(path: str | os.PathLike[str]) -> City:
    """Read a RoboCup Rescue map, legacy or GML, from its folder or from one of its files.

    Raises:
        ValueError: The map is missing, damaged or of another kind.
    """
    files = _find_files(Path(path).expanduser())
    stamps = []
    for file in filter(None, files):
        status = file.stat()
        if status.st_size > _MAX_BYTES:
            raise ValueError(f"{file} is larger than the limit of {_MAX_BYTES:,} bytes.")
        stamps.append((status.st_ino, status.st_size, status.st_ctime_ns))
    return _read(files, tuple(stamps))


@functools.lru_cache(maxsize=4)
def _read(files: tuple[Path, ...], stamps: object) -> City:
    """Read files once for all the models of a batch, and again if their ``stamps`` change."""
    folder = files[0].absolute().parent
    name = folder.parent.name if folder.name == "map" else folder.name
    return read_gml(name, *files) if len(files) == len(_GML) else read_legacy(name, *files)


def _find_files(path: Path) -> tuple[Path | None, ...]:
    if not path.exists():
        raise ValueError(f"There is no map at {path}. Give the folder that holds its files.")
    found = _files_in(path if path.is_dir() else path.parent)
    names: tuple[str, ...]
    if path.is_dir():
        if not found.keys() & {*_LEGACY, *_GML} and (path / "map").is_dir():
            found = _files_in(path / "map")  # where the simulator's own maps keep theirs
        names = _GML if found.keys() & {"map.gml"} or not found.keys() & set(_LEGACY) else _LEGACY
    elif path.suffix.lower() == ".gml":
        names, found["map.gml"] = _GML, path
    else:
        names = next((names for names in (_LEGACY, _GML) if path.name.lower() in names), ("?",))
    if missing := [name for name in names if name not in found and name not in _OPTIONAL]:
        lack = f": it lacks {', '.join(missing)}" if found.keys() & set(names) else ""
        raise ValueError(
            f"{path} is not a RoboCup Rescue map{lack}. Give a folder with map.gml, "
            f"or one with {', '.join(_LEGACY[:4])}."
        )
    return tuple(found.get(name) for name in names)


def _files_in(folder: Path) -> dict[str, Path]:
    return {file.name.lower(): file for file in folder.iterdir() if file.is_file()}
