"""How kernels are compiled and cached."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.extending import overload

from hyperprior.models.kernels.simd import LANES

# numba compiles a function again for each literal True or False that it is passed, but not for these.
YES: Any = np.True_
NO: Any = np.False_

# Everything but the flags that would assume away NaN and infinity, which mark a divergence.
_OPTIONS = {"fastmath": {"contract", "reassoc", "nsz", "arcp"}, "error_model": "numpy"}


@cache
def source_hash() -> str:
    """A digest of every source file that holds compiled code."""
    package = Path(__file__).parents[2]
    sources = sorted(package.rglob("kernels/*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]


def _keyed[F: Callable[..., Any]](function: F) -> F:
    # numba's cache watches a function's own file only, so an edited callee would run stale.
    # Nor does it know the vector width, which differs between CPUs that may share a cache.
    function.__qualname__ += f"_{source_hash()}_{LANES}"
    return function


class _OptionalCache(FunctionCache):
    """On a full disk a kernel is compiled again next time, where numba would fail."""

    def save_overload(self, *arguments: Any) -> None:
        with suppress(OSError):
            super().save_overload(*arguments)


class _SelfContainedLibrary(JITCodeLibrary):
    """Machine code that calls its own copies of the kernels.

    The linker would take whichever copy it met first. Copies round differently, so a seed's
    numbers would depend on what the process had compiled, and what it had read from the cache.
    """

    def _optimize_final_module(self) -> None:
        super()._optimize_final_module()
        for function in self._final_module.functions:
            if function.linkage.name == "linkonce_odr" and not function.name.startswith(("NRT_", "nrt_")):
                function.linkage = "internal"


class _SelfContainedCompiler(Compiler):
    def define_pipelines(self) -> Any:
        self.state.library = _SelfContainedLibrary(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        self.state.library.enable_object_caching()
        return super().define_pipelines()


def entry[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that Python calls. It may allocate, and it releases the GIL."""
    compiled = numba.njit(_keyed(function), nogil=True, _nrt=True, pipeline_class=_SelfContainedCompiler, **_OPTIONS)
    with suppress(RuntimeError):  # No cache folder can be written, so each process compiles for itself.
        compiled._cache = _OptionalCache(function)
    return cast(F, compiled)


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile an inner function. Without numba's runtime it can neither allocate nor count references."""
    options = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(F, numba.njit(function, **options, **_OPTIONS))


def unless_given[F: Callable[..., Any]](kind: type, other: Callable[..., Any]) -> Callable[[F], F]:
    """A `kernel` that gives way to `other` where its first argument is a named tuple of this `kind`.

    The choice is made when the caller is compiled. A branch would cost a small net's gradient a third of its speed.
    """

    def compiled(function: F) -> F:
        def choose(first: Any, *_: Any) -> Any:
            return other if first.instance_class is kind else function

        overload(function, jit_options={"_nrt": False, **_OPTIONS}, strict=False)(choose)
        return function

    return compiled
