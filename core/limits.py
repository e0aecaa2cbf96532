"""The largest inputs accepted. Beyond them the answer is a quick error, not exhausted memory."""

from bayestwin.errors import InputError

MAX_ROWS = 10_000_000
MAX_PREDICTORS = 500
MAX_MAGNITUDE = 1e100  # so that squares, and sums of squares, stay finite
MAX_TRIALS = 10_000  # future flips in one predictive
MAX_DRAWS = 1_000_000  # in one chain
MAX_CHAINS = 256
MAX_QUANTITIES = 2_000  # scalars in one check
MAX_SNAPSHOT_QUANTITIES = 200  # a snapshot keeps every pair of them
MAX_DRAWN_VALUES = 50_000_000  # chains × draws × quantities


def require_at_most(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"{count:,} {what} is more than the limit of {limit:,}.")
