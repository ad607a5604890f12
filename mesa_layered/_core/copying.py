"""Deep copies of objects that hold functions, such as ``lambda: self.agents``.

`copy.deepcopy` leaves a function as it is, so in a copied model it would still use the original.
"""

import contextlib
import copy
import dis
import functools
import types
from collections.abc import Iterable
from typing import Any, TypeVar

import mesa

Owner = TypeVar("Owner")

_OF_A_MODEL: Any = (mesa.Model, mesa.Agent, mesa.agent.AgentSet)


class _Globals(dict[str, Any]):
    """A module's global variables, of which a few can be replaced for one function."""

    def __init__(self, module: dict[str, Any]) -> None:
        super().__init__({name: x for name, x in module.items() if name.startswith("__")})
        self._module = module

    def __missing__(self, name: str) -> Any:
        return self._module[name]


def deepcopy_with_functions(owner: Owner, held: Iterable[Any], memo: dict[int, Any]) -> Owner:
    """Copy an object as `copy.deepcopy` would, and what the functions among ``held`` refer to."""
    twin = memo[id(owner)] = object.__new__(type(owner))
    for value in held:
        copy_function(value, memo)
    vars(twin).update(copy.deepcopy(vars(owner), memo))
    return twin


def is_copying_a_model(memo: dict[int, Any]) -> bool:
    """Tell whether a deep copy includes a model. If not, functions can stay as they are."""
    return any(isinstance(value, mesa.Model) for value in memo.values())


def copy_function(function: Any, memo: dict[int, Any]) -> None:
    """Put in ``memo`` a function that has its own closure, defaults and global model."""
    if isinstance(function, functools.partial):
        for value in (function.func, *function.args, *function.keywords.values()):
            copy_function(value, memo)
    if not isinstance(function, types.FunctionType) or id(function) in memo:
        return
    scope, code, closure = function.__globals__, function.__code__, function.__closure__ or ()
    models = [name for name in _global_names(code) if isinstance(scope.get(name), _OF_A_MODEL)]
    if not (models or closure or function.__defaults__ or function.__kwdefaults__):
        return
    new_cells = [cell for cell in closure if id(cell) not in memo]  # functions can share one
    memo.update({id(cell): types.CellType() for cell in new_cells})
    cells = tuple(memo[id(cell)] for cell in closure)
    twin = types.FunctionType(code, _Globals(scope) if models else scope, closure=cells)
    memo[id(function)] = functools.update_wrapper(twin, function)
    twin.__dict__ = dict(vars(function))  # or it would pass for a wrapper of the original
    for cell in new_cells:
        with contextlib.suppress(ValueError):  # the variable has no value yet
            memo[id(cell)].cell_contents = _copied(cell.cell_contents, memo)
    twin.__globals__.update({name: _copied(scope[name], memo) for name in models})
    twin.__defaults__ = tuple(_copied(value, memo) for value in function.__defaults__ or ())
    twin.__kwdefaults__ = {k: _copied(x, memo) for k, x in (function.__kwdefaults__ or {}).items()}


def _copied(value: Any, memo: dict[int, Any]) -> Any:
    copy_function(value, memo)
    return copy_or_share(value, memo)


def copy_or_share(value: Any, memo: dict[int, Any] | None = None) -> Any:
    """Return a deep copy of a value, or the value itself if it holds a module or an open file."""
    memo = {} if memo is None else memo
    known = len(memo)
    try:
        return copy.deepcopy(value, memo)
    except TypeError:
        for key in [*memo][known:]:  # which may be half made
            del memo[key]
        return value


def _global_names(code: types.CodeType) -> set[str]:
    inner = (_global_names(x) for x in code.co_consts if isinstance(x, types.CodeType))
    own = {x.argval for x in dis.get_instructions(code) if x.opname == "LOAD_GLOBAL"}
    return own.union(*inner)
