"""Array types, and the names of the scalars inside named arrays."""

import hashlib
import pickle
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Floats = NDArray[np.float64]
type Booleans = NDArray[np.bool_]
type Indices = NDArray[np.intp]
type Shapes = Mapping[str, tuple[int, ...]]
type Values = Mapping[str, ArrayLike]
type Seed = int | np.random.Generator | None


@lru_cache(maxsize=256)
def scalar_names(variable: str, shape: tuple[int, ...]) -> tuple[str, ...]:
    """`beta[0]`, `beta[1]`, ... in C order; a scalar keeps its own name."""
    return tuple(element_name(variable, index) for index in np.ndindex(shape))


def element_name(variable: str, index: tuple[int, ...]) -> str:
    return f"{variable}[{','.join(map(str, index))}]" if index else variable


def split_name(name: str) -> tuple[str, tuple[int, ...]]:
    """`cov[0,1]` as `("cov", (0, 1))`. A name with no numeric index comes back whole."""
    variable, _, rest = name.partition("[")
    parts = rest.removesuffix("]").split(",")
    if rest.endswith("]") and all(part.strip().isdecimal() for part in parts):
        return variable, tuple(int(part) for part in parts)
    return name, ()


def pick(values: Mapping[str, Any], name: str) -> Floats:
    """The scalar called `name`, from arrays whose last axes are their variables' own."""
    variable, index = split_name(name)
    return element(np.asarray(values[variable], dtype=float), index)


def element(array: Any, index: tuple[int, ...]) -> Floats:
    """`array[..., *index]`."""
    found: Floats = array[..., *index]
    return found


def log_sum(logs: Floats) -> Floats:
    """`logsumexp` along the first axis. SciPy's is slower, and beside PyMC it imports JAX."""
    top = np.maximum(logs.max(axis=0), -1e300)
    return np.asarray(top + np.log(np.exp(logs - top).sum(axis=0)))


def digest(content: object) -> bytes:
    """Of arrays, or of anything else that pickles. Different contents have different ones."""
    return hashlib.sha256(pickle.dumps(content)).digest()
