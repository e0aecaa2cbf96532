"""The errors that bayestwin raises on purpose. Each message is written for the user."""


class InputError(ValueError):
    """The data, prior, draws or options cannot be used. The command line exits with status 2."""


class NoAnswerError(InputError):
    """The input is valid, but what was asked for does not exist, such as an improper posterior."""
