class Error(RuntimeError):
    """The program failed. The message is its own."""


class InputError(Error):
    """It refused a manifest, a file or an argument, or an external model's reply."""
