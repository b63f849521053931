import re
from pathlib import Path

import awkward as ak
import matplotlib
import numpy as np
import pytest
import uproot

import unsmear


def write_flat_ntuple(name, sample):
    places = {"LepMinus": "detector[0]", "LepPlus": "detector[1]", "Jet": "detector[2:]"}
    for i, particle in enumerate(["LepMinus", "LepPlus", "Quark1", "Quark2"]):
        places["Gen" + particle] = f"parton[{i}]"
    columns = [
        f"{particle}_{part}={part}({place})"
        for particle, place in places.items()
        for part in ("pt", "eta", "phi", "mass")
    ]
    branches = ak.Array(dict(unsmear.convert(sample, columns=columns)))[:2000]
    with uproot.recreate(name) as file:
        file.mktree("Events", {field: branches[field] for field in branches.fields})


def test_the_manuals_code_runs(sample):
    matplotlib.use("agg")
    write_flat_ntuple("events.root", sample)
    weights = {"weight": np.ones(2000), "weight_data_replicas": np.ones((2000, 50))}
    weights["weight_data_replicas"] += np.random.default_rng(1).normal(size=(2000, 50))
    truth = dict(unsmear.convert("events.root", quiet=True))
    truth = {name: truth[name][:2000] for name in truth if name.startswith("Gen")}
    Path("result").mkdir()
    unsmear.convert(truth | weights, "result/weights.h5", quiet=True)
    page = (Path(__file__).parents[2] / "docs" / "python.md").read_text(encoding="utf-8")
    names = {}
    for block in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(block, names)

    bars = names["plt"].gca().patches
    heights = np.array([bar.get_height() for bar in bars])
    assert bars[heights.argmax()].get_x() in (79, 80)
    assert heights.sum() > 0.9 * 500 * 20
    assert names["mass"].errors ** 2 == pytest.approx(names["mass"].values, rel=0.6)  # 3 σ
    assert names["mass"].values.sum() > 1500
    assert "<svg" in Path("report.html").read_text(encoding="utf-8")
