"""Saved state: versioned JSON with a checksum, written whole or not at all. It holds no code."""

import contextlib
import hashlib
import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_FORMAT = "mesa-layered"
_VERSION = 1
_MAX_BYTES = 1_000_000_000


def check_target(path: str | os.PathLike[str], earlier: bytes) -> None:
    """Refuse to write over anything but an empty file, or one that starts as ours do."""
    path = Path(path).expanduser()
    if not path.exists():
        return
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(200)
        if not start or b"".join(earlier.split()) in b"".join(start.split()):
            return
    raise ValueError(
        f"{path} exists, and is not an earlier file of this kind. Choose another name."
    )


def write_whole(path: str | os.PathLike[str], text: str) -> None:
    """Write a file so that a crash or a full disk leaves the earlier one as it was."""
    path = Path(path).expanduser().resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=path.parent) as folder:
        draft = Path(folder, path.name)
        with draft.open("w", encoding="utf-8", newline="") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)


def save(path: str | os.PathLike[str], kind: str, content: Any) -> None:
    """Save plain data."""
    header = {"format": _FORMAT, "version": _VERSION, "kind": kind, "sha256": _checksum(content)}
    check_target(path, json.dumps({"format": _FORMAT})[:-1].encode())
    write_whole(path, json.dumps(header | {"content": content}) + "\n")


@contextlib.contextmanager
def loading(path: str | os.PathLike[str], kind: str) -> Iterator[Any]:
    """Give what `save` saved. Whatever goes wrong in making sense of it names the file."""
    try:
        yield _read(Path(path).expanduser(), kind)
    except (OSError, ValueError) as error:
        raise ValueError(f"Cannot load {path}: {error}") from None
    except (LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise ValueError(f"Cannot load {path}: it is damaged ({error!r}).") from None


def _read(path: Path, kind: str) -> Any:
    if path.stat().st_size > _MAX_BYTES:
        raise ValueError(f"it is larger than the limit of {_MAX_BYTES:,} bytes.")
    try:
        data = json.loads(path.read_bytes())
    except ValueError:
        raise ValueError("it is cut short, or was not saved by mesa-layered.") from None
    if not isinstance(data, dict) or data.get("format") != _FORMAT:
        raise ValueError("it was not saved by mesa-layered.")
    if data["version"] > _VERSION:
        raise ValueError(f"its format, {data['version']}, is newer. Upgrade mesa-layered.")
    if data["kind"] != kind:
        raise ValueError(f"it holds a {data['kind']}, not a {kind}.")
    if data["sha256"] != _checksum(data["content"]):
        raise ValueError("it is damaged or edited, as its checksum does not match.")
    return data["content"]


def _checksum(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
