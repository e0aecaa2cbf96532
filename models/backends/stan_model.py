"""`from_stan`: a Stan program as a model, through BridgeStan's interface."""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import redirect_stdout, suppress
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.ctypeslib import as_ctypes

from bayestwin import extras
from bayestwin.arrays import Booleans, Floats, Indices, Values
from bayestwin.errors import InputError, NoAnswerError
from bayestwin.layout import Layout
from bayestwin.model import Model, end_to_end

# How far a saved simplex may be from a sum of 1, and the like. Three digits come this near.
_ROUNDING = 1e-2
# The blocks that may follow the parameters.
_LATER = (r"transformed\s+parameters", "model", r"generated\s+quantities")


def from_stan(program: Any, data: Mapping[str, Any] | str | PathLike[str] | None = None) -> Model:
    """Make a model of a Stan program, for `derive`, `check` and the rest. It needs no compiler.

    The variables are the parameters, the transformed parameters, and the generated quantities
    that are not random. Their entries count from 0: Stan's `beta[1]` is `beta[0]`.

    Args:
        program: a `.stan` file, a program's text, or a `bridgestan.StanModel`, which has its data.
        data: a dict, or CmdStan's JSON, as a file or as text.

    Returns:
        The model.

    Raises:
        InputError: with Stan's own message, if the program is faulty or the data do not fit it.

    Example:
        >>> program = "data { int n; } parameters { vector[n] x; } model { x ~ normal(0, 1); }"
        >>> from_stan(program, data={"n": 3}).dim
        3
    """
    if hasattr(program, "log_density_gradient"):
        if data is not None:
            raise InputError("A BridgeStan model already has its data: leave out `data`.")
        return StanModel(program)
    if not isinstance(program, str | PathLike):
        raise InputError(
            "from_stan takes a .stan file, a program's text or a BridgeStan model, not "
            f"{type(program).__name__}."
        )
    extras.require("stan", "A Stan program", "stanli", "bridgestan", "stanio")
    is_text = isinstance(program, str) and "{" in program and not program.endswith(".stan")
    path = Path("program" if is_text else program)
    code = str(program) if is_text else _read(path)
    stan = _compiled(code, _json(data), path)
    return StanModel(stan, _plain(code, path.parent))


class StanModel(Model):
    """Stan's own unconstrained vector, but with a matrix's entries row by row, as in NumPy.

    `code` is the program without comments, or empty if there is only a BridgeStan model.
    """

    def __init__(self, stan: Any, code: str = "") -> None:
        self._stan, self._code = stan, code
        self._heads: dict[int, Any] = {}
        self._last: tuple[Floats, Floats] = np.empty(0), np.empty(0)
        if not stan.param_unc_num():
            raise InputError("The Stan program has no parameters, so it has no posterior.")
        self._parameters = _columns(stan.param_names())
        self._needed = _columns(stan.param_names(include_tp=True))
        self._columns = _columns(stan.param_names(include_tp=True, include_gq=True))
        generated = [name for name in self._columns if name not in self._needed]
        reason = "it is a generated quantity that may be random"
        self.left_out = dict.fromkeys(_maybe_random(generated, code), reason)
        self.layout = Layout(
            {name: at.shape for name, at in self._columns.items() if name not in self.left_out}
        )
        free = _columns(stan.param_unc_names())
        self.slices = end_to_end({name: at.size for name, at in free.items()})
        start = _start(stan)
        self.start, self._order = start, np.arange(len(start))
        self._order = self._row_by_row()  # it is found by trying Stan's own order
        self.start = start[np.argsort(self._order)]
        if self._depends_on_seed(start):
            self.obstacle = (
                "The program's transformed data are random, so each run has a posterior of its "
                "own. Draw them beforehand, and pass them as data."
            )

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (self._stan.lib_path, self._stan.data, self._stan.seed, self._code)

    def _logp_and_grad(self, rows: Floats, jacobian: bool) -> tuple[Floats, Floats]:
        if jacobian:
            return self._evaluate(self._stan, rows)
        if self._code:
            logp, grad = self._evaluate(self._stan, rows)
            log_jacobian, its_grad = self._evaluate(self._up_to(0), rows)
            return np.where(np.isneginf(logp), logp, logp - log_jacobian), grad - its_grad
        if np.isneginf(self._evaluate(self._stan, self.start[None], jacobian=False)[0][0]):
            raise NoAnswerError("This BridgeStan model cannot leave out the Jacobian.")
        return self._evaluate(self._stan, rows, jacobian=False)

    def _evaluate(self, stan: Any, rows: Floats, jacobian: bool = True) -> tuple[Floats, Floats]:
        logp, grad = np.full(len(rows), -np.inf), np.zeros(rows.shape)
        with redirect_stdout(None):  # the program may print, at every point
            for at, (row, out) in enumerate(_for_c(rows[:, self._order], grad)):
                # Stan raises where it rejects a point, and its samplers take that for no density.
                with suppress(RuntimeError):
                    logp[at] = stan.log_density_gradient(row, jacobian=jacobian, out=out)[0]
        grad[np.isneginf(logp)] = np.nan
        return logp, grad[:, np.argsort(self._order)]

    def _constrain(self, rows: Floats, names: tuple[str, ...]) -> Mapping[str, Floats]:
        values: dict[str, Floats] = {}
        for block, columns in enumerate((self._parameters, self._needed, self._columns)):
            if wanted := [name for name in names if name in columns and name not in values]:
                stan, parts = self._up_to(block), {"include_tp": block > 0, "include_gq": block > 1}
                table = np.empty((len(rows), stan.param_num(**parts)))
                rng = stan.new_rng(0)
                with redirect_stdout(None):
                    for at, (row, out) in enumerate(_for_c(rows[:, self._order], table)):
                        try:
                            stan.param_constrain(row, out=out, rng=rng, **parts)
                        except RuntimeError:
                            table[at] = np.nan
                values |= {name: table[:, columns[name]] for name in wanted}
        return values

    def unconstrain(self, values: Values) -> Floats:
        first = self.free[0]
        lead = np.shape(values[first])[: np.ndim(values[first]) - self._columns[first].ndim]
        table = np.empty((int(np.prod(lead)), self._stan.param_num()))
        for name, columns in self._parameters.items():
            example = self._examples[name]
            given = np.asarray(values[name], float) if name in self.slices else example[0]
            given = np.broadcast_to(given, lead + columns.shape).reshape(-1, *columns.shape)
            table[:, columns] = _unrounded(given, example)
        points = self._unconstrained(table).copy()
        # Stan gives a unit vector one more entry than it needs: a length, which follows a chi law
        # whatever the rest may be. Draws have lost it, and only with it do they follow the density.
        rng = np.random.default_rng(0)
        for name, at in self.slices.items():
            example = self._examples[name]
            if example[0].size == at.stop - at.start and _has_unit_rows(example):
                size = example.shape[-1]
                lengths = np.sqrt(rng.chisquare(size, (len(points), example[0].size // size)))
                points[:, at] *= np.repeat(lengths, size, axis=1)
        return points.reshape(*lead, self.dim)

    def _unconstrained(self, table: Floats) -> Floats:
        """The last ones are kept: this is dearer than a gradient, and a check asks again."""
        if not np.array_equal(table, (last := self._last)[0]):
            points = np.full((len(table), self.dim), np.nan)
            for point, row in zip(points, table, strict=True):
                with suppress(RuntimeError):
                    point[self._order] = self._stan.param_unconstrain(row)
            self._last = last = table, points
        return last[1]

    @cached_property
    def transformed(self) -> Booleans:
        marks = np.zeros(self.dim, bool)
        for name, at in self.slices.items():
            values = self._examples[name].reshape(len(self._probes), -1)
            marks[at] = not np.array_equal(values, self._probes[:, at])
        return marks

    @cached_property
    def has_solver(self) -> bool:
        solvers = r"\b(ode_|dae|integrate_|algebra_solver|solve_newton|solve_powell)\w*\s*\("
        return bool(re.search(solvers, self._code))

    @cached_property
    def may_fork(self) -> bool:
        return True

    def fingerprint(self) -> object | None:
        return (self._code, self._stan.data) if self._code else self._stan

    @property
    def data(self) -> Mapping[str, Floats]:
        arrays = {}
        for name, value in json.loads(self._stan.data or "{}").items():
            with suppress(TypeError, ValueError):  # a tuple, or what the program does not read
                arrays[name] = np.asarray(value, float)
        return arrays

    @cached_property
    def _probes(self) -> Floats:
        """BridgeStan does not tell a variable's type, but its values at a few points do."""
        return self.start + np.random.default_rng(0).uniform(-0.5, 0.5, (3, self.dim))

    @cached_property
    def _examples(self) -> dict[str, Floats]:
        return self.constrain(self._probes, tuple(self._parameters))

    def _row_by_row(self) -> Indices:
        """Where each entry of Stan's vector is in ours. Stan has a matrix column by column."""
        order = np.arange(self.dim)
        for name, at in self.slices.items():
            shape = self.layout.shapes[name]
            if len(shape) > 1 and min(shape[-2:]) > 1 and np.prod(shape) == at.stop - at.start:
                moved = self.start + (np.arange(self.dim) == at.start + 1)
                before, after = self.constrain(np.array([self.start, moved]), [name])[name]
                if before.flat[1] == after.flat[1]:
                    order[at] = order[at].reshape(shape).swapaxes(-1, -2).ravel()
        return order

    def _depends_on_seed(self, start: Floats) -> bool:
        stan = self._stan
        with redirect_stdout(None):
            try:
                other = type(stan)(stan.lib_path, stan.data, seed=stan.seed ^ 1, warn=False)
                return other.param_unc_num() != self.dim or bool(
                    other.log_density(start) != stan.log_density(start)
                )
            except RuntimeError:
                return True

    def _up_to(self, block: int) -> Any:
        """The program, cut off after its parameters (0), its transformed ones (1) or not (2).

        stanli runs every block for any value, and a later block may be slow, or raise. With the
        parameters alone, the log density is the log Jacobian.
        """
        if not self._code or block == 2:
            return self._stan
        if block not in self._heads:
            head = re.split(rf"\b(?:{'|'.join(_LATER[block:])})\s*\{{", self._code)[0]
            self._heads[block] = _compiled(head, self._stan.data, Path("program"))
        return self._heads[block]


def _restored(library: str, data: str, seed: int, code: str) -> StanModel:
    from bridgestan import StanModel as Bridge

    with redirect_stdout(None):
        return StanModel(Bridge(library, data, seed=seed, warn=False), code)


def _for_c(rows: Floats, results: Floats) -> Iterable[tuple[Any, Any]]:
    """Pairs of rows as C arrays, which BridgeStan takes several times faster than NumPy's."""
    return zip(as_ctypes(np.ascontiguousarray(rows)), as_ctypes(results), strict=True)


def _compiled(code: str, data: str, path: Path) -> Any:
    import stanli

    if "\0" in code:  # Stan would take it for the end, and run what comes before
        line = code[: code.index("\0")].count("\n") + 1
        raise InputError(f"{path.name} is damaged: line {line} has a NUL character.")
    try:
        with redirect_stdout(None):
            return stanli.bridgestan_model(stan_code=code, data=data, include_paths=[path.parent])
    except RuntimeError as error:
        message = str(error).strip().replace("in 'string'", f"in '{path}'")
        if re.search("unsupported|malformed sized", message):
            message += (
                "\nstanli, which runs Stan without a compiler, lacks this feature. Compile the "
                "program with BridgeStan, and give that model to from_stan."
            )
        raise InputError(f"Stan cannot load {path.name}: {message}") from None


def _read(path: Path) -> str:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    # This knows byte order marks. Only comments and strings can hold other bytes than ASCII's.
    return content.decode(json.detect_encoding(content), errors="replace")


def _json(data: Any) -> str:
    from stanio import dump_stan_json

    source = f"this {type(data).__name__}"
    if isinstance(data, str | PathLike) and not str(data).lstrip().startswith("{"):
        source, data = str(data), _read(Path(data))
    try:
        text = data if isinstance(data, str) else dump_stan_json({} if data is None else data)
        named = json.loads(text, parse_constant=str)  # stanli wants NaN and Infinity in quotes
        return json.dumps(dict(named.items()))
    except (AttributeError, TypeError, ValueError) as error:
        cause = "" if isinstance(error, AttributeError) else f" ({error})"
        raise InputError(
            f"Stan's data are numbers and arrays by name, in a dict or a JSON file, and "
            f"{source} is not that{cause}."
        ) from None


def _plain(code: str, folder: Path) -> str:
    """A valid program with what it includes, and with no comments and no text in its strings."""

    def replaced(found: re.Match[str]) -> str:
        if name := found[1] or found[2]:
            return _plain(_read(folder / name), folder)
        return '""' if found[0].startswith('"') else " "

    pattern = r'#include\s+(?:["<]([^">]*)[">]|(\S+))|"[^"]*"|//[^\r\n]*|/\*.*?\*/'
    return re.sub(pattern, replaced, code, flags=re.DOTALL)


def _columns(names: Iterable[str]) -> dict[str, Indices]:
    """For each variable, the places of its entries among names such as `Sigma.2.1`."""
    places: dict[str, dict[tuple[int, ...], int]] = {}
    for place, name in enumerate(names):
        variable = re.sub(r"(\.\d+)+$", "", name)
        index = tuple(int(part) - 1 for part in name[len(variable) :].split(".")[1:])
        places.setdefault(variable, {})[index] = place
    columns = {}
    for variable, entries in places.items():
        shape = tuple(last + 1 for last in max(entries))
        columns[variable] = np.reshape([entries[index] for index in np.ndindex(shape)], shape)
    return columns


def _maybe_random(generated: list[str], code: str) -> list[str]:
    """The generated quantities that a random number can reach.

    Trying seeds would miss what is seldom random. In Stan, every function that draws has a name
    that ends in `_rng`. So whatever is assigned in a statement with such a name, or with a random
    variable, counts as random; and a loop or an `if` counts as one statement.
    """
    _, *block = re.split(rf"\b{_LATER[-1]}\s*\{{", code)
    if not block:
        return generated
    random: set[str] = set()
    statement, depth = "", 0
    for piece in re.split(r"(?<=[;}])(?!\s*else\b)", block[0]):
        statement += piece
        depth += sum(map(piece.count, "{([")) - sum(map(piece.count, "})]"))
        if depth > 0 or not re.search(r";[\s}]*$", statement):
            continue
        words = set(re.findall(r"\w+", statement))
        if words & random or any(word.endswith("_rng") for word in words):
            random |= _assigned(statement)
        statement = ""
    return [name for name in generated if re.split(r"\W", name)[0] in random]


def _assigned(statement: str) -> set[str]:
    """The names that stand before an assignment, as in `x[i] += ...` or `(x, y) = ...`."""
    while (shorter := re.sub(r"\[[^][]*\]", "", statement)) != statement:
        statement = shorter
    targets = re.findall(r"(\([\w\s,.()]*\)|[\w.]+)\s*\.?[-+*/]?=(?!=)", statement)
    return set(re.findall(r"\w+", " ".join(targets)))


def _start(stan: Any) -> Floats:
    """0 if it has a density, or else a random point: first within Stan's ±2, then ever farther."""
    rng, cause = np.random.default_rng(0), "The density is 0 there."
    for radius in [0, *[2] * 100, *np.geomspace(0.01, 1e4, 200)]:
        point = rng.uniform(-radius, radius, stan.param_unc_num())
        try:
            with redirect_stdout(None):
                logp, grad = stan.log_density_gradient(point)
                # 0 is often on the very edge of a support that the declarations leave out.
                logp += stan.log_density(point + 1e-9) + stan.log_density(point - 1e-9)
        except RuntimeError as error:
            cause = str(error).strip() if radius == 2 else cause
            continue
        if np.isfinite(logp) and np.isfinite(grad).all():
            return np.asarray(point)
    raise InputError(f"Stan rejects every starting point that was tried. {cause}")


def _has_unit_rows(example: Floats) -> bool:
    return example.ndim > 1 and np.allclose(np.square(example).sum(axis=-1), 1, 0, 1e-12)


def _unrounded(values: Floats, example: Floats) -> Floats:
    """Give rounded values back the sums or lengths that `example` has, for Stan insists on them."""
    mended = values
    with np.errstate(all="ignore"):
        for axis in range(1, example.ndim)[-2:]:
            if np.allclose(example.sum(axis), 1, 0, 1e-12):
                mended = mended / mended.sum(axis, keepdims=True)
            elif np.allclose(example.sum(axis), 0, 0, 1e-12):
                mended = mended - mended.mean(axis, keepdims=True)
        if _has_unit_rows(example):
            mended = mended / np.linalg.norm(mended, axis=-1, keepdims=True)
        axes = tuple(range(1, values.ndim))
        change = np.abs(mended - values).max(axes, keepdims=True)
        is_rounding = change <= _ROUNDING * np.abs(values).max(axes, keepdims=True)
    result: Floats = np.where(is_rounding, mended, values)
    return result
