"""Every public call of the families, and every prior, has an example that runs."""

import doctest
import importlib
import inspect
import pkgutil

import pytest

from bayestwin import analytic, priors

MODULES = [
    importlib.import_module(f"{analytic.__name__}.{each.name}")
    for each in pkgutil.iter_modules(analytic.__path__)
    if not each.ispkg
]
FAMILIES = [module for module in MODULES if hasattr(module, "posterior")]
METHODS = {"predictive", "predict", "update", "difference"}


def own(module):
    found = vars(module).items()
    return [v for k, v in found if k[0] != "_" and getattr(v, "__module__", "") == module.__name__]


@pytest.mark.parametrize("module", [*MODULES, priors], ids=lambda each: each.__name__)
def test_the_examples_run(module):
    flags = doctest.NORMALIZE_WHITESPACE
    assert doctest.testmod(module, optionflags=flags, extraglobs={"priors": priors}).failed == 0


@pytest.mark.parametrize("module", FAMILIES, ids=lambda each: each.__name__)
def test_each_call_says_what_it_takes_and_returns(module):
    calls = [each for each in own(module) if inspect.isfunction(each)]
    calls += [
        v
        for kind in filter(inspect.isclass, own(module))
        for k, v in vars(kind).items()
        if k in METHODS
    ]
    for call in calls:
        takes = set(inspect.signature(call).parameters) - {"self"}
        arguments, returns, rest = call.__doc__.partition("Args:")[2 * bool(takes)].partition(
            "Returns:"
        )
        assert returns and ">>>" in rest, call  # noqa: PT018
        assert all(name in arguments for name in takes), call


def test_each_prior_has_an_example():
    kinds = [each for each in own(priors) if inspect.isclass(each) and each is not priors.Prior]
    assert len(kinds) > 15
    assert [kind for kind in kinds if ">>>" not in kind.__doc__] == []
