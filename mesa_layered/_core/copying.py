"""Deep copies of objects that hold functions, such as ``lambda: self.agents``.

`copy.deepcopy` leaves a function as it is, so in a copied model it would still use the original.
"""

import contextlib
import copy
import functools
import types
from collections.abc import Iterable
from typing import Any, TypeVar

import mesa

Owner = TypeVar("Owner")

_OF_A_MODEL: Any = (mesa.Model, mesa.Agent, mesa.agent.AgentSet)


def deepcopy_with_functions(owner: Owner, held: Iterable[Any], memo: dict[int, Any]) -> Owner:
    """Copy an object as `copy.deepcopy` would, and what the functions among ``held`` refer to."""
    twin = memo[id(owner)] = object.__new__(type(owner))
    for value in held:
        _copy_function(value, memo)
    vars(twin).update(copy.deepcopy(vars(owner), memo))
    return twin


def _copy_function(function: Any, memo: dict[int, Any]) -> None:
    """Put in ``memo`` a function that has its own closure, defaults and global model."""
    if isinstance(function, functools.partial):
        for value in (function.func, *function.args, *function.keywords.values()):
            _copy_function(value, memo)
    if not isinstance(function, types.FunctionType) or id(function) in memo:
        return
    scope, code, closure = function.__globals__, function.__code__, function.__closure__ or ()
    models = [name for name in _global_names(code) if isinstance(scope.get(name), _OF_A_MODEL)]
    if not (models or closure or function.__defaults__ or function.__kwdefaults__):
        return
    new_cells = [cell for cell in closure if id(cell) not in memo]  # functions can share one
    memo.update({id(cell): types.CellType() for cell in new_cells})
    cells = tuple(memo[id(cell)] for cell in closure)
    twin = types.FunctionType(code, dict(scope) if models else scope, closure=cells)
    memo[id(function)] = functools.update_wrapper(twin, function)
    del twin.__wrapped__  # type: ignore[attr-defined]
    for cell in new_cells:
        with contextlib.suppress(ValueError):  # the variable has no value yet
            memo[id(cell)].cell_contents = _copied(cell.cell_contents, memo)
    twin.__globals__.update({name: _copied(scope[name], memo) for name in models})
    twin.__defaults__ = tuple(_copied(value, memo) for value in function.__defaults__ or ())
    twin.__kwdefaults__ = {k: _copied(x, memo) for k, x in (function.__kwdefaults__ or {}).items()}


def _copied(value: Any, memo: dict[int, Any]) -> Any:
    _copy_function(value, memo)
    try:
        return copy.deepcopy(value, memo)
    except TypeError:  # such as a module or an open file
        return value


def _global_names(code: types.CodeType) -> set[str]:
    inner = (_global_names(x) for x in code.co_consts if isinstance(x, types.CodeType))
    return set(code.co_names).union(*inner)
