from __future__ import annotations

from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, TextIO

from tomnn.errors import Error

if TYPE_CHECKING:
    from pandas import DataFrame

NAMES = ["run", "runs", "less", "variant", "setting", "baseline", "task", "split", "slice"]


def pandas() -> ModuleType:
    """Imported late: the program needs none, and a node may have none."""
    try:
        import pandas as module
    except ModuleNotFoundError as error:
        raise Error("DataFrames need pandas; run: pip install pandas") from error
    found: ModuleType = module
    return found


def read_table(file: Path | TextIO) -> DataFrame:
    """A CSV file of the program's, in which names such as "007" and "None" stay text."""
    return pandas().read_csv(
        file,
        dtype=dict.fromkeys(NAMES, str),
        keep_default_na=False,
        na_values=[""],
        float_precision="round_trip",
    )
