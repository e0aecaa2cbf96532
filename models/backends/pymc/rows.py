"""A flattened model at many points at once, on the data that it had when this was made."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.pytensorf import rewrite_pregrad
from pytensor.graph.traversal import graph_inputs

from bayestwin.arrays import Floats, Values
from bayestwin.models.backends.pymc.flat import PYTHON, FlatModel


class RowFunctions:
    """Points are shaped `(count, dim)`. A later `pm.set_data` changes none of the results."""

    def __init__(self, flat: FlatModel) -> None:
        self._flat = flat
        self._constrainers: dict[tuple[str, ...], Callable[[Floats], list[Floats]]] = {}
        self._densities: dict[bool, Callable[[Floats], list[Floats]]] = {}
        inputs: Iterable[Any] = graph_inputs([flat.logp, *flat.variables.values()])
        shared = (each for each in inputs if hasattr(each, "get_value"))
        self._data = {each: each.get_value() for each in shared if hasattr(each.type, "dtype")}

    def density(self, points: Floats, jacobian: bool = True) -> tuple[Floats, Floats]:
        """The log density and its gradient."""
        points = np.ascontiguousarray(points, float)
        heights, slopes = np.empty(len(points)), np.empty(points.shape)
        with self._as_it_was():
            if self._flat.mode is PYTHON:
                heights, slopes = self._vectorised(jacobian)(points)
                return heights.astype(float), slopes
            function = self._flat.compiled
            # For a small model, PyTensor's wrapper takes several times as long as Numba's function.
            if hasattr(function.vm, "jit_fn") and len(points) > 8:
                direct = function.vm.jit_fn
                rest = np.array(1.0 - jacobian), *(c.storage[0] for c in function.input_storage[2:])
                with suppress(np.linalg.LinAlgError):
                    for row, point in enumerate(points):
                        heights[row], slopes[row] = direct(point, *rest)
                    return heights, slopes
            for row, point in enumerate(points):
                heights[row], slopes[row] = self._flat.logp_and_grad(point, jacobian)
        return heights, slopes

    def constrain(self, points: Floats, names: tuple[str, ...]) -> dict[str, Floats]:
        """Just these variables, since a Deterministic may be as long as the data."""
        with self._as_it_was():
            if names not in self._constrainers:
                graphs = [self._flat.variables[name] for name in names]
                self._constrainers[names] = self._flat.batched(graphs)
            return dict(zip(names, self._constrainers[names](points), strict=True))

    def unconstrain(self, values: Values) -> Floats:
        with self._as_it_was():
            return self._flat.unconstrain(values)

    def _vectorised(self, jacobian: bool) -> Callable[[Floats], list[Floats]]:
        if jacobian not in self._densities:
            flat = self._flat
            logp = rewrite_pregrad(flat.logp if jacobian else flat.logp - flat.log_jacobian)
            slope = rewrite_pregrad(pt.grad(logp, flat.vector, disconnected_inputs="ignore"))
            self._densities[jacobian] = flat.batched([logp, slope])
        return self._densities[jacobian]

    @contextmanager
    def _as_it_was(self) -> Iterator[None]:
        now = {each: each.get_value(borrow=True) for each in self._data}
        try:
            for each, value in self._data.items():
                each.set_value(value, borrow=True)
            yield
        finally:
            for each, value in now.items():
                each.set_value(value, borrow=True)
