"""Draws in memory: a DataFrame, or a fit of NumPyro, emcee, CmdStanPy or stanli, not imported."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayestwin.arrays import Floats
from bayestwin.compare.io.readers import ensemble, tabular
from bayestwin.compare.io.readers.naming import Sought
from bayestwin.compare.io.readers.run import SavedRun
from bayestwin.compare.io.readers.tabular import CHAIN, STEP, Labels, Roles
from bayestwin.compare.io.tables.cells import fold, quoted
from bayestwin.errors import InputError
from bayestwin.layout import Layout, label_text
from bayestwin.names import NameMap


def recognised(source: Any, layout: Layout | None = None, names: NameMap | None = None) -> Any:
    """A fit or a DataFrame as `Draws`, and anything else as it is, for `as_draws`.

    Args:
        layout: the variables that the draws will be held against.
        names: the user's map from those to the draws' own.
    """
    sought = Sought(layout or Layout({}), names)
    run = saved_run(source, sought)
    return source if run is None else run.draws(sought, None)


def saved_run(source: Any, sought: Sought) -> SavedRun | None:
    packages = {kind.__module__.partition(".")[0] for kind in type(source).__mro__}
    if "pandas" in packages and hasattr(source, "columns"):
        return _of_frame(source, sought)
    if "numpyro" in packages and hasattr(source, "get_extra_fields"):
        return _of_numpyro(source)
    if "emcee" in packages and hasattr(source, "get_chain"):
        names = source.parameter_names if getattr(source, "params_are_named", False) else None
        chain = source.get_chain() if source.iteration else np.empty(0)
        return ensemble.of_chain("the ensemble", chain, names, sought)
    if "cmdstanpy" in packages:
        return _of_cmdstanpy(source, sought)
    if "stanli" in packages and hasattr(source, "sampler_stats"):
        return _of_stanli(source)
    _refuse_unknown_axes(source)
    return None


def _of_frame(frame: Any, sought: Sought) -> SavedRun:
    if levels := [name for name in frame.index.names if fold(str(name)) in (*CHAIN, *STEP)]:
        frame = frame.reset_index([name for name in levels if name not in frame.columns])
    frame = frame.set_axis([str(name) for name in frame.columns], axis="columns")
    roles = Roles.of("the DataFrame", list(frame.columns), sought)
    return tabular.read("the DataFrame", roles, _FrameCells(frame), sought)


@dataclass(frozen=True, eq=False)
class _FrameCells:
    """See `tabular.Cells`."""

    frame: Any

    def numbers(self, names: Sequence[str], needed: Callable[[str], bool]) -> dict[str, Floats]:
        found = {}
        for name in names:
            column = self.frame[name].infer_objects()
            if column.dtype.kind in "biuf":
                kind = np.float32 if column.dtype == np.float32 else float
                found[name] = column.to_numpy(kind, na_value=np.nan)
            elif needed(name):
                raise InputError(f"The DataFrame's column {quoted(name)} does not hold numbers.")
        return found

    def labels(self, name: str) -> Labels:
        codes, labels = self.frame[name].factorize(sort=True)
        return codes, [label_text(label) for label in labels]

    def flags(self, name: str) -> Floats:
        return np.asarray(self.frame[name].to_numpy(float, na_value=np.nan))

    def place(self, row: int) -> str:
        return f"row {row} of the DataFrame"


def _of_numpyro(mcmc: Any) -> SavedRun:
    if mcmc.last_state is None:
        raise InputError("NumPyro's MCMC has no draws yet: call its run method first.")
    samples = mcmc.get_samples(group_by_chain=True)
    named = samples if isinstance(samples, dict) else {ensemble.POSITION: samples}
    diverged = mcmc.get_extra_fields(group_by_chain=True).get("diverging")
    return SavedRun(
        "NumPyro's run",
        {name: np.asarray(values) for name, values in named.items()},
        None if diverged is None else np.asarray(diverged, float),
        walkers=bool(getattr(mcmc.sampler, "is_ensemble_kernel", False)),
        warm=True,
    )


def _of_cmdstanpy(fit: Any, sought: Sought) -> SavedRun:
    if not hasattr(fit, "num_draws_sampling"):
        raise InputError(
            f"A {type(fit).__name__} is not the result of CmdStanPy's sample method. To judge an "
            "approximation's draws, give its CSV file to read_draws."
        )
    roles = Roles.of("CmdStanPy's fit", list(fit.column_names), sought, is_stan=True)
    columns = dict(zip(fit.column_names, fit.draws(inc_warmup=False).T, strict=True))
    return SavedRun(
        "CmdStanPy's fit",
        {name: columns[name] for name in roles.others},
        columns[roles.divergence] if roles.divergence else None,
        from_one=True,
    )


def _of_stanli(fit: Any) -> SavedRun:
    diverged = fit["divergent__"].reshape(fit.n_chains, fit.n_draws) != 0
    return SavedRun("stanli's fit", {name: fit.draws(name) for name in fit.variables}, diverged)


def _refuse_unknown_axes(source: Any) -> None:
    if isinstance(source, np.ndarray) and source.ndim == 3:
        raise InputError(
            f"An array shaped {source.shape} does not say which axis is which. Give emcee's "
            "sampler in place of get_chain(), CmdStanPy's fit in place of draws(), or a mapping "
            'from names to arrays: {"theta": array} if the axes are (chain, draw, ...), and '
            '{"theta": array.swapaxes(0, 1)} if they are (draw, chain, ...).'
        )
    arrays = list(source.values()) if isinstance(source, dict) else []
    if any(type(each).__module__.startswith("jax") and np.ndim(each) == 1 for each in arrays):
        raise InputError(
            "These draws have no axis of chains. From NumPyro, give the MCMC object itself, or "
            "mcmc.get_samples(group_by_chain=True). For one chain, add an axis: draws[None]."
        )
