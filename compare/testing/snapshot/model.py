"""`ModelSnapshot`: a model's log density at fixed points, to hold later versions against."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayestwin.compare.model import alignment, bulk, inputs, terms
from bayestwin.compare.model.alignment import Matcher
from bayestwin.compare.model.check import obstacle, with_findings
from bayestwin.compare.model.effect import Effect
from bayestwin.compare.model.gaps import LEAST_NOISE, Gaps
from bayestwin.compare.model.judge import Judge, disagreement
from bayestwin.compare.model.report import ModelReport, inconclusive
from bayestwin.compare.model.view import MARGIN, SINGLE_NOISE, View
from bayestwin.compare.testing.snapshot import disguise, table
from bayestwin.compare.testing.snapshot.storage import FileFormat
from bayestwin.compare.testing.snapshot.table import Table
from bayestwin.errors import InputError, NoAnswerError
from bayestwin.layout import Layout, MismatchError, label_text, listed
from bayestwin.model import Model
from bayestwin.models.backends import as_model
from bayestwin.names import NameMap
from bayestwin.report import Finding

FINE = 1e-8  # nats; where the whole density rounds more coarsely, the priors are compared alone


@dataclass(frozen=True, eq=False, repr=False)
class ModelSnapshot:
    """A model's log density, term by term, at about a hundred points. Nothing is sampled.

    Attributes:
        layout: its labels are digests.
        tables: one in the free variables. If Deterministics can take the place of some, as theta
            does of z in a non-centred model, a second is in those.

    Example:
        >>> import pymc as pm
        >>> def coin(beta):
        ...     with pm.Model() as model:
        ...         pm.Binomial("heads", 8, pm.Beta("theta", 2, beta), observed=7)
        ...     return model
        >>> snapshot = ModelSnapshot.from_model(coin(3))
        >>> snapshot.check(coin(3)).verdict, snapshot.check(coin(3.0001)).terms
        ('agree', ('theta',))
    """

    layout: Layout
    tables: tuple[Table, ...]

    @classmethod
    def from_model(cls, model: Any) -> "ModelSnapshot":
        """Record a model in any language. InputError if its density could not guard it."""
        with np.errstate(all="ignore"):
            model = as_model(model).interpreted().without_imputed()
            if reason := obstacle(model):
                raise InputError(f"No snapshot. {reason}")
            points = bulk.of(model).points
            tables = [table.record(model, alignment.choose(model, model.free, (), 0), points)]
            with suppress(InputError):  # Deterministics need not be one to one
                if shared := _in_deterministics(model, points[0]):
                    tables.append(table.record(model, shared, points))
        used = {name for each in tables for name in (*each.shared.variables, *each.means)}
        axes = {name: each for name, each in model.layout.axes.items() if name in used}
        layout = Layout(
            {name: model.layout.shapes[name] for name in axes},
            {name: [axis.dim for axis in each] for name, each in axes.items()},
            {
                axis.dim: disguise.digests(axis.labels)
                for each in tables
                for name in each.shared.variables
                for axis in axes[name]
                if axis.dim and axis.labels
            },
        )
        snapshot = cls(layout, tuple(tables))
        if not (report := snapshot.check(model)):
            raise InputError(f"No snapshot: the model fails against itself. {report.message}")
        return snapshot

    def check(self, model: Any, *, names: NameMap | None = None) -> ModelReport:
        """As `check_model`, with the recorded model as the reference."""
        model = as_model(model).interpreted().without_imputed()
        if problem := obstacle(model):
            return inconclusive(problem)
        matcher, refusals = Matcher(self._labelled_like(model), model, names), []
        for each in self.tables:
            try:
                with np.errstate(all="ignore"):
                    return _against(each, matcher)
            except MismatchError as reason:
                refusals.append(reason)
            except NoAnswerError as reason:
                return inconclusive(str(reason))
        cure = "If the change is meant, record the snapshot again."
        return inconclusive(
            f"The model has other variables than its snapshot. {refusals[0]} {cure}"
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the file whole or not at all. A damaged or newer file there is left as it is."""
        layout, first = self.layout, self.tables[0]
        FILE.write(
            path,
            {
                "variables": layout.shapes,
                "dims": {name: dims for name, dims in layout.dims.items() if any(dims)},
                "coords": {dim: " ".join(labels) for dim, labels in layout.coords.items()},
                "free": first.free,
                "data": {name: np.shape(each) for name, each in first.data.items()},
                "has_solver": first.has_solver,
                "has_single_constants": first.has_single_constants,
                "tables": [each.fields() for each in self.tables],
            },
        )

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "ModelSnapshot":
        """Read a file that `save` wrote, in this release or an earlier one."""
        return FILE.read(path)

    def __repr__(self) -> str:
        first = self.tables[0]
        return (
            f"<snapshot of a model of {listed(first.free)} at {len(first.densities.rows)} points>"
        )

    def _labelled_like(self, model: Model) -> Layout:
        """Each digest becomes the label that the model has for it, if it has one."""
        known: dict[str, str] = {}
        for labels in model.layout.coords.values():
            if labels is not None:
                known |= dict(zip(disguise.digests(labels), map(label_text, labels), strict=True))
        coords = self.layout.coords.items()
        return replace(self.layout, coords={d: [known.get(x, x) for x in xs] for d, xs in coords})


def _in_deterministics(model: Model, point: Any) -> alignment.Shared | None:
    """The variables that a rewrite may keep when it drops a free one, if there are any such."""
    safe = disguise.safe_deterministics(model)
    stand_ins = [name for name in safe if disguise.follows_no_row(model, name, point)]
    free = alignment.not_replaced(model, stand_ins)
    if len(free) == len(model.free):
        return None
    shared = alignment.choose(model, free, stand_ins, model.dim)
    return shared if len(shared.independent) == np.sum(~model.discrete) else None


def _against(old: Table, matcher: Matcher) -> ModelReport:
    model, stored = matcher.model, old.densities
    pair = matcher.paired(old, replace(old.shared, layout=matcher.reference))
    if gained := alignment.latent_variables(pair.new):
        raise MismatchError(f"It has gained {listed(gained)}.")
    pair.new.settle(stored.rows[: old.bulk])
    found = Gaps(pair.new.at_rows(stored.rows), stored, old.bulk, old.bulk)

    def data() -> list[Finding]:
        text = "The data differ: {} has the shape {}, and had {}."
        shapes = {n: (np.shape(x), np.shape(old.data.get(n, x))) for n, x in model.data.items()}
        return [Finding((), "data", text.format(n, a, b)) for n, (a, b) in shapes.items() if a != b]

    def effect() -> Effect:
        size = np.std(found.values[found.in_bulk])
        return Effect(f"Over the stored points the gap has an sd of {size:.2g} nats.")

    report = Judge(pair, found, data, effect).report()
    is_coarse = found.in_bulk.any() and found.usual > FINE
    if is_coarse and not report.terms and (priors := _changed_priors(old, pair.new, found)):
        report = disagreement(priors, points=report.points)
    if found.in_bulk[:2].all():
        kept = [name for name in old.means if name in model.layout.shapes]
        slack = inputs.relative_slack(model)
        if wrong := [
            inputs.computed_differently(name)
            for name, now in table.means(model, kept, found.new.points).items()
            if np.any(np.abs(now - old.means[name])[:2] > slack * old.means[name][2])
        ]:
            return with_findings(report, wrong)
    if not report:
        return report
    message = f"The model is as it was recorded{report.message}."
    if report.offset:
        message += f" Its log density has moved by a constant, {report.offset:+.6g}."
    return replace(report, message=message)


def _changed_priors(old: Table, new: View, found: Gaps) -> list[Finding]:
    """A change too small to show beside a likelihood's rounding still shows in its own term."""
    model, first = new.model, found.new[:2]
    if set(model.free) != set(old.free) or not first.located.all():
        return []
    before, now = old.terms(found.old[:2]), new.terms(first)
    if before.keys() != disguise.safe_terms(model, now).keys():  # a part may only have moved
        return []
    nudged = new.terms(
        replace(first, points=first.points * (1 + 4 * model.epsilon * ~model.discrete))
    )
    least = SINGLE_NOISE if old.has_single_constants or model.has_single_constants else LEAST_NOISE
    parts = {name: now[name] - before[name] for name in before if name in model.free}
    noise = {
        name: np.sum(np.abs(nudged[name] - now[name]) + model.epsilon * np.abs(now[name]) + least)
        for name in parts
    }
    changed = [name for name, part in parts.items() if np.ptp(part) > MARGIN * noise[name]]
    if np.ptp(sum(parts[name] for name in changed)) <= MARGIN * sum(
        noise[name] for name in changed
    ):
        return []
    return [terms.finding(new, name, "differs from the reference's") for name in changed]


def _parse(document: Any) -> ModelSnapshot:
    def shapes(field: str) -> dict[str, tuple[int, ...]]:
        return {name: tuple(map(int, shape)) for name, shape in document[field].items()}

    coords = {dim: labels.split() for dim, labels in document["coords"].items()}
    layout = Layout(shapes("variables"), document["dims"], coords)
    about = {
        "free": tuple(document["free"]),
        "data": {name: np.broadcast_to(np.nan, shape) for name, shape in shapes("data").items()},
        "has_solver": document["has_solver"],
        "has_single_constants": document["has_single_constants"],
    }
    tables = (table.parse(each, layout, **about) for each in document["tables"])
    return ModelSnapshot(layout, tuple(tables))


FILE = FileFormat("bayestwin-model-snapshot", 1, _parse)
