"""Line a user's draws up with the quantities that a reference has."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from bayestwin import limits
from bayestwin.arrays import Floats, Shapes, element, element_name, split_name
from bayestwin.errors import InputError

type Columns = dict[str, Floats]  # each scalar's draws, shaped (chain, draw)


def selected(names: tuple[str, ...], only: str | Iterable[str] | None) -> tuple[str, ...]:
    """The scalars that `only` asks for, by their own name or their variable's."""
    if only is None:
        return names
    asked = [only] if isinstance(only, str) else list(only)
    known = {*names, *(split_name(name)[0] for name in names)}
    asked = ["sigma2" if name == "sigma" and name not in known else name for name in asked]
    if not asked or set(asked) - known:
        raise InputError(f"only={asked} must name some of: {_listed(names)}.")
    return tuple(name for name in names if name in asked or split_name(name)[0] in asked)


def columns(
    values: Mapping[str, Any], shapes: Shapes, wanted: tuple[str, ...], names: Mapping[str, str]
) -> Columns:
    """`names` maps our name to theirs, for a variable or for one scalar."""
    for ours in names:
        if split_name(ours)[0] not in {*shapes, *(["sigma"] if "sigma2" in shapes else [])}:
            raise InputError(
                f"names maps our name to yours, and {ours!r} is not one of ours: {_listed(shapes)}."
            )
    _refuse_extra_elements(values, shapes, names)
    found = {name: _column(values, name, shapes, names) for name in wanted}
    require_one_size(found)
    return found


def all_columns(values: Mapping[str, Any]) -> Columns:
    """Every scalar in the draws."""
    found: Columns = {}
    for variable, value in values.items():
        array = _numeric(value, variable)
        if array.ndim < 2:
            raise _wrong_shape(variable, array, ())
        found |= {element_name(variable, i): element(array, i) for i in np.ndindex(array.shape[2:])}
    return found


def stacked(found: Columns, shapes: Shapes) -> dict[str, Floats]:
    """Whole variables again. A matrix given by one triangle is mirrored."""

    def column(variable: str, index: tuple[int, ...]) -> Floats:
        name, mirror = (element_name(variable, order) for order in (index, index[::-1]))
        return found[name if name in found else mirror]

    size = next(iter(found.values())).shape
    return {
        variable: np.stack([column(variable, i) for i in np.ndindex(shape)], -1).reshape(
            size + shape
        )
        for variable, shape in shapes.items()
    }


def require_one_size(found: Columns) -> None:
    if not found:
        raise InputError("There is nothing to check: no quantities were given.")
    (first, column), *others = found.items()
    for name, other in others:
        if other.shape != column.shape:
            raise InputError(
                f"{first} has (chain, draw) = {column.shape} but {name} has {other.shape}."
            )
    if column.size == 0:
        raise InputError(f"There are no draws: (chain, draw) = {column.shape}.")
    limits.require_at_most(column.shape[1], limits.MAX_DRAWS, "draws in a chain")
    limits.require_at_most(column.size * len(found), limits.MAX_DRAWN_VALUES, "drawn values")


def _column(
    values: Mapping[str, Any], name: str, shapes: Shapes, names: Mapping[str, str]
) -> Floats:
    variable, index = (name, ()) if name in shapes else split_name(name)
    if name in names:
        found = _scalar(values, names[name])
    elif name == "sigma2" and ("sigma" in names or name not in values):
        sigma = _scalar(values, names.get("sigma", "sigma"))
        found = None if sigma is None else sigma * np.abs(sigma)  # a negative σ stays impossible
    elif (theirs := names.get(variable, variable)) in values:
        found = element(_shaped(values[theirs], theirs, shapes[variable]), index)
    else:
        found = _scalar(values, element_name(theirs, index))
    if found is None:
        wanted = names.get(name, "sigma2 (or sigma)" if name == "sigma2" else name)
        raise InputError(
            f"The draws have no {wanted}. Expected: {_listed(shapes)}; found: {_listed(values)}. "
            f'Map a name with names={{"{name}": "yours"}}, or check a subset with only=[...] '
            "(on the command line, --name and --only)."
        )
    return found


def _scalar(values: Mapping[str, Any], theirs: str) -> Floats | None:
    if theirs in values:
        return _shaped(values[theirs], theirs, ())
    variable, index = split_name(theirs)
    if variable not in values:
        return None
    array = _numeric(values[variable], variable)
    if array.ndim != len(index) + 2 or np.any(np.greater_equal(index, array.shape[2:])):
        raise InputError(f"There is no {theirs}: the draws of {variable} are shaped {array.shape}.")
    return element(array, index)


def _shaped(value: Any, name: str, shape: tuple[int, ...]) -> Floats:
    array = _numeric(value, name)
    if array.ndim < 2 or _squeezed(array.shape[2:]) != _squeezed(shape):
        raise _wrong_shape(name, array, shape)
    return array.reshape(array.shape[:2] + shape)


def _numeric(value: Any, name: str) -> Floats:
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise InputError(f"The draws of {name} must be real numbers, not {array.dtype}.")
    return array


def _refuse_extra_elements(
    values: Mapping[str, Any], shapes: Shapes, names: Mapping[str, str]
) -> None:
    """A column beta[2] beside a beta of two elements means another model, or counting from 1."""
    ours = {names.get(variable, variable): shape for variable, shape in shapes.items()}
    for name in values.keys() - names.values():
        variable, index = split_name(name)
        shape = ours.get(variable, ())
        if index and len(index) == len(shape) and np.any(np.greater_equal(index, shape)):
            raise InputError(
                f"The draws have {name}, but {variable} should have the shape {shape}, counted "
                "from 0. If yours count from 1, map each with names= (or --name)."
            )


def _wrong_shape(name: str, array: Floats, shape: tuple[int, ...]) -> InputError:
    expected = ", ".join(["chain", "draw", *map(str, shape)])
    return InputError(
        f"The draws of {name} are shaped {array.shape}; expected ({expected}). "
        "For a single chain, add an axis: draws[None]."
    )


def _squeezed(shape: tuple[int, ...]) -> list[int]:
    return [length for length in shape if length != 1]


def _listed(names: Iterable[str]) -> str:
    listed = list(names)
    return (", ".join(listed[:12]) or "nothing") + (", ..." if len(listed) > 12 else "")
