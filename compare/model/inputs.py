"""Differences that are not in the density itself: in the data, and in the Deterministics."""

from collections.abc import Mapping

import numpy as np

from bayestwin.arrays import Booleans, Floats, element_name
from bayestwin.compare.model.alignment import Matcher, Pair
from bayestwin.compare.model.gaps import Gaps
from bayestwin.compare.model.view import Reader, View
from bayestwin.layout import MismatchError, listed
from bayestwin.model import Model
from bayestwin.report import Finding

POINTS = 8  # at which Deterministics are compared
MOST_MATCHED = 5000  # scalars of a Deterministic; a larger one is compared by position
MOST_LOST = 3  # rows, for two arrays under different names to be taken for the same data


def data_findings(new: Model, old: Model) -> list[Finding]:
    """Arrays of one name that differ, and arrays of different names that nearly match."""
    texts = []
    spare = {name: each for name, each in old.data.items() if name not in new.data}
    for name, ours in new.data.items():
        if name in old.data:
            theirs, called = old.data[name], "the reference's"
            # One language counts from 1, and another from 0.
            if type(new) is not type(old) and any(_same(ours + by, theirs) for by in (1, -1)):
                continue
        elif partner := _nearly(ours, spare):
            theirs, called = spare[partner], f"the reference's {partner}"
        else:
            continue
        if text := _difference(name, np.asarray(ours, float), np.asarray(theirs, float), called):
            texts.append(f"The data differ: {text}.")
    return [Finding((), "data", text) for text in texts]


def _close(ours: Floats, theirs: Floats) -> Booleans:
    return np.isclose(ours, theirs, rtol=1e-12, atol=0, equal_nan=True)


def _same(ours: Floats, theirs: Floats) -> bool:
    return np.shape(ours) == np.shape(theirs) and bool(_close(ours, theirs).all())


def _lost_row(shorter: Floats, longer: Floats) -> int | None:
    """Where `longer` has a run of rows that the other lacks, if that is all the difference."""
    if not shorter.ndim or shorter.shape[1:] != longer.shape[1:] or len(shorter) >= len(longer):
        return None
    equal = _close(shorter, longer[: len(shorter)]).all(axis=tuple(range(1, shorter.ndim)))
    first = int(np.append(equal, False).argmin())
    return first if _same(shorter[first:], longer[first + len(longer) - len(shorter) :]) else None


def _nearly(ours: Floats, spare: Mapping[str, Floats]) -> str | None:
    if np.size(ours) <= 2 * MOST_LOST or any(_same(ours, each) for each in spare.values()):
        return None
    for name, theirs in spare.items():
        if np.shape(ours) == np.shape(theirs):
            if np.sum(~_close(ours, theirs)) <= min(MOST_LOST, np.size(ours) / 10):
                return name
        elif np.ndim(ours) == np.ndim(theirs):
            shorter, longer = sorted([ours, theirs], key=len)
            if len(longer) - len(shorter) <= MOST_LOST and _lost_row(shorter, longer) is not None:
                return name
    return None


def _difference(name: str, ours: Floats, theirs: Floats, called: str) -> str:
    if _same(np.squeeze(ours), np.squeeze(theirs)):
        return ""
    if ours.shape != theirs.shape:
        if (row := _lost_row(ours, theirs)) is not None:
            return f"{name} has {len(ours):,} rows, and lacks row {row} of {called} {len(theirs):,}"
        if (row := _lost_row(theirs, ours)) is not None:
            return f"{name} has {len(ours):,} rows, and {called} {len(theirs):,} lack its row {row}"
        return f"{name} has the shape {ours.shape}, and {called} has {theirs.shape}"
    if ours.size > 1 and _same(np.sort(ours, axis=None), np.sort(theirs, axis=None)):
        return f"{name} has {called} values in another order"
    if ours.size > 1 and _same(ours, theirs + (by := (ours - theirs).flat[0])):
        return f"{name} is {called} {'plus' if by > 0 else 'minus'} {abs(by):g}"
    differs = np.argwhere(~_close(ours, theirs))
    first = element_name(name, tuple(differs[0].tolist()))
    return f"{len(differs):,} of the {ours.size:,} values of {name} are not {called}, from {first}"


def deterministics(
    pair: Pair[View], matcher: Matcher, found: Gaps
) -> tuple[list[Finding], list[str]]:
    """The findings and the notes on the variables that the densities were not compared in."""
    new, old = pair.new.model, pair.old.model
    others = [name for name in old.layout.shapes if name not in pair.shared.variables]
    if pair.new.latent.any() or pair.old.latent.any() or not found.in_bulk.any():
        return [], []
    common, skipped, wrong = [name for name in others if matcher.has(name)], [], []
    ours, theirs = (side.points[found.in_bulk][:POINTS] for side in (found.new, found.old))
    expected = old.constrain(theirs, common) if common else {}
    rows = _lengths_in_doubt(new, old)
    for name, values in expected.items():
        try:
            actual = _read(new, matcher, name, values.shape[1:], ours)
        except MismatchError:
            skipped.append(name)
            continue
        values = np.asarray(values, float).reshape(actual.shape)
        slack = relative_slack(new, old) * np.abs(values[np.isfinite(values)]).max(initial=0)
        # Rows of the data in another order leave the model as it was.
        if rows.intersection(old.layout.shapes[name]):
            actual, values = np.sort(actual), np.sort(values)
        if not np.allclose(actual, values, rtol=0, atol=slack, equal_nan=True):
            wrong.append(name)
    notes = [f"Not compared, as shapes or labels differ: {listed(skipped)}."] if skipped else []
    return list(map(computed_differently, wrong)), notes + _left_out(new, old)


def _left_out(new: Model, old: Model) -> list[str]:
    """Notes on the variables that both have, but for which one of them gives no value."""
    ours, theirs = ({*each.layout.shapes, *each.left_out} for each in (new, old))
    reasons = {**old.left_out, **new.left_out}
    return [
        f"{name} was not compared: {reason}."
        for name, reason in reasons.items()
        if name in ours & theirs
    ]


def _lengths_in_doubt(new: Model, old: Model) -> set[int]:
    """The numbers of rows of those data that the two are not seen to have in the same order."""
    arrays = {name: each for name, each in old.data.items() if np.ndim(each)}
    shared = [name for name in arrays if name in new.data]
    moved = {len(arrays[name]) for name in shared if not _same(new.data[name], arrays[name])}
    in_place = {len(arrays[name]) for name in shared} - moved
    return {len(each) for each in arrays.values()} - in_place


def relative_slack(*models: Model) -> float:
    """How far a Deterministic may be off, as a share of its greatest value."""
    return 1e-3 if any(each.has_solver or each.epsilon > 1e-10 for each in models) else 1e-6


def computed_differently(name: str) -> Finding:
    return Finding((name,), "deterministic", "has other values for the same parameters.")


def _read(
    model: Model, matcher: Matcher, name: str, shape: tuple[int, ...], points: Floats
) -> Floats:
    if np.prod(shape) <= MOST_MATCHED:
        return Reader(model, matcher.stand_ins([name]))(points)
    if model.layout.shapes.get(name) != shape:
        raise MismatchError(name)
    return np.asarray(model.constrain(points, [name])[name], float).reshape(len(points), -1)
