"""Every use of a part of PyMC, PyTensor or nutpie that its makers do not document.

Each call has a public route behind it, or does nothing, if that part is gone. Two attributes have
no such route, `untruncated` and `interval_ends`. No library is imported here until it is needed,
since a model in another language is sampled through this file too.
"""

import operator
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from pickle import STOP
from typing import Any

import numpy as np

from bayestwin.arrays import Floats, Shapes, digest
from bayestwin.errors import InputError

type LogpAndGrad = Callable[[Floats], tuple[float, Floats]]

# The loop over rows is compiled for so many in one call, or in all. It then serves for a few too.
MANY_ROWS, MANY_IN_ALL, FEW_ROWS = 500, 50_000, 32


def over_rows(function: Any) -> Callable[..., list[Floats]]:
    """A compiled PyTensor function from a point to its logp and gradient, for one row or many.

    For a small model PyTensor's wrapper, and even Python's loop, take several times as long as
    the machine code within.
    """
    inner: Any = getattr(function.vm, "jit_fn", None)
    is_numba = hasattr(inner, "nopython_signatures") and hasattr(function, "input_storage")
    call, held = (inner, function.input_storage) if is_numba else (function, ())
    seen, typed, compiled = 0, None, _loop

    def evaluate(rows: Floats, *rest: Any) -> list[Floats]:
        nonlocal seen, typed, compiled
        rest = (*rest, *[each.storage[0] for each in held[1 + len(rest) :]])  # the model's data
        if rows.ndim == 1:
            return list(call(rows, *rest))
        logp, grad = np.empty(len(rows)), np.empty(rows.shape)
        seen += MANY_IN_ALL if len(rows) >= MANY_ROWS else len(rows)
        pays = is_numba and seen >= MANY_IN_ALL and len(rows) >= FEW_ROWS
        if pays and (typed is None or any(map(operator.is_not, rest, typed))):
            typed, compiled = rest, _compiled_loop(inner, rows, rest)
        (compiled if pays else _loop)(call, rows, rest, logp, grad)
        return [logp, grad]

    return evaluate


def _loop(function: Any, rows: Floats, rest: Any, logp: Floats, grad: Floats) -> None:
    for row, point in enumerate(rows):
        logp[row], grad[row] = function(point, *rest)


def _compiled_loop(inner: Any, rows: Floats, rest: Any) -> Any:
    import numba

    inner(rows[0], *rest)  # new data may be of a new type, for which this compiles
    given = tuple(map(numba.typeof, (rows[0], *rest)))
    for signature in inner.nopython_signatures:
        if getattr(signature.args[0], "types", None) == given:  # it takes them as one tuple
            return _loop_by_pointer(signature)
    return _loop


@cache
def _loop_by_pointer(signature: Any) -> Any:
    """It is given the model's function as a pointer, so it compiles quickly, and once for many."""
    import numba

    def loop(function: Any, rows: Any, rest: Any, logp: Any, grad: Any) -> None:
        for row in range(len(rows)):
            value, partials = function((rows[row], *rest))
            logp[row] = value.item()
            for column in range(len(partials)):  # assigning a slice takes seconds to compile
                grad[row, column] = partials[column]

    types: Any = numba.types
    vector, matrix, rest = types.float64[::1], types.float64[:, ::1], signature.args[0].types[1:]
    arguments = types.FunctionType(signature), matrix, types.BaseTuple.from_types(rest)
    with warnings.catch_warnings(action="ignore"):  # that Numba calls such pointers experimental
        return compiling(lambda: _cached(loop, signature).compile((*arguments, vector, matrix)))


def _cached(function: Any, signature: Any) -> Any:
    """For Numba to compile, and to keep in PyTensor's folder, in a file for each signature."""
    import numba
    from pytensor import config

    try:
        from pytensor.link.numba.cache import CACHED_SRC_FUNCTIONS
    except ImportError:
        return numba.njit(function)
    CACHED_SRC_FUNCTIONS[function] = digest(str(signature)).hex()
    return numba.njit(function, cache=config.numba__cache)


def stabilised(graph: Any) -> Any:
    """`graph` after the rewrites that PyMC makes before it takes a gradient.

    They work in place, and so on a copy: some of the nodes belong to the user's own model.
    """
    from pytensor.graph import clone_replace, rewrite_graph

    try:
        from pymc.pytensorf import rewrite_pregrad
    except ImportError:
        return rewrite_graph(clone_replace(graph), include=("canonicalize", "stabilize"))
    return rewrite_pregrad(clone_replace(graph))


def assigning_at_once(graphs: list[Any]) -> Any:
    """Vectorised graphs whose `x[i].set(y)`, as in an ordering, makes no call for each point."""
    from pytensor.graph import rewrite_graph
    from pytensor.graph.rewriting.basic import out2in

    try:
        from pytensor.tensor.rewriting.subtensor import local_blockwise_inc_subtensor
    except ImportError:
        return graphs
    return rewrite_graph(graphs, include=(), custom_rewrite=out2in(local_blockwise_inc_subtensor))


def untruncated(rv: Any) -> Any:
    """The variable that a `pm.Truncated` cuts down."""
    return rv.owner.op.base_rv_op.make_node(*rv.owner.inputs[:-2]).default_output()


def interval_ends(transform: Any, rv: Any) -> tuple[Any, Any]:
    """Those of an interval transform, as graphs of the parameters of `rv`."""
    low, high = transform.args_fn(*rv.owner.inputs)
    return -np.inf if low is None else low, np.inf if high is None else high


def chained(transform: Any) -> Any:
    """The steps of a chain of transforms. Any other has none."""
    return getattr(transform, "transform_list", ())


def has_derived_logp(op: Any) -> bool:
    """Whether PyMC works out a CustomDist's density itself, from its `dist`."""
    return bool(getattr(op, "inline_logprob", False))


def checks_parameters(op: Any) -> bool:
    """Whether an assertion is one of those that PyMC turns into a log density of −inf."""
    return bool(getattr(op, "can_be_replaced_by_ninf", False))


def nutpie_model(logp_and_grad: LogpAndGrad, dim: int) -> Any:
    """What `nutpie.sample` takes, for a density of one vector `z` that starts within ±1 of 0."""
    try:
        from nutpie.compiled_pyfunc import from_pyfunc
    except ImportError:
        return _as_a_potential(logp_and_grad, dim)
    return from_pyfunc(
        ndim=dim,
        make_logp_fn=lambda: logp_and_grad,
        make_expand_fn=lambda *seeds: lambda z: {"z": z},
        expanded_dtypes=[np.dtype(float)],
        expanded_shapes=[(dim,)],
        expanded_names=["z"],
        make_initial_point_fn=lambda seed: np.random.default_rng(seed).uniform(-1, 1, dim),
    )


def _as_a_potential(logp_and_grad: LogpAndGrad, dim: int) -> Any:
    import nutpie
    import pymc as pm
    import pytensor.tensor as pt
    from pytensor.graph import Op

    class Density(Op):
        itypes, otypes = [pt.dvector], [pt.dscalar, pt.dvector]

        def perform(self, node: Any, inputs: Any, outputs: Any) -> None:
            outputs[0][0], outputs[1][0] = map(np.array, logp_and_grad(inputs[0]))

        def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
            return [cotangents[0] * outputs[1]]

    with pm.Model(model=None) as model:
        pm.Potential("logp", Density().make_node(pm.Flat("z", shape=dim)).outputs[0])
    with warnings.catch_warnings(action="ignore"):  # that Numba calls back into Python
        return nutpie.compile_pymc_model(model)


def bare_trace(sample: Callable[..., Any], shapes: Shapes, draws: int) -> tuple[Any, Any]:
    """These variables' draws, and the flags of divergence, without the making of ArviZ data.

    `sample` is a call of `nutpie.sample` that takes further options.
    """
    import pyarrow

    def kept(batches: Any, name: str) -> Any:
        columns = (pyarrow.array(batch.column(name))[-draws:] for batch in batches)
        flat = (each.flatten() if hasattr(each, "flatten") else each for each in columns)
        return np.array([each.to_numpy(zero_copy_only=False) for each in flat])

    if not hasattr(raw := sample(return_raw_trace=True), "get_arrow_trace"):
        trace = sample()
        values = {name: trace["posterior"][name].values for name in shapes}
        return values, trace["sample_stats"]["diverging"].values
    points, statistics = raw.get_arrow_trace()
    values = {name: kept(points, name).reshape(-1, draws, *shape) for name, shape in shapes.items()}
    return values, kept(statistics, "diverging")


@contextmanager
def jax_left_as_it_was() -> Iterator[None]:
    """PyTensor sets JAX's precision when its bridge to JAX is imported, and never again.

    So if the bridge is first imported inside this block, the setting is put back and the import
    is forgotten: the user's own first use of the bridge then has its usual effect.
    """
    config, bridge = sys.modules["jax"].config, "pytensor.link.jax.dispatch"
    setting, before = config.read("jax_enable_x64"), set(sys.modules)
    try:
        yield
    finally:
        config.update("jax_enable_x64", setting)
        if bridge in sys.modules.keys() - before:
            for name in [name for name in sys.modules if name.startswith(bridge)]:
                del sys.modules[name]
            vars(sys.modules["pytensor.link.jax"]).pop("dispatch", None)


def raise_if_interrupted(error: BaseException) -> None:
    """Numba reports a Ctrl-C inside compiled code as the cause of a SystemError."""
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, KeyboardInterrupt):
            raise KeyboardInterrupt from None
        cause = cause.__cause__ or cause.__context__


def compiling[T](work: Callable[[], T]) -> T:
    """Do `work`, which compiles. If it fails beside damaged cache files, drop them and repeat.

    A full disk or a killed process can leave Numba's cache so.
    """
    try:
        return work()
    except Exception as error:  # Numba wraps what unpickling raises in errors of several kinds
        raise_if_interrupted(error)
        if "pytensor" not in sys.modules:
            raise
        folder = Path(sys.modules["pytensor"].config.base_compiledir, "numba")
        try:
            folder.mkdir(parents=True, exist_ok=True)
            damaged = [path for path in folder.glob("*.nb[ic]") if not _is_whole(path)]
            for path in damaged:
                path.unlink(missing_ok=True)
            if not os.access(folder, os.W_OK):
                raise PermissionError
        except OSError:
            raise InputError(
                f"The compile cache in {folder} cannot be written. Make it writable, or choose "
                "another folder with PYTENSOR_FLAGS=base_compiledir=FOLDER."
            ) from None
        if not damaged:
            raise
    return work()


def _is_whole(path: Path) -> bool:
    """Each file ends with a pickle."""
    with path.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
        return file.read() == STOP
