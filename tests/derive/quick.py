from bayestwin.compare import derive
from bayestwin.models.backends.pymc.model import PYTHON, PyMCModel


def derived(model, **options):
    """As `derive`, without the seconds that Numba takes to compile."""
    return derive(PyMCModel(model, mode=PYTHON), **options)
