from bayestwin.compare import derive
from bayestwin.models.backends.pymc import flat


def derived(model, **options):
    """As `derive`, without the seconds that Numba takes to compile."""
    return derive(flat.FlatModel(model, mode=flat.PYTHON), **options)
