"""An output folder as DataFrames."""

from __future__ import annotations

import json
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from tomnn.errors import Error, InputError
from tomnn.frames import pandas, read_table
from tomnn.manifest import FilePath, arguments
from tomnn.process import call

if TYPE_CHECKING:
    from pandas import DataFrame

NEWEST_FORMAT = 3


def records_in(text: str) -> list[dict[str, object]]:
    """A last line without its end is still being written."""
    return [json.loads(line) for line in text.split("\n")[:-1]]


def settings_of(run: Path) -> dict[str, str]:
    settings: dict[str, str] = json.loads((run / "run.json").read_bytes())["settings"]
    return settings


def contexts_of(run: Path, split: str) -> dict[object, object]:
    """By id. The predictions on a C++ task do not repeat its stories, so it tells them again."""
    count = settings_of(run)["evaluation.questions"]
    words, _ = arguments(run / "resolved.toml", None, split=split, count=count, json=True)
    try:
        printed, _ = call(["sample", *words], without_python=True)
        return {line["id"]: line["context"] for line in records_in(printed)}
    except Error as error:
        warnings.warn(f"{run}: the stories cannot be told again: {error}", stacklevel=3)
        return {}


@dataclass(frozen=True)
class Output:
    """The folder that `run` or `score` wrote. Each member reads it afresh."""

    path: Path

    @property
    def runs(self) -> list[Path]:
        """The folder of each run, finished or not."""
        names = json.loads((self.path / "tomnn.json").read_bytes())["runs"]
        return [run for name in names if (run := self.path / "runs" / name).is_dir()]

    @property
    def results(self) -> DataFrame:
        """results.csv."""
        file = self.path / "results.csv"
        if not file.exists():
            raise InputError(f"{file} is not written yet; finish the runs, or use 'tomnn report'")
        return self.table_in(file)

    def labels(self, run: Path) -> dict[str, object]:
        """The first columns of results.csv for that run: its name, seed and swept values."""
        settings = settings_of(run)
        swept = json.loads((self.path / "tomnn.json").read_bytes())["swept"]
        labels: dict[str, object] = {"run": run.name}
        for key in ["seed", *swept]:
            value = settings.get(key, '""')
            labels[key] = value if value.startswith("[") else json.loads(value)
        return labels

    def table_in(self, file: Path) -> DataFrame:
        """CSV cannot tell a swept "" or "007" from a gap or a number, so the runs give those."""
        table = read_table(file)
        by_run = {run.name: self.labels(run) for run in self.runs}
        if by_run and table["run"].isin(by_run).all():
            for key in next(iter(by_run.values())):
                if key in table:
                    table[key] = [by_run[run][key] for run in table["run"]]
        return table

    @property
    def history(self) -> DataFrame:
        """history.csv or, without `evaluation.every`, the curves."""
        file = self.path / "history.csv"
        return self.table_in(file) if file.exists() else self.curves

    @property
    def curves(self) -> DataFrame:
        """The training curves: a row for each run, logged step and metric."""
        rows = []
        for run in self.runs:
            if not (curve := run / "metrics.jsonl").exists():
                continue
            labels = self.labels(run)
            for point in records_in(curve.read_text("utf-8")):
                step = point.pop("step")
                for name, value in point.items():
                    split = "validation" if name.startswith("validation_") else "train"
                    metric, _, of_mixture = name.removeprefix("validation_").partition("/")
                    split = of_mixture or split
                    rows.append(
                        {**labels, "step": step, "split": split, "metric": metric, "value": value}
                    )
        columns = None if rows else ["run", "seed", "step", "split", "metric", "value"]
        return pandas().DataFrame(rows, columns=columns)

    def predictions(self, split: str) -> DataFrame:
        """A row for each question of `split` in each finished run, with its context."""
        finished = [run for run in self.runs if (run / "results.json").exists()]
        splits = {file.stem for run in finished for file in run.glob("predictions/*.jsonl")}
        if split not in splits:
            known = ", ".join(sorted(splits)) or "none yet"
            raise InputError(f"{self.path} has no predictions for '{split}'; it has {known}")
        rows = []
        for run in finished:
            if not (file := run / "predictions" / f"{split}.jsonl").exists():
                continue
            labels, lines = self.labels(run), records_in(file.read_text("utf-8"))
            stored = {line["id"]: line["context"] for line in lines if "context" in line}
            contexts = stored or contexts_of(run, split)
            if contexts and (lost := sum(line["id"] not in contexts for line in lines)):
                warnings.warn(f"{run}: the task no longer has {lost} of the stories", stacklevel=2)
            rows += [{**labels, **line, "context": contexts.get(line["id"])} for line in lines]
        return pandas().DataFrame(rows)


def load(folder: FilePath) -> Output:
    """Opens the output folder of an earlier command."""
    index = Path(folder) / "tomnn.json"
    try:
        version = json.loads(index.read_bytes())["format"]
    except (OSError, ValueError, KeyError) as error:
        raise InputError(
            f"{folder} is not an output folder of tomnn: its tomnn.json is missing or damaged; "
            "name the out of a run"
        ) from error
    if version > NEWEST_FORMAT:
        raise InputError(f"{index} is of format version {version}; open it with a newer tomnn")
    return Output(Path(folder).absolute())
