"""Files as uproot, NumPy and the vector package write them."""

import awkward as ak
import numpy as np
import pytest
import uproot
import vector
from numpy.testing import assert_allclose, assert_array_equal

import unsmear


def read(source, expression):
    return unsmear.convert(source, columns=f"value={expression}", quiet=True)["value"]


def test_rntuple_of_vector_momenta_and_optional_numbers():
    pt = ak.Array([[30.0, 20.0], [], [10.0]])
    jets = vector.zip({"pt": pt, "eta": pt / 20, "phi": -pt / 10, "mass": pt / 5})
    with uproot.recreate("a.root") as file:
        file.mkrntuple(
            "events",
            {
                "jets": jets,
                "padded": ak.pad_none(jets, 3, clip=True),
                "total": vector.zip({c: ak.sum(getattr(jets, c), axis=1) for c in "xyzt"}),
                "leading_pt": ak.firsts(pt),
            },
        )
    for name in "jets", "finite(padded)":
        assert_allclose(read("a.root", f"sum(e({name}))"), ak.sum(jets.E, axis=1))
        assert_allclose(read("a.root", f"sum(pz({name}))"), ak.sum(jets.pz, axis=1))
    expected = np.column_stack([ak.sum(getattr(jets, c), axis=1) for c in "txyz"])
    assert_allclose(read("a.root", "total"), expected)
    assert_array_equal(read("a.root", "leading_pt"), [30, np.nan, 10])


def test_a_card_finds_its_files_in_a_folder_named_like_a_glob(toy, tmp_path):
    folder = tmp_path / "run[1]"
    folder.mkdir()
    (folder / "a.txt").write_text("# t x\n")
    np.savetxt(folder / "b.txt", np.c_[toy["t"], toy["x"]], header="t x")
    (folder / "card.toml").write_text(
        '[data]\nfiles = ["*.txt"]\n[truth]\nt = "t"\n[reco]\nx = "x"\n[training]\nsteps = 10\n'
    )
    model = unsmear.train(folder / "card.toml", quiet=True)
    assert unsmear.unfold(model, folder / "*.txt", samples=1, quiet=True)["t"].shape == (4000, 1)


def test_an_expression_that_fails_names_the_file():
    for name, second in ("a", [[1.0]]), ("b", [[1.0, 2.0]]):
        unsmear.convert(
            {"x": ak.Array([[1.0]]), "y": ak.Array(second)}, output=f"{name}.h5", quiet=True
        )
    with pytest.raises(unsmear.InputError, match=r"'b\.h5'.*different lengths"):
        read("*.h5", "x + y")
