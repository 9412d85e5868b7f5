"""A constructor's arguments as a plugin's options."""

import inspect
import math
import typing
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union

from tomnn.errors import InputError

NONE = "none"  # as a manifest spells it
EMPTY = inspect.Parameter.empty
SAMPLES: dict[object, object] = {bool: True, int: 1, float: 1.0, str: "text", Path: "file"}


@dataclass
class Option:
    """An Option of options.hpp. A default of None is "none" there."""

    name: str
    default: object = None
    sample: object = "text"
    help: str = ""
    choices: list[str] = field(default_factory=list)
    is_path: bool = False
    takes_none: bool = False
    takes_any_type: bool = False
    is_required: bool = False
    is_table: bool = False


def type_of_default(default: object) -> object:
    if isinstance(default, list | tuple):
        kinds = {type(item) for item in default}
        kind = float if kinds == {int, float} else kinds.pop() if len(kinds) == 1 else None
        return list[kind] if kind else Any  # type: ignore[valid-type]
    if isinstance(default, PurePath):
        return Path
    return Any if default is None or default is EMPTY else type(default)


def is_plain(value: object) -> bool:
    """Whether a manifest can spell it."""
    if isinstance(value, list | tuple):
        numbers = all(type(item) in (int, float) and is_plain(item) for item in value)
        return numbers or all(isinstance(item, str | PurePath) for item in value)
    return isinstance(value, bool | int | str | PurePath) or (
        isinstance(value, float) and math.isfinite(value)
    )


class Argument:
    """One that a manifest can set has an `option`. Any other keeps its default."""

    def __init__(self, parameter: inspect.Parameter, folder: Path) -> None:
        self.name, self.default, self.folder = parameter.name, parameter.default, folder
        self.as_tuple = isinstance(self.default, tuple)
        self.option: Option | None = None
        option = Option(self.name, is_required=self.default is EMPTY)
        kind = self.unwrapped(parameter.annotation, option)
        if kind is EMPTY or isinstance(kind, str):
            kind = type_of_default(self.default)
        if not self.declare(kind, option):
            return
        if option.is_table:
            option.default, option.is_required = [], False
        elif self.default is not None and self.default is not EMPTY:
            if not is_plain(self.default):
                return
            option.default = self.spelt(self.default, option)
        self.option = option

    def unwrapped(self, kind: object, option: Option) -> object:
        option.takes_none |= self.default is None
        if typing.get_origin(kind) is Annotated:
            inner, *notes = typing.get_args(kind)
            option.help = " ".join(note for note in notes if isinstance(note, str))
            return self.unwrapped(inner, option)
        if typing.get_origin(kind) not in (Union, UnionType):
            return kind
        kinds = set(typing.get_args(kind))
        option.takes_none |= NoneType in kinds
        kinds -= {NoneType}
        if kinds == {str, Path}:
            return Path
        return self.unwrapped(kinds.pop(), option) if len(kinds) == 1 else Any

    def declare(self, kind: object, option: Option) -> bool:
        origin, inner = typing.get_origin(kind) or kind, typing.get_args(kind)
        if origin is Literal:
            if all(isinstance(choice, str) for choice in inner):
                option.choices = list(inner)
            return self.declare(type(inner[0]), option)
        if kind in SAMPLES:
            option.sample, option.is_path = SAMPLES[kind], kind is Path
            return True
        if not isinstance(origin, type) or kind is Any or kind is object:
            option.takes_any_type = True
        elif issubclass(origin, Mapping):
            option.sample, option.is_table = ["text"], True
        elif issubclass(origin, Iterable) and issubclass(list, origin) | issubclass(tuple, origin):
            self.as_tuple |= origin is tuple
            if inner and inner[0] is not bool and self.declare(inner[0], option):
                nested = isinstance(option.sample, list)
                option.sample = [option.sample]
                return not nested
            option.takes_any_type = True
        else:
            return False
        return True

    def spelt(self, default: object, option: Option) -> object:
        items: list[Any] = list(default) if isinstance(default, list | tuple) else [default]
        is_list = isinstance(default, list | tuple)
        if option.is_path:
            items = [str(self.folder / item) if item else "" for item in items]
        if option.takes_any_type:
            sample = SAMPLES[float if float in map(type, items) else type([*items, ""][0])]
            option.sample = [sample] if is_list else sample
        wanted: Any = type(option.sample[0] if isinstance(option.sample, list) else option.sample)
        fits = all(type(item) is wanted or (type(item), wanted) == (int, float) for item in items)
        if not fits or is_list != isinstance(option.sample, list):  # as in `rate: int = 0.1`
            option.takes_any_type = True
            return self.spelt(default, option)
        return list(map(wanted, items)) if is_list else wanted(items[0])

    def value_in(self, settings: Mapping[str, Any]) -> object:
        assert self.option
        value = settings[self.name]
        if self.option.is_table:
            return self.table_in(settings) or ({} if self.default is EMPTY else self.default)
        if value == NONE and NONE not in self.option.choices and self.default != NONE:
            if self.option.takes_none:
                return None
            if not isinstance(self.option.sample, str):  # mixers share it, and it was left alone
                return self.default
        if self.option.is_path:
            value = list(map(Path, value)) if isinstance(value, list) else Path(value)
        return tuple(value) if self.as_tuple and isinstance(value, list) else value

    def table_in(self, settings: Mapping[str, Any]) -> dict[str, object]:
        table: dict[str, Any] = {}
        for member in settings[self.name]:
            *above, last = member.split(".")
            inner = table
            for name in above:
                inner = inner.setdefault(name, {})
            value = settings[f"{self.name}.{member}"]
            inner[last] = None if value == NONE else value
        return table


class Constructor:
    def __init__(self, make: Callable[..., Any], supplied: Mapping[str, str], folder: Path) -> None:
        """`supplied` has the arguments that the host gives, each with the host's name for it."""
        try:
            signature = inspect.signature(make, eval_str=True)
        except (NameError, AttributeError, TypeError):  # of a name that only type checkers know
            signature = inspect.signature(make)
        named = [
            parameter
            for parameter in signature.parameters.values()
            if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        ]
        self.make = make
        self.supplied = {one.name: supplied[one.name] for one in named if one.name in supplied}
        arguments = [Argument(one, folder) for one in named if one.name not in supplied]
        for argument in arguments:
            name = argument.name
            if name in ("plugin", "plugin_build") or not name.isascii():
                raise InputError(f"a manifest cannot set its argument {name}; rename that")
            if argument.option is None and argument.default is EMPTY:
                raise InputError(
                    f"its argument {name} has no default, and a manifest cannot spell its type. An "
                    "option is a bool, an int, a float, a str, a Path, a list of those, or a dict"
                )
        self.arguments = [argument for argument in arguments if argument.option]

    def __call__(self, settings: Mapping[str, Any], supplied: Mapping[str, object]) -> Any:  # noqa: ANN401
        own = {argument.name: argument.value_in(settings) for argument in self.arguments}
        return self.make(**{name: supplied[ours] for name, ours in self.supplied.items()}, **own)
