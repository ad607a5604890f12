"""The user's own code: telling it from a library's, importing it, and describing its errors."""

import ast
import functools
import importlib
import itertools
import site
import sys
import sysconfig
import traceback
import types
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

Result = TypeVar("Result")
ABSENT = object()

_PACKAGE = Path(__file__).parents[1]


class ExperimentError(ValueError):
    """A fault that spoils a whole experiment, and so is raised and not listed as a failed run."""


def is_users(module: types.ModuleType) -> bool:
    """Tell whether a module is the user's own, and so may be edited or missing on a worker."""
    names = vars(module)  # a lazy module would import much for getattr
    name = names.get("__name__") or ""
    if name.partition(".")[0] in ("mesa", "mesa_layered"):
        return False
    if name == "__main__":
        return True
    place = names.get("__file__") or next(iter(names.get("__path__") or ()), None)
    return place is not None and not is_library_file(str(place)) and Path(str(place)).exists()


@functools.lru_cache(maxsize=2**14)
def is_library_file(file: str) -> bool:
    """Tell whether a path belongs to Python, to an installed library or to this package."""
    if file.startswith("<frozen") or "site-packages" in file:
        return True
    return any(map(Path(file).resolve().is_relative_to, _library_folders()))


@functools.cache
def _library_folders() -> list[Path]:
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return [_PACKAGE.resolve(), *(Path(folder).resolve() for folder in folders)]


def cached_by_class(function: Callable[[type], Result]) -> Callable[[type], Result]:
    """Remember what a function returns for recent classes."""
    return functools.lru_cache(maxsize=4096)(function)


def subclasses_of(base: type) -> list[type]:
    """Return each class that has been derived from a class, at any remove."""
    found: dict[int, type] = {}
    generation = [base]
    while generation:
        children: Iterable[type] = itertools.chain.from_iterable(
            map(type.__subclasses__, generation)
        )
        generation = [found.setdefault(id(x), x) for x in children if id(x) not in found]
    return list(found.values())


def set_or_delete(kind: type, name: str, value: Any) -> None:
    """Put an attribute of a class back as it was, which may be `ABSENT`."""
    if value is ABSENT:
        delattr(kind, name)
    else:
        setattr(kind, name, value)


def import_file(file: Path) -> types.ModuleType:
    """Import a file as Python would from the top of its package, so that its own imports work.

    A folder without ``__init__.py`` is a package too, if relative imports reach it.
    """
    root = file.parent
    while (root / "__init__.py").exists():
        root = root.parent
    while True:
        try:
            if len(file.relative_to(root).parts) <= _relative_levels(file):
                raise ImportError("attempted relative import beyond top-level package")
            return _import_from(root, file)
        except Exception as error:
            is_too_low = isinstance(error, ImportError) and "relative import" in str(error)
            if not is_too_low or root == root.parent:
                raise ValueError(f"{file} cannot be imported. {describe_error(error)}") from error
        root = root.parent


def _relative_levels(file: Path) -> int:
    """Return how many folders up a file's imports reach, those inside functions included."""
    nodes = ast.walk(ast.parse(file.read_bytes(), file))
    return max((node.level for node in nodes if isinstance(node, ast.ImportFrom)), default=0)


def _import_from(root: Path, file: Path) -> types.ModuleType:
    parts = file.relative_to(root).with_suffix("").parts
    name, top = ".".join(parts).removesuffix(".__init__"), parts[0]
    if (loaded := sys.modules.get(name)) and Path(getattr(loaded, "__file__", None) or "") == file:
        return loaded
    if any("." in part for part in parts) or (
        top in sys.modules and not is_users(sys.modules[top])
    ):
        raise ImportError(f"Python cannot give it the name {name!r}. Rename it.")
    _forget_namesakes(root, {top, *(path.stem for path in file.parent.glob("*.py"))})
    sys.path[:] = dict.fromkeys([str(root), str(file.parent), *sys.path, str(Path.cwd())])
    importlib.invalidate_caches()
    module = importlib.import_module(name)
    if Path(module.__file__ or "") != file:
        raise ImportError(f"Python finds {module.__file__} under the name {name!r}. Rename it.")
    return module


def _forget_namesakes(root: Path, names: set[str]) -> None:
    """Unload the modules of other models that have the same names, such as ``agents``."""
    loaded = {k: v for k, v in sys.modules.items() if k.partition(".")[0] in names - {"__main__"}}
    foreign = set()
    for name, module in loaded.items():
        file, own = getattr(module, "__file__", None), root.joinpath(*name.split("."))
        is_own = file and Path(file) in (own.with_suffix(".py"), own / "__init__.py")
        if file and not is_own and is_users(module):
            foreign.add(name.partition(".")[0])
    for name in loaded:
        if name.partition(".")[0] in foreign:
            del sys.modules[name]


def describe_error(error: BaseException) -> str:
    """Return the kind of an error, its message, and the last line on its way that is not ours."""
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [x for x in frames if not Path(x.filename).is_relative_to(_PACKAGE)]
    place = f" ({theirs[-1].filename}, line {theirs[-1].lineno})" if theirs else ""
    return f"{type(error).__name__}: {error}{'' if isinstance(error, SyntaxError) else place}"


def is_interrupt(error: BaseException | None) -> bool:
    """Tell whether an error is Ctrl-C, which compiled code turns into others."""
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__cause__ or error.__context__
    return error is not None
