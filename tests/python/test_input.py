"""Every kind of events in memory reads as the numbers that it holds."""

import tracemalloc

import awkward as ak
import numpy as np
import pandas as pd
import pytest
import vector
from numpy.testing import assert_allclose, assert_array_equal

import unsmear

BLOCK = np.arange(40_000 * 24).reshape(40_000, 2, 3, 4) % 101


def read(data, expression="a"):
    return unsmear.convert(data, columns=f"value={expression}", quiet=True)["value"]


@pytest.mark.parametrize("dtype", "? i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8 >f4 >i8".split())
def test_every_type_of_number(dtype):
    array = BLOCK[:50].astype(dtype)
    assert_array_equal(read({"a": array}), array)


def test_large_integers_stay_exact():
    for array in np.array([2**64 - 1, 2**53 + 1], np.uint64), np.array([-(2**63) + 1]):
        assert read({"a": array}).tolist() == array.tolist()


VIEWS = {
    "every other event": BLOCK[::2],
    "backwards": BLOCK[::-1],
    "one event backwards": BLOCK[:1][::-1],
    "inner slice": BLOCK[:, :, 1:],
    "last axis stepped": BLOCK[..., ::2],
    "last axis of one": BLOCK[..., 1:2],
    "one number": BLOCK[:, 1, 2, 3],
    "fortran": np.asfortranarray(BLOCK[:99]),
    "transposed": BLOCK[:99].transpose(0, 3, 1, 2),
    "broadcast": np.broadcast_to(BLOCK[0], (7, 2, 3, 4)),
    "no events": BLOCK[:0],
}


@pytest.mark.parametrize("view", VIEWS)
def test_every_order_in_memory(view):
    assert_array_equal(read({"a": VIEWS[view]}), VIEWS[view], strict=True)


def test_arrays_are_not_copied():
    numbers = np.ones((200_000, 4))
    frame, lists = pd.DataFrame(numbers, copy=False), ak.unflatten(numbers.ravel(), [8] * 100_000)
    inputs = {"`1`": frame, "a": {"a": numbers[:, 1:3]}, "b": ak.Array({"b": lists})}
    unsmear.inspect({"a": lists[:1]})
    tracemalloc.start()
    counts = [unsmear.inspect(data, name)["columns"][name]["sum"] for name, data in inputs.items()]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert counts == [200_000, 400_000, 800_000]
    assert peak < numbers[:, 0].nbytes / 4


def test_structured_arrays_and_frames():
    packed = np.array([(1, 2.5, "x"), (3, 4.5, "y")], [("n", "i1"), ("a", "f8"), ("s", "U1")])
    for data in packed, pd.DataFrame(packed):
        assert read(data, "n + a").tolist() == [3.5, 7.5]
        assert list(unsmear.inspect(data)["not_numbers"]) == ["s"]


def test_missing_numbers_are_nan():
    for array in (
        np.ma.array([1, 2, 3], mask=[0, 1, 0]),
        pd.Series([1, None, 3], dtype="Int64"),
        ak.Array([1, None, 3]),
    ):
        assert_array_equal(read({"a": array}), [1, np.nan, 3])


def test_every_kind_of_list():
    rows = [[1.0, 2.0], [], [3.0], [4.0, 5.0, 6.0]]
    for lists, expected in [
        (rows, rows),
        (pd.Series([np.array(row) for row in rows]), rows),
        (ak.Array(rows), rows),
        (ak.Array(rows)[2:], rows[2:]),
        (ak.Array(rows)[[3, 0]], [rows[3], rows[0]]),
        (ak.Array(rows)[:, 1:], [row[1:] for row in rows]),
        (ak.Array([[1.0], None, [2.0]]), [[1], [], [2]]),
        (ak.Array([[], []]), [[], []]),
        (ak.Array([[[1, 2]], [[3, 4], [5, 6]]]), [[[1, 2]], [[3, 4], [5, 6]]]),
    ]:
        assert read({"a": lists}).tolist() == expected


def test_lists_run_on_across_batches_and_sources():
    lists = ak.unflatten(np.arange(60_000), np.arange(40_000) % 4)
    assert ak.array_equal(read([{"a": lists[:30_001]}, {"a": lists[30_001:]}]), lists)


SYSTEMS = [
    (*plane, beam, time)
    for plane in [("px", "py"), ("pt", "phi")]
    for beam in ["pz", "eta", "theta"]
    for time in ["E", "mass"]
]


@pytest.mark.parametrize("system", SYSTEMS, ids="-".join)
def test_momenta_in_every_system(system, detector):
    jets = detector[:, 2:].astype(np.float64)
    momenta = vector.array(dict(zip(["E", "px", "py", "pz"], jets.transpose(2, 0, 1), strict=True)))
    parts = {part: np.asarray(getattr(momenta, part)) for part in system}
    lists = {part: ak.from_regular(values) for part, values in parts.items()}
    for jet in vector.array(parts), vector.zip(lists), ak.zip(lists, with_name="Momentum4D"):
        assert_allclose(read({"Jet": jet}, "Jet[1]"), jets[:, 1], rtol=1e-5)


def test_lorentz_vectors_of_uproot():
    space = ak.zip({"fX": [[1.0]], "fY": [[2.0]], "fZ": [[3.0]]})
    muons = ak.zip({"fP": space, "fE": [[9.0]]}, with_name="TLorentzVector")
    assert read({"muons": muons}, "muons[0]").tolist() == [[9, 1, 2, 3]]


def test_rows_that_are_not_the_same_events_are_refused():
    frame = pd.DataFrame({"a": [2.0, 1.0], "b": [3.0, 4.0]})
    with pytest.raises(unsmear.InputError, match="'a' and 'b' have different indices"):
        read({"a": frame.a, "b": frame.sort_values("a").b})
    with pytest.raises(unsmear.InputError, match="a row for each subentry"):
        read(ak.to_dataframe(ak.Array({"a": [1.0, 2.0], "jets": [[1.0, 2.0], [3.0]]})))


def test_masks_and_missing_entries_in_lists():
    rows = [np.ma.array([1.0, -999.0], mask=[0, 1]), np.ma.array([2.0, 3.0])]
    assert_array_equal(read({"a": rows}), [[1, np.nan], [2, 3]])
    assert_array_equal(read({"a": [1.0, None]}), [1, np.nan])
    assert_array_equal(read({"a": pd.Series([np.array([1.0, 2.0]), None])}, "count(a)"), [2, 0])


@pytest.mark.parametrize("fields", ["pt phi eta", "px py pz", "px py theta", "pt phi pz"])
def test_a_negative_mass_is_what_vector_makes_of_it(fields):
    parts = dict(zip(fields.split(), ([5.0, 4.0], [1.0, 2.0], [0.5, 1.0]), strict=True))
    momenta = vector.zip(parts | {"mass": [-3.0, 2.0]})
    for name in ("energy", "mass", "rapidity"):
        assert_allclose(read({"a": momenta}, f"{name}(a)"), getattr(momenta, name).to_numpy())
