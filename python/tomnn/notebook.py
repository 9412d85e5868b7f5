"""Makes a plugin of a class that a script or a notebook has defined.

Runs have processes of their own, and keep their source. So the class is written to a file, with
the definitions, imports and values that it uses, and with nothing else of the script.
"""

import ast
import hashlib
import inspect
import linecache
import os
import pickle
import symtable
import sys
import tempfile
import textwrap
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from tomnn.errors import InputError

Definition = type | FunctionType


def is_importable(value: object) -> bool:
    name, module = getattr(value, "__name__", None), getattr(value, "__module__", None)
    found = getattr(sys.modules.get(str(module)), str(name), None)
    return module != "__main__" and found is value


def functions_of(value: Definition) -> list[FunctionType]:
    members = vars(value).values() if isinstance(value, type) else [value]
    inner = (getattr(member, "fget", getattr(member, "__func__", member)) for member in members)
    return [one for one in map(inspect.unwrap, inner) if isinstance(one, FunctionType)]


def texts_around(value: Definition) -> Iterator[tuple[str, int | None]]:
    """Texts that may hold the definition, each with a line that is inside it, if one is known."""
    main = sys.modules["__main__"]
    words = sys.orig_argv
    command = words[words.index("-c") + 1] if sys.argv[:1] == ["-c"] and "-c" in words else ""
    for function in functions_of(value):
        code = function.__code__
        yield "".join(linecache.getlines(code.co_filename)) or command, code.co_firstlineno
    if isinstance(value, type):
        yield (
            "".join(linecache.getlines(getattr(sys.modules[value.__module__], "__file__", ""))),
            None,
        )
        yield command, None
        yield from ((cell, None) for cell in reversed(getattr(main, "In", [])))  # of IPython


def source_of(value: Definition) -> str:
    kinds = ast.ClassDef if isinstance(value, type) else ast.FunctionDef
    for text, line in texts_around(value):
        try:
            nodes = [node for node in ast.walk(ast.parse(text)) if isinstance(node, kinds)]
        except SyntaxError:
            continue
        for node in reversed(nodes):
            assert isinstance(node, ast.ClassDef | ast.FunctionDef) and node.end_lineno
            first = min(part.lineno for part in [node, *node.decorator_list])
            if node.name == value.__name__ and first <= (line or first) <= node.end_lineno:
                lines = "\n".join(text.split("\n")[first - 1 : node.end_lineno])
                return ast.unparse(node) if node.col_offset else textwrap.dedent(lines)
    raise InputError(
        f"Python has no source for {value.__qualname__}; write it with def or class, in a file or "
        "in a notebook's cell"
    )


def names_used(table: symtable.SymbolTable, at_once: bool = True) -> Iterator[tuple[str, bool]]:
    """The global names in a text, and whether each is needed as soon as the text is run."""
    at_once = at_once and not isinstance(table, symtable.Function)
    for symbol in table.get_symbols():
        if symbol.is_referenced() and symbol.is_global():
            yield symbol.get_name(), at_once
    for child in table.get_children():
        yield from names_used(child, at_once)


def scope_of(value: Definition) -> Mapping[str, Any]:
    scope = dict(vars(sys.modules[value.__module__]))
    for function in functions_of(value):
        if function.__module__ == value.__module__:
            scope |= function.__globals__
    for function in functions_of(value):
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        scope |= {name: cell.cell_contents for name, cell in cells}
    return scope


class Script:
    def __init__(self) -> None:
        self.imports = {"from __future__ import annotations": None}
        self.statements: list[str] = []
        self.bound: dict[str, object] = {}
        self.later: list[tuple[str, object]] = []

    def text(self) -> str:
        while self.later:
            self.bind(*self.later.pop(0))
        return "\n".join(self.imports) + "\n\n\n" + "\n\n\n".join(self.statements) + "\n"

    def bind(self, name: str, value: Any) -> None:  # noqa: ANN401
        if name in self.bound:
            if self.bound[name] is not value:
                raise InputError(f"the class uses two things that are called {name}; rename one")
            return
        self.bound[name] = value
        if isinstance(value, ModuleType):
            alias = "" if value.__name__ == name else f" as {name}"
            self.imports[f"import {value.__name__}{alias}"] = None
        elif is_importable(value):
            alias = "" if value.__name__ == name else f" as {name}"
            self.imports[f"from {value.__module__} import {value.__name__}{alias}"] = None
        elif self.is_definition(value) and value.__name__ == name:
            self.define(value)
        else:
            spelt = self.spelt(value, name)
            self.statements.append(f"{name} = {spelt}")

    @staticmethod
    def is_definition(value: object) -> bool:
        return isinstance(value, type) or isinstance(inspect.unwrap(value), FunctionType)  # type: ignore[arg-type]

    def define(self, value: Definition) -> None:
        source, scope = source_of(value), scope_of(value)
        if isinstance(value, type):
            scope = {base.__name__: base for base in value.__bases__} | dict(scope)
        for name, at_once in names_used(symtable.symtable(source, "<source>", "exec")):
            if name in scope and at_once:
                self.bind(name, scope[name])
            elif name in scope:
                self.later.append((name, scope[name]))
        tree = ast.parse(source)
        for node in ast.walk(tree):  # importing a package does not import all its modules
            if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
                package = scope.get(node.value.id)
                if (
                    isinstance(package, ModuleType)
                    and f"{package.__name__}.{node.attr}" in sys.modules
                ):
                    self.imports[f"import {package.__name__}.{node.attr} as _"] = None
        self.statements.append(source)
        if isinstance(value, type):
            self.set_attributes(value)

    def set_attributes(self, value: type) -> None:
        """Those that may have been set or replaced since the class was defined."""
        if hasattr(value, "__members__"):  # of an Enum
            return
        for name, member in vars(value).items():
            own = getattr(member, "__qualname__", "").startswith(f"{value.__qualname__}.")
            if isinstance(member, FunctionType):
                changed = not own and member.__module__ == value.__module__
                changed = changed and not member.__code__.co_filename.startswith("<string")
            else:
                changed = isinstance(member, bool | int | float | str | list | tuple | dict | set)
                changed = changed and not name.startswith(("__", "_field"))
            if changed:
                spelt = self.spelt(member, name)
                self.statements.append(f"{value.__name__}.{name} = {spelt}")

    def spelt(self, value: Any, name: str) -> str:  # noqa: ANN401
        """An expression for the value, which is the same in any process."""
        kind = type(value)
        if kind in (list, tuple, set):
            items = [self.spelt(item, name) for item in value]
            inside = ", ".join(sorted(items) if kind is set else items)
            return f"[{inside}]" if kind is list else f"{kind.__name__}([{inside}])"
        if kind is dict:
            pairs = (f"{self.spelt(k, name)}: {self.spelt(v, name)}" for k, v in value.items())
            return f"{{{', '.join(pairs)}}}"
        if value is None or kind in (bool, int, str, bytes):
            return repr(value)
        if kind is float:
            return repr(value) if value - value == 0 else f"float('{value}')"
        if self.is_definition(value) and value.__name__.isidentifier():
            self.bind(value.__name__, value)
            return str(value.__name__)
        if kind.__module__ == "torch" and kind.__name__ == "Tensor":
            self.bind("torch", sys.modules["torch"])
            return f"torch.tensor({self.spelt(value.tolist(), name)}, dtype={value.dtype})"
        try:
            content = pickle.dumps(value)
        except (pickle.PicklingError, TypeError, AttributeError):
            content = b"__main__"
        if b"__main__" in content or b"torch.storage" in content:
            raise InputError(
                f"the class uses {name}, whose {kind.__name__} cannot be written to a file; make "
                "it inside the class, or with def"
            )
        self.bind("pickle", pickle)
        return f"pickle.loads({content!r})"


def reference_to(plugin: type) -> str:
    """As a manifest names the class. The same code gives the same reference."""
    if is_importable(plugin):
        module = sys.modules[plugin.__module__]
        place = module.__name__ if "." in module.__name__ else module.__file__
        return f"{place}:{plugin.__name__}"
    script = Script()
    script.bind(plugin.__name__, plugin)
    text = script.text()
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = cache / "tomnn" / "classes" / hashlib.sha256(text.encode()).hexdigest()[:16]
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("wb", dir=folder, delete=False) as file:
        file.write(text.encode())
    os.replace(file.name, folder / "script.py")
    return f"{folder / 'script.py'}:{plugin.__name__}"
