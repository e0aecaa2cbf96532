"""Which scalars a model shares with its reference, and both as densities of those."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy import sparse

from bayestwin.arrays import Floats, Indices, scalar_names
from bayestwin.compare.model import maps
from bayestwin.compare.model.view import Densities, Reader, View, generic_point, themselves
from bayestwin.errors import InputError, Remedy
from bayestwin.layout import Layout, MismatchError, listed
from bayestwin.model import Model, end_to_end
from bayestwin.names import NameMap, StandIn, match


class Side(Protocol):
    """What is asked of a reference once the points are chosen: a `View`, or a stored one."""

    @property
    def has_solver(self) -> bool: ...

    @property
    def data(self) -> Mapping[str, Floats]: ...

    @property
    def free(self) -> tuple[str, ...]: ...

    def at_rows(self, rows: Floats) -> Densities: ...

    def terms(self, at: Densities) -> dict[str, Floats]: ...

    def loses_digits(self, at: Densities, gap: float) -> bool: ...


@dataclass(frozen=True, eq=False)
class Shared:
    """Some variables of the reference, laid end to end as a row.

    Attributes:
        independent: the columns that a density is a density of.
    """

    layout: Layout
    variables: tuple[str, ...]
    independent: Indices

    @cached_property
    def columns(self) -> dict[str, slice]:
        return end_to_end({name: math.prod(self.layout.shapes[name]) for name in self.variables})

    @cached_property
    def scalars(self) -> list[str]:
        return scalars_of(self.layout, self.variables)

    def sorted(self) -> "Shared":
        """The same, with the variables in the order of their names."""
        variables = tuple(sorted(self.variables))
        marks = np.isin(np.arange(len(self.scalars)), self.independent)
        marks = np.concatenate([marks[self.columns[name]] for name in variables])
        return Shared(self.layout, variables, np.flatnonzero(marks))

    def shown(self, column: int) -> str:
        return self.layout.shown(self.scalars[column])


@dataclass(frozen=True, eq=False)
class Pair[Old: Side]:
    """`renamed` has the model's name for each shared variable that it has whole."""

    new: View
    old: Old
    shared: Shared
    renamed: Mapping[str, str]
    notes: tuple[str, ...] = ()


class Matcher:
    """Finds what stands for the reference's variables in the model."""

    def __init__(self, reference: Layout, model: Model, names: NameMap | None) -> None:
        self.reference, self.model, self._names = reference, model, names
        self.notes: dict[str, None] = {}
        for key in names if isinstance(names, Mapping) else ():
            if key not in reference.aliases and reference.locate(str(key)) is None:
                raise InputError(
                    Remedy("names"),
                    f" maps the reference's names to the model's, and {key!r} is not one of the "
                    f"reference's: {listed([*reference.shapes, *reference.aliases])}.",
                )

    def has(self, variable: str) -> bool:
        aliases = [name for name, each in self.reference.aliases.items() if each.of == variable]
        offered = {*self.model.layout.shapes, *(self._names or ())}
        offered |= {name.partition("[")[0] for name in offered}
        return not offered.isdisjoint([variable, *aliases])

    def stand_ins(self, variables: Iterable[str]) -> Mapping[str, StandIn]:
        """Raises MismatchError if one is missing, or has another shape or other labels."""
        model, wanted = self.model, scalars_of(self.reference, variables)
        found = match(
            self.reference, model.layout, wanted, self._names, prefer=model.free, holder="the model"
        )
        self.notes |= dict.fromkeys(found.notes)
        return found.stand_ins

    def paired[Old: Side](self, old: Old, shared: Shared) -> Pair[Old]:
        stand_ins = self.stand_ins(shared.variables)
        new = View(self.model, Reader(self.model, stand_ins), shared.independent)
        renamed, every = {}, list(stand_ins.values())
        for variable, at in shared.columns.items():
            sources = {None if each.function else each.inputs[0][0] for each in every[at]}
            if len(sources) == 1 and (source := sources.pop()):
                renamed[variable] = source
        return Pair(new, old, shared, renamed, tuple(self.notes))


def line_up(matcher: Matcher, reference: Model) -> Pair[View]:
    """Raises MismatchError if the two cannot be compared.

    The reference's free variables are shared where the model has them, free or not. For the rest,
    Deterministics that both have stand in. What is left after that is latent.
    """
    model = matcher.model
    found = [name for name in reference.free if matcher.has(name)]
    matcher.stand_ins(found)
    others = [v for v in reference.layout.shapes if v not in reference.free and matcher.has(v)]
    others.sort(key=lambda name: (name not in model.free, math.prod(reference.layout.shapes[name])))

    def fits(variable: str) -> bool:
        try:
            return bool(matcher.stand_ins([variable]))
        except MismatchError:
            return False

    shared = choose(reference, found, filter(fits, others), int(np.sum(~model.discrete)))
    if not shared.variables:
        raise _unmatched(model.free, reference.free)
    pair = matcher.paired(own_view(reference, shared), shared)
    if pair.new.latent.any() and pair.old.latent.any():
        raise _unmatched(latent_variables(pair.new), latent_variables(pair.old))
    return pair


def choose(model: Model, free: Sequence[str], stand_ins: Iterable[str], most: int) -> Shared:
    """These free variables, and Deterministics for the others, up to `most` dimensions in all."""
    point, variables, independent, width = generic_point(model), list(free), [], 0
    for name in free:
        size, at = math.prod(model.layout.shapes[name]), model.slices[name]
        if size == at.stop - at.start:
            independent += (width + np.flatnonzero(~model.discrete[at])).tolist()
        else:
            changes = _own_reader(model, [name]).changes(point, [name])
            independent += (width + maps.independent_rows(changes)).tolist()
        width += size
    rest = [n for n, at in model.slices.items() if n not in free and not model.discrete[at].any()]
    parts, picked = list[sparse.sparray](), np.arange(0)
    most = min(most, int(np.sum(~model.discrete)))
    for name in stand_ins if rest and len(independent) < most else ():
        changes = _own_reader(model, [name]).changes(point, rest)
        more = maps.independent_rows(sparse.vstack([*parts, changes], format="csr"))
        if len(more) > len(picked):
            variables, parts, picked = [*variables, name], [*parts, changes], more
        if len(independent) + len(picked) >= most:
            break
    columns = np.array(independent + (width + picked).tolist(), int)
    return Shared(model.layout, tuple(variables), columns)


def not_replaced(model: Model, stand_ins: Iterable[str]) -> list[str]:
    """The free variables, less one for each Deterministic: the last of its shape that it reads."""
    free, point = list(model.free), generic_point(model)
    for name in stand_ins:
        read, shape = _own_reader(model, [name]), model.layout.shapes[name]
        alike = (each for each in reversed(free) if model.layout.shapes[each] == shape)
        if replaced := next((each for each in alike if read.changes(point, [each]).nnz), None):
            free.remove(replaced)
    return free


def own_view(model: Model, shared: Shared) -> View:
    return View(model, _own_reader(model, shared.variables), shared.independent)


def latent_variables(view: View) -> list[str]:
    return [name for name, at in view.model.slices.items() if view.latent[at].any()]


def scalars_of(layout: Layout, variables: Iterable[str]) -> list[str]:
    return [each for name in variables for each in scalar_names(name, layout.shapes[name])]


def _own_reader(model: Model, variables: Iterable[str]) -> Reader:
    return Reader(model, themselves(model.layout, variables))


def _unmatched(new: Sequence[str], old: Sequence[str]) -> MismatchError:
    return MismatchError(
        f"Nothing in the model stands for the reference's {listed(old)}, and nothing in the "
        f"reference for the model's {listed(new)}. Give the model's name for each, or a function "
        "of its variables, as in ",
        Remedy("names", {old[0]: new[0]}),
        ".",
    )
