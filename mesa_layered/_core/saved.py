"""Saved state: versioned JSON with a checksum, written whole or not at all. It holds no code."""

import contextlib
import hashlib
import json
import os
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_FORMAT = "mesa-layered"
_VERSION = 2
_MAX_BYTES = 1_000_000_000


def check_target(path: str | os.PathLike[str], *earlier: bytes) -> None:
    """Refuse to write over anything but an empty file, or one that starts as ours do."""
    path = Path(path).expanduser()
    if not path.exists():
        return
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(200)
        if not start or any(b"".join(x.split()) in b"".join(start.split()) for x in earlier):
            return
    raise ValueError(
        f"{path} exists, and is not an earlier file of this kind. Choose another name."
    )


def check_writable(folder: Path) -> None:
    """Refuse a folder that could not be made or written to."""
    parent = next(p for p in (folder, *folder.absolute().parents) if os.path.exists(p))  # noqa: PTH110
    if not parent.is_dir() or not os.access(parent, os.W_OK | os.X_OK):
        raise ValueError(
            f"Cannot write to {folder}: {parent} is not a folder that you may write to. "
            "Choose another."
        )


def write_whole(path: str | os.PathLike[str], content: str | bytes) -> None:
    """Write a file so that a crash or a full disk leaves the earlier one as it was."""
    with _drafted(path, content) as (draft, target):
        draft.replace(target)


def write_new(path: str | os.PathLike[str], content: str) -> bool:
    """Write a file whole unless there is one, even from a moment ago. Tell which."""
    with _drafted(path, content) as (draft, target):
        try:
            target.hardlink_to(draft)
        except OSError:  # it exists, or the drive has no links
            if target.exists():
                return False
            draft.replace(target)
    return True


@contextlib.contextmanager
def _drafted(path: str | os.PathLike[str], content: str | bytes) -> Iterator[tuple[Path, Path]]:
    path = Path(path).expanduser().resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}-{threading.get_ident()}.part")
    try:
        with draft.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        yield draft, path
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def encode(kind: str, content: Any) -> str:
    """Return plain data as the text of a saved file."""
    header = {"format": _FORMAT, "version": _VERSION, "kind": kind, "sha256": _checksum(content)}
    return json.dumps(header | {"content": content}) + "\n"


def save(path: str | os.PathLike[str], kind: str, content: Any) -> None:
    """Save plain data. Only a file of the same kind is replaced."""
    starts = ({"format": _FORMAT, "version": n, "kind": kind} for n in range(1, _VERSION + 1))
    check_target(path, *(json.dumps(start)[:-1].encode() for start in starts))
    write_whole(path, encode(kind, content))


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other commands from working towards the same file, even if this one is killed."""
    import filelock  # slow to import

    path = path.resolve()
    lock = filelock.FileLock(path.with_name(f".{path.name}.lock"), blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise ValueError(f"Another command is writing {path}. Choose another name.") from None
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            Path(lock.lock_file).unlink()
        lock.release()


@contextlib.contextmanager
def loading(path: str | os.PathLike[str], *kinds: str) -> Iterator[Any]:
    """Give what `save` saved. Whatever goes wrong in making sense of it names the file."""
    with blaming(path):
        yield _read(Path(path).expanduser(), kinds)


@contextlib.contextmanager
def blaming(path: str | os.PathLike[str]) -> Iterator[None]:
    """Turn any error in using a file's content into one that names the file."""
    try:
        yield
    except (OSError, ValueError) as error:
        raise ValueError(f"Cannot load {path}: {error}") from None
    except (LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise ValueError(f"Cannot load {path}: it is damaged ({error!r}).") from None


def _read(path: Path, kinds: tuple[str, ...]) -> Any:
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
    if data["kind"] not in kinds:
        raise ValueError(f"it holds a {data['kind']}, not a {kinds[0]}.")
    if data["sha256"] != _checksum(data["content"]):
        raise ValueError("it is damaged or edited, as its checksum does not match.")
    return data["content"]


def _checksum(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
