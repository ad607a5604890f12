"""The files that runs depend on: the user's modules, and whatever Python reports as opened."""

import ast
import contextlib
import functools
import hashlib
import importlib.util
import itertools
import os
import re
import sys
import traceback
import types
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeAlias

from mesa_layered.experiments._user_code import ExperimentError, is_library_file, is_users

Files: TypeAlias = Mapping[str, str]
"""A hash for each file or listed folder, by the path under which it was opened."""

_WRITTEN, _MISSING, _LISTING = "written", "missing", "folder "
_DEFINITIONS = "definitions "
_SCRATCH = re.compile(r"\.|__pycache__|.*\.checkpoint$")
_EVENTS = frozenset(["open", "os.listdir", "os.scandir", "os.rename", "sqlite3.connect"])
_NOT_INPUTS = ("/proc/", "/sys/", "/dev/", "<")
_WRITING = os.O_WRONLY | os.O_TRUNC | os.O_APPEND | os.O_EXCL

_opened: ContextVar[dict[str, str] | None] = ContextVar("opened", default=None)


@contextlib.contextmanager
def watching(is_wanted: bool = True) -> Iterator[dict[str, str]]:
    """Give a dict that gets each file that is opened in a ``with`` block."""
    files: dict[str, str] = {}
    if is_wanted:
        _add_audit_hook()
    with _noting_in(files if is_wanted else None):
        yield files


@contextlib.contextmanager
def unwatched() -> Iterator[None]:
    """In a ``with`` block, open files that are no input, such as a cache."""
    with _noting_in(None):
        yield


@contextlib.contextmanager
def _noting_in(files: dict[str, str] | None) -> Iterator[None]:
    reset = _opened.set(files)
    try:
        yield
    finally:
        _opened.reset(reset)


def users_modules(model_class: type) -> dict[str, str]:
    """Return the files of the user's loaded modules, and of the model's package if it is installed.

    Of the script that was started only the classes and functions besides ``main`` count, since more
    seeds are asked for there. The values that the model uses of it are in its `Fingerprint`.
    """
    packages = {base.__module__.partition(".")[0] for base in model_class.__mro__}
    packages -= {"mesa", "mesa_layered", *sys.stdlib_module_names}
    files = {
        module.__file__
        for name, module in list(sys.modules.items())
        if isinstance(module, types.ModuleType) and vars(module).get("__file__")
        if is_users(module) or name.partition(".")[0] in packages
    }
    digests = {file: digest_of(file) for file in sorted(map(str, files - {_script()}))}
    if "__main__" in packages and (script := _script()):
        digests[script] = _definitions_digest(script)
    return digests


class FileRecord:
    """The files that an experiment's runs have opened, to notice when one changes.

    Args:
        home: Where the record is kept. Names are relative to it, so that a project can be moved.
        digests: An earlier record's.
    """

    def __init__(self, home: Path, digests: Mapping[str, str]) -> None:
        self._home, self.digests = home.resolve(), dict(digests)
        self._name = functools.cache(self._name_of)

    def first_change(self, opened: Files) -> str | None:
        """Name a file that has changed, or data that is ``opened`` now but was not before."""
        for name, digest in self.digests.items():
            path = os.path.normpath(self._home / name)
            now = _definitions_digest(path) if digest.startswith(_DEFINITIONS) else digest_of(path)
            if digest not in (_WRITTEN, now):
                return path
        for path, digest in opened.items():
            is_data = digest not in (_WRITTEN, _MISSING) and not path.endswith(".py")
            if is_data and self._name(path) not in self.digests:
                return path
        return None

    def add(self, opened: Files) -> dict[str, str]:
        """Record the files of a run, and return what is new. A file that runs write is no input."""
        new = {}
        for path, digest in opened.items():
            known = self.digests.get(name := self._name(path))
            # A listed folder may get the experiment's own results.
            if known is None or (known != digest and digest.startswith((_WRITTEN, _LISTING))):
                new[name] = digest
            elif known not in (digest, _WRITTEN):
                raise ExperimentError(
                    f"{path} has changed while the experiment ran, so its runs would not fit "
                    "together. Put the file back, or start afresh under another name."
                )
        self.digests |= new
        return new

    def _name_of(self, path: str) -> str:
        try:
            return os.path.relpath(Path(path).resolve(), self._home)
        except ValueError:  # it is on another drive
            return path


def digest_of(path: str) -> str:
    """Return a hash of a file, or of the names in a folder. Comments in Python do not count."""
    with unwatched():
        try:
            if Path(path).is_dir():
                names = sorted(x.name for x in Path(path).iterdir() if not _SCRATCH.match(x.name))
                return _LISTING + _hash(repr(names).encode())
            if not Path(path).is_file():
                return _MISSING
            status = Path(path).stat()
            version = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
            return _file_digest(path, version)
        except (OSError, ValueError):
            return _MISSING


@functools.lru_cache(maxsize=4096)
def _file_digest(path: str, version: tuple[int, ...]) -> str:
    with Path(path).open("rb") as file:
        if path.endswith(".py"):
            with contextlib.suppress(SyntaxError):
                return _hash(ast.dump(ast.parse(file.read())).encode())
            file.seek(0)
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def _definitions_digest(path: str) -> str:
    try:
        with unwatched():
            statements = ast.parse(Path(path).read_bytes()).body
    except (OSError, SyntaxError):
        return _MISSING
    kinds = ast.ClassDef, ast.FunctionDef
    chosen = [x for x in statements if isinstance(x, kinds) and x.name != "main"]
    return _DEFINITIONS + _hash("".join(map(ast.dump, chosen)).encode())


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _script() -> str | None:
    file = getattr(sys.modules.get("__main__"), "__file__", None)
    return file and os.path.abspath(file)  # noqa: PTH100


@functools.cache
def _add_audit_hook() -> None:
    sys.addaudithook(_audit)  # which Python never removes


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _EVENTS or (files := _opened.get()) is None:
        return
    target = arguments[1] if event == "os.rename" else arguments[0]
    if not isinstance(target, str | bytes | os.PathLike | None):
        return
    with unwatched():
        if (path := _input_path(os.fsdecode(target or "."))) is None or _is_importing(event):
            return
    if event == "os.rename" or (event == "open" and arguments[2] & _WRITING):
        if not path.endswith(".py"):
            files[path] = _WRITTEN
    elif path not in files:
        files[path] = digest_of(path)


def _input_path(opened: str) -> str | None:
    """Return the file that counts when a path is opened, or None if it is no input."""
    path = os.path.abspath(opened)  # noqa: PTH100
    if opened.startswith(_NOT_INPUTS) or is_library_file(path):
        return None
    if path.endswith(".pyc"):
        with contextlib.suppress(ValueError):
            path = importlib.util.source_from_cache(path)
    is_cache = "__pycache__" in path or path.endswith((".nbi", ".nbc"))
    return None if is_cache or path == _script() else path


def _is_importing(event: str) -> bool:
    """Tell whether Python is looking for a module, or a library is setting itself up."""
    frames = [frame for frame, _ in traceback.walk_stack(sys._getframe(2))]
    caller = frames[0].f_globals.get("__name__", "")
    if event != "open" and caller.startswith(("importlib", "_frozen_importlib")):
        return True
    return any(
        frame.f_code.co_name == "<module>"
        and outer.f_code.co_filename.startswith("<frozen importlib")
        and is_library_file(frame.f_code.co_filename)
        for frame, outer in itertools.pairwise(frames)
    )
