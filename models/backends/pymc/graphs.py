"""Questions about PyTensor graphs, and rewrites of them."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor import config
from pytensor.compile import SharedVariable
from pytensor.compile.ops import ViewOp
from pytensor.graph import Constant, clone_replace, node_rewriter, rewrite_graph
from pytensor.graph.op import HasInnerGraph
from pytensor.graph.rewriting.basic import out2in
from pytensor.graph.traversal import ancestors, toposort, walk
from pytensor.raise_op import CheckAndRaise
from pytensor.scalar.basic import Cast, Clip, Identity, Second
from pytensor.scalar.math import Log1mexp, Sigmoid, Softplus
from pytensor.tensor.elemwise import DimShuffle, Elemwise
from pytensor.tensor.random.op import RNGConsumerOp
from pytensor.tensor.random.type import RandomType
from pytensor.tensor.shape import Shape, Shape_i, SpecifyShape
from pytensor.xtensor.type import XTensorType, as_xtensor

from bayestwin.arrays import digest
from bayestwin.models.backends.pymc import private


def shared_data(graphs: Sequence[Any]) -> list[Any]:
    """The arrays in the graphs that `pm.set_data` and its like can change."""
    shared = (each for each in ancestors(graphs) if isinstance(each, SharedVariable))
    return [each for each in shared if hasattr(each.type, "dtype")]


def generators(graphs: Sequence[Any]) -> list[Any]:
    """The sources of the graphs' randomness."""
    shared = (each for each in ancestors(graphs) if isinstance(each, SharedVariable))
    return [each for each in shared if isinstance(each.type, RandomType)]


def with_switches(graphs: Sequence[Any]) -> list[Any]:
    """PyMC's checks of parameters give −inf, point by point. As assertions they would fail all."""
    copies = clone_replace(list(graphs))
    to_switches = out2in(node_rewriter([CheckAndRaise])(_as_switch))
    switched: Any = rewrite_graph(copies, include=(), custom_rewrite=to_switches)
    return list(switched)


def _as_switch(fgraph: Any, node: Any) -> Any:
    if not private.checks_parameters(node.op):
        return None
    value, *conditions = node.inputs
    return [pt.switch(pt.all(conditions), value, -np.inf).astype(value.dtype)]


def folded(graphs: Sequence[Any]) -> list[Any]:
    """With the sigmoids and softpluses of x and −x made from one exponential, and not four.

    They are most of the cost of a logistic likelihood. In base 2, PyTensor does not undo this.
    """

    def fold(fgraph: Any, node: Any) -> Any:
        if not _is_logistic(node):
            return None
        [x] = node.inputs
        small = pt.exp2(abs(x) * (-1 / np.log(2)))
        if isinstance(node.op.scalar_op, Softplus):
            return [pt.maximum(x, 0) + pt.log1p(small)]
        return [pt.switch(x > 0, 1, small) / (1 + small)]

    if not any(map(_is_logistic, toposort(graphs))):
        return list(graphs)
    stable = private.stabilised(list(graphs))
    rewrite = out2in(node_rewriter([Elemwise])(fold))
    result: Any = rewrite_graph(stable, include=(), custom_rewrite=rewrite)
    return list(result)


def _is_logistic(node: Any) -> bool:
    is_one = isinstance(getattr(node.op, "scalar_op", None), Sigmoid | Softplus)
    return is_one and node.inputs[0].dtype == "float64"


# These have no ufunc, so PyTensor would call Python for each number.
_IN_UFUNCS: dict[type, Any] = {
    Identity: lambda x: x,
    Second: lambda like, x: pt.switch(pt.eq(like, 0), x, x),
    Clip: lambda x, low, high: pt.minimum(pt.maximum(x, low), high),
    Softplus: lambda x: pt.maximum(x, 0) + pt.log1p(pt.exp(-abs(x))),
    Log1mexp: lambda x: pt.switch(x < -0.7, pt.log1p(-pt.exp(x)), pt.log(-pt.expm1(x))),
}


def for_numpy(graphs: Sequence[Any]) -> list[Any]:
    """The same values, from graphs that can be vectorised and then run on whole arrays.

    Vectorised, many Ops forget that an axis has length 1, and then it cannot broadcast.
    """
    new: dict[Any, Any] = {}
    for node in toposort(graphs):
        inputs = [new.get(each, each) for each in node.inputs]
        if isinstance(node.op, Elemwise) and (ufuncs := _IN_UFUNCS.get(type(node.op.scalar_op))):
            new[node.outputs[0]] = ufuncs(*inputs).astype(node.outputs[0].type.dtype)
            continue
        if isinstance(node.op, ViewOp):  # it marks a Deterministic, or guides a gradient
            new[node.outputs[0]] = inputs[0]
            continue
        outputs = node.clone_with_new_inputs(inputs).outputs
        for old, output in zip(node.outputs, outputs, strict=True):
            shape = old.type.shape if isinstance(old.type, pt.TensorType) else ()
            forgets = 1 in shape and not isinstance(node.op, Elemwise | DimShuffle)
            units = (1 if size == 1 else None for size in shape)
            new[old] = SpecifyShape()(output, *units) if forgets else output
    return [new.get(each, each) for each in graphs]


def read_by(graphs: Sequence[Any]) -> Iterator[Any]:
    """The variables on whose values, and not just whose shapes, the graphs depend."""

    def parents(variable: Any) -> Any:
        node = variable.owner
        return node.inputs if node and not isinstance(node.op, Shape | Shape_i) else None

    return iter(walk(graphs, parents))


def has_dims(variable: Any) -> bool:
    return isinstance(variable.type, XTensorType)


def like(variable: Any, array: Any) -> Any:
    """`array` with the type of `variable`, which under `pymc.dims` has named dimensions."""
    array = array.astype(variable.dtype)
    return as_xtensor(array, dims=variable.dims) if has_dims(variable) else array


def plain(graphs: Sequence[Any]) -> list[Any]:
    """The same graphs with no named dimensions anywhere in them."""
    tensors = [graph.values if has_dims(graph) else graph for graph in graphs]
    if not any(map(has_dims, ancestors(tensors))):
        return tensors
    lowered: Any = rewrite_graph(clone_replace(tensors), include=("lower_xtensor",))
    # The next rewrite clears what is left of the dims, and also folds constants.
    exact = lowered if config.floatX == "float32" else [in_double(graph) for graph in lowered]
    cleared: Any = rewrite_graph(exact, include=("lower_xtensor", "canonicalize"))
    return list(cleared)


def has_solver(graphs: Any) -> bool:
    """Whether an Op is a solver of PyMC's or PyTensor's, or runs code from outside the two."""
    ops = set(map(type, _ops(graphs)))
    return any(
        op.__name__ in ("FromFunctionOp", "JAXOp")
        or op.__module__.startswith(("pymc.ode", "pytensor.tensor.optimize"))
        or not (op.__module__.startswith(("pymc", "pytensor")) or issubclass(op, RNGConsumerOp))
        for op in ops
    )


def _ops(graphs: Any) -> Iterator[Any]:
    """Those within a scan, or within a vectorised Op, too."""
    for node in toposort(graphs):
        yield from (node.op, _core(node.op))
        yield from _ops(_inner(_core(node.op)))


def _core(op: Any) -> Any:
    return getattr(op, "core_op", None) or getattr(op, "scalar_op", op)


def _inner(op: Any) -> list[Any]:
    return list(op.fgraph.outputs) if isinstance(op, HasInnerGraph) else []


def outline(graphs: Sequence[Any]) -> tuple[Any, ...]:
    """The steps of graphs of one input, and digests of their data. Equal outlines compute alike.

    A constant shares the memory of the user's array, so the same graph may yet have changed. A step
    that is made twice counts once, since PyMC merges such twins in one call and not in the next.
    """
    places: dict[Any, Any] = {}
    steps: dict[Any, int] = {}

    def numbered(*step: Any) -> int:
        return steps.setdefault(step, len(steps))

    def place(variable: Any) -> Any:
        if variable not in places:
            held: Any = len(steps)  # which tells the inputs of an inner graph apart
            if isinstance(variable, SharedVariable):
                held = digest(variable.get_value())
            elif isinstance(variable, Constant):
                held = digest(variable.data)
            places[variable] = numbered(variable.type, held)
        return places[variable]

    for node in toposort(graphs):
        inner = outline(within) if (within := _inner(_core(node.op))) else ()
        types = tuple(each.type for each in node.outputs)
        step = numbered(node.op, tuple(map(place, node.inputs)), types, inner)
        places |= {each: (step, at) for at, each in enumerate(node.outputs)}
    return tuple(map(place, graphs)), tuple(steps)


def computes_in_single(graphs: Any) -> bool:
    return any(variable.owner and _is_narrow(variable) for variable in ancestors(graphs))


def in_double(graph: Any) -> Any:
    """Work out in double precision the constants that PyTensor would work out in single.

    It stores a number such as 2.0 in the smallest type that holds it, and before PyMC 6.5 a
    normalising constant such as log Γ(2.0) was then computed in that type, to seven digits.
    """
    if not computes_in_single([graph]):
        return graph
    new: dict[Any, Any] = {}
    for node in toposort([graph]):
        inputs = [new.get(each, each) for each in node.inputs]
        is_arithmetic = isinstance(node.op, Elemwise) and not isinstance(node.op.scalar_op, Cast)
        if is_arithmetic and _is_narrow(node.outputs[0]):
            inputs = [each.astype("float64") for each in inputs]
        elif not isinstance(node.op, Elemwise | DimShuffle):
            pairs = zip(inputs, node.inputs, strict=True)
            inputs = [
                each.astype(old.type.dtype) if _is_narrow(old) else each for each, old in pairs
            ]
        if any(each is not old for each, old in zip(inputs, node.inputs, strict=True)):
            new.update(zip(node.outputs, node.op.make_node(*inputs).outputs, strict=True))
    return new.get(graph, graph)


def _is_narrow(variable: Any) -> bool:
    return getattr(variable, "dtype", None) in ("float16", "float32")
