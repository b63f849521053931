"""Checks a job's keywords, and turns them into the members of its options in the library."""

import numbers
import os
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from unsmear import _toml
from unsmear._column import Column, Skipped
from unsmear._core import InputError, JobCall
from unsmear._tables import columns_of, is_table

Path: TypeAlias = str | os.PathLike[str]
# A file, FILE:TREE or a glob; a dict of arrays, a structured array, a pandas frame or an Awkward
# array of records; or a list of those. Not all of these libraries can be named without an import.
Data: TypeAlias = Any
# A file, its tables as a dict, or TOML text of several lines.
Card: TypeAlias = Path | Mapping[str, Any]
Settings: TypeAlias = Mapping[str, Any]

_FLAGS = {"fold", "log_density", "medians", "normalised", "resume"}
_PATHS = {"folder", "json", "model", "models", "output", "pdf", "plugin", "report", "weights"}
_SOURCES = {"calibration", "data", "simulation", "test", "test_background", "training", "truth"}
_SETTINGS = {"set": "overrides", "set_simulation": "simulation_overrides"}
# The keys under which a card names events.
_FILES = {"files", "truth_files"}
_COUNT = (1, 10**9)
_RANGES = {
    "events": _COUNT,
    "experiment": _COUNT,
    "integrals": _COUNT,
    "iterations": (0, 100),
    "network": (0, 2**63 - 1),
    "points": (1, 20),
    "samples": _COUNT,
    "seed": (0, 2**63 - 1),
    "threads": (1, 1024),
    "working_point": (1, 99),
}


def _wrong_type(name: str, value: object, wanted: str) -> TypeError:
    return TypeError(f"{name} is of type {type(value).__name__}; give {wanted}")


def _encoded(name: str, text: object) -> bytes:
    if not isinstance(text, str):
        raise _wrong_type(name, text, "a str")
    if "\0" in text:
        raise InputError(f"{name} holds a null character: {text!r}")
    return os.fsencode(text)


def checked_path(name: str, value: object) -> str:
    if not isinstance(value, str | os.PathLike):
        raise _wrong_type(name, value, "a path")
    path = os.path.expanduser(os.fsdecode(value))
    if not _encoded(name, path):
        raise InputError(f"{name} is empty; give a path")
    return path


def checked_integer(name: str, value: object, limits: tuple[int, int] | None = None) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise _wrong_type(name, value, "an int")
    low, high = limits or _RANGES[name]
    if not low <= int(value) <= high:
        raise InputError(f"{name} is {value}; give {low} to {high}")
    return int(value)


def checked_flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise _wrong_type(name, value, "True or False")
    return bool(value)


def checked_shard(value: object) -> tuple[int, int]:
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise _wrong_type("shard", value, "a pair (i, N)")
    count = checked_integer("N of the shard (i, N)", value[1], (1, 10**6))
    return checked_integer("i of the shard (i, N)", value[0], (0, count - 1)), count


def checked_settings(name: str, value: object) -> Settings:
    if not isinstance(value, Mapping):
        raise _wrong_type(name, value, 'a dict such as {"training.steps": 1000}')
    for key in value:
        if b"=" in _encoded(f"a key of {name}", key):
            raise InputError(f"{name} has the key {key!r}; its value goes after a colon")
    return value


def _numbers(name: str, value: Any) -> list[float]:
    array, are_edges = np.asarray(value), name.endswith("bins")
    if array.dtype.kind not in "iuf" or (array.ndim != 1 if are_edges else array.size == 0):
        raise _wrong_type(name, value, "a list of edges" if are_edges else "a number for each bin")
    return [float(number) for number in array.flat]


def is_toml(card: object) -> bool:
    return isinstance(card, str) and "\n" in card


def _listed(value: object) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


class Arguments:
    """Arrays go into `call` as event sources, and the options and the card refer to them by name.

    A model records the names of its training's events. They include the job's, so that no later
    job takes its own events for those.
    """

    def __init__(self, job: str, given: Mapping[str, Any]) -> None:
        self.call = JobCall()
        self._job = job
        self.options: dict[str, object] = {}
        for name, value in given.items():
            if value is not None:
                self.options[_SETTINGS.get(name, name)] = self._converted(name, value)

    def _converted(self, name: str, value: Any) -> object:
        if name in _FLAGS or (name, self._job) == ("json", "inspect"):
            return checked_flag(name, value)
        if name in _PATHS:
            return os.fsencode(checked_path(name, value))
        if name in ("others", "shards"):
            return [os.fsencode(checked_path(name, path)) for path in _listed(value)]
        if name in _SOURCES:
            return [os.fsencode(source) for source in self._sources(name, value)]
        if name in _SETTINGS:
            settings = self._with_sources(checked_settings(name, value), f"{name} ")
            return [
                os.fsencode(f"{key}={_toml.value_text(setting, f'{name}[{key!r}]')}")
                for key, setting in settings.items()
            ]
        if name == "card":
            return self._card(name, value)
        if name in ("columns", "without"):
            return [_encoded(name, text) for text in _listed(value)]
        if name in ("device", "expression", "slice_expression", "where"):
            return _encoded(name, value)
        if name in ("bins", "slice_bins", "prediction", "prediction_errors"):
            return _numbers(name, value)
        return checked_shard(value) if name == "shard" else checked_integer(name, value)

    def _sources(self, name: str, value: object) -> list[str]:
        sources = _listed(value)
        if not sources:
            raise InputError(f"{name} is empty; give files or events")
        labels = [name] if len(sources) == 1 else [f"{name}[{i}]" for i in range(len(sources))]
        return [self._source(label, source) for label, source in zip(labels, sources, strict=True)]

    def _source(self, name: str, source: object) -> str:
        if isinstance(source, str | os.PathLike):
            return checked_path(name, source)
        if not is_table(source):
            raise _wrong_type(
                name, source, 'a file, or events with named columns such as {"detector": array}'
            )
        label = f"<{self._job} {name.replace('/', '_')}>"
        found = list(columns_of(source))
        self.call.add_events(
            os.fsencode(label),
            [(os.fsencode(c.name), c.values, c.offsets) for c in found if isinstance(c, Column)],
            [(os.fsencode(c.name), c.holds.encode()) for c in found if isinstance(c, Skipped)],
        )
        return label

    def _with_sources(self, tables: Mapping[str, Any], where: str) -> dict[str, Any]:
        """A copy in which names stand for the events in memory."""
        result = dict(tables)
        for key, value in tables.items():
            if str(key).rpartition(".")[2] in _FILES and any(map(is_table, _listed(value))):
                result[key] = self._sources(f"{where}{key}", value)
            elif (self._job, key) == ("xsec", "analysis") and where in ("", "set "):
                self.options[key] = source = self._card(key, value)
                result[key] = os.fsdecode(source[0])
            elif isinstance(value, Mapping):
                result[key] = self._with_sources(value, f"{where}{key}.")
        return result

    def _card(self, name: str, card: Any) -> tuple[bytes, bytes | None]:
        """The card's file, or else a name for messages and its TOML text."""
        if isinstance(card, Mapping):
            card = _toml.card_text(self._with_sources(card, "" if name == "card" else f"{name}."))
        if is_toml(card):
            return f"<{name}>".encode(), _encoded(name, card)
        if not isinstance(card, str | os.PathLike):
            raise _wrong_type(name, card, "a path, a dict or TOML text")
        return os.fsencode(checked_path(name, card)), None
