"""Compiling a kernel that only other kernels call, without making machine code for it.

Numba optimizes each function with all that it calls, and makes machine code for the whole. So a
kernel at the bottom of five levels is compiled five times, and four of the results never run. Here
such a kernel is only translated to LLVM's language, to be linked into its callers.
"""

import functools
from pathlib import Path
from typing import Any

from numba import types
from numba.core import codegen, compiler, registry

PACKAGE = Path(__file__).parents[1]


class _NoEngine:
    """Takes the place of the engine that would hold a library's machine code."""

    def set_env(self, name: str, environment: Any) -> None:
        pass


class _UnoptimizedLibrary(codegen.JITCodeLibrary):
    _codegen: Any

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        self._codegen = _NoEngine()
        return 0


class CalleeCompiler(compiler.Compiler):
    """Compiles our own kernels for linking only. A user's may need more, as to print."""

    def compile_extra(self, function: Any) -> Any:
        """See Numba's ``CompilerBase``."""
        if Path(function.__code__.co_filename).is_relative_to(PACKAGE):
            generator = self.state.targetctx.codegen()
            self.state.library = _UnoptimizedLibrary(generator, function.__qualname__)
        return super().compile_extra(function)


class Kernel(registry.CPUDispatcher):
    """A compiled function that has a twin for compiled callers."""

    @functools.cached_property
    def _numba_type_(self) -> Any:
        options = self.targetoptions | {"no_cpython_wrapper": True}
        twin = registry.CPUDispatcher(self.py_func, {}, options, CalleeCompiler)
        self._twin = twin  # the type holds it only weakly
        return types.Dispatcher(twin)
