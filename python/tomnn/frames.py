from types import ModuleType

from tomnn.errors import Error


def pandas() -> ModuleType:
    """Imported late: the program needs none, and a node may have none."""
    try:
        import pandas as module
    except ModuleNotFoundError as error:
        raise Error("DataFrames need pandas; run: pip install pandas") from error
    found: ModuleType = module
    return found
