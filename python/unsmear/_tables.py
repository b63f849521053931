"""Events in memory as columns: dicts of arrays, structured and Awkward arrays, pandas frames."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unsmear._column import Column, Columns, Skipped, column_of, member_name, offsets_of
from unsmear._core import InputError
from unsmear._momenta import momentum_columns


def _is_a(value: object, module: str, kind: str) -> bool:
    """Imports nothing, as a value can only be of a module that has been imported."""
    return isinstance(value, getattr(sys.modules.get(module), kind, ()))


def is_table(value: Any) -> bool:
    if _is_a(value, "awkward", "Array"):
        return bool(value.fields)
    if isinstance(value, np.ndarray):
        return value.dtype.names is not None
    return isinstance(value, Mapping) or _is_a(value, "pandas", "DataFrame")


def columns_of(value: Any, name: str = "") -> Columns:
    if type(value).__module__.startswith("uproot"):
        raise TypeError(
            f"{name or 'the input'} is uproot's {type(value).__name__}; "
            "give its .arrays(), or name the file as FILE:TREE"
        )
    if _is_a(value, "awkward", "Array"):
        from unsmear._awkward import layout_columns

        yield from layout_columns(name, value.layout)
    elif isinstance(value, Mapping) or _is_a(value, "pandas", "DataFrame"):
        _check_rows(name, value)
        for key, member in value.items():
            label = ".".join(map(str, key)) if isinstance(key, tuple) else str(key)
            yield from columns_of(member, member_name(name, label))
    elif isinstance(value, np.ndarray) and value.dtype.names is not None:
        plain: Any = value if np.ma.isMaskedArray(value) else np.asarray(value)
        members = (
            column
            for field in value.dtype.names
            for column in columns_of(plain[field], member_name(name, field))
        )
        is_momentum = _is_a(value, "vector", "Momentum")
        yield from momentum_columns(name, members) if is_momentum else members
    else:
        array = _array_of(name, value)
        yield _lists(name, array) if array.dtype == object else column_of(name, array)


def _check_rows(name: str, table: Any) -> None:
    """Rows are paired by position, and each must be an event."""
    if _is_a(table, "pandas", "DataFrame"):
        if "subentry" in table.index.names:
            raise InputError(
                f"{name or 'the frame'} has a row for each subentry, not for each event; "
                "give the Awkward array instead"
            )
        return
    indices = [(key, own.index) for key, own in table.items() if _is_a(own, "pandas", "Series")]
    for key, index in indices[1:]:
        if not index.equals(indices[0][1]):
            raise InputError(
                f"columns '{indices[0][0]}' and '{key}' have different indices; "
                "align them in one frame, or give their .to_numpy()"
            )


def _array_of(name: str, value: Any) -> NDArray[Any]:
    if _is_a(value, "pandas", "Series") and value.dtype.kind in "biuf":
        if not isinstance(value.dtype, np.dtype) and value.hasnans:
            value = value.to_numpy(np.float64, na_value=np.nan)
    try:
        has_masks = isinstance(value, list | tuple) and any(map(np.ma.isMaskedArray, value))
        array = np.ma.array(value) if has_masks else np.asanyarray(value)
    except ValueError:
        array = np.fromiter(value, dtype=object)
    except (TypeError, RuntimeError) as error:
        raise TypeError(f"column '{name}' does not convert to an array: {error}") from error
    if array.ndim == 0:
        raise InputError(
            f"column '{name}' is a single {type(value).__name__}; it needs an entry for each event"
        )
    return array


def _lists(name: str, array: NDArray[Any]) -> Column | Skipped:
    """An array of arrays, as uproot and pandas hold a jagged branch."""
    missing = [row is None or (isinstance(row, float) and np.isnan(row)) for row in array]
    if any(missing):
        if all(row is None or isinstance(row, int | float | np.number) for row in array):
            return column_of(name, array.astype(np.float64))
        filled = (() if gone else row for row, gone in zip(array, missing, strict=True))
        array = np.fromiter(filled, dtype=object)
    if array.ndim > 1 or not all(np.iterable(row) and not isinstance(row, str) for row in array):
        return column_of(name, array)
    try:
        rows = [row if isinstance(row, np.ndarray) else np.asarray(row) for row in array]
        join: Any = np.ma.concatenate if any(map(np.ma.isMaskedArray, rows)) else np.concatenate
        # An empty list has neither the others' type nor their shape.
        values = join([row for row in rows if len(row) > 0] or [np.empty(0)])
    except (TypeError, ValueError):
        return Skipped(name, "lists of lists, or values of several types")
    return column_of(name, values, offsets_of([len(row) for row in rows]))
