"""Every public call outside `analytic` has an example, and the examples run."""

import doctest
import inspect
from importlib import import_module
from pathlib import Path

import matplotlib
import pytensor
import pytest

from bayestwin import compare
from bayestwin.compare import plots
from bayestwin.models import forecast, samplers
from bayestwin.models.backends.pymc.model import PYTHON
from bayestwin.models.maximise import maximise

TWINS = [
    import_module(f"bayestwin.models.{path.stem}")
    for path in sorted((Path(__file__).parents[2] / "models").glob("[a-z]*.py"))
]
OFFERED = [getattr(module, name) for module in (compare, plots) for name in module.__all__]
CALLS = [
    *filter(inspect.isfunction, OFFERED),
    *(module.model for module in TWINS if hasattr(module, "model")),
    compare.Snapshot.from_draws,
    compare.ModelSnapshot,
    forecast.draw,
    maximise,
    samplers.find,
    samplers.Prepared.sample,
]


@pytest.mark.parametrize("call", CALLS, ids=lambda call: f"{call.__module__}.{call.__name__}")
@pytest.mark.slow
def test_a_public_call_has_an_example_that_runs(call, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("Agg")
    names = dict(vars(inspect.getmodule(call)))
    example = doctest.DocTestParser().get_doctest(call.__doc__, names, call.__name__, None, 0)
    flags = doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS
    # A target keeps its compiled density, and an interpreted one would slow every later test.
    compiles = "targets" in call.__doc__ or call is compare.derive
    with pytensor.config.change_flags(**{} if compiles else {"mode": PYTHON}):
        result = doctest.DocTestRunner(optionflags=flags).run(example)
    assert example.examples
    assert not any(each.options.get(doctest.SKIP) for each in example.examples)
    assert result.failed == 0
