"""The largest inputs accepted. Beyond them the answer is a quick error, not exhausted memory."""

from bayestwin.errors import InputError

MAX_ROWS = 10_000_000
MAX_PREDICTORS = 500
MAX_MAGNITUDE = 1e100  # so that squares, and sums of squares, stay finite
MAX_TRIALS = 10_000  # future flips in one predictive
MAX_UNPACKED_BYTES = 2**30  # from a pipe or a zip file, which is held in memory
MAX_DRAWS = 1_000_000  # in one chain
MAX_CHAINS = 256  # in a run that we make
MAX_QUANTITIES = 2_000  # scalars in one check
MAX_SNAPSHOT_QUANTITIES = 200  # a snapshot keeps every pair of them
MAX_DRAWN_VALUES = 50_000_000  # chains × draws × quantities
MAX_COUNTED_TRIALS = 10**10  # in all; a log likelihood of this size keeps four decimals
MAX_COINS = 100  # compared at once
MAX_FORMULA_TERMS = 20_000  # written out, before like terms are merged
MAX_FORMULA_DEPTH = 50  # brackets inside brackets
MAX_DESIGN_VALUES = 200_000_000  # rows × coefficients, once categories are indicators
MAX_PREDICTED_ROWS = 100_000
MAX_DERIVED_PARAMETERS = 2_000  # in a model whose posterior is derived
MAX_SIMULATIONS = 100_000  # in one calibration
MAX_RANKS = 5_000_000  # simulations × quantities
MAX_KERNEL_DRAWS = 1_000_000_000  # they pass through in batches, so only time grows
MAX_KERNEL_STEPS = 100_000
MAX_KERNEL_COORDINATES = 500  # every pair of them is tested
MAX_WORKERS = 1_024


def require_at_most(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"{count:,} {what} is more than the limit of {limit:,}.")


def require_room_for_design(rows: int, predictors: int) -> None:
    require_at_most(predictors, MAX_PREDICTORS, "predictors")
    require_at_most(rows * predictors, MAX_DESIGN_VALUES, "values in the design matrix")
