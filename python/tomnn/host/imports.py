"""Imports a user's code, so that what runs is the very text that identifies the run."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import os
import sys
import sysconfig
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import ClassVar

from tomnn.errors import InputError
from tomnn.process import CALLERS_PATH

# These count as installed even where they are used from a checkout.
NEVER_LOCAL = {"tomnn", "torch", "transformers"}


@functools.cache
def content_of(file: str) -> bytes:
    """As it was when this process first read it."""
    return Path(file).read_bytes()


@functools.cache
def holds_packages(folder: Path) -> bool:
    in_python = folder.is_relative_to(sysconfig.get_path("stdlib"))
    return in_python or folder.name.endswith("-packages") or any(folder.glob("*.dist-info"))


def is_local(spec: ModuleSpec) -> bool:
    """Whether a module is the user's own, and not of Python or of an installed package."""
    top = spec.name.partition(".")[0]
    file = spec.origin if spec.has_location else None
    place = next(iter(spec.submodule_search_locations or []), file)
    if top in NEVER_LOCAL or place is None:
        return False
    above = Path(place).absolute().parents
    return not holds_packages(above[min(spec.name.count("."), len(above) - 1)])


class Loader(SourceFileLoader):
    """It uses no cached bytecode, which a quick edit can leave stale."""

    def get_code(self, fullname: str) -> CodeType:
        return compile(content_of(self.path), self.path, "exec", dont_inherit=True)


class Finder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target)
        if spec is None or Root.active is None or not is_local(spec):
            return spec
        if spec.origin and spec.origin.endswith(".py"):
            spec.loader = Loader(name, spec.origin)
        Root.active.names.add(name)
        return spec


class Root:
    """A folder of plugins, with its own sys.path and its own local modules.

    So two folders can each have a layers.py, and one sweep can compare them.
    """

    active: ClassVar[Root | None] = None
    outer_path: ClassVar[list[str]] = [
        *filter(None, os.environ.get(CALLERS_PATH, "").split(os.pathsep)),
        *sys.path,
    ]

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        self.path = [str(folder), *self.outer_path] if folder else list(self.outer_path)
        self.names: set[str] = set()
        self.set_aside: dict[str, ModuleType] = {}
        self.files: dict[Path, ModuleType] = {}

    def activate(self) -> None:
        before = Root.active
        if before is self:
            return
        if before is None:
            sys.meta_path.insert(sys.meta_path.index(PathFinder), Finder())
        else:
            before.path = list(sys.path)
            before.set_aside = {n: sys.modules.pop(n) for n in before.names if n in sys.modules}
        sys.path[:] = self.path
        sys.modules.update(self.set_aside)
        Root.active = self

    def import_file(self, file: Path) -> ModuleType:
        """Under a name of its own, since the file's may be taken or be no identifier."""
        if file not in self.files:
            name = f"tomnn_plugin_{len(self.files)}"
            spec = importlib.util.spec_from_file_location(
                name, file, loader=Loader(name, str(file))
            )
            assert spec and spec.loader
            self.names.add(name)
            sys.modules[name] = module = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
            self.files[file] = module
        return self.files[file]


root_at = functools.cache(Root)


def import_plugin(place: str) -> tuple[Root, ModuleType]:
    """`place` is what a reference has before its colon: a file, or a module after any folder."""
    path = Path(place)
    folder, name = path.parent if "/" in place else None, path.name
    if path.suffix == ".py":
        if not path.is_file():
            raise InputError(f"{path} does not exist; a relative path starts from its manifest")
        folder, name = path.parent, path.stem
        while (folder / "__init__.py").exists() and folder.name.isidentifier():
            folder, name = folder.parent, f"{folder.name}.{name}"
    root = root_at(folder)
    root.activate()
    if path.suffix == ".py" and "." not in name.removesuffix(path.stem):
        return root, root.import_file(path)
    try:
        return root, importlib.import_module(name.removesuffix(".__init__"))
    except ModuleNotFoundError as missing:
        if not f"{name}.".startswith(f"{missing.name}."):
            raise
        raise InputError(
            f"{sys.executable} finds no module {missing.name}; install it, or name its file, as "
            "in mine.py:Net"
        ) from None
