"""A twin, as the plain PyMC script that builds the same model.

The twin is built once more while its calls to `pm` are noted, and those calls are printed with
the values that they were given. So the script has no branches, and follows any change to a twin.
"""

import ast
import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any

import numpy as np
import pymc as pm
from pytensor.graph.basic import Constant, Variable
from pytensor.tensor.elemwise import DimShuffle
from pytensor.tensor.math import Sum
from pytensor.tensor.subtensor import indices_from_subtensor

from bayestwin.arrays import Floats
from bayestwin.models.backends.pymc.calls import NotedCall, noting
from bayestwin.models.backends.pymc.literals import literal

WIDTH = 88
# By the name of PyTensor's operation: the operator, and how tightly it binds.
OPERATORS = {
    **{"Add": ("+", 1), "Sub": ("-", 1), "Mul": ("*", 2), "TrueDiv": ("/", 2)},
    **{"Dot": ("@", 2), "Pow": ("**", 4)},
}
SIGN, ATOM = 3, 5
IMPORTS = {
    "az.": "import arviz as az",
    "np.": "import numpy as np",
    "pm.": "import pymc as pm",
    "pt.": "import pytensor.tensor as pt",
}
SAMPLING = """\
if __name__ == "__main__":
    idata = pm.sample(model=model)
    print(az.summary(idata))"""


@dataclass(frozen=True, eq=False)
class Script:
    """`text` defines `model`, and samples it when run. `arrays` is the data that it loads."""

    text: str
    arrays: dict[str, Floats]


def of(build: Callable[[], pm.Model], *, data_file: str | None = None) -> Script:
    """The script for the model that `build` returns.

    Args:
        build: calls one of the twins in `bayestwin.models`.
        data_file: the script reads its data from this .npz file, in place of listing the values.

    Example:
        >>> from bayestwin import priors
        >>> from bayestwin.models import coin
        >>> script = of(lambda: coin.model([1, 1, 0], prior=priors.Beta(2, 3)))
        >>> 'theta = pm.Beta("theta", alpha=2, beta=3)' in script.text
        True
    """
    with noting() as calls:
        model = build()
    writer = _Writer(model, calls)
    data = {variable.name: np.asarray(variable.get_value()) for variable in model.data_vars}
    arrays = {name: value for name, value in data.items() if value.ndim and data_file}
    given = [f"data = np.load({writer.value(data_file)})"] * bool(arrays) + [
        f"{name} = " + (f'data["{name}"]' if name in arrays else writer.value(value))
        for name, value in data.items()
    ]
    block = writer.block()
    body = "\n\n".join(
        filter(None, ["\n".join(given), *writer.functions.values(), block, SAMPLING])
    )
    imports = [line for mark, line in IMPORTS.items() if re.search(rf"\b{re.escape(mark)}", body)]
    return Script("\n".join([*imports, *sorted(writer.imports), "", body]), arrays)


@dataclass(frozen=True, eq=False)
class _Writer:
    """Writes values as Python, and gathers the imports and the functions that this needs."""

    model: pm.Model
    calls: Sequence[NotedCall]
    imports: set[str] = field(default_factory=set)
    functions: dict[str, str] = field(default_factory=dict)

    def block(self) -> str:
        model = self.model
        latent = (*model.free_RVs, *model.deterministics)
        dims = dict.fromkeys(d for v in latent for d in model.named_vars_to_dims.get(v.name, ()))
        coords = {d: model.coords[d] or range(int(model.dim_lengths[d].eval())) for d in dims}
        lines = [f"coords = {self.value(coords)}"] * bool(coords)
        lines.append(f"with pm.Model({'coords=coords' * bool(coords)}) as model:")
        for name, variable in model.named_vars.items():
            if variable in model.data_vars:
                continue
            call, target = self._makers(variable)[-1], f"{name} = " * (variable in latent)
            kept = {k: v for k, v in call.kwargs.items() if k != "dims" or variable in latent}
            lines.append(_wrapped(target + call.path, self._arguments(call.args, kept)))
        return "\n".join(lines)

    def value(self, value: Any) -> str:
        match value:
            case Variable():
                return self._symbolic(value)[0]
            case str():
                return repr(str(value)) if '"' in value else f'"{repr(str(value))[1:-1]}"'
            case np.ndarray() | np.generic() | float():
                return literal(np.asarray(value))
            case dict():
                return "{" + ", ".join(": ".join(map(self.value, i)) for i in value.items()) + "}"
            case list() | tuple() | range():
                if len(value) and list(value) == list(range(len(value))):
                    return f"range({len(value)})"
                return f"[{', '.join(map(self.value, value))}]"
            case FunctionType():
                return self._function(value)
            case int() | None:
                return repr(value)
        kind = type(value)  # such as a transform, which keeps its arguments under their own names
        self.imports.add(f"from {kind.__module__} import {kind.__name__}")
        given = (self.value(getattr(value, name)) for name in inspect.signature(kind).parameters)
        return f"{kind.__name__}({', '.join(given)})"

    def _makers(self, variable: Any) -> list[NotedCall]:
        return [call for call in self.calls if call.result is variable]

    def _arguments(self, args: Sequence[Any], kwargs: dict[str, Any]) -> list[str]:
        # A bare 4.0 would reach a CustomDist's own functions in single precision.
        plain = [repr(arg) if isinstance(arg, np.float64) else self.value(arg) for arg in args]
        return plain + [f"{key}={self.value(value)}" for key, value in kwargs.items()]

    def _symbolic(self, variable: Any) -> tuple[str, int]:
        """The expression, and how tightly it holds together."""
        # A Potential gives its name to the expression that it is handed.
        if variable in self.model.named_vars.values() and variable not in self.model.potentials:
            return variable.name, ATOM
        for call in self._makers(variable):
            if call.path != "pm.Potential":
                return f"{call.path}({', '.join(self._arguments(call.args, call.kwargs))})", ATOM
        if isinstance(variable, Constant):
            text = literal(np.asarray(variable.data))
            return text, SIGN if text.startswith("-") else ATOM
        op, inputs = variable.owner.op, variable.owner.inputs
        if isinstance(op, DimShuffle) and not op.is_transpose:  # broadcasting will put these back
            return self._symbolic(inputs[0])

        def operand(place: int, least: int) -> str:
            text, strength = self._symbolic(inputs[place])
            return text if strength >= least else f"({text})"

        if isinstance(op, Sum):
            return f"{operand(0, ATOM)}.sum({op.axis or ''})", ATOM
        name = type(getattr(op, "scalar_op", getattr(op, "core_op", op))).__name__
        if name in OPERATORS:
            sign, strength = OPERATORS[name]
            return f"{operand(0, strength)} {sign} {operand(1, strength + 1)}", strength
        if name == "Neg":
            return f"-{operand(0, SIGN)}", SIGN
        if name == "Subtensor":
            places = map(_index, indices_from_subtensor(inputs[1:], op.idx_list))
            return f"{operand(0, ATOM)}[{', '.join(places)}]", ATOM
        if name.startswith("AdvancedSubtensor") and len(inputs) == 2:
            return f"{operand(0, ATOM)}[{operand(1, 0)}]", ATOM
        raise NotImplementedError(f"Write {op} in a twin as a call to pm.math, to have it shown.")

    def _function(self, function: FunctionType) -> str:
        used = inspect.getclosurevars(function)
        if function.__name__ == "<lambda>":
            lines, first = inspect.findsource(function)[0], function.__code__.co_firstlineno
            nodes = ast.walk(ast.parse("".join(lines)))
            text = next(
                ast.unparse(n) for n in nodes if type(n) is ast.Lambda and n.lineno == first
            )
            for name, value in used.nonlocals.items():
                text = re.sub(rf"\b{name}\b", self.value(value), text)
            return text
        for name, value in used.globals.items():
            if isinstance(value, FunctionType):
                self.imports.add(f"from {value.__module__} import {name}")
        source = re.sub(r"(:| ->) Any\b", "", inspect.getsource(function))
        self.functions[function.__name__] = source.rstrip()
        return function.__name__


def _index(place: Any) -> str:
    if isinstance(place, slice):
        return ":".join(map(_index, (place.start, place.stop, place.step))).removesuffix(":")
    return "" if place is None else str(place.data)


def _wrapped(head: str, arguments: Sequence[str]) -> str:
    line = f"    {head}({', '.join(arguments)})"
    tall = "".join([f"    {head}(\n", *(f"        {each},\n" for each in arguments), "    )"])
    return line if len(line) <= WIDTH else tall
