"""Python's values as TOML, so that a dict meets the same parser and checks as a file."""

import json
import numbers
import os
from collections.abc import Mapping
from typing import Any

import numpy as np


def key_text(key: object, where: str) -> str:
    if isinstance(key, bool) or not isinstance(key, str | numbers.Integral):
        raise TypeError(f"{where} has the key {key!r}; give a str")
    return json.dumps(str(key), ensure_ascii=False)


def value_text(value: object, where: str) -> str:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, os.PathLike):
        value = os.fsdecode(value)
    if isinstance(value, str | bool):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, int | float):
        return repr(value)
    if isinstance(value, Mapping):
        return "{" + ", ".join(_entries(value, where)) + "}"
    if isinstance(value, list | tuple | range):
        return "[" + ", ".join(value_text(item, where) for item in value) + "]"
    raise TypeError(
        f"{where} is of type {type(value).__name__}; give text, a number, a bool, a list or a dict"
    )


def _entries(table: Mapping[Any, Any], where: str) -> list[str]:
    return [
        f"{key_text(key, where)} = {value_text(value, f'{where}.{key}')}"
        for key, value in table.items()
    ]


def card_text(card: Mapping[str, Any]) -> str:
    tables = {key: value for key, value in card.items() if isinstance(value, Mapping)}
    lines = _entries({key: card[key] for key in card if key not in tables}, "card")
    for key, table in tables.items():
        lines += [f"[{key_text(key, 'card')}]", *_entries(table, f"card.{key}")]
    return "\n".join(lines) + "\n"
