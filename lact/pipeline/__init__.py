"""The verbs of the Python API, which the commands call."""
