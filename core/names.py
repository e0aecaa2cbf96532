"""The one matcher of names: what stands for each of our scalars among someone else's variables.

"Ours" is the reference, and "theirs" is draws or a model. Arrays are lined up by their labels.
"""

import inspect
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from bayestwin import expressions, labels
from bayestwin.arrays import element, element_name, scalar_names
from bayestwin.errors import InputError, Remedy
from bayestwin.layout import Axis, Index, Layout, MismatchError, listed

# Our name to theirs, to arithmetic on theirs ("1/tau"), or to a function of theirs.
type NameMap = Mapping[str, str | Callable[..., Any]]
type Subset = str | Iterable[str] | None

DRAWS = "the draws"


@dataclass(frozen=True)
class StandIn:
    """One of our scalars is `function(*inputs)[..., *index]`, or with no function, its one input.

    Each input is one of their variables and an index into it, which is a scalar's except where
    the user's own function takes whole variables.
    """

    inputs: tuple[tuple[str, Index], ...]
    function: Callable[..., Any] | None = None
    index: Index = ()


@dataclass(frozen=True, eq=False)
class Matching:
    """What stands for each scalar, by its own name, and remarks for the report."""

    stand_ins: Mapping[str, StandIn]
    notes: tuple[str, ...] = ()

    @property
    def used(self) -> list[str]:
        """Those of their variables that some scalar is made from."""
        return list({name: 0 for each in self.stand_ins.values() for name, _ in each.inputs})

    def read(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Our scalars, from their variables. The arrays may have any axes in front."""

        @cache
        def whole(inputs: tuple[tuple[str, Index], ...], function: Any) -> Any:
            arrays = [element(np.asarray(values[name]), index) for name, index in inputs]
            if function is None:
                return arrays[0]
            with np.errstate(all="ignore"):
                return np.asarray(function(*(np.asarray(each, dtype=float) for each in arrays)))

        return {
            name: whole(each.inputs, each.function)[..., *each.index]
            for name, each in self.stand_ins.items()
        }


def match(
    ours: Layout,
    theirs: Layout,
    wanted: Iterable[str] | None = None,
    names: NameMap | None = None,
    *,
    prefer: Collection[str] = (),
    holder: str = DRAWS,
) -> Matching:
    """Find what stands for each of `wanted`, by default every scalar of `ours`.

    Args:
        names: the user's map, whose keys are our variables, scalars or aliases.
        prefer: their variables to choose where both a variable and its alias are there.
        holder: what a message calls `theirs`.

    Raises MismatchError if something is missing or has other labels or another shape, and
    InputError if `names` itself is unusable.

    >>> matching = match(Layout({"v": ()}), Layout({"tau": ()}), names={"v": "1/tau"})
    >>> float(matching.read({"tau": 4.0})["v"])
    0.25
    """
    matcher = _Matcher(ours, theirs, _checked(ours, names), prefer, holder)
    if wanted is None:
        wanted = (name for item in ours.shapes.items() for name in scalar_names(*item))
    stand_ins = {name: matcher.stand_in(*ours.scalar(name)) for name in wanted}
    notes = (note for pairing in matcher.pairings.values() for note in pairing.notes)
    return Matching(stand_ins, tuple(dict.fromkeys(notes)))


def select(
    layout: Layout, scalars: tuple[str, ...], asked: Subset, option: str = "only"
) -> tuple[str, ...]:
    """Those of `scalars` that `asked` names, singly or by variable, alias or first labels."""
    if asked is None:
        return scalars
    given = [asked] if isinstance(asked, str) else list(asked)
    under: dict[tuple[str, Index] | None, list[str]] = {}
    for name in scalars:
        variable, index = layout.scalar(name)
        for depth in range(len(index) + 1):
            under.setdefault((variable, index[:depth]), []).append(name)
        if not index and "[" in name:  # a table's column, which has its index in its name
            under.setdefault((name.partition("[")[0], ()), []).append(name)
    spelled = (layout.aliases[name].of if name in layout.aliases else name for name in given)
    keys = [layout.locate(name) or (name, ()) for name in map(str, spelled)]
    if not keys or set(keys) - set(under):
        shown = listed(map(layout.shown, scalars))
        raise InputError(Remedy(option, given), f" must name some of: {shown}.")
    chosen = {name for key in keys for name in under[key]}
    return tuple(name for name in scalars if name in chosen)


def mentioned(ours: Layout, names: NameMap | None = None) -> list[str]:
    """Every name of theirs that `match` might look for, so that a reader can skip the rest."""
    found = [*ours.shapes, *ours.aliases]
    for given in _checked(ours, names).values():
        if callable(given):
            found += _arguments(given)
        else:
            found += [given, *getattr(expressions.parse(given), "operands", ())]
    return found


def _checked(ours: Layout, names: NameMap | None) -> NameMap:
    """`names`, with each key spelled by position."""
    names = {} if names is None else names
    if not isinstance(names, Mapping) or not all(
        isinstance(given, str) or callable(given) for given in names.values()
    ):
        raise InputError("names must map our names to yours, as text or as functions of yours.")
    checked = {}
    for key, given in names.items():
        found = (key, ()) if key in ours.aliases else ours.locate(str(key))
        if found is None or 0 < len(found[1]) < len(ours.shapes.get(found[0], ())):
            raise InputError(
                f"names maps our name to yours, and {key!r} is not one of ours: "
                f"{listed([*ours.shapes, *ours.aliases])}, or one of their entries."
            )
        if element_name(*found) in checked:
            raise InputError(f"names gives {key} twice.")
        checked[element_name(*found)] = given
    return checked


def _arguments(function: Callable[..., Any]) -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    return [each.name for each in parameters if each.default is each.empty]


@dataclass(frozen=True)
class _Target:
    """An element of one of our variables. A scalar that is mapped on its own has no axes."""

    name: str
    axes: tuple[Axis, ...] = ()
    index: Index = ()

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(axis.size for axis in self.axes)


@dataclass(frozen=True, eq=False)
class _Matcher:
    ours: Layout
    theirs: Layout
    names: NameMap
    prefer: Collection[str]
    holder: str
    pairings: dict[tuple[str, str], labels.Pairing] = field(default_factory=dict)
    indexed: dict[tuple[str, str], dict[Index, str]] = field(default_factory=dict)

    @property
    def hint(self) -> str:
        axes = " Draws have the axes (chain, draw) in front: for one chain, add one: draws[None]."
        return axes if self.holder == DRAWS else ""

    def stand_in(self, variable: str, index: Index) -> StandIn:
        if index and (scalar := element_name(variable, index)) in self.names:
            return self._given(self.names[scalar], _Target(self.ours.shown(scalar)))
        aliases = [name for name, alias in self.ours.aliases.items() if alias.of == variable]
        spelling = max(
            [variable, *aliases],
            key=lambda name: (name in self.names, name in self.prefer, name in self.theirs.shapes),
        )
        target = _Target(spelling, self.ours.axes[variable], index)
        found = self._given(self.names.get(spelling, spelling), target)
        if spelling == variable:
            return found
        convert, inner = self.ours.aliases[spelling].convert, found.function
        return replace(found, function=(lambda *x: convert(inner(*x))) if inner else convert)

    def _given(self, given: str | Callable[..., Any], target: _Target) -> StandIn:
        if callable(given):
            return self._called(given, target)
        known = self.theirs.locate(given) or given in self._columns
        if not known and given != target.name and (expression := expressions.parse(given)):
            inputs = (self._input(name, target, broadcast=True) for name in expression.operands)
            return StandIn(tuple(inputs), expression)
        return StandIn((self._input(given, target),))

    def _called(self, function: Callable[..., Any], target: _Target) -> StandIn:
        """The result has the labels of the first argument that is shaped like it."""
        arguments = _arguments(function)
        for name in arguments or ["(the function's arguments name your variables)"]:
            if name not in self.theirs.shapes:
                raise self._missing(name, target)
        shape = sorted(target.shape)
        alike = [name for name in arguments if sorted(self.theirs.shapes[name]) == shape]
        index = self._input(alike[0], target)[1] if alike and shape else target.index
        return StandIn(tuple((name, ()) for name in arguments), function, index)

    def _input(self, name: str, target: _Target, broadcast: bool = False) -> tuple[str, Index]:
        if (found := self.theirs.locate(name)) is None:
            column = self._column(name, target)
            return column, (0,) * len(self.theirs.shapes[column])
        variable, first = found
        axes = self.theirs.axes[variable][len(first) :]
        if broadcast and not axes:
            return found
        if (name, target.name) not in self.pairings:
            if name in self._columns and target.axes:
                self._index_columns(name, target)  # a stray column beside the array is refused too
            pairing = labels.pair(name, target.axes, axes, self.ours.strict_labels)
            if pairing is None:
                raise MismatchError(
                    f"In {self.holder}, {name} has the shape {tuple(a.size for a in axes)}, but "
                    f"{target.name} has the shape {target.shape}.{self.hint}"
                )
            self.pairings[name, target.name] = pairing
        return variable, first + self.pairings[name, target.name].index(target.index)

    @cached_property
    def _columns(self) -> dict[str, list[str]]:
        """Their scalars that have an index in their name, as a table's columns do, by variable."""
        columns: dict[str, list[str]] = {}
        for name, shape in self.theirs.shapes.items():
            if "[" in name and name[-1] == "]" and np.prod(shape) == 1:
                columns.setdefault(name.partition("[")[0], []).append(name)
        return columns

    def _column(self, variable: str, target: _Target) -> str:
        if variable not in self._columns or not target.axes:
            raise self._missing(variable, target)
        if (variable, target.name) not in self.indexed:
            self.indexed[variable, target.name] = self._index_columns(variable, target)
        if (name := self.indexed[variable, target.name].get(target.index)) is None:
            parts = ",".join(map(Axis.written, target.axes, target.index))
            raise self._missing(f"{variable}[{parts}]", _Target(f"{target.name}[{parts}]"))
        return name

    def _index_columns(self, variable: str, target: _Target) -> dict[Index, str]:
        """Columns are named by position, or else all by label, as `a[1]` to `a[J]` may be."""
        columns = [name for name in self._columns[variable] if name not in self.names.values()]
        dims = [str(at) for at in range(len(target.axes))]
        coords = {dim: axis.labels for dim, axis in zip(dims, target.axes, strict=True)}
        layout = Layout({variable: target.shape}, {variable: dims}, coords)
        by_label = {
            f"{variable}[{','.join(a.labels[i] if a.labels else str(i) for a, i in pairs)}]": index
            for index in np.ndindex(target.shape)
            if (pairs := list(zip(target.axes, index, strict=True)))
        }
        if set(columns) == set(by_label):
            return {by_label[name]: name for name in columns}
        found = {name: layout.locate(name) for name in columns}
        if stray := [name for name, place in found.items() if place is None]:
            raise MismatchError(
                f"There is {stray[0]} in {self.holder}, but {target.name} has only "
                f"{layout.listing()}. If yours count from 1, or have other labels, map each with ",
                Remedy("names"),
                ".",
            )
        return {place[1]: name for name, place in found.items() if place}

    def _missing(self, name: str, target: _Target) -> MismatchError:
        ours, variable = target.name, name.partition("[")[0]
        if variable in self.theirs.shapes:
            own = replace(self.theirs, shapes={variable: self.theirs.shapes[variable]})
            return MismatchError(f"There is no {name} in {self.holder}, only {own.listing()}.")
        others = [alias for alias, each in self.ours.aliases.items() if each.of == name]
        rest: tuple[str | Remedy, ...] = (", or check the others with ", Remedy("only"))
        return MismatchError(
            f"There is no {name}{''.join(f' (or {alias})' for alias in others)} in {self.holder}. "
            f"Expected: {listed(self.ours.shapes)}; found: {listed(self.theirs.shapes)}. "
            "Give your name for it with ",
            Remedy("names", {ours: "yours"}),
            ", or a function of yours, as in ",
            Remedy("names", {ours: "1/tau"}),
            *(rest if self.holder == DRAWS else ()),
            ".",
        )
