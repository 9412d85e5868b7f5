"""Options from signatures, sources from imports, and classes from scripts. No program runs here."""

import itertools
import json
import random
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import pytest
from harness import ROOT, manifest

from tomnn import InputError
from tomnn.host.options import Constructor


def constructor(function):
    return Constructor(function, {"vocab_size": "vocabulary_size"}, Path("/home"))


def test_arguments_become_options_and_come_back_as_their_types():
    def make(
        vocab_size,
        needed: int,
        rate: Annotated[float, "How fast."] = 1,
        window: int | None = None,
        act: Literal["none", "gelu"] = "none",
        sizes=(1, 2),
        gains: Sequence[float] = (),
        data: Path = Path("a.txt"),
        config: dict | None = None,
        free=None,
        wrong: int = 0.5,
        layer=print,
        **others,
    ):
        return locals()

    made = constructor(make)
    options = {argument.name: argument.option for argument in made.arguments}
    assert "layer" not in options
    assert options["needed"].is_required
    assert (repr(options["rate"].default), options["rate"].help) == ("1.0", "How fast.")
    assert (options["window"].sample, options["window"].takes_none) == (1, True)
    assert options["act"].choices == ["none", "gelu"]
    assert repr(options["gains"].sample) == "[1.0]"
    assert [name for name, one in options.items() if one.takes_any_type] == ["free", "wrong"]

    settings = {
        name: "none" if one.default is None else one.default for name, one in options.items()
    }
    settings |= {"needed": 3, "config": ["a.b", "c"], "config.a.b": 1, "config.c": "none"}
    assert made(settings, {"vocabulary_size": 9}) == {
        **{"vocab_size": 9, "needed": 3, "rate": 1, "window": None, "act": "none", "sizes": (1, 2)},
        **{"gains": (), "data": Path("/home/a.txt"), "config": {"a": {"b": 1}, "c": None}},
        **{"free": None, "wrong": 0.5, "layer": print, "others": {}},
    }


def test_any_default_reaches_the_constructor_unchanged_under_any_annotation():
    defaults = [True, 0, -3, 0.5, "", "none", None, [], [1, 2.5], ("a",), [True], [[1]], 1e999, {}]
    kinds = [int, float, str, bool, list, list[int], tuple[str, ...], int | None, int | str, "Gone"]
    for default, kind in itertools.product(defaults, [*kinds, None]):

        def make(x=default):
            return x

        make.__annotations__ = {"x": kind} if kind else {}
        made = constructor(make)
        spelt = {one.name: json.loads(json.dumps(one.option.default)) for one in made.arguments}
        given = made({name: "none" if one is None else one for name, one in spelt.items()}, {})
        assert given == default or list(given) == list(default), (default, kind)


def test_an_argument_that_no_manifest_can_set_is_named():
    def make(layer: random.Random):
        pass

    with pytest.raises(InputError, match="its argument layer has no default"):
        constructor(make)


def in_python(folder, script, *flags):
    """What the script prints last, as JSON. Importing a plugin changes the process."""
    env = {"PYTHONPATH": str(ROOT / "python"), "XDG_CACHE_HOME": str(folder / "cache")}
    words = [sys.executable, "-B", *(flags or [manifest(folder, script, "script.py")])]
    done = subprocess.run(words, env=env, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


SOURCES = """
import json, os
from tomnn.host.imports import import_plugin
from tomnn.host.source import Source
found = {}
for place in %r:
    root, module = import_plugin(os.path.abspath(place))
    source = Source(root, module)
    found[place] = [sorted(source.files), source.checksum(), sorted(source.packages), module.VALUE]
print(json.dumps(found))
"""


def test_a_source_has_the_local_modules_that_it_can_import_and_no_others(tmp_path):
    main = "import json, pytest\nfrom helper import VALUE\ndef later():\n    import kit.deep.x\n"
    files = {
        "dynamic/mine.py": "import importlib\nVALUE = importlib.import_module('a' + 'b').VALUE",
        "dynamic/ab.py": "VALUE = 5",
        "nested/kit/__init__.py": "",
        "nested/kit/mine.py": "from .helper import VALUE",
        "nested/kit/helper.py": "VALUE = 4",
    }
    for folder, value in (("one", 1), ("two", 2), ("copy", 1)):
        files |= {f"{folder}/json.v2.py": main, f"{folder}/helper.py": f"VALUE = {value}\n"}
        files |= {f"{folder}/kit/deep/x.py": "from . import y", f"{folder}/kit/deep/y.py": ""}
        files[f"{folder}/unrelated.py"] = folder
    for name, text in files.items():
        manifest(tmp_path, text.replace("\n", "\r\n") if "copy" in name else text, name)
    places = [f"{folder}/json.v2.py" for folder in ("one", "two", "copy")]
    places += ["dynamic/mine.py", "nested/kit/mine.py", "nested/kit.mine"]
    one, two, copy, dynamic, by_file, by_name = in_python(tmp_path, SOURCES % places).values()
    assert one[0] == ["helper.py", "json.v2.py", "kit/deep/x.py", "kit/deep/y.py"]
    assert one[2:] == [["pytest", "torch"], 1]
    assert (two[3], two[1] != one[1], copy) == (2, True, one)
    assert dynamic[0] == ["ab.py", "mine.py"]
    assert by_file == by_name
    assert by_file[0] == ["kit/__init__.py", "kit/helper.py", "kit/mine.py"]


CELL = """
import dataclasses, fractions, os.path
from math import pi as half_turn
secret, x = "not for the run's folder", "a name that the class has too"
TABLE = {"a": [1.5, float("inf"), None], "b": ({"z", "y"}, fractions.Fraction(1, 3))}
@dataclasses.dataclass
class Config:
    size: int = 2
def twice(x):
    return 2 * x
class Base:
    def child(self):
        return Mine.__name__
class Mine(Base):
    gain = 1
    def value(self):
        x = twice(Config().size) * self.gain
        return [x, half_turn, str(TABLE["a"]), sorted(TABLE["b"][0]), str(TABLE["b"][1]),
                self.child(), os.path.sep]
Mine.gain = 3
"""
REPORT = """
import json, runpy
from tomnn.notebook import reference_to
file, name = reference_to(Mine).rsplit(":", 1)
assert runpy.run_path(file)[name]().value() == Mine().value()
print(json.dumps(file))
"""
NOTEBOOK = f"""
import linecache
In = [{CELL!r}]
linecache.cache["<cell 1>"] = (0, None, In[0].splitlines(True), "<cell 1>")
del __file__
exec(compile(In[0], "<cell 1>", "exec"))
"""


def test_a_class_of_a_script_or_a_notebook_is_written_out_with_what_it_uses(tmp_path):
    file = in_python(tmp_path, CELL + REPORT)
    assert "not for the" not in Path(file).read_text()
    assert "has too" not in Path(file).read_text()
    assert in_python(tmp_path, NOTEBOOK + REPORT) == file
    assert in_python(tmp_path, "", "-c", CELL + REPORT) == file
    assert in_python(tmp_path, CELL.replace("2 * x", "3 * x") + REPORT) != file
