"""Finds a plugin's source: its module, and the local modules that it can import.

It reads the import statements, and does not watch them run. So it also finds those inside
functions, and finds the same whatever else the process has loaded.
"""

import ast
import functools
import hashlib
import importlib.metadata
import importlib.util
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import ModuleType

from tomnn.host.imports import NEVER_LOCAL, Root, content_of, is_local

distributions = functools.cache(importlib.metadata.packages_distributions)


def versions_of(packages: Iterable[str]) -> dict[str, str]:
    versions = {}
    for package in sorted(packages):
        try:
            versions[package] = importlib.metadata.version(package)
        except importlib.metadata.PackageNotFoundError:  # it is installed under another name
            for name in distributions().get(package, []):
                versions[name] = importlib.metadata.version(name)
    return versions


def imports_in(tree: ast.AST, package: str) -> Iterator[str]:
    """Names that may be modules. `package` is the one that relative imports start from."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level <= package.count(".") + bool(package):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{base}.{alias.name}" for alias in node.names)


def modules_in(folder: Path, prefix: str = "") -> Iterator[str]:
    for path in sorted(folder.iterdir()):
        if path.suffix == ".py" and path.stem.isidentifier():
            yield prefix + path.stem
        elif (path / "__init__.py").exists():
            yield from modules_in(path, f"{prefix}{path.name}.")


class Source:
    def __init__(self, root: Root, module: ModuleType) -> None:
        self.root = root
        self.files: dict[str, str] = {}  # by their places as modules
        self.packages = {"torch"}
        self.followed: set[str] = set()
        file = Path(module.__file__ or "")
        # An installed plugin's own package is its source, as a local one is.
        self.own = module.__name__.partition(".")[0]
        if file in root.files:
            self.add(file.name, file, "")
        else:
            self.follow(module.__name__)
        self.place = next((place for place, at in self.files.items() if at == str(file)), file.name)

    def add(self, place: str, file: Path, package: str) -> None:
        if place in self.files:
            return
        self.files[place] = str(file)
        content = content_of(str(file))
        try:
            names = list(imports_in(ast.parse(content), package))
        except (SyntaxError, ValueError):
            return  # it has not been imported, and cannot be
        if self.root.folder and (b"import_module" in content or b"__import__" in content):
            names += modules_in(self.root.folder)  # which of them it takes is not written down
        for name in names:
            self.follow(name)

    def follow(self, name: str) -> None:
        """Adds each module along a dotted name."""
        top, *rest = name.split(".")
        if name in self.followed or top in ("tomnn", "__main__"):
            return
        self.followed.add(name)
        spec = importlib.util.find_spec(top)
        if spec is None:
            return
        if not is_local(spec) and (top != self.own or top in NEVER_LOCAL):
            if top not in sys.stdlib_module_names:
                self.packages.add(top)
            return
        if spec.submodule_search_locations is None:
            if spec.origin and spec.origin.endswith(".py"):
                self.add(f"{top}.py", Path(spec.origin), "")
            return
        for folder in spec.submodule_search_locations:
            self.follow_inside(Path(folder), top, rest)

    def follow_inside(self, folder: Path, package: str, rest: list[str]) -> None:
        place = package.replace(".", "/")
        if (folder / "__init__.py").is_file():
            self.add(f"{place}/__init__.py", folder / "__init__.py", package)
        if not rest:
            return
        if (folder / f"{rest[0]}.py").is_file():
            self.add(f"{place}/{rest[0]}.py", folder / f"{rest[0]}.py", package)
        if (folder / rest[0]).is_dir():
            self.follow_inside(folder / rest[0], f"{package}.{rest[0]}", rest[1:])

    def checksum(self) -> str:
        """The same wherever the files lie, and whatever their line ends are."""
        digest = hashlib.sha256()
        for place, file in sorted(self.files.items()):
            digest.update(b"%b\0%b\0" % (place.encode(), content_of(file).replace(b"\r\n", b"\n")))
        return digest.hexdigest()[:16]

    def record(self, reference: str) -> dict[str, object]:
        """A PythonSource of loader.hpp."""
        module, _, name = reference.rpartition(":")
        return {
            "reference": reference,
            "checksum": self.checksum(),
            "entry": f"{self.place if module.endswith('.py') else Path(module).name}:{name}",
            "files": [
                {"place": place, "origin": file, "text": content_of(file).hex()}
                for place, file in sorted(self.files.items())
            ],
            "packages": versions_of(self.packages),
        }
