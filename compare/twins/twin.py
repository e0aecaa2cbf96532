"""A `Twin` pairs a closed form with its PyMC model, and a `Case` gives it data and a prior."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal, cast

import numpy as np

from bayestwin.arrays import Floats, Values
from bayestwin.errors import NoAnswerError
from bayestwin.priors import Prior

if TYPE_CHECKING:
    import pymc as pm

    from bayestwin.analytic.law import Estimate, Law, Marginal, Posterior

type Options = Mapping[str, Any]  # by name; an option that was not given is absent


@dataclass(frozen=True)
class ColumnOption:
    """A command-line option, such as `--y`, that names a column, or several if `many`.

    One with a `statement` may be left out. If it is given, that is the model's statement.
    """

    name: str
    kind: Literal["number", "flip", "category", "either"] = "number"
    many: bool = False
    help: str = ""
    statement: str = ""


@dataclass(frozen=True)
class Option:
    """A command-line option of one model: a number or a switch, or else one that may be repeated.

    One that is `of_model` is part of the model's statement, and goes with its example's prior.
    """

    name: str
    help: str
    kind: Literal["number", "switch", "numbers", "rows", "texts"] = "number"
    of_model: bool = False


@dataclass(frozen=True, eq=False)
class NamedColumns:
    """A matrix with column names, as the twins would take from pandas, without importing that."""

    values: Floats
    columns: tuple[str, ...]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return self.values


@dataclass(frozen=True, eq=False)
class Terms:
    """How the columns of a user's file become a regression's predictors.

    Attributes:
        levels: each column's labels, or none for numbers.
        names: those of the predictors.
        baselines: for each factor, the category that its others are measured against.
        matrix: makes the predictors from the columns' arrays, and their rows' lines in the file.
        columns: the file's own numbers and codes, if the columns are few enough to plot.
    """

    levels: Mapping[str, tuple[str, ...]]
    names: tuple[str, ...]
    baselines: Mapping[str, str]
    matrix: Callable[..., Floats]
    columns: Mapping[str, Floats]
    formula: str = ""
    intercept: bool = True


@dataclass(frozen=True, eq=False)
class Consequence:
    """A function `of` the parameters, with its exact law, or its chance if it is yes or no."""

    title: str
    exact: "Marginal | float"
    of: Callable[[Values], Any]


@dataclass(frozen=True, eq=False)
class Data:
    """Checked data, keyed by `ColumnOption.name`. A column that may be `many` is a matrix.

    Attributes:
        source: where it is from, in words.
        names: the user's names for the columns.
        levels: the labels of flips or categories, by code.
        dropped: the incomplete rows left out.
        groups: the labels of the column `group`, by code.
        terms: how the column `x` was made, if it is from a file.
    """

    columns: Mapping[str, Floats]
    source: str
    names: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    levels: tuple[str, ...] = ()
    dropped: int = 0
    groups: tuple[str, ...] = ()
    terms: Terms | None = None

    @property
    def rows(self) -> int:
        return len(self.columns["y"])

    def table(self, role: str) -> NamedColumns:
        return NamedColumns(self.columns[role], self.names[role])


@dataclass(frozen=True, eq=False)
class InPyMC:
    """The PyMC side of a case: the twin with its arguments, and what it predicts of a model."""

    call: partial["pm.Model"]
    predict: Callable[["pm.Model"], Any]

    @cached_property
    def model(self) -> "pm.Model":
        return self.call()

    def predictive(self) -> Any:
        """The `.dist` of what is predicted."""
        return self.predict(self.model)


@dataclass(frozen=True, eq=False)
class Twin[P: Prior]:
    """One model, on both sides.

    Attributes:
        name: on the command line.
        statement: the likelihood, in notation.
        priors: the kinds of prior that it takes.
        default_prior: for a user's data. It must not depend on their units.
        uniform_prior: one under which the MAP is the MLE; None if the model has no MLE.
        family: its module in `analytic` and in `models`. Each is imported only when it is needed.
        arguments: those of that module's `posterior`, `mle` and `model`, less the prior.
        query: the arguments of both sides' `predictive`.
        pymc_form: more arguments for `model`, which leave the posterior as it is.
        predicted: what the predictive predicts, in words.
        example: what runs when no data is given.
        simulate: fresh data for a sweep, always of one size and under one prior.
        labels: the user's words for parameters, beyond those that the closed form knows.
        data_from_options: data given on the command line itself, or None if there is none.
        consequences: what users want to know beyond the parameters themselves.
    """

    name: str
    summary: str
    statement: str
    columns: tuple[ColumnOption, ...]
    priors: tuple[type[P], ...]
    default_prior: Callable[[Data], P]
    uniform_prior: P | None
    family: str
    arguments: Callable[["Case[P]"], Mapping[str, Any]]
    predicted: Callable[["Case[P]"], str]
    example: Callable[[], "Case[P]"]
    simulate: Callable[[np.random.Generator], "Case[P]"]
    options: tuple[Option, ...] = ()
    query: Callable[["Case[P]"], tuple[Any, ...]] = lambda case: ()
    pymc_form: Mapping[str, Any] = field(default_factory=dict)
    labels: Callable[[Data], Mapping[str, str]] = lambda data: {}
    data_from_options: Callable[[Options], Data | None] = lambda options: None
    consequences: Callable[["Case[P]"], Sequence[Consequence]] = lambda case: ()

    @property
    def flags(self) -> list[str]:
        """The names of its own command-line options."""
        return [column.name for column in self.columns] + [option.name for option in self.options]


@dataclass(frozen=True, eq=False)
class Case[P: Prior]:
    """A twin, data and a prior: one question, to put to either side."""

    twin: Twin[P]
    data: Data
    prior: P
    options: Options = field(default_factory=dict)

    @cached_property
    def predicted(self) -> str:
        return self.twin.predicted(self)

    @cached_property
    def consequences(self) -> Sequence[Consequence]:
        return self.twin.consequences(self)

    @property
    def statement(self) -> str:
        given = (c.statement for c in self.twin.columns if c.name in self.data.columns)
        return next(filter(None, given), self.twin.statement)

    def exact(self) -> "Posterior":
        return cast("Posterior", self._posterior)

    def predictive(self) -> "Law":
        return cast("Law", self._posterior.predictive(*self.twin.query(self)))

    def mle(self) -> "Estimate":
        if self.twin.uniform_prior is None:
            raise NoAnswerError("This model has no MLE.")
        return cast("Estimate", self._side("analytic").mle(**self._arguments))

    def in_pymc(self) -> InPyMC:
        """A new model at each call, which the caller may change."""
        family = self._side("models")
        call = partial(family.model, prior=self.prior, **self._arguments, **self.twin.pymc_form)
        return InPyMC(call, lambda model: family.predictive(model, *self.twin.query(self)))

    def model(self) -> "pm.Model":
        return self.in_pymc().model

    @cached_property
    def _posterior(self) -> Any:
        return self._side("analytic").posterior(prior=self.prior, **self._arguments)

    @property
    def _arguments(self) -> dict[str, Any]:
        """One that is None is left to each side's own default."""
        return {key: value for key, value in self.twin.arguments(self).items() if value is not None}

    def _side(self, package: str) -> Any:
        return import_module(f"bayestwin.{package}.{self.twin.family}")
