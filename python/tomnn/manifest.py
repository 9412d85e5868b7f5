"""Python's values as the program's arguments."""

import json
import os
from collections.abc import Mapping

from tomnn.notebook import reference_to

FilePath = str | os.PathLike[str]
Settings = Mapping[str, object]
Manifest = FilePath | Settings


def toml(value: object, key: str) -> str:
    if isinstance(value, type):
        value = reference_to(value)
    if hasattr(value, "tolist"):  # of NumPy, pandas or PyTorch
        value = value.tolist()
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if isinstance(value, bool | str):
        return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
    if isinstance(value, int | float):
        return repr(value)
    if isinstance(value, Mapping):
        return f"{{{', '.join(assignments(value, key + '.'))}}}"
    if isinstance(value, list | tuple | range):
        return f"[{', '.join(toml(item, key) for item in value)}]"
    raise TypeError(f"{key} is {value!r}; a manifest holds text, numbers, classes, lists and dicts")


def assignments(table: Settings, above: str = "") -> list[str]:
    return [f"{toml(key, above)} = {toml(value, f'{above}{key}')}" for key, value in table.items()]


def flags_of(**flags: object) -> list[str]:
    """A flag that is None or False is left out."""
    words = []
    for name, value in flags.items():
        if value is not None and value is not False:
            text = os.fspath(value) if isinstance(value, os.PathLike) else value
            words.append(f"--{name}" if value is True else f"--{name}={text}")
    return words


def arguments(
    manifest: Manifest, changes: Settings | None, **flags: object
) -> tuple[list[str], str]:
    """The words after the command, and its standard input."""
    words = [f"--set={key}={toml(value, key)}" for key, value in (changes or {}).items()]
    words += flags_of(**flags)
    if isinstance(manifest, Mapping):
        return [*words, "-"], "\n".join(assignments({"name": "experiment", **manifest}))
    return [*words, "--", os.fspath(manifest)], ""
