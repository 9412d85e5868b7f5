from tomnn.errors import Error


class Breach(Error):
    """A plugin gave something of the wrong type or shape. The message needs no traceback."""


class Rejected(Error):
    """An option's value does not do. The arguments are its name, and what follows its value."""


def shown(value: object) -> str:
    if hasattr(value, "shape") and hasattr(value, "dtype"):
        return f"a {type(value).__name__} of shape {list(value.shape)} and type {value.dtype}"
    return f"{value!r:.80} ({type(value).__name__})"
