"""Models that differ only in their `pm.Data`, so that one's compiled code serves the other."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pymc as pm
from pymc.distributions.custom import CustomDistRV, CustomSymbolicDistRV
from pytensor.compile import SharedVariable
from pytensor.graph import Constant
from pytensor.graph.traversal import ancestors
from pytensor.tensor import TensorVariable

# Each use of `pm.CustomDist` makes a class of its own, so these are compared by their densities.
_CUSTOM = (CustomDistRV, CustomSymbolicDistRV)


def alike(first: pm.Model, second: pm.Model) -> bool:
    """Whether the two have the same graph and constants, and data of the same sizes."""
    return _outline(first) == _outline(second)


@contextmanager
def lending(lender: pm.Model, borrower: pm.Model) -> Iterator[None]:
    """Let `borrower` hold the data of `lender`, and then give it back its own."""
    pairs = [] if lender is borrower else zip(_data(lender), _data(borrower), strict=True)
    loans = [(slot, slot.get_value(borrow=True), source) for source, slot in pairs]
    try:
        for slot, _, source in loans:
            slot.set_value(source.get_value(borrow=True), borrow=True)
        yield
    finally:
        for slot, own, _ in loans:
            slot.set_value(own, borrow=True)


def _graph(model: pm.Model) -> list[Any]:
    """Every variable that the density, the starting point or the output depends on."""
    roots = [*model.basic_RVs, *model.potentials, *model.deterministics, *model.data_vars]
    roots += [model.rvs_to_values[rv] for rv in model.basic_RVs]
    for rv in model.free_RVs:
        if (transform := model.rvs_to_transforms[rv]) is not None:
            roots.append(transform.backward(model.rvs_to_values[rv], *rv.owner.inputs))
        if isinstance(start := model.rvs_to_initial_values[rv], TensorVariable):
            roots.append(start)
    graph = list(ancestors(roots))
    if any(variable.owner and isinstance(variable.owner.op, _CUSTOM) for variable in graph):
        return list(ancestors([*roots, model.logp()]))
    return graph


def _data(model: pm.Model) -> list[Any]:
    return [variable for variable in _graph(model) if _is_data(variable)]


def _is_data(variable: Any) -> bool:
    return isinstance(variable, SharedVariable) and isinstance(variable, TensorVariable)


def _outline(model: pm.Model) -> list[object]:
    graph = _graph(model)
    places = {variable: place for place, variable in enumerate(graph)}
    starts = model.rvs_to_initial_values.values()
    return [
        [(variable.name, variable.type, _content(variable, places)) for variable in graph],
        [np.asarray(start).tolist() for start in starts if not isinstance(start, TensorVariable)],
    ]


def _content(variable: Any, places: dict[Any, int]) -> object:
    if node := variable.owner:
        op = type(node.op).__name__ if isinstance(node.op, _CUSTOM) else node.op
        return op, variable.index, [places[argument] for argument in node.inputs]
    if isinstance(variable, Constant):
        return variable.signature()
    return variable.get_value(borrow=True).shape if _is_data(variable) else None
