"""What to say when an optional library is missing."""

from importlib.util import find_spec

from bayestwin.errors import InputError


def require(extra: str, purpose: str, *modules: str) -> None:
    """Raise InputError unless `modules` are installed. They are not imported."""
    if not all(map(find_spec, modules)):
        raise InputError(
            f'{purpose} needs the {extra} extra. Install it with `pip install "bayestwin[{extra}]"`'
            f", or in a checkout run `python3 run.py --extra {extra} ...`."
        )
