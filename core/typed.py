"""Turns the tables of a settings file into dataclasses, and names whatever does not fit."""

from __future__ import annotations

import difflib
import math
from dataclasses import MISSING, fields, is_dataclass
from types import UnionType
from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints

Settings = TypeVar("Settings")
_WORDS = {int: "a whole number", float: "a number", str: "text in quotes", bool: "true or false", dict: "a table"}


def from_table(kind: type[Settings], table: Any, where: str = "") -> Settings:
    """Raises ValueError."""
    hints = get_type_hints(kind)
    for key in _converted(dict, table, where.rstrip(".")):
        if key not in hints:
            close = difflib.get_close_matches(key.lower(), hints, 1)
            advice = f"did you mean {close[0]}?" if close else f"the settings are {', '.join(hints)}"
            raise ValueError(f"{where}{key} is not a setting; {advice}")
    for field in fields(kind):  # type: ignore[arg-type]
        if field.default is MISSING and field.default_factory is MISSING and field.name not in table:
            raise ValueError(f"{where}{field.name} is missing")
    return kind(**{key: _converted(hints[key], value, where + key) for key, value in table.items()})


def _converted(kind: Any, value: Any, name: str) -> Any:
    origin, parts = get_origin(kind), get_args(kind)
    if is_dataclass(kind):
        return from_table(kind, value, f"{name}.")  # type: ignore[arg-type]
    if origin is UnionType:
        return _converted(parts[0], value, name)
    if origin is Literal:
        if str(value).strip().lower() not in parts:
            raise ValueError(f"{name} must be one of {', '.join(parts)}, not {value!r}")
        return value.strip().lower()
    if origin is tuple:
        if not isinstance(value, list) or (... not in parts and len(value) != len(parts)):
            raise ValueError(f"{name} must be a list{'' if ... in parts else f' of {len(parts)}'}, not {value!r}")
        return tuple(_converted(parts[0], item, name) for item in value)
    kind = origin or kind
    if kind is float and type(value) in (int, float) and math.isfinite(value):
        return float(value)
    if type(value) is not kind or kind is float:
        raise ValueError(f"{name} must be {_WORDS[kind]}, not {value!r}")
    return value
