"""Awkward arrays as columns. It works on layouts, as high-level calls cost a wide tree seconds."""

from typing import Any

import awkward as ak
import numpy as np

from unsmear._column import Column, Columns, Skipped, column_of, member_name, offsets_of
from unsmear._momenta import momentum_columns


def layout_columns(name: str, layout: Any) -> Columns:
    if not layout.fields:
        yield _leaf(name, layout)
        return
    record = layout.purelist_parameter("__record__") or ""
    if record == "TLorentzVector" and {"fP", "fE"} <= set(layout.fields):
        for field, own in {"px": "fX", "py": "fY", "pz": "fZ"}.items():
            yield _leaf(member_name(name, field), layout["fP"][own])
        yield _leaf(member_name(name, "e"), layout["fE"])
        return
    members = (
        column
        for field in layout.fields
        for column in layout_columns(member_name(name, field), layout[field])
    )
    yield from momentum_columns(name, members) if record.startswith("Momentum") else members


def _leaf(name: str, layout: Any) -> Column | Skipped:
    """A missing number is NaN, and a missing list is empty."""
    offsets = None
    if isinstance(layout, ak.contents.ListOffsetArray) and not layout.parameter("__array__"):
        offsets = np.ascontiguousarray(layout.offsets.data, dtype=np.int64)
        layout = layout.content
    elif _is_jagged(layout.form.type):
        offsets = offsets_of(ak.to_numpy(ak.fill_none(ak.num(layout, axis=1), 0)))
        layout = ak.flatten(layout, axis=1, highlevel=False)
    if layout.is_numpy and isinstance(layout.data, np.ndarray):
        return column_of(name, layout.data, offsets)
    try:
        return column_of(name, ak.to_numpy(layout), offsets)
    except (TypeError, ValueError):
        return Skipped(name, "lists of lists, or values of several types")


def _is_jagged(entry: Any) -> bool:
    if isinstance(entry, ak.types.OptionType):
        entry = entry.content
    return isinstance(entry, ak.types.ListType) and not entry.parameter("__array__")


def jagged_array(values: Any, offsets: Any) -> Any:
    lists = ak.contents.ListOffsetArray(ak.index.Index64(offsets), ak.contents.NumpyArray(values))
    return ak.Array(lists)
