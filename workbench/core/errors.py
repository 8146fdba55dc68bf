"""The errors that the fronts show as they are."""


class WorkbenchError(Exception):
    """Bad input. The message is one line that names the file and the cause."""


class Cancelled(Exception):
    """The user stopped the work."""
