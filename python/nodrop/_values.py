"""Python's values, written as the scenario and the command line take them."""

import json
import os
from collections.abc import Iterable, Mapping

from ._errors import InputError


def plain(value: object) -> object:
    """Only what JSON holds. It takes paths, ranges, and NumPy's numbers and arrays too."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if value is None or isinstance(value, (str, bool, int)):
        return value
    if isinstance(value, float):
        if value - value != 0:
            raise InputError(f"{value} is not a value that a scenario can hold")
        return int(value) if value.is_integer() and abs(value) < 2**63 else value  # 1e6 is a fine size
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, Mapping):
        return {str(key): plain(member) for key, member in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, (bytes, set, frozenset)):
        return [plain(item) for item in value]
    raise TypeError(f"a scenario cannot hold a value of type {type(value).__name__}")


def _toml(value: object) -> str:
    if value is None:
        raise InputError("None is not a value that can be set\n  fix: build a scenario from to_dict() without it")
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items() if item is not None) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False).replace("#", "\\u0023")


def setting(value: object) -> str:
    """The VALUE of --set KEY=VALUE."""
    return value if isinstance(value, str) else _toml(plain(value))


def axis(key: str, values: object) -> str:
    """The argument of --vary. One string stands as it is, so it may be a range or hold commas."""
    if isinstance(values, str):
        return f"{key}={values}"
    items = plain(values)
    if not isinstance(items, list):
        raise TypeError(f"the values of {key!r} must be a list, or a string such as '1..8'")
    return f"{key}=" + ",".join(item if isinstance(item, str) and item.isalnum() else _toml(item) for item in items)
