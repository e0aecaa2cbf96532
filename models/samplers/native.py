"""A model's log density and gradient as a C function that Numba keeps on disk.

`nutpie.compile_pymc_model` builds the same function, but in a form that must be compiled again in
every process, at a cost of seconds. Here the data arrive through a table of addresses and shapes,
so one compilation serves every later run and every data set.
"""

from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from typing import Any

import numba
import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numba.extending import intrinsic
from pymc.pytensorf import rewrite_pregrad
from pytensor import config
from pytensor.compile.mode import NUMBA, Mode
from pytensor.link.numba.cache import compile_numba_function_src
from pytensor.link.numba.dispatch.basic import numba_funcify_and_cache_key
from pytensor.link.numba.linker import NumbaLinker

from bayestwin.arrays import Floats
from bayestwin.models.samplers import space

_DOUBLES = "CPointer(float64)"
# nutpie reads 0 as success, and a positive number as a point to reject.
_DENSITY = """
def density(size, point, gradient, logp, addresses):
    table = carray(addresses, ({entries},), np.int64)
    try:
        value, slope = graph(carray(point, (size,)), {data})
    except Exception:
        return 1
    logp[0] = value.item()
    for i in range(size):
        gradient[i] = slope[i]
        if not np.isfinite(slope[i]):
            return 3
    return 0 if np.isfinite(logp[0]) else 4
"""
_COPY = """
def copy(size, copies, point, result, addresses):
    for i in range(size):
        result[i] = point[i]
    return 0
"""


class _Unwrapped(NumbaLinker):
    """Stops at the graph's Numba function and its cache key: each wrapper is compiled anew."""

    def fgraph_convert(self, fgraph: Any, *unused: Any, **options: Any) -> Any:
        return numba_funcify_and_cache_key(fgraph, **options)

    def jit_compile(self, function_and_key: Any) -> Any:
        return function_and_key


_MODE = Mode(_Unwrapped(), NUMBA.provided_optimizer)


@dataclass(frozen=True, eq=False)
class Density:
    function: Any
    _data: list[Any]

    def table(self) -> tuple[Any, list[Any]]:
        """The address and shape of each of the model's arrays now, and the arrays to keep alive."""
        arrays = [np.asarray(shared.get_value(borrow=True), order="C") for shared in self._data]
        entries = [entry for array in arrays for entry in (array.ctypes.data, *array.shape)]
        return np.array(entries, dtype=np.int64), arrays

    def __call__(self, point: Floats) -> float:
        """The log density, or minus infinity at a point that nutpie would reject."""
        table, _alive = self.table()
        arrays = np.array(point, dtype=float), np.empty(len(point)), np.empty(1)
        pointers = map(np.ctypeslib.as_ctypes, arrays)
        rejected = self.function.ctypes(len(point), *pointers, table.ctypes.data)
        return -np.inf if rejected else float(arrays[-1][0])


def density(model: pm.Model, coordinates: space.Space) -> Density:
    vector, logp = space.log_density(model, coordinates)
    logp = rewrite_pregrad(logp)
    function = pm.compile([vector], [logp, pt.grad(logp, vector)], mode=_MODE)
    graph, key = function.vm.jit_fn
    data = function.get_shared()
    arguments, entries = [], 0
    for shared in data:
        shape = "".join(f"table[{entries + 1 + axis}], " for axis in range(shared.ndim))
        arguments.append(f"carray(pointer(table[{entries}]), ({shape}), np.{shared.dtype})")
        entries += 1 + shared.ndim
    source = _DENSITY.format(entries=entries, data=", ".join(arguments))
    signature = f"int64(int64, {_DOUBLES}, {_DOUBLES}, {_DOUBLES}, voidptr)"
    return Density(_compile("density", source, signature, key, graph=graph), data)


@cache
def copier() -> Any:
    """What nutpie calls to store a draw. The way back to the model's scales is taken later."""
    return _compile("copy", _COPY, f"int64(int64, int64, {_DOUBLES}, {_DOUBLES}, voidptr)", "")


def _compile(name: str, source: str, signature: str, key: str | None, **names: Any) -> Any:
    """`key` identifies all that `source` calls, and is None if PyTensor cannot identify it."""
    names |= {"np": np, "carray": numba.carray, "pointer": _pointer}
    digest = sha256(f"{source}{key}".encode()).hexdigest()
    function = compile_numba_function_src(source, name, globals() | names, cache_key=digest)
    return numba.cfunc(signature, cache=key is not None and config.numba__cache)(function)


@intrinsic
def _pointer(typing_context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(numba.types.voidptr))

    return numba.types.voidptr(address), generate
