"""Compile kernels with numba, once per version of their source.

numba's own cache notices edits to a kernel's file only, although callees and constants from other
files are compiled in. Ours is keyed on the kernel's module and every odograph module it imports.
"""

import hashlib
import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core.caching import UserProvidedCacheLocator

Function = TypeVar("Function", bound=Callable[..., Any])

_config: Any = numba.config
_ROOT = Path(__file__).parent
_IMPORT = re.compile(r"^from odograph\.([\w.]+) import", re.MULTILINE)


def kernel(function: Function) -> Function:
    """Compile on first call and keep on disk. Releases the GIL; divides as NumPy does."""
    return _compile(function)


def fast_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered, so that they vectorise. NaN and inf keep meaning."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz", "arcp"})


def bare_kernel(function: Function) -> Function:
    """A kernel that allocates nothing, so that it need not count references to its arrays."""
    return _compile(function, _nrt=False, no_cfunc_wrapper=True)


def bare_helper(function: Function) -> Function:
    """A bare kernel that only other kernels call. It is merged into them as machine code."""
    return _compile(
        function, _nrt=False, no_cfunc_wrapper=True, no_cpython_wrapper=True, forceinline=True
    )


def _compile(function: Function, **options: Any) -> Function:
    others, _config.CACHE_LOCATOR_CLASSES = _config.CACHE_LOCATOR_CLASSES, f"{__name__}.Locator"
    try:
        compiler = numba.njit(cache=True, nogil=True, error_model="numpy", **options)
        return cast(Function, compiler(function))
    finally:
        _config.CACHE_LOCATOR_CLASSES = others


class Locator(UserProvidedCacheLocator):
    """Files a kernel under the digest of its sources, in the user's cache folder."""

    def __init__(self, py_func: Callable[..., Any], py_file: str) -> None:
        super().__init__(py_func, py_file)
        self._digest = _digest(Path(py_file))

    @classmethod
    def from_function(cls, py_func: Callable[..., Any], py_file: str) -> "Locator":
        return cls(py_func, py_file)

    def get_cache_path(self) -> str:
        root = _config.CACHE_DIR or platformdirs.user_cache_path("odograph") / "kernels"
        return str(Path(root, self._digest))

    def get_source_stamp(self) -> str:
        return self._digest


@cache
def _digest(file: Path) -> str:
    sources: dict[Path, str] = {}
    pending = [file]
    while pending:
        path = pending.pop()
        if path not in sources:
            sources[path] = path.read_text(encoding="utf-8")
            pending += map(_source_file, _IMPORT.findall(sources[path]))
    build = [numba.__version__, os.environ.get("NUMBA_BOUNDSCHECK", "")]
    return hashlib.sha256("\0".join([*build, *sources.values()]).encode()).hexdigest()[:24]


def _source_file(module: str) -> Path:
    path = _ROOT.joinpath(*module.split("."))
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
