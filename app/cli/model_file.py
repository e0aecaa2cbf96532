"""A user's own model, named on the command line as `path.py:name` or `path.stan`."""

import inspect
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from bayestwin.errors import InputError
from bayestwin.models.backends import as_model, is_model


def is_named(text: str | None) -> bool:
    """Whether a command's MODEL is a user's file, and not the name of a model in the catalogue."""
    return text is not None and _split(text)[0].suffix.lower() in (".py", ".stan")


def is_stan(text: str) -> bool:
    return Path(text).suffix.lower() == ".stan"


def path_of(text: str) -> Path:
    """The file in `path.py:name`."""
    return _split(text)[0]


def load(text: str, data: str | None = None) -> Any:
    """The model in `path.py:name`, or that of a Stan program with the JSON file `data`.

    `name` is any model, or a function that needs no arguments and returns one. It may be left
    out if the file holds just one model, or has a function called `model`. The file runs as
    an import would run it, so what is under `if __name__ == "__main__":` does not.

    Returns:
        A `pm.Model` as it is, and any other as a `Model`.

    Raises:
        InputError: with the line of the user's file, if the fault is there.
    """
    path, name = _split(text)
    if not path.is_file():
        raise InputError(f"There is no model file {path}.")
    if is_stan(text):
        from bayestwin.models.backends.stan_model import from_stan

        return from_stan(path, sys.stdin.read() if data == "-" else data)
    with _blamed_on(path):
        module = _imported(path)
    models = [key for key, value in vars(module).items() if is_model(value)]
    functions = [
        key
        for key, value in vars(module).items()
        if inspect.isfunction(value) and value.__module__ == module.__name__
    ]
    if not name and len(models) == 1 and "model" not in functions:
        name = models[0]
    elif not name and not models and "model" in functions:
        name = "model"
    if not hasattr(module, name):
        raise _not_found(path, name, models + functions)
    found = getattr(module, name)
    if not is_model(found) and callable(found):
        _require_no_arguments(found, f"{path}:{name}")
        with _blamed_on(path):
            found = found()
        if not is_model(found):
            advice = " End it with `return model`." if found is None else ""
            raise InputError(f"{path}:{name} returns {_kind(found)}, not a model.{advice}")
    if not is_model(found):
        raise InputError(
            f"{path}:{name} is {_kind(found)}, not a model or a function that returns one."
        )
    if not hasattr(found, "free_RVs"):
        return as_model(found)
    if not found.free_RVs:
        raise InputError(f"{path}:{name} has no free variables, so it has no posterior.")
    return found


def function(text: str) -> Callable[..., Any]:
    """The function in `path.py:name`, such as a sampler. A file that has run is not run again."""
    path, name = _split(text)
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    module = sys.modules.get(_module_name(path))
    if module is None or Path(str(module.__file__)).resolve() != path.resolve():
        with _blamed_on(path):
            module = _imported(path)
    found: Callable[..., Any] | None = getattr(module, name, None)
    if not callable(found):
        raise InputError(f"{text} is not a function. Write it as {path}:NAME.")
    return found


def _split(text: str) -> tuple[Path, str]:
    path, _, name = text.rpartition(":")
    return (Path(path), name.strip()) if path.lower().endswith(".py") else (Path(text), "")


def _module_name(path: Path) -> str:
    """Under its own name, a file called random.py would stand in for the library's."""
    return f"_bayestwin_model_{path.stem.replace('.', '_')}"


def _imported(path: Path) -> ModuleType:
    spec = spec_from_file_location(_module_name(path), path)
    if spec is None or spec.loader is None:
        raise ImportError("its name must end in .py")
    module = sys.modules[spec.name] = module_from_spec(spec)
    # It may import its neighbours at any time. They come last, so that they hide no library.
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.append(folder)
    spec.loader.exec_module(module)
    return module


@contextmanager
def _blamed_on(path: Path) -> Iterator[None]:
    """Turn what the user's code raises into a message. Its own exit status would read as ours."""
    try:
        yield
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        places = [(frame.filename, frame.lineno) for frame in frames]
        cause = f"{type(error).__name__}: {error}"
        if isinstance(error, SyntaxError):
            places.append((error.filename or "", error.lineno))
            cause = f"{type(error).__name__}: {error.msg}"
        elif isinstance(error, SystemExit):
            cause = 'it exits. Put its script under `if __name__ == "__main__":`.'
        lines = [line for file, line in places if Path(file).resolve() == path.resolve()]
        where = f"{path}, line {lines[-1]}" if lines else str(path)
        raise InputError(f"{where}: {cause}") from None


def _require_no_arguments(function: object, name: str) -> None:
    try:
        inspect.signature(function).bind()  # type: ignore[arg-type]
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name} cannot be called without arguments ({error}). Name a function that loads its "
            "own data, or a model. A NumPyro function becomes one by from_numpyro(function, data)."
        ) from None


def _not_found(path: Path, name: str, offered: list[str]) -> InputError:
    cause = f"{path} has no {name!r}." if name else f"Say which model in {path} is meant."
    if not offered:
        return InputError(f"{path} holds no model, and no function that could return one.")
    return InputError(f"{cause} Write {path}:NAME, with one of: {', '.join(offered[:12])}.")


def _kind(value: object) -> str:
    return "None" if value is None else f"a {type(value).__name__}"
