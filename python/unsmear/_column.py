"""A column as the library reads it, and how a NumPy array becomes one."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Column(NamedTuple):
    name: str
    values: NDArray[Any]
    # For lists: event i holds values[offsets[i]:offsets[i + 1]].
    offsets: NDArray[np.int64] | None = None


class Skipped(NamedTuple):
    """A column that is not numbers. It is an error only to use it."""

    name: str
    holds: str


Columns = Iterator[Column | Skipped]


def member_name(owner: str, member: str) -> str:
    return f"{owner}.{member}" if owner else member


def offsets_of(lengths: Any) -> NDArray[np.int64]:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def column_of(
    name: str, array: NDArray[Any], offsets: NDArray[np.int64] | None = None
) -> Column | Skipped:
    """Copies only an array that the library cannot read where it lies."""
    if array.dtype.kind not in "biuf" or array.itemsize > 8:
        kinds = {"U": "text", "S": "text", "T": "text", "O": "text or other Python objects"}
        return Skipped(name, kinds.get(array.dtype.kind, str(array.dtype)))
    if np.ma.is_masked(array):
        real = array.dtype if array.dtype.kind == "f" else np.float64
        array = np.ma.filled(array.astype(real), np.nan)
    array = np.asarray(array)
    if not array.dtype.isnative or any(step < 0 or step % array.itemsize for step in array.strides):
        array = array.astype(array.dtype.newbyteorder("="), order="C")
    return Column(name, array, offsets)
