"""The exceptions that a user's mistake raises."""


class LactError(Exception):
    """Bad input or settings. The message names the cause, and commands print it without a traceback."""


class BackendError(LactError):
    """What runs the language model failed, through no fault of the question."""
