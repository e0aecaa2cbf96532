"""Constants that PyTensor would work out in single precision, worked out in double.

It stores a number such as 2.0 in the smallest type that holds it, and before PyMC 6.5 a
normalising constant such as log Γ(2.0) was then computed in that type, to seven digits.
"""

from typing import Any

from pytensor.graph.traversal import ancestors, toposort
from pytensor.scalar.basic import Cast
from pytensor.tensor.elemwise import DimShuffle, Elemwise


def computes_in_single(graphs: Any) -> bool:
    return any(variable.owner and _is_narrow(variable) for variable in ancestors(graphs))


def in_double(graph: Any) -> Any:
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
