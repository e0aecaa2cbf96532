"""Which term of the log density differs, and which variables the gap depends on.

Two rows with different gaps trade one variable at a time. The gap depends on the variables whose
trade changes it, and so does each term.
"""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from bayestwin.arrays import Floats
from bayestwin.compare.model import gaps
from bayestwin.compare.model.alignment import Pair, Shared, Side
from bayestwin.report import Finding

MOST_TRADED = 64  # variables; more than this are traded in groups


class Cause(NamedTuple):
    """Each of `findings` has a term that differs as its subject."""

    findings: tuple[Finding, ...] = ()
    parameters: tuple[str, ...] = ()


def trades(shared: Shared, first: Floats, second: Floats) -> Floats:
    """Shaped (2, 1 + groups, columns): each row, and then with each group from the other."""
    groups = _groups(shared)
    rows = np.repeat(np.array([first, second])[:, None], 1 + len(groups), axis=1)
    for place, group in enumerate(groups, start=1):
        for name in group:
            at = shared.columns[name]
            rows[:, place, at] = second[at], first[at]
    return rows


def cause(pair: Pair[Any], first: Floats, second: Floats, usual: float) -> Cause:
    """`first` is a row at which both have a density, and `second` one with another gap."""
    rows = trades(pair.shared, first, second)
    found = gaps.at_rows(pair, rows.reshape(-1, rows.shape[-1]))
    finite = np.isfinite(found.values)
    tolerance = 2 * np.max(found.rounding, where=finite, initial=usual)
    groups = _groups(pair.shared)

    def depends_on(values: Floats) -> set[str]:
        table = values.reshape(2, -1)
        moved = np.any(np.abs(table[:, 1:] - table[:, :1]) > tolerance, axis=0)
        return {name for group, moves in zip(groups, moved, strict=True) if moves for name in group}

    def varies(values: Floats) -> bool:
        return bool(np.any(np.abs(values - values[0]) > tolerance))

    new, old = pair.new.terms(found.new), pair.old.terms(found.old)
    partners = _partners(pair, new, old, lambda a, b: not varies(a - b))
    parts = {name: new[name] - old[partner] for name, partner in partners.items()}
    parts = {name: part for name, part in parts.items() if varies(part)}
    # Parts that cancel have only moved from one term to another.
    if whole := [name for name, part in parts.items() if not varies(found.values - part)]:
        parts = {whole[0]: parts[whole[0]]}
    rest = found.values - sum(parts.values())
    if (pair.new.has_solver or pair.old.has_solver) and not parts.keys().isdisjoint(pair.new.free):
        parts = {n: x for n, x in parts.items() if n in pair.new.free or np.ptp(x) > gaps.COARSEST}
    findings = [finding(pair.new, name, "differs from the reference's") for name in parts]
    parameters = tuple(name for name in pair.shared.variables if name in depends_on(found.values))
    hints = []
    for name in parameters:
        values = found.old.rows[finite][:, pair.shared.columns[name]]
        if hint := _jacobian(name, values, found.values[finite], tolerance):
            hints.append(Finding((name,), "jacobian", hint, (f"The prior of {name}",)))
    if varies(rest) and not hints:
        unmatched = {name: depends_on(term) for name, term in new.items() if name not in partners}
        theirs = {n: depends_on(term) for n, term in old.items() if n not in partners.values()}
        table = rest.reshape(2, -1)
        singly = np.sum(table[0, 1:] - table[0, 0]) - (table[1, 0] - table[0, 0])
        is_a_sum = abs(singly) <= len(groups) * tolerance
        wanted = [{name} for name in depends_on(rest)] if is_a_sum else [depends_on(rest)]
        likeliest = _narrowest(wanted, theirs | unmatched)
        likeliest = [name for name in likeliest if name in unmatched] or likeliest
        text = "most likely differs" if len(likeliest) <= len(wanted) else "may differ"
        for name in likeliest:
            side = pair.new if name in unmatched else pair.old
            findings.append(finding(side, name, f"{text}, to judge by what the gap depends on"))
    return Cause((*findings, *hints), parameters)


def _groups(shared: Shared) -> list[list[str]]:
    count = min(len(shared.variables), MOST_TRADED)
    return [each.tolist() for each in np.array_split(np.array(shared.variables), count)]


def _partners(
    pair: Pair[Any], new: Mapping[str, Floats], old: Mapping[str, Floats], alike: Any
) -> dict[str, str]:
    """The reference's term for each of the model's: by name, or else by its values."""
    partners = {pair.renamed.get(name, name): name for name in old}
    partners = {name: partner for name, partner in partners.items() if name in new}
    for name in (name for name in new if name not in partners):
        left = (each for each in old if each not in partners.values())
        if partner := next((each for each in left if alike(new[name], old[each])), None):
            partners[name] = partner
    return partners


def _narrowest(wanted: list[set[str]], terms: Mapping[str, Collection[str]]) -> list[str]:
    """For each set of variables, the terms that depend on most of them, and on fewest others."""
    names = set[str]()
    for variables in filter(None, wanted):
        ranks = {
            name: (-len(common), len(used))
            for name, used in terms.items()
            if (common := variables.intersection(used))
        }
        names.update(name for name, rank in ranks.items() if rank == min(ranks.values()))
    return [name for name in terms if name in names]


def finding(side: Side, name: str, text: str) -> Finding:
    if name in side.free:
        return Finding((name,), "prior", f"{text}.", (f"The prior of {name}",))
    if name in side.data:
        return Finding((name,), "likelihood", f"{text}.", (f"The likelihood {name}",))
    return Finding((name,), "term", f"{text}.", (f"The term {name}",))


def _jacobian(name: str, values: Floats, gap: Floats, tolerance: float) -> str:
    """A log or a logit whose Jacobian is lost, or counted twice, leaves a gap of a known form."""
    forms = {
        f"log({name})": np.log(values).sum(axis=1),
        f"log({name}·(1 − {name}))": np.log(values * (1 - values)).sum(axis=1),
    }
    for text, form in forms.items():
        times = np.round(np.ptp(gap) / np.ptp(form)) * np.sign(
            form[gap.argmax()] - form[gap.argmin()]
        )
        if times and np.ptp(gap - times * form) <= tolerance:
            factor = {1: "", -1: "−"}.get(times, f"{times:g}·")
            return f"one of the two may lack a Jacobian, for the gap is {factor}{text}."
    return ""
